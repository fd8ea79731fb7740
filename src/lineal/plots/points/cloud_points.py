"""A scatter plot's points: rows to draw one by one, and counts in bins where rows are dense."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from lineal.arrays import Array
from lineal.plots.points.lowess import Curve, lowess

SPARSE = 2  # a cell with no more rows than this is drawn as dots

#: Quantities by name, each with a value for every row. NaN is not drawn.
Table = dict[str, Array]


class View(NamedTuple):
    x: str
    y: str
    score: str | None = None  # the rows in which this is largest get labels
    group: str | None = None  # whole numbers below `groups`, for colours
    groups: int = 1
    cells: tuple[int, int] = (144, 108)


@dataclass(frozen=True, eq=False)
class Bins:
    """A view's cells, numbered by group, then y, then x. One more takes the rows with a NaN."""

    view: View
    limits: tuple[float, float, float, float]  # left, right, bottom, top

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.view.groups, self.view.cells[1], self.view.cells[0]

    @property
    def size(self) -> int:
        return self.view.groups * self.view.cells[0] * self.view.cells[1]

    def cell_of(self, table: Table) -> Array:
        (left, right, bottom, top), (_, high, wide) = self.limits, self.shape
        cells = _bin(table[self.view.y], bottom, top, high) * wide
        cells += _bin(table[self.view.x], left, right, wide)
        if self.view.group is not None:
            cells += table[self.view.group] * (high * wide)
        return np.asarray(np.fmin(cells, self.size).astype(np.intp))


def _bin(values: Array, low: float, high: float, count: int) -> Array:
    return np.asarray(np.floor((values - low) * (count * (1 - 1e-9) / (high - low))).clip(0))


class Density(NamedTuple):
    grid: Bins
    totals: Array  # by cell: the number of rows, the sum of x, and the sum of y

    @property
    def counts(self) -> Array:
        return self.totals[0, :-1].reshape(self.grid.shape)

    def centroids(self) -> tuple[Array, Array, Array]:
        """The mean x, the mean y and the count of each cell that has any rows."""
        counts, x, y = self.totals[:, np.flatnonzero(self.totals[0, :-1])]
        return x / counts, y / counts, counts

    def around(self, x: Array, y: Array) -> Array:
        """How many rows lie within two cells of each point."""
        view, wide = self.grid.view, self.grid.shape[2]
        cells = replace(self.grid, view=view._replace(group=None)).cell_of({view.x: x, view.y: y})
        windows = sliding_window_view(np.pad(self.counts.sum(axis=0), 2), (5, 5))
        return np.asarray(windows[cells // wide, cells % wide].sum(axis=(1, 2)))

    def isolated_cells(self) -> tuple[Array, Array, Array, Array]:
        """The mean x, mean y, count and group of the crowded cells between empty ones."""
        empty = np.pad(self.counts.sum(axis=0) == 0, 1, constant_values=True)
        between = (empty[:-2, 1:-1] & empty[2:, 1:-1]) | (empty[1:-1, :-2] & empty[1:-1, 2:])
        cells = np.flatnonzero((self.counts > SPARSE) & between)
        counts, x, y = self.totals[:, cells]
        return x / counts, y / counts, counts, cells // between.size


@dataclass(frozen=True, eq=False)
class Cloud:
    """One view's points. All the clouds of a survey have the same rows in the same order."""

    x: Array
    y: Array
    labels: pd.Index[Any]
    dots: Array  # which rows to draw one by one
    marked: Array  # the rows to label, most extreme first
    count: int  # of the rows that the picture stands for
    groups: Array | None
    density: Density | None

    @property
    def is_crowded(self) -> bool:
        return self.count > int(self.dots.sum())

    def smooth(self, is_glm: bool = False) -> Curve:
        """A glm's residuals are lopsided: a robust smooth would take the rarer side for wild."""
        iterations = 0 if is_glm else 3
        if self.density is None:
            return lowess(self.x[self.dots], self.y[self.dots], iterations=iterations)
        return lowess(*self.density.centroids(), iterations=iterations)
