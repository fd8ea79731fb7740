"""Three closer looks at the residuals: by predictor, by influence, and against their quantiles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.design.matrix import Multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import largest
from lineal.errors import LinealError, check_level
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.model import Model
from lineal.inference.influence import Influence, influence_of
from lineal.inference.term_shares import term_multiplier
from lineal.inference.test_results import require_residuals
from lineal.plots.points.choosing import MOST_PANELS, chosen
from lineal.plots.points.cloud_points import Cloud, Table, View
from lineal.plots.points.diagnostic_points import BY_RANK, against_quantiles, plotting_positions
from lineal.plots.points.lowess import Curve
from lineal.plots.points.partial_points import TermAxis, term_axis
from lineal.plots.points.survey import checked_marks, survey


class Bubbles(NamedTuple):
    cloud: Cloud  # studentized residuals against leverage
    cook: Array
    mean_leverage: float


class Quantiles(NamedTuple):
    cloud: Cloud
    dense: Curve | None  # the middle, drawn as a line if there are many rows
    df: int
    level: float
    x: Array
    envelope: Array  # a row of lower limits at `x`, and a row of upper ones


class ResidualPanel(NamedTuple):
    name: str
    levels: tuple[str, ...]
    is_time: bool
    cloud: Cloud
    trend: Curve  # a parabola, or each level's mean


def _studentized(influence: Influence, block: FitBlock) -> Table:
    rows = influence(block)
    t = rows.studentized
    table = {"t": t, "size": np.abs(t), "asinh": np.arcsinh(t), "zero": np.zeros(len(t))}
    leverage = np.where(np.isnan(t), np.nan, rows.leverage)
    return table | {"leverage": leverage, "cook": rows.cooks_distance}


def _influence(model: Model, what: str) -> Influence:
    require_residuals(model, what)
    return influence_of(model)


def bubbles(model: Model, marks: int) -> Bubbles:
    """`marks` rows are picked out by each of Cook's distance, |residual| and leverage."""
    marks, influence = checked_marks(marks), _influence(model, "`influence_plot`")
    view, scores = View("leverage", "t"), ["cook", "size", "leverage"]
    found = survey(model, partial(_studentized, influence), [view], influence.width, scores)
    cloud = found.cloud(view)
    if np.fmax.reduce(found.rows["leverage"]) * model.n <= model.rank + 1e-8:  # all are equal
        scores.remove("leverage")
    picked = (row for score in scores for row in largest(found.rows[score], marks))
    marked = np.array(list(dict.fromkeys(picked)), dtype=int)
    cloud.dots[marked] = True
    return Bubbles(replace(cloud, marked=marked), found.rows["cook"], model.rank / model.n)


def quantiles(model: Model, level: float, marks: int) -> Quantiles:
    """Studentized residuals against the quantiles of their t distribution, with an envelope.

    The i-th of n sorted uniform draws is Beta(i, n + 1 - i). Residuals stray less than such draws,
    since their scale and mean were fitted; the envelope is narrowed by that share (Durbin 1973).
    """
    check_level(level)
    if isinstance(model, GlmModel) and model.family.name != "gaussian":
        raise LinealError(
            f"`qq_plot` tests for normal errors, which the {model.family.name} family does not "
            "have. Use `plot(which=2)` for the deviance residuals, or `plot_binned()`."
        )
    marks, influence = checked_marks(marks), _influence(model, "`qq_plot`")
    view, df = BY_RANK._replace(score="size"), model.df_residual - 1
    found = survey(model, partial(_studentized, influence), [view], influence.width)
    quantile: Callable[..., Any] = partial(special.stdtrit, df)
    cloud, _, dense = against_quantiles(found.cloud(view, marks), found.rows["t"], quantile)
    n = cloud.count
    half = np.geomspace(1, (n + 1) / 2, 60)
    ranks = np.unique(np.rint([half, n + 1 - half]))
    p = plotting_positions(ranks, n)
    z = special.ndtri(p)
    fitted = np.exp(-z * z) / (2 * np.pi) * (model.design.intercept + z * z / 2) / (p * (1 - p))
    tails = special.ndtr(np.outer([-1, 1], np.sqrt(1 - fitted)) * special.ndtri((1 + level) / 2))
    envelope = quantile(special.betaincinv(ranks, n + 1 - ranks, tails))
    return Quantiles(cloud, dense, df, level, quantile(p), envelope)


@dataclass(frozen=True, eq=False)
class _ByTerm:
    by_term: Multiplier
    means: Array
    axes: Sequence[TermAxis | None]

    def __call__(self, block: FitBlock) -> Table:
        shares, residuals = block.times(self.by_term), block.pearson_residuals[0]
        table = {"residual": residuals, "size": np.abs(residuals)}
        for i, axis in enumerate(self.axes):
            if axis is None:
                table[f"x {i}"] = block.linear_predictor[0]
            else:
                table[f"x {i}"] = axis.values(block, shares[axis.term] - self.means[axis.term])
        return table


def residuals_by_term(
    model: Model, names: str | Sequence[str] | None, marks: int
) -> tuple[list[ResidualPanel], int]:
    """Pearson residuals against each term of one variable, and then against the fitted values."""
    require_residuals(model, "`residual_plots`", 1)
    marks, terms = checked_marks(marks), model.design.terms
    simple = [t for t, term in enumerate(terms.terms) if len(term) == 1]
    picked, left_out = chosen([terms.labels[t] for t in simple], names, "term", MOST_PANELS - 1)
    axes: list[TermAxis | None] = [term_axis(model, simple[i]) for i in picked]
    axes += [None] * (names is None)
    views = [View(f"x {i}", "residual", "size") for i in range(len(axes))]
    found = survey(model, _ByTerm(*term_multiplier(model), axes), views)
    panels, last = [], "Linear predictor" if isinstance(model, GlmModel) else "Fitted values"
    for axis, view in zip(axes, views, strict=True):
        cloud, levels = found.cloud(view, marks), axis.levels if axis else ()
        is_time = bool(axis and axis.input and axis.input.is_time)
        name = axis.name if axis else last
        panels.append(ResidualPanel(name, levels, is_time, cloud, _trend(cloud, bool(levels))))
    return panels, left_out


def _trend(cloud: Cloud, by_level: bool) -> Curve:
    x, y, counts = cloud.x[cloud.dots], cloud.y[cloud.dots], np.ones(cloud.dots.sum())
    if cloud.density is not None:
        x, y, counts = cloud.density.centroids()
    if by_level:
        places, level = np.unique(np.rint(x), return_inverse=True)
        return Curve(places, np.bincount(level, counts * y) / np.bincount(level, counts))
    if len(np.unique(x)) < 3:
        return Curve(x[:0], y[:0])
    parabola, _ = np.polynomial.Polynomial.fit(x, y, 2, w=np.sqrt(counts), full=True)
    return Curve(*parabola.linspace(100))
