"""One coding of terms as combinations of another's columns, from the contrasts alone.

Any function of a factor's level is a constant plus steps away from the first level. So any column
is a sum of *atoms*: numbers times, for some of its factors, a later level's indicator. With levels
a1 and a2, the columns a1:x and a2:x are x - a2·x and a2·x, which are also the atoms of x + a:x.
Writing both codings in atoms leaves a small linear system that involves no data.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg

from lineal.arrays import Array
from lineal.design.contrasts import Contrast
from lineal.design.design import Design

_ROUNDING = 1e-11


class Part(NamedTuple):
    """A variable in a term: `size` numbers, all `size` levels of a factor, or its contrast."""

    name: str
    size: int
    is_factor: bool
    contrast: Contrast | None = None

    @property
    def width(self) -> int:
        return self.size - (self.contrast is not None)


CodedTerm = tuple[Part, ...]  # the intercept is ()


def part(design: Design, v: int, contrasted: bool) -> Part:
    name, shape = design.terms.variables[v].text, design.layout.shapes[v]
    if shape is not None:
        return Part(name, len(shape), False)
    coding = design.codings[v]
    return Part(name, len(coding.levels), True, coding.contrast if contrasted else None)


def coded_terms(design: Design) -> list[CodedTerm]:
    """The intercept, if there is one, and each term."""
    pairs = zip(design.terms.terms, design.contrasted, strict=True)
    terms = [tuple(part(design, v, v in contrasted) for v in term) for term, contrasted in pairs]
    return [(), *terms] if design.intercept else terms


def width(term: CodedTerm) -> int:
    return math.prod(each.width for each in term)


def numbers_in(term: CodedTerm) -> frozenset[str]:
    """Terms can share atoms only if this is the same for both."""
    return frozenset(each.name for each in term if not each.is_factor)


def reordering(sizes: Sequence[int], order: Sequence[int]) -> Array:
    """Products numbered with the first variable changing fastest, listed as if in this order."""
    return np.arange(math.prod(sizes)).reshape(sizes, order="F").transpose(order).ravel("F")


def express(wanted: Sequence[CodedTerm], given: Sequence[CodedTerm]) -> Array | None:
    """M, where the wanted columns are the given ones @ M; None if they do not lie in their span."""
    places: dict[tuple[str, ...], int] = {}
    pieces, rows, column = [], 0, 0
    for term in (*given, *wanted):
        for key, values in _atoms(term).items():
            if key not in places:
                places[key], rows = rows, rows + len(values)
            pieces.append((places[key], column, values))
        column += width(term)
    atoms = np.zeros((rows, column))
    for top, left, values in pieces:
        atoms[top : top + len(values), left : left + values.shape[1]] = values
    have, want = np.hsplit(atoms, [sum(map(width, given))])
    if not have.size:
        return None
    mix = linalg.lstsq(have, want, _ROUNDING, check_finite=False, lapack_driver="gelsy")[0]
    mix = np.where(np.abs(mix - np.rint(mix)) < _ROUNDING, np.rint(mix), mix)
    return mix if np.abs(have @ mix - want).max() < 1e-8 * np.abs(want).max() else None


def _atoms(term: CodedTerm) -> dict[tuple[str, ...], Array]:
    """For each set of variables, a matrix of its atoms by the term's columns."""
    shares = []
    for each in term:
        matrix = np.eye(each.size) if each.contrast is None else each.contrast.as_matrix()
        if each.is_factor:
            shares.append([(None, matrix[:1]), (each.name, matrix[1:] - matrix[:1])])
        else:
            shares.append([(each.name, matrix)])
    by_name = sorted(range(len(term)), key=lambda i: term[i].name)
    atoms = {}
    for choice in itertools.product(*shares):
        values = reduce(_kron, [matrix for _, matrix in choice], np.ones((1, 1)))
        rows = reordering([len(matrix) for _, matrix in choice], by_name)
        atoms[tuple(sorted(name for name, _ in choice if name))] = values[rows]
    return atoms


def _kron(fast: Array, slow: Array) -> Array:
    """`np.kron(slow, fast)`, without its overhead."""
    product = slow[:, None, :, None] * fast[:, None]
    return np.asarray(product.reshape(len(slow) * len(fast), -1))
