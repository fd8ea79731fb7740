"""Confidence intervals by profile likelihood (Venzon and Moolgavkar, 1988).

Hold one coefficient at b, and fit the others. The root of the rise in deviance, over the
dispersion, is nearly |b - estimate| / se. A limit is where it reaches the normal quantile, so the
secant method finds it in a few refits.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.errors import listed, warn
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.passes import NotConvergedError
from lineal.estimators.glm.submodels import Submodels
from lineal.inference.covariance.factored import classical
from lineal.inference.estimates import confidence_limits, t_multiplier

_CLOSE, _MOST_REFITS = 1e-5, 40


def wald_limits(model: GlmModel, columns: Sequence[int], level: float) -> Array:
    """Those of a profile that is exactly quadratic."""
    return confidence_limits(replace(classical(model), df=math.inf), level).T[list(columns)]


def profile_limits(model: GlmModel, columns: Sequence[int], level: float) -> Array:
    """A row of lower and upper limits for each of the columns."""
    estimate, cutoff, submodels = model.estimate, t_multiplier(level, math.inf), Submodels.of(model)
    coef, root = estimate.coef[:, 0], estimate.uncentre(estimate.root)
    limits, lost = np.full((len(columns), 2), np.nan), []
    if model.is_perfect:
        return np.tile(coef[list(columns), None], 2) if model.df_residual else limits
    finite = estimate.uncentre(estimate.centred_coef)[:, 0]
    finite[:1] += estimate.centre[-1]
    for found, j in zip(limits, columns, strict=True):
        if math.isnan(coef[j]):
            continue
        if math.isfinite(coef[j]):
            # How all the coefficients follow this one, as it moves by a standard error.
            start, ray = finite, root @ root[j]
            ray[j] += 0 if estimate.diagonal is None else estimate.diagonal[j]
            ray *= model.sigma / math.sqrt(ray[j])
            sides, nearest = [-1, 1], 0.0
        else:
            start, ray = np.zeros((2, len(coef)))
            ray[j], found[:] = 1, coef[j]
            sides, nearest = [-int(np.sign(coef[j]))], -math.inf
        free = np.flatnonzero(~model.aliased & (np.arange(len(coef)) != j))
        for side in sides:
            rise = partial(_root_of_rise, model, submodels, free, start, side * ray)
            found[int(side > 0)] = start[j] + side * ray[j] * _reaching(rise, cutoff, nearest)
        if np.isnan(found).any():
            lost.append(model.design.names[j])
    if lost:
        warn(
            f"The profile of {listed(lost, 5)} has no limit on one side before the means leave the "
            'family\'s range or stop changing, so that limit is NaN. See `method="wald"`.'
        )
    return limits


def _root_of_rise(
    model: GlmModel, submodels: Submodels, free: Array, start: Array, ray: Array, distance: float
) -> float:
    try:
        deviance = submodels.fit(free, start + distance * ray).deviance
    except NotConvergedError:
        return math.inf
    return math.sqrt(max(0, deviance - model.estimate.deviance)) / model.sigma


def _reaching(rise: Callable[[float], float], cutoff: float, low: float) -> float:
    """Where `rise`, which grows from 0 at `low`, reaches `cutoff`. NaN if it never does."""
    high, before, missed, at = math.inf, low, -cutoff, cutoff
    for _ in range(_MOST_REFITS):
        miss = rise(at) - cutoff
        low, high = (at, high) if miss < 0 else (low, at)
        slope = (miss - missed) / (at - before)
        guess = at - miss / slope if 0 < slope < math.inf else math.nan
        if abs(miss) < _CLOSE:
            return guess if low <= guess <= high else at
        reach = 2 * abs(at) + 1
        if not max(low, at - reach) < guess < min(high, at + reach):
            guess = (low + high) / 2 if high - low < math.inf else at - math.copysign(reach, miss)
        if guess == at:
            break
        before, missed, at = at, miss, guess
    return math.nan
