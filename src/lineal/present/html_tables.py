"""Tables in HTML that never cut a number off: where there is no room, each row becomes a card."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from lineal.present.text import width

_ROOMS = range(24, 112, 8)  # the widths, in digits, at which a table may stop being one
_GAP = 2
_NAME = 24  # a longer name wraps
_LONGEST_FIXED = 12

_CARDS = """@container (max-width:ROOMch){
.sheet .needs-ROOM,.needs-ROOM tbody{display:block}
.needs-ROOM thead,.needs-ROOM td:empty{display:none}
.needs-ROOM tr{display:flex;flex-wrap:wrap;gap:.1em 2ch;padding:.45em 0}
.sheet .needs-ROOM tr>*{padding:0;text-align:left;min-width:min(100%,var(--digits)*1ch)}
.sheet .needs-ROOM tr>th{width:100%;font-weight:600}
.needs-ROOM td::before{content:attr(data-heading);display:block;font-size:.85em;opacity:.7}}"""
STYLE = """.sheet{container-type:inline-size;overflow-x:auto}
.sheet table{border-collapse:collapse;width:auto;margin:0;font-variant-numeric:tabular-nums}
.sheet tr{border-bottom:1px solid #8884}
.sheet tr>*{padding:.25em 0 .25em 2ch;text-align:right;overflow-wrap:normal}
.sheet thead th{font-weight:500;font-size:.85em;opacity:.7}
.sheet tr>:first-child{padding-left:0;text-align:left;font-weight:500;overflow-wrap:anywhere}
""" + "".join(_CARDS.replace("ROOM", str(room)) for room in _ROOMS)


class Cell(NamedTuple):
    text: str
    html: str

    @classmethod
    def of(cls, text: str) -> Cell:
        return cls(text, escape(text))


def table_html(heading: Sequence[Cell], rows: Sequence[Sequence[Cell]]) -> str:
    """The first column names the rows. It needs `STYLE`."""
    widths = [max(width(cell.text) for cell in cells) for cells in zip(heading, *rows, strict=True)]
    needed = min(widths[0], _NAME) + sum(widths[1:]) + _GAP * (len(widths) - 1)
    room = next((room for room in _ROOMS if room >= needed), _ROOMS[-1])
    starts = [
        f'<td data-heading="{escape(cell.text)}" style="--digits:{digits}">'
        for cell, digits in zip(heading[1:], widths[1:], strict=True)
    ]
    head = "".join(f'<th scope="col">{cell.html}</th>' for cell in heading)
    body = "\n".join(
        f'<tr><th scope="row">{name.html}</th>'
        + "".join(f"{start}{cell.html}</td>" for start, cell in zip(starts, cells, strict=True))
        + "</tr>"
        for name, *cells in rows
    )
    table = f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
    table = f'<table class="needs-{room}">{table}</table>'
    return f'<div class="sheet" style="--needs:{room}">{table}</div>'


def in_one_style(values: Sequence[float], most: int = 4, least: int = 3) -> list[str]:
    """A column's numbers with the same decimals, or else all with exponents.

    The largest gets at least `most` significant digits, and the smallest at least `least`.
    """
    finite = [value for value in values if math.isfinite(value)]
    powers = [math.floor(math.log10(abs(value))) for value in finite if value] or [0]
    decimals = max(0, most - 1 - max(powers), least - 1 - min(powers))
    if max(0, *powers) + 1 + decimals > _LONGEST_FIXED:
        style = f".{most - 1}e"
    else:
        while decimals and all(f"{value:.{decimals}f}".endswith("0") for value in finite):
            decimals -= 1
        style = f".{decimals}f"

    def text(value: float) -> str:
        if not math.isfinite(value):
            return "–" if math.isnan(value) else "∞" if value > 0 else "−∞"
        return format(value + 0.0, style if value or "f" in style else ".0f").replace("-", "−")

    return [text(value) for value in values]
