"""Added-variable and component-plus-residual plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lineal.estimators.links import IDENTITY
from lineal.estimators.model import Model
from lineal.plots.canvas import axes_for, figure_of, heading_for
from lineal.plots.clouds import density_note, draw_cloud, draw_smooth
from lineal.plots.fitted import response_name
from lineal.plots.points.partial_points import AddedVariable, Component
from lineal.plots.style import guide, head, ink, mark_numbers, mark_x, name_axes, number, shown


def plot_added_variables(
    model: Model, panels: Sequence[AddedVariable], left_out: int, ax: Any = None
) -> Figure:
    axes = axes_for(len(panels), ax, heading_for(model.design.terms.text, left_out))
    response = response_name(model) if model.link is IDENTITY else "Working response"
    for panel, each in zip(panels, axes, strict=True):
        plot_added_variable(each, panel, response)
    return figure_of(axes)


def plot_added_variable(ax: Axes, panel: AddedVariable, response: str) -> None:
    name_axes(ax, f"{shown(panel.name, 30)} | others", f"{shown(response, 30)} | others")
    slope = f"The slope is its coefficient, {number(panel.slope)}"
    head(ax, shown(panel.name), [slope, density_note(panel.cloud)])
    ax.axhline(0, **guide())
    draw_cloud(ax, panel.cloud)
    mark_numbers(ax)
    draw_smooth(ax, panel.line, gid="fit")


def plot_components(
    model: Model, panels: Sequence[Component], left_out: int, ax: Any = None
) -> Figure:
    axes = axes_for(len(panels), ax, heading_for(model.design.terms.text, left_out))
    for panel, each in zip(panels, axes, strict=True):
        plot_component(each, panel, "residual" if model.link is IDENTITY else "working residual")
    return figure_of(axes)


def plot_component(ax: Axes, panel: Component, residual: str) -> None:
    name_axes(ax, panel.along, f"Component + {residual}")
    draw_cloud(ax, panel.cloud)
    if panel.smooth is None:
        hint = "Bars are the levels' fitted effects"
        x, y = panel.fitted
        ax.hlines(y, x - 0.3, x + 0.3, color=ink(), linewidth=1.5, zorder=4, gid="fit")
    else:
        hint = "The smooth should follow the dashed fit"
        ax.plot(*panel.fitted, gid="fit", **guide(alpha=0.85, linewidth=1.2, zorder=4.5))
        draw_smooth(ax, panel.smooth)
    mark_x(ax, panel.levels, panel.is_time)
    head(ax, shown(panel.name), [hint, density_note(panel.cloud)])
