"""The weight in each pair of levels of two factors, as a table that grows block by block."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lineal.arrays import Array

_FEW_CELLS, _MOST_CELLS = 2**14, 2**23
_MOST_WAITING = 2**21
_Entries = tuple[Array, Array, Array]  # rows, columns and weights


@dataclass(frozen=True, eq=False)
class PairSums:
    """Entries wait until there are many; tables are then added to others of their own size.

    So no entry is handled more than a few times, however many blocks there are.
    """

    shape: tuple[int, int]
    is_dense: bool
    tables: tuple[Any, ...]
    waiting: tuple[_Entries, ...]

    @classmethod
    def of(
        cls, shape: tuple[int, int], n: int, rows: Array, columns: Array, weights: Array | None
    ) -> PairSums:
        """From one block of the `n` rows. Without weights, counts take less room than floats."""
        if weights is None:
            weights = np.ones(len(rows), dtype=np.int32 if n < 2**31 else float)
        cells = shape[0] * shape[1]
        is_dense = cells <= min(max(2 * n, _FEW_CELLS), _MOST_CELLS)
        if not is_dense and len(rows):  # sorted data repeats a pair, as when workers stay put
            is_new = (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
            if 2 * np.count_nonzero(is_new) < len(rows):
                starts = np.append(0, np.flatnonzero(is_new) + 1)
                rows, columns = rows[starts], columns[starts]
                weights = np.add.reduceat(weights, starts, dtype=weights.dtype)
        entries = rows.astype(np.int32), columns.astype(np.int32), weights.copy()
        return cls(shape, is_dense, (), (entries,))._settled()

    def __add__(self, other: PairSums) -> PairSums:
        tables, waiting = self.tables + other.tables, self.waiting + other.waiting
        return PairSums(self.shape, self.is_dense, tables, waiting)._settled()

    def _settled(self) -> PairSums:
        tables, waiting = list(self.tables), self.waiting
        enough = min(self.shape[0] * self.shape[1], _MOST_WAITING)
        if sum(len(entries[0]) for entries in waiting) >= enough:
            tables, waiting = [*tables, self._table()], ()
        while len(tables) > 1 and 2 * tables[-1].size >= tables[-2].size:
            tables[-2:] = [tables[-2] + tables[-1]]
        return PairSums(self.shape, self.is_dense, tuple(tables), waiting)

    def _table(self) -> Any:
        rows, columns, weights = map(np.concatenate, zip(*self.waiting, strict=True))
        if self.is_dense:
            cells = rows * self.shape[1] + columns
            return np.bincount(cells, weights, self.shape[0] * self.shape[1]).reshape(self.shape)
        table = sparse.csr_array((weights, (rows, columns)), self.shape)
        table.eliminate_zeros()
        return table

    def total(self) -> Any:
        *tables, total = (*self.tables, self._table()) if self.waiting else self.tables
        for table in reversed(tables):
            total = total + table
        return total


def in_floats(table: Any) -> Any:
    if not isinstance(table, np.ndarray):
        table.data = table.data.astype(float, copy=False)  # the indices need no copy
    return table
