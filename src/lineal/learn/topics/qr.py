"""Householder's reflections one by one, back-substitution, and the route that the fit took."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed
from lineal.learn.blocks import COLUMNS, Block, Equation
from lineal.learn.corners import corner, top
from lineal.learn.explanation import Step
from lineal.learn.maths import matrix, number, operand
from lineal.learn.topics.route import route
from lineal.learn.worksheet import SHOWN_COLUMNS, SHOWN_ROWS, Combiner, Worksheet

TITLE = "QR: least squares by reflections"
_SHOWN_REFLECTIONS = 3


def steps(sheet: Worksheet) -> Iterator[Step]:
    if sheet.model.rows is not None:
        yield from _householder(sheet)
    yield route(sheet)


def _householder(sheet: Worksheet) -> Iterator[Step]:
    columns, p = sheet.worked, len(sheet.worked)
    task = partial(_weighted_rows, sheet.combiner(sheet.columns(columns), raw=True))
    work = sheet.model.fold(task, _shortened, width=2 * p)
    yield Step(
        "The idea",
        None,
        "Least squares makes the length of $y − Xb$ smallest, and a reflection in a mirror "
        "changes no length. So we may reflect $X$ and $y$ together until $X$ is a triangle, with "
        "only zeros below its diagonal, which is easy to solve. This is what R's `lm` does. Start "
        "with $y$ beside $X$"
        + ", and each row multiplied by the square root of its weight" * bool(sheet.w)
        + ":",
        Equation("[X, y]", _state(sheet, work)),
    )
    for k in range(p):
        before = work[k, k]
        length, mirror = _reflect(work, k)
        if k < _SHOWN_REFLECTIONS:
            yield _reflection(sheet, work, k, before, length, mirror)
    r, effects = work[:p, :p], work[:p, p]
    names = sheet.series(effects, columns).index
    rest = sheet.p - _SHOWN_REFLECTIONS
    yield Step(
        "R and Q'y",
        pd.DataFrame(work[:p], names, [*names, "Q'y"]),
        f"Each later column gets a reflection too, {rest:,} more in all. "
        * (rest > 0)
        + "Together the reflections are a matrix $Q'$. They have turned $X$ into the triangle "
        "$R$ above rows of zeros, so $X = QR$. Beside it stand the first entries of $Q'y$:",
        Equation("R", corner(r, sheet.p)),
        Equation("Q'y", top(effects, sheet.n, min(p, SHOWN_COLUMNS))),
        "Later reflections leave this corner alone. The whole is too large to be worth reflecting "
        "here, and the fit found a shorter way."
        if sheet.is_wide
        else None,
    )
    if not sheet.is_wide:
        yield _back_substitution(sheet, r, effects)
        if not sheet.model.is_perfect:
            rss = work[p:, p] @ work[p:, p]
            yield Step(
                "The residual sum of squares comes free",
                rss,
                f"The other {sheet.n - p:,} entries of $Q'y$ stand beside rows of zeros, where no "
                "choice of $b$ can reach them. Their squares add up to what is left unexplained.",
                Equation("RSS", rss),
            ).compared("`deviance()`", sheet.model.estimate.deviance)


def _weighted_rows(combiner: Combiner, block: FitBlock) -> Array:
    return _shortened(observed(block, combiner(block) * block.root_weights).T)


def _shortened(*stacks: Array) -> Array:
    """The first rows as they are, and the others turned into a triangle.

    Turning those rows changes no column's length or angles, so every number that the reflections
    show is just what it would be with all the rows in memory.
    """
    rows = np.vstack(stacks)
    if len(rows) <= SHOWN_ROWS + rows.shape[1]:
        return rows
    return np.vstack([rows[:SHOWN_ROWS], np.linalg.qr(rows[SHOWN_ROWS:], mode="r")])


def _reflect(work: Array, k: int) -> tuple[float, Array]:
    """Reflect column k, from its diagonal down, onto the diagonal. Gives its length and v."""
    length = np.hypot.reduce(work[k:, k], initial=0)
    landing = -np.copysign(length, work[k, k])  # the far side, so that v suffers no cancellation
    mirror = work[k:, k].copy()
    mirror[0] -= landing
    unit = mirror / np.hypot.reduce(mirror, initial=0)
    work[k:, k:] -= 2 * np.outer(unit, unit @ work[k:, k:])
    work[k, k], work[k + 1 :, k] = landing, 0
    return float(length), mirror


def _reflection(
    sheet: Worksheet, work: Array, k: int, before: float, length: float, mirror: Array
) -> Step:
    sign, shown = "+" if mirror[0] > 0 else "−", SHOWN_ROWS - k
    name = sheet.name(sheet.worked[k])
    if k == 0:
        words = (
            f"The first column, {name}, has length {number(length)}. We want all of that length "
            "in its top entry, with zeros below. The mirror that does so is at right angles to "
            "$v$: the column itself, with its top entry moved away from zero by that length."
        )
    else:
        words = (
            f"Leave the first {'row' if k == 1 else f'{k} rows'} alone. What is left of {name} "
            f"has length {number(length)}: the part of it that the columns before cannot explain."
        )
    first = f"({number(before)} {sign} {number(length)})"
    chain = " ".join(f"H_{i}" for i in range(k + 1, 0, -1))
    return Step(
        f"Reflection {k + 1}",
        work[k, k],
        words,
        Equation("v'", matrix([[first, *mirror[1:shown][:3]]], False, sheet.n - k > min(shown, 4))),
        "The reflection is $H = I − 2vv' / v'v$. Apply it to every column:" if k == 0 else None,
        Equation(f"{chain} [X, y]", _state(sheet, work)),
    )


def _state(sheet: Worksheet, work: Array) -> str:
    """The top of the first columns, and of y."""
    shown = min(sheet.p, _SHOWN_REFLECTIONS)
    gap = ["⋯"] * (sheet.p > shown)
    rows = [[*row[:shown], *gap, row[-1]] for row in work[:SHOWN_ROWS]]
    return matrix(rows, sheet.n > SHOWN_ROWS)


def _back_substitution(sheet: Worksheet, r: Array, effects: Array) -> Step:
    p, coef = sheet.p, np.zeros(sheet.p)
    lines: list[Block] = []
    for k in reversed(range(p)):
        coef[k] = (effects[k] - r[k, k + 1 :] @ coef[k + 1 :]) / r[k, k]
        if p - k <= _SHOWN_REFLECTIONS:
            known = [f"{operand(r[k, j])} × {operand(coef[j])}" for j in range(k + 1, p)]
            numerator = " − ".join([number(effects[k]), *known])
            symbol = f"b_{k + (not sheet.intercept)}"
            line = Equation(symbol, f"⟨{numerator}⟩/⟨{operand(r[k, k])}⟩", coef[k])
            lines += [line] * all(len(text) <= COLUMNS for text in line.text().splitlines())
    return Step(
        "Back-substitution",
        sheet.series(coef, sheet.kept),
        "Solve $Rb = Q'y$ from the bottom up. The last row has one unknown, and each row above "
        "it brings one more.",
        *lines,
        sheet.listing(sheet.kept, {"$b$": coef}),
    ).compared("`coef()`", sheet.coef[sheet.kept], sheet.coef_scale(sheet.kept))
