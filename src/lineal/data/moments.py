"""Weighted means and spreads of values that arrive in blocks."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.kernels import row_norms


class Moments(NamedTuple):
    """Of one variable; or, with arrays for `mean` and `spread`, of several on the same rows."""

    weight: float = 0.0
    mean: Any = 0.0
    spread: Any = 0.0  # the root of the weighted sum of squares about the mean: it cannot overflow

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> Moments:
        """`values` has a row for each variable."""
        shares = np.ones(values.shape[1]) if weights is None else weights
        if not (weight := float(shares.sum())):
            return cls(0.0, np.zeros(len(values)), np.zeros(len(values)))
        origin = values[:, shares.argmax()]  # sums about a value keep their digits
        values = values - origin[:, None]
        shift = values @ (shares / weight)
        values -= shift[:, None]
        if weights is not None:
            values *= np.sqrt(weights)
        return cls(weight, origin + shift, row_norms(values))

    def merged(self, other: Moments) -> Moments:
        """The pairwise update of Chan, Golub and LeVeque (1983)."""
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share, within = other.weight / weight, np.hypot(self.spread, other.spread)
        spread = np.hypot(within, gap * math.sqrt(self.weight * share))
        return Moments(weight, self.mean + share * gap, spread)
