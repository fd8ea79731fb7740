"""The formula language: R's columns and names, and errors that point at the mistake."""

import pickle
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from scipy.interpolate import BSpline
from shelf import quiet_lm, trial

import lineal
from lineal import FormulaError, LinealError, lm, model_matrix
from lineal.design.functions import FUNCTIONS

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
R = expected("fits")
WORDS = np.array(["pear", "Apple", "apple", "éclair", "Fig", "10", "9", "a b", "a-b", "_x"])


@pytest.fixture(scope="module")
def data():
    table = trial()
    sizes = pd.Categorical.from_codes(table.k - 1, ["S", "M", "L", "XL"], ordered=True)
    return table.assign(o=sizes, word=WORDS[table.year - 2001 + table.k])


@pytest.mark.parametrize("block_rows", [None, 7])
@pytest.mark.parametrize("formula", [key for key in R if key.startswith("~")])
def test_model_matrix(data, formula, block_rows):
    with lineal.options(block_rows=block_rows):
        assert_matches(model_matrix(formula, data)[:5], R[formula])


@pytest.mark.parametrize("formula", [key for key in R if key.startswith("~")])
def test_the_fit_is_least_squares_on_that_matrix_and_replays_it(data, formula):
    fit = lm(f"y {formula}", data)
    x = model_matrix(formula, data).loc[:, fit.coef().notna()]
    np.testing.assert_allclose(fit.coef().dropna(), np.linalg.lstsq(x, data.y)[0], 1e-6)
    np.testing.assert_allclose(fit.predict(data[3:5]), fit.fitted()[3:5], 1e-9)


@pytest.mark.parametrize("kind", ["sum", "helmert", "poly", "SAS"])
def test_contrasts(data, kind):
    x = model_matrix("~ o * x + g:h", data, contrasts={"o": kind})
    assert_matches(x[:5], R[f"contrasts {kind}"])


def test_a_vector_of_contrasts_is_completed_and_a_matrix_is_not(data):
    trend = np.array([-2, 0, -1, 3])
    for name, given in (("vector", trend), ("partial", trend[:, None])):
        assert_matches(
            model_matrix("~ o", data, contrasts={"o": given})[:5], R[f"contrasts {name}"]
        )
        fit = lm("y ~ o * x", data, contrasts={"o": given})
        np.testing.assert_allclose(fit.coef(), np.linalg.lstsq(fit.model_matrix(), data.y)[0])


def test_an_error_underlines_the_place():
    with pytest.raises(FormulaError) as info:
        lm("hardness ~ log(dnes)", lineal.dataset("janka"))
    assert str(pickle.loads(pickle.dumps(info.value))) == (
        "The data has no column `dnes`. Did you mean `dens`?\n"
        "  hardness ~ log(dnes)\n"
        "                 ^^^^"
    )


@pytest.mark.parametrize(
    ("formula", "place", "message"),
    [
        ("y ~ x +", "", "is missing here"),
        ("y ~ (x + z", "(", "never closed"),
        ("y ~ x z", "z", "operator is missing"),
        ("y ~ I(x > 0 and z > 0)", "and", "For Python's `and`, write `&`"),
        ("y ~ splines::ns(x, 3)", ":", "Leave out the package's name"),
        ("y ~ C(g, base = 9)", "9", "`base` goes with treatment contrasts"),
        ("y ~ ln(x)", "ln", "Did you mean `log`"),
        ("y = x", "=", "needs a `~`"),
        ("y ~ x ~ z", "z", "needs a bar before it"),
        ("~ x", "", "needs a response"),
        ("y ~ 2 * x", "2", r"use `I\(\)`"),
        ("y ~ x^0.5", "0.5", r"write `I\(x\^0.5\)`"),
        ("y ~ x + (1 | g)", "1 | g", "no random effects"),
        ("y ~ data$x", "$", "column's name alone"),
        ("y ~ lgo(x)", "lgo", "no function `lgo`. Did you mean `log`"),
        ("y ~ __import__('os')", "__import__", "no function"),
        ("y ~ poly(x, dgree = 2)", "poly(x, dgree = 2)", "Did you mean `degree`"),
        ("y ~ poly(k, 4)", "poly(k, 4)", "less than the number of distinct values"),
        ("y ~ log()", "log()", "`x` is missing"),
        ("y ~ mean(x)", "mean(x)", "one value, not one for each row"),
        ("y ~ I(x + c(1, 2))", "x + c(1, 2)", "differ in length"),
        ("y ~ I(x - mean(gappy))", "mean(gappy)", "na.rm = TRUE"),
        ("y ~ relevel(g, 'none')", "relevel(g, 'none')", "`none` is not a level"),
        ("y ~ ns(x, df = z)", "ns(x, df = z)", "`df` must be fixed numbers"),
    ],
)
def test_mistakes(data, formula, place, message):
    with pytest.raises(FormulaError, match=message) as info:
        lm(formula, data)
    source, start, end = info.value.span
    assert source[start:end] == place


