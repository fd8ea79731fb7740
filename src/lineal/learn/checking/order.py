"""Do neighbouring rows have like residuals? And if they are sorted, is that only a missed curve?"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from lineal.inference.linear.assumptions.autocorrelation import durbin_watson
from lineal.learn.checking import FALSE_ALARMS
from lineal.learn.checking.curvature import Curve, Smooth
from lineal.learn.checking.survey import Cases, Survey, Watched

_LEAST_CORRELATION, _LEAST_NEGATIVE = 0.15, -0.3
_SORTED = 0.6  # a predictor's correlation from one row to the next
_HIGHEST_DEGREE = 9
_TRACED = 0.05  # a random walk seldom leaves so small a share to the most flexible curve


class Serial(NamedTuple):
    correlation: float
    durbin_watson: float
    p_value: float
    sorted_by: int | None  # as `Curve.along`


def serial_correlation(
    watched: Watched, found: Survey, curve: Curve | None
) -> tuple[Serial | None, Curve | None]:
    """The correlation and the curve, less whichever is only a side effect of the other."""
    model = watched.model
    correlation = found.lagged / model.df_residual
    if model.df_residual < 6 or _LEAST_NEGATIVE < correlation < _LEAST_CORRELATION:
        return None, curve
    if curve and not curve.degree:  # residuals that share a mean only seem alike
        return None, curve
    test = durbin_watson(model, "greater" if correlation > 0 else "less")
    if not test.p_value < FALSE_ALARMS["order"] * (0.8 if correlation > 0 else 0.2):
        return None, curve
    along = _sorted_by(watched, found, curve) if correlation > 0 else None
    serial = Serial(correlation, test.statistic, test.p_value, along)
    if along is None:
        return serial, curve

    degree, left, correlated = _best_explanation(found.sample, along, test.statistic / 2)
    if not degree:  # a wandering series makes curves of its own
        return serial, curve if curve and curve.along not in (0, along) else None
    if not correlated and (curve is None or 1 - left > curve.share + 0.15):
        curve = Curve(along, max(3, degree), 1 - left, test.p_value, True)
    return serial if correlated else None, curve


def _best_explanation(sample: Cases, along: int, jumps: float) -> tuple[int, float, bool]:
    """Correlation, a curve, or both? Gives the degree, the share it leaves, and if correlated.

    The three compete by Schwarz's criterion. A smooth curve hardly changes the `jumps` between
    neighbours, and that gives the correlation that it leaves.
    """
    r, n = sample.standardized, len(sample.positions)
    penalty = math.log(n)
    curves, correlations = [], [(_gain(1 - jumps, n) - penalty, 0, 1.0, True)]
    for degree in range(2, max(3, min(_HIGHEST_DEGREE, n // 5)) + 1):
        rest = r - Smooth(sample, along, degree)(sample)
        left = max(float(rest @ rest / (r @ r)), 1e-12)
        gain, remaining = -n * math.log(left) - (degree - 1) * penalty, 1 - jumps / left
        curves.append((gain, degree, left, False))
        if remaining > _LEAST_CORRELATION:
            correlations.append((gain + _gain(remaining, n) - 2 * penalty, degree, left, True))
    # A strong curve is never traced exactly, and what is missed would look like correlation.
    return max(curves if left < _TRACED else curves + correlations)[1:]


def _gain(correlation: float, n: int) -> float:
    return -n * math.log(max(1 - correlation**2, 1e-12))


def _sorted_by(watched: Watched, found: Survey, curve: Curve | None) -> int | None:
    """A number that changes slowly down the rows: the curve's own, if it does."""
    numbers = found.sample.numbers - found.sample.numbers.mean(axis=1, keepdims=True)
    jumps, sizes = (np.diff(numbers) ** 2).sum(axis=1), (numbers**2).sum(axis=1)
    slowness = np.nan_to_num(1 - jumps / (2 * sizes))
    slowness[0] *= 0 if watched.is_line else 0.99
    if curve is not None and slowness[curve.along] > _SORTED:
        return curve.along
    return int(slowness.argmax()) if slowness.max() > _SORTED else None
