"""A table saved as people save it gives the clean file's fit, or a message that names the cause."""

import ast
import csv
import datetime as dt
import io
import random
import re
import shlex
import unicodedata
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import pytest

import lineal
from lineal.cli.parser import parse
from lineal.files import ReadOptions, fields, kinds, open_file, records

pytestmark = pytest.mark.filterwarnings("error::lineal.LinealWarning")

FORMULA = "price ~ área + share + town + sold + new"
NAMES = ["price", "área", "share", "town", "sold", "new", "note"]
_rng = random.Random(1)
ROWS = [
    [
        round(_rng.uniform(-3000, 9000), 2),
        _rng.randrange(900, 4000),
        round(_rng.uniform(0, 99), 1),
        ["São Paulo", "Zürich", "東京"][i % 3],
        dt.date(2024, 1, 2) + dt.timedelta(days=11 * i),
        _rng.random() < 0.5,
        f"note {i}",
    ]
    for i in range(24)
]
ROWS[5][2] = None


@pytest.fixture(scope="module")
def clean():
    return lineal.lm(FORMULA, pd.DataFrame(ROWS, columns=NAMES))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(**spell):
    """The header and the rows, with the named columns respelled."""
    return [
        list(NAMES),
        *(
            [
                spell[name](cell) if name in spell and cell is not None else cell
                for name, cell in zip(NAMES, row, strict=True)
            ]
            for row in ROWS
        ),
    ]


def changed(line, column, value, rows=None):
    rows = rows or table()
    rows[line - 1][NAMES.index(column)] = value
    return rows


def save_csv(rows, encoding="utf-8", **dialect):
    with open("t.csv", "w", encoding=encoding, newline="") as file:
        csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return "t.csv"


def save_workbook(rows, **others):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, content in (others | {"data": rows}).items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def write(text):
    with open("t.csv", "wb") as file:
        file.write(text if isinstance(text, bytes) else text.encode())
    return "t.csv"


def assert_same(data, clean):
    fit = lineal.lm(FORMULA, data)
    pd.testing.assert_series_equal(fit.coef(), clean.coef(), rtol=1e-10)
    pd.testing.assert_series_equal(fit.residuals(), clean.residuals(), rtol=1e-9)


def continental(number, form=""):
    return format(number, form).translate(str.maketrans(",.", ".,"))


def dated(pattern):
    return table(sold=lambda day: day.strftime(pattern))


def totals(label):
    sums = [round(sum(row[j] or 0 for row in ROWS), 2) for j in range(3)]
    return [*table(), [*sums, label, None, None, None]]


BLANK = [None] * len(NAMES)
COMMAS = table(price=continental, share=continental)
SAME = {
    "clean": table(),
    "title": [["Sales, 2024"], [], *table()],
    "padded title": [["Sales", *BLANK[1:]], ["Exported", "2024-05-01", *BLANK[2:]], *table()],
    "group header": [["Money", None, None, "Place", None, "Other", None], *table()],
    "empty rows": [BLANK, *table()[:9], BLANK, [], [" "], *table()[9:], BLANK, []],
    "empty columns": [[None, *row[:2], None, *row[2:], None] for row in table()],
    "padding": [[None if cell is None else f" {cell}\u00a0 " for cell in row] for row in table()],
    "line breaks": table(note=lambda note: f'{note},\n"and" more\n'),
    "decimal commas": COMMAS,
    "thousands": table(price="{:,}".format, área="{:,}".format),
    "thousands by spaces": table(área=lambda n: f"{n:,}".replace(",", "\u202f")),
    "thousands by apostrophes": table(price=lambda n: f"{n:,}".replace(",", "'")),
    "percent": table(share="{}%".format),
    "dollars": table(price=lambda n: f"${n:,.2f}" if n > 0 else f"(${-n:,.2f})"),
    "euros": table(price=lambda n: continental(n, ",.2f") + " €", share=continental),
    "minus signs": table(price=lambda n: str(n).replace("-", "\u2212")),
    "exponents": table(price="{:.8E}".format),
    "decomposed accents": [
        [unicodedata.normalize("NFD", c) if isinstance(c, str) else c for c in row]
        for row in table()
    ],
    "T and F": table(new=lambda truth: "FT"[truth]),
    "true and false": table(new=lambda truth: str(truth).lower()),
    "an unused name twice": [[*row, row[-1]] for row in table()],
    **{f"missing {s}": changed(7, "share", s) for s in ["NA", "N/A", "n/a", ".", "NULL", "NaN"]},
    **{
        f"dates {pattern}": dated(pattern)
        for pattern in [
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%m/%d/%y", "%d-%b-%y"),
            *("%d %B %Y", "%b %d, %Y", "%Y-%m-%d 00:00:00", "%m/%d/%Y 12:00 AM", "%d%b%Y"),
        ]
    },
}


