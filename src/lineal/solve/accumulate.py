"""The pass over the rows: sums of products of a panel's rows, overall and by factor cells.

This is where a large fit spends its time. A cache-sized stretch of each column is copied into one
reused panel, less its centre, and BLAS multiplies the panel by its own transpose.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from lineal.arrays import Array, fill_rows
from lineal.kernels import padded_panel, self_product
from lineal.solve import extended
from lineal.solve.cells import CellPlan, Needs

_HEIGHTS, _PANEL_ROWS = (6, 20, 300, 1000), (65_536, 32_768, 16_384, 8192, 4096)

Tables = dict[tuple[int, ...], Array]


def panel_rows(height: int) -> int:
    """How many rows of data to hold at once in a panel of this height."""
    return _PANEL_ROWS[bisect_left(_HEIGHTS, height)]


def cross_products(
    pieces: Sequence[Array],
    centre: Array,
    root_weights: Array | None,
    codes: Mapping[int, Array],
    plan: CellPlan | None,
    skip: Array | None = None,
    trend: Array | None = None,
) -> tuple[Array, Tables]:
    """panel @ panel.T, and the sums by cell that `plan` asks for.

    The rows of data in `skip` are set to zero, which is cheaper than taking them out.
    `trend` is a combination of the middle rows, which is taken from the last.
    """
    n, height = pieces[-1].shape[-1], len(centre)
    stretches = -(-n // panel_rows(height)) or 1
    by_rows = pieces[0].strides[0] < pieces[0].strides[-1] and 2 * len(pieces[0]) > height
    panel, padded = padded_panel(height, -(-n // stretches), by_rows)
    length = panel.shape[1]
    panel[0] = 1
    total = np.zeros((height, height))
    sums = plan.start() if plan else []
    for start in range(0, n, length or 1):
        rows = slice(start, start + length)
        filled = panel[:, : n - start]
        fill_rows(filled, pieces, centre, rows)
        if trend is not None:
            filled[-1] -= trend @ filled[1:-1]
        if root_weights is not None:
            filled[0] = root_weights[rows]
            filled[1:] *= filled[0]
        if skip is not None:
            first, last = np.searchsorted(skip, [start, start + length])
            if root_weights is None:
                filled[0] = 1
            filled[:, skip[first:last] - start] = 0
        if start + length > n:
            panel[:, n - start :] = 0
        total += self_product(padded)[:height, :height]
        if plan:
            plan.add(sums, filled, {v: c[rows] for v, c in codes.items()}, root_weights is None)
    return total[None], {k: table[None] for k, table in plan.finish(sums).items()} if plan else {}


def exact_cross_products(
    panel: Array, slices: int, codes: Mapping[int, Array], counts: Mapping[int, int], needs: Needs
) -> tuple[Array, Tables]:
    """The same for an extended panel, to many more digits: the sums of its slices are exact."""
    cut = extended.cut(panel, slices)
    total = extended.sliced_product(cut, cut)
    if not needs:
        return total, {}
    height = panel.shape[1]
    stacked = cut.reshape(slices * height, cut.shape[2])
    live = np.asarray(stacked.any(axis=1))
    live[:height] = True
    parts = [[i for i in range(row, len(stacked), height) if live[i]] for row in range(height)]
    by_slices = {
        factors: tuple((i, j) for a, b in pairs for i in parts[a] for j in parts[b])
        for factors, pairs in needs.items()
    }
    plan = CellPlan(by_slices, counts, len(stacked[0]))
    sums = plan.start()
    plan.add(sums, stacked, codes, first_row_is_ones=False)
    tables = plan.finish(sums)
    is_unweighted = bool((stacked[0] == 1).all()) and parts[0] == [0]
    for factors, table in tables.items():
        if is_unweighted and needs[factors] == ((0, 0),):  # counts are exact in one part
            tables[factors] = table[None]
            continue
        ends = np.cumsum([len(parts[a]) * len(parts[b]) for a, b in needs[factors]])
        tables[factors] = np.stack(
            [extended.compress(t) for t in np.split(table, ends[:-1])], axis=1
        )
    return total, tables
