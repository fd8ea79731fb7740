"""Gathering a report's parts. `lineal.present.report` sets them on the page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lineal.core.model import Model
from lineal.errors import DataError, LinealError
from lineal.inference.covariance import classical
from lineal.inference.plotting.coefficients import intervals
from lineal.inference.plotting.diagnostics import Diagnostics, diagnostics
from lineal.inference.plotting.effects import effects
from lineal.inference.plotting.inputs import described, inputs_of
from lineal.learn.explain import topics_for
from lineal.model.comparing import Comparing
from lineal.model.learning import Learning
from lineal.present.report.page import Contents

_PANELS = 6
_INPUTS = 8  # columns shown for the row that is pointed at
_MOST_EXPLAINED = 500_000  # entries of X; the derivations read them dozens of times


def report_contents(model: Model) -> Contents:
    makers: dict[str, Callable[[], Any]] = {
        "diagnostics": lambda: _diagnostics(model),
        "effects": lambda: effects(model, None, 0.95, _PANELS),
        "intervals": lambda: intervals(classical(model), 0.95, None, False),
        "anova": Comparing(model).anova,
        "findings": lambda: Learning(model).check().to_html(heading=False),
    }
    parts, reasons = {}, {}
    for name, make in makers.items():
        try:
            parts[name] = make()
        except DataError:  # as when the data has changed: no page should be made of it
            raise
        except LinealError as error:
            reasons[name] = str(error)
    abridged = model.n * model.design.width > _MOST_EXPLAINED
    explanations = _explanations(replace(model, rows=None) if abridged else model)
    return Contents(model, **parts, explanations=explanations, abridged=abridged, reasons=reasons)


def _diagnostics(model: Model) -> Diagnostics:
    inputs = inputs_of(model, [0, *model.design.terms.predictors])[:_INPUTS]
    return diagnostics(model, range(1, 7), 3, described(model, inputs))


def _explanations(model: Model) -> list[tuple[str, str]]:
    """All but the chain of calls, which is about this computer and shows its folders."""
    pages = (Learning(model).explain(topic) for topic in topics_for(model) if topic != "source")
    return [(page.title, page.to_html(heading=False)) for page in pages]
