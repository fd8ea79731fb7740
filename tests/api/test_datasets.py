"""The bundled data sets have R's shapes, levels and row names."""

from pathlib import Path

import pytest

import lineal


def test_every_file_is_listed_and_credited_in_the_manual():
    table = lineal.datasets()
    folder = Path(lineal.__file__).parent / "bundled"
    assert sorted(table.index) == sorted(path.stem for path in folder.glob("*.csv"))
    manual = (Path(__file__).parents[2] / "docs/datasets.md").read_text(encoding="utf-8")
    for name, row in table.iterrows():
        assert f"| `{name}` | {row.description} | {row.source} |" in manual


def test_levels_row_names_and_gaps_are_rs():
    chicks = lineal.dataset("ChickWeight").Chick
    assert (chicks.cat.ordered, list(chicks.cat.categories[:3])) == (True, ["18", "16", "15"])
    assert list(lineal.lm("yield ~ N", lineal.dataset("npk")).coef().index) == ["(Intercept)", "N1"]
    assert lineal.dataset("mtcars").index[0] == "Mazda RX4"
    assert lineal.dataset("longley").index[0] == 1947
    gaps = {name: lineal.dataset(name).isna().sum().sum() for name in lineal.datasets().index}
    assert {k: v for k, v in gaps.items() if v} == {"airquality": 44, "penguins": 19, "Prestige": 4}


def test_a_misspelt_name():
    with pytest.raises(lineal.LinealError, match="Did you mean `Prestige`"):
        lineal.dataset("prestige")
