"""Auxiliary regressions: new columns A on the model's own, with no new factorisation.

The columns of Q = √W Z root are orthonormal, so A's residuals have cross-products
A'A - (Q'A)'(Q'A). One pass adds up A'A and Z'√W A, whatever the number of rows.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.core.model import FitBlock, Model
from lineal.design.matrix import MatrixBlock, Multiplier, multiplier
from lineal.solve.solution import Solution

#: Gives a row for each new column, already multiplied by the roots of the weights.
Columns = Callable[[FitBlock], Array]

_CANCELLED = 1e-5  # a residual this much smaller than its column is worth a second pass
_NOISE = 1e-22
_DEPENDENT = 1e-11


class Residuals(NamedTuple):
    products: Array  # among the new columns' residuals, or only the diagonal
    sizes: Array  # the new columns' own sums of squares


def regress(model: Model, columns: Columns, count: int, diagonal: bool = False) -> Residuals:
    """Regress `count` new columns on the model's."""
    solution = model.solution

    def one_pass(less: Multiplier | None) -> tuple[Residuals, Array]:
        task = partial(_sums, columns, less, diagonal)
        own, cross = model.fold(task, add_each, width=count)
        along = coordinates(solution, cross)
        left = own - (np.vecdot(along.T, along.T) if diagonal else along.T @ along)
        return Residuals(left, own if diagonal else own.diagonal()), cross

    found, cross = one_pass(None)
    squares = found.products if diagonal else found.products.diagonal()
    if (squares >= _CANCELLED * found.sizes).all():
        return found
    coef = solution.root @ (solution.root.T @ cross)
    if solution.diagonal is not None:
        coef += solution.diagonal[:, None] * cross
    return Residuals(one_pass(multiplier(model.design, coef))[0].products, found.sizes)


def _sums(
    columns: Columns, less: Multiplier | None, diagonal: bool, block: FitBlock
) -> tuple[Array, Array]:
    values = columns(block)
    if less is not None:
        values = values - block.times(less) * block.root_weights
    own = np.vecdot(values, values) if diagonal else products(values, values)
    return own, cross(block, values if block.weights is None else values * block.root_weights)


def products(left: Array, right: Array) -> Array:
    """left @ right.T; BLAS is slow to start on very few rows."""
    if len(left) * len(right) <= 12:
        return np.asarray(np.vecdot(left[:, None], right))
    return np.asarray(left @ right.T)


def add_each(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(x + y for x, y in zip(a, b, strict=True))


def cross(block: MatrixBlock, values: Array) -> Array:
    """Z' @ values.T, in which a factor's share is a sum by level."""
    design = block.design
    sums = products(block.panel[: design.layout.plain.stop], values)
    if not design.coded_terms:
        return sums[int(not design.intercept) :]
    result = np.empty((design.width, len(values)))
    result[: int(design.intercept)], result[design.plain_columns] = sums[0], sums[1:]
    for term in design.coded_terms.values():
        raw, cells = np.zeros((term.raw_width + 1, len(values))), block.cells(term)
        for carrier, position in zip(term.layout.carriers, term.position, strict=True):
            for j, row in enumerate(values * block.panel[carrier] if carrier else values):
                raw[position.ravel(), j] = np.bincount(cells, row, position.size)
        columns = slice(term.columns.start, term.columns.stop)
        result[columns] = raw[:-1] if term.mix is None else term.mix.T @ raw[:-1]
    return result


def coordinates(solution: Solution, cross: Array) -> Array:
    """Q'A, from Z'√W A."""
    along = solution.root.T @ cross
    if solution.diagonal is None:
        return np.asarray(along)
    return np.vstack([along, np.sqrt(solution.diagonal)[:, None] * cross])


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
