"""Estimated marginal means (Searle, Speed and Milliken, 1980), and their differences.

A mean is l'b, where l averages the model's rows over the reference grid. The whole grid is never
built: each term's share of l is an average over only the axes which that term depends on.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Factor, Matrix, take
from lineal.data.source import Block
from lineal.design.derivatives import Derivative
from lineal.design.frame import Variable
from lineal.design.values import categories, numbers
from lineal.errors import LinealError, listed, quoted
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import Covariance
from lineal.inference.covariance.row_variances import nonnegative
from lineal.inference.effects import nesting
from lineal.inference.effects.nesting import Family
from lineal.inference.effects.population import data_column
from lineal.inference.effects.questions import Slope, slope_of
from lineal.inference.effects.reference_grid import Axis, ReferenceGrid, reference_grid
from lineal.inference.estimability import Estimability
from lineal.inference.estimates import t_multiplier
from lineal.kernels import row_norms

MOST_CELLS = 5_000_000
_SPARSE_FROM = 200  # columns


@dataclass(frozen=True, eq=False)
class Means:
    """A row for each mean. The first of `axes` changes fastest, and the last `by` group them.

    Their covariance is scale² (root @ root.T + own @ own.T), where `own` is sparse and comes from
    a large factor; or, if robust, scale² root @ partner.T. The data determines a combination of
    the rows if it cancels their `gaps`.
    """

    axes: tuple[Axis, ...]
    by: int
    levels: Array  # (axes, means)
    centre: float
    centred: Array  # the means less `centre`, as if every one were determined
    root: Array
    partner: Array | None
    own: Any
    scale: float
    noise: float  # a robust variance below this share of the classical one is only rounding
    gaps: Array  # in units of what rounding may leave
    df: float
    is_perfect: bool
    averaged: tuple[str, ...]
    nesting: tuple[str, ...]
    interacts: bool  # whether these axes, together, interact with one that is not shown
    lopsided: tuple[str, ...] = ()  # averaged over equally, though the data is far from that

    @property
    def determined(self) -> Array:
        return np.asarray((np.abs(self.gaps) <= 1).all(axis=1))

    def table(self, level: float) -> Array:
        """Rows of means, standard errors, df and limits; NaN where not determined."""
        if self.partner is None:
            errors = row_norms(self.root)
        else:
            variances = nonnegative(np.vecdot(self.root, self.partner), 1.0)
            errors = np.sqrt(variances)
            errors[variances < self.noise * np.vecdot(self.root, self.root)] = np.nan
        if self.own is not None:
            errors = np.hypot(errors, np.sqrt(self.own.power(2).sum(axis=1)))
        means, errors = self.centred + self.centre, self.scale * errors
        margin = t_multiplier(level, self.df) * errors
        table = np.array(
            [means, errors, np.full(len(means), self.df), means - margin, means + margin]
        )
        table[:, ~self.determined] = np.nan
        return table


class _Cells(NamedTuple):
    """A family's combinations, sorted into the cells of the axes that are shown."""

    family: Family
    of: Array  # each combination's cell
    share: Array  # each combination's weight within its cell
    size: int  # the number of cells
    first: Array  # a combination for each cell


def marginal_means(
    covariance: Covariance,
    spec: Sequence[str],
    by: Sequence[str],
    at: Mapping[str, Any],
    proportional: bool = False,
    trend: str | None = None,
) -> Means:
    """With a `trend`, they are means of the derivative by that column."""
    model = covariance.model
    model.require_one_response("`emmeans`")
    grid = reference_grid(model, [*spec, *by], at)
    groups = list(dict.fromkeys(map(grid.find, by)))
    shown = [a for a in dict.fromkeys(map(grid.find, spec)) if a not in groups]
    if not shown:
        raise LinealError("`emmeans` needs a predictor that is not also in `by`.")
    slope = None if trend is None else _slope(model, grid, trend)

    def over(families: list[Family], shown: list[int], parents: Mapping[int, list[int]]) -> Means:
        if proportional:
            families = nesting.proportional(model, grid, families, [*shown, *groups])
        return _means(covariance, grid, shown, groups, families, parents, slope)

    means = over(nesting.crossed(grid), shown, {})
    if not means.determined.all():
        families, parents = nesting.nested(model, grid)
        outer = [parent for a in (*shown, *groups) for parent in parents.get(a, ())]
        shown = [a for a in dict.fromkeys([*shown, *outer]) if a not in groups]
        means = over(families, shown, parents) if parents else means
    if proportional or (slope and not means.interacts):
        return means
    return replace(means, lopsided=tuple(nesting.lopsided(model, grid, [*shown, *groups])))