@pytest.mark.parametrize("save", [save_csv, save_workbook])
@pytest.mark.parametrize("way", SAME)
def test_same_as_the_clean_file(way, save, clean):
    path = save(SAME[way])
    assert_same(path, clean)
    assert_same(lineal.read(path), clean)


@pytest.mark.parametrize("save", [save_csv, save_workbook])
@pytest.mark.parametrize("junk", [["1,5"], ["1,5", "2.5", "x"], ["1/2/2024"], ["EU", "NA"]])
def test_an_unused_column_does_not_matter(junk, save, clean):
    assert_same(save(table(note=lambda note: junk[int(note[5:]) % len(junk)])), clean)


GROUPED = table(price=continental, share=continental, área=lambda n: continental(n, ","))
DIALECTS = {
    "semicolons": (COMMAS, {"delimiter": ";"}),
    "one decimal mark for the file": (GROUPED, {"delimiter": ";"}),
    "and so with tabs": (GROUPED, {"delimiter": "\t"}),
    "bars": (table(), {"delimiter": "|"}),
    "spaces": (changed(7, "share", "NA"), {"delimiter": " "}),
    "BOM": (table(), {"encoding": "utf-8-sig"}),
    "CRLF": (SAME["line breaks"], {"lineterminator": "\r\n"}),
    "plain CRLF": (table(), {"lineterminator": "\r\n"}),
    "CR": (table(), {"lineterminator": "\r"}),
    "all quoted": (table(), {"quoting": csv.QUOTE_ALL}),
    "Excel's missing": (changed(7, "share", "#N/A"), {}),
    "inch marks": (changed(4, "note", '5" pipe'), {"quotechar": "'"}),
    "long notes": (changed(4, "note", "words,\n" * 30_000), {}),
    **{way: (SAME[way], {}) for way in ("empty rows", "line breaks", "title", "dates %d/%m/%Y")},
}


@pytest.mark.parametrize("block_rows", [None, 2])
@pytest.mark.parametrize("way", DIALECTS)
def test_dialects_whole_and_in_pieces(way, block_rows, clean):
    rows, dialect = DIALECTS[way]
    with lineal.options(block_rows=block_rows):
        assert_same(save_csv(rows, **dialect), clean)


