"""What scatter plots need to know of any number of rows, in bounded memory.

A task gives some named quantities for each row, and a `View` plots one against another. Up to
`MOST_POINTS` rows are simply kept. Beyond that, one pass finds each view's limits and a second
counts the rows in each cell of a grid. It also keeps the rows that have a cell nearly to
themselves, so every outlying point is still drawn where it lies, and those with the top scores.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import largest, positions
from lineal.errors import LinealError, whole_number
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.model import Model
from lineal.plots.points.cloud_points import SPARSE, Bins, Cloud, Density, Table, View

MOST_POINTS = 10_000
MOST_MARKED = 50

POSITION = "position"
Task = Callable[[FitBlock], Table]


@dataclass(frozen=True, eq=False)
class Survey:
    """All the rows, or else the notable ones and a density for each view."""

    rows: Table
    labels: pd.Index[Any]
    densities: Mapping[View, Density]

    def cloud(self, view: View, marks: int = 0) -> Cloud:
        x, y = self.rows[view.x], self.rows[view.y]
        dots = np.isfinite(x) & np.isfinite(y)
        marked = np.zeros(0, dtype=int)
        if view.score is not None:
            marked = largest(np.where(dots, self.rows[view.score], np.nan), marks)
        if (density := self.densities.get(view)) is not None:
            dots &= _is_sparse(density.totals, density.grid.cell_of(self.rows))
            dots[marked] = True
        groups = None if view.group is None else self.rows[view.group].astype(int)
        count = int(dots.sum() if density is None else density.counts.sum())
        return Cloud(x, y, self.labels, dots, marked, count, groups, density)


def checked_marks(marks: object) -> int:
    return whole_number("id_n", marks, 0, MOST_MARKED)


def survey(
    model: Model,
    task: Task,
    views: Sequence[View],
    width: int = 0,
    scores: Sequence[str] = (),
    separated: bool = False,
) -> Survey:
    """`task` on the rows of positive weight. Rows with high `scores` are kept, as for a view's.

    A glm's `separated` rows have no finite linear predictor or residual, so few plots want them.
    """
    if not separated:
        require_unseparated(model)
    task = partial(_observed, task, not separated and separated_rows(model) > 0)
    if model.n <= MOST_POINTS:
        rows, densities = model.fold(task, _joined, width), {}
    else:
        names = list({name: None for view in views for name in view[:2]})
        ends = model.fold(partial(_ends, task, names), _outermost, width)
        limits = {name: _limits(-low, high) for name, (low, high) in zip(names, ends, strict=True)}
        grids = [Bins(view, (*limits[view.x], *limits[view.y])) for view in views]
        sieve = _Sieve(task, grids, {*scores, *(view.score for view in views if view.score)})
        totals, rows = model.fold(sieve.of_block, sieve.merged, width)
        densities = {g.view: Density(g, total) for g, total in zip(grids, totals, strict=True)}
    return Survey(rows, model.source.labels(rows[POSITION]), densities)


def scattered(block: FitBlock) -> Array:
    """A number from -1 to 1 for each row, always the same, to spread out a level's points."""
    return np.asarray(2 * ((positions(block) * 0.6180339887498949 + 0.5) % 1) - 1)


def separated_rows(model: Model) -> int:
    return model.separation.rows if isinstance(model, GlmModel) and model.separation else 0


def require_unseparated(model: Model) -> None:
    if separated_rows(model) == model.n:
        raise LinealError(
            "Separation fits every row exactly, so there are no residuals to draw. "
            "`plot_fit()` shows it, and `check()` says what to do."
        )


def _observed(task: Task, finite_only: bool, block: FitBlock) -> Table:
    table, kept = task(block) | {POSITION: positions(block)}, block.frame.weights
    if finite_only:
        kept = np.isfinite(block.linear_predictor[0]) * (1 if kept is None else kept)
    return table if kept is None or kept.all() else _taken(table, np.flatnonzero(kept))


def _taken(table: Table, rows: Array) -> Table:
    return {name: values.take(rows) for name, values in table.items()}


def _joined(earlier: Table, later: Table) -> Table:
    return {name: np.concatenate([values, later[name]]) for name, values in earlier.items()}


def _ends(task: Task, names: Sequence[str], block: FitBlock) -> Array:
    """Minus the least and the greatest of each quantity, so that both merge by their maximum."""
    table = task(block)
    columns = (table[name].astype(float, copy=False) for name in names)
    return np.array(
        [(-np.fmin.reduce(v, initial=np.nan), np.fmax.reduce(v, initial=np.nan)) for v in columns]
    )


def _outermost(a: Array, b: Array) -> Array:
    return np.asarray(np.fmax(a, b))


def _limits(low: float, high: float) -> tuple[float, float]:
    if np.isnan(low):
        return 0.0, 1.0
    margin = 0 if high - low > 1e-13 * abs(high) else 0.01 * abs(high) or 1
    return float(low - margin), float(high + margin)


def _is_sparse(totals: Array, cells: Array) -> Array:
    return np.asarray((totals[0].take(cells) <= SPARSE) & (cells < totals.shape[1] - 1))


_Sieved = tuple[list[Array], Table]


@dataclass(frozen=True, eq=False)
class _Sieve:
    """Counts only grow as blocks merge, so a row that is dropped would never be wanted later."""

    task: Task
    grids: Sequence[Bins]
    scores: set[str]

    def of_block(self, block: FitBlock) -> _Sieved:
        table, totals = self.task(block), []
        for i, grid in enumerate(self.grids):
            cells = table[f"cell in grid {i}"] = grid.cell_of(table)
            summed = None, table[grid.view.x], table[grid.view.y]
            totals.append(np.array([np.bincount(cells, each, grid.size + 1) for each in summed]))
        return totals, self._notable(totals, table)

    def merged(self, earlier: _Sieved, later: _Sieved) -> _Sieved:
        totals = [a + b for a, b in zip(earlier[0], later[0], strict=True)]
        return totals, self._notable(totals, _joined(earlier[1], later[1]))

    def _notable(self, totals: list[Array], table: Table) -> Table:
        keep = np.zeros(len(table[POSITION]), dtype=bool)
        for i, total in enumerate(totals):
            keep |= _is_sparse(total, table[f"cell in grid {i}"])
        for score in self.scores:
            keep[largest(table[score], MOST_MARKED)] = True
        return _taken(table, np.flatnonzero(keep))
