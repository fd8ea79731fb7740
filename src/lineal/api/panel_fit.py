"""What a fit with fixed effects or instruments does differently from a linear fit."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from lineal.api.comparing import checked_type, wald_anova
from lineal.api.fit import Fit
from lineal.api.glm_fit import GlmFit
from lineal.errors import LinealError
from lineal.estimators.panel.glm_model import PanelGlmModel
from lineal.estimators.panel.model import WITH_DUMMIES, PanelModel, WithinModel
from lineal.inference import tidy
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.estimates import findings
from lineal.inference.panel.findings import PanelFindings
from lineal.inference.panel.instruments import endogenous_names, iv_tests
from lineal.present.numbers import checked_digits
from lineal.present.panel_summary import PanelGlmSummary, PanelSummary, panel_parts
from lineal.present.summary import Display
from lineal.present.tables import AnovaTable
from lineal.present.text import as_html, as_text

if TYPE_CHECKING:
    from lineal.learn.explanation import Explanation
    from lineal.learn.findings import Checkup

#: The methods of `Fit` that hold when the formula has a bar: always, and when there are only
#: instruments. Any other refuses.
_ALWAYS = """
    aic alias anova avg_comparisons avg_predictions avg_slopes bic check coef confint cv
    delta_method deviance df_residual fitted formula glance linear_hypothesis loglik model_frame
    model_matrix nobs plot_coef predict rank resid residuals report save sigma simulate summary
    tidy update vcov write_predictions write_rows
"""
_WITHOUT_EFFECTS = "emmeans emtrends"

_TEST_TERMS = "To test terms, use `anova(type=2)` or `linear_hypothesis`."
_INSTEAD = dict.fromkeys(["drop1", "add1", "step"], _TEST_TERMS) | {
    "add": "Fit again on all the rows, with `update(data=...)`.",
    "augment": "Use `model_frame`, `fitted` and `residuals`.",
}


def _guarded(name: str) -> Callable[..., Any]:
    @wraps(method := getattr(Fit, name))
    def guarded(self: WithinFit, *arguments: Any, **keywords: Any) -> Any:
        terms = self._model.design.terms
        if name in _WITHOUT_EFFECTS.split() and not terms.effects:
            return method(self, *arguments, **keywords)
        has, advice = "fixed effects", WITH_DUMMIES
        if terms.instruments is not None and name not in _WITHOUT_EFFECTS.split():
            has, advice = "instruments", "Use `iv_tests`, or fit each stage with `lm`."
        raise LinealError(f"`{name}` is not for a fit with {has}. {_INSTEAD.get(name, advice)}")

    return guarded


class WithinFit(Fit):
    """A fit whose formula has a bar."""

    _model: WithinModel
    _instead: ClassVar[Mapping[str, str]] = {
        name: ""
        for name in dir(Fit)
        if name[0] != "_" and name not in f"{_ALWAYS} display explain {_WITHOUT_EFFECTS}".split()
    }

    def __repr__(self) -> str:
        return as_text(panel_parts(self._model))

    def _repr_html_(self) -> str:
        return as_html(panel_parts(self._model))

    def anova(
        self,
        type: int | str = 2,
        *,
        test: str | None = None,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> AnovaTable:
        """Wald tests of the terms before the bar, of type 2; see `Fit.anova`."""
        if checked_type(type) != 2 or test is not None:
            raise LinealError(f"A formula with a bar has only Wald tests of type 2. {_TEST_TERMS}")
        return wald_anova(choose_covariance(self._model, vcov, cluster, lag), 2)

    def check(self) -> Checkup:
        """What is wrong with the fit, in plain words; see `Fit.check`.

        The kinds are `weak-instruments invalid-instruments understated-errors few-clusters
        collinearity perfect-fit`.

        >>> chicks = lineal.lm("weight ~ Time | Chick", lineal.dataset("ChickWeight"))
        >>> [finding.kind for finding in chicks.check().findings]
        ['understated-errors']
        """
        from lineal.learn.panel.check import check

        return check(self._model)

    def _against(self, fits: Sequence[Any], test: str | None) -> AnovaTable:
        if len(fits) > 1:
            raise LinealError(f"`anova` does not compare fits with a bar. {_TEST_TERMS}")
        return self.anova(test=test)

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


for _name in dir(Fit):
    if _name[0] != "_" and _name not in _ALWAYS.split():
        setattr(WithinFit, _name, _guarded(_name))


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

    def explain(self, topic: str | None = None) -> Explanation:
        """The topics `fixed-effects` and `two-stages`, with this fit's numbers; see `Fit.explain`.

        >>> chicks = lineal.lm("weight ~ Time | Chick", lineal.dataset("ChickWeight"))
        >>> chicks.explain("fixed-effects").steps[2].value.round(4).to_dict()
        {'Time': 8.7152}
        """
        from lineal.learn.panel.explain import explain

        return explain(self._model, topic)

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
    _has_profile = False

    def summary(
        self,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
        *,
        correlation: bool = False,
    ) -> PanelGlmSummary:
        """The slopes' Wald tests, the effects' numbers of levels, and the deviance.

        >>> counts = lineal.glm("breaks ~ wool | tension", lineal.dataset("warpbreaks"), "poisson")
        >>> counts.summary().coefficients.round(3).iloc[0, :2].tolist()
        [-0.206, 0.052]
        """
        return PanelGlmSummary(findings(self._model, vcov, cluster, lag)[0], self._model)._asked(
            correlation
        )

    def confint(  # type: ignore[override]
        self,
        parm: str | Iterable[str] | float | None = None,
        level: float = 0.95,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> pd.DataFrame:
        """Wald's intervals, as in fixest; see `Fit.confint`."""
        table = Fit.confint(self, parm, level, vcov, cluster, lag)
        table.attrs["method"] = "wald"
        return table

    def glance(self) -> pd.DataFrame:  # type: ignore[override]
        """One row of measures of fit, as for any glm but for the null deviance."""
        names = {"logLik": "loglik", "AIC": "aic", "BIC": "bic"}
        names |= {name: name for name in ("deviance", "df_residual", "nobs")}
        measures = {name: getattr(self, method)() for name, method in names.items()}
        return tidy.glance(findings(self._model)[0], measures)
