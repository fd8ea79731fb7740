"""The profile likelihood of the power λ in (y^λ - 1) / λ (Box and Cox, 1964).

With y in units of its geometric mean, the log-likelihood is -n/2 log RSS(λ), up to a constant.
One pass gives RSS on a grid. Another, at Chebyshev points around the peak, gives a polynomial for
RSS from which the best λ and its interval follow, however narrow that is.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy import special

from lineal.arrays import Array
from lineal.design.values import vector
from lineal.engine.blocks import FitBlock
from lineal.errors import DataError, LinealError, check_level, quoted
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.linear.assumptions import auxiliary
from lineal.inference.test_results import require_residuals

MOST_POWERS = 1000
_FINE = np.linspace(-1, 1, 2049)


@dataclass(frozen=True, repr=False, eq=False)
class Profile:
    """`best` and `interval` lie within the range of `lambdas`, at which `loglik` is the profile."""

    response: str
    lambdas: Array
    loglik: Array
    best: float
    interval: tuple[float, float]
    level: float


def box_cox(model: LinearModel, lambdas: Any, level: float) -> Profile:
    check_level(level)
    require_residuals(model, "`boxcox`", 1)
    powers = np.arange(-20, 21) / 10 if lambdas is None else _checked(lambdas)
    response = model.design.response_names[0]
    log_mean = model.fold(partial(_sum_of_logs, response), np.add) / model.n
    rss = _rss(model, powers, log_mean)
    if not np.isfinite(rss).all():
        raise LinealError(f"Powers of {quoted(response)} overflow. Try `lambdas` nearer to 0.")
    # RSS at the interval's ends, as a multiple of the least
    ratio = math.exp(special.ndtri((1 - level) / 2) ** 2 / model.n)
    inside = np.flatnonzero(rss <= ratio * rss.min())
    low, high = powers[max(inside[0] - 1, 0)], powers[min(inside[-1] + 1, len(powers) - 1)]
    middle, half = (high + low) / 2, (high - low) / 2
    nodes, to_fine = _interpolation(12 if half < 0.16 else 24)
    fine = to_fine @ _rss(model, middle + half * nodes, log_mean)
    best, lower, upper = (float(middle + half * x) for x in _peak_and_ends(fine, ratio))
    with np.errstate(divide="ignore"):
        loglik = -model.n / 2 * np.log(rss)
    return Profile(response, powers, loglik, best, (lower, upper), level)


def _checked(lambdas: Any) -> Array:
    try:
        powers = np.unique(np.asarray_chkfinite(lambdas, dtype=float))
    except (TypeError, ValueError):
        powers = np.empty(0)
    if not 3 <= len(powers) <= MOST_POWERS:
        raise LinealError(f"`lambdas` must be 3 to {MOST_POWERS:,} different finite numbers.")
    return powers


def _response(block: FitBlock) -> Array:
    """With 1 in the rows of weight zero, which may hold anything."""
    y = vector(block.frame.values[0])
    return y if block.weights is None else np.where(block.weights > 0, y, 1)


def _sum_of_logs(response: str, block: FitBlock) -> float:
    y = _response(block)
    if y.min(initial=1) <= 0:
        row = int(np.argmax(y <= 0))
        where, label = block.frame.locate(row)
        raise DataError(
            f"`boxcox` needs a positive response, but {quoted(response)} is {y[row]:g} in {where}. "
            "Add a constant to it first.",
            response,
            label,
            float(y[row]),
        )
    return float(np.log(y).sum())


def _rss(model: LinearModel, powers: Array, log_mean: float) -> Array:
    columns = partial(_transformed, powers, log_mean)
    return np.maximum(auxiliary.regress(model, columns, len(powers), diagonal=True).products, 0)


def _transformed(powers: Array, log_mean: float, block: FitBlock) -> Array:
    """An offset stays as it is, beside the transformed response in its original units."""
    logs = np.log(_response(block) / math.exp(log_mean))
    if block.weights is not None:
        logs[block.weights == 0] = 0
    near_zero = np.where(powers == 0, 1e-100, powers)[:, None]  # the limit is log y
    values = near_zero * logs
    np.expm1(values, out=values)
    values *= 1 / near_zero
    if block.frame.offset is not None:
        values -= np.exp(-log_mean * powers)[:, None] * block.frame.offset
    if block.weights is not None:
        values *= block.root_weights
    return np.asarray(values)


@cache
def _interpolation(count: int) -> tuple[Array, Array]:
    """Chebyshev points, and the matrix that takes values there to values on the fine grid."""
    nodes = chebpts1(count)
    return nodes, chebvander(_FINE, count - 1) @ np.linalg.inv(chebvander(nodes, count - 1))


def _peak_and_ends(rss: Array, ratio: float) -> tuple[float, float, float]:
    """Where `rss`, on the fine grid, is least, and where it is `ratio` times that."""
    i = int(rss.argmin())
    best, least = _FINE[i], rss[i]
    if 0 < i < len(rss) - 1:
        slope, bend = (rss[i + 1] - rss[i - 1]) / 2, rss[i + 1] + rss[i - 1] - 2 * least
        best, least = best - slope / bend * (_FINE[1] - _FINE[0]), least - slope**2 / (2 * bend)
    # Near the peak, this root is almost a straight line in λ.
    root = np.sign(_FINE - best) * np.sqrt(np.maximum(rss - least, 0))
    reach = math.sqrt(max(least, 0) * (ratio - 1))
    lower = np.interp(-reach, np.maximum.accumulate(root), _FINE)
    upper = np.interp(reach, np.minimum.accumulate(root[::-1])[::-1], _FINE)
    return best, min(float(lower), best), max(float(upper), best)
