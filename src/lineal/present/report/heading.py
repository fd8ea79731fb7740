"""What the top of a report says of each kind of model."""

from __future__ import annotations

import math
from typing import NamedTuple

from lineal.estimators.glm.model import GlmModel, event_name
from lineal.estimators.glm.submodels import df_null, null_deviance
from lineal.estimators.model import Model
from lineal.estimators.panel.model import WithinModel
from lineal.inference.estimates import Findings, information_criterion
from lineal.inference.linear.goodness import Goodness, LinearFindings
from lineal.inference.panel.findings import PanelFindings
from lineal.plots.style import number, shown
from lineal.present.glm_summary import family_title
from lineal.present.report.tables import p_value


class Heading(NamedTuple):
    kind: str
    measures: dict[str, str]
    goodness: Goodness | None = None  # of least squares
    explained: float = math.nan  # a glm's share of the null deviance
    event: str | None = None  # what a binomial model gives the probability of


def heading(found: Findings) -> Heading:
    model = found.model
    head = _linear(found) if isinstance(found, LinearFindings) else _generalised(model)
    if isinstance(model, WithinModel) and model.effects.values:
        counts = {
            f"Levels of {shown(k, 20)}": f"{len(v):,}" for k, v in model.fixed_effects().items()
        }
        return head._replace(
            kind=f"{head.kind}, with fixed effects", measures=head.measures | counts
        )
    return head


def _texts(values: dict[str, float]) -> dict[str, str]:
    return {name: number(value) for name, value in values.items() if math.isfinite(value)}


def _linear(found: LinearFindings) -> Heading:
    model, good = found.model, found.goodness
    values = {"R²": good.r_squared, "Adjusted R²": good.adj_r_squared}
    if isinstance(found, PanelFindings):
        values["Within R²"] = found.within_r_squared
    measures = _texts(values | {"Residual s.e.": model.sigma})
    if good.numdf and math.isfinite(good.f):
        measures |= {
            f"F({good.numdf}, {good.dendf})": number(good.f),
            "p-value": p_value(good.p_value),
        }
    kind = "linear model" if model.design.terms.instruments is None else "two-stage least squares"
    return Heading(f"{'weighted ' * model.is_weighted}{kind}".capitalize(), measures, good)


def _generalised(model: Model) -> Heading:
    assert isinstance(model, GlmModel)
    deviance, values, null = model.estimate.deviance, {}, math.nan
    if model.rows is not None:
        if not isinstance(model, WithinModel):  # whose intercept is among the effects
            null = null_deviance(model)
            values = {f"Null deviance, {df_null(model):,} df": null}
        values["AIC"] = information_criterion(model, 2)
    if model.family.estimates_dispersion:
        values["Dispersion"] = model.dispersion
    return Heading(
        f"Generalised linear model: {family_title(model)}, {model.link.name} link",
        _texts({f"Deviance, {model.df_residual:,} df": deviance} | values),
        explained=1 - deviance / (null or math.nan),
        event=event_name(model) if model.family.is_binomial else None,
    )
