"""What every estimator finds, and all that general inference needs to know of how."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Array
from lineal.solve.solution import Solution, uncentre


@dataclass(frozen=True, eq=False)
class Estimate:
    """For p columns and m responses. Z is X less `centre`: the same model if there is an
    intercept, and free of the cancellation that columns far from zero bring. Columns that are not
    `kept` have zeros in `centred_coef` and `root`.
    """

    coef: Array  # (p, m) for X; NaN if aliased
    centred_coef: Array  # (p, m), for Z and the centred responses
    centre: Array  # (p + m,)
    norms: Array  # (p + m,) of Z and the centred responses, under the weights
    kept: Array  # (p,)
    rank: int
    dependence: Array  # (p, aliased): X[:, ~kept] = X @ dependence
    tolerances: Array | float  # of the rank rule, by column
    #: The *bread*, (Z'WZ)^-1, is root @ root.T + diag(diagonal). Only a large factor gives a
    #: `diagonal`, and only `inference.covariance` reads it.
    root: Array
    diagonal: Array | None
    scale: Array  # (m,) the root of the dispersion: sigma, or 1 if the family fixes it
    test_df: float  # of t and F tests; infinite if the dispersion is known
    deviance: float  # of the first response
    #: The relative error of the cross-products, the factor by which it grows, and what is left.
    noise: float
    growth: float
    digits: float

    @classmethod
    def of(
        cls,
        solution: Solution,
        tolerances: Array | float,
        noise: float,
        scale: Array,
        test_df: float,
    ) -> Estimate:
        """From a solved least-squares problem. Other estimators replace what differs."""
        norm = float(solution.residual_norm[0])
        return cls(
            solution.coef,
            solution.centred_coef,
            solution.centre,
            solution.norms,
            solution.kept,
            solution.rank,
            solution.dependence,
            tolerances,
            solution.root,
            solution.diagonal,
            scale,
            test_df,
            norm * norm,
            noise,
            solution.growth[0],
            solution.digits,
        )

    @property
    def is_full_rank(self) -> bool:
        return self.rank == len(self.kept)

    @property
    def uncentred_norms(self) -> Array:
        """The lengths of X's columns and the responses, if `centre` is near their means."""
        return np.asarray(np.hypot(self.norms, self.centre * self.norms[0]))

    def uncentre(self, centred: Array) -> Array:
        """Coefficients for Z, one set in each column, as coefficients for X."""
        return uncentre(self.centre, centred)
