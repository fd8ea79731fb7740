"""Everything that the residuals say against a fit, with each fault counted once.

A curve makes the spread look uneven; both make the residuals look skewed, and make ordinary rows
look wild. So they are examined in that order, and each allows for those found before it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.core.model import Model
from lineal.inference.checking import FALSE_ALARMS
from lineal.inference.checking.curvature import Curve, Smooth, curvature
from lineal.inference.checking.order import Serial, serial_correlation
from lineal.inference.checking.spread import Spread, uneven_spread
from lineal.inference.checking.survey import (
    DECISIVE_LEVERAGE,
    LEAST_SHIFT,
    SAMPLE_ROWS,
    Some,
    Watched,
    outlier_bar,
    survey,
)
from lineal.inference.estimates import t_p_value
from lineal.inference.normality import shapiro_wilk

_EXAMPLES = 3
_CLEAR_GAIN = 3  # in units of the variance that is left
_SKEWED, _HEAVY, _LIGHT = 0.5, 1.0, -1.3  # skewness, and excess kurtosis


class Shape(NamedTuple):
    skewness: float
    kurtosis: float
    w: float
    p_value: float


class Standouts(NamedTuple):
    """Rows, the worst first."""

    positions: Array
    standardized: Array
    studentized: Array
    leverage: Array


@dataclass(frozen=True, eq=False)
class Evidence:
    curve: Curve | None
    spread: Spread | None
    shape: Shape | None
    serial: Serial | None
    outliers: Standouts
    influential: Standouts
    decisive: Standouts  # so far from the rest that the fit passes through them, right or wrong
    curve_rows: Array  # the positions of a few rows that show the curve best
    largest_rows: Array  # and of those with the largest residuals once it is allowed for


def gather(watched: Watched) -> Evidence:
    model, found = watched.model, survey(watched)
    sample, notable = found.sample, found.notable
    t = _studentized(notable.standardized, model.df_residual)
    wild = np.abs(t) > outlier_bar(model) if model.df_residual > 1 else np.zeros(len(t), bool)
    curve = curvature(watched)
    if curve and _is_one_row(curve, notable, model.df_residual):
        curve = None
    serial, curve = serial_correlation(watched, found, curve)

    tame = ~np.isin(sample.positions, notable.positions[wild])
    residuals, trend, excess = sample.standardized, np.zeros(len(sample.positions)), np.abs(t)
    if curve and tame.sum() > 4:
        smooth = Smooth(sample.take(tame), curve.along, max(3, min(7, len(residuals) // 20)))
        trend = smooth(sample)
        excess = np.minimum(excess, np.abs(t * (1 - smooth(notable) / notable.standardized)))
    residuals = residuals - trend
    # What is left beside a strong curve is mostly the smooth's own error.
    traced = residuals @ residuals > 0.3 * (sample.standardized @ sample.standardized)
    # And a row that holds most of the sum of squares has bent all the other residuals.
    swamped = (t[wild] ** 2 > 2 * model.df_residual).any() and model.n < SAMPLE_ROWS
    spread = uneven_spread(watched, sample, residuals) if traced and not swamped else None
    shape = None if curve or spread or serial or swamped else _shape(model, residuals[tame])
    excess /= spread.noisiest if spread else 1
    if wild.any():
        wild &= excess > outlier_bar(model) * (2 if shape or not traced else 1)

    h, average = notable.leverage, model.rank / model.n
    shift = notable.standardized**2 * h / (1 - h)
    # Bonferroni's rule, with each row's allowance in proportion to its leverage.
    unlikely = t_p_value(excess, model.df_residual - 1) < FALSE_ALARMS["influence"] * h / model.rank
    influential = unlikely & (shift > LEAST_SHIFT) & (h > min(0.5, 2 * average))
    decisive = (h > DECISIVE_LEVERAGE) & ~influential & _far_out(model, notable)

    def standouts(chosen: Array, badness: Array) -> Standouts:
        rows = np.flatnonzero(chosen)[np.argsort(-badness[chosen], kind="stable")]
        return Standouts(notable.positions[rows], notable.standardized[rows], t[rows], h[rows])

    return Evidence(
        curve,
        spread,
        shape,
        serial,
        standouts(wild, np.abs(t)),
        standouts(influential, shift),
        standouts(decisive, h),
        sample.positions[np.argsort(-trend * sample.standardized, kind="stable")[:_EXAMPLES]],
        sample.positions[np.argsort(-np.abs(residuals), kind="stable")[:_EXAMPLES]],
    )


def _is_one_row(curve: Curve, notable: Some, df: int) -> bool:
    """Whether leaving out one far-off row would explain about as much as the curve does."""
    far = (np.abs(notable.numbers[curve.along]) > 3) | (notable.leverage > 0.5)
    by_row = float(np.nan_to_num(notable.standardized[far] ** 2).max(initial=0))
    return by_row > 0 and curve.share * df - by_row < _CLEAR_GAIN * (1 - by_row / df)


def _studentized(standardized: Array, df: int) -> Array:
    left = np.maximum(df - standardized**2, df * np.finfo(float).eps)
    return np.asarray(standardized * np.sqrt((df - 1) / left))


def _far_out(model: Model, rows: Some) -> Array:
    """Whether a row's leverage comes from numbers, rather than from a level all its own."""
    if model.n < 3 * model.rank and not model.design.codings:
        return np.zeros(len(rows.positions), dtype=bool)  # with so few rows, every one is far out
    if not model.design.codings:
        return np.ones(len(rows.positions), dtype=bool)
    shares = (rows.numbers[1:] * rows.root_weights) ** 2 / model.n
    return np.asarray(shares.max(axis=0, initial=0) > 0.75)


def _shape(model: Model, residuals: Array) -> Shape | None:
    # Rows that share a coefficient repeat one another, so only some of them may count.
    count = int(len(residuals) * min(1.0, 1.15 * model.df_residual / model.n) ** 2)
    if count < 10:
        return None
    values = residuals[np.linspace(0, len(residuals) - 1, min(count, 5000)).astype(int)]
    values = values - values.mean()
    squares = values * values
    if not (variance := squares.mean()) > 1e-12:
        return None
    skewness = float(squares @ values / len(values) / variance**1.5)
    kurtosis = float(squares @ squares / len(values) / variance**2 - 3)
    if abs(skewness) < _SKEWED and _LIGHT < kurtosis < _HEAVY:
        return None
    test = shapiro_wilk(values)
    if test.p_value >= FALSE_ALARMS["shape"]:
        return None
    return Shape(skewness, kurtosis, test.statistic, test.p_value)
