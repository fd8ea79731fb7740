"""Results by row that never come together in memory: a table for each block, or a Dask frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Column
from lineal.data.source import Block
from lineal.design.frame import Frame
from lineal.engine.blocks import FitBlock
from lineal.inference.by_row import RowPlan, RowTask, one_column, warn_undetermined


@dataclass(slots=True)
class RowTable:
    """Some rows' labels, the input's kept columns, and a row of `values` for each name."""

    labels: pd.Index[Any]
    kept: dict[str, Column]
    values: Array


def side_by_side(plans: Sequence[RowPlan]) -> RowPlan:
    """Several results on the fit's own rows in one pass; NaN where one would leave a row out."""
    drop = all(plan.drop for plan in plans)
    return replace(
        plans[0],
        task=partial(_all_of, [(plan.task, plan.drop and not drop) for plan in plans]),
        names=[name for plan in plans for name in plan.names],
        width=max(plan.width for plan in plans),
        extra=[name for plan in plans for name in plan.extra],
        pad=any(plan.pad for plan in plans),
        drop=drop,
    )


def _all_of(tasks: Sequence[tuple[RowTask, bool]], block: FitBlock) -> Array:
    return np.vstack(
        [
            np.where(block.frame.weights == 0, np.nan, t(block)) if gap else t(block)
            for t, gap in tasks
        ]
    )


def _row_table(keep: Sequence[str], shown: Frame, values: Array) -> RowTable:
    labels = shown.block.labels()
    kept = {name: shown.kept(shown.block.columns[name]) for name in keep}
    return RowTable(labels if shown.rows is None else labels.take(shown.rows), kept, values)


def row_tables(plan: RowPlan, keep: Sequence[str]) -> Iterator[RowTable]:
    """A table for each block, in order."""
    plan = replace(plan, extra=[*plan.extra, *keep, *plan.rows.source.label_columns])
    return _without_undetermined(plan.map(partial(_row_table, keep)), len(plan.shown_names))


def _without_undetermined(tables: Iterator[RowTable], width: int) -> Iterator[RowTable]:
    count, first = 0, None
    for table in tables:
        flagged = np.flatnonzero((table.values[width:] == 1).any(axis=0))
        if len(flagged) and not count:
            first = table.labels[flagged[0]]
        count += len(flagged)
        yield replace(table, values=table.values[:width])
    if count:
        warn_undetermined(count, first)


def result_of(plan: RowPlan) -> Any:
    """A Series or a DataFrame: Dask's for the rows of a Dask frame, and else pandas'."""
    if plan.rows.source.is_dask_frame:
        table = _lazy_table(plan)
        return table[table.columns[0]] if plan.is_series else table
    table = plan.table()
    return one_column(table) if plan.is_series else table


def _lazy_table(plan: RowPlan) -> Any:
    """The result as a Dask DataFrame, with the index and partitions of the plan's Dask source."""
    rows, names = plan.rows, plan.shown_names
    frame_of = rows.recipe.predictors if rows.new else rows.recipe.frame
    task = partial(_data_frame, frame_of, plan.on_frame(partial(_row_table, ())), names)
    columns = list(dict.fromkeys([*rows.columns, *plan.extra]))
    source: Any = rows.source
    return source.lazy(task, columns, plan.block_rows, names)


def _data_frame(
    frame_of: Callable[[Block], Frame],
    table_of: Callable[[Frame], RowTable],
    names: list[str],
    block: Block,
) -> pd.DataFrame:
    [table] = _without_undetermined(iter([table_of(frame_of(block))]), len(names))
    return pd.DataFrame(table.values.T, table.labels, names)
