"""`poly`: polynomials that are orthonormal over the training rows.

With z the centred and scaled x, and p0 = 1, they follow the three-term recurrence

    b[k+1] p[k+1] = (z - a[k]) p[k] - b[k] p[k-1]

where a[k] = mean(z p[k]^2), and b[k+1] gives p[k+1] a mean square of 1. Learning takes one pass
for each degree (Stieltjes's procedure), and the a and b replay the basis on any rows.
"""

from __future__ import annotations

import itertools
import math
import operator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column, Matrix
from lineal.design.functions.base import Function, Stream, stream
from lineal.design.functions.statistics import finite_moments, present
from lineal.design.values import UnsuitableError, flag, vector, whole_number

MAX_DEGREE = 100
_MAX_COLUMNS = 10_000


def learn_recurrence(x: Stream, degree: int) -> dict[str, Any]:
    found = finite_moments(x)
    unit = found.spread / math.sqrt(found.n)
    state: dict[str, Any] = {"center": found.mean, "scale": unit, "n": found.n, "a": [], "b": []}
    a = 0.0
    for _ in range(degree):
        state["a"].append(a)
        state["b"].append(1.0)
        squares, weighted = x.fold(partial(_last_sums, state), operator.add) if unit else (0, 0)
        if not squares > 1e-14:
            raise UnsuitableError("The degree must be less than the number of distinct values.")
        a, state["b"][-1] = float(weighted / squares), math.sqrt(squares)
    return state


def _last_sums(state: dict[str, Any], column: Column) -> Array:
    z = _standardized(state, present(column))
    last = _recur(state, z)[-1]
    return np.array([last.dot(last), np.multiply(z, last, out=z).dot(last)])


def orthonormal(state: dict[str, Any], x: Array) -> Array:
    """The polynomials of degree 1 and up at `x`, a row each."""
    return _recur(state, _standardized(state, x))


def _standardized(state: dict[str, Any], x: Array) -> Array:
    z: Array = x - state["center"]
    z /= state["scale"]
    return z


def _recur(state: dict[str, Any], z: Array) -> Array:
    basis = np.empty((len(state["a"]), len(z)))
    before: Array | float = 0.0
    last: Array | float = 1 / math.sqrt(state["n"])
    for following, a, b, b_before in zip(
        basis, state["a"], state["b"], [0, *state["b"]], strict=False
    ):
        np.subtract(z, a, out=following)
        following *= last
        if b_before:
            following -= b_before * before
        if b != 1:
            following *= 1 / b
        before, last = last, following
    return basis


def _learn(x: Any, more: list[Any], degree: Any = 1, raw: Any = False) -> dict[str, Any]:
    if len(more) == 1 and not isinstance(more[0], Stream):
        degree, more = more[0], []
    degree = whole_number(degree, "degree", most=MAX_DEGREE)
    if not all(isinstance(other, Stream) for other in more):
        raise UnsuitableError("With several variables, name the degree: `degree = 2`.")
    if math.comb(degree + 1 + len(more), degree) > _MAX_COLUMNS:
        raise UnsuitableError(f"This makes more than {_MAX_COLUMNS:,} columns. Lower the degree.")
    bases = [None if flag(raw, "raw") else learn_recurrence(stream(v), degree) for v in [x, *more]]
    return {"degree": degree, "bases": bases}


def _powers(x: Array, degree: int) -> Array:
    powers = np.empty((degree, len(x)))
    powers[0] = x
    for k in range(1, degree):
        np.multiply(powers[k - 1], x, out=powers[k])
    return powers


@lru_cache(maxsize=64)
def exponents(variables: int, degree: int) -> list[tuple[int, ...]]:
    """Each column's degree in each variable; the first variable's changes fastest."""
    picks = itertools.combinations_with_replacement(range(variables + 1), degree)
    every = (tuple(pick.count(v) for v in range(variables)) for pick in picks)
    return sorted(every, key=lambda powers: powers[::-1])[1:]


def _poly(state: dict[str, Any], x: Column, more: list[Column]) -> Matrix:
    degree = state["degree"]
    bases = [
        _powers(vector(value), degree) if basis is None else orthonormal(basis, vector(value))
        for basis, value in zip(state["bases"], [x, *more], strict=False)
    ]
    columns = exponents(len(bases), degree)
    names = tuple(".".join(map(str, powers)) for powers in columns)
    if len(bases) == 1:
        return Matrix(bases[0], names)
    products = [
        math.prod(basis[k - 1] for basis, k in zip(bases, powers, strict=True) if k)
        for powers in columns
    ]
    return Matrix(np.array(products), names)


FUNCTIONS = {"poly": Function("x ... degree raw", _poly, _learn)}