#: The rows, the message, and the options that settle it. "@" is "line" or "row".
REFUSED = {
    "stray word": (changed(9, "price", "oops"), "`price` holds numbers, but @ 9 of t.* `oops`", {}),
    "among integers": (changed(9, "área", "n.k."), "`área` holds numbers, but @ 9 .* `n.k.`", {}),
    "among commas": (changed(9, "share", "?", [*map(list, COMMAS)]), r"@ 9 of t.* has `\?`", {}),
    "no such day": (changed(4, "sold", "2024-02-30"), "dates, but @ 4 .* `2024-02-30`", {}),
    "two currencies": (
        changed(3, "price", "€5", table(price="${}".format)),
        r"amounts in `\$`, but @ 3",
        {},
    ),
    "units": (table(área="{} sq ft".format), "@ 2 of t.* has `\\d+ sq ft`", {}),
    "sentinel": (changed(7, "share", "-"), '@ 7 of t.* `na="-"`', {"na": "-"}),
    "1,234 alone": (
        table(área="{:,}".format, price=round, share=round),
        'decimal mark or a thousands separator.*`decimal="."`',
        {},
    ),
    "day or month": (
        table(sold=lambda day: f"{day.day % 12 + 1}/{day.month}/2024"),
        "`sold` has `3/1/2024` in @ 2 .* day or the month comes first.*`dayfirst=True`",
        {},
    ),
    "century": (changed(3, "sold", "1/13/55", dated("%m/%d/%y")), "either century", {}),
    "totals": (
        totals("Total"),
        "^(Line|Row) 26 .* totals: it has `Total`.*footer=1",
        {"footer": 1},
    ),
    "means": (
        [*table(), ["Mean", 2000, 50, *ROWS[0][3:]]],
        "^(Line|Row) 26 .* it has `Mean`",
        {"footer": 1},
    ),
    "subtotals": (
        [*table()[:9], ["Zürich total", 9000, 300, *BLANK[3:]], *table()[9:]],
        "^(Line|Row) 10 .* totals: .* delete it",
        {},
    ),
    "bare totals": (totals(None), "^(Line|Row) 26 .* is the sum of those above", {"footer": 1}),
    "a name twice": (
        changed(1, "note", "share"),
        "several columns named `share`.*`names=`",
        {"names": NAMES},
    ),
    "no header": (table()[1:], "no header: line 1", {"header": False, "names": NAMES}),
}


@pytest.mark.parametrize(("save", "word"), [(save_csv, "line"), (save_workbook, "row")])
@pytest.mark.parametrize("way", REFUSED)
def test_message_names_the_cause(way, save, word, clean):
    rows, message, options = REFUSED[way]
    path = save(rows)
    with pytest.raises(lineal.LinealError, match=message.replace("@", word)):
        lineal.lm(FORMULA, path)
    if options:
        assert_same(lineal.read(path, **options), clean)


@pytest.mark.parametrize("block_rows", [None, 2])
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("7,8\n", "Line 402 of t.csv has 2 values, but the header has 3: `7,8`"),
        ("7,8,a,b\n7,8\n", "Line 402 of t.csv has 4 values"),
        ('7,8,"cut of', "A quote in line 402 of t.csv is never properly closed"),
        ('7,8,"a\n1,2,b\n3,4,"c"\n', "A quote in line 402"),
        ("7,late,a\n", "`x` holds numbers, but line 402 of t.csv has `late`"),
        ("7,--8.5,a\n", "line 402 of t.csv has `--8.5`"),
        ('\n1,2,"a\nb"\n7,late,a\n', "line 405 of t.csv has `late`"),
        ("1197,79800,\n", "Line 402 .* totals: its `y`, 1197, is the sum of those above"),
        (",900,TOTAL\n", "Line 402 of t.csv looks like a row of tot"),
    ],
)
def test_late_faults(ending, message, block_rows):
    write("y,x,g\n" + "".join(f"{i % 7},{i},a\n" for i in range(400)) + ending)
    size = block_rows and 50
    with lineal.options(block_rows=size), pytest.raises(lineal.DataError, match=message):
        lineal.lm("y ~ x", "t.csv")


@pytest.mark.parametrize("block_rows", [None, 50])
def test_late_values_are_not_bent(block_rows):
    early = "".join(f"{i},,,01/02/2024\n" for i in range(300))
    with lineal.options(block_rows=block_rows):
        frame = lineal.read(write(f"a,b,c,d\n{early}1.5,word,2.5,13/02/2024\n"))
    assert frame.iloc[-1].tolist() == [1.5, "word", 2.5, pd.Timestamp("2024-02-13")]
    assert frame["d"].iloc[0] == pd.Timestamp("2024-02-01")


