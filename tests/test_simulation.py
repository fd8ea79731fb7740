"""R's random stream, and responses simulated from a fit."""

import pickle

import numpy as np
import pytest
from matching import assert_matches, expected
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal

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
        (lambda: lineal.Rng(1.5), "`seed` must be a whole number from"),
        (lambda: lineal.Rng(1).rnorm(-1), "`n` must be a whole number of at least 0, not -1."),
        (lambda: lineal.Rng(1).rnorm(2, sd=-1), "`sd` cannot be negative."),
        (lambda: lineal.Rng(1).rnorm(2, "a"), "`mean` must be finite numbers, not 'a'."),
        (lambda: lineal.Rng(1).runif(2, 3, 1), "`min` cannot exceed `max`."),
        (lambda: lineal.Rng(1).sample(3, 4), "Cannot take 4 of 3 without `replace=True`."),
        (lambda: shelf_fit("simple").simulate(0), "`nsim` must be a whole number of at least 1"),
        (lambda: quiet_lm("y ~ x", trial()[:2]).simulate(), "no residual df"),
        (lambda: quiet_lm("cbind(y, z) ~ x", trial()).simulate(), "one response"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(lineal.LinealError, match=message):
        call()


@pytest.mark.parametrize("name", SHELF)
def test_simulate_draws_what_r_draws(name):
    assert_matches(shelf_fit(name).simulate(2, seed=3).tail(12), R["simulated"][name])
