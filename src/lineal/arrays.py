"""The array type used in annotations, and the copy that every pass over the rows begins with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
EPSILON = 2.0**-52


def fill_rows(panel: Array, pieces: Sequence[Array], centre: Array, rows: slice) -> None:
    """Write `rows` of each piece, less its centre, into `panel` from its second row down."""
    at = 1
    for piece in pieces:
        if piece.ndim == 1:
            np.subtract(piece[rows], centre[at], out=panel[at])
            at += 1
            continue
        part = slice(at, at + len(piece))
        np.subtract(piece[:, rows], centre[part, None], out=panel[part])
        at += len(piece)
