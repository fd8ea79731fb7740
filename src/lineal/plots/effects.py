"""Average effects with their intervals: a row for each, or for each group in each one's panel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lineal.data.columns import label_text
from lineal.errors import LinealError
from lineal.plots.canvas import axes_for, figure_of
from lineal.plots.style import (
    VERBATIM,
    colours,
    guide,
    head,
    mark_numbers,
    note_at,
    number,
    setting,
    shown,
)

_MOST_PANELS, _MOST_ROWS = 12, 60


def plot_effects(
    table: pd.DataFrame, by: Sequence[str], kind: str, title: str, notes: Sequence[str], ax: Any
) -> Figure:
    joint = " = " if kind == "prediction" else ": "
    effects = [
        term if contrast == "dY/dX" else f"{term}{joint}{contrast.replace(' - ', ' − ')}"
        for term, contrast in zip(table["term"], table["contrast"], strict=True)
    ]
    groups = [", ".join(map(label_text, key)) for key in table[list(by)].itertuples(index=False)]
    rows = table.assign(
        **{"(name)": groups if by else effects, "(panel)": effects if by else title}
    )
    panels = list(rows.groupby("(panel)", sort=False))
    longest = max(len(part) for _, part in panels)
    if len(panels) > _MOST_PANELS or longest > _MOST_ROWS:
        raise LinealError(
            f"A plot shows up to {_MOST_PANELS} effects by group, and {_MOST_ROWS} rows in a "
            "panel. Ask for fewer variables or groups."
        )
    across = min(len(panels), 3 if len(panels) > 4 else 2 + (len(panels) == 3)) + (len(panels) > 9)
    height = (1.5 + 0.03 * setting("font.size") * longest) * math.ceil(len(panels) / across)
    size = max(setting("figure.figsize")[0], 4.2 * across), height + 0.3 * bool(by)
    axes, first = axes_for(len(panels), ax, title if by else "", size), {}  # type: ignore[var-annotated]
    for each, (name, part) in zip(axes, panels, strict=True):
        _draw(each, part, kind != "prediction")
        if ax is None and first.setdefault(part["term"].iloc[0], each) is not each:
            each.sharex(first[part["term"].iloc[0]])  # a term's contrasts are in the same units
            each.autoscale(axis="x")
        is_difference = kind != "prediction" and "dY/dX" not in set(part["contrast"])
        each.set_xlabel(f"Average {'difference' if is_difference else kind}")
        each.set_ylabel(shown(", ".join(by), 30), **VERBATIM)
        head(each, shown(name, 60), [shown(note, 70) for note in notes if each is axes[0]])
    return figure_of(axes)


def _draw(ax: Axes, part: pd.DataFrame, from_zero: bool) -> None:
    rows, colour = np.arange(len(part)), colours(1)[0]
    if from_zero:
        ax.axvline(0, **guide())
        ax.update_datalim([(0, 0)])
    ax.hlines(rows, part["conf_low"], part["conf_high"], color=colour, linewidth=2, gid="interval")
    ax.plot(part["estimate"], rows, "o", color=colour, markersize=7, gid="points")
    ax.set_yticks(rows, [shown(name, 30) for name in part["(name)"]], **VERBATIM)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.autoscale_view(scaley=False)
    mark_numbers(ax)
    for row, estimate in enumerate(part["estimate"]):
        text = number(estimate, 3) if estimate == estimate else "NaN"
        note_at(ax, text, (1, row), xycoords=("axes fraction", "data"))