def test_options_settle_what_is_ambiguous():
    write("a;d\n1,234;01/02/2024\n5,678;03/04/2024\n")
    frame = lineal.read("t.csv", decimal=",", dayfirst=True)
    assert frame.iloc[0].tolist() == [1.234, pd.Timestamp("2024-02-01")]
    frame = lineal.read("t.csv", decimal=".", dayfirst=False)
    assert frame.iloc[0].tolist() == [1234, pd.Timestamp("2024-01-02")]
    frame = lineal.read("t.csv", columns="d", date_format="%d/%m/%Y")
    assert frame["d"].dt.month.tolist() == [2, 4]
    write("d\n24-01-15\n23-12-31\n")
    with pytest.raises(lineal.DataError, match="date_format"):
        lineal.read("t.csv")


def test_lists_in_another_column_do_not_multiply_by_a_thousand():
    write('x,items\n1.234,"1,2"\n5.678,"3,4"\n')
    with pytest.raises(lineal.DataError, match="decimal mark or a thousands separator"):
        lineal.read("t.csv")


def test_unquoted_decimal_commas_are_not_row_names():
    with pytest.raises(lineal.DataError, match="has 3 values, but the header has 2"):
        lineal.read(write("x,y\n1,2,5\n2,3,7\n3,4,1\n"))


def test_encodings():
    write("größe,ort\n1,Köln\n".encode("cp1252"))
    with pytest.raises(lineal.DataError, match=r'Line 1 of t.csv is not UTF-8.*encoding="cp1252"'):
        lineal.read("t.csv")
    assert lineal.read("t.csv", encoding="cp1252").to_dict("list") == {
        "größe": [1],
        "ort": ["Köln"],
    }
    write("y,x,g\n1,2,Köln\n2,3,Bonn\n4,4,Bonn\n5,7,Köln\n".encode("cp1252"))
    assert lineal.lm("y ~ x", "t.csv").nobs() == 4
    with pytest.raises(lineal.DataError, match=r"not UTF-8 in line 2.*encoding="):
        lineal.lm("y ~ g", "t.csv")


@pytest.mark.parametrize("block_rows", [None, 2])
def test_utf16(block_rows, clean):
    save_csv([["Größen"], *table()], "utf-16", delimiter="\t")
    with pytest.raises(lineal.DataError, match=r"not UTF-8.*utf-16"):
        lineal.read("t.csv")
    with lineal.options(block_rows=block_rows):
        assert_same(lineal.read("t.csv", encoding="utf-16"), clean)


def test_na_and_none_as_levels():
    write("y,area,pet\n1,EU,None\n2,NA,cat\nNA,AS,None\n4,NA,cat\n6,EU,cat\n5,AS,None\n")
    assert list(lineal.lm("y ~ pet", "t.csv").coef().index) == ["(Intercept)", "petNone"]
    with pytest.warns(lineal.LinealWarning, match='real level, pass `na=""`'):
        assert lineal.lm("y ~ area", "t.csv").nobs() == 3
    assert "areaNA" in lineal.lm("y ~ area", lineal.read("t.csv", na="")).coef()


def test_a_number_that_means_missing():
    assert lineal.read(write("x\n-999\n2.5\n-999.0\n"), na=-999)["x"].count() == 1


def test_codes_keep_every_digit():
    long = 10**19
    early = "".join(f"{10000 + i},{2**60 + i},{long + i}\n" for i in range(300))
    frame = lineal.read(write(f"zip,id,long\n{early}02134,1,{long}\n"))
    assert frame.iloc[-2].tolist() == ["10299", 2**60 + 299, str(long + 299)]
    assert frame["zip"].iloc[-1] == "02134"


def test_numbers_and_words_can_be_a_factor():
    write("y,rooms\n" + "".join(f"{i},{i % 5}\n" for i in range(300)) + "7,studio\n")
    assert "factor(rooms)studio" in lineal.lm("y ~ factor(rooms)", "t.csv").coef()
    with pytest.raises(lineal.DataError, match=r"line 302 of t\.csv has `studio`"):
        lineal.lm("y ~ rooms", "t.csv")
    write("y,x\n" + "".join(f"{i},{i % 2}\n" for i in range(12)) + "7,oops\n")
    with pytest.raises(lineal.DataError, match=r"line 14 of t\.csv has `oops`"):
        lineal.lm("y ~ x", "t.csv")


