"""The detail of a saved least-squares fit: what ANOVA, `step`, `add` and the summary need."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.engine.totals import Pass, Totals
from lineal.estimators.estimate import Estimate
from lineal.estimators.least_squares.model import LinearModel
from lineal.saving.envelope import Json
from lineal.solve.gram import Gram, LargeFactor
from lineal.solve.ladder import Step
from lineal.solve.solution import Coefficients, Solution


def write(model: LinearModel) -> Json:
    solution, gram, large = model.solution, model.gram, model.gram.large
    return {
        "residuals": {
            "norm": solution.residual_norm,
            "correlation": solution.residual_correlation,
            "quantiles": model.residual_quantiles,
            "listed": _listed(model.few_residuals),
        },
        "explained_norm": solution.explained_norm,
        "triangle": solution.triangle,
        "response_condition": solution.growth[1],
        "passes": [list(step) for step in model.steps],
        "cross_products": {
            "values": gram.products,
            "centre": gram.centre,
            "units": gram.scale,
            "slices": gram.slices,
            "absorbed": large
            and {"weights": large.weights, "sums": large.sums, "columns": large.columns},
        },
        "sums_by_level": _sums(model),
    }


def read(detail: Json, estimate: Estimate, **common: Any) -> LinearModel:
    residuals, products = detail["residuals"], detail["cross_products"]
    large, few = products["absorbed"], residuals["listed"]
    solution = Solution(
        **{part.name: getattr(estimate, part.name) for part in fields(Coefficients)},
        triangle=detail["triangle"],
        residual_norm=residuals["norm"],
        residual_correlation=residuals["correlation"],
        explained_norm=detail["explained_norm"],
        growth=(estimate.growth, detail["response_condition"]),
    )
    gram = Gram(
        products["values"],
        products["centre"],
        products["units"],
        len(estimate.scale),
        common["design"].intercept,
        common["tally"].n,
        products["slices"],
        estimate.noise,
        large and LargeFactor(large["weights"], large["sums"], large["columns"]),
    )
    model = LinearModel(
        **common,
        gram=gram,
        tolerances=estimate.tolerances,
        solution=solution,
        steps=tuple(Step(*step) for step in detail["passes"]),
        residual_quantiles=residuals["quantiles"],
        few_residuals=few and pd.DataFrame(few["values"], few["rows"]),
    )
    sums = detail["sums_by_level"]
    return replace(model, sums=sums and _restored_sums(sums, model))


def _listed(table: pd.DataFrame | None) -> Json | None:
    """Rows that are named, and not numbered, lose their names: those are data."""
    if table is None:
        return None
    rows = table.index.to_numpy() if table.index.dtype.kind == "i" else np.arange(len(table))
    return {"rows": rows, "values": table.to_numpy()}


def _sums(model: LinearModel) -> Json | None:
    if (sums := model.own_sums) is None:
        return None
    taken, totals = sums
    levels = {v: coding.levels for v, coding in model.design.codings.items()}
    return {
        "overall": totals.products,
        "centre": taken.centre,
        "units": taken.scale,
        "slices": taken.slices,
        "longest_block": totals.longest,
        "tables": [
            {"factors": factors, "pairs": taken.layout.tables[factors], "sums": table}
            for factors, table in totals.relabelled(levels).items()
        ],
    }


def _restored_sums(stored: Json, model: LinearModel) -> tuple[Pass, Totals]:
    layout, fail = model.design.layout, model.spec.na_action == "fail"
    taken = Pass(
        model.recipe, layout, stored["centre"], fail, False, stored["units"], stored["slices"]
    )
    tables = {}
    for table in stored["tables"]:
        factors = tuple(table["factors"])
        slots = {tuple(pair): i for i, pair in enumerate(table["pairs"])}
        tables[factors] = table["sums"][:, [slots[pair] for pair in layout.tables[factors]]]
    labels = {v: coding.levels for v, coding in model.design.codings.items()}
    totals = Totals(stored["overall"], tables, labels, {}, model.tally, stored["longest_block"])
    return taken, totals
