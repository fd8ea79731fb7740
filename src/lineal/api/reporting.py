"""Gathering a report's parts. `lineal.present.report` sets them on the page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lineal.api.learning import Learning
from lineal.errors import DataError, LinealError
from lineal.estimators.model import Model
from lineal.estimators.panel.model import WithinModel
from lineal.files.locating import locate
from lineal.files.scanning import files_of
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.glm.ratios import ratio_name
from lineal.learn.explain import topics_for
from lineal.learn.findings import Checkup
from lineal.plots.points.binned_residuals import Binned, binned
from lineal.plots.points.coefficient_intervals import intervals
from lineal.plots.points.diagnostic_points import Diagnostics, diagnostics, has_two_outcomes
from lineal.plots.points.fitted_curves import effects
from lineal.plots.points.inputs import described, inputs_of
from lineal.plots.points.simple_effects import SimpleEffects, simple_effects
from lineal.plots.points.survey import POSITION
from lineal.present.report.page import Contents
from lineal.present.report.rows import RowNames

_PANELS = 6
_INPUTS = 8  # columns shown for the row that is pointed at
_MOST_EXPLAINED = 500_000  # entries of X; the derivations read them dozens of times


def report_contents(fit: Any) -> Contents:
    """Each part stands for a method, and is left out for a kind of fit that lacks it."""
    model = fit._model
    ratios = model.spec.family is not None and ratio_name(model) is not None
    makers: dict[str, tuple[str, Callable[[], Any]]] = {
        "diagnostics": ("plot", lambda: _diagnostics(model)),
        "binned": ("plot_binned", lambda: _binned(model)),
        "effects": ("plot_fit", lambda: effects(model, None, 0.95, _PANELS)),
        "intervals": (
            "plot_coef",
            lambda: intervals(choose_covariance(model), 0.95, None, False, ratios),
        ),
        "anova": ("anova", lambda: _anova(fit)),
        "iv_tests": (
            "iv_tests",
            lambda: None if model.design.terms.instruments is None else fit.iv_tests(),
        ),
        "findings": ("check", fit.check),
        "simple_effects": ("emmeans", lambda: _simple_effects(model)),
    }
    parts, reasons = {}, {}
    offered = dir(fit)
    for name, (method, make) in makers.items():
        try:
            if method in offered:
                parts[name] = make()
        except DataError:  # as when the data has changed: no page should be made of it
            raise
        except LinealError as error:
            reasons[name] = str(error)
    checkup = parts.get("findings")
    parts["row_names"] = _row_names(model, parts.get("diagnostics"), checkup)
    parts["findings"] = None if checkup is None else checkup.to_html(heading=False)
    abridged = model.n * model.design.width > _MOST_EXPLAINED
    explanations = (
        _explanations(replace(model, rows=None) if abridged else model)
        if not isinstance(model, WithinModel)
        else []
    )
    return Contents(
        fit.summary()._found, **parts, explanations=explanations, abridged=abridged, reasons=reasons
    )


def _binned(model: Model) -> list[Binned]:
    return binned(model, None, None)[0] if has_two_outcomes(model) else []


def _anova(fit: Any) -> Any:
    if fit._model.spec.errors is not None and not isinstance(fit._model, WithinModel):
        raise LinealError(
            "Terms can be tested in sequence only under classical errors. "
            "`anova(type=2)` gives Wald tests under this fit's own."
        )
    return fit.anova()


def _diagnostics(model: Model) -> Diagnostics:
    inputs = inputs_of(model, [0, *model.design.terms.predictors])[:_INPUTS]
    return diagnostics(model, range(1, 7), 3, described(model, inputs))


def _simple_effects(model: Model) -> list[SimpleEffects]:
    terms = model.design.terms
    if all(len(term) < 2 for term in terms.terms):
        return []
    return simple_effects(model, described(model, inputs_of(model, terms.predictors)))


def _row_names(model: Model, found: Diagnostics | None, checkup: Checkup | None) -> RowNames:
    if found is None or files_of(model.source) is None:
        return RowNames({}, True)
    source, positions = model.source, found.rows[POSITION].tolist()
    labelled = source.index is not None or bool(source.label_columns)
    if checkup is not None and not labelled:  # a finding may name a row that is not drawn
        positions += [row for finding in checkup.findings for row in finding.rows]
    return RowNames(locate(source, positions), labelled)


def _explanations(model: Model) -> list[tuple[str, str]]:
    """All but the chain of calls, which is about this computer and shows its folders."""
    pages = (Learning(model).explain(topic) for topic in topics_for(model) if topic != "source")
    return [(page.title, page.to_html(heading=False)) for page in pages]
