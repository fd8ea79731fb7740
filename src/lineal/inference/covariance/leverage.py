"""Leverage, h = w z'(Z'WZ)^-1 z: the weight of a row's response in its own fitted value."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from lineal.arrays import EPSILON, Array
from lineal.engine.blocks import FitBlock
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import suits_cells, unscaled


@dataclass(frozen=True, eq=False)
class Leverage:
    variances: Callable[[FitBlock], Array]
    rounding: float  # a leverage this close to 1 is 1
    width: int  # numbers held for each row, for `Model.fold`

    def __call__(self, block: FitBlock) -> Array:
        return self.from_variances(self.variances(block), block.weights)

    def from_variances(self, variances: Array, weights: Array | None) -> Array:
        """From the rows' z'(Z'WZ)^-1 z, which are overwritten."""
        if weights is not None:
            variances *= weights
        if variances.max(initial=0) > 1 - self.rounding:
            variances[variances > 1 - self.rounding] = 1
        return variances


def leverage_of(model: Model) -> Leverage:
    growth, covariance = max(1.0, model.estimate.growth), unscaled(model)
    error = model.estimate.noise * growth
    error += EPSILON * (growth if suits_cells(model) else math.sqrt(growth))
    return Leverage(covariance.row_variances(), min(8 * error, 1e-6), covariance.width)
