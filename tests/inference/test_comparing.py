"""ANOVA tables, single-term changes, stepwise selection and variance inflation."""

import json
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal import LinealError, LinealWarning
from lineal.engine.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

CASES = SHELF | json.loads((Path(__file__).parents[1] / "oracle" / "comparing.json").read_text())
R = expected("comparing")
DATA = trial()
LONG = "y ~ x + z + u + g + h + k + firm + year + w + lone + y2 + I(x^2) + I(z^2) + I(u^2) + log(x)"

METHODS = {
    "type1": lambda fit, scope, k: fit.anova(),
    "type2": lambda fit, scope, k: fit.anova(type=2),
    "type3": lambda fit, scope, k: fit.anova(type=3),
    "drop1": lambda fit, scope, k: fit.drop1(test="F"),
    "add1": lambda fit, scope, k: fit.add1(scope, test="Chisq"),
    "backward": lambda fit, scope, k: fit.step(k=k).coef(),
    "both": lambda fit, scope, k: fit.step(scope, k=k).coef(),
    "nested": lambda fit, scope, k: lineal.anova(fit, fit.update(scope)),
    "vif": lambda fit, scope, k: fit.vif(),
}
#: R answers these, but from a model other than the one that was fitted.
REFUSED = {("presumed_margin", "type3")}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_r(name, method):
    case = dict(CASES[name])
    scope, k = case.pop("scope", "~ . + I(u^2) + factor(k) + year"), case.pop("k", 2)
    fit = quiet_lm(data=DATA, **case)
    if R[name][method] is None or (name, method) in REFUSED:
        with pytest.raises(LinealError):
            METHODS[method](fit, scope, k)
    else:
        assert_matches(METHODS[method](fit, scope, k), R[name][method], rtol=1e-8)


def test_prints_as_r_does(capsys):
    long = lineal.lm(LONG, DATA)
    assert_matches(shelf_fit("aliased").anova(type=2), R["text_type2"])
    assert_matches(long.drop1("~ x + g", test="F"), R["text_drop1"])
    assert_matches(shelf_fit("weighted").add1("~ .^2", test="F"), R["text_add1"])
    assert_matches(lineal.anova(long, shelf_fit("multiple"), shelf_fit("simple")), R["text_nested"])
    quiet_lm("y ~ x + u + h + I(2 * x)", DATA).step("~ . + z + g", trace=True)
    assert_matches(capsys.readouterr().out, R["text_trace"])


@pytest.fixture
def passes(monkeypatch):
    """A list that grows with each reading of the rows."""
    seen, fold = [], Rows.fold
    monkeypatch.setattr(Rows, "fold", lambda *a, **k: seen.append(1) or fold(*a, **k))
    return seen


def test_reads_the_rows_at_most_once(passes):
    fit = lineal.lm("y2 ~ u + h * g + z", DATA)
    passes.clear()
    for kind in (1, 2, 3):
        fit.anova(kind)
    fit.drop1(), fit.vif(), fit.step().standardize()
    assert not passes
    fit.add1("~ .^2 + k")
    assert len(passes) == 1
    fit.step("~ .^2 + k")
    assert len(passes) == 2


def test_a_saved_fit_needs_no_rows(tmp_path):
    fit = lineal.lm("y ~ 0 + cell + g + x + u", DATA, weights="w")
    fit.save(tmp_path / "fit.json")
    loaded = lineal.load(tmp_path / "fit.json")
    for method in ("type1", "type2", "type3", "drop1", "backward", "vif"):
        np.testing.assert_allclose(METHODS[method](loaded, "", 6), METHODS[method](fit, "", 6))
    assert "glow" in str(loaded.step(k=6, direction="both").summary())
    with pytest.raises(LinealError, match="needs the rows"):
        loaded.add1("~ . + z")


@pytest.mark.parametrize("options", [{}, {"block_rows": 7, "threads": 2}])
def test_the_chosen_fit_is_whole(options, tmp_path):
    arguments = {"weights": "w0", "subset": "k != 2", "contrasts": {"g": "sum", "h": "sum"}}
    with lineal.options(**options):
        start = lineal.lm("y ~ u + h + g + offset(z)", DATA, **arguments)
        chosen = start.step("~ . + poly(x, 2) + year", k=4)
        again = lineal.lm(
            "y ~ g + poly(x, 2) + offset(z)", DATA, **arguments | {"contrasts": {"g": "sum"}}
        )
        for method in ("coef", "residuals", "hatvalues", "vcov", "aic", "augment"):
            pd.testing.assert_frame_equal(
                *(pd.DataFrame(np.atleast_1d(getattr(f, method)())) for f in (chosen, again))
            )
    assert str(chosen.summary()) == str(again.summary())
    new = DATA[["g", "x", "z"]][:3]
    chosen.save(tmp_path / "fit.json")
    np.testing.assert_allclose(lineal.load(tmp_path / "fit.json").predict(new), again.predict(new))


