"""Exact statistics of a column that arrives in blocks, in bounded memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column
from lineal.design.functions.base import Stream
from lineal.design.values import UnsuitableError, vector

_SORTABLE = 250_000  # values that may be gathered in one place
_BINS = 4096


class Moments(NamedTuple):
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


def present(column: Column) -> Array:
    """The values that are not missing."""
    values = vector(column)
    return values[~np.isnan(values)] if np.isnan(values.sum()) else values


def _block_moments(column: Column) -> Moments:
    values = present(column)
    n, missing = len(values), len(vector(column)) - len(values)
    if not n:
        return Moments(0, missing, 0.0, 0.0, math.inf, -math.inf)
    total, low, high = float(values.sum()), float(values.min()), float(values.max())
    unit = high - low or 1.0  # keeps the squares in range
    deviations = (values - total / n) / unit
    return Moments(n, missing, total, unit * math.sqrt(deviations @ deviations), low, high)


def _merge_moments(a: Moments, b: Moments) -> Moments:
    """The pairwise update of Chan, Golub and LeVeque (1979)."""
    n = a.n + b.n
    between = (a.mean - b.mean) * math.sqrt(a.n * b.n / n) if a.n and b.n else 0.0
    spread = math.hypot(a.spread, b.spread, between)
    low, high = min(a.low, b.low), max(a.high, b.high)
    return Moments(n, a.missing + b.missing, a.total + b.total, spread, low, high)


def moments(x: Stream) -> Moments:
    result: Moments = x.fold(_block_moments, _merge_moments)
    return result


def finite_moments(x: Stream) -> Moments:
    """The moments of a column on which a basis or a scale is to be built."""
    result = moments(x)
    if not result.n:
        raise UnsuitableError("Every value here is missing.")
    if not math.isfinite(result.high - result.low):
        raise UnsuitableError("This needs finite values, but some are infinite.")
    return result


def quantiles(x: Stream, probabilities: Sequence[float], low: float, high: float) -> list[float]:
    """R's default (type 7) quantiles of the values from `low` to `high`."""
    bins = _histogram(x, low, high)
    n = int(bins.counts.sum())
    if not n:
        return [math.nan] * len(probabilities)
    places = [(n - 1) * p for p in probabilities]
    ranks = sorted({rank for h in places for rank in (math.floor(h), math.ceil(h))})
    value = _order_statistics(x, bins, ranks)
    return [_between(value[math.floor(h)], value[math.ceil(h)], h % 1) for h in places]


def _between(a: float, b: float, share: float) -> float:
    return a if a == b else (1 - share) * a + share * b


class _Bins(NamedTuple):
    """Counts of the values from `low` to `high`, in equal runs of floating-point numbers."""

    low: float
    high: float
    counts: Array


def _ordinals(values: Array) -> Array:
    """Integers in the order of the floats; the map is its own inverse on the bits."""
    bits = np.asarray(values).view(np.int64)
    return np.asarray(bits ^ ((bits >> 63) & np.int64(2**63 - 1)))


def _grid(low: float, high: float) -> tuple[int, int]:
    """The first bin's number, and the bits that a bin spans."""
    first, last = _ordinals(np.array([low, high]) + 0.0).tolist()
    shift = ((last - first) // (_BINS - 1)).bit_length()
    return first >> shift, shift


def _binned(column: Column, low: float, high: float) -> tuple[Array, Array]:
    values = vector(column)
    if not (len(values) and low <= values.min() and values.max() <= high):
        values = values[(values >= low) & (values <= high)]
    first, shift = _grid(low, high)
    return values, (_ordinals(values + 0.0) >> shift) - first


def _histogram(x: Stream, low: float, high: float) -> _Bins:
    def count(column: Column) -> Array:
        return np.bincount(_binned(column, low, high)[1], minlength=_BINS + 1)

    return _Bins(low, high, x.fold(count, operator.add))


def _order_statistics(x: Stream, bins: _Bins, ranks: list[int]) -> dict[int, float]:
    """The values of these 0-based ranks: sort the bins that hold them, or divide a full one."""
    before = np.cumsum(bins.counts) - bins.counts
    holder = {rank: int(np.searchsorted(before, rank, "right")) - 1 for rank in ranks}
    gathered = np.zeros(_BINS + 1, dtype=bool)
    gathered[[b for b in holder.values() if bins.counts[b] <= _SORTABLE]] = True
    found: dict[int, float] = {}

    def gather(column: Column) -> list[Array]:
        values, places = _binned(column, bins.low, bins.high)
        return [values[gathered[places]]]

    if gathered.any():
        ordered = np.sort(np.concatenate(x.fold(gather, operator.add)))
        skipped = np.cumsum(bins.counts * ~gathered)
        found = {r: float(ordered[r - skipped[b]]) for r, b in holder.items() if gathered[b]}
    first, shift = _grid(bins.low, bins.high)
    for b in {b for b in holder.values() if not gathered[b]}:
        ends = np.array([(first + b) << shift, ((first + b + 1) << shift) - 1])
        low, high = _ordinals(ends).view(np.float64)
        low, high = float(np.fmax(low, bins.low)), float(np.fmin(high, bins.high))
        inside = [rank - int(before[b]) for rank in ranks if holder[rank] == b]
        values = dict.fromkeys(inside, low)
        if low < high:
            values = _order_statistics(x, _histogram(x, low, high), inside)
        found |= {rank + int(before[b]): value for rank, value in values.items()}
    return found
