"""Sums by the cells of factors, which stand in for products with indicator columns.

Each sum costs a pass over the block, so small factors share one: the sums by `a` and by `b` are
both margins of the sums by `a` and `b` together. A table with few cells gets one more factor, the
row's *lane*: many short running sums round less than one long one, and do not wait on each other.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from lineal.arrays import Array

Factors = tuple[int, ...]
Pair = tuple[int, int]
#: For each set of factors, the pairs of panel rows whose product is wanted by its cells.
Needs = Mapping[Factors, tuple[Pair, ...]]

_SHARED_CELLS = 4096  # a joint table up to this size stays in the fastest cache
_LANE, _LANES = -1, 16


@lru_cache(maxsize=4)
def _lanes(n: int) -> Array:
    return (np.arange(n) % _LANES).astype(np.int8)


class CellPlan:
    """Which tables to sum over a block of `n` rows whose factors have `counts` labels."""

    def __init__(self, needs: Needs, counts: Mapping[int, int], n: int) -> None:
        self.needs, self.counts = needs, {**counts, _LANE: _LANES}
        self.shared_cells = min(_SHARED_CELLS, n // 8)
        wanted: dict[Pair, list[Factors]] = {}
        for factors, pairs in needs.items():
            for pair in pairs:
                wanted.setdefault(pair, []).append(factors)
        covers = {sets: self._cover(sets) for sets in set(map(tuple, wanted.values()))}
        slots: dict[tuple[Factors, Pair], int] = {}
        #: Each sum to take; and, for each one needed, which of those it is a margin of.
        self.margin_of = {
            (factors, pair): slots.setdefault((host, pair), len(slots))
            for pair, sets in wanted.items()
            for factors, host in covers[tuple(sets)].items()
        }
        self.sums = list(slots)
        self.shapes = {host: tuple(self.counts[v] for v in host) for host, _ in slots}

    def size(self, factors: Factors | set[int]) -> int:
        return math.prod([self.counts[v] for v in factors])

    def _cover(self, sets: tuple[Factors, ...]) -> dict[Factors, Factors]:
        """For each set of factors, a set that contains it; few of them in all."""
        hosts: list[set[int]] = []
        chosen = {}
        for factors in sorted(sets, key=self.size, reverse=True):
            host = next((h for h in hosts if h.issuperset(factors)), None) or next(
                (h for h in hosts if self.size(h.union(factors)) <= self.shared_cells), None
            )
            if host is None:
                hosts.append(host := set())
            host.update(factors)
            chosen[factors] = host
        for host in hosts:
            if self.size(host) * _LANES <= self.shared_cells // 2:
                host.add(_LANE)
        return {factors: tuple(sorted(host)) for factors, host in chosen.items()}

    def start(self) -> list[Array]:
        return [np.zeros(math.prod(self.shapes[host])) for host, _ in self.sums]

    def add(
        self, sums: list[Array], panel: Array, codes: Mapping[int, Array], first_row_is_ones: bool
    ) -> None:
        """Add a panel's rows to `sums`."""
        cells: dict[Factors, Array] = {}
        codes = {**codes, _LANE: _lanes(panel.shape[1])}
        for total, (host, (i, j)) in zip(sums, self.sums, strict=True):
            if host not in cells:
                cells[host] = self._cells(host, codes)
            by_ones = first_row_is_ones and i == 0
            values = panel[j] if by_ones else panel[i] * panel[j]
            if 2 * len(total) > len(values) > 0:  # `bincount` would spend its time on empty cells
                np.add.at(total, cells[host], values)
            else:
                total += np.bincount(cells[host], values, len(total))

    def _cells(self, host: Factors, codes: Mapping[int, Array]) -> Array:
        cells = codes[host[0]]
        narrow = np.int16 if self.size(host) < 2**15 else np.int32
        for v in host[1:]:
            cells = np.multiply(cells, self.counts[v], dtype=narrow, casting="unsafe")
            np.add(cells, codes[v], out=cells, casting="unsafe")
        return cells.astype(np.intp, copy=False)

    def finish(self, sums: list[Array]) -> dict[Factors, Array]:
        """For each set of factors, an array by pair and then by each factor's label."""
        tables = {}
        for factors, pairs in self.needs.items():
            table = tables[factors] = np.empty([len(pairs), *[self.counts[v] for v in factors]])
            for margin, pair in zip(table, pairs, strict=True):
                slot = self.margin_of[factors, pair]
                host = self.sums[slot][0]
                joint = sums[slot].reshape(self.shapes[host])
                if host == factors:
                    margin[...] = joint
                else:
                    others = [axis for axis, v in enumerate(host) if v not in factors]
                    np.add.reduce(joint, tuple(others), out=margin)
        return tables
