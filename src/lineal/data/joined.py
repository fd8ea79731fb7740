"""One source's rows after another's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.source import BLOCK_ROWS, Block, Source

T = TypeVar("T")


@dataclass(slots=True)
class _Continued(Block):
    """A later source's block, numbered on from the earlier rows. Messages keep its own numbers."""

    own: Block | None = None

    def label(self, row: int) -> object:
        return (self.own or Block({}, self.positions)).label(row)

    def where(self, row: int) -> str:
        return (self.own or Block({}, self.positions)).where(row)


def _continue(task: Callable[[Block], T], start: int, names: Mapping[str, str], block: Block) -> T:
    own = block.positions
    positions = (
        range(own.start + start, own.stop + start) if isinstance(own, range) else own + start
    )
    columns = {name: block.columns[theirs] for name, theirs in names.items()}
    return task(_Continued(columns, positions, own=replace(block, columns={})))


class ContinuedSource(Source):
    """`source` with its rows numbered from `start`, and its columns under the earlier names."""

    def __init__(self, source: Source, start: int, renamed: Mapping[str, str]) -> None:
        self.source, self.start, self.renamed = source, start, renamed
        self.names = tuple(dict.fromkeys([*renamed, *source.names]))
        self.n_rows = source.n_rows

    def _adapt(
        self, task: Callable[[Block], T], names: Sequence[str]
    ) -> tuple[Callable[[Block], T], list[str]]:
        theirs = {name: self.renamed.get(name, name) for name in names}
        return partial(_continue, task, self.start, theirs), list(dict.fromkeys(theirs.values()))

    def sample(self, names: Sequence[str]) -> Block:
        task, theirs = self._adapt(lambda block: block, names)
        return task(self.source.sample(theirs))

    def map(
        self, task: Callable[[Block], T], names: Sequence[str], block_rows: int = BLOCK_ROWS
    ) -> Iterator[T]:
        return self.source.map(*self._adapt(task, names), block_rows)

    def fold(
        self,
        task: Callable[[Block], T],
        merge: Callable[[T, T], T],
        names: Sequence[str],
        block_rows: int = BLOCK_ROWS,
    ) -> T:
        adapted, theirs = self._adapt(task, names)
        return self.source.fold(adapted, merge, theirs, block_rows)


class JoinedSource(Source):
    """The rows of `first`, and then those of each of `later`."""

    def __init__(self, first: Source, later: ContinuedSource, n_rows: int) -> None:
        self.parts: list[Source] = [
            *(first.parts if isinstance(first, JoinedSource) else [first]),
            later,
        ]
        self.names = tuple(name for name in first.names if name in later.names)
        self.n_rows, self.index_names = n_rows, first.index_names
        mine, theirs = first.paths, later.source.paths
        self.paths = None if mine is None or theirs is None else mine + theirs

    def sample(self, names: Sequence[str]) -> Block:
        return self.parts[0].sample(names)

    def map(
        self, task: Callable[[Block], T], names: Sequence[str], block_rows: int = BLOCK_ROWS
    ) -> Iterator[T]:
        for part in self.parts:
            yield from part.map(task, names, block_rows)

    def fold(
        self,
        task: Callable[[Block], T],
        merge: Callable[[T, T], T],
        names: Sequence[str],
        block_rows: int = BLOCK_ROWS,
    ) -> T:
        return reduce(merge, (part.fold(task, merge, names, block_rows) for part in self.parts))

    def labels(self, positions: range | Array) -> pd.Index[Any]:
        """Each part's own labels; if all just count from 0, the count runs on."""
        sources = [p.source if isinstance(p, ContinuedSource) else p for p in self.parts]
        if all(s.index is None or s.index.equals(pd.RangeIndex(len(s.index))) for s in sources):
            return pd.Index(positions)
        starts = [getattr(part, "start", 0) for part in self.parts]
        positions = np.asarray(positions, dtype=np.intp)
        owners = np.searchsorted(starts, positions, side="right") - 1
        first, *rest = (s.labels(positions[owners == k] - starts[k]) for k, s in enumerate(sources))
        return first.append(rest).take(np.argsort(np.argsort(owners, kind="stable")))
