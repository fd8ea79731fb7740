"""When a column counts as depending on those before it.

With r the norm of its residual on the kept columns and u its own norm, R drops it if r < tol·u.
That also drops a timestamp, or the cube of a year, whose u is large only because the variable is
far from zero. So we also ask that r < s/1000, where s is what u would be if the column's
variables were first centred. Whatever the tolerance, the solver drops pure rounding noise.
"""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.core.panels import atom_values
from lineal.core.rows import Rows
from lineal.design.design import Design
from lineal.design.evaluate import Scope
from lineal.design.frame import Frame
from lineal.design.monomials import Monomial, monomials
from lineal.formula.tree import Node

_MARGIN = 1e-3
_ENOUGH_ROWS = 16


class _Spread(NamedTuple):
    """One variable's weighted moments, held as roots so that they cannot overflow."""

    weight: float = 0.0
    mean: float = 0.0
    deviation: float = 0.0  # the norm about the mean
    single: bool = True  # whether every value is a float32
    whole: bool = True

    def merged(self, other: _Spread) -> _Spread:
        weight = self.weight + other.weight
        share, gap = other.weight / (weight or 1), other.mean - self.mean
        return _Spread(
            weight,
            self.mean + share * gap,
            math.hypot(self.deviation, other.deviation, gap * math.sqrt(self.weight * share)),
            self.single and other.single,
            self.whole and other.whole,
        )

    @property
    def relative(self) -> float:
        """The norm about the mean, over the norm about zero."""
        norm = math.hypot(self.deviation, self.mean * math.sqrt(self.weight))
        return self.deviation / norm if norm else 1.0


def tolerances(design: Design, rows: Rows, tol: float, dropped: Array) -> Array:
    """For each column, the r/u below which it is aliased. R's rule has `dropped` these.

    If a sample shows that none of their variables is far from zero, no further row is read.
    """
    if not design.intercept and all(term.numerics for term in design.layout.by_term):
        return np.full(design.width, tol)
    scope, carriers = rows.recipe.scope, design.carriers[: design.width]
    by_row = monomials(design.layout, scope)
    atoms = {(node.text, j): (node, j) for monomial in by_row for node, j in monomial}
    measure = partial(_measure, list(atoms.values()), scope)

    def from_spreads(spreads: list[_Spread]) -> Array:
        known = dict(zip(atoms, spreads, strict=True))
        return np.array([_tolerance(monomial, known, tol) for monomial in by_row])[carriers]

    n, spreads = measure(rows.sample())
    found = from_spreads(spreads)
    in_doubt = carriers[dropped].any() if n < _ENOUGH_ROWS else (found[dropped] < tol).any()
    if in_doubt and not rows.source.is_small:
        return from_spreads(rows.fold(measure, _merge)[1])
    return found


def _tolerance(monomial: Monomial, known: dict[tuple[str, int], _Spread], tol: float) -> float:
    spreads = [known[node.text, j] for node, j in monomial]
    if len(spreads) == 1 and spreads[0].single and not spreads[0].whole:
        return tol  # float32 is too coarse for anything smaller to be more than rounding
    return min(tol, max(_MARGIN, tol) * math.prod(spread.relative for spread in spreads))


def _measure(
    atoms: list[tuple[Node, int]], scope: Scope, frame: Frame
) -> tuple[int, list[_Spread]]:
    frame = frame.complete()
    if frame.weights is not None:
        frame = frame.take(np.flatnonzero(frame.weights))
    weights = np.ones(len(frame)) if frame.weights is None else frame.weights
    return len(frame), [_spread(atom_values(atom, frame, scope), weights) for atom in atoms]


def _spread(values: Array, weights: Array) -> _Spread:
    if values.ndim == 0 or not len(values):  # a constant factor, as in `I(2 * x)`, is only a unit
        return _Spread()
    total = float(weights.sum())
    mean = float(values[0] + weights @ (values - values[0]) / total)
    deviations = values - mean
    unit = float(np.abs(deviations).max()) or 1.0
    deviations /= unit
    single = bool((values.astype(np.float32) == values).all())
    whole = single and not (values % 1).any()
    return _Spread(total, mean, unit * math.sqrt(weights @ deviations**2), single, whole)


def _merge(a: tuple[int, list[_Spread]], b: tuple[int, list[_Spread]]) -> tuple[int, list[_Spread]]:
    return a[0] + b[0], list(map(_Spread.merged, a[1], b[1]))
