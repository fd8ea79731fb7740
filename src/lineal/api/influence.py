"""A fit's methods for leverage and influence.

Here e is a row's weighted residual, h its leverage, s the fit's sigma, s(i) the sigma without that
row, and k the rank. Rows of weight zero are absent.
"""

from __future__ import annotations

from typing import Any

from lineal.api.base import FitBase
from lineal.inference import influence

_R_COLUMNS = {"dffit": "dffits", "cov.r": "covratio", "cook.d": "cooks_distance", "hat": "leverage"}


class Influence(FitBase):
    def hatvalues(self) -> Any:
        """Each row's leverage h = w x'(X'WX)^-1 x: the weight of its response in its own fit.

        >>> round(fit.hatvalues().sum().item(), 6)
        2.0
        """
        return self._measure("leverage", "hatvalues")

    def rstandard(self) -> Any:
        """Standardized residuals, e / (s sqrt(1 - h)).

        >>> round(fit.rstandard().max().item(), 2)
        3.58
        """
        return self._measure("standardized", "rstandard")

    def rstudent(self) -> Any:
        """Studentized residuals, e / (s(i) sqrt(1 - h)), which follow t with one df fewer.

        >>> round(fit.rstudent().max().item(), 2)
        4.47
        """
        return self._measure("studentized", "rstudent")

    def cooks_distance(self) -> Any:
        """How far all fitted values move without each row: e² h / (k s² (1 - h)²).

        >>> int(fit.cooks_distance().idxmax())
        31
        """
        return self._measure("cooks_distance", "cooks_distance")

    def dffits(self) -> Any:
        """How far a row's own fitted value moves without it: e sqrt(h) / (s(i) (1 - h)).

        >>> round(fit.dffits().max().item(), 2)
        1.42
        """
        return self._measure("dffits", "dffits")

    def covratio(self) -> Any:
        """det(vcov without the row) / det(vcov), which is (s(i) / s)^2k / (1 - h).

        >>> round(fit.covratio().min().item(), 2)
        0.45
        """
        return self._measure("covratio", "covratio")

    def dfbeta(self) -> Any:
        """The coefficients less those without each row: (X'WX)^-1 x sqrt(w) e / (1 - h).

        >>> fit.dfbeta().loc[31].round(2).to_dict()
        {'(Intercept)': -79.68, 'dens': 2.16}
        """
        return self._deliver(influence.coefficient_changes(self._model, "`dfbeta()`", scaled=False))

    def dfbetas(self) -> Any:
        """`dfbeta` in standard errors, which are taken with s(i).

        >>> fit.dfbetas().loc[31].round(2).to_dict()
        {'(Intercept)': -0.92, 'dens': 1.18}
        """
        return self._deliver(influence.coefficient_changes(self._model, "`dfbetas()`", scaled=True))

    def influence_measures(self) -> Any:
        """`dfbetas`, `dffits`, `covratio`, `cooks_distance` and `hatvalues`, under R's headings.

        >>> list(fit.influence_measures())
        ['dfb.1_', 'dfb.dens', 'dffit', 'cov.r', 'cook.d', 'hat']
        """
        return self._deliver(
            influence.coefficient_changes(
                self._model, "`influence_measures()`", scaled=True, others=_R_COLUMNS
            )
        )

    def press(self) -> float:
        """The sum of squared errors in predicting each row from the others, Σ (e / (1 - h))².

        >>> round(fit.press())
        1322011
        """
        return influence.press(self._linear("press"))

    def _measure(self, attribute: str, method: str) -> Any:
        return self._deliver(
            influence.measures(self._model, {method: attribute}, f"`{method}()`").series()
        )
