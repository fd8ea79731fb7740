"""The rows over which effects are averaged, and the groups that they fall into."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import Column, Factor, Time, positions_among
from lineal.data.memory import MemorySource
from lineal.data.source import Block, Source, moved_rows
from lineal.design.evaluate import Scope, evaluate
from lineal.design.frame import Frame
from lineal.design.levels import as_declared, in_order
from lineal.engine.blocks import FitBlock, Predictor, block_rows
from lineal.engine.grouping import Grouping, by_column, crossed
from lineal.engine.rows import Rows
from lineal.errors import DataError, Span, quoted, suggestion
from lineal.estimators.model import Model
from lineal.formula.tree import Name

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Population:
    """The rows that the fit used; or the complete ones of `new`."""

    model: Model
    new: Rows | None = None

    @property
    def rows(self) -> Rows:
        return self.new or self.model.require_rows()

    def fold(
        self,
        task: Callable[[FitBlock], T],
        merge: Callable[[T, T], T],
        width: int = 0,
        extra: Sequence[str] = (),
    ) -> T:
        if self.new is None:
            return self.model.fold(task, merge, width, extra)
        size = block_rows(self.model.design.layout.height + width)
        return self.new.fold(partial(_on_frame, self.model.predictor, task), merge, size, extra)

    @cached_property
    def _sample(self) -> Frame:
        return self.rows.sample().complete()

    def sample(self, name: str) -> Column:
        """Some of a column's values."""
        return data_column(name, self._sample, self.rows.recipe.scope)


def _on_frame(predictor: Predictor, task: Callable[[FitBlock], T], frame: Frame) -> T:
    return task(predictor.block(frame.complete()))


def data_column(name: str, frame: Frame, scope: Scope) -> Column:
    """A column of the data on the frame's rows, in the units that the fit gave it."""
    return frame.kept(evaluate(Name(Span(name, 0, len(name)), name), frame.block, scope))


def data_block(names: Sequence[str], frame: Frame, scope: Scope) -> Block:
    """Those columns as a block, on which expressions can be evaluated again."""
    columns = {scope.columns[name]: data_column(name, frame, scope) for name in names}
    return Block(columns, range(len(frame)))


@dataclass(frozen=True, eq=False)
class Groups:
    """A `grouping` of rows, and each column's value in its groups. `order` lists the real ones."""

    grouping: Grouping
    keys: dict[str, pd.Index[Any]]
    order: Array


def groups_by(rows: Rows, names: Sequence[str], argument: str) -> Groups:
    """The groups that some columns make, in the order of their levels, the first slowest."""
    source = rows.source if rows.new else rows.source_with(names)
    for name in names:
        if source is not rows.source and not isinstance(source, MemorySource):
            raise moved_rows(name)
        if name not in (*source.names, *getattr(source, "extra", ())):
            advice = suggestion(name, source.names)
            raise DataError(
                f"The data has no column {quoted(name)} for `{argument}`. {advice}", name
            )
    return groups_in(source, names)


def groups_in(source: Source, names: Sequence[str]) -> Groups:
    def cross(a: tuple[Grouping, Array], b: tuple[Grouping, Array]) -> tuple[Grouping, Array]:
        both = crossed(source, a[0], b[0])
        pairs = np.asarray(both.values, dtype=np.int64)
        first, second = np.divmod(np.maximum(pairs, 0), max(1, len(b[0])))
        return both, np.where(pairs < 0, -1, np.vstack([a[1][:, first], second]))

    ways = [by_column(source, name) for name in names]
    grouping, places = reduce(cross, [(way, np.arange(len(way))[None]) for way in ways])
    real, sample = np.flatnonzero((places >= 0).all(axis=0)), source.sample(names)
    keys, ranks = {}, []
    for name, way, place in zip(names, ways, places, strict=True):
        values, rank = _keys(sample.columns[name], way.values)
        keys[name] = values.take(place)
        ranks.append(rank[place[real]])
    return Groups(grouping, keys, real[np.lexsort(ranks[::-1])])


def _keys(column: Column, values: Any) -> tuple[pd.Index[Any], Array]:
    """A grouping's values as the user knows them, and numbers that order them."""
    if isinstance(column, Factor):
        labels = tuple(values)
        keys = [label == "TRUE" for label in labels] if column.kind == "logical" else labels
        levels = in_order(as_declared(labels, column.labels), column.kind)
        return pd.Index(keys), positions_among(labels, levels)
    ranks = np.asarray(values)
    if isinstance(column, Time) and column.kind != "span":
        return pd.to_datetime(ranks, unit="s", utc=column.kind == "zoned"), ranks
    return pd.Index(ranks), ranks
