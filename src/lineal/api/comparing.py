"""A fit's methods for comparing models and choosing terms.

They make many small matrix products, on which BLAS's threads would only wait for one another.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import pandas as pd

from lineal.api.base import FitBase
from lineal.blas import serial_blas
from lineal.errors import LinealError, check_choice, parameters_of, whole_number
from lineal.estimators import refitting
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference import selection
from lineal.inference.covariance.choice import choose_covariance, warn_of_classical
from lineal.inference.covariance.factored import Covariance
from lineal.inference.linear import collinearity, nested, single_terms, standardizing, stepwise
from lineal.inference.linear.anova import (
    anova_frame,
    hierarchical,
    marginal,
    marginal_tests,
    sequential,
)
from lineal.inference.linear.manova import manova_frame
from lineal.inference.term_tests import hierarchical_tests, wald_table
from lineal.present.comparing import (
    StepPrinter,
    changes_table,
    fits_table,
    responses_table,
    terms_table,
)
from lineal.present.tables import AnovaTable

Scope = Annotated[
    str | Sequence[str] | FitBase, 'A scope is a formula, such as "~ . + z", or a list of terms.'
]
SumsOfSquares = Annotated[int | str, "To compare fits, write `lineal.anova(fit1, fit2)`."]
Change = Annotated[str | None, 'Write it as in ". ~ . + z". For other data, write `data=`.']

_SUMS = {1: sequential, 2: hierarchical, 3: marginal}
_NUMERALS = {"I": 1, "II": 2, "III": 3}
_WALD_TESTS = "For Wald tests, use `anova(type=2)` or `linear_hypothesis`."


class Comparing(FitBase):
    def anova(
        self,
        type: SumsOfSquares = 1,
        *,
        test: str | None = None,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> AnovaTable:
        """The analysis of variance: for each term, F = (its sum of squares / its df) / sigma².

        Args:
            type: What a term is adjusted for. 1: the terms before it. 2: all others but those that
                contain it. 3: all others, as if every factor had sum contrasts.
                Types 2 and 3 are those of car's `Anova`; see Fox (2016), chapter 8.
            test: For a `cbind()` response, whose terms are tested against all its columns at once:
                `"Pillai"` (the default), `"Wilks"`, `"Hotelling-Lawley"` or `"Roy"`.
            vcov: With `cluster` and `lag`, other errors, as in `summary`. Under robust ones, types
                2 and 3 are Wald tests.

        >>> fit.anova().loc["dens", ["Df", "F value"]].round(2).tolist()
        [1.0, 636.98]
        """
        model = self._model
        type = checked_type(type)
        if model.n_responses > 1:
            if type > 1 or choose_covariance(model, vcov, cluster, lag).label is not None:
                raise LinealError(
                    "Several responses are tested by type 1 `anova`, with classical errors. "
                    "Put a term last to test it after the others, or fit each response on its own."
                )
            return responses_table(manova_frame(self._linear("anova"), test or "Pillai"))
        if test not in (None, "F"):
            raise LinealError(
                f"One response has only the F test, not {test!r:.80}. The multivariate tests are "
                "for a `cbind()` response."
            )
        if type == 2 and not model.design.spans:
            type = 3  # as car does: only the intercept is there to be tested
        if (table := self._wald_tests(type, vcov, cluster, lag)) is not None:
            return table
        model = self._linear("anova")
        with serial_blas:
            frame = anova_frame(model, _SUMS[type](model), type)
        return terms_table(frame, type, model.design.response_names[0])

    def drop1(
        self, scope: Scope | None = None, test: str | None = None, k: float = 2
    ) -> AnovaTable:
        """What leaving out each term would cost. `AIC` is n log(RSS / n) + k * coefficients.

        Args:
            scope: A formula or a list of the terms to try. By default, all that are not part of
                an interaction in the model.
            test: `"F"`, or `"Chisq"` for the likelihood ratio.
            k: The penalty for a coefficient; `log(n)` gives BIC.

        >>> fit.drop1()["AIC"].round(1).to_dict()
        {'<none>': 377.0, 'dens': 482.4}
        """
        model = self._for_selection("`drop1`", test, k)
        with serial_blas:
            frame = single_terms.drop1(model, _as_text(scope), test, k)
        return changes_table(frame, "deletions", model.design.terms.text)

    def add1(self, scope: Scope, test: str | None = None, k: float = 2) -> AnovaTable:
        """What adding each term would gain, from one pass over the data. See `drop1`.

        Args:
            scope: A list of terms; or a formula, such as `"~ .^2 + z"`, in which `.` is the model
                and an interaction is tried only if its parts are in the model already.

        >>> fit.add1("~ . + I(dens^2)", test="F")["Pr(>F)"].round(4).iloc[1].item()
        0.0027
        """
        model = self._for_selection("`add1`", test, k)
        with serial_blas:
            frame = single_terms.add1(model, _as_text(scope), test, k, self._caller())
        return changes_table(frame, "additions", model.design.terms.text)

    def step(
        self,
        scope: Scope | Mapping[str, Scope | None] | None = None,
        direction: str | None = None,
        k: float = 2,
        trace: bool = False,
        steps: int = 1000,
    ) -> Self:
        """Drop or add one term at a time while that lowers n log(RSS / n) + k * coefficients.

        The chosen fit's p-values and intervals take no account of the search, so they overstate
        the evidence. See Venables and Ripley (2002), section 6.8.

        Args:
            scope: The largest model, as a fit or a formula in which `.` is this one; or
                `{"lower": ..., "upper": ...}`, where the terms of `lower` always stay.
            direction: `"both"`, `"backward"` or `"forward"`. By default both, or backward if
                there is no `scope`.
            k: 2 for AIC, `log(n)` for BIC.
            trace: Print each step as R does.
            steps: The most changes to make.

        >>> list(fit.step({"lower": "~ dens", "upper": "~ dens + I(dens^2)"}).coef().index)
        ['(Intercept)', 'dens', 'I(dens^2)']
        """
        model = self._for_selection("`step`", None, k)
        check_choice("direction", direction, selection.DIRECTIONS)
        steps = whole_number("steps", steps, 0)
        printer = StepPrinter() if trace else None
        with serial_blas:
            chosen = stepwise.step(
                model, _as_text(scope), direction, k, steps, printer, self._caller()
            )
        return type(self)(chosen)

    def update(self, formula: Change = None, data: Any = None, **arguments: Any) -> Self:
        """Fit again with a changed formula, other data, or other arguments of `lineal.lm`.

        In `formula`, a `.` stands for what was on that side. `weights=None` takes weights away.

        >>> fit.update("log(.) ~ . + I(dens^2)", subset="dens > 30").nobs()
        30
        """
        known = parameters_of(self._model.spec.entry_point)
        arguments = {name: known.checked(name, x) for name, x in arguments.items()}
        return type(self)(refitting.update(self._model, formula, data, arguments, self._caller()))

    def vif(self) -> pd.Series[float] | pd.DataFrame:
        """Variance inflation factors: 1 / (1 - R²) for each column on the others.

        If a term has several columns, the result is a table of the generalised factors of Fox
        and Monette (1992), whose last column is on the scale of a standard error.

        >>> fit.update(". ~ . + I(dens^2)").vif().round(1).tolist()
        [55.0, 55.0]
        """
        return collinearity.vif(self._linear("vif"))

    def standardize(self) -> Self:
        """The fit on variables less their means, over their standard deviations.

        These are taken over the fit's rows, with its weights. Factors, and bases such as
        `poly(x, 2)`, stay as they are; interactions multiply the standardised variables.
        In simple regression the slope is the correlation.

        >>> fit.standardize().coef().round(4)["scale(dens)"].item()
        0.9743
        """
        self._model.require_one_response("`standardize`")
        return type(self)(standardizing.standardize(self._linear("standardize")))

    def _wald_tests(self, type: int, vcov: Any, cluster: Any, lag: int | None) -> AnovaTable | None:
        """What `anova` gives under robust errors; None if they are classical."""
        model = self._model
        if type == 1 and vcov is None and cluster is None and lag is None:
            warn_of_classical(model, "Type 1 `anova`", _WALD_TESTS)
            return None
        covariance = choose_covariance(model, vcov, cluster, lag)
        if covariance.label is None:
            return None
        if type == 1:
            raise LinealError(f"Type 1 `anova` has only classical errors. {_WALD_TESTS}")
        return wald_anova(covariance, type)

    def _for_selection(self, what: str, test: str | None, k: float) -> LinearModel:
        self._check_selection(what, test, single_terms.TESTS, k)
        return self._linear(what.strip("`"))

    def _check_selection(self, what: str, test: str | None, tests: Sequence[Any], k: float) -> None:
        self._model.require_one_response(what)
        check_choice("test", test, tests)
        if not 0 <= k < math.inf:
            raise LinealError(f"`k` must be a number, 0 or more, not {k!r:.80}.")
        if what != "`step`":
            warn_of_classical(self._model, what, _WALD_TESTS)

    def _against(self, fits: Sequence[Comparing], test: str | None) -> AnovaTable:
        """`lineal.anova` of fits of this one's kind."""
        if len(fits) == 1:
            return self.anova(test=test)
        if test not in (None, "F"):
            raise LinealError(f'Linear fits are compared by `test="F"` only, not {test!r:.80}.')
        models = [fit._linear("anova") for fit in fits]
        for model in models:
            model.require_one_response("An analysis of variance")
        with serial_blas:
            frame = nested.nested_frame(models)
        return fits_table(frame, [model.design.terms.text for model in models])


