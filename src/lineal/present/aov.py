"""An analysis of variance and its summary, as R prints those of `aov`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from lineal.errors import quoted, suggestion
from lineal.inference.linear.anova import Sums, sums_frame
from lineal.inference.linear.extra_squares import Extra
from lineal.inference.linear.strata import Stratum
from lineal.present import escape
from lineal.present.numbers import format_numbers, zap_small
from lineal.present.tables import AnovaTable
from lineal.present.text import Grid, Part, Printed, pad_right


class AovTable(AnovaTable):
    """Shorter than `anova`'s table, and with its notes below."""

    _metadata = ["heading", "notes", "margin", "digits"]  # noqa: RUF012
    notes: tuple[str, ...] = ()
    margin = 0

    def _grid(self) -> Grid:
        """Balanced data often gives exact ties, such as 33.135. They round up, by any route."""
        nudged = AnovaTable(self * [1 + 1e-13 * str(name).endswith("Sq") for name in self.columns])
        nudged.digits = self.digits
        return nudged._grid()

    def _parts(self) -> list[Part]:
        grid, *legend = super()._parts()
        assert isinstance(grid, Grid)
        rows = [pad_right(label, self.margin) for label in grid.rows]
        return [grid._replace(rows=rows), *legend, *self.notes]


def _table(sums: Sums, residual: Extra) -> AovTable:
    frame = sums_frame(sums, residual, 1)
    return AovTable(frame if residual.df else frame.iloc[:-1, :3])


class Tables(Printed, Mapping[str, "AovTable | Tables"]):
    """A table for each stratum or response, by its name or by R's, such as `"Error: block"`."""

    def __init__(self, tables: Mapping[str, AovTable | Tables], by_response: bool = False) -> None:
        self._tables, self._by_response = tables, by_response

    def _parts(self) -> list[Part]:
        parts: list[Part] = []
        for name, table in self._tables.items():
            name = escape.terminal(name)
            if self._by_response:
                parts += [f" Response {name} :", *table._parts(), ""]
            else:
                parts += ["", f"Error: {name}", *table._parts()]
        return parts

    def __getitem__(self, name: str) -> AovTable | Tables:
        for known, table in self._tables.items():
            if name in (known, f"Error: {known}"):
                return table
        raise KeyError(f"There is no table {quoted(name)}. {suggestion(name, self._tables)}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)


def stratum_summary(stratum: Stratum, responses: list[str], margin: int = 0) -> AovTable | Tables:
    """`margin` is the least width of the rows' labels."""
    tables = list(map(_table, stratum.sums, stratum.residuals))
    for table in tables:
        table.margin, table.digits = margin, 4 if len(tables) == 1 else 5
    if len(tables) == 1:
        return tables[0]
    return Tables(dict(zip(responses, tables, strict=True)), by_response=True)


def stratum_parts(stratum: Stratum, responses: list[str]) -> list[Part]:
    """The sums of squares side by side, and what can be estimated."""
    df = stratum.residuals[0].df
    pairs = zip(stratum.sums, stratum.residuals, strict=True)
    rows = [dict(sums) | ({"Residuals": residual} if df else {}) for sums, residual in pairs]
    squares = [x.norm * x.norm for row in rows for x in row.values()]
    squares = zap_small(squares, 7) if stratum.sums[0] else squares
    count = len(rows[0])
    starts = range(0, len(squares), count)
    cells = [cell for start in starts for cell in format_numbers(squares[start : start + count])]
    columns = [[*cells[j::count], str(x.df)] for j, x in enumerate(rows[0].values())]
    names = ["Sum of Squares"] if len(rows) == 1 else responses
    parts: list[Part] = ["Terms:", Grid([*names, "Deg. of Freedom"], list(rows[0]), columns), ""]
    if df:
        sigmas = (format_numbers([x.norm / math.sqrt(df)])[0] for x in stratum.residuals)
        parts.append(f"Residual standard error{'s' * (len(rows) > 1)}: {' '.join(sigmas)}")
    if stratum.sums[0]:
        if aliased := stratum.columns - stratum.rank:
            parts.append(f"{aliased} out of {stratum.columns} effects not estimable")
        verdict = "are balanced" if stratum.is_balanced else "may be unbalanced"
        parts.append(f"Estimated effects {verdict}")
    return parts
