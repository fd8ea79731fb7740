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
import numpy as np
import pandas as pd

from lineal.core.model import Model
from lineal.errors import printable
from lineal.inference.covariance import classical
from lineal.inference.estimates import coefficient_table, confidence_limits, goodness
from lineal.inference.plotting.coefficients import Intervals
from lineal.inference.plotting.diagnostics import Diagnostics
from lineal.inference.plotting.effects import Effects
from lineal.present.numbers import format_p_value
from lineal.present.plots.coefficients import plot_coefficients, size_for
from lineal.present.plots.diagnostics import PLOTS
from lineal.present.plots.effects import plot_effect, value_texts
from lineal.present.plots.style import number, shown
from lineal.present.report.figures import Picture, picture

_MOST_TABLE_ROWS = 200
_MOST_LINKED_ROWS = 2000  # in the plots of the fit; the diagnostics are always linked
_MEASURES = {
    "fitted": "fitted",
    "residual": "residual",
    "standardized": "standardized",
    "leverage": "leverage",
    "cook": "Cook's distance",
}


@dataclass
class Contents:
    """A part that the fit cannot give is None, and `reasons` says why, under the same name."""

    model: Model
    effects: Effects | None = None
    intervals: Intervals | None = None
    diagnostics: Diagnostics | None = None
    anova: pd.DataFrame | None = None
    #: HTML in which the user's names are already escaped; explanations each have a title.
    findings: str | None = None
    explanations: Sequence[tuple[str, str]] = ()
    abridged: bool = False  # whether the explanations did without the rows
    reasons: Mapping[str, str] = field(default_factory=dict)


def render(contents: Contents) -> str:
    model, script = contents.model, _asset("report.js")
    fit, diagnostics = _fit_pictures(contents), _diagnostic_pictures(contents.diagnostics)
    table = np.vstack(
        [coefficient_table(classical(model)), confidence_limits(classical(model), 0.95)]
    )
    coefficients = zip(model.design.names, table.T[:_MOST_TABLE_ROWS].tolist(), strict=False)
    return _template().render(
        contents=contents,
        model=model,
        design=model.design,
        goodness=goodness(model),
        coefficients=list(coefficients),
        coefficient_picture=_coefficient_picture(contents.intervals),
        fit_pictures=fit,
        diagnostic_pictures=diagnostics,
        anova=None if contents.anova is None else _last_kept(contents.anova),
        rows=_rows(contents.diagnostics),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _fit_pictures(contents: Contents) -> list[Picture]:
    model, panels = contents.model, contents.effects.panels if contents.effects else []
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


def _last_kept(anova: pd.DataFrame) -> dict[str, Any]:
    """The first rows of the table, and its row for the residuals."""
    rows = list(zip(anova.index, anova.to_numpy(dtype=float).tolist(), strict=True))
    hidden = max(0, len(rows) - _MOST_TABLE_ROWS)
    return {"rows": rows[: len(rows) - hidden - 1] + rows[-1:], "hidden": hidden}


def _rows(found: Diagnostics | None) -> dict[str, Any]:
    """What is shown of the row that is pointed at, as a list of texts for each heading."""
    if found is None:
        return {"labels": [], "headings": [], "columns": []}
    data = [value_texts(each, values.tolist(), 6) for each, values in found.inputs]
    measures = [[_number(value) for value in found.rows[key].tolist()] for key in _MEASURES]
    return {
        "labels": [shown(label) for label in found.clouds[1].labels.tolist()],
        "headings": [shown(each.name, 24) for each, _ in found.inputs] + list(_MEASURES.values()),
        "columns": data + measures,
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
        "name": printable,
        "short": shown,
        "number": _number,
        "count": "{:,.0f}".format,
        "p": lambda value: format_p_value(value, 3) if value == value else "–",
    }
    return environment.from_string(_asset("report.html"))
