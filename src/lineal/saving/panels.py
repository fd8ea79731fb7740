"""The detail of a saved fit with fixed effects or instruments."""

from __future__ import annotations

from typing import Any

import pandas as pd

from lineal.estimators.estimate import Estimate
from lineal.estimators.panel.effects import Checks, Dropped, FixedEffects
from lineal.estimators.panel.model import PanelModel, WithinModel
from lineal.estimators.panel.numbering import NUMERIC, Numbering, Values
from lineal.estimators.panel.recipe import PanelRecipe
from lineal.saving.envelope import Json
from lineal.solve.connected import Groups
from lineal.solve.two_stage import TwoStage


def write(model: PanelModel) -> Json:
    stages = model.stages
    return write_effects(model) | {
        "total_squares": model.total_squares,
        "instruments": model.instruments,
        "stages": stages and {name: getattr(stages, name) for name in TwoStage.__match_args__},
        "tests": model.kept_tests,
    }


def read(detail: Json, estimate: Estimate, **common: Any) -> PanelModel:
    return PanelModel(
        **read_effects(detail, common),
        estimate=estimate,
        total_squares=detail["total_squares"],
        instruments=tuple(detail["instruments"]),
        stages=detail["stages"] and TwoStage(**detail["stages"]),
        kept_tests=detail["tests"],
    )


def write_effects(model: WithinModel) -> Json:
    effects, checks, listed = model.effects, model.effects.checks, []
    for v, numbering in model.panel_recipe.numberings.items():
        seen = numbering.of_seen_levels()
        listed.append(
            {
                "parts": [{"kind": part.kind, "values": part.keys.tolist()} for part in seen.parts],
                "cells": seen.cells and seen.cells.keys.to_numpy(),
                "numbers": seen.numbers,
                "estimates": effects.values[v],
                "checks": checks and checks.effects[v],
            }
        )
    return {
        "effects": listed,
        "effects_rank": effects.rank,
        "groups": [{"variables": pair} | x._asdict() for pair, x in effects.groups.items()],
        "checks": checks and {"coefficients": checks.coef, "allowed": checks.allowed},
        "dropped": effects.dropped._asdict(),
        "centre": model.centre,
    }


def read_effects(detail: Json, common: Json) -> Json:
    """The `common` fields of a model, with those that the effects add."""
    listed = dict(zip(common["recipe"].terms.effects, detail["effects"], strict=True))
    checks = detail["checks"] and Checks(
        detail["checks"]["coefficients"],
        {v: each["checks"] for v, each in listed.items()},
        detail["checks"]["allowed"],
    )
    effects = FixedEffects(
        {v: each["estimates"] for v, each in listed.items()},
        detail["effects_rank"],
        {tuple(each.pop("variables")): Groups(**each) for each in detail["groups"]},
        checks,
        Dropped(**detail["dropped"]),
    )
    recipe = PanelRecipe.of(common["recipe"], list(map(_numbering, listed.values())))
    return common | {
        "recipe": recipe,
        "effects": effects,
        "centre": detail["centre"],
        "columns": None,
    }


def _numbering(stored: Json) -> Numbering:
    parts = (
        Values(pd.Index(x["values"], dtype=None if x["kind"] in NUMERIC else object), x["kind"])
        for x in stored["parts"]
    )
    cells = None if stored["cells"] is None else Values(pd.Index(stored["cells"]), "numbers")
    return Numbering(tuple(parts), cells, stored["numbers"])
