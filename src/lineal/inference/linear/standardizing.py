"""The same model on variables with mean 0 and standard deviation 1.

Each number becomes a call to `scale`, which is told the mean and deviation over the fit's own rows
and weights. So the new fit predicts from data in the original units, like any other.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.data.moments import Moments
from lineal.design.design import Design
from lineal.design.layout import lay_out
from lineal.design.values import numbers
from lineal.engine.blocks import FitBlock
from lineal.engine.rows import Rows
from lineal.errors import DataError, LinealError, quoted
from lineal.estimators.least_squares.fitting import fit_linear
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.refitting import recipe_for, spec_for
from lineal.formula.parser import parse_expression, parse_formula
from lineal.formula.terms import Terms, expand
from lineal.formula.tree import Call, Name, Node
from lineal.inference.linear.extra_squares import Columns
from lineal.inference.linear.pool import subtracted
from lineal.inference.moments import moments
from lineal.solve import extended
from lineal.solve.gram import Gram


def standardize(model: LinearModel) -> LinearModel:
    terms, shapes = model.design.terms, model.design.layout.shapes
    for v in terms.predictors:
        if isinstance(terms.variables[v], Name) and len(shapes[v] or ()) > 1:
            raise LinealError(
                f"{quoted(terms.variables[v].text)} is a matrix, and `standardize` scales single "
                "variables. Give its columns names of their own in a formula."
            )
    scaled = [0, *(v for v in terms.predictors if len(shapes[v] or ()) == 1)]
    is_rescaling = _is_rescaling(model)
    if is_rescaling:
        spans = dict(zip(terms.terms, model.design.spans, strict=True))
        columns = np.array([model.design.width, *(spans[v,].start for v in scaled[1:])])
        found = _moments_of_columns(model.gram, columns)
    else:
        found = moments(model, partial(_values, scaled), len(scaled))
    deviations = found.spread * math.sqrt(model.n / max(1, model.n - 1) / found.weight)
    texts, state = [node.text for node in terms.variables], {}
    for v, mean, deviation in zip(scaled, found.mean.tolist(), deviations.tolist(), strict=True):
        if deviation <= 1e-15 * abs(mean):
            raise DataError(f"{quoted(texts[v])} never varies, so it cannot be scaled.", texts[v])
        texts[v] = f"scale({texts[v]})"
        if texts[v] in model.recipe.scope.state:  # taken, with the mean of all the data's rows
            texts[v] = f"{texts[v][:-1]}, center = {mean!r}, scale = {deviation!r})"
            texts[v] = parse_expression(texts[v]).text
        state[texts[v]] = {"center": mean, "scale": deviation}
    labels = [":".join(texts[v] for v in term) for term in terms.terms]
    labels += [f"offset(({_inside(node)})/{deviations[0]:.15g})" for node in model.recipe.offsets]
    right = " + ".join(labels or ["1"]) + ("" if terms.intercept else " - 1")
    new = expand(parse_formula(f"{texts[0]} ~ {right}{subtracted(model)}"))
    spec = replace(spec_for(model, new), offset=None)
    recipe = replace(recipe_for(model.recipe, new), offset=None)
    recipe.scope.state |= state
    recipe.scope.from_rows.update(state)
    if not is_rescaling:
        return fit_linear(spec, Rows(model.source, recipe))
    rows = model.rows and Rows(model.source, recipe)
    gram = _rescaled(model.gram, columns, found.mean, deviations)
    solution, design = Columns(gram, 0.0).solve(), _renamed(model.design, new)
    return LinearModel(
        spec, recipe, design, model.tally, gram, spec.tol, solution, model.steps, rows=rows
    )


def _is_rescaling(model: LinearModel) -> bool:
    """Whether the new columns are the old in other units, so that no row need be read."""
    design = model.design
    is_additive = all(len(term) == 1 for term in design.terms.terms)
    is_plain = model.spec.method == "auto" and not model.recipe.offsets and not subtracted(model)
    return is_additive and is_plain and design.intercept and model.rank == design.width


def _moments_of_columns(gram: Gram, columns: Array) -> Moments:
    products, rows = extended.rounded(gram.products), np.searchsorted(gram.dense_columns(), columns)
    shifts = products[0, rows] / products[0, 0]
    spreads = np.sqrt(np.maximum(0, products[rows, rows] - shifts * products[0, rows]))
    units = 1.0 if gram.scale is None else gram.scale[columns]
    return Moments(float(products[0, 0]), (gram.centre[columns] + shifts) * units, spreads * units)


def _rescaled(gram: Gram, columns: Array, means: Array, deviations: Array) -> Gram:
    """The same products: only the record of their origin and units changes."""
    centre = gram.centre.copy()
    scale = np.ones(len(centre)) if gram.scale is None else gram.scale.copy()
    centre[columns] -= means / scale[columns]
    scale[columns] /= deviations
    return replace(gram, centre=centre, scale=scale)


def _renamed(design: Design, terms: Terms) -> Design:
    """An additive design under other names for the same terms."""
    old = [0, *(v for (v,) in design.terms.terms)]
    codings = {new: design.codings[v] for new, v in enumerate(old) if v in design.codings}
    return Design(lay_out(terms, tuple(design.layout.shapes[v] for v in old)), codings)


def _inside(offset: Node) -> str:
    is_call = isinstance(offset, Call) and offset.function == "offset"
    return offset.children[0].text if is_call else offset.text


def _values(variables: list[int], block: FitBlock) -> Array:
    return np.vstack([numbers(block.frame.values[v]) for v in variables], dtype=float)
