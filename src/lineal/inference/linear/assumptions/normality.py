"""The Shapiro-Wilk test, by the approximations of Royston (1992, Statistics and Computing 2)."""

from __future__ import annotations

import math
from functools import lru_cache, reduce

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed
from lineal.errors import LinealError
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.test_results import Test, require_residuals

MOST_ROWS = 5000  # the range over which Royston fitted his polynomials


def shapiro_test(model: LinearModel) -> Test:
    require_residuals(model, "`shapiro_test`")
    _check_size(model.n)
    return shapiro_wilk(np.concatenate(list(model.map(_residuals))) / model.sigma)


def _residuals(block: FitBlock) -> Array:
    return observed(block, block.weighted_residuals[0])


def _check_size(n: int) -> None:
    if not 3 <= n <= MOST_ROWS:
        raise LinealError(
            f"`shapiro_test` takes 3 to {MOST_ROWS:,} rows, not {n:,}. "
            "Look at the Q-Q plot instead: `fit.plot(which=2)`."
        )


def shapiro_wilk(values: Array) -> Test:
    """W, the squared correlation of the sorted values with those expected of a normal sample."""
    n = len(values)
    _check_size(n)
    ordered, scores = np.sort(values), _scores(n)
    if ordered[-1] - ordered[0] <= 1e-12 * abs(ordered[0]):
        raise LinealError("`shapiro_test` has nothing to test: the residuals are all equal.")
    ordered -= ordered.sum() / n
    off = ordered - (scores @ ordered) * scores
    shortfall = float(off @ off / (ordered @ ordered))  # 1 - W, without cancellation
    return Test("Shapiro-Wilk normality test", "W", 1 - shortfall, (), _p_value(shortfall, n))


@lru_cache(maxsize=16)
def _scores(n: int) -> Array:
    """Blom's normal scores at length 1, with the outermost corrected."""
    blom = special.ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    scores = blom / math.sqrt(blom @ blom)
    if n == 3:
        return np.asarray(scores)
    scores[-1] += _polynomial(n**-0.5, 0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056)
    ends = 2 if n > 5 else 1
    if ends == 2:
        scores[-2] += _polynomial(n**-0.5, 0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633)
    scores[:ends] = -scores[: -ends - 1 : -1]
    inner, outer = scores[ends:-ends], scores[:ends]
    inner *= math.sqrt((1 - 2 * outer @ outer) / (inner @ inner))
    return np.asarray(scores)


def _p_value(shortfall: float, n: int) -> float:
    if n == 3:  # exact
        return max(0.0, 1 - 6 / math.pi * math.asin(math.sqrt(shortfall)))
    if not shortfall:
        return 1.0
    y = math.log(shortfall)
    if n <= 11:
        y = -math.log(_polynomial(n, -2.273, 0.459) - y)
        mean = _polynomial(n, 0.544, -0.39978, 0.025054, -6.714e-4)
        log_sd = _polynomial(n, 1.3822, -0.77857, 0.062767, -0.0020322)
    else:
        mean = _polynomial(math.log(n), -1.5861, -0.31082, -0.083751, 0.0038915)
        log_sd = _polynomial(math.log(n), -0.4803, -0.082676, 0.0030302)
    return float(special.ndtr((mean - y) / math.exp(log_sd)))


def _polynomial(x: float, *ascending: float) -> float:
    return reduce(lambda total, coefficient: total * x + coefficient, reversed(ascending))
