"""The cross-products of what the fixed effects leave of some columns.

One pass, a *sweep*, takes the columns' cross-products, their sums by level and the tables of
weights. The effects follow from the sums and the tables, and so does their share of the
cross-products, which is subtracted. If that leaves little of a column, the subtraction has cost
digits; then another sweep takes the effects out of each row first, and corrects them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.design.frame import Frame
from lineal.engine.blocks import block_rows
from lineal.engine.by_block import add_each
from lineal.engine.grouping import GroupSums
from lineal.engine.screening import Tally, refuse_infinite
from lineal.errors import DataError
from lineal.estimators.panel.columns import Columns
from lineal.estimators.panel.pair_sums import PairSums, in_floats
from lineal.estimators.panel.recipe import PanelRecipe, PanelRows
from lineal.kernels import self_product
from lineal.solve import extended
from lineal.solve.effects import EffectSolver, Identification
from lineal.solve.gram import Gram
from lineal.solve.ladder import FEW_ROWS

#: From some columns and a complete frame: their panel, its weights, and anything else to add up.
Work = Callable[[Columns, Frame], tuple[Array, Array | None, Any]]

#: What the effects leave of a column is rounding below these shares of its norm about zero, and
#: about its mean.
_ROUNDING, _UNSOLVED = 1e-13, 1e-11
_TOLERANCE, _FINE_TOLERANCE = 1e-12, 1e-14  # of the effects, as shares of a column's norm
_MOST_LOSS = 100, 10_000  # of a sum of squares in one sweep, with few rows and with many
_MOST_SWEEPS = 4


def as_they_are(columns: Columns, frame: Frame) -> tuple[Array, Array | None, Any]:
    return columns.demean(frame, columns.centred(frame)), frame.weights, 0


class Sums(NamedTuple):
    products: Array  # extended, of the panel's rows
    by_level: tuple[GroupSums, ...]
    tables: tuple[PairSums, ...]
    also: Any

    def merged(self, other: Sums) -> Sums:
        return Sums(
            extended.add(self.products, other.products),
            add_each(self.by_level, other.by_level),
            add_each(self.tables, other.tables),
            self.also + other.also,
        )


@dataclass(frozen=True, eq=False)
class Within:
    """Columns with the effects taken out, and their cross-products."""

    columns: Columns
    products: Array  # extended
    raw: Array  # of the ones and the columns, before any effect was taken out
    before: Array  # the columns' sums of squares at the start of the last sweep
    slices: int = 1

    @property
    def spreads(self) -> Array:
        """The columns' norms about their means."""
        squares = self.raw.diagonal()[1:] - self.raw[0, 1:] ** 2 / self.raw[0, 0]
        return np.asarray(np.sqrt(np.maximum(squares, 0)))

    @property
    def sizes(self) -> Array:
        """Roughly, their norms about zero."""
        centres = self.columns.centre * np.sqrt(self.raw[0, 0])
        return np.asarray(np.hypot(np.sqrt(self.raw.diagonal()[1:]), centres))

    @property
    def least(self) -> Array:
        """For each column, the norm below which what is left of it is only rounding."""
        least = np.maximum(_ROUNDING * self.sizes, _UNSOLVED * self.spreads)
        least[-1] = 4 * EPSILON * self.sizes[-1] + _ROUNDING * self.spreads[-1]
        return np.asarray(least)

    @property
    def loss(self) -> float:
        """The most by which the last sweep shrank a sum of squares."""
        after = np.maximum(extended.rounded(self.products).diagonal(), self.least**2)
        return float((self.before / np.where(after > 0, after, 1)).max(initial=1))

    def gram(self, n: int, least: Array) -> Gram:
        """In which columns no longer than `least` are zero."""
        left = extended.rounded(self.products).diagonal() > least**2
        noise = extended.precision(self.slices, min(n, 2**16)) * self.loss
        products = self.products * left * left[:, None]
        return Gram(products, np.zeros(len(left)), None, 1, False, n, self.slices, noise)


