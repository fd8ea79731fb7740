"""A glm, its summary and its display, worded as R words them."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable

import pandas as pd

from lineal.errors import LinealError, quoted
from lineal.estimators.glm.cautions import separation_in_words
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.negative_binomial import NegativeBinomialModel
from lineal.estimators.glm.submodels import df_null, null_deviance
from lineal.inference.estimates import Findings, information_criterion
from lineal.present import escape
from lineal.present.numbers import format_fixed, format_number, format_numbers
from lineal.present.summary import Coefficients
from lineal.present.summary_text import (
    call_lines,
    coefficient_parts,
    display_opening,
    missing_note,
)
from lineal.present.text import WIDTH, Part, Printed, Vector, code_lines


def family_title(model: GlmModel) -> str:
    theta = model.family.theta
    return (
        f"Negative Binomial({format_number(round(theta, 4), 15)})" if theta else model.family.name
    )


def glm_parts(model: GlmModel) -> list[Part]:
    """R's `print(fit)`."""
    first, *rest = code_lines(escape.terminal(model.spec.echo()))
    cells = format_numbers(model.estimate.coef[:, 0].tolist(), 4, "NA")
    table: list[Part] = ["Coefficients:", Vector(model.design.names, cells, gap=2)]
    null, aic, lacking = _from_rows(model)
    shown = [_signif(x, 4) for x in (null, model.estimate.deviance, aic)]
    return [
        *["", f"Call:  {first}", *rest, *success_note(model), ""],
        *(table if cells else ["No coefficients", ""]),
        "",
        f"Degrees of Freedom: {df_null(model)} Total (i.e. Null);  {model.df_residual} Residual",
        *missing_note(model),
        f"Null Deviance:\t    {shown[0]} ",
        f"Residual Deviance: {shown[1]} \tAIC: {shown[2]}",
        *_notes(model, lacking),
    ]


def _signif(value: float, digits: int) -> str:
    return format_numbers([float(f"{value:.{digits}g}")], nan="NA")[0]


def _from_rows(model: GlmModel) -> tuple[float, float, str | None]:
    """The null deviance and the AIC; and why not, if the rows that they need are gone."""
    lacking = None

    def attempt(measure: Callable[[], float]) -> float:
        nonlocal lacking
        try:
            return measure()
        except (LinealError, OSError) as error:  # the rest still holds
            lacking = f"What is NA could not be computed. {error}"
            return math.nan

    null = attempt(lambda: null_deviance(model))
    return null, attempt(lambda: information_criterion(model, 2)), lacking


def success_note(model: GlmModel) -> list[str]:
    """Which level counts as success. R leaves its reader to find out."""
    if model.outcomes is None:
        return []
    failure, *others = model.outcomes.names
    level = quoted(others[0]) if len(others) == 1 else f"not {quoted(failure)}"
    response = quoted(model.design.response_names[0])
    return [escape.terminal(f"(Modelling the probability that {response} is {level})")]


def _notes(model: GlmModel, lacking: str | None) -> list[str]:
    notes = [escape.terminal(x) for x in (separation_in_words(model), lacking) if x]
    return [line for note in notes for line in ("", *textwrap.wrap(note, WIDTH))]


class GlmSummary(Coefficients):
    """R's `summary` of a glm. Each part is computed when first asked for."""

    def __init__(self, found: Findings, model: GlmModel) -> None:
        self._found, self._model = found, model

    def _parts(self) -> list[Part]:
        model = self._model
        null, aic, lacking = _from_rows(model)
        deviances = format_numbers([null, self.deviance], 5, "NA")
        dfs = format_numbers([self.df_null, self.df_residual], 15)
        dispersion = format_number(self.dispersion)
        return [
            *["", "Call:", *call_lines(model), *success_note(model), ""],
            *coefficient_parts(self._found),
            *_notes(model, lacking),
            "",
            f"(Dispersion parameter for {family_title(model)} family taken to be {dispersion})",
            "",
            f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
            f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
            *missing_note(model),
            f"AIC: {format_numbers([aic], 5, 'NA')[0]}",
            "",
            f"Number of Fisher Scoring iterations: {self.iter}",
            "",
            *(self._theta_lines(aic) if isinstance(model, NegativeBinomialModel) else ()),
        ]

    def _theta_lines(self, aic: float) -> list[str]:
        if math.isinf(self.theta):
            return ["Theta is infinite: the counts vary no more than Poisson counts do.", ""]
        error = self.se_theta
        decimals = max(0, 2 - math.floor(math.log10(error))) if error > 0 else 3
        twice = 2 * self._model.parameters - aic
        return [
            "",
            f"              Theta:  {format_fixed(self.theta, decimals)} ",
            f"          Std. Err.:  {format_fixed(error, decimals)} ",
            "",
            f" 2 x log-likelihood:  {format_fixed(twice, decimals)} ",
        ]

    def _counts(self) -> NegativeBinomialModel:
        if not isinstance(self._model, NegativeBinomialModel):
            raise AttributeError("Only a fit by `lineal.glm_nb` has a theta.")
        return self._model

    @property
    def theta(self) -> float:
        """Of a fit by `glm_nb`, whose variance is mu + mu² / theta."""
        return self._counts().theta

    @property
    def se_theta(self) -> float:
        """Theta's standard error, from the likelihood's curvature at the fitted means."""
        return self._counts().theta_error

    @property
    def family(self) -> str:
        """The family's name."""
        return self._model.family.name

    @property
    def link(self) -> str:
        """The link's name."""
        return self._model.link.name

    @property
    def dispersion(self) -> float:
        """1 if the family fixes it; else Pearson's statistic over the residual df."""
        return self._model.dispersion

    @property
    def deviance(self) -> float:
        """Twice the log-likelihood that the fit loses against a perfect one."""
        return self._model.estimate.deviance

    @property
    def df_residual(self) -> int:
        """Observations less the rank."""
        return self._model.df_residual

    @property
    def null_deviance(self) -> float:
        """The deviance of the intercept alone, or of nothing if there is none. An offset stays."""
        return null_deviance(self._model)

    @property
    def df_null(self) -> int:
        """Observations, less one for an intercept."""
        return df_null(self._model)

    @property
    def aic(self) -> float:
        """NaN for a quasi family, which has no likelihood."""
        return information_criterion(self._model, 2)

    @property
    def iter(self) -> int:
        """The steps that the fit took."""
        return self._model.iterations

    @property
    def cov_scaled(self) -> pd.DataFrame:
        """`cov_unscaled` times the dispersion."""
        return self.cov_unscaled * self.dispersion


class GlmDisplay(Printed):
    """`display(fit)` of R's package arm."""

    def __init__(self, found: Findings, model: GlmModel, digits: int) -> None:
        self._found, self._model, self._digits = found, model, digits

    def _parts(self) -> list[Part]:
        model = self._model
        (null, _, lacking), deviance = _from_rows(model), model.estimate.deviance
        left, whole, gain = (format_fixed(x, 1) for x in (deviance, null, null - deviance))
        lines = [
            f"  n = {model.n}, k = {model.rank}",
            f"  residual deviance = {left}, null deviance = {whole} (difference = {gain})",
        ]
        if model.family.estimates_dispersion:
            lines.append(f"  overdispersion parameter = {format_fixed(model.dispersion, 1)}")
        if model.family.name == "gaussian":
            sigma = format_fixed(model.sigma, self._digits)
            lines.append(f"  residual sd is sqrt(overdispersion) = {sigma}")
        opening = display_opening(self._found, self._digits)
        return [*opening, *lines, *success_note(model), *_notes(model, lacking)]
