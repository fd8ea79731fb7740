"""The lessons run, say true things, and can be written as pages and notebooks."""

import base64
import json
from functools import cache

import matplotlib as mpl
import pytest
from matplotlib import pyplot

import lineal
from lineal.learn.lessons import find, lessons

mpl.use("agg")


@cache
def done(name):
    return find(name).run()


@pytest.mark.parametrize("name", lessons())
def test_a_lesson_runs_quietly_and_leaves_no_figure(name, capsys):
    before = pyplot.get_fignums()
    text = str(done(name))
    assert text.startswith(find(name).title)
    assert "[Picture: " in text
    assert pyplot.get_fignums() == before
    assert capsys.readouterr().out == ""


def test_the_numbers_in_the_prose_are_right():
    assert done("five-points").variables["fit"].coef().round(2).tolist() == [3.99, 2.04]
    janka = done("janka").variables
    summary = janka["fit"].summary()
    by_hand = [summary.sigma, *summary.coefficients.iloc[:, 1], summary.r_squared]
    assert list(janka["by_hand"].values()) == pytest.approx(by_hand)
    assert janka["scaled"].coef().iloc[1] == pytest.approx(janka["r"])
    assert (round(janka["b"], 1), round(summary.r_squared, 2)) == (57.5, 0.95)
    better = janka["better"]
    assert (round(better.coef().iloc[1], 2), round(better.sigma(), 1)) == (1.88, 0.1)
    for numbers in done("anscombe").variables["numbers"].values():
        assert numbers == pytest.approx([3, 0.5, 1.24, 0.67], abs=0.005)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
def test_a_script_runs_as_it_is(tmp_path, capsys):
    find("five_points").write(tmp_path / "lesson.py")
    exec((tmp_path / "lesson.py").read_text(encoding="utf-8"), {})
    pyplot.close("all")
    assert "(Intercept) 3.99" in capsys.readouterr().out


def test_pages_and_notebooks(tmp_path):
    lesson = done("five-points")
    page = lesson.to_page()
    assert page.startswith("<!doctype html>")
    assert "<math" in page
    assert "http" not in page
    assert "](data:image/png;base64," in lesson.to_markdown()

    find("1").write(tmp_path / "lesson.ipynb")
    notebook = json.loads((tmp_path / "lesson.ipynb").read_text(encoding="utf-8"))
    cells = notebook["cells"]
    assert (notebook["nbformat"], len({cell["id"] for cell in cells})) == (4, len(cells))
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    outputs = [output["data"] for cell in code for output in cell["outputs"]]
    (picture,) = (data["image/png"] for data in outputs if "image/png" in data)
    assert base64.b64decode(picture).startswith(b"\x89PNG")
    assert any(r"\begin{bmatrix}" in data.get("text/markdown", "") for data in outputs)
    variables = {}
    for cell in code:
        exec(cell["source"], variables)
    pyplot.close("all")
    assert variables["fit"].nobs() == 5


def test_mistakes(tmp_path):
    with pytest.raises(lineal.LinealError, match="no lesson `jank`. Did you mean `janka`"):
        find("jank")
    with pytest.raises(lineal.LinealError, match=r"lessons know are `\.html`, `\.md`"):
        find("janka").write(tmp_path / "lesson.pdf")
    assert not list(tmp_path.iterdir())
