"""Marginal means on the response's scale and by the data's shares, and marginal trends."""

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from numpy.testing import assert_allclose
from shelf import quiet_lm, run, trial

import lineal

R = expected("means")


@pytest.mark.parametrize("name", R)
def test_as_in_r(name):
    data, arguments = trial(), R[name]["arguments"]
    data = data.assign(high=data.y2 > data.y2.median(), odd=data.year % 2)
    with lineal.options(block_rows=25):
        fit = (lineal.glm if "family" in arguments else lineal.lm)(data=data, **arguments)
        for call, want in R[name]["answers"].items():
            assert_matches(run(fit, call), want, 1e-5, 1e-6)
    assert fit.emmeans("g", type="response").pairs(reverse=True).index.tolist() == R[name]["pairs"]


@pytest.mark.parametrize(
    "response",
    ["I(1 / y)", "I(y^-0.5)", "I((y^(1/3) - 1) * 3)", "log(2 * y, 7)", "I(9 - log1p(y))"],
)
def test_a_transformed_response_is_undone(response):
    data = pd.DataFrame({"g": list("aabb"), "y": [2 - 1e-4, 2 + 1e-4, 5 - 1e-4, 5 + 1e-4]})
    got = lineal.lm(f"{response} ~ g", data).emmeans("g", type="response")
    assert_allclose(got["emmean"], [2, 5], 1e-7)
    assert_allclose(got.upper - got.lower, 2 * 4.302653 * got.se, 1e-4)


@pytest.mark.parametrize("coding", ["treatment", "sum", "number"])
def test_equal_weights_far_from_the_shares_are_pointed_out(coding):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"arm": ["a", "b"] * 200, "rare": np.arange(400) < 20})
    data["y"] = 3.0 * data.rare * (data.arm == "b") + rng.normal(size=400)
    data["rare"] = data.rare.astype(int) if coding == "number" else data.rare
    fit = lineal.lm(
        "y ~ arm * rare", data, contrasts=None if coding == "number" else {"rare": coding}
    )
    assert "`avg_comparisons`" in str(fit.emmeans("arm").pairs())
    assert "`avg_comparisons`" not in str(fit.emmeans("rare"))
    shares = fit.emmeans("arm", weights="proportional").pairs(reverse=True)
    assert "`avg_comparisons`" not in str(shares)
    assert_allclose(shares.iloc[:, :2], fit.avg_comparisons("arm")[["estimate", "std_error"]])


def test_nested_levels_are_weighted_within_their_own():
    data = trial()
    data["unit"] = data.g + np.where((data.g != "low") & (data.k > 2), "B", "A")
    got = quiet_lm("y ~ g + unit", data).emmeans("g", weights="proportional")
    assert_allclose(got["emmean"], data.groupby("g").y.mean())


def test_a_trend_needs_a_number():
    with pytest.raises(lineal.LinealError, match="`k` does not enter as one"):
        lineal.lm("y ~ g + factor(k)", trial()).emtrends("g", "k")
