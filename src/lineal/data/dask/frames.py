"""A Dask DataFrame as a source. Its partitions are read where they are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
from dask.dataframe.dask_expr._shuffle import DiskShuffle, TaskShuffle
from dask.dataframe.utils import has_known_categories

from lineal.data.columns import Factor, FactorKind
from lineal.data.dask.cluster import ClusterSource
from lineal.data.dask.jobs import Run
from lineal.data.memory import named_levels
from lineal.data.pieces import PieceBlock, TablePiece
from lineal.data.source import Block, Source, reading
from lineal.errors import DataError, LinealError, quoted

_SORTED_KINDS: dict[str, FactorKind] = {"i": "integer", "u": "integer", "f": "number"}


class DaskFrame(ClusterSource):
    is_dask_frame = True

    labelled = True
    paths = None

    def __init__(self, frame: Any) -> None:
        self.index_names = tuple(named_levels(frame._meta))
        super().__init__([*map(str, frame.columns), *self.index_names])
        self.frame, self._users = frame.copy(), frame
        self._keeps_rows: bool | None = None
        self._keys = dict(zip(self.column_names, frame.columns, strict=True))
        self._partitions: dict[frozenset[str], list[Any]] = {}

    def now(self, names: Sequence[str] | None) -> Source:
        return self if self._users._name == self.frame._name else DaskFrame(self._users)

    def with_current(self, names: Sequence[str], anchors: Sequence[str]) -> Source:
        if self.now(names) is self:
            return self
        edited = {
            name: self._users[name]
            for name in names
            if name in self._users.columns
            and (name not in self.frame.columns or _differ(self._users[name], self.frame[name]))
        }
        if not edited:
            return self
        # Dask can change a frame in place only by whole columns, so the rows are where they were.
        source = DaskFrame(self.frame.assign(**edited))
        source._users = self._users
        return source

    def partitions(self, names: Sequence[str]) -> list[Any]:
        key = frozenset(names)
        if key not in self._partitions:
            for name in names:
                if self.names.count(name) > 1:
                    message = f"The data has several columns named {quoted(name)}. Rename one."
                    raise DataError(message, name)
            columns = (name for name in dict.fromkeys(names) if name not in self.index_names)
            chosen = self.frame[[self._keys[name] for name in columns]]  # the index comes along
            unknown = tuple(
                column
                for column, values in chosen._meta.items()
                if values.dtype == "category" and not has_known_categories(values)
            )
            wrap = dask.delayed(_pieces)
            with reading("The Dask frame", OSError):
                parts = enumerate(_repeatable(chosen).to_delayed())
            self._partitions[key] = [wrap(part, number, unknown) for number, part in parts]
        return self._partitions[key]

    def lazy(
        self,
        task: Callable[[Block], pd.DataFrame],
        names: Sequence[str],
        block_rows: int,
        columns: Sequence[str],
    ) -> Any:
        """A Dask DataFrame of the tables of numbers that `task` makes of the blocks."""
        if self._keeps_rows is None:
            with reading("The Dask frame", OSError):
                self._keeps_rows = _keeps_rows(self.frame)
        if not self._keeps_rows:
            raise LinealError(
                "Dask shuffles this frame on disk, which puts its rows in another order each time, "
                "and its index does not tell them apart. Results by row could not be matched to "
                'them. Fit on `frame.persist()`, or shuffle with `shuffle_method="tasks"`.'
            )
        job = replace(self.job(partial(_stacked, task), names, block_rows), strict=True)
        meta = pd.DataFrame(index=self.frame._meta.index, columns=list(columns), dtype=float)
        tables = list(map(dask.delayed(_table), self.runs(job)))
        aligned = self.frame.known_divisions and len(tables) == self.frame.npartitions
        divisions = self.frame.divisions if aligned else None
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(tables, meta, divisions, verify_meta=False)


def _differ(a: Any, b: Any) -> bool:
    return bool(a.optimize()._name != b.optimize()._name)


def _disk_shuffle(plan: Any) -> Any:
    """Without a cluster Dask shuffles on disk, which orders the rows anew for each pass."""
    return next(plan.find_operations(DiskShuffle), None)


def _repeatable(frame: Any) -> Any:
    """The frame, shuffled by tasks wherever it would be shuffled on disk."""
    plan = frame.optimize(fuse=False).expr
    if _disk_shuffle(plan) is None:
        return frame
    while (shuffle := _disk_shuffle(plan)) is not None:
        plan = plan.substitute(shuffle, TaskShuffle(*shuffle.operands))
    return dd.dask_expr.new_collection(plan)


def _keeps_rows(frame: Any) -> bool:
    """Whether each row has the same place, or else a label of its own, whenever it is computed."""
    if _disk_shuffle(frame.optimize(fuse=False).expr) is None:
        return True
    return bool(frame[[]].map_partitions(_has_own_labels, meta=(None, bool)).all().compute())


def _has_own_labels(table: pd.DataFrame) -> pd.Series[bool]:
    index = table.index
    only_counts = index.name is None and len(index) > 1 and index.equals(pd.RangeIndex(len(index)))
    return pd.Series([index.is_unique and not only_counts])


def _stacked(task: Callable[[Block], pd.DataFrame], blocks: Iterable[Block]) -> pd.DataFrame:
    return pd.concat(map(task, blocks))


def _table(run: Run) -> Any:
    return run.results[0]


def _pieces(table: pd.DataFrame, number: int, unknown: Sequence[Any]) -> list[_Partition]:
    return [_Partition(table, f"partition {number:,}", unknown)]


@dataclass(frozen=True, eq=False)
class _Partition(TablePiece):
    unknown: Sequence[Any]  # the categorical columns whose categories Dask does not know

    def read(self, names: Sequence[str]) -> PieceBlock:
        """`astype("category")` gives each partition its own values, sorted. They are sorted again
        at the end, so that the baseline level does not depend on where the partitions divide.
        """
        whole = super().read(names)
        for key in self.unknown:
            dtype, column = self.table[key].dtype, whole.columns[str(key)]
            if isinstance(dtype, pd.CategoricalDtype) and isinstance(column, Factor):
                values = dtype.categories
                plain = values.dtype.kind in _SORTED_KINDS or values.inferred_type == "string"
                if plain and values.is_monotonic_increasing and not dtype.ordered:
                    column.kind = _SORTED_KINDS.get(values.dtype.kind, "collated")
        return whole
