"""One predictor's part in a multiple regression: added-variable and partial-residual plots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.design.values import numbers
from lineal.engine.blocks import FitBlock
from lineal.errors import LinealError
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import unscaled
from lineal.inference.term_shares import term_multiplier
from lineal.plots.points.choosing import as_columns, chosen
from lineal.plots.points.cloud_points import Cloud, Table, View
from lineal.plots.points.inputs import Input, inputs_of
from lineal.plots.points.lowess import Curve
from lineal.plots.points.survey import checked_marks, require_unseparated, scattered, survey


class AddedVariable(NamedTuple):
    name: str
    slope: float
    cloud: Cloud

    @property
    def line(self) -> Curve:
        x, density = self.cloud.x, self.cloud.density
        ends = np.array([x.min(), x.max()] if density is None else density.grid.limits[:2])
        return Curve(ends, self.slope * ends)


@dataclass(frozen=True, eq=False)
class _AddedPoints:
    unexplained: Multiplier
    slopes: Array

    def __call__(self, block: FitBlock) -> Table:
        table, residuals = {}, block.residuals[0]
        score = np.abs(block.weighted_residuals[0] * block.root_weights)
        for i, x in enumerate(block.times(self.unexplained)):
            table[f"x {i}"], table[f"y {i}"] = x, self.slopes[i] * x + residuals
            table[f"influence {i}"] = np.sqrt(np.abs(x)) * np.sqrt(score)
        return table


def added_variables(
    model: Model, names: str | Sequence[str] | None, marks: int
) -> tuple[list[AddedVariable], int]:
    """The residuals of y, against those of a column, when each is regressed on all the others.

    No regression is run again. With V = (X'WX)^-1, column j's residuals are u = X V_j / V_jj, and
    those of y are b_j u + e. The marked rows move the slope most: their |w u e| is largest.
    """
    model.require_one_response("A plot")
    require_unseparated(model)
    marks = checked_marks(marks)
    design, estimate = model.design, model.estimate
    estimated = [j for j in np.flatnonzero(estimate.kept).tolist() if j >= design.intercept]
    if not estimated:
        raise LinealError("This model has no predictor to draw an added-variable plot for.")
    names = as_columns(design, names)
    picked, left_out = chosen([design.names[j] for j in estimated], names, "coefficient")
    columns = np.array([estimated[i] for i in picked], dtype=int)
    slopes = estimate.coef[columns, 0]
    task = _AddedPoints(multiplier(design, unscaled(model).partialled_out(columns)), slopes)
    views = [View(f"x {i}", f"y {i}", f"influence {i}") for i in range(len(columns))]
    found = survey(model, task, views)
    return [
        AddedVariable(design.names[j], float(slope), found.cloud(view, marks))
        for j, slope, view in zip(columns, slopes, views, strict=True)
    ], left_out


class TermAxis(NamedTuple):
    """What a term is plotted against: its variable, its one input, or else its own share."""

    term: int
    name: str
    variable: int | None = None
    input: Input | None = None
    levels: tuple[str, ...] = ()

    def values(self, block: FitBlock, share: Array) -> Array:
        if self.input is not None:
            return self.input.values(block.frame)
        if self.variable is None:
            return share
        if self.levels:
            return np.asarray(block.codes[self.variable] + 0.2 * scattered(block))
        return np.asarray(numbers(block.frame.values[self.variable]), dtype=float).ravel()


class Component(NamedTuple):
    name: str
    along: str
    levels: tuple[str, ...]
    is_time: bool
    cloud: Cloud
    fitted: Curve
    smooth: Curve | None


@dataclass(frozen=True, eq=False)
class _PartialPoints:
    by_term: Multiplier
    means: Array
    axes: Sequence[TermAxis]

    def __call__(self, block: FitBlock) -> Table:
        shares, residuals = block.times(self.by_term), block.residuals[0]
        table = {"size": np.abs(block.weighted_residuals[0])}
        for i, axis in enumerate(self.axes):
            share = table[f"share {i}"] = shares[axis.term] - self.means[axis.term]
            table[f"x {i}"], table[f"y {i}"] = axis.values(block, share), share + residuals
        return table


def components(
    model: Model, names: str | Sequence[str] | None, marks: int
) -> tuple[list[Component], int]:
    """Each term's share of the fit plus the residuals: R's `residuals(fit, type = "partial")`."""
    model.require_one_response("A plot")
    require_unseparated(model)
    marks = checked_marks(marks)
    model.require_rows()
    terms, kept = model.design.terms, model.estimate.kept
    uses = Counter(v for term in terms.terms for v in term)
    alone = [
        t
        for t, (term, span) in enumerate(zip(terms.terms, model.design.spans, strict=True))
        if len(term) == 1 and uses[term[0]] == 1 and kept[span.start : span.stop].any()
    ]
    if not alone:
        raise LinealError(
            "A component-plus-residual plot needs a term that is in no interaction, "
            "and this model has none. Try `plot_fit()`."
        )
    picked, left_out = chosen([terms.labels[t] for t in alone], names, "term")
    axes = [term_axis(model, alone[i]) for i in picked]
    views = [View(f"x {i}", f"y {i}", "size") for i in range(len(axes))]
    # A grid one cell high averages a term's share at each x, which traces it out.
    traces = [View(f"x {i}", f"share {i}", cells=(720, 1)) for i in range(len(axes))]
    found = survey(model, _PartialPoints(*term_multiplier(model), axes), views + traces)
    panels = []
    for axis, view, trace in zip(axes, views, traces, strict=True):
        cloud, fitted = found.cloud(view, marks), found.cloud(trace)
        x, y = (fitted.x, fitted.y) if fitted.density is None else fitted.density.centroids()[:2]
        x, first = np.unique(np.rint(x) if axis.levels else x, return_index=True)
        is_time = axis.input is not None and axis.input.is_time
        smooth = None if axis.levels else cloud.smooth(isinstance(model, GlmModel))
        name, curve = terms.labels[axis.term], Curve(x, y[first])
        panels.append(Component(name, axis.name, axis.levels, is_time, cloud, curve, smooth))
    return panels, left_out


def term_axis(model: Model, t: int) -> TermAxis:
    design = model.design
    (v,), label = design.terms.terms[t], design.terms.labels[t]
    if v in design.codings:
        return TermAxis(t, label, v, levels=design.codings[v].names)
    inputs, one_column = inputs_of(model, [v]), len(design.spans[t]) == 1
    if len(inputs) == 1 and not inputs[0].discrete and (inputs[0].name == label or not one_column):
        return TermAxis(t, inputs[0].name, input=inputs[0])
    return TermAxis(t, label, v) if one_column else TermAxis(t, f"Component of {label}")
