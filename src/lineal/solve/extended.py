"""Arithmetic with more digits than float64 has, built from float64 and BLAS.

An *extended* array is a stack of ordinary ones, standing for their sum. The trick for products
is Ozaki's (2012): round a vector to 26 bits below its norm, and its dot product with another such
vector commits no rounding error, in any order of summation. So cut each vector into a few such
*slices*, multiply all slices in one BLAS call, and add up the results with care. In decimal:

    3.14159 = 3.1 + 0.041 + 0.00059      and 3.1 * 3.1, 3.1 * 0.041, ... all fit in four digits.
"""

from __future__ import annotations

import math

import numpy as np

from lineal.arrays import EPSILON, Array

MAX_SLICES = 5
_PARTS = 3


def precision(slices: int, length: int) -> float:
    """The relative error in dot products of this length, cut into this many slices."""
    bits_gained = 25.5 - math.log2(max(length, 12) / 12) / 2
    return EPSILON * math.exp2(-bits_gained * (slices - 1))


def rounded(extended: Array) -> Array:
    return extended[0] if len(extended) == 1 else np.asarray(extended.sum(axis=0))


def compress(terms: Array) -> Array:
    """The sum of a stack of arrays as three parts, about 140 bits in all (Rump, 2008)."""
    parts = np.empty((_PARTS, *terms.shape[1:]))
    shift = 4 * np.abs(terms).sum(axis=0)
    for k in range(_PARTS - 1):
        high = terms + shift
        high -= shift
        terms = terms - high
        parts[k] = high.sum(axis=0)
        shift *= 4 * EPSILON * len(terms)
    parts[-1] = terms.sum(axis=0)
    return parts


def padded(extended: Array, parts: int) -> Array:
    """The same sum, in this many parts."""
    whole = np.zeros((parts, *extended.shape[1:]))
    whole[: len(extended)] = extended
    return whole


def add(a: Array, b: Array) -> Array:
    return a + b if len(a) == len(b) == 1 else compress(np.concatenate([a, b]))


def cut(extended: Array, count: int) -> Array:
    """The rows of an extended matrix in `count` slices; the last takes whatever is left."""
    slices = np.empty((count, *extended.shape[1:]))
    single = len(extended) == 1
    rest = slices[-1:] if single else np.empty_like(extended)
    for k in range(count - 1):
        squares = np.vecdot(extended, extended).sum(axis=0)
        shift = np.ldexp(1.5, np.frexp(np.sqrt(len(extended) * squares))[1] + 26)[:, None]
        piece = np.add(extended, shift, out=slices[k : k + 1] if single else None)
        piece -= shift
        extended = np.subtract(extended, piece, out=rest)
        if not single:
            piece.sum(axis=0, out=slices[k])
    if not single or count == 1:
        extended.sum(axis=0, out=slices[-1])
    return slices


def sliced_product(a: Array, b: Array) -> Array:
    """A @ B.T as an extended matrix, from the slices of each."""
    left = a.reshape(len(a) * a.shape[1], a.shape[2])
    right = left if b is a else b.reshape(len(b) * b.shape[1], b.shape[2])
    blocks = np.dot(left, right.T).reshape(len(a), a.shape[1], len(b), b.shape[1])
    return compress(blocks.transpose(0, 2, 1, 3).reshape(len(a) * len(b), a.shape[1], b.shape[1]))


def product(a: Array, b: Array, slices: int) -> Array:
    """A @ B.T for extended matrices."""
    if slices == 1:
        return np.asarray(np.dot(rounded(a), rounded(b).T))[None]
    return sliced_product(cut(a, slices), cut(b, slices))


def powers_of_two(sizes: Array) -> Array:
    """A power of two near each size: dividing by it changes no digit."""
    return np.asarray(np.ldexp(1.0, np.frexp(sizes)[1] - 1))


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """a + b, and its rounding error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def two_product(a: Array, b: Array) -> tuple[Array, Array]:
    """a * b, and its rounding error (Dekker)."""
    result = a * b
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    return result, ((a1 * b1 - result) + a1 * b2 + a2 * b1) + a2 * b2


def _halves(a: Array) -> tuple[Array, Array]:
    stretched = a * (2.0**27 + 1)
    high = stretched - (stretched - a)
    return high, a - high
