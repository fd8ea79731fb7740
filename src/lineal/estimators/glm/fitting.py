"""The stages of a glm, in order: prepare the rows once, start, iterate, and describe the end."""

from __future__ import annotations

import math
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np

from lineal.arrays import Array
from lineal.blas import blas_for
from lineal.data.progress import numbered_passes
from lineal.design.design import Design
from lineal.design.frame import Frame
from lineal.design.layout import lay_out, shapes_of
from lineal.engine.panels import rough_centre
from lineal.engine.prepared import Prepared, prepare
from lineal.engine.rows import Rows
from lineal.engine.screening import refuse_infinite
from lineal.errors import LinealError, listed, quoted, warn
from lineal.estimators.estimate import Estimate
from lineal.estimators.glm.cautions import warn_about
from lineal.estimators.glm.edge import refuse_the_edge, safer_link
from lineal.estimators.glm.families import Family, family_named, link_for
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.newton import Optimum, maximise
from lineal.estimators.glm.passes import NotConvergedError, Passes, Problem
from lineal.estimators.glm.response import (
    Outcomes,
    check_response,
    find_outcomes,
    require_one_column,
    with_numbers,
)
from lineal.estimators.glm.separation import describe
from lineal.estimators.glm.starting import (
    mean_response,
    ordinary_start,
    start_from_matrix,
    start_from_sample,
)
from lineal.estimators.least_squares.fitting import fit_quietly
from lineal.estimators.links import IDENTITY
from lineal.estimators.specification import Specification

_STEPS_FROM_A_SAMPLE = 30
_FEW_TERMS = 8
_THREADED_FROM = 250_000  # products in a pass; for more, BLAS would wake its threads


def fit_glm(spec: Specification, rows: Rows) -> GlmModel:
    assert spec.family is not None
    family = family_named(spec.family)
    with blas_for(rows.source.is_small), np.errstate(all="ignore"), numbered_passes():
        if family.name == "gaussian" and link_for(family, spec.link) is IDENTITY:
            model = _by_least_squares(spec, rows, family)
        else:
            passes, outcomes = prepare_glm(spec, rows, family)
            start = None if spec.start is None else _given_start(spec, passes.problem.design)
            if start is not None:
                start[:1] += passes.problem.centre[passes.problem.design.covariates[:-1]] @ start
            model = finish(spec, passes, outcomes, optimise(passes, start, spec.maxit))
    warn_about(model)
    return model


def _by_least_squares(spec: Specification, rows: Rows, family: Family) -> GlmModel:
    """The weights never change, so `lm` takes the one step, and with all its digits."""
    rows.recipe.terms.require_response()
    require_one_column(family, rows.recipe.terms.variables[0], rows.sample())
    linear = fit_quietly(spec, rows)
    if spec.start is not None:
        _given_start(spec, linear.design)
    return GlmModel(
        spec=spec,
        recipe=rows.recipe,
        design=linear.design,
        tally=linear.tally,
        estimate=linear.estimate,
        rows=rows,
        link=IDENTITY,
        family=family,
        outcomes=None,
        separation=None,
        pearson=linear.estimate.deviance,
        iterations=1,
    )


def prepare_glm(spec: Specification, rows: Rows, family: Family) -> tuple[Passes, Outcomes | None]:
    link = link_for(family, spec.link)
    rows.recipe.terms.require_response()
    if family.is_binomial != rows.recipe.binomial:
        rows = Rows(rows.source, replace(rows.recipe, binomial=family.is_binomial))
    terms, sample = rows.recipe.terms, rows.sample()
    name = terms.variables[0].text
    require_one_column(family, terms.variables[0], sample)
    layout = lay_out(terms, (("",), *shapes_of(sample)[1:]))
    check = partial(check_response, family, name)
    prepared, survey = prepare(rows, layout, spec.contrasts, spec.na_action == "fail", check)
    if not survey.passed:
        advice = (
            "If these are proportions, give the numbers of trials as `weights`. Otherwise, use"
            if family.is_binomial
            else "Use"
        )
        warn(
            f"{quoted(name)} does not count whole events, so the likelihood and the AIC mean "
            f'little. {advice} `family="quasi{family.name}"`.'
        )
    outcomes = find_outcomes(name, sample, survey.labels.get(0, ()))
    centre = rough_centre(
        replace(sample, values=sample.values | {0: np.zeros(len(sample))}, offset=None), layout
    )
    problem = Problem(family, link, rows.recipe, prepared.design, centre)
    return Passes(prepared.finished(partial(with_numbers, outcomes)), problem, spec.tol), outcomes


def optimise(passes: Passes, start: Array | None, most: int, is_guess: bool = True) -> Optimum:
    """From `start` if its means are in range; else from a sample's fit, or from the responses.

    If `start` is no guess, it only gives the values of the columns that are not free.
    """
    problem = passes.problem
    try:
        with blas_for(passes.n * problem.design.width**2 < _THREADED_FROM):
            return _from_a_start(passes, start, most, is_guess)
    except NotConvergedError as error:
        if error.coef is not None:
            refuse_the_edge(passes, error.coef, converged=False)
        advice = "Raise `maxit`, give other values as `start`, or simplify the model."
        if not problem.family.keeps_in_range(problem.link):
            advice = f"{advice} {safer_link(problem)}"
        raise NotConvergedError(f"The fit did not converge: {error}. {advice}") from None


