"""The report's contents, set into its template."""

from __future__ import annotations

import base64
import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd

from lineal.estimators.panel.model import WithinModel
from lineal.inference.estimates import Findings
from lineal.inference.glm.ratios import multiplied, ratio_name
from lineal.plots.coefficients import plot_coefficients, size_for
from lineal.plots.diagnostics import PLOTS
from lineal.plots.fitted import plot_effect, value_texts
from lineal.plots.points.binned_residuals import Binned
from lineal.plots.points.coefficient_intervals import Intervals
from lineal.plots.points.diagnostic_points import Diagnostics
from lineal.plots.points.fitted_curves import Effects
from lineal.plots.points.simple_effects import SimpleEffects
from lineal.plots.points.survey import POSITION
from lineal.plots.residuals import plot_bins
from lineal.plots.style import number, shown
from lineal.present import html_tables
from lineal.present.report import tables
from lineal.present.report.figures import Picture, picture
from lineal.present.report.heading import heading
from lineal.present.report.rows import RowNames

_MOST_LINKED_ROWS = 2000  # in the plots of the fit; the diagnostics are always linked
_MEASURES = {
    "fitted": "fitted",
    "residual": "residual",
    "standardized": "standardized",
    "leverage": "leverage",
    "cook": "Cook's distance",
}
_GLM_MEASURES = _MEASURES | {"residual": "Pearson residual"}


@dataclass
class Contents:
    """A part that the fit cannot give is None, and `reasons` says why, under the same name.

    One that no fit of its kind has is None without a reason, and its section is left out.
    """

    found: Findings
    row_names: RowNames
    simple_effects: Sequence[SimpleEffects] = ()
    effects: Effects | None = None
    intervals: Intervals | None = None
    diagnostics: Diagnostics | None = None
    binned: Sequence[Binned] = ()
    anova: pd.DataFrame | None = None
    iv_tests: pd.DataFrame | None = None
    #: HTML in which the user's names are already escaped; explanations each have a title.
    findings: str | None = None
    explanations: Sequence[tuple[str, str]] = ()
    abridged: bool = False  # whether the explanations did without the rows
    reasons: Mapping[str, str] = field(default_factory=dict)


def render(contents: Contents) -> str:
    model, script = contents.found.model, _asset("report.js")
    names, found, findings = contents.row_names, contents.diagnostics, contents.findings
    if found is not None:
        if findings is not None:
            labels = found.clouds[1].labels.tolist()
            findings = names.linked(findings, labels, found.rows[POSITION].tolist())
        found = names.renumbered(found)
    coefficients = tables.coefficients(model)
    return _template().render(
        contents=contents,
        model=model,
        design=model.design,
        has_bar=isinstance(model, WithinModel),
        head=heading(contents.found),
        errors=contents.found.covariance.label,
        ratio=ratio_name(model) if model.spec.family else None,
        multiplied=multiplied(model),
        table=coefficients,
        coefficients=coefficients.T.tolist(),
        coefficients_html=tables.coefficients_html(model, coefficients),
        findings=findings,
        tables=tables,
        coefficient_picture=_coefficient_picture(contents.intervals),
        fit_pictures=_fit_pictures(contents),
        diagnostic_pictures=_diagnostic_pictures(found),
        binned_pictures=[picture(partial(plot_bins, panel=each)) for each in contents.binned],
        rows=_rows(found, names),
        style=html_tables.STYLE + _asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _fit_pictures(contents: Contents) -> list[Picture]:
    model, panels = contents.found.model, contents.effects.panels if contents.effects else []
    linked = model.n <= _MOST_LINKED_ROWS
    return [
        picture(
            partial(plot_effect, model=model, effect=effect),
            effect.cloud if linked else None,
            (4.5, 4.2) if len(panels) > 1 else (5.0, 4.2),
        )
        for effect in panels
    ]


def _diagnostic_pictures(found: Diagnostics | None) -> list[Picture]:
    clouds = found.clouds if found else {}
    return [
        picture(partial(PLOTS[which], found=found), cloud)  # type: ignore[call-arg]
        for which, cloud in clouds.items()
        if cloud.count
    ]


def _coefficient_picture(intervals: Intervals | None) -> Picture | None:
    if intervals is None or len(intervals.names) < 2:
        return None
    size = 4.5, size_for(intervals)[1]
    return picture(partial(plot_coefficients, intervals, "Estimates"), size=size)


def _rows(found: Diagnostics | None, names: RowNames) -> dict[str, Any]:
    """What is shown of the row that is pointed at, as a list of texts for each heading."""
    if found is None:
        return {"headings": [], "columns": []}
    data = [value_texts(each, values.tolist(), 6) for each, values in found.inputs]
    measures = [[_number(value) for value in found.rows[key].tolist()] for key in _MEASURES]
    labels = [shown(label) for label in found.clouds[1].labels.tolist()]
    own = {} if names.by_location else {"row": labels}
    if names.locations:
        own["in the file"] = list(map(names.place, found.rows[POSITION].tolist()))
    headings = [shown(each.name, 24) for each, _ in found.inputs]
    return {
        "headings": [*own, *headings, *(_GLM_MEASURES if found.is_glm else _MEASURES).values()],
        "columns": [*own.values(), *data, *measures],
    }


def _number(value: float, digits: int = 4) -> str:
    return number(value, digits) if math.isfinite(value) else "–"


def _asset(name: str) -> str:
    return (files("lineal.present.report") / name).read_text(encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {
        "short": shown,
        "number": _number,
        "exp": lambda value: math.exp(min(value, 700)),
        "count": "{:,.0f}".format,
    }
    return environment.from_string(_asset("report.html"))
