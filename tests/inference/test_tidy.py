"""broom's tables, robust summaries, and fits side by side."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matching import as_floats, assert_matches, expected
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal

R = expected("tidy")
ADDED = ["fitted", "resid", "hat", "sigma", "cooksd", "std_resid"]


@pytest.mark.parametrize("name", SHELF)
def test_tables_are_brooms(name):
    fit = shelf_fit(name)
    table = fit.tidy(conf_int=True, conf_level=0.9).set_index("term")
    assert_matches(table.rename(columns=lambda name: name.replace("_", ".")), R[f"tidy {name}"])
    np.testing.assert_allclose(fit.glance().iloc[0], as_floats(R[f"glance {name}"]), rtol=1e-9)
    if name != "excluded":
        with lineal.options(block_rows=7, threads=2):
            assert_matches(shelf_fit(name).augment()[ADDED][:12], R[f"augment {name}"])


def test_tables_can_be_edited_without_harm():
    fit = shelf_fit("simple")
    table = fit.tidy()
    table.loc[0, ["term", "estimate"]] = ["changed", 0.0]
    assert fit.tidy().loc[0, "term"] == fit.coef().index[0] == "(Intercept)"
    assert fit.tidy().loc[0, "estimate"] == fit.coef().iloc[0] != 0


def test_tidy_names_each_response():
    table = lineal.lm("cbind(y, y2) ~ x", trial()).tidy(conf_int=True)
    assert list(table.response) == ["y", "y", "y2", "y2"]
    alone = lineal.lm("y2 ~ x", trial()).tidy(conf_int=True)
    pd.testing.assert_frame_equal(table.iloc[2:, 1:].reset_index(drop=True), alone)


def test_augment_pads_excluded_rows():
    padded, plain = shelf_fit("excluded").augment(), shelf_fit("missing").augment()
    assert len(padded) == len(trial())
    assert padded.loc[trial().gappy.isna(), ADDED].isna().all(axis=None)
    pd.testing.assert_frame_equal(padded.dropna(), plain)


def test_augment_overwrites_no_column():
    data = trial().rename(columns={"x": "sigma"})
    table = lineal.lm("y ~ sigma", data).augment()
    np.testing.assert_array_equal(table["sigma"], data["sigma"])
    np.testing.assert_allclose(table[".sigma"], shelf_fit("simple").augment()["sigma"])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_augment_new_rows_with_the_training_transforms(convert):
    fit = lineal.lm("I(y - mean(y)) ~ poly(x, 2) + g", trial())
    new = trial()[:5]
    table = fit.augment(convert(new), interval="prediction")
    assert list(table) == [*new, "fitted", "lower", "upper", "resid"]
    np.testing.assert_allclose(table.resid, fit.residuals()[:5])
    np.testing.assert_allclose(table.upper, fit.predict(new, "prediction").upr)
    assert "resid" not in fit.augment(convert(new.drop(columns="y")))


@pytest.mark.parametrize("name", ["multiple", "weighted", "aliased", "no_intercept"])
def test_a_robust_summary_has_walds_f(name):
    fit = shelf_fit(name)
    white, clustered = fit.summary(vcov="HC3"), fit.summary(cluster="firm")
    assert_matches([white.fstatistic["value"], clustered.fstatistic["value"]], R[f"wald {name}"])
    assert clustered.fstatistic["dendf"] == trial().firm.nunique() - 1
    assert "\nStandard errors: HC3\n" in str(white)
    assert fit.glance(vcov="HC3").statistic[0] == white.fstatistic["value"]
    assert fit.tidy(vcov="HC3").attrs["vcov"] == "HC3"


def test_too_few_clusters_give_no_f():
    summary = shelf_fit("multiple").summary(cluster="g")
    assert np.isnan(summary.p_value)
    assert "F-statistic: not available (the covariance is not positive definite)" in str(summary)


JANKA_TABLE = """\
-----------------------------------------
                  (1)            (2)
                hardness    log(hardness)
-----------------------------------------
(Intercept)   -1160.500***    4.138***
               (108.580)     (0.209)
dens             57.507***    0.092***
                 (2.279)     (0.009)
I(dens^2)                    -0.00052***
                             (9.8e-05)
