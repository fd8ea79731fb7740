"""A glm's methods for comparing models and choosing terms. Each candidate is a refit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from lineal.api.comparing import Change, Comparing, Scope, SumsOfSquares, _as_text, checked_type
from lineal.errors import LinealError, check_choice, whole_number
from lineal.estimators.glm.cautions import separation_in_words
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.negative_binomial import NegativeBinomialModel
from lineal.estimators.glm.submodels import Submodels
from lineal.inference import selection
from lineal.inference.glm import deviance, single_terms
from lineal.inference.linear.collinearity import inflation
from lineal.inference.linear.extra_squares import Columns
from lineal.present.comparing import (
    DEVIANCE,
    StepPrinter,
    changes_table,
    deviance_table,
    fits_table,
)
from lineal.present.glm_summary import family_title
from lineal.present.tables import AnovaTable


class GlmComparing(Comparing):
    _model: GlmModel

    def anova(
        self,
        type: SumsOfSquares = 1,
        *,
        test: str | None = None,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> AnovaTable:
        """The analysis of deviance: how much each term lowers it.

        Args:
            type: What a term is adjusted for, as in `Fit.anova`.
            test: `"Chisq"` (or `"LRT"`), `"F"`, or for type 1 `"Rao"`. The default is chi-square,
                but F for type 1 if the dispersion is estimated, as in R and car.
            vcov: With `cluster` and `lag`, other errors. Under robust ones, types 2 and 3 are
                Wald tests.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.anova().loc["wt", ["Df", "Deviance"]].round(2).tolist()
        [1.0, 24.05]
        """
        model, kind = self._model, checked_type(type)
        check_choice("test", test, deviance.TESTS if kind == 1 else (None, "Chisq", "LRT", "F"))
        if (table := self._wald_tests(kind, vcov, cluster, lag)) is not None:
            return table
        frame = (
            deviance.sequential(model, test) if kind == 1 else deviance.adjusted(model, kind, test)
        )
        family = f"{family_title(model)}, link: {model.link.name}"
        return deviance_table(frame, kind, model.design.response_names[0], family)

    def drop1(
        self, scope: Scope | None = None, test: str | None = None, k: float = 2
    ) -> AnovaTable:
        """What leaving out each term would cost, in deviance and in AIC.

        `test` is `"Chisq"` (or `"LRT"`), `"Rao"` or `"F"`. The rest is as in `Fit.drop1`.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.drop1()["AIC"].round(1).to_dict()
        {'<none>': 23.2, 'wt': 45.2}
        """
        self._check_selection("`drop1`", test, deviance.TESTS, k)
        frame = single_terms.drop1(self._model, _as_text(scope), test, k)
        return changes_table(frame, "deletions", self._model.design.terms.text)

    def add1(self, scope: Scope, test: str | None = None, k: float = 2) -> AnovaTable:
        """What adding each term would gain. See `drop1`, and `Fit.add1` for the scope.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.add1("~ . + hp", test="Chisq")["LRT"].round(2).iloc[1].item()
        9.12
        """
        self._check_selection("`add1`", test, deviance.TESTS, k)
        frame = single_terms.add1(self._model, _as_text(scope), test, k, self._caller())
        return changes_table(frame, "additions", self._model.design.terms.text)

    def step(
        self,
        scope: Scope | Mapping[str, Scope | None] | None = None,
        direction: str | None = None,
        k: float = 2,
        trace: bool = False,
        steps: int = 1000,
    ) -> Self:
        """As `Fit.step`, by the AIC of `drop1`. A quasi family has none.

        >>> lineal.glm("am ~ wt + drat", lineal.dataset("mtcars"), "binomial").step(k=4).formula()
        'am ~ wt'
        """
        self._check_selection("`step`", None, deviance.TESTS, k)
        check_choice("direction", direction, selection.DIRECTIONS)
        if self._model.family.saturated is None:
            raise LinealError(
                f"The {self._model.family.name} family has no likelihood, so no AIC for `step`. "
                'Use `drop1(test="F")`.'
            )
        steps, printer = whole_number("steps", steps, 0), StepPrinter() if trace else None
        chosen = single_terms.ByRefits.step(
            self._model, _as_text(scope), direction, k, steps, printer, self._caller()
        )
        return type(self)(chosen)

    def update(self, formula: Change = None, data: Any = None, **arguments: Any) -> Self:
        """As `Fit.update`. A new `family` brings its own link, unless `link` is given too.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.update(link="probit").coef().round(2).tolist()
        [6.73, -2.26]
        """
        spec = self._model.spec
        if "family" in arguments and spec.link is not None:
            arguments.setdefault("link", None)
        if spec.start is not None and (formula or arguments.keys() & {"family", "link"}):
            arguments.setdefault("start", None)  # it was a guess for another model
        if "maxit" in arguments:
            whole_number("maxit", arguments["maxit"], 1)
        return super().update(formula, data, **arguments)

    def vif(self) -> pd.Series[float] | pd.DataFrame:
        """As `Fit.vif`, under the working weights.

        >>> lineal.glm("am ~ wt + hp", lineal.dataset("mtcars"), "binomial").vif().round(2).tolist()
        [2.44, 2.44]
        """
        model = self._model
        if reason := separation_in_words(model):
            raise LinealError(f"The variance inflation is infinite. {reason}")
        coef = np.nan_to_num(model.estimate.coef[:, 0])
        gram, solution, _ = Submodels.of(model).fit(np.arange(len(coef)), coef).information
        return inflation(model.design, Columns(gram, 0.0), solution)

    def _against(self, fits: Sequence[Comparing], test: str | None) -> AnovaTable:
        if len(fits) == 1:
            return self.anova(test=test)
        models = [fit._model for fit in fits if isinstance(fit._model, GlmModel)]
        formulas = [model.design.terms.text for model in models]
        counts = [model for model in models if isinstance(model, NegativeBinomialModel)]
        if len(counts) == len(models):
            check_choice("test", test, (None, "Chisq", "LRT"))
            title = "Likelihood ratio tests of Negative Binomial Models"
            return fits_table(deviance.likelihood_ratios(counts), formulas, title)
        check_choice("test", test, (None, "none", "Chisq", "LRT", "F"))
        return fits_table(deviance.nested(models, test), formulas, DEVIANCE)
