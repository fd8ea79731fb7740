"""The least-squares solution of a `Gram`, and how far it can be trusted."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Array
from lineal.solve import extended
from lineal.solve.absorb import Directions, solve_absorbed
from lineal.solve.factorise import PERFECT_FLOOR, Factorisation, Problem, factorise
from lineal.solve.gram import Gram

MAX_DIGITS = 15.0


@dataclass(frozen=True, eq=False)
class Coefficients:
    """For p columns and m responses. Z is X less `centre`: the same model if there is an
    intercept, and free of the cancellation that columns far from zero bring. Aliased columns
    have zeros in `centred_coef` and `root`. Sums of squares are held as norms, which stay finite.
    """

    coef: Array  # (p, m) for X; NaN if aliased
    kept: Array  # (p,)
    rank: int
    centre: Array  # (p + m,)
    centred_coef: Array  # (p, m), for Z and the centred responses
    #: The *bread*, (Z'WZ)^-1, is root @ root.T + diag(diagonal). Only a large factor gives a
    #: `diagonal`; inference leaves it to `Covariance`.
    root: Array
    diagonal: Array | None
    dependence: Array  # (p, aliased): X[:, ~kept] = X @ dependence
    norms: Array  # (p + m,) of Z and the centred responses, under the weights
    digits: float  # that rounding has left

    @property
    def is_full_rank(self) -> bool:
        return self.rank == len(self.kept)

    @property
    def uncentred_norms(self) -> Array:
        """The lengths of X's columns and the responses, if `centre` is near their means."""
        return np.asarray(np.hypot(self.norms, self.centre * self.norms[0]))

    def uncentre(self, centred: Array) -> Array:
        """Coefficients for Z, one set in each column, as coefficients for X."""
        result = centred.copy()
        if len(result):  # the intercept takes up the centres; without one, they are zero
            result[0] = centred[0] - self.centre[: len(centred)].dot(centred)
        return result


@dataclass(frozen=True, eq=False)
class Solution(Coefficients):
    triangle: Array | None  # (rank, p + m): Q'Z and Q'y; None with a large factor
    residual_norm: Array  # (m,) exactly 0 for a perfect fit
    residual_correlation: Array  # (m, m)
    explained_norm: Array  # (m,) of the fitted values, about their mean if there is an intercept
    #: The factors by which errors in the cross-products grow in the columns, and in the responses.
    growth: tuple[float, float]


def pick(tolerances: Array | float, columns: Array) -> Array | float:
    """The rank rule's tolerances for some of the columns."""
    return tolerances[columns] if isinstance(tolerances, np.ndarray) else tolerances


@np.errstate(all="ignore")
def solve(gram: Gram, tolerances: Array | float) -> Solution:
    """A column is aliased if its residual is below its tolerance times its norm, or is noise."""
    problem = _problem(gram, tolerances)
    if gram.large is None:
        found = factorise(problem)
        directions, sizes = _directions(found, gram), problem.sizes
    else:
        of_levels = float(pick(tolerances, gram.large.columns.max()))
        found, directions = solve_absorbed(gram, problem, of_levels)
        sizes = np.zeros(len(gram.centre) + 1)
        sizes[gram.dense_columns()] = problem.sizes
        sizes[gram.large.columns], sizes = extended.rounded(gram.large.weights), sizes[:-1]
    solution = _solution(gram, found, directions, np.sqrt(sizes), problem.norms)
    return solution if gram.scale is None else _unscaled(solution, gram.scale)


def _problem(gram: Gram, tolerances: Array | float) -> Problem:
    products, centre = extended.rounded(gram.products), gram.centre
    if gram.large is not None:
        dense = gram.dense_columns()
        centre = centre[dense]
        if isinstance(tolerances, np.ndarray):
            tolerances = tolerances[dense[: -gram.responses]]
    squares = sizes = products.diagonal()
    if gram.intercept:
        squares = np.abs(sizes + centre * (2.0 * products[0] + centre * products[0, 0]))
    norms = np.sqrt(squares)
    thresholds = tolerances * norms[: -gram.responses]
    return Problem(gram.products, sizes, norms, thresholds, gram.n, gram.slices, gram.noise)


def _directions(found: Factorisation, gram: Gram) -> Directions:
    p, kept = gram.width, found.kept
    root, null = found.basis[:p, :p], found.basis[:, :0]
    if len(found.triangle) == p:
        root = root / np.sqrt(found.pivots[:p])
    else:
        root, null = root[:, kept] / np.sqrt(found.pivots[:p][kept]), found.basis[:, :p][:, ~kept]
    effects = found.triangle[int(gram.intercept) :, p:].T
    return Directions(kept, found.basis[:, p:], null, root, None, np.vecdot(effects, effects))


def _solution(
    gram: Gram, found: Factorisation, directions: Directions, norms: Array, full_norms: Array
) -> Solution:
    p, m, kept = gram.width, gram.responses, directions.kept
    centred_coef = 0.0 - directions.residuals[:p]
    coef, dependence = centred_coef.copy(), directions.null[:p]
    if gram.intercept:
        remainder = found.remainder if gram.large is None else None
        coef[0] = _intercepts(gram.centre, directions.residuals, remainder)
    if dependence.size:
        dependence = 0.0 - dependence
        dependence[0] += gram.centre @ directions.null
        coef[~kept], dependence[~kept] = np.nan, 0
    residual_norm = np.sqrt(np.abs(found.residual_products.diagonal()))
    explained_norm = np.sqrt(directions.explained)
    if 0 in residual_norm.tolist():  # what is left of a constant response is noise, too
        explained_norm[
            (residual_norm == 0) & (explained_norm <= PERFECT_FLOOR * full_norms[-m:])
        ] = 0
    correlation = np.array([[1.0]])
    if m > 1:
        correlation = np.nan_to_num(
            found.residual_products / residual_norm / residual_norm[:, None]
        )
    growths = found.growth.tolist()
    growth = max(growths[:-m], default=0.0), max(growths[-m:])
    digits = min(MAX_DIGITS, abs(math.log10(min(1.0, gram.noise * max(1.0, *growth)))))
    return Solution(
        coef,
        kept,
        p - dependence.shape[1],
        gram.centre,
        centred_coef,
        np.ascontiguousarray(directions.root),
        directions.diagonal,
        dependence,
        norms,
        digits,
        found.triangle if gram.large is None else None,
        residual_norm,
        correlation,
        explained_norm,
        growth,
    )


def _intercepts(centre: Array, residuals: Array, remainder: Array | None) -> Array:
    """mean(y) - b'mean(x), which cancels, and so uses every digit of b that is known."""
    if remainder is None:
        return np.asarray(centre.dot(residuals) - residuals[0])
    weights = np.append(-1.0, centre[1:])[:, None]
    small = weights * remainder[:, -residuals.shape[1] :]
    return extended.rounded(
        extended.compress(np.concatenate([*extended.two_product(weights, residuals), small]))
    )


def _unscaled(solution: Solution, scale: Array) -> Solution:
    columns, responses = scale[: len(solution.kept), None], scale[len(solution.kept) :]
    return replace(
        solution,
        coef=solution.coef / columns * responses,
        centre=solution.centre * scale,
        centred_coef=solution.centred_coef / columns * responses,
        root=solution.root / columns,
        triangle=None if solution.triangle is None else solution.triangle * scale,
        dependence=solution.dependence / columns * columns[~solution.kept, 0],
        norms=solution.norms * scale,
        residual_norm=solution.residual_norm * responses,
        explained_norm=solution.explained_norm * responses,
    )
