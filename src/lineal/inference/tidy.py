"""broom's three tables: a row for each coefficient, for the model, and for each observation."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.arrays import Array
from lineal.data.source import Block
from lineal.design.binding import find_column
from lineal.design.training import row_names
from lineal.engine.blocks import FitBlock
from lineal.engine.labels import labels, mixed_table
from lineal.engine.sources import as_source
from lineal.errors import LinealError
from lineal.estimators.model import Model
from lineal.inference import estimates
from lineal.inference.by_row import plan_rows
from lineal.inference.estimates import Findings
from lineal.inference.influence import Influence, influence_of
from lineal.inference.inside import model_frame

_ESTIMATES = ("estimate", "std_error", "statistic", "p_value")
_BY_ROW = ("fitted", "resid", "hat", "sigma", "cooksd", "std_resid")


def tidy(responses: Sequence[Findings], level: float | None) -> pd.DataFrame:
    """With confidence limits if there is a `level`."""
    design = responses[0].model.design
    tables = [found.table() for found in responses]
    if level is not None:
        limits = (estimates.confidence_limits(f.covariance, level, f.response) for f in responses)
        tables = [np.vstack(pair) for pair in zip(tables, limits, strict=True)]
    texts = {"term": design.names * len(responses)}
    if len(responses) > 1:
        texts = {"response": tuple(r for r in design.response_names for _ in design.names)} | texts
    headings = [*_ESTIMATES, *("conf_low", "conf_high") * (level is not None)]
    columns = {key: labels(names) for key, names in texts.items()}
    table = mixed_table(columns | dict(zip(headings, np.hstack(tables), strict=True)))
    if (df := responses[0].covariance.own_df) is not None:
        table["df"] = np.where(responses[0].model.aliased, np.nan, df)
    return estimates.noting(responses[0].covariance, table)


def glance(found: Findings, measures: dict[str, float]) -> pd.DataFrame:
    table = mixed_table({key: np.array([x]) for key, x in measures.items()})
    return estimates.noting(found.covariance, table)


def augment(model: Model) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The model frame, and each of its rows' fit and influence."""
    measure = influence_of(model)
    added = plan_rows(model, partial(_row_measures, measure), _BY_ROW, width=measure.width).table()
    return model_frame(model, pad=model.spec.na_action == "exclude"), added


def _row_measures(measure: Influence, block: FitBlock) -> Array:
    rows = measure(block)
    influence = [rows.leverage, rows.sigma, rows.cooks_distance, rows.standardized]
    values = np.array([block.fitted[0], block.residuals[0], *influence])
    if block.frame.weights is not None:  # broom's marks for a row that the fit did not use
        values[2:, block.frame.weights == 0] = [[0], [0], [0], [np.nan]]
    return values


def in_pandas(newdata: Any) -> pd.DataFrame:
    """Every column of `newdata`, in pandas."""
    if isinstance(newdata, pd.DataFrame | np.ndarray | list):
        return pd.DataFrame(newdata)
    if isinstance(newdata, dict):
        try:
            return pd.DataFrame(newdata)
        except ValueError:
            raise LinealError("`newdata` must hold lists or arrays, all of one length.") from None
    if isinstance(newdata, str | os.PathLike):
        from lineal.files import read

        return read(newdata)
    if hasattr(newdata, "__arrow_c_stream__"):
        return pd.DataFrame(pa.table(newdata).to_pandas(use_threads=False))
    raise LinealError(
        "`augment` needs `newdata` as a table in memory, or one file. "
        "`predict` and `write_predictions` take any source."
    )


def new_responses(model: Model, newdata: pd.DataFrame) -> Array | None:
    """The response in each new row; None if `newdata` lacks a column that it needs."""
    source, scope, node = as_source(newdata), model.recipe.scope, model.design.terms.variables[0]
    wanted = row_names(node, scope)
    try:
        columns = {n.name: find_column(n, source) for n in node.names if n.name in wanted}
    except LinealError:
        return None
    recipe = replace(model.recipe, scope=replace(scope, columns=columns))

    def response(block: Block) -> Array:
        with np.errstate(all="ignore"):
            return recipe.numbers(node, block)

    return np.concatenate(list(source.map(response, list(columns.values()))))


def dotted(names: Iterable[str], taken: Iterable[object]) -> list[str]:
    """`names`, with broom's leading dot on any that is taken."""
    used, free = set(taken), []
    for name in names:
        while name in used:
            name = f".{name}"
        used.add(name)
        free.append(name)
    return free


def beside(data: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Both tables' columns. Those of `data` keep their names."""
    names = dotted(added.columns, data.columns)
    return pd.concat([data, added.set_axis(names, axis=1).set_axis(data.index)], axis=1)
