"""One reading of a glm's rows at some coefficients: the deviance, its slope and its curvature.

Coefficients here are those of the centred columns Z, as in `Estimate.centred_coef`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.design.design import Design
from lineal.design.frame import Frame, Recipe
from lineal.design.matrix import MatrixBlock, Multiplier, multiplier
from lineal.engine import panels, rank
from lineal.engine.by_block import add_each, cross
from lineal.engine.prepared import Prepared
from lineal.engine.reweighting import Sums, exact_weighted_sums, weighted_sums
from lineal.errors import DataError, LinealError, quoted
from lineal.estimators.glm.families import Family
from lineal.estimators.glm.working import Working
from lineal.estimators.links import Link
from lineal.solve import extended
from lineal.solve.gram import Gram
from lineal.solve.ladder import climb, more_slices
from lineal.solve.solution import Solution, pick, solve

#: A row that moves less than this along a direction of separation is not separated.
STILL = 1e-6
_DIGITS_TO_STEP, _DIGITS_TO_REPORT = 4, 11
_MOST_CANCELLED = 1e10
_MOST_LOST_CELLS = 10**7  # levels without an estimate, times the columns

#: From a block: the roots of its weights, the response times those, and a number to add up.
Weigh = Callable[[MatrixBlock], tuple[Array, Array, float]]


class NotConvergedError(LinealError):
    """The iteration found no maximum of the likelihood."""

    coef: Array | None = None  # where it stopped


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a block needs but the coefficients: small enough to send to a worker."""

    family: Family
    link: Link
    recipe: Recipe
    design: Design
    centre: Array  # by row of the panel
    #: Directions in which the likelihood rises for ever. The rows that they move are set aside.
    separating: tuple[Multiplier, ...] = ()

    def block(self, frame: Frame) -> MatrixBlock:
        return MatrixBlock(self.design, frame, self.centre)

    def prior_weights(self, block: MatrixBlock) -> Array | None:
        weights = block.frame.weights
        if not self.separating:
            return weights
        return np.where(sides(self.separating, block), 0.0, 1.0 if weights is None else weights)

    def working(self, block: MatrixBlock, eta: Array) -> Working:
        return Working(self.family, self.link, response_of(block), eta, self.prior_weights(block))

    def working_at(self, coef: Multiplier, block: MatrixBlock) -> Working:
        eta = block.times(coef)[0]
        return self.working(block, eta if block.frame.offset is None else eta + block.frame.offset)


def response_of(block: MatrixBlock) -> Array:
    y = block.frame.values[0]
    assert isinstance(y, np.ndarray)
    return y


def sides(separating: tuple[Multiplier, ...], block: MatrixBlock) -> Array:
    """For each row, -1 or 1 if separation sends its linear predictor to that infinity; else 0."""
    found = np.zeros(len(block))
    for direction in separating[::-1]:  # the first that moves a row has the last word
        moves = block.times(direction)[0]
        found = np.where(np.abs(moves) > STILL, np.sign(moves), found)
    return found


class Information(NamedTuple):
    """Z'WZ under the working weights, solved. Its response is the working residuals."""

    gram: Gram
    solution: Solution
    free: Array | slice  # the columns that it covers

    def inverse_times(self, vector: Array) -> Array:
        root, diagonal, part = self.solution.root, self.solution.diagonal, vector[self.free]
        product = np.zeros(len(vector))
        product[self.free] = root @ (part @ root) + (0 if diagonal is None else diagonal * part)
        return product

    @property
    def digits(self) -> float:
        return -math.log10(min(1.0, max(1.0, self.solution.growth[0]) * self.gram.noise))


class Point(NamedTuple):
    coef: Array
    deviance: float
    gradient: Array  # of the log-likelihood
    information: Information | None


