"""A fit's `predict`."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from lineal.api.base import FitBase
from lineal.data.rereading import rereading
from lineal.errors import LinealError, check_choice, check_level, printable
from lineal.estimators.from_arrays import new_arrays
from lineal.estimators.model import Model
from lineal.inference import prediction
from lineal.inference.covariance.choice import choose_covariance, warn_of_classical
from lineal.inference.covariance.factored import Covariance, classical
from lineal.inference.term_shares import predict_terms


class Prediction(FitBase):
    def predict(
        self,
        newdata: Any = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: Any = None,
        type: str = "response",
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
        *,
        new_levels: str = "error",
    ) -> Any:
        """x'b for each row of `newdata`, or of the fit's own data.

        `interval="confidence"` is for the mean, fit ± t·se with se² = x'Vx. `"prediction"` is for
        one new response, and adds sigma² / weight to se². `type="terms"` gives each term's share.
        A row that lacks a value, or that a rank-deficient fit cannot determine, gets NaN.
        So does one with a level that the fit has not seen, if `new_levels="nan"`.
        `vcov`, `cluster` and `lag` choose V, as in `confint`.

        >>> fit.predict({"dens": [50]}, interval="prediction").round().iloc[0].to_dict()
        {'fit': 1715.0, 'lwr': 1337.0, 'upr': 2093.0}
        """
        interval = checked_interval(interval)
        check_choice("type", type, ("response", "terms"))
        check_level(level)
        if not (interval or se_fit) and not (vcov is None and cluster is None and lag is None):
            raise LinealError("`vcov`, `cluster` and `lag` affect only `interval` and `se_fit`.")
        newdata = as_fitted(self._model, newdata)
        if type == "terms" and (interval or se_fit or weights is not None):
            raise LinealError('`type="terms"` takes no `interval`, `se_fit` or `weights`.')
        covariance = covariance_for(self._model, interval, se_fit, vcov, cluster, lag)

        def predicted(rows: Any) -> Any:
            if type == "terms":
                plan = predict_terms(self._model, rows)
            else:
                plan = prediction.predict(
                    covariance, rows, interval, level, se_fit, weights
                ).series()
            return self._deliver(plan.taking_new_levels(new_levels))

        return rereading(predicted, newdata)


def covariance_for(model: Model, interval: str | None, se_fit: bool, *errors: Any) -> Covariance:
    """Bare predictions need no errors, and so take no pass for them."""
    if not (interval or se_fit):
        return classical(model)
    if interval == "prediction" and all(given is None for given in errors):
        instead = 'Only the doubt about the mean is robust, as in `interval="confidence"`.'
        warn_of_classical(model, "The noise in a prediction interval", instead)
    return choose_covariance(model, *errors)


def checked_interval(interval: str | None) -> str | None:
    check_choice("interval", interval, (None, "none", "confidence", "prediction"))
    return None if interval == "none" else interval


def as_fitted(model: Model, newdata: Any) -> Any:
    """New rows under the fit's own names, which for `lm_fit` takes a matrix like X."""
    if newdata is not None and model.spec.given_as == "arrays":
        return new_arrays(newdata, model.design)
    if _is_bare_numbers(newdata):
        terms, columns = model.design.terms, model.recipe.scope.columns
        names = (name.name for v in terms.predictors for name in terms.variables[v].names)
        shown = [f'"{printable(name)}": [...]' for name in dict.fromkeys(names) if name in columns]
        example = ", ".join(shown[:4] + ["..."] * (len(shown) > 4)) or '"x": [...]'
        raise LinealError(f"New rows need their columns' names, as in `{{{example}}}`.")
    return newdata


def _is_bare_numbers(data: Any) -> bool:
    while isinstance(data, list | tuple | range) and data:
        data = data[0]
    return isinstance(data, Real) or (isinstance(data, np.ndarray) and data.dtype.kind in "fiub")
