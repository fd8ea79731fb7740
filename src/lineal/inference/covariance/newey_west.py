"""The meat of Newey and West's covariance, which allows for correlation between nearby rows."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import Meat
from lineal.inference.covariance.scores import score_residuals
from lineal.kernels import self_product


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Consecutive rows: Σ s s' over the sums s of each window of lag + 1 scores, and their ends.

    Two rows j apart share lag + 1 - j windows, which gives Bartlett's weights.
    """

    lag: int
    products: Array
    head: Array  # the first `lag` scores, or all of them
    tail: Array

    def __add__(self, later: _Stretch) -> _Stretch:
        lag, products = self.lag, self.products + later.products
        if self.tail.shape[1] and later.head.shape[1]:
            # A window across the join holds j rows before it, and lag + 1 - j after.
            counts = np.arange(1, lag + 1)
            before = self.tail[:, ::-1].cumsum(axis=1).take(counts - 1, axis=1, mode="clip")
            after = later.head.cumsum(axis=1).take(lag - counts, axis=1, mode="clip")
            across = before @ after.T
            products += across + across.T
        tail = np.hstack([self.tail, later.tail])
        head = np.hstack([self.head, later.head])[:, :lag]
        return _Stretch(lag, products, head, tail[:, max(0, tail.shape[1] - lag) :])


def _stretch(scores_of: Callable[[FitBlock], Array], lag: int, block: FitBlock) -> _Stretch:
    scores = observed(block, scores_of(block))
    products = self_product(_window_sums(scores, lag + 1))
    tail = scores[:, max(0, scores.shape[1] - lag) :]
    return _Stretch(lag, products, scores[:, :lag].copy(), tail.copy())


def _window_sums(values: Array, length: int) -> Array:
    """The sum over each window that holds any of the values, by doubling: nothing cancels."""
    if length == 1:
        return values
    half = _window_sums(values, length // 2)
    sums = np.empty((len(values), values.shape[1] + length - 1))
    sums[:, : half.shape[1]], sums[:, half.shape[1] :] = half, 0
    sums[:, length // 2 : length // 2 + half.shape[1]] += half
    if length % 2:
        sums[:, length - 1 :] += values
    return sums


def _bartlett(model: Model, scores_of: Callable[[FitBlock], Array], k: int, lag: int) -> Array:
    whole = model.fold(partial(_stretch, scores_of, lag), operator.add, width=2 * k)
    return np.asarray(whole.products / (lag + 1))


def _scores(root: Multiplier, shift: float, sigma: float, block: FitBlock) -> Array:
    scores = block.scoring.times(root)
    if shift:
        scores += shift
    scores *= score_residuals(sigma, block)
    return scores


def newey_west(model: Model, root: Array, lag: int) -> Meat:
    """Σ (1 - |i - j| / (lag + 1)) score_i score_j', over rows up to `lag` apart."""
    scores_of = partial(_scores, multiplier(model.score_design, root), 0.0, model.sigma)
    return Meat(_bartlett(model, scores_of, root.shape[1], lag))


def automatic_lag(model: Model) -> int:
    """Newey and West's (1994) rule, from the summed scores of the columns but the intercept."""
    design, estimate, n = model.score_design, model.estimate, model.n
    chosen = estimate.kept.astype(float)
    if design.intercept and model.rank > 1:
        chosen[0] = 0
    chosen /= estimate.norms[: design.width].max(initial=0) or 1
    shift = float(estimate.centre[: design.width] @ chosen)
    scores_of = partial(_scores, multiplier(design, chosen), shift, model.sigma)
    m = int(4 * (n / 100) ** (2 / 9))
    # With autocovariances c, these two give s0 = Σ c_j and s1 = Σ |j| c_j, over |j| <= m.
    longer, shorter = (_bartlett(model, scores_of, 1, lag).item() for lag in (m, m - 1))
    s0 = (m + 1) * longer - m * shorter
    s1 = (m + 1) * (s0 - longer)
    return int(min(n - 1, 1.1447 * ((s1 / s0) ** 2 * n) ** (1 / 3))) if s0 else 0
