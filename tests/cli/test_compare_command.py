import subprocess
import sys

import pytest

import lineal
from lineal.cli.main import main

CARS = lineal.dataset("mtcars")
FORMULAS = ["mpg ~ wt", "mpg ~ hp + I(vs == 1) | cyl"]


def test_the_options_are_the_librarys(capsys):
    options = "--vcov HC1 --stars .1,.05 --headings A,B --below ci --level .9 --digits 2 --drop wt"
    latex = [
        "--to",
        "latex",
        "--caption",
        "R&D",
        "--label",
        "t",
        "--rename",
        "I(vs == 1)TRUE=V = 1",
    ]
    assert main(["compare", "mtcars", FORMULAS[0], *options.split(), FORMULAS[1], *latex]) == 0
    table = lineal.compare(
        [lineal.lm(formula, CARS, vcov="HC1") for formula in FORMULAS],
        stars=[0.1, 0.05],
        names=["A", "B"],
        below="ci",
        level=0.9,
        digits=2,
        drop="wt",
        rename={"I(vs == 1)TRUE": "V = 1"},
    )
    assert capsys.readouterr().out == table.to_latex("R&D", "t")


def test_saved_fits_mix_with_formulas_on_piped_rows(tmp_path):
    logit, saved = lineal.glm("am ~ wt", CARS, "binomial"), str(tmp_path / "logit.json")
    logit.save(saved)
    command = [sys.executable, "-m", "lineal", "compare", saved, "-", *FORMULAS, "--exponentiate"]
    rows = CARS.to_csv(index=False)
    done = subprocess.run(command, input=rows, capture_output=True, encoding="utf-8", check=True)
    fits = [logit, *(lineal.lm(formula, CARS) for formula in FORMULAS)]
    assert done.stdout == f"{lineal.compare(fits, exponentiate=True)}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mtcars"], "neither a saved fit nor a file with a formula"),
        (["mtcars", "mpg ~ wt", "hp"], "`hp` is neither"),
        (["mtcars", "mpg ~ wt", "--caption", "A"], "only with `--to latex`"),
        (["mtcars", "mpg ~ wt", "--stars", "5%"], "needs p-values"),
        (["mtcars", "mpg ~ wt", "--rename", "wt"], "needs NAME=LABEL"),
    ],
)
def test_mistakes(capsys, words, message):
    assert main(["compare", *words]) == 2
    assert message in capsys.readouterr().err
