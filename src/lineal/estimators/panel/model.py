"""Fits with fixed effects or instruments.

To general inference, such a fit is a regression on other columns than those of its design: what the
effects leave of them (Frisch, Waugh and Lovell), or what the instruments predict.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lineal.arrays import EPSILON, Array
from lineal.caching import cached_property
from lineal.design.design import Design
from lineal.design.frame import Frame
from lineal.design.layout import lay_out
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import Fingerprint, FitBlock, Predictor
from lineal.errors import LinealError
from lineal.estimators.least_squares.model import normal_log_likelihood
from lineal.estimators.model import Model
from lineal.estimators.panel.columns import Columns
from lineal.estimators.panel.effects import Checks, FixedEffects, looked_up
from lineal.estimators.panel.recipe import PanelRecipe
from lineal.formula.parser import parse_formula
from lineal.formula.terms import expand
from lineal.solve.two_stage import TwoStage

WITH_DUMMIES = "Write the effects as factors, as in `y ~ x + factor(g)`, to have it."


def flat_design(names: Sequence[str], intercept: bool) -> Design:
    """A design whose columns are all plain numbers."""
    terms = expand(parse_formula("y ~ X" if intercept else "y ~ 0 + X"))
    return Design(lay_out(terms, (("",), tuple(names[intercept:]))), {})


@dataclass(frozen=True, eq=False)
class Scoring:
    """What makes the columns of a block's scores."""

    design: Design  # flat
    columns: Columns
    mixtures: Array | None  # of the columns; None if they are the design's own

    def demeaned(self, frame: Frame) -> Array:
        return self.columns.demean(frame, self.columns.centred(frame))

    def mixed(self, panel: Array) -> Array:
        if self.mixtures is None:
            return panel
        mixed = np.dot(self.mixtures.T, panel[1:])
        return mixed if self.design.intercept else np.concatenate([panel[:1], mixed])


class ScoreBlock(FitBlock):
    """Rows of columns that are already written out."""

    def __init__(
        self, design: Design, frame: Frame, panel: Array, residuals: Array, weights: Array | None
    ) -> None:
        self.design, self.frame, self.codes, self.panel = design, frame, {}, panel
        self.residuals, self.weights = residuals, weights


@dataclass(frozen=True, eq=False, kw_only=True)
class WithinPredictor(Predictor):
    #: Effects take up a centre as an intercept would, so the predictions have one of their own.
    own: Predictor
    effects: FixedEffects
    scoring: Scoring | None  # None without rows

    def block(self, frame: Frame) -> WithinBlock:
        return WithinBlock(self, frame)


class WithinBlock(FitBlock):
    predictor: WithinPredictor

    @cached_property
    def numbers(self) -> Frame:
        """The frame, with a response that a panel can hold."""
        return self.frame

    @cached_property
    def own(self) -> FitBlock:
        return self.predictor.own.block(self.numbers)

    @cached_property
    def _effects(self) -> Array | float:
        return self.predictor.effects.of_rows(self.frame)

    @cached_property
    def centred_fit(self) -> Array:
        centres = self.predictor.own.centre[-1] - self.predictor.centre[-1]
        return np.asarray(self.own.centred_fit + self._effects + centres)

    @cached_property
    def residuals(self) -> Array:
        return self.own.residuals - self._effects

    @cached_property
    def scoring(self) -> FitBlock:
        scoring = self.predictor.scoring
        assert scoring is not None
        panel = scoring.mixed(scoring.demeaned(self.numbers))
        return ScoreBlock(scoring.design, self.frame, panel, self.residuals, self.weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class WithinModel(Model):
    """What least squares and a glm share, once their formula has a bar."""

    effects: FixedEffects
    centre: Array  # by row of the panel; with effects, the estimate's own is zero
    columns: Columns | None  # None without rows

    cluster_type: ClassVar[str] = "HC1"

    @property
    def df_residual(self) -> int:
        return self.n - self.rank - self.effects.rank

    @property
    def panel_recipe(self) -> PanelRecipe:
        assert isinstance(self.recipe, PanelRecipe)
        return self.recipe

    @property
    def mixtures(self) -> Array | None:
        return None

    @cached_property
    def score_design(self) -> Design:
        return flat_design(self.design.names, self.design.intercept)

    def _within(self) -> WithinPredictor:
        coef, columns = multiplier(self.design, self.estimate.centred_coef), self.columns
        return WithinPredictor(
            self.design,
            self.centre * self.design.intercept,
            coef,
            own=Predictor(self.design, self.centre, coef),
            effects=self.effects,
            scoring=None if columns is None else Scoring(self.score_design, columns, self.mixtures),
        )

    def determined(self) -> Callable[[FitBlock], Array] | None:
        """Which of a block's new rows have a prediction that the data determines, unless all do."""
        checks = self.effects.checks
        return checks and partial(_passes, checks, multiplier(self.design, checks.coef))

    def fixed_effects(self) -> dict[str, pd.Series[Any]]:
        if not self.effects.values:
            raise LinealError("This fit has no fixed effects. They follow a bar: `y ~ x | firm`.")
        centre = self.centre[self.design.covariates]
        constant = centre[-1] - centre[:-1] @ self.estimate.centred_coef[:, 0]
        return self.effects.labelled(self.panel_recipe, float(constant))

    def _length_of_residuals(self, norm: float, tolerance: float) -> Fingerprint:
        size = np.abs(self.centre[self.design.covariates]) * math.sqrt(self.n) + self.estimate.norms
        terms = size[:-1] @ np.abs(self.estimate.centred_coef[:, 0]) + size[-1]
        terms += math.sqrt(self.n) * sum(np.abs(x).max() for x in self.effects.values.values())
        weight = math.exp(self.tally.log_weights / self.n / 2)
        unit = norm + 10 * EPSILON / tolerance * float(terms) * max(1.0, weight) or 1.0
        expected = np.array([self.tally.complete, (norm / unit) ** 2])
        return Fingerprint(np.array([unit]), expected, np.array([0, tolerance]))


def _passes(checks: Checks, coef: Multiplier, block: FitBlock) -> Array:
    assert isinstance(block, WithinBlock)
    values = block.own.times(coef) + looked_up(checks.effects, block.frame)
    return np.asarray((np.abs(values) <= checks.allowed[:, None]).all(axis=0))


@dataclass(frozen=True, eq=False, kw_only=True)
class PanelModel(WithinModel):
    """Least squares, in one stage or two."""

    total_squares: float  # of the response: about its mean, if the model has a constant
    stages: TwoStage | None
    instruments: tuple[str, ...]  # the names of those that are not regressors
    #: The tests of the instruments under the fit's own errors, once they have been made.
    kept_tests: dict[str, Array] = field(default_factory=dict)

    @property
    def mixtures(self) -> Array | None:
        return None if self.stages is None else self.stages.fitted_regressors

    @cached_property
    def predictor(self) -> WithinPredictor:
        return self._within()

    def fingerprint(self) -> Fingerprint:
        return self._length_of_residuals(math.sqrt(self.estimate.deviance), 1e-9)

    @property
    def parameters(self) -> int:
        return self.rank + self.effects.rank + 1

    @property
    def log_likelihood(self) -> float:
        if self.stages is not None:
            raise LinealError("Two-stage least squares has no likelihood. See `iv_tests()`.")
        return normal_log_likelihood(self.tally, math.sqrt(self.estimate.deviance))
