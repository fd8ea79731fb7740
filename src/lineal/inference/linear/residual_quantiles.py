"""The exact five-number summary of the weighted residuals, in bounded memory."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.design.functions.quantiles import quantiles
from lineal.engine.blocks import FitBlock
from lineal.estimators.least_squares.model import LinearModel

#: With no more residual degrees of freedom than this, a summary lists every residual instead.
FEW_DF = 5
_PROBABILITIES = (0.0, 0.25, 0.5, 0.75, 1.0)


def residual_quantiles(model: LinearModel) -> Array:
    """A row for each response: the least, the quartiles and the greatest of sqrt(w) e.

    Empty if there are at most `FEW_DF` residual degrees of freedom: the five numbers would then
    be little else than the residuals themselves.
    """
    if model.residual_quantiles is not None:
        return model.residual_quantiles
    if model.df_residual <= FEW_DF:
        return np.empty((0, 5))
    return np.array([_five_numbers(model, j) for j in range(model.n_responses)])


def _five_numbers(model: LinearModel, response: int) -> list[float]:
    n, norm = model.tally.complete, float(model.solution.residual_norm[response])
    if not norm:
        return [0.0] * 5

    def fold(task: Callable[[Array], Any], merge: Callable[[Any, Any], Any]) -> Any:
        return model.fold(partial(_on_residuals, task, response), merge)

    # By Chebyshev's inequality, at most a quarter lie beyond twice the root mean square.
    return quantiles(fold, _PROBABILITIES, n, 0.0, 2.01 * norm / math.sqrt(n))


def _on_residuals(task: Callable[[Array], Any], response: int, block: FitBlock) -> Any:
    return task(block.weighted_residuals[response])
