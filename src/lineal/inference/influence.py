"""Leverage, and what leaving out each row would change, in closed form.

Here e is a row's weighted residual, h its leverage, s the fit's sigma and k its rank.
See Belsley, Kuh and Welsch, Regression Diagnostics (1980), chapter 2.

`influence_of(model)` is small and picklable. A task calls it on its block:

    measure = influence_of(model)
    model.fold(lambda block: measure(block).cooks_distance.max(), max, width=measure.width)
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.caching import cached_property
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.estimators.model import Model
from lineal.inference.abbreviation import abbreviate
from lineal.inference.by_row import RowPlan, plan_rows
from lineal.inference.covariance.factored import unscaled
from lineal.inference.covariance.leverage import Leverage, leverage_of
from lineal.inference.covariance.row_variances import Levels


@dataclass(frozen=True, eq=False)
class Influence:
    """What a block needs to know of the whole fit."""

    leverage: Leverage
    sigma: float
    spread: float  # of the deviance residuals; in least squares, sigma
    is_known: bool  # whether the dispersion is
    rank: int
    df: int

    def __call__(self, block: FitBlock) -> BlockInfluence:
        return BlockInfluence(self, block)

    @property
    def width(self) -> int:
        return self.leverage.width


def influence_of(model: Model) -> Influence:
    is_known, spread = math.isinf(model.estimate.test_df), model.deviance_spread
    return Influence(
        leverage_of(model), model.sigma, spread, is_known, model.rank, model.df_residual
    )


def shrinkage(standardized: Array, df: int) -> Array:
    """(s without the row / s)². The difference cannot be told from 0 below rounding."""
    squares = np.nan_to_num(standardized**2)
    return np.asarray(np.maximum(df - squares, df * EPSILON) / (df - 1 if df > 1 else np.nan))


class BlockInfluence:
    """A value for each row of a block, computed when first asked for.

    Rows of weight zero are present, with h and e zero. Where h is 1 the measures are NaN, as they
    are throughout a perfect fit.
    """

    def __init__(self, fit: Influence, block: FitBlock) -> None:
        self.fit, self.block = fit, block

    @cached_property
    def leverage(self) -> Array:
        """h = w x'(X'WX)^-1 x"""
        return self.fit.leverage(self.block)

    @cached_property
    def slack(self) -> Array:
        """1 - h, or NaN in place of 0."""
        slack = 1 - self.leverage
        if not slack.all():
            slack[slack == 0] = np.nan
        return slack

    @cached_property
    def deleted_residuals(self) -> Array:
        """e / (1 - h): the weighted error in predicting the row from all the others."""
        residuals = self.block.deviance_residuals[0] if self.fit.sigma else 0.0
        return np.asarray(residuals / self.slack)

    @cached_property
    def standardized(self) -> Array:
        """e / (s sqrt(1 - h))"""
        scale = np.sqrt(self.slack)
        scale *= self.fit.sigma or np.nan
        return np.asarray(np.divide(self.block.deviance_residuals[0], scale, out=scale))

    @cached_property
    def _shrinkage(self) -> Array:
        return shrinkage(
            self.standardized * (self.fit.sigma / (self.fit.spread or np.nan)), self.fit.df
        )

    @cached_property
    def sigma(self) -> Array:
        """The residual standard error of the fit without the row."""
        return np.asarray(self.fit.spread * np.sqrt(self._shrinkage))

    @cached_property
    def studentized(self) -> Array:
        """e / (sigma without the row × sqrt(1 - h)). In a glm, e² mixes both kinds of residual, and
        is about the deviance that would go with the row (Williams, 1987).
        """
        deviance, pearson = self.block.deviance_residuals, self.block.pearson_residuals
        if deviance is pearson:
            return np.asarray(self.standardized / np.sqrt(self._shrinkage))
        size = np.sqrt(deviance[0] ** 2 + self.leverage * pearson[0] ** 2 / self.slack)
        return np.asarray(np.copysign(size, deviance[0]) / (1 if self.fit.is_known else self.sigma))

    @cached_property
    def cooks_distance(self) -> Array:
        """standardized² h / (k (1 - h))"""
        distance = self.block.pearson_residuals[0] / self.slack
        distance /= self.fit.sigma * math.sqrt(self.fit.rank) or np.nan
        distance *= distance
        distance *= self.leverage
        return np.asarray(distance)

    @cached_property
    def dffits(self) -> Array:
        """e sqrt(h) / (sigma without the row × (1 - h))"""
        return np.asarray(self.deleted_residuals * np.sqrt(self.leverage) / self.sigma)

    @cached_property
    def covratio(self) -> Array:
        """(sigma without the row / s)^2k / (1 - h)"""
        return np.asarray((self.sigma / self.fit.spread) ** (2 * self.fit.rank) / self.slack)


def measures(model: Model, columns: dict[str, str], what: str) -> RowPlan:
    """A table by row; `columns` maps its headings to attributes of `BlockInfluence`."""
    if set(columns.values()) != {"leverage"}:
        model.require_one_response(what)
    measure = influence_of(model)
    task = partial(_measures, measure, list(columns.values()))
    return plan_rows(model, task, list(columns), width=measure.width, weightless=False)


def _measures(measure: Influence, attributes: Sequence[str], block: FitBlock) -> Array:
    rows = measure(block)
    values = [getattr(rows, name) for name in attributes]
    return np.asarray(values[0][None] if len(values) == 1 else values)


def press(model: Model) -> float:
    model.require_one_response("`press()`")
    measure = influence_of(model)
    return float(model.fold(partial(_press, measure), np.add, width=measure.width))


def _press(measure: Influence, block: FitBlock) -> float:
    errors = measure(block).deleted_residuals
    return float(errors @ errors)


@dataclass(frozen=True, eq=False)
class _Changes:
    """(X'WX)^-1 x w e / (1 - h) for the kept coefficients, and then some other measures."""

    measure: Influence
    root: Multiplier
    to_coefficients: Array
    levels: Levels | None  # with rows of the result for columns, and changes for sizes
    scaled: bool
    others: Sequence[str]

    def __call__(self, block: FitBlock) -> Array:
        rows, k = self.measure(block), len(self.to_coefficients)
        score_residual = np.where(
            rows.leverage == 1, 0, rows.deleted_residuals * block.root_weights
        )
        if self.scaled:
            score_residual /= rows.sigma
        result = np.empty((k + len(self.others), len(block)))
        np.matmul(self.to_coefficients, block.times(self.root) * score_residual, out=result[:k])
        if self.levels is not None:
            term, places, changes = self.levels
            level = block.cells(term)
            result[places[level], np.arange(len(block))] += changes[level] * score_residual
        for place, name in enumerate(self.others, k):
            result[place] = getattr(rows, name)
        return result


def coefficient_changes(
    model: Model, what: str, scaled: bool, others: dict[str, str] | None = None
) -> RowPlan:
    """dfbeta, or dfbetas if `scaled`. With `others`, R's table of influence measures."""
    model.require_one_response(what)
    design, estimate = model.design, model.estimate
    kept, root, bread = estimate.kept, estimate.uncentre(estimate.root), unscaled(model)
    units = bread.standard_errors()[kept] if scaled else np.ones(estimate.rank)
    if levels := bread.levels:
        places = np.maximum(kept.cumsum()[levels.columns] - 1, 0)
        levels = Levels(levels.term, places, levels.sizes**2 / units[places])
    names = list(compress(design.names, kept))
    if others:
        plain = ["1_" if name == "(Intercept)" else name for name in names]
        names = [*(f"dfb.{name}" for name in abbreviate(plain)), *others]
    task = _Changes(
        influence_of(model),
        multiplier(design, estimate.root),
        root[kept] / units[:, None],
        levels,
        scaled,
        list((others or {}).values()),
    )
    return plan_rows(model, task, names, width=root.shape[1], weightless=False)
