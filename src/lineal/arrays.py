"""The array type used in annotations, and the copy that every pass over the rows begins with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_TILE_VALUES = 32_768


def fill_rows(panel: Array, pieces: Sequence[Array], centre: Array, rows: slice) -> None:
    """Write `rows` of each piece, less its centre, into `panel` from its second row down."""
    at = 1
    for piece in pieces:
        if piece.ndim == 1:
            np.subtract(piece[rows], centre[at], out=panel[at])
            at += 1
            continue
        values, target = piece[:, rows], panel[at : at + len(piece)]
        shift = centre[at : at + len(piece), None]
        # A row-major matrix is turned over in tiles that stay in the cache.
        row_major = values.strides[0] < values.strides[1]
        tile = max(128, _TILE_VALUES // max(1, len(piece))) if row_major else values.shape[1]
        for start in range(0, values.shape[1], tile or 1):
            part = slice(start, start + tile)
            np.subtract(values[:, part], shift, out=target[:, part])
        at += len(piece)
