"""A piece of a table: a part of a file, a batch of a query, a partition. And making pieces agree.

Pieces are typed one by one. A column with no value in one piece may seem to be numbers there and
text in the next, and each piece has category labels of its own.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Protocol

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Time, concatenate, is_missing, take
from lineal.data.memory import from_table
from lineal.data.source import Block
from lineal.errors import DataError, printable, quoted

SAMPLE_ROWS = 128

#: For each column, an example of its kind and the name of the piece that it came from.
Kinds = dict[str, tuple[Column, str]]


class KindChangedError(DataError):
    """A column is not what its first rows suggested, so the pass must start again.

    Its `value` is what was learned, which `source.revise` takes up.
    """

    source: Any = None


class Place(Protocol):
    """Where some rows came from."""

    @property
    def origin(self) -> str:
        """What a message calls it, such as a file's name."""

    def where(self, row: int, label: object) -> str:
        """One of its rows, for a message."""


@dataclass(slots=True, kw_only=True)
class PieceBlock(Block):
    """A block that starts at row `first` of its `place`, and may have labels of its own."""

    place: Place
    first: int = 0
    own_index: pd.Index[Any] | None = None

    def labels(self) -> pd.Index[Any]:
        return Block.labels(self) if self.own_index is None else self.own_index

    def label(self, row: int) -> object:
        if self.own_index is None:
            return Block.label(self, row)
        return self.own_index[row : row + 1].tolist()[0]

    def where(self, row: int) -> str:
        return self.place.where(self.first + int(row), self.label(row))

    def head(self, count: int, skip: int = 0) -> PieceBlock:
        """A copy of the first rows, which does not keep the rest in memory."""
        rows = np.arange(skip, min(skip + count, len(self)))
        columns = {name: take(column, rows) for name, column in self.columns.items()}
        index = None if self.own_index is None else self.own_index.take(rows)
        return replace(self, columns=columns, positions=range(len(rows)), own_index=index)


class Piece(Protocol):
    def read(self, names: Sequence[str]) -> PieceBlock:
        """These columns, with positions that count from the piece's own first row."""


@dataclass(frozen=True)
class Named:
    """A place whose rows go by their labels."""

    origin: str

    def where(self, row: int, label: object) -> str:
        return f"row {printable(label)} of {self.origin}"


@dataclass(frozen=True, eq=False)
class TablePiece:
    """A piece that is already in memory."""

    table: Any
    origin: str

    def read(self, names: Sequence[str]) -> PieceBlock:
        whole = from_table(self.table).undivided().sample(names)
        place = Named(self.origin)
        return PieceBlock(whole.columns, whole.positions, place=place, own_index=whole.index)


def cut(whole: PieceBlock, positions: range, block_rows: int) -> Iterator[PieceBlock]:
    """A piece, which stands at `positions`, in blocks of about equal length; at least one."""
    n, index = len(positions), whole.own_index
    size = -(-n // -(-n // block_rows)) if n else 1
    for first in range(0, n or 1, size):
        rows = slice(first, first + size)
        columns = {name: take(column, rows) for name, column in whole.columns.items()}
        labels = None if index is None else index[rows]
        yield PieceBlock(columns, positions[rows], place=whole.place, first=first, own_index=labels)


def has_values(column: Column) -> bool:
    return not (is_missing(take(column, slice(1))).all() and is_missing(column).all())


def _kind(column: Column) -> str:
    if isinstance(column, Factor):
        return "true or false" if column.kind == "logical" else "text or categories"
    return "dates or times" if isinstance(column, Time) else "numbers"


def _all_missing(like: Column, n: int) -> Column:
    if isinstance(like, Factor):
        return replace(like, codes=np.full(n, -1, dtype=np.int8))
    gaps = np.full(n, np.nan)
    return Time(gaps, gaps, kind=like.kind) if isinstance(like, Time) else gaps


def conformed(whole: PieceBlock, kinds: Kinds) -> PieceBlock:
    """The piece, with each column of its proper kind."""
    for name, column in whole.columns.items():
        like, origin = kinds[name]
        if _kind(column) != _kind(like):
            if has_values(column):
                raise DataError(
                    f"{quoted(name)} holds {_kind(column)} in {whole.place.origin}, but "
                    f"{_kind(like)} in {origin}. Give it one type throughout; the reading option "
                    "`text` keeps a column of text files as text.",
                    name,
                )
            whole.columns[name] = _all_missing(like, len(whole))
        elif isinstance(column, Factor) and isinstance(like, Factor):
            if like.ordered and not set(column.labels) <= set(like.labels):
                raise DataError(
                    f"{quoted(name)} is ordered, but has levels in {whole.place.origin} that it "
                    f"lacks in {origin}, so their order is unknown. Give it the same throughout.",
                    name,
                )
            whole.columns[name] = replace(like, codes=column.codes, labels=column.labels)
    return whole


def first_rows(
    pieces: Iterable[PieceBlock], names: Sequence[str], count: int = SAMPLE_ROWS
) -> tuple[PieceBlock, Kinds]:
    """The first `count` rows, and each column's kind: that of the first piece with a value."""
    heads: list[PieceBlock] = []
    kinds: Kinds = {}
    all_missing, rows = set(names), 0
    for whole in pieces:
        if not heads or (rows < count and len(whole)):
            heads.append(whole if rows + len(whole) <= count else whole.head(count - rows))
            rows += len(heads[-1])
        for name in list(all_missing):
            if found := has_values(whole.columns[name]):
                all_missing.remove(name)
            if found or name not in kinds:
                kinds[name] = take(whole.columns[name], np.arange(0)), whole.place.origin
        if rows == count and not all_missing:
            break
    heads = [conformed(head, kinds) for head in heads]
    columns = {name: _joined(kinds[name][0], [h.columns[name] for h in heads]) for name in names}
    indexes = [head.own_index for head in heads if head.own_index is not None]
    index = indexes[0].append(indexes[1:]) if len(indexes) == len(heads) else None
    place = Places([head.place for head in heads], [len(head) for head in heads])
    return PieceBlock(columns, range(rows), place=place, own_index=index), kinds


def _joined(like: Column, parts: list[Column]) -> Column:
    """The example's labels come first, since a piece with no value has none in their order."""
    return concatenate([like, *parts] if isinstance(like, Factor | Time) else parts)


class Places:
    """Several places in a row, with so many rows from each."""

    def __init__(self, places: Sequence[Place], lengths: Sequence[int]) -> None:
        self.places, self.starts = places, [0, *accumulate(lengths)]
        self.origin = places[0].origin

    def where(self, row: int, label: object) -> str:
        at = bisect_right(self.starts, row) - 1
        return self.places[at].where(row - self.starts[at], label)
