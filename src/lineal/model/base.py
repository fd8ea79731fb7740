"""What every group of a fit's methods shares."""

from __future__ import annotations

from types import FunctionType
from typing import TYPE_CHECKING, Any

import pandas as pd

from lineal.core.by_row import one_column
from lineal.core.model import Model
from lineal.errors import checks_keywords

# What people who come from statsmodels or scikit-learn may try, and what it is called here.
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
    "fit": "summary()",  # `lm` has already fitted it
}


class FitBase:
    def __init__(self, model: Model) -> None:
        self._model = model

    def __init_subclass__(cls) -> None:
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and not name.startswith("_"):
                setattr(cls, name, checks_keywords(member))

    def _by_response(self, table: pd.DataFrame) -> Any:
        """A table with a column for each response; or a Series, if there is only one."""
        return table if self._model.n_responses > 1 else one_column(table)

    if not TYPE_CHECKING:  # which would take this to mean that every attribute exists

        def __getattr__(self, name):
            lower = name.lower()  # R's `AIC` and `logLik`
            instead = f"{lower}()" if hasattr(type(self), lower) else _ELSEWHERE.get(name)
            advice = f" Use `fit.{instead}`." if instead else ""
            raise AttributeError(f"A fit has no attribute {name!r}.{advice}", name=name, obj=self)
