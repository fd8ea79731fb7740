"""The coefficient table, confidence intervals and information criteria."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from scipy import special

from lineal.arrays import Array
from lineal.errors import check_level
from lineal.estimators.model import Model
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.covariance.factored import Covariance, classical

Df = TypeVar("Df", bound=Array | float)


@np.errstate(all="ignore")
def coefficient_table(covariance: Covariance, response: int = 0) -> Array:
    """Rows of estimates, standard errors, t and p, over all columns; NaN where aliased."""
    estimate = covariance.model.estimate
    table = np.empty((4, len(estimate.kept)))
    table[0] = coef = estimate.coef[:, response]
    table[1] = error = covariance.standard_errors()
    if estimate.scale[response] > 0:
        table[2] = t = coef / error
        table[3] = t_p_value(t, covariance.coefficient_df)
    else:  # rounding noise over rounding noise tests nothing
        table[2:] = np.nan
    return table


def t_p_value(t: Array, df: Array | float) -> Array:
    """Two-sided."""
    return np.asarray(2.0 * special.stdtr(np.asarray(df, float), np.copysign(t, -1.0)))


def f_p_value(f: Array | float, df1: Array | float, df2: Array | float) -> Array:
    return np.asarray(special.fdtrc(df1, df2, f))


def t_multiplier(level: float, df: Df) -> Df:
    """The half-width of an interval at this level, in standard errors."""
    check_level(level)
    return cast(Df, -special.stdtrit(np.asarray(df, float), (1 - level) / 2))


def confidence_limits(covariance: Covariance, level: float, response: int = 0) -> Array:
    """Rows of lower and upper limits."""
    margin = t_multiplier(level, covariance.coefficient_df) * covariance.standard_errors()
    coef = covariance.model.estimate.coef[:, response]
    return np.array([coef - margin, coef + margin])


def noting(covariance: Covariance, table: pd.DataFrame) -> pd.DataFrame:
    """`table`, with `attrs` that say which errors it rests on, unless they are classical."""
    if covariance.label is not None:
        table.attrs.update(covariance.attrs)
    return table


def information_criterion(model: Model, penalty: float) -> float:
    """-2 log L + penalty * parameters, where an estimated dispersion counts as one."""
    return -2 * model.log_likelihood + penalty * model.parameters


@dataclass(eq=False)
class Findings:
    """One response's estimates, under a choice of standard errors."""

    covariance: Covariance
    response: int = 0

    @property
    def model(self) -> Model:
        return self.covariance.model

    @property
    def sigma(self) -> float:
        return float(self.model.estimate.scale[self.response])

    def table(self) -> Array:
        """Rows of estimates, standard errors, t and p; NaN where aliased."""
        return coefficient_table(self.covariance, self.response)


def findings(
    model: Model, vcov: Any = None, cluster: Any = None, lag: int | None = None
) -> list[Findings]:
    """For each response, under the chosen standard errors."""
    first = choose_covariance(model, vcov, cluster, lag)
    return [Findings(classical(model, j) if j else first, j) for j in range(model.n_responses)]
