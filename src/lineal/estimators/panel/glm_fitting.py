"""A glm with fixed effects, by reweighted least squares. Each step is one sweep over the rows.

The working residuals are regressed on the columns and the effects, and the result is added to the
estimates. So an error in one step is mended by the next.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.blas import serial_blas
from lineal.data.columns import Factor
from lineal.data.progress import numbered_passes
from lineal.design.frame import Frame
from lineal.design.levels import join_labels
from lineal.engine.rows import Rows
from lineal.errors import LinealError, counted, listed, quoted, warn
from lineal.estimators.estimate import Estimate
from lineal.estimators.glm.families import Family, family_named, link_for
from lineal.estimators.glm.passes import NotConvergedError
from lineal.estimators.glm.response import (
    Outcomes,
    check_response,
    find_outcomes,
    require_one_column,
    response_values,
)
from lineal.estimators.glm.working import Working
from lineal.estimators.links import Link
from lineal.estimators.panel.census import numbered_rows, settle_rows
from lineal.estimators.panel.columns import Columns
from lineal.estimators.panel.effects import Dropped, looked_up
from lineal.estimators.panel.glm_model import PanelGlmModel, without_response
from lineal.estimators.panel.preparing import (
    columns_for,
    fixed_effects,
    least_norms,
    rank_tolerances,
    solve_within,
    warn_about,
)
from lineal.estimators.panel.recipe import PanelRows
from lineal.estimators.panel.separation import positions_where, separated_by_pairs, without
from lineal.estimators.panel.sweeps import Sums, Sweeper
from lineal.estimators.specification import Specification
from lineal.solve.solution import Solution

#: Shares of the deviance that a step may still gain: at the optimum, and when looking for rows
#: that are on their way to an end of the range.
_CONVERGED, _LEVELLED_OFF = 1e-18, 1e-6
_ROUNDING = 1e-30  # of the squares of a linear predictor and its terms
#: On the link's scale: separated rows keep moving by more than the first, however long the search
#: goes on, while the others come to move by less than the second.
_DRIFT, _STILL = 0.03, 1e-5
_HALVINGS, _NUDGE = 40, 1e-6


class Point(NamedTuple):
    """Coefficients of the centred columns, and effects; or a change in them."""

    coef: Array
    effects: dict[int, Array]

    def moved(self, step: Point, share: float = 1.0) -> Point:
        effects = {v: x + share * step.effects[v] for v, x in self.effects.items()}
        return Point(self.coef + share * step.coef, effects)

    def at(self, panel: Array, frame: Frame) -> Array:
        return np.asarray(np.dot(self.coef, panel[1:-1]) + looked_up(self.effects, frame))


@dataclass(frozen=True, eq=False)
class _Reweighting:
    """A block's working problem at a `point`; or, with none, at a guess from the responses."""

    family: Family
    link: Link
    outcomes: Outcomes | None
    point: Point | None = None
    #: Whether to weight by the observed curvature, and not the expected. With many effects that
    #: takes far fewer steps, unless the link is canonical and the two are the same.
    observed: bool = False

    @property
    def may_separate(self) -> bool:
        return self.family.discrete and self.link.limits is not None

    def driven(self, columns: Columns, step: Point, outwards: bool, frame: Frame) -> Array:
        """Which rows a step drives `outwards`, to the end of the range that their response is at;
        or else, which rows it moves in any other way.
        """
        y, (low, high) = response_values(frame, self.outcomes), self.family.bounds
        moved = step.at(columns.centred(without_response(frame)), frame)
        is_out = np.where(moved < 0, y == low, y == high)
        return np.asarray((is_out == outwards) & (np.abs(moved) > (_DRIFT if outwards else _STILL)))

    def __call__(self, columns: Columns, frame: Frame) -> tuple[Array, Array, Array]:
        y, panel = response_values(frame, self.outcomes), columns.centred(without_response(frame))
        offset = 0.0 if frame.offset is None else frame.offset
        if self.point is None:
            eta = self.link.of(self.family.start(y, frame.weights))
        else:
            eta = self.point.at(panel, frame) + offset
        working = Working(self.family, self.link, y, eta, frame.weights)
        weights = working.root_weights**2
        np.divide(working.errors, working.mean.slope, out=panel[-1])
        if self.point is None:
            panel[-1] += eta - offset
        elif self.observed:
            nearby = Working(self.family, self.link, y, eta + _NUDGE, frame.weights)
            weights = np.maximum((working.scores - nearby.scores) / _NUDGE, weights / 10)
            np.divide(working.scores, weights, out=panel[-1])
        if frame.weights is not None:
            panel[-1, frame.weights == 0] = eta[frame.weights == 0] = 0
        totals = [working.deviance, np.dot(weights * eta, eta), np.dot(weights, eta)]
        return columns.demean(frame, panel), weights, np.array(totals)


