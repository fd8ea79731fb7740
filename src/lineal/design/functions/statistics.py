"""Exact statistics of a column that arrives in blocks, in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column
from lineal.data.moments import Moments
from lineal.design.functions.base import Stream
from lineal.design.functions.quantiles import quantiles
from lineal.design.values import UnsuitableError, vector


class Summary(NamedTuple):
    """Of the values that are not missing."""

    n: int
    missing: int
    total: float
    spread: float  # the root of the sum of squares about the mean
    low: float
    high: float

    @property
    def mean(self) -> float:
        return self.total / self.n if self.n else math.nan

    @property
    def sd(self) -> float:
        return self.spread / math.sqrt(self.n - 1) if self.n > 1 else math.nan

    @classmethod
    def of(cls, every: Array) -> Summary:
        values = present(every)
        n, missing = len(values), len(every) - len(values)
        if not n:
            return cls(0, missing, 0.0, 0.0, math.inf, -math.inf)
        total, low, high = float(values.sum()), float(values.min()), float(values.max())
        unit = high - low or 1.0  # keeps the squares in range
        deviations = values - total / n
        deviations /= unit
        return cls(n, missing, total, unit * math.sqrt(deviations.dot(deviations)), low, high)

    def merged(self, other: Summary) -> Summary:
        a, b = (Moments(each.n, each.mean, each.spread) for each in (self, other))
        sums = self.n + other.n, self.missing + other.missing, self.total + other.total
        ends = min(self.low, other.low), max(self.high, other.high)
        return Summary(*sums, float(a.merged(b).spread), *ends)


def present(column: Column) -> Array:
    """The values that are not missing."""
    values = vector(column)
    return values[~np.isnan(values)] if math.isnan(np.add.reduce(values)) else values


def moments(x: Stream) -> Summary:
    result: Summary = x.fold(lambda column: Summary.of(vector(column)), Summary.merged)
    return result


def finite_moments(x: Stream) -> Summary:
    """The moments of a column on which a basis or a scale is to be built."""
    result = moments(x)
    if not result.n:
        raise UnsuitableError("Every value here is missing.")
    if not math.isfinite(result.high - result.low):
        raise UnsuitableError("This needs finite values, but some are infinite.")
    return result


def quantiles_of(x: Stream, found: Summary, probabilities: Sequence[float]) -> list[float]:
    """R's default quantiles of a column whose moments are `found`."""
    if not found.n:
        return [math.nan] * len(probabilities)

    def fold(task: Callable[[Array], Any], merge: Callable[[Any, Any], Any]) -> Any:
        return x.fold(lambda column: task(present(column)), merge)

    return quantiles(fold, probabilities, found.n, found.mean, 4 * found.sd)
