"""What every estimator finds, and all that general inference needs to know of how."""

from __future__ import annotations

from dataclasses import dataclass, fields
from operator import attrgetter

from lineal.arrays import Array
from lineal.solve.solution import Coefficients, Solution

_coefficients = attrgetter(*(field.name for field in fields(Coefficients)))


@dataclass(frozen=True, eq=False)
class Estimate(Coefficients):
    tolerances: Array | float  # of the rank rule, by column
    scale: Array  # (m,) the root of the dispersion: sigma, or 1 if the family fixes it
    test_df: float  # of t and F tests; infinite if the dispersion is known
    deviance: float  # of the first response
    #: The relative error of the cross-products, and the factor by which it grows.
    noise: float
    growth: float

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
        own = tolerances, scale, test_df, norm * norm, noise, solution.growth[0]
        return cls(*_coefficients(solution) + own)
