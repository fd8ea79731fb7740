"""The printed forms of a fit with fixed effects or instruments. Effects are counted, not listed."""

from __future__ import annotations

import textwrap

import numpy as np
import pandas as pd

from lineal.errors import LinealError, counted
from lineal.estimators.panel.glm_model import PanelGlmModel
from lineal.estimators.panel.model import PanelModel, WithinModel
from lineal.inference.panel.findings import PanelFindings
from lineal.inference.panel.instruments import endogenous_names, weakness
from lineal.present import escape
from lineal.present.glm_summary import GlmSummary, success_note
from lineal.present.numbers import format_general, format_number
from lineal.present.summary import Summary
from lineal.present.summary_text import call_lines, coefficient_parts, f_test_line, fit_parts
from lineal.present.tables import statistics_grid
from lineal.present.text import WIDTH, Grid, Part

_DIGITS = 4


def _wrapped(text: str, indent: str = "  ") -> list[str]:
    return textwrap.wrap(escape.terminal(text), WIDTH, subsequent_indent=indent)


def structure_lines(model: WithinModel) -> list[str]:
    """The effects with their numbers of levels, and what is instrumented by what."""
    terms, sizes = model.design.terms, model.panel_recipe.sizes
    effects = [f"{terms.variables[v].text} ({counted(sizes[v], 'level')})" for v in terms.effects]
    lines = _wrapped(f"Fixed effects: {', '.join(effects)}") if effects else []
    if isinstance(model, PanelModel) and (names := endogenous_names(model)):
        given = model.instruments
        shown = [*given[:8], *[f"{len(given) - 8:,} more"] * (len(given) > 8)]
        lines += _wrapped(f"Instrumented: {', '.join(names)}, by {', '.join(shown)}")
    return lines


def rows_lines(model: WithinModel) -> list[str]:
    missing, singletons, constant, separated = model.effects.dropped
    notes = {
        "deleted due to missingness": missing,
        "dropped for being alone in a level": singletons,
        "dropped in levels whose outcome never varies": constant,
        "dropped for separation": separated,
    }
    dropped = [
        f"  ({counted(count, 'observation')} {why})" for why, count in notes.items() if count
    ]
    return [f"Observations: {model.n:,}", *dropped]


def panel_parts(model: WithinModel) -> list[Part]:
    return [*fit_parts(model), *structure_lines(model), ""]


def _tests_grid(tests: pd.DataFrame) -> Grid:
    values, rows = tests.to_numpy(dtype=float).T, [str(label) for label in tests.index]
    headings = list(tests.columns)
    return statistics_grid(
        rows, headings, values, digits=_DIGITS, tests=(2,), absent=np.isnan(values), blank="NA"
    )


class PanelSummary(Summary):
    """The summary of a fit with fixed effects or instruments. F tests the slopes alone."""

    _found: PanelFindings

    def _parts(self) -> list[Part]:
        found = self._found
        model, good = found.model, found.goodness
        parts: list[Part] = ["", "Call:", *call_lines(model), "", *structure_lines(model), ""]
        parts += coefficient_parts(found)
        if found.iv_tests is not None:
            parts += ["", "Diagnostic tests:", _tests_grid(found.iv_tests)]
            parts += _wrapped(weakness(model, found.iv_tests) or "", "")
        sigma = format_number(float(f"{found.sigma:.{_DIGITS}g}"))
        r_squared, adjusted, within = (
            format_general(value, _DIGITS) for value in (*good[:2], found.within_r_squared)
        )
        return [
            *parts,
            "",
            *rows_lines(model),
            f"Residual standard error: {sigma} on {model.df_residual} degrees of freedom",
            f"R-squared: {r_squared},  adjusted: {adjusted}"
            + f",  within: {within}" * bool(model.effects.values),
            *([f_test_line(found)] if good.numdf else []),
            "",
        ]

    @property
    def within_r_squared(self) -> float:
        """The share that the regressors explain of what the effects leave; NaN without effects."""
        return self._found.within_r_squared

    @property
    def singletons(self) -> int:
        """The number of rows that were dropped for being alone in a level."""
        return self._found.model.effects.dropped.singletons


class PanelGlmSummary(GlmSummary):
    """The summary of a glm with fixed effects."""

    _model: PanelGlmModel

    def _parts(self) -> list[Part]:
        model = self._model
        deviance, dispersion = (format_general(x, 5) for x in (self.deviance, self.dispersion))
        return [
            *["", "Call:", *call_lines(model), *success_note(model), ""],
            *[*structure_lines(model), ""],
            *coefficient_parts(self._found),
            "",
            f"(Dispersion parameter for {self.family} family taken to be {dispersion.strip()})",
            "",
            *rows_lines(model),
            f"Residual deviance: {deviance.strip()} on {model.df_residual} degrees of freedom",
            "",
        ]

    @property
    def null_deviance(self) -> float:
        """Refused, since it could be with the effects or without."""
        raise LinealError('For the deviance of the effects alone, fit `update(". ~ 1")`.')
