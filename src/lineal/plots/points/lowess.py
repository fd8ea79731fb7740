"""Robust locally weighted regression (Cleveland 1979), with the defaults of R's `lowess`.

At a point a, fit a line by least squares to the nearest `span` of the data, with weights that fall
as (1 - |d/h|³)³ with the distance d from a, where h is the distance of the farthest. The line's
height at a is the smooth. Then shrink the weights of the points far from the smooth, and repeat.
Lines are fitted only at *anchors* about a hundredth of the range apart, and joined up between.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lineal.arrays import Array

_ANCHOR_STEP = 0.01  # of the range of x
_NEGLIGIBLE = 0.001  # of a neighbourhood, of the range, or of the residuals' cutoff


class Curve(NamedTuple):
    x: Array
    y: Array


def lowess(
    x: Array, y: Array, counts: Array | None = None, span: float = 2 / 3, iterations: int = 3
) -> Curve:
    """The smooth at each x, in order. A point stands for `counts` equal ones.

    >>> lowess(np.arange(6.0), np.array([0, 1, 2, 3, 4, 5.0])).y.round(6).tolist()
    [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]
    """
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    if len(x) < 2:
        return Curve(x, y)
    counts = np.ones(len(x)) if counts is None else counts[order].astype(float)
    anchors = _anchors(x)
    distance = x - x[anchors, None]
    nearness = _taper(np.abs(distance), _radii(x, counts, x[anchors], span)[:, None], 3)
    distance /= (x[-1] - x[0]) or 1.0
    moments = nearness, (first := nearness * distance), first * distance
    weights = counts
    for _ in range(iterations + 1):
        heights = _local_lines(moments, weights, y, anchors)
        smooth = np.interp(x, x[anchors], heights)
        misses = np.abs(y - smooth)
        cutoff = 6 * _median(misses, counts)
        if cutoff <= 1e-7 * np.average(misses, weights=counts):
            break
        weights = counts * _taper(misses, cutoff, 2)
    return Curve(x, smooth)


def _anchors(x: Array) -> Array:
    """The next anchor is the last point within a step of this one, or else the first beyond."""
    step, anchors = _ANCHOR_STEP * (x[-1] - x[0]), [0]
    while (here := x[anchors[-1]]) < x[-1]:
        after_ties, after_step = x.searchsorted([here, here + step], side="right").tolist()
        anchors.append(max(after_ties, after_step - 1))
    return np.array(anchors)


def _radii(x: Array, counts: Array, at: Array, span: float) -> Array:
    """How far from each of `at` one must go to take in `span` of the data."""
    total = counts.cumsum()
    wanted = max(2, min(total[-1], int(span * total[-1] + 1e-7)))
    ends = total.searchsorted(total - counts + wanted)
    left, right = x[ends < len(x)], x[ends[ends < len(x)]]
    # The best window is one of the two whose middles lie on either side of the point.
    best = np.clip(((left + right) / 2).searchsorted(at) - [[0], [1]], 0, len(left) - 1)
    return np.asarray(np.maximum(at - left[best], right[best] - at).min(axis=0))


def _taper(distance: Array, limit: Array | float, power: int) -> Array:
    """(1 - (distance / limit)^power)^power: the biweight for 2, and the tricube for 3."""
    with np.errstate(all="ignore"):
        u = distance / limit
        rest = 1 - (u * u if power == 2 else u * u * u)
        weights: Array = rest * rest if power == 2 else rest * rest * rest
    weights[distance > (1 - _NEGLIGIBLE) * limit] = 0
    weights[distance <= _NEGLIGIBLE * limit] = 1
    return weights


def _local_lines(moments: tuple[Array, ...], weights: Array, y: Array, anchors: Array) -> Array:
    """Each anchor's line at distance 0. It is flat if the neighbours' x hardly varies."""
    both = np.column_stack([weights, weights * y])
    (total, sum_y), (sum_d, sum_dy) = (moments[0] @ both).T, (moments[1] @ both).T
    with np.errstate(all="ignore"):
        mean_d, mean_y = sum_d / total, sum_y / total
        variance = moments[2] @ weights / total - mean_d**2
        slope = (sum_dy / total - mean_d * mean_y) / variance
        heights = np.where(variance > _NEGLIGIBLE**2, mean_y - slope * mean_d, mean_y)
    return np.where(total > 0, heights, y[anchors])


def _median(values: Array, counts: Array) -> float:
    order = values.argsort()
    total = counts[order].cumsum()
    middle = total.searchsorted([(total[-1] + 1) // 2, total[-1] // 2 + 1])
    return float(values[order[middle]].mean())