@pytest.mark.parametrize(
    ("formula", "scope"),
    [("y ~ g / h", ["h", "z"]), ("y ~ 0 + x", ["g", "h"]), ("y ~ u:g + g", ["h"])],
)
def test_add1_describes_the_models_that_update_gives(formula, scope):
    """R codes all the candidates together, and so in these cases compares other models."""
    fit = lineal.lm(formula, DATA)
    larger = [fit, *(fit.update(f"~ . + {term}") for term in scope)]
    table = fit.add1(scope)
    np.testing.assert_allclose(table["RSS"], [each.deviance() for each in larger])
    assert table["Df"][1:].tolist() == [each.rank() - fit.rank() for each in larger[1:]]


def test_missing_values_in_the_scope():
    fit, complete = lineal.lm("y ~ x", DATA), lineal.lm("y ~ x", DATA.dropna())
    with pytest.warns(LinealWarning, match="`gappy`, so the models are compared on the 56 compl"):
        table = fit.add1("~ . + z + gappy", test="F")
    np.testing.assert_allclose(table, complete.add1("~ . + z + gappy", test="F"))
    with pytest.warns(LinealWarning, match="compared on 56 rows. Without `gappy`, 60 are complete"):
        chosen = lineal.lm("y ~ x + gappy", DATA).step(k=20)
    np.testing.assert_allclose(chosen.coef(), fit.coef())
    assert lineal.lm("y ~ x + gappy - gappy", DATA).add1("z")["RSS"].iloc[0] == pytest.approx(
        complete.deviance()
    )


def test_forward_selection_among_more_terms_than_rows():
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(25, 40))).add_prefix("x")
    scope = "~ " + " + ".join(data)
    data["y"] = 5 * data.x7 - 4 * data.x38 + rng.normal(size=25) / 10
    chosen = lineal.lm("y ~ 1", data).step(scope, direction="forward", steps=2)
    assert set(chosen.coef().index) == {"(Intercept)", "x7", "x38"}
    np.testing.assert_allclose(chosen.coef(), chosen.update().coef(), rtol=1e-12)


def test_limits_and_directions():
    fit = lineal.lm("y ~ u + year", DATA)
    terms = lambda chosen: list(chosen.coef().index[1:])  # noqa: E731
    assert terms(fit.step({"lower": "~ u", "upper": "~ . + x"}, k=10)) == ["u", "x"]
    assert terms(fit.step("~ . + x", direction="forward", k=10)) == ["u", "year", "x"]
    assert terms(fit.step("~ . + x", direction="backward", k=10)) == []
    assert terms(fit.step("~ . + x", steps=0)) == ["u", "year"]


def exact_rss(products, columns):
    """By elimination in rational arithmetic; the response is last."""
    chosen = [*columns, len(products) - 1]
    left = products[np.ix_(chosen, chosen)]
    for _ in columns:
        left = left[1:, 1:] - np.outer(left[1:, 0], left[0, 1:]) / left[0, 0]
    return left[0, 0]


def test_ill_conditioned_sums_of_squares_keep_their_digits():
    fit = lineal.lm("y ~ x + poly(year, 2, raw = TRUE) + I(year^3)", DATA)
    rows = np.vectorize(Fraction)(np.column_stack([fit.model_matrix(), DATA.y]))
    products, spans = rows.T @ rows, [range(1, 2), range(2, 4), range(4, 5)]
    rss = lambda columns: exact_rss(products, list(columns))  # noqa: E731
    first = [float(rss(range(s.start)) - rss(range(s.stop))) for s in spans]
    last = [float(rss(j for j in range(5) if j not in s) - rss(range(5))) for s in spans]
    np.testing.assert_allclose(fit.anova()["Sum Sq"][:-1], first, rtol=1e-12)
    np.testing.assert_allclose(fit.drop1()["Sum of Sq"][1:], last, rtol=1e-12)
    added = fit.update("~ . - I(year^3)").add1("I(year^3)")
    np.testing.assert_allclose(added["Sum of Sq"][1:], last[-1:], rtol=1e-12)


@pytest.mark.parametrize("unit", [1e160, 1e-160])
def test_tests_do_not_depend_on_units(unit):
    plain = lineal.lm("y ~ x * g + u", DATA)
    far = plain.update(data=DATA.assign(y=DATA.y * unit, x=DATA.x * unit))
    for table in (lambda f: f.anova(2), lambda f: f.anova(3), lambda f: f.add1("z:h", test="F")):
        np.testing.assert_allclose(table(far)["F value"], table(plain)["F value"])
    np.testing.assert_allclose(far.vif(), plain.vif())
    np.testing.assert_allclose(far.step("~ . + z").hatvalues(), plain.step("~ . + z").hatvalues())


def panel(levels, n):
    rng = np.random.default_rng(5)
    firm = rng.permutation(n) % levels
    data = pd.DataFrame({"firm": firm.astype(str), "h": rng.choice(list("abc"), n)})
    data["x"], data["z"], data["size"] = *rng.normal(size=(2, n)), np.sqrt(firm)
    data["firm"] = "f" + data.firm
    return data.assign(y=data.x + np.sin(firm) + (data.h == "a") + rng.normal(size=n))


