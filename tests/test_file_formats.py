"""Each format, compression and way in gives the same fit; a bad path or file gives a message."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from matching import EXPECTED, expected

import lineal
from lineal.data.files import columnar, json_lines, open_file

FROM_R = expected("files")
FORMULA = "y ~ x + g + day"
_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": _rng.normal(size=40).round(6),
        "x": np.where(np.arange(40) == 3, np.nan, _rng.integers(100, size=40)),
        "g": _rng.choice(["pear", "Banana", "apple"], 40),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(_rng.integers(300, size=40), "D"),
    }
)
CSV = FRAME.to_csv(index=False).encode()


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def packed(pack):
    return lambda path: Path(path).write_bytes(pack(CSV))


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t.csv", CSV)


WRITERS = {
    "t.csv": packed(bytes),
    "t.tsv": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "t.csv.gz": packed(gzip.compress),
    "t.csv.bz2": packed(bz2.compress),
    "t.csv.xz": packed(lzma.compress),
    "t.csv.zst": packed(lambda data: pa.compress(data, "zstd", asbytes=True)),
    "t.zip": zipped,
    "t.parquet": lambda path: FRAME.to_parquet(path, row_group_size=7),
    "t.feather": lambda path: FRAME.to_feather(path, chunksize=7),
    "t.arrows": lambda path: pl.from_pandas(FRAME).write_ipc_stream(path),
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "t.dta": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "t.sav": lambda path: pyreadstat.write_sav(FRAME, path),
}


def assert_same(data):
    want = lineal.lm(FORMULA, FRAME).coef()
    pd.testing.assert_series_equal(lineal.lm(FORMULA, data).coef(), want, rtol=1e-10)


@pytest.mark.parametrize("path", WRITERS)
def test_formats(path, monkeypatch):
    WRITERS[path](path)
    assert_same(path)
    assert_same(lineal.read(Path(path)))
    with lineal.options(block_rows=7, threads=2):
        assert_same(path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(path).read_bytes())))
    assert_same("-")
    assert os.listdir() == [path]


@pytest.mark.parametrize("path", [path for path in WRITERS if not path.endswith("sv")])
def test_a_file_that_is_cut_off(path):
    WRITERS[path](path)
    whole = Path(path).read_bytes()
    Path(path).write_bytes(whole[: len(whole) * 3 // 4 + 1])
    with pytest.raises(lineal.DataError, match=f"{path}.*cut off"):
        lineal.read(path)


@pytest.mark.parametrize("writer", ["write.table", "write.table.tabs", "write.csv", "write.csv2"])
def test_text_written_by_r(writer):
    Path("cars.txt").write_text("\n".join(FROM_R[writer]["text"]) + "\n")
    assert_as_in_r("cars.txt", FROM_R["coef.text"])


def test_rds():
    assert_as_in_r(EXPECTED / "cars.rds", FROM_R["coef"])


def assert_as_in_r(path, want):
    for data in (path, lineal.read(path)):
        fit = lineal.lm("mpg ~ wt + factor(cyl) + size + sold + new", data)
        assert list(fit.coef().index) == want["index"]
        np.testing.assert_allclose(fit.coef(), want["values"], rtol=1e-8)
        assert list(fit.residuals().index) == FROM_R["rows"]


def test_declared_levels_keep_their_order():
    levels = ["pear", "apple", "Banana"]
    declared = FRAME.astype({"g": pd.CategoricalDtype(levels)})
    declared.to_parquet("pandas.parquet", row_group_size=2)
    declared.to_stata("t.dta", write_index=False)
    enum = pl.from_pandas(FRAME).cast({"g": pl.Enum(levels)}).sort("y")
    enum.write_parquet("polars.parquet")
    enum.write_ipc("polars.arrow")
    for path in ("pandas.parquet", "t.dta", "polars.parquet", "polars.arrow"):
        assert list(lineal.lm("y ~ g", path).coef().index[1:]) == ["gapple", "gBanana"], path
    pl.from_pandas(FRAME).cast({"g": pl.Categorical}).write_parquet("unordered.parquet")
    assert_same("unordered.parquet")


def test_a_labelled_code_among_measurements_is_reported():
    ages = pd.DataFrame({"y": range(9), "age": [21, 34, 99, 45, 28, 52, 61, 39, 30]})
    ages.to_stata("t.dta", write_index=False, value_labels={"age": {99: "refused"}})
    with pytest.raises(lineal.DataError, match=r"row 3 of t\.dta has `refused`"):
        lineal.lm("y ~ age", "t.dta")


def test_a_huge_row_group_is_read_in_slices(monkeypatch):
    monkeypatch.setattr(columnar, "_MOST_ROWS", 10)
    monkeypatch.setattr(columnar, "_SLICE_ROWS", 4)
    pq.write_table(pa.table(FRAME), "t.parquet", row_group_size=17)
    file = open_file("t.parquet")
    pieces = list(file.pieces())
    assert max(piece.n_rows for piece in pieces) == 6
    backwards = [file.read_piece(piece, ["y"])["y"].to_pylist() for piece in pieces[::-1]]
    assert [y for part in backwards[::-1] for y in part] == FRAME["y"].tolist()
    with lineal.options(block_rows=3, threads=2):
        assert_same("t.parquet")


def test_nested_values_matter_only_if_used():
    nested = pl.from_pandas(FRAME).select(pl.struct("x", "g").alias("both"), pl.all())
    nested.write_parquet("t.parquet")
    nested.write_ndjson("t.jsonl")
    assert_same("t.parquet")
    assert_same("t.jsonl")


def test_json_lines_in_pieces(monkeypatch):
    monkeypatch.setattr(json_lines, "_HEAD_BYTES", 64)
    monkeypatch.setattr(json_lines, "_PIECE_BYTES", 200)
    WRITERS["t.jsonl"]("t.jsonl")
    assert_same("t.jsonl")
    Path("t.jsonl").write_text('{"a": 1}\n' * 50 + '{"a": 2.5, "b": "x"}\n')
    assert lineal.read("t.jsonl").iloc[-1].tolist() == [2.5, "x"]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("https://example.invalid/t.csv", {}, "only local files"),
        ("t.cvs", {}, "There is no file t.cvs. Did you mean `t.csv`"),
        (".", {}, "is a folder"),
        (3, {}, "A path is needed"),
        ("empty.csv", {}, "empty.csv is empty"),
        ("t.csv", {"seperator": ";"}, "no option `seperator`"),
        ("t.csv", {"sep": ";;"}, "one ASCII character"),
        ("t.csv", {"encoding": "windows"}, "no encoding `windows`"),
        ("t.csv", {"sheet": 1}, "`sheet` does not apply to t.csv"),
        ("t.csv", {"text": "dya"}, "no column `dya`. Did you mean `day`"),
        ("t.csv", {"names": ["a"]}, "has 1 names, but t.csv has 4 columns"),
        ("t.csv", {"format": "parquet"}, "Cannot read t.csv as Parquet"),
    ],
)
def test_mistakes(path, options, message):
    Path("t.csv").write_bytes(CSV)
    Path("empty.csv").touch()
    with pytest.raises(lineal.LinealError, match=message):
        lineal.read(path, **options)