class Sweeper:
    """Sweeps over one set of rows. It keeps the solver of the weights that it last saw."""

    def __init__(self, rows: PanelRows, tally: Tally) -> None:
        self.rows, self.tally = rows, tally
        self.solver: EffectSolver | None = None
        self.identification: Identification | None = None

    def add_up(self, columns: Columns, work: Work, new_weights: bool, slices: int = 1) -> Sums:
        task = _Sweep(self.rows.recipe, partial(work, columns), self.tally, new_weights, slices)
        size = block_rows(len(columns.centre) * slices // 4)
        return self.rows.fold(task, Sums.merged, size if slices > 1 else 2 * size)

    def reweigh(self, columns: Columns, work: Work) -> Sums:
        """The sums under weights that the solver has not seen."""
        self.solver = None
        sums = self.add_up(columns, work, new_weights=True)
        if not sums.by_level or not np.isfinite(sums.products).all():
            return sums
        by_level = tuple(each.summed_up() for each in sums.by_level)
        tables = [each.total() for each in sums.tables]
        sums = sums._replace(by_level=by_level, tables=())
        pairs = itertools.combinations(range(len(by_level)), 2)
        weights = [each.total()[0].copy() for each in by_level]
        self.solver = EffectSolver(
            weights, dict(zip(pairs, map(in_floats, tables), strict=True)), self.identification
        )
        self.identification = self.solver.identification
        return sums

    def first(self, columns: Columns, work: Work) -> Sums:
        """As `reweigh`, and the effects' degrees of freedom are counted."""
        sums = self.reweigh(columns, work)
        known, is_weighted = (
            self.identification,
            work is not as_they_are or self.tally.common_weight == 0,
        )
        if known is not None and known.probed and is_weighted:
            # Very unequal weights can pass for a dependence, so look again without them.
            self.identification = None
            self.reweigh(columns, _counting)
            sums = self.reweigh(columns, work)
        return sums

    def take_out(
        self, columns: Columns, sums: Sums, tolerance: Array | float, last: Within | None = None
    ) -> Within:
        """Solve for the effects of the columns that were summed."""
        raw, products = extended.rounded(sums.products), sums.products[:, 1:, 1:]
        squares = raw.diagonal()[1:]
        if not np.isfinite(raw).all() or (squares[raw[0, 1:] != 0] < 1e-290).any():
            raise DataError(
                "The weights or the columns are too large or too small for floating-point "
                "numbers. Express them in other units."
            )
        if self.solver is not None:
            by_level = [np.ascontiguousarray(each.total()[1:].T) for each in sums.by_level]
            effects, explained = self.solver.solve(by_level, squares * tolerance**2)
            tables = (np.ascontiguousarray(each.T) for each in effects)
            columns = columns.less(dict(zip(self.rows.recipe.sizes, tables, strict=True)))
            products = extended.add(products, -explained[None])
        return Within(columns, products, last.raw if last else raw, squares)

    def refined(self, within: Within, work: Work, slices: int = 1) -> Within:
        """One more sweep, under the same weights."""
        sums = self.add_up(within.columns, work, False, slices)
        return replace(self.take_out(within.columns, sums, _FINE_TOLERANCE, within), slices=slices)

    def precise(self, columns: Columns, sums: Sums, work: Work) -> Within:
        """From a first sweep, with as many more as it takes to keep the digits."""
        within = self.take_out(columns, sums, _TOLERANCE)
        for _ in range(_MOST_SWEEPS):
            if self.solver is None or within.loss <= _MOST_LOSS[self.tally.n > FEW_ROWS]:
                break
            within = self.refined(within, work)
        return within


def _counting(_: Columns, frame: Frame) -> tuple[Array, Array | None, Any]:
    return np.ones((1, len(frame))), None if frame.weights is None else np.sign(frame.weights), 0


@dataclass(frozen=True, eq=False)
class _Sweep:
    recipe: PanelRecipe
    work: Callable[[Frame], tuple[Array, Array | None, Any]]
    tally: Tally
    with_tables: bool
    slices: int

    def __call__(self, frame: Frame) -> Sums:
        frame = frame.complete() if self.tally.missing else frame
        panel, weights, also = self.work(frame)
        rooted = panel if weights is None else panel * np.sqrt(weights)
        if self.slices > 1:
            cut = extended.cut(rooted[None], self.slices)
            products = extended.sliced_product(cut, cut)
        else:
            products = self_product(rooted)[None]
        if not np.isfinite(products).all():
            refuse_infinite(frame, self.recipe)
        sizes = self.recipe.sizes
        if weights is not None and sizes:
            panel = np.multiply(panel, weights, out=rooted)
        codes = {v: frame.factor(v).codes for v in sizes}
        tables = (
            PairSums.of((sizes[a], sizes[b]), self.tally.n, codes[a], codes[b], weights)
            for a, b in (itertools.combinations(sizes, 2) if self.with_tables else ())
        )
        by_level = (GroupSums.of(size, codes[v], panel) for v, size in sizes.items())
        return Sums(products, tuple(by_level), tuple(tables), also)
