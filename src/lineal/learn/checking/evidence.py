"""Everything that the residuals say against a fit, with each fault counted once.

A curve makes the spread look uneven; both make the residuals look skewed, and make ordinary rows
look wild. So they are examined in that order, and each allows for those found before it.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.engine.by_block import largest
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.estimates import t_p_value
from lineal.inference.linear.assumptions.normality import shapiro_wilk
from lineal.learn.checking import FALSE_ALARMS
from lineal.learn.checking.curvature import Curve, Smooth, curvature
from lineal.learn.checking.order import Serial, serial_correlation
from lineal.learn.checking.spread import Spread, uneven_spread
from lineal.learn.checking.survey import (
    DECISIVE_LEVERAGE,
    LEAST_SHIFT,
    MOVERS,
    SAMPLE_ROWS,
    Cases,
    Response,
    Watched,
    outlier_cutoff,
    shifts,
    survey,
)

PATTERNS = ("nonlinearity", "heteroscedasticity", "non-normality")
_EXAMPLES = 3
_CLEAR_GAIN = 3  # in units of the variance that is left
_SUSPECT = 0.05  # the Bonferroni p-value at which `outlier_test` lists a row
_LEAST_TAIL = 100  # rows, to tell how a tail falls off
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

    @property
    def shifts(self) -> Array:
        return shifts(self.standardized, self.leverage)

    def none(self) -> Standouts:
        return Standouts(*(values[:0] for values in self))


class Masked(NamedTuple):
    """Outliers that hide one another, the worst first, as the fit without them sees them."""

    positions: Array
    studentized: Array
    sigma: float
    left: float  # the share of the residual sum of squares that remains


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
    movers: Standouts  # those of the largest Cook's distance, be it large or small
    suspect: Standouts  # a row that is not quite an outlier
    response: Response
    masked: Masked | None = None
    #: The rows that were set aside before the patterns were judged.
    aside: Array = field(default_factory=lambda: np.empty(0, dtype=int))

    @property
    def kinds(self) -> set[str]:
        found = {
            "nonlinearity": self.curve,
            "heteroscedasticity": self.spread,
            "non-normality": self.shape,
            "autocorrelation": self.serial,
            "outlier": self.masked or len(self.outliers.positions),
            "influence": len(self.influential.positions) + len(self.decisive.positions),
        }
        return {kind for kind, present in found.items() if present}


def gather(watched: Watched) -> Evidence:
    model, found = watched.model, survey(watched)
    sample, notable, df = found.sample, found.notable, model.df_residual
    t, cutoff = notable.studentized(df), outlier_cutoff(model)
    outlying = np.abs(t) > cutoff
    curve = curvature(watched)
    if curve and _is_one_row(curve, notable, df):
        curve = None
    lagged = found.lagged - _among_neighbours(notable.take(outlying))
    serial, curve = serial_correlation(watched, replace(found, lagged=lagged), curve)

    ordinary = ~np.isin(sample.positions, notable.positions[outlying])
    trend, excess = np.zeros(len(ordinary)), np.abs(t)
    if curve and ordinary.sum() > 4:
        smooth = Smooth(sample.take(ordinary), curve.along, max(3, min(7, len(ordinary) // 20)))
        trend = smooth(sample)
        excess = np.minimum(excess, np.abs(t * (1 - smooth(notable) / notable.standardized)))
    residuals = sample.standardized - trend
    # What is left beside a strong curve is mostly the smooth's own error.
    traced = residuals @ residuals > 0.3 * (sample.standardized @ sample.standardized)
    # And a lone row that holds most of the sum of squares has bent all the other residuals.
    swamped = outlying.sum() == 1 and t[outlying][0] ** 2 > 2 * df and model.n < SAMPLE_ROWS
    spread = shape = None
    if traced and not swamped:
        spread = uneven_spread(watched, sample, residuals, serial.correlation if serial else 0)
        shape = None if curve or serial else _shape(model, residuals[ordinary])
    if spread and shape and spread.p_value > 1e-4 and shape.p_value < spread.p_value**3:
        spread = None  # lopsided errors can pass for a faint trend in the spread
    if spread:
        shape, excess = None, excess / spread.noisiest
        if curve and _is_noise(curve, sample, residuals, df):
            curve = None
    largest_rows = sample.positions[largest(np.abs(residuals), _EXAMPLES)]
    if shape and outlying.any():
        largest_rows = notable.positions[largest(np.abs(t), _EXAMPLES)]
    limit = cutoff * (2 if shape or not traced else 1)
    if shape and len(residuals) >= _LEAST_TAIL:
        limit = max(limit, _end_of_tail(np.abs(t[outlying]), np.abs(residuals[ordinary]), cutoff))
    outlying &= excess > limit

    leaders = found.leaders
    lead = leaders.studentized(df)
    suspect = model.n * t_p_value(lead, df - 1) < _SUSPECT
    movers = _standouts(leaders, lead, leaders.shifts > 0, leaders.shifts.astype(np.float32))
    return Evidence(
        curve,
        spread,
        shape,
        serial,
        _standouts(notable, t, outlying, np.abs(t)),
        *_influential(model, notable, t, excess, bool(curve or outlying.any())),
        sample.positions[largest(trend * sample.standardized, _EXAMPLES)],
        largest_rows,
        Standouts(*(values[:MOVERS] for values in movers)),
        _standouts(leaders, lead, suspect, np.abs(lead)),
        found.response,
    )


def _end_of_tail(outlying: Array, ordinary: Array, cutoff: float) -> float:
    """Where a long tail stops. Only rows beyond a gap in it are outliers.

    In a tail that falls off as a power, the log of the j-th largest value over the next, times j,
    is exponential (Rényi), and the mean of these is Hill's estimate of the power.
    """
    top = -np.sort(-ordinary)[: max(10, len(ordinary) // 50) + 1]
    power = np.log(top[:-1] / top[-1]).mean()
    sizes, end = np.append(-np.sort(-outlying), cutoff), np.inf
    while True:
        ratios, j = sizes[:-1] / sizes[1:], np.arange(1, len(sizes))
        unlikely = j * np.log(ratios) > power * np.log(j**2 / FALSE_ALARMS["outlier"])
        gaps = np.flatnonzero(unlikely & (ratios > 1.5))
        if not len(gaps):
            return end
        sizes = sizes[gaps[0] + 1 :]  # the outliers have no rank in the tail
        end = float(sizes[0])


def _influential(
    model: LinearModel, rows: Cases, t: Array, excess: Array, is_faulty: bool
) -> tuple[Standouts, Standouts]:
    """The rows that drag the fit from the others, and those that decide part of it alone."""
    h, average = rows.leverage, model.rank / model.n
    shift = rows.shifts
    # Bonferroni's rule, with each row's allowance in proportion to its leverage.
    unlikely = t_p_value(excess, model.df_residual - 1) < FALSE_ALARMS["influence"] * h / model.rank
    # A curve or an outlier blunts that test, so beside one a Cook's distance over 1 is enough.
    unlikely |= is_faulty & (shift > model.rank)
    influential = unlikely & (shift > LEAST_SHIFT) & (h > min(0.5, 2 * average))
    decisive = (h > DECISIVE_LEVERAGE) & ~influential & _far_out(model, rows)
    return _standouts(rows, t, influential, shift), _standouts(rows, t, decisive, h)


def _standouts(rows: Cases, t: Array, chosen: Array, severity: Array) -> Standouts:
    at = np.flatnonzero(chosen)[np.argsort(-severity[chosen], kind="stable")]
    return Standouts(rows.positions[at], rows.standardized[at], t[at], rows.leverage[at])


def _among_neighbours(rows: Cases) -> float:
    """What a run of outliers adds to the sum of lagged products."""
    e = rows.standardized * np.sqrt(1 - rows.leverage)
    return float((e[1:] * e[:-1]) @ (np.diff(rows.positions) == 1))


def _is_noise(curve: Curve, sample: Cases, residuals: Array, df: int) -> bool:
    """Whether the curve fades once the noisy rows at its ends count for less, as with White."""
    values = sample.numbers[curve.along]
    bend = (values - values.mean()) ** 2
    bend = (bend - bend.mean()) ** 2
    inflation = bend @ residuals**2 / (bend.sum() * np.mean(residuals**2))
    return bool(inflation > 2 and curve.share * df / inflation < 6 * (1 - curve.share))


def _is_one_row(curve: Curve, notable: Cases, df: int) -> bool:
    """Whether leaving out one far-off row would explain about as much as the curve does."""
    far = (np.abs(notable.numbers[curve.along]) > 3) | (notable.leverage > 0.5)
    by_row = float(np.nan_to_num(notable.standardized[far] ** 2).max(initial=0))
    return by_row > 0 and curve.share * df - by_row < _CLEAR_GAIN * (1 - by_row / df)


def _far_out(model: LinearModel, rows: Cases) -> Array:
    """Whether a row's leverage comes from numbers, rather than from a level all its own."""
    if model.n < 3 * model.rank and not model.design.codings:
        return np.zeros(len(rows.positions), dtype=bool)  # with so few rows, every one is far out
    if not model.design.codings:
        return np.ones(len(rows.positions), dtype=bool)
    shares = (rows.numbers[1:] * rows.root_weights) ** 2 / model.n
    return np.asarray(shares.max(axis=0, initial=0) > 0.75)


def _shape(model: LinearModel, residuals: Array) -> Shape | None:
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
