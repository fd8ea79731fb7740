"""Predictions, with standard errors and intervals, and each term's share of them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.core.by_row import RowTask, by_new_row, by_row
from lineal.core.model import FitBlock, Model
from lineal.core.rows import Rows, new_rows
from lineal.data.memory import column_length
from lineal.design.binding import bind, with_columns
from lineal.design.evaluate import evaluate
from lineal.design.learning import learn
from lineal.design.matrix import MatrixBlock, Multiplier, multiplier
from lineal.design.values import vector
from lineal.errors import DataError, LinealError, Span, printable, warn
from lineal.formula.parser import parse_expression
from lineal.formula.tree import Name, Node
from lineal.inference.covariance import Covariance
from lineal.inference.estimates import t_multiplier

_ESTIMABLE = 1e-6
_DRIFT = 1e-9  # the error of a dependence, which grows with a row's distance from the data
_ROUNDING = 1e-12


class Estimability:
    """Which rows a rank-deficient fit determines: those that obey its columns' dependences."""

    def __init__(self, model: Model) -> None:
        design, solution, p = model.design, model.solution, model.design.width
        centre, aliased = solution.centre[:p], ~solution.kept
        self.null = -solution.dependence
        self.null[aliased] = np.eye(self.null.shape[1])
        null = self.null.copy()  # the same combinations, of the centred columns
        null[:1] += centre @ self.null
        weight = math.exp(model.tally.log_weights / model.n)
        typical = solution.norms[:p] / (
            solution.norms[0] if design.intercept else math.sqrt(model.n) * math.sqrt(weight)
        )
        # A row may stray ten times as far as the rank rule let the fit's own rows. For a column
        # far from zero, such as a timestamp times a factor, that is a far smaller share of it.
        tolerances = np.broadcast_to(model.tolerances, p)[aliased]
        far = tolerances < model.request.tol
        share = np.where(far, 10 * tolerances, max(_ESTIMABLE, 10 * model.request.tol))
        spread = typical @ np.abs(null)
        self.allowed = share * spread + _ROUNDING * (spread + np.abs(centre) @ np.abs(self.null))
        self.centred = multiplier(design, null)
        self.drift = multiplier(design, np.abs(null) * np.where(far, _ROUNDING, _DRIFT))

    def of_rows(self, block: FitBlock) -> Array:
        allowed = self.allowed[:, None] + np.abs(block.times(self.drift))
        return np.asarray((np.abs(block.times(self.centred)) <= allowed).all(axis=0))

    def of_combinations(self, combinations: Array) -> Array:
        """For each row of weights on the coefficients of X."""
        allowed = _ESTIMABLE * np.abs(combinations) @ np.abs(self.null) + 1e-3 * self.allowed
        return np.asarray((np.abs(combinations @ self.null) <= allowed).all(axis=1))


@dataclass(frozen=True, eq=False)
class _Prediction:
    """The rows `fit`, then `lwr upr` if there is a `multiple`, then `se_fit` if asked for."""

    variances: Callable[[FitBlock], Array] | None
    scale: float
    multiple: float | None
    noise: Callable[[FitBlock], Array | float] | None  # a new response's variance, over scale²
    with_errors: bool

    def __call__(self, block: FitBlock) -> Array:
        fit = block.fitted
        if self.variances is None:
            return fit
        variance = self.variances(block)
        rows = np.empty((1 + 2 * (self.multiple is not None) + self.with_errors, len(block)))
        rows[0] = fit[0]
        if self.with_errors:
            rows[-1] = np.sqrt(variance) * self.scale
        if self.multiple is not None:
            if self.noise is not None:
                variance += self.noise(block)
            margin = np.sqrt(variance, out=variance)
            margin *= self.multiple * self.scale
            np.subtract(fit[0], margin, out=rows[1])
            np.add(fit[0], margin, out=rows[2])
        return rows


def predict(
    covariance: Covariance,
    newdata: Any,
    interval: str | None,
    level: float,
    se_fit: bool,
    weights: Any,
) -> pd.DataFrame:
    model = covariance.model
    rows = None if newdata is None else new_rows(model.recipe, newdata)
    names = list(model.design.response_names) if model.n_responses > 1 else ["fit"]
    names += ["lwr", "upr"] * (interval is not None) + ["se_fit"] * se_fit
    variances, multiple, noise = None, None, None
    extra: list[str] = []
    if interval is not None or se_fit:
        model.require_one_response("A standard error or an interval")
        variances = covariance.row_variances()
    if interval is not None:
        multiple = t_multiplier(level, covariance.df)
    if weights is not None and interval != "prediction":
        raise LinealError('`weights` affect only `interval="prediction"`.')
    if interval == "prediction":
        variance = (model.sigma / covariance.scale) ** 2 if covariance.scale else 0.0
        noise = partial(_noise, variance, None)
        if weights is not None:
            given, weigh, extra = _with_weights(rows or model.require_rows(), weights, model)
            noise = partial(_noise, variance, weigh)
            rows, model = (given, model) if rows else (None, replace(model, rows=given))
        elif model.is_weighted and rows is not None:
            warn("The fit is weighted, but the new rows have no `weights`; each is given weight 1.")
    task = _Prediction(variances, covariance.scale, multiple, noise, se_fit)
    width = covariance.width if variances else 0
    return _on_rows(model, rows, task, names, width, extra)