@pytest.mark.parametrize(
    "formula", ["y ~ z + firm + x * h", "y ~ size + firm + x", "y ~ 0 + h + firm + x", "y ~ x"]
)
def test_an_absorbed_factor_changes_nothing(formula, monkeypatch):
    data = panel(30, 200)

    def everything():
        fit, found = lineal.lm(formula, data), {}
        for name, method in METHODS.items():
            try:
                found[name] = method(fit, "~ . + firm + h + I(z^2)", 2)
            except LinealError:
                found[name] = np.nan
        return found

    dense = everything()
    monkeypatch.setattr("lineal.design.design.ABSORB_FROM", 20)
    for name, absorbed in everything().items():
        np.testing.assert_allclose(absorbed, dense[name], rtol=1e-8, err_msg=name)


def test_a_factor_too_large_for_a_square_matrix():
    data = panel(12_000, 48_000)
    fit, without = lineal.lm("y ~ x + firm + h + z", data), lineal.lm("y ~ x + h + z", data)
    gain = without.deviance() - fit.deviance()
    for table in (fit.anova(2)["Sum Sq"], fit.anova(3)["Sum Sq"], fit.drop1()["Sum of Sq"]):
        assert table["firm"] == pytest.approx(gain)
    assert fit.anova()["Sum Sq"].sum() == pytest.approx(data.y.var() * 47_999)
    assert without.add1("firm").loc["firm", "Sum of Sq"] == pytest.approx(gain)
    assert fit.vif().loc["firm", "Df"] == 11_999
    assert "z" not in fit.step(k=np.log(48_000), scope={"lower": "~ firm"}).coef()


def test_a_perfect_fit_has_no_tests():
    fit = lineal.lm("I(1 + 2 * x) ~ x + z", DATA)
    for table in (fit.anova(), fit.anova(2), fit.anova(3), fit.drop1(test="F")):
        assert table["Pr(>F)"].isna().all()
    with pytest.raises(LinealError, match="leaves no residuals"):
        fit.step()


def test_changed_data_is_noticed():
    rng = np.random.default_rng(0)
    data = {name: rng.normal(size=400_000) for name in "xyz"}
    fit = lineal.lm("y ~ x", data)
    data["y"][123_456] += 100
    with pytest.raises(LinealError, match="data has changed"):
        fit.add1("z")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.anova(4), "`type` must be one of 1, 2, 3, not 4."),
        (lambda f: f.anova(f), "To compare fits, write `lineal.anova(fit1, fit2)`."),
        (lambda f: f.drop1("~ xx"), "`scope` has `xx`, which is not a term of the model. Did you"),
        (lambda f: f.drop1(test="t"), "`test` must be one of None, 'none', 'F', 'Chisq', not 't'."),
        (lambda f: f.add1("~ x"), "`scope` has no term that the model lacks."),
        (lambda f: f.add1(3), 'A scope is a formula, such as "~ . + z", or a list of terms'),
        (lambda f: f.add1("~ . + yaer"), "The data has no column `yaer`. Did you mean `year`"),
        (lambda f: f.step("~ z"), "The upper scope must contain the model, but lacks `x` and `g`."),
        (lambda f: f.step({"lower": "~ z"}), "The lower scope has `z`, which is not a term"),
        (lambda f: f.step({"top": "~ z"}), 'The keys of `scope` are "lower" and "upper"'),
        (lambda f: f.step(k=-1), "`k` must be a number, 0 or more, not -1."),
        (lambda f: f.update("~ . - g").vif(), "it needs a model with two or more."),
        (lambda f: f.update("~ . + I(-x)").vif(), "the other columns determine `I(-x)`."),
        (lambda f: f.update("~ g * cell").anova(3), "Type 3 tests need every coefficient"),
        (lambda f: f.update("cbind(y, y2) ~ .").drop1(), "needs a fit with one response."),
    ],
)
def test_messages(call, message):
    with pytest.raises(LinealError) as raised:
        call(lineal.lm("y ~ x + g", DATA))
    assert message in str(raised.value)


def test_selection_does_not_warn_about_its_own_fit():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        table = lineal.lm("y ~ x", DATA).add1("~ . + I(2 * x) + z")
    assert table["Df"].tolist()[1:] == [0, 1]


def test_calls_as_r_users_write_them():
    null, full = lineal.lm("y ~ 1", trial()), lineal.lm("y ~ x + g + z", trial())
    chosen = null.step({"lower": null, "upper": full}, "forward")
    assert chosen.formula() == null.step("~ x + g + z", "forward").formula() != "y ~ 1"
    assert str(null.add1(full)) == str(null.add1("~ x + g + z"))
    with pytest.raises(lineal.LinealError, match="`aic` is of one fit"):
        null.aic(full)
    assert str(full.anova("II")) == str(full.anova(2))
    assert str(lineal.anova([null, full], test="F")) == str(lineal.anova(null, full))
