"""Draws the pictures in this folder. Run `python docs/images/make.py`."""

import contextlib
import io
import re
import tempfile
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image

import lineal

HERE = Path(__file__).resolve().parent
matplotlib.use("agg")


def save(figure, name, dpi=100):
    figure.savefig(drawn := io.BytesIO(), dpi=dpi)
    few_colours = Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    few_colours.save(HERE / f"{name}.png", optimize=True)


def simulated(n):
    rng = np.random.default_rng(1)
    dose, age, site = rng.uniform(0, 10, n), rng.normal(50, 12, n), rng.integers(2, size=n)
    mean = 20 + (1 + site) * dose - 0.01 * (age - 50) ** 2
    response = mean + 2 * rng.standard_t(8, n)
    return {"response": response, "dose": dose, "age": age, "site": np.array(["A", "B"])[site]}


def figure_of(page):
    """The `figure` that a page's first two blocks of code draw."""
    text, names = (HERE.parent / page).read_text(encoding="utf-8"), {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[:2]), names)
    return names["figure"]


save(figure_of("experiment.md"), "experiment")
save(figure_of("event-study.md"), "event-study")
janka = lineal.lm("hardness ~ dens", lineal.dataset("janka"))
save(janka.plot_fit(), "janka", dpi=120)
save(janka.plot(), "diagnostics", dpi=90)
save(
    lineal.lm("response ~ dose * site + poly(age, 2)", simulated(120)).plot_fit(["dose", "age"]),
    "effects",
)
save(lineal.lm("response ~ dose * site + age", simulated(1_000_000)).plot((1, 5)), "million")
