"""Residuals averaged in bins, which is the only way to see a pattern in those of 0s and 1s."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import add_each, observed
from lineal.errors import whole_number
from lineal.estimators.glm.model import GlmBlock, GlmModel
from lineal.estimators.model import Model
from lineal.inference.test_results import require_residuals
from lineal.plots.points.choosing import chosen
from lineal.plots.points.inputs import Input, described, inputs_of
from lineal.plots.points.survey import MOST_POINTS, require_unseparated, scattered

_USUAL_MOST, _MOST = 100, 1000


class Binned(NamedTuple):
    name: str
    levels: tuple[str, ...]
    is_time: bool
    x: Array  # each bin's mean
    residuals: Array  # the mean of y - mu
    margins: Array  # two standard errors of that mean, if the model is right


def binned(
    model: Model, names: str | Sequence[str] | None, bins: int | None
) -> tuple[list[Binned], int]:
    """One pass finds the bins' edges from a sample, and a second sums every row into its bin."""
    require_residuals(model, "`plot_binned`", 1)
    require_unseparated(model)
    usual = max(2, min(_USUAL_MOST, math.isqrt(model.n)))
    count = usual if bins is None else whole_number("bins", bins, 1, _MOST)
    axes: Sequence[Input | None] = [None]
    if names is not None:
        inputs = inputs_of(model, model.design.terms.predictors)
        picked, _ = chosen([each.name for each in inputs], names, "variable")
        axes = described(model, [inputs[i] for i in picked])
    sample = np.hstack(list(model.map(partial(_sampled, axes, MOST_POINTS / model.n))))
    edges = [
        np.arange(len(axis.levels) - 1) + 0.5 if axis and axis.discrete else _edges(values, count)
        for axis, values in zip(axes, sample, strict=True)
    ]
    is_binomial = isinstance(model, GlmModel) and model.family.is_binomial
    panels = []
    for axis, sums in zip(axes, model.fold(partial(_sums, axes, edges), add_each), strict=True):
        weight, *totals = sums[:, sums[0] > 0]
        x, residuals, variance = totals / weight
        name = axis.name if axis else "Fitted probability" if is_binomial else "Fitted values"
        marks = (axis.level_names, axis.is_time) if axis else ((), False)
        panels.append(
            Binned(name, *marks, x, residuals, 2 * model.sigma * np.sqrt(variance / weight))
        )
    return panels, 0


def _edges(values: Array, count: int) -> Array:
    """Midway between neighbouring values, so that ties share a bin, whatever the rounding."""
    values = np.sort(values[np.isfinite(values)])
    if len(values) < 2:
        return values[:0]
    gaps = np.flatnonzero(np.diff(values) > 1e-10 * (values[-1] - values[0]))
    wanted = gaps.searchsorted(np.arange(1, count) * len(values) // count - 1)
    at = gaps[np.unique(wanted.clip(0, len(gaps) - 1))] if len(gaps) else gaps
    return np.asarray((values[at] + values[at + 1]) / 2)


def _along(axes: Sequence[Input | None], block: FitBlock) -> Array:
    return np.array([axis.values(block.frame) if axis else block.fitted[0] for axis in axes])


def _sampled(axes: Sequence[Input | None], share: float, block: FitBlock) -> Array:
    drawn = observed(block, np.abs(scattered(block)) <= share)
    return np.asarray(observed(block, _along(axes, block))[:, drawn])


def _sums(
    axes: Sequence[Input | None], edges: Sequence[Array], block: FitBlock
) -> tuple[Array, ...]:
    ones = np.ones(len(block))
    weights = ones if block.frame.weights is None else block.frame.weights
    variance = block.working.variance if isinstance(block, GlmBlock) else ones
    sums = []
    for x, cuts in zip(_along(axes, block), edges, strict=True):
        rows = np.isfinite(x) & (weights > 0)
        parts = np.array([ones, x, block.response_residuals[0], variance])[:, rows] * weights[rows]
        cells = cuts.searchsorted(x[rows])
        sums.append(np.array([np.bincount(cells, part, len(cuts) + 1) for part in parts]))
    return tuple(sums)
