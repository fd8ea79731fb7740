"""Each term's share of a prediction, and the partial residuals that are built on it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import MatrixBlock, Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.rows import new_rows
from lineal.estimators.model import Model
from lineal.inference.by_row import RowPlan, plan_rows
from lineal.inference.estimability import where_determined


def term_multiplier(model: Model) -> tuple[Multiplier, Array]:
    """Each term's coefficients as a column of its own, and that term's mean share."""
    model.require_one_response('`type="terms"`')
    design, coef = model.design, model.estimate.centred_coef[:, 0]
    by_term = np.zeros((design.width, len(design.spans)))
    for t, span in enumerate(design.spans):
        by_term[span.start : span.stop, t] = coef[span.start : span.stop]
    means = model.column_means() @ by_term if design.intercept else np.zeros(len(design.spans))
    return multiplier(design, by_term), means


def predict_terms(model: Model, newdata: Any) -> RowPlan:
    """Each term's share of the prediction; about its mean, if there is an intercept."""
    rows = None if newdata is None else new_rows(model.recipe, newdata)
    task = partial(_term_shares, *term_multiplier(model))
    return where_determined(model, rows, task, list(model.design.terms.labels), 0, [])


def _term_shares(by_term: Multiplier, means: Array, block: MatrixBlock) -> Array:
    return np.asarray(block.times(by_term) - means[:, None])


def partial_residuals(model: Model) -> RowPlan:
    """The residuals plus each term's share."""
    model.require_one_response('`type="partial"`')
    task = partial(_partial_residuals, *term_multiplier(model))
    return plan_rows(model, task, model.design.terms.labels)


def _partial_residuals(by_term: Multiplier, means: Array, block: FitBlock) -> Array:
    return np.asarray(_term_shares(by_term, means, block) + block.residuals)
