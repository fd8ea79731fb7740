"""A panel times its own transpose, in whichever way is the fastest for its shape.

BLAS is built for large square matrices, and a panel is a few long rows. The choice depends on the
shape and the processor, and never on a timing, so a fit always gives the same bits.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.blas import has_small_kernels

_LONG = 4096  # in a shorter panel, only the number of calls matters
_STRIP, _STRIP_HEIGHT, _ROW_HEIGHT = 256, 26, 7
_TILE = 4  # rows that BLAS takes at once; a few rows of zeros cost less than a ragged edge
_PADDING = 72  # keeps the panel's rows from competing for the same cache lines


class Workspace(NamedTuple):
    """A panel to fill, and a function that gives panel @ panel.T."""

    panel: Array
    product: Callable[[], Array]


def workspace(height: int, length: int, by_rows: bool) -> Workspace:
    """For at least `length` rows of data. `by_rows`: whether those are stored one after another.

    `np.dot` lets other threads run, and `np.matmul` only if its result is large.
    """
    if length < _LONG or (by_rows and height > _STRIP_HEIGHT):
        panel = np.empty((height, length), order="F" if by_rows else "C")
        return Workspace(panel, partial(_at_once, panel, height))
    length += -length % _STRIP
    spare = -height % _TILE if height > _ROW_HEIGHT else 0
    whole = np.empty((height + spare, length + _PADDING))
    whole[height:] = whole[:, length:] = 0
    panel = whole[:height, :length]
    if height <= _STRIP_HEIGHT and has_small_kernels():
        strips = panel.reshape(height, -1, _STRIP).transpose(1, 0, 2)
        return Workspace(panel, partial(_by_strips, strips))
    if height <= _ROW_HEIGHT:
        return Workspace(panel, partial(_row_by_row, whole))
    return Workspace(panel, partial(_at_once, whole, height))


def _at_once(panel: Array, height: int) -> Array:
    product: Array = np.dot(panel, panel.T)
    return product[:height, :height]


def _by_strips(strips: Array) -> Array:
    """NumPy would hand a symmetric product to `syrk`, so the first row is left out of it."""
    total = np.empty((strips.shape[1], strips.shape[1]))
    total[1:] = np.matmul(strips[:, 1:], strips.transpose(0, 2, 1)).sum(axis=0)
    total[0, 0], total[0, 1:] = np.vecdot(strips[:, 0], strips[:, 0]).sum(), total[1:, 0]
    return total


def _row_by_row(panel: Array) -> Array:
    total = np.empty((len(panel), len(panel)))
    for i, row in enumerate(panel):
        total[i, i:] = total[i:, i] = np.dot(panel[i:], row)
    return total
