"""Solving with one large factor, without a matrix as wide as its levels.

The other columns are taken as deviations from their level means, which needs only the sums by
level. That small problem is solved as usual, and each level's coefficient follows from the means.

This puts the factor first, while the rank rule goes by the model's own order. The two agree unless
a level comes close to depending on the other columns. Then `level_rank` says which levels and
earlier columns the rule drops, and the model is solved without them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Array
from lineal.solve import extended
from lineal.solve.factorise import Factorisation, Problem, factorise
from lineal.solve.gram import Gram, LargeFactor
from lineal.solve.level_rank import aliased_levels

_SAME_SUM, _NO_RESIDUAL = 1e-14, 1e-6


@dataclass(slots=True)
class Directions:
    """Combinations of the columns and responses, each of them a column of a matrix here."""

    kept: Array
    residuals: Array  # (-coefficients, 1) for each response
    null: Array  # for each aliased column, the combination that vanishes
    root: Array  # with `diagonal`, (X'WX)^-1 = root @ root.T + diag(diagonal)
    diagonal: Array | None
    explained: Array  # for each response, the sum of squares of the fit, less the intercept's


def solve_absorbed(
    gram: Gram, problem: Problem, tolerance: float
) -> tuple[Factorisation, Directions]:
    """`tolerance` is the rank rule's for the levels."""
    large, dense = gram.large, gram.dense_columns()
    assert large is not None
    weights = extended.rounded(large.weights)
    own = (weights > 0) & (large.columns >= 0)
    earlier = int(np.searchsorted(dense, large.columns[large.columns >= 0].min()))
    if not gram.intercept or weights[~own].any():
        found, directions = _solve_with(gram, problem, own, earlier)
        # A level's residual on all the other columns is no longer than that on the earlier ones.
        root = directions.root[large.columns[own]]
        clear = (weights[own] * np.vecdot(root, root) * tolerance**2 < 0.5).all()
        if not earlier or (clear and directions.kept[dense[:earlier]].all()):
            return found, directions

    leading = factorise(problem.part(np.arange(earlier)))
    kept, resolved = np.flatnonzero(leading.kept), bool(np.isfinite(leading.growth).all())
    if len(kept):
        levels = np.flatnonzero(own)[np.argsort(large.columns[own])]
        within = _within_levels(problem, _pooled(large, own, False))[0]
        within = replace(within, thresholds=_exact_thresholds(gram, problem)).part(kept)
        aliased, sure = aliased_levels(
            within, large.sums[:, levels][:, :, kept], weights[levels], tolerance
        )
        own[levels[aliased]], resolved = False, resolved and sure
    thresholds = problem.thresholds.copy()
    thresholds[:earlier] = np.where(leading.kept, 0, np.inf)
    found, directions = _solve_with(gram, replace(problem, thresholds=thresholds), own, earlier)
    # A column before the factor depends on the columns before it, and on no level.
    places = np.searchsorted(np.flatnonzero(~directions.kept), dense[:earlier][~leading.kept])
    directions.null[:, places] = 0
    directions.null[dense[:earlier, None], places] = leading.basis[:, ~leading.kept]
    if not resolved:
        found.growth[0] = np.inf
    return found, directions


def _exact_thresholds(gram: Gram, problem: Problem) -> Array:
    """Residuals within levels that count as none at all. Only indicators have any.

    An indicator, known by Σx² = Σx, is constant within levels or far from it. So nested factors
    need no pass with more digits to prove it.
    """
    assert gram.large is not None
    sums, weight = extended.rounded(gram.large.sums), gram.large.weights.sum()
    totals = sums.T.copy().sum(axis=1) + weight * gram.centre[gram.dense_columns()]
    indicator = np.abs(problem.norms**2 - totals) <= _SAME_SUM * totals
    return np.asarray(_NO_RESIDUAL * problem.norms * indicator * (gram.slices == 1))


