"""The cross-products of a model's columns and responses: all that a fit keeps of the rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.solve import extended


@dataclass(frozen=True, eq=False)
class LargeFactor:
    """A factor's share of the cross-products. Its own block is diagonal, so only that is kept."""

    weights: Array  # extended, by level
    sums: Array  # extended, by level and by row of `Gram.products`
    columns: Array  # each level's column in the model; -1 for a level without one


@dataclass(frozen=True, eq=False)
class Gram:
    """[Z y]' W [Z y], where Z and y are X and the responses, divided by `scale`, less `centre`.

    `centre` and `scale` have an entry for each column of the model and then each response.
    `products` is extended, and leaves out the columns of `large`, if there is one.
    """

    products: Array
    centre: Array
    scale: Array | None
    responses: int
    intercept: bool
    n: int  # rows of positive weight
    slices: int = 1
    noise: float = EPSILON  # the products' error, relative to the columns' norms
    large: LargeFactor | None = None

    @property
    def width(self) -> int:
        return len(self.centre) - self.responses

    def dense_columns(self) -> Array:
        """For each row of `products`, its place among the model's columns and responses."""
        dense = np.ones(len(self.centre) + 1, dtype=bool)
        if self.large is not None:
            dense[self.large.columns] = False
        return np.flatnonzero(dense[:-1])

    def with_response(self) -> Array:
        """Z'Wy, for the last response."""
        sums = np.zeros(len(self.centre) + 1)
        sums[self.dense_columns()] = extended.rounded(self.products[:, -1])
        if self.large is not None:
            sums[self.large.columns] = extended.rounded(self.large.sums[:, :, -1])
        return sums[: self.width]

    def densified(self) -> Gram:
        """The same, with the large factor's columns written out."""
        if self.large is None:
            return self
        size = len(self.centre) + 1  # the last row and column catch levels without a column
        dense, levels = self.dense_columns(), self.large.columns
        products = np.zeros((len(self.products), size, size))
        products[:, dense[:, None], dense] = self.products
        products[:, levels[:, None], dense] = products[:, dense, levels[:, None]] = self.large.sums
        products[:, levels, levels] = self.large.weights
        return replace(self, products=products[:, :-1, :-1], large=None)

    def select(self, columns: Array, responses: Array | None = None) -> Gram:
        """The cross-products of some columns, in this order, and some or all responses."""
        responses = np.arange(self.responses) if responses is None else responses
        chosen = np.concatenate([columns, self.width + responses]).astype(int)
        intercept = self.intercept and len(columns) > 0 and chosen[0] == 0
        if self.intercept and not intercept:
            return self.uncentred().select(columns, responses)
        place = np.full(len(self.centre) + 1, -1)
        place[chosen] = np.arange(len(chosen))
        large = self.large
        if large is not None and (place[large.columns] < 0).all():
            large = None
        elif large is not None and (place[large.columns[large.columns >= 0]] < 0).any():
            return self.densified().select(columns, responses)
        order = place[self.dense_columns()]
        rows = np.argsort(order)[np.count_nonzero(order < 0) :]
        return replace(
            self,
            products=self.products[:, rows[:, None], rows],
            centre=self.centre[chosen],
            scale=None if self.scale is None else self.scale[chosen],
            responses=len(responses),
            intercept=intercept,
            large=large
            and LargeFactor(large.weights, large.sums[:, :, rows], place[large.columns]),
        )

    def uncentred(self) -> Gram:
        """The cross-products about zero, as a model without the intercept needs them."""
        change = np.eye(self.products.shape[1])
        change[:, 0] += self.centre[self.dense_columns()]
        return replace(self.combined(change), centre=np.zeros_like(self.centre), intercept=False)

    def combined(self, change: Array) -> Gram:
        """The cross-products of new dense columns; each row of `change` mixes the old ones."""
        unit = extended.powers_of_two(np.sqrt(np.abs(extended.rounded(self.products).diagonal())))
        mix = (change * unit)[None]
        slices = self.slices + (self.slices > 1)
        half = extended.product(mix, self.products / unit, slices)
        large = self.large and replace(
            self.large, sums=extended.product(self.large.sums / unit, mix, slices)
        )
        return replace(self, products=extended.product(half / unit, mix, slices), large=large)
