"""When a column counts as depending on those before it.

With r the norm of its residual on the kept columns and u its own norm, R drops it if r < tol·u.
That also drops a timestamp, or the cube of a year, whose u is large only because the variable is
far from zero. So we also ask that r < s/1000, where s is what u would be if the column's
variables were first centred. Whatever the tolerance, the solver drops pure rounding noise.
"""

from __future__ import annotations

import math

import numpy as np

from lineal.arrays import Array
from lineal.core.panels import atom_values
from lineal.design.design import Design
from lineal.design.evaluate import Scope
from lineal.design.frame import Frame
from lineal.design.monomials import monomials
from lineal.formula.tree import Node

_MARGIN = 1e-3
_MARGIN_IN_FLOAT32 = 0.1  # such data is too coarse for r < tol·u to be anything but rounding


def tolerances(design: Design, sample: Frame, scope: Scope, tol: float) -> Array:
    """For each column, the r/u below which it is aliased, judged from a sample of the rows."""
    sample = sample.complete()
    has_constant = design.intercept or any(not term.numerics for term in design.layout.by_term)
    if not has_constant:
        return np.full(design.width, tol)
    known: dict[tuple[str, int], tuple[float, bool]] = {}

    def describe(atom: tuple[Node, int]) -> tuple[float, bool]:
        key = atom[0].text, atom[1]
        if key not in known:
            with np.errstate(all="ignore"):
                known[key] = _relative_spread(atom_values(atom, sample, scope))
        return known[key]

    by_row = []
    for monomial in monomials(design.layout, scope):
        atoms = [describe(atom) for atom in monomial]
        margin = _MARGIN_IN_FLOAT32 if len(atoms) == 1 and atoms[0][1] else max(_MARGIN, tol)
        by_row.append(min(tol, margin * math.prod(spread for spread, _ in atoms)))
    return np.array(by_row)[design.carriers[: design.width]]


def _relative_spread(values: Array) -> tuple[float, bool]:
    """The norm about the mean over the norm about zero; and whether the values are float32."""
    if values.ndim == 0 or not values.any():
        return 1.0, False
    coarse = bool((values.astype(np.float32) == values).all() and (values % 1).any())
    values = values / np.abs(values).max()
    deviations = values - values.sum() / len(values)
    return math.sqrt((deviations @ deviations) / (values @ values)), coarse
