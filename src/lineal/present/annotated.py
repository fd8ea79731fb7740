"""A DataFrame that prints with a few lines above and below it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

import pandas as pd

from lineal.present import escape
from lineal.present.numbers import format_fixed, format_numbers
from lineal.present.tables import PrintedTable
from lineal.present.text import Grid, Part, as_text

_MOST_ROWS = 200
_ENDS = 10  # rows shown at each end of a longer table


class AnnotatedTable(PrintedTable):
    """Numbers in R's formats, between a `heading` and `notes`."""

    _metadata: ClassVar[list[str]] = ["heading", "notes", "digits"]
    heading: Sequence[str] = ()
    notes: Sequence[str] = ()
    digits: int = 5

    def _cells(self, name: str, values: list[float]) -> list[str]:
        if name == "p_value":
            return ["<0.0001" if p < 1e-4 else format_fixed(p, 4) for p in values]
        if name in ("t_ratio", "statistic", "p adj"):
            return [format_fixed(x, 7 if name == "p adj" else 3) for x in values]
        if name == "rstudent":
            return format_numbers(values, 7)
        if name == "Bonferroni p":  # a bound above 1 says nothing
            return format_numbers([p if p <= 1 else math.nan for p in values], self.digits, "NA")
        return format_numbers(values, self.digits)

    def _grid(self, shown: pd.DataFrame | None = None) -> Grid:
        shown = self if shown is None else shown
        split = isinstance(self.index, pd.MultiIndex)
        rows = [" | ".join(map(str, key)) if split else str(key) for key in shown.index]
        headings = [str(name) for name in self.columns]
        columns = list(map(self._cells, headings, shown.to_numpy(dtype=float).T.tolist()))
        return self._abridged(Grid(rows, headings, columns))

    def _abridged(self, grid: Grid) -> Grid:
        """With dots in the middle, if the grid has only the table's ends."""
        if len(grid.rows) == len(self):
            return grid
        rows, *columns = ([*x[:_ENDS], "...", *x[_ENDS:]] for x in (grid.rows, *grid.columns))
        return grid._replace(rows=rows, columns=columns)

    def _parts(self) -> list[Part]:
        is_long = len(self) > _MOST_ROWS
        shown = self.iloc[[*range(_ENDS), *range(-_ENDS, 0)]] if is_long else self
        notes = [f"{len(self):,} rows in all"] * is_long + list(self.notes)
        return [
            *map(escape.terminal, self.heading),
            self._grid(shown),
            *map(escape.terminal, ["", *notes] if notes else []),
        ]

    def _is_numeric(self) -> bool:
        return not self.empty and all(dtype.kind == "f" for dtype in self.dtypes)


def limits_text(limits: pd.DataFrame) -> str:
    """The table of `confint`, as R prints it."""
    table = AnnotatedTable(limits)
    table.digits = 7
    return as_text(["Confidence intervals:", table._grid(), ""])
