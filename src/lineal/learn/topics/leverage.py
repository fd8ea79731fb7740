"""The hat matrix's diagonal, and distance from the mean."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import positions
from lineal.inference.influence import influence_of
from lineal.learn.blocks import Equation, Table, code
from lineal.learn.corners import corner, solved, top
from lineal.learn.explanation import Step
from lineal.learn.maths import number, operand
from lineal.learn.worksheet import SHOWN_ROWS, Rows, Worksheet

TITLE = "Leverage: how hard each row pulls"
_MOST_ROWS = 1000  # a step's value has every row's leverage up to here, and then the highest


def obstacle(sheet: Worksheet) -> str | None:
    return "a saved fit holds no rows" if sheet.model.rows is None else None


def steps(sheet: Worksheet) -> Iterator[Step]:
    measure = influence_of(sheet.model)

    def hat(block: FitBlock) -> Array:
        return measure(block).leverage

    combiner = sheet.combiner(sheet.columns(sheet.worked)[:, :-1], raw=True)

    def values(block: FitBlock) -> Array:
        return np.vstack([positions(block), hat(block), combiner(block)])

    found = sheet.rows(values, _MOST_ROWS, hat)
    order, fit = np.argsort(found.values[:, 0]), found.values[:, 1]
    rows = Rows(found.labels, found.values[:, 2:], found.weights)

    def step(title: str, h: Array, *content: str | Equation | Table) -> Step:
        value = pd.Series(h[order], rows.labels[order])
        return Step(title, value, *content).compared("`hatvalues()`", fit[order], fit.max())

    inverse = f"(X'{sheet.W}X)⁻¹"
    idea = (
        f"The fitted values are $ŷ = Hy$, where $H = X{inverse}X'{sheet.W}$ puts the hat on $y$. "
        "A row's leverage $h$ is its entry on the diagonal: raise its $y$ by 1, and its own "
        "fitted value rises by $h$. That depends on the predictors alone, never on $y$. "
        f"Row {code(rows.labels[0])} has the most"
    )
    if sheet.is_wide:
        value = pd.Series(fit[order], rows.labels[order])
        words = ". With so many columns, these come from the fit's triangle, not from an inverse."
        yield Step("The hat matrix", value, idea + words, _table(rows, {"$h$": fit}, sheet.n))
    else:
        square = solved(sheet.sums(sheet.columns(sheet.kept)[:, :-1]), np.eye(sheet.p))
        h = rows.weights * np.vecdot(rows.values @ square, rows.values)
        yield step(
            "The hat matrix",
            h,
            f"{idea}. With $x$ for its row of $X$,",
            Equation("x", top(rows.values[0])),
            Equation(inverse, corner(square)),
            Equation("h", f"{sheet.w} x'{inverse}x".strip(), h[0]),
        )
        if sheet.intercept and len(sheet.slopes):
            yield step("Leverage is distance from the mean", *_distances(sheet, rows))
    total = sheet.model.fold(lambda block: hat(block).sum(), np.add, width=len(sheet.worked))
    average = sheet.p / sheet.n
    yield Step(
        "The leverages add up to p",
        total,
        "Each coefficient gives the fit one degree of freedom, and the rows share them out.",
        Equation("Σh", total),
        f"So the average is $p / n = {number(average, 3)}$, and row {code(rows.labels[0])} has "
        f"{fit[0] / average:.1f} times that. At $h = 1$ the fit must pass through the row. High "
        "leverage is no fault, only a chance to do harm: `cooks_distance()` says who took it.",
    ).compared("`rank()`", sheet.p)


def _distances(sheet: Worksheet, rows: Rows) -> tuple[Array, str, Equation, Table]:
    quantities, total = sheet.columns(sheet.slopes)[:, :-1], sheet.total_weight
    away = rows.values[:, 1:] - sheet.totals(quantities) / total
    spread = sheet.deviations(quantities)
    distances = np.vecdot(solved(spread, away.T).T, away)
    h = rows.weights * (1 / total + distances)
    if sheet.is_line:
        words = (
            "The line turns about the point of means like a see-saw. Every row has an equal say "
            "in its height, and the farther out a row sits, the more say it has in its slope."
        )
        symbols = "⟨(x − x̄)²⟩/⟨S_xx⟩"
        numbers = f"⟨{operand(away[0, 0])}²⟩/⟨{number(spread[0, 0])}⟩"
        columns = {"$x$": rows.values[:, 1], "$x − x̄$": away[:, 0]}
    else:
        words = (
            "Let $d$ be the row's predictors less their means, and $S$ their sums of squares and "
            "products about the means. $d'S⁻¹d$ is a squared distance (Mahalanobis's) that allows "
            "for correlation: a row can be far out by an odd combination of ordinary values."
        )
        symbols, numbers = "d'S⁻¹d", number(distances[0])
        columns = {"$d'S⁻¹d$": distances}
    symbols, numbers = f"⟨1⟩/⟨{sheet.total}⟩ + {symbols}", f"⟨1⟩/⟨{number(total)}⟩ + {numbers}"
    if sheet.w:
        symbols, numbers = f"w × ({symbols})", f"{number(rows.weights[0])} × ({numbers})"
        columns["$w$"] = rows.weights
    table = _table(rows, columns | {"$h$": h}, sheet.n)
    return h, words, Equation("h", symbols, numbers, h[0]), table


def _table(rows: Rows, columns: dict[str, Array], n: int) -> Table:
    body = zip(map(code, rows.labels[:SHOWN_ROWS]), *columns.values(), strict=False)
    return Table(["row" if n <= SHOWN_ROWS else "highest rows", *columns], body)
