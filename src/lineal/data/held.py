"""Whole columns of any source, held in memory, and chosen rows of them as a source of their own."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial

from lineal.arrays import Array
from lineal.data.columns import Column, concatenate, take
from lineal.data.memory import MemorySource
from lineal.data.source import Block, Source

_STORED = object()


class Store:
    """Reads each column of a source at most once."""

    def __init__(self, source: Source, names: Sequence[str]) -> None:
        self.source = source
        self.columns: dict[str, Column] = {}
        self.arrays: list[str] = []  # the names of columns that were passed beside the source
        self.n_rows = self._load(names)

    def keep(self, source: MemorySource) -> None:
        """Take in the arrays that have joined a source of all these rows."""
        self.arrays = [name for name, values in source.extra.items() if values is not _STORED]
        self.columns |= copy.deepcopy(source.undivided().sample(self.arrays).columns)

    def column(self, name: str) -> Column:
        if name not in self.columns:
            self._load([name])
        return self.columns[name]

    def _load(self, names: Sequence[str]) -> int:
        source = self.source
        if not isinstance(source, MemorySource):
            blocks = list(source.map(_itself, names))
            self.columns |= {n: concatenate([b.columns[n] for b in blocks]) for n in names}
            return sum(map(len, blocks))
        columns = source.undivided().sample(names).columns
        # A frame's columns never change, but its owner may still write to a loose array.
        self.columns |= copy.deepcopy(columns) if isinstance(source.table, dict) else columns
        return source.n_rows


def _itself(block: Block) -> Block:
    return block


class HeldSource(MemorySource):
    """The rows of a store at `positions`, or all. A formula's dot skips `hidden` columns."""

    def __init__(self, store: Store, hidden: Sequence[str], positions: Array | None = None) -> None:
        source = store.source
        names = [name for name in source.names if name not in hidden]
        if positions is None:
            super().__init__(store, names, store.n_rows, source.index)
        else:
            super().__init__(store, names, len(positions), source.labels(positions))
        self.extra = dict.fromkeys([*hidden, *store.arrays], _STORED)
        self.positions, self.paths, self.index_names = positions, source.paths, source.index_names

    def _open(self, name: str) -> Callable[[slice | Array], Column]:
        if self.extra.get(name, _STORED) is not _STORED:
            return super()._open(name)
        column = self.table.column(name)
        return partial(take, column if self.positions is None else take(column, self.positions))