def _slope(model: Model, grid: ReferenceGrid, name: str) -> Slope:
    axis, scope = grid.axes[grid.find(name)], model.recipe.scope
    users = (v for v, axes in grid.needs.items() if grid.find(name) in axes)
    if isinstance(axis.values, Factor | Matrix) or all(v in model.design.codings for v in users):
        raise LinealError(f"A trend needs a number, and {quoted(name)} does not enter as one.")
    if model.rows is None:
        return Slope(axis.name, max(1.0, float(np.abs(numbers(axis.values)).max())))
    return slope_of(axis.name, data_column(axis.name, model.rows.sample(), scope))


def _means(
    covariance: Covariance,
    grid: ReferenceGrid,
    shown: list[int],
    by: list[int],
    families: list[Family],
    parents: Mapping[int, list[int]],
    slope: Slope | None,
) -> Means:
    model, estimate, visible = covariance.model, covariance.model.estimate, [*shown, *by]
    design = model.design
    cells = [_cells(family, visible) for family in families]
    place = _product([each.size for each in cells], [grid.axes[a].name for a in visible])
    by_axis = {
        a: levels[each.first[place[f]]]
        for f, each in enumerate(cells)
        for a, levels in each.family.levels.items()
    }
    levels = np.array([by_axis[a] for a in visible])
    order = np.lexsort(levels)
    levels, place = levels[:, order], place[:, order]

    # One product gives the estimates, their covariance's root, and any gaps in what is determined.
    right = np.hstack([estimate.centred_coef, covariance.root, _null_directions(model)])
    total, own = np.zeros((len(order), right.shape[1])), None
    total += right[0] if design.intercept and not slope else 0
    for t, (term, span) in enumerate(zip(design.terms.terms, design.spans, strict=True)):
        part = _Subgrid(model, grid, cells, term)
        share, rows = part.share(t, slope), part.cells_at(place)
        if not slope and estimate.centre[span.start : span.stop].any():
            share = share - estimate.centre[span.start : span.stop]
        total += (share @ right[span.start : span.stop])[rows]
        if (by_level := covariance.level_part(share, span)) is not None:
            own = by_level[rows]
    for v in () if slope else design.terms.offsets:  # as in emmeans, a trend leaves them out
        part = _Subgrid(model, grid, cells, (v,))
        total[:, 0] += part.average(numbers(part.value(v)).ravel())[part.cells_at(place)]
    split = 1 + covariance.root.shape[1]
    names = [axis.name for axis in grid.axes]
    return Means(
        tuple(grid.axes[a] for a in visible),
        len(by),
        levels,
        0.0 if slope else float(estimate.centre[-1]) + grid.offset,
        total[:, 0],
        *covariance.with_meat(total[:, 1:split], own),
        covariance.scale,
        covariance.most_noise,
        total[:, split:] * (slope.spread if slope else 1),
        covariance.df,
        model.is_perfect,
        tuple(x.name for a, x in enumerate(grid.axes) if a not in visible and len(x.labels) > 1),
        tuple(f"{names[a]} %in% {'*'.join(names[b] for b in parents[a])}" for a in parents),
        not parents and any(_interacts(grid, term, visible) for term in design.terms.terms),
    )


def _interacts(grid: ReferenceGrid, term: Sequence[int], visible: list[int]) -> bool:
    return len(term) > 1 and {a for v in term for a in grid.needs[v]} > set(visible)


def _null_directions(model: Model) -> Array:
    """The combinations of the centred columns that vanish, over what rounding may leave of them."""
    if model.estimate.is_full_rank:
        return np.empty((model.rank, 0))
    estimability = Estimability(model)
    allowed = estimability.allowed
    return np.asarray(estimability.centred_null / np.where(allowed > 0, allowed, 1e-12))


def _cells(family: Family, visible: list[int]) -> _Cells:
    size = len(family.weights)
    keys = [levels for a, levels in family.levels.items() if a in visible]
    if not keys:
        of, first = np.zeros(size, dtype=int), np.zeros(1, dtype=int)
    elif len(family.levels) == 1:
        of = first = np.arange(size)
    else:
        _, first, of = np.unique(keys, axis=1, return_index=True, return_inverse=True)
    return _Cells(
        family, of, family.weights / np.bincount(of, family.weights)[of], len(first), first
    )


