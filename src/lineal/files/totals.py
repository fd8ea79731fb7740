"""Rows of totals, which would be fitted as if they were data."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from lineal.files.layout import is_filled
from lineal.files.records import Row

#: A row of totals is looked for among this many at the end.
LAST_ROWS = 5
#: Subtotals are looked for among this many rows that mention the word.
_MOST_INNER = 20

_TOTAL = re.compile(
    r"(?:grand |overall )?total(?:s|e|es|en|t)?|totaal|gesamt(?:summe|ergebnis)?|summe"
    r"|total g[eé]n[eé]ral|итого|всего|合計|合计|总计|sum|mean|average|avg|median|overall|all"
    r"|(?P<partial>sub[ -]?totals?)|(?P<phrase>total .*|.* total)",
)


def labelled_totals(rows: list[Row]) -> tuple[int, str] | None:
    """The position and label of the first row that calls itself a total and is no real level."""
    last = range(max(1, len(rows) - LAST_ROWS), len(rows))
    inner = (
        i
        for i in range(1, last.start)
        for cell in rows[i].cells[:2]
        if type(cell) is str and "total" in cell.lower()
    )
    for i in [0, *islice(inner, _MOST_INNER), *last] if rows else []:
        for j, cell in enumerate(rows[i].cells):
            found = isinstance(cell, str) and _TOTAL.fullmatch(cell.strip(" :*").lower())
            if found and (found["partial"] or _stands_out(rows, i, j, bool(found["phrase"]))):
                return i, cell.strip()
    return None


def _stands_out(rows: list[Row], i: int, j: int, is_phrase: bool) -> bool:
    """Whether the label in row i, column j marks a row that is unlike the others."""
    cells, near = rows[i].cells, rows[max(0, i - 100) : i] + rows[i + 1 : i + 100]
    others = [row.cells + [""] * (len(cells) - len(row.cells)) for row in near]
    leads = not any(map(is_filled, cells[:j]))
    has_gaps = any(
        not is_filled(cell) and others and all(is_filled(other[k]) for other in others)
        for k, cell in enumerate(cells)
    )
    is_total = "total" in cells[j].lower()
    if has_gaps and is_total and (leads or not is_phrase):
        return True
    if any(other[j] == cells[j] for other in others):
        return False
    if is_phrase:
        return leads and i == len(rows) - 1 and not any("otal" in str(row[j]) for row in others)
    return (leads or has_gaps) and (i >= max(1, len(rows) - LAST_ROWS) or (i == 0 and is_total))


def column_ending_in_its_sum(table: Any, total: Callable[[int], float] | None) -> int | None:
    """A column whose last value is the sum of those above it, beyond what chance explains.

    If `table` is only the end of a file, `total` sums a whole column, at the cost of a pass.
    """
    matches, striking = [], False
    for j, column in enumerate(table.columns if table.num_rows > 4 else []):
        if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
            continue
        values = np.asarray(column.to_numpy(), dtype=float)
        last, above = values[-1], values[:-1]
        largest = np.fmax.reduce(np.abs(above))
        # Among many rows a sum towers over them, and mere sorting must not cost a pass.
        if not abs(last) > largest * (1 if len(above) < 1000 else 2.5):
            continue
        # A sum of fractions may have been rounded, or taken before they were.
        slack = 0 if pa.types.is_integer(column.type) else 1e-3
        with np.errstate(all="ignore"):
            others = np.nansum(above) if total is None else total(j) - last
            if abs(others - last) <= slack * abs(last) < np.inf:
                matches.append(j)
                striking |= table.num_rows > 8 and abs(last) / 2.5 > largest
    return matches[0] if striking or len(matches) > 1 else None
