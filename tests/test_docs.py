"""The manual's examples run, and print what they say they do."""

import doctest
import pkgutil
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import lineal

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for kind, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        code = re.sub(r"\n\s*\n", "\n", code)  # so that pages need not show <BLANKLINE>
        examples = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
        assert not runner.run(examples, clear_globs=False).failed
        names = examples.globs


def test_the_reference_has_every_public_name():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    listed = [pkgutil.resolve_name(name) for name in re.findall(r"^::: (.+)", text, re.MULTILINE)]
    assert not [name for name in lineal.__all__ if getattr(lineal, name) not in listed]


def test_the_calls_offered_to_r_users_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = lineal.Rng(1)
    d = pd.DataFrame({"y": rng.runif(40), "x": rng.runif(40), "z": rng.runif(40)})
    d["g"] = list("abcd") * 10
    d["a"], d["block"] = d.g, sorted("vwxyz" * 8)
    d.to_csv("d.csv")
    a, b = lineal.lm("y ~ x", d), lineal.lm("y ~ g + x + z", d)
    both = lineal.lm("cbind(y, z) ~ g", d)
    names = {"lineal": lineal, "d": d, "new": d, "X": d[["x"]], "y": d.y, "a": a, "b": b}
    names |= {"path": "fit.json", "scope": "~ . + x:z"}
    text = (ROOT / "docs" / "coming-from-r.md").read_text(encoding="utf-8")
    last_cells = re.findall(r"([^|]*)\|$", text.split("## Differences")[0], re.MULTILINE)
    calls = re.findall(r"`((?:fit|lineal)\.[^`]*)`", "".join(last_cells))
    assert len(calls) > 50
    for call in calls:
        fit = both if "Wilks" in call else a if "abline" in call else b
        eval(call, names | {"fit": fit})
    plt.close("all")
