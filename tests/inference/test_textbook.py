"""`aov`, the multivariate tests and what else a textbook calls, against tests/oracle/textbook.R."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matching import EXPECTED, as_floats, assert_matches, expected
from numpy.testing import assert_allclose
from shelf import quiet_lm, quietly

import lineal

R = expected("textbook")
FILE = EXPECTED / "split_plot.csv"
PLOTS = pd.read_csv(FILE)


def cases(kind):
    return [key.removeprefix(f"{kind} ") for key in R if key.startswith(f"{kind} ")]


def lines(text):
    """Without the call, and the blanks at the ends of lines."""
    return [line.rstrip() for line in text if line.strip() and "aov(" not in line]


@pytest.mark.parametrize("block_rows", [None, 7])
@pytest.mark.parametrize("formula", cases("aov"))
def test_aov_prints_as_r_does(formula, block_rows):
    with lineal.options(block_rows=block_rows), quietly():
        fit = lineal.aov(formula, PLOTS)
    want = R[f"aov {formula}"]
    assert lines(str(fit.summary()).splitlines()) == lines(want["summary"]["text"])
    start = next(i for i, x in enumerate(want["fit"]["text"]) if x.startswith(("Te", "Gr", "St")))
    body = lines(want["fit"]["text"][start:])
    shown = lines(str(fit).splitlines())
    if formula.startswith("gappy") and "Error" in formula:  # R does not say so
        assert shown.pop() == "3 observations deleted due to missingness"
    assert shown[-len(body) :] == body


def test_strata_keep_their_digits_beside_huge_differences_between_subjects():
    apart = PLOTS.assign(y=PLOTS.y + 1e6 * pd.factorize(PLOTS.subject)[0])
    for data in (lineal.scan(FILE), apart):
        table = lineal.aov("y ~ x + a + Error(subject/b)", data).summary()["Error: Within"]
        assert_allclose(table.T, [as_floats(column) for column in R["within"]], 1e-7)


def test_thousands_of_subjects_give_the_paired_t_test():
    before, after = np.random.default_rng(0).normal(size=(2, 3000))
    data = {"y": [*before, *after], "id": [*range(3000)] * 2, "time": np.repeat(["a", "b"], 3000)}
    table = lineal.aov("y ~ time + Error(factor(id))", data).summary()["Within"]
    change = after - before
    assert_allclose(table.loc["time", "F value"], 3000 * change.mean() ** 2 / change.var(ddof=1))


def test_an_aov_is_a_linear_fit(tmp_path):
    fit, plain = lineal.aov("y ~ a + b", PLOTS), lineal.lm("y ~ a + b", PLOTS)
    assert fit.tukey_hsd("a").equals(plain.tukey_hsd("a"))
    assert fit.summary_lm().coefficients.equals(plain.summary().coefficients)
    assert list(fit.update(". ~ . - b", subset="w > 1").summary().index) == ["a", "Residuals"]
    fit.save(tmp_path / "fit.json")
    assert str(lineal.load(tmp_path / "fit.json").summary()) == str(fit.summary())


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: lineal.lm("y ~ a + Error(subject)", PLOTS), "lineal.aov"),
        (lambda: lineal.aov("y ~ a * Error(subject)", PLOTS), "as one term"),
        (lambda: lineal.aov("y ~ Error(b) + Error(subject)", PLOTS), "takes one"),
        (lambda: lineal.aov("y ~ a + Error(subject)", PLOTS, weights="w"), "weights"),
        (lambda: lineal.aov("y ~ a + Error(subject)", PLOTS).tukey_hsd("a"), "as a term"),
        (lambda: lineal.lm("cbind(y, z, y + z) ~ a", PLOTS).anova(), "depend on one another"),
        (lambda: lineal.lm("cbind(y, z) ~ a", PLOTS).anova(type=2), "type 1"),
        (lambda: lineal.lm("y ~ a", PLOTS).anova(test="Wilks"), "cbind"),
        (lambda: lineal.lm("y ~ a", PLOTS).bptest("~ gappy"), "`gappy`, on 3"),
        (lambda: lineal.lm("y ~ 1", PLOTS).ncv_test(), "needs a predictor"),
        (lambda: lineal.aov("y ~ a + Error(subject) | b", PLOTS), "no bar"),
        (lambda: lineal.lm("y ~ C(a, Treatment('q'))", PLOTS), "base ="),
        (lambda: lineal.lm("y ~ C(a, summ)", PLOTS), "Did you mean `sum`"),
        (lambda: lineal.lm("y ~ C(a, base = 4)", PLOTS), "from 1 to 3"),
        (lambda: lineal.lm("y ~ C(a, contr.sum(4))", PLOTS), r"contr.sum\(3\)"),
        (lambda: lineal.lm("y ~ rep(1:2, 1e12)", PLOTS), "more than"),
        (lambda: lineal.lm("y ~ x", pl.scan_csv(FILE), weights="rep(1:2, 30)"), "in a column"),
    ],
)
def test_refusals_say_what_to_do(call, advice):
    with pytest.raises(lineal.LinealError, match=advice):
        call()


@pytest.mark.parametrize("case", cases("manova"))
def test_multivariate_tests(case):
    test, formula = case.split(" ", 1)
    table = quiet_lm(formula, PLOTS).anova(test=test)
    numbers, text = R[f"manova {case}"]
    assert_matches(table, numbers)
    assert_matches(table, text)


def test_the_correlation_of_the_coefficients():
    fit = quiet_lm("y ~ x + I(2 * x) + a + z", PLOTS)
    assert_matches(fit.summary(correlation=True), R["correlation"])
    robust = fit.vcov("HC3").loc[["x", "z"], ["x", "z"]].to_numpy()
    want = robust[0, 1] / np.sqrt(robust[0, 0] * robust[1, 1])
    assert_allclose(fit.summary("HC3").correlation.loc["x", "z"], want)


@pytest.mark.parametrize("data", [PLOTS, lineal.scan(FILE)], ids=["table", "stream"])
def test_the_variance_against_other_terms(data):
    with lineal.options(block_rows=7):
        fit = lineal.lm("y ~ a + z + offset(x)", data, subset="w > 1")
        plain, weighted = (lineal.lm("y ~ a + z", data, weights=w) for w in (None, "w"))
        tests = [plain.bptest("~ log(x) + b"), plain.bptest("~ x", studentize=False)]
        tests += [fit.ncv_test(), fit.ncv_test("~ x * b")]
        tests += [weighted.ncv_test(), weighted.ncv_test("~ x")]
    assert_allclose([test.statistic for test in tests], R["variance"], 1e-10)
    assert_matches(plain.ncv_test("~ x + b"), R["ncv_test"])
    assert plain.bptest(False) == plain.bptest(studentize=False) != plain.bptest()


def test_a_variance_formula_passes_over_gaps_and_weights_of_zero():
    fit = lineal.lm("gappy ~ a + z", PLOTS, weights="w - 1")
    assert_allclose(fit.bptest("~ a + z").statistic, fit.bptest().statistic)


@pytest.mark.parametrize("term", cases("term"))
def test_functions_in_formulas(term):
    with lineal.options(block_rows=7):
        assert_matches(quiet_lm(f"y ~ {term}", PLOTS).coef(), R[f"term {term}"])


def test_repeated_weights_stay_with_their_rows():
    given = ("rep(1:3, 20)", np.tile([1, 2, 3], 20))
    with lineal.options(block_rows=7):
        first, second = (lineal.lm("y ~ x", PLOTS, weights=w).cv(3, seed=1).mse for w in given)
    assert first == second


def test_a_chosen_baseline_lasts(tmp_path):
    whole = lineal.lm('y ~ C(a, base = "q")', PLOTS)
    whole.save(tmp_path / "fit.json")
    loaded = lineal.load(tmp_path / "fit.json").update(data=lineal.scan(FILE))
    grown = whole.update(data=PLOTS[PLOTS.a != "r"]).add(PLOTS[PLOTS.a == "r"])
    assert [name[-1] for name in whole.coef().index[1:]] == ["p", "r"]
    for fit in (loaded, grown):
        pd.testing.assert_series_equal(fit.coef(), whole.coef())
