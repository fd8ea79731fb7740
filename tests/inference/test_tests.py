"""Linear hypotheses, and the tests of a fit's residuals."""

import re

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from scipy import special
from shelf import SHELF, quiet_lm, run, shelf_fit, trial

import lineal
from lineal.inference.linear.assumptions.normality import shapiro_wilk
from lineal.inference.linear.assumptions.quadratic_forms import sign_probabilities

R = expected("tests")
FOLDS = ["bptest()", "dwtest(exact=False)", "bgtest(3)", "resettest()"]


def numbers(test):
    return [test.statistic, *test.df, test.p_value]


def check(fit, call, want):
    if want is None:
        with pytest.raises(lineal.LinealError):
            run(fit, call)
    elif call.startswith("outlier"):
        assert_matches(run(fit, call), want)
    else:
        np.testing.assert_allclose(
            numbers(run(fit, call)), want, rtol=1e-7, atol=1e-13, err_msg=call
        )


@pytest.mark.parametrize("block_rows", [None, 4])
@pytest.mark.parametrize("name", SHELF)
def test_the_shelf(name, block_rows):
    with lineal.options(block_rows=block_rows, threads=1):
        fit = shelf_fit(name)
        for call, want in R[name].items():
            # With `singular.ok`, R tests x as if its double were not in the model.
            undetermined = name == "aliased" and call.startswith("linear_hypothesis")
            check(fit, call, None if undetermined else want)


def test_blocks_of_one_row_or_none():
    whole = shelf_fit("zero_weights", subset="k != 2")
    with lineal.options(block_rows=1, threads=2):
        fit = shelf_fit("zero_weights", subset="k != 2")
        for call in FOLDS:
            assert numbers(run(fit, call)) == pytest.approx(numbers(run(whole, call)), rel=1e-9)


@pytest.mark.parametrize("call", R["text"])
def test_text_is_rs(call):
    result = run(shelf_fit("multiple"), call)
    want = [line for line in R["text"][call]["text"] if not line.startswith("data:")]
    text = str(result).partition("\n\nEstimates:")[0]  # which car does not print
    assert_matches(re.sub("data:.*\n", "", text), {"text": want})
    assert result._repr_html_().startswith("<div")


@pytest.mark.parametrize("errors", [{}, {"cluster": "firm"}, {"cluster": "firm", "vcov": "CR2"}])
def test_a_hypothesis_has_the_intervals_of_its_sides(errors):
    test = lineal.lm("y ~ x + z", trial()).linear_hypothesis(
        ["x = z", "z = 1"], level=0.9, **errors
    )
    same = lineal.lm("y ~ x + I(x + z)", trial())  # whose slopes are x - z and z
    limits = same.confint(level=0.9, **errors).to_numpy()[1:]
    np.testing.assert_allclose(np.transpose([test.conf_low, test.conf_high]), limits)
    heading, first, _ = str(test).splitlines()[-3:]
    assert heading.split() == ["Estimate", "Std.", "Error", "5", "%", "95", "%"]
    shown = [float(cell) for cell in first.removeprefix("x - z").split()]
    assert shown == pytest.approx([test.estimate[0], test.std_error[0], *limits[0]], rel=1e-4)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ 0 + g + x"])
def test_a_large_factor_changes_nothing(formula):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=900), "w": rng.integers(4, size=900) / 2})
    data["g"] = rng.integers(220, size=900).repeat(2)[:900].astype(str)
    data["g"] = np.where(rng.random(900) < 0.5, data["g"], rng.integers(220, size=900).astype(str))
    data["y"] = data["x"] + rng.normal(size=900)
    with lineal.options(block_rows=200):
        fit = quiet_lm(formula, data, weights="w")
        dense = lineal.lm_fit(
            fit.model_matrix().loc[:, fit.coef().notna()], data["y"], weights=data["w"]
        )
        assert fit._model.solution.diagonal is not None
        for call in FOLDS:
            assert numbers(run(fit, call)) == pytest.approx(numbers(run(dense, call)), rel=1e-8)
    assert fit.dwtest(exact=True).p_value == pytest.approx(dense.dwtest(exact=True).p_value)
    levels = np.eye(len(fit.coef()))[fit.coef().notna()][2:40]
    test, plain = (
        fit.linear_hypothesis(levels),
        dense.linear_hypothesis(levels[:, fit.coef().notna()]),
    )
    assert numbers(test) == pytest.approx(numbers(plain))


@pytest.mark.parametrize(
    "formula", ["I(y * 1e160) ~ I(x * 1e-100) + z", "I(y + 1e7) ~ I(x + 1.7e7) + I(z / 1e160)"]
)
def test_units_and_origins_change_nothing(formula):
    fit, plain = quiet_lm(formula, trial()), quiet_lm("y ~ x + z", trial())
    for call in [*FOLDS, "dwtest()", "shapiro_test()"]:
        assert numbers(run(fit, call)) == pytest.approx(numbers(run(plain, call)), rel=1e-6)


def test_a_bonferroni_bound_above_one_is_kept_but_not_printed():
    table = quiet_lm("k ~ x", trial()).outlier_test()
    assert_matches(table["Bonferroni p"].item(), R["mild_bound"])
    assert_matches(table, R["mild"])