def fit_panel_glm(spec: Specification, rows: Rows) -> PanelGlmModel:
    """Fit the model, and warn of what its user should know."""
    if rows.recipe.terms.instruments is not None:
        raise LinealError("Instruments are for `lm` and `ivreg`; a glm cannot have them.")
    if spec.start is not None:
        raise LinealError("With fixed effects a glm finds its own start. Leave out `start`.")
    with serial_blas, np.errstate(all="ignore"), numbered_passes():
        model = _fit(spec, numbered_rows(rows))
    warn_about(model)
    return model


def _fit(spec: Specification, rows: PanelRows) -> PanelGlmModel:
    assert spec.family is not None
    family, response = family_named(spec.family), rows.recipe.terms.variables[0]
    require_one_column(family, response, rows.sample())
    outcomes = None
    if isinstance(rows.sample().values[0], Factor):
        outcomes = find_outcomes(response.text, rows.sample(), rows.fold(_labels, join_labels))
    needs = partial(_off_the_bounds, family, response.text, outcomes)
    rows, census, dropped = settle_rows(rows, spec.na_action == "fail", needs)
    sample = without_response(replace(rows.sample(), offset=None))
    work = _Reweighting(family, link_for(family, spec.link), outcomes)
    columns = columns_for(spec, rows, census, sample)
    infinite = np.zeros(columns.designs[0].width, dtype=bool)
    while True:
        separated = np.empty(0, dtype=int)
        if work.may_separate:
            separated = separated_by_pairs(rows, needs, census.tally.n)
        if not len(separated):
            search = _Search(spec, Sweeper(rows, census.tally), columns, work)
            search.begin(sample)
            if not len(separated := search.maximise()):
                break
            infinite |= search.drifting()
        if len(separated) == census.tally.n:
            raise _no_estimate(columns, infinite)
        dropped = dropped._replace(separated=dropped.separated + len(separated))
        rows, census, dropped = settle_rows(without(rows, separated), False, needs, dropped)
    if (infinite & search.first.kept).any():
        raise _no_estimate(columns, infinite)
    if dropped.separated:
        warn(
            f"{_separation(columns, infinite)} in {counted(dropped.separated, 'row')}. The "
            "estimates that stay finite are those of the fit without these rows, which are dropped."
        )

    within, solution, point = search.within, search.solution, search.point
    pearson, deviance = float(within.raw[-1, -1]), search.deviance
    if pearson <= search.rounding:
        pearson = deviance = 0.0
    scale, df = 1.0, math.inf
    if family.estimates_dispersion:
        df = search.room - solution.rank
        scale = math.sqrt(pearson / (df or math.nan))
    gram = within.gram(search.room, search.least)
    tolerances = rank_tolerances(gram, search.least, spec.tol)
    estimate = replace(
        Estimate.of(solution, tolerances, gram.noise, np.array([scale]), df),
        coef=np.where(solution.kept, point.coef, np.nan)[:, None],
        centred_coef=point.coef[:, None],
        dependence=search.first.dependence,
        deviance=deviance,
    )
    return PanelGlmModel(
        spec,
        rows.recipe,
        within.columns.designs[0],
        census.tally,
        estimate=estimate,
        rows=rows,
        link=work.link,
        family=family,
        outcomes=outcomes,
        separation=None,
        pearson=pearson,
        iterations=search.iterations,
        effects=replace(search.effects, values=point.effects, dropped=dropped),
        centre=within.columns.centres[0],
        columns=within.columns,
    )


def _separation(columns: Columns, infinite: Array) -> str:
    design = columns.designs[0]
    names = listed(compress(design.names, infinite), 6)
    cause = f"from {names} and the effects" if names else "from the effects together"
    return f"Separation: {quoted(design.response_names[0])} is predicted without error {cause}"


def _no_estimate(columns: Columns, infinite: Array) -> LinealError:
    return NotConvergedError(
        f"{_separation(columns, infinite)}, in some rows or all, so there is no finite estimate. "
        "Use fewer terms, or merge their levels."
    )


def _labels(frame: Frame) -> tuple[str, ...]:
    return frame.complete().factor(0).without_unused().labels


def _off_the_bounds(family: Family, name: str, outcomes: Outcomes | None, frame: Frame) -> Array:
    """A level whose responses are all at one end of their range has an infinite effect."""
    check_response(family, name, frame)
    ends = np.array([end for end in family.bounds if family.discrete and math.isfinite(end)])
    return np.asarray(response_values(frame, outcomes) != ends[:, None])


