"""Coefficients with their confidence intervals, and the line that two of them make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lineal.plots.canvas import axes_for, figure_of
from lineal.plots.points.coefficient_intervals import Intervals, Line, Periods
from lineal.plots.style import (
    VERBATIM,
    characters,
    colours,
    guide,
    head,
    mark_logs,
    mark_numbers,
    name_axes,
    note_at,
    number,
    setting,
    shown,
)


def size_for(intervals: Intervals) -> tuple[float, float]:
    row = 0.03 if (intervals.units == 1).all() else 0.04
    height = 1.5 + row * setting("font.size") * len(intervals.names)
    width, usual = setting("figure.figsize")
    return width, height if intervals.periods is None else usual


def plot_coefficients(intervals: Intervals, formula: str, ax: Any = None) -> Figure:
    (ax,) = axes_for(1, ax, size=size_for(intervals))
    notes = [f"Bars: 50% and {100 * intervals.level:g}% {intervals.method} intervals"]
    notes += [shown(intervals.errors, 70)] if intervals.errors else []
    if intervals.left_out:
        notes.append(f"{intervals.left_out:,} more are not shown: choose with terms=")
    if intervals.periods is None:
        _draw_rows(ax, intervals)
    else:
        _draw_periods(ax, intervals, intervals.periods)
    head(ax, shown(formula, 50), notes)
    return figure_of([ax])


def _draw_periods(ax: Axes, intervals: Intervals, periods: Periods) -> None:
    """An event study. The reference has no interval, since the others are measured from it."""
    nothing, colour = float(intervals.are_ratios), colours(1)[0]
    places, references = (periods.places[periods.is_reference == each] for each in (False, True))
    if intervals.are_ratios:
        ax.set_yscale("log")
    ax.axhline(nothing, **guide())
    ax.vlines(places, *intervals.outer, color=colour, linewidth=1.2, gid="interval")
    ax.vlines(places, *intervals.inner, color=colour, linewidth=3.5, gid="inner interval")
    ax.plot(places, intervals.estimates, "o", color=colour, markersize=7, gid="points")
    hollow: dict[str, Any] = {"color": colour, "markersize": 7, "markerfacecolor": "none"}
    ax.plot(references, np.full(len(references), nothing), "o", gid="reference", **hollow)
    if intervals.are_ratios:
        mark_logs(ax.yaxis)
    name_axes(
        ax, periods.name + " (hollow: the reference)" * bool(len(references)), intervals.quantity
    )
    labels = [shown(label, 12) for label in periods.labels]
    step = 1 + len(labels) * (2 + max(map(len, labels))) // characters(ax)
    ticks = slice(int(periods.is_reference.argmax()) % step, None, step)
    ax.set_xticks(periods.places[ticks], labels[ticks], **VERBATIM)


def _draw_rows(ax: Axes, intervals: Intervals) -> None:
    rows, colour = np.arange(len(intervals.names)), colours(1)[0]
    nothing, estimates = float(intervals.are_ratios), intervals.estimates
    if intervals.are_ratios:
        ax.set_xscale("log")
    ax.axvline(nothing, **guide())
    ax.hlines(rows, *intervals.outer, color=colour, linewidth=1.2, gid="interval")
    ax.hlines(rows, *intervals.inner, color=colour, linewidth=3.5, gid="inner interval")
    drawn = np.where((estimates > 0) | (not nothing), estimates, np.nan)
    ax.plot(drawn, rows, "o", color=colour, markersize=7, gid="points")
    names = [
        shown(name, 30) + f"\nper {unit:,.7g}" * (unit != 1)
        for name, unit in zip(intervals.names, intervals.units.tolist(), strict=True)
    ]
    ax.set_yticks(rows, names, **VERBATIM)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.update_datalim([(nothing, 0)])
    ax.autoscale_view(scaley=False)
    if intervals.are_ratios:
        mark_logs(ax.xaxis)
    else:
        mark_numbers(ax)
    ax.set_xlabel(intervals.quantity)
    _write_estimates(ax, intervals.estimates.tolist())


def _write_estimates(ax: Axes, estimates: Sequence[float]) -> None:
    """In a column at the right, since on a shared scale a small one looks like zero."""
    for row, estimate in enumerate(estimates):
        text = number(estimate, 3).replace("inf", "∞") if estimate == estimate else "NA"
        note_at(ax, text, (1, row), xycoords=("axes fraction", "data"))


def plot_line(line: Line, ax: Any, style: dict[str, Any]) -> Line2D:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    (axes,) = axes_for(1, ax)
    had_data, limits = axes.has_data(), axes.dataLim.frozen()
    # Dates on an axis count in days, whatever the fit counted in.
    unit = line.per_day if axes.xaxis.have_units() else 1.0
    style = style if {"c", "color"} & set(style) else {"color": colours(2)[1], **style}
    drawn = axes.axline((line.x / unit, line.y), slope=line.slope * unit, **style)
    if had_data:
        axes.dataLim.set(limits)
    return drawn
