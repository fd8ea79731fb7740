"""When a column counts as depending on those before it.

With r the norm of its residual on the kept columns and u its own norm, R drops it if r < tol·u.
That also drops a timestamp, or the cube of a year, whose u is large only because the variable is
far from zero. So we also ask that r < s/1000, where s is what u would be if the column's
variables were first centred. Whatever the tolerance, the solver drops pure rounding noise.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.data.moments import Moments
from lineal.design.design import Design
from lineal.design.evaluate import Scope
from lineal.design.frame import Frame
from lineal.design.monomials import Monomial, monomials
from lineal.engine.panels import atom_values
from lineal.engine.rows import Rows
from lineal.engine.totals import Pass, Totals
from lineal.formula.tree import Node
from lineal.solve import extended
from lineal.solve.factorise import SPREAD_SHARE
from lineal.solve.gram import Gram
from lineal.solve.solution import Solution, solve

_ENOUGH_ROWS = 16


class _Spread(NamedTuple):
    """What the rule needs to know of one variable."""

    moments: Moments
    single: bool = True  # whether every value is a float32
    whole: bool = True

    def merged(self, other: _Spread) -> _Spread:
        single, whole = self.single and other.single, self.whole and other.whole
        return _Spread(self.moments.merged(other.moments), single, whole)

    @property
    def relative(self) -> float:
        """The norm about the mean, over the norm about zero."""
        weight, mean, spread = self.moments
        norm = math.hypot(spread, mean * math.sqrt(weight))
        return float(spread / norm) if norm else 1.0


class _Rule:
    """The variables that a design's columns are products of, and the tolerances they imply."""

    def __init__(self, design: Design, scope: Scope, tol: float) -> None:
        self.tol, self.covariates = tol, design.covariates[: design.width]
        self.by_row = monomials(design.layout, scope)
        self.atoms = {(node.text, j): (node, j) for row in self.by_row for node, j in row}
        self.measure = partial(_measure, list(self.atoms.values()), scope)

    def tolerances(self, spreads: Iterable[_Spread]) -> Array:
        known = dict(zip(self.atoms, spreads, strict=True))
        return np.array([_tolerance(row, known, self.tol) for row in self.by_row])[self.covariates]


def solve_by_rule(
    gram: Gram, tol: float, find: Callable[[Array], Array]
) -> tuple[Solution, Array | float]:
    """R's tolerance is the strictest, so we `find` ours only if it would drop some columns."""
    solution = solve(gram, tol)
    if solution.rank == gram.width:
        return solution, tol
    found = find(~solution.kept)
    return solve(gram, found) if (found[~solution.kept] < tol).any() else solution, found


def tolerances(design: Design, rows: Rows, tol: float, dropped: Array) -> Array:
    """For each column, the r/u below which it is aliased. R's rule has `dropped` these.

    If a sample shows that none of their variables is far from zero, no further row is read.
    """
    if _has_no_origin(design):
        return np.full(design.width, tol)
    rule = _Rule(design, rows.recipe.scope, tol)
    n, spreads = rule.measure(rows.sample())
    found = rule.tolerances(spreads)
    in_doubt = rule.covariates[dropped].any() if n < _ENOUGH_ROWS else (found[dropped] < tol).any()
    if in_doubt and not rows.source.is_small:
        return rule.tolerances(rows.fold(rule.measure, _merge)[1])
    return found


def tolerances_from_sums(
    design: Design, taken: Pass, totals: Totals, samples: list[Frame], tol: float
) -> tuple[Array, Array]:
    """The same without reading rows, and for each column whether the sums could tell.

    They cannot for a variable that enters only in products; the `samples` then stand in.
    """
    if _has_no_origin(design):
        return np.full(design.width, tol), np.ones(design.width, dtype=bool)
    rule = _Rule(design, taken.recipe.scope, tol)
    spreads = dict(zip(rule.atoms, reduce(_merge, map(rule.measure, samples))[1], strict=True))
    summed = {key for key, spread in spreads.items() if not spread.moments.weight}
    for row, monomial in enumerate(rule.by_row):
        if len(monomial) == 1:
            key = monomial[0][0].text, monomial[0][1]
            moments = _moments(totals.products, row, taken.centre[row])
            spreads[key] = spreads[key]._replace(moments=moments)
            summed.add(key)
    told = [all((node.text, j) in summed for node, j in monomial) for monomial in rule.by_row]
    return rule.tolerances(spreads.values()), np.array(told)[rule.covariates]


def _has_no_origin(design: Design) -> bool:
    """With neither an intercept nor a factor in its place, centring would change the model."""
    return not design.intercept and all(term.numerics for term in design.layout.by_term)


def _moments(products: Array, row: int, centre: float) -> Moments:
    """Those of a panel row, with all the digits of its extended sums."""
    weight, total, squares = (products[:, i, j, None] for i, j in ((0, 0), (0, row), (row, row)))
    shift = total.sum(axis=0) / weight.sum()
    lever = np.concatenate([*extended.two_product(weight, shift), -2 * total])
    about_mean = extended.compress(np.concatenate([squares, *extended.two_product(lever, shift)]))
    return Moments(float(weight.sum()), centre + shift.item(), math.sqrt(abs(about_mean.sum())))


def _tolerance(monomial: Monomial, known: dict[tuple[str, int], _Spread], tol: float) -> float:
    spreads = [known[node.text, j] for node, j in monomial]
    if len(spreads) == 1 and spreads[0].single and not spreads[0].whole:
        return tol  # float32 is too coarse for anything smaller to be more than rounding
    return min(tol, max(SPREAD_SHARE, tol) * math.prod(spread.relative for spread in spreads))


def _measure(
    atoms: list[tuple[Node, int]], scope: Scope, frame: Frame
) -> tuple[int, list[_Spread]]:
    frame = frame.complete()
    if frame.weights is not None:
        frame = frame.take(np.flatnonzero(frame.weights))
    return len(frame), [_spread(atom_values(atom, frame, scope), frame.weights) for atom in atoms]


def _spread(values: Array, weights: Array | None) -> _Spread:
    if values.ndim == 0 or not len(values):  # a constant factor, as in `I(2 * x)`, is only a unit
        return _Spread(Moments())
    weight, [mean], [spread] = Moments.of(values[None], weights)
    single = bool((values.astype(np.float32) == values).all())
    whole = single and not (values % 1).any()
    return _Spread(Moments(weight, float(mean), float(spread)), single, whole)


def _merge(a: tuple[int, list[_Spread]], b: tuple[int, list[_Spread]]) -> tuple[int, list[_Spread]]:
    return a[0] + b[0], list(map(_Spread.merged, a[1], b[1]))