def _noise(variance: float, weigh: RowTask | None, block: FitBlock) -> Array | float:
    weights = block.weights if weigh is None else weigh(block)
    return variance if weights is None else variance / weights


def _with_weights(rows: Rows, weights: Any, model: Model) -> tuple[Rows, RowTask, list[str]]:
    """The rows with these weights beside them, a task that reads those, and its columns."""
    source = rows.source
    if isinstance(weights, str) and weights not in source.names:
        node: Node = parse_expression(weights)
    elif isinstance(weights, str) or column_length(weights) is not None:
        name = weights if isinstance(weights, str) else "(new weights)"
        source = source if isinstance(weights, str) else with_columns(source, {name: weights})
        node = Name(Span(name, 0, len(name)), name)
    else:
        node = parse_expression(f"{weights}")
    scope, source = bind([node], source, model.request.env)
    scope.state.update(model.recipe.scope.state)
    learn([node], source, scope)
    recipe = replace(rows.recipe, scope=scope)

    def weigh(block: FitBlock) -> Array:
        if scope.columns:
            values = np.asarray(block.frame.kept(recipe.numbers(node, block.frame.block)))
        else:
            values = np.broadcast_to(vector(evaluate(node, block.frame.block, scope)), len(block))
        if (values < 0).any():
            where, label = block.frame.locate(int((values < 0).argmax()))
            raise DataError(
                f"Weights cannot be negative, but that of {where} is.", "weights", label
            )
        return values

    return replace(rows, source=source), weigh, list(scope.columns.values())


def _on_rows(
    model: Model, rows: Rows | None, task: RowTask, names: list[str], width: int, extra: list[str]
) -> pd.DataFrame:
    if rows is None:
        return by_row(model, task, names, width=width, extra=extra)
    if model.rank == model.design.width:
        return by_new_row(model, rows, task, names, width, extra)
    task = partial(_if_determined, Estimability(model), task)
    width += model.design.width - model.rank
    table = by_new_row(model, rows, task, [*names, "(undetermined)"], width, extra)
    undetermined = table.index[table.pop("(undetermined)") == 1]
    if len(undetermined):
        warn(
            f"The fit has aliased coefficients, and cannot determine {len(undetermined):,} of the "
            f"new rows, first row {printable(undetermined[0])}. Their predictions are NaN."
        )
    return table


def _if_determined(estimability: Estimability, task: RowTask, block: FitBlock) -> Array:
    determined = estimability.of_rows(block)
    return np.vstack([np.where(determined, task(block), np.nan), ~determined])


def column_means(model: Model) -> Array:
    """The unweighted means of the centred columns Z."""
    gram, design = model.gram, model.design
    if model.is_weighted:
        sums = model.fold(_column_sums, operator.add)
        return np.asarray(sums / model.tally.complete)
    sums = np.zeros(len(gram.centre) + 1)
    sums[gram.dense_columns()] = gram.products[:, 0].sum(axis=0)
    if gram.large is not None:
        sums[gram.large.columns] = gram.large.weights.sum(axis=0)
    scale = 1 if gram.scale is None else gram.scale
    means = sums[:-1] / model.n * scale + (gram.centre * scale - model.solution.centre)
    return np.asarray(means[: design.width])


def _column_sums(block: FitBlock) -> Array:
    design, sums = block.design, np.zeros(block.design.width)
    sums[: int(design.intercept)] = len(block)
    sums[design.plain_columns] = block.panel[1 : design.layout.plain.stop].sum(axis=1)
    for term in design.coded_terms.values():
        raw, cells = np.zeros(term.raw_width + 1), block.cells(term)
        for carrier, position in zip(term.layout.carriers, term.position, strict=True):
            raw[position.ravel()] = np.bincount(cells, block.panel[carrier], position.size)
        mixed = raw[:-1] if term.mix is None else raw[:-1] @ term.mix
        sums[term.columns.start : term.columns.stop] = mixed
    return sums


def term_multiplier(model: Model) -> tuple[Multiplier, Array]:
    """Each term's coefficients as a column of its own, and that term's mean share."""
    model.require_one_response('`type="terms"`')
    design, coef = model.design, model.solution.centred_coef[:, 0]
    by_term = np.zeros((design.width, len(design.spans)))
    for t, span in enumerate(design.spans):
        by_term[span.start : span.stop, t] = coef[span.start : span.stop]
    means = column_means(model) @ by_term if design.intercept else np.zeros(len(design.spans))
    return multiplier(design, by_term), means


def predict_terms(model: Model, newdata: Any) -> pd.DataFrame:
    """Each term's share of the prediction; about its mean, if there is an intercept."""
    rows = None if newdata is None else new_rows(model.recipe, newdata)
    task = partial(_term_shares, *term_multiplier(model))
    return _on_rows(model, rows, task, list(model.design.terms.labels), 0, [])


def _term_shares(by_term: Multiplier, means: Array, block: MatrixBlock) -> Array:
    return np.asarray(block.times(by_term) - means[:, None])
