"""Tests that the variance is constant: Breusch and Pagan's, and Cook and Weisberg's."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.data.source import Block
from lineal.design.frame import Frame, Recipe
from lineal.engine.blocks import FitBlock, Predictor
from lineal.engine.by_block import add_each, cross, observed
from lineal.engine.rows import Rows
from lineal.errors import DataError, FormulaError, LinealError, listed
from lineal.estimators.least_squares.fitting import fit_quietly
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.refitting import Variables, rows_for
from lineal.formula.parser import parse_formula
from lineal.formula.terms import expand, has_dot
from lineal.inference.covariance.factored import unscaled
from lineal.inference.test_results import Test, require_residuals

#: Of the squared residuals over their mean: the explained and total sums of squares, and the df.
Regression = tuple[float, float, int]

_IN_SPAN = 1e-9  # the share of a constant's sum of squares that rounding may leave unexplained


def breusch_pagan(
    model: LinearModel, studentize: bool, formula: str | None, caller: Variables
) -> Test:
    """Regress the squared residuals on a constant and the model's columns, or on the terms of
    `formula`. That regression is unweighted.
    """
    require_residuals(model, "`bptest`")
    explained, spread, df = _on_model(model) if formula is None else _on(model, formula, caller)
    if df < 1:
        raise LinealError("`bptest` needs a predictor for the variance to depend on.")
    if spread <= 1e-20 * model.n:
        raise LinealError("`bptest` has nothing to test: the residuals all have one size.")
    statistic = model.n * explained / spread if studentize else explained / 2
    method = "studentized " * bool(studentize) + "Breusch-Pagan test"
    return Test(method, "BP", statistic, (df,), float(special.chdtrc(df, statistic)))


def score_test(model: LinearModel, formula: str | None, caller: Variables) -> Test:
    """Cook and Weisberg (1983): as above, not studentized, and by default on the fitted values."""
    require_residuals(model, "`ncv_test`")
    explained, _, df = _on_fitted(model) if formula is None else _on(model, formula, caller)
    if df < 1:
        raise LinealError("`ncv_test` needs a predictor for the variance to depend on.")
    p_value = float(special.chdtrc(df, explained / 2))
    return Test("Non-constant Variance Score Test", "Chisquare", explained / 2, (df,), p_value)


def _scale(model: LinearModel) -> float:
    """The root mean square of the residuals."""
    return model.sigma * math.sqrt(model.df_residual / model.n)


def _on_model(model: LinearModel) -> Regression:
    n, plain = model.n, _unweighted(model) if model.is_weighted else model
    task = partial(_excess_squares, _scale(model))
    spread, sums = model.fold(task, add_each, width=2)
    if model.design.intercept:  # the two fits may have centred their columns differently
        shift = (model.solution.centre - plain.solution.centre)[: len(sums)]
        sums = sums + shift[:, None] * sums[0]
    excess, *constant = unscaled(plain).coordinates(sums).T
    explained, df = float(excess @ excess), plain.rank - 1
    for along in constant:
        if (left := n - float(along @ along)) > _IN_SPAN * n:
            explained, df = explained + float(along @ excess) ** 2 / left, df + 1
    return explained, float(spread), df


def _on_fitted(model: LinearModel) -> Regression:
    unit = float(model.solution.norms[-1] / model.solution.norms[0] if model.rank else 1)
    sums = model.fold(partial(_moments, _scale(model), unit), operator.add)
    (n, x, _), (_, xx, xy), (_, _, yy) = sums.tolist()
    sxx = xx - x * x / n
    return (xy * xy / sxx, yy, 1) if sxx > 1e-13 * max(xx, 1e-12 * n) else (0, yy, 0)


def _moments(scale: float, unit: float, block: FitBlock) -> Array:
    fitted = block.centred_fit[0] + (0 if block.frame.offset is None else block.frame.offset)
    excess = (block.weighted_residuals[0] / scale) ** 2 - 1
    values = observed(block, np.array([np.ones(len(block)), fitted / unit, excess]))
    return np.asarray(values @ values.T)


def _on(model: LinearModel, formula: str, caller: Variables) -> Regression:
    asked, own = parse_formula(formula), model.design.terms
    if asked.left is not None or has_dot(asked):
        raise FormulaError('Name the terms after a `~`, as in "~ x + z".', asked.span)
    terms = expand(parse_formula(f"{own.variables[0].text} ~ {asked.right.text} + 1"))
    known = {node.text for node in terms.variables}
    more = [node for node in own.variables if node.text not in known]  # for the residuals
    terms = replace(terms, variables=(*terms.variables, *more))
    model.require_unchanged()
    rows = rows_for(model, terms, caller)
    parts = {field.name: getattr(rows.recipe, field.name) for field in fields(Recipe)}
    recipe = _Squares(**parts, own=model.recipe, fit=model.predictor, scale=_scale(model))
    spec = replace(model.spec, contrasts=None, method="auto", na_action="omit")
    squares = fit_quietly(spec, Rows(rows.source, recipe))
    if squares.n < model.n:
        names = [terms.variables[v].text for v in terms.predictors]
        gaps = listed([name for name in names if name in squares.tally.missing_in])
        raise DataError(
            f"There are missing values in {gaps}, on {model.n - squares.n:,} of the fit's rows. "
            "Fit without those rows first."
        )
    explained, left = squares.solution.explained_norm[0], squares.solution.residual_norm[0]
    return float(explained**2), float(explained**2 + left**2), squares.rank - 1


@dataclass(frozen=True, eq=False, kw_only=True)
class _Squares(Recipe):
    """Frames whose response is a fit's squared residual over their mean, with equal weights."""

    own: Recipe
    fit: Predictor
    scale: float

    def frame(self, block: Block) -> Frame:
        frame, own = super().frame(block), self.own.frame(block)
        gaps, squares = own.missing(), np.full(len(own), np.nan)
        residuals = self.fit.block(own.complete()).weighted_residuals[0]
        squares[slice(None) if gaps is None else ~gaps] = (residuals / self.scale) ** 2
        weights = None if frame.weights is None else np.sign(frame.weights)
        return replace(frame, values=frame.values | {0: squares}, weights=weights, offset=None)


def _excess_squares(scale: float, block: FitBlock) -> tuple[float, Array]:
    """Sums for (residual / scale)² - 1 and, if there is no intercept, for a column of ones."""
    values = np.empty((2 - block.design.intercept, len(block)))
    excess = np.divide(block.weighted_residuals[0], scale, out=values[0])
    excess *= excess
    excess -= 1
    values[1:] = 1
    if block.weights is not None:
        values *= block.weights > 0
    return float(excess @ excess), cross(block, values)


class _EqualWeights(Recipe):
    def frame(self, block: Block) -> Frame:
        frame = super().frame(block)
        return replace(frame, weights=np.sign(np.asarray(frame.weights)))


def _unweighted(model: LinearModel) -> LinearModel:
    """The fit on the same rows, with every positive weight set to 1."""
    old = model.recipe
    recipe = _EqualWeights(old.terms, old.scope, old.weights, old.subset, old.offset, old.clusters)
    return fit_quietly(model.spec, Rows(model.source, recipe))
