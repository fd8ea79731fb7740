"""Average slopes, comparisons and predictions (Arel-Bundock, Greifer and Heiss, 2024).

Each is a mean over rows, and so is its derivative by the coefficients, J; one fold finds both, and
the variance is J V J'. With mu = h(eta) and eta = z'b, a row gives

    a prediction:  h(eta)         and  h'(eta) z
    a slope:       h'(eta) dz'b   and  h'(eta) dz + h''(eta) (dz'b) z

Only the terms that use a variable are made again. The rest stay in eta as the fit left them.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import Column, is_missing, take
from lineal.data.source import Block
from lineal.design.derivatives import Derivative, shifted
from lineal.design.frame import Recipe, variable
from lineal.design.training import row_names
from lineal.design.values import categories, numbers
from lineal.engine.blocks import FitBlock
from lineal.engine.grouping import Grouping
from lineal.errors import DataError, LinealError
from lineal.estimators.links import IDENTITY, Link, Mean
from lineal.formula.tree import Node
from lineal.inference.by_row import RowTask
from lineal.inference.covariance.factored import Covariance
from lineal.inference.effects.population import Population, data_block, groups_by
from lineal.inference.effects.questions import Question, Setting, Slope
from lineal.inference.effects.shares import Share, Summing, term_share
from lineal.inference.estimability import Estimability, determination
from lineal.inference.estimates import t_multiplier, t_p_value

COLUMNS = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")
#: Of estimates times coefficients: the size of J.
MOST_ENTRIES = 20_000_000
_FAR = 1e100  # stands for an infinite eta


@dataclass(frozen=True, eq=False)
class Averages:
    labels: dict[str, Any]  # `term`, `contrast` and each of `by`, by row
    table: Array  # rows of estimates, standard errors, statistics, p-values and limits
    rows: int  # that were averaged
    ungrouped: int  # left out, since they lack a value of `by`


@dataclass(frozen=True, eq=False)
class _Task:
    """Gives sums by quantity and group: of J's columns, and then of the quantity itself.

    A last quantity holds each group's rows, their weight, and their sum of |h'|.
    """

    recipe: Recipe
    link: Link
    coef: Array
    quantities: Sequence[Setting | Slope]
    grouping: Grouping | None
    weighted: bool
    whole: bool  # whether settings are summed whole, or less what is observed
    may_separate: bool
    determined: RowTask | None  # for new rows

    def __call__(self, block: FitBlock) -> Array:
        groups, count = None, 1
        if self.grouping is not None:  # rows without a group make a last one
            count = len(self.grouping) + 1
            groups = self.grouping.of_frame(block.frame).astype(np.intp) % count
        counting = Summing(block, groups, count, None)
        summing = replace(counting, weights=block.frame.weights) if self.weighted else counting
        rows, p = _Rows(self, block, summing), len(self.coef)
        sums = np.zeros((len(self.quantities) + 1, count, max(3, p + 1)))
        for quantity, own in zip(self.quantities, sums, strict=False):
            if isinstance(quantity, Slope):
                own[:, -1] = rows.slope(quantity, own[:, :p])
            else:
                own[:, -1] = rows.prediction(quantity, own[:, :p])
        sums[-1, :, :3].T[:] = counting.totals, summing.totals, np.abs(rows.by_slope.totals)
        return sums


class _Rows:
    """One block. `slope` and `prediction` return their sums, and add J's to `jacobian`."""

    def __init__(self, task: _Task, block: FitBlock, summing: Summing) -> None:
        self.task, self.block, self.summing = task, block, summing
        self.design, self.scope = block.design, task.recipe.scope
        self.variables = self.design.terms.variables
        self.is_linear = task.link.name == IDENTITY.name

    @cached_property
    def eta(self) -> Array:
        eta, determined = self.block.linear_predictor[0], self.task.determined
        return self._finite(
            eta if determined is None else np.where(determined(self.block), eta, np.nan)
        )

    def _finite(self, eta: Array) -> Array:
        return np.clip(eta, -_FAR, _FAR) if self.task.may_separate else eta

    def _mean_at(self, eta: Array) -> Mean:
        """A separated row is exactly at its limit, where the curve is flat."""
        link = self.task.link
        mean = link.inverse(eta)
        if not (self.task.may_separate and link.limits):
            return mean
        far, limit = np.abs(eta) >= _FAR, np.where(eta < 0, *link.limits)
        mu, flat = np.where(far, limit, mean.mu), np.where(np.isinf(limit), np.nan, 0)
        return mean._replace(mu=mu, slope=np.where(far, flat, mean.slope))

    @cached_property
    def mean(self) -> Mean:
        return self._mean_at(self.eta)

    @cached_property
    def by_slope(self) -> Summing:
        return self.summing if self.is_linear else self.summing.times(self.mean.slope)

    @cached_property
    def by_curvature(self) -> Summing:
        return self.summing.times(self.task.link.curvature(self.eta, self.mean))

    @cached_property
    def numbers(self) -> dict[int, Array]:
        layout, frame = self.design.layout, self.block.frame
        numeric = (v for v in layout.terms.predictors if v not in self.design.codings)
        return {v: layout.numbers_of(v, frame) for v in numeric}

    @cached_property
    def reads(self) -> dict[int, set[str]]:
        return {v: self._names(self.variables[v]) for v in self.design.terms.predictors}

    def _names(self, node: Node) -> set[str]:
        return set(row_names(node, self.scope))

    def _data(self, node: Node) -> Block:
        return data_block(list(self._names(node)), self.block.frame, self.scope)

    def slope(self, slope: Slope, jacobian: Array) -> Array:
        def derivative(node: Node) -> Array:
            return Derivative(slope.name, slope.spread, self._data(node), self.scope).of(node)

        offsets = (x for x in self.task.recipe.offsets if slope.name in self._names(x))
        rate = np.ravel(sum(map(derivative, offsets), 0.0))
        for v in (v for v in self.numbers if slope.name in self.reads[v]):
            found = np.atleast_2d(derivative(self.variables[v]))
            found = np.broadcast_to(found, (len(np.atleast_2d(self.numbers[v])), found.shape[1]))
            for t in (t for t, term in enumerate(self.design.terms.terms) if v in term):
                share = term_share(self.design, t, self.numbers | {v: found}, self.block.codes)
                rate = rate + share.times(self.task.coef)
                self.by_slope.add(share, jacobian)
        if not self.is_linear and rate.size == 1:  # one pass serves every such variable
            jacobian += self.by_curvature.observed * rate
        elif not self.is_linear:
            jacobian += self.by_curvature.times(rate).observed
        return self.by_slope.of(rate)

    def prediction(self, setting: Setting, jacobian: Array) -> Array:
        names = {*setting.columns, *setting.steps}
        values = {
            v: self._at(setting, self.variables[v]) for v, x in self.reads.items() if x & names
        }
        values |= setting.variables
        moved = np.zeros(1)
        for node in (node for node in self.task.recipe.offsets if names & self._names(node)):
            before = self.task.recipe.numbers(node, self._data(node))
            moved = moved + (numbers(self._at(setting, node)) - before)
        shares, summing, coef = self._changes(values), self.summing, self.task.coef
        if self.is_linear:
            for share in shares:
                summing.add(share, jacobian)
            total = jacobian @ coef + summing.of(moved)
            total += summing.of(self.eta) if self.task.whole else 0
        else:
            if self.task.may_separate:  # a row may come back from infinity
                eta = self._afresh(values) + moved
            else:
                eta = sum((share.times(coef) for share in shares), self.eta + moved)
            mean = self._mean_at(eta)
            total, summing = summing.of(mean.mu), summing.times(mean.slope)
            for share in shares:
                summing.add(share, jacobian)
        if self.task.whole:
            jacobian += summing.observed
        return np.asarray(total)

    def _at(self, setting: Setting, node: Node) -> Column:
        """An expression under a setting: for one row only, if that stands for them all."""
        names, keys = self._names(node), self.scope.columns
        data = Block({}, range(1)) if names <= setting.columns.keys() else self._data(node)
        for name in names & setting.columns.keys():
            data.columns[keys[name]] = take(setting.columns[name], np.zeros(len(data), np.intp))
        for name in names & setting.steps.keys():
            data.columns[keys[name]] = shifted(data.columns[keys[name]], setting.steps[name])
        return self.task.recipe.column(node, data)

    def _changes(self, values: dict[int, Column]) -> list[Share]:
        """What other values of some variables add to the model matrix."""
        design, codings, shares = self.design, self.design.codings, []
        numeric = {v: numbers(x) for v, x in values.items() if v not in codings}
        codes = {
            v: categories(values[v]).codes_of_known(codings[v].levels)
            for v in values.keys() & codings.keys()
        }
        for t, term in enumerate(design.terms.terms):
            if not values.keys().isdisjoint(term):
                old = term_share(design, t, self.numbers, self.block.codes)
                new = term_share(design, t, self.numbers | numeric, self.block.codes | codes)
                if codes.keys().isdisjoint(term):  # subtracting before summing keeps the digits
                    shares.append(new._replace(covariates=new.covariates - old.covariates))
                else:
                    shares += [new, -old]
        return shares

    def _afresh(self, values: dict[int, Column]) -> Array:
        frame, predictor, n = self.block.frame, self.block.predictor, len(self.block)
        whole = {v: variable(take(x, np.arange(n) % is_missing(x).size)) for v, x in values.items()}
        changed = predictor.known_only(replace(frame, values=frame.values | whole))
        if changed.missing() is not None:
            return np.full(n, np.nan)
        return self._finite(predictor.block(changed).linear_predictor[0])


