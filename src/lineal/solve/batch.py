"""Many small least-squares problems at once, by modified Gram-Schmidt across all of them.

Each column in turn is taken out of the later ones, the response included, which is as stable as
Householder's method (Björck, 1967). A problem is `settled` only if that gives the digits, and
beyond doubt the aliased columns, that the main solver would. The others are left to it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Array
from lineal.solve.factorise import PERFECT_FLOOR, RANK_FLOOR
from lineal.solve.wide import EPSILON

_MOST_CANCELLED = 1e4  # how much longer than a residual its terms may be: 12 digits are left
_DOUBT = 4  # a residual within this factor of a threshold might fall on either side
_SAFE = 1e100


@dataclass(slots=True)
class Batch:
    """`columns` is by column (the response last), problem and row; it is overwritten."""

    columns: Array
    root_weights: Array | None  # by problem and row; zero in the rows that only fill up
    counts: Array  # of each problem's real rows
    intercept: bool
    centred: Array  # by column: whether the intercept takes up a shift in it
    rounded: Array  # by column: whether it is a product, which the main solver would form exactly
    tol: float


@dataclass(slots=True)
class Solutions:
    """Each array is by problem, and then by column."""

    coef: Array  # NaN if aliased
    unit_errors: Array  # the standard errors over sigma
    residual_norm: Array
    explained_norm: Array
    settled: Array


def solve_batch(batch: Batch) -> Solutions:
    columns, p = batch.columns, len(batch.columns) - 1
    centre, sizes, norms, thresholds, settled = _centre_and_weigh(batch)
    errors = np.where(batch.rounded[:, None], norms, sizes)

    # basis[j] is the combination of the columns that gives column j's residual.
    basis = np.repeat(np.eye(p + 1)[:, :, None], columns.shape[1], axis=2)
    lengths, effects = np.zeros((2, p, columns.shape[1]))
    room, scratch = batch.counts.copy(), np.empty(columns.shape[1:])
    for j in range(p):
        products = np.vecdot(columns[j:], columns[j])
        length, shares = np.sqrt(products[0]), np.abs(basis[j])
        floor = RANK_FLOOR * (norms * shares).sum(axis=0)
        kept = (length > floor / _DOUBT) & (room > 0)
        clear = length > np.maximum(_DOUBT * floor, thresholds[j])
        settled &= ~kept | clear & ((errors * shares).sum(axis=0) < _MOST_CANCELLED * length)
        slopes = np.where(kept, products[1:] / products[0], 0)
        for later, slope in zip(columns[j + 1 :], slopes, strict=True):
            later -= np.einsum("ij,i->ij", columns[j], slope, out=scratch)
        basis[j + 1 :] -= slopes[:, None] * basis[j]
        lengths[j], effects[j] = np.where(kept, length, np.inf), slopes[-1] * length
        room -= kept

    residual, shares = np.sqrt(np.vecdot(columns[p], columns[p])), np.abs(basis[p])
    cancelled = (errors * shares).sum(axis=0)
    perfect = residual + _DOUBT * EPSILON * cancelled <= PERFECT_FLOOR * (norms * shares).sum(
        axis=0
    )
    perfect |= room == 0
    clear = residual > _DOUBT * PERFECT_FLOOR * (norms * shares).sum(axis=0)
    settled &= perfect | clear & (cancelled < _MOST_CANCELLED * residual)
    explained = np.sqrt((effects[int(batch.intercept) :] ** 2).sum(axis=0))
    explained[perfect & (explained <= PERFECT_FLOOR * norms[p])] = 0

    # With no residual to hide in, each coefficient must itself stand clear of what cancelled.
    constant = perfect & (explained == 0)
    parts = np.where(np.isinf(lengths), np.inf, np.abs(effects))
    if batch.intercept:
        basis[p, 1:p, constant] = 0
        shifted = (np.abs(basis[p] * centre)).sum(axis=0)
        basis[:, 0] -= (basis * centre).sum(axis=1)
        parts[0] = np.where(shifted <= _MOST_CANCELLED * np.abs(basis[p, 0]), np.inf, 0)
    settled &= ~perfect | constant | (cancelled < _MOST_CANCELLED * parts).all(axis=0)
    unit_errors = np.sqrt(((basis[:p, :p] / lengths[:, None]) ** 2).sum(axis=0))
    coef = np.where(np.isinf(lengths), np.nan, 0.0 - basis[p, :p])
    unit_errors[np.isinf(lengths)] = np.nan
    return Solutions(coef.T, unit_errors.T, np.where(perfect, 0, residual), explained, settled)


def _centre_and_weigh(batch: Batch) -> tuple[Array, Array, Array, Array, Array]:
    """Each problem's centre; its columns' norms about that and about zero; the residual norms above
    which the rank rule surely keeps them; and whether their squares are in float64's range.
    """
    columns, roots, rows = batch.columns, batch.root_weights, batch.columns.shape[2]
    centre = (columns @ np.full(rows, 1 / rows)) * batch.centred[:, None]
    for j in np.flatnonzero(batch.centred):
        columns[j] -= centre[j, :, None]
    plain = squares = np.vecdot(columns, columns)
    total = batch.counts
    if roots is not None:
        columns *= roots
        squares, total = np.vecdot(columns, columns), np.vecdot(roots, roots)
    sizes = norms = np.sqrt(squares)
    if batch.intercept:
        sums = np.vecdot(columns, columns[0])
        norms = np.sqrt(np.abs(squares + centre * (2 * sums + centre * total)))
    thresholds = 1.01 * batch.tol * norms
    # A variable that is merely far from zero is judged by its spread: see `core.rank`.
    alone = batch.centred & ~batch.rounded
    spreads = np.sqrt(plain[alone] * total / batch.counts)
    thresholds[alone] = np.minimum(thresholds[alone], 1.1 * max(0.1, batch.tol) * spreads)
    tiny = norms < 1 / _SAFE
    tiny[tiny] = columns[tiny].any(axis=1) | (centre[tiny] != 0)
    return centre, sizes, norms, thresholds, ((norms < _SAFE) & ~tiny).all(axis=0)