class _Search:
    """The way to the maximum. Its attributes are those of the latest sweep."""

    def __init__(
        self, spec: Specification, sweeper: Sweeper, columns: Columns, work: _Reweighting
    ) -> None:
        self.spec, self.sweeper, self.columns, self.work = spec, sweeper, columns, work
        self.iterations, self.deviance, self.rounding = 1, math.inf, 0.0

    def begin(self, sample: Frame) -> None:
        """The first step starts from the responses, and decides which columns are aliased."""
        sweeper, sizes = self.sweeper, self.sweeper.rows.recipe.sizes
        sums = sweeper.first(self.columns, self.work)
        if sweeper.solver is None:
            raise self._stopped("no start was found that gives every row a mean in its range")
        self.within = within = sweeper.precise(self.columns, sums, self.work)
        self.room = sweeper.tally.n - sweeper.solver.identification.rank
        self.least = least_norms(within, sample, self.spec.tol)
        self.first = self.solution = self._solved(self.spec.tol)
        self.effects = fixed_effects(sweeper, within, {}, self.first, self.least, Dropped())
        self.typical = self.first.norms[:-1] / math.sqrt(within.raw[0, 0])
        # Later weights may shrink a column, but only these are aliased.
        self.least = np.append(np.where(self.first.kept, 0, np.inf), 0)
        # If the first step leaves the family's range, it is shortened towards a constant.
        flat = [np.zeros(size) for size in sizes.values()]
        flat[0] += sums.also[2] / within.raw[0, 0]
        self.point = Point(np.zeros(len(self.typical)), dict(zip(sizes, flat, strict=True)))
        self.step = self._step().moved(self.point, -1.0)

    def maximise(self) -> Array:
        """Stops early, and gives the rows' positions, if steps move only separated rows."""
        reference, before, (family, link) = 0.0, math.inf, (self.work.family, self.work.link)
        observed = link.limits is not None and not family.is_canonical(link)
        while self.iterations <= self.spec.maxit:
            sums = self._downhill(observed)
            self.solution = self._solved(0.0)
            if self.solution.rank < self.first.rank:
                raise _no_estimate(self.columns, self.first.kept & ~self.solution.kept)
            self.step = self._step()
            gain = self._gain(sums)
            reference = reference or self.deviance / 100
            scale = max(self.deviance, reference)
            has_converged = gain <= _CONVERGED * scale + self.rounding
            if has_converged and not observed:
                self.point = self.point.moved(self.step)
                return np.empty(0, dtype=int)
            observed &= not has_converged  # the standard errors need the expected curvature
            if self.work.may_separate and before / 20 < gain <= _LEVELLED_OFF * scale:
                driven = partial(self.work.driven, self.columns, self.step)
                separated = positions_where(rows := self.sweeper.rows, partial(driven, True))
                if len(separated) and not len(positions_where(rows, partial(driven, False))):
                    return separated
            before = gain
        raise self._stopped(f"it was still moving after {counted(self.spec.maxit, 'step')}")

    def _downhill(self, observed: bool) -> Sums:
        """Take the step, halved for as long as it leaves the range or raises the deviance."""
        for halvings in range(_HALVINGS):
            point = self.point.moved(self.step, 0.5**halvings)
            work = replace(self.work, point=point, observed=observed)
            sums = self.sweeper.reweigh(self.columns, work)
            terms = sums.products[0].diagonal()[1:-1] @ point.coef**2 + sums.also[1]
            deviance, rounding = float(sums.also[0]), _ROUNDING * float(terms)
            slack = 1e-11 * deviance + math.sqrt(rounding * (deviance + rounding))
            if self.sweeper.solver is not None and deviance - slack <= self.deviance:
                self.point, self.deviance, self.rounding = point, deviance, rounding
                self.within = self.sweeper.precise(self.columns, sums, work)
                self.iterations += 1
                return sums
        raise self._stopped("no step lowers the deviance")

    def _solved(self, tol: float) -> Solution:
        return solve_within(self.within.gram(self.room, self.least), self.least, tol)

    def _step(self) -> Point:
        coef = self.solution.centred_coef[:, 0]
        return Point(coef, self.within.columns.effects_of(np.append(-coef, 1)))

    def _gain(self, sums: Sums) -> float:
        """The deviance that the step should save: its product with the gradient."""
        by_level = zip(self.step.effects.values(), sums.by_level, strict=True)
        gain = sum(effects @ each.total()[-1] for effects, each in by_level)
        return abs(float(gain + self.step.coef @ self.within.raw[1:-1, -1]))

    def drifting(self) -> Array:
        """The columns whose coefficients the last step still moved."""
        return np.asarray(np.abs(self.step.coef) * self.typical > _DRIFT / 100)

    def _stopped(self, reason: str) -> LinealError:
        advice = "Raise `maxit`, or simplify the model."
        if not self.work.family.keeps_in_range(self.work.link):
            safer = "logit" if self.work.family.is_binomial else "log"
            advice = f'Try `link="{safer}"`, whose means are always in range.'
        return NotConvergedError(f"The fit did not converge: {reason}. {advice}")