def test_a_joint_hypothesis_on_a_timestamp():
    data = pd.DataFrame({"t": 1.7e9 + np.arange(8), "y": [3, 4, 8, 7, 12, 11, 17, 15]})
    fit = lineal.lm("y ~ t", data)
    want = ((data["y"] ** 2).sum() - fit.deviance()) / 2 / fit.sigma() ** 2
    assert fit.linear_hypothesis(["(Intercept)", "t"]).statistic == pytest.approx(want, rel=1e-9)


def test_robust_hypotheses():
    fit, both = shelf_fit("multiple"), ["x = z", "u = 1"]
    robust, clustered = (
        fit.linear_hypothesis(both, vcov="HC3"),
        fit.linear_hypothesis(both, cluster="firm"),
    )
    assert_matches([robust.statistic, clustered.statistic], R["robust"])
    assert clustered.df == (2, trial()["firm"].nunique() - 1)
    assert "Standard errors: HC3" in str(robust)
    assert list(robust.table) == ["Res.Df", "Df", "F", "Pr(>F)"]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("g1-2 = g1 - 2", [0, -1, 1, 0, 0, 0, -2]),
        ("ga = b = 2 I(x*z)", [0, 0, 0, 1, -2, 0, 0]),
        ("-(Intercept) + my u/4 == 1e-3", [-1, 0, 0, 0, 0, 0.25, 1e-3]),
        ("`my u` * 2 - - 3*I(x * z)", [0, 0, 0, 0, 3, 2, 0]),
    ],
)
def test_names_may_hold_any_character(text, row):
    data = trial().assign(g=["0", "1", "1-2", "a = b"] * 15).rename(columns={"u": "my u"})
    test = quiet_lm("y ~ factor(g) + I(x*z) + `my u`", data)
    test = test.linear_hypothesis(re.sub(r"\bg", "factor(g)", text))
    assert [*test.matrix[0], *test.rhs] == row


def test_aliased_coefficients_may_be_tested_together():
    test = shelf_fit("aliased").linear_hypothesis("x + 2*I(2*x) = 1")
    assert numbers(test) == pytest.approx(R["aliased"]['linear_hypothesis("x = 1")'])


def test_shapiro_at_each_size_that_has_a_rule_of_its_own():
    rng = lineal.Rng(1)
    for sample in R["samples"]:
        assert numbers(shapiro_wilk(rng.rnorm(sample["n"]) ** 3)) == pytest.approx(
            sample["want"], rel=1e-7, abs=0
        )


@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 2), (2, 90), (40, 50), (90, 1)])
@pytest.mark.parametrize("ratio", [1e-3, 0.7, 1, 30])
def test_the_sign_of_a_quadratic_form_follows_f(m, n, ratio):
    found = sign_probabilities(np.repeat([1 / m, -ratio / n], [m, n]))
    want = special.fdtr(m, n, ratio), special.fdtrc(m, n, ratio)
    assert found == pytest.approx(want, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("formula", "call", "message"),
    [
        ("y ~ x + z", "linear_hypothesis('x = zz')", "no coefficient `zz`. Did you mean `z`?"),
        ("y ~ x + z", "linear_hypothesis('x * z = 1')", "must be linear"),
        ("y ~ x + z", "linear_hypothesis('x = ')", "A coefficient or a number should come here."),
        ("y ~ x + z", "linear_hypothesis('x / 0')", "not a finite number"),
        ("y ~ x + z", "linear_hypothesis('x = x')", "says nothing of any coefficient"),
        ("y ~ x + z", "linear_hypothesis(['x = z', 'z = x + 1'])", "follows from the others"),
        ("y ~ x + z", "linear_hypothesis([1, 2])", "a column for each of the 3 coefficients"),
        ("y ~ x + z", "linear_hypothesis(['x', 'z'], cluster='h')", "too few clusters"),
        ("y ~ x + I(2*x)", "linear_hypothesis('I(2*x)')", "no estimate for `I(2 * x)`"),
        ("y ~ g", "resettest()", "already spans the powers"),
        ("y ~ x", "bgtest(58)", "needs at least 59 residual degrees of freedom"),
        ("y ~ x", "dwtest('more')", "`alternative` must be one of"),
        ("y ~ x", "outlier_test(-1)", "`cutoff` must be a positive number"),
        ("I(2*x) ~ x", "bptest()", "the fit is perfect"),
        ("cbind(y, z) ~ x", "dwtest()", "one response"),
    ],
)
def test_mistakes(formula, call, message):
    with pytest.raises(lineal.LinealError, match=re.escape(message)):
        run(quiet_lm(formula, trial()), call)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gctl = glow", "is the baseline"),
        ("x = 0, glow = 0", "in a list"),
        ("x, glow", "in a list"),
    ],
)
def test_a_hypothesis_that_is_nearly_right_gets_advice(text, message):
    with pytest.raises(lineal.FormulaError, match=message):
        lineal.lm("y ~ x + g", trial()).linear_hypothesis(text)


def test_a_single_df_is_a_tuple_that_equals_its_number():
    df = lineal.lm("hardness ~ dens", lineal.dataset("janka")).bptest().df
    assert (df == (1,), df == 1, df != 1, df == 2, list(df)) == (True, True, False, False, [1])
