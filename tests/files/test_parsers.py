"""Delimited text gives one table, or one error, by the quick way as by the careful one.

The csv module and `Kind.convert` are the definition. For a longer search, run
`python tests/test_parsers.py FIRST_SEED LAST_SEED`.
"""

import random
import sys
import tempfile
from pathlib import Path

import pytest

import lineal
from lineal.files import ReadOptions, delimited, fields, kinds, open_file

USUAL = {
    "whole": ["1", "25", "-3", "0", "400"],
    "point": ["1.5", "-0.25", "30.125", "7", "2e-3"],
    "comma": ["1,5", "-0,25", "30,75", "7"],
    "text": ["a", "bc", "def"],
    "quoted": ['"a"', '"b c"', '"d,e;f"'],
    "date": ["2024-01-31", "2023-12-01"],
    "zoned": ["2024-01-31T10:00:00Z", "2023-12-01 23:59:59.5+01:00"],
    "truth": ["TRUE", "FALSE"],
}
WORDS = """
    +5 +1.5 +-5 --5 - + 5- -0 -0.0 1_000 1e5 1E+5 1e 1e+ e5 1d5 1f 1e400 1e-400 1. .5 -.5 . -. , 1,
    ,5 1,5 1.5 1,5e3 0x10 0X1F -0x10 0x1p3 0b1 007 00 -007 +007 007.5 12abc 1.5.2 1,5,2 1.234,5
    1,234.5 inf -Inf +INF Infinity infinit nan NaN -nan +nan NAN nan(1) NA na N/A null None
    9007199254740993 9223372036854775807 9223372036854775808 -9223372036854775809
    "12" "1.5" "1,5" "007" "" "NA" " 5" "5 "5"6 5"6" "5""6" "5"" a"b ""5 "a"b
    2024-02-30 2024-1-5 20240105 2024-01 2024-01-05T10 2024-01-05T10:30 0000-01-01
"""
ODD = [
    *WORDS.split(),
    *[" 12", "12 ", "\t12", "12\t", " 1.5", "1.5 ", " 1,5", "- 5", "1 2", "1 234", '"""', '""""'],
    *["1" + "0" * 25, "0" * 25 + "1", "", " ", "  ", "\t", " NA", "NA ", "true", "١٢", "12\u00a0"],
    *['" 12"', '"12 "', ' "12"', '"12" ', '" "', ' "a"', ' "a,b"', '\t"a"', '"a\\"b"', '"a\\"'],
    *['"12\n"', '"\n12"', '"1\n2"', '"a\r\nb"', '"a\rb"', '"\n"', '"a\n\nb"', "1\r2", "12\r"],
    *["\ufeff12", "\ufeffa", '\ufeff"a"', "\udcff", "1\udce9", "\0", "12\0", "a\0b", "\x1a"],
    *["\x0c", "\x1f12", "\u00a0", "\u2028", "#", "# a", "#12", "a\\", "x^2", "5%", "$5", "(5)"],
    *["2024-01-05T10:30:00Z", "2024-01-05T24:00:00", "2024-01-05T10:30:00.1234567"],
    *["2024-01-05 10", "2024-01-05T10+01", "2024-01-05T10:30-0530", "2024-01-05T23:59:60"],
]
SIGNS = '0011..,e+-   """\t\r\n\\aN'
LINES = ["", " ", "\t", "# note", "#", "# a,b", '""', "\r", "\ufeff", "\x0c", "\u00a0", '"# a"']


