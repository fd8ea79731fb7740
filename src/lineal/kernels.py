"""Products of a few long rows, in whichever way is the fastest for their shape.

BLAS is built for large square matrices. The choice here depends on the shape and the processor,
and never on a timing, so a fit always gives the same bits. `np.dot` lets other threads run
meanwhile; `np.matmul` and `@` do so only if their result is large.
"""

from __future__ import annotations

import numpy as np

from lineal.arrays import Array
from lineal.blas import has_small_kernels

_LONG = 4096  # with shorter rows, only the number of calls matters
_STRIP, _STRIP_HEIGHT, _ROW_HEIGHT = 256, 26, 7
_LONG_STRIP, _SMALL_MATRIX = 1024, 900
_SAFE, _FEW_ENTRIES = 1e140, 150
_TRANSPOSED_HEIGHT = 17
_TILE = 4  # rows that BLAS takes at once; a few rows of zeros cost less than a ragged edge
PADDING = 72  # keeps the rows from competing for the same cache lines


def self_product(rows: Array) -> Array:
    """rows @ rows.T"""
    if rows.shape[1] >= _LONG and rows.flags.c_contiguous:
        if _suits_strips(len(rows)):
            return _by_strips(rows)
        if len(rows) <= _ROW_HEIGHT:
            return _row_by_row(rows)
    product: Array = np.dot(rows, rows.T)
    return product


def products(left: Array, right: Array) -> Array:
    """left @ right.T"""
    if left.shape[1] >= _LONG and 1 < len(right) < _TILE:
        return np.stack([np.dot(left, row) for row in right], axis=1)
    product: Array = np.dot(left, right.T)
    return product


def combinations(small: Array, long: Array) -> Array:
    """small @ long. In short strips, BLAS multiplies without first rearranging its operands."""
    n = long.shape[1]
    if len(small) < 2 or small.size > _SMALL_MATRIX or n < _LONG:
        return np.asarray(np.dot(small, long))
    product, whole = np.empty((len(small), n)), n - n % _LONG_STRIP
    np.matmul(small, _strips(long, _LONG_STRIP), out=_strips(product, _LONG_STRIP))
    product[:, whole:] = small @ long[:, whole:]
    return product


def row_norms(matrix: Array) -> Array:
    """Each row's length, even where its square is beyond float64."""
    if matrix.size <= _FEW_ENTRIES:
        return np.asarray(np.hypot.reduce(matrix, axis=1, initial=0))
    with np.errstate(all="ignore"):
        norms = np.sqrt(np.vecdot(matrix, matrix))
    risky = ~((norms > 1 / _SAFE) & (norms < _SAFE))
    if risky.any():
        norms[risky] = np.hypot.reduce(matrix[risky], axis=1, initial=0)
    return np.asarray(norms)


def padded_panel(height: int, length: int, by_rows: bool) -> tuple[Array, Array]:
    """A panel for at least `length` rows of data, and the same among zeros that speed its product.

    `by_rows` tells that the data is stored row after row, which is slow to transpose in bulk.
    """
    if length < _LONG or (by_rows and height > _TRANSPOSED_HEIGHT):
        panel = np.empty((height, length), order="F" if by_rows else "C")
        return panel, panel
    length += -length % _STRIP
    spare = 0 if height <= _ROW_HEIGHT or _suits_strips(height) else -height % _TILE
    padded = np.empty((height + spare, length + PADDING))
    padded[height:] = padded[:, length:] = 0
    return padded[:height, :length], padded


def _suits_strips(height: int) -> bool:
    return 1 < height <= _STRIP_HEIGHT and has_small_kernels()


def _strips(rows: Array, length: int) -> Array:
    """A view by strip, row and place in the strip. A shorter last strip is left out."""
    whole = rows.shape[1] // length * length
    return rows[:, :whole].reshape(len(rows), -1, length).transpose(1, 0, 2)


def _by_strips(rows: Array) -> Array:
    """Many small `gemm` calls. The first row is done apart, or NumPy would choose `syrk`."""
    whole, strips = rows.shape[1] // _STRIP * _STRIP, _strips(rows, _STRIP)
    total: Array = rows[:, whole:] @ rows[:, whole:].T
    total[1:] += np.matmul(strips[:, 1:], strips.transpose(0, 2, 1)).sum(axis=0)
    total[0, 0] += np.vecdot(strips[:, 0], strips[:, 0]).sum()
    total[0, 1:] = total[1:, 0]
    return total


def _row_by_row(rows: Array) -> Array:
    """Always with two rows or more: `gemv` sums in short runs, which round less than one `dot`."""
    total = np.empty((len(rows), len(rows)))
    for i, row in enumerate(rows):
        first = max(0, min(i, len(rows) - 2))
        total[i, first:] = total[first:, i] = np.dot(rows[first:], row)
    return total
