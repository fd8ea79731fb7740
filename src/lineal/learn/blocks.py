"""The pieces of a page. Each can show itself in a terminal, as Markdown and as HTML.

Prose may hold `code` and $formulas$. Anything that comes from the user goes through `code()`,
which fences it with control characters that it cannot itself contain.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from typing import Any, Protocol

from lineal.errors import printable
from lineal.learn.maths import beside, fraction, number, to_latex, to_lines
from lineal.present.html_tables import in_one_style, table_html
from lineal.present.text import Grid, Word, width

COLUMNS = 78
_INDENT = "    "
_UNBROKEN = "\N{NO-BREAK SPACE}"
_PHONE_COLUMNS = 26
_BREAK = re.compile(r"(?= [-+−] )|(?<=[⟧¹])(?= ?⟦)")
_INLINE = re.compile(r"\x02(.*?)\x03|`(.*?)`|\$(.*?)\$")


class Block(Protocol):
    def text(self) -> str: ...
    def markdown(self) -> str: ...
    def html(self) -> str: ...


def code(name: object) -> str:
    """A name or a level from the data, for use in prose."""
    text = printable(name)
    if len(text) > 2 and text[0] == text[-1] == "`" and text.count("`") == 2:
        text = text[1:-1]
    return f"\x02{text}\x03"


def plain(prose: str) -> str:
    """Prose as one line of text, with names in backticks as in lineal's messages."""
    return _rendered(prose, str, "`{}`".format, lambda formula: to_lines(formula)[0])


def _bare(prose: str) -> str:
    return _rendered(prose, str, str, lambda formula: to_lines(formula)[0])


def _rendered(
    prose: str, words: Callable[[str], str], name: Callable[[str], str], maths: Callable[[str], str]
) -> str:
    ways = (words, name, name, maths)
    parts = enumerate(_INLINE.split(prose))
    return "".join(ways[i % 4](part) for i, part in parts if part is not None)


def _wrapped(prose: str, first: str = "", rest: str = "") -> str:
    def whole(text: str) -> str:
        return text.replace(" ", _UNBROKEN) if len(text) < 40 else text

    text = _rendered(prose, str, lambda n: whole(f"`{n}`"), lambda f: whole(to_lines(f)[0]))
    lines: list[str] = []
    for word in text.split(" "):
        if lines and width(lines[-1]) + 1 + width(word) <= COLUMNS:
            lines[-1] += " " + word
        else:
            lines.append((rest if lines else first) + word)
    return "\n".join(lines).replace(_UNBROKEN, " ")


def _fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def _code_span(text: str) -> str:
    fence, gap = _fence(text, 1), " " * ("`" in text or not text)
    return f"{fence}{gap}{text}{gap}{fence}"


def _markdown(prose: str) -> str:
    return _rendered(prose, str, _code_span, lambda formula: f"${to_latex(formula)}$")


def _html(prose: str) -> str:
    return _rendered(prose, escape, lambda name: f"<code>{escape(name)}</code>", _mathml)


@lru_cache(maxsize=512)
def _mathml(formula: str, display: bool = False) -> str:
    from latex2mathml.converter import convert

    # The style draws a matrix's brackets, which would stretch only if a maths font is installed.
    latex = to_latex(formula).replace(r"\begin{bmatrix}", r"{\begin{matrix}")
    latex = latex.replace(r"\end{bmatrix}", r"\end{matrix}}").replace(r"\bar", r"\overline")
    latex = re.sub(r"(?<=[(=]) ?(-[\d.]+)", r"{\1}", latex)  # or it is spaced as a subtraction
    # A sum without limits reads best at the size of the letters around it.
    mathml = convert(latex).replace("<mo>&#x02211;", '<mo largeop="false">&#x02211;')
    attributes = ' displaystyle="true"' * display
    return f"<math{attributes}>{mathml.partition('>')[2]}"


@dataclass(frozen=True)
class Prose:
    prose: str

    def text(self) -> str:
        return _wrapped(self.prose)

    def markdown(self) -> str:
        return _markdown(self.prose)

    def html(self) -> str:
        return f"<p>{_html(self.prose)}</p>"


@dataclass(frozen=True)
class Verdict(Prose):
    """How a value compares with the fit's own."""

    good: bool

    def text(self) -> str:
        return _wrapped(self.prose, f"{_INDENT}{'✓' if self.good else '!'} ", _INDENT + "  ")

    def markdown(self) -> str:
        return f"> {'✓' if self.good else '**!**'} {_markdown(self.prose)}"

    def html(self) -> str:
        kind, sign = ("agrees", "✓") if self.good else ("differs", "!")
        return f'<p class="{kind}"><b>{sign}</b> {_html(self.prose)}</p>'


@dataclass(frozen=True)
class Heading:
    title: str
    level: int

    def text(self) -> str:
        title = _wrapped(self.title)
        return f"{title}\n{'=-'[self.level > 2] * max(map(width, title.splitlines()))}"

    def markdown(self) -> str:
        return f"{'#' * self.level} {_markdown(self.title)}"

    def html(self) -> str:
        return f"<h{self.level}>{_html(self.title)}</h{self.level}>"


