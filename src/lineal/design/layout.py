"""The numbers that a model needs from each row, before its factors' levels are known.

Every term is some factors times a product of numbers. For `y ~ x + g + g:z` the *panel* of a
block has the rows 1, x, z, y. The model matrix is never built: `g` is the panel's row 1 summed by
level, and `g:z` is its row z summed by level. Such a row is the term's *covariate*.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import Factor, Matrix
from lineal.design.frame import Frame
from lineal.design.values import numbers
from lineal.errors import DataError, LinealError, quoted
from lineal.formula.terms import Terms

MAX_COLUMNS = 10_000

#: For each variable: None if it is a factor, else what follows its name in each column's name.
Shapes = tuple[tuple[str, ...] | None, ...]
Pair = tuple[int, int]


class TermLayout(NamedTuple):
    factors: tuple[int, ...]
    numerics: tuple[int, ...]
    covariates: range  # rows of the panel; the first numeric variable's column changes fastest


@dataclass(frozen=True, eq=False)
class Layout:
    """The panel's rows: a 1, the terms without factors, other terms' covariates, the responses."""

    terms: Terms
    shapes: Shapes
    by_term: tuple[TermLayout, ...]
    products: tuple[tuple[int, ...], ...]  # the variables multiplied, for each run of rows
    plain: range  # the rows that are columns of the model as they stand
    responses: range

    @property
    def height(self) -> int:
        return self.responses.stop

    @cached_property
    def factors(self) -> tuple[int, ...]:
        return tuple(v for v in self.terms.predictors if self.shapes[v] is None)

    @cached_property
    def centred(self) -> Array:
        """Which rows may be shifted by a constant, because the model takes it up."""
        mask = np.zeros(self.height, dtype=bool)
        mask[self.plain.start : self.plain.stop] = mask[self.responses.start :] = (
            self.terms.has_constant
        )
        return mask

    @cached_property
    def tables(self) -> dict[tuple[int, ...], tuple[Pair, ...]]:
        """For each set of factors, the pairs of panel rows whose product is summed by its cells."""
        needs: dict[tuple[int, ...], dict[Pair, None]] = {
            (v,): {(0, 0): None} for v in self.factors
        }
        coded = [term for term in self.by_term if term.factors]
        dense = TermLayout((), (), range(0))
        for i, a in enumerate(coded):
            for b in (dense, *coded[: i + 1]):
                others = [0, *self.plain, *self.responses] if b is dense else b.covariates
                pairs = needs.setdefault(tuple(sorted({*a.factors, *b.factors})), {})
                pairs |= {
                    (min(pair), max(pair)): None for pair in itertools.product(a.covariates, others)
                }
        return {factors: tuple(pairs) for factors, pairs in needs.items()}

    @cached_property
    def slots(self) -> dict[tuple[int, ...], dict[Pair, int]]:
        """Where each pair stands in `tables`."""
        return {
            key: {pair: i for i, pair in enumerate(pairs)} for key, pairs in self.tables.items()
        }

    @cached_property
    def outside_panel(self) -> tuple[int, ...]:
        """The variables whose missing values would not show in the panel's sums."""
        inside = {0, *self.terms.offsets, *(v for product in self.products for v in product)}
        return tuple(v for v in range(len(self.shapes)) if v not in inside)

    def pieces(self, frame: Frame) -> list[Array]:
        """The panel below its row of ones, as single rows and stacks of rows. Columns that the
        formula uses as they stand are not copied. New rows have no response, so it is left off.
        """
        pieces = [self._product(variables, frame) for variables in self.products]
        if self.responses and 0 in frame.values:
            response = self._product((0,), frame)
            pieces.append(response if frame.offset is None else response - frame.offset)
        return pieces

    def _product(self, variables: tuple[int, ...], frame: Frame) -> Array:
        product = self.numbers_of(variables[0], frame)
        for v in variables[1:]:
            values = self.numbers_of(v, frame)
            if values.ndim == 2 and product.ndim == 2:
                values = values[:, None, :]
            product = np.multiply(values, product, dtype=np.float64)
            if product.ndim == 3:
                product = product.reshape(len(product) * product.shape[1], len(frame))
        return product

    def _in_order(self, v: int, matrix: Matrix) -> Array:
        """A matrix's columns are matched by name, unless they or the fit's are merely numbered."""
        wanted = self.shapes[v] or ()
        if matrix.names == wanted or any(
            all(map(str.isdecimal, n)) for n in (wanted, matrix.names)
        ):
            return matrix.values
        if lacking := [name for name in wanted if name not in matrix.names]:
            name = self.terms.variables[v].text
            raise DataError(f"{quoted(name)} has no column {quoted(lacking[0])} here.", name)
        return matrix.values[[matrix.names.index(name) for name in wanted]]

    def numbers_of(self, v: int, frame: Frame) -> Array:
        value = frame.values[v]
        if isinstance(value, Factor):
            if value.codes.max(initial=-1) < 0:
                return numbers(value)
            row = int(np.argmax(value.codes >= 0))
            (where, label), text = frame.locate(row), value.labels[value.codes[row]]
            name = self.terms.variables[v].text
            message = f"{quoted(name)} should hold numbers, but {where} has {quoted(text)}."
            raise DataError(message, name, label, text)
        values = self._in_order(v, value) if isinstance(value, Matrix) else value
        found, wanted = len(values) if values.ndim == 2 else 1, len(self.shapes[v] or ())
        if found != wanted:
            name = self.terms.variables[v].text
            raise DataError(f"{quoted(name)} has {found} columns, but should have {wanted}.", name)
        return values


def shapes_of(frame: Frame) -> Shapes:
    return tuple(
        None if isinstance(value, Factor) else value.names if isinstance(value, Matrix) else ("",)
        for value in frame.values.values()
    )


@lru_cache(maxsize=256)
def lay_out(terms: Terms, shapes: Shapes) -> Layout:
    split = [
        (
            tuple(v for v in term if shapes[v] is None),
            tuple(v for v in term if shapes[v] is not None),
        )
        for term in terms.terms
    ]
    plain = [numerics for factors, numerics in split if not factors]
    with_factors = list({numerics: None for factors, numerics in split if factors and numerics})
    widths = [
        math.prod(len(shapes[v] or ()) for v in numerics) for numerics in plain + with_factors
    ]
    if sum(widths) > MAX_COLUMNS:
        raise LinealError(
            f"The model has {sum(widths):,} numeric columns; the limit is {MAX_COLUMNS:,}."
        )
    starts = list(itertools.accumulate(widths, initial=1))
    runs = [range(a, b) for a, b in itertools.pairwise(starts)]
    plain_rows = dict(zip(plain, runs, strict=False))
    covariate_rows = {(): range(1), **dict(zip(with_factors, runs[len(plain) :], strict=True))}
    by_term = tuple(
        TermLayout(factors, numerics, (covariate_rows if factors else plain_rows)[numerics])
        for factors, numerics in split
    )
    responses = range(starts[-1], starts[-1] + (len(shapes[0] or ()) if terms.response else 0))
    return Layout(
        terms, shapes, by_term, (*plain, *with_factors), range(1, starts[len(plain)]), responses
    )