def test_read_keeps_a_column_with_a_stray_word_as_text():
    with pytest.warns(lineal.LinealWarning, match="line 9 .* `oops`.* kept as text"):
        frame = lineal.read(save_csv(changed(9, "price", "oops")))
    assert frame["price"].iloc[7] == "oops"


@pytest.mark.parametrize(("odd", "tidy"), [("b", "b"), (" b", "b"), ('"é ""b"""', 'é "b"')])
def test_long_text_columns(odd, tidy):
    frame = lineal.read(write("g,n\n" + f"a,1\nNA,2\n,3\n{odd},4\n" * 600))
    assert frame["g"].fillna("missing").tolist() == ["a", "missing", "missing", tidy] * 600


def test_subtotals_far_from_either_end():
    with pytest.raises(lineal.DataError, match=r"Line 302 of t\.csv .* `Subtotal`"):
        lineal.read(write("g,n\n" + "a,1\n" * 300 + "Subtotal,300\n" + "b,2\n" * 300))


def test_a_level_called_total_is_data():
    write("sex,n\n" + "Male,3\nFemale,4\nTotal,7\n" * 4)
    assert len(lineal.read("t.csv")) == 12
    assert len(lineal.read(write("firm,n\nBP,3\nShell,4\nTotal,5\n"), footer=0)) == 3


def test_times_with_offsets():
    frame = lineal.read(write("t\n2024-03-01T12:00:00+01:00\n1 Mar 2024 3:30 PM Z\n"))
    assert frame["t"].dt.strftime("%H:%M %Z").tolist() == ["11:00 UTC", "15:30 UTC"]


@pytest.mark.parametrize("gap", ["", "\n"], ids=["quick", "careful"])
def test_numbers_are_correctly_rounded(gap):
    rng = np.random.default_rng(0)
    texts = [
        repr(x) for x in (rng.normal(size=300) * 10.0 ** rng.integers(-300, 300, 300)).tolist()
    ]
    texts += ["9007199254740993", "2.2250738585072011e-308", "-0.1" + "0" * 30 + "1", "4.9e-324"]
    texts += ["1.00000000000000011102230246251565404236316680908203126"]
    frame = lineal.read(write(f"x,k\n0.5,1\n{gap}" + "".join(f"{text},1\n" for text in texts)))
    assert frame["x"].tolist()[1:] == [float(Fraction(text)) for text in texts]


def test_quick_splitting_and_chunking_agree_with_the_csv_module():
    rng, quick = random.Random(0), 0
    cells = [
        "1",
        "-2.5",
        "",
        "a b",
        '"a,b"',
        '"x\ny"',
        '""',
        '"q""r"',
        '"\n"',
        '5"',
        " ",
        "0.123456",
    ]
    for _ in range(600):
        end = rng.choice(["\n", "\r\n"])
        lines = [",".join(rng.choices(cells, k=3 - (rng.random() < 0.05))) for _ in range(3)]
        data = "".join(line + end for line in lines).encode()
        if (found := fields.split(data, ",", 3, [0, 1, 2], {})) is not None:
            quick += 1
            columns = [
                [values[c].strip() for c in codes] for codes, values in map(kinds.encode, found[1])
            ]
            careful = [[c.strip() for c in row] for row in csv.reader(io.StringIO(data.decode()))]
            assert [list(row) for row in zip(*columns, strict=True)] == careful
        ends = np.cumsum([0, *(len(line + end) for line in lines)])
        limit = rng.randrange(1, len(data))
        if data[limit - 1 : limit] != b"\r":
            assert records.record_end(data, ",", limit) == ends[ends <= limit].max()
    assert quick > 100


