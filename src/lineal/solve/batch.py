"""Many small least-squares problems at once, by modified Gram-Schmidt across all of them.

Each column in turn is taken out of the later ones, the response included, which is as stable as
Householder's method (Björck, 1967). A problem is `settled` only if that gives the digits, and
beyond doubt the aliased columns, that the main solver would. The others are left to it.

Most problems are first reduced to their Cholesky factors. That squares the rounding errors, so
any in which much cancels is done again on its rows.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.solve.factorise import PERFECT_FLOOR, RANK_FLOOR, SPREAD_SHARE

_MOST_CANCELLED = 1e4  # how much longer than a residual its terms may be: 12 digits are left
_DOUBT = 4  # a residual within this factor of a threshold might fall on either side
_SAFE = 1e100
_FEW_VALUES, _FEW_COLUMNS = 20_000, 4


@dataclass(slots=True)
class Batch:
    """`columns` is by column (the response last), problem and row; it is overwritten."""

    columns: Array
    root_weights: Array | None  # by problem and row; zero in the rows that only fill up
    counts: Array  # of each problem's real rows
    intercept: bool
    centred: Array  # by column: whether the intercept takes up a shift in it
    products: Array  # by column: whether it is a product, which the main solver would form exactly
    tol: float


@dataclass(slots=True)
class Solutions:
    """Each array is by problem, and then by column."""

    coef: Array  # NaN if aliased
    unit_errors: Array  # the standard errors over sigma
    residual_norm: Array
    explained_norm: Array
    settled: Array


@dataclass(slots=True)
class _Sizes:
    """By column and problem."""

    centre: Array
    norms: Array  # about zero
    errors: Array  # the norms to which a column's rounding errors are proportional
    thresholds: Array  # the residual norms above which the rank rule surely keeps a column
    counts: Array  # by problem only

    def of(self, chosen: Array) -> _Sizes:
        return _Sizes(*(getattr(self, field.name)[..., chosen] for field in fields(self)))


def solve_batch(batch: Batch) -> Solutions:
    columns = batch.columns
    sizes, in_range = _centre_and_weigh(batch)
    if columns.shape[2] < 2 * len(columns) or columns.size < _FEW_VALUES:
        found = _orthogonalise(columns, sizes, batch.intercept, _MOST_CANCELLED)
    else:
        found = _orthogonalise(_triangles(columns), sizes, batch.intercept, _MOST_CANCELLED**0.5)
        clean = found.settled & (found.residual_norm > 0) & ~np.isnan(found.coef).any(axis=1)
        if len(hard := np.flatnonzero(~clean)):
            again = _orthogonalise(
                columns[:, hard], sizes.of(hard), batch.intercept, _MOST_CANCELLED
            )
            for field in fields(found):
                getattr(found, field.name)[hard] = getattr(again, field.name)
    found.settled &= in_range
    return found


def _triangles(columns: Array) -> Array:
    """Each problem's Cholesky factor: few rows, but the same products as its columns have."""
    size = len(columns)
    if size <= _FEW_COLUMNS:
        r = np.zeros((size, size, columns.shape[1]))
        for j in range(size):
            r[j, j:] = np.vecdot(columns[j:], columns[j])
    else:  # leaving out the last row makes NumPy choose `gemm`, which is faster here than `syrk`
        r = np.empty((size, size, columns.shape[1]))
        r[:-1] = (columns[:-1].transpose(1, 0, 2) @ columns.transpose(1, 2, 0)).transpose(1, 2, 0)
        r[-1, -1] = np.vecdot(columns[-1], columns[-1])
    for j in range(size):
        r[j, :j] = 0
        r[j, j:] -= np.einsum("ig,ijg->jg", r[:j, j], r[:j, j:])
        r[j, j:] /= np.sqrt(r[j, j])
    return r.transpose(1, 2, 0)


