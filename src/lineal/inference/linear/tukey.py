"""Tukey's honest significant differences, as R's `TukeyHSD` gives them.

A cell's mean is the average over its rows of what the term and its margins add to the fitted
values, each in its turn after the terms before it. In a balanced or one-way layout, these differ
as the plain means of the cells do.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.design.design import factor_named
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.errors import LinealError, check_level, listed, quoted, suggestion
from lineal.estimators.least_squares.model import LinearModel
from lineal.formula.parser import parse_expression
from lineal.formula.tree import Chain
from lineal.inference.effects import studentized_range
from lineal.inference.effects.mean_contrasts import all_pairs, check_pairs
from lineal.inference.test_results import require_residuals

_NO_FACTORS = "The model has none; write `factor(x)` to make one."


class Differences(NamedTuple):
    term: str
    labels: list[str]
    table: Array  # rows of difference, lower and upper limit, and p
    balanced: bool  # whether the term is orthogonal to the others, as the method assumes


def tukey_hsd(model: LinearModel, name: str | None, level: float) -> Differences:
    check_level(level)
    require_residuals(model, "`tukey_hsd`", 1)
    design, t = model.design, _term_named(model, name)
    if not model.solution.kept[design.spans[t].start : design.spans[t].stop].any():
        raise LinealError(
            f"{quoted(design.terms.labels[t])} adds nothing to the terms before it, "
            "so it has no differences. Put it earlier in the formula."
        )
    factors = design.terms.terms[t]
    names = [design.codings[v].names for v in factors]
    check_pairs(math.comb(math.prod(map(len, names)), 2))
    weights, means, adjusted = _cell_means(model, t)
    labels = list(names[0])
    for slower in names[1:]:
        labels = [f"{a}:{b}" for b in slower for a in labels]
    first, second = all_pairs(len(labels))
    count, df = len(labels), model.df_residual
    error = model.sigma * np.sqrt((1 / weights[first] + 1 / weights[second]) / 2)
    difference = means[second] - means[first]
    margin = studentized_range.quantile(level, count, df) * error
    p = studentized_range.upper_tail(np.abs(difference) / error, count, df)
    shift = (means - adjusted)[weights > 0]
    return Differences(
        design.terms.labels[t],
        [f"{labels[b]}-{labels[a]}" for a, b in zip(first.tolist(), second.tolist(), strict=True)],
        np.array([difference, difference - margin, difference + margin, p]),
        bool(np.ptp(shift) <= 1e-6 * np.nanmin(error, initial=np.inf)),
    )


def _term_named(model: LinearModel, name: str | None) -> int:
    design = model.design
    choices = {
        design.terms.labels[t]: t
        for t, term in enumerate(design.layout.by_term)
        if not term.numerics
    }
    if name is None:
        if len(choices) == 1:
            return next(iter(choices.values()))
        advice = f"The choices are {listed(choices)}." if choices else _NO_FACTORS
        raise LinealError(f"`tukey_hsd` needs the name of a term made of factors. {advice}")
    with suppress(LinealError):
        return choices[factor_named(name, choices)]
    with suppress(LinealError):
        node = parse_expression(name)
        factors = {design.terms.variables[v].text: v for v in design.codings}
        if isinstance(node, Chain) and {sign for sign, _ in node.rest} == {":"}:
            term = tuple(sorted(factors[factor_named(x.text, factors)] for x in node.children))
            if term in design.terms.terms:
                return design.terms.terms.index(term)
    advice = suggestion(name, choices) or _NO_FACTORS
    if choices and name in design.terms.labels and name.isidentifier():
        advice = f"To compare its values as levels, fit `factor({name})`."
    raise LinealError(f"{quoted(name)} is not a term made of factors in this model. {advice}")


def _cell_means(model: LinearModel, t: int) -> tuple[Array, Array, Array]:
    """Each cell's weight, its mean, and that mean adjusted for the other terms; NaN if empty."""
    design = model.design
    factors = design.terms.terms[t]
    shares, whole = np.zeros((design.width, 2)), _without_interactions(model, set(factors))
    turns: Counter[int] = Counter()  # how often the fit on so many columns is added
    for term, span in zip(design.terms.terms, design.spans, strict=True):
        if set(term) <= set(factors):
            turns.update({span.stop: 1, span.start: -1})
            shares[span.start : span.stop, 1] = whole[span.start : span.stop]
    for count, sign in turns.items():
        if sign:
            shares[:count, 0] += sign * _first_columns(model, count)
    task = partial(_sums_by_cell, t, multiplier(design, shares))
    sums = model.fold(task, operator.add, width=2)
    weights, *totals = sums.reshape(3, *design.coded_terms[t].position.shape[1:]).T.reshape(-1, 3).T
    weights = np.where(weights > 0, weights, np.nan)
    return weights, totals[0] / weights, totals[1] / weights


def _without_interactions(model: LinearModel, factors: set[int]) -> Array:
    """The centred coefficients of the fit without the terms that cross `factors` with others.

    Beside such a term, a factor's own coefficients describe only the baseline of the others.
    """
    design = model.design
    kept = np.ones(design.width, dtype=bool)
    for term, span in zip(design.terms.terms, design.spans, strict=True):
        kept[span.start : span.stop] = factors.issuperset(term) or factors.isdisjoint(term)
    solution = model.solution if kept.all() else model.restricted(np.flatnonzero(kept))
    coefficients = np.zeros(design.width)
    coefficients[kept] = solution.centred_coef[:, 0]
    return coefficients


def _first_columns(model: LinearModel, count: int) -> Array:
    """The centred coefficients of the fit on the first `count` columns."""
    if count <= model.design.intercept:  # a constant, which no difference sees
        return np.zeros(count)
    solution = model.solution if count == model.design.width else model.restricted(np.arange(count))
    return solution.centred_coef[:, 0]


def _sums_by_cell(t: int, steps: Multiplier, block: FitBlock) -> Array:
    term = block.design.coded_terms[t]
    cells, count, values = block.cells(term), term.position.size, block.times(steps)
    if block.weights is not None:
        values = values * block.weights
    return np.array([np.bincount(cells, row, count) for row in (block.weights, *values)])
