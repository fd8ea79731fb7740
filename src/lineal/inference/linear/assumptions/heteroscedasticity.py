"""Breusch and Pagan's test that the variance does not depend on the predictors."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.data.source import Block
from lineal.design.frame import Frame, Recipe
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import add_each, cross
from lineal.engine.rows import Rows
from lineal.errors import LinealError
from lineal.estimators.least_squares.fitting import fit_quietly
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.factored import unscaled
from lineal.inference.test_results import Test, require_residuals

_IN_SPAN = 1e-9  # the share of a constant's sum of squares that rounding may leave unexplained


def breusch_pagan(model: LinearModel, studentize: bool = True) -> Test:
    """Regress the squared residuals on a constant and the model's columns, unweighted."""
    require_residuals(model, "`bptest`")
    n, plain = model.n, _unweighted(model) if model.is_weighted else model
    task = partial(_excess_squares, model.sigma * math.sqrt(model.df_residual / n))
    spread, sums = model.fold(task, add_each, width=2)
    if model.design.intercept:  # the two fits may have centred their columns differently
        shift = (model.solution.centre - plain.solution.centre)[: len(sums)]
        sums = sums + shift[:, None] * sums[0]
    excess, *constant = unscaled(plain).coordinates(sums).T
    explained, df = float(excess @ excess), plain.rank - 1
    for along in constant:
        if (left := n - float(along @ along)) > _IN_SPAN * n:
            explained, df = explained + float(along @ excess) ** 2 / left, df + 1
    if df < 1:
        raise LinealError("`bptest` needs a predictor for the variance to depend on.")
    if spread <= 1e-20 * n:
        raise LinealError("`bptest` has nothing to test: the residuals all have one size.")
    statistic = n * explained / float(spread) if studentize else explained / 2
    method = "studentized " * bool(studentize) + "Breusch-Pagan test"
    return Test(method, "BP", statistic, (df,), float(special.chdtrc(df, statistic)))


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
