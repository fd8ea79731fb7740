"""The bootstrap of the coefficients (Davison and Hinkley, 1997, chapters 5 and 6).

No replicate is fitted from scratch. In an orthonormal basis Q of the weighted columns, a replicate
moves the coefficients by Q'e* if it has new errors e*, and by (Q'CQ)^-1 Q'Ce if it takes the rows
C times each. Q'CQ is close to the identity, so solving with it costs no digits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.blas import serial_blas
from lineal.data.progress import progress
from lineal.errors import LinealError, check_choice, check_level, whole_number
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.leverage import leverage_of
from lineal.inference.linear.basis import Basis
from lineal.inference.test_results import require_residuals
from lineal.kernels import row_norms
from lineal.rng import Rng

KINDS = ("cases", "residuals", "wild")
MOST_VALUES = 2**28  # held in memory for the rows, and for the replicates
_COPIES, _VECTORS = 3, 12  # at most: of the basis, and further numbers for each row
_AT_ONCE = 2**20  # values in a batch of replicates
_MOST_PRODUCTS = 2**25
_SINGULAR = 1e-10


@dataclass(frozen=True, eq=False)
class Replicates:
    """`values` has a row for each coefficient; NaN where a replicate does not determine it."""

    kind: str
    seed: int
    estimates: Array
    values: Array
    acceleration: Array

    def moments(self) -> tuple[Array, Array]:
        """Each coefficient's bias and standard error."""
        known = ~np.isnan(self.values)
        changes, counts = np.where(known, self.values - self.estimates[:, None], 0), known.sum(1)
        counts = np.where(counts > 1, counts, np.nan)
        bias = changes.sum(axis=1) / counts
        return bias, row_norms((changes - bias[:, None]) * known) / np.sqrt(counts - 1)

    def limits(self, level: float, type: str) -> Array:
        """Rows of lower and upper limits. Of B replicates, quantile a is the (B + 1)a-th."""
        check_level(level)
        check_choice("type", type, ("percentile", "bca"))
        ordered, counts = np.sort(self.values), (~np.isnan(self.values)).sum(axis=1)
        shares = np.array([[1 - level], [1 + level]]) / 2
        with np.errstate(all="ignore"):
            if type == "bca":
                below = (ordered < self.estimates[:, None]) * 1.0 + (
                    ordered <= self.estimates[:, None]
                )
                bias = special.ndtri(below.sum(axis=1) / (2 * counts))
                z = bias + special.ndtri(shares)
                shares = special.ndtr(bias + z / np.maximum(1 - self.acceleration * z, 0))
            places = np.clip((counts + 1) * shares - 1, 0, np.maximum(counts - 1, 0))
        low, high = (
            ordered[np.arange(len(ordered)), rounded(np.nan_to_num(places)).astype(int)]
            for rounded in (np.floor, np.ceil)
        )
        return np.asarray(low + places % 1 * (high - low))


