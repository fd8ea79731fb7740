"""Labels for points, each put where it covers the least.

Where that is depends on the size of the axes, which is known only when they are drawn. So an
invisible artist, drawn before the labels, moves them; and does so again after a zoom or a resize.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Annotation, Text

from lineal.arrays import Array
from lineal.plots.style import VERBATIM, ink, shown

_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_GAPS = np.array([5.0, 13, 22, 34, 48, 66])  # points
_DIRECTIONS = np.tile(_SIDES, (len(_GAPS), 1))
_STEPS = _DIRECTIONS / np.hypot(*_DIRECTIONS.T)[:, None] * np.repeat(_GAPS, len(_SIDES))[:, None]


def label_points(ax: Axes, points: Array, names: Sequence[object], others: Array) -> None:
    """`points` and the `others` to keep clear of have a row (x, y) each."""
    leader = {"arrowstyle": "-", "color": ink(), "alpha": 0.5, "linewidth": 0.6}
    labels = [
        ax.annotate(
            shown(name, 22),
            (x, y),
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize="small",
            arrowprops=leader | {"shrinkA": 0, "shrinkB": 3, "patchA": None},
            in_layout=False,
            zorder=6,
            gid="row",
            **VERBATIM,
        )
        for (x, y), name in zip(points, names, strict=True)
    ]
    ax.add_artist(_LabelPlacer(ax, labels, others))


class _LabelPlacer(Artist):
    def __init__(self, ax: Axes, labels: list[Annotation], others: Array) -> None:
        super().__init__()
        self.ax, self.labels, self.others = ax, labels, others
        self.set(in_layout=False, zorder=5.9)

    def draw(self, renderer: Any) -> None:
        ax, pixels = self.ax, renderer.points_to_pixels(1.0)
        others, frame = ax.transData.transform(self.others), np.array(ax.bbox.extents)
        fixed = [text for text in ax.texts if text not in self.labels]
        taken = [text.get_window_extent(renderer).extents for text in fixed]
        strokes = np.concatenate([np.empty((0, 2)), *(_along(line, frame) for line in ax.lines)])
        for label in self.labels:
            point = ax.transData.transform(label.xy)
            half = np.array(Text.get_window_extent(label, renderer).size) / 2
            offsets = _STEPS * pixels + _DIRECTIONS * half
            boxes = np.hstack([point + offsets - half - pixels, point + offsets + half + pixels])
            outside = ((boxes[:, :2] < frame[:2]) | (boxes[:, 2:] > frame[2:])).any(axis=1)
            near = others[(np.abs(others - point) < 2 * half + _GAPS[-1] * pixels).all(axis=1)]
            dots = np.hstack([near - 2 * pixels, near + 2 * pixels])
            cost = 1000 * _overlaps(boxes, np.reshape(taken, (-1, 4))) + 200 * outside
            cost = cost + 30 * np.log1p(_overlaps(boxes, dots)) + np.arange(len(boxes))
            cost += 10 * (_overlaps(boxes, np.hstack([strokes, strokes])) > 0)
            best = int(cost.argmin())
            label.xyann = tuple(offsets[best] / pixels)
            assert label.arrow_patch is not None
            label.arrow_patch.set_visible(best >= len(_SIDES))
            label.arrowprops["relpos"] = (1 - _DIRECTIONS[best]) / 2  # type: ignore[index]
            taken.append(boxes[best])


def _along(line: Line2D, frame: Array) -> Array:
    """Closely spaced points on a line, in pixels."""
    corners = np.clip(
        line.get_transform().transform(line.get_xydata()), frame[:2] - 999, frame[2:] + 999
    )
    corners = corners[np.isfinite(corners).all(axis=1)]
    if line.get_linestyle() == "None" or len(corners) < 2:
        return np.empty((0, 2))
    travelled = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
    stops = np.linspace(0, travelled[-1], 250)
    return np.column_stack([np.interp(stops, travelled, axis) for axis in corners.T])


def _overlaps(boxes: Array, others: Array) -> Array:
    """How many of the `others` each box meets. A box is (left, bottom, right, top)."""
    meet = (boxes[:, None, :2] < others[:, 2:]) & (boxes[:, None, 2:] > others[:, :2])
    return np.asarray(meet.all(axis=2).sum(axis=1))
