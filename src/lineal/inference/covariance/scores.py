"""The rows' scores, from which a sandwich's meat is summed.

A row's score is its coordinates in the orthonormal basis, times its *score residual* w e / sigma.
"""

from __future__ import annotations

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.engine.blocks import FitBlock
from lineal.estimators.model import Model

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
    estimate = model.estimate
    if not model.sigma > 0:
        return 0.0
    growth = max(1.0, estimate.growth)
    terms = estimate.norms[:-1] @ np.abs(estimate.centred_coef[:, 0]) + estimate.norms[-1]
    error = _MARGIN * max(EPSILON, model.estimate.noise * growth**0.5) * float(terms) / model.sigma
    return min(_MOST_NOISE, min(1, error) ** 2 + by_cells * _MARGIN * EPSILON * growth)
