"""Rows of totals, which would be fitted as if they were data."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pyarrow as pa

from lineal.data.files.layout import is_filled
from lineal.data.files.records import Row

#: A row of totals is looked for among this many at the end.
LAST_ROWS = 5

_TOTAL = re.compile(
    r"(?P<sure>(?:grand |overall )?total(?:s|e|es|en|t)?|totaal|gesamt(?:summe|ergebnis)?|summe"
    r"|total g[eé]n[eé]ral|итого|всего|合計|合计|总计)|(?P<partial>sub[ -]?totals?)"
    r"|sum|mean|average|avg|median|overall|all",
    re.IGNORECASE,
)


def labelled_totals(rows: list[Row]) -> tuple[int, str] | None:
    """The position and label of a row that calls itself a total, unless that is a real level."""
    for i in [*range(max(1, len(rows) - LAST_ROWS), len(rows)), 0][: len(rows)]:
        cells = rows[i].cells
        for j, cell in enumerate(cells):
            found = isinstance(cell, str) and _TOTAL.fullmatch(cell.strip(" :*"))
            if not found:
                continue
            others = [row.cells for row in rows if row is not rows[i]]
            recurs = any(j < len(other) and other[j] == cell for other in others)
            fills = sorted(sum(map(is_filled, other)) for other in others)
            has_gaps = bool(fills) and sum(map(is_filled, cells)) < fills[len(fills) // 2]
            leads = not any(map(is_filled, cells[:j]))
            is_total = (leads or has_gaps) if found["sure"] else (leads and has_gaps)
            if found["partial"] or (is_total and not recurs):
                return i, cell.strip()
    return None


def column_ending_in_its_sum(table: Any) -> int | None:
    """A column whose last value is the sum of those above it, beyond what chance explains."""
    matches, striking = [], False
    for j, column in enumerate(table.columns if table.num_rows > 4 else []):
        if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
            continue
        values = np.asarray(column.to_numpy(), dtype=float)
        last, above = values[-1], values[:-1]
        if not abs(last) > abs(values[-2]) and values[-2] == values[-2]:
            continue
        with np.errstate(all="ignore"):
            total = np.nansum(above)
            largest = np.fmax.reduce(np.abs(above))
            # A sum of fractions may have been rounded, or taken before they were.
            slack = 0 if pa.types.is_integer(column.type) else 1e-3
            if abs(last) > largest and abs(total - last) <= slack * abs(last):
                matches.append(j)
                striking |= table.num_rows > 8 and abs(last) > 2.5 * largest
    return matches[0] if striking or len(matches) > 1 else None
