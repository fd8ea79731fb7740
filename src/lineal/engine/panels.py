"""Preparing a block's panel: where to centre it, how to scale it, and its digits past float64."""

from __future__ import annotations

import math

import numpy as np

from lineal.arrays import Array, fill_rows
from lineal.data.columns import Matrix
from lineal.design.evaluate import Scope, evaluate
from lineal.design.frame import Frame
from lineal.design.layout import Layout
from lineal.design.monomials import Monomial, monomials
from lineal.design.values import numbers
from lineal.engine.rows import Rows
from lineal.formula.tree import Node
from lineal.solve import extended

_CENTRE_ROWS = 64
_SAFE = 1e100  # values from 1 / _SAFE to _SAFE can be squared, and sliced, within float64's range
_FAR = 16  # standard deviations from zero, beyond which exact centring is worth its cost


def plain_panel(frame: Frame, layout: Layout) -> Array:
    panel = np.empty((layout.height, len(frame)))
    panel[0] = 1
    fill_rows(panel, layout.pieces(frame), np.zeros(layout.height), slice(None))
    return panel


def rough_centre(sample: Frame, layout: Layout) -> Array:
    """Midway between two middle values of a sample. Any point among the data will do, since the
    intercept takes up the rest exactly; and if it proves a poor one, the error estimate shows that.
    """
    centre = np.zeros(layout.height)
    if not layout.terms.has_constant or not len(sample):
        return centre
    some = slice(None, None, len(sample) // _CENTRE_ROWS + 1)
    panel = np.concatenate(
        [p[None, some] if p.ndim == 1 else p[:, some] for p in layout.pieces(sample)], dtype=float
    )
    panel.sort()
    lower = 3 * panel.shape[1] // 8
    middle = panel[:, lower] + panel[:, ~lower]
    if not math.isfinite(sum(panel[:, -1].tolist())):  # NaN sorts last
        rows, present = np.arange(len(panel)), (~np.isnan(panel)).sum(axis=1)
        middle = panel[rows, 3 * present // 8] + panel[rows, present - 1 - 3 * present // 8]
        middle = np.where(np.isfinite(middle), middle, 0)
    np.divide(middle, 2, out=centre[1:], where=layout.centred[1:])
    return centre


def far_centre(products: Array, centre: Array, layout: Layout) -> Array:
    """The means of the rows that lie far from zero, from a first pass's sums; 0 for the others."""
    shift = products[0] / products[0, 0]
    variance = products.diagonal() / products[0, 0] - shift**2
    mean = centre + shift
    return np.where(layout.centred & (mean**2 >= _FAR**2 * variance), mean, 0.0)


def out_of_range(products: Array, centre: Array) -> bool:
    """Whether some row is so large or small that its squares overflowed, or lost digits."""
    squares = products.diagonal()
    listed = squares.tolist()
    if min(listed) > _SAFE**-2 and sum(listed) < _SAFE**2:
        return False
    size = np.maximum(np.abs(products[0]) / products[0, 0], np.abs(centre))
    tiny = (squares < _SAFE**-2) & (size < 1 / _SAFE) & (products.any(axis=1) | (size > 0))
    return bool(not sum(listed) < _SAFE**2 or size.max() > _SAFE or tiny.any())


def find_scale(rows: Rows, layout: Layout) -> Array:
    """A power of two near each row's largest value."""

    def largest(frame: Frame) -> Array:
        return np.asarray(np.abs(plain_panel(frame.complete(), layout)).max(axis=1, initial=0))

    found = rows.fold(largest, lambda a, b: np.maximum(a, b))
    return np.where(found > 0, extended.powers_of_two(found), 1.0)


def scaled(pieces: list[Array], scale: Array | None) -> list[Array]:
    return pieces if scale is None else [np.vstack(pieces) / scale[1:, None]]


def exact_panel(
    frame: Frame, layout: Layout, scope: Scope, centre: Array, scale: Array | None
) -> Array:
    """The centred, weighted panel as an extended array, with no rounding in any of those steps."""
    high = plain_panel(frame, layout)
    low: dict[int, Array] = {}
    products: dict[tuple[tuple[str, int], ...], tuple[Array, Array]] = {}
    for row, monomial in enumerate(monomials(layout, scope)):
        if len(monomial) > 1:
            exact = _exact_product(monomial, frame, scope, products)
            if np.isfinite(exact[1]).all():
                high[row], low[row] = exact
    if frame.offset is not None:
        response = frame.values[0]
        for row, values in zip(layout.responses, np.atleast_2d(numbers(response)), strict=True):
            high[row], low[row] = extended.two_sum(values, -frame.offset)
    if scale is not None:
        high /= scale[:, None]
        low = {row: values / scale[row] for row, values in low.items()}
    for row in np.flatnonzero(centre).tolist():
        high[row], error = extended.two_sum(high[row], -centre[row])
        if error.any():
            low[row] = error + low.get(row, 0)
    if not low and frame.weights is None:
        return high[None]
    panel = np.zeros((2, *high.shape))
    panel[0] = high
    for row, values in low.items():
        panel[1, row] = values
    if frame.weights is not None:
        # Rounding these roots changes the weights a little, and not what is weighted: harmless.
        roots = np.sqrt(frame.weights)
        panel[0], error = extended.two_product(high, roots)
        panel[1] = panel[1] * roots + error
    return panel


def atom_values(atom: tuple[Node, int], frame: Frame, scope: Scope) -> Array:
    """One factor of a monomial, for each row of the frame; or a single number."""
    value = evaluate(atom[0], frame.block, scope)
    values = numbers(value)[atom[1]] if isinstance(value, Matrix) else numbers(value)
    return (
        values if frame.rows is None or values.shape != (len(frame.block),) else values[frame.rows]
    )


def _exact_product(
    monomial: Monomial,
    frame: Frame,
    scope: Scope,
    known: dict[tuple[tuple[str, int], ...], tuple[Array, Array]],
) -> tuple[Array, Array]:
    key = tuple((node.text, column) for node, column in monomial)
    if key not in known:
        last = np.broadcast_to(atom_values(monomial[-1], frame, scope), len(frame))
        if len(monomial) == 1:
            known[key] = last, np.zeros(1)
        else:
            high, low = _exact_product(monomial[:-1], frame, scope, known)
            product, error = extended.two_product(high, last)
            known[key] = product, error + low * last
    return known[key]
