"""The analysis of variance by strata, for experiments with more than one source of error.

The terms inside `Error()` split the space of the rows into orthogonal parts: for `Error(block)`,
the differences between blocks and those within them. The response and the model's columns are
projected on each part, and each part gets an analysis of its own. See Chambers and Hastie (1992),
Statistical Models in S, chapter 5.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import numpy as np
from scipy import linalg

from lineal.arrays import EPSILON, Array
from lineal.design.design import Design
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock, Predictor
from lineal.engine.by_block import cross
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.factored import unscaled
from lineal.inference.linear.anova import Sums, sequential
from lineal.inference.linear.extra_squares import Extra

WITHIN = "Within"
_ABSENT = 1e-9  # the share of a column's length below which a stratum holds only its rounding


@dataclass(frozen=True)
class Stratum:
    """`sums` and `residuals` have an entry for each response."""

    sums: list[Sums]
    residuals: list[Extra]
    columns: int  # of the model, that have a part here
    rank: int
    is_balanced: bool  # whether those parts are orthogonal


def single_stratum(model: LinearModel) -> Stratum:
    """A fit without `Error()`."""
    design, kept = model.design, model.solution.kept
    residuals = [Extra(model.df_residual, norm) for norm in model.solution.residual_norm.tolist()]
    if model.n_responses == 1:
        sums = [sequential(model)]
    else:
        sums = _by_term(design, np.flatnonzero(kept), model.triangle[:, design.width :])
    is_balanced = model.solution.triangle is not None and _is_diagonal(
        model.uncentred_triangle[:, : design.width][:, kept]
    )
    return Stratum(sums, residuals, design.width, model.rank, is_balanced)


def strata(
    model: LinearModel, errors: Sequence[LinearModel], labels: Sequence[str]
) -> dict[str, Stratum]:
    """`errors` fit none, one, two and so on of the terms in `Error()`, which are `labels`."""
    model.require_dense("An analysis by strata")
    width = model.design.width + model.n_responses
    projections = []
    for error in errors:
        bread = unscaled(error)
        sums = model.fold(partial(_sums, error.predictor), operator.add, width)
        coef = bread.coefficients(bread.coordinates(sums))
        projections.append((error.predictor, multiplier(error.design, coef)))
    triangles = model.fold(partial(_parts, projections), _merged, 3 * width)
    sizes = np.diff([*(error.rank for error in errors), model.n]).tolist()
    found = zip([*labels, WITHIN], triangles, sizes, strict=True)
    return {name: _analysed(model, triangle, df) for name, triangle, df in found if df}


def _columns(block: FitBlock) -> Array:
    return np.vstack([block.dense(), block.responses])


def _sums(error: Predictor, block: FitBlock) -> Array:
    return cross(error.block(block.frame), _columns(block))


def _parts(projections: list[tuple[Predictor, Multiplier]], block: FitBlock) -> list[Array]:
    """Each stratum's part of the columns, as a triangle with the same cross-products."""
    projected = (error.block(block.frame).times(coef) for error, coef in projections)
    pairs = pairwise(chain(projected, [_columns(block)]))
    return [_triangle((after - before).T) for before, after in pairs]


def _triangle(rows: Array) -> Array:
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _merged(first: list[Array], second: list[Array]) -> list[Array]:
    return [_triangle(np.vstack(pair)) for pair in zip(first, second, strict=True)]


def _analysed(model: LinearModel, triangle: Array, df: int) -> Stratum:
    """Take the model's columns in order, each but for what those before it explain."""
    design, norms = model.design, model.solution.norms
    lengths = np.hypot.reduce(triangle, axis=0)
    present = np.flatnonzero((lengths > _ABSENT * norms)[: design.width])
    basis = np.empty((len(triangle), 0))
    kept: list[int] = []
    for j in present.tolist():
        left = triangle[:, j]
        for _ in range(2):  # orthogonalising twice is enough (Kahan)
            left = left - basis @ (basis.T @ left)
        length = linalg.norm(left)
        if length > max(model.spec.tol * lengths[j], _ABSENT * norms[j]) and len(kept) < df:
            basis, kept = np.column_stack([basis, left / length]), [*kept, j]
    responses = triangle[:, design.width :]
    effects = basis.T @ responses
    left = np.hypot.reduce(responses - basis @ effects, axis=0)
    left[left < 100 * EPSILON * norms[design.width :]] = 0
    return Stratum(
        _by_term(design, np.array(kept), effects),
        [Extra(df - len(kept), norm) for norm in left.tolist()],
        len(present),
        len(kept),
        _is_diagonal(basis.T @ triangle[:, kept]),
    )


def _by_term(design: Design, columns: Array, effects: Array) -> list[Sums]:
    """`effects` has a row for each of these columns, and a column for each response."""
    own = [np.isin(columns, span) for span in design.spans]
    terms = list(zip(design.terms.labels, own, strict=True))
    return [[(label, Extra.of(y[rows])) for label, rows in terms if rows.any()] for y in effects.T]


def _is_diagonal(triangle: Array) -> bool:
    sizes = np.abs(triangle)
    return bool(np.triu(sizes, 1).sum() <= EPSILON**0.5 * sizes.trace())
