"""What every meat is made of.

A row's *score* is its coordinates in the orthonormal basis, times its *pull*, w e / sigma.
"""

from __future__ import annotations

import numpy as np

from lineal.arrays import Array
from lineal.core.model import FitBlock, Model


def pulls(sigma: float, block: FitBlock) -> Array:
    """w e / sigma for each row; zero in a perfect fit."""
    scaled = block.residuals[0] / (sigma if sigma > 0 else np.inf)
    return np.asarray(scaled if block.weights is None else scaled * block.weights)


def level_columns(model: Model) -> tuple[Array, Array, Array]:
    """The large factor's levels that have a column, those columns, and their sqrt(diagonal)."""
    assert model.gram.large is not None
    assert model.solution.diagonal is not None
    levels = np.flatnonzero(model.gram.large.columns >= 0)
    columns = model.gram.large.columns[levels]
    return levels, columns, np.sqrt(model.solution.diagonal[columns])
