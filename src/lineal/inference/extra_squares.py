"""What some columns explain beyond others: the extra sum of squares, without reading a row.

It is the difference of two residual sums of squares, but is not computed as one, since a small
difference of large sums has few digits. It is the squared length of the columns' *effects*: the
response's coordinates along what is left of them after the other columns are taken out.
Sums of squares are carried as their roots, which stay finite in any units.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lineal.arrays import Array
from lineal.core.model import Model
from lineal.design.design import Design
from lineal.inference.covariance import row_norms
from lineal.inference.estimates import f_p_value
from lineal.solve.solution import Solution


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


def is_well_conditioned(model: Model) -> bool:
    """Whether float64 was enough for the cross-products, and so is for what follows from them."""
    return model.gram.slices == 1


def extra(model: Model, base: Array, added: Array) -> Extra:
    """What the columns `added` explain beyond the columns `base`, the rest being left out."""
    is_whole = len(base) + len(added) == model.design.width == model.rank
    if is_whole and (len(added) == 1 or is_well_conditioned(model)):
        both, last = model.solution, added
    else:
        both = model.restricted(np.concatenate([base, added]))
        last = len(base) + np.flatnonzero(both.kept[len(base) :])
        if both.triangle is not None:
            return Extra.of(both.triangle[both.rank - len(last) :, -1])
    if both.diagonal is not None and both.diagonal[last].any():
        return _difference(model.restricted(base), both)
    return Extra.of(last_effects(both, last))


def last_effects(solution: Solution, columns: Array) -> Array:
    """The effects of kept columns, had they come last, in this order. None may be absorbed.

    If their coefficients b have the covariance UU', with U upper triangular, these are U^-1 b.
    """
    if not len(columns):
        return np.empty(0)
    backwards = columns[::-1]
    r = lapack.dgeqrf(solution.root[backwards, ::-1].T)[0][: len(columns)]
    return np.asarray(lapack.dtrtrs(r, solution.centred_coef[backwards, 0], trans=1)[0][::-1])


def _difference(small: Solution, large: Solution) -> Extra:
    """For a factor of so many levels that what it explains is never a sliver of both sums."""
    more, less = min(
        (float(small.residual_norm[0]), float(large.residual_norm[0])),
        (float(large.explained_norm[0]), float(small.explained_norm[0])),
    )
    df = large.rank - small.rank
    return Extra(df, math.sqrt(max(0.0, more - less)) * math.sqrt(more + less) if df else 0.0)


def deletions(model: Model, terms: Sequence[int]) -> list[Extra]:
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
