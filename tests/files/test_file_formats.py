"""Each format, compression and way in gives the same fit; a bad path or file gives a message."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
from datetime import datetime
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pyreadstat
import pytest
from matching import EXPECTED, expected

import lineal
from lineal.files import columnar, json_lines, open_file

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
    "t.csv.lz4": packed(lambda data: pa.compress(data, "lz4", asbytes=True)),
    "t.zip": zipped,
    "t.parquet": lambda path: FRAME.to_parquet(path, row_group_size=7),
    "t.feather": lambda path: FRAME.to_feather(path, chunksize=7),
    "t.arrows": lambda path: pl.from_pandas(FRAME).write_ipc_stream(path),
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, date_format="iso"),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "t.dta": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "t.zsav": lambda path: pyreadstat.write_sav(FRAME, path, compress=True),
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


@pytest.mark.parametrize("suffix", ["ods", "xls", "xlsb"])
def test_other_workbooks(suffix):
    frame = lineal.read(EXPECTED / f"yields.{suffix}")
    assert frame["y"].tolist() == [3.5, 4.25, 6.0, 5.5]
    assert frame["plot"].tolist() == ["north", "north", "south", "south"]
    assert frame["day"].dt.strftime("%m-%d").tolist() == ["01-13", "02-01", "02-20", "03-09"]


def test_text_that_calls_itself_a_workbook():
    FRAME.to_csv("export.xls", sep="\t", index=False)
    assert_same("export.xls")


@pytest.mark.parametrize("version", [6, 7, 10])
def test_stata_written_by_r(version):
    if version < 8 and pd.__version__.startswith("2."):
        with pytest.raises(lineal.DataError, match="needs pandas 3"):
            lineal.read(EXPECTED / f"cars-{version}.dta")
        return
    coef = lineal.lm("mpg ~ size", EXPECTED / f"cars-{version}.dta").coef()
    assert list(coef.index) == FROM_R["coef.size"]["index"]
    np.testing.assert_allclose(coef, FROM_R["coef.size"]["values"])


def test_rds_keeps_its_types():
    wanted = ["big", "answer", "count", "gappy", "word", "at", "until", "scaled"]
    frame = lineal.read(EXPECTED / "odd.rds", columns=wanted)
    np.testing.assert_array_equal(frame["big"], [1, -2, 2**32, 5, np.nan, 2**33 + 7])
    assert frame["answer"].cat.categories.tolist() == ["yes", "no"]
    assert frame["answer"].cat.codes.tolist() == [1, 0, -1, 1, 0, 0]
    assert frame["count"].tolist() == [1, 2, 3, 4, 5, 6]
    assert frame["gappy"].cat.ordered
    assert frame["gappy"].isna().tolist() == frame["word"].isna().tolist()
    assert frame["at"][0] == pd.Timestamp("2024-03-01 11:00Z")
    assert frame["at"][0].hour == 12
    assert frame["until"][0].year == 9999
    assert frame[["at", "until"]].iloc[-1].isna().all()
    assert frame["scaled"].std() == pytest.approx(1)
    with pytest.warns(lineal.LinealWarning, match="98 is `unsure`\\."):
        assert lineal.lm("y ~ age", EXPECTED / "odd.rds").nobs() == 5
    for name in ("nested", "pair", "inner", "broken.down"):
        with pytest.raises(lineal.DataError, match=f"`{name}` does not hold single values"):
            lineal.lm(f"y ~ {name}", EXPECTED / "odd.rds")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("block_rows", [None, 2])
def test_contrasts_in_rds_are_applied(block_rows):
    def coef(formula, **arguments):
        with lineal.options(block_rows=block_rows):
            return lineal.lm(formula, EXPECTED / "odd.rds", **arguments).coef()

    assert list(coef("y ~ g").index) == FROM_R["contrasts"]["index"]
    np.testing.assert_allclose(coef("y ~ g"), FROM_R["contrasts"]["values"])
    np.testing.assert_allclose(coef("y ~ h"), coef("y ~ g", contrasts={"g": "helmert"}))
    assert list(coef("y ~ g", contrasts={"g": "treatment"}).index[1:]) == ["gb", "gc"]
    assert list(coef("y ~ factor(g)").index[1:]) == ["factor(g)b", "factor(g)c"]
    with pytest.warns(lineal.LinealWarning, match="contrasts are dropped"):
        assert list(coef("y ~ g", subset="g != 'a'").index[1:]) == ["gc"]
    with pytest.warns(lineal.LinealWarning, match="cannot keep the contrasts of `g`"):
        lineal.read(EXPECTED / "odd.rds", columns=["y", "g"])


def test_int128_spoils_only_its_own_column(tmp_path):
    levels = pl.Series(["b", "a", "b", "a"], dtype=pl.Enum(["b", "a"]))
    wide = pl.Series([1, 2, 3, 4], dtype=pl.Int128)
    table = pl.DataFrame({"y": [1, 3, 2, 5], "w": wide, "g": levels})
    table.write_parquet(path := tmp_path / "t.parquet")
    assert dict(lineal.lm("y ~ g", path).coef()) == pytest.approx({"(Intercept)": 1.5, "ga": 2.5})
    with pytest.raises(lineal.LinealError, match="`w` has 128-bit"):
        lineal.lm("y ~ w", path)


@pytest.mark.filterwarnings("error::lineal.LinealWarning")
@pytest.mark.parametrize(("suffix", "form"), [("sav", "DATE11"), ("dta", "%td")])
def test_an_impossible_date_spoils_only_its_own_column(suffix, form, tmp_path):
    frame = pd.DataFrame({"y": [1.0, 3, 2], "bad": [1, 1e17, 3], "good": [86_400.0] * 3})
    path, write = tmp_path / f"t.{suffix}", getattr(pyreadstat, f"write_{suffix}")
    write(frame, path, variable_format={"bad": form, "good": form})
    assert lineal.lm("y ~ 1", path).coef().iloc[0] == 2
    with pytest.warns(lineal.LinealWarning, match="`bad` has an impossible date"):
        assert [kind.kind for kind in lineal.read(path).dtypes] == ["f", "f", "M"]


@pytest.mark.parametrize("option", [{"sheet": True}, {"header": 1}, {"date_format": 3}])
@pytest.mark.parametrize("opener", [lineal.read, lineal.scan])
def test_options_of_the_wrong_type(opener, option):
    with pytest.raises(TypeError, match=f"`{next(iter(option))}` must be"):
        opener(EXPECTED / "odd.rds", **option)


def write_labelled(path, codes, labels):
    frame = pd.DataFrame({"y": FRAME["y"][: len(codes)], "v": codes})
    if path.endswith("sav"):
        pyreadstat.write_sav(frame, path, variable_value_labels={"v": labels})
    else:
        frame.to_stata(path, write_index=False, value_labels={"v": labels}, version=int(path[:3]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", ["114.dta", "117.dta", "118.dta", "119.dta", "t.sav"])
def test_labels(path):
    write_labelled(
        path, [3, 1, 2, 4, 9] * 3, {1: "z", 2: "a", 3: "other", 4: "other", 9: "refused"}
    )
    levels = ["z", "a", "other (3)", "other (4)", "refused"]
    assert lineal.read(path)["v"].cat.categories.tolist() == levels
    for na in (9, "refused"):
        assert lineal.read(path, na=na)["v"].cat.categories.tolist() == levels[:-1]

    ages = [21, 34, 99, 45, 28, 52, -9, 39, 30]
    write_labelled(path, ages, {-9: "not asked", 98: "unsure", 99: "refused"})
    lineal.lm("y ~ 1", path)
    with pytest.warns(lineal.LinealWarning, match="-9 is `not asked` and 99 is `refused`"):
        assert lineal.lm("y ~ v", path).model_matrix()["v"].tolist() == ages
    assert lineal.lm("y ~ v", lineal.scan(path, na=[-9, 99])).nobs() == 7


@pytest.mark.parametrize("path", WRITERS)
def test_na_in_every_format(path):
    WRITERS[path](path)
    x = int(FRAME["x"][0])
    kept = FRAME[(FRAME["x"] != x) & (FRAME["g"] != "pear")]
    want = lineal.lm(FORMULA, kept).coef()
    for block_rows in (None, 7):
        with lineal.options(block_rows=block_rows):
            got = lineal.lm(FORMULA, lineal.scan(path, na=[x, "pear"])).coef()
        pd.testing.assert_series_equal(got, want, rtol=1e-9)


FROM_PANDAS = FRAME.assign(
    cyl=pd.Categorical([8] * 20 + [4, 6, None, 10] * 5),
    dose=pd.Categorical([2.5, 0.5] * 20),
    grade=pd.Categorical([3, 1, 2, 1] * 10, ordered=True),
    quarter=FRAME["day"].dt.to_period("Q"),
)


@pytest.mark.parametrize("name", ["cyl", "dose", "grade", "quarter"])
def test_what_pandas_says_of_a_column(name, monkeypatch):
    monkeypatch.setattr(columnar, "_LEAST_ROWS", 8)
    FROM_PANDAS.to_parquet("t.parquet", row_group_size=8)
    FROM_PANDAS.to_feather("t.feather", chunksize=8)
    os.mkdir("parts")
    FROM_PANDAS[:20].to_parquet("parts/1.parquet")
    FROM_PANDAS[20:].to_parquet("parts/2.parquet")
    want = lineal.lm(f"y ~ {name}", FROM_PANDAS)
    for data in ("t.parquet", "t.feather", "parts", ds.dataset("parts")):
        for block_rows in (None, 7):
            with lineal.options(block_rows=block_rows):
                fit = lineal.lm(f"y ~ {name}", data)
            pd.testing.assert_series_equal(fit.coef(), want.coef())
            np.testing.assert_allclose(fit.predict(FROM_PANDAS), want.predict(FROM_PANDAS))
    for path in ("t.parquet", "t.feather"):
        pd.testing.assert_series_equal(lineal.read(path)[name], FROM_PANDAS[name])


def test_a_categorical_that_names_the_folders():
    FROM_PANDAS.to_parquet("parts", partition_cols=["dose", "grade"])
    for formula in ("y ~ dose", "y ~ grade"):
        want = lineal.lm(formula, FROM_PANDAS).coef()
        pd.testing.assert_series_equal(lineal.lm(formula, "parts").coef(), want)


def test_no_rows():
    FROM_PANDAS[:0].to_parquet("t.parquet")
    assert lineal.read("t.parquet").shape == (0, len(FROM_PANDAS.columns))


def test_an_ordered_level_that_comes_late(monkeypatch):
    monkeypatch.setattr(columnar, "_LEAST_ROWS", 8)
    late = FRAME.assign(grade=pd.Categorical([30, 4] * 18 + [10] * 4, ordered=True))
    late.to_parquet("t.parquet", row_group_size=8)
    with lineal.options(block_rows=7):
        got = lineal.lm("y ~ grade", "t.parquet").coef()
    pd.testing.assert_series_equal(got, lineal.lm("y ~ grade", late).coef())


def test_na_among_categories():
    FROM_PANDAS.to_parquet("t.parquet")
    FROM_PANDAS.to_feather("t.feather")
    for path in ("t.parquet", "t.feather"):
        assert lineal.read(path, na=6)["cyl"].cat.categories.tolist() == [4, 8, 10]


def test_intervals_from_pandas():
    binned = FRAME.assign(band=pd.cut(FRAME["x"], [-1, 9, 50, 100]))
    binned.to_feather("t.feather", chunksize=8)
    want = lineal.lm("y ~ band", binned).coef()
    for data in ("t.feather", pa.table(binned)):
        pd.testing.assert_series_equal(lineal.lm("y ~ band", data).coef(), want)


def test_polars_categories_by_any_route():
    frame = pl.from_pandas(FRAME).with_columns(
        enum=pl.col("g").cast(pl.Enum(["pear", "apple", "Banana"])),
        loose=pl.col("g").cast(pl.Categorical),
    )
    frame.write_parquet("t.parquet")
    table = pa.table(frame)
    routes = [frame.lazy, frame.to_arrow, table.to_reader, lambda: table.to_batches()[0]]
    routes += [lambda: pq.read_table("t.parquet"), lambda: ds.dataset("t.parquet")]
    for formula in ("y ~ enum", "y ~ loose"):
        want = lineal.lm(formula, frame).coef()
        for route in routes:
            pd.testing.assert_series_equal(lineal.lm(formula, route()).coef(), want)


def test_sparks_times():
    until = [datetime(9999, 12, 31), datetime(2500, 1, 1, 0, 0, 0, 1)]
    table = pa.table({"until": until})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert lineal.read("t.parquet")["until"].tolist() == until


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text(encoding):
    FRAME.to_parquet("t.parquet", use_dictionary=False, column_encoding={"g": encoding})
    assert_same("t.parquet")


def test_text_whose_encoding_changes_from_group_to_group():
    text = "CASE WHEN i < 70000 THEN NULL WHEN i < 140000 THEN 'same' ELSE i::TEXT END"
    query = f"SELECT {text} AS g FROM range(210000) AS t(i)"
    duckdb.execute(f"COPY ({query}) TO 't.parquet' (PARQUET_VERSION v2, ROW_GROUP_SIZE 66000)")
    assert lineal.read("t.parquet")["g"].nunique() == 70_001
    assert lineal.read("t.parquet", na="same")["g"].count() == 70_000


def test_duckdb_with_columns_of_every_sort_beside():
    rows = duckdb.from_df(FRAME).project(
        "*, uuid() AS id, md5(y::TEXT) AS hash, INTERVAL 1 MONTH AS wait, MAP {1: 2} AS lookup, "
        "'infinity'::DATE AS never, '\\xff'::BLOB AS raw, TIMETZ '12:00:00+01' AS noon"
    )
    duckdb.execute("COPY rows TO 't.parquet' (PARQUET_VERSION v2)")
    encodings = pq.read_metadata("t.parquet").row_group(0).column(5).encodings
    assert "DELTA" in str(encodings) or duckdb.__version__.startswith("1.3.")
    assert_same("t.parquet")
    assert lineal.read("t.parquet", columns="hash")["hash"].nunique() == len(rows)


def test_run_end_encoded_columns():
    table = pa.table(FRAME)
    runs = pa.table({name: pc.run_end_encode(table[name]) for name in table.column_names})
    with pa.ipc.new_file("t.arrow", runs.schema) as writer:
        writer.write_table(runs, max_chunksize=9)
    for data in (runs, "t.arrow", lineal.read("t.arrow")):
        assert_same(data)
        with lineal.options(block_rows=7):
            assert_same(data)
    assert lineal.read("t.arrow", na="pear")["g"].isna().sum() == (FRAME["g"] == "pear").sum()


def test_a_sound_file_that_is_not_read_is_named():
    Path("t.csv").write_bytes(CSV)
    with tarfile.open("t.tar.gz", "w:gz") as archive:
        archive.add("t.csv")
    pyreadstat.write_xport(FRAME, "t.xpt")
    FRAME.to_html("page.xls")
    Path("t.parquet.gz").write_bytes(gzip.compress(FRAME.to_parquet()))
    duckdb.connect("t.duckdb").close()
    for path, what in {
        EXPECTED / "locked.xlsx": "is locked with a password",
        EXPECTED / "cars.RData": "is an R workspace",
        "t.tar.gz": "is a tar archive",
        "t.xpt": "is a SAS transport file",
        "page.xls": "is HTML",
        "t.parquet.gz": "holds a packed parquet file",
        "t.duckdb": "is a database",
    }.items():
        with pytest.raises(lineal.DataError, match=what):
            lineal.lm("y ~ x", path)


def test_what_desktops_leave_in_a_folder():
    os.mkdir("parts")
    FRAME.to_excel("parts/t.xlsx", index=False)
    for name in ("desktop.ini", "Thumbs.db", "~$t.xlsx"):
        Path("parts", name).write_bytes(b"\xff\xfe[\0")
    assert_same("parts")
    assert_same("parts/*.xlsx")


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
        (3, {}, "must be text or a path"),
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