@dataclass(frozen=True)
class Items:
    items: Sequence[str]

    def text(self) -> str:
        return "\n".join(_wrapped(item, "  - ", _INDENT) for item in self.items)

    def markdown(self) -> str:
        return "\n".join(f"- {_markdown(item)}" for item in self.items)

    def html(self) -> str:
        return f"<ul>{''.join(f'<li>{_html(item)}</li>' for item in self.items)}</ul>"


class Equation:
    """Things that are equal: as a rule the symbol, its formula, the numbers put in, the value."""

    def __init__(self, *sides: Any) -> None:
        texts = (side if isinstance(side, str) else number(side) for side in sides)
        self.sides = [text for text in dict.fromkeys(texts) if text]

    @classmethod
    def ratio(cls, symbol: str, formula: str, numerator: Any, denominator: Any) -> Equation:
        """A formula that is a fraction, with its two numbers put in and divided."""
        return cls(symbol, formula, fraction(numerator, denominator), numerator / denominator)

    def _rows(self) -> list[list[str]]:
        """The sides after the first, in as few lines of a terminal as will hold them."""
        room = COLUMNS - len(_INDENT) - width(to_lines(self.sides[0])[0])
        rows: list[list[str]] = []
        for side in self.sides[1:]:
            if rows and width(to_lines(" = ".join(["", *rows[-1], side]))[0]) <= room:
                rows[-1].append(side)
            else:
                rows.append([side])
        return rows or [[]]

    def text(self) -> str:
        left, boxes = to_lines(self.sides[0]), []
        for row in self._rows():
            boxes.append(beside([left, to_lines(" = ".join(["", *row]))]))
            left = [" " * width(left[0])]
        gap = "\n\n" if any(len(box) > 1 for box in boxes) else "\n"
        return gap.join("\n".join((_INDENT + line).rstrip() for line in box) for box in boxes)

    def markdown(self) -> str:
        rows = self._rows()
        if len(rows) == 1:
            return f"$$\n{to_latex(' = '.join(self.sides))}\n$$"
        body = " \\\\\n".join(f"&= {to_latex(' = '.join(row))}" for row in rows)
        return f"$$\n\\begin{{aligned}}\n{to_latex(self.sides[0])} {body}\n\\end{{aligned}}\n$$"

    def html(self) -> str:
        """A narrow screen breaks the line between parts, and shrinks one that is still too wide."""
        sides = [self.sides[0], *(f"= {side}" for side in self.sides[1:])]
        spans = ("".join(map(_sized, _parts(side))) for side in sides)
        return f'<div class="equation"><div>{"</div><div>".join(spans)}</div></div>'


def _sized(formula: str) -> str:
    return f'<span style="--columns:{_columns(formula)}">{_mathml(formula, True)}</span>'


def _columns(formula: str) -> int:
    """About how many digits wide it is when typeset, where 1e-5 is written with a power of ten."""
    lines = to_lines(formula)
    return max(width(line) + 2 * len(re.findall(r"\de[-+]", line)) for line in lines)


def _parts(formula: str) -> list[str]:
    """A long formula, cut before each sign and between matrices, outside all brackets."""
    parts = [""]
    for text in _BREAK.split(formula) if _columns(formula) > _PHONE_COLUMNS else [formula]:
        opened, closed = (sum(map(parts[-1].count, marks)) for marks in ("([⟨⟦", ")]⟩⟧"))
        if parts[-1].strip("= ") and opened == closed:
            parts.append("")
        parts[-1] += text
    return parts


class Table:
    """A heading, then rows. Cells are prose or numbers; the first column labels the rows."""

    def __init__(self, heading: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        self.rows: list[list[Any]] = [list(row) for row in (heading, *rows)]

    def _grid(self, prose: Callable[[str], str]) -> Grid:
        rows = ([prose(c) if isinstance(c, str) else number(c) for c in row] for row in self.rows)
        return Grid.of_rows(rows, gap=2)

    def text(self) -> str:
        panels = self._grid(_bare).panels(COLUMNS + 1 - len(_INDENT))
        return "\n\n".join("\n".join((_INDENT + line).rstrip() for line in p) for p in panels)

    def markdown(self) -> str:
        grid = self._grid(Word)
        return grid.markdown(lambda prose: _markdown(prose).replace("|", r"\|"), padded=False)

    def html(self) -> str:
        columns = []
        for column in zip(*self.rows, strict=True):
            numbers = iter(in_one_style([float(c) for c in column if not isinstance(c, str)], 6))
            columns.append([Word(c) if isinstance(c, str) else next(numbers) for c in column])
        return table_html(Grid.of_rows(zip(*columns, strict=True)), _html, _bare)


@dataclass(frozen=True)
class Listing:
    """Source code or printed output, line for line."""

    lines: str
    language: str = "text"

    def text(self) -> str:
        return "\n".join(f"  {line}".rstrip() for line in self.lines.splitlines())

    def markdown(self) -> str:
        fence = _fence(self.lines, 3)
        return f"{fence}{self.language}\n{self.lines}\n{fence}"

    def html(self) -> str:
        return f'<pre class="{self.language}"><code>{escape(self.lines)}</code></pre>'
