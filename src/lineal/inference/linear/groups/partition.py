"""A table cut into groups by some of its columns: their keys in order, and each one's rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Time, take
from lineal.data.held import HeldSource
from lineal.design.levels import in_order
from lineal.engine.grouping import by_column, crossed


@dataclass(frozen=True, eq=False)
class Members:
    """The rows of group g are `rows[starts[g] : starts[g + 1]]`, in their original order."""

    rows: Array
    starts: Array

    @classmethod
    def of(cls, groups: Array, count: int) -> Members:
        """From each row's group, which is -1 for none."""
        rows = np.arange(len(groups))
        if (groups[1:] < groups[:-1]).any():
            # Sorting plain integers is several times faster than a stable `argsort`.
            rows |= groups.astype(np.int64) << 32
            rows.sort()
            groups = rows >> 32
            rows &= 2**32 - 1
        return cls(rows, np.searchsorted(groups, np.arange(count + 1, dtype=groups.dtype)))

    def __getitem__(self, group: int) -> Array:
        return self.rows[self.starts[group] : self.starts[group + 1]]

    @property
    def counts(self) -> Array:
        return np.diff(self.starts)


def partition(
    source: HeldSource, by: Sequence[str], chosen: Array | None
) -> tuple[pd.Index[Any], Array]:
    """The keys met in the `chosen` rows, in level order; and each row's place among them, or -1."""
    ways = [by_column(source, name) for name in by]
    grouping = reduce(partial(crossed, source), ways)
    assert grouping.known is not None
    codes, rows = grouping.known, np.arange(source.n_rows) if chosen is None else chosen
    examples = np.full(len(grouping) + 1, -1)
    examples[codes if chosen is None else codes[chosen]] = rows
    met = np.flatnonzero(examples[:-1] >= 0)
    for way in ways:
        assert way.known is not None
        met = met[way.known[examples[met]] >= 0]
    keys, ranks = zip(*(_keys(source, name, examples[met]) for name in by), strict=True)
    order = np.lexsort(ranks[::-1])
    places = np.full(len(grouping) + 1, -1, dtype=np.int32)
    places[met[order]] = np.arange(len(met))
    index = keys[0] if len(by) == 1 else pd.MultiIndex.from_arrays(keys)
    return index.take(order), places.take(codes)


def _keys(source: HeldSource, name: str, rows: Array) -> tuple[pd.Index[Any], Array]:
    """A column's values in these rows, as the user knows them, and numbers that order them."""
    column: Column = take(source.table.column(name), rows)
    values: Any
    if isinstance(column, Factor):
        ranks = column.codes_among(in_order(column.labels, column.kind))
        labels = (False, True) if column.kind == "logical" else column.labels
        values = pd.Index(labels).take(column.codes)
    elif isinstance(column, Time):
        ranks, values = column.seconds, column.datetimes()
    else:
        ranks = values = np.asarray(column)
    table = getattr(source.table.source, "table", None)
    if isinstance(table, pd.DataFrame) and name in table:  # which keeps its type
        values = table[name].array.take(rows)
        if isinstance(values, pd.Categorical):
            values = values.categories.take(values.codes)
        elif isinstance(values, pd.arrays.NumpyExtensionArray):
            values = values.to_numpy()
    return pd.Index(values, name=name), ranks
