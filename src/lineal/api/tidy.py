"""A fit's methods that give tidy tables."""

from __future__ import annotations

from typing import Any

import pandas as pd

from lineal.api.base import FitBase
from lineal.api.prediction import as_fitted, checked_interval, covariance_for
from lineal.errors import check_level
from lineal.inference import prediction, tidy
from lineal.inference.estimates import findings
from lineal.inference.linear.goodness import linear_findings

AS_IN_BROOM = {"fit": "fitted", "lwr": "lower", "upr": "upper"}


class Tidy(FitBase):
    def tidy(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> pd.DataFrame:
        """A row for each coefficient: `term estimate std_error statistic p_value`.

        `conf_int` adds `conf_low` and `conf_high`. `vcov`, `cluster` and `lag` are as in `summary`;
        the table's `attrs["vcov"]` then names the errors. An aliased term keeps its row, as NaN.
        The columns are those of `tidy` in the R package broom.

        >>> fit.tidy(conf_int=True).round(1)[["term", "estimate", "conf_low", "conf_high"]]
                  term  estimate  conf_low  conf_high
        0  (Intercept)   -1160.5   -1381.2     -939.8
        1         dens      57.5      52.9       62.1
        """
        check_level(conf_level)
        found = findings(self._model, vcov, cluster, lag)
        return tidy.tidy(found, conf_level if conf_int else None)

    def glance(self, vcov: Any = None, cluster: Any = None, lag: int | None = None) -> pd.DataFrame:
        """One row of measures of fit, as broom's `glance`. `statistic` is the F of `summary`.

        >>> fit.glance()[["r_squared", "sigma", "AIC", "nobs"]].round(2)
           r_squared   sigma     AIC  nobs
        0       0.95  183.06  481.21    36
        """
        self._model.require_one_response("`glance`")
        [found] = linear_findings(self._model, vcov, cluster, lag)
        return tidy.glance(found, found.measures())

    def augment(
        self,
        newdata: Any = None,
        interval: str | None = None,
        conf_level: float = 0.95,
        se_fit: bool = False,
    ) -> pd.DataFrame:
        """A row for each observation: the model frame, then `fitted resid hat sigma cooksd
        std_resid`, as broom's `augment`. `sigma` is that of the fit without the row.

        With `newdata`: its columns, `fitted`, and `resid` if it has the response. `interval` adds
        `lower` and `upper`, and `se_fit` a column of that name, as in `predict`. An added column
        whose name the data already has gets a leading dot.

        >>> fit.augment().iloc[0].round(2).tolist()
        [484.0, 24.7, 259.92, 224.08, 0.1, 181.22, 0.09, 1.29]
        >>> fit.augment({"dens": [50], "hardness": [1700]}).round()
           dens  hardness  fitted  resid
        0    50      1700  1715.0  -15.0
        """
        model = self._model
        model.require_one_response("`augment`")
        interval = checked_interval(interval)
        check_level(conf_level)
        covariance = covariance_for(model, interval, se_fit)

        def predicted(rows: Any) -> pd.DataFrame:
            plan = prediction.predict(covariance, rows, interval, conf_level, se_fit, None)
            return plan.table().rename(columns=AS_IN_BROOM)

        if newdata is None:
            data, added = tidy.augment(model)
            if interval or se_fit:
                added = tidy.beside(predicted(None), added.drop(columns="fitted"))
            return tidy.beside(data, added)
        data = tidy.in_pandas(newdata)
        added = predicted(as_fitted(model, newdata))
        if (responses := tidy.new_responses(model, data)) is not None:
            added["resid"] = responses - added["fitted"].to_numpy()
        return tidy.beside(data, added)
