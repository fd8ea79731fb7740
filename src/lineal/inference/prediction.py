"""Predictions, with standard errors and intervals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.data.memory import column_length
from lineal.design.binding import bind, with_columns
from lineal.design.evaluate import evaluate
from lineal.design.matrix import multiplier
from lineal.design.training import train
from lineal.design.values import vector
from lineal.engine.blocks import FitBlock
from lineal.engine.rows import Rows, new_rows
from lineal.errors import DataError, LinealError, Span, warn
from lineal.estimators.model import Model
from lineal.formula.parser import parse_expression
from lineal.formula.tree import Name, Node
from lineal.inference.by_row import RowPlan, RowTask
from lineal.inference.covariance.factored import Covariance
from lineal.inference.estimability import where_determined
from lineal.inference.estimates import t_multiplier


@dataclass(frozen=True, eq=False)
class _Prediction:
    """The rows `fit`, then `lwr upr` if there is a `multiple`, then `se_fit` if asked for."""

    variances: Callable[[FitBlock], Array] | None
    scale: float
    multiple: Callable[[FitBlock], Array | float] | None
    noise: Callable[[FitBlock], Array | float] | None  # a new response's variance, over scale²
    with_errors: bool

    def __call__(self, block: FitBlock) -> Array:
        fit = block.linear_predictor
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
            margin *= self.multiple(block) * self.scale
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
) -> RowPlan:
    model = covariance.model
    rows = None if newdata is None else new_rows(model.recipe, newdata)
    names = list(model.design.response_names) if model.n_responses > 1 else ["fit"]
    names += ["lwr", "upr"] * (interval is not None) + ["se_fit"] * se_fit
    variances, multiple, noise = None, None, None
    extra: list[str] = []
    if interval is not None or se_fit:
        model.require_one_response("A standard error or an interval")
        if model.design.terms.effects:
            raise LinealError(
                "Fixed effects have no standard errors, and so neither have the predictions. "
                "For intervals, write the effects as factors, as in `y ~ x + factor(g)`."
            )
        variances = covariance.row_variances()
    if interval is not None:
        multiple = t_multiples(covariance, level)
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
    return replace(where_determined(model, rows, task, names, width, extra), attrs=covariance.attrs)


def t_multiples(covariance: Covariance, level: float) -> Callable[[FitBlock], Array | float]:
    """A function that gives the half-width of each row's interval, in standard errors."""
    common = t_multiplier(level, covariance.df)
    if covariance.satterthwaite is None:
        return lambda _: common
    df_of, basis = covariance.satterthwaite(), multiplier(covariance.model.design, covariance.root)
    return lambda block: t_multiplier(level, df_of(block.times(basis).T))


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
    scope, source = bind([node], source, model.spec.env)
    scope.state.update(model.recipe.scope.state)
    train([node], source, scope)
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
