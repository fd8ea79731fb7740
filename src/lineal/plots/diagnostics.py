"""R's six diagnostic plots."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from lineal.errors import counted
from lineal.plots.canvas import axes_for, figure_of
from lineal.plots.clouds import density_note, draw_cloud, draw_smooth
from lineal.plots.points.diagnostic_points import Diagnostics, cook_contour
from lineal.plots.style import (
    colours,
    guide,
    head,
    mark_levels,
    mark_numbers,
    name_axes,
    note_at,
    number,
    say,
    shown,
)

_COOK_LEVELS = 0.5, 1.0


def plot_diagnostics(found: Diagnostics, formula: str, ax: Any = None) -> Figure:
    notes = [formula, *filter(None, [density_note(next(iter(found.clouds.values())))])]
    axes = axes_for(len(found.clouds), ax, "   ·   ".join(notes))
    for which, each in zip(found.clouds, axes, strict=True):
        PLOTS[which](each, found)
    return figure_of(axes)


def residuals_against_fitted(ax: Axes, found: Diagnostics) -> None:
    name_axes(ax, _predicted(found), "Pearson residuals" if found.is_glm else "Residuals")
    hint = "The fit is perfect" if found.is_perfect else "Should be a level band, with no curve"
    if found.is_binary:
        hint = "0s and 1s make two curves; see plot_binned()"
    head(ax, "Residuals vs Fitted", [hint, _leverage_note(found, "fitted exactly")])
    ax.axhline(0, **guide())
    _scatter(ax, found, 1)


def normal_quantiles(ax: Axes, found: Diagnostics) -> None:
    name, hint = _standardized(found), "Normal errors follow the line"
    if found.is_glm:
        name, hint = "|Std. deviance residuals|", "Half-normal: look for rows that stand apart"
    name_axes(ax, "Theoretical quantiles", name)
    if not _begin(ax, found, 2, "Q-Q Residuals", hint):
        return
    if found.quantiles is not None:
        ax.plot(*found.quantiles, "-", color=colours(1)[0], linewidth=3, zorder=3, gid="density")
    draw_cloud(ax, found.clouds[2])
    intercept, slope = found.quartile_line
    line = guide(color=colours(2)[1], alpha=1, linewidth=1.2, zorder=4)
    ax.axline((0, intercept), slope=slope, gid="quartile line", **line)


def scale_location(ax: Axes, found: Diagnostics) -> None:
    name_axes(ax, _predicted(found), f"√|{_standardized(found)}|")
    hint = f"Level if the variance is {'as the family says' if found.is_glm else 'constant'}"
    if found.is_binary:
        hint = "With 0s and 1s, the curves always cross"
    if _begin(ax, found, 3, "Scale-Location", hint):
        _scatter(ax, found, 3)
        _from_zero(ax)


def cooks_distances(ax: Axes, found: Diagnostics) -> None:
    name_axes(ax, found.numbering, "Cook's distance")
    if not _begin(ax, found, 4, "Cook's Distance", "How far the fit moves if a row is left out"):
        return
    cloud = found.clouds[4]
    stems = cloud.dots if cloud.count <= 500 else cloud.marked
    width = 1.2 if cloud.count <= 100 else 0.6
    ax.vlines(cloud.x[stems], 0, cloud.y[stems], color=colours(1)[0], linewidth=width, alpha=0.6)
    draw_cloud(ax, cloud)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}"))
    _from_zero(ax)


def residuals_against_leverage(ax: Axes, found: Diagnostics) -> None:
    if found.cells is not None:
        _residuals_against_cells(ax, found, *found.cells)
        return
    name_axes(ax, "Leverage", _standardized(found))
    hint = "Rows beyond a Cook's distance curve sway the fit"
    if not _begin(ax, found, 5, "Residuals vs Leverage", hint):
        return
    ax.axhline(0, **guide())
    ax.margins(y=0.08)
    _scatter(ax, found, 5)
    right = ax.set_xlim(0, 1.06 * ax.dataLim.x1 or 1)[1]
    bottom, top = ax.set_ylim(ax.get_ylim())
    leverage = np.geomspace(right / 1000, min(right, 1), 300)
    curves = [(level, cook_contour(leverage, level, found.rank)) for level in _COOK_LEVELS]
    for sign, edge in ((1, top), (-1, -bottom)):
        for level, height in curves:
            if height[-1] < edge:
                ax.plot(leverage, sign * height, gid="contour", **guide())
                _name_contour(ax, leverage, height, sign, edge, level)


def _name_contour(ax: Axes, x: Any, height: Any, sign: int, edge: float, level: float) -> None:
    """At the right edge, where the curves are well apart; unless they meet there, at leverage 1."""
    y = height[-1] if x[-1] < 0.9 else max(height[-1], 0.9 * level * edge)
    note_at(ax, number(level), (float(np.interp(y, height[::-1], x[::-1])), sign * y))


def _residuals_against_cells(ax: Axes, found: Diagnostics, name: str, cells: list[str]) -> None:
    name_axes(ax, name, _standardized(found))
    if _begin(ax, found, 5, "Residuals vs Factor Levels", "Every row has the same leverage"):
        ax.axhline(0, **guide())
        _scatter(ax, found, 5)
        mark_levels(ax, cells)


def cook_against_leverage(ax: Axes, found: Diagnostics) -> None:
    name_axes(ax, "Leverage h, on the scale h / (1 − h)", "Cook's distance")
    hint = "Rays join equal |standardized residuals|"
    if not _begin(ax, found, 6, "Cook's Distance vs Leverage", hint):
        return
    _scatter(ax, found, 6)
    right = ax.set_xlim(0, 1.06 * ax.dataLim.x1 or 1)[1]
    top = _from_zero(ax)
    ax.xaxis.set_major_locator(_LeverageTicks())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: number(x / (1 + x), 3)))
    named = -1.0
    for size in MaxNLocator(5, steps=[1, 2, 5]).tick_values(0, found.largest_residual)[1:]:
        slope = size**2 / found.rank
        x = min(right, top / slope)
        along = slope * x / top + 1 - x / right  # up the right edge, then back along the top
        if along - named > 0.1:
            ax.plot([0, x], [0, slope * x], gid="contour", **guide())
            note_at(ax, number(size), (x, slope * x), va="center" if x == right else "top")
            named = along


class _LeverageTicks(Locator):
    """Round leverages, no two of them close on an axis of h / (1 - h)."""

    def __call__(self) -> Any:
        assert self.axis is not None
        low, high = np.maximum(self.axis.get_view_interval(), 0)
        even = MaxNLocator(5, steps=[1, 2, 5]).tick_values(low / (1 + low), high / (1 + high))
        leverages = np.union1d(
            even, [0.7, 0.9, *(1 - np.outer([5, 2, 1], 0.1 ** np.arange(2, 4)).ravel())]
        )
        ticks: list[float] = []
        for h in leverages[(leverages >= 0) & (leverages < 1)]:
            if h / (1 - h) <= high and (not ticks or h / (1 - h) - ticks[-1] > (high - low) / 8):
                ticks.append(h / (1 - h))
        return ticks


def _predicted(found: Diagnostics) -> str:
    return "Linear predictor" if found.is_glm else "Fitted values"


def _standardized(found: Diagnostics) -> str:
    return "Std. Pearson residuals" if found.is_glm else "Standardized residuals"


def _begin(ax: Axes, found: Diagnostics, which: int, title: str, hint: str) -> bool:
    """The heading of a plot that needs standardized residuals, and whether there are any."""
    if found.clouds[which].count:
        head(ax, title, [hint, _leverage_note(found, "not shown")])
        return True
    head(ax, title)
    reason = "the fit is perfect" if found.is_perfect else "the model has no coefficients"
    say(ax, textwrap.fill(f"Nothing to draw: {reason}.", 36))
    return False


def _leverage_note(found: Diagnostics, consequence: str) -> str:
    if found.separated:
        return f"{counted(found.separated, 'separated row')}: not shown"
    if not found.exact_count:
        return ""
    names, one = ", ".join(shown(name, 14) for name in found.exact_labels), found.exact_count == 1
    rows = f"{found.unit.title()}{'s' * (not one)} {names}"
    if found.exact_count > len(found.exact_labels) or len(names) > 16:
        rows = f"{found.exact_count:,} rows"
    return f"{rows} {'has' if one else 'have'} leverage 1: {consequence}"


def _from_zero(ax: Axes) -> float:
    """Set the y axis, with room for the dots that lie at zero, and return its top."""
    top = 1.1 * ax.dataLim.y1 or 1.0
    return ax.set_ylim(-0.025 * top, top)[1]


def _scatter(ax: Axes, found: Diagnostics, which: int) -> None:
    draw_cloud(ax, found.clouds[which])
    draw_smooth(ax, found.smooths[which])
    mark_numbers(ax)


PLOTS: dict[int, Callable[[Axes, Diagnostics], None]] = {
    1: residuals_against_fitted,
    2: normal_quantiles,
    3: scale_location,
    4: cooks_distances,
    5: residuals_against_leverage,
    6: cook_against_leverage,
}
