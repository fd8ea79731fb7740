"""The influence plot, the Q-Q plot with its envelope, and residuals against each predictor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lineal.engine.by_block import largest
from lineal.errors import counted
from lineal.plots.canvas import axes_for, figure_of, heading_for
from lineal.plots.clouds import density_note, draw_cloud, draw_smooth
from lineal.plots.points.binned_residuals import Binned
from lineal.plots.points.residual_points import Bubbles, Quantiles, ResidualPanel
from lineal.plots.points.survey import MOST_MARKED
from lineal.plots.style import (
    colours,
    guide,
    head,
    ink,
    mark_numbers,
    mark_x,
    name_axes,
    number,
    shown,
)

_STUDENTIZED = "Studentized residuals"
_LARGEST_BUBBLE = 900  # square points


def plot_influence(found: Bubbles, formula: str, ax: Any = None) -> Figure:
    (ax,) = axes_for(1, ax, formula)
    cloud, most = found.cloud, float(np.fmax.reduce(found.cook, initial=0))
    name_axes(ax, "Leverage", _STUDENTIZED)
    notes = [f"Area shows Cook's distance, up to {number(most, 3)}", density_note(cloud)]
    head(ax, "Influence", [*notes, "Lines: ±2, and 2 and 3 times the mean leverage"])
    for height in (-2, 0, 2):
        ax.axhline(height, **guide())
    for leverage in np.array([2, 3]) * found.mean_leverage:
        if leverage < 1:
            ax.axvline(leverage, **guide())
    areas = _LARGEST_BUBBLE * found.cook / (most or 1)
    seen = largest(areas, cloud.count if cloud.count <= 500 else MOST_MARKED)
    look: dict[str, Any] = {"color": colours(1)[0], "alpha": 0.25, "gid": "bubbles"}
    ax.scatter(cloud.x[seen], cloud.y[seen], areas[seen], **look)
    draw_cloud(ax, cloud)
    ax.margins(0.1)
    mark_numbers(ax)
    return figure_of([ax])


def plot_quantiles(found: Quantiles, formula: str, ax: Any = None) -> Figure:
    (ax,) = axes_for(1, ax, formula)
    points, line = colours(2)
    name_axes(ax, f"Quantiles of t({found.df})", _STUDENTIZED)
    hint = f"With normal errors, each point is in the band {100 * found.level:g}% of the time"
    head(ax, "Q-Q Residuals", [hint])
    ax.fill_between(found.x, *found.envelope, color=line, alpha=0.18, lw=0, gid="envelope")
    ax.plot(found.x, found.x, "-", color=line, linewidth=1.2, zorder=4)
    if found.dense is not None:
        ax.plot(*found.dense, "-", color=points, linewidth=3, zorder=3, gid="density")
    draw_cloud(ax, found.cloud)
    return figure_of([ax])


def plot_residuals(
    panels: Sequence[ResidualPanel], left_out: int, formula: str, ax: Any = None
) -> Figure:
    axes = axes_for(len(panels), ax, heading_for(formula, left_out))
    for panel, each in zip(panels, axes, strict=True):
        name_axes(each, panel.name, "Pearson residuals")
        each.axhline(0, **guide())
        draw_cloud(each, panel.cloud)
        if panel.levels:
            hint, (x, y) = "The levels should have a like spread", panel.trend
            each.hlines(y, x - 0.3, x + 0.3, color=colours(2)[1], zorder=4)
        else:
            hint = "A bent parabola suggests a curve"
            draw_smooth(each, panel.trend)
        mark_x(each, panel.levels, panel.is_time)
        head(each, shown(panel.name), [hint, density_note(panel.cloud)])
    return figure_of(axes)


def plot_binned(panels: Sequence[Binned], left_out: int, formula: str, ax: Any = None) -> Figure:
    axes = axes_for(len(panels), ax, heading_for(formula, left_out))
    for panel, each in zip(panels, axes, strict=True):
        plot_bins(each, panel)
    return figure_of(axes)


def plot_bins(ax: Axes, panel: Binned) -> None:
    x, y, margin = panel.x, panel.residuals, panel.margins
    name_axes(ax, panel.name, "Mean residual")
    ax.axhline(0, **guide())
    band: dict[str, Any] = {"color": ink(), "alpha": 0.12, "lw": 0, "gid": "envelope"}
    if panel.levels or len(x) == 1:
        ax.bar(x, 2 * margin, 0.6, -margin, **band)
    else:
        ax.fill_between(x, -margin, margin, **band)
    outside = np.abs(y) > margin
    ax.scatter(x, y, color=np.array(colours(2))[outside.astype(int)], lw=0, zorder=3, gid="points")
    ax.use_sticky_edges = False
    mark_x(ax, panel.levels, panel.is_time)
    hint = f"Outside ±2 s.e.: {outside.sum():,} of {counted(len(x), 'bin')}; expect 1 in 20"
    head(ax, "Binned Residuals", [hint])