class Passes:
    """Reads the rows, and remembers which columns are aliased and how many digits they need.

    Only the columns `free` are fitted. Without a `tol`, any digits and any rank will do.
    """

    def __init__(
        self, prepared: Prepared, problem: Problem, tol: float | None, free: Array | None = None
    ) -> None:
        self.prepared, self.problem, self.tol = prepared, problem, tol
        self.free = slice(None) if free is None else free
        self.n, self.slices, self.wanted_digits = prepared.tally.n, 1, _DIGITS_TO_STEP
        self.tolerances: Array | float = tol or 0.0
        #: Under the prior weights, if some column is aliased; and the columns that are not.
        self.deficient: Solution | None = None
        self.kept: Array | None = None
        #: The separating directions found so far, and the columns that were aliased before them.
        self.directions: list[Array] = []
        self.aliased = np.zeros(0, dtype=bool)
        #: Each column's typical size, and the working weights' sum and Pearson's, as last seen.
        self.typical, self.weight, self.pearson = np.ones(problem.design.width), 0.0, 0.0
        #: Units for the panel's rows, if their squares would otherwise overflow or vanish.
        self.scale: Array | None = None

    def at(self, coef: Array, informed: bool, ceiling: float = math.inf) -> Point | None:
        """None if the deviance is not below `ceiling`, as when a mean is out of range."""
        spread = multiplier(self.problem.design, coef)
        if not informed:
            deviance, gradient = self.prepared.fold(partial(_slope, self.problem, spread), add_each)
            is_better = deviance < ceiling and np.isfinite(gradient).all()
            return Point(coef, deviance, gradient, None) if is_better else None
        found = self.regress(partial(_residuals, self.problem, spread), ceiling)
        if found is None:
            return None
        deviance, gradient, information = found
        return Point(coef, deviance, gradient, information)

    def regress(
        self, weigh: Weigh, ceiling: float = math.inf
    ) -> tuple[float, Array, Information] | None:
        """The total from `weigh`, Z'Wy, and the information, with more digits if it needs them."""
        while True:
            total, sums = self._summed(weigh, self.slices)
            if not total < ceiling:
                return None
            products = extended.rounded(sums.products)
            if self.kept is None and self._rescales(products):
                continue
            if not math.isfinite(products.trace()):
                return None
            self.weight, self.pearson = float(products[0, 0]), float(products[-1, -1])
            if self.kept is None and self.weight:
                sizes = np.sqrt(products.diagonal() / self.weight)
                sizes = sizes if self.scale is None else sizes * self.scale
                self.typical = sizes[self.problem.design.covariates[:-1]]
            whole = self._gram(sums, self.n, self.slices)
            found = self._solved(self._chosen(whole))
            is_whole = self.kept is None or np.array_equal(found.solution.kept, self.kept)
            more = (
                None
                if is_whole and self.is_accurate(found)
                else more_slices(found.gram, found.solution.growth[0])
            )
            if more is None and not is_whole:
                raise NotConvergedError("some rows' weights have all but vanished")
            if more is None:
                gradient = whole.with_response()
                return (
                    total,
                    gradient if whole.scale is None else gradient * whole.scale[:-1],
                    found,
                )
            self.slices = more

    def require_kept(self) -> Array:
        assert self.kept is not None
        return self.kept

    def is_accurate(self, information: Information) -> bool:
        return self.tol is None or information.digits >= self.wanted_digits

    def wants_more_digits(self, information: Information) -> bool:
        """Whether the standard errors need a more precise pass, which the next will then be."""
        self.wanted_digits = _DIGITS_TO_REPORT
        more = (
            None
            if self.is_accurate(information)
            else more_slices(information.gram, information.solution.growth[0])
        )
        self.slices = more or self.slices
        return more is not None

    def rounding(self, coef: Array, information: Information) -> float:
        """The gain in deviance that a step could promise from rounding alone."""
        terms = float(np.abs(coef) @ self.typical)
        if self.problem.link.limits is not None:  # coefficients that run away must not excuse it
            terms = min(terms + 1, _MOST_CANCELLED)
        growth = information.solution.growth[0] if self.slices == 1 else 1.0
        return (16 * EPSILON) ** 2 * (self.weight * terms**2 + self.pearson * max(1.0, growth))

    def fix_rank(self) -> None:
        """Which columns are aliased is a fact about the rows, so no working weight has a say."""
        self.n, self.deficient, self.tolerances = self.rank_of(self.problem.prior_weights)
        self.kept = self.deficient.kept

    def rank_of(
        self, weights: Callable[[MatrixBlock], Array | None]
    ) -> tuple[int, Solution, Array | float]:
        """The rows of positive weight, and what `lm` would find on them, with its tolerances."""
        prepared, tol, count = self.prepared, self.tol or 0.0, 0
        tolerances: Array | float = tol

        def gather(slices: int) -> Gram:
            nonlocal count
            count, sums = self._summed(partial(_plain, weights), slices)
            gram = self._chosen(self._gram(sums, int(count), slices))
            _refuse_many_lost_levels(prepared.design, gram)
            return gram

        def find(dropped: Array) -> Array:
            marked = np.zeros(prepared.design.width, dtype=bool)
            marked[self.free] = dropped
            return rank.tolerances(prepared.design, prepared.rows, tol, marked)[self.free]

        def by_rule(gram: Gram) -> Solution:
            nonlocal tolerances
            solution, tolerances = rank.solve_by_rule(gram, tol, find)
            # The response plays no part here.
            return replace(solution, growth=(solution.growth[0], 0.0))

        solution = climb(gather(1), by_rule, gather)[1]
        return int(count), solution, tolerances

    def _summed(self, weigh: Weigh, slices: int) -> tuple[Any, ...]:
        return self.prepared.fold(partial(_sums, self.problem, weigh, slices, self.scale), add_each)

    def _rescales(self, products: Array) -> bool:
        if self.scale is not None or not panels.out_of_range(
            products[:-1, :-1], self.problem.centre[:-1]
        ):
            return False
        largest = self.prepared.fold(partial(_largest, self.problem), lambda a, b: np.maximum(a, b))
        self.scale = np.append(np.where(largest > 0, extended.powers_of_two(largest), 1)[:-1], 1)
        return True

    def _gram(self, sums: Sums, n: int, slices: int) -> Gram:
        problem, scale = self.problem, self.scale
        centre = problem.centre if scale is None else problem.centre / scale
        return sums.gram(problem.recipe, problem.design, centre, n, slices, scale)

    def _chosen(self, gram: Gram) -> Gram:
        return gram if isinstance(self.free, slice) else gram.select(self.free)

    def _solved(self, gram: Gram) -> Information:
        if self.tol is not None and self.kept is None:
            solution = solve(gram, self.tol)
            if solution.rank == gram.width:
                self.kept = solution.kept
                return Information(gram, solution, self.free)
            self.fix_rank()
        limits: Array | float = 0.0
        if self.deficient is not None:  # no residual is longer than its column, so 2 drops any
            limits = np.where(self.deficient.kept, 0.0, 2.0)
            if gram.large is not None:  # the levels share one tolerance
                levels = gram.large.columns[gram.large.columns >= 0]
                limits[levels] = pick(self.tolerances, levels)
        return Information(gram, solve(gram, limits), self.free)


