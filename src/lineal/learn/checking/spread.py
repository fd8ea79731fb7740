"""Does the size of the residuals depend on anything? Glejser's test on ranks, and Levene's.

Sizes are absolute values with a ceiling, not squares as in `bptest`, so that neither one wild row
nor heavy tails pass for a trend.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.inference.estimates import f_p_value
from lineal.learn.checking import FALSE_ALARMS
from lineal.learn.checking.survey import Cases, Watched

_LEAST_VARIATION = 0.12  # of the expected size, relative to its mean
_CEILING = 4  # times the mean size
_LEAST_GROUP = 5


class Spread(NamedTuple):
    along: int | None  # as in `Curve`; None for a factor
    factor: int | None
    levels: tuple[int, int] | None  # the factor's quietest and noisiest
    shape: str  # "grows", "shrinks", "ends", "middle" or "levels"
    ratio: float  # of the typical sizes at the extremes
    p_value: float
    noisiest: float  # the largest expected size, relative to the mean


def uneven_spread(
    watched: Watched, sample: Cases, residuals: Array, correlation: float
) -> Spread | None:
    model, sizes = watched.model, np.abs(residuals)
    # Rows that share a coefficient, or are correlated, share their noise too and count for less.
    df = len(sizes) * model.df_residual / model.n * (1 - correlation**2) / (1 + correlation**2) - 1
    if df < 6 or not sizes.any():
        return None
    sizes = np.minimum(sizes / sizes.mean(), _CEILING)
    sizes /= sizes.mean()
    first = int(watched.is_line)
    others = len(sample.numbers) - first - 1 + len(watched.factors)
    lead = _ranks(sample.numbers[first])
    trials = [
        (_trend(sizes, lead, first, ("grows", "shrinks"), df), 0.5 if others else 0.85),
        (_trend(sizes, np.abs(lead), first, ("ends", "middle"), df), 0.15),
    ]
    for k in range(first + 1, len(sample.numbers)):
        trend = _trend(sizes, _ranks(sample.numbers[k]), k, ("grows", "shrinks"), df)
        trials.append((trend, 0.35 / others))
    for v, codes in zip(watched.factors, sample.codes, strict=True):
        trials.append((_by_level(sizes, codes, v, df), 0.35 / others))
    found = [
        spread
        for spread, allowance in reversed(trials)
        if spread and spread.p_value < allowance * FALSE_ALARMS["spread"]
    ]
    return min(found, key=lambda spread: (spread.p_value, -spread.noisiest), default=None)


def _ranks(values: Array) -> Array:
    """Centred on zero; ties share theirs."""
    order = values.argsort()
    ordered, ranks = values[order], np.empty(len(values))
    ranks[order] = ordered.searchsorted(ordered) + ordered.searchsorted(ordered, "right")
    return (ranks - len(values)) / 2


def _p_value(sizes: Array, explained: float, count: int, df: float) -> float:
    left = max(
        float(sizes @ sizes - sizes.sum() ** 2 / len(sizes)) / len(sizes) - explained, 1e-300
    )
    return float(f_p_value(explained / count / (left / df), count, df))


def _trend(
    sizes: Array, ranks: Array, along: int, shapes: tuple[str, str], df: float
) -> Spread | None:
    ranks = ranks - ranks.sum() / len(ranks)
    scale = np.sqrt(ranks @ ranks * len(ranks))
    slope = float(ranks @ sizes / scale) if scale else 0.0
    if abs(slope) < _LEAST_VARIATION:
        return None
    p = _p_value(sizes, slope**2, 1, df)
    if p > FALSE_ALARMS["spread"]:
        return None
    ordered, third = np.sort(ranks), len(ranks) // 3
    low, high = ranks <= ordered[third - 1], ranks >= ordered[-third]
    quiet, noisy = sorted([sizes[low & (ranks < 0)].mean(), sizes[high & (ranks > 0)].mean()])
    return Spread(along, None, None, shapes[slope < 0], noisy / quiet, p, 1 + 2 * abs(slope))


def _by_level(sizes: Array, codes: Array, v: int, df: float) -> Spread | None:
    counts = np.bincount(codes)
    levels = np.flatnonzero(counts >= _LEAST_GROUP)
    used = counts[codes] >= _LEAST_GROUP
    if len(levels) < 2 or used.sum() < (_LEAST_GROUP + 1) * len(levels):
        return None
    means, rows = np.bincount(codes, sizes)[levels] / counts[levels], sizes[used]
    between = float(counts[levels] @ (means - rows.mean()) ** 2) / len(rows)
    if between - rows.var() * (len(levels) - 1) / len(rows) < _LEAST_VARIATION**2:
        return None
    p = _p_value(rows, between, len(levels) - 1, df * used.mean())
    extremes = int(levels[means.argmin()]), int(levels[means.argmax()])
    return Spread(None, v, extremes, "levels", means.max() / means.min(), p, means.max())
