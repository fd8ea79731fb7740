"""Fits without each fold, and their squared errors on the rows that they did not see."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.source import Block
from lineal.design.frame import Recipe
from lineal.design.training import train
from lineal.engine.blocks import Predictor
from lineal.engine.by_block import observed
from lineal.engine.rows import Rows
from lineal.errors import LinealError, LinealWarning, printable
from lineal.estimators.fitting import fit_model
from lineal.estimators.model import Model
from lineal.formula.tree import Call
from lineal.inference.by_row import RowTask, lenient
from lineal.inference.estimability import determination
from lineal.inference.validation.folds import Folds, Without


class Scores(NamedTuple):
    """By fold: the rows that could be predicted, and their sum of squared errors."""

    labels: pd.Index[Any]
    counts: Array
    squares: Array


def learned_knots(model: Model) -> set[str]:
    """The splines whose knots came from the rows. Each fold's fit finds its own."""
    terms, scope = model.design.terms, model.recipe.scope
    calls = (node for v in terms.predictors for node in terms.variables[v].walk())
    splines = (
        node.text for node in calls if isinstance(node, Call) and node.function in ("ns", "bs")
    )
    return scope.from_rows.intersection(splines)


def refit(model: Model, folds: Folds, fold: int) -> Model:
    source, recipe = Without(model.source, folds, fold), model.recipe
    try:
        if knots := learned_knots(model):
            state = {text: x for text, x in recipe.scope.state.items() if text not in knots}
            recipe = replace(recipe, scope=replace(recipe.scope, state=state))
            train(recipe.nodes, source, recipe.scope)
        with warnings.catch_warnings(action="ignore", category=LinealWarning):
            return fit_model(replace(model.spec, errors=None), Rows(source, recipe))
    except LinealError as error:
        label = printable(folds.labels[fold])
        raise LinealError(f"Without fold {label}, the model cannot be fitted. {error}") from error


@dataclass(frozen=True, eq=False)
class _Judged:
    recipe: Recipe
    predictor: Predictor
    determined: RowTask | None

    def score(self, held_out: Block) -> tuple[int, float]:
        block = self.predictor.block(
            self.predictor.known_only(self.recipe.frame(held_out)).complete()
        )
        errors = block.response_residuals[0]
        if self.determined is not None:
            known = self.determined(block) | np.isinf(block.linear_predictor[0])
            errors = np.where(known, errors, np.nan)
        errors = observed(block, errors)
        errors = errors[~np.isnan(errors)]
        return len(errors), float(errors @ errors)


def held_out_scores(model: Model, folds: Folds, fits: Iterable[tuple[int, Model]]) -> Scores:
    """Of some folds, in one pass. A row that its fold's fit cannot predict is not counted."""
    judged = {
        fold: _Judged(lenient(fit.recipe), fit.predictor, determination(fit)) for fold, fit in fits
    }
    sums = np.zeros((2, len(folds)))
    if judged:
        names = list(dict.fromkeys([*model.recipe.columns, *folds.columns]))
        sums = model.source.fold(partial(_block_scores, folds, judged), operator.add, names)
    return Scores(folds.labels, *sums)


def _block_scores(folds: Folds, judged: Mapping[int, _Judged], block: Block) -> Array:
    sums = np.zeros((2, len(folds)))
    with np.errstate(all="ignore"):
        for fold, rows in folds.members(block):
            if fold in judged:
                sums[:, fold] = judged[fold].score(rows)
    return sums


def by_refitting(model: Model, folds: Folds) -> Scores:
    model.require_unchanged()
    return held_out_scores(model, folds, ((j, refit(model, folds, j)) for j in range(len(folds))))