def checked_type(type: int | str) -> int:
    type = _NUMERALS.get(type, type) if isinstance(type, str) else type
    check_choice("type", type, _SUMS)
    return int(type)


def wald_anova(covariance: Covariance, type: int) -> AnovaTable:
    model = covariance.model
    with serial_blas:
        frame = wald_table(covariance, (hierarchical_tests if type == 2 else marginal_tests)(model))
    table = terms_table(frame, type, model.design.response_names[0])
    table.heading = [
        *table.heading,
        f"Wald tests, with standard errors: {covariance.label or 'classical'}",
    ]
    table.attrs.update(covariance.attrs)
    return table


def _as_text(scope: object) -> object:
    """A fit in a scope stands for its formula, as in R."""
    if isinstance(scope, Mapping):
        return {key: _as_text(limit) for key, limit in scope.items()}
    return scope._model.design.terms.text if isinstance(scope, FitBase) else scope


def anova(*fits: Comparing | Sequence[Comparing], test: str | None = None) -> AnovaTable:
    """Test each fit against the one before it: F = (change in RSS / change in df) / sigma².

    sigma is that of the largest fit. The fits must have the same response, rows and weights, and
    of two that are tested one must be a special case of the other, whatever its terms are called.

    Fits by `glm` are compared by their deviances: `test` is `"Chisq"`, or by default `"F"` if the
    dispersion is estimated. Those by `glm_nb` are compared by their likelihoods.

    >>> lineal.anova(fit, lineal.lm("hardness ~ poly(dens, 2)", janka))["F"].round(2).iloc[1].item()
    10.55
    """
    given = [fit for each in fits for fit in (each if isinstance(each, Sequence) else [each])]
    if not given:
        raise LinealError("`anova` takes fits, as in `lineal.anova(fit1, fit2)`.")
    first, *others = dict.fromkeys(fit._model.spec.function for fit in given)
    if others and any(fit._model.spec.family for fit in given):
        raise LinealError(
            f"A fit by `{first}` cannot be tested against one by `{others[0]}`. "
            "Fit both the same way, or compare their `aic()`."
        )
    table = given[0]._against(given, test)
    if len(given) > 1:
        robust = next((fit for fit in given if fit._model.spec.errors), given[0])
        what = "The test between fits" if robust._model.spec.family else "The F test between fits"
        warn_of_classical(robust._model, what, _WALD_TESTS)
    return table
