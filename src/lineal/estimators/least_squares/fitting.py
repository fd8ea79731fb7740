"""The stages of a fit, in order."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.blas import blas_for
from lineal.design.design import Design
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
from lineal.estimators.least_squares.trend import (
    LEAST_LEFT,
    METHOD,
    with_trend,
    with_trend_restored,
)
from lineal.estimators.specification import Specification
from lineal.solve.extended import MAX_SLICES, rounded
from lineal.solve.gram import Gram
from lineal.solve.ladder import Step, climb, is_accurate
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
    first, totals, design = _prepare(spec, rows, least_slices == 1)
    layout, rough = design.layout, None
    if first.trend is not None:
        rough = assemble(totals, design, first)
        first, totals = with_trend_restored(first, totals)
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
        exact_centre = panels.far_centre(rounded(totals.products), first.centre, layout)
        again = replace(first, centre=exact_centre, slices=slices)
        again.incomplete = frozenset(totals.tally.missing_in)
        sums[0] = again, again.run(rows)
        return assemble(sums[0][1], design, again)

    gram = assemble(totals, design, first) if least_slices == 1 else gather(least_slices)
    if rough is not None and (close := _close_fit(gram, rough, spec.tol)):
        steps: tuple[Step, ...] = (Step(METHOD, 1, close.digits),)
        solution = close
    else:
        gram = gram if rough is None else gather(2)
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


def _prepare(spec: Specification, rows: Rows, may_detrend: bool) -> tuple[Pass, Totals, Design]:
    """The first pass, which finds the levels and the gaps as it takes the sums."""
    sample = rows.sample()
    layout = lay_out(rows.recipe.terms, shapes_of(sample))
    centre = panels.rough_centre(sample, layout)
    first = Pass(rows.recipe, layout, centre, spec.na_action == "fail", rows.source.is_small)
    if not rows.source.is_small:
        first.incomplete = incomplete_variables(sample, rows.recipe)
        first = with_trend(first, rows) if may_detrend else first
    totals = first.run(rows)
    check_tally(totals.tally)
    if panels.out_of_range(totals.products[0], centre):
        first, totals = _rescaled(replace(first, trend=None), rows)
    labels = totals.used_labels(layout)
    return first, totals, settle_design(rows, layout, labels, totals.tally, spec.contrasts)


def _close_fit(gram: Gram, detrended: Gram, tol: float) -> Solution | None:
    """The solution, with the digits of the sums that were really taken, if those are enough."""
    rough, solution = solve(detrended, tol), solve(gram, tol)
    if (
        rough.rank < gram.width
        or not is_accurate(detrended, rough)
        or not 0 < solution.growth[1] < 1 / LEAST_LEFT
    ):
        return None
    # Taking out the trend rounded each residual, by as much as the response's last digit.
    kept = -math.log10(EPSILON * math.sqrt(solution.growth[1]))
    return replace(solution, digits=min(rough.digits, solution.digits, kept))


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
