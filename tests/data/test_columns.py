"""Columns of awkward types, and new rows that are not quite like the old."""

import datetime
import pickle
from decimal import Decimal
from fractions import Fraction

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from shelf import quiet_lm, trial

import lineal
from lineal import DataError, LinealError, lm

START = pd.Timestamp("2020-01-01")


@pytest.fixture
def data():
    table = trial().assign(day=np.arange(60))
    days = pd.to_timedelta(table.day, unit="D")
    return table.assign(t=START + days, lag=pd.to_timedelta(table.k, unit="D"), s=START + days / 7)


@pytest.mark.parametrize(
    ("with_times", "with_numbers"),
    [
        ("I(t - min(t))", "day"),
        ("I(t - stamp)", "day"),
        ("I(t - date)", "day"),
        ("I(t + lag - stamp)", "I(day + k)"),
        ("I(t > min(t) + three_days)", "I(day > 3)"),
        ("I(t - stamp > three_days)", "I(day > 3)"),
        ("I(t + 3 > '2020-01-10')", "I(day > 6)"),
        ("I(s - min(s) > three_days)", "I(day > 21)"),
        ("I(s - stamp)", "I(day * 86400 / 7)"),
        ("lag", "k"),
    ],
)
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_arithmetic_on_times_keeps_its_units(data, with_times, with_numbers, zone):
    data = data.assign(t=data.t.dt.tz_localize(zone), s=data.s.dt.tz_localize(zone))
    env = {"stamp": START, "date": datetime.date(2020, 1, 1), "three_days": pd.Timedelta(days=3)}
    got = lm(f"y ~ {with_times}", data, env=env).coef()
    assert_allclose(got, lm(f"y ~ {with_numbers}", data).coef(), 1e-6)


def test_new_rows_of_another_kind_are_refused(data):
    zoned = data.assign(t=data.t.dt.tz_localize("America/Lima"), s=data.s.dt.tz_localize("UTC"))
    for fit, new, message in [
        (lm("y ~ x", data), data.assign(x=data.t), "held numbers in the fit, but holds dates"),
        (lm("y ~ t", data), {"t": [2021]}, "but holds numbers here"),
        (lm("y ~ s", zoned), data, "held times with a zone"),
        (lm("y ~ t", zoned), {"t": zoned.t.dt.tz_convert("UTC")}, "not midnights"),
    ]:
        with pytest.raises(DataError, match=message):
            fit.predict(new)
    assert_allclose(lm("y ~ t", zoned).predict(data), lm("y ~ t", data).fitted())
    with pytest.raises(DataError, match="held TRUE and FALSE in the fit, but holds text"):
        lm("y ~ b", data.assign(b=data.u > 0)).add(data.assign(b="True"))


@pytest.mark.parametrize(
    "levels", [("1.1", "1.10", "x"), ("U", "T", "F"), ("never", "2020-01-01", "x")]
)
def test_levels_that_look_like_something_else_in_a_new_file(levels, tmp_path):
    fit = lm("y ~ g", {"y": [0, 0.5, 10, 11, 20, 22], "g": np.repeat(levels, 2)})
    (tmp_path / "new.csv").write_text(f"id,g\n1,{levels[1]}\n")
    assert fit.predict(tmp_path / "new.csv").tolist() == pytest.approx([10.5])


def test_numbers_do_not_stand_in_for_text_that_they_cannot_spell():
    table = {"y": [0, 1, 10, 11, 20, 22], "g": np.repeat(["1.1", "1.10", "x"], 2)}
    for formula in ("y ~ g", "y ~ I(g == '1.10')"):
        with pytest.raises(LinealError, match="`1.10`"):
            lm(formula, table).predict({"g": [1.1]})


def test_new_rows_in_loose_forms(data):
    fit = lm("y ~ x + g", data)
    want = fit.fitted()[3]
    for new in (
        data.iloc[3],
        [{"x": data.x[3], "g": data.g[3]}],
        {"x": [data.x[3]] * 2, "g": data.g[3]},
    ):
        assert fit.predict(new).iloc[-1] == pytest.approx(want)


def test_long_ids_are_never_merged():
    ids, y = [2**60 + k % 3 for k in range(11)], np.arange(12.0)
    for column in (np.array([*ids, 2**60]), np.array([*ids, 2**60], dtype=object)):
        names = lm("y ~ factor(i)", {"y": y, "i": column[::-1]}).coef().index
        assert list(names[1:]) == [f"factor(i){2**60 + k}" for k in (1, 2)]
    for table in (pl.DataFrame, pa.table):
        names = lm("y ~ factor(i)", table({"y": y, "i": [*ids, None]})).coef().index
        assert list(names[1:]) == [f"factor(i){2**60 + k}" for k in (1, 2)]
    with pytest.raises(LinealError, match="cannot be matched exactly"):
        lm("y ~ 1", {"y": y[:11], "i": ids}, subset=f"i == {2**60}")


@pytest.mark.parametrize(
    "x",
    [
        [Decimal(1), 2.0, 3, Fraction(9, 2)],
        [True, "2", 3, 4.5],
        pl.Series([1, 2, 3, 4.5], dtype=pl.Object),
        {"a": 1, "b": 2, "c": 3, "d": 4.5}.values(),
        np.ma.array([1, 2, 3, 4.5]),
    ],
)
def test_numbers_of_mixed_types(x):
    assert quiet_lm("y ~ x", {"y": [2, 4, 6, 9], "x": x}).coef()["x"] == pytest.approx(2)


