"""Everything that the residuals say against a fit, with each fault counted once.

A curve makes the spread look uneven; both make the residuals look skewed, and make ordinary rows
look wild. So they are examined in that order, and each allows for those found before it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.core.model import Model
from lineal.inference.by_block import largest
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
from lineal.inference.influence import shrinkage
from lineal.inference.testing.normality import shapiro_wilk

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
    sample, notable, df = found.sample, found.notable, model.df_residual
    t, bar = notable.standardized / np.sqrt(shrinkage(notable.standardized, df)), outlier_bar(model)
    wild = np.abs(t) > bar
    curve = curvature(watched)
    if curve and _is_one_row(curve, notable, df):
        curve = None
    lagged = found.lagged - _among_neighbours(notable.take(wild))
    serial, curve = serial_correlation(watched, replace(found, lagged=lagged), curve)

    tame = ~np.isin(sample.positions, notable.positions[wild])
    trend, excess = np.zeros(len(tame)), np.abs(t)
    if curve and tame.sum() > 4:
        smooth = Smooth(sample.take(tame), curve.along, max(3, min(7, len(tame) // 20)))
        trend = smooth(sample)
        excess = np.minimum(excess, np.abs(t * (1 - smooth(notable) / notable.standardized)))
    residuals = sample.standardized - trend
    # What is left beside a strong curve is mostly the smooth's own error.
    traced = residuals @ residuals > 0.3 * (sample.standardized @ sample.standardized)
    # And a lone row that holds most of the sum of squares has bent all the other residuals.
    swamped = wild.sum() == 1 and t[wild][0] ** 2 > 2 * df and model.n < SAMPLE_ROWS
    spread = shape = None
    if traced and not swamped:
        spread = uneven_spread(watched, sample, residuals, serial.correlation if serial else 0)
        shape = None if curve or serial else _shape(model, residuals[tame])
    if spread and shape and spread.p_value > 1e-4 and shape.p_value < spread.p_value**3:
        spread = None  # lopsided errors can pass for a faint trend in the spread
    if spread:
        shape, excess = None, excess / spread.noisiest
        if curve and _is_noise(curve, sample, residuals, df):
            curve = None
    wild &= excess > bar * (2 if shape or not traced else 1)

    return Evidence(
        curve,
        spread,
        shape,
        serial,
        _standouts(notable, t, wild, np.abs(t)),
        *_influential(model, notable, t, excess),
        sample.positions[largest(trend * sample.standardized, _EXAMPLES)],
        sample.positions[largest(np.abs(residuals), _EXAMPLES)],
    )


def _influential(model: Model, rows: Some, t: Array, excess: Array) -> tuple[Standouts, Standouts]:
    """The rows that drag the fit from the others, and those that decide part of it alone."""
    h, average = rows.leverage, model.rank / model.n
    shift = rows.standardized**2 * h / (1 - h)
    # Bonferroni's rule, with each row's allowance in proportion to its leverage.
    unlikely = t_p_value(excess, model.df_residual - 1) < FALSE_ALARMS["influence"] * h / model.rank
    dragging = unlikely & (shift > LEAST_SHIFT) & (h > min(0.5, 2 * average))
    decisive = (h > DECISIVE_LEVERAGE) & ~dragging & _far_out(model, rows)
    return _standouts(rows, t, dragging, shift), _standouts(rows, t, decisive, h)


def _standouts(rows: Some, t: Array, chosen: Array, badness: Array) -> Standouts:
    at = np.flatnonzero(chosen)[np.argsort(-badness[chosen], kind="stable")]
    return Standouts(rows.positions[at], rows.standardized[at], t[at], rows.leverage[at])


def _among_neighbours(rows: Some) -> float:
    """What a run of outliers adds to the sum of lagged products."""
    e = rows.standardized * np.sqrt(1 - rows.leverage)
    return float((e[1:] * e[:-1]) @ (np.diff(rows.positions) == 1))


def _is_noise(curve: Curve, sample: Some, residuals: Array, df: int) -> bool:
    """Whether the curve fades once the noisy rows at its ends count for less, as with White."""
    values = sample.numbers[curve.along]
    bend = (values - values.mean()) ** 2
    bend = (bend - bend.mean()) ** 2
    inflation = bend @ residuals**2 / (bend.sum() * np.mean(residuals**2))
    return bool(inflation > 2 and curve.share * df / inflation < 6 * (1 - curve.share))


def _is_one_row(curve: Curve, notable: Some, df: int) -> bool:
    """Whether leaving out one far-off row would explain about as much as the curve does."""
    far = (np.abs(notable.numbers[curve.along]) > 3) | (notable.leverage > 0.5)
    by_row = float(np.nan_to_num(notable.standardized[far] ** 2).max(initial=0))
    return by_row > 0 and curve.share * df - by_row < _CLEAR_GAIN * (1 - by_row / df)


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
