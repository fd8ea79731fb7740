"""R's random stream, responses simulated from a fit, and the bootstrap."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal.inference.linear import bootstrap

R = expected("simulation")


@pytest.mark.parametrize("name", R["streams"])
def test_a_long_mixed_stream_is_rs(name):
    rng = lineal.Rng(R["streams"][name]["seed"])
    scope = {"rng": rng, "c": lambda *values: values, "TRUE": True}
    for call, want in R["streams"][name]["draws"].items():
        draws = eval("rng." + call.replace("1:3", "c(1, 2, 3)"), scope).astype(float)
        digest = [*draws[:4], *draws[-4:], draws @ (np.arange(1, len(draws) + 1) % 97)]
        np.testing.assert_allclose(digest, want, rtol=1e-12, err_msg=call)


def test_a_pickled_stream_carries_on():
    rng = lineal.Rng(5)
    rng.rnorm(3)
    assert pickle.loads(pickle.dumps(rng)).runif(4).tolist() == rng.runif(4).tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lineal.Rng(1.5), "`seed` must be a whole number"),
        (lambda: lineal.Rng(1).rnorm(-1), "`n` must be a whole number of at least 0, not -1."),
        (lambda: lineal.Rng(1).rnorm(2, sd=-1), "`sd` cannot be negative."),
        (lambda: lineal.Rng(1).rnorm(2, "a"), "`mean` must be finite numbers, not 'a'."),
        (lambda: lineal.Rng(1).runif(2, 3, 1), "`min` cannot exceed `max`."),
        (lambda: lineal.Rng(1).sample(3, 4), "Cannot take 4 of 3 without `replace=True`."),
        (lambda: shelf_fit("simple").simulate(0), "`nsim` must be a whole number of at least 1"),
        (lambda: quiet_lm("y ~ x", trial()[:2]).simulate(), "no residual df"),
        (lambda: quiet_lm("cbind(y, z) ~ x", trial()).simulate(), "one response"),
        (lambda: shelf_fit("simple").bootstrap(kind="pairs"), "`kind` must be one of 'cases'"),
        (lambda: shelf_fit("simple").bootstrap(10**9), "the limit is 268,435,456"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(lineal.LinealError, match=message):
        call()


@pytest.mark.parametrize("name", SHELF)
def test_simulate_draws_what_r_draws(name):
    assert_matches(shelf_fit(name).simulate(2, seed=3).tail(12), R["simulated"][name])


@pytest.mark.parametrize("kind", ["cases", "residuals", "wild"])
@pytest.mark.parametrize("name", SHELF)
def test_replicates_are_refits(name, kind):
    with lineal.options(block_rows=7):
        fit = shelf_fit(name)
        replicates = fit.bootstrap(3, seed=4, kind=kind).replicates
    assert_matches(replicates.loc[:, fit.coef().notna()], R["replicates"][name][kind])
    assert replicates.loc[:, fit.coef().isna()].isna().all(axis=None)


def test_intervals_are_those_of_boot():
    found, want = shelf_fit("simple").bootstrap(1999, seed=4), R["intervals"]
    assert_matches(found.std_error["x"], want["sd"])
    assert_matches(found.confint().loc["x"], want["percentile"])
    limits = found.confint(type="bca").loc["x"]
    places = np.interp(limits, np.sort(found.replicates["x"]), np.arange(1, 2000))
    assert places == pytest.approx(want["bca_places"], abs=0.005)  # boot gives two decimals


@pytest.mark.parametrize("kind", ["cases", "residuals", "wild"])
@pytest.mark.parametrize("formula", ["y ~ factor(g) + x", "y ~ 0 + factor(g) + x"])
def test_a_large_factor_changes_nothing(formula, kind):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"g": np.arange(500) % 205, "x": rng.normal(size=500)})
    data = data.assign(y=rng.exponential(size=500), w=rng.uniform(1, 3, 500))
    fit = lineal.lm(formula, data, weights="w")
    dense = lineal.lm_fit(fit.model_matrix(), data["y"], weights=data["w"])
    assert fit._model.solution.diagonal is not None
    got, want = (each.bootstrap(12, seed=1, kind=kind) for each in (fit, dense))
    np.testing.assert_allclose(got.replicates, want.replicates, atol=1e-9)
    np.testing.assert_allclose(
        got._replicates.acceleration, want._replicates.acceleration, atol=1e-10
    )


def test_lost_replicates_are_counted():
    found = shelf_fit("leverage_one").bootstrap(200, seed=1)
    lost = found.replicates["lone"].isna().sum()
    assert 40 < lost < 110
    assert f"In {lost} replicates some coefficient is undetermined" in str(found)
    assert found.confint(type="bca").notna().all(axis=None)


def test_the_bootstraps_limit_counts_what_it_holds(monkeypatch):
    values = np.random.default_rng(1).normal(size=(21, 60_000))
    fit = lineal.lm_fit(values[1:].T, values[0])
    monkeypatch.setattr(bootstrap, "MOST_VALUES", 60_000 * (3 * 20 + 12))
    tracemalloc.start()
    try:
        with lineal.options(threads=2):
            fit.bootstrap(2, seed=1)
        assert tracemalloc.get_traced_memory()[1] < 8 * (bootstrap.MOST_VALUES + 2**21)
    finally:
        tracemalloc.stop()
    monkeypatch.setattr(bootstrap, "MOST_VALUES", bootstrap.MOST_VALUES - 1)
    monkeypatch.delattr(bootstrap, "_Sample")  # so the refusal comes before any row is read
    with pytest.raises(lineal.LinealError, match="would hold 4,320,000 numbers"):
        fit.bootstrap(2)
