"""A fitted glm. To general inference it is the weighted least-squares fit of its last step."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import Matrix
from lineal.design.frame import Frame
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import Fingerprint, FitBlock, Predictor
from lineal.estimators.glm.families import Family, binomial_saturated
from lineal.estimators.glm.passes import sides
from lineal.estimators.glm.response import Outcomes, with_numbers
from lineal.estimators.glm.separation import Separation
from lineal.estimators.glm.working import Working
from lineal.estimators.links import IDENTITY, Link
from lineal.estimators.model import Model
from lineal.formula.tree import Call

_SOLVED_TO = 1e-7  # how nearly the score equations must still hold in a later pass


@dataclass(frozen=True, eq=False)
class GlmPredictor(Predictor):
    family: Family
    link: Link
    outcomes: Outcomes | None
    separating: tuple[Multiplier, ...]

    def block(self, frame: Frame) -> GlmBlock:
        return GlmBlock(self, frame)


class GlmBlock(FitBlock):
    """Its `weights` and `residuals` are the working ones; `frame.weights` are the prior weights."""

    predictor: GlmPredictor

    def __init__(self, predictor: GlmPredictor, frame: Frame) -> None:
        super().__init__(
            predictor, with_numbers(predictor.outcomes, frame) if 0 in frame.values else frame
        )
        self._y, self.frame = self.frame.values.get(0), frame

    @property
    def linear_predictor(self) -> Array:
        eta = super().linear_predictor
        if not self.predictor.separating:
            return eta
        side = sides(self.predictor.separating, self)
        return np.where(side == 0, eta, np.copysign(np.inf, side))

    @property
    def fitted(self) -> Array:
        return self.predictor.link.mean(self.linear_predictor)

    @cached_property
    def working(self) -> Working:
        family, link = self.predictor.family, self.predictor.link
        y, eta = np.asarray(self._y), self.linear_predictor[0]
        working = Working(family, link, y, eta, self.frame.weights)
        if link is IDENTITY:  # about its centre, a response far from zero keeps more digits
            working.errors = (self.responses - self.centred_fit)[0]
        return working

    @cached_property
    def root_weights(self) -> Array:
        return np.asarray(np.abs(self.working.root_weights))

    @cached_property
    def weights(self) -> Array:
        return self.root_weights**2

    @cached_property
    def residuals(self) -> Array:
        found = self.working.errors / self.working.mean.slope
        if self.frame.weights is not None:  # a row of weight zero may have no mean in range
            found[(self.frame.weights == 0) & ~np.isfinite(found)] = 0
        return np.asarray(found)[None]

    @property
    def response_residuals(self) -> Array:
        return self.working.errors[None]

    @property
    def pearson_residuals(self) -> Array:
        return self.working.pearson[None]

    @cached_property
    def deviance_residuals(self) -> Array:
        sizes = np.sqrt(np.maximum(self.working.deviances, 0))
        return np.asarray(np.copysign(sizes, self.working.errors))[None]


@dataclass(frozen=True, eq=False, kw_only=True)
class GlmModel(Model):
    family: Family
    outcomes: Outcomes | None
    separation: Separation | None
    pearson: float  # the sum of the squared Pearson residuals
    iterations: int

    cluster_type: ClassVar[str] = "HC0"

    @property
    def aliased(self) -> Array:
        return super().aliased if self.separation is None else self.separation.aliased

    @property
    def rank(self) -> int:
        """Coefficients without a finite estimate count too: they were free to move."""
        return len(self.aliased) - int(np.count_nonzero(self.aliased))

    @property
    def dispersion(self) -> float:
        return self.sigma**2

    @property
    def deviance_spread(self) -> float:
        return math.sqrt(self.estimate.deviance / (self.df_residual or math.nan))

    @property
    def parameters(self) -> int:
        return self.rank + (self.family.estimates_dispersion or self.family.theta is not None)

    @cached_property
    def predictor(self) -> GlmPredictor:
        directions = () if self.separation is None else self.separation.directions.T
        separating = tuple(multiplier(self.design, each) for each in directions)
        plain = super().predictor
        return GlmPredictor(
            self.design, plain.centre, plain.coef, self.family, self.link, self.outcomes, separating
        )

    def fingerprint(self) -> Fingerprint:
        norm = np.array([math.sqrt(self.pearson)])
        return self._orthogonality(norm, max(_SOLVED_TO, 100 * 10**-self.estimate.digits))

    @cached_property
    def log_likelihood(self) -> float:
        """Any dispersion is taken at the deviance's mean, as in R. A quasi family has none."""
        if self.family.saturated is None:
            return math.nan
        deviance, dispersion = self.estimate.deviance, 1.0
        if self.family.estimates_dispersion:
            if not deviance:
                return math.inf
            dispersion = deviance / self.fold(_count, operator.add)
        return float(self.fold(partial(_log_likelihood, dispersion), operator.add))


def event_name(model: GlmModel) -> str:
    """What a binomial model gives the probability of, such as `low = yes`."""
    node = model.design.terms.variables[0]
    if model.outcomes is not None:
        first, *others = model.outcomes.names
        return f"{node.text} = {others[0]}" if len(others) == 1 else f"{node.text} ≠ {first}"
    is_wrapped = isinstance(node, Call) and node.function in ("cbind", "I")
    return (node.children[0] if is_wrapped else node).text


def _count(block: FitBlock) -> float:
    """Weights are precisions in the gaussian family; in the others, they count rows."""
    assert isinstance(block, GlmBlock)
    prior = block.frame.weights
    if prior is None:
        return len(block)
    return float(
        np.count_nonzero(prior) if block.predictor.family.name == "gaussian" else prior.sum()
    )


def _log_likelihood(dispersion: float, block: FitBlock) -> float:
    assert isinstance(block, GlmBlock)
    working, family = block.working, block.predictor.family
    assert family.saturated is not None
    y, prior = working.y, np.ones(len(block)) if working.prior is None else working.prior
    if family.is_binomial:  # that of the counts: a weight is a number of trials, or of copies
        counts = block.frame.values[0]
        is_counts = isinstance(counts, Matrix) and len(counts.values) == 2
        trials = (
            counts.values.sum(axis=0, dtype=float)
            if isinstance(counts, Matrix) and is_counts
            else prior
        )
        whole, successes = np.rint(trials), np.rint(trials * y)
        rounded = Working(
            family, working.link, successes / np.maximum(whole, 1), working.eta, whole
        )
        each = (binomial_saturated(successes, whole) - rounded.deviances / 2) * prior / trials
    elif family.name == "gaussian":
        each = (
            family.saturated(y, dispersion) + (np.log(prior) - working.deviances / dispersion) / 2
        )
    else:
        each = prior * family.saturated(y, dispersion) - working.deviances / (2 * dispersion)
    return float(each.sum(where=prior > 0))
