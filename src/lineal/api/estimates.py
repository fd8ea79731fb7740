"""A fit's estimates."""

from __future__ import annotations

import math
from collections.abc import Iterable
from operator import attrgetter
from typing import Annotated, Any

import numpy as np
import pandas as pd

from lineal.api.base import FitBase
from lineal.arrays import Array
from lineal.engine.labels import labels
from lineal.errors import LinealError, check_choice, check_level, quoted, suggestion
from lineal.estimators.standard_errors import TYPES
from lineal.inference import estimates
from lineal.inference.by_row import plan_rows
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.covariance.factored import classical
from lineal.inference.linear.goodness import joint_covariance
from lineal.inference.term_shares import partial_residuals
from lineal.present.numbers import limit_headings

Penalty = Annotated[float, "`aic` is of one fit. To compare, write `[a.aic(), b.aic()]`."]


class Estimates(FitBase):
    def coef(self) -> Any:
        """The coefficients b that minimise Σ w (y - Xb)²; NaN for an aliased column.

        A Series, or with a `cbind()` response a DataFrame with a column for each.

        >>> fit.coef().round(3).to_dict()
        {'(Intercept)': -1160.5, 'dens': 57.507}
        """
        design, coef = self._model.design, self._model.estimate.coef.copy()
        if self._model.n_responses == 1:
            return pd.Series(coef[:, 0], labels(design.names), copy=False)
        return pd.DataFrame(coef, labels(design.names), labels(design.response_names), copy=False)

    def vcov(
        self, type: str | None = None, cluster: Any = None, lag: int | None = None
    ) -> pd.DataFrame:
        """The covariance of the coefficients: sigma² (X'WX)^-1, or a sandwich.

        Args:
            type: `"HC0"` to `"HC3"` allow unequal variances (MacKinnon and White, 1985). `"NW"`
                also allows correlation between nearby rows (Newey and West, 1987). By default the
                errors are those that the fit was given; `"classical"` asks for the usual ones.
            cluster: A column's name, an array or a list of them. Rows may be correlated within a
                cluster (Cameron, Gelbach and Miller, 2011). For few clusters, add `"CR2"`.
            lag: For `"NW"`, how far apart correlated rows may be; by default chosen from the data.

        >>> (fit.vcov("HC3").loc["dens", "dens"] ** 0.5).round(3).item()
        3.013
        """
        check_choice("type", type, (None, *TYPES))
        covariance, names = choose_covariance(self._model, type, cluster, lag), self._all_names()
        joint = self._model.n_responses > 1
        matrix = joint_covariance(self._linear("vcov")) if joint else covariance.matrix()
        table = pd.DataFrame(matrix, labels(names), labels(names), copy=False)
        return estimates.noting(covariance, table)

    def confint(
        self,
        parm: str | Iterable[str] | float | None = None,
        level: float = 0.95,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> pd.DataFrame:
        """Confidence intervals, b ± t·se, for all the coefficients or those that `parm` names.

        A number in first place is the level, as in `confint(0.9)`.
        `vcov` is a matrix or a type of `vcov()`. With `cluster`, t has one degree of freedom fewer
        than there are clusters. The result's `attrs` say which errors were used.

        >>> fit.confint().loc["dens"].round(2).to_dict()
        {'2.5 %': 52.88, '97.5 %': 62.14}
        """
        if not isinstance(parm, Iterable | None):
            if level != 0.95:
                raise LinealError(f"`parm` takes the names of coefficients, not {parm!r:.80}.")
            level = parm
            parm = None
        check_level(level)
        model = self._model
        first = choose_covariance(model, vcov, cluster, lag)
        limits = [
            estimates.confidence_limits(classical(model, j) if j else first, level, j)
            for j in range(model.n_responses)
        ]
        tails = limit_headings(level)
        table = pd.DataFrame(np.hstack(limits).T, labels(self._all_names()), labels(tails))
        if parm is not None:
            table = table.loc[_coefficients_named(parm, self._all_names())]
        return estimates.noting(first, table)

    def fitted(self) -> Any:
        """The fitted values Xb, plus any offset.

        >>> round(fit.fitted().iloc[0].item(), 1)
        259.9
        """
        model = self._model
        return self._deliver(plan_rows(model, _fitted, model.design.response_names).series())

    def residuals(self, type: str = "response") -> Any:
        """y less the fitted values; with `type="pearson"`, times the root of the weight.

        `type="partial"` has a column for each term: the residuals plus that term's share.

        >>> round(fit.residuals().iloc[0].item(), 1)
        224.1
        """
        check_choice("type", type, ("response", "working", "pearson", "deviance", "partial"))
        if type == "partial":
            return self._deliver(partial_residuals(self._model))
        task = attrgetter("residuals" if type == "working" else f"{type}_residuals")
        return self._deliver(
            plan_rows(self._model, task, self._model.design.response_names).series()
        )

    resid = residuals

    def sigma(self) -> Any:
        """The residual standard error, sqrt(RSS / residual degrees of freedom).

        >>> round(fit.sigma(), 1)
        183.1
        """
        return self._for_each_response(self._model.estimate.scale)

    def deviance(self) -> Any:
        """The residual sum of squares, Σ w e².

        >>> round(fit.deviance())
        1139366
        """
        if self._model.n_responses == 1:
            return self._model.estimate.deviance
        return self._for_each_response(self._linear("deviance").solution.residual_norm ** 2)

    def df_residual(self) -> int:
        """Observations less the rank.

        >>> fit.df_residual()
        34
        """
        return self._model.df_residual

    def nobs(self) -> int:
        """The number of rows used, not counting those of weight zero.

        >>> fit.nobs()
        36
        """
        return self._model.n

    def loglik(self) -> float:
        """The normal log-likelihood, (Σ log w - n (log(2π RSS / n) + 1)) / 2.

        >>> round(fit.loglik(), 2)
        -237.61
        """
        return self._model.log_likelihood

    def aic(self, k: Penalty = 2) -> float:
        """Akaike's criterion, -2 log L + k (rank + 1): the variance counts as a parameter.

        >>> round(fit.aic(), 2)
        481.21
        """
        return estimates.information_criterion(self._model, k)

    def bic(self) -> float:
        """Schwarz's criterion: `aic` with k = log n.

        >>> round(fit.bic(), 2)
        485.96
        """
        return self.aic(math.log(self._model.n))

    def _all_names(self) -> list[str]:
        design = self._model.design
        if self._model.n_responses == 1:
            return list(design.names)
        return [f"{response}:{name}" for response in design.response_names for name in design.names]

    def _for_each_response(self, values: Array) -> Any:
        if self._model.n_responses == 1:
            return float(values[0])
        return pd.Series(values, labels(self._model.design.response_names), copy=True)


def _coefficients_named(parm: str | Iterable[str], known: list[str]) -> list[str]:
    names = [parm] if isinstance(parm, str) else list(parm)
    for name in names:
        if name not in known:
            advice = suggestion(str(name), known)
            raise LinealError(f"The fit has no coefficient named {quoted(str(name))}. {advice}")
    return names


_fitted = attrgetter("fitted")
