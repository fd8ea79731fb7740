"""The covariance of the coefficients, in a form that loses no digits and stays small."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Array
from lineal.core.model import FitBlock, Model
from lineal.design.matrix import Multiplier, multiplier

_SAFE = 1e140


@dataclass(frozen=True, eq=False)
class Covariance:
    """scale² (root @ root.T + diag(diagonal)), for the coefficients of the centred columns Z.

    The rows of aliased columns are zero. `label` says which errors these are, unless classical.
    """

    model: Model
    root: Array
    diagonal: Array | None
    scale: float
    df: float
    label: str | None = None

    def standard_errors(self) -> Array:
        """Of the coefficients of X; NaN if aliased."""
        errors = row_norms(self.model.solution.uncentre(self.root))
        if self.diagonal is not None:
            errors = np.hypot(errors, np.sqrt(self.diagonal))
        return np.where(self.model.solution.kept, self.scale * errors, np.nan)

    def matrix(self) -> Array:
        """For the coefficients of X; NaN if aliased."""
        self.model.require_dense("The covariance matrix")
        root = self.scale * self.model.solution.uncentre(self.root)
        root[~self.model.solution.kept] = np.nan
        with np.errstate(over="ignore"):
            matrix = root @ root.T if root.size else np.full((len(root), len(root)), np.nan)
        if self.diagonal is not None:
            matrix[np.diag_indices_from(matrix)] += self.scale**2 * self.diagonal
        return np.asarray(matrix)

    def of_combinations(self, combinations: Array) -> Array:
        """A root of the covariance of `combinations @ coef`: a row for each combination."""
        root = combinations @ self.model.solution.uncentre(self.root)
        if self.diagonal is not None:
            used = np.flatnonzero(combinations.any(axis=0) & (self.diagonal > 0))
            root = np.hstack([root, combinations[:, used] * np.sqrt(self.diagonal[used])])
        return np.asarray(self.scale * root)

    def row_variances(self) -> Callable[[FitBlock], Array]:
        """A function that gives x' V x / scale² for each row x of a block."""
        design = self.model.design
        by_level = None if self.diagonal is None else multiplier(design, self.diagonal)
        return _RowVariances(multiplier(design, self.root), by_level)


@dataclass(frozen=True, eq=False)
class _RowVariances:
    root: Multiplier
    by_level: Multiplier | None

    def __call__(self, block: FitBlock) -> Array:
        coordinates = block.times(self.root)
        variances: Array = np.einsum("ij,ij->j", coordinates, coordinates)
        return variances if self.by_level is None else variances + block.times(self.by_level)[0]


def classical(model: Model, response: int = 0) -> Covariance:
    """sigma² (X'WX)^-1"""
    solution = model.solution
    sigma = float(model.sigmas[response])
    return Covariance(model, solution.root, solution.diagonal, sigma, model.df_residual)


def unscaled(model: Model) -> Covariance:
    """(X'WX)^-1, whose `row_variances` times the weights are the leverages."""
    return Covariance(model, model.solution.root, model.solution.diagonal, 1.0, model.df_residual)


def row_norms(matrix: Array) -> Array:
    """Each row's length, even where its square is beyond float64."""
    with np.errstate(all="ignore"):
        norms = np.sqrt(np.vecdot(matrix, matrix))
    risky = ~((norms > 1 / _SAFE) & (norms < _SAFE))
    if risky.any():
        norms[risky] = np.hypot.reduce(matrix[risky], axis=1, initial=0)
    return np.asarray(norms)
