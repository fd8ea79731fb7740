"""The data and the fitted line or curve, with its confidence and prediction bands."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from lineal.data.columns import SECONDS_PER_DAY
from lineal.design.design import INTERCEPT
from lineal.errors import counted
from lineal.estimators.glm.model import GlmModel, event_name
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.links import IDENTITY
from lineal.estimators.model import Model
from lineal.formula.tree import Name
from lineal.inference.linear.goodness import goodness
from lineal.plots.canvas import axes_for, figure_of, heading_for
from lineal.plots.clouds import density_note, draw_cloud
from lineal.plots.points.fitted_curves import Effect, Effects, Trace
from lineal.plots.points.inputs import Input
from lineal.plots.points.survey import separated_rows
from lineal.plots.style import (
    DASHES,
    VERBATIM,
    characters,
    colours,
    guide,
    head,
    ink,
    mark_logs,
    mark_x,
    name_axes,
    number,
    setting,
    shown,
)

_CONFIDENCE, _PREDICTION = 0.25, 0.08  # the bands' opacities
_OVER_POINTS = 3.5
_LINKED = {"inverse": "1 / {}", "1/mu^2": "1 / {}²", "logit": "logit {}", "probit": "probit {}"}
_LOG_SCALE = " (log scale)"


def plot_effects(model: Model, found: Effects, ax: Any = None) -> Figure:
    several = len(found.panels) > 1
    heading = heading_for(equation(model, 80), found.left_out) if several else ""
    axes = axes_for(len(found.panels), ax, heading)
    for i, (effect, each) in enumerate(zip(found.panels, axes, strict=True)):
        plot_effect(each, model, effect, explain_bands=i == 0)
    if ax is None:  # on one scale, the slopes can be compared
        drawn = [
            each for each, effect in zip(axes, found.panels, strict=True) if effect.cloud.count
        ]
        limits = np.array([each.get_ylim() for each in drawn or axes])
        for each in axes:
            each.set_ylim(limits.min(), limits.max())
    return figure_of(axes)


def plot_effect(ax: Axes, model: Model, effect: Effect, explain_bands: bool = True) -> None:
    focus, discrete = effect.focus, bool(effect.focus and effect.focus.discrete)
    palette = colours(len(effect.traces))
    if effect.log_x:
        ax.set_xscale("log")
    if effect.log_y:
        ax.set_yscale("log")
    draw_cloud(ax, effect.cloud, palette)
    lines = palette if effect.colour else colours(2)[1:] if effect.cloud.count > 300 else palette
    for trace, colour in zip(effect.traces, lines, strict=True):
        if discrete:
            _draw_means(ax, trace, colour, 0.3 / len(effect.traces))
        else:
            _draw_curve(ax, trace, colour, bool(effect.colour), effect.cloud.count > 300)
    response = model.design.terms.variables[0].children[0].text if effect.log_y else ""
    names = focus.name if focus else "Row", response or response_name(model)
    name_axes(ax, names[0] + _LOG_SCALE * effect.log_x, names[1] + _LOG_SCALE * effect.log_y)
    if effect.log_y:
        mark_logs(ax.yaxis)
    if effect.log_x:
        mark_logs(ax.xaxis)
    else:
        mark_x(ax, focus.level_names if focus and discrete else (), bool(focus and focus.is_time))
    notes = [density_note(effect.cloud)]
    if hidden := model.n - effect.cloud.count:
        notes.append(f"{counted(hidden, 'row')} not shown: the fit is not determined there")
    if effect.colour and len(effect.stops) > 2:
        notes.insert(0, f"Each row is moved to the nearest {shown(effect.colour.name, 16)} drawn")
    if focus and (effect.held or effect.stops):
        head(ax, shown(focus.name), [*_held(effect.held, characters(ax, "small")), *notes])
    else:
        head(ax, equation(model, characters(ax)), [_measures(model), *notes])
    _legend(ax, effect, lines, explain_bands)


def _draw_curve(ax: Axes, trace: Trace, colour: Any, one_of_several: bool, crowded: bool) -> None:
    fill = {"color": colour, "linewidth": 0}
    over: dict[str, Any] = fill | {"zorder": _OVER_POINTS}
    if trace.prediction is not None:
        if not (one_of_several or crowded):
            ax.fill_between(trace.x, *trace.prediction, alpha=_PREDICTION, gid="prediction", **fill)
        edge = guide(color=colour, linewidth=0.9, alpha=0.6 + 0.4 * crowded, zorder=4)
        ax.plot(trace.x, trace.prediction.T, marker="", **edge)
    ax.fill_between(trace.x, *trace.confidence, alpha=_CONFIDENCE, gid="confidence", **over)
    if crowded:  # a tint alone is lost among the points
        ax.plot(trace.x, trace.confidence.T, "-", color=colour, linewidth=0.6, zorder=4)
    width = 1.3 * setting("lines.linewidth")
    ax.plot(trace.x, trace.fit, "-", color=colour, linewidth=width, zorder=4, gid="fit")


def _draw_means(ax: Axes, trace: Trace, colour: Any, half_width: float) -> None:
    if len(trace.x) > 100:
        ax.plot(trace.x, trace.fit, ".", color=colour, markersize=1.5, zorder=4, gid="fit")
        return
    bands = (
        ("prediction", trace.prediction, _PREDICTION),
        ("confidence", trace.confidence, _CONFIDENCE),
    )
    for name, limits, opacity in bands:
        if limits is not None:
            boxes = [
                [(x + side * half_width, y) for side, y in ((-1, a), (1, a), (1, b), (-1, b))]
                for x, a, b in zip(trace.x, *limits, strict=True)
                if np.isfinite(a)
            ]
            band = PolyCollection(boxes, color=colour, alpha=opacity, lw=0, zorder=_OVER_POINTS)
            ax.add_collection(band).set_gid(name)
    ax.autoscale_view()
    ends = trace.x - half_width, trace.x + half_width
    for limit in () if trace.prediction is None else trace.prediction:
        ax.hlines(limit, *ends, color=colour, linewidth=0.9, linestyle=DASHES, zorder=4)
    width = 1.5 * setting("lines.linewidth")
    ax.hlines(trace.fit, *ends, color=colour, linewidth=width, zorder=4, gid="fit")


def _legend(ax: Axes, effect: Effect, lines: Sequence[Any], explain_bands: bool) -> None:
    entries: list[tuple[Artist, str]] = []
    if effect.colour and effect.focus:
        levels = effect.colour.level_names or [number(stop, 6) for stop in effect.stops]
        for level, trace, colour in zip(levels, effect.traces, lines, strict=True):
            text = f"{shown(effect.colour.name, 20)} = {shown(level, 20)}"
            if trace.line and not effect.held:
                names = "", shown(effect.focus.name, 16)
                text += f":  {_linear_text(zip(trace.line, names, strict=True))}"
            entries.append((Line2D([], [], color=colour, marker="o", markersize=4), text))
    if explain_bands and np.isfinite(effect.traces[0].confidence).any():
        colour, level = ink() if effect.colour else lines[0], f"{100 * effect.level:g}%"
        entries.append((Patch(color=colour, alpha=_CONFIDENCE, lw=0), f"{level} confidence"))
        if effect.traces[0].prediction is not None:
            dashes = Line2D([], [], color=colour, linewidth=0.9, linestyle=DASHES)
            entries.append((dashes, f"{level} prediction"))
    if not entries:
        return
    # Under the axes it can hide nothing. The texts are set afterwards, or `_x` would be dropped.
    room = characters(ax, "small")
    widths = [len(text) + 7 for _, text in entries]
    columns = len(entries) if sum(widths) <= room else max(1, int(room // max(widths)))
    depth = (ax.bbox.y0 - (ax.xaxis.get_tightbbox() or ax.bbox).y0) * 72 / ax.figure.dpi
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["x"] * len(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, figure_of([ax]), y=-depth, units="points"),
        ncols=columns,
        fontsize="small",
        frameon=False,
        columnspacing=1.4,
        handlelength=1.6,
        borderaxespad=0.3,
    )
    for label, (_, words) in zip(legend.get_texts(), entries, strict=True):
        label.set(text=words, **VERBATIM)


def response_name(model: Model) -> str:
    name, offset = model.design.response_names[0], bool(model.recipe.offsets)
    if isinstance(model, GlmModel) and model.family.is_binomial:
        name = f"P({event_name(model)})"
    return name + (" − offset" if model.link is IDENTITY else " at offset 0") * offset


def equation(model: Model, most: int) -> str:
    """The fitted equation if it is short and has no factor in it, and otherwise the formula."""
    design, coef = model.design, model.estimate.coef[:, 0]
    variables, shapes = design.terms.variables, design.layout.shapes
    plain = (  # the coefficients of a basis such as `poly(x, 2)` would tell a reader nothing
        shapes[v] is not None and (len(shapes[v] or ()) == 1 or isinstance(variables[v], Name))
        for v in design.terms.predictors
    )
    if all(plain) and not separated_rows(model) and 0 < model.rank <= 8:
        names = ["" if name == INTERCEPT else name for name in design.names]
        right = _linear_text((b, name) for b, name in zip(coef, names, strict=True) if b == b)
        left = response_name(model)
        if model.link is not IDENTITY:
            left = _LINKED.get(model.link.name, f"{model.link.name}({{}})").format(left)
        if len(text := f"{left} = {right}") <= most:
            return shown(text, most)
    return shown(design.terms.text, most)


def _linear_text(terms: Iterable[tuple[float, str]]) -> str:
    text = "".join(f" {'−+'[int(b >= 0)]} {number(abs(b))} {name}".rstrip() for b, name in terms)
    return text[3:] if text.startswith(" +") else f"−{text[3:]}"


def _measures(model: Model) -> str:
    measures = {"R²": goodness(model).r_squared} if isinstance(model, LinearModel) else {}
    measures["residual s.e."], known = model.sigma, []
    if isinstance(model, GlmModel):
        measures, known = {"deviance": model.estimate.deviance}, [model.family.name]
    known += [f"{name} = {number(value, 3)}" for name, value in measures.items() if value == value]
    return " · ".join([f"n = {model.n:,}", *known, *["weighted"] * model.is_weighted])


def _held(inputs: Sequence[Input], width: int) -> list[str]:
    pairs = ((shown(each.name, 16), *value_texts(each, [each.typical], 4)) for each in inputs[:20])
    text = "Adjusted to " + ", ".join(map(" = ".join, pairs))
    text = text.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    lines = [line.replace("\N{NO-BREAK SPACE}", " ") for line in textwrap.wrap(text, width)]
    if not inputs:
        return []
    return lines if len(lines) <= 2 else ["Adjusted to typical values of the others"]


def value_texts(each: Input, values: Sequence[float], digits: int) -> list[str]:
    """An input's values as its user knows them: numbers, levels or dates."""
    if each.discrete:
        names = each.level_names
        return [shown(names[int(value)], 20) if value == value else "NA" for value in values]
    if each.is_time:
        moments = np.round(np.multiply(values, SECONDS_PER_DAY)).astype("datetime64[s]")
        return [str(moment).replace("T", " ").removesuffix(" 00:00:00") for moment in moments]
    return [number(value, digits) for value in values]
