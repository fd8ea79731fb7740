"""Which combinations of levels a marginal mean averages over, and with what weights.

Crossed predictors take every combination. If classes are nested in schools, only the classes that
a school has are averaged within it, and then the schools count equally.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Factor
from lineal.design.evaluate import Scope
from lineal.design.values import numbers
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed
from lineal.estimators.model import Model
from lineal.inference.effects.reference_grid import Axis, ReferenceGrid
from lineal.inference.effects.typical_values import column_of


class Family(NamedTuple):
    """Axes that vary together: for each of their combinations, each one's level and a weight."""

    levels: dict[int, Array]
    weights: Array


def crossed(grid: ReferenceGrid) -> list[Family]:
    sizes = [len(axis.labels) for axis in grid.axes]
    return [Family({a: np.arange(size)}, np.ones(size)) for a, size in enumerate(sizes)]


def nested(model: Model, grid: ReferenceGrid) -> tuple[list[Family], dict[int, list[int]]]:
    """The families that the fit's rows show, and for each nested axis those it lies within."""
    varying = {a: axis for a, axis in enumerate(grid.axes) if len(axis.labels) > 1}
    if len(varying) < 2:
        return crossed(grid), {}
    seen = model.fold(partial(_combinations, varying, model.recipe.scope), _union)
    seen = seen[(seen >= 0).all(axis=1)]
    terms = [{a for v in term for a in grid.needs[v]} for term in model.design.terms.terms]
    parents: dict[int, list[int]] = {}
    counts = {a: count for a in varying if (count := seen[a].nunique()) > 1}
    for inner, outer in sorted(permutations(counts, 2), reverse=True):
        by_data = len(seen[[inner, outer]].drop_duplicates()) == counts[inner]
        with_inner = [term for term in terms if inner in term]
        by_formula = all(outer in term for term in with_inner) and any(
            outer in term and inner not in term for term in terms
        )
        if (by_data or (by_formula and with_inner)) and inner not in parents.get(outer, ()):
            parents.setdefault(inner, []).append(outer)
    linked: list[set[int]] = []
    for inner, outers in parents.items():
        joined = {inner, *outers}
        joined = joined.union(*(axes for axes in linked if axes & joined))
        linked = [*(axes for axes in linked if not axes & joined), joined]
    families = [
        _family(seen, sorted(axes, key=lambda a: (len(parents.get(a, ())), -a))) for axes in linked
    ]
    taken = {a for family in families for a in family.levels}
    return families + [alone for a, alone in enumerate(crossed(grid)) if a not in taken], parents


def _family(seen: pd.DataFrame, outermost_first: list[int]) -> Family:
    """Each axis's levels count equally within each combination of the axes outside it."""
    table = seen[outermost_first].drop_duplicates()
    weights = np.ones(len(table))
    for depth, a in enumerate(outermost_first[1:], 1):
        weights /= table.groupby(outermost_first[:depth])[a].transform("nunique").to_numpy()
    return Family({a: table[a].to_numpy() for a in outermost_first}, weights)


def _combinations(axes: dict[int, Axis], scope: Scope, block: FitBlock) -> pd.DataFrame:
    levels = {a: observed(block, _levels(axis, scope, block)) for a, axis in axes.items()}
    return pd.DataFrame(levels).drop_duplicates()


def _levels(axis: Axis, scope: Scope, block: FitBlock) -> Array:
    """Each row's place on the axis; -1 if it has none."""
    values = axis.values
    if not isinstance(values, Factor):
        return _places(numbers(values), numbers(column_of(axis.name, block, scope)))
    if axis.variable is not None:
        return _places(values.codes, block.codes[axis.variable])
    column = column_of(axis.name, block, scope)
    assert isinstance(column, Factor)
    return _places(values.codes, column.codes_among(values.labels))


def _places(values: Sequence[float] | Array, found: Array) -> Array:
    return np.asarray(pd.Index(values).get_indexer(pd.Index(found)))


def _union(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([a, b], ignore_index=True).drop_duplicates()
