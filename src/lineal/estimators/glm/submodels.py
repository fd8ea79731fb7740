"""A glm again on its own rows, with some coefficients held fixed."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.engine.rows import Rows
from lineal.errors import LinealWarning
from lineal.estimators.glm.families import Family
from lineal.estimators.glm.fitting import optimise, prepare_glm
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.passes import Information, Passes
from lineal.estimators.glm.starting import mean_response
from lineal.estimators.specification import Specification
from lineal.solve.solution import Solution


class Refit(NamedTuple):
    coef: Array  # for X; zero for a column that is aliased
    deviance: float
    rank: int
    information: Information


@contextmanager
def unwarned() -> Iterator[None]:
    """For refits, whose warnings the fit itself has given already."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", LinealWarning)
        yield


class Submodels:
    """The rows are prepared once, however many submodels are fitted to them."""

    def __init__(self, spec: Specification, rows: Rows, family: Family) -> None:
        with unwarned():
            passes = prepare_glm(spec, rows, family)[0]
        self.spec, self.prepared, self.problem = spec, passes.prepared, passes.problem
        self.design = passes.problem.design

    @classmethod
    def of(cls, model: GlmModel) -> Submodels:
        model.require_unchanged()
        return cls(model.spec, model.require_rows(), model.family)

    @np.errstate(all="ignore")
    def fit(self, free: Array, start: Array | None = None) -> Refit:
        """The best fit by the columns `free`. The others stay at `start`, or at zero."""
        passes, centre = self._passes(free)
        coef = np.zeros(self.design.width) if start is None else start.copy()
        coef[:1] += centre @ coef
        found = optimise(passes, coef, max(100, self.spec.maxit), is_guess=start is not None)
        found.coef[:1] -= centre @ found.coef
        # A coefficient without a finite estimate was free to move, and so counts.
        rank = (~passes.aliased).sum() if passes.directions else found.information.solution.rank
        return Refit(found.coef, found.deviance, int(rank), found.information)

    @np.errstate(all="ignore")
    def score_statistic(self, free: Array, smaller: Refit) -> float:
        """Rao's: the deviance that one step from `smaller` promises, with the columns `free`."""
        passes, centre = self._passes(free)
        coef = smaller.coef.copy()
        coef[:1] += centre @ coef
        point = passes.at(coef, True)
        if point is None or point.information is None:
            return np.nan
        return float(point.gradient @ point.information.inverse_times(point.gradient))

    @np.errstate(all="ignore")
    def dependence(self) -> Solution:
        """Which columns depend on the others, whatever the response."""
        passes = Passes(self.prepared, self.problem, self.spec.tol)
        return passes.rank_of(self.problem.prior_weights)[1]

    def _passes(self, free: Array) -> tuple[Passes, Array]:
        """And the centre of each column."""
        design, problem = self.design, self.problem
        if design.intercept and 0 not in free:  # a fixed intercept cannot take up the centres
            problem = replace(problem, centre=np.zeros_like(problem.centre))
        centre = problem.centre[design.covariates[:-1]]
        return Passes(self.prepared, problem, self.spec.tol, free), centre

    @np.errstate(all="ignore")
    def null_deviance(self) -> float:
        """Of the intercept alone, or of no column if there is none. Any offset stays."""
        design, problem = self.design, self.problem
        if design.intercept and problem.recipe.offsets:
            return self.fit(np.arange(1)).deviance
        coef = np.zeros(design.width)
        if design.intercept:
            coef[0] = problem.link.of(np.array(mean_response(self.prepared)))
        if np.isinf(coef).any():  # every response is at one end of its range
            return 0.0
        point = Passes(self.prepared, problem, None).at(coef, False)
        return np.nan if point is None else point.deviance


def null_deviance(model: GlmModel) -> float:
    """Computed once, and then kept on the model, as its `log_likelihood` is."""
    kept = vars(model)
    if "null_deviance" not in kept:
        kept["null_deviance"] = Submodels.of(model).null_deviance()
    return float(kept["null_deviance"])


def df_null(model: GlmModel) -> int:
    return model.n - model.design.intercept
