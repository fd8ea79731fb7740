"""Tables that are read a piece at a time.

A piece is read by the thread that works on it, cut into blocks, and dropped. So memory holds about
one piece for each thread, however many there are.
"""

from __future__ import annotations

import operator
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial, reduce
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.arrays import Array
from lineal.data.pieces import (
    SAMPLE_ROWS,
    Kinds,
    Piece,
    PieceBlock,
    conformed,
    cut,
    first_rows,
    has_values,
)
from lineal.data.progress import progress
from lineal.data.settings import SETTINGS
from lineal.data.source import BLOCK_ROWS, Block, Source
from lineal.data.threads import map_on_demand, ordered_map
from lineal.errors import DataError, LinealError

T = TypeVar("T")

CHANGED = "The data has changed since it was first read. Fit again, or fit on a copy."
# Arrow's allocator is slow to give memory back. An odd number, so that the threads take turns.
_RELEASE_EVERY = 7


def each(task: Callable[[Block], T], blocks: Iterable[Block]) -> list[T]:
    return [task(block) for block in blocks]


def merged(task: Callable[[Block], T], merge: Callable[[T, T], T], blocks: Iterable[Block]) -> T:
    return reduce(merge, map(task, blocks))


class PiecedSource(Source):
    #: Whether the pieces label their rows.
    labelled = False

    def __init__(self, names: Sequence[str]) -> None:
        self.names = tuple(names)
        self.rows_seen: int | None = None
        self._samples: dict[frozenset[str], tuple[Block, Kinds]] = {}

    @abstractmethod
    def look(self, names: Sequence[str]) -> tuple[PieceBlock, Kinds]:
        """The sample and the columns' kinds, from no more pieces than it takes."""

    @abstractmethod
    def on_pieces(
        self, work: Callable[[Iterable[Block]], T], names: Sequence[str], block_rows: int
    ) -> Generator[T]:
        """One pass: `work` of each run of blocks, in order."""

    def sample(self, names: Sequence[str]) -> Block:
        return self._sampled(names)[0]

    def kinds(self, names: Sequence[str]) -> Kinds:
        return self._sampled(names)[1]

    def _sampled(self, names: Sequence[str]) -> tuple[Block, Kinds]:
        key = frozenset(names)
        if key not in self._samples:
            self._samples[key] = self.look(list(dict.fromkeys(names)))
        return self._samples[key]

    def map(
        self, task: Callable[[Block], T], names: Sequence[str], block_rows: int = BLOCK_ROWS
    ) -> Iterator[T]:
        for results in self.on_pieces(partial(each, task), names, block_rows):
            yield from results

    def fold(
        self,
        task: Callable[[Block], T],
        merge: Callable[[T, T], T],
        names: Sequence[str],
        block_rows: int = BLOCK_ROWS,
    ) -> T:
        with closing(self.on_pieces(partial(merged, task, merge), names, block_rows)) as results:
            return reduce(merge, results)

    def count_rows(self, rows: int) -> None:
        """Note how many rows a whole pass has met."""
        if self.rows_seen not in (None, rows):
            raise DataError(CHANGED)
        self.rows_seen = rows

    def labels(self, positions: range | Array) -> pd.Index[Any]:
        """Labels that are stored with the rows take a pass of their own."""
        if not self.labelled:
            return super().labels(positions)
        wanted, order = np.unique(np.asarray(positions, dtype=np.int64), return_inverse=True)
        first, *rest = self.fold(partial(_labels_at, wanted), operator.add, self.names_for_labels())
        return cast("pd.Index[Any]", first.append(rest).take(order))

    def names_for_labels(self) -> Sequence[str]:
        return self.label_columns


def _labels_at(wanted: Array, block: Block) -> list[pd.Index[Any]]:
    start = block.positions_of(np.zeros(1, dtype=np.int64))[0]
    low, high = np.searchsorted(wanted, [start, start + len(block)])
    return [block.labels().take(wanted[low:high] - start)] if high > low or not start else []


class LocalSource(PiecedSource):
    """Pieces, scheduled on this machine's threads."""

    #: Whether `pieces` may be advanced by any thread, one at a time.
    any_thread = False

    @abstractmethod
    def pieces(self, names: Sequence[str]) -> Generator[Piece]:
        """The pieces that hold the columns `names`, in order. There is at least one."""

    def head(self, names: Sequence[str]) -> Piece | None:
        """The first rows, if they are quicker to read than the first piece."""
        return None

    def expected_rows(self, piece: Piece, rows: int) -> int | None:
        """A guess at the number of rows, for the progress bar, if `rows` are read up to `piece`."""
        return None

    def look(self, names: Sequence[str]) -> tuple[PieceBlock, Kinds]:
        if head := self.head(names):
            rows = head.read(names)
            if len(rows) >= SAMPLE_ROWS and all(map(has_values, rows.columns.values())):
                return first_rows([rows], names)
        with closing(self.pieces(names)) as pieces:
            return first_rows((piece.read(names) for piece in pieces), names)

    def on_pieces(
        self, work: Callable[[Iterable[Block]], T], names: Sequence[str], block_rows: int
    ) -> Generator[T]:
        kinds, size = self.kinds(names), SETTINGS.get().block_rows or block_rows

        def run(job: tuple[int, tuple[Piece, Future[int], Future[int]]]) -> tuple[T, int, Any]:
            number, (piece, start, stop) = job
            if number > _RELEASE_EVERY and not number % _RELEASE_EVERY:
                pa.default_memory_pool().release_unused()
            try:
                whole = conformed(piece.read(names), kinds)
                stop.set_result(start.result() + len(whole))
            except BaseException as error:
                stop.set_exception(error)
                raise
            result = work(cut(whole, range(start.result(), stop.result()), size))
            return result, len(whole), self.expected_rows(piece, stop.result())

        rows, schedule = 0, map_on_demand if self.any_thread else ordered_map
        with (
            progress("Reading", None) as advance,
            closing(self.pieces(names)) as pieces,
            closing(schedule(run, enumerate(_chained(pieces)))) as results,
        ):
            for result, count, expected in results:
                rows += count
                advance(count, self.n_rows or self.rows_seen or expected)
                yield result
        self.count_rows(rows)


class Detached(PiecedSource):
    """What is left after pickling of a source that only its own process could read."""

    def look(self, names: Sequence[str]) -> NoReturn:
        raise LinealError(
            "This needs the rows of the data, which came from a stream or a query and were not "
            "pickled with the fit. Fit the model again."
        )

    def on_pieces(self, work: object, names: Sequence[str], block_rows: int) -> NoReturn:
        self.look(names)


def _chained(pieces: Iterable[Piece]) -> Iterator[tuple[Piece, Future[int], Future[int]]]:
    """Each piece, and where it will start and stop: that is known once those before it are read."""
    start: Future[int] = Future()
    start.set_result(0)
    for piece in pieces:
        stop: Future[int] = Future()
        yield piece, start, stop
        start = stop
