"""How each term became columns, and what each coefficient means."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.functions.indicators import is_indicator
from lineal.design.matrix import MatrixBlock
from lineal.engine.blocks import FitBlock
from lineal.errors import joined
from lineal.learn.blocks import Items, Table, code
from lineal.learn.explanation import Step
from lineal.learn.topics.meanings import meaning
from lineal.learn.worksheet import LISTED, Worksheet

TITLE = "From the formula to columns, and what each coefficient means"
_LEVELS, _PER_TERM, _FACTORS = 6, 4, 6

_CODINGS = {
    "treatment": "Each level but the first gets a column that is 1 in its rows and 0 elsewhere.",
    "SAS": "Each level but the last gets a column that is 1 in its rows and 0 elsewhere.",
    "sum": "Under sum contrasts each column adds up to zero over the levels, so the yardstick is "
    "the average of the levels. The last level's effect is minus the sum of the others.",
    "helmert": "Under Helmert contrasts each column sets a level against all those before it.",
    "poly": "The levels are taken to be evenly spaced, and the columns are a straight trend "
    "across them, then a bend, and so on.",
    "matrix": "Its columns are those of the matrix that you gave.",
}


def steps(sheet: Worksheet) -> Iterator[Step]:
    design = sheet.model.design
    yield _terms(sheet)
    for v in list(design.codings)[:_FACTORS]:
        yield _factor(sheet, v)
    columns = [0] * design.intercept
    for span in design.spans:
        columns += span if design.width <= LISTED else span[:_PER_TERM]
    columns = columns[: 2 * LISTED]
    hidden = design.width - len(columns)
    yield Step(
        "What each coefficient means",
        sheet.series(sheet.coef, np.arange(design.width)),
        f"Below, $ŷ$ is the model's prediction of {sheet.response}."
        + " Each comparison is between rows that are alike in the other predictors. It describes "
        "this data, and need not be what would happen if you made the change."
        * (len(design.terms.predictors) > 1),
        Items([meaning(sheet, j) for j in columns]),
        "A column that is left out passes its share to those that overlap with it, which changes "
        "what they mean. Trust `predict()` over these words."
        if sheet.p < design.width
        else None,
        f"The other {hidden:,} follow the same patterns." if hidden else None,
    )
    if sheet.model.rows is not None and sheet.p:
        yield _one_row(sheet)


def _terms(sheet: Worksheet) -> Step:
    design, items = sheet.model.design, []
    if design.intercept:
        items.append("The intercept is a column of ones.")
    for t, span in enumerate(design.spans[:LISTED]):
        term = design.terms.terms[t]
        if len(term) > 1:
            how = "multiplies the columns of its variables, row by row"
        elif term[0] in design.codings:
            how = f"is a factor with {len(design.codings[term[0]].levels):,} levels"
        else:
            how = "is a number" if len(span) == 1 else "is a set of numbers for each row"
        names = joined([sheet.name(j) for j in span[:_PER_TERM]], total=len(span))
        label = code(design.terms.labels[t])
        gives = "and is its own column" if names == label else f"and gives {names}"
        items.append(f"{label} {how}, {gives}.")
    if len(design.spans) > LISTED:
        items.append(f"There are {len(design.spans) - LISTED:,} more terms.")
    items += [
        f"{code(offset.text)} gets no column. As an offset, its coefficient is fixed at 1."
        for offset in sheet.model.recipe.offsets
    ]
    return Step(
        "Terms become columns",
        pd.Series(map(len, design.spans), design.terms.labels, dtype=int),
        "Least squares knows only columns of numbers. The formula is a recipe for them, and here "
        f"it makes {design.width:,}.",
        Items(items) if items else None,
    )


def _factor(sheet: Worksheet, v: int) -> Step:
    design = sheet.model.design
    coding, name = design.codings[v], design.terms.variables[v].text
    contrast, count = coding.contrast, min(_LEVELS, len(coding.names))
    if any(v in factors for factors in design.contrasted):
        endings = contrast.names[: _LEVELS - 1]
        words = _CODINGS[contrast.kind]
        if contrast.matrix is None:
            values = np.equal.outer(coding.names[:count], endings).astype(float)
            words += (
                f" That makes {code(coding.names[contrast.baseline or 0])} the baseline: its rows "
                "are all zeros, and the others are measured from it. A column of its own would "
                "only repeat what the rest already say."
            )
        else:
            values = contrast.matrix[:count, : len(endings)].round(12)
    else:
        endings, values = coding.names[:count], np.eye(count)
        words = (
            "No other term stands for a baseline here, so every level gets a column that is 1 in "
            "its rows and 0 elsewhere."
        )
    start = "" if is_indicator(design.terms.variables[v]) else name
    table = pd.DataFrame(values, list(coding.names[:count]), [start + end for end in endings])
    rows = [[code(level), *row] for level, row in zip(coding.names, values, strict=False)]
    rows += [["⋮"] * (len(endings) + 1)] * (count < len(coding.names))
    return Step(
        f"The levels of {code(name)} become numbers",
        table,
        words,
        Table([code(name), *map(code, table.columns)], rows),
    )


def _one_row(sheet: Worksheet) -> Step:
    def values(block: FitBlock) -> Array:
        offset = np.zeros(len(block)) if block.frame.offset is None else block.frame.offset
        return np.vstack([block.fitted, offset, MatrixBlock(block.design, block.frame).dense()])

    found = sheet.rows(values, 1)
    (fitted, offset), x = found.values[0, :2], found.values[0, 2:]
    used = sheet.kept if sheet.p <= LISTED else sheet.kept[x[sheet.kept] != 0]
    shares = x[used] * sheet.coef[used]
    total = shares.sum() + offset
    table = sheet.listing(used, {"$x$": x[used], "$b$": sheet.coef[used], "$x × b$": shares})
    table.rows += [["offset", "", "", offset]] * bool(sheet.model.recipe.offsets)
    table.rows.append(["fitted value", "", "", total])
    return Step(
        "One row, put together",
        total,
        f"Take row {code(found.labels[0])}, multiply each of its columns by the coefficient, and "
        "add up." + " Columns that are zero are left out." * (len(used) < sheet.p),
        table,
    ).compared("`fitted()`", fitted, max(abs(fitted), 1e-3 * np.abs(shares).max(initial=0)))