def test_names_cannot_steer_a_terminal(data):
    with pytest.raises(FormulaError) as info:
        lm("y ~ `\x1b[2J`", data)
    assert "\x1b" not in str(info.value)


def test_a_name_may_differ_in_case_or_spaces(data):
    table = data[["y", "x", "z"]].rename(columns={"y": "Y", "x": " X "})
    assert list(lm("y ~ log(x) + z", table).coef().index) == ["(Intercept)", "log(x)", "z"]
    assert list(lm("y ~ .", table).coef().index) == ["(Intercept)", "` X `", "z"]
    with pytest.raises(FormulaError, match="Did you mean ` X ` or `X`"):
        lm("y ~ x", table.assign(X=1))


def test_variables_of_the_caller(data):
    y, x, degree, w = data.y, data.x.tolist(), 2, data.w.to_numpy()

    def half(values):
        return values / 2

    fit = lm("y ~ poly(half(x), degree)", weights="w")
    want = lm("y ~ poly(x, 2)", {"y": y, "x": x}, weights=w)
    np.testing.assert_allclose(fit.coef(), want.coef())
    assert len(fit.coef()) == degree + 1
    with pytest.raises(FormulaError, match="no variable `nowhere`"):
        lm("y ~ nowhere")
    with pytest.raises(LinealError, match="`short` has 3 values, but the data has 60 rows"):
        lm("y ~ short", env={"short": [1, 2, 3]})


def test_a_python_function_sees_the_whole_column(data):
    with lineal.options(block_rows=7):
        fit = lm("y ~ centred(x)", data, env={"centred": lambda v: v - v.mean()})
    np.testing.assert_allclose(fit.coef(), lm("y ~ I(x - mean(x))", data).coef())
    with pytest.raises(FormulaError, match="depends on the other rows"):
        fit.predict(data)


@pytest.mark.parametrize("gathered", [0, 5, 200, 10**6])
@pytest.mark.parametrize("share", [0, 0.001, 0.37, 0.5, 1])
def test_quantiles_are_exact_in_bounded_memory(monkeypatch, gathered, share):
    monkeypatch.setattr("lineal.design.functions.quantiles.MAX_GATHERED", gathered)
    rng = np.random.default_rng(0)
    for x in (
        rng.standard_cauchy(999),
        1.7e9 + rng.random(1000),
        rng.integers(-2, 3, 1000) * 1.0,
        rng.choice([-1e300, -0.0, 0.0, 5e-324, 1e-300], 300),
        np.full(300, 2.5),
    ):
        with lineal.options(block_rows=128):
            shifted = model_matrix(f"~ I(0 * x + quantile(x, {share}))", {"x": x})
        assert shifted.iloc[0, 1] == pytest.approx(np.quantile(x, share), rel=1e-15, abs=0)


