"""A glm again on its own rows, with some coefficients held fixed."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np

from lineal.arrays import Array
from lineal.errors import LinealWarning
from lineal.estimators.glm.fitting import optimise, prepare_glm
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.newton import Optimum
from lineal.estimators.glm.passes import Passes
from lineal.estimators.glm.starting import mean_response


class Submodels:
    """The rows are prepared once, however many submodels are fitted to them."""

    def __init__(self, model: GlmModel) -> None:
        model.require_unchanged()
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", LinealWarning)  # the fit has given them already
            passes = prepare_glm(model.spec, model.require_rows(), model.family)[0]
        self.model, self.prepared, self.problem = model, passes.prepared, passes.problem

    @np.errstate(all="ignore")
    def fit(self, free: Array, start: Array | None = None) -> Optimum:
        """The best fit by the columns `free`. The others stay at `start`, or at zero.

        `start`, and the result's `coef`, are coefficients of X.
        """
        design, problem = self.model.design, self.problem
        if design.intercept and 0 not in free:  # a fixed intercept cannot take up the centres
            problem = replace(problem, centre=np.zeros_like(problem.centre))
        centre = problem.centre[design.covariates[:-1]]
        coef = np.zeros(design.width) if start is None else start.copy()
        coef[:1] += centre @ coef
        passes = Passes(self.prepared, problem, self.model.spec.tol, free)
        found = optimise(passes, coef, max(100, self.model.spec.maxit), is_guess=start is not None)
        found.coef[:1] -= centre @ found.coef
        return found

    @np.errstate(all="ignore")
    def null_deviance(self) -> float:
        """Of the intercept alone, or of no column if there is none. Any offset stays."""
        design, problem = self.model.design, self.problem
        if design.intercept and problem.recipe.offsets:
            return self.fit(np.arange(1)).deviance
        coef = np.zeros(design.width)
        if design.intercept:
            coef[0] = problem.link.of(np.array(mean_response(self.prepared)))
        if np.isinf(coef).any():  # every response is at one end of its range
            return 0.0
        point = Passes(self.prepared, problem, None).at(coef, False)
        return np.nan if point is None else point.deviance
