"""The axes to draw on: the user's own, or those of a new figure."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lineal.errors import LinealError, counted
from lineal.plots.style import aside, is_default, setting, shown

_PANEL = 4.5, 3.7  # inches


def _in_notebook() -> bool:
    return "matplotlib_inline" in sys.modules and "inline" in mpl.get_backend()


class ShownOnce(Figure):
    """A notebook shows a cell's value, and then all open figures. This one closes in between."""

    def _repr_html_(self) -> Any:
        if _in_notebook():
            from matplotlib import pyplot

            pyplot.close(self)
        return super()._repr_html_()


def axes_for(
    count: int, ax: Any, heading: str = "", size: tuple[float, float] | None = None
) -> list[Axes]:
    """`count` axes. A new figure gets the `heading`, and is pyplot's so that it can be shown."""
    if ax is not None:
        return _given(ax, count)
    from matplotlib import pyplot

    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4
    rows = math.ceil(count / columns)
    if size is None and count > 1:
        zoom = max(1.0, setting("font.size") / 10)
        size = columns * _PANEL[0] * zoom, (rows * _PANEL[1] + 0.3) * zoom
    figure = pyplot.figure(figsize=size, layout="constrained", FigureClass=ShownOnce)
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.08)  # type: ignore[union-attr, call-arg]
    if heading:
        figure.suptitle(
            shown(heading, int(10 * figure.get_figwidth())), **aside() | {"fontsize": "medium"}
        )
    grid = figure.add_gridspec(rows, columns)
    return [_despined(figure.add_subplot(grid[i])) for i in range(count)]


def _despined(ax: Axes) -> Axes:
    """Without the top and the right of its frame, unless the style has a frame of its own."""
    if is_default("axes.edgecolor") and not setting("xtick.top") and not setting("ytick.right"):
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def _given(ax: Any, count: int) -> list[Axes]:
    axes = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(each, Axes) for each in axes):
        raise LinealError(f"`ax` must be matplotlib axes, or a list of them, not {ax!r:.80}.")
    if len(axes) < count:
        raise LinealError(
            f"There are {count} panels to draw, but `ax` has room for {len(axes)}. "
            "Pass axes for each, as from `plt.subplots`, or ask for fewer panels."
        )
    if type(figure := figure_of(axes)) is Figure and _in_notebook():
        figure.__class__ = ShownOnce  # the user's own figure is about to be a cell's value
    return axes[:count]


def figure_of(axes: Sequence[Axes]) -> Figure:
    figure = axes[0].figure.figure  # the whole figure, should the axes be in a subfigure
    assert isinstance(figure, Figure)
    return figure


def heading_for(formula: str, left_out: int = 0) -> str:
    if not left_out:
        return formula
    return f"{shown(formula, 60)}   ({counted(left_out, 'more panel')}: choose with terms=)"
