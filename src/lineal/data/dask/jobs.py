"""What a Dask worker does with a partition."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, NoReturn, cast
from zlib import crc32

import numpy as np

from lineal.blas import serial_blas
from lineal.data.columns import Column, Factor, Matrix, Time, is_missing
from lineal.data.pieces import SAMPLE_ROWS, Kinds, Piece, PieceBlock, conformed, cut, has_values
from lineal.data.source import Block
from lineal.data.streaming import CHANGED
from lineal.errors import DataError


class Census(NamedTuple):
    """How many rows a partition has, and a checksum of its values that ignores their order."""

    rows: int
    checksum: int


@dataclass(frozen=True)
class Run:
    """What came of some partitions: one result, or none if it needed positions not yet known."""

    results: list[Any]
    censuses: list[Census]


def rows_in(run: Run) -> int:
    return sum(census.rows for census in run.censuses)


def merge_runs(merge: Callable[[Any, Any], Any], *runs: Run) -> Run:
    results = [result for run in runs for result in run.results]
    whole = [reduce(merge, results)] if len(results) == len(runs) else []
    return Run(whole, [census for run in runs for census in run.censuses])


class _UnplacedError(Exception):
    """A task asked where its rows stand, before the earlier partitions had been counted."""


@dataclass(frozen=True)
class _Unplaced:
    """Stands in for the positions of rows that so far have only a count."""

    count: int

    def __len__(self) -> int:
        return self.count

    def __add__(self, shift: int) -> _Unplaced:
        return self

    def __getitem__(self, rows: Any) -> _Unplaced:
        if isinstance(rows, slice):
            return _Unplaced(len(range(self.count)[rows]))
        raise _UnplacedError

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise _UnplacedError


@dataclass(frozen=True, eq=False)
class Job:
    work: Callable[[Iterable[Block]], Any]
    names: Sequence[str]
    kinds: Kinds
    block_rows: int
    #: Whether changed values are an error here, because no sum over all rows will show them.
    strict: bool = False

    def run(self, pieces: Iterable[Piece], before: Census | None = None, start: int = 0) -> Run:
        rows = checksum = 0

        def blocks() -> Iterator[Block]:
            nonlocal rows, checksum
            for piece in pieces:
                whole = conformed(piece.read(self.names), self.kinds)
                positions = range(start + rows, start + rows + len(whole))
                rows += len(whole)
                if self.strict or before is None:
                    checksum += sum(map(_checksum, whole.columns.values()))
                placed = positions if before else cast(range, _Unplaced(len(whole)))
                yield from cut(whole, placed, self.block_rows)

        remaining = blocks()
        try:
            with serial_blas, np.errstate(all="ignore"):
                results = [self.work(remaining)]
        except _UnplacedError:
            results = []
            for _ in remaining:
                pass
        if before and (rows != before.rows or (self.strict and checksum != before.checksum)):
            raise DataError(CHANGED)
        return Run(results, [Census(rows, checksum)])


def _checksum(column: Column) -> int:
    if isinstance(column, Factor):
        counts = np.bincount(column.codes.astype(np.intp) + 1)[1:].tolist()
        pairs = zip(counts, column.labels, strict=False)
        return sum(count * crc32(label.encode(errors="replace")) for count, label in pairs if count)
    if isinstance(column, Time | Matrix):
        return _checksum(column.seconds if isinstance(column, Time) else column.values)
    # In halves, since a change of sign or of exponent alone would overflow out of a sum of wholes.
    halves = np.ascontiguousarray(column, dtype=np.float64).view(np.uint32)
    return int(halves.sum(dtype=np.uint64))


def glimpse(pieces: Iterable[Piece], names: Sequence[str]) -> list[PieceBlock]:
    """All that the client needs for a sample: the first rows, and each column's first value."""
    blocks, all_missing, rows = [], set(names), 0
    for piece in pieces:
        whole = piece.read(names)
        blocks.append(whole.head(max(0, SAMPLE_ROWS - rows)))
        rows += len(blocks[-1])
        for name in [name for name in all_missing if has_values(whole.columns[name])]:
            all_missing.remove(name)
            if not has_values(blocks[-1].columns[name]) and rows == SAMPLE_ROWS:
                blocks.append(whole.head(1, int(is_missing(whole.columns[name]).argmin())))
        if rows == SAMPLE_ROWS and not all_missing:
            break
    return blocks
