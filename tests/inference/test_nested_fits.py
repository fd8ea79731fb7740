"""`lineal.anova` tests fits that are nested and share their rows, and refuses all others."""

import numpy as np
import pandas as pd
import pytest
from matching import EXPECTED, assert_matches, expected
from shelf import trial

import lineal
from lineal import LinealError

DATA = trial()


def lm(right, data=DATA, **arguments):
    return lineal.lm(f"y ~ {right}", data, **arguments)


@pytest.fixture(params=[{}, {"block_rows": 7, "threads": 2}], ids=["whole", "blocks"])
def blocks(request):
    with lineal.options(**request.param):
        yield


def test_other_names_agree_with_r(blocks):
    table = lineal.anova(lm("x"), lm("poly(x, 3) + g", str(EXPECTED / "trial.csv")))
    assert_matches(table, expected("comparing")["other_names"])


@pytest.mark.parametrize("weights", [None, "w0"])
@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("k", "factor(k)"),
        ("I(x + z)", "x + z"),
        ("x + offset(2 * z)", "x + z"),
        ("0 + offset(x)", "x"),
        ("x + offset(z / 3)", "x + u + offset(z * (1 / 3))"),
        ("1", "0 + g"),
        ("g + h", "interaction(g, h)"),
        ("I(year + 1.7e9)", "poly(year, 2)"),
    ],
)
def test_nesting_is_about_spans(small, large, weights, blocks):
    a, b = lm(small, weights=weights), lm(large, weights=weights)
    df = a.df_residual() - b.df_residual()
    f = (a.deviance() - b.deviance()) / df / b.sigma() ** 2
    assert lineal.anova(a, b).loc["2", ["Df", "F"]].tolist() == pytest.approx([df, f])
    assert lineal.anova(b, a).loc["2", ["Df", "F"]].tolist() == pytest.approx([-df, f])


@pytest.mark.parametrize(
    ("small", "large", "detail"),
    [
        ("u", "x + z", "fit 2 lacks `u`"),
        ("log(x)", "poly(x, 6)", "fit 2 lacks `log(x)`"),
        ("x", "0 + x + z + u", "fit 2 lacks `(Intercept)`"),
        ("x + offset(u)", "x + z", "fit 2 lacks `offset(u)`"),
        ("x", "x + z + offset(u)", "their offsets or the values of their columns differ"),
    ],
)
def test_fits_that_are_not_nested(small, large, detail, blocks):
    with pytest.raises(LinealError) as raised:
        lineal.anova(lm(small), lm(large))
    assert str(raised.value).startswith(f"Fit 1 is not nested in fit 2: {detail}.")


def test_a_term_with_no_effect_at_all_is_still_not_nested():
    a, b, c = np.indices((2, 2, 2)).reshape(3, -1)
    data = {"a": a, "b": b, "c": c, "y": b + 2 * c + b * c}
    with pytest.raises(LinealError, match="not nested"):
        lineal.anova(lm("a", data), lm("b + c", data))


def test_the_variance_must_come_from_a_fit_that_holds_the_tested_ones():
    with pytest.raises(LinealError, match="Fit 3 is not nested in fit 1"):
        lineal.anova(lm("x + z + year"), lm("x"), lm("x + u"))


def test_equally_large_fits_get_no_test():
    a, b = lm("x"), lm("z")
    row = lineal.anova(a, b).loc["2"]
    assert row["Sum of Sq"] == pytest.approx(a.deviance() - b.deviance())
    assert row[["F", "Pr(>F)"]].isna().all()


def test_the_same_rows_from_another_table():
    table = lineal.anova(lm("I(2 * x)", DATA.dropna()), lm("x + gappy"))
    assert table["F"].iloc[1] == pytest.approx(lm("x + gappy").anova().loc["gappy", "F value"])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: lm("x + gappy"), r"different rows \(59 and 56\). Drop .* in `gappy`"),
        (lambda: lm("x + z", subset=np.arange(1, 60)), "59 each, but not the same ones"),
        (lambda: lm("x + z", DATA[1:]), "fitted to different data: the values of `y` differ"),
        (lambda: lm("x + z", DATA[:59], weights="w"), "different weights"),
        (lambda: lm("x + z", DATA[:59].assign(x=DATA.u)), "the values of their columns differ"),
        (lambda: lineal.lm("log(y) ~ x + z", DATA), r"different responses, `y` and `log\(y\)`"),
        (lambda: "y ~ x", "`fits` must be a fit"),
    ],
)
def test_fits_that_cannot_be_compared(other, message):
    with pytest.raises(LinealError, match=message):
        lineal.anova(lm("x", subset=np.arange(59)), other())


def test_weights_in_another_order():
    with pytest.raises(LinealError, match="different weights"):
        lineal.anova(lm("x", weights="w"), lm("x + z", weights=DATA.w.to_numpy()[::-1]))


def test_saved_fits(tmp_path):
    lm("x").save(tmp_path / "fit.json")
    loaded, larger = lineal.load(tmp_path / "fit.json"), lm("x + g")
    pd.testing.assert_frame_equal(lineal.anova(loaded, larger), lineal.anova(lm("x"), larger))
    with pytest.raises(LinealError, match="a saved fit cannot show that they are nested"):
        lineal.anova(loaded, lm("poly(x, 2)"))
