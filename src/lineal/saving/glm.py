"""The detail of a saved glm: its family, and what its summary would need the rows for."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lineal.estimators.estimate import Estimate
from lineal.estimators.glm.families import FAMILIES, negative_binomial
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.negative_binomial import NegativeBinomialModel
from lineal.estimators.glm.response import Outcomes
from lineal.estimators.glm.separation import Separation
from lineal.estimators.glm.submodels import null_deviance
from lineal.estimators.links import LINKS
from lineal.estimators.panel.glm_model import PanelGlmModel
from lineal.saving.envelope import Json, build, values_of
from lineal.saving.panels import read_effects, write_effects

_CALL = "family link start maxit"
_OUTCOMES = "labels names"
_SEPARATION = "directions rows limits aliased enough"


def write(model: GlmModel) -> Json:
    start = model.spec.start
    if isinstance(model, PanelGlmModel):
        own = write_effects(model)
    else:
        own = {"null_deviance": null_deviance(model)}
    return own | {
        "asked": values_of(model.spec, _CALL)
        | {"start": None if start is None else np.asarray(start, dtype=float)},
        "family": model.family.name,
        "theta": model.family.theta,
        "theta_error": model.theta_error if isinstance(model, NegativeBinomialModel) else None,
        "link": model.link.name,
        "outcomes": model.outcomes and values_of(model.outcomes, _OUTCOMES),
        "separation": model.separation and values_of(model.separation, _SEPARATION),
        "pearson": model.pearson,
        "iterations": model.iterations,
        "log_likelihood": model.log_likelihood,
        "column_means": model.column_means(),
    }


def read(detail: Json, estimate: Estimate, **common: Any) -> GlmModel:
    theta, error = detail["theta"], detail["theta_error"]
    family = FAMILIES[detail["family"]] if theta is None else negative_binomial(theta)
    common["spec"] = build(partial(replace, common["spec"]), detail["asked"], _CALL)
    common["recipe"] = replace(common["recipe"], binomial=family.is_binomial)
    kind: Any = GlmModel if error is None else partial(NegativeBinomialModel, theta_error=error)
    if "effects" in detail:
        kind, common = PanelGlmModel, read_effects(detail, common)
    model: GlmModel = kind(
        **common,
        estimate=estimate,
        family=family,
        link=LINKS[detail["link"]],
        outcomes=detail["outcomes"] and build(Outcomes, detail["outcomes"], _OUTCOMES),
        separation=detail["separation"] and build(Separation, detail["separation"], _SEPARATION),
        pearson=detail["pearson"],
        iterations=detail["iterations"],
    )
    # These are cached under these names once they have been computed from the rows.
    vars(model).update(
        null_deviance=detail.get("null_deviance"),
        log_likelihood=detail["log_likelihood"],
        means_from_rows=detail["column_means"],
    )
    return model
