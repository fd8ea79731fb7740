"""`predict`: intervals, terms, and rows that a fit cannot determine."""

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from shelf import SHELF, quiet_lm, quietly, shelf_fit, trial

import lineal

R = expected("robust")
SMALL = pd.DataFrame({"y": [3, 4, 8, 7, 12, 11, 17, 15], "x": range(1, 9), "g": list("abcabcab")})


def determined(fit, new):
    with quietly():
        return fit.predict(new).notna().tolist()


@pytest.mark.parametrize("block_rows", [None, 2])
@pytest.mark.parametrize("name", SHELF)
def test_the_shelf_matches_r(name, block_rows):
    want, new, fit = R[f"predict {name}"], trial().iloc[[1, 4, 10]], shelf_fit(name)
    with lineal.options(block_rows=block_rows, threads=2):
        assert_matches(fit.predict(new, "confidence", 0.9, se_fit=True), want["confidence"])
        assert_matches(fit.predict(new, "prediction", weights="w"), want["prediction"])
        if want["terms"] and name not in ("missing", "excluded"):  # R keeps a row's other terms
            assert_matches(fit.predict(new, type="terms"), want["terms"])


@pytest.mark.parametrize(
    ("formula", "want"),
    [
        ("y ~ I(x - mean(x))", [4.77381, 20.29762]),
        ("y ~ scale(x) + I(scale(x)^2)", [4.744048, 19.553571]),
    ],
)
def test_transforms_remember_the_training_rows(formula, want):
    np.testing.assert_allclose(lineal.lm(formula, SMALL).predict({"x": [2, 10]}), want, 1e-6)


def test_a_row_that_breaks_a_dependence_is_nan():
    fit = quiet_lm("y ~ x + k", SMALL.assign(k=2 * SMALL.x))
    with pytest.warns(
        lineal.LinealWarning, match="cannot determine 1 of the new rows, first row 1"
    ):
        table = fit.predict({"x": [1, 1, None], "k": [2, 5, 2]}, interval="confidence")
    assert table.fit[0] == pytest.approx(2.833333)
    assert table.iloc[1:].isna().all(axis=None)


@pytest.mark.parametrize("weight", [1, 1e14, 1e-14])
@pytest.mark.parametrize("formula", ["y ~ start + end", "y ~ 0 + g + start + end"])
def test_timestamps_one_second_off_their_dependence_are_caught(formula, weight):
    data = SMALL.assign(start=1.7e9 + SMALL.x, end=1.7e9 + SMALL.x + 30, w=weight)
    fit = quiet_lm(formula, data, weights="w")
    new = {
        "g": ["a"] * 3,
        "start": 1.7e9 + np.array([4, 500, 4]),
        "end": 1.7e9 + np.r_[34, 530, 35],
    }
    assert determined(fit, new) == [True, True, False]
    assert all(determined(fit, data))


def test_a_level_with_one_time_has_no_slope():
    data = SMALL.assign(t=1.7e9 + SMALL.x, g=list("abababac"))
    fit = quiet_lm("y ~ g * t", data)
    new = {"g": ["c", "c", "a"], "t": 1.7e9 + np.array([8, 9, 99])}
    assert determined(fit, new) == [True, False, True]


@pytest.mark.parametrize("tol", [1e-7, 1e-2])
def test_the_fits_own_rows_are_determined_despite_rounding(tol):
    data = trial()
    total = (data.x + data.z).astype("float32") if tol < 1e-3 else (data.x + data.z).round(2)
    fit = quiet_lm("y ~ x + z + total", data.assign(total=total), tol=tol)
    assert fit.rank() == 3
    assert all(determined(fit, data.assign(total=total)))


def test_a_trait_of_a_large_factors_levels_must_match_its_level():
    rng, firm = np.random.default_rng(0), np.arange(1000) % 250
    data = pd.DataFrame({"firm": firm, "size": np.cos(firm), "y": rng.normal(size=1000)})
    for formula in ("y ~ factor(firm) + size", "y ~ size + factor(firm)"):
        fit = quiet_lm(formula, data)
        np.testing.assert_allclose(fit.predict(data), data.groupby("firm").y.transform("mean"))
        assert not any(determined(fit, data.assign(size=data["size"] + 0.01)))


def test_terms_of_a_weighted_fit_are_centred_under_any_contrasts():
    fit = lineal.lm("y ~ g * x + h", trial(), weights="w", contrasts={"g": "helmert"})
    np.testing.assert_allclose(fit.predict(type="terms").mean(), 0, atol=1e-12)


def test_new_rows_of_a_weighted_fit_need_weights():
    with pytest.warns(lineal.LinealWarning, match="each is given weight 1"):
        unweighted = shelf_fit("weighted").predict(trial(), "prediction")
    ones = shelf_fit("weighted").predict(trial(), "prediction", weights=1)
    pd.testing.assert_frame_equal(unweighted, ones)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"newdata": {"x": [1], "g": ["q"]}}, "`g` has the new level `q` in row 0. The fit knows"),
        ({"newdata": {"g": ["a"]}}, "The new data has no column `x`."),
        ({"new_data": SMALL}, "`newdata`"),
        ({"interval": "conf"}, "`interval` must be one of"),
        ({"level": 95}, "`level` must lie between 0 and 1"),
        ({"weights": 2}, '`weights` affect only `interval="prediction"`.'),
        ({"interval": "prediction", "weights": "-x"}, "Weights cannot be negative"),
        ({"vcov": "HC3"}, "`vcov`, `cluster` and `lag` affect only `interval` and `se_fit`."),
        ({"type": "terms", "se_fit": True}, '`type="terms"` takes no'),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(lineal.LinealError) as caught:
        lineal.lm("y ~ x + g", SMALL).predict(**options)
    assert message in str(caught.value)


def test_partial_residuals_are_the_terms_plus_the_residuals():
    fit = lineal.lm("y ~ g + poly(x, 2) + gappy", trial(), weights="w", na_action="exclude")
    want = fit.predict(type="terms").add(fit.residuals(), axis=0)
    pd.testing.assert_frame_equal(fit.residuals(type="partial"), want)


def test_long_blocks_are_written_in_place():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(70_000, 3)), columns=list("yxz"))
    fit = lineal.lm("y ~ x + z", data)
    matrix = np.column_stack([np.ones(len(data)), data.x, data.z])
    errors = np.sqrt(np.vecdot(matrix @ fit.vcov().to_numpy(), matrix))
    for table in (fit.predict(se_fit=True), fit.predict(data, se_fit=True)):
        np.testing.assert_allclose(table, np.c_[matrix @ fit.coef(), errors], atol=1e-14)


@pytest.mark.parametrize("new", [3, [3, 4], [[3, 4]], np.ones((2, 2))])
def test_bare_numbers_are_asked_for_their_names(new):
    with pytest.raises(lineal.LinealError, match=r'as in `{"x": \[...\], "z": \[...\]}`'):
        lineal.lm("y ~ log(x) * z + x", trial()).predict(new)
