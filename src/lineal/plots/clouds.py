"""Any number of rows on one pair of axes: dots while they can be told apart, and shading beyond."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from lineal.plots.point_labels import label_points
from lineal.plots.points.cloud_points import SPARSE, Cloud, Density
from lineal.plots.points.lowess import Curve
from lineal.plots.style import colours, ink, setting

_VECTOR_DOTS = 500  # more than this would make an SVG or a PDF slow and large


def draw_cloud(ax: Axes, cloud: Cloud, palette: Sequence[Any] | None = None) -> None:
    """`palette` has a colour for each of the cloud's groups."""
    palette = palette or colours(1)
    if cloud.density is not None:
        _shade(ax, cloud.density, palette)
    crowding = np.interp(np.log10(cloud.count + 1), [1.5, 4], [0, 1])
    width = setting("lines.markersize") * (0.9 - 0.5 * crowding)
    points = np.column_stack([cloud.x, cloud.y])
    dots = points[cloud.dots]
    colour = palette[0] if cloud.groups is None else np.array(palette)[cloud.groups[cloud.dots]]
    opacity: Any = 0.75 - 0.45 * crowding
    if cloud.density is not None and len(dots):  # a lone dot stands out; the rest fade
        opacity = np.maximum(
            0.85 / np.sqrt(cloud.density.around(*ax.transScale.transform(dots).T)), 0.14
        )
    ax.scatter(
        dots[:, 0],
        dots[:, 1],
        s=width**2,
        color=colour,
        alpha=opacity,
        linewidths=0,
        zorder=3,
        rasterized=len(dots) > _VECTOR_DOTS or cloud.is_crowded,
        gid="points",
    )
    _mark_rows(ax, cloud, max(width, 4.0))


def _mark_rows(ax: Axes, cloud: Cloud, width: float) -> None:
    if not len(cloud.marked):
        return
    points = np.column_stack([cloud.x, cloud.y])
    marked, others = points[cloud.marked], points[cloud.dots]
    ring = {"markerfacecolor": "none", "markeredgecolor": ink(), "markeredgewidth": 0.9}
    ax.plot(*marked.T, "o", markersize=width, zorder=5, gid="marked", **ring)
    label_points(ax, marked, cloud.labels.take(cloud.marked).tolist(), others)


def _shade(ax: Axes, density: Density, palette: Sequence[Any]) -> None:
    """A cell has its groups' mean colour, and is the more opaque the more rows it holds."""
    counts, limits = density.counts, density.grid.limits
    total = counts.sum(axis=0)
    shares = (counts + 1e-9) / (total + 1e-9 * len(counts))
    colour = np.einsum("gyx,gc->yxc", shares, np.array(palette)).clip(0, 1)
    opacity = np.where(total > SPARSE, 0.26 + 0.74 * (total / max(1, total.max())) ** 0.45, 0)
    # Not `imshow`, which would fix the axes' shape and leave no margin.
    image = AxesImage(ax, origin="lower", interpolation="bilinear", zorder=2.5, gid="density")
    image.set_data(np.dstack([colour, opacity]))
    # On a log axis the cells are even in the logarithm, so they skip the axis's own scale.
    image.set_transform(ax.transLimits + ax.transAxes)
    unscaled, extent = ax.transScale.inverted(), ax.dataLim.frozen()
    before = ax.get_autoscalex_on(), ax.get_autoscaley_on()
    ax.set_autoscale_on(False)
    image.set_extent(limits)
    ax.dataLim.set(extent)
    ax.update_datalim(unscaled.transform(np.reshape(limits, (2, 2)).T))
    ax.set(autoscalex_on=before[0], autoscaley_on=before[1])
    image.sticky_edges.x.clear()
    image.sticky_edges.y.clear()
    image.set_clip_path(ax.patch)
    ax.add_image(image)
    # Shading one cell wide is easy to miss, and may be a knot of equal outliers.
    x, y, counts, groups = density.isolated_cells()
    size = setting("lines.markersize") ** 2 * (0.2 + 0.8 * np.sqrt(counts / max(1, total.max())))
    look: dict[str, Any] = {"alpha": 0.7, "linewidths": 0, "zorder": 2.6, "rasterized": True}
    if len(x):
        x, y = unscaled.transform(np.column_stack([x, y])).T
        ax.scatter(x, y, size, color=np.array(palette)[groups], **look)


def draw_smooth(ax: Axes, smooth: Curve, gid: str = "smooth") -> None:
    width = 1.25 * setting("lines.linewidth")
    ax.plot(*smooth, "-", color=colours(2)[1], linewidth=width, zorder=4, gid=gid)


def density_note(cloud: Cloud) -> str:
    return f"{cloud.count:,} rows, shaded by density" if cloud.is_crowded else ""
