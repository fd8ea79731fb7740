"""However a table is split into files and pieces, and in any order, it is read one way.

For a longer search, run `python tests/test_one_table.py FIRST_SEED LAST_SEED`.
"""

import json
import random
import re
import sys
import tempfile
import warnings
from pathlib import Path

import pytest

import lineal
from lineal.data.dask.scheduler import on_cluster
from lineal.files import json_lines

#: A column is a few runs of cells, each drawn from one entry of a family.
FAMILIES = [
    [["1", "2", "30"], ["1.5", "0.25"], ["", "NA"], ["None"], ["007"], ["studio"], ["1e3"]],
    [["1.200", "950"], ["1.200.000"], ["1,5", "2,25"], ["2.5"], ["1,300"], ["4", "5"], [""]],
    [["Low", "High"], ["None"], ["", "NA"], ["1", "2", "3", "4"], ["T"], ["F"], ["null"]],
    [["01/02/2024", "03/04/2024"], ["13/02/2024"], ["02/13/2024"], ["pending"], [""]],
    [[f"2024-01-{day:02}" for day in range(1, 29)], ["pending"], [""], ["2024-03-01 10:00"]],
    [["$5", "$7.50"], ["6", "0"], ["€3"], ["5%", "8%"], ["n/a"]],
    [["1:10:00", "26:00:30"], ["DNF"], [""], ["0:00:01.5"]],
    [[f"{n / 8}" for n in range(60)], ["<0.1"], [f"w{n}" for n in range(90)], ["-"], ["NaN"]],
    [["24/01/13", "24/02/03"], ["01/25/24"], ["25/12/99"], [""]],
]


def awkward_table(rng):
    n = rng.choice([90, 300])

    def column(family):
        runs = rng.sample(family, rng.choice([1, 2, 2, 3]))
        ends = [*sorted(rng.choices([1, 70, 85, n // 2, n - 20, n - 1], k=len(runs) - 1)), n]
        cells = []
        for run, end in zip(runs, ends, strict=True):
            cells += rng.choices(run, k=end - len(cells))
        return cells

    columns = [rng.randrange(99) for _ in range(n)], column(rng.choice(FAMILIES))
    return list(zip(*columns, column(FAMILIES[1]), strict=True))


def save(folder, parts, sep):
    """With no `sep`, as JSON Lines, whose rows leave out what is empty."""
    folder.mkdir()
    for number, rows in enumerate(parts):
        if sep is None:
            pairs = (zip("yxz", row, strict=True) for row in rows)
            lines = [json.dumps({key: cell for key, cell in row if cell != ""}) for row in pairs]
        else:
            lines = [
                sep.join(f'"{cell}"' if sep in str(cell) else str(cell) for cell in row)
                for row in ["yxz", *rows]
            ]
        (folder / f"{number}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder


def outcome(formula, folder, block_rows=None):
    """The coefficients; or the refusal, less the row's place."""
    with lineal.options(block_rows=block_rows), warnings.catch_warnings():
        warnings.simplefilter("ignore", lineal.LinealWarning)
        try:
            fit = lineal.lm(formula, folder)
        except lineal.LinealError as error:
            return re.sub(r"line [\d,]+ of \S+\.txt", "there", str(error))
    return pytest.approx({"n": fit.nobs(), **fit.coef()}, rel=1e-6, abs=1e-6, nan_ok=True)


def disagreements(root, seed):
    rng = random.Random(seed)
    rows, sep = awkward_table(rng), rng.choice([",", ";", "\t", None])
    formula = rng.choice(["y ~ x", "y ~ x", "y ~ factor(x)"])
    cuts = sorted(rng.sample(range(1, len(rows)), rng.randrange(1, 4)))
    parts = [rows[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    whole, split = save(root / f"whole{seed}", [rows], sep), save(root / f"split{seed}", parts, sep)
    held = outcome(formula, whole)
    found = {
        "folder": outcome(formula, split),
        "stream": outcome(formula, whole, rng.choice([5, 40])),
        "streamed folder": outcome(formula, split, rng.choice([5, 40])),
        "reversed": outcome(formula, save(root / f"reversed{seed}", [rows[::-1]], sep)),
    }
    if isinstance(held, str) and isinstance(found["reversed"], str):
        del found["reversed"]  # it meets another row first
    return {way: (got, held) for way, got in found.items() if getattr(got, "expected", got) != held}


@pytest.mark.parametrize("seed", range(30))
def test_files_and_pieces_read_as_one_held_file(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "_HEAD_BYTES", 512)
    monkeypatch.setattr(json_lines, "_PIECE_BYTES", 1024)
    assert not disagreements(tmp_path, seed)


def test_a_key_that_first_appears_late(tmp_path):
    rows = [(i % 7, "", "pad" * 30) for i in range(4000)] + [(1, 2, ""), (3, 3, ""), (5, 4, "")]
    for name, parts in {"one": [rows], "two": [rows[:4000], rows[4000:]]}.items():
        folder = save(tmp_path / name, parts, None)
        for block_rows in (None, 500):
            assert outcome("y ~ x", folder, block_rows) == {"n": 3, "(Intercept)": -3, "x": 2}
    assert lineal.read(tmp_path / "one/0.txt", text="x")["x"].iloc[-1] == "4"


def test_an_update_starts_again_too(tmp_path):
    rows = [(i % 7, ["1.200", "950"][i % 2], i / 8) for i in range(300)] + [(9, "1.200.000", 0.5)]
    path = save(tmp_path / "one", [rows], "\t")
    with lineal.options(block_rows=20):
        assert dict(lineal.lm("y ~ z", path).update(". ~ x").coef(), n=301) == outcome(
            "y ~ x", path
        )


@pytest.mark.filterwarnings("ignore:.*mixes decimal marks")
@pytest.mark.parametrize(
    "method",
    [
        lambda fit, path: fit.predict(path),
        lambda fit, path: fit.predict(path, type="terms"),
        lambda fit, path: lineal.model_matrix("~ x", path),
        lambda fit, path: lineal.lm("y ~ z", path).step("~ z + x", k=0).coef(),
    ],
)
def test_other_methods_start_again(method, tmp_path):
    rows = [(i % 7, ["1.200", "950"][i % 2], i / 8) for i in range(300)] + [(9, "1.200.000", 0.5)]
    path = save(tmp_path / "one", [rows], "\t")
    fit = lineal.lm("y ~ x", path)
    held = method(fit, path).to_numpy()
    with lineal.options(block_rows=20):
        assert method(fit, path).to_numpy() == pytest.approx(held)


@pytest.mark.parametrize("late", ["1.200.000", "None"])
def test_workers_decide_as_one(late, tmp_path):
    distributed = pytest.importorskip("distributed")
    early = ["1.200", "950"] if "." in late else ["Low", "High"]
    parts = [[(i % 7, early[i % 2], 0.5) for i in range(300)], [(9, late, 0.5)] * 2]
    folder = save(tmp_path / "parts", parts, "\t")
    held = outcome("y ~ x", folder)
    assert held.expected["n"] == 302
    with (
        distributed.LocalCluster(1, processes=False, dashboard_address=None) as cluster,
        on_cluster(cluster.scheduler_address),
    ):
        assert outcome("y ~ x", folder).expected == held


if __name__ == "__main__":
    json_lines._HEAD_BYTES, json_lines._PIECE_BYTES = 512, 1024
    with tempfile.TemporaryDirectory() as root:
        for seed in range(*map(int, sys.argv[1:])):
            for way, pair in disagreements(Path(root), seed).items():
                print(seed, way, *(f"\n    {each!s:.300}" for each in pair))
