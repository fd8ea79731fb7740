"""What some columns explain beyond others: the extra sum of squares, without reading a row.

It is the difference of two residual sums of squares, but is not computed as one, since a small
difference of large sums has few digits. It is the squared length of the columns' *effects*: the
response's coordinates along what is left of them after the other columns are taken out.
Sums of squares are carried as their roots, which stay finite in any units.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from lineal.arrays import Array
from lineal.design.design import Design
from lineal.engine.labels import labels
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.estimates import f_p_value
from lineal.kernels import row_norms
from lineal.solve.gram import Gram
from lineal.solve.solution import Solution, pick, solve


class Extra(NamedTuple):
    df: int
    norm: float  # the root of the sum of squares

    @classmethod
    def of(cls, effects: Array) -> Extra:
        return cls(len(effects), math.hypot(*effects.tolist()))


def columns_of(design: Design, terms: Iterable[int], intercept: bool = True) -> Array:
    """The columns of these terms, after the intercept if there is one and it is wanted."""
    first = np.arange(int(intercept and design.intercept))
    spans = (design.spans[t] for t in terms)
    return np.concatenate([first, *(np.arange(span.start, span.stop) for span in spans)])


def is_well_conditioned(model: LinearModel) -> bool:
    """Whether float64 was enough for the cross-products, and so is for what follows from them."""
    return model.gram.slices == 1


class Columns(NamedTuple):
    """Columns to choose from: their cross-products, and the rank rule's tolerances."""

    gram: Gram
    tolerances: Array | float

    @classmethod
    def of(cls, model: LinearModel) -> Columns:
        """Independent columns stay so in any order, whatever a tolerance would say."""
        return cls(model.gram, 0.0 if model.rank == model.design.width else model.tolerances)

    def select(self, columns: Array) -> Columns:
        return Columns(self.gram.select(columns), pick(self.tolerances, columns))

    def solve(self) -> Solution:
        return solve(self.gram, self.tolerances)

    def extra(self, base: Array, added: Array) -> tuple[Extra, Solution]:
        """What `added` explain beyond `base`, and the solution on both."""
        both = self.select(np.concatenate([base, added])).solve()
        last = len(base) + np.flatnonzero(both.kept[len(base) :])
        if both.triangle is not None:
            return Extra.of(both.triangle[both.rank - len(last) :, -1]), both
        if _any_absorbed(both, last):
            return _difference(self.select(base).solve(), both), both
        return Extra.of(last_effects(both, last)), both


def extra(model: LinearModel, base: Array, added: Array) -> Extra:
    """What the columns `added` explain beyond the columns `base`, the rest being left out."""
    is_whole = len(base) + len(added) == model.design.width == model.rank
    is_safe = len(added) == 1 or is_well_conditioned(model)
    if is_whole and is_safe and not _any_absorbed(model.solution, added):
        return Extra.of(last_effects(model.solution, added))
    columns = Columns.of(model)
    found, both = columns.extra(base, added)
    if model.rank < model.design.width:
        # In another order, a column that was only nearly dependent may not be aliased. As in R,
        # the larger model is the one in the formula's order.
        own = np.sort(np.concatenate([base, added]))
        large = model.solution if len(own) == model.design.width else columns.select(own).solve()
        if large.rank != both.rank or both.digits < large.digits / 2:
            return _difference(columns.select(base).solve(), large)
    return found


def _any_absorbed(solution: Solution, columns: Array) -> bool:
    return solution.diagonal is not None and bool(solution.diagonal[columns].any())


def last_effects(solution: Solution, columns: Array) -> Array:
    """The effects of kept columns, had they come last, in this order. None may be absorbed."""
    root = solution.uncentre(solution.root) if 0 in columns else solution.root
    return effects_of(solution.coef[columns, 0], root[columns])


def effects_of(coef: Array, root: Array) -> Array:
    """U^-1 coef, where UU' = root @ root.T is their covariance and U is upper triangular."""
    if not len(coef):
        return coef
    r = lapack.dgeqrf(root[::-1, ::-1].T)[0][: len(coef)]
    return np.asarray(lapack.dtrtrs(r, coef[::-1], trans=1)[0][::-1])


def _difference(small: Solution, large: Solution) -> Extra:
    """Where there are no effects. What a large factor explains is never a sliver of both sums."""
    more, less = min(
        (float(small.residual_norm[0]), float(large.residual_norm[0])),
        (float(large.explained_norm[0]), float(small.explained_norm[0])),
    )
    df = large.rank - small.rank
    return Extra(df, math.sqrt(max(0.0, more - less)) * math.sqrt(more + less) if df else 0.0)


def deletions(model: LinearModel, terms: Sequence[int]) -> list[Extra]:
    """What each of these terms explains beyond all the others."""
    design, solution = model.design, model.solution
    alone = None
    if model.rank == design.width:  # a single column's effect is its t value times sigma
        with np.errstate(all="ignore"):
            alone = (np.abs(solution.centred_coef[:, 0]) / row_norms(solution.root)).tolist()

    def deletion(span: range) -> Extra:
        if alone is not None and len(span) == 1:
            return Extra(1, alone[span.start])
        others = np.concatenate([np.arange(span.start), np.arange(span.stop, design.width)])
        return extra(model, others, np.arange(span.start, span.stop))

    return [deletion(design.spans[t]) for t in terms]


def f_tests(df: Array, norms: Array, residual_df: Array | int, residual: Array | float) -> Array:
    """Rows of F and p. NaN where nothing is tested, or nothing is left to test it against."""
    with np.errstate(all="ignore"):
        f = (norms / residual) ** 2 * residual_df / df
    f[(df == 0) | (residual == 0) | (residual_df == 0)] = np.nan
    return np.array([f, f_p_value(f, df, residual_df)])


def squared(norms: Array) -> Array:
    with np.errstate(over="ignore"):
        return norms * norms


def as_frame(columns: Mapping[str, Array], rows: Sequence[str]) -> pd.DataFrame:
    values = np.array(list(columns.values()), dtype=float).T
    return pd.DataFrame(values, labels(rows), labels(tuple(columns)), copy=False)
