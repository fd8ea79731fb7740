"""Separation: when the likelihood has no maximum (Albert and Anderson, 1984).

Suppose that nobody in group c has the disease. Then each step lowers the coefficient of c, for
ever, and moves no other row. Such a *separating direction* is one that moves some rows towards a
response at the end of its range, and moves no row otherwise. The rows that it moves are fitted
perfectly in the limit, so the other coefficients tend to those of the fit without them.

A step that looks like one is only a hint. It is made exact, and then checked on every row.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.design.frame import Frame
from lineal.design.matrix import MatrixBlock, Multiplier, multiplier
from lineal.engine.by_block import add_each
from lineal.estimators.glm.passes import STILL, Passes, Problem, response_of, sides
from lineal.solve.solution import Solution

_MOVED = 0.01  # a step moves a separated row by far more, and once it has settled, others by less
_INVOLVED = 1e-7  # the share that a column must have in a direction to count as part of it
_VAST, _MOST_VALUES = 1e3, 2**20


@dataclass(frozen=True, eq=False)
class Separation:
    directions: Array  # for the centred columns, one in each column, in the order found
    rows: int  # that are fitted perfectly in the limit
    limits: Array  # for each coefficient: 0 if finite, else ±inf, or NaN if even its sign is open
    aliased: Array  # the columns that depend on the others in all the rows
    #: If every row is separated: few terms that are enough for that. Empty if y is constant.
    enough: tuple[str, ...] | None = None


def set_aside_separated(passes: Passes, step: Array, coef: Array) -> bool:
    """Whether `step` leads to a separating direction. If so, `passes` goes on without its rows."""
    problem, free = passes.problem, passes.free
    # Once every row is on its own side, the coefficients themselves separate them.
    hints = [step, whole := _scattered(passes, coef[free])]
    if (np.abs(step) * passes.typical).max() > _VAST:  # the cauchit's, which jolt the other rows
        hints.append(step / _VAST)
    for hint in hints:
        spread = multiplier(problem.design, hint)
        forward, backward = _count_moves(passes, spread, _MOVED)
        if backward or not forward or (hint is whole and forward < passes.n):
            continue
        rest = passes.rank_of(partial(_unmoved, problem, spread))[1]
        direction = _scattered(passes, _vanishing_part(rest, hint[free]))
        forward, backward = _count_moves(passes, multiplier(problem.design, direction), STILL)
        if forward and not backward:
            if not passes.directions:
                passes.aliased = ~passes.require_kept()
            passes.directions.append(direction)
            found = tuple(multiplier(problem.design, each) for each in passes.directions)
            passes.problem = replace(problem, separating=found)
            passes.fix_rank()
            return True
    return False


def without_aliased(passes: Passes, coef: Array) -> Array:
    """The same linear predictor in the rows that count, with zeros for the aliased columns."""
    assert passes.deficient is not None
    vanishing = _vanishing_part(passes.deficient, coef[passes.free])
    return np.asarray(coef - _scattered(passes, vanishing))


def describe(passes: Passes) -> Separation | None:
    """What became of each coefficient, at the end of a fit of all the columns."""
    rest, design = passes.deficient, passes.problem.design
    if not passes.directions or rest is None:
        return None
    lost = ~rest.kept & ~passes.aliased
    centred = _null(rest)[:, lost[~rest.kept]]
    null = rest.uncentre(centred)
    shares = np.abs(null) * np.hypot(passes.typical, rest.centre[:-1])[:, None]
    null[shares <= _INVOLVED * shares.max(axis=0)] = 0
    # A vanishing combination has a known sign if it alone moves some separated row.
    task = partial(_lone_signs, passes.problem, multiplier(design, centred / shares.max(axis=0)))
    signs = np.sign(passes.prepared.fold(task, operator.add))
    up, down, involved = (
        (null * signs > 0).sum(axis=1),
        (null * signs < 0).sum(axis=1),
        (null != 0).sum(axis=1),
    )
    limits = np.select(
        [involved == 0, up == involved, down == involved], [0, np.inf, -np.inf], np.nan
    )
    return Separation(
        np.array(passes.directions).T, passes.prepared.tally.n - passes.n, limits, passes.aliased
    )


def _null(solution: Solution) -> Array:
    """For each aliased column, the combination of the centred columns that vanishes."""
    null = -solution.dependence
    null[~solution.kept] = np.eye(null.shape[1])
    null[:1] += solution.centre[:-1] @ null
    return np.asarray(null)


def _vanishing_part(solution: Solution, coef: Array) -> Array:
    """The combination that vanishes, and has these coefficients for the aliased columns."""
    return np.asarray(_null(solution) @ solution.uncentre(coef)[~solution.kept])


def _scattered(passes: Passes, values: Array) -> Array:
    whole = np.zeros(passes.problem.design.width)
    whole[passes.free] = values
    return whole


def _count_moves(passes: Passes, direction: Multiplier, least: float) -> tuple[int, int]:
    """How many rows move towards their response at the end of its range, and how many otherwise."""
    forward, backward = passes.prepared.fold(
        partial(_moves, passes.problem, direction, least), add_each
    )
    return forward, backward


def _moves(problem: Problem, direction: Multiplier, least: float, frame: Frame) -> tuple[int, ...]:
    assert problem.link.limits is not None
    block = problem.block(frame)
    moves, weights = block.times(direction)[0], problem.prior_weights(block)
    moved = np.abs(moves) > least
    if weights is not None:
        moved &= weights > 0
    forward = int(
        np.count_nonzero(moved & (response_of(block) == np.where(moves < 0, *problem.link.limits)))
    )
    return forward, int(np.count_nonzero(moved)) - forward


def _unmoved(problem: Problem, direction: Multiplier, block: MatrixBlock) -> Array:
    weights = problem.prior_weights(block)
    return np.where(
        np.abs(block.times(direction)[0]) > _MOVED, 0.0, 1.0 if weights is None else weights
    )


def _lone_signs(problem: Problem, null: Multiplier, frame: Frame) -> Array:
    side = sides(problem.separating, problem.block(frame))
    rows = np.flatnonzero(side if frame.weights is None else side * frame.weights)
    total = np.zeros(len(null.by_panel_row))
    for some in np.array_split(rows, 1 + len(rows) * len(total) // _MOST_VALUES):
        moves = problem.block(frame.take(some)).times(null)
        signs = np.sign(moves) * (np.abs(moves) > _INVOLVED)
        total += signs @ (side[some] * (np.abs(signs).sum(axis=0) == 1))
    return total
