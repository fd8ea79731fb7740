"""Least squares with fixed effects, instruments or both: the stages of a fit, in order."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.blas import serial_blas
from lineal.engine.rows import Rows
from lineal.errors import LinealError, counted, listed
from lineal.estimators.estimate import Estimate
from lineal.estimators.panel.census import numbered_rows, settle_rows
from lineal.estimators.panel.columns import Columns
from lineal.estimators.panel.model import PanelModel, WithinModel
from lineal.estimators.panel.preparing import (
    columns_for,
    fixed_effects,
    least_norms,
    rank_tolerances,
    solve_within,
    warn_about,
)
from lineal.estimators.panel.sweeps import Sweeper, Within, as_they_are
from lineal.estimators.specification import Specification
from lineal.formula.bars import ONLY_SOME_TAKE_BARS, SPELLINGS
from lineal.solve.gram import Gram
from lineal.solve.ladder import climb
from lineal.solve.solution import Solution
from lineal.solve.two_stage import TwoStage


def fit_panel(spec: Specification, rows: Rows) -> WithinModel:
    """Fit the model, and warn of what its user should know."""
    rows.recipe.terms.require_response()
    if spec.function not in ("lm", "glm", "ivreg"):
        raise LinealError(ONLY_SOME_TAKE_BARS)
    if spec.family is not None:
        from lineal.estimators.panel.glm_fitting import fit_panel_glm

        return fit_panel_glm(spec, rows)
    if spec.method != "auto":
        raise LinealError("`method` is only for a formula without a bar.")
    with serial_blas, np.errstate(all="ignore"):
        model = _fit(spec, rows)
    warn_about(model)
    return model


def _fit(spec: Specification, given: Rows) -> PanelModel:
    rows, census, dropped = settle_rows(numbered_rows(given), spec.na_action == "fail")
    columns = columns_for(spec, rows, census, rows.sample())
    design, sweeper = columns.designs[0], Sweeper(rows, census.tally)
    if len(design.layout.responses) > 1:
        raise LinealError("A formula with a bar takes one response. Fit each on its own.")
    within = sweeper.precise(columns, sweeper.first(columns, as_they_are), as_they_are)
    least = least_norms(within, rows.sample(), spec.tol)
    room = census.tally.n - (sweeper.identification.rank if sweeper.identification else 0)

    def gather(slices: int) -> Gram:
        nonlocal within
        within = sweeper.refined(within, as_they_are, slices)
        return within.gram(room, least)

    gram, solution, _ = climb(
        within.gram(room, least), lambda gram: solve_within(gram, least, spec.tol), gather
    )
    stages, p = None, design.width
    residual = np.append(-solution.centred_coef[:, 0], 1)
    if design.terms.instruments is not None:
        stages = _two_stages(columns, solution, least, spec.tol)
        residual, ordinary = (
            stages.residual,
            solve_within(gram.select(np.arange(p)), least, spec.tol),
        )
        solution = replace(
            ordinary,
            centred_coef=stages.second.coef[:, None],
            root=stages.second.root,
            residual_norm=np.sqrt([stages.rss]),
            digits=solution.digits,
        )
    if solution.residual_norm[0] <= np.abs(residual) @ _rounding(within):
        solution = replace(solution, residual_norm=np.zeros(1))
    values = within.columns.effects_of(residual)
    df = room - solution.rank
    sigma = solution.residual_norm / math.sqrt(df or math.nan)
    tolerances = rank_tolerances(gram, least, spec.tol)[:p]
    centre = columns.centres[0][design.covariates] * design.intercept
    return PanelModel(
        spec,
        rows.recipe,
        design,
        census.tally,
        estimate=Estimate.of(_about(centre, solution), tolerances, gram.noise, sigma, df),
        rows=rows,
        effects=fixed_effects(sweeper, within, values, solution, least, dropped),
        centre=columns.centres[0],
        columns=within.columns,
        total_squares=float(
            within.spreads[-1] ** 2 if design.terms.has_constant else within.raw[-1, -1]
        ),
        stages=stages,
        instruments=columns.names[p:],
    )


def _rounding(within: Within) -> Array:
    """What each column's own rounding, and the solver's, may leave in a residual."""
    return np.asarray(EPSILON * (2 * within.sizes + 200 * within.spreads))


def _about(centre: Array, solution: Solution) -> Solution:
    """A solution for centred columns, with the coefficients of the columns themselves."""
    solution = replace(solution, centre=centre)
    coef, dependence = map(solution.uncentre, (solution.centred_coef, solution.dependence))
    coef[:1] += centre[-1]
    dependence[:1] += centre[:-1][~solution.kept]
    coef[~solution.kept] = np.nan
    return replace(solution, coef=coef, dependence=dependence)


def _two_stages(columns: Columns, solution: Solution, least: Array, tol: float) -> TwoStage:
    """From the solution on the regressors and instruments together."""
    assert solution.triangle is not None
    factor = np.vstack([solution.triangle, np.zeros(len(least))])
    factor[-1, -1] = solution.residual_norm[0]
    regressors, place = columns.designs[0].names, {name: j for j, name in enumerate(columns.names)}
    instruments = np.array(sorted(place[name] for name in columns.designs[1].names), dtype=int)
    least = np.maximum(least, tol * solution.norms)
    stages = TwoStage(factor, least, np.arange(len(regressors)), instruments)
    if (stages.second.kept == stages.ordinary.kept).all():
        return stages
    endogenous = list(compress(regressors, stages.is_endogenous))
    excluded = columns.names[len(regressors) :]
    needs = f"{listed(endogenous)} need{'s' * (len(endogenous) == 1)}"
    needs += f" at least {counted(len(endogenous), 'instrument')}"
    if len(excluded) < len(endogenous):
        given = f"there is only {listed(excluded)}" if excluded else "there is none"
        raise LinealError(f"{needs}, but beyond the other regressors {given}. {SPELLINGS}")
    controls = "the other regressors" + " and the effects" * bool(columns.designs[0].terms.effects)
    if stages.excluded < len(endogenous):
        raise LinealError(
            f"{needs}, but {listed(excluded)} add{'s' * (len(excluded) == 1)} "
            f"{f'only {stages.excluded}' if stages.excluded > 0 else 'nothing'} to {controls}."
        )
    raise LinealError(
        f"Beside {controls}, the instruments do not predict {listed(endogenous)}"
        f"{' apart from each other' * (len(endogenous) > 1)} at all, so there is no estimate."
    )