def awkward_file(rng):
    """A tidy table with a few flaws, mostly past the rows that decide the kinds."""
    sep, end = rng.choice(",,;;\t |"), rng.choice(["\n", "\n", "\r\n"])
    columns = ["whole", "point", *(kind for kind in USUAL if kind != "comma" or sep != ",")]
    columns = rng.choices(columns, k=rng.choice([1, 2, 2, 3, 4]))
    rows = [[rng.choice(USUAL[kind]) for kind in columns] for _ in range(rng.randrange(70, 130))]
    spot = rng.choice([0, -1, rng.randrange(len(rows)), *rng.choices(range(64, len(rows)), k=5)])
    for _ in range(rng.choice([1, 1, 2, 3])):
        row, flaw = rows[spot], rng.random()
        if flaw < 0.2 and row:
            row[rng.randrange(len(row))] = "".join(rng.choices(SIGNS + sep, k=rng.randrange(1, 6)))
        elif flaw < 0.7 and row:
            row[rng.choice([0, -1, rng.randrange(len(row))])] = rng.choice(ODD)
        elif flaw < 0.78:
            del row[-1:]
        elif flaw < 0.86:
            row.append(rng.choice(["", "9", "x"]))
        elif flaw < 0.93:
            row[:] = [rng.choice(LINES)]
        else:
            row[:] = [rng.choice(["", "", " ", '""', "NA", "\u00a0"])] * len(columns)
        spot = (spot + rng.choice([0, 1, 2])) % len(rows)
    names = list("wxyz"[: len(columns)])
    text = end.join(map(sep.join, [names, *rows])) + rng.choice([end, end, "", end * 2])
    used = rng.sample(names, rng.choice([len(names), rng.randrange(len(names) + 1)]))
    extra = rng.choice([{}] * 6 + [{"na": ("-",)}, {"text": ("w",)}, {"decimal": ","}])
    options = ReadOptions.given({"sep": sep, **extra})
    return text.encode(errors="surrogateescape"), options, used, rng.choice([None, 1, 30])


def outcome(path, options, used, block_rows, split=lambda *args: None):
    with pytest.MonkeyPatch.context() as patch, lineal.options(block_rows=block_rows, threads=1):
        patch.setattr(delimited, "split", split)
        patch.setattr(kinds, "_MANY_FIELDS", 0)
        patch.setattr(fields, "_CACHED_BYTES", 256)
        try:
            table = open_file(path, options).read(used)
        except lineal.LinealError as error:
            return str(error).replace(r"\r\n", r"\n")
    columns = (column.to_pylist() for column in table)
    return table.num_rows, [[c if c == c else None for c in cells] for cells in columns]  # NaN


def disagrees(path, seed, split=fields.split):
    text, *how = awkward_file(random.Random(seed))
    path.write_bytes(text)
    return outcome(path, *how, split) != outcome(path, *how)


def test_parsers_agree(tmp_path):
    results = []

    def split(*args):
        results.append(fields.split(*args))
        return results[-1]

    assert not [seed for seed in range(60) if disagrees(tmp_path / "t.csv", seed, split)]
    assert sum(map(bool, results)) > 60  # it did not just hand over


@pytest.mark.parametrize(
    ("usual", "flaw"),
    [
        ("1,a,b", '1,"a,b",c\n2,d'),
        ("1,a", "2\r,b"),
        ("1,a", "\u00a0,\u00a0"),
        ("a", "# note"),
        ("1.5,a", "-nan(ind),b"),
        ("1,2024-01-31", "2,0000-01-01"),
        ("1,2024-01-31", "2,2024-01-05T10"),
        ("1 a", "2 \r"),
        ("1 a", "2 \u00a0"),
    ],
)
def test_flaws_that_a_parser_would_pass(usual, flaw, tmp_path):
    sep = " " if " " in usual else ","
    header = sep.join("xyz"[: 1 + usual.count(sep)])
    (path := tmp_path / "t.csv").write_bytes(
        "\n".join([header, *[usual] * 80, flaw, usual, ""]).encode()
    )
    how = path, ReadOptions(sep=sep), None, None
    assert outcome(*how, fields.split) == outcome(*how)


def test_unseen_padding_makes_no_level(tmp_path):
    (path := tmp_path / "t.csv").write_bytes(
        "group,number of them\na,1\n\ufeffa,2\na\0\0,3\0\n".encode()
    )
    assert lineal.read(path).to_numpy().tolist() == [["a", 1], ["a", 2], ["a", 3]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(*map(int, sys.argv[1:])):
            if disagrees(Path(folder, "t.csv"), seed):
                print(seed)