-----------------------------------------
Observations     36          36
R²                0.949       0.972
Adjusted R²       0.948       0.971
Residual SE     183.059       0.101
-----------------------------------------
Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001"""


def janka_fits():
    janka = lineal.dataset("janka")
    return lineal.lm("hardness ~ dens", janka), lineal.lm("log(hardness) ~ dens + I(dens^2)", janka)


def test_compare_as_text():
    assert str(lineal.compare(*janka_fits())) == JANKA_TABLE


def test_compare_takes_standard_errors_by_fit():
    fit = shelf_fit("weighted")
    mixed = lineal.compare(fit, fit.summary(vcov="HC3"), fit.summary(cluster="firm")).to_frame()
    errors = [
        f"({fit.tidy(**o).std_error[1]:.3f})" for o in ({}, {"vcov": "HC3"}, {"cluster": "firm"})
    ]
    assert list(mixed.iloc[4]) == errors
    assert list(mixed.loc["Standard errors"])[:2] == ["classical", "HC3"]
    listed = lineal.compare([fit, fit], vcov=[None, "HC3"]).to_frame()
    pd.testing.assert_frame_equal(listed, mixed.iloc[:, :2].drop("Clusters"))


def test_compare_drops_and_renames():
    fits = shelf_fit("simple"), shelf_fit("aliased")
    table = lineal.compare(*fits, names=["A", "B"], drop="g", rename={"g": "Groups"}, below="ci")
    frame = table.to_frame()
    assert list(frame.loc["Groups"]) == ["No", "Yes"]
    assert list(frame.loc["I(2 * x)"]) == ["", "aliased"]
    assert "glow" not in frame.index
    assert list(lineal.compare(*fits, drop=iter(["g"])).to_frame().loc["g"]) == ["No", "Yes"]
    assert frame["A"].iloc[4] == "[{:.3f}, {:.3f}]".format(*fits[0].confint().loc["x"])


@pytest.mark.parametrize("name", SHELF)
def test_compare_takes_any_fit(name):
    fit = shelf_fit(name)
    frame = lineal.compare(fit, stars=False, digits=9, below="t").to_frame()
    kept = fit.coef().dropna()
    if name == "aliased":
        assert frame.loc["x", "(1)"] == "not identified"
        kept = kept.drop("x")
    np.testing.assert_allclose(frame.loc[kept.index, "(1)"].astype(float), kept, atol=1e-9)


def test_compare_escapes_names():
    fit = quiet_lm("y ~ `a_b|<i>&%`", trial().rename(columns={"x": "a_b|<i>&%"}))
    table = lineal.compare(fit, names=[r"\input{x}"])
    assert r"a\_b\|&lt;i&gt;&amp;%" in table.to_markdown()
    assert "a_b|&lt;i&gt;&amp;%" in table.to_html()
    assert r"a\_b\textbar{}\textless{}i\textgreater{}\&\%" in table.to_latex()
    assert r"\textbackslash{}input\{x\}" in table.to_latex()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["one"]}, "`names` needs one for each fit: 2, not 1"),
        ({"vcov": ["HC3"]}, "`vcov` needs one for each fit: 2, not 1"),
        ({"drop": ["dnes"]}, "`drop` names `dnes`, which no fit has. Did you mean `dens`"),
        ({"below": "z"}, "`below` must be one of"),
    ],
)
def test_compare_refuses_mistakes(options, message):
    with pytest.raises(lineal.LinealError, match=message):
        lineal.compare(*janka_fits(), **options)


def test_augment_takes_a_file_and_a_matrix(tmp_path):
    data, fit = trial(), shelf_fit("simple")
    data.to_csv(tmp_path / "new.csv", index=False)
    np.testing.assert_allclose(fit.augment(tmp_path / "new.csv").resid, fit.residuals())
    matrix = fit.model_matrix().to_numpy()
    np.testing.assert_allclose(lineal.lm_fit(matrix, data.y).augment(matrix).fitted, fit.fitted())


def test_compare_keeps_apart_two_coefficients_of_one_name():
    data = trial().assign(glow=trial().z)
    both, factor = lineal.lm("y ~ g + glow", data), lineal.lm("y ~ g", data)
    table = lineal.compare(both, factor, stars=False).to_frame()
    level, number = both.coef()["glow"]
    assert table.loc["glow (g)"].tolist() == [f"{level:.3f}", f"{factor.coef()['glow']:.3f}"]
    assert table.loc["glow"].tolist() == [f"{number:.3f}", ""]
    assert "glow" in lineal.compare(both, drop="g").to_frame().index


def test_compare_is_narrow_with_clusters():
    fit = shelf_fit("simple")
    table = lineal.compare(fit.summary(cluster="firm"), fit).to_frame()
    assert table.loc["Standard errors"].tolist() == ["by firm", "classical"]
    assert table.loc["Clusters"].tolist() == [str(trial().firm.nunique()), ""]


def test_latex_has_powers_of_ten():
    fit = lineal.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [4e-5, 3e-5, 2.1e-5, 1e-5]})
    assert r"$-9.9\times10^{-6}$" in lineal.compare(fit).to_latex()


def test_printed_tables_write_markdown_and_latex():
    table = lineal.lm("hardness ~ dens", lineal.dataset("janka")).anova()
    assert table.to_markdown().splitlines()[2:] == [
        r"| dens      | 1   | 21345674 | 21345674 | 636.98  | < 2.2e-16 | \*\*\* |",
        r"| Residuals | 34  | 1139366  | 33511    |         |           |        |",
    ]
    assert r"Pr(\textgreater{}F)" in table.to_latex()
    assert r"$<$ $2.2\times10^{-16}$" in table.to_latex()
    means = lineal.lm("y ~ x", trial()).emmeans("x", at={"x": range(300)})
    assert len(means.to_markdown().splitlines()) == 302
