"""The meat of Newey and West's covariance, which allows for correlation between nearby rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import Run, join_runs, observed
from lineal.estimators.model import Model
from lineal.inference.covariance.meat import Meat
from lineal.inference.covariance.scores import score_residuals
from lineal.kernels import self_product


def _seam(lag: int, tail: Array, head: Array) -> tuple[Array | float]:
    """A window across the seam holds j rows before it, and lag + 1 - j after."""
    if not (tail.shape[1] and head.shape[1]):
        return (0.0,)
    counts = np.arange(1, lag + 1)
    before = tail[:, ::-1].cumsum(axis=1).take(counts - 1, axis=1, mode="clip")
    across = before @ head.cumsum(axis=1).take(lag - counts, axis=1, mode="clip").T
    return (across + across.T,)


def _run(scores_of: Callable[[FitBlock], Array], lag: int, block: FitBlock) -> Run:
    """Σ s s' over the sums s of each window of lag + 1 scores.

    Two rows j apart share lag + 1 - j windows, which gives Bartlett's weights.
    """
    scores = observed(block, scores_of(block))
    products = self_product(_window_sums(scores, lag + 1))
    tail = scores[:, max(0, scores.shape[1] - lag) :]
    return Run((products,), scores[:, :lag].copy(), tail.copy())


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
    merge = partial(join_runs, lag, partial(_seam, lag))
    [products] = model.fold(partial(_run, scores_of, lag), merge, width=2 * k).sums
    return np.asarray(products / (lag + 1))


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
