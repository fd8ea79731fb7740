"""Matrices as a derivation handles them: solved the plain way, and shown by a corner."""

from __future__ import annotations

import numpy as np

from lineal.arrays import Array
from lineal.learn.maths import matrix, vector
from lineal.learn.worksheet import SHOWN_COLUMNS


def solved(square: Array, right: Array) -> Array:
    """square⁻¹ right; NaN if rounding has made `square` singular or its sums have overflowed."""
    try:
        if np.isfinite(square).all():
            return np.asarray(np.linalg.solve(square, right))
    except np.linalg.LinAlgError:
        pass
    return np.full(right.shape, np.nan)


def corner(square: Array, whole: int | None = None, shown: int = SHOWN_COLUMNS) -> str:
    """The top left of a matrix that has `whole` rows and columns."""
    more = (whole or len(square)) > shown
    return matrix(square[:shown, :shown], more, more)


def top(values: Array, whole: int | None = None, shown: int = SHOWN_COLUMNS) -> str:
    return vector(values[:shown], (whole or len(values)) > shown)


def product(square: Array, values: Array, power: str = "") -> str:
    """A matrix times a vector, in corners small enough to stand side by side."""
    return f"{corner(square, shown=3)}{power} {top(values, shown=3)}"
