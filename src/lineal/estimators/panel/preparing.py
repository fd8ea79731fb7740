"""The steps that begin and end any fit whose formula has a bar."""

from __future__ import annotations

import numpy as np

from lineal.arrays import Array
from lineal.design.design import factor_named
from lineal.design.frame import Frame
from lineal.design.layout import lay_out, shapes_of
from lineal.engine.levels import settle_design
from lineal.engine.panels import rough_centre
from lineal.errors import listed, quoted, warn
from lineal.estimators.cautions import warn_about_columns
from lineal.estimators.panel.census import Census
from lineal.estimators.panel.columns import Columns
from lineal.estimators.panel.effects import Checks, Dropped, FixedEffects
from lineal.estimators.panel.model import WithinModel
from lineal.estimators.panel.recipe import PanelRows
from lineal.estimators.panel.sweeps import Sweeper, Within
from lineal.estimators.specification import Specification
from lineal.solve.connected import Groups
from lineal.solve.gram import Gram
from lineal.solve.solution import Solution, solve

_ESTIMABLE = 1e-6  # of a column's spread: how far a new row may stray from a dependence
_SLACK = 1e-4
_SHOWN = 3


def columns_for(spec: Specification, rows: PanelRows, census: Census, sample: Frame) -> Columns:
    """The designs of the regressors and of any instruments, each about a rough centre."""
    terms, shapes = rows.recipe.terms, shapes_of(sample)
    sides = [terms] if terms.instruments is None else [terms, terms.instruments]
    factors = {terms.variables[v].text: v for v in census.labels}
    chosen = {factor_named(name, factors): x for name, x in (spec.contrasts or {}).items()}
    designs, centres = [], []
    for side in sides:
        layout = lay_out(side, shapes)
        labels = {v: census.labels[v] for v in layout.factors}
        contrasts = {name: x for name, x in chosen.items() if factors[name] in labels}
        designs.append(settle_design(rows, layout, labels, census.tally, contrasts))
        centres.append(rough_centre(sample, layout) * all(each.has_constant for each in sides))
    return Columns(tuple(designs), tuple(centres))


def least_norms(within: Within, sample: Frame, tol: float) -> Array:
    """By column, the norm below which it is aliased. Numbers stored as float32 are coarser."""
    columns, least = within.columns, within.least
    if len(sample := sample.complete()):
        values = Columns(columns.designs, tuple(0 * c for c in columns.centres)).centred(sample)[1:]
        single = (values.astype(np.float32) == values).all(axis=1) & (values % 1).any(axis=1)
        single &= (values * 2**10 % 1).any(axis=1)  # halves and quarters are exact
        least[:-1] = np.where(single, np.maximum(least, tol * within.sizes), least)[:-1]
    return least


def solve_within(gram: Gram, least: Array, tol: float) -> Solution:
    return solve(gram, rank_tolerances(gram, least, tol))


def rank_tolerances(gram: Gram, least: Array, tol: float) -> Array:
    norms = np.sqrt(gram.products.sum(axis=0).diagonal()[: gram.width])
    return np.where(norms > 0, np.maximum(tol, least[: gram.width] / norms), 1.0)


def fixed_effects(
    sweeper: Sweeper,
    within: Within,
    values: dict[int, Array],
    solution: Solution,
    least: Array,
    dropped: Dropped,
) -> FixedEffects:
    """The effects, and what is known of them. `solution` is that of the regressors alone."""
    known, variables = sweeper.identification, list(sweeper.rows.recipe.sizes)
    if known is None:
        return FixedEffects({}, 0, {}, None, dropped)
    groups = {}
    for (i, j), found in known.groups.items():
        if found.number > 1 and variables[i] < variables[j]:
            groups[variables[i], variables[j]] = found
        elif found.number > 1:
            groups[variables[j], variables[i]] = Groups(found.number, *found[:0:-1])
    p, aliased = len(solution.kept), np.flatnonzero(~solution.kept)
    null = np.zeros((len(least), len(aliased) + 1))  # the last is for the effects among themselves
    null[:p, :-1] = -solution.dependence
    null[aliased, np.arange(len(aliased))] = 1
    checks = None
    if len(aliased) or any(slack.any() for slack in known.slack):
        tables = {v: -table for v, table in within.columns.effects_of(null.T).items()}
        for v, slack in zip(variables, known.slack, strict=True):
            tables[v][-1] = slack
        strays = (_ESTIMABLE * within.spreads + 10 * least) / np.sqrt(within.raw[0, 0])
        checks = Checks(null[:p], tables, np.append(strays @ np.abs(null[:, :-1]), _SLACK))
    return FixedEffects(values, known.rank, groups, checks, dropped)


def warn_about(model: WithinModel) -> None:
    design, estimate = model.design, model.estimate
    if model.effects.checks is not None and not estimate.is_full_rank:
        reasons = [_aliasing(model, k) for k in range(min(_SHOWN, design.width - model.rank))]
        count = design.width - model.rank
        if count == 1:
            warn(f"{reasons[0]}, so its coefficient is NaN.")
        else:
            more = "; and so on" * (count > _SHOWN)
            warn(f"{count:,} coefficients are NaN: {'; '.join(reasons)}{more}.")
    warn_about_columns(model, aliasing=model.effects.checks is None)
    if model.is_perfect and model.df_residual:
        name = quoted(design.response_names[0])
        warn(f"{name} is fitted perfectly, up to rounding, so there are no t or p values.")


def _aliasing(model: WithinModel, k: int) -> str:
    """What the k-th aliased column depends on."""
    checks, names, norms = model.effects.checks, model.design.names, model.estimate.norms[:-1]
    assert checks is not None
    j = np.flatnonzero(model.aliased)[k]
    shares = np.abs(checks.coef[:, k]) * norms
    others = [names[i] for i in np.flatnonzero(shares > _ESTIMABLE * shares.max()) if i != j]
    # The largest effect comes first, and takes all that it can.
    varying = [
        model.design.terms.variables[v].text
        for v, table in sorted(checks.effects.items())
        if np.ptp(table[k]) > checks.allowed[k]
    ]
    if others:
        also = f" and the effects of {listed(varying)}" if varying else ""
        return f"{quoted(names[j])} depends on {listed(others, 5)}{also}"
    if len(varying) > 1:
        return f"{quoted(names[j])} is a sum of the effects of {listed(varying)}"
    return f"{quoted(names[j])} is constant" + f" within {listed(varying)}" * len(varying)
