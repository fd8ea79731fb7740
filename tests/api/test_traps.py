"""Ordinary inputs on which other tools go wrong. The values were confirmed in R."""

import decimal

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

import lineal
from lineal import DataError, LinealError, LinealWarning, lm

NEW = {"x": [2, 10]}
SLOPE = approx(1.940476, rel=1e-6)


@pytest.fixture
def d():
    return pd.DataFrame(
        {
            "y": [3, 4, 8, 7, 12, 11, 17, 15],
            "x": np.arange(1, 9),
            "z": [2, 7, 1, 8, 3, 9, 4, 6],
            "g": list("abcabcab"),
            "w0": [1, 1, 0, 0, 1, 1, 1, 1],
        }
    )


def test_an_aliased_column_is_named_with_its_cause(d):
    with pytest.warns(
        LinealWarning, match=r"`I\(2 \* x\)` depends on `x`, so its coefficient is NaN"
    ):
        coef = lm("y ~ x + I(2*x)", d).coef()
    assert coef["x"] == SLOPE
    assert np.isnan(coef["I(2 * x)"])


def test_rank_does_not_depend_on_units(d):
    coef = lm("y ~ k + I(k^2) + I(k^3)", d.assign(k=100 * d.x)).coef()
    assert coef.tolist() == approx([2.57143, -2.52525e-05, 5.49784e-05, -4.29293e-08], rel=1e-5)


def test_a_timestamp_is_kept(d):
    assert lm("y ~ t", d.assign(t=1.7e9 + d.x)).coef()["t"] == SLOPE


def test_an_undetermined_prediction_is_nan(d):
    with pytest.warns(LinealWarning, match="depends on"):
        fit = lm("y ~ x + k", d.assign(k=2 * d.x))
    with pytest.warns(LinealWarning, match="cannot determine"):
        predicted = fit.predict({"x": [1, 1], "k": [2, 5]})
    assert predicted.tolist() == approx([2.833333, np.nan], nan_ok=True)


def test_a_bare_power_suggests_the_protected_one(d):
    with pytest.warns(LinealWarning, match=r"write `I\(x\^2\)`"):
        assert list(lm("y ~ x + x^2", d).coef().index) == ["(Intercept)", "x"]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int64", "uint64", "Int8", "float16"])
def test_arithmetic_is_float64(d, dtype):
    fit = lm("y ~ x + I(x^2) ", d.assign(x=(15 * d.x).astype(dtype)))
    assert fit.coef().iloc[2] * 15**2 == approx(-0.0297619)
    product = lm("y ~ x:z", d.assign(x=(15 * d.x).astype(dtype), z=d.z.astype(dtype)))
    assert product.coef().tolist() == approx(lm("y ~ I(15 * x * z)", d).coef().tolist())


@pytest.mark.parametrize(
    "convert",
    [
        lambda t: t,
        lambda t: t.dt.date,
        lambda t: t.astype("datetime64[s]"),
        lambda t: t.dt.tz_localize("Asia/Tokyo"),
        lambda t: t.dt.date.astype("date32[pyarrow]"),
        lambda t: t.dt.tz_localize("America/Lima").astype(
            "timestamp[us, tz=America/Lima][pyarrow]"
        ),
    ],
)
def test_dates_count_in_days(d, convert):
    t = convert(pd.Timestamp("2024-01-01") + pd.to_timedelta(d.x, unit="D"))
    assert lm("y ~ t", d.assign(t=t)).coef().tolist() == approx([-38271.1, 1.940476], rel=2e-6)


def test_new_midnights_count_in_seconds_if_the_fit_did(d):
    start = pd.Timestamp("2024-01-01")
    fit = lm("y ~ t", d.assign(t=start + pd.to_timedelta(d.x, unit="h")))
    assert fit.predict({"t": [start]}).iloc[0] == approx(lm("y ~ x", d).coef().iloc[0])


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(object),
        lambda x: x.map(decimal.Decimal),
        lambda x: x.astype("Int64"),
        lambda x: x.astype("Float32"),
        lambda x: x.astype("int32[pyarrow]"),
        lambda x: x.astype(pd.SparseDtype(float)),
    ],
)
def test_numbers_in_any_wrapping(d, convert):
    assert lm("y ~ x", d.assign(x=convert(d.x))).coef()["x"] == SLOPE


@pytest.mark.parametrize("x", [[*"1234567", "oops"], [1, 2, 3, 4, 5, 6, 7, "oops"]])
def test_a_stray_word_among_numbers(d, x):
    with pytest.raises(
        DataError, match=r"`x` holds numbers, but row 7 has `oops`.*factor\(x\)"
    ) as info:
        lm("y ~ x", d.assign(x=x))
    assert (info.value.column, info.value.row, info.value.value) == ("x", 7, "oops")
    assert lm("y ~ factor(x)", d.assign(x=x)).rank() == 8
    for formula in ("y ~ log(x)", "x ~ y"):
        with pytest.raises(DataError, match="`x` holds text: `oops` in row 7"):
            lm(formula, d.assign(x=x))


def test_a_logical_response(d):
    assert lm("I(y > 8) ~ x", d).coef().tolist() == approx([-0.357143, 0.190476], rel=1e-5)


def test_a_factor_with_one_level(d):
    with pytest.raises(DataError, match=r"`g` has only one level, `a`\."):
        lm("y ~ x + g", d[d.g == "a"])
    with pytest.raises(DataError, match=r"`a` once rows are dropped \(5 for `subset`\)"):
        lm("y ~ x + g", d, subset="g == 'a'")
    with pytest.raises(DataError, match="5 for missing values"):
        lm("y ~ x + g", d.assign(x=d.x.where(d.g == "a")))


