"""What `aov` returns: a linear fit that prints as an analysis of variance, or strata."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lineal.api.fit import Fit
from lineal.blas import serial_blas
from lineal.design.design import INTERCEPT
from lineal.errors import LinealError
from lineal.estimators.least_squares import error_terms
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.linear.strata import single_stratum, strata
from lineal.present import escape
from lineal.present.aov import AovTable, Tables, stratum_parts, stratum_summary
from lineal.present.numbers import format_numbers
from lineal.present.summary_text import call_lines, missing_note, response_titles
from lineal.present.text import Part, Printed, Vector, as_html, as_text, code_lines


class AovFit(Fit):
    """A linear fit that prints as an analysis of variance. It has all of `Fit`'s methods."""

    _model: LinearModel

    def _parts(self) -> list[Part]:
        model = self._model
        first, *rest = call_lines(model)
        body = stratum_parts(single_stratum(model), response_titles(model))
        return ["Call:", f"   {first}", *rest, "", *body, *_missing(model)]

    def __repr__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return as_html(self._parts())

    def summary(self) -> Any:  # type: ignore[override]
        """The F test of each term after those before it, as a DataFrame.

        >>> lineal.aov("weight ~ group", lineal.dataset("PlantGrowth")).summary()["Df"].tolist()
        [2.0, 27.0]
        """
        model = self._model
        margin = len(INTERCEPT) * model.design.intercept  # R leaves room for it
        table = stratum_summary(single_stratum(model), response_titles(model), margin)
        if isinstance(table, AovTable):
            table.notes = _missing(model)
        return table

    def summary_lm(self, vcov: Any = None, cluster: Any = None, lag: int | None = None) -> Any:
        """The coefficients' t tests, as `Fit.summary` gives them.

        >>> round(lineal.aov("weight ~ group", lineal.dataset("PlantGrowth")).summary_lm().sigma, 3)
        0.623
        """
        return super().summary(vcov, cluster, lag)


class Strata(Printed):
    """An analysis of variance with `Error()`. It has no single set of coefficients or residuals."""

    def __init__(self, fits: error_terms.ErrorFits) -> None:
        model = fits.model
        with serial_blas:
            self._strata = strata(*fits)
        self._responses, self._missing = response_titles(model), _missing(model)
        self._opening: list[Part] = ["", "Call:", *code_lines(escape.terminal(model.spec.echo()))]
        if model.design.intercept:
            mean = fits.errors[0].estimate.coef[0]
            cells = format_numbers(mean)
            several: list[Part] = ["Grand Means:", Vector(self._responses, cells)]
            self._opening += ["", *(several if len(cells) > 1 else [f"Grand Mean: {cells[0]}"])]

    def _parts(self) -> list[Part]:
        parts: list[Part] = [*self._opening]
        for count, (name, stratum) in enumerate(self._strata.items(), 1):
            parts += ["", f"Stratum {count}: {escape.terminal(name)}", ""]
            parts += stratum_parts(stratum, self._responses)
        return [*parts, *self._missing]

    def summary(self) -> Tables:
        """Each stratum's F tests; `summary()["Within"]` is one of the tables.

        >>> list(lineal.aov("yield ~ N + Error(block)", lineal.dataset("npk")).summary())
        ['block', 'Within']
        """
        return Tables({k: stratum_summary(x, self._responses) for k, x in self._strata.items()})

    if not TYPE_CHECKING:  # which would take this to mean that every attribute exists

        def __getattr__(self, name):
            if name.startswith("_") or not hasattr(Fit, name):
                raise AttributeError(f"An analysis by strata has no attribute {name!r}.")

            def refuse(*_, **__):
                raise LinealError(
                    f"`{name}` needs a fit with one error term, and this has strata: it offers "
                    "`summary()`, and `pickle` can keep it. For what varies within the blocks, fit "
                    'them as a term, as in `aov("y ~ block + a", data)`.'
                )

            return refuse


def _missing(model: LinearModel) -> tuple[str, ...]:
    return tuple(line.strip(" ()") for line in missing_note(model))