def _from_a_start(passes: Passes, start: Array | None, most: int, is_guess: bool) -> Optimum:
    point = passes.at(start, True) if start is not None and is_guess else None
    if start is None and (begun := start_from_matrix(passes, most)):
        return maximise(passes, begun[0], most, taken=begun[1])
    if start is None and (near := start_from_sample(passes)):
        with suppress(NotConvergedError):
            return maximise(passes, near, min(most, _STEPS_FROM_A_SAMPLE))
    point = (
        point or ordinary_start(passes, start) or _refuse_to_start(passes.prepared, passes.problem)
    )
    return maximise(passes, point, most)


def _refuse_to_start(prepared: Prepared, problem: Problem) -> NoReturn:
    prepared.rows.fold(partial(_refuse_infinite, problem), max)
    name = quoted(problem.design.response_names[0])
    raise NotConvergedError(
        f"no coefficients were found that give {name} finite means in its range. If some columns "
        "are vast, express them in larger units"
    )


def _refuse_infinite(problem: Problem, frame: Frame) -> int:
    refuse_infinite(frame.complete(), problem.recipe)
    return 0


def _given_start(spec: Specification, design: Design) -> Array:
    try:
        start = np.array(spec.start, dtype=float)
    except (TypeError, ValueError):
        raise LinealError("`start` must be numbers, one for each coefficient.") from None
    if start.shape != (design.width,):
        raise LinealError(
            f"`start` has {start.size:,} values, but needs one for each of the {design.width:,} "
            f"coefficients: {listed(design.names)}."
        )
    start[~np.isfinite(start)] = 0  # so that another fit's `coef()` will do
    return start


def finish(
    spec: Specification, passes: Passes, outcomes: Outcomes | None, found: Optimum
) -> GlmModel:
    problem, prepared, solution = passes.problem, passes.prepared, found.information.solution
    refuse_the_edge(passes, found.coef, converged=True)
    separation, centred = describe(passes), found.coef[:, None] * solution.kept[:, None]
    coef = solution.uncentre(centred)
    coef[~solution.kept] = np.nan
    if separation is not None and not passes.n:
        separation = replace(separation, enough=_fewest_terms(passes, spec.maxit))
    if separation is not None:
        coef[separation.limits != 0, 0] = separation.limits[separation.limits != 0]
    is_perfect = passes.pearson <= passes.rounding(found.coef, found.information)
    pearson, deviance = (0.0, 0.0) if is_perfect else (passes.pearson, found.deviance)
    df, scale, test_df = passes.n - solution.rank, 1.0, math.inf
    if problem.family.estimates_dispersion:
        scale, test_df = math.sqrt(pearson / (df or math.nan)), df
    estimate = replace(
        Estimate.of(
            solution, passes.tolerances, found.information.gram.noise, np.array([scale]), test_df
        ),
        coef=coef,
        centred_coef=centred,
        dependence=(passes.deficient or solution).dependence,
        deviance=deviance,
        digits=min(found.information.digits, 15.0),
    )
    rows = prepared.rows
    return GlmModel(
        spec=spec,
        recipe=rows.recipe,
        design=problem.design,
        tally=prepared.tally,
        estimate=estimate,
        rows=rows,
        link=problem.link,
        family=problem.family,
        outcomes=outcomes,
        separation=separation,
        pearson=pearson,
        iterations=found.iterations,
    )


def _fewest_terms(passes: Passes, most: int) -> tuple[str, ...]:
    """Terms that separate every row, none of which can be spared if they are few.

    They are tried in the order of their shares in the separating directions.
    """
    design, problem = passes.problem.design, replace(passes.problem, separating=())
    if mean_response(passes.prepared) in problem.family.bounds:
        return ()
    shares = np.abs(passes.directions) * passes.typical
    shares = (shares / shares.max(axis=1, keepdims=True)).max(axis=0)
    terms = sorted(range(len(design.spans)), key=lambda t: -shares[design.spans[t]].max(initial=0))

    def separate(chosen: list[int]) -> bool:
        columns = [0] * design.intercept + [j for t in sorted(chosen) for j in design.spans[t]]
        fewer = Passes(passes.prepared, problem, passes.tol, np.array(columns))
        with suppress(NotConvergedError):
            optimise(fewer, np.zeros(design.width), most, is_guess=False)
        return not fewer.n

    if alone := next(([t] for t in terms[:_FEW_TERMS] if separate([t])), None):
        terms = alone
    terms = terms[: bisect_left(range(len(terms)), True, lo=2, key=lambda k: separate(terms[:k]))]
    for t in terms[-2::-1] if 2 < len(terms) <= _FEW_TERMS else ():
        if separate(others := [u for u in terms if u != t]):
            terms = others
    return tuple(design.terms.labels[t] for t in sorted(terms))
