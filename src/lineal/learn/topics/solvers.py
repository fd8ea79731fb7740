"""Why nobody inverts X'X: the digits that each method keeps on this data."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lineal.arrays import EPSILON
from lineal.estimators.least_squares.fitting import refit_precisely
from lineal.estimators.least_squares.named_methods import estimate_by
from lineal.learn.blocks import Equation, Table
from lineal.learn.explanation import MOST_DIGITS, Step, shared_digits
from lineal.learn.maths import number
from lineal.learn.worksheet import Worksheet
from lineal.solve.methods import METHODS

TITLE = "Why nobody inverts X'X"
_METHODS = {
    "inverse": "invert $X'X$",
    "cholesky": "Cholesky on $X'X$",
    "qr": "Householder QR, as in R",
    "svd": "singular values",
}


def obstacle(sheet: Worksheet) -> str | None:
    if sheet.model.rows is None:
        return "a saved fit holds no rows to run the methods on"
    return "it is too large for the textbook methods" if sheet.is_wide else None


def steps(sheet: Worksheet) -> Iterator[Step]:
    model, kept = sheet.model, sheet.kept
    condition = model.condition
    lost = math.log10(condition)
    yield Step(
        "The condition number",
        condition,
        "A computer keeps about 16 digits of each number. The condition number $κ$ says how much "
        "a small error in $X$ can grow in $b$. It is 1 if the columns are at right angles, and "
        "large if one is nearly a combination of the others. With each column at length 1,",
        Equation("κ(X)", number(condition, 3)),
        Equation("κ(X'X)", "κ(X)²", number(condition * condition, 3)),
        f"Each factor of 10 can cost a digit. So a method that works on $X$ may lose {lost:.1f}, "
        f"and one that first forms $X'X$ may lose twice that, {2 * lost:.1f}.",
    )
    exact = refit_precisely(model).coef[kept, 0]
    yield Step(
        "The answer to beat",
        sheet.series(exact, kept),
        "To judge the methods we need the true answer. This one comes from a fresh pass over the "
        "rows in extended precision, and is rounded only at the end.",
        sheet.listing(kept, {"$b$": [f"{b:.15g}" for b in exact[:100]]}),
    )
    scale, digits, rows = sheet.coef_scale(kept), {}, []
    for name, label in _METHODS.items():
        forecast = -math.log10(EPSILON) - METHODS[name].condition_power * lost
        try:
            digits[name] = shared_digits(estimate_by(name, model).coef[:, 0], exact, scale)
            measured = f"{digits[name]:.1f}"
        except np.linalg.LinAlgError:
            digits[name], measured = 0.0, "breaks down"
        rows.append((label, f"`{name}`", f"{min(MOST_DIGITS, max(0, forecast)):.1f}", measured))
    digits["fit"] = shared_digits(sheet.coef[kept], exact, scale)
    promised = f"{model.solution.digits:.1f}"
    rows.append(("this fit", f"`{model.spec.method}`", promised, f"{digits['fit']:.1f}"))
    yield Step(
        "The digits that each method keeps",
        pd.Series(digits),
        "Each method now runs on these rows. In exact arithmetic all would give the same answer. "
        "The count is for the worst coefficient, and 15 is full marks.",
        Table(["", "`method=`", "forecast", "correct"], rows),
        _moral(digits),
    )


def _moral(digits: dict[str, float]) -> str:
    inverse, qr = digits["inverse"], digits["qr"]
    if inverse >= 11:
        return (
            "On this data any method will do. Trouble comes with columns that are nearly alike, "
            "such as a year and its square, and the inverse then fails without a word. Even when "
            "it works, it is more arithmetic than solving the equations directly."
        )
    words = (
        f"Here the inverse keeps {inverse:.1f} digits, and gives no sign that the rest are noise."
    )
    if not inverse:
        words = "Here the inverse gives nothing that can be used."
    if qr > inverse + 1:
        words += (
            " The harm is done when $X'X$ is formed and rounded, so Cholesky's method cannot undo"
            f" it. QR never forms it, and keeps {qr:.1f}."
        )
    if digits["fit"] > qr + 1:
        words += ' The fit does better than any of them; `explain("qr")` ends by saying how.'
    return words
