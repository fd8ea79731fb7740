"""Tables of text laid out as R's console lays them out, and the same tables in HTML."""

from __future__ import annotations

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from lineal.errors import ChecksArguments
from lineal.present import escape

WIDTH = 80
_ACROSS = 6  # the most values of a vector that a notebook shows side by side
_CUTOFF = 60  # bytes, past which R breaks a line of code at the next chance
_QUOTED_OR_BREAK = re.compile(r'"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|( [-+*] |, )')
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


class Grid(NamedTuple):
    """A table whose cells are already text, held column by column."""

    rows: Sequence[str]
    headings: Sequence[str]
    columns: Sequence[Sequence[str]]
    gap: int = 1
    right: bool = True  # the side to which cells are aligned

    def lines(self) -> list[str]:
        """As R prints a matrix: columns that do not fit go in further panels below."""
        gap, pad = self.gap, pad_left if self.right else pad_right
        labels = ["", *map(shown, self.rows)]
        margin = max(map(width, labels)) if len(self.rows) else 4
        labels = [pad_right(label, margin) for label in labels]
        panels: list[list[list[str]]] = []
        used = WIDTH
        for heading, column in zip(self.headings, self.columns, strict=True):
            cells = [shown(heading), *column]
            size = max(map(width, cells))
            if used + gap + size >= WIDTH:
                panels.append([labels])
                used = margin
            panels[-1].append([pad(cell, size) for cell in cells])
            used += gap + size
        return [(" " * gap).join(row) for panel in panels for row in zip(*panel, strict=True)]

    def html(self) -> str:
        head = "".join(f"<th>{escape.notebook(heading)}</th>" for heading in ["", *self.headings])
        body = [
            f'<tr><th style="text-align: left">{escape.notebook(label)}</th>'
            + "".join(f"<td>{escape.notebook(cell.strip())}</td>" for cell in cells)
            + "</tr>"
            for label, *cells in zip(self.rows, *self.columns, strict=True)
        ]
        return "\n".join(
            [
                '<table style="text-align: right; border-spacing: 0.8em 0">',
                f"<thead><tr>{head}</tr></thead>",
                "<tbody>",
                *body,
                "</tbody></table>",
            ]
        )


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
