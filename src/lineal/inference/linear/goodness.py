"""What R's `summary.lm` reports about one response, each part computed when first asked for."""

from __future__ import annotations

import math
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.errors import LinealError
from lineal.estimators.least_squares.model import LinearModel, least_squares
from lineal.estimators.model import Model
from lineal.inference import estimates
from lineal.inference.by_row import plan_rows
from lineal.inference.covariance.factored import Covariance, unscaled
from lineal.inference.estimates import Findings, f_p_value, findings
from lineal.inference.linear.residual_quantiles import FEW_DF, residual_quantiles
from lineal.inference.term_tests import MAX_WALD

_SINGULAR = 1e-7


class Goodness(NamedTuple):
    r_squared: float
    adj_r_squared: float
    f: float  # NaN, with `numdf` 0, if there is nothing beyond the intercept
    numdf: int
    dendf: int

    @property
    def p_value(self) -> float:
        return float(f_p_value(self.f, self.numdf, self.dendf))


def goodness(model: LinearModel, response: int = 0) -> Goodness:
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


class LinearFindings(Findings):
    @property
    def model(self) -> LinearModel:
        return least_squares(self.covariance.model, "R's summary of `lm`")

    @cached_property
    def goodness(self) -> Goodness:
        """R² and F; under a robust covariance, F is the Wald test of the same hypothesis."""
        good = goodness(self.model, self.response)
        if self.covariance.label is None or math.isnan(good.f):
            return good
        return good._replace(f=_wald_f(self.model, self.covariance), dendf=int(self.covariance.df))

    def measures(self) -> dict[str, float]:
        """What `glance` shows."""
        model, good = self.model, self.goodness
        log_likelihood = aic = bic = math.nan
        if self._has_likelihood:
            log_likelihood = model.log_likelihood
            aic, bic = (estimates.information_criterion(model, k) for k in (2, math.log(model.n)))
        return {
            **self._r_squareds(),
            "sigma": self.sigma,
            "statistic": good.f,
            "p_value": good.p_value,
            "df": float(good.numdf or math.nan),
            "logLik": log_likelihood,
            "AIC": aic,
            "BIC": bic,
            "deviance": self._deviance,
            "df_residual": model.df_residual,
            "nobs": model.n,
        }

    def _r_squareds(self) -> dict[str, float]:
        return {"r_squared": self.goodness.r_squared, "adj_r_squared": self.goodness.adj_r_squared}

    @property
    def _has_likelihood(self) -> bool:
        """With several responses there is none for each."""
        return self.model.n_responses == 1

    @property
    def _deviance(self) -> float:
        norm = float(self.model.solution.residual_norm[self.response])
        return norm * norm

    @cached_property
    def quantiles(self) -> Array:
        return np.asarray(residual_quantiles(self.model)[self.response])

    def every_residual(self) -> pd.Series[float]:
        """sqrt(w) e, labelled by row."""
        table = every_residual(self.model)
        return table.iloc[:, self.response] * bool(self.model.solution.residual_norm[self.response])


def linear_findings(
    model: Model, vcov: Any = None, cluster: Any = None, lag: int | None = None
) -> list[LinearFindings]:
    return [LinearFindings(f.covariance, f.response) for f in findings(model, vcov, cluster, lag)]


def every_residual(model: LinearModel) -> pd.DataFrame:
    if model.few_residuals is not None:
        return model.few_residuals
    return plan_rows(
        model, attrgetter("weighted_residuals"), model.design.response_names, pad=False
    ).table()


def with_residual_summary(model: LinearModel) -> LinearModel:
    """The model with what its summary shows of the residuals, so that it can do without rows."""
    if model.rows is None:
        return model
    few = every_residual(model) if 0 < model.df_residual <= FEW_DF else None
    return replace(model, residual_quantiles=residual_quantiles(model), few_residuals=few)


def _wald_f(model: LinearModel, covariance: Covariance) -> float:
    """b'V⁻¹b / q over the q slopes; NaN if V is singular, as it is with q clusters or fewer.

    The hypothesis is put as Rb = 0, with R from the QR decomposition. That is the same test, but
    the covariance of Rb is well conditioned however collinear the columns are.
    """
    q = model.rank - model.design.intercept
    if q > MAX_WALD:
        return math.nan
    rows = model.triangle[int(model.design.intercept) :]
    try:
        root = covariance.of_combinations(rows[:, :-1])
    except LinealError:  # V has a negative variance, as clustering in several ways can give
        return math.nan
    if not np.isfinite(root).all():
        return math.nan
    whitened, _, rank, _ = np.linalg.lstsq(root, rows[:, -1], rcond=_SINGULAR)
    return float(whitened @ whitened) / q if rank == q else math.nan


def joint_covariance(model: LinearModel) -> Array:
    """Of all the responses' coefficients, response by response."""
    among = (
        np.outer(model.estimate.scale, model.estimate.scale) * model.solution.residual_correlation
    )
    return np.kron(among, unscaled(model).matrix())
