"""Which columns are aliased: the same at any n, in any units, and on the path for large factors."""

import numpy as np
import pandas as pd
import pytest
from shelf import quiet_lm

import lineal


@pytest.fixture(params=[200, 60_000])
def data(request):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(request.param, 3)), columns=["y", "a", "b"])
    return table.assign(g=rng.integers(request.param // 200 + 3, size=request.param).astype(str))


@pytest.fixture(params=["", "g + "])
def factor(request):
    """With 60,000 rows, g is large enough to be absorbed."""
    return request.param


def aliased(formula, data, **options):
    coef = quiet_lm(formula, data, **options).coef()
    return list(coef.index[coef.isna()])


@pytest.mark.parametrize("unit", [1, 1e-30, 1e12])
def test_an_exact_sum(data, factor, unit):
    data = data.assign(a=data.a * unit, c=data.a * unit + data.b * unit)
    assert aliased(f"y ~ {factor}a + b + c", data) == ["c"]
    assert aliased(f"y ~ {factor}c + a + b", data) == ["b"]


@pytest.mark.parametrize("mean", [0, 100, 100_000])
@pytest.mark.parametrize("stored_as", ["float32", "float64"])
def test_a_sum_rounded_to_float32(data, factor, mean, stored_as):
    a, b = (data[name].add(mean).astype("float32") for name in "ab")
    data = data.assign(a=a, b=b, c=(a + b).astype(stored_as))
    assert aliased(f"y ~ {factor}a + b + c", data) == ["c"]


def test_a_constant(data, factor):
    assert aliased(f"y ~ {factor}a + c", data.assign(c=0.1)) == ["c"]
    assert aliased(f"y ~ {factor}a + c", data.assign(c=data.b + 0.1 - data.b + 1)) == ["c"]
    assert aliased(f"y ~ {factor}a + c", data.assign(c=0)) == ["c"]


def test_start_end_and_their_difference(data, factor):
    start, length = 1.7e9 + 1e5 * data.a, 3600 + 500 * data.b
    data = data.assign(start=start, end=start + length, length=length)
    assert aliased(f"y ~ {factor}start + end + length", data) == ["length"]
    assert aliased(f"y ~ {factor}start + end + I(end - start)", data) == ["I(end - start)"]


def test_columns_far_from_zero_are_kept(data, factor):
    data = data.assign(t=1.7e9 + data.a, year=np.round(2005 + 5 * data.b))
    assert aliased(f"y ~ {factor}t + poly(year, 4, raw = TRUE)", data) == []


def test_a_sum_rounded_to_six_decimals_is_not_silent(data, factor):
    with pytest.warns(lineal.LinealWarning, match="`a`, `b` and `c` are nearly collinear"):
        lineal.lm(f"y ~ {factor}a + b + c", data.assign(c=(data.a + data.b).round(6)))


def test_tol_is_honoured(data):
    data = data.assign(c=data.a + 1e-3 * data.b)
    assert aliased("y ~ a + c", data) == []
    assert aliased("y ~ a + c", data, tol=0.01) == ["c"]


def test_a_column_constant_within_levels_is_dropped_in_order(data):
    data = data.assign(c=data.g.astype(int) ** 0.5)
    last = "g" + max(data.g)
    assert aliased("y ~ g + a + c", data) == ["c"]
    assert aliased("y ~ c + a + g", data) == [last]
    assert aliased("y ~ c + a + g", data, weights="exp(b)") == [last]


def test_more_columns_than_rows():
    x = np.random.default_rng(1).normal(size=(4, 7))
    assert aliased("y ~ x", {"x": x, "y": [1, 5, 2, 3]}) == ["x4", "x5", "x6", "x7"]


def test_a_zero_weight_level_keeps_its_name():
    data = {"y": [1, 2, 4, 3, 7, 9], "g": list("aabbcc"), "w": [1, 1, 0, 0, 1, 1]}
    assert aliased("y ~ g", data, weights="w") == ["gb"]
