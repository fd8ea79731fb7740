"""Where the iteration starts. That may change how long it takes, and never where it ends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import lapack

from lineal.arrays import Array
from lineal.design.frame import Frame
from lineal.design.matrix import MatrixBlock, Multiplier, multiplier
from lineal.engine.by_block import add_each
from lineal.engine.prepared import Prepared
from lineal.estimators.glm.newton import maximise
from lineal.estimators.glm.passes import (
    Information,
    NotConvergedError,
    Passes,
    Point,
    Problem,
    response_of,
)

_STRIDE = 47  # a prime, so that it keeps step with no period in the data
_SAMPLE_VALUES, _LEAST_STRIDE = 2**21, 5
_ROWS_A_COLUMN, _LEAST_ROWS = 200, 4000
_DENSE_PRODUCTS, _DENSE_STEPS, _SETTLED = 10**6, 10, 1e-6
_SHORT = 0.5  # the longest step, in any column, that a sample's curvature is trusted with


def ordinary_start(passes: Passes, given: Array | None = None) -> Point | None:
    """The first of a few guesses that leaves every mean in range. Columns that are not free keep
    their values in `given`.
    """
    for coef in _guesses(passes, given):
        if (point := passes.at(coef, True)) is not None:
            return point
    return None


def _guesses(passes: Passes, given: Array | None) -> Iterator[Array]:
    problem = passes.problem
    fixed = np.zeros(problem.design.width) if given is None else given.copy()
    fixed[passes.free] = 0

    def regressed(mean: float | None) -> Iterator[Array]:
        held = multiplier(problem.design, fixed) if fixed.any() else None
        if found := passes.regress(partial(_working_response, problem, held, mean)):
            coef = fixed.copy()
            coef[passes.free] = found[2].solution.centred_coef[:, 0]
            yield coef

    yield from regressed(None)
    mean = mean_response(passes.prepared)
    yield from regressed(mean)
    if problem.design.intercept and problem.recipe.offsets:  # so that no row is beyond the mean
        for offset in passes.prepared.fold(_offset_range, _widest):
            coef = fixed.copy()
            coef[0] = problem.link.of(np.array(mean)) - offset
            yield coef


def _working_response(
    problem: Problem, held: Multiplier | None, mean: float | None, block: MatrixBlock
) -> tuple[Array, Array, float]:
    """At means that come from the responses themselves; or else the flat one, at `mean`."""
    y, offset = response_of(block), block.frame.offset
    eta = problem.link.of(
        problem.family.start(y, block.frame.weights) if mean is None else np.full(len(y), mean)
    )
    working = problem.working(block, eta)
    target = eta - (0 if offset is None else offset) - (0 if held is None else block.times(held)[0])
    roots = working.root_weights
    return (
        roots,
        np.where(roots == 0, 0, roots * target) + (working.pearson if mean is None else 0),
        0.0,
    )


def mean_response(prepared: Prepared) -> float:
    total, weight = prepared.fold(_total_response, add_each)
    return float(total / weight)


def _total_response(frame: Frame) -> tuple[float, ...]:
    y = np.asarray(frame.values[0])
    return (y.sum(), len(y)) if frame.weights is None else (y @ frame.weights, frame.weights.sum())


def _widest(a: tuple[float, float], b: tuple[float, float]) -> tuple[float, float]:
    return min(a[0], b[0]), max(a[1], b[1])


def _offset_range(frame: Frame) -> tuple[float, float]:
    offset = np.asarray(frame.offset)
    return offset.min(initial=np.inf), offset.max(initial=-np.inf)


def start_from_matrix(passes: Passes, most: int) -> tuple[Point, int] | None:
    """Newton's method with no safeguard, and its count of steps, if the model matrix is small.

    A small fit is all overhead, and these steps have a quarter of that of a pass.
    """
    problem, frames = passes.problem, passes.prepared.held or []
    family, link, width = problem.family, problem.link, problem.design.width
    if len(frames) != 1 or not 0 < len(frames[0]) * width**2 <= _DENSE_PRODUCTS:
        return None
    if not family.is_canonical(link):  # there may then be several maxima
        return None
    block = problem.block(frames[0])
    z, y, prior, offset = block.dense(), response_of(block), frames[0].weights, frames[0].offset
    eta, coef = link.of(family.start(y, prior)), np.zeros(width)
    for taken in range(1, min(most, _DENSE_STEPS) + 1):
        mean = link.inverse(eta)
        weights, scores = mean.slope, y - mean.mu
        if taken == 1:  # no coefficients give the first eta, so it is regressed too
            scores += weights * (eta if offset is None else eta - offset)
        if prior is not None:
            weights, scores = weights * prior, scores * prior
        _, step, failed = lapack.dposv((z * weights).dot(z.T), z.dot(scores))
        if failed:
            return None
        coef += step
        before, eta = eta, coef.dot(z) if offset is None else coef.dot(z) + offset
        moved = eta - before
        if taken > 1 and moved.dot(moved) <= _SETTLED**2 * len(y):
            point = passes.at(coef, True)
            return point and (point, taken - 1)
    return None


def start_from_sample(passes: Passes) -> Point | None:
    """The fit to an even sample, if the rows are many. It saves about three passes over them."""
    n, design = passes.prepared.tally.complete, passes.problem.design
    wanted = max(_LEAST_ROWS, _ROWS_A_COLUMN * design.width)
    stride = max(min(_STRIDE, n // wanted), n * design.layout.height // _SAMPLE_VALUES) | 1
    if stride < _LEAST_STRIDE:
        return None
    sample = passes.prepared.thinned(stride)
    rough = Passes(
        _smoothed(sample) if passes.problem.family.discrete else sample, passes.problem, None
    )
    with suppress(NotConvergedError):
        if start := ordinary_start(rough):
            # A gain that is small beside the sample's own error would be of no use.
            found = maximise(rough, start, 12, enough=0.02 * start.deviance / sample.tally.n)
            coef, ceiling = found.coef, 3 * stride * found.deviance
            if _stands_for_all(passes, found.information):
                point = passes.at(coef, False, ceiling)
                if point is None:
                    return None
                step = found.information.inverse_times(point.gradient) * sample.tally.n / n
                if (np.abs(step) * rough.typical).max() < _SHORT:
                    return passes.at(coef + step, True, point.deviance) or passes.at(coef, True)
            return passes.at(coef, True, ceiling)
    return None


def _stands_for_all(passes: Passes, information: Information) -> bool:
    """Whether the first pass may take the gradient alone, and the sample's curvature with it."""
    design = passes.problem.design
    is_sound = information.solution.rank == design.width and information.digits > 6
    return is_sound and passes.prepared.held is not None and not design.codings


def _smoothed(sample: Prepared) -> Prepared:
    """With half a row at the mean added to each level, lest the sample leave it separated."""
    frames, codings = sample.held or [], sample.design.codings
    if not codings:
        return sample
    mean = mean_response(sample)
    counts = {
        v: sum(np.bincount(f.factor(v).codes, minlength=len(c.levels)) for f in frames)
        for v, c in codings.items()
    }

    def smoothed(frame: Frame) -> Frame:
        fewest = np.min(
            [np.take(count, frame.factor(v).codes) for v, count in counts.items()], axis=0
        )
        y = np.asarray(frame.values[0])
        return replace(frame, values=frame.values | {0: y + (mean - y) / (2 * fewest + 1)})

    return sample.finished(smoothed)
