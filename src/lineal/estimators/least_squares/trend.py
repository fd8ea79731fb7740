"""Fits so close that the residual sum of squares is lost in the response's own.

With R² of 0.9999999, seven digits of y'y cancel. But a few rows then show the slopes well, so the
pass can sum y less that *trend*, which is hardly larger than the residuals. Adding the trend back
to the sums, in extended precision, costs next to nothing.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineal.arrays import Array
from lineal.design.layout import Layout
from lineal.engine.panels import plain_panel
from lineal.engine.rows import Rows
from lineal.engine.totals import Pass, Totals
from lineal.solve.gram import Gram

METHOD = "Cholesky, less a sample's trend"
#: The share of the response's sum of squares that is left. Below the least, taking out the trend
#: would itself cost digits.
LEAST_LEFT, _MOST_LEFT = 1e-9, 1e-4
_WORTH_A_LOOK = 2_000_000  # values in the data
_SLICES = 3


def with_trend(first: Pass, rows: Rows) -> Pass:
    """The pass, about a sample's fit if that is all but perfect."""
    layout = first.layout
    if (rows.source.n_rows or _WORTH_A_LOOK) * layout.height < _WORTH_A_LOOK or not _is_plain(
        layout
    ):
        return first
    panel = plain_panel(rows.sample().complete(), layout) - first.centre[:, None]
    if 4 * len(panel) > 3 * panel.shape[1] or not np.isfinite(squares := panel @ panel.T).all():
        return first
    start = int(not layout.terms.intercept)
    try:
        coef = np.linalg.solve(squares[start:-1, start:-1], squares[start:-1, -1])
    except np.linalg.LinAlgError:
        return first
    left = panel[-1] - coef @ panel[start:-1]
    if not LEAST_LEFT * squares[-1, -1] < left @ left < _MOST_LEFT * squares[-1, -1]:
        return first
    centre = first.centre.copy()
    centre[-1] += 0 if start else coef[0]
    return replace(first, centre=centre, trend=coef[1 - start :])


def _is_plain(layout: Layout) -> bool:
    return not layout.factors and len(layout.responses) == 1 and len(layout.plain) > 0


def with_trend_restored(taken: Pass, totals: Totals) -> tuple[Pass, Totals]:
    """The sums for the response itself, as if an extended pass had taken them."""
    change: Array = np.eye(taken.layout.height)
    change[-1, 1:-1] = taken.trend
    sums = Gram(totals.products, taken.centre, None, 1, False, totals.tally.n, _SLICES)
    products = sums.combined(change).products
    return replace(taken, trend=None, slices=_SLICES), replace(totals, products=products)
