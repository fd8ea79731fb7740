"""Colours and text. Whatever the user's matplotlib style sets is kept; lineal fills in the rest."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from lineal.errors import printable

#: After Okabe and Ito's colours for colour-blind readers, toned to suit both light and dark pages.
PALETTE = ("#2f7bbf", "#dd5f27", "#1c9e77", "#c262a5", "#d9a116", "#5bb6dd", "#8a6d4b", "#858585")
#: For any text that holds the user's names: `$` and `_` are not mathematics.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
DASHES = (0, (4, 3))
_MOST_TICKS = 30


def setting(name: Any) -> Any:
    return mpl.rcParams[name]


def is_default(name: Any) -> bool:
    return bool(mpl.rcParams[name] == mpl.rcParamsDefault[name])


def colours(count: int) -> list[Any]:
    """That many different colours, from the style's cycle as far as it goes."""
    cycle = setting("axes.prop_cycle").by_key().get("color", [])
    own = [] if is_default("axes.prop_cycle") else [to_rgb(colour) for colour in cycle]
    return list(dict.fromkeys([*own, *map(to_rgb, PALETTE)]))[:count]


def ink() -> Any:
    return setting("text.color")


def guide(**changes: Any) -> dict[str, Any]:
    """For a line to compare the data with."""
    faint = {"color": ink(), "alpha": 0.45, "linewidth": 0.8, "linestyle": DASHES, "zorder": 2}
    return faint | changes


def aside() -> dict[str, Any]:
    """For text that is not the main thing."""
    return {"color": ink(), "alpha": 0.7, "fontsize": "small", **VERBATIM}


def shown(name: object, most: int = 44) -> str:
    """A name on one line, cut in the middle if it is too long."""
    text = printable(name)
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3 - 1) :]}"


def number(value: float, digits: int = 4) -> str:
    """Short, with a true minus sign, and with no exponent unless that saves room."""
    text = f"{value + 0.0:.{digits}g}"
    if "e" in text and 1 <= abs(value) < 1e9:
        text = f"{value:.0f}"
    return text.replace("-", "−")


def characters(ax: Axes, size: str = "medium") -> int:
    """About how many characters fit across the axes."""
    points = ax.bbox.width * 72 / ax.figure.dpi
    return max(12, int(points / (0.53 * FontProperties(size=size).get_size_in_points())))


def name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(shown(x, max(36, characters(ax))), **VERBATIM)
    ax.set_ylabel(
        shown(y, max(28, int(characters(ax) * ax.bbox.height / ax.bbox.width))), **VERBATIM
    )
    ax.yaxis.get_offset_text().set(ha="right", x=-0.02)  # clear of the caption


def head(ax: Axes, title: str, captions: Sequence[str] = ()) -> None:
    """A title, over lines of small print."""
    lines = [caption for caption in captions if caption]
    left = is_default("axes.titlelocation") or setting("axes.titlelocation") == "left"
    side = "left" if left else setting("axes.titlelocation")
    x = {"left": 0.0, "center": 0.5, "right": 1.0}[side]
    if lines:
        caption = "\n".join(lines)
        units = "axes fraction", "offset points"
        ax.annotate(caption, (x, 1), (0, 4), *units, ha=side, va="bottom", gid="caption", **aside())
    height = 1.25 * FontProperties(size="small").get_size_in_points() * len(lines)
    weight = "bold" if is_default("axes.titleweight") else setting("axes.titleweight")
    size = "medium" if is_default("axes.titlesize") else setting("axes.titlesize")
    pad = max(setting("axes.titlepad"), height + 8 * bool(lines))
    ax.set_title(
        title, loc="center", x=x, y=1, ha=side, pad=pad, weight=weight, size=size, **VERBATIM
    )


def note_at(ax: Axes, text: str, point: tuple[float, float], **style: Any) -> None:
    """Small print just to the right of a point, even outside the axes."""
    where: dict[str, Any] = {"va": "center", "textcoords": "offset points"}
    ax.annotate(text, point, (4, 0), annotation_clip=False, **aside() | where | style)


def say(ax: Axes, message: str) -> None:
    """Why a panel is empty."""
    ax.set(xticks=[], yticks=[])
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center", **aside())


def mark_x(ax: Axes, levels: Sequence[str], is_time: bool) -> None:
    """The ticks that suit a predictor: a factor's levels, dates, or round numbers."""
    if levels:
        mark_levels(ax, levels)
    elif is_time:
        mark_dates(ax)
    else:
        mark_numbers(ax)


def mark_levels(ax: Axes, names: Sequence[str]) -> None:
    """Level i stands at x = i. Of very many levels, some are named."""
    step = 1 if len(names) <= _MOST_TICKS else len(names) // 8
    places = range(0, len(names), step)
    texts = [shown(names[i], 20 if len(places) <= 6 else 14) for i in places]
    room = 0.85 * characters(ax)
    slant: dict[str, Any] = {"rotation": 0}
    if (max(map(len, texts)) + 1) * len(texts) > room:
        angle = 35 if 3 * len(texts) < room else 90
        slant = {"rotation": angle, "ha": "right", "rotation_mode": "anchor", "fontsize": "small"}
        slant |= {"va": "center"} if angle == 90 else {}
    ax.set_xticks(places, texts, **slant, **VERBATIM)
    ax.set_xlim(-0.6, len(names) - 0.4)


class _FittingTicks(MaxNLocator):
    """As many round numbers as can be written side by side, once the axes' width is known."""

    def __init__(self, ax: Axes) -> None:
        super().__init__(steps=[1, 2, 2.5, 5, 10])
        self.ax = ax

    def tick_values(self, vmin: float, vmax: float) -> Any:
        for count in range(6, 0, -1):
            self.set_params(nbins=count)
            ticks = super().tick_values(vmin, vmax)
            longest = max(map(len, self.ax.xaxis.get_major_formatter().format_ticks(list(ticks))))
            room = (ticks[1] - ticks[0]) * characters(self.ax)
            if room >= (1.2 * longest + 1) * abs(vmax - vmin):
                break
        return ticks


def mark_numbers(ax: Axes) -> None:
    if ax.get_xscale() == "linear":
        ax.xaxis.set_major_locator(_FittingTicks(ax))


def mark_logs(axis: Axis) -> None:
    """Plain numbers on a log axis: round ones if it is short, and powers of ten if it is long."""
    low, high = axis.get_data_interval()
    decades = math.log10(high) - math.log10(low) if 0 < low < high else 1
    if decades < 0.8:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    else:
        subs = (1, 2, 5) if decades < 1.8 else (1, 3) if decades < 2.8 else (1,)
        axis.set_major_locator(LogLocator(subs=subs, numticks=6 if len(subs) == 1 else 9))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value, 6)))
    axis.set_minor_formatter(NullFormatter())


def mark_dates(ax: Axes) -> None:
    """x counts days since 1970, as matplotlib's dates do."""
    locator = AutoDateLocator(maxticks=7, minticks=3)  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