class _Sample:
    """The fit's rows in the orthonormal basis, and the way back from it to the coefficients.

    A large factor's columns of Q are held as each row's `level` and its `entry` there.
    """

    def __init__(self, model: LinearModel) -> None:
        solution, basis = model.solution, Basis.of(model)
        self.levels, self.n, k = basis.n_levels, model.n, solution.root.shape[1]
        rows, at = np.empty((k + 1 + 2 * bool(self.levels), self.n)), 0
        for piece in model.map(basis, width=k):
            place = rows[:, at : at + piece.shape[1]]
            place[:k], place[k], place[k + 1 :] = piece[1 : k + 1], piece[0], piece[k + 1 :]
            at += piece.shape[1]
        self.q, self.errors, self.q_and_errors = rows[:k], rows[k], rows[: k + 1]
        self.back = model.sigma * solution.uncentre(solution.root)
        leverage = np.einsum("ij,ij->j", self.q, self.q)
        if basis.levels:
            self.entry, self.level = rows[-2], rows[-1].astype(np.intp)
            self.column, self.size = basis.levels.columns, model.sigma * basis.levels.sizes
            self.coded = basis.levels.sizes > 0
            leverage += self.entry**2
        self.slack = 1 - leverage_of(model).from_variances(leverage, None)

    def inflated(self, power: float) -> Array:
        """e / (1 - h)^power, and 0 where the leverage h is 1."""
        return np.asarray(self.errors / np.where(self.slack > 0, self.slack, np.inf) ** power)

    def by_level(self, values: Array) -> Array:
        return np.array([np.bincount(self.level, row, self.levels) for row in values])

    def changes(self, along: Array, levels: Array | None) -> Array:
        """Coordinates, a row for each replicate, as changes in the coefficients."""
        changes = along @ self.back.T
        if levels is not None:
            changes[:, self.column[self.coded]] += (levels * self.size)[:, self.coded]
        return np.asarray(changes)

    def with_errors(self, errors: Array) -> Array:
        levels = self.by_level(errors * self.entry) if self.levels else None
        return self.changes(errors @ self.q.T, levels)

    def skewness(self, score_residual: Array) -> Array:
        """Σ l³ / (Σ l²)^1.5 for each coefficient, which a row moves by l = back @ its score."""
        unit = row_norms(self.back)
        if self.levels:
            unit[self.column] = np.hypot(unit[self.column], self.size)
        unit[unit == 0] = 1
        back, scores = self.back / unit[:, None], self.q * score_residual
        if len(scores) ** 2 < len(back):  # moments of the few dense columns serve every level
            squares = np.vecdot(back @ (scores @ scores.T), back)
            cubes = sum(
                back[:, j] * np.vecdot(back @ (scores * row @ scores.T), back)
                for j, row in enumerate(scores)
            )
        else:
            squares, cubes = np.zeros((2, len(back)))
            step = max(1, _AT_ONCE // len(back))
            for start in range(0, self.n, step):
                moves = back @ scores[:, start : start + step]
                squares, cubes = (
                    squares + np.vecdot(moves, moves),
                    cubes + np.vecdot(moves**2, moves),
                )
        if self.levels:
            own = self.column[self.level]
            shared = np.vecdot(back[own], scores.T)
            whole = shared + score_residual * self.entry * self.size[self.level] / unit[own]
            squares = squares + np.bincount(own, whole**2 - shared**2, len(back))
            cubes = cubes + np.bincount(own, whole**3 - shared**3, len(back))
        return np.asarray(cubes / np.maximum(squares, 1e-20) ** 1.5)


#: Gives that many replicates' changes in the coefficients, a row each.
_Draw = Callable[[Rng, int], Array]


def bootstrap(model: LinearModel, count: int, rng: Rng, kind: str) -> Replicates:
    check_choice("kind", kind, KINDS)
    count = whole_number("n", count, 2)
    require_residuals(model, "`bootstrap`", 1)
    p, k = model.design.width, model.solution.root.shape[1]
    if not model.rank:
        raise LinealError("`bootstrap` has nothing to resample: the fit has no coefficients.")
    if (values := max(model.n * (_COPIES * k + _VECTORS), count * p)) > MOST_VALUES:
        raise LinealError(
            f"`bootstrap` would hold {values:,} numbers in memory; the limit is {MOST_VALUES:,}. "
            'At this size, `vcov="HC3"` gives much the same errors.'
        )
    sample = _Sample(model)
    draw, skewness = {"cases": _cases, "residuals": _residuals, "wild": _wild}[kind](sample)
    held = max(model.n, (k + 1) * (k + 1 + sample.levels) * (kind == "cases"), p)
    changes, batch = np.empty((count, p)), max(1, _AT_ONCE // held)
    with serial_blas, progress("Resampling", count, "fits") as advance:
        for start in range(0, count, batch):
            size = min(batch, count - start)
            changes[start : start + size] = draw(rng, size)
            advance(size)
    estimates = model.solution.coef[:, 0]
    changes += estimates
    return Replicates(kind, rng.seed, estimates, changes.T, skewness / 6)


def _residuals(sample: _Sample) -> tuple[_Draw, Array]:
    """Errors drawn from e / sqrt(1 - h), centred."""
    pool = sample.inflated(0.5)[sample.slack > 0]
    pool -= pool.mean()

    def draw(rng: Rng, count: int) -> Array:
        errors = pool.take(rng.positions(len(pool), count * sample.n))
        return sample.with_errors(errors.reshape(count, -1))

    skewness = np.mean(pool**3) / max(np.mean(pool**2), 1e-20) ** 1.5
    return draw, skewness * sample.skewness(np.ones(sample.n))


def _wild(sample: _Sample) -> tuple[_Draw, Array]:
    """Each row's own e / sqrt(1 - h), with a random sign."""
    errors = sample.inflated(0.5)

    def draw(rng: Rng, count: int) -> Array:
        signs = rng.positions(2, count * sample.n).reshape(count, -1) - 0.5
        return sample.with_errors(np.multiply(signs, 2 * errors, out=signs))

    return draw, np.zeros(len(sample.back))


def _cases(sample: _Sample) -> tuple[_Draw, Array]:
    """Rows drawn with replacement. The acceleration is the jackknife's."""
    n, columns = sample.n, sample.q_and_errors
    skewness = sample.skewness(sample.inflated(1))  # first, so that its copies are gone
    products = _pair_products(columns)

    def draw(rng: Rng, count: int) -> Array:
        rows = rng.positions(n, count * n).reshape(count, n)
        rows += np.arange(0, count * n, n)[:, None]
        times = np.bincount(rows.ravel(), minlength=count * n).reshape(count, n).astype(float)
        grams = products(times)
        if not sample.levels:
            along, null = _solve(grams)
            return _undetermined(sample, sample.changes(along, None), null, None)
        # The levels' own block is diagonal, so they are eliminated first.
        times *= sample.entry
        weights = sample.by_level(times * sample.entry)
        sums = np.array([sample.by_level(columns * row) for row in times])
        means = sums / np.where(weights > 0, weights, 1)[:, None]
        along, null = _solve(grams - means @ sums.mT)
        levels = means[:, -1] - (along[:, None] @ means[:, :-1])[:, 0]
        levels[(weights == 0) & (sample.size > 0)] = np.nan
        return _undetermined(sample, sample.changes(along, levels), null, means[:, :-1])

    return draw, skewness


def _pair_products(columns: Array) -> Callable[[Array], Array]:
    """A function from counts of the rows, a row of them a replicate, to cross-products."""
    first, second = np.triu_indices(len(columns))
    if len(columns) > 16 or len(first) * columns.shape[1] > _MOST_PRODUCTS:
        return partial(_each_gram, np.ascontiguousarray(columns.T))
    pairs, place = np.empty((len(first), columns.shape[1])), np.empty((len(columns),) * 2, int)
    for pair, i, j in zip(pairs, first, second, strict=True):
        np.multiply(columns[i], columns[j], out=pair)
    place[first, second] = place[second, first] = np.arange(len(first))
    return lambda times: (times @ pairs.T)[:, place]


def _each_gram(rows: Array, times: Array) -> Array:
    grams = np.zeros((len(times), rows.shape[1], rows.shape[1]))
    for gram, counts in zip(grams, times, strict=True):
        drawn = np.flatnonzero(counts)
        for start in range(0, len(drawn), 2048):
            some = drawn[start : start + 2048]
            scaled = rows.take(some, axis=0)
            scaled *= np.sqrt(counts[some, None])
            gram += scaled.T @ scaled
    return grams


def _solve(grams: Array) -> tuple[Array, dict[int, Array]]:
    """Each replicate's solution; and for those that are singular, the directions it cannot see."""
    left, right = grams[:, :-1, :-1], grams[:, :-1, -1:]
    ridge = np.eye(left.shape[1]) * _SINGULAR / 100
    pivots = np.linalg.cholesky(left + ridge).diagonal(axis1=1, axis2=2)
    doubtful = (pivots < 1e-2).any(axis=1)
    along = np.empty(right.shape)
    along[~doubtful] = np.linalg.solve(left[~doubtful], right[~doubtful])
    values, vectors = np.linalg.eigh(left[doubtful])
    seen = values > _SINGULAR
    along[doubtful] = (
        vectors / np.where(seen, values, np.inf)[:, None] @ (vectors.mT @ right[doubtful])
    )
    found = zip(np.flatnonzero(doubtful).tolist(), vectors, seen, strict=True)
    return along[..., 0], {b: basis[:, ~known].T for b, basis, known in found if not known.all()}


def _undetermined(
    sample: _Sample, changes: Array, null: dict[int, Array], means: Array | None
) -> Array:
    """NaN for the coefficients that change along a direction which their replicate cannot see."""
    allowed = 1e-7 * row_norms(sample.back)
    if means is not None:
        allowed[sample.column] += 1e-7 * sample.size
    for b, directions in null.items():
        drift = sample.changes(directions, None if means is None else -directions @ means[b])
        changes[b, (np.abs(drift) > allowed).any(axis=0)] = np.nan
    return changes
