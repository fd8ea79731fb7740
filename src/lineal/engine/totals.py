"""The fold at the heart of a fit: each block becomes a few sums, and sums add.

A block's sums by factor level are kept under that block's own labels. Merging lines the labels
up, so levels need no pass of their own, and may first appear in the last block.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import positions_among
from lineal.design.frame import Frame, Recipe, has_missing
from lineal.design.layout import Layout
from lineal.design.levels import join_labels
from lineal.engine.levels import Labels, block_too_wide, too_wide, within_limits
from lineal.engine.panels import exact_panel, scaled
from lineal.engine.rows import Rows
from lineal.engine.screening import Tally, account, refuse_infinite
from lineal.solve import extended
from lineal.solve.accumulate import Tables, cross_products, exact_cross_products, panel_rows
from lineal.solve.cells import CellPlan

_MOST_BLOCK_ROWS, _MOST_BLOCK_VALUES = 2**19, 2**22
_SHARES = 4  # blocks come in multiples of this, so that 2 or 4 threads finish together
_EXACT_VALUES = 2**19


@dataclass(slots=True)
class Totals:
    """Extended sums of products of the panel's rows: overall, and by cell as in `Layout.tables`."""

    products: Array
    tables: Tables
    labels: Labels
    weightless: dict[int, set[str]]  # labels met in rows of weight zero: levels all the same
    tally: Tally
    longest: int  # rows in the longest block

    def is_finite(self) -> bool:
        return math.isfinite(sum(self.products[0].diagonal().tolist()))

    def used_labels(self, layout: Layout) -> Labels:
        used = {}
        for v, labels in self.labels.items():
            weights = self.tables[v,][0, layout.tables[v,].index((0, 0))].tolist()
            also = self.weightless.get(v, ())
            used[v] = tuple(x for x, w in zip(labels, weights, strict=True) if w or x in also)
        return used

    def relabelled(self, labels: Labels) -> Tables:
        """The tables with these labels, in this order."""
        tables = dict(self.tables)
        for v, wanted in labels.items():
            if wanted != self.labels[v]:
                place = positions_among(wanted, self.labels[v])
                for factors, table in tables.items():
                    if v in factors:
                        tables[factors] = _pick(table, place, 2 + factors.index(v))
        return tables


def _pick(table: Array, place: Array, axis: int) -> Array:
    """Entries along an axis, with zeros where `place` is -1."""
    if not table.shape[axis]:
        return np.zeros((*table.shape[:axis], len(place), *table.shape[axis + 1 :]))
    picked = table.take(place, axis=axis)
    picked[(slice(None),) * axis + (place < 0,)] = 0
    return picked


@lru_cache(maxsize=64)
def cell_plan(layout: Layout, counts: tuple[tuple[int, int], ...], row_bits: int) -> CellPlan:
    return CellPlan(layout.tables, dict(counts), 1 << row_bits)


@dataclass(eq=False)
class Pass:
    """One reading of the rows: about this centre, in these units, in this many slices."""

    recipe: Recipe
    layout: Layout
    centre: Array
    fail: bool  # on a missing value
    whole_table: bool
    scale: Array | None = None
    slices: int = 1
    #: Missing values show in a block's sums, so they are sought only in variables that had some.
    incomplete: frozenset[str] = frozenset()
    trend: Array | None = None  # slopes, whose share of the response is taken out before summing

    def run(self, rows: Rows) -> Totals:
        return rows.fold(
            self.block, self.merge, 0 if rows.source.is_small else self._block_rows(rows)
        )

    def block(self, frame: Frame) -> Totals:
        unseen = any(has_missing(frame.values[v]) for v in self.layout.outside_panel)
        missing, tally = account(frame, self.recipe, self.fail, None if unseen else self.incomplete)
        totals = self._sum(frame, missing, tally)
        if not totals.is_finite():
            missing, tally = account(frame, self.recipe, self.fail)
            if tally.complete < totals.tally.complete:
                self.incomplete = self.incomplete.union(tally.missing_in)
                totals = self._sum(frame, missing, tally)
            if not totals.is_finite():
                refuse_infinite(frame.complete(), self.recipe)
        return totals

    def _sum(self, frame: Frame, missing: Array | None, tally: Tally) -> Totals:
        layout = self.layout
        factors = {v: frame.factor(v) for v in layout.factors}
        crowded = bool(factors) and block_too_wide(factors, layout)
        if crowded:  # only the levels of complete rows count towards a limit
            missing, tally = account(frame, self.recipe, self.fail)
        if missing is not None and (crowded or self.slices > 1 or 2 * tally.missing > len(frame)):
            frame, missing = frame.take(np.flatnonzero(~missing)), None
            factors = {v: frame.factor(v) for v in layout.factors}
        if crowded:
            factors = within_limits(frame, layout, self.whole_table)
        codes = {v: factor.codes for v, factor in factors.items()}
        counts = {v: len(factor.labels) for v, factor in factors.items()}
        if self.slices > 1:
            panel = exact_panel(frame, layout, self.recipe.scope, self.centre, self.scale)
            sums = exact_cross_products(panel, self.slices, codes, counts, layout.tables)
        else:
            pieces = scaled(layout.pieces(frame), self.scale)
            roots = None if frame.weights is None else np.sqrt(frame.weights)
            plan = (
                cell_plan(layout, tuple(counts.items()), len(frame).bit_length())
                if factors
                else None
            )
            skip = None if missing is None else np.flatnonzero(missing)
            if skip is not None:  # those rows become zeros, so any level will do for them
                codes = {v: np.maximum(values, 0) for v, values in codes.items()}
            sums = cross_products(pieces, self.centre, roots, codes, plan, skip, self.trend)
        weightless = {}
        if tally.zero_weight:
            zero = (frame.weights == 0) & (True if missing is None else ~missing)
            for v, factor in factors.items():
                weightless[v] = set(
                    replace(factor, codes=factor.codes[zero]).without_unused().labels
                )
        labels = {v: factor.labels for v, factor in factors.items()}
        return Totals(*sums, labels, weightless, tally, len(frame))

    def merge(self, a: Totals, b: Totals) -> Totals:
        labels = {v: join_labels(a.labels[v], b.labels[v]) for v in a.labels}
        if labels != a.labels and too_wide(
            self.layout, {v: len(x) for v, x in labels.items()}, None
        ):
            in_a, in_b = a.used_labels(self.layout), b.used_labels(self.layout)
            labels = {v: join_labels(in_a[v], in_b[v]) for v in labels}
            if error := too_wide(self.layout, {v: len(x) for v, x in labels.items()}, None):
                raise error
        first, second = a.relabelled(labels), b.relabelled(labels)
        with np.errstate(all="ignore"):
            return Totals(
                extended.add(a.products, b.products),
                {factors: extended.add(table, second[factors]) for factors, table in first.items()},
                labels,
                {v: a.weightless.get(v, set()) | b.weightless.get(v, set()) for v in labels},
                a.tally + b.tally,
                max(a.longest, b.longest),
            )

    def _block_rows(self, rows: Rows) -> int:
        """Depends on the model and the data only, so that the threads cannot change the sums."""
        height, n = self.layout.height, rows.source.n_rows
        if self.slices > 1:
            least = 65_536 if self.layout.factors else 2048
            return max(least, min(16_384, _EXACT_VALUES // height))
        least = panel_rows(height)
        most = max(least, min(_MOST_BLOCK_ROWS, _MOST_BLOCK_VALUES // height))
        if n is None or n <= least:
            return most
        count = 2 if n < 8 * least else _SHARES * -(-n // (_SHARES * most))
        return -(-n // count)
