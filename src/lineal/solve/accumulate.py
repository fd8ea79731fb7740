"""The pass over the rows: sums of products of a panel's rows, overall and by factor cells.

This is where a large fit spends its time. A cache-sized stretch of each column is copied into one
reused panel, less its centre, and BLAS multiplies the panel by its own transpose.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from lineal.arrays import Array, fill_rows
from lineal.solve import wide
from lineal.solve.cells import CellPlan, Needs

_STRIP = 256  # rows of data in each of a narrow panel's small products
_NARROW = 26  # panel rows up to which many small `gemm` calls beat one `syrk`

Tables = dict[tuple[int, ...], Array]


def panel_rows(height: int) -> int:
    """How many rows of data to hold at once in a panel of this height."""
    return 32_768 if height <= 16 else 16_384 if height <= 36 else 8192 if height <= 200 else 4096


def cross_products(
    pieces: Sequence[Array],
    centre: Array,
    root_weights: Array | None,
    codes: Mapping[int, Array],
    plan: CellPlan | None,
    skip: Array | None = None,
) -> tuple[Array, Tables]:
    """panel @ panel.T, and the sums by cell that `plan` asks for, as wide arrays of one part.

    The rows of data in `skip` are set to zero, which is cheaper than taking them out.
    """
    n, height = pieces[-1].shape[-1], len(centre)
    stripped = height <= _NARROW and n >= 16 * _STRIP
    stretches = -(-n // panel_rows(height)) or 1
    length = -(-n // stretches)
    if stripped:
        length += -length % _STRIP
        # The padding keeps the panel's rows from competing for the same cache lines.
        panel = np.empty((height, length + 72))[:, :length]
    else:
        panel = np.empty((height, length))
    panel[0] = 1
    total = np.zeros((height, height))
    sums = plan.start() if plan else []
    for start in range(0, n, length or 1):
        rows = slice(start, start + length)
        filled = panel[:, : n - start]
        fill_rows(filled, pieces, centre, rows)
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
        if stripped:
            strips = panel.reshape(height, -1, _STRIP).transpose(1, 0, 2)
            total[1:] += np.matmul(strips[:, 1:], strips.transpose(0, 2, 1)).sum(axis=0)
            ones = root_weights is None and skip is None
            total[0, 0] += filled.shape[1] if ones else filled[0] @ filled[0]
        else:
            total += np.dot(panel, panel.T)
        if plan:
            plan.add(sums, filled, {v: c[rows] for v, c in codes.items()}, root_weights is None)
    total[0, 1:] = total[1:, 0]
    return total[None], {k: table[None] for k, table in plan.finish(sums).items()} if plan else {}


def exact_cross_products(
    panel: Array, slices: int, codes: Mapping[int, Array], counts: Mapping[int, int], needs: Needs
) -> tuple[Array, Tables]:
    """The same sums for a wide panel, to many more digits: the sums of its slices are exact."""
    cut = wide.cut(panel, slices)
    total = wide.sliced_product(cut, cut)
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
    tables = {}
    for factors, table in plan.finish(sums).items():
        ends = np.cumsum([len(parts[a]) * len(parts[b]) for a, b in needs[factors]])
        tables[factors] = np.stack([wide.compress(t) for t in np.split(table, ends[:-1])], axis=1)
    return total, tables