def test_a_matrix_is_matched_by_its_column_names(data):
    fit = lineal.lm_fit(data[["x", "z"]], data.y)
    pd.testing.assert_series_equal(fit.predict(data[["z", "x"]][5:7]), fit.fitted()[5:7])
    with pytest.raises(DataError, match="`X` has no column `z`"):
        fit.predict(data[["x", "u"]])
    with pytest.raises(DataError, match="must hold numbers, but `t` does not"):
        lineal.lm_fit(data[["x", "t"]], data.y)


def test_weights_whose_labels_repeat_are_not_taken_by_position(data):
    twice = pd.concat([data, data])
    with pytest.raises(DataError, match="by label or by position"):
        lm("y ~ x", twice, weights=twice.w.sort_values())


@pytest.mark.parametrize("n", [100, 30_000])
def test_a_column_changed_before_it_is_first_needed(n):
    rng = np.random.default_rng(0)
    columns = {"y": rng.normal(size=n), "x": rng.normal(size=n), "c": rng.integers(9, size=n)}
    fit = lm("y ~ x", columns)
    columns["c"].sort()
    assert_allclose(fit.vcov(cluster="c"), lm("y ~ x", columns).vcov(cluster="c"))


def test_the_rank_rule_judges_by_the_rows_of_the_fit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.normal(size=30_000), "t": 1.7e9 + rng.uniform(0, 60, 30_000)})
    assert lm("y ~ t", table, subset=range(1001, 3000)).rank() == 2
    first_is_absent = table[:100].assign(t=[0, *table.t[1:100]], w=[0, *[1] * 99])
    assert lm("y ~ t", first_is_absent, weights="w").rank() == 2
    a, b = np.zeros((2, 30_000))
    a[1000:1040], b[1000:1040] = rng.normal(size=(2, 40))
    assert quiet_lm("y ~ a + b + c", table.assign(a=a, b=b, c=np.float32(a + b + 100))).rank() == 3


def test_a_saved_fit_leaves_out_vectors_that_predictions_do_not_need(data, tmp_path):
    env, path = {"keep": data.x[:30].tolist()}, tmp_path / "fit.json"
    lm("y ~ z", data, subset="x %in% keep", env=env).save(path)
    assert not any(f" {value}," in path.read_text() for value in env["keep"])
    with pytest.raises(LinealError, match="Adding rows needs `keep`"):
        lineal.load(path).add(data)
    assert lineal.load(path, env=env).add(data).nobs() == 60


def test_durations_and_times_of_day_are_numbers(data):
    want = lm("y ~ I(3600 * k)", data).coef()
    intervals = pa.array([(0, 0, 3600 * 10**9 * k) for k in data.k], pa.month_day_nano_interval())
    for column in (intervals, [datetime.time(k) for k in data.k]):
        assert_allclose(lm("y ~ v", {"y": data.y, "v": column}).coef(), want)


def test_a_difference_of_nanoseconds_is_exact():
    start, steps = np.full(12, 1_700_000_000 * 10**9), np.arange(12)
    fit = quiet_lm("y ~ I(b - a)", {"y": 2 * steps, "a": start, "b": start + 51 * steps})
    assert fit.coef().iloc[1] == pytest.approx(2 / 51)


def test_a_pickle_takes_only_the_names_used(data):
    fit = pickle.loads(pickle.dumps(lm("y ~ I(x - c0)", data, env={"c0": 3, "unused": np})))
    assert fit.update(". ~ . + z").rank() == 3


CODES = pa.array([None] * 140 + [1, 0, None, 2] * 40)
LABELS = pa.array(["a", "b", "c"]).take(CODES)


@pytest.mark.parametrize(
    ("x", "plain"),
    [
        (LABELS.cast(pa.binary()), LABELS),
        (LABELS.cast(pa.binary_view()), LABELS),
        (LABELS.cast(pa.string_view()), LABELS),
        (CODES.cast(pa.int32()).cast(pa.time32("s")), CODES),
        (CODES.cast(pa.time64("ns")), CODES),
        (
            pa.chunked_array(
                LABELS[at : at + 50].dictionary_encode("encode") for at in range(0, 300, 50)
            ),
            LABELS,
        ),
    ],
    ids=["bytes", "byte views", "string views", "seconds", "nanoseconds", "null labels"],
)
def test_arrow_columns_whose_first_blocks_are_missing(x, plain):
    y = np.sin(np.arange(300))
    with lineal.options(block_rows=70):
        fit = lm("y ~ x", pa.table({"y": y, "x": x}))
    assert_allclose(fit.fitted(), lm("y ~ x", pa.table({"y": y, "x": plain})).fitted())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
@pytest.mark.parametrize("endless", ["infinity", "-infinity"])
def test_an_endless_date_is_refused_and_not_fitted(kind, endless):
    when = f"if(i = 3, '{endless}'::{kind}, (date '2020-01-01' + i::int)::{kind})"
    rows = duckdb.sql(f"select i, i * i as y, {when} as x from range(20) t(i)")
    with pytest.raises(lineal.DataError, match="`x` is -?Inf in row 3"):
        lineal.lm("y ~ x", rows)
    slope = lineal.lm("y ~ i", rows, subset="i != 3").coef()["i"]
    assert lineal.lm("y ~ x", rows, subset="i != 3").coef()["x"] == pytest.approx(slope)


def test_a_databases_own_type_is_not_taken_for_a_factor():
    rows = duckdb.sql("select i as y, (i % 5)::varint as x from range(20) t(i)")
    with pytest.raises(lineal.DataError, match="`x` has the database's own type `(bignum|varint)`"):
        lineal.lm("y ~ x", rows)
