"""How the levels of several factors hang together: their groups, and their singletons.

Two levels are linked if some row has both. With workers and firms, a *group* is a set of firms
that movers connect, with everyone who works there. Adding 1 to every worker of a group and taking
1 from its firms changes no fitted value, so each group costs the effects one degree of freedom.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from lineal.arrays import Array

Pair = tuple[int, int]

_FIRST_ENTRIES, _MOST_ENTRIES = 2**16, 2**22


class Groups(NamedTuple):
    """The group of each level of two factors: of a table's rows, and of its columns."""

    number: int
    of_rows: Array
    of_columns: Array

    @property
    def first_columns(self) -> Array:
        return np.unique(self.of_columns, return_index=True)[1]


def find_groups(table: Any) -> Groups:
    """The groups of a table, dense or sparse by rows, in which no row or column is empty.

    Rows are taken a stretch at a time, since the first few often connect everything.
    """
    height, width = table.shape
    number, of_columns = width, np.arange(width, dtype=np.int32)
    first_column = np.zeros(height, dtype=np.int32)
    start, entries = 0, _FIRST_ENTRIES
    while start < height and number > 1:
        stop = start + 1 + entries * height // table.size
        part = sparse.csr_array(table[start:stop])
        first_column[start:stop] = part.indices[part.indptr[:-1]]
        ones = of_columns[first_column[start:stop]].repeat(np.diff(part.indptr))
        others = of_columns[part.indices]
        new = np.flatnonzero(ones != others)
        links = sparse.coo_array((np.ones(len(new)), (ones[new], others[new])), (number, number))
        number, merged = csgraph.connected_components(links, directed=False)
        start, entries, of_columns = stop, min(2 * entries, _MOST_ENTRIES), merged[of_columns]
    return Groups(number, of_columns[first_column], of_columns)


def find_circuits(there: Any, back: Any) -> Groups:
    """The groups in which links lead from each level to every other, if those of the table `there`
    lead only from its rows to its columns, and those of `back` only the other way.
    """
    blocks: Any = [[None, sparse.csr_array(there)], [sparse.csr_array(back).T, None]]
    links = sparse.block_array(blocks)
    number, groups = csgraph.connected_components(links, connection="strong")
    return Groups(number, groups[: there.shape[0]], groups[there.shape[0] :])


def without_singletons(counts: Sequence[Array], partners: Sequence[Array]) -> list[Array]:
    """Each level's count of rows, once rows that are alone in a level are dropped until none is.

    `partners[f][g, level]` is the sum of factor g's codes over the rows in that level of factor f.
    Where one row is left, those sums are its codes: so it can be taken out of its other levels
    without reading it again.
    """
    counts, partners = [c.copy() for c in counts], [p.copy() for p in partners]
    suspects = [np.flatnonzero(c == 1) for c in counts]
    while any(map(len, suspects)):
        for f, levels in enumerate(suspects):
            rows = partners[f][:, np.unique(levels[counts[f][levels] == 1])]
            for g, codes in enumerate(rows.astype(np.intp)):
                np.subtract.at(counts[g], codes, 1)
                np.subtract.at(partners[g].T, codes, rows.T)
                suspects[g] = codes[:0] if g == f else np.append(suspects[g], codes)
    return counts


def partner_of(j: int, groups: Mapping[Pair, Groups]) -> int:
    """The earlier factor with which factor j forms the most groups."""
    return max(range(j), key=lambda i: groups[i, j].number)


def anchored(effects: Sequence[Array], groups: Mapping[Pair, Groups]) -> list[Array]:
    """Effects with the same sums, in which each later factor's first level in a group is zero."""
    effects = list(effects)
    for j in reversed(range(1, len(effects))):
        i = partner_of(j, groups)
        shifts = effects[j][groups[i, j].first_columns]
        effects[i] = effects[i] + shifts[groups[i, j].of_rows]
        effects[j] = effects[j] - shifts[groups[i, j].of_columns]
    return effects