def _solve_with(
    gram: Gram, problem: Problem, own: Array, earlier: int
) -> tuple[Factorisation, Directions]:
    """The solution in which only the levels `own` have a coefficient.

    With an intercept, the others are solved for as one more level, in its place. That keeps the
    digits which the intercept would lose, being nearly the sum of the levels.
    """
    assert gram.large is not None
    p, dense, first = gram.width, gram.dense_columns(), int(gram.intercept)
    large = _pooled(gram.large, own, gram.intercept)
    weights = extended.rounded(large.weights)
    within, means = _within_levels(problem, large)
    within.thresholds = np.append([np.inf] * first, problem.thresholds[first:])
    found = factorise(within)
    q, solved = len(found.kept), np.flatnonzero(found.kept)

    # One spare row, the last, is the pooled level's coefficient; one spare column is its root.
    basis = np.zeros((len(gram.centre) + 1, len(dense) + 1))
    basis[dense, :-1], basis[large.columns, :-1] = found.basis, -means @ found.basis
    kept, diagonal = np.zeros(len(basis), dtype=bool), np.zeros(len(basis))
    kept[dense[solved]], kept[large.columns], diagonal[large.columns] = True, True, 1 / weights
    if gram.intercept:  # move that coefficient to the intercept, which changes no fitted value
        kept[0], basis[-1, -1] = True, np.sqrt(diagonal[-1])
        basis[0] += basis[-1]
        basis[large.columns[:-1]] -= basis[-1]
    columns = np.append(np.full(first, -1), solved)
    root = basis[:p, columns] / np.sqrt(np.append(np.ones(first), found.pivots[solved]))

    aliased = np.flatnonzero(~kept[:p])
    null = np.zeros((len(gram.centre), len(aliased)))
    lost = np.flatnonzero(~kept[dense[:q]])
    null[:, np.searchsorted(aliased, dense[lost])] = basis[:-1, lost]
    # An aliased level, less its regression on the columns before the factor and the other levels.
    lost = np.flatnonzero(~own & (gram.large.columns >= 0))
    places, before = np.searchsorted(aliased, gram.large.columns[lost]), root[:, columns < earlier]
    null[:p, places] = (
        -before @ (extended.rounded(gram.large.sums[:, lost, :q]) @ before[dense[:q]]).T
    )
    null[gram.large.columns[lost], places] = 1

    level_means = means[:, q:] - first * (weights @ means[:, q:]) / (weights.sum() or 1)
    explained = weights @ level_means**2 + (found.triangle[:, q:] ** 2).sum(axis=0)
    return found, Directions(kept[:p], basis[:-1, q:-1], null, root, diagonal[:p], explained)


def _pooled(large: LargeFactor, own: Array, with_rest: bool) -> LargeFactor:
    """The levels `own`; and, if `with_rest`, a last one without a column for all the others."""

    def pool(values: Array) -> Array:
        if not with_rest:
            return values[:, own]
        rest = values[:, ~own].reshape(-1, 1, *values.shape[2:])
        total = rest.sum(axis=0, keepdims=True) if len(values) == 1 else extended.compress(rest)
        return np.concatenate([values[:, own], total], axis=1)

    columns = np.append(large.columns[own], np.full(int(with_rest), -1))
    return LargeFactor(pool(large.weights), pool(large.sums), columns)


def _within_levels(problem: Problem, large: LargeFactor) -> tuple[Problem, Array]:
    """The problem for the dense columns less their level means m, S - B'm - m'(B - Dm); and m."""
    level_means = extended.rounded(large.sums) / extended.rounded(large.weights)[:, None]
    sums, means = large.sums.transpose(0, 2, 1), level_means.T[None]
    within = extended.add(problem.products, -extended.product(sums, means, problem.slices))
    if problem.slices > 1:
        weights = large.weights[:, :, None]
        high, low = extended.two_product(weights[0], level_means)  # the leading parts cancel
        left_over = (large.sums[0] - high) - low
        left_over += large.sums[1:].sum(axis=0) - weights[1:].sum(axis=0) * level_means
        within = extended.add(within, -(means @ left_over))
    return replace(problem, products=within, room=problem.room - len(level_means)), level_means
