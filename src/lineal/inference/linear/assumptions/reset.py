"""Ramsey's RESET: would powers of the fitted values improve the fit?"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.errors import LinealError, whole_number
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.linear.assumptions import auxiliary
from lineal.inference.test_results import Test, f_test, require_residuals

_HIGHEST_POWER = 12


def reset(model: LinearModel, power: int | Iterable[int] = (2, 3)) -> Test:
    """F for adding powers of the fitted values, less any offset."""
    require_residuals(model, "`resettest`")
    given = power if isinstance(power, Iterable) else [power]
    powers = sorted({whole_number("power", each, 2, _HIGHEST_POWER) for each in given})
    if not powers:
        raise LinealError("`power` is empty. The usual powers are (2, 3).")
    # With every lower power in the model, a shift changes nothing but the rounding.
    complete = powers[-1] == len(powers) + 1
    shift = 0.0 if complete else float(model.solution.centre[-1])
    spread = float(model.solution.explained_norm[0]) / math.sqrt(model.n)
    extra, df = 0.0, 0
    if spread:
        columns = partial(_powers, powers, shift, spread + abs(shift), model.sigma)
        extra, df = auxiliary.explained(auxiliary.regress(model, columns, len(powers) + 1))
    if not df:
        raise LinealError(
            "`resettest` has nothing to test: the model already spans the powers of its "
            "fitted values, as when it has only one factor."
        )
    require_residuals(model, "`resettest`", df + 1)
    return f_test("RESET test", "RESET", extra, df, model.df_residual)


def _powers(powers: list[int], shift: float, scale: float, sigma: float, block: FitBlock) -> Array:
    values = np.empty((len(powers) + 1, len(block)))
    fitted = (block.centred_fit[0] + shift) / scale
    product, reached = fitted if block.weights is None else fitted * block.root_weights, 1
    for row, power in zip(values, powers, strict=False):
        for _ in range(power - reached):
            product = np.multiply(product, fitted, out=row)
        reached = power
    np.divide(block.weighted_residuals[0], sigma, out=values[-1])
    return values
