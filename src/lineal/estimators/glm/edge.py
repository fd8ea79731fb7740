"""A likelihood that is highest where a mean reaches the end of its range.

Only a link that can leave the range allows that. Standard errors then have no meaning.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.design.frame import Frame
from lineal.design.matrix import Multiplier, multiplier
from lineal.estimators.glm.passes import NotConvergedError, Passes, Problem
from lineal.estimators.glm.starting import mean_response
from lineal.estimators.links import Mean

_AT_THE_EDGE = 1e6  # times the working weight at the mean response
_NEAR_THE_EDGE = 1e3  # times as close to an end as the mean response is


def safer_link(problem: Problem) -> str:
    safer = "logit" if problem.family.is_binomial else "log"
    return f'With `link="{safer}"`, unlike "{problem.link.name}", no mean can leave its range.'


def refuse_the_edge(passes: Passes, coef: Array, converged: bool) -> None:
    problem, family, link = passes.problem, passes.problem.family, passes.problem.link
    if (family.keeps_in_range(link) and link.name != "sqrt") or (converged and not family.discrete):
        return
    usual = link.inverse(link.of(np.array([mean_response(passes.prepared)])))
    task = partial(_at_the_edge, problem, multiplier(problem.design, coef), usual, converged)
    if where := passes.prepared.fold(task, lambda first, later: first or later):
        raise NotConvergedError(
            f"The fit did not converge: the likelihood rises until the mean of {where} reaches the "
            f"end of its range, where standard errors have no meaning. {safer_link(problem)}"
        ) from None


def _at_the_edge(
    problem: Problem, coef: Multiplier, usual: Mean, converged: bool, frame: Frame
) -> str | None:
    family, working = problem.family, problem.working_at(coef, problem.block(frame))
    mean = working.mean
    if converged:
        most = _AT_THE_EDGE * usual.slope**2 / family.variance(usual)
        edge = (mean.slope**2 > most * working.variance) & np.isin(working.y, family.bounds)
    else:
        ratio = mean.mu / usual.mu
        if family.is_binomial:
            ratio = ratio * usual.one_less / mean.one_less
        edge = np.abs(np.log(ratio)) > np.log(_NEAR_THE_EDGE)
        if problem.link.name == "log":  # which keeps its means above 0
            edge &= ratio > 1
    if working.prior is not None:
        edge &= working.prior > 0
    return frame.locate(int(edge.argmax()))[0] if edge.any() else None