def _product(sizes: list[int], names: list[str]) -> Array:
    """Every combination of numbers below `sizes`, a column each."""
    count = math.prod(sizes)
    if count > MOST_CELLS:
        raise LinealError(
            f"{listed(names)} have {count:,} combinations; the limit is {MOST_CELLS:,}. "
            "Choose some levels with `at`."
        )
    combinations, stride = np.zeros((len(sizes), count), dtype=int), count
    for row, size in zip(combinations, sizes, strict=True):
        if size > 1:
            stride //= size
            row.reshape(-1, size, stride)[:] = np.arange(size)[:, None]
    return combinations


class _Subgrid:
    """Every combination of the axes that some variables depend on."""

    def __init__(
        self, model: Model, grid: ReferenceGrid, cells: list[_Cells], variables: Sequence[int]
    ):
        self.model, self.grid = model, grid
        axes = {a for v in variables for a in grid.needs[v]}
        self.parts = {f: c for f, c in enumerate(cells) if not axes.isdisjoint(c.family.levels)}
        sizes = [len(part.of) for part in self.parts.values()]
        rows = _product(sizes, [grid.axes[a].name for a in axes])
        self.levels: dict[int, Array] = {}
        self.cell, self.weight, self.count = np.zeros(1, dtype=int), np.ones(1), 1
        for part, chosen in zip(self.parts.values(), rows, strict=True):
            self.levels |= {a: levels[chosen] for a, levels in part.family.levels.items()}
            self.cell, self.count = (
                self.cell * part.size + part.of[chosen],
                self.count * part.size,
            )
            self.weight = self.weight * part.share[chosen]

    def cells_at(self, place: Array) -> Array:
        """The subgrid's cell for each mean."""
        cells = np.zeros(place.shape[1], dtype=int)
        for f, part in self.parts.items():
            cells = cells * part.size + place[f]
        return cells

    def average(self, values: Array) -> Array:
        return np.bincount(self.cell, self.weight * values, self.count)

    def _block(self, v: int) -> Block:
        keys, axes = self.model.recipe.scope.columns, self.grid.axes
        columns = {
            keys[axes[a].name]: take(axes[a].values, self.levels[a]) for a in self.grid.needs[v]
        }
        return Block(columns, range(len(self.weight)))

    def rate(self, v: int, slope: Slope) -> Array:
        """A numeric variable's derivative."""
        recipe = self.model.recipe
        with np.errstate(all="ignore"):
            return Derivative(*slope, self._block(v), recipe.scope).of(recipe.terms.variables[v])

    def value(self, v: int) -> Variable:
        for a in self.grid.needs[v]:
            if self.grid.axes[a].variable == v:
                return categories(take(self.grid.axes[a].values, self.levels[a]))
        node = self.model.recipe.terms.variables[v]
        with np.errstate(all="ignore"):
            value = self.model.recipe.column(node, self._block(v))
        coding = self.model.design.codings.get(v)
        if coding is None:
            usable = np.isfinite(numbers(value)).all()
        else:
            usable = categories(value).codes_among(coding.levels).min() >= 0
        if not usable:
            names = listed(self.grid.axes[a].name for a in self.grid.needs[v])
            raise LinealError(
                f"{quoted(node.text)} has no value that the fit can use at the grid's {names}. "
                "Choose values with `at`."
            )
        return value

    def share(self, t: int, slope: Slope | None) -> Any:
        """Each cell's average of term t's columns, or their slopes; sparse if many indicators."""
        design, size = self.model.design, len(self.weight)
        layout, covariates = design.layout.by_term[t], self.weight[None]
        rates = np.zeros_like(covariates)
        for v in layout.numerics:
            values = np.atleast_2d(numbers(self.value(v)))[:, None]
            if slope:  # the product rule
                own = np.atleast_2d(self.rate(v, slope))[:, None]
                rates = (values * rates + own * covariates).reshape(-1, size)
            covariates = (values * covariates).reshape(-1, size)
        covariates = rates if slope else covariates
        term = design.coded_terms.get(t)
        columns, width = np.arange(len(covariates))[:, None], len(covariates)
        if term is not None:
            codes = (
                categories(self.value(v)).codes_among(design.codings[v].levels)
                for v in layout.factors
            )
            columns, width = term.position[(columns, *codes)], term.raw_width
        slots = (self.cell * (width + 1) + columns + 1).ravel()  # a baseline's goes first
        if width >= _SPARSE_FROM and term is not None and term.mix is None and not layout.numerics:
            from scipy import sparse

            places = np.divmod(slots, width + 1)
            return sparse.csr_array((covariates[0], places), (self.count, width + 1))[:, 1:]
        raw = np.bincount(slots, covariates.ravel(), self.count * (width + 1))
        raw = raw.reshape(self.count, width + 1)[:, 1:]
        return raw if term is None or term.mix is None else raw @ term.mix
