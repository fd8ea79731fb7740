"""Why the slope of x on y is not one over the slope of y on x."""

from __future__ import annotations

from collections.abc import Iterator

from lineal.inference.covariance.factored import unscaled
from lineal.learn.blocks import Equation
from lineal.learn.explanation import Step
from lineal.learn.maths import number, operand
from lineal.learn.worksheet import Worksheet

TITLE = "The reverse regression"


def obstacle(sheet: Worksheet) -> str | None:
    if sheet.focus is None or not sheet.varies:
        return "it needs a response that varies, and a predictor that could take its place"
    return None


def steps(sheet: Worksheet) -> Iterator[Step]:
    j, w = sheet.focus, sheet.w
    assert j is not None
    (xx, xy), (_, yy) = sheet.partial_sums
    forward, backward = xy / xx, xy / yy
    several = len(sheet.slopes) > 1
    x, y = ("x̃", "ỹ") if several else ("(x − x̄)", "(y − ȳ)") if sheet.intercept else ("x", "y")
    yield Step(
        "The slope of y on x",
        forward,
        f"{sheet.letters(j)}"
        + f"Regress the other columns ({sheet.others()}) out of both, to leave $x̃$ and $ỹ$. "
        * several
        + "The fit makes the misses in $y$ small: on a plot, the vertical ones.",
        Equation.ratio("b", f"⟨Σ{w}{x}{y}⟩/⟨Σ{w}{x}²⟩", xy, xx),
    ).compared("`coef()`", sheet.coef[j], sheet.coef_scale(j))
    yield Step(
        "The slope of x on y",
        backward,
        "To predict $x$ from $y$, make the horizontal misses small instead. Call that slope $c$. "
        "The numerator stays, "
        "and the denominator changes.",
        Equation.ratio("c", f"⟨Σ{w}{x}{y}⟩/⟨Σ{w}{y}²⟩", xy, yy),
        "Solving the first line for $x$ would have given",
        Equation("⟨1⟩/⟨b⟩", f"⟨1⟩/⟨{number(forward)}⟩", 1 / forward),
    )
    gain = (sheet.coef[j] / unscaled(sheet.model).standard_errors()[j]) ** 2
    kind = "partial " if several else "" if sheet.intercept else "uncentred "
    yield Step(
        "Their product is r², not 1",
        forward * backward,
        Equation("b × c", f"{operand(forward)} × {operand(backward)}", forward * backward),
        f"That is the square of the {kind}correlation. The two lines are one only if every point "
        "lies on them. Otherwise each hedges: an extreme value is partly noise, so the best guess "
        "of the other variable is less extreme. To predict $x$, fit a model for $x$.",
    ).compared(
        f"the fit's {kind * several}$R²$", gain / (gain + sheet.model.estimate.deviance), 1.0
    )