def test_aligned_columns_and_spaces_after_commas():
    frame = lineal.read(write('  x    y  name\n  1  2.5  "a b"\n 10\t3.5  c  \n'))
    assert frame.to_dict("list") == {"x": [1, 10], "y": [2.5, 3.5], "name": ["a b", "c"]}
    assert lineal.read(write('x, y, name\n1, 2.5, "a b"\n10, 3.5, c\n')).equals(frame)
    assert lineal.read(write("sep=;\nx;y;name\n1;2.5;a b\n10;3.5;c")).equals(frame)
    assert lineal.read(write("# made by me, today\nx,y,name\n1,2.5,a b\n10,3.5,c")).equals(frame)
    assert lineal.read(write("# x y\n1 2.5\n10 3.5\n"), header=True).equals(frame[["x", "y"]])
    assert lineal.read(write("y\n2,5\n3,5\n")).equals(frame[["y"]])
    assert lineal.read(write("wood density\n1\n2\n")).to_dict("list") == {"wood density": [1, 2]}


def test_sheets(clean):
    assert_same(save_workbook(table(), notes=[["Read me"], ["Prices in 2024"]]), clean)
    save_workbook(table(), old=[["a", "b"], [1, 2], [3, 5], [6, 6]])
    with pytest.warns(lineal.LinealWarning, match='sheets `old` and `data`.*`sheet="data"`'):
        assert list(lineal.read("t.xlsx")) == ["a", "b"]
    assert_same(lineal.read("t.xlsx", sheet="data"), clean)
    assert_same(lineal.read("t.xlsx", sheet=2), clean)
    with pytest.raises(lineal.DataError, match="no sheet `date`. Did you mean `data`"):
        lineal.read("t.xlsx", sheet="date")


