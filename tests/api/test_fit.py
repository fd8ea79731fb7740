"""A fit's basic results equal R's, and do not depend on how the work is divided."""

import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matching import assert_matches, expected
from numpy.testing import assert_allclose, assert_array_equal
from shelf import SHELF, quiet_lm, shelf_fit, trial
from threadpoolctl import threadpool_info

import lineal
from lineal import DataError, LinealError, lm
from lineal.data.edits import COPIES_ON_WRITE

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")


def assert_equals_r(fit, want):
    assert_matches(fit.coef(), want["coef"])
    assert_matches(fit.vcov(), want["vcov"])
    assert_matches(fit.confint(level=0.9), want["confint"])
    assert_matches(fit.residuals(), want["residuals"])
    assert_matches(fit.fitted(), want["fitted"])
    assert_matches(fit.effects().iloc[: fit.rank()].abs(), want["effects"])
    scalars = (fit.sigma, fit.deviance, fit.nobs, fit.df_residual, fit.loglik, fit.aic, fit.bic)
    assert_matches([scalar() for scalar in scalars], want["scalars"])


@pytest.mark.parametrize("method", ["auto", "qr", "cholesky", "svd", "inverse"])
@pytest.mark.parametrize("block_rows", [None, 7])
@pytest.mark.parametrize("name", SHELF)
def test_methods_and_block_sizes(name, block_rows, method):
    with lineal.options(block_rows=block_rows):
        assert_equals_r(shelf_fit(name, method=method), expected("fits")[name])


@pytest.mark.parametrize("absorb", [False, True])
@pytest.mark.parametrize("climb", [False, True])
@pytest.mark.parametrize("name", SHELF)
def test_every_route_through_the_solver(name, climb, absorb, monkeypatch):
    monkeypatch.setattr("lineal.design.design.ABSORB_FROM", 2 if absorb else 200)
    monkeypatch.setattr("lineal.solve.factorise._at_once", lambda problem: None)
    if climb:
        monkeypatch.setattr("lineal.solve.ladder._DIGITS_WITH_FEW_ROWS", (20, 20))
    with lineal.options(block_rows=16):
        fit = shelf_fit(name)
        assert len(fit.accuracy().steps) == 1 + climb
        assert_equals_r(fit, expected("fits")[name])


def chunked(table):
    """Arrow chunks whose dictionaries differ, with an empty one among them."""
    parts = [table[:9], table[9:9], table[9:]]
    parts = [part.astype({"g": "category"}) if len(part) else part for part in parts]
    schema = pa.Table.from_pandas(parts[2], preserve_index=False).schema
    return pa.concat_tables(pa.Table.from_pandas(p, schema, preserve_index=False) for p in parts)


@pytest.mark.parametrize("block_rows", [None, 7])
@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda table: pl.from_pandas(table).cast({"g": pl.Categorical}),
        lambda table: pl.from_pandas(table).cast({"g": pl.Enum(["ctl", "high", "low"])}),
        pa.Table.from_pandas,
        chunked,
        lambda table: table.to_dict("list"),
        lambda table: table.to_records(),
        lambda table: table.astype(object),
        lambda table: table.convert_dtypes(),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_kinds_of_table(convert, block_rows):
    with lineal.options(block_rows=block_rows):
        assert_equals_r(lm(data=convert(trial()), **SHELF["missing"]), expected("fits")["missing"])


def test_several_responses_are_fitted_each_on_its_own():
    both = lm("cbind(y, log(z), second = y2) ~ x + g", trial(), weights="w")
    assert list(both.coef()) == ["y", "Y2", "second"]
    for name, left in zip(both.coef(), ["y", "log(z)", "y2"], strict=True):
        one = lm(f"{left} ~ x + g", trial(), weights="w")
        assert_allclose(both.coef()[name], one.coef())
        assert_allclose(both.residuals()[name], one.residuals())
        assert both.vcov().loc[f"{name}:x", f"{name}:x"] == pytest.approx(one.vcov().loc["x", "x"])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("intercept", [0, 1])
def test_arrays(order, intercept):
    data = trial()
    x = np.array(np.column_stack([np.ones(60), data.x, data.z])[:, 1 - intercept :], order=order)
    fit, want = (
        lineal.lm_fit(x, data.y, weights=data.w),
        lm(f"y ~ {intercept} + x + z", data, weights="w"),
    )
    assert_allclose(fit.summary().coefficients, want.summary().coefficients)
    assert_allclose(fit.predict(x[:3]), want.fitted()[:3])
    with pytest.raises(DataError, match="`X` has 60 rows, so `y` must have as many"):
        lineal.lm_fit(x, data.y[1:])


def test_the_inside():
    fit = shelf_fit("aliased")
    q, r, pivot, _ = fit.qr()
    assert pivot.tolist() == [0, 1, 3, 4, 5, 2]
    assert_allclose(q.to_numpy() @ r.to_numpy(), fit.model_matrix().iloc[:, pivot], atol=1e-12)
    assert fit.alias().loc["I(2 * x)"].tolist() == pytest.approx([0, 2, 0, 0, 0])
    assert (fit.effects().iloc[5:] ** 2).sum() == pytest.approx(fit.deviance())
    frame = lm("log(y) ~ g + poly(x, 2)", trial(), weights="w").model_frame()
    assert list(frame) == ["log(y)", "g", "poly(x, 2)1", "poly(x, 2)2", "(weights)"]
    assert list(frame.g.cat.categories) == ["ctl", "high", "low"]


