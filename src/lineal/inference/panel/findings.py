"""What the summary of a fit with fixed effects or instruments reports."""

from __future__ import annotations

import math
from typing import Any

import pandas as pd

from lineal.caching import cached_property
from lineal.estimators.panel.model import PanelModel
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.linear.goodness import Goodness, LinearFindings
from lineal.inference.panel.instruments import endogenous_names, iv_tests, wald_f


class PanelFindings(LinearFindings):
    def __init__(self, model: PanelModel, *errors: Any) -> None:
        super().__init__(choose_covariance(model, *errors))
        is_matrix = bool(errors) and not isinstance(errors[0], str | None)
        # A matrix of the user's is for the coefficients, and says nothing of a first stage.
        self._model, self._errors = model, ("classical",) if is_matrix else errors

    @property
    def model(self) -> PanelModel:  # type: ignore[override]
        return self._model

    @cached_property
    def goodness(self) -> Goodness:
        """R² credits the effects too. F is Wald's test of the slopes alone."""
        model = self.model
        unexplained = model.estimate.deviance / (model.total_squares or math.nan)
        df = model.n - model.design.terms.has_constant
        adjusted = 1 - unexplained * df / (model.df_residual or math.nan)
        slopes = model.rank - model.design.intercept
        f = wald_f(self.covariance, slopes)
        return Goodness(1 - unexplained, adjusted, f, slopes, int(self.covariance.df))

    @property
    def within_r_squared(self) -> float:
        estimate = self.model.estimate
        if not self.model.effects.values:
            return math.nan
        return 1 - estimate.deviance / (float(estimate.norms[-1]) ** 2 or math.nan)

    @cached_property
    def iv_tests(self) -> pd.DataFrame | None:
        return iv_tests(self.model, *self._errors) if endogenous_names(self.model) else None

    def _r_squareds(self) -> dict[str, float]:
        return super()._r_squareds() | {"within_r_squared": self.within_r_squared}

    @property
    def _has_likelihood(self) -> bool:
        """Two stages have none."""
        return self.model.stages is None

    @property
    def _deviance(self) -> float:
        return self.model.estimate.deviance
