"""Which combinations of levels a marginal mean averages over, and with what weights.

Crossed predictors take every combination. If classes are nested in schools, only the classes that
a school has are averaged within it, and then the schools count equally.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Factor
from lineal.design.design import Design
from lineal.design.evaluate import Scope
from lineal.design.values import categories, numbers
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed
from lineal.errors import LinealError
from lineal.estimators.model import Model
from lineal.formula.tree import Name
from lineal.inference.effects.reference_grid import Axis, ReferenceGrid
from lineal.inference.effects.typical_values import column_of

_FAR_FROM_EQUAL = 0.2  # the share of the rows that would have to change level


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
    seen = _seen(_tally(model, varying), varying)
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


def proportional(
    model: Model, grid: ReferenceGrid, families: list[Family], visible: Sequence[int]
) -> list[Family]:
    """The families, with what is averaged over counting as it does in the fit's weighted rows."""
    varying = {a: axis for a, axis in enumerate(grid.axes) if len(axis.labels) > 1}
    if varying.keys() <= set(visible):
        return families
    tally = _tally(model, varying)
    seen = _seen(tally, varying)
    # Values given in `at` need not be the data's, and then they count equally.
    tallied = [a for a, x in varying.items() if isinstance(x.values, Factor) or seen[a].min() >= 0]
    tally = tally[(seen[tallied] >= 0).all(axis=1).to_numpy()]
    groups = [list(family.levels) for family in families if len(family.levels) > 1]
    groups = [axes for axes in groups if set(axes) <= set(tallied)]
    taken = {a for family in families if len(family.levels) > 1 for a in family.levels}
    groups.append([a for a in tallied if a not in taken and a not in visible])
    weighted = []
    for axes in filter(None, groups):
        sums = tally.groupby(level=[list(varying).index(a) for a in axes]).sum()
        levels = {a: sums.index.get_level_values(j).to_numpy() for j, a in enumerate(axes)}
        weighted.append(Family(levels, sums.to_numpy()))
    return weighted + [
        x for x in families if not any(x.levels.keys() & set(axes) for axes in groups)
    ]


def lopsided(model: Model, grid: ReferenceGrid, visible: Sequence[int]) -> list[str]:
    """The predictors averaged over whose levels have far from equal shares of the rows."""
    design, alone = model.design, {}
    for t, (v, *others) in enumerate(design.terms.terms):
        if not others and len(grid.needs[v]) == 1 and (a := grid.needs[v][0]) not in visible:
            is_plain = grid.axes[a].variable == v or isinstance(design.terms.variables[v], Name)
            if is_plain and len(grid.axes[a].labels) > 1:
                alone[a] = t
    if not alone or (model.rows is None and model.is_weighted):
        return []
    with suppress(LinealError):  # least squares has these in its sums; other fits need their rows
        means = model.column_means() + model.estimate.centre[: design.width]
        shares = {a: _shares(design, t, grid.axes[a], means) for a, t in alone.items()}
        return [
            grid.axes[a].name
            for a, x in shares.items()
            if x.min() > -1e-9 and np.abs(x / x.sum() - 1 / len(x)).sum() / 2 > _FAR_FROM_EQUAL
        ]
    return []


def _shares(design: Design, t: int, axis: Axis, means: Array) -> Array:
    """Of an axis's levels, from the means of the columns of its own term."""
    means, term = means[design.spans[t].start : design.spans[t].stop], design.coded_terms.get(t)
    if term is None:  # a number with two values
        values = numbers(axis.values)
        share = (means[0] - values[0]) / (values[-1] - values[0] or 1)
        return np.array([1 - share, share]) if len(values) == 2 else np.ones(1)
    if term.mix is None:
        shares = np.append(means, 1 - means.sum())[term.position[0]]
    else:
        shares = np.linalg.lstsq(np.c_[term.mix, np.ones(len(term.mix))].T, np.append(means, 1))[0]
    levels = design.codings[term.layout.factors[0]].levels
    return np.asarray(shares[categories(axis.values).codes_among(levels)])


def _tally(model: Model, axes: dict[int, Axis]) -> pd.Series[float]:
    """The weight of each combination of levels that the rows have."""
    return model.fold(partial(_combinations, axes, model.recipe.scope), _union)


def _seen(tally: pd.Series[float], axes: dict[int, Axis]) -> pd.DataFrame:
    return tally.index.to_frame(index=False).set_axis(list(axes), axis=1)


def _combinations(axes: dict[int, Axis], scope: Scope, block: FitBlock) -> pd.Series[float]:
    keys = [observed(block, _levels(axis, scope, block)) for axis in axes.values()]
    weights = np.ones(len(block)) if block.frame.weights is None else block.frame.weights
    return pd.Series(observed(block, weights)).groupby(keys, sort=False).sum()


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


def _union(a: pd.Series[float], b: pd.Series[float]) -> pd.Series[float]:
    return pd.concat([a, b]).groupby(level=list(range(a.index.nlevels)), sort=False).sum()
