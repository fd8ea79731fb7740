"""What a rank-deficient fit determines, and NaN for the new rows that it does not."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.rows import Rows
from lineal.estimators.model import Model
from lineal.inference.by_row import UNDETERMINED, RowPlan, RowTask, plan_rows

if TYPE_CHECKING:
    from lineal.estimators.panel.model import WithinModel

_ESTIMABLE = 1e-6
_DRIFT = 1e-9  # the error of a dependence, which grows with a row's distance from the data
_ROUNDING = 1e-12


class Estimability:
    """Which rows a rank-deficient fit determines: those that obey its columns' dependences."""

    def __init__(self, model: Model) -> None:
        design, estimate, p = model.design, model.estimate, model.design.width
        centre, aliased = estimate.centre[:p], ~estimate.kept
        self.null = -estimate.dependence
        self.null[aliased] = np.eye(self.null.shape[1])
        self.centred_null = null = self.null.copy()  # the same combinations, of the centred columns
        null[:1] += centre @ self.null
        weight = math.exp(model.tally.log_weights / model.n)
        unit = estimate.norms[0] if design.intercept else math.sqrt(model.n) * math.sqrt(weight)
        typical = estimate.norms[:p] / unit
        # A row may stray ten times as far as the rank rule let the fit's own rows. For a column
        # far from zero, such as a timestamp times a factor, that is a far smaller share of it.
        tolerances = np.broadcast_to(model.estimate.tolerances, p)[aliased]
        far = tolerances < model.spec.tol
        share = np.where(far, 10 * tolerances, max(_ESTIMABLE, 10 * model.spec.tol))
        spread = typical @ np.abs(null)
        self.allowed = share * spread + _ROUNDING * (spread + np.abs(centre) @ np.abs(self.null))
        # R's rule goes by a column's distance from zero, so the fit's own rows may stray that far.
        size = estimate.uncentred_norms[:p][aliased] / unit
        self.allowed = np.maximum(self.allowed, np.where(far, 0, 10 * tolerances * size))
        self.centred = multiplier(design, null)
        self.drift = multiplier(design, np.abs(null) * np.where(far, _ROUNDING, _DRIFT))

    def of_rows(self, block: FitBlock) -> Array:
        allowed = self.allowed[:, None] + np.abs(block.times(self.drift))
        return np.asarray((np.abs(block.times(self.centred)) <= allowed).all(axis=0))

    def of_combinations(self, combinations: Array, sizes: Array) -> Array:
        """For combinations of the centred columns, each about as large as so many rows."""
        drift = _DRIFT * np.abs(combinations) @ np.abs(self.centred_null)
        allowed = sizes[:, None] * np.where(self.allowed > 0, self.allowed, _ROUNDING) + drift
        return np.asarray((np.abs(combinations @ self.centred_null) <= allowed).all(axis=1))


def determination(model: Model) -> RowTask | None:
    """Which of a block's new rows have a prediction that the fit determines; None if all do."""
    if model.design.terms.effects:
        return cast("WithinModel", model).determined()
    return None if model.estimate.is_full_rank else Estimability(model).of_rows


def where_determined(
    model: Model, rows: Rows | None, task: RowTask, names: list[str], width: int, extra: list[str]
) -> RowPlan:
    """`task` on the new `rows`, with NaN for those that lack a value; or on the fit's own."""
    if rows is None:
        return plan_rows(model, task, names, width=width, extra=extra)
    if (of_rows := determination(model)) is not None:
        task, names = partial(_if_determined, of_rows, task), [*names, UNDETERMINED]
        width += model.design.width - model.estimate.rank
    return RowPlan(model, rows, task, names, width, extra, pad=True, drop=False)


def _if_determined(of_rows: RowTask, task: RowTask, block: FitBlock) -> Array:
    determined = of_rows(block) | np.isinf(block.linear_predictor[0])
    return np.vstack([np.where(determined, task(block), np.nan), ~determined])
