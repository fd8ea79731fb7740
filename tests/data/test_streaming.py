"""Files, lazy queries and streams give the answers of the same rows in memory."""

import gc
import io
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import time

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal.data import progress, queries
from lineal.data.spool import Spool
from lineal.data.streaming import LocalSource
from lineal.files import scanning
from lineal.files.paths import find_files


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(scanning, "HELD_BYTES", 0)


@pytest.fixture(params=["held", "streamed"])
def either_way(request):
    if request.param == "streamed":
        request.getfixturevalue("streamed")


@pytest.fixture
def passes(monkeypatch):
    """The columns that each pass has read."""
    made, on_pieces = [], LocalSource.on_pieces

    def counting(self, work, names, block_rows):
        made.append(sorted(names))
        return on_pieces(self, work, names, block_rows)

    monkeypatch.setattr(LocalSource, "on_pieces", counting)
    return made


def simulated(n=600):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=n), "g": rng.choice(["m", "n", "o"], n)})
    data.loc[n - 5 :, "g"] = "a"  # the baseline comes last
    data["y"] = data.x + (data.g == "n") + rng.normal(size=n)
    data.loc[[2, n // 2], "x"] = np.nan
    return data.assign(unused=1.0)


def in_files(data, ending="parquet", cuts=(0, 1, 30, 30)):
    for number, (start, stop) in enumerate(zip((0, *cuts), (*cuts, len(data)), strict=True)):
        getattr(data[start:stop], f"to_{ending}")(f"part-{number}.{ending}", index=False)
    return f"part-*.{ending}"


def assert_same(fit, expected):
    pd.testing.assert_series_equal(fit.coef(), expected.coef(), rtol=1e-9)
    assert fit.nobs() == expected.nobs()
    pd.testing.assert_series_equal(fit.residuals(), expected.residuals(), rtol=1e-7, atol=1e-9)


CONNECTIONS = []  # a relation of DuckDB 1.3 does not keep its own alive


def relation(data):
    CONNECTIONS.append(duckdb.connect())
    return CONNECTIONS[-1].from_df(data)


SOURCES = {
    "parquet": in_files,
    "csv": lambda data: in_files(data, "csv"),
    "list": lambda data: [found.path for found in find_files(in_files(data))],
    "folder": lambda data: in_files(data) and ".",
    "polars": lambda data: pl.from_pandas(data).lazy(),
    "duckdb": relation,
    "dataset": lambda data: ds.dataset(pa.table(data)),
    "reader": lambda data: pa.table(data).to_reader(max_chunksize=70),
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("block_rows", [None, 97])
def test_every_source_gives_the_answer_in_memory(kind, block_rows):
    data, formula = simulated(), "y ~ ns(x, 3) * g"
    with lineal.options(block_rows=block_rows, threads=2):
        fit = quiet_lm(formula, SOURCES[kind](data), subset="g != 'a' | x > -9")
        assert_same(fit, quiet_lm(formula, data))


@pytest.mark.parametrize("name", SHELF)
def test_the_shelf_through_files(name, streamed):
    fit, expected = quiet_lm(data=in_files(trial()), **SHELF[name]), shelf_fit(name)
    np.testing.assert_allclose(fit.coef(), expected.coef(), rtol=1e-8, atol=1e-11)
    np.testing.assert_allclose(fit.hatvalues(), expected.hatvalues(), rtol=1e-7, atol=1e-11)
    assert fit.hatvalues().index.equals(expected.hatvalues().index)


@pytest.mark.parametrize("kind", ["parquet", "csv", "polars", "duckdb", "dataset"])
def test_a_plain_formula_takes_one_pass_over_its_own_columns(kind, streamed, passes):
    fit = lineal.lm("y ~ x + g", SOURCES[kind](simulated()))
    fit.anova(), fit.drop1(), fit.confint()
    assert passes == [["g", "x", "y"]]


@pytest.mark.parametrize("kind", ["csv", "polars", "duckdb"])
def test_a_fit_can_be_pickled(kind, either_way):
    fit = lineal.lm("y ~ x + g", SOURCES[kind](simulated()))
    again = pickle.loads(pickle.dumps(fit))
    assert again.coef().equals(fit.coef())
    if kind == "duckdb":
        with pytest.raises(lineal.LinealError, match="were not pickled"):
            again.residuals()
    else:
        assert_same(again, fit)


def test_a_pass_over_huge_row_groups_keeps_none_of_them(streamed):
    x = np.random.default_rng(0).normal(size=600_000)
    pq.write_table(pa.table({"x": x, "y": x * x}), "big.parquet", use_dictionary=False)
    gc.collect(), gc.disable()
    try:
        before = pa.total_allocated_bytes()
        lineal.lm("y ~ x", "big.parquet")
        assert pa.total_allocated_bytes() - before < 10**5
    finally:
        gc.enable()


def test_threads_do_not_change_a_bit(streamed):
    path, fits = in_files(simulated(), "csv", range(10, 600, 50)), []
    for threads in (1, 3):
        with lineal.options(threads=threads):
            fits.append(lineal.lm("y ~ x + g", path))
    assert fits[0].coef().equals(fits[1].coef())


def test_fits_on_the_same_rows_compare_across_sources(streamed):
    data = simulated()
    small = lineal.lm("y ~ x", in_files(data))
    assert len(lineal.anova(small, lineal.lm("y ~ x + g", data))) == 2
    shifted = data.assign(x=np.roll(data.x, 1))
    with pytest.raises(lineal.LinealError, match="rows"):
        lineal.anova(small, lineal.lm("y ~ x + g", shifted))


def test_a_column_that_is_void_at_first(either_way):
    data = simulated()
    data.loc[:299, "g"] = None
    for number, part in enumerate([data[:300].assign(g=np.nan), data[300:]]):
        part.to_parquet(f"{number}.parquet", index=False)
    assert_same(lineal.lm("y ~ x + g", "*.parquet"), lineal.lm("y ~ x + g", data))


def test_declared_levels_keep_their_order(either_way):
    data = simulated().astype({"g": pd.CategoricalDtype(["o", "a", "n", "m"])})
    assert_same(lineal.lm("y ~ g", in_files(data)), lineal.lm("y ~ g", data))


def test_ordered_levels_must_agree(either_way):
    for name, levels in (("a", ["mid", "high"]), ("b", ["low", "mid", "high"])):
        g = pd.Categorical(levels * 3, levels, ordered=True)
        pd.DataFrame({"y": range(len(g)), "g": g}).to_parquet(f"{name}.parquet")
    with pytest.raises(lineal.DataError, match=r"levels in b\.parquet that it lacks in a\.parquet"):
        lineal.lm("y ~ g", "*.parquet")


def test_polars_categories():
    data = pl.from_pandas(simulated())
    for kind in (pl.Categorical, pl.Enum(["o", "a", "n", "m"])):
        typed = data.cast({"g": kind})
        assert_same(lineal.lm("y ~ g", typed.lazy()), lineal.lm("y ~ g", typed))


def test_hive_folders_are_columns(either_way):
    data = simulated().assign(year=np.arange(600) % 3 + 2020).replace({"g": {"o": "o/ö"}})
    data.to_parquet("events", partition_cols=["year", "g"], index=False)
    open("events/_SUCCESS", "w").close()
    expected = lineal.lm("y ~ x + g + year", data).coef()
    for path in ("events", "events/*/*/*.parquet", "events/**/*.parquet", "events/year=*"):
        pd.testing.assert_series_equal(lineal.lm("y ~ x + g + year", path).coef(), expected)


def test_files_come_in_natural_order():
    in_files(simulated(), cuts=range(1, 12))
    assert [found.path for found in find_files("*.parquet")][9:] == [
        f"part-{number}.parquet" for number in (9, 10, 11)
    ]


def test_files_that_disagree_are_named(either_way):
    data = simulated()
    data.to_parquet("a.parquet")
    data.rename(columns={"x": "X1"}).to_parquet("b.parquet")
    data.assign(x="word").to_parquet("c.parquet")
    with pytest.raises(lineal.DataError, match=r"b.parquet lacks `x` and has `X1`, unlike a.parq"):
        lineal.lm("y ~ x", ["a.parquet", "b.parquet"])
    message = "`x` holds text or categories in c.parquet, but numbers in a.parquet"
    with pytest.raises(lineal.DataError, match=message):
        lineal.lm("y ~ x", ["a.parquet", "c.parquet"])


def test_a_bad_value_is_placed_by_file_and_line(either_way):
    data = simulated()
    data.loc[40, "y"] = np.inf
    with pytest.raises(lineal.DataError, match=r"Inf in line 12 of part-4\.csv") as caught:
        lineal.lm("y ~ x", in_files(data, "csv"))
    assert caught.value.row == 40


def test_paths_that_lead_nowhere():
    os.makedirs("empty"), os.makedirs("delta/_delta_log")
    for path, message in [
        ("*.csv", r"No file matches \*.csv"),
        ("empty", "The folder empty holds no files"),
        ([], "The list of files is empty"),
        ("delta", "Delta table"),
        ("https://127.0.0.1/*.csv", "only local files"),
    ]:
        with pytest.raises(lineal.LinealError, match=message):
            lineal.lm("y ~ x", path)


def test_a_small_file_is_held():
    data = simulated()
    data.to_csv("d.csv", index=False)
    fit = lineal.lm("y ~ x", "d.csv")
    os.remove("d.csv")
    expected = lineal.lm("y ~ x", data)
    assert_same(fit, expected)
    np.testing.assert_allclose(fit.vcov(cluster="g"), expected.vcov(cluster="g"))


def test_a_changed_large_file_is_noticed(streamed):
    data = simulated()
    fit = lineal.lm("y ~ x", in_files(data))
    data[30:][::-1].to_parquet("part-4.parquet", index=False)
    with pytest.raises(lineal.DataError, match=r"part-4\.parquet has changed"):
        fit.residuals()


def test_a_change_of_folder_does_not_lose_the_files(streamed, monkeypatch):
    fit = lineal.lm("y ~ x", in_files(simulated()))
    monkeypatch.chdir("..")
    assert len(fit.residuals()) == 598


def test_row_names_label_the_results(either_way):
    data = simulated().set_axis([f"r{j}" for j in range(600)])
    data.to_csv("named.csv")
    assert_same(lineal.lm("y ~ x", "named.csv"), lineal.lm("y ~ x", data))


def test_a_query_that_may_reorder_is_run_once():
    data = simulated()
    with lineal.options(block_rows=100):
        for query in (
            pl.from_pandas(data).lazy().group_by("y").first(),
            pl.from_pandas(data)
            .lazy()
            .select(pl.struct("x", "y").value_counts())
            .unnest("x")
            .unnest("x"),
            relation(data).order("y % 0.01"),
            relation(data).project("x, y + random() as y"),
        ):
            fit = lineal.lm("y ~ x", query)
            assert isinstance(fit._model.source, Spool)
            np.testing.assert_allclose(fit.fitted() + fit.residuals(), fit.model_frame().y)


def test_a_query_that_reorders_unannounced_is_an_error():
    connection = duckdb.connect()
    connection.from_df(simulated()).create("t")
    fit = lineal.lm("y ~ x", connection.table("t"))
    connection.sql("create or replace table t as from t order by y")
    with pytest.raises(lineal.DataError, match="different order"):
        fit.residuals()


def test_a_query_that_fails_late_is_not_fitted_in_part():
    text = pl.DataFrame({"x": np.arange(300_000.0), "y": ["1", "2"] * 149_999 + ["3", "four"]})
    with pytest.raises(lineal.DataError, match="cannot be read"):
        lineal.lm("y ~ x", text.lazy().cast({"y": pl.Float64}))


def test_odd_column_names_in_queries():
    data = simulated().rename(columns={"x": '^a."b$'})
    for query in (pl.from_pandas(data).lazy(), relation(data)):
        assert_same(lineal.lm('y ~ `^a."b$`', query), lineal.lm('y ~ `^a."b$`', data))


@pytest.mark.parametrize("kind", SOURCES)
def test_no_rows(kind):
    with pytest.raises(lineal.DataError, match=r"no rows|no data"):
        lineal.lm("y ~ x", SOURCES[kind](simulated()[:0]))


def test_batches_are_recut_to_one_length():
    tables = [pa.table({"x": np.arange(n)}) for n in (0, 3, 0, 9, 1)]
    assert [table.num_rows for table in queries._of_length(tables, 4)] == [4, 4, 4, 1]


def test_standard_input(monkeypatch, either_way):
    data = simulated()
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(data.to_csv(index=False).encode()))
    )
    fit = lineal.lm("y ~ scale(x)", sys.stdin)
    assert_same(fit, lineal.lm("y ~ scale(x)", data))
    assert pickle.loads(pickle.dumps(fit)).nobs() == 598


def test_rows_are_written_by_blocks(streamed):
    data = simulated().assign(w=np.arange(600) % 7)
    fit = lineal.lm("y ~ x + g", in_files(data), weights="w", na_action="exclude")
    assert fit.write_rows("out.pq", ["residuals", "hatvalues", "dfbeta"], keep="g") == 600
    written = pd.read_parquet("out.pq").set_index("row")
    np.testing.assert_array_equal(written.residuals, fit.residuals())
    np.testing.assert_allclose(written.hatvalues, fit.hatvalues().reindex(range(600)))
    np.testing.assert_allclose(written["dfbeta.x"], fit.dfbeta().x.reindex(range(600)))
    assert written.g.tolist() == data.g.tolist()


def test_predictions_are_written_with_text_that_stays_text():
    fit = lineal.lm("y ~ x", simulated())
    new = pd.DataFrame({"x": [-1.5, None], "fit": ["=1+1", None], "@h": True}, index=["+a", "b"])
    fit.write_predictions("out.csv", new, interval="confidence", keep=True)
    written = pd.read_csv("out.csv")
    assert list(written) == ["row", "x", "fit", "'@h", ".fit", "lwr", "upr"]
    assert written.iloc[0, :3].tolist() == ["'+a", -1.5, "'=1+1"]
    np.testing.assert_allclose(written.iloc[:, 4:], fit.predict(new, interval="confidence"))
    file = io.BytesIO()
    fit.write_predictions(file, new, interval="confidence", keep=True)
    with open("out.csv", "rb") as stored:
        assert file.getvalue() == stored.read()


def test_kept_columns_widen_when_a_fraction_comes_late(streamed):
    pq.write_table(pa.table({"x": [1, 2], "at": pd.to_datetime(["2024-01-01"] * 2)}), "a.parquet")
    pq.write_table(pa.table({"x": [2.5], "at": pd.to_datetime(["2024-01-01 10:30"])}), "b.parquet")
    lineal.lm("y ~ x", simulated()).write_predictions("out.pq", "?.parquet", keep=True)
    written = pd.read_parquet("out.pq")
    assert written.x.tolist() == [1, 2, 2.5]
    assert written["at"].dt.minute.tolist() == [0, 0, 30]


def test_long_identifiers_are_kept_exactly():
    fit, long = lineal.lm("y ~ x", simulated()), 2**60 + 1
    fit.write_predictions("out.csv", pa.table({"x": [1], "id": [long]}), keep="id")
    assert pd.read_csv("out.csv").id[0] == long
    fit.write_predictions("out.csv", pa.table({"x": [1, 2], "id": [long, None]}), keep="id")
    assert pd.read_csv("out.csv", dtype=str).id.fillna("").tolist() == [str(long), ""]


def test_undetermined_predictions_are_written_as_missing():
    fit = quiet_lm("y ~ x + k", simulated().eval("k = 2 * x"))
    with pytest.warns(
        lineal.LinealWarning, match="cannot determine 1 of the new rows, first row 1"
    ):
        fit.write_predictions("out.csv", {"x": [1, 1], "k": [2, 5]})
    assert pd.read_csv("out.csv").isna().to_dict("list") == {"row": [0, 0], "fit": [0, 1]}


def test_writing_spares_inputs_and_leaves_nothing_half_done(streamed):
    data = simulated()
    fit = lineal.lm("y ~ g", in_files(data))
    data.assign(g=["m"] * 599 + ["unknown"]).to_parquet("new.pq", row_group_size=100)
    os.symlink("new.pq", "link.pq")
    before = {name: os.stat(name).st_mtime_ns for name in os.listdir()}
    for path, new, message in [
        ("part-1.parquet", data, "one of the input files"),
        ("link.pq", "new.pq", "one of the input files"),
        ("new.pq", pl.scan_parquet("new.pq"), "the query may be reading it"),
        ("out.xlsx", data, "must end in .parquet or .csv"),
        ("out.csv", "new.pq", "unknown"),
    ]:
        with pytest.raises(lineal.LinealError, match=message):
            fit.write_predictions(path, new)
    assert {name: os.stat(name).st_mtime_ns for name in os.listdir()} == before


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("screen", "delay"), [(Terminal, 0), (Terminal, 60), (io.StringIO, 0)])
def test_progress_shows_only_on_long_work_in_a_terminal(screen, delay, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen())
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("Reading", 4000) as advance:
        advance(1000)
    shown = sys.stderr.getvalue()
    assert ("1,000 rows" in shown and "left" in shown) == bool(shown)
    assert bool(shown) == (screen is Terminal and not delay)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_an_interrupt_leaves_no_files(tmp_path):
    script = """
        import signal, time, pyarrow as pa, lineal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def slow(x):
            time.sleep(0.01)
            return x
        fit = lineal.lm("hardness ~ slow(dens)", lineal.dataset("janka"), env={"slow": slow})
        with lineal.options(block_rows=100):
            fit.write_predictions("out.csv", pa.table({"dens": range(10**6)}).to_reader())
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as child:
        while child.poll() is None and not any(f.stat().st_size for f in tmp_path.glob(".*.csv")):
            time.sleep(0.02)
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]
    assert not os.listdir()
