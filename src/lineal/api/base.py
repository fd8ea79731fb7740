"""What every group of a fit's methods shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from lineal.errors import ChecksArguments
from lineal.estimators.model import Model
from lineal.inference.by_row import one_column

# What people who come from R, statsmodels or scikit-learn may try, and what it is called here.
_ELSEWHERE = {
    "params": "coef()",
    "coef_": "coef()",
    "coefficients": "coef()",
    "bse": "summary().coefficients",
    "pvalues": "summary().coefficients",
    "tvalues": "summary().coefficients",
    "rsquared": "summary().r_squared",
    "r_squared": "summary().r_squared",
    "conf_int": "confint()",
    "cov_params": "vcov()",
    "fittedvalues": "fitted()",
    "rsquared_adj": "summary().adj_r_squared",
    "adj_r_squared": "summary().adj_r_squared",
    "fvalue": "summary().fstatistic",
    "df_resid": "df_residual()",
    "ssr": "deviance()",
    "llf": "loglik()",
    "model": "model_frame()",
    "get_prediction": 'predict(new, interval="prediction")',
    "get_influence": "influence_measures()",
    "f_test": "linear_hypothesis()",
    "t_test": "linear_hypothesis()",
    "cooks": "cooks_distance()",
    "fit": "summary()",  # `lm` has already fitted it
}


class FitBase(ChecksArguments):
    _noun = "a fit"  # in messages about arguments

    def __init__(self, model: Model) -> None:
        self._model = model

    def _by_response(self, table: pd.DataFrame) -> Any:
        """A table with a column for each response; or a Series, if there is only one."""
        return table if self._model.n_responses > 1 else one_column(table)

    if not TYPE_CHECKING:  # which would take this to mean that every attribute exists

        def __getattr__(self, name):
            if name.startswith("_"):  # pickle and notebooks probe for many of these
                raise AttributeError(name, name=name, obj=self)
            # R's `logLik` and `TukeyHSD`
            own = {x.replace("_", ""): f"{x}()" for x in dir(type(self)) if x[0] != "_"}
            instead = _ELSEWHERE.get(name) or own.get(name.lower())
            advice = f" Use `fit.{instead}`." if instead else ""
            raise AttributeError(f"A fit has no attribute {name!r}.{advice}", name=name, obj=self)
