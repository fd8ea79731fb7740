"""Rows that a glm with fixed effects predicts without error, so that some estimate is infinite.

They tell nothing of the finite estimates, which are those of the fit without them.

With two effects they can be found before the fit. Raise a worker's effect and lower a firm's: a row
with both is unchanged. A row of the worker's at another firm rises, which does no harm only if its
outcome is already the highest. So each row ties its worker to its firm in one direction or in both,
and it is separated unless the ties lead round from each to the other.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.design.frame import Frame
from lineal.engine.by_block import add_each
from lineal.estimators.panel.census import Needs
from lineal.estimators.panel.pair_sums import PairSums
from lineal.estimators.panel.recipe import PanelRows
from lineal.solve.connected import Groups, Pair, find_circuits


def separated_by_pairs(rows: PanelRows, needs: Needs, n: int) -> Array:
    """Their positions. `needs` tells which rows are above the least outcome, and below the most."""
    sizes = rows.recipe.sizes
    if not (pairs := list(itertools.combinations(sizes, 2))):
        return np.empty(0, dtype=int)
    ties = (each.total() for each in rows.fold(partial(_ties, sizes, needs, n), add_each))
    circuits = {pair: find_circuits(next(ties), next(ties)) for pair in pairs}
    circuits = {pair: found for pair, found in circuits.items() if found.number > 1}
    return positions_where(rows, partial(_between, circuits)) if circuits else np.empty(0, int)


def _ties(sizes: dict[int, int], needs: Needs, n: int, frame: Frame) -> tuple[PairSums, ...]:
    frame = frame.complete()
    used = np.ones(len(frame), dtype=bool) if frame.weights is None else frame.weights > 0
    directions = [*(needs(frame) & used), used][:2]  # a count is never at its most
    return tuple(
        PairSums.of(
            (sizes[a], sizes[b]), n, frame.factor(a).codes[tied], frame.factor(b).codes[tied], None
        )
        for a, b in itertools.combinations(sizes, 2)
        for tied in directions
    )


def _between(circuits: dict[Pair, Groups], frame: Frame) -> Array:
    apart = [
        found.of_rows[frame.factor(a).codes] != found.of_columns[frame.factor(b).codes]
        for (a, b), found in circuits.items()
    ]
    return np.asarray(np.any(apart, axis=0))


def positions_where(rows: PanelRows, test: Callable[[Frame], Array]) -> Array:
    """Of the complete rows of positive weight that pass the `test`."""
    return np.concatenate(rows.fold(partial(_positions_where, test), list.__add__))


def _positions_where(test: Callable[[Frame], Array], frame: Frame) -> list[Array]:
    frame = frame.complete()
    found = np.flatnonzero(
        test(frame) if frame.weights is None else test(frame) & (frame.weights > 0)
    )
    return [frame.block.positions_of(frame.block_rows(found))] if len(found) else [found]


def without(rows: PanelRows, positions: Array) -> PanelRows:
    separated = np.union1d(rows.recipe.separated, positions)
    return PanelRows(rows.source, replace(rows.recipe, separated=separated))
