"""Negative binomial regression with theta estimated (Lawless, 1987).

The coefficients are fitted at a fixed theta, and theta at fixed means, in turn. The two are
orthogonal in the information, so that takes few rounds. It starts from Poisson's fit, which is the
limit as theta grows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.blas import blas_for
from lineal.design.frame import Frame
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.rows import Rows
from lineal.errors import quoted, warn
from lineal.estimators.glm.cautions import warn_about
from lineal.estimators.glm.families import FAMILIES, negative_binomial
from lineal.estimators.glm.fitting import finish, optimise, prepare_glm
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.newton import Optimum
from lineal.estimators.glm.passes import NotConvergedError, Passes, Problem
from lineal.estimators.specification import Specification

_SETTLED = 1e-9  # a change in log(theta)
_NEGLIGIBLE = 1e-8  # a share of the variance, beyond Poisson's
_SERIES_FROM = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class NegativeBinomialModel(GlmModel):
    """If theta is infinite, the `family` is Poisson's."""

    theta_error: float

    @property
    def theta(self) -> float:
        return self.family.theta or math.inf

    @property
    def parameters(self) -> int:
        return self.rank + 1


def fit_negative_binomial(spec: Specification, rows: Rows) -> NegativeBinomialModel:
    with blas_for(rows.source.is_small), np.errstate(all="ignore"):
        passes = prepare_glm(spec, rows, negative_binomial(1.0))[0]
        found, error = _alternate(passes, spec.maxit)
        plain = finish(spec, passes, None, found)
    parts = {field.name: getattr(plain, field.name) for field in fields(plain) if field.init}
    model = NegativeBinomialModel(**parts, theta_error=error)
    warn_about(model)
    if math.isinf(model.theta):
        warn(
            f"{quoted(model.design.response_names[0])} varies no more than a Poisson count does, "
            'so theta is infinite. The estimates are those of `glm` with `family="poisson"`.'
        )
    return model


def _alternate(passes: Passes, most: int) -> tuple[Optimum, float]:
    """The fit, and theta's standard error. `passes` is left with the final family."""

    def refit(theta: float, start: Array | None) -> Optimum:
        family = negative_binomial(theta) if theta < math.inf else FAMILIES["poisson"]
        passes.problem = replace(passes.problem, family=family)
        return optimise(passes, start, most)

    found = refit(math.inf, None)
    excess, squares, total = _summed(passes, found, math.inf)
    if not excess > _NEGLIGIBLE * total:  # so the likelihood falls as 1 / theta leaves zero
        return found, math.nan
    theta, steps = float(squares / excess), 0
    while steps < most:
        before, steps = theta, steps + 1
        theta, information = _best_theta(passes, found, theta)
        found = refit(theta, found.coef)
        if steps > 1 and abs(math.log(theta / before)) < _tolerance(theta, information):
            return found._replace(iterations=steps), float(information**-0.5)
    raise NotConvergedError(
        f"The fit did not converge: theta was still moving at {theta:.4g}. Raise `maxit`."
    )


def _tolerance(theta: float, information: float) -> float:
    """A theta that the data hardly determines is settled once it moves little beside its error."""
    return _SETTLED * max(1, 1 / (theta * math.sqrt(abs(information) or 1)))


def _best_theta(passes: Passes, found: Optimum, theta: float) -> tuple[float, float]:
    """Newton's method in log(theta), with the means held; and the information about theta."""
    longest, step = 2.0, 0.0
    for _ in range(100):
        score, information = _summed(passes, found, theta)
        curvature = theta * information - score
        if step * score < 0:  # it overshot
            longest = abs(step) / 2
        step = math.copysign(min(longest, abs(score / curvature) if curvature > 0 else 2), score)
        theta *= math.exp(step)
        if abs(step) < _tolerance(theta, information):
            break
    return theta, information


def _summed(passes: Passes, found: Optimum, theta: float) -> Array:
    coef = multiplier(passes.problem.design, found.coef)
    return passes.prepared.fold(partial(_sums, passes.problem, coef, theta), np.add)


def _sums(problem: Problem, coef: Multiplier, theta: float, frame: Frame) -> Array:
    """The log-likelihood's slope by theta, and its curvature. If theta is infinite: the squared
    errors beyond Poisson's, the squared means, and the means.
    """
    working = problem.working_at(coef, problem.block(frame))
    used = slice(None) if working.prior is None else working.prior > 0
    y, mu = working.y[used], working.mean.mu[used]
    if math.isinf(theta):
        each = np.array([(y - mu) ** 2 - y, mu * mu, mu])
    else:
        counts, places = np.unique(y, return_inverse=True)
        each = (_digamma_less_log(theta + counts) - _digamma_less_log(np.array([theta])))[:, places]
        u = (y - mu) / (theta + mu)
        each[0] += np.where(u < -0.5, np.log((theta + y) / (theta + mu)), np.log1p(u)) - u
        each[1] = -each[1] - u * u / (theta + y)
    return np.asarray(each.sum(axis=1) if working.prior is None else each @ working.prior[used])


def _digamma_less_log(x: Array) -> Array:
    """And its derivative. For a large x the two would cancel, so there it is a series."""
    v = 1 / x
    series = [-v / 2 - v**2 / 12 + v**4 / 120, v**2 / 2 + v**3 / 6 - v**5 / 30]
    plain = [special.digamma(x) - np.log(x), special.polygamma(1, x) - v]
    return np.where(x < _SERIES_FROM, plain, series)
