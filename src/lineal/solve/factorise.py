"""Cross-products to an orthogonal basis, deciding from left to right which columns to keep.

Cholesky's method on G = Z'Z is Gram-Schmidt on the columns of Z: it finds the unit triangular M
for which the columns of Z @ M are the residuals of each column on the kept ones before it. The
squared length of each is its *pivot*. A column whose residual is too short is *aliased*; the
responses' residuals are the fit's.

Rounding errors grow with the square of the condition number. If G is known to extra digits, we
therefore form M'GM with those digits. It is nearly diagonal, so factorising it again corrects M:
this is a second pass of Cholesky-QR, without reading any row again.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from lineal.arrays import EPSILON, Array
from lineal.solve import extended

#: A residual this short, relative to the terms that cancelled to leave it, is rounding noise.
RANK_FLOOR = 1e-13
PERFECT_FLOOR = 2 * EPSILON
#: A column far from zero is aliased only if its residual is also below this share of its spread.
SPREAD_SHARE = 1e-3
_RESOLVED = 1e-10  # the smallest relative pivot that one round of float64 can be trusted with
_MAX_ROUNDS = 40


@dataclass(slots=True)
class Problem:
    """What `factorise` needs. Each vector covers the columns and then the responses."""

    products: Array  # extended
    sizes: Array  # squared norms, to which the errors in `products` are proportional
    norms: Array  # the columns' norms before any centring
    thresholds: Array  # for the columns only: a shorter residual is aliased
    room: int  # the rank cannot exceed this
    slices: int
    noise: float

    def part(self, columns: Array) -> Problem:
        """The problem of these columns alone, with no response."""
        return replace(
            self,
            products=self.products[:, columns[:, None], columns],
            sizes=self.sizes[columns],
            norms=self.norms[columns],
            thresholds=self.thresholds[columns],
        )


@dataclass(slots=True)
class Factorisation:
    basis: Array  # M
    remainder: Array | None  # what rounding took from M
    pivots: Array
    kept: Array
    triangle: Array  # R, and Q'y beside it: a row for each kept column
    residual_products: Array  # of the responses
    #: For each column and response, the factor by which errors in G grow in its pivot.
    #: Zero if it is surely aliased, or fitted perfectly; infinite if that cannot be told.
    growth: Array


def factorise(problem: Problem) -> Factorisation:
    return (problem.slices == 1 and _at_once(problem)) or _in_rounds(problem)


def _at_once(problem: Problem) -> Factorisation | None:
    """The usual case, where no column comes close to depending on the others; else None."""
    r, failed = lapack.dpotrf(problem.products[0])
    p, lengths = len(problem.thresholds), r.diagonal()
    if failed or p >= problem.room:
        return None
    inverse = lapack.dtrtri(r)[0]
    growth = problem.sizes.dot(inverse * inverse)
    closeness = problem.norms.dot(np.abs(inverse))
    kept = lengths[:p] > problem.thresholds
    if not (
        sum(growth.tolist()) * _RESOLVED < 1
        and sum(closeness.tolist()) * RANK_FLOOR < 1
        and all(kept.tolist())
    ):
        return None
    basis, residuals = inverse * lengths, r[p:, p:]
    if len(residuals) > 1:  # each response is regressed on the columns, not on the other responses
        basis[:, p:] = inverse[:, p:] @ residuals
        growth[p:] = problem.sizes @ basis[:, p:] ** 2 / np.vecdot(residuals.T, residuals.T)
    return Factorisation(basis, None, lengths**2, kept, r[:p], residuals.T.dot(residuals), growth)


def _in_rounds(problem: Problem) -> Factorisation:
    size, p = len(problem.sizes), len(problem.thresholds)
    current = left = extended.rounded(problem.products)
    floors = np.full(size, RANK_FLOOR)
    floors[p:] = PERFECT_FLOOR
    basis, remainder, spans = None, None, problem.sizes
    limits = least_limits = (floors * problem.norms) ** 2
    np.maximum(limits[:p], problem.thresholds**2, out=limits[:p])
    for _ in range(_MAX_ROUNDS):
        diagonal = current.diagonal()
        least = np.maximum(_RESOLVED * diagonal[:p], 16 * problem.noise * spans[:p])
        rows, kept = _cholesky(current, np.maximum(least, limits[:p]), problem.room)
        step, pivots = _orthogonalising_step(rows, kept, diagonal)
        stale = None
        if basis is None:
            refined = step
        else:
            refined, remainder = extended.two_sum(basis, basis @ (step - np.eye(size)))
            stale = _built_on_aliased(basis, kept)
        spans = problem.sizes @ refined**2
        limits = np.maximum(least_limits, (floors * (problem.norms @ np.abs(refined))) ** 2)
        if problem.slices == 1:
            basis, error, settled = refined, 4 * EPSILON * spans, True
            break
        rounding, noise = 4 * EPSILON * (np.abs(diagonal) @ step**2), 4 * problem.noise * spans
        error = rounding + noise
        negligible = np.abs(pivots) + rounding <= np.maximum(limits, 8 * noise)
        accurate = (rounding <= 16 * EPSILON * pivots) & (pivots > limits)
        done = np.append(np.where(kept, accurate[:p], negligible[:p]), (accurate | negligible)[p:])
        basis, settled = refined, stale is not None and not stale.any() and bool(done.all())
        if settled:
            break
        if stale is not None and stale.any():
            basis[:, stale], spans[stale] = np.eye(size)[:, stale], problem.sizes[stale]
            limits[stale] = least_limits[stale]
        left, current = _in_basis(problem, basis)

    assert basis is not None
    vanished = np.abs(pivots) + error <= limits
    vanished[:p] &= ~kept
    if len(rows) == problem.room:
        vanished[np.flatnonzero(kept)[-1] + 1 if len(rows) else 0 :] = True
    measured = (pivots > np.maximum(limits, error)) & settled
    measured[:p] &= kept
    growth = np.where(vanished, 0.0, np.where(measured, spans / pivots, np.inf))
    effects = rows[:, p:]
    residual_products = (current[p:, p:] - effects.T @ effects) * ~(
        vanished[p:, None] | vanished[p:]
    )
    if problem.slices > 1 and len(rows):
        rows = lapack.dtrtrs(rows[:, :p][:, kept], left[:p][kept], trans=1)[0]
        rows *= np.arange(size) >= np.flatnonzero(kept)[:, None]
    return Factorisation(basis, remainder, pivots, kept, rows, residual_products, growth)


def _cholesky(products: Array, least: Array, room: int) -> tuple[Array, Array]:
    """The rows of R for the first columns, passing over each whose pivot is not above `least`."""
    p = len(least)
    if not p or not room:
        return np.empty((0, len(products))), np.zeros(p, dtype=bool)
    r, failed = lapack.dpotrf(products[:p, :p])
    kept = r.diagonal() ** 2 > least
    if not failed and p <= room and kept.all():
        if p == len(products):
            return r, kept
        return np.concatenate([r, lapack.dtrtrs(r, products[:p, p:], trans=1)[0]], axis=1), kept
    if p == 1:
        return _cholesky(products, least, 0)
    half = p // 2
    upper, upper_kept = _cholesky(products, least[:half], room)
    rest = products[half:, half:] - upper[:, half:].T @ upper[:, half:]
    lower, lower_kept = _cholesky(rest, least[half:], room - len(upper))
    rows = np.zeros((len(upper) + len(lower), len(products)))
    rows[: len(upper)], rows[len(upper) :, half:] = upper, lower
    return rows, np.concatenate([upper_kept, lower_kept])


def _orthogonalising_step(rows: Array, kept: Array, diagonal: Array) -> tuple[Array, Array]:
    """The unit triangular matrix that takes each column to its residual, and the pivots."""
    places = kept.nonzero()[0]
    lengths = rows[np.arange(len(places)), places]
    unit = np.eye(len(diagonal))
    unit[places] = rows / lengths[:, None]
    pivots = diagonal - np.vecdot(rows.T, rows.T)
    pivots[places] = lengths**2
    return lapack.dtrtri(unit, unitdiag=1)[0], pivots


def _built_on_aliased(basis: Array, kept: Array) -> Array:
    """The columns that an earlier round made orthogonal to one that has proved to be aliased."""
    return np.asarray(np.triu(basis, 1)[: len(kept)][~kept].any(axis=0))


def _in_basis(problem: Problem, basis: Array) -> tuple[Array, Array]:
    """M'G and M'GM, rounded only at the end."""
    unit = extended.powers_of_two(np.sqrt(problem.sizes))
    columns = extended.cut((basis.T * unit)[None], problem.slices)
    half = extended.sliced_product(columns, extended.cut(problem.products / unit, problem.slices))
    whole = extended.sliced_product(columns, extended.cut(half / unit, problem.slices))
    return extended.rounded(half), extended.rounded(whole)
