"""The four textbook methods, for comparison. Each works on [X y] as it stands, in float64.

A method reduces each block of [X y] to a small square, merges those, and solves the result.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg

from lineal.arrays import Array


class Estimates(NamedTuple):
    coef: Array
    root: Array  # (X'X)^-1 = root @ root.T
    residual_products: Array


class Method(NamedTuple):
    reduce: Callable[[Array], Array]
    merge: Callable[[Array, Array], Array]
    solve: Callable[[Array, int], Estimates]  # raises LinAlgError if it breaks down
    condition_power: int  # the digits lost are this many times those in the condition number


def _householder(block: Array) -> Array:
    return np.asarray(np.linalg.qr(block, mode="r"))


def _stack_triangles(a: Array, b: Array) -> Array:
    return _householder(np.vstack([a, b]))


def _back_substitute(r: Array, p: int) -> Estimates:
    coef = linalg.solve_triangular(r[:p, :p], r[:p, p:])
    root = linalg.solve_triangular(r[:p, :p], np.eye(p))
    return Estimates(coef, root, r[p:, p:].T @ r[p:, p:])


def _singular_values(r: Array, p: int) -> Estimates:
    u, values, vt = np.linalg.svd(r[:p, :p])
    root = vt.T / values
    return Estimates(root @ (u.T @ r[:p, p:]), root, r[p:, p:].T @ r[p:, p:])


def _normal_equations(block: Array) -> Array:
    return np.asarray(block.T @ block)


def _cholesky(products: Array, p: int) -> Estimates:
    r = np.linalg.cholesky(products[:p, :p], upper=True)
    effects = linalg.solve_triangular(r, products[:p, p:], trans="T")
    coef, root, _ = _back_substitute(np.hstack([r, effects]), p)
    return Estimates(coef, root, products[p:, p:] - effects.T @ effects)


def _inverse(products: Array, p: int) -> Estimates:
    inverse = np.linalg.inv(products[:p, :p])
    coef = inverse @ products[:p, p:]
    root = np.linalg.cholesky((inverse + inverse.T) / 2)
    return Estimates(coef, root, products[p:, p:] - products[p:, :p] @ coef)


METHODS = {
    "qr": Method(_householder, _stack_triangles, _back_substitute, 1),
    "cholesky": Method(_normal_equations, np.add, _cholesky, 2),
    "svd": Method(_householder, _stack_triangles, _singular_values, 1),
    "inverse": Method(_normal_equations, np.add, _inverse, 2),
}
