"""A fit's rows in an orthonormal basis of its weighted columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.factored import unscaled
from lineal.inference.covariance.row_variances import Levels


@dataclass(frozen=True, eq=False)
class Basis:
    """Gives the rows [e / sigma, Q] for an orthonormal basis Q of the model's columns.

    A large factor has a column of Q for each level, of which a row touches just one.
    So two further rows give that entry and its level.
    """

    sigma: float
    root: Multiplier
    levels: Levels | None

    @classmethod
    def of(cls, model: LinearModel) -> Basis:
        bread = unscaled(model)
        return cls(model.sigma, multiplier(model.design, bread.root), bread.levels)

    @property
    def n_levels(self) -> int:
        return len(self.levels.sizes) if self.levels else 0

    def __call__(self, block: FitBlock) -> Array:
        parts = [block.residuals / self.sigma, block.times(self.root)]
        if self.levels:
            level = block.cells(self.levels.term)
            parts += [self.levels.sizes.take(level)[None], level[None]]
        rows = np.concatenate(parts)
        if block.weights is not None:
            rows[: -1 if self.levels else None] *= block.root_weights
        return observed(block, rows)

    def dense(self, rows: Array) -> Array:
        """Q' for a few rows, without the levels that they lack."""
        if not self.levels:
            return rows[1:]
        return np.vstack([rows[1:-2], rows[-2] * (rows[-1] == np.unique(rows[-1])[:, None])])