def test_a_new_level(d):
    with pytest.raises(DataError, match="`g` has the new level `q` in row 0. .* `a`, `b` and `c`"):
        lm("y ~ g", d).predict({"g": ["q"]})


def test_transforms_remember_the_training_rows(d):
    assert lm("y ~ I(x - mean(x))", d).predict(NEW).tolist() == approx([4.77381, 20.29762])
    fit = lm("y ~ scale(x) + I(scale(x)^2)", d)
    assert fit.predict(NEW).tolist() == approx([4.744048, 19.553571])
    fit = lm("y ~ cut(x, 3)", d)
    assert fit.predict(d[:2]).tolist() == approx(fit.fitted()[:2].tolist())


def test_names_never_come_from_elsewhere(d):
    x = d.x  # noqa: F841
    with pytest.raises(LinealError, match="The data has no column `x`"):
        lm("y ~ x", d[["y", "z"]])
    with pytest.raises(LinealError, match="The new data has no column `x`"):
        lm("y ~ x", d).predict({"z": [1]})
    with pytest.raises(LinealError, match="The new data has no column `v`"):
        lm("y ~ v", d, env={"v": d.x}).predict(d)


def test_a_misspelt_argument_is_never_ignored(d):
    with pytest.raises(LinealError, match="no argument `new_data`. Did you mean `newdata`"):
        lm("y ~ x", d).predict(new_data=NEW)
    with pytest.raises(LinealError, match="no argument `weight`. Did you mean `weights`"):
        lm("y ~ x", d, weight="z")


def test_excluded_rows_are_padded(d):
    fit = lm("y ~ x", d.assign(x=d.x.mask(d.index == 2)), na_action="exclude")
    for result in (fit.residuals(), fit.hatvalues(), fit.augment()["fitted"]):
        assert result.isna().tolist() == [i == 2 for i in range(8)]


def test_anova_refuses_fits_that_cannot_be_compared(d):
    with pytest.raises(LinealError, match="rows"):
        lineal.anova(lm("y ~ x", d, subset="x > 1"), lm("y ~ x + z", d, subset="x < 8"))
    with pytest.raises(LinealError, match="nested"):
        lineal.anova(lm("y ~ z", d), lm("y ~ x + g", d))


def test_the_variance_counts_as_a_parameter(d):
    fit = lm("y ~ x", d)
    assert (fit.aic(), fit.bic()) == approx((35.06783, 35.30615))


def test_r_squared_without_an_intercept(d):
    fit = lm("y ~ 0 + g", d)
    assert fit.summary().r_squared == approx(0.8112, abs=5e-5)
    assert any("uncentred" in f.message and "0.015" in f.message for f in fit.check().findings)


def test_rows_of_weight_zero_are_absent(d):
    fit = lm("y ~ x", d, weights="w0")
    assert (fit.df_residual(), fit.nobs()) == (4, 6)
    assert fit.vcov().iloc[1, 1] ** 0.5 == approx(0.292476, rel=1e-5)
    assert fit.vcov(type="HC1").iloc[1, 1] ** 0.5 == approx(0.2453, abs=5e-5)


@pytest.mark.parametrize("n", [8, 50_000])
def test_a_perfect_fit_has_no_p_values(n):
    x, z = np.random.default_rng(0).normal(size=(2, n))
    with pytest.warns(LinealWarning, match="`y` is fitted perfectly"):
        summary = lm("y ~ x + z", {"x": x, "z": z, "y": 0.1 + 0.3 * x}).summary()
    assert (summary.sigma, summary.r_squared) == (0, 1)
    assert summary.coefficients["Pr(>|t|)"].isna().all()


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ g", "I(y + x/10 - x/10) ~ x"])
def test_a_constant_response(d, formula):
    with pytest.warns(LinealWarning, match="is constant"):
        summary = lm(formula, d.assign(y=1.1)).summary()
    assert np.isnan(summary.r_squared)
    assert summary.coefficients["Pr(>|t|)"].isna().all()


@pytest.mark.parametrize("block_rows", [None, 3])
@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ big", {}, "`big` is Inf in row 4"),
        ("y ~ big:none2", {}, "`big` is Inf in row 4"),
        ("big ~ x", {}, "`big` is Inf in row 4"),
        ("y ~ log(w0)", {}, r"`log\(w0\)` is -Inf in row 2"),
        ("y ~ x", {"weights": "big"}, "`big` is Inf in row 4"),
        ("y ~ x + offset(big)", {}, r"`offset\(big\)` is Inf in row 4"),
        ("y ~ x + none", {}, "`none` is missing in every row"),
        ("y ~ x", {"subset": "x > 9"}, "no rows to fit: `subset` keeps none"),
        ("y ~ x", {"weights": "0 * x"}, "every weight is zero"),
        ("y ~ x", {"weights": "3 - x"}, "cannot be negative, but `3 - x` is -1 in row 3"),
        ("y ~ x", {"weights": -np.ones(8)}, "`weights` is -1 in row 0"),
        ("y ~ none", {"na_action": "fail"}, "`none` is missing in row 0"),
    ],
)
def test_unusable_values_are_named(d, block_rows, formula, options, message):
    d = d.assign(big=np.where(d.x > 4, np.inf, 1), none=None, none2=0)
    with lineal.options(block_rows=block_rows), pytest.raises(DataError, match=message):
        lm(formula, d, **options)


def test_an_undefined_value_is_dropped_with_a_warning(d):
    with pytest.warns(LinealWarning, match=r"`sqrt\(6 - x\)` is not a number .* first in row 6"):
        assert lm("y ~ sqrt(6 - x)", d).nobs() == 6
