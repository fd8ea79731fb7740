"""The stages of a fit, in order."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.blas import blas_for
from lineal.design.layout import lay_out, shapes_of
from lineal.engine import panels, rank
from lineal.engine.assemble import assemble
from lineal.engine.levels import settle_design
from lineal.engine.rows import Rows
from lineal.engine.screening import check_tally, incomplete_variables
from lineal.engine.totals import Pass, Totals
from lineal.errors import DataError
from lineal.estimators.least_squares.cautions import warn_about
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.least_squares.named_methods import refit_by
from lineal.estimators.specification import Specification
from lineal.solve.extended import MAX_SLICES
from lineal.solve.gram import Gram
from lineal.solve.ladder import climb
from lineal.solve.solution import Solution, solve


def fit_linear(spec: Specification, rows: Rows) -> LinearModel:
    """Fit the model, and warn of what its user should know."""
    model = fit_quietly(spec, rows)
    warn_about(model)
    return model


def fit_quietly(spec: Specification, rows: Rows) -> LinearModel:
    rows.recipe.terms.require_response()
    with blas_for(rows.source.is_small):
        model = _fit(spec, rows)
    return model if spec.method == "auto" else refit_by(spec.method, model)


def refit_precisely(model: LinearModel) -> Solution:
    """The solution from a fresh pass with digits to spare, to judge other methods by."""
    slices = min(MAX_SLICES, model.gram.slices + 2)
    return _fit(model.spec, model.require_rows(), slices).solution


@np.errstate(all="ignore")
def _fit(spec: Specification, rows: Rows, least_slices: int = 1) -> LinearModel:
    sample = rows.sample()
    layout = lay_out(rows.recipe.terms, shapes_of(sample))
    centre = panels.rough_centre(sample, layout)
    first = Pass(rows.recipe, layout, centre, spec.na_action == "fail", rows.source.is_small)
    if not rows.source.is_small:
        first.incomplete = incomplete_variables(sample, rows.recipe)
    totals = first.run(rows)
    check_tally(totals.tally)
    if panels.out_of_range(totals.products[0], centre):
        first, totals = _rescaled(first, rows)
    design = settle_design(rows, layout, totals.used_labels(layout), totals.tally, spec.contrasts)
    tolerances: Array | float = spec.tol

    def solve_by_rank_rule(gram: Gram) -> Solution:
        nonlocal tolerances
        if isinstance(tolerances, np.ndarray):
            return solve(gram, tolerances)
        find = partial(rank.tolerances, design, rows, spec.tol)
        solution, tolerances = rank.solve_by_rule(gram, spec.tol, find)
        return solution

    sums = [(first, totals)]

    def gather(slices: int) -> Gram:
        exact_centre = panels.far_centre(totals.products[0], first.centre, layout)
        again = replace(first, centre=exact_centre, slices=slices)
        again.incomplete = frozenset(totals.tally.missing_in)
        sums[0] = again, again.run(rows)
        return assemble(sums[0][1], design, again)

    gram = assemble(totals, design, first) if least_slices == 1 else gather(least_slices)
    gram, solution, steps = climb(gram, solve_by_rank_rule, gather)
    return LinearModel(
        spec,
        rows.recipe,
        design,
        totals.tally,
        gram,
        tolerances,
        solution,
        steps,
        rows=rows,
        sums=sums[0],
    )


def _rescaled(first: Pass, rows: Rows) -> tuple[Pass, Totals]:
    """The first pass again, in units where the squares neither overflow nor vanish."""
    scale = panels.find_scale(rows, first.layout)
    again = replace(first, centre=first.centre / scale, scale=scale)
    totals = again.run(rows)
    if not np.isfinite(totals.products).all():
        raise DataError(
            "The weights, or a product of columns, are too large for floating-point numbers. "
            "Express them in larger units."
        )
    return again, totals