def test_any_string_fits_or_raises_a_lineal_error(data):
    pieces = [
        *"xzgko~+-*/:^()(),.01`'\"|&!=<$ \\\n",
        "%in%",
        "%%",
        "1e999",
        "NA",
        "TRUE",
        "é",
        "\0",
    ]
    calls = [f"{name}(" for name in (*FUNCTIONS, "cbind")]
    pieces += calls
    chooser, fitted = random.Random(1), 0

    def expression(depth):
        if depth == 0 or chooser.random() < 0.3:
            return chooser.choice(
                ["x", "g", "k", "o", "gappy", "0", "2", "-1", "NA", "'a'", "TRUE", "Inf"]
            )
        if chooser.random() < 0.3:
            operator = chooser.choice([*"+-*/:^&|<", "==", "%in%", "%%"])
            return f"{expression(depth - 1)} {operator} {expression(depth - 1)}"
        arguments = (expression(depth - 1) for _ in range(chooser.choice([1, 1, 2, 2, 3])))
        return f"{chooser.choice(calls)}{', '.join(arguments)})"

    for i in range(3000):
        right = (
            expression(3) if i % 2 else "".join(chooser.choices(pieces, k=chooser.randint(0, 7)))
        )
        formula = f"{expression(2) if i % 5 == 0 else 'y'} ~ {right}"
        try:
            fitted += lm(formula, data).nobs() > 0
        except LinealError:
            pass
        except Exception as error:
            pytest.fail(f"{formula!r}: {error!r}")
    assert fitted > 100


LETTERS = " + ".join("abcdefghijklmnopqrstuvwxyz")


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("(" * 5000 + "x" + ")" * 5000, "nest 100 deep"),
        ("-" * 5000 + "x", "nest 100 deep"),
        ("I(x" + "^x" * 5000 + ")", "nest 100 deep"),
        ("log(" * 5000 + "x" + ")" * 5000, "nest 100 deep"),
        (f"({LETTERS})^26", "more than 10,000 terms"),
        (LETTERS.replace("+", "*"), "more than 10,000 terms"),
        ("x + " * 200_000 + "x", "the limit is 500,000"),
        ("poly(x, 1e9)", "from 1 to 100"),
        ("I(x %in% 1:1e12)", "1,000,000 steps"),
        ("bs(x, df = 1e9)", "from 1 to"),
        ("bs(x, df = 900):bs(z, df = 900)", "the limit is 10,000"),
        ("id", "`id` has 30,000 levels in 30,000 rows, so it looks like an ID"),
        ("x + factor(z)", "`factor\\(z\\)` has 30,000 levels"),
        ("a:b", "of them from `a:b`"),
    ],
    ids=range(14),
)
def test_limits_are_met_before_any_large_allocation(right, message):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30_000, 3)), columns=list("yxz"))
    table = table.assign(
        id=table.index.astype(str) + "a", a=rng.integers(900, size=30_000).astype(str)
    )
    table["b"] = table.a.to_numpy()[::-1]
    tracemalloc.start()
    try:
        with pytest.raises(LinealError, match=message):
            lm(f"y ~ {right}", table)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_the_deepest_formula_allowed_fits(data):
    deep = "abs(1 + " * 49 + "x" + ")" * 49
    assert lm(f"y ~ {deep}", data).coef().iloc[1] == pytest.approx(lm("y ~ x", data).coef().iloc[1])


def test_a_formula_of_5000_terms():
    names = [f"x{j}" for j in range(5000)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 5000)), columns=names)
    assert list(model_matrix("~ " + " + ".join(names), table))[1:] == names
    assert quiet_lm(f"x0 ~ I({' + '.join(names)})", table).rank() == 2


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
@pytest.mark.parametrize("knots", [[], [0.3], [-1, -1, 0.2, 1.5], [0.5, 0.5, 0.5]])
def test_b_splines_are_scipys(degree, knots):
    x = np.append(np.random.default_rng(3).uniform(-2.5, 2.5, 20_001), [-2, 2, *knots])
    listed = f"knots = c({', '.join(map(str, knots))}), " * bool(knots)
    call = f"bs(x, {listed}degree = {degree}, intercept = TRUE, Boundary.knots = c(-2, 2))"
    every = [-2] * (degree + 1) + knots + [2] * (degree + 1)
    want = BSpline(every, np.eye(len(every) - degree - 1), degree)(x)
    got = model_matrix(f"~ 0 + {call}", {"x": x}).to_numpy()
    np.testing.assert_allclose(got, want, rtol=1e-13, atol=1e-14)
    assert ((got == 0) == (want == 0)).all()
