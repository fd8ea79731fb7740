"""Plots as inline SVG that takes the page's text colour, with the place of each row in them."""

from __future__ import annotations

import base64
import io
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree import ElementTree

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from lineal.plots.points.cloud_points import Cloud

_INK = "#010203"  # stands in for `currentColor`, which matplotlib does not know
_STYLE: dict[str, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], _INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right"], False),
    "svg.fonttype": "none",
    "svg.hashsalt": "lineal",  # the same fit gives the same file
}
_FINE_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")
_SCALE = 1000  # places are in thousandths of the picture's width and height


class Picture(NamedTuple):
    svg: str
    places: list[list[int]] | None  # x and y for each row, from the top left; -1 if not drawn


def picture(
    draw: Callable[[Axes], object],
    cloud: Cloud | None = None,
    size: tuple[float, float] = (4.5, 3.8),
) -> Picture:
    """What `draw` draws, whatever the user's own style, and without pyplot's global figures."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        figure, file = Figure(size), io.BytesIO()
        draw(ax := figure.add_subplot())
        ConstrainedLayoutEngine().execute(figure)  # `layout=` would draw everything twice
        figure.savefig(file, format="svg", dpi=150, transparent=True)
    description = f"{ax.get_title()}: {ax.get_ylabel()} against {ax.get_xlabel()}"
    return Picture(_inline(file.getvalue(), description), _places(ax, cloud) if cloud else None)


def _places(ax: Axes, cloud: Cloud) -> list[list[int]]:
    to_figure = ax.transData + ax.figure.transSubfigure.inverted()
    x, y = to_figure.transform(np.column_stack([cloud.x, cloud.y])).T
    places = np.where(np.isfinite(x + y), np.rint(_SCALE * np.array([x, 1 - y])), -1)
    return list(places.astype(int).tolist())


def _inline(svg: bytes, description: str) -> str:
    root = ElementTree.fromstring(svg)
    for element in root.iter():  # HTML has no use for XML's namespaces
        element.tag, element.tail = element.tag.rpartition("}")[2], None
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        if element.tag != "text":
            element.text = None
        if element.tag == "g":  # these ids would repeat from one picture to the next
            element.attrib.pop("id", None)
        if element.tag == "image":
            element.set("href", _compressed(element.attrib["href"]))
        if path := element.get("d"):
            element.set("d", " ".join(_FINE_DECIMALS.sub("", path).split()))
        if style := element.get("style"):
            element.set("style", style.replace(_INK, "currentColor"))
    for unwanted in (*root.findall("metadata"), *root.findall("defs[style]")):
        root.remove(unwanted)
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": description}
    return ElementTree.tostring(root, encoding="unicode")


def _compressed(png: str) -> str:
    """A data URL's picture as WebP, which takes a third of the room."""
    image = Image.open(io.BytesIO(base64.b64decode(png.partition(",")[2])))
    image.save(file := io.BytesIO(), "webp", quality=60, alpha_quality=76, method=2)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
