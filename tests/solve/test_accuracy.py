"""Numerically hard fits, against exact arithmetic, in one block and in several."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from exact import digits_kept
from shelf import quiet_lm

import lineal


@pytest.fixture(params=[(200, None), (1500, 256)], ids=["one block", "several blocks"])
def n(request):
    rows, block_rows = request.param
    with lineal.options(block_rows=block_rows):
        yield rows


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def power(x, k):
    return [Fraction(value) ** k for value in x.tolist()]


def test_timestamps_within_a_minute(n, rng):
    t = 1.7e9 + rng.uniform(0, 60, n)
    y = 0.3 * (t - 1.7e9) + rng.normal(size=n)
    assert digits_kept(lineal.lm("y ~ t", {"y": y, "t": t}), [np.ones(n), t], y) > 13


@pytest.mark.parametrize("formula", ["y ~ g * t", "y ~ g / t", "y ~ 0 + g + t", "y ~ g:t"])
def test_timestamps_and_a_factor(n, rng, formula):
    data = pd.DataFrame({"t": 1.7e9 + rng.uniform(0, 60, n), "g": rng.choice(list("abc"), n)})
    data["y"] = (data.t - 1.7e9) * (1 + (data.g == "b")) + rng.normal(size=n)
    fit = lineal.lm(formula, data)
    assert digits_kept(fit, fit.model_matrix().to_numpy().T, data.y) > 12


@pytest.mark.parametrize("degree", [3, 4])
@pytest.mark.parametrize("written_out", [False, True])
def test_powers_of_years(n, rng, degree, written_out):
    year = rng.integers(1990, 2021, n)
    y = 0.01 * (year - 2005.0) ** 3 + rng.normal(size=n)
    terms = " + ".join(f"I(year^{k})" for k in range(1, degree + 1))
    right = terms if written_out else f"poly(year, {degree}, raw = TRUE)"
    fit = lineal.lm(f"y ~ {right}", {"y": y, "year": year})
    assert digits_kept(fit, [power(year, k) for k in range(degree + 1)], y) > 13


def test_powers_are_not_rounded(n, rng):
    x = rng.uniform(-9, -3, n)
    y = np.sin(x) + rng.normal(0, 0.01, n)
    fit = lineal.lm("y ~ poly(x, 10, raw = TRUE)", {"y": y, "x": x})
    assert digits_kept(fit, [power(x, k) for k in range(11)], y) > 13


@pytest.mark.parametrize("units", [(1e160, 1, 1), (1e-160, 1e160, 1), (1, 1, 1e160), (1e-160,) * 3])
@pytest.mark.parametrize("intercept", [0, 1])
def test_extreme_units(n, rng, units, intercept):
    a, b, e = rng.normal(size=(3, n))
    a, b, y = a * units[0], b * units[1], (1 + a - b + e) * units[2]
    fit = lineal.lm(f"y ~ {intercept} + a + b", {"y": y, "a": a, "b": b})
    assert digits_kept(fit, [np.ones(n)] * intercept + [a, b], y) > 14
    assert 0 < fit.summary().r_squared < 1
    assert np.isfinite(fit.residuals()).all()


def hard_columns(kind, n, rng):
    x, z, e = rng.normal(size=(3, n))
    if kind == "response far from zero":
        return x, z, 1e9 + x + e
    if kind == "sorted heavy tails":
        x = np.sort(rng.standard_cauchy(n) ** 3)
    elif kind == "huge first row":
        x[0] = 1e12
    elif kind == "huge first row, off the line":
        return np.append(1e12, x[1:]), z, x + e
    elif kind == "nearly perfect":
        e *= 1e-11
    return x, z, 2 + x - z + e


@pytest.mark.parametrize(
    "kind",
    [
        "response far from zero",
        "sorted heavy tails",
        "huge first row",
        "huge first row, off the line",
        "nearly perfect",
    ],
)
def test_hard_columns(n, rng, kind):
    x, z, y = hard_columns(kind, n, rng)
    fit = lineal.lm("y ~ x + z", {"y": y, "x": x, "z": z})
    assert digits_kept(fit, [np.ones(n), x, z], y) > 13


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ g * x"])
def test_weights_over_24_decades(n, rng, formula):
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "y"])
    data = data.assign(w=10 ** rng.uniform(-12, 12, n), g=rng.choice(list("abc"), n))
    fit = lineal.lm(formula, data, weights="w")
    assert digits_kept(fit, fit.model_matrix().to_numpy().T, data.y, data.w) > 12.5


@pytest.mark.parametrize("exponent", range(1, 13))
@pytest.mark.parametrize("noise", [1e-8, 1])
def test_generated_condition_numbers(exponent, noise):
    rng = np.random.default_rng(exponent)
    left, right = np.linalg.qr(rng.normal(size=(80, 6))).Q, np.linalg.qr(rng.normal(size=(6, 6))).Q
    x = left * np.logspace(0, -exponent, 6) @ right
    y = x @ rng.normal(size=6) + noise * rng.normal(size=80)
    with lineal.options(block_rows=32 if exponent % 2 else None):
        fit = quiet_lm("y ~ 0 + x", {"x": x, "y": y}, tol=0)
    kept = digits_kept(fit, x.T, y)
    assert kept > 12
    assert kept > fit.accuracy().digits - 1.5
    assert 0.01 < fit.accuracy().condition / 10.0**exponent < 10


def test_the_ladder_is_climbed_only_when_needed(rng):
    x, z, e = rng.normal(size=(3, 30_000))
    data = {"y": x + e, "x": x, "z": z}

    def slices(formula):
        return [step.slices for step in quiet_lm(formula, data).accuracy().steps]

    assert slices("y ~ x + z") == [1]
    assert slices("y ~ x + z + I(x - z)") == [1]
    assert slices("y ~ x + I(x + z/1000)") == [1, 2]
    assert slices("y ~ x + I(x + z/1e6)") == [1, 4]


@pytest.mark.parametrize("weights", [None, "w"])
def test_a_large_factor_with_hard_columns(rng, weights, monkeypatch):
    monkeypatch.setattr("lineal.design.design.ABSORB_FROM", 2)
    n = 400
    data = pd.DataFrame({"g": rng.choice(list("abcdef"), n), "year": rng.integers(1990, 2021, n)})
    data = data.assign(y=rng.normal(size=n) + (data.year - 2000) ** 2, w=rng.uniform(1, 9, n))
    fit = lineal.lm("y ~ g + poly(year, 3, raw = TRUE)", data, weights=weights)
    assert fit._model.gram.large is not None
    columns = fit.model_matrix().to_numpy().T
    assert digits_kept(fit, columns, data.y, data.w if weights else None) > 11


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("noise", [1e-3, 1e-7])
def test_a_close_fit_needs_one_pass_until_its_trend_would_cost_digits(
    monkeypatch, rng, intercept, noise
):
    monkeypatch.setattr("lineal.estimators.least_squares.trend._WORTH_A_LOOK", 0)
    n = 30_000
    data = pd.DataFrame(
        {"x": rng.normal(3, 1, n), "z": rng.normal(size=n), "w": rng.uniform(1, 2, n)}
    )
    data["y"] = 5 * intercept + 2 * data.x + noise * rng.normal(size=n)
    data.loc[::7, "z"] = np.nan
    formula, used = f"y ~ {int(intercept)} + x + z", data.dropna()
    fit = lineal.lm(formula, data, weights="w")
    assert len(fit.accuracy().steps) == (1 if noise == 1e-3 else 2)
    columns = [np.ones(len(used))] * intercept + [used.x, used.z]
    assert digits_kept(fit, columns, used.y, used.w) > 11
    added = lineal.lm(formula, data[:25_000], weights="w").add(data[25_000:])
    assert digits_kept(added, columns, used.y, used.w) > 11
