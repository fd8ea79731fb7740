"""Exact quantiles of values that arrive in blocks, in bounded memory.

Few values are gathered and sorted. For many, one pass counts them in narrow bins, and a second
gathers only the bins that hold a wanted rank. If ties or outliers crowd those bins, bins of equally
many floating-point numbers are divided until they are small enough, which always ends.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Array

#: Runs a task on each block's values, none of them NaN, and merges the results.
Fold = Callable[[Callable[[Array], Any], Callable[[Any, Any], Any]], Any]
Binning = Callable[[Array], Array]

MAX_GATHERED = 2_000_000
_BINS = 8192


def quantiles(
    fold: Fold, probabilities: Sequence[float], n: int, centre: float, reach: float
) -> list[float]:
    """R's default (type 7) quantiles of n values. It is quickest if they lie in centre ± reach."""
    places = [(n - 1) * p for p in probabilities]
    ranks = {rank for h in places for rank in (math.floor(h), math.ceil(h))}
    if n <= MAX_GATHERED:
        ordered = _sorted(fold(_whole, operator.add))
        value = {rank: float(ordered[rank]) for rank in ranks}
    else:
        window = (centre, reach) if 1e-300 < reach < math.inf else (0.0, 1.0)
        value = _by_even_bins(fold, sorted(ranks - {0, n - 1}), partial(_even_bin, *window))
    return [_between(value[math.floor(h)], value[math.ceil(h)], h % 1) for h in places]


def _between(a: float, b: float, share: float) -> float:
    return a if a == b else (1 - share) * a + share * b


def _whole(values: Array) -> list[Array]:
    return [values.copy()]


def _sorted(parts: list[Array]) -> Array:
    values = np.concatenate(parts)
    values.sort()  # vectorised, and so quicker than partitioning at several ranks
    return values


def _by_even_bins(fold: Fold, ranks: list[int], binning: Binning) -> dict[int, float]:
    """The values of these 0-based ranks, and of the first and last."""
    counts, low, high = fold(partial(_count, binning), _merge_counts)
    found = _gathered(fold, ranks, binning, counts)
    if crowded := [rank for rank in ranks if rank not in found]:
        found |= _by_dividing(fold, crowded, low, high)
    return {0: low, int(counts.sum()) - 1: high} | found


def _by_dividing(fold: Fold, ranks: list[int], low: float, high: float) -> dict[int, float]:
    """The values of these ranks, which lie from `low` to `high`."""
    if low == high:
        return dict.fromkeys(ranks, low)
    first, last = _ordinals(np.array([low, high]) + 0.0).tolist()
    shift = ((last - first) // (_BINS - 3)).bit_length()
    before = (first >> shift) - 1  # the first and last bins take the values outside
    binning = partial(_ordinal_bin, low, high, before, shift)
    counts = fold(partial(_count, binning), _merge_counts)[0]
    found = _gathered(fold, ranks, binning, counts)
    crowded = np.array([rank for rank in ranks if rank not in found], dtype=np.int64)
    holders = np.searchsorted(np.cumsum(counts), crowded, "right")
    for b in set(holders.tolist()):
        ends = [max(first, (before + b) << shift), min(last, ((before + b + 1) << shift) - 1)]
        inner = _ordinals(np.array(ends)).view(np.float64).tolist()
        found |= _by_dividing(fold, crowded[holders == b].tolist(), *inner)
    return found


def _gathered(fold: Fold, ranks: list[int], binning: Binning, counts: Array) -> dict[int, float]:
    """The values of those ranks whose bins are small enough to be gathered and sorted."""
    holders = np.searchsorted(np.cumsum(counts), ranks, "right").tolist()
    wanted = np.zeros(len(counts), dtype=bool)
    wanted[holders] = counts[holders] * len(set(holders)) <= MAX_GATHERED
    if not wanted.any():
        return {}
    ordered = _sorted(fold(partial(_in_bins, binning, wanted), operator.add))
    skipped = np.cumsum(counts * ~wanted)
    return {
        r: float(ordered[r - skipped[b]]) for r, b in zip(ranks, holders, strict=True) if wanted[b]
    }


def _even_bin(centre: float, reach: float, values: Array) -> Array:
    places = values - centre
    places *= _BINS / 2 / reach
    places += _BINS / 2
    return np.asarray(places.clip(0, _BINS, out=places).astype(np.intp))


def _ordinal_bin(low: float, high: float, before: int, shift: int, values: Array) -> Array:
    inside = (_ordinals(values + 0.0) >> shift) - before
    return np.where(values < low, 0, np.where(values > high, _BINS, inside))


def _ordinals(values: Array) -> Array:
    """Integers in the order of the floats; the map is its own inverse on the bits."""
    bits = np.asarray(values).view(np.int64)
    return np.asarray(bits ^ ((bits >> 63) & np.int64(2**63 - 1)))


def _count(binning: Binning, values: Array) -> tuple[Array, float, float]:
    counts = np.bincount(binning(values), minlength=_BINS + 1)
    return counts, float(values.min(initial=math.inf)), float(values.max(initial=-math.inf))


def _merge_counts(
    a: tuple[Array, float, float], b: tuple[Array, float, float]
) -> tuple[Array, float, float]:
    return a[0] + b[0], min(a[1], b[1]), max(a[2], b[2])


def _in_bins(binning: Binning, wanted: Array, values: Array) -> list[Array]:
    return [values[wanted[binning(values)]]]
