"""The named levels of a pandas index serve as columns, but are not among "all the columns"."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import lineal
from lineal import lm

RNG, N = np.random.default_rng(3), 120
FLAT = pd.DataFrame(
    {
        "firm": np.repeat(list("abcdefghijkl"), 10),
        "year": np.tile(np.arange(2000, 2010), 12),
        "size": RNG.uniform(1, 2, N),
        "x": np.where(np.arange(N) == 7, np.nan, RNG.normal(size=N)),
        "y": RNG.normal(size=N),
    }
)
INDEXED = FLAT.set_index(["firm", "year", "size"])


@pytest.mark.parametrize("block_rows", [None, 32])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + firm + poly(year, 2)", {"weights": "size", "subset": "year > 2001"}),
        ("y ~ x | firm + year", {"cluster": "firm"}),
    ],
)
def test_a_level_is_as_good_as_a_column(formula, options, block_rows):
    with lineal.options(block_rows=block_rows):
        flat, indexed = (lm(formula, data, **options) for data in (FLAT, INDEXED))
        assert_frame_equal(indexed.tidy(), flat.tidy())
        assert_frame_equal(indexed.vcov(cluster="year"), flat.vcov(cluster="year"))
        assert_frame_equal(indexed.avg_slopes("x", by="firm"), flat.avg_slopes("x", by="firm"))
        np.testing.assert_allclose(indexed.predict(INDEXED[3:7]), flat.predict(FLAT[3:7]))
        assert indexed.residuals().index.names == INDEXED.index.names


def test_the_dot_leaves_the_index_out():
    fit = lm("y ~ .", INDEXED)
    groups = lineal.lm_by("y ~ .", INDEXED, "firm")
    for each in (fit, fit.update(weights="size"), fit.add(INDEXED).update(), groups["b"]):
        assert list(each.coef().index) == ["(Intercept)", "x"]
    assert_series_equal(fit.update("~ . + year").coef(), lm("y ~ x + year", FLAT).coef())
    assert fit.cv(folds="firm").mse == pytest.approx(lm("y ~ x", FLAT).cv(folds="firm").mse)


def test_a_column_or_env_hides_a_level():
    data = FLAT.set_axis(pd.Index(RNG.normal(size=N), name="x"))
    assert_series_equal(lm("y ~ x", data).coef(), lm("y ~ x", FLAT).coef())
    doubled = lm("y ~ I(size * x)", INDEXED, env={"size": 2})
    np.testing.assert_allclose(doubled.coef(), lm("y ~ I(2 * x)", FLAT).coef())


@pytest.mark.parametrize(
    "values",
    [
        pd.date_range("2020-01-01", periods=N, tz="UTC"),
        pd.Categorical(FLAT.firm, list("lkjihgfedcba")),
        pd.array([None, *range(N - 1)], "Int64"),
        pd.RangeIndex(N),
    ],
)
def test_a_level_keeps_its_type(values):
    data = FLAT.assign(t=values)
    for keys in ("t", ["year", "t"]):
        assert_series_equal(lm("y ~ t", data.set_index(keys)).coef(), lm("y ~ t", data).coef())


def test_the_index_of_a_dask_frame():
    frame = dd.from_pandas(FLAT.set_index("firm"), npartitions=3)
    for formula in ("y ~ x + firm", "y ~ x | firm"):
        fit, flat = lm(formula, frame), lm(formula, FLAT)
        assert_frame_equal(fit.tidy(), flat.tidy())
    assert_frame_equal(fit.vcov(cluster="firm"), flat.vcov(cluster="firm"))
    assert list(lm("y ~ .", frame).coef().index) == ["(Intercept)", "year", "size", "x"]
