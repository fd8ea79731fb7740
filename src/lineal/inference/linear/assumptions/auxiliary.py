"""Auxiliary regressions: new columns A on the model's own, with no new factorisation.

The columns of Q = √W Z root are orthonormal, so A's residuals have cross-products
A'A - (Q'A)'(Q'A). One pass adds up A'A and Z'√W A, whatever the number of rows.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import add_each, cross
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.factored import unscaled
from lineal.kernels import products

#: Gives a row for each new column, already multiplied by the roots of the weights.
Columns = Callable[[FitBlock], Array]

_CANCELLED = 1e-5  # a residual this much smaller than its column is worth a second pass
_NOISE = 1e-22
_DEPENDENT = 1e-11


class Residuals(NamedTuple):
    products: Array  # among the new columns' residuals, or only the diagonal
    sizes: Array  # the new columns' own sums of squares


def regress(model: LinearModel, columns: Columns, count: int, diagonal: bool = False) -> Residuals:
    """Regress `count` new columns on the model's."""
    bread = unscaled(model)

    def one_pass(less: Multiplier | None) -> tuple[Residuals, Array]:
        task = partial(_sums, columns, less, diagonal)
        own, sums = model.fold(task, add_each, width=count)
        along = bread.coordinates(sums)
        left = own - (np.vecdot(along.T, along.T) if diagonal else along.T @ along)
        return Residuals(left, own if diagonal else own.diagonal()), along

    found, along = one_pass(None)
    squares = found.products if diagonal else found.products.diagonal()
    # Q'A has the fewer digits, the more nearly dependent the model's own columns are.
    if (squares >= _CANCELLED * max(1.0, model.estimate.growth**0.5 / 10) * found.sizes).all():
        return found
    explained_part = multiplier(model.design, bread.coefficients(along))
    return Residuals(one_pass(explained_part)[0].products, found.sizes)


def _sums(
    columns: Columns, less: Multiplier | None, diagonal: bool, block: FitBlock
) -> tuple[Array, Array]:
    values = columns(block)
    if less is not None:
        values = values - block.times(less) * block.root_weights
    own = np.vecdot(values, values) if diagonal else products(values, values)
    return own, cross(block, values if block.weights is None else values * block.root_weights)


def explained(found: Residuals) -> tuple[float, int]:
    """How much of the last column's residual sum of squares the others explain, and their rank."""
    left, total, rank = found.products.copy(), 0.0, 0
    floors = np.maximum(_NOISE * found.sizes, _DEPENDENT * left.diagonal())
    for j in range(len(left) - 1):
        if left[j, j] > floors[j]:
            row = left[j, j + 1 :] / np.sqrt(left[j, j])
            left[j + 1 :, j + 1 :] -= row[:, None] * row
            total, rank = total + float(row[-1]) ** 2, rank + 1
    return total, rank
