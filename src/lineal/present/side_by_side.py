"""Several fits in one table for a paper, as text, Markdown, HTML or LaTeX."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from lineal.present import escape
from lineal.present.markup import latex_number, pipe_table, tabular
from lineal.present.text import pad_left, pad_right, width

_RULE = "border-top: 1px solid"


class Cell(NamedTuple):
    text: str = ""
    stars: str = ""
    is_number: bool = True


Row = Sequence[Cell]


def word(text: str) -> Cell:
    return Cell(text, is_number=False)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `lineal.compare` returns. It prints as text, and shows as a table in a notebook."""

    head: Sequence[Row]
    terms: Sequence[Row]
    measures: Sequence[Row]
    note: str

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self._html(escape.notebook)

    def to_frame(self) -> pd.DataFrame:
        """The cells, as text."""
        head, *rows = (
            [cell.text + cell.stars for cell in row]
            for row in (*self.head, *self.terms, *self.measures)
        )
        return pd.DataFrame([row[1:] for row in rows], [row[0] for row in rows], head[1:])

    def to_text(self) -> str:
        """Plain text, with each column's decimal points in line."""
        rows = [*self.head, *self.terms, *self.measures]
        labels, *columns = zip(*rows, strict=True)
        margin = max(width(escape.terminal(cell.text)) for cell in labels)
        texts = [[pad_right(escape.terminal(cell.text), margin) for cell in labels]]
        lines = ["  ".join(row) for row in zip(*texts, *map(_aligned, columns), strict=True)]
        rule = "-" * width(lines[0])
        first, last = len(self.head), len(self.head) + len(self.terms)
        parts = [rule, *lines[:first], rule, *lines[first:last], rule, *lines[last:], rule]
        return "\n".join(line.rstrip() for line in [*parts, escape.terminal(self.note)])

    def to_markdown(self) -> str:
        """A pipe table, as GitHub, Pandoc and Quarto read it."""
        rows = [
            [_markdown(cell) for cell in row] for row in (*self.head, *self.terms, *self.measures)
        ]
        return "\n".join([*pipe_table(rows, centred=True), "", escape.markdown(self.note), ""])

    def to_html(self) -> str:
        """A `<table>` that needs no style sheet."""
        return self._html(escape.html)

    def _html(self, safe: Callable[[object], str]) -> str:
        def line(row: Row, tag: str) -> str:
            label = f'<th style="text-align: left; font-weight: normal">{safe(row[0].text)}</th>'
            cells = "".join(
                f'<{tag} style="text-align: center; padding: 0.1em 0.8em">'
                f"{safe(cell.text)}{cell.stars and f'<sup>{cell.stars}</sup>'}</{tag}>"
                for cell in row[1:]
            )
            return f"<tr>{label}{cells}</tr>"

        lines = ['<table class="lineal" style="border-collapse: collapse">']
        for group, tag, rows in (
            ("thead", "th", self.head),
            ("tbody", "td", self.terms),
            ("tbody", "td", self.measures),
        ):
            lines += [f'<{group} style="{_RULE}">', *(line(r, tag) for r in rows), f"</{group}>"]
        span = f'colspan="{len(self.head[0])}" style="text-align: left; font-size: smaller"'
        lines.append(f'<tfoot style="{_RULE}"><tr><td {span}>{safe(self.note)}</td></tr></tfoot>')
        return "\n".join([*lines, "</table>", ""])

    def to_latex(self) -> str:
        r"""A `tabular` for a document that has `\usepackage{booktabs}`."""
        groups = [
            [list(map(_latex, row)) for row in rows]
            for rows in (self.head, self.terms, self.measures)
        ]
        foot = list(map(escape.latex, self.note.replace(". ", ".\n").splitlines()))
        return tabular("l" + "c" * (len(self.head[0]) - 1), groups, foot)


def _aligned(column: Sequence[Cell]) -> list[str]:
    """Numbers lined up on their first decimal point, and words centred."""
    halves = [_halves(cell) for cell in column if cell.is_number]
    left, right = (max((len(half[side]) for half in halves), default=0) for side in (0, 1))
    texts = [
        pad_left(_halves(cell)[0], left) + pad_right(_halves(cell)[1], right)
        if cell.is_number
        else escape.terminal(cell.text)
        for cell in column
    ]
    size = max(map(width, texts))
    return [pad_right(" " * ((size - width(text)) // 2) + text, size) for text in texts]


def _halves(cell: Cell) -> tuple[str, str]:
    whole, point, rest = cell.text.partition(".")
    return whole, point + rest + cell.stars


def _markdown(cell: Cell) -> str:
    return (cell.text if cell.is_number else escape.markdown(cell.text)) + "\\*" * len(cell.stars)


def _latex(cell: Cell) -> str:
    if not cell.is_number:
        return escape.latex(cell.text).replace("R²", "$R^2$")
    stars = f"$^{{{cell.stars}}}$" if cell.stars else ""
    return latex_number(cell.text) + stars
