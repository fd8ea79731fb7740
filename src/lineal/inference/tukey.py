"""Tukey's honest significant differences, as R's `TukeyHSD` takes them from an analysis of variance.

A term's *effects* are what it adds to the fitted values of the terms before it, averaged by its
levels. A cell's mean is the sum of the effects of the term and of its margins. In a balanced or
one-way layout these are the plain means of the cells.
"""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.core.model import FitBlock, Model
from lineal.design.design import factor_named
from lineal.design.matrix import Multiplier, multiplier
from lineal.errors import LinealError, check_level, quoted, suggestion
from lineal.formula.parser import parse_expression
from lineal.formula.tree import Chain
from lineal.inference import auxiliary, studentized_range
from lineal.inference.comparisons import all_pairs, check_pairs
from lineal.inference.residual_tests import require_residuals


class Differences(NamedTuple):
    term: str
    labels: list[str]
    table: Array  # rows of difference, lower and upper limit, and p
    balanced: bool  # whether the term is orthogonal to the others, as the method assumes


def tukey_hsd(model: Model, name: str, level: float) -> Differences:
    check_level(level)
    require_residuals(model, "`tukey_hsd`", 1)
    design, t = model.design, _term_named(model, name)
    factors = design.terms.terms[t]
    names = [design.codings[v].names for v in factors]
    check_pairs(math.comb(math.prod(map(len, names)), 2))
    weights, means, adjusted = _cell_means(model, t)
    labels = list(names[0])
    for slower in names[1:]:
        labels = [f"{a}:{b}" for b in slower for a in labels]
    first, second = all_pairs(len(labels))
    count, df = len(labels), model.df_residual
    inverse = 1 / np.where(weights > 0, weights, np.nan)
    error = model.sigma * np.sqrt((inverse[first] + inverse[second]) / 2)
    difference = means[second] - means[first] + 0 * error
    margin = studentized_range.quantile(level, count, df) * error
    p = studentized_range.upper_tail(np.abs(difference) / error, count, df)
    shift = (means - adjusted)[weights > 0]
    return Differences(
        design.terms.labels[t],
        [f"{labels[b]}-{labels[a]}" for a, b in zip(first.tolist(), second.tolist(), strict=True)],
        np.array([difference, difference - margin, difference + margin, p]),
        bool(np.ptp(shift) <= 1e-6 * np.nanmin(error, initial=np.inf)),
    )


def _term_named(model: Model, name: str) -> int:
    design = model.design
    choices = {
        design.terms.labels[t]: t
        for t, term in enumerate(design.layout.by_term)
        if not term.numerics
    }
    if not isinstance(name, str):
        raise LinealError(f"`tukey_hsd` takes the name of one term, not {name!r:.80}.")
    with suppress(LinealError):
        return choices[factor_named(name, choices)]
    with suppress(LinealError):
        node = parse_expression(name)
        factors = {design.terms.variables[v].text: v for v in design.codings}
        if isinstance(node, Chain) and {operator for operator, _ in node.rest} == {":"}:
            term = tuple(sorted(factors[factor_named(x.text, factors)] for x in node.children))
            if term in design.terms.terms:
                return design.terms.terms.index(term)
    advice = suggestion(name, choices) or "It has none; write `factor(x)` to make one."
    raise LinealError(f"{quoted(name)} is not a term made of factors in this model. {advice}")


def _cell_means(model: Model, t: int) -> tuple[Array, Array, Array]:
    """Each cell's weight, its mean, and the mean of its terms' share of the whole fit."""
    design = model.design
    factors = design.terms.terms[t]
    margins = [s for s, term in enumerate(design.terms.terms) if set(term) <= set(factors)]
    steps, whole = np.zeros((design.width, len(margins) + 1)), model.solution.centred_coef[:, 0]
    for j, s in enumerate(margins):
        start, stop = design.spans[s].start, design.spans[s].stop
        steps[:stop, j] = _first_columns(model, stop)
        steps[:start, j] -= _first_columns(model, start)
        steps[start:stop, -1] = whole[start:stop]
    task = partial(_sums_by_cell, t, multiplier(design, steps))
    weights, *sums, own = model.fold(task, auxiliary.add_each, width=len(margins) + 1)
    shape = design.coded_terms[t].position.shape[1:]
    weights, means = weights.reshape(shape), np.zeros(shape)
    with np.errstate(invalid="ignore"):
        for s, total in zip(margins, sums, strict=True):
            others = tuple(i for i, v in enumerate(factors) if v not in design.terms.terms[s])
            total = total.reshape(shape).sum(axis=others, keepdims=True)
            means += total / weights.sum(axis=others, keepdims=True)
        return weights.ravel("F"), means.ravel("F"), (own.reshape(shape) / weights).ravel("F")


def _first_columns(model: Model, count: int) -> Array:
    """The centred coefficients of the fit on the first `count` columns."""
    if count <= model.design.intercept:  # a constant, which no difference sees
        return np.zeros(count)
    solution = model.solution if count == model.design.width else model.restricted(np.arange(count))
    return solution.centred_coef[:, 0]


def _sums_by_cell(t: int, steps: Multiplier, block: FitBlock) -> tuple[Array, ...]:
    term = block.design.coded_terms[t]
    cells, count, values = block.cells(term), term.position.size, block.times(steps)
    if block.weights is not None:
        values = values * block.weights
    return tuple(np.bincount(cells, row, count) for row in (block.weights, *values))
