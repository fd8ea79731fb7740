"""X, X'X and X'y, each cell tied to the sum that it is; then (X'X)⁻¹X'y."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.errors import joined
from lineal.learn.blocks import Equation
from lineal.learn.corners import corner, product, solved, top
from lineal.learn.explanation import Step
from lineal.learn.maths import matrix, number, operand, vector
from lineal.learn.worksheet import SHOWN_COLUMNS, Worksheet

TITLE = "The same sums, as matrices"


def steps(sheet: Worksheet) -> Iterator[Step]:
    columns, w, xt = sheet.worked, sheet.w, f"X'{sheet.W}"
    sums = sheet.sums(sheet.columns(columns))
    square, right = sums[:-1, :-1], sums[:-1, -1]
    names, symbols = sheet.series(right, columns).index, _symbols(sheet)
    more = sheet.p > SHOWN_COLUMNS
    yield _data(sheet, symbols)
    cells = [[_sum_of(sheet, a, b) for b in symbols] for a in symbols]
    yield Step(
        f"{xt}X holds the sums of squares and products",
        pd.DataFrame(square, names, names),
        f"Each cell of ${xt}X$ takes two columns of $X$, multiplies them row by row"
        f"{' and by the weight' * bool(w)}, and adds up."
        + f" The ones times the ones give ${sheet.total}$; the ones times a column give its total."
        * sheet.intercept,
        Equation(f"{xt}X", matrix(cells, more, more), corner(square, sheet.p)),
    )
    yield Step(
        f"{xt}y does the same with the response",
        sheet.series(right, columns),
        Equation(
            f"{xt}y", vector([_sum_of(sheet, a, "y") for a in symbols], more), top(right, sheet.p)
        ),
        f"At the best $b$, no column can explain any more of the residuals: ${xt}(y − Xb) = 0$. "
        f"So ${xt}X b = {xt}y$. These are the normal equations, one for each column.",
    )
    if sheet.is_wide:
        yield _verified(sheet, right)
        return
    inverse = solved(square, np.eye(sheet.p))
    yield Step(
        "The inverse", pd.DataFrame(inverse, names, names), *_inverse(sheet, square, inverse)
    )
    coef = inverse @ right
    yield Step(
        "The coefficients",
        sheet.series(coef, columns),
        Equation("b", f"({xt}X)⁻¹{xt}y", product(inverse, right), top(coef, shown=3)),
        sheet.listing(columns, {"$b$": coef}),
        "Multiply out the second row, and it is $S_xy / S_xx$: the matrices are the formulas for "
        "a line, written so that they hold for any number of columns."
        if sheet.is_line
        else None,
    ).compared("`coef()`", sheet.coef[columns], sheet.coef_scale(columns))


def _symbols(sheet: Worksheet) -> list[str]:
    """A letter for each column shown; the ones need none."""
    slopes = ["x"] if len(sheet.slopes) == 1 else [f"x_{k + 1}" for k in range(SHOWN_COLUMNS)]
    return ([""] * sheet.intercept + slopes)[: min(sheet.p, SHOWN_COLUMNS)]


def _sum_of(sheet: Worksheet, a: str, b: str) -> str:
    if not a and not b:
        return sheet.total
    return f"Σ{sheet.w}" + (
        f"{a}²" if a == b else " ".join(sorted(filter(None, [a, b]))).replace("x y", "xy")
    )


def _data(sheet: Worksheet, symbols: list[str]) -> Step:
    shown = sheet.kept[:SHOWN_COLUMNS]
    meanings = [
        f"${symbol}$ for {sheet.name(j)}" if symbol else "ones for the intercept"
        for symbol, j in zip(symbols, shown, strict=True)
    ]
    words = (
        f"$X$ is {sheet.n:,} by {sheet.p:,}, with a row for each observation and a column for "
        f"each coefficient: {joined(meanings, total=sheet.p)}. {sheet.letters()}"
        "The whole model is $y = Xb + e$."
        + " $W$ has the weights on its diagonal, and zeros elsewhere."
        * bool(sheet.w)
    )
    if sheet.model.rows is None:
        return Step("The data as a matrix", None, words)
    rows = sheet.rows(sheet.combiner(sheet.columns(shown), raw=True))
    x, y, below = rows.values[:, :-1], rows.values[:, -1], sheet.n > len(rows.labels)
    return Step(
        "The data as a matrix",
        pd.DataFrame(x, rows.labels, sheet.series(x[0], shown).index),
        words,
        Equation("X", matrix(x, below, sheet.p > len(shown))),
        Equation("y'", matrix([y], more_columns=below)),
    )


def _inverse(sheet: Worksheet, square: Array, inverse: Array) -> list[str | Equation]:
    name = f"(X'{sheet.W}X)⁻¹"
    if sheet.p != 2:
        return [
            "To solve them the textbook's way, invert the matrix. The inverse is needed again "
            "for the standard errors.",
            Equation(name, corner(inverse)),
        ]
    (a, b), (_, d) = square
    determinant = a * d - b * b
    return [
        "To invert a 2 by 2 matrix, swap its diagonal, change the other signs, and divide by its "
        "determinant $D$." + f" Here that is ${sheet.total} × S_xx$." * sheet.is_line,
        Equation("D", f"{number(a)} × {number(d)} − {operand(b)}²", determinant),
        Equation(name, f"⟨1⟩/⟨D⟩ × {matrix([[d, -b], [-b, a]])}", corner(inverse)),
    ]


def _verified(sheet: Worksheet, right: Array) -> Step:
    columns, xt = sheet.worked, f"X'{sheet.W}"
    quantities = sheet.columns(columns)
    quantities[:, -1] = np.append(np.nan_to_num(sheet.coef), 0)
    sums = sheet.sums(quantities)
    return Step(
        "The coefficients solve the normal equations",
        sheet.series(sums[:-1, -1], columns),
        f"The textbook goes on to $b = ({xt}X)⁻¹{xt}y$. With {sheet.p:,} columns and {sheet.n:,} "
        "rows that is a long way round, but an answer is quick to check. With the fit's $b$,",
        Equation(f"{xt}X b", top(sums[:-1, -1], sheet.p)),
    ).compared(f"${xt}y$", right, np.sqrt(sums.diagonal()[:-1] * sums[-1, -1]))