def _refuse_many_lost_levels(design: Design, gram: Gram) -> None:
    """Each level without rows takes a column as long as the model is wide."""
    if gram.large is None or design.absorbed is None:
        return
    lost = np.count_nonzero(gram.large.weights[0] == 0)
    if lost * gram.width > _MOST_LOST_CELLS:
        term = design.terms.labels[design.absorbed]
        raise DataError(
            f"At least {lost:,} of the {gram.large.weights.shape[1]:,} levels of {quoted(term)} "
            "have no finite estimate, as when the response is 0 throughout a level. That is too "
            f"many to report one by one. Write {quoted(f'| {term}')} at the end of the formula "
            "instead: a fixed effect leaves such levels out.",
            term,
        )


def _largest(problem: Problem, frame: Frame) -> Array:
    return np.asarray(np.abs(MatrixBlock(problem.design, frame).panel).max(axis=1, initial=0))


def _slope(problem: Problem, coef: Multiplier, frame: Frame) -> tuple[float, Array]:
    block = problem.block(frame)
    working = problem.working_at(coef, block)
    return working.deviance, cross(block, working.scores[None])[:, 0]


def _residuals(
    problem: Problem, coef: Multiplier, block: MatrixBlock
) -> tuple[Array, Array, float]:
    working = problem.working_at(coef, block)
    return working.root_weights, working.pearson, working.deviance


def _plain(
    weights: Callable[[MatrixBlock], Array | None], block: MatrixBlock
) -> tuple[Array, Array, float]:
    found = weights(block)
    roots = np.ones(len(block)) if found is None else np.sqrt(found)
    return roots, roots * response_of(block), float(np.count_nonzero(roots))


def _sums(
    problem: Problem, weigh: Weigh, slices: int, scale: Array | None, frame: Frame
) -> tuple[Any, ...]:
    block, centre = problem.block(frame), problem.centre
    roots, response, total = weigh(block)
    if scale is not None:
        block.panel /= scale[:, None]
        centre = centre / scale
    if slices == 1:
        return total, weighted_sums(block, roots, response)
    return total, exact_weighted_sums(block, roots, response, problem.recipe, centre, slices, scale)
