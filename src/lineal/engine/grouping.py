"""Rows sorted into groups by some columns, and sums by group that grow block by block."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Time, distinct_numbers
from lineal.data.memory import MemorySource
from lineal.data.source import Block, Source
from lineal.design.frame import Frame
from lineal.errors import DataError, quoted


@dataclass(frozen=True, eq=False)
class Grouping:
    """A number for each row, from 0 up to `len(values)`; -1 if it has no group.

    Some numbers may go unused. A table in memory is numbered once, whole. Any other source keeps
    only the distinct values, and each block looks its own up among them.
    """

    values: pd.Index[Any]
    read: Callable[[Block], Column]
    columns: tuple[str, ...]  # that a block must hold for `of_block`
    known: Array | None  # by row of the source

    def __len__(self) -> int:
        return len(self.values)

    def of_block(self, block: Block) -> Array:
        if self.known is None:
            codes, values = distinct(self.read(block))
            return np.asarray(np.append(self.values.get_indexer(values), -1)[codes])
        rows = block.positions
        return self.known[rows.start : rows.stop] if isinstance(rows, range) else self.known[rows]

    def of_frame(self, frame: Frame) -> Array:
        codes = self.of_block(frame.block)
        return codes if frame.rows is None else codes[frame.rows]


def by_column(source: Source, name: str) -> Grouping:
    return _grouping(source, partial(_column, name), (name,))


def by_values(column: Column, name: str) -> Grouping:
    """Groups from a column that is not part of the source, with a value for each of its rows."""
    codes, values = distinct(_checked(column, name))
    return Grouping(values, partial(_column, name), (), codes)


def crossed(source: Source, a: Grouping, b: Grouping) -> Grouping:
    """A group for each pair. Its value is `i * len(b) + j`, or -1 if either is missing."""
    read = partial(_pairs, a, b)
    if a.known is None or b.known is None:
        return _grouping(source, read, tuple(dict.fromkeys(a.columns + b.columns)))
    codes, values = distinct(read(Block({}, range(len(a.known)))))
    return Grouping(values, read, (), codes)


def _grouping(source: Source, read: Callable[[Block], Column], names: Sequence[str]) -> Grouping:
    if isinstance(source, MemorySource):
        codes, values = distinct(read(source.undivided().sample(names)))
        return Grouping(values, read, (), codes)
    found = source.fold(partial(_values_in, read), operator.add, names).total()
    return Grouping(found, read, tuple(names), None)


def _column(name: str, block: Block) -> Column:
    return _checked(block.columns[name], name)


def _checked(column: Column, name: str) -> Column:
    if not isinstance(column, np.ndarray | Factor | Time):
        raise DataError(f"{quoted(name)} has several columns, so it cannot name a group.", name)
    return column


def _pairs(a: Grouping, b: Grouping, block: Block) -> Array:
    first, second = a.of_block(block).astype(np.int64), b.of_block(block)
    return np.where((first < 0) | (second < 0), -1, first * len(b) + second)


def _numbers(column: Column) -> Array:
    return column.seconds if isinstance(column, Time) else np.asanyarray(column)


def distinct(column: Column) -> tuple[Array, pd.Index[Any]]:
    """Each row's place among some distinct values, or -1; and those. Some may go unused."""
    if isinstance(column, Factor):
        if len(column.labels) > len(column.codes):
            column = column.without_unused()
        return column.codes, pd.Index(column.labels, dtype=object)
    values = _numbers(column)
    if values.dtype.kind in "iu" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < min(len(values), 2**31) and high < 2**63 - 1:  # no need to hash these
            codes = np.subtract(values, values.dtype.type(low), dtype=np.int32, casting="unsafe")
            return codes, pd.RangeIndex(low, high + 1)
    codes, found = distinct_numbers(values)
    return codes, pd.Index(found, dtype=float if found.dtype.kind == "f" else None)


def _values_in(read: Callable[[Block], Column], block: Block) -> Distinct:
    return Distinct.of(read(block))


@dataclass(frozen=True, eq=False)
class Distinct:
    """The values of some blocks. Repeats are removed only when the list has doubled."""

    parts: tuple[pd.Index[Any], ...]

    @classmethod
    def of(cls, column: Column) -> Distinct:
        return cls((distinct(column)[1],))

    def __add__(self, later: Distinct) -> Distinct:
        joined = Distinct(self.parts + later.parts)
        if sum(map(len, joined.parts)) < 2 * len(self.parts[0]):
            return joined
        return Distinct((joined._unique(),))

    def _unique(self) -> pd.Index[Any]:
        first, *rest = [part for part in self.parts if len(part)] or self.parts[:1]
        if any(part.dtype.kind in "iu" for part in (first, *rest)):  # floats would blur long IDs
            first, *rest = (as_whole(part) for part in (first, *rest))
        return first.append(rest).unique() if rest else first

    def total(self) -> pd.Index[Any]:
        """Whole numbers that nearly fill a range become that range, which needs no hashing."""
        values = self._unique()
        if values.dtype.kind == "i" and len(values):
            low, high = int(values.min()), int(values.max())
            if high - low < 2 * len(values) and high < 2**63 - 1:
                return pd.RangeIndex(low, high + 1)
        return values


def as_whole(values: pd.Index[Any]) -> pd.Index[Any]:
    numbers = values.to_numpy()
    is_whole = numbers.dtype.kind == "f" and ((numbers % 1 == 0) & (abs(numbers) < 2**63)).all()
    return values.astype(np.int64) if is_whole else values


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Sums by group, with a row for each quantity. They add in time proportional to the rows.

    With more groups than a block has rows, a table of all groups for each block would cost more
    than the block. So rows wait, unsummed, until there are as many as there are groups.
    """

    count: int
    summed: Array | None
    waiting: tuple[tuple[Array, Array], ...]

    @classmethod
    def of(cls, count: int, codes: Array, values: Array) -> GroupSums:
        return cls(count, None, ((codes, values),))._settled()

    def __add__(self, other: GroupSums) -> GroupSums:
        tables = [table for table in (self.summed, other.summed) if table is not None]
        summed = tables[0] + tables[1] if len(tables) == 2 else next(iter(tables), None)
        return GroupSums(self.count, summed, self.waiting + other.waiting)._settled()

    def _settled(self) -> GroupSums:
        if sum(len(codes) for codes, _ in self.waiting) < max(1, self.count):
            return self
        return self.summed_up()

    def summed_up(self) -> GroupSums:
        return GroupSums(self.count, self.total(), ())

    def total(self) -> Array:
        if not self.waiting:
            assert self.summed is not None
            return self.summed
        height = len(self.waiting[0][1])
        total = np.zeros((height, self.count)) if self.summed is None else self.summed.copy()
        for codes, values in self.waiting:
            _scatter(total, codes, values)
        return total


def _scatter(total: Array, codes: Array, values: Array) -> None:
    """Add each column of `values` to the column of `total` that its code names."""
    starts = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    if 8 * len(starts) < len(codes):  # sorted data: sum each run first
        starts = np.append(0, starts)
        codes, values = codes[starts], np.add.reduceat(values, starts, axis=1)
    codes = codes.astype(np.intp, copy=False)
    for sums, row in zip(total, values, strict=True):
        if len(sums) <= len(row):
            sums += np.bincount(codes, row, len(sums))
        else:  # `bincount` would spend its time on empty groups
            np.add.at(sums, codes, row)
