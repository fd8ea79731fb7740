"""The same model on variables with mean 0 and standard deviation 1.

Each number becomes a call to `scale`, which is told the mean and deviation over the fit's own rows
and weights. So the new fit predicts from data in the original units, like any other.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.core.fitting import fit_model
from lineal.core.model import FitBlock, Model
from lineal.design.values import numbers
from lineal.errors import DataError, LinealError, quoted
from lineal.formula.parser import parse_formula
from lineal.formula.terms import expand
from lineal.formula.tree import Call, Name, Node
from lineal.inference.covariance import row_norms
from lineal.inference.refitting import request_for, rows_for


class _Moments(NamedTuple):
    weight: float
    means: Array
    spreads: Array  # the roots of the weighted sums of squares about the means


def standardize(model: Model) -> Model:
    terms, shapes = model.design.terms, model.design.layout.shapes
    for v in terms.predictors:
        if isinstance(terms.variables[v], Name) and len(shapes[v] or ()) > 1:
            raise LinealError(
                f"{quoted(terms.variables[v].text)} is a matrix, and `standardize` scales single "
                "variables. Give its columns names of their own in a formula."
            )
    scaled = [0, *(v for v in terms.predictors if len(shapes[v] or ()) == 1)]
    found = model.fold(partial(_moments, scaled), _merged, len(scaled))
    deviations = found.spreads * math.sqrt(model.n / max(1, model.n - 1) / found.weight)
    texts, state = [node.text for node in terms.variables], {}
    for v, mean, deviation in zip(scaled, found.means.tolist(), deviations.tolist(), strict=True):
        if deviation <= 1e-15 * abs(mean):
            raise DataError(f"{quoted(texts[v])} never varies, so it cannot be scaled.", texts[v])
        texts[v] = f"scale({texts[v]})"
        if texts[v] in model.recipe.scope.state:  # taken, with the mean of all the data's rows
            texts[v] = f"{texts[v][:-1]}, center = {mean!r}, scale = {deviation!r})"
        state[texts[v]] = {"center": mean, "scale": deviation}
    labels = [":".join(texts[v] for v in term) for term in terms.terms]
    labels += [f"offset(({_inside(node)})/{deviations[0]:.15g})" for node in model.recipe.offsets]
    right = " + ".join(labels or ["1"]) + ("" if terms.intercept else " - 1")
    new = expand(parse_formula(f"{texts[0]} ~ {right}"))
    rows = rows_for(model, new, {}, state)
    request = replace(request_for(model, new), offset=None)
    return fit_model(request, replace(rows, recipe=replace(rows.recipe, offset=None)))


def _inside(offset: Node) -> str:
    is_call = isinstance(offset, Call) and offset.function == "offset"
    return offset.children[0].text if is_call else offset.text


def _moments(variables: list[int], block: FitBlock) -> _Moments:
    values = np.vstack([numbers(block.frame.values[v]) for v in variables], dtype=float)
    weights = np.ones(len(block)) if block.weights is None else block.weights
    weight = float(weights.sum())
    if not weight:
        return _Moments(0.0, np.zeros(len(values)), np.zeros(len(values)))
    origin = values[:, weights.argmax()].copy()  # sums about a value keep their digits
    values -= origin[:, None]
    shift = values @ (weights / weight)
    values -= shift[:, None]
    if block.weights is not None:
        values *= block.root_weights
    return _Moments(weight, origin + shift, row_norms(values))


def _merged(a: _Moments, b: _Moments) -> _Moments:
    if not (a.weight and b.weight):
        return a if a.weight else b
    share, gap = b.weight / (a.weight + b.weight), b.means - a.means
    spreads = np.hypot(np.hypot(a.spreads, b.spreads), gap * math.sqrt(a.weight * share))
    return _Moments(a.weight + b.weight, a.means + share * gap, spreads)
