"""What results are printed from: lines of text, and a table with a view for each medium."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from lineal.errors import ChecksArguments
from lineal.present import escape

WIDTH = 80
_ACROSS = 6  # the most values of a vector that a notebook shows side by side
_CUTOFF = 60  # bytes, past which R breaks a line of code at the next chance
_QUOTED_OR_BREAK = re.compile(r'"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|( [-+*] |, )')
_SCIENTIFIC = re.compile(r"([\d.]+)e([-+]\d+)")
_UNPRINTABLE = frozenset({"Cc", "Cs", "Cn", "Zl", "Zp"})
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_NAMED = dict(zip("\\\a\b\f\n\r\t\v", "\\abfnrtv", strict=True))


def shown(label: object) -> str:
    """A label as R prints it, with backslashes and control characters spelled out."""
    text = str(label)
    return text if text.isprintable() and "\\" not in text else "".join(map(_spelled, text))


def _spelled(c: str) -> str:
    if c in _NAMED:
        return "\\" + _NAMED[c]
    if unicodedata.category(c) not in _UNPRINTABLE and c not in _REORDERING:
        return c
    code = ord(c)
    return f"\\{code:03o}" if code < 128 else f"\\u{code:04x}" if code < 2**16 else f"\\U{code:08x}"


def width(text: str) -> int:
    """The columns that `text` takes in a terminal: two for 字, none for a combining accent."""
    if text.isascii():
        return len(text)
    visible = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in visible)


def pad_left(text: str, columns: int) -> str:
    return " " * (columns - width(text)) + text


def pad_right(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def code_lines(code: str) -> list[str]:
    """A long formula or call over several lines, as R prints it."""
    lines: list[str] = []
    start = 0
    for found in _QUOTED_OR_BREAK.finditer(code):
        if found[1] and len(code[start : found.end()].encode()) + 4 * bool(lines) > _CUTOFF:
            lines.append(code[start : found.end()])
            start = found.end()
    return ["    " * bool(i) + line for i, line in enumerate([*lines, code[start:]])]


class Word(str):
    """A cell that holds words where a number might stand, and so is escaped as a label is."""


class Grid(NamedTuple):
    """A table whose cells are already text, held column by column.

    `rows` and `headings` are labels, which each view escapes in its own way. A cell is a number,
    perhaps with significance stars after it, unless it is a `Word`.
    """

    rows: Sequence[str]
    headings: Sequence[str]
    columns: Sequence[Sequence[str]]
    gap: int = 1
    right: bool = True  # the side to which cells are aligned
    corner: str = ""  # the heading of the rows' labels

    @classmethod
    def of_rows(cls, rows: Iterable[Sequence[str]], gap: int = 1) -> Grid:
        """The first row holds the headings, and the first cell of each row is its label."""
        (corner, *labels), *columns = zip(*rows, strict=True)
        return cls(labels, [c[0] for c in columns], [c[1:] for c in columns], gap, corner=corner)

    def written(self, word: Callable[[str], str], number: Callable[[str], str]) -> list[list[str]]:
        """Row by row from the headings down, with each cell as `word` or `number` writes it."""
        body = (
            [word(label), *(word(c) if isinstance(c, Word) else number(c.strip()) for c in cells)]
            for label, *cells in zip(self.rows, *self.columns, strict=True)
        )
        return [list(map(word, [self.corner, *self.headings])), *body]

    def panels(self, limit: float, label: Callable[[str], str] = str) -> list[list[str]]:
        """Lines shorter than `limit`: columns that do not fit go in further panels below."""
        gap, pad = self.gap, pad_left if self.right else pad_right
        labels = [self.corner, *map(label, self.rows)]
        margin = max(map(width, labels)) if len(self.rows) else 4
        labels = [pad_right(text, margin) for text in labels]
        panels: list[list[list[str]]] = []
        used = limit
        for heading, column in zip(self.headings, self.columns, strict=True):
            cells = [label(heading), *column]
            size = max(map(width, cells))
            if used + gap + size >= limit:
                panels.append([labels])
                used = margin
            panels[-1].append([pad(cell, size) for cell in cells])
            used += gap + size
        return [[(" " * gap).join(row) for row in zip(*panel, strict=True)] for panel in panels]

    def lines(self) -> list[str]:
        """As R prints a matrix."""
        return [line for panel in self.panels(WIDTH, shown) for line in panel]

    def html(self) -> str:
        """For a notebook."""
        head, *body = self.written(escape.notebook, escape.notebook)
        lines = [
            '<table style="text-align: right; border-spacing: 0.8em 0">',
            f"<thead><tr>{''.join(map('<th>{}</th>'.format, head))}</tr></thead>",
            "<tbody>",
        ]
        for label, *cells in body:
            data = "".join(map("<td>{}</td>".format, cells))
            lines.append(f'<tr><th style="text-align: left">{label}</th>{data}</tr>')
        return "\n".join([*lines, "</tbody></table>"])

    def markdown(
        self, word: Callable[[str], str] = escape.markdown, rule: str = "--:", padded: bool = True
    ) -> str:
        """A pipe table. The `rule` under the headings aligns the cells: ":-:" centres them."""
        head, *body = rows = self.written(word, lambda number: number.replace("*", r"\*"))
        sizes = [padded * max(3, *map(width, column)) for column in zip(*rows, strict=True)]
        rules = [":--".ljust(sizes[0], "-"), *(rule[:2].ljust(n - 1, "-") + ":" for n in sizes[1:])]
        lines = (" | ".join(map(pad_right, row, sizes)) for row in (head, rules, *body))
        return "\n".join(f"| {line} |" for line in lines)

    def latex(
        self, align: str = "r", rules: Iterable[int] = (1,), notes: Iterable[str] = ()
    ) -> str:
        """A booktabs table, with a rule after so many rows for each of `rules`."""
        lines = [" & ".join(row) + r" \\" for row in self.written(_latex_word, _latex_number)]
        for place in sorted(rules, reverse=True):
            lines.insert(place, r"\midrule")
        columns = "l" + align * len(self.columns)
        across = rf"\multicolumn{{{len(columns)}}}{{l}}"
        foot = (rf"{across}{{\footnotesize {escape.latex(note)}}} \\" for note in notes)
        begin, end = rf"\begin{{tabular}}{{{columns}}}", r"\end{tabular}"
        return "\n".join([begin, r"\toprule", *lines, r"\bottomrule", *foot, end, ""])


def raised_stars(number: str, superscript: str) -> str:
    """`number`, with the stars after it put in place of the `***` in `superscript`."""
    digits = number.rstrip("*")
    stars = number.removeprefix(digits)
    return digits + superscript.replace("***", stars) if digits and stars else number


def _latex_word(text: str) -> str:
    return escape.latex(text).replace("R²", "$R^2$")


def _latex_number(text: str) -> str:
    """With a true minus sign, and a power of ten in place of e-05."""
    text = re.sub(r"(?<!e)[-<]", r"$\g<0>$", text)
    text = _SCIENTIFIC.sub(lambda found: rf"${found[1]}\times10^{{{int(found[2])}}}$", text)
    return raised_stars(text.replace("$$", ""), "$^{***}$")


class Vector(NamedTuple):
    """Named values that are already text."""

    names: Sequence[str]
    cells: Sequence[str]
    gap: int = 1

    def lines(self) -> list[str]:
        """As R prints a named vector: names over values, all of one width."""
        labels = [shown(name) for name in self.names]
        size = max(map(width, [*labels, *self.cells]))
        per_line = max(1, WIDTH // (size + self.gap))
        return [
            "".join(pad_left(text, size) + " " * self.gap for text in row[start : start + per_line])
            for start in range(0, len(labels), per_line)
            for row in (labels, self.cells)
        ]

    def html(self) -> str:
        if len(self.names) > _ACROSS:
            return Grid(self.names, [""], [self.cells]).html()
        return Grid([""], self.names, [[cell] for cell in self.cells]).html()


#: A line, which must already be safe for a terminal, or a table.
Part = str | Grid | Vector


def as_text(parts: Iterable[Part]) -> str:
    return "\n".join(part if isinstance(part, str) else "\n".join(part.lines()) for part in parts)


def as_html(parts: Iterable[Part]) -> str:
    """Tables as tables, and each run of lines as a paragraph."""
    pieces: list[str] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str) and bool(part)):
        if is_text:
            lines = (str(line).replace("\t", " ") for line in run if line != "---")
            pieces.append(f"<p>{'<br>'.join(map(escape.notebook, lines))}</p>")
        else:
            pieces += [part.html() for part in run if not isinstance(part, str)]
    return "\n".join(['<div class="lineal">', *pieces, "</div>"])


class Printed(ChecksArguments, ABC):
    """A result whose `str`, `repr` and notebook view all show the same parts."""

    __slots__ = ()

    @abstractmethod
    def _parts(self) -> list[Part]: ...

    def __repr__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return as_html(self._parts())
