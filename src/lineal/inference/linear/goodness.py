"""What R's `summary.lm` reports about one response, each part computed when first asked for."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.errors import LinealError
from lineal.estimators.model import Model
from lineal.inference import estimates
from lineal.inference.by_row import by_row
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.covariance.factored import Covariance, classical
from lineal.inference.linear.residual_quantiles import FEW_DF, residual_quantiles

#: The most coefficients that are tested jointly under a robust covariance.
MAX_WALD = 2500
_SINGULAR = 1e-7


@dataclass(eq=False)
class Findings:
    covariance: Covariance
    response: int = 0

    @property
    def model(self) -> Model:
        return self.covariance.model

    @property
    def sigma(self) -> float:
        return float(self.model.sigmas[self.response])

    def table(self) -> Array:
        """Rows of estimates, standard errors, t and p; NaN where aliased."""
        return estimates.coefficient_table(self.covariance, self.response)

    @cached_property
    def goodness(self) -> estimates.Goodness:
        """R² and F; under a robust covariance, F is the Wald test of the same hypothesis."""
        good = estimates.goodness(self.model, self.response)
        if self.covariance.label is None or math.isnan(good.f):
            return good
        return good._replace(f=_wald_f(self.covariance), dendf=int(self.covariance.df))

    @cached_property
    def quantiles(self) -> Array:
        return np.asarray(residual_quantiles(self.model)[self.response])

    def every_residual(self) -> pd.Series[float]:
        """sqrt(w) e, labelled by row."""
        table = every_residual(self.model)
        return table.iloc[:, self.response] * bool(self.model.solution.residual_norm[self.response])


def every_residual(model: Model) -> pd.DataFrame:
    if model.few_residuals is not None:
        return model.few_residuals
    return by_row(model, attrgetter("weighted_residuals"), model.design.response_names, pad=False)


def with_residual_summary(model: Model) -> Model:
    """The model with what its summary shows of the residuals, so that it can do without rows."""
    if model.rows is None:
        return model
    few = every_residual(model) if 0 < model.df_residual <= FEW_DF else None
    return replace(model, residual_quantiles=residual_quantiles(model), few_residuals=few)


def findings(
    model: Model, vcov: Any = None, cluster: Any = None, lag: int | None = None
) -> list[Findings]:
    """For each response, under the chosen standard errors."""
    if vcov is None and cluster is None and lag is None:
        return [Findings(classical(model, j), j) for j in range(model.n_responses)]
    model.require_one_response("A choice of standard errors")
    return [Findings(choose_covariance(model, vcov, cluster, lag))]


def _wald_f(covariance: Covariance) -> float:
    """b'V⁻¹b / q over the q slopes; NaN if V is singular, as it is with q clusters or fewer.

    The hypothesis is put as Rb = 0, with R from the QR decomposition. That is the same test, but
    the covariance of Rb is well conditioned however collinear the columns are.
    """
    model = covariance.model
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
