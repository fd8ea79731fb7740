"""Each term's share of a prediction, and the partial residuals that are built on it."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.matrix import MatrixBlock, Multiplier, multiplier
from lineal.engine.by_block import cross
from lineal.engine.rows import new_rows
from lineal.estimators.model import FitBlock, Model
from lineal.inference.by_row import by_row
from lineal.inference.estimability import where_determined


def column_means(model: Model) -> Array:
    """The unweighted means of the centred columns Z."""
    gram, design = model.gram, model.design
    if model.is_weighted:
        sums = model.fold(lambda block: cross(block, block.panel[:1])[:, 0], operator.add)
        return np.asarray(sums / model.tally.complete)
    sums = np.zeros(len(gram.centre) + 1)
    sums[gram.dense_columns()] = gram.products[:, 0].sum(axis=0)
    if gram.large is not None:
        sums[gram.large.columns] = gram.large.weights.sum(axis=0)
    scale = 1 if gram.scale is None else gram.scale
    means = sums[:-1] / model.n * scale + (gram.centre * scale - model.solution.centre)
    return np.asarray(means[: design.width])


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
    return where_determined(model, rows, task, list(model.design.terms.labels), 0, [])


def _term_shares(by_term: Multiplier, means: Array, block: MatrixBlock) -> Array:
    return np.asarray(block.times(by_term) - means[:, None])


def partial_residuals(model: Model) -> pd.DataFrame:
    """The residuals plus each term's share."""
    model.require_one_response('`type="partial"`')
    task = partial(_partial_residuals, *term_multiplier(model))
    return by_row(model, task, model.design.terms.labels)


def _partial_residuals(by_term: Multiplier, means: Array, block: FitBlock) -> Array:
    return np.asarray(_term_shares(by_term, means, block) + block.residuals)