def test_a_label_merged_over_rows():
    book = openpyxl.Workbook()
    for row in [["g", "y"], ["a", 1], [None, 2], ["b", 4]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save("t.xlsx")
    assert lineal.read("t.xlsx")["g"].tolist() == ["a", "a", "b"]


def test_rows_are_named_by_their_lines():
    file = open_file(write('Title\n\nx,g\n1,"a\nb"\n\n2,c\n'), ReadOptions())
    assert [file.where(0), file.where(1)] == ["line 4 of t.csv", "line 7 of t.csv"]


NOTES = '# CO2, in "ppm\n#\n# a, b; c\n' * 40 + "#   month   level\n"


@pytest.mark.parametrize("block_rows", [None, 2])
@pytest.mark.parametrize("sep", [" ", ",", "\t"])
def test_comments_are_neither_header_nor_data(sep, block_rows):
    rows = "".join(f"{i}.5{sep}{i * i}\n" for i in range(100))
    body, want = f"{rows}# 7{sep}8\n{rows}#\n", [i * i for i in range(100)] * 2
    with lineal.options(block_rows=block_rows):
        assert lineal.read(write(f"{NOTES}x{sep}y\n{body}"))["y"].tolist() == want
        write(f"#no{sep}gap\n{NOTES}{body}")
        assert lineal.read("t.csv", header=False)["V2"].tolist() == want
        with pytest.raises(lineal.DataError, match="no header: line 122"):
            lineal.read(write(NOTES + body))


def test_a_hash_may_start_a_name_or_a_value():
    frame = lineal.read(write('#,colour,note\n#1,#F00,"a\n# b"\n#2,#0F0,c\n'))
    assert frame.to_dict("list") == {
        "#": ["#1", "#2"],
        "colour": ["#F00", "#0F0"],
        "note": ["a\n# b", "c"],
    }
    assert list(lineal.read(write("##made\n#CHROM\tPOS\n1\t5\n2\t7\n"))) == ["#CHROM", "POS"]


def test_null_may_be_a_level():
    write("g,y\n" + "wild,1\nnull,2\nhet,4\nwild,2\n" * 2)
    with pytest.warns(lineal.LinealWarning, match='`null` among the levels of `g`.*`na=""`'):
        assert lineal.lm("y ~ g", "t.csv").nobs() == 6
    assert "gnull" in lineal.lm("y ~ g", lineal.scan("t.csv", na="")).coef()


@pytest.mark.parametrize("mark", "/-.")
def test_the_year_may_come_first(mark):
    write("d\n24/01/13\n23/12/31\n".replace("/", mark))
    with pytest.raises(lineal.DataError, match="the year, the day or the month comes first"):
        lineal.read("t.csv")
    assert lineal.read("t.csv", dayfirst=True)["d"][0] == pd.Timestamp("2013-01-24")
    pattern = mark.join(["%y", "%m", "%d"])
    assert lineal.read("t.csv", date_format=pattern)["d"][0] == pd.Timestamp("2024-01-13")


def test_durations():
    spans = lineal.read(write("t,k\n1:10:00,1\n26:00:30.5,2\n-0:00:02,3\nNA,4\n"))["t"]
    np.testing.assert_array_equal(spans.dt.total_seconds(), [4200, 93630.5, -2, np.nan])


def lines(*cells, head="y,x", times=12):
    return head + "\n" + "".join(f"{i % 7},{x}\n" for i, x in enumerate(cells * times))


TABLE = lines(*(i / 4 for i in range(50)), times=6)
#: Files that are refused, and that each option which the message names makes readable.
ADVISED = {
    "a second table": TABLE + "\n Annual factors\n" + lines("3", "5") + "\nCopyright\n",
    "a second header": TABLE + lines("3", "5"),
    "a wider table": TABLE + "a,b,c\n1,2,3\n4,5,6\n",
    "notes": TABLE + "Source: ours\nRevised\n",
    "stray words": TABLE + '1,-\n2,"say ""no"""\n3,<0.1\n4,{x}\n',
    "a long stray": TABLE + f"1,{'word ' * 20}\n",
    "units": lines(*(f"{i}.5 kg" for i in range(30))),
    "either mark": lines('"1,200"', '"3,400"'),
    "both marks": TABLE + '1,"2,5"\n',
    "day or month": lines("01/02/2024", "03/04/2024"),
    "year first": lines("24/01/13 10:30", "24/02/03 11:00"),
    "a code": lines("-1", "5", "007"),
    "a duration": lines("1:00:00", "2:30:00", "0:10:00", "DNF"),
    "totals": TABLE + "Total,775\n",
    "no header": lines("1.5", "2", head="3,4.5"),
}


@pytest.mark.parametrize("block_rows", [None, 20])
@pytest.mark.parametrize("way", ADVISED)
def test_advice_works(way, block_rows):
    def refusal(**options):
        with lineal.options(block_rows=block_rows):
            try:
                source = lineal.scan(write(ADVISED[way]), **options)
                y, x = (f"`{name}`" for name in source.names)
                lineal.lm(f"{y} ~ factor({x})" if "text" in options else f"{y} ~ {x}", source)
            except lineal.LinealError as error:
                return str(error)

    offers = re.findall(r"`(\w+)=([^`]+)` \(`(--[^`]+)`\)", refusal())
    assert offers
    for name, value, flags in offers:
        given = {name: ast.literal_eval(value)}
        typed = getattr(parse(["fit", "y ~ x", "t.csv", *shlex.split(flags)]), name)
        assert ReadOptions.given({name: typed}) == ReadOptions.given(given)
        if given == {"footer": 0}:  # keeps the row, whose label is then no number
            assert "totals" not in refusal(**given)
        else:
            assert refusal(**given) is None


def test_a_name_with_brackets_needs_backticks():
    write("C6H6(GT),y\n1,2\n2,5\n4,6\n")
    with pytest.raises(lineal.FormulaError, match=r"in backticks: `C6H6\(GT\)`"):
        lineal.lm("y ~ log(C6H6(GT))", "t.csv")
    assert lineal.lm("y ~ log(`C6H6(GT)`)", "t.csv").nobs() == 3