def averages(
    covariance: Covariance,
    population: Population,
    questions: Sequence[Question],
    by: Sequence[str],
    weighted: bool,
    level: float,
) -> Averages:
    model, p = covariance.model, covariance.model.design.width
    groups = groups_by(population.rows, by, "by") if by else None
    grouping = None if groups is None else groups.grouping
    if (count := len(questions) * (len(groups.order) if groups else 1)) * p > MOST_ENTRIES:
        raise LinealError(
            f"That would be {count:,} estimates; the limit for this fit is {MOST_ENTRIES // p:,}. "
            "Ask for fewer variables or groups, or use `emmeans`."
        )
    asked = (x for question in questions for x in (question.quantity, question.baseline))
    place = {x: i for i, x in enumerate(dict.fromkeys(x for x in asked if x is not None))}
    is_linear = model.link.name == IDENTITY.name
    are_predictions = isinstance(questions[0].quantity, Setting) and not questions[0].baseline
    has_effects = bool(model.design.terms.effects)
    task = _Task(
        population.rows.recipe,
        model.link,
        model.estimate.centred_coef[:, 0],
        list(place),
        grouping,
        weighted,
        are_predictions or not is_linear,
        not (is_linear or model.estimate.is_full_rank),
        determination(model) if has_effects and population.new else None,
    )
    extra = () if grouping is None else grouping.columns
    sums = population.fold(task, operator.add, 4, extra)
    met = np.zeros(1, dtype=int) if groups is None else groups.order
    met = met[sums[-1, met, 1] > 0]
    if not len(met):
        raise DataError("There are no rows to average over: each lacks a value that is needed.")
    rows, weights, slopes = sums[-1, met, :3].T
    means = sums[:, met] / weights[:, None]
    found = means[[place[x.quantity] for x in questions]]
    for own, question in zip(found, questions, strict=True):
        own -= means[place[question.baseline]] if question.baseline else 0
    units = [x.quantity.spread if isinstance(x.quantity, Slope) else 1.0 for x in questions]
    q, g = _in_order(questions, len(met), are_predictions)
    sizes = (slopes / weights)[g] / np.array(units)[q]
    table = _tested(covariance, found[q, g, -1], found[q, g, :p], sizes, level)
    if has_effects and task.whole:
        table[1:] = np.nan  # these would need the effects' own errors
    labels: dict[str, Any] = {
        "term": pd.Index([x.term for x in questions]).take(q),
        "contrast": pd.Index([x.contrast for x in questions]).take(q),
    }
    for name, keys in groups.keys.items() if groups else ():
        labels[f"by_{name}" if name in (*labels, *COLUMNS) else name] = keys.take(met[g])
    return Averages(labels, table, int(rows.sum()), int(sums[-1, :, 0].sum() - rows.sum()))


