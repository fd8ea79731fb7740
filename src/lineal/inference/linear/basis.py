"""A fit's rows in an orthonormal basis of its weighted columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed
from lineal.estimators.least_squares.model import LinearModel


@dataclass(frozen=True, eq=False)
class Basis:
    """Gives the rows [e / sigma, Q] for an orthonormal basis Q of the model's columns.

    A large factor has a column of Q for each level, of which a row touches just one.
    So two further rows give that entry and its level.
    """

    sigma: float
    root: Multiplier
    factor: int | None
    by_level: Multiplier | None
    levels: int

    @classmethod
    def of(cls, model: LinearModel) -> Basis:
        design, solution = model.design, model.solution
        root = multiplier(design, solution.root)
        if solution.diagonal is None or design.absorbed is None:
            return cls(model.sigma, root, None, None, 0)
        [factor] = design.layout.by_term[design.absorbed].factors
        by_level = multiplier(design, np.sqrt(solution.diagonal))
        return cls(model.sigma, root, factor, by_level, len(design.codings[factor].levels))

    def __call__(self, block: FitBlock) -> Array:
        parts = [block.residuals / self.sigma, block.times(self.root)]
        if self.by_level is not None:
            parts += [block.times(self.by_level), np.zeros((1, len(block)))]
        rows = np.concatenate(parts)
        if block.weights is not None:
            rows *= block.root_weights
        if self.factor is not None:
            rows[-1] = block.codes[self.factor]
        return observed(block, rows)

    def dense(self, rows: Array) -> Array:
        """Q' for a few rows, without the levels that they lack."""
        if not self.levels:
            return rows[1:]
        return np.vstack([rows[1:-2], rows[-2] * (rows[-1] == np.unique(rows[-1])[:, None])])