def test_pandas_columns_are_matched_to_rows_by_label():
    data = trial().rename(index="r{}".format)
    want = lm("y ~ x", data, weights="w").coef()
    assert_allclose(lm("y ~ x", data, weights=data.w.sort_values()).coef(), want)
    assert_allclose(lm("y ~ x", data.sort_values("x"), weights=data.w).coef(), want)
    assert_allclose(lm("y ~ x", {"y": data.y, "x": data[["x"]][::-1]}, weights=data.w).coef(), want)
    with pytest.raises(DataError, match="by label or by position"):
        lm("y ~ x", trial()[::-1], weights=pd.Series(data.w.to_numpy()))


def test_a_subset_of_positions():
    data = trial()
    assert lm("y ~ x", data, subset=range(5, 20)).residuals().index.tolist() == list(range(5, 20))
    with pytest.raises(LinealError, match="names a row twice"):
        lm("y ~ x", data, subset=[1, 1, 2, 3])


FORMULA = "y ~ x * g + z + h"


def large(n=50_000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("yxz"))
    table = table.assign(g=rng.choice(list("abc"), n), h=rng.integers(300, size=n).astype(str))
    return table.assign(y=table.y + table.x + 2 * table.z, w=rng.integers(4, size=n))


def table_of(fit):
    return fit.summary().coefficients.iloc[:, :2]


@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_block_size_do_not_matter(seed):
    data = large(5000, seed)
    want = table_of(lm(FORMULA, data))
    for block_rows, column in ((613, "x"), (97, "h"), (4096, "y")):
        with lineal.options(block_rows=block_rows):
            assert_allclose(table_of(lm(FORMULA, data.sort_values(column))), want, 1e-10, 1e-12)


def test_threads_change_no_bit():
    data, tables = large(150_000), []
    for threads in (1, 2, 5):
        with lineal.options(threads=threads):
            tables.append(table_of(lm(FORMULA, data)))
    assert_array_equal(tables[0], tables[1])
    assert_array_equal(tables[0], tables[2])


@pytest.mark.parametrize("seed", range(10))
def test_units_and_shifts_do_not_matter(seed):
    rng, data = np.random.default_rng(seed), trial()
    units, shifts = 2.0 ** rng.integers(-200, 200, 3), rng.integers(-(10**9), 10**9, 3)
    whole = (data[["y", "x", "z"]] * 1000).round()
    want = lm("y ~ x + z + g", whole.assign(g=data.g)).summary()
    got = lm("y ~ x + z + g", ((whole + shifts) * units).assign(g=data.g)).summary()
    assert_allclose(got.coefficients["t value"][1:], want.coefficients["t value"][1:], 1e-12)
    assert got.r_squared == pytest.approx(want.r_squared, 1e-13)


@pytest.mark.parametrize("seed", range(3))
def test_integer_weights_are_repeated_rows(seed):
    data = large(4000, seed)
    weighted, repeated = (
        lm(FORMULA, data, weights="w"),
        lm(FORMULA, data.loc[data.index.repeat(data.w)]),
    )
    assert_allclose(weighted.coef(), repeated.coef(), 1e-9, 1e-12)
    assert weighted.deviance() == pytest.approx(repeated.deviance(), 1e-12)


@pytest.mark.parametrize("n", [1000, 50_000])
@pytest.mark.parametrize(
    "holder", [dict, lambda c: pd.DataFrame(c, copy=False), pl.DataFrame, pa.table]
)
@pytest.mark.parametrize("change", ["y", "x", "sort"])
def test_changed_data_never_gives_wrong_residuals(n, holder, change):
    columns = dict(zip("yx", np.random.default_rng(0).normal(size=(2, n)), strict=True))
    fit = lm("y ~ x", holder(columns))
    before = fit.residuals()
    if change == "sort":
        order = np.argsort(columns["x"])
        for values in columns.values():
            values[:] = values[order]
    else:
        columns[change][777] += 1e-3
    try:
        after = fit.residuals()
    except DataError as error:
        after = before if "has changed since the fit" in str(error) else None
    assert_array_equal(after, before)


def test_a_frame_may_be_edited_after_the_fit_and_is_never_edited_by_it():
    data = large()
    original = data.copy()
    fit = lm("y ~ twice(x) + g", data, weights="w", env={"twice": lambda v: v.__imul__(2)})
    before = fit.residuals()
    pd.testing.assert_frame_equal(data, original)
    data.loc[5, ["x", "y"]] = 99.0
    data["g"] = "a"
    assert_array_equal(fit.residuals(), before)


def test_fits_in_several_threads_leave_blas_as_it_was():
    data, results = large(100_000), []
    want, settings = table_of(lm(FORMULA, data)), threadpool_info()
    threads = [
        threading.Thread(target=lambda: results.append(table_of(lm(FORMULA, data))))
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_array_equal(results, [want] * 4)
    assert threadpool_info() == settings


@pytest.mark.skipif(not COPIES_ON_WRITE, reason="the columns of a pandas 2 frame are copied")
def test_no_copy_of_the_table_and_no_indicator_columns():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1_000_000, 6)), columns=list("yabcde"))
    data["g"] = pd.Categorical(rng.integers(2000, size=len(data)))
    tracemalloc.start()
    try:
        with lineal.options(threads=2):
            assert len(quiet_lm("y ~ .", data).summary().coefficients) == 2005
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "instead"), [("TukeyHSD", "tukey_hsd"), ("logLik", "loglik"), ("ssr", "deviance")]
)
def test_names_from_elsewhere_lead_to_lineals(name, instead):
    with pytest.raises(AttributeError, match=f"Use `fit.{instead}"):
        getattr(lineal.lm("y ~ x", trial()), name)