def _in_order(questions: Sequence[Question], groups: int, one_by_one: bool) -> tuple[Array, Array]:
    """Each result's question and group. A term's contrasts stay together within each group."""
    runs = [len(list(run)) for _, run in groupby(x.term for x in questions)]
    terms = np.arange(len(questions)) if one_by_one else np.repeat(np.arange(len(runs)), runs)
    q, g = np.divmod(np.arange(len(questions) * groups), groups)
    order = np.lexsort((q, g, terms[q]))
    return q[order], g[order]


@np.errstate(all="ignore")
def _tested(
    covariance: Covariance, estimates: Array, jacobian: Array, sizes: Array, level: float
) -> Array:
    """`sizes` are those of J's rows, in units of a row of the model matrix."""
    model = covariance.model
    known = np.isfinite(estimates) & np.isfinite(jacobian).all(axis=1)
    jacobian[~known] = 0
    if not model.estimate.is_full_rank:
        known &= Estimability(model).of_combinations(jacobian, sizes)
    errors = covariance.errors_of(jacobian)
    statistics = np.where((errors > 0) & (not model.is_perfect), estimates / errors, np.nan)
    df = covariance.df_of(jacobian, centred=True)
    margin, p = t_multiplier(level, df) * errors, t_p_value(statistics, df)
    table = [estimates, errors, statistics, p, estimates - margin, estimates + margin]
    return np.where(known, table, np.nan)
