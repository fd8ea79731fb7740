"""The normal equations of several factors, with the largest factor eliminated.

With D the factors' indicators, effects solve D'WD a = D'Wx. In D'WD a factor's own block is
diagonal, its levels' weights; the block of two factors is a table of the weight in each pair of
levels. Eliminating the first factor leaves, for the levels of the others,

    S = R - C' diag(1 / weights) C

where R is their own part of D'WD, and C their tables with the first.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.solve.connected import Pair

#: By factors i < j: a row for each level of i and a column for each of j; dense, or sparse by rows.
Tables = Mapping[Pair, Any]

_DENSE_LEVELS = 1000
_MOST_ENTRIES = 40_000_000  # of S, or of its factor
_DENSE_SPEED = 20  # of BLAS, over a sparse product
_SPARSE_COST = 40  # of a multiplication in a product of two sparse tables
_STRETCH = 2**22  # entries of a table to copy at once
#: Shares of a level's weight. Below the first, S's diagonal is mostly cancellation; the second
#: keeps a factorisation from breaking down where S is singular.
_LEAST_DIAGONAL, _SHIFT = 1e-6, 1e-10


class Reduced:
    """S, which is written out only where that pays. Costs are counted in multiplications."""

    def __init__(self, weights: Sequence[Array], tables: Tables) -> None:
        self.weights, self.tables = weights, tables
        ends = itertools.accumulate(map(len, weights[1:]), initial=0)
        #: Where each factor but the first stands in S.
        self.spans = {j: slice(*pair) for j, pair in enumerate(itertools.pairwise(ends), 1)}
        self.own = np.concatenate([[], *weights[1:]])
        self.size = len(self.own)
        self.matrix: Any = None

    def means_of(self, x: Array) -> Array:
        """By level of the first factor, the mean of the other factors' effects `x`."""
        total, *others = (self.tables[0, j] @ x[span] for j, span in self.spans.items())
        for other in others:
            total += other
        total /= self.weights[0][:, None]
        return np.asarray(total)

    def times(self, x: Array) -> Array:
        """S @ x"""
        if self.matrix is not None:
            return np.asarray(self.matrix @ x)
        product, means, spans = self.own[:, None] * x, self.means_of(x), self.spans
        for (i, j), table in self.tables.items():
            if i == 0:
                product[spans[j]] -= table.T @ means
            else:
                product[spans[i]] += table @ x[spans[j]]
                product[spans[j]] += table.T @ x[spans[i]]
        return np.asarray(product)

    @cached_property
    def diagonal(self) -> Array:
        if self.matrix is not None:
            diagonal = self.matrix.diagonal()
        else:
            shares = [_squares(self.tables[0, j], 1 / self.weights[0]) for j in self.spans]
            diagonal = self.own - np.concatenate(shares)
        return np.asarray(np.maximum(diagonal, _LEAST_DIAGONAL * self.own))

    @property
    def product_cost(self) -> float:
        if self.matrix is not None:
            return float(self.matrix.size)
        return float(sum(t.size * (2 if sparse.issparse(t) else 0.5) for t in self.tables.values()))

    @cached_property
    def forming_cost(self) -> float:
        """Infinite if S might not fit in memory."""
        links, width = np.zeros(len(self.weights[0])), 0
        for table in (self.tables[0, j] for j in self.spans):
            if not isinstance(table, np.ndarray):
                links += np.diff(table.indptr)
            else:
                width += table.shape[1]
        pairs = float(links @ links)
        if (
            min(pairs - np.count_nonzero(links) + 2 * width * self.size, self.size**2)
            > _MOST_ENTRIES
        ):
            return math.inf
        return _SPARSE_COST * pairs + width * (
            float(links.sum()) + len(links) * width / _DENSE_SPEED
        )

    def form(self) -> None:
        if self.matrix is not None:
            return
        blocks: dict[Pair, Any] = {}
        for j in self.spans:
            shares = _scaled(self.tables[0, j], 1 / self.weights[0])
            for i in range(1, j + 1):
                own = sparse.diags_array(self.weights[j]) if i == j else self.tables[i, j]
                blocks[i, j] = sparse.csr_array(own - self.tables[0, i].T @ shares)
                blocks.setdefault((j, i), blocks[i, j].T)
        rows = [[blocks[i, j] for j in self.spans] for i in self.spans]
        self.matrix = sparse.block_array(rows, format="csr")

    def factorising_cost(self) -> float:
        """Infinite if the factor might not fit in memory. It may take forming S to tell."""
        if self.size <= _DENSE_LEVELS:
            forming = self.forming_cost if self.matrix is None else 0.0
            return forming + self.size**3 / 3 / _DENSE_SPEED
        if math.isinf(self.forming_cost):
            return math.inf
        self.form()
        widths = self._ordering[1]
        return math.inf if widths.sum() > _MOST_ENTRIES else float(widths @ widths) / 2

    @cached_property
    def _ordering(self) -> tuple[Array, Array]:
        """An order of the levels that keeps linked ones close, with those that meet very many
        (years, say) last; and in that order, a bound on each column's entries in the factor.
        """
        is_hub = np.diff(self.matrix.indptr) > 10 * math.sqrt(self.size)
        order = np.flatnonzero(~is_hub)
        if len(order):
            order = order[csgraph.reverse_cuthill_mckee(self.matrix[order][:, order], True)]
        order = np.append(order, np.flatnonzero(is_hub))
        links, place, first = self.matrix.tocoo(), np.argsort(order), np.arange(self.size)
        np.minimum.at(first, place[links.row], place[links.col])
        begun = np.bincount(first, minlength=self.size).cumsum()
        return order, begun - np.arange(self.size, dtype=float)

    def factorise(self, pinned: Array) -> Callable[[Array], Array]:
        """A function that solves with S, holding the `pinned` levels at zero."""
        self.form()
        is_dense = self.size <= _DENSE_LEVELS
        order = np.arange(self.size) if is_dense else self._ordering[0]
        free = order[~pinned[order]]
        shifted = self.matrix + sparse.diags_array(_SHIFT * self.own)
        solve: Callable[[Array], Array]
        if is_dense:
            factor = linalg.lu_factor(shifted.toarray()[np.ix_(free, free)], check_finite=False)
            solve = partial(linalg.lu_solve, factor, check_finite=False)
        else:
            matrix = shifted[free][:, free].tocsc()
            solve = splu(matrix, "NATURAL", 0.0, options={"SymmetricMode": True}).solve

        def solve_all(right: Array) -> Array:
            x = np.zeros_like(right)
            x[free] = solve(right[free])
            return x

        return solve_all


def _scaled(table: Any, by_row: Array) -> Any:
    if isinstance(table, np.ndarray):
        return table * by_row[:, None]
    values = table.data * by_row.repeat(np.diff(table.indptr))
    return sparse.csr_array((values, table.indices, table.indptr), table.shape)


def _squares(table: Any, by_row: Array) -> Array:
    """Each column's weighted sum of squares."""
    if isinstance(table, np.ndarray):
        return np.asarray(np.einsum("ij,ij,i->j", table, table, by_row))
    total, step = np.zeros(table.shape[1]), 1 + _STRETCH * table.shape[0] // table.size
    for start in range(0, table.shape[0], step):
        part = table[start : start + step] if step < table.shape[0] else table
        squared = sparse.csr_array((part.data**2, part.indices, part.indptr), part.shape)
        total += squared.T @ by_row[start : start + step]
    return total
