"""The studentized range: the range of k standard normals, over an independent estimate s of 1.

    P(range > w) = k ∫ φ(z) [Φ(z)^(k-1) - (Φ(z) - Φ(z - w))^(k-1)] dz
    P(range / s > q) = E P(range > q s),   where df s² is chi-squared

Both integrands are smooth and die away, so the trapezoidal rule converges geometrically. The inner
integral depends only on k, and is tabulated once. Upper tails are integrated as such, not taken
from 1, so that they keep about ten digits however small they are.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1
from scipy import special

from lineal.arrays import Array
from lineal.inference.estimates import t_p_value

_WIDEST = 24  # beyond it, two pairs of normals are hardly ever this far apart at once
_DEGREE = 9
_NODES = chebpts1(_DEGREE + 1) / 2
_VALUES_AT_ONCE = 2**15


def upper_tail(q: Array, k: int, df: float) -> Array:
    """P(Q > q) for k means, for each q in a vector."""
    if k == 2:
        return t_p_value(q / math.sqrt(2), df)
    if math.isinf(df):  # s is 1
        bound = k * (k - 1) / 2 * special.erfc(q / 2)
        return np.asarray(np.minimum(bound * np.exp(_log_overlap(np.nan_to_num(q), k)), 1))
    # In log s, the integrand is close to s's own density, moved down to where q s is small enough.
    depth = (30 + 2 * math.log(k)) / df
    step = 1 / math.hypot(1.8 * math.sqrt(df), 5 * math.log(k) + 2)
    highest = math.log1p(2 * depth + 2 * math.sqrt(depth)) / 2
    nodes = np.arange(-depth - math.sqrt(depth), highest + step, step)
    total = np.exp(_log_density(nodes, df)).sum()
    tails, size = np.empty(len(q)), max(1, _VALUES_AT_ONCE // len(nodes))
    known = np.where(np.isnan(q), 0, np.minimum(q, 1e150))
    for start in range(0, len(q), size):
        some = known[start : start + size, None]
        log_s = nodes - np.log1p(some * some / (2 * df)) / 2
        w = some * np.exp(log_s)
        height = np.exp(_log_density(log_s, df) + _log_overlap(w, k))
        tails[start : start + size] = np.vecdot(height, special.erfc(w / 2))
    return np.where(np.isnan(q), np.nan, np.minimum(tails * (k * (k - 1) / 2 / total), 1))


@lru_cache(maxsize=256)
def quantile(level: float, k: int, df: float) -> float:
    """The q with P(Q ≤ q) = level. It lies between those for one pair and by Bonferroni."""
    alpha = 1 - level
    low, high = -math.sqrt(2) * special.stdtrit(df, [alpha / 2, alpha / (k * (k - 1))])
    if k == 2:
        return float(low)
    for _ in range(5):
        grid = low * (high / low) ** np.linspace(0, 1, 17)
        tails = upper_tail(grid, k, df)
        above = min(15, max(0, int((tails > alpha).sum()) - 1))
        low, high = grid[above : above + 2]
    return float(np.interp(-alpha, -tails, grid))


def _log_density(log_s: Array, df: float) -> Array:
    """Up to a constant."""
    return np.asarray(df * (log_s - np.expm1(2 * log_s) / 2))


def _log_overlap(w: Array, k: int) -> Array:
    """The log of P(range > w) over Bonferroni's bound for it, by piecewise polynomials."""
    table = _table(k)
    place = np.minimum(w, _WIDEST - 1e-9) * (table.shape[1] / _WIDEST)
    piece = place.astype(np.intp)
    place -= piece + 0.5
    value = table[0].take(piece)
    for coefficients in table[1:]:
        value *= place
        value += coefficients.take(piece)
    return np.asarray(value)


@lru_cache(maxsize=64)
def _table(k: int) -> Array:
    """A column of coefficients for each piece, the highest power first."""
    pieces, step = (_WIDEST * 2, 0.2) if k <= 20 else (_WIDEST * 4, 0.08)
    w = ((np.arange(pieces) + 0.5 + _NODES[:, None]) * (_WIDEST / pieces))[..., None]
    z = w / 2 + np.arange(-7, 8.5, step)
    below = special.ndtr(z)
    with np.errstate(divide="ignore"):
        some_further = -np.expm1((k - 1) * np.log1p(-special.ndtr(z - w) / below))
    tail = np.vecdot(np.exp((k - 1) * np.log(below) - z * z / 2), some_further)
    bound = (k - 1) / 2 * special.erfc(w[..., 0] / 2) * math.sqrt(2 * math.pi) / step
    return np.linalg.solve(np.vander(_NODES), np.log(tail / bound))
