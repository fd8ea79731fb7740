"""What every group of a fit's methods shares."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from lineal.engine.caller import caller_variables
from lineal.errors import ChecksArguments
from lineal.estimators.least_squares.model import LinearModel, least_squares
from lineal.estimators.model import Model
from lineal.inference.by_row import RowPlan
from lineal.inference.row_tables import result_of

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

    #: For a kind of fit that lacks some of the methods: what to use instead of each.
    _instead: ClassVar[Mapping[str, str]] = {}

    def __init__(self, model: Model, deliver: Callable[[RowPlan], Any] = result_of) -> None:
        """`deliver` turns the plan of a result by row into what the method returns."""
        self._model, self._deliver = model, deliver

    def _linear(self, method: str) -> LinearModel:
        """The model, for a method that only least squares has."""
        return least_squares(self._model, f"`{method}`", self._instead.get(method, ""))

    def _caller(self) -> Mapping[str, Any]:
        """Where new terms find their variables, if the fit was made without `data`."""
        return caller_variables() if self._model.spec.given_as == "variables" else {}

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in self._instead]

    if not TYPE_CHECKING:  # which would take this to mean that every attribute exists

        def __getattr__(self, name):
            if name.startswith("_"):  # pickle and notebooks probe for many of these
                raise AttributeError(name, name=name, obj=self)
            # R's `logLik` and `TukeyHSD`
            own = {x.replace("_", ""): f"{x}()" for x in dir(self) if x[0] != "_"}
            instead = _ELSEWHERE.get(name) or own.get(name.lower())
            advice = f" Use `fit.{instead}`." if instead else ""
            raise AttributeError(f"A fit has no attribute {name!r}.{advice}", name=name, obj=self)