def _orthogonalise(columns: Array, sizes: _Sizes, intercept: bool, most: float) -> Solutions:
    """`most` is how much longer than a residual its terms may be."""
    p, centre, norms, errors = len(columns) - 1, sizes.centre, sizes.norms, sizes.errors
    settled = np.ones(columns.shape[1], dtype=bool)

    # basis[j] is the combination of the columns that gives column j's residual.
    basis = np.repeat(np.eye(p + 1)[:, :, None], columns.shape[1], axis=2)
    lengths, effects = np.zeros((2, p, columns.shape[1]))
    room, scratch = sizes.counts.copy(), np.empty_like(columns[0])
    for j in range(p):
        products = np.einsum("jgi,gi->jg", columns[j:], columns[j])
        length, shares = np.sqrt(products[0]), np.abs(basis[j])
        floor = RANK_FLOOR * (norms * shares).sum(axis=0)
        kept = (length > floor / _DOUBT) & (room > 0)
        clear = length > np.maximum(_DOUBT * floor, sizes.thresholds[j])
        settled &= ~kept | clear & ((errors * shares).sum(axis=0) < most * length)
        slopes = np.where(kept, products[1:] / products[0], 0)
        for later, slope in zip(columns[j + 1 :], slopes, strict=True):
            later -= np.einsum("ij,i->ij", columns[j], slope, out=scratch)
        basis[j + 1 :] -= slopes[:, None] * basis[j]
        lengths[j], effects[j] = np.where(kept, length, np.inf), slopes[-1] * length
        room -= kept

    residual, shares = np.sqrt(np.vecdot(columns[p], columns[p])), np.abs(basis[p])
    cancelled, floor = (errors * shares).sum(axis=0), PERFECT_FLOOR * (norms * shares).sum(axis=0)
    perfect = residual + _DOUBT * EPSILON * cancelled <= floor
    perfect |= room == 0
    clear = residual > _DOUBT * floor
    settled &= perfect | clear & (cancelled < most * residual)
    explained = np.sqrt((effects[int(intercept) :] ** 2).sum(axis=0))
    constant = perfect & (explained <= _DOUBT**2 * EPSILON * errors[p])
    explained[perfect & (explained <= PERFECT_FLOOR * norms[p])] = 0

    # With no residual to hide in, each coefficient must itself stand clear of what cancelled.
    parts = np.where(np.isinf(lengths), np.inf, np.abs(effects))
    if intercept:
        basis[p, 1:p, constant] = 0
        shifted = (np.abs(basis[p] * centre)).sum(axis=0)
        basis[:, 0] -= (basis * centre).sum(axis=1)
        parts[0] = np.where(shifted <= most * np.abs(basis[p, 0]), np.inf, 0)
    settled &= ~perfect | constant | (cancelled < most * parts).all(axis=0)
    unit_errors = np.sqrt(((basis[:p, :p] / lengths[:, None]) ** 2).sum(axis=0))
    coef = np.where(np.isinf(lengths), np.nan, 0.0 - basis[p, :p])
    unit_errors[np.isinf(lengths)] = np.nan
    return Solutions(coef.T, unit_errors.T, np.where(perfect, 0, residual), explained, settled)


def _centre_and_weigh(batch: Batch) -> tuple[_Sizes, Array]:
    """The columns' sizes, and for each problem whether their squares are in float64's range."""
    columns, roots, rows = batch.columns, batch.root_weights, batch.columns.shape[2]
    inexact = batch.products.copy()
    for j in np.flatnonzero(inexact):  # but a product such as year² is a whole number, and exact
        inexact[j] = not ((np.rint(columns[j]) == columns[j]) & (abs(columns[j]) < 2**40)).all()
    centre = (columns @ np.full(rows, 1 / rows)) * batch.centred[:, None]
    for j in np.flatnonzero(batch.centred):
        columns[j] -= centre[j, :, None]
    plain = squares = np.vecdot(columns, columns)
    total = batch.counts
    if roots is not None:
        columns *= roots
        squares, total = np.vecdot(columns, columns), np.vecdot(roots, roots)
    centred_norms: Array = np.sqrt(squares)
    norms = centred_norms
    if batch.intercept:
        sums = np.vecdot(columns, columns[0])
        norms = np.sqrt(np.abs(squares + centre * (2 * sums + centre * total)))
    thresholds = 1.01 * batch.tol * norms
    # A variable that is merely far from zero is judged by its spread: see `engine.rank`. The
    # spread here is a rough one, so anything within a hundred times the limit is left in doubt.
    alone = batch.centred & ~batch.products
    spreads = np.sqrt(plain[alone] * total / batch.counts)
    limits = 1.1 * max(100 * SPREAD_SHARE, batch.tol) * spreads
    thresholds[alone] = np.minimum(thresholds[alone], limits)
    tiny = norms < 1 / _SAFE
    tiny[tiny] = columns[tiny].any(axis=1) | (centre[tiny] != 0)
    errors = np.where(inexact[:, None], norms, centred_norms)
    in_range = np.asarray(((norms < _SAFE) & ~tiny).all(axis=0))
    return _Sizes(centre, norms, errors, thresholds, batch.counts), in_range
