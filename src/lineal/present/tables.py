"""Tables of estimates and tests, printed as R's `printCoefmat` and `print.anova` print them."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.present import escape
from lineal.present.numbers import format_numbers, format_p_values, rounded, stars, zap_small
from lineal.present.text import Grid, Part, as_html, as_text

LEGEND = ("---", "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1")


def statistics_grid(
    rows: Sequence[str],
    headings: Sequence[str],
    values: Array,
    *,
    digits: int,
    estimates: Sequence[int] = (),
    tests: Collection[int] = (),
    zapped: Collection[int] = (),
    absent: Array,
    blank: str = "",
) -> Grid:
    """Format `values`, which has a row for each column of the table.

    The columns in `estimates` share their decimals, `tests` are rounded, and `zapped` lose what is
    negligible. A last column headed "Pr(...)" holds p-values. Cells that are `absent` (R's NA, as
    opposed to its NaN) show `blank`.
    """
    has_p = bool(headings) and headings[-1].startswith(("Pr(", "P(", "p-value"))
    test_digits = max(1, min(5, digits - 1))
    numbers: list[list[float]] = values[: len(values) - has_p].tolist()
    numbers = [zap_small(x, digits) if j in zapped else x for j, x in enumerate(numbers)]
    together = _estimates([numbers[j] for j in estimates], digits)
    shared = dict(zip(estimates, together, strict=True))
    columns = [
        shared.get(j)
        or format_numbers([rounded(v, test_digits) for v in x] if j in tests else x, digits, "NA")
        for j, x in enumerate(numbers)
    ]
    _restore_small(columns, numbers, tests, digits)
    if has_p:
        columns.append(format_p_values(values[-1], test_digits))
    for j, i in np.argwhere(np.isnan(values)):
        columns[j][i] = blank if absent[j, i] else "NaN"
    if has_p and (values[-1] < 0.1).any():
        marks = [stars(p) for p in values[-1].tolist()]
        size = max(map(len, marks))
        return Grid(rows, [*headings, ""], [*columns, [mark.ljust(size) for mark in marks]])
    return Grid(rows, headings, columns)


def _estimates(columns: list[list[float]], digits: int) -> list[list[str]]:
    """Enough decimals to give the smallest number `digits` digits."""
    flat = [x for column in columns for x in column]
    smallest = min((abs(x) for x in flat if x and math.isfinite(x)), default=1.0)
    decimals = max(1, digits - 1 - math.floor(math.log10(smallest)))
    texts = iter(format_numbers([rounded(x, decimals) for x in flat], digits, "NA"))
    return [[next(texts) for _ in column] for column in columns]


def _restore_small(
    columns: list[list[str]], numbers: list[list[float]], tests: Collection[int], digits: int
) -> None:
    """A number that is not zero must not look like zero."""
    lost = [
        (j, i)
        for j, column in enumerate(numbers)
        for i, x in enumerate(column)
        if j not in tests and x and math.isfinite(x) and not float(columns[j][i])
    ]
    texts = format_numbers([numbers[j][i] for j, i in lost], max(1, digits - 1))
    for (j, i), text in zip(lost, texts, strict=True):
        columns[j][i] = text


def legend(grid: Grid) -> Sequence[str]:
    """The key to the stars, if the grid has any."""
    return LEGEND if grid.headings and not grid.headings[-1] else ()


class PrintedTable(pd.DataFrame):
    """A DataFrame that prints its `_parts`. Whatever is derived from it is a plain DataFrame."""

    def _parts(self) -> list[Part]:
        raise NotImplementedError

    def _grid(self) -> Grid:
        """Every row, formatted."""
        raise NotImplementedError

    def to_markdown(self, *arguments: Any, **options: Any) -> Any:
        """A pipe table of the numbers as they print. With any argument, this is pandas' method."""
        if arguments or options or not self._is_numeric():
            return super().to_markdown(*arguments, **options)
        return self._grid().markdown() + "\n"

    def to_latex(self, *arguments: Any, **options: Any) -> Any:
        """A booktabs table of the numbers as they print. With any argument, this is pandas'."""
        if arguments or options or not self._is_numeric():
            return super().to_latex(*arguments, **options)
        return self._grid().latex()

    def _is_numeric(self) -> bool:
        """False once a user has added a column of text."""
        return all(dtype.kind in "fiu" for dtype in self.dtypes)

    def __repr__(self) -> str:
        return as_text(self._parts()) if self._is_numeric() else super().__repr__()

    def _repr_html_(self) -> str:
        return as_html(self._parts()) if self._is_numeric() else self.to_html()


class AnovaTable(PrintedTable):
    """A DataFrame that prints as R prints an analysis of variance, under its `heading`."""

    _metadata: ClassVar[list[str]] = ["heading"]
    heading: Sequence[str] = ()
    digits = 5

    def _grid(self) -> Grid:
        headings = [str(name) for name in self.columns]
        values = self.to_numpy(dtype=float, na_value=np.nan).T
        rows = [str(label) for label in self.index]
        tests = [j for j, name in enumerate(headings) if _is_test(name)]
        return statistics_grid(
            rows,
            headings,
            values,
            digits=self.digits,
            tests=tests,
            zapped=[j for j, name in enumerate(headings) if j not in tests and name[-2:] != "Df"],
            absent=_not_applicable(rows, headings, values),
        )

    def _parts(self) -> list[Part]:
        grid = self._grid()
        lines = [escape.terminal(line) for item in self.heading for line in item.split("\n")]
        return [*lines, grid, *legend(grid)]


def _is_test(heading: str) -> bool:
    return heading in ("F", "Cp", "Chisq") or heading[1:] == " value"


def _not_applicable(rows: list[str], headings: list[str], values: Array) -> Array:
    """Where NaN means "no such thing", and is left blank, as opposed to 0/0."""
    absent = np.isnan(values)
    if "Df" not in headings:
        return absent
    has_test = np.abs(values[headings.index("Df")]) > 0
    if rows[-1:] == ["Residuals"]:
        has_test[-1] = False
        absent[[name == "Mean Sq" for name in headings], -1] = False
    if "Res.Df" in headings and values[headings.index("Res.Df")].all():
        return absent  # nested fits that have residuals lack a test only if it makes no sense
    absent[:, has_test] = False
    return absent


def anova_table(frame: pd.DataFrame, heading: Sequence[str]) -> AnovaTable:
    """`frame` under a heading, whose items each start a line and may hold line breaks.

    >>> frame = pd.DataFrame({"Df": [1, 8], "Sum Sq": [2.5, 4]}, ["x", "Residuals"])
    >>> anova_table(frame, ["Response: y"])
    Response: y
              Df Sum Sq
    x          1    2.5
    Residuals  8    4.0
    """
    table = AnovaTable(frame)
    table.heading = list(heading)
    return table
