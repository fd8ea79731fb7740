"""Standard errors chosen once, and Wald tests of terms."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from pandas.testing import assert_frame_equal
from shelf import quiet_lm, quietly, trial

import lineal
from lineal import LinealError, LinealWarning
from lineal.cli.main import main
from lineal.inference.covariance import choice
from lineal.plots.points.fitted_curves import effects

FORMULA = "y ~ g * x + z"
CHOICES = [{"vcov": "HC3"}, {"cluster": "year"}, {"vcov": "NW", "lag": 2}]
VIEWS = [
    lambda fit, **errors: fit.summary(**errors).coefficients,
    lambda fit, **errors: fit.confint(**errors),
    lambda fit, **errors: fit.glance(**errors),
    lambda fit, **errors: fit.anova(type=3, **errors),
    lambda fit, **errors: fit.emmeans("g", at={"x": 9, "z": 0}, **errors),
    lambda fit, **errors: fit.predict(trial(), "confidence", **errors),
]


def assert_same(a, b, **errors):
    for view in VIEWS:
        with quietly():
            assert_frame_equal(pd.DataFrame(view(a)), pd.DataFrame(view(b, **errors)), rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "errors"),
    [("white_2", CHOICES[0]), ("white_3", CHOICES[0]), ("serial_2", CHOICES[2])],
)
def test_terms_are_tested_as_in_car(name, errors):
    fit = lineal.lm("y ~ g * x + h * z + g:h", trial(), weights="w")
    assert_matches(fit.anova(type=int(name[-1]), **errors), expected("term_tests")[name])


def test_clustered_terms_have_the_clusters_degrees_of_freedom():
    table = quiet_lm("y ~ g * x + h * z + g:h", trial(), weights="w", cluster="firm").anova(type=2)
    want = expected("term_tests")["clustered_2"]["values"][1][:-1]
    np.testing.assert_allclose(table["F"].iloc[:-1], want, rtol=1e-8)
    assert table.loc["Residuals", "Df"] == trial().firm.nunique() - 1


def test_a_term_with_too_few_clusters_has_no_test():
    with pytest.warns(LinealWarning, match="no test of `firm`"):
        table = lineal.lm("y ~ x + firm", trial(), cluster="k").anova(type=2)
    assert table["F"].notna().tolist() == [True, False, False]


@pytest.mark.parametrize("errors", CHOICES, ids=str)
def test_the_choice_follows_the_fit(errors, tmp_path):
    data = trial()
    data.to_csv(tmp_path / "data.csv", index=False)
    plain, fit = lineal.lm(FORMULA, data), lineal.lm(FORMULA, data, **errors)
    fit.save(tmp_path / "fit.json")
    for twin in (
        fit,
        plain.update(**errors),
        lineal.lm("y ~ g * x", data, **errors).update(". ~ . + z"),
        lineal.lm(FORMULA, data[:40], **errors).add(data[40:]),
        lineal.lm(FORMULA, tmp_path / "data.csv", **errors),
        pickle.loads(pickle.dumps(lineal.load(tmp_path / "fit.json"))),
        lineal.load(tmp_path / "fit.json").update(data=data),
    ):
        assert_same(twin, plain, **errors)
    assert_same(plain, fit, vcov="classical")
    assert_same(fit.update(vcov=None, cluster=None), plain)
    chosen = fit.update(". ~ . + u").step(k=8)
    assert_frame_equal(chosen.tidy(), chosen.update(vcov="classical").tidy(**errors))
    assert str(lineal.compare(fit)) == str(lineal.compare(plain.summary(**errors)))
    assert_frame_equal(fit.augment(se_fit=True)[["se_fit"]], fit.predict(se_fit=True)[["se_fit"]])


def test_the_errors_are_computed_once(monkeypatch):
    calls, robust = [], choice._robust
    monkeypatch.setattr(choice, "_robust", lambda *given: calls.append(1) or robust(*given))
    fit = lineal.lm(FORMULA, trial(), cluster="year")
    assert_same(fit, fit)
    assert len(calls) == 1


@pytest.mark.parametrize("given", ["name", "array", "file", "variable"])
def test_a_row_without_a_cluster_is_missing(given, tmp_path):
    data = trial().assign(site=lambda d: d.firm.where(d.index % 7 > 0))
    data.to_csv(tmp_path / "data.csv", index=False)
    y, x, site = data.y, data.x, data.site  # noqa: F841
    rows = {"file": tmp_path / "data.csv", "variable": None}.get(given, data)
    fit = lineal.lm("y ~ x", rows, cluster=site if given == "array" else "site")
    want = lineal.lm("y ~ x", data.dropna(subset="site"))
    assert_frame_equal(fit.tidy(), want.tidy(cluster="site"))
    assert len(fit.residuals()) == want.nobs()
    assert "9 observations deleted" in str(fit.summary())
    assert fit.update(cluster=None).nobs() == len(data)
    with pytest.raises(LinealError, match="`site` is missing in"):
        fit.update(na_action="fail")


def test_groups_have_the_errors_of_their_own_fits():
    data = trial()
    fits = lineal.lm_by("y ~ x + z", data, "g", cluster="year")
    for key, rows in data.groupby("g"):
        own = lineal.lm("y ~ x + z", rows)
        for view in (lambda f, **e: f.tidy(True, **e), lambda f, **e: f.glance(**e)):
            got = view(fits).query("g == @key", local_dict={"key": key}).drop(columns="g")
            assert_frame_equal(got.reset_index(drop=True), view(own, cluster="year"))
    with pytest.warns(LinealWarning, match="at least two clusters"):
        assert lineal.lm_by("y ~ x", data, "g", cluster="g").tidy().std_error.isna().all()


@pytest.mark.parametrize(
    "method",
    [
        lambda fit: fit.anova(),
        lambda fit: fit.drop1(test="F"),
        lambda fit: fit.add1("~ . + z"),
        lambda fit: fit.tukey_hsd("g"),
        lambda fit: fit.predict(interval="prediction"),
        lambda fit: fit.bootstrap(20, seed=1),
        lambda fit: lineal.anova(fit.update(". ~ 1"), fit),
    ],
)
def test_a_classical_method_says_so(method):
    with pytest.warns(LinealWarning, match="this fit's"):
        method(lineal.lm("y ~ g", trial(), cluster="year"))


def test_what_cannot_be_done_is_refused(tmp_path):
    data = trial()
    fit = lineal.lm("y ~ x", data, cluster=data.firm)
    assert "classical" in str(fit.explain("standard-errors"))
    fit.update(cluster="firm").save(tmp_path / "fit.json")
    assert data.firm[0] + '"' not in (tmp_path / "fit.json").read_text()
    for call, message in [
        (lambda: fit.anova(vcov="HC3"), "Type 1"),
        (lambda: fit.update(data=data), "`cluster` was an array"),
        (lambda: fit.add(data), "`cluster` was an array"),
        (lambda: lineal.lm("y ~ x", data, cluster="frim"), "Did you mean `firm`"),
        (lambda: lineal.lm("y ~ x", data, vcov="HC9"), "`vcov`"),
        (lambda: lineal.lm("cbind(y, z) ~ x", data, vcov="HC1"), "one response"),
        (lambda: lineal.lm("y ~ x", data, lag=2), "only for Newey-West"),
        (lambda: lineal.load(tmp_path / "fit.json").add(data).summary(), "need its rows"),
    ]:
        with pytest.raises(LinealError, match=message):
            call()


def test_the_report_and_the_plots_have_the_fits_errors(tmp_path):
    fit = lineal.lm("y ~ x", trial(), vcov="HC3")
    assert "here and throughout: HC3" in fit.report(tmp_path / "fit.html").read_text()
    [trace] = effects(fit._model, None, 0.95).panels[0].traces
    limits = fit.predict({"x": trace.x}, "confidence")[["lwr", "upr"]]
    np.testing.assert_allclose(trace.confidence.T, limits)
    assert trace.prediction is None


def test_the_command_line_saves_the_errors(tmp_path, capsys):
    saved = str(tmp_path / "fit.json")
    main(["fit", "mtcars", "mpg ~ wt", "--cluster", "carb", "--anova", "2", "--save", saved])
    first = capsys.readouterr().out
    main(["fit", saved, "--anova", "2"])
    assert capsys.readouterr().out == first
    assert "clustered by carb" in first
    main(["fit", saved, "--vcov", "classical"])
    assert "clustered" not in capsys.readouterr().out
