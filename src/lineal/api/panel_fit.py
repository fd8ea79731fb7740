"""What a fit with fixed effects or instruments does differently from a linear fit."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, NoReturn

import pandas as pd

from lineal.api.fit import Fit
from lineal.api.glm_fit import GlmFit
from lineal.errors import LinealError
from lineal.estimators.panel.glm_model import PanelGlmModel
from lineal.estimators.panel.model import WITH_DUMMIES, PanelModel, WithinModel
from lineal.inference import tidy
from lineal.inference.estimates import findings
from lineal.inference.panel.findings import PanelFindings
from lineal.inference.panel.instruments import endogenous_names, iv_tests
from lineal.present.numbers import checked_digits
from lineal.present.panel_summary import PanelGlmSummary, PanelSummary, panel_parts
from lineal.present.summary import Display
from lineal.present.text import as_html, as_text

#: The methods of `Fit` that hold when the formula has a bar. Any other refuses.
_OFFERED = """
    aic alias bic coef confint deviance df_residual display fitted formula glance
    linear_hypothesis loglik model_frame model_matrix nobs plot_coef predict rank resid residuals
    save sigma simulate summary tidy update vcov write_predictions write_rows
"""
_TEST_TERMS = "To test terms, use `linear_hypothesis`."
_INSTEAD = dict.fromkeys(["anova", "drop1", "add1", "step"], _TEST_TERMS) | {
    "add": "Fit again on all the rows, with `update(data=...)`.",
    "augment": "Use `model_frame`, `fitted` and `residuals`.",
}


def _refusing(name: str) -> Callable[..., NoReturn]:
    @wraps(getattr(Fit, name))
    def refuse(self: WithinFit, *arguments: Any, **keywords: Any) -> NoReturn:
        if self._model.design.terms.instruments is None:
            has, advice = "fixed effects", WITH_DUMMIES
        else:
            has, advice = "instruments", "Use `iv_tests`, or fit each stage with `lm`."
        raise LinealError(f"`{name}` is not for a fit with {has}. {_INSTEAD.get(name, advice)}")

    return refuse


class WithinFit(Fit):
    """A fit whose formula has a bar."""

    _model: WithinModel
    _instead: ClassVar[dict[str, str]] = {
        name: "" for name in dir(Fit) if name[0] != "_" and name not in _OFFERED.split()
    }

    def __repr__(self) -> str:
        return as_text(panel_parts(self._model))

    def _repr_html_(self) -> str:
        return as_html(panel_parts(self._model))

    def fixef(self) -> dict[str, pd.Series[Any]]:
        """The fixed effects: for each, a Series by level.

        The first takes the intercept, and each later one is zero at its first level, as with
        dummies. Where two effects fall into separate groups, it is zero once in each group, and
        only differences within a group mean anything.

        >>> chicks = lineal.lm("weight ~ Time | Chick", lineal.dataset("ChickWeight"))
        >>> chicks.fixef()["Chick"].round(1).head(2).to_dict()
        {'18': 28.3, '16': -2.6}
        """
        return self._model.fixed_effects()


for _name in WithinFit._instead:
    setattr(WithinFit, _name, _refusing(_name))


class PanelFit(WithinFit):
    """A linear fit with fixed effects, instruments or both."""

    _model: PanelModel

    def summary(
        self,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
        *,
        correlation: bool = False,
    ) -> PanelSummary:
        """The slopes' t tests, the effects' numbers of levels, R² and any tests of instruments.

        It has the parts of a linear fit's summary, and `.within_r_squared`.

        >>> chicks = lineal.lm("weight ~ Time | Chick", lineal.dataset("ChickWeight"))
        >>> round(chicks.summary(cluster="Chick").within_r_squared, 3)
        0.823
        """
        return PanelSummary(PanelFindings(self._model, vcov, cluster, lag))._asked(correlation)

    def display(self, digits: int = 2) -> Display:
        """Estimates and standard errors alone; see `Fit.display`."""
        return Display(PanelFindings(self._model), checked_digits(digits))

    def glance(self, vcov: Any = None, cluster: Any = None, lag: int | None = None) -> pd.DataFrame:
        """One row of measures of fit, as for a linear fit, with `within_r_squared`."""
        found = PanelFindings(self._model, vcov, cluster, lag)
        return tidy.glance(found, found.measures())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit as JSON; see `Fit.save`. It holds each level and its effect."""
        if self._model.rows is not None and endogenous_names(self._model):
            self.iv_tests()  # while there are rows, which robust errors need
        super().save(path)

    def iv_tests(
        self, vcov: Any = None, cluster: Any = None, lag: int | None = None
    ) -> pd.DataFrame:
        """Three tests of the instruments, as in R's package AER.

        *Weak instruments* is the first stage's F for those that are not regressors; below 10, the
        estimates are not to be trusted. *Wu-Hausman* rejects if least squares would be biased.
        *Sargan* rejects if spare instruments disagree; it assumes equal, independent errors,
        whichever `vcov`, `cluster` and `lag` choose for the other two.

        >>> cars = lineal.lm("mpg ~ hp | wt ~ disp + drat", lineal.dataset("mtcars"))
        >>> cars.iv_tests()["p-value"].round(2).to_dict()
        {'Weak instruments': 0.0, 'Wu-Hausman': 0.65, 'Sargan': 0.18}
        """
        return iv_tests(self._model, vcov, cluster, lag)


class PanelGlmFit(WithinFit, GlmFit):
    """A generalised linear model with fixed effects."""

    _model: PanelGlmModel

    def summary(
        self, vcov: Any = None, cluster: Any = None, lag: int | None = None
    ) -> PanelGlmSummary:
        """The slopes' Wald tests, the effects' numbers of levels, and the deviance.

        >>> counts = lineal.glm("breaks ~ wool | tension", lineal.dataset("warpbreaks"), "poisson")
        >>> counts.summary().coefficients.round(3).iloc[0, :2].tolist()
        [-0.206, 0.052]
        """
        return PanelGlmSummary(findings(self._model, vcov, cluster, lag)[0], self._model)
