"""Solving with one large factor, without a matrix as wide as its levels.

The other columns are taken as deviations from their level means, which needs only the sums by
level. That small problem is solved as usual, and each level's coefficient follows from the means.

This gives every level a coefficient, and puts the factor first. R instead leaves out the
baseline and then, of columns that depend on one another, the last. Adding a vector that X sends
to zero changes no fitted value, so we add such vectors until R's choice of columns is zero.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Array
from lineal.solve import wide
from lineal.solve.factorise import Factorisation, Problem, factorise
from lineal.solve.gram import Gram, LargeFactor

_INVOLVED = 1e-7  # the share that a column must have in a dependence to count as part of it


@dataclass(slots=True)
class Directions:
    """Combinations of the columns and responses, each of them a column of a matrix here."""

    kept: Array
    residuals: Array  # (-coefficients, 1) for each response
    null: Array  # for each aliased column, the combination that vanishes
    root: Array  # with `diagonal`, (X'WX)^-1 = root @ root.T + diag(diagonal)
    diagonal: Array | None
    explained: Array  # for each response, the sum of squares of the fit, less the intercept's


def solve_absorbed(gram: Gram, problem: Problem) -> tuple[Factorisation, Directions]:
    large, p, dense = gram.large, gram.width, gram.dense_columns()
    assert large is not None
    weights = wide.rounded(large.weights)
    present = weights > 0
    inverse = np.divide(1, weights, out=np.zeros_like(weights), where=present)
    means = wide.rounded(large.sums) * inverse[:, None]
    within = _within_levels(gram, large, means)
    found = factorise(replace(problem, products=within, room=problem.room - int(present.sum())))

    # One spare row, the last, is the baseline's coefficient.
    basis = np.zeros((len(gram.centre) + 1, len(dense)))
    basis[dense], basis[large.columns] = found.basis, -means @ found.basis
    norms, diagonal = np.zeros((2, len(basis)))
    norms[dense], norms[large.columns] = np.sqrt(problem.sizes), np.sqrt(weights)
    norms[dense[problem.sizes == 0]], diagonal[large.columns] = (
        problem.norms[problem.sizes == 0],
        inverse,
    )
    q = len(found.kept)
    null, dropped = _last_of_each(basis[:, :q][:, ~found.kept], norms, dense[:q][~found.kept])

    levels = np.flatnonzero(diagonal[dropped])
    root = np.zeros((len(basis), len(levels)))
    root[dropped[levels], np.arange(len(levels))] = np.sqrt(diagonal[dropped[levels]])
    root = np.hstack([root, basis[:, :q][:, found.kept] / np.sqrt(found.pivots[:q][found.kept])])
    root -= null @ root[dropped]
    residuals = basis[:, q:] - null @ basis[dropped, q:]
    diagonal[dropped] = 0

    kept = np.ones(len(basis), dtype=bool)
    kept[dropped] = kept[large.columns[~present]] = False
    aliased = np.flatnonzero(~kept[:p])
    vanishing = np.zeros((len(basis), len(aliased)))
    vanishing[aliased, np.arange(len(aliased))] = 1
    vanishing[:, np.searchsorted(aliased, dropped[dropped < p])] = null[:, dropped < p]

    level_means = means[:, q:] - gram.intercept * (weights @ means[:, q:]) / weights.sum()
    explained = weights @ level_means**2 + (found.triangle[:, q:] ** 2).sum(axis=0)
    return found, Directions(
        kept[:p], residuals[:-1], vanishing[:-1], root[:p], diagonal[:p], explained
    )


def _within_levels(gram: Gram, large: LargeFactor, means: Array) -> Array:
    """The cross-products of the dense columns less `means`: S - B'm - m'(B - Dm)."""
    sums, means = large.sums.transpose(0, 2, 1), means.T[None]
    within = wide.add(gram.products, -wide.product(sums, means, gram.slices))
    if gram.slices == 1:
        return within
    explained = np.concatenate(wide.two_product(large.weights[:, None, :], means))
    left_over = wide.rounded(wide.add(sums, -explained))
    return wide.add(within, -(means @ left_over.T))


def _last_of_each(null: Array, norms: Array, found_at: Array) -> tuple[Array, Array]:
    """Recombine null vectors so that each ends, with a 1, at a column where the others are 0."""
    null, ends = null.T.copy(), np.full(null.shape[1], -1)
    for _ in range(len(null)):
        waiting = np.flatnonzero(ends < 0)
        shares = np.abs(null[waiting]) * norms
        largest = shares.max(axis=1, keepdims=True)
        involved = shares > _INVOLVED * largest
        empty = largest[:, 0] == 0  # a column of zeros depends on nothing
        involved[empty, found_at[waiting[empty]]] = True
        end = np.flatnonzero(involved.any(axis=0))[-1]
        chosen = waiting[
            np.argmax(involved[:, end] * (1 + shares[:, end] / (largest[:, 0] + empty)))
        ]
        vector = null[chosen] / null[chosen, end]
        others = np.flatnonzero(null[:, end])
        null[others] -= np.outer(null[others, end], vector)
        null[chosen], ends[chosen] = vector, end
    return null.T, ends
