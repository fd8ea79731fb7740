"""What every meat is made of.

A row's *score* is its coordinates in the orthonormal basis, times its *pull*, w e / sigma.
"""

from __future__ import annotations

import numpy as np

from lineal.arrays import Array
from lineal.estimators.model import FitBlock, Model
from lineal.solve.extended import EPSILON

_MARGIN, _MOST_NOISE = 16, 1e-6


def score_residuals(sigma: float, block: FitBlock) -> Array:
    """w e / sigma for each row; zero in a perfect fit."""
    scaled = block.residuals[0] / (sigma if sigma > 0 else np.inf)
    return np.asarray(scaled if block.weights is None else scaled * block.weights)


def rounding_level(model: Model, by_cells: bool) -> float:
    """The share of a classical variance that the scores' rounding alone can give a robust one.

    Scores can cancel exactly, as a cluster's do if the model fits its mean. A meat that was
    summed `by_cells` never saw the scores, and has the larger error of cross-products.
    """
    solution = model.solution
    if not model.sigma > 0:
        return 0.0
    growth = max(1.0, solution.growth[0])
    terms = solution.norms[:-1] @ np.abs(solution.centred_coef[:, 0]) + solution.norms[-1]
    error = _MARGIN * max(EPSILON, model.gram.noise * growth**0.5) * float(terms) / model.sigma
    return min(_MOST_NOISE, min(1, error) ** 2 + by_cells * _MARGIN * EPSILON * growth)


def level_columns(model: Model) -> tuple[Array, Array, Array]:
    """The large factor's levels that have a column, those columns, and their sqrt(diagonal)."""
    assert model.gram.large is not None
    assert model.solution.diagonal is not None
    levels = np.flatnonzero(model.gram.large.columns >= 0)
    columns = model.gram.large.columns[levels]
    return levels, columns, np.sqrt(model.solution.diagonal[columns])
