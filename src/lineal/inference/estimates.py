"""The coefficient table, confidence intervals, and the measures of fit."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from lineal.arrays import Array
from lineal.errors import check_level
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import Covariance, unscaled


@np.errstate(all="ignore")
def coefficient_table(covariance: Covariance, response: int = 0) -> Array:
    """Rows of estimates, standard errors, t and p, over all columns; NaN where aliased."""
    solution = covariance.model.solution
    table = np.empty((4, len(solution.kept)))
    table[0] = estimate = solution.coef[:, response]
    table[1] = error = covariance.standard_errors()
    if solution.residual_norm[response]:
        table[2] = t = estimate / error
        table[3] = t_p_value(t, covariance.df)
    else:  # rounding noise over rounding noise tests nothing
        table[2:] = np.nan
    return table


def t_p_value(t: Array, df: float) -> Array:
    """Two-sided."""
    return np.asarray(2.0 * special.stdtr(np.float64(df), np.copysign(t, -1.0)))


def f_p_value(f: Array | float, df1: Array | float, df2: Array | float) -> Array:
    return np.asarray(special.fdtrc(df1, df2, f))


def t_multiplier(level: float, df: float) -> float:
    """The half-width of an interval at this level, in standard errors."""
    check_level(level)
    return -float(special.stdtrit(df, (1 - level) / 2))


def confidence_limits(covariance: Covariance, level: float, response: int = 0) -> Array:
    """Rows of lower and upper limits."""
    margin = t_multiplier(level, covariance.df) * covariance.standard_errors()
    coef = covariance.model.solution.coef[:, response]
    return np.array([coef - margin, coef + margin])


def noting(covariance: Covariance, table: pd.DataFrame) -> pd.DataFrame:
    """`table`, with `attrs` that say which errors it rests on, unless they are classical."""
    if covariance.label is not None:
        table.attrs.update(vcov=covariance.label, df=covariance.df)
    return table


class Goodness(NamedTuple):
    r_squared: float
    adj_r_squared: float
    f: float  # NaN, with `numdf` 0, if there is nothing beyond the intercept
    numdf: int
    dendf: int

    @property
    def p_value(self) -> float:
        return float(f_p_value(self.f, self.numdf, self.dendf))


def goodness(model: Model, response: int = 0) -> Goodness:
    """R² and F. Without an intercept both compare with zero, not with the mean, as in R."""
    explained = float(model.solution.explained_norm[response])
    residual = float(model.solution.residual_norm[response])
    numdf, dendf = model.rank - model.design.intercept, model.df_residual
    total = math.hypot(explained, residual)
    if not total:
        return Goodness(math.nan, math.nan, math.nan, numdf, dendf)
    if not numdf:
        return Goodness(0.0, 0.0, math.nan, 0, dendf)
    adjusted = 1 - (residual / total) ** 2 * (numdf + dendf) / dendf if dendf else math.nan
    f = (explained / residual) ** 2 * dendf / numdf if residual else math.nan
    return Goodness((explained / total) ** 2, adjusted, f, numdf, dendf)


def log_likelihood(model: Model) -> float:
    """Of the normal model, at the maximum-likelihood variance RSS / n."""
    model.require_one_response("The likelihood")
    n, norm = model.n, float(model.solution.residual_norm[0])
    log_rss = 2 * math.log(norm) if norm else -math.inf
    return (model.tally.log_weights - n * (math.log(2 * math.pi / n) + 1 + log_rss)) / 2


def information_criterion(model: Model, penalty: float) -> float:
    """-2 log L + penalty * parameters, where the variance counts as a parameter."""
    return -2 * log_likelihood(model) + penalty * (model.rank + 1)


def joint_covariance(model: Model) -> Array:
    """Of all the responses' coefficients, response by response."""
    among = np.outer(model.sigmas, model.sigmas) * model.solution.residual_correlation
    return np.kron(among, unscaled(model).matrix())
