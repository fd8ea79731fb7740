"""What a glm does differently from a linear fit."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lineal.api.fit import Fit
from lineal.api.glm_comparing import GlmComparing
from lineal.api.tidy import AS_IN_BROOM
from lineal.errors import LinealError, check_choice
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.submodels import Submodels, df_null, null_deviance
from lineal.inference import inside, tidy
from lineal.inference.estimates import findings
from lineal.inference.glm.prediction import on_scale
from lineal.inference.glm.profile import profile_limits, wald_limits
from lineal.present.annotated import AnnotatedTable
from lineal.present.glm_summary import GlmDisplay, GlmSummary, glm_parts
from lineal.present.numbers import checked_digits
from lineal.present.text import as_html, as_text
from lineal.rng import Rng, as_rng


class GlmFit(GlmComparing, Fit):
    """A fitted generalised linear model. It has a linear fit's methods, with R's meaning for a
    glm; those below differ in their arguments or their results.
    """

    _model: GlmModel
    _has_profile: ClassVar[bool] = True  # without one, intervals are Wald's

    _instead: ClassVar[Mapping[str, str]] = {
        "accuracy": "A glm that has not converged is an error, so there is nothing to ask.",
        "add": "A glm reads its rows several times. Use `update(data=)` with all of them.",
        "bootstrap": 'Use `confint()`, or robust errors such as `summary(vcov="HC3")`.',
        "boxcox": "Use `update(link=)`, and compare the fits' `aic()`.",
        "bptest": "Use `summary().dispersion` of a quasi family, or `lineal.glm_nb` for counts.",
        "effects": "Use `anova()`, which splits the deviance among the terms.",
        "ncv_test": "Use `summary().dispersion` of a quasi family, or `lineal.glm_nb` for counts.",
        "outlier_test": "Use `rstudent()`.",
        "press": "Use `cv()` or `aic()`.",
        "qr": "Use `model_matrix()` and `summary().cov_unscaled`.",
        "resettest": 'Use `add1("~ . + I(x^2)", test="Chisq")`.',
        "shapiro_test": "A glm's residuals need not be normal. Compare the data with `simulate()`.",
        "standardize": "Write `scale(x)` in the formula.",
        "tukey_hsd": "Use `emmeans(...).pairs()`.",
    } | dict.fromkeys(
        ("bgtest", "dwtest"), 'For errors that allow autocorrelation, use `summary(vcov="NW")`.'
    )

    def __repr__(self) -> str:
        return as_text(glm_parts(self._model))

    def _repr_html_(self) -> str:
        return as_html(glm_parts(self._model))

    def summary(
        self,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
        *,
        correlation: bool = False,
    ) -> GlmSummary:
        """R's summary: each coefficient's Wald test, the dispersion, and the deviances.

        The tests are z if the family fixes the dispersion, and otherwise t. `vcov`, `cluster` and
        `lag` choose other standard errors, as in `Fit.vcov`.

        >>> summary = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial").summary()
        >>> round(summary.null_deviance, 2), round(summary.deviance, 2)
        (43.23, 19.18)
        """
        return GlmSummary(findings(self._model, vcov, cluster, lag)[0], self._model)._asked(
            correlation
        )

    def display(self, digits: int = 2) -> Any:
        """Estimates, standard errors and deviances, as `display` in R's package arm shows them.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> str(logit.display()).splitlines()[-1].strip()
        'residual deviance = 19.2, null deviance = 43.2 (difference = 24.1)'
        """
        return GlmDisplay(findings(self._model)[0], self._model, checked_digits(digits))

    def residuals(self, type: str = "deviance") -> Any:
        """The signed root of each row's share of the deviance.

        `type="response"` is y - mu, `"pearson"` divides that by its standard deviation but for the
        dispersion, and `"working"` by d mu / d eta. `"partial"` adds each term's share to the last.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> round((logit.residuals() ** 2).sum().item(), 2)
        19.18
        """
        return super().residuals(type)

    resid = residuals

    def predict(  # type: ignore[override]
        self,
        newdata: Any = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        *,
        type: str = "link",
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
        new_levels: str = "error",
    ) -> Any:
        """x'b for each row; with `type="response"` the mean, and with `"terms"` each term's share.

        The mean's confidence interval is that of x'b, carried through the link. Its standard error
        is by the delta method. The other arguments are those of `Fit.predict`.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.predict({"wt": [3]}, "confidence", type="response").round(2).iloc[0].to_dict()
        {'fit': 0.49, 'lwr': 0.23, 'upr': 0.76}
        """
        check_choice("type", type, ("link", "response", "terms"))
        if interval == "prediction":
            raise LinealError(
                'A glm has no prediction interval. `interval="confidence"` is for the mean, and '
                "`simulate` draws new responses."
            )
        kind = type if type == "terms" else "response"
        arguments = newdata, interval, level, se_fit, None, kind, vcov, cluster, lag
        plan = Fit.predict(self._planning(), *arguments, new_levels=new_levels)
        return self._deliver(plan if type == "terms" else on_scale(plan, type))

    def confint(
        self,
        parm: str | Iterable[str] | float | None = None,
        level: float = 0.95,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
        *,
        method: str | None = None,
    ) -> pd.DataFrame:
        """Intervals by profile likelihood: the values that a likelihood ratio test would accept.

        Each limit takes a few refits. A coefficient that separation makes infinite has one finite
        limit. `method="wald"` gives b ± z·se at no cost, as R's `confint.default` does.
        Robust errors have no likelihood, so their intervals are Wald's. `attrs["method"]` says
        which these are. The other arguments are those of `Fit.confint`.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.confint("wt").round(2).to_numpy().tolist()
        [[-7.7, -1.83]]
        """
        check_choice("method", method, (None, "profile", "wald"))
        table = super().confint(parm, level, vcov, cluster, lag)
        errors = table.attrs.get("vcov")
        if errors and method == "profile":
            raise LinealError(
                f"A profile trusts the likelihood, so it cannot use these errors: {errors}. "
                'Use `method="wald"`, or `vcov="classical"`.'
            )
        if errors:
            attrs, table = table.attrs, AnnotatedTable(table)
            table.attrs, table.notes = attrs, [f"Wald intervals. Standard errors: {errors}"]
        else:
            level = level if isinstance(parm, Iterable | None) else parm
            places = {name: j for j, name in enumerate(self._model.design.names)}
            limits = wald_limits if method == "wald" else profile_limits
            table.iloc[:] = limits(self._model, [places[x] for x in table.index], level)
        table.attrs["method"] = "wald" if errors else method or "profile"
        return table

    def tidy(
        self,
        conf_int: bool = False,
        conf_level: float = 0.95,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
        *,
        exponentiate: bool = False,
    ) -> pd.DataFrame:
        """As `Fit.tidy`, with the intervals of `confint`.

        `exponentiate` turns estimates and limits into odds ratios under the logit link, and rate
        ratios under the log. As in broom, `std_error` stays on the link's scale.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.tidy(exponentiate=True)["estimate"].round(3).iloc[1].item()
        0.018
        """
        table = super().tidy(conf_int, conf_level, vcov, cluster, lag)
        if conf_int and self._has_profile and "vcov" not in table.attrs:
            limits = profile_limits(self._model, range(len(table)), conf_level)
            table["conf_low"], table["conf_high"] = limits.T
        for name in {"estimate", "conf_low", "conf_high"} & set(table) if exponentiate else ():
            with np.errstate(over="ignore"):
                table[name] = np.exp(table[name].to_numpy())
        return table

    def glance(self) -> pd.DataFrame:  # type: ignore[override]
        """One row of measures of fit, as broom's `glance`.

        >>> list(lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial").glance())
        ['null_deviance', 'df_null', 'logLik', 'AIC', 'BIC', 'deviance', 'df_residual', 'nobs']
        """
        model = self._model
        measures = {
            "null_deviance": null_deviance(model),
            "df_null": df_null(model),
            "logLik": self.loglik(),
            "AIC": self.aic(),
            "BIC": self.bic(),
            "deviance": self.deviance(),
            "df_residual": model.df_residual,
            "nobs": model.n,
        }
        return tidy.glance(findings(model)[0], measures)

    def augment(
        self,
        newdata: Any = None,
        interval: str | None = None,
        conf_level: float = 0.95,
        se_fit: bool = False,
        *,
        type_predict: str = "link",
    ) -> pd.DataFrame:
        """As `Fit.augment`. `fitted` is on the scale `type_predict`, `"link"` or `"response"`.
        `resid` is the deviance residual, which new rows do not get.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.augment({"wt": [3]}, type_predict="response").round(2)
           wt  fitted
        0   3    0.49
        """
        check_choice("type_predict", type_predict, ("link", "response"))
        data, plans = None if newdata is None else tidy.in_pandas(newdata), self._planning()
        plan = plans.predict(newdata, interval, conf_level, se_fit, type=type_predict)
        added = plan.table().rename(columns=AS_IN_BROOM)
        if data is None:
            data, measures = tidy.augment(self._model)
            measures["resid"] = plans.residuals().table().to_numpy()[:, 0]
            added = tidy.beside(added, measures.drop(columns="fitted"))
        return tidy.beside(data, added)

    def simulate(self, nsim: int = 1, seed: int | Rng | None = None) -> pd.DataFrame:
        """`nsim` new responses from the fitted distribution.

        A binomial response comes back in its own form, and for `cbind()` as the successes.
        The draws are R's from the same `seed` for the gaussian family, for Poisson means below 10,
        and for binomial rows that expect fewer than 30 of the rarer outcome.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.simulate(seed=1)["sim_1"].iloc[:5].tolist()
        [1.0, 1.0, 1.0, 1.0, 0.0]
        """
        from lineal.inference.glm.simulation import simulate

        return simulate(self._model, nsim, as_rng(seed))

    def alias(self) -> pd.DataFrame:
        """As `Fit.alias`. A coefficient that separation makes infinite is not aliased.

        >>> len(lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial").alias())
        0
        """
        model = self._model
        if model.separation is not None:  # the estimate is that of the other rows
            found = Submodels.of(model).dependence()
            estimate = replace(
                model.estimate, kept=found.kept, dependence=found.dependence, norms=found.norms
            )
            model = replace(model, estimate=estimate)
        return inside.alias(model)
