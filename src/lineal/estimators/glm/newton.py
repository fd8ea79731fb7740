"""Iteratively reweighted least squares (Nelder and Wedderburn, 1972).

Each step regresses the working residuals, and adds the result to the coefficients. So an error in
one step is mended by the next, and only the last pass's digits reach the answer.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.estimators.glm.passes import Information, NotConvergedError, Passes, Point
from lineal.estimators.glm.separation import set_aside_separated, without_aliased

#: The most that the linear predictor may still move. The standard errors are off by about as much;
#: the coefficients, which take that last step too, by far less.
_TOLERANCE_WITH_FEW_ROWS, _TOLERANCE_WITH_MANY_ROWS = 1e-11, 1e-9
_NEAR = 0.3  # after a step this small, the curvature has hardly changed
_STALE = 0.02  # how far the steps may go before it pays to measure the curvature again
_LONG, _SLIGHT = 0.03, 0.02  # a step that is long, and yet gains little, is the mark of separation
_SHORTENINGS = (*(2.0**-k for k in range(12)), *(1e-4**k for k in range(1, 60)))


class Optimum(NamedTuple):
    coef: Array
    deviance: float
    information: Information
    iterations: int


def maximise(
    passes: Passes, point: Point, most: int, enough: float = 0.0, taken: int = 0
) -> Optimum:
    """Step from `point` to the maximum, or until a step would gain less deviance than `enough`.

    The steps already `taken` count towards the `most`.
    """
    problem, tally = passes.problem, passes.prepared.tally
    is_small = passes.prepared.rows.source.is_small
    tolerance = _TOLERANCE_WITH_FEW_ROWS if is_small else _TOLERANCE_WITH_MANY_ROWS
    is_newton = problem.family.is_canonical(problem.link)
    may_separate = problem.family.discrete and problem.link.limits and passes.tol is not None
    slight = _SLIGHT * math.exp(tally.log_weights / tally.n)
    past: deque[tuple[Array, Array]] = deque(maxlen=8)
    if passes.deficient is not None and point.coef[passes.free][~passes.deficient.kept].any():
        point = _informed(passes, without_aliased(passes, point.coef))
    information = point.information
    # Where reading the rows costs little, a pass for the gradient alone takes half the time.
    may_skimp = not is_small and passes.prepared.held is not None
    travelled = last = 0.0
    for iteration in range(taken + 1, most + 2):
        information = point.information or information
        assert information is not None
        step = _direction(information, point.gradient, past)
        gain, size = float(step @ point.gradient), _size(passes, step, point.coef)
        drifts = may_separate and size > _LONG and gain < slight
        if drifts and set_aside_separated(
            passes, information.inverse_times(point.gradient), point.coef
        ):
            point = _informed(passes, without_aliased(passes, point.coef))
            past.clear()
            continue
        rounding = passes.rounding(point.coef, information)
        # Near a pole of the link, a slight step can still be a long one for some row's mean.
        is_calm = problem.link.limits or gain <= _TOLERANCE_WITH_MANY_ROWS**2 * passes.pearson
        if (size <= tolerance and is_calm) or gain <= max(enough, rounding):
            if point.information and not passes.wants_more_digits(information):
                deviance = max(0.0, point.deviance - gain)
                return Optimum(point.coef + step, deviance, information, iteration)
            point = _informed(passes, point.coef + step)
            continue
        if iteration > most:
            break
        # Each step leaves an error of about its size times the error in the curvature.
        travelled = size if point.information else travelled + size
        shrinks = size if point.information and is_newton else 2 * size / (last or size)
        may_be_last, last = size * shrinks <= tolerance, size
        informed = not may_skimp or may_be_last or travelled > _STALE or shrinks > 2
        slack = 1e-11 * point.deviance + math.sqrt(rounding * (passes.pearson + rounding))
        new = _downhill(passes, point, step, informed, slack)
        if new is None:
            raise _stopped("no step lowers the deviance", point)
        moved, turned = new.coef - point.coef, point.gradient - new.gradient
        if (is_newton and new.information) or size > _NEAR or moved @ turned <= 0:
            past.clear()
        else:
            past.append((moved, turned))
        point = new
    raise _stopped(f"it was still moving after {most:,} step{'s' * (most != 1)}", point)


def _stopped(reason: str, point: Point) -> NotConvergedError:
    error = NotConvergedError(reason)
    error.coef = point.coef
    return error


def _direction(
    information: Information, gradient: Array, past: Sequence[tuple[Array, Array]]
) -> Array:
    """Fisher's scoring step. The information may be stale, or for a link that is not canonical
    only the expected curvature, so the last few steps correct it (L-BFGS; Nocedal, 1980).
    """
    shares = []
    for moved, turned in reversed(past):
        shares.append(moved @ gradient / (moved @ turned))
        gradient = gradient - shares[-1] * turned
    step = information.inverse_times(gradient)
    for (moved, turned), share in zip(past, reversed(shares), strict=True):
        step += (share - turned @ step / (moved @ turned)) * moved
    return step


def _size(passes: Passes, step: Array, coef: Array) -> float:
    """How far any one column moves the linear predictor; relative to it, if it has units."""
    size = float((np.abs(step) * passes.typical).max(initial=0))
    if passes.problem.link.limits is not None or not size:
        return size
    return size / (float(np.abs(coef) @ passes.typical) or size)


def _downhill(
    passes: Passes, point: Point, step: Array, informed: bool, slack: float
) -> Point | None:
    """Halve a step for as long as it leaves the family's range, or raises the deviance."""
    for share in _SHORTENINGS:
        found = passes.at(
            point.coef + share * step, informed and share == 1, point.deviance + slack
        )
        if found is not None:
            return found if share == 1 else _informed(passes, found.coef)
    return None


def _informed(passes: Passes, coef: Array) -> Point:
    point = passes.at(coef, True)
    if point is None:
        raise NotConvergedError("some means have left the family's range")
    return point
