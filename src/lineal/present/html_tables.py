"""Tables in HTML that never cut a number off: where there is no room, each row becomes a card."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from html import escape

from lineal.present.text import Grid, width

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


def table_html(
    grid: Grid, markup: Callable[[str], str] = escape, plain: Callable[[str], str] = str
) -> str:
    """It needs `STYLE`. `markup` writes a cell as HTML, and `plain` as the text that is seen."""
    texts, (heading, *rows) = grid.written(plain, plain), grid.written(markup, markup)
    widths = [max(map(width, column)) for column in zip(*texts, strict=True)]
    needed = min(widths[0], _NAME) + sum(widths[1:]) + _GAP * (len(widths) - 1)
    room = next((room for room in _ROOMS if room >= needed), _ROOMS[-1])
    starts = [
        f'<td data-heading="{escape(text)}" style="--digits:{digits}">'
        for text, digits in zip(texts[0][1:], widths[1:], strict=True)
    ]
    head = "".join(f'<th scope="col">{cell}</th>' for cell in heading)
    body = "\n".join(
        f'<tr><th scope="row">{name}</th>'
        + "".join(f"{start}{cell}</td>" for start, cell in zip(starts, cells, strict=True))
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
