"""Several fits in one table for a paper, as text, Markdown, HTML or LaTeX."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from lineal.errors import ChecksArguments, LinealError, quoted
from lineal.present import escape
from lineal.present.text import Grid, Word, pad_left, pad_right, raised_stars, width

_RULE = "border-top: 1px solid"

#: A number with any stars after it, or a `Word`.
Cell = str
Row = Sequence[Cell]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ChecksArguments):
    """What `lineal.compare` returns. It prints as text, and shows as a table in a notebook."""

    head: Sequence[Row]
    terms: Sequence[Row]
    measures: Sequence[Row]
    notes: Sequence[str]

    @property
    def _rows(self) -> list[Row]:
        return [*self.head, *self.terms, *self.measures]

    @property
    def _rules(self) -> tuple[int, int]:
        """How many rows stand above each of the two inner rules."""
        return len(self.head), len(self.head) + len(self.terms)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self._html(escape.notebook)

    def to_frame(self) -> pd.DataFrame:
        """The cells, as text."""
        head, *rows = Grid.of_rows(self._rows).written(str, str)
        return pd.DataFrame([row[1:] for row in rows], [row[0] for row in rows], head[1:])

    def to_text(self) -> str:
        """Plain text, with each column's decimal points in line."""
        labels, *columns = zip(*self._rows, strict=True)
        rows = zip(map(escape.terminal, labels), *map(_aligned, columns), strict=True)
        (lines,) = Grid.of_rows(rows, gap=2).panels(math.inf)
        rule, (first, last) = "-" * width(lines[0]), self._rules
        parts = [rule, *lines[:first], rule, *lines[first:last], rule, *lines[last:], rule]
        return "\n".join(line.rstrip() for line in [*parts, *map(escape.terminal, self.notes)])

    def to_markdown(self) -> str:
        """A pipe table, as GitHub, Pandoc and Quarto read it."""
        table = Grid.of_rows(self._rows).markdown(rule=":-:")
        return "\n\n".join([table, *map(escape.markdown, self.notes)]) + "\n"

    def to_html(self) -> str:
        """A `<table>` that needs no style sheet."""
        return self._html(escape.html)

    def _html(self, safe: Callable[[object], str]) -> str:
        def line(row: Row, tag: str) -> str:
            label = f'<th style="text-align: left; font-weight: normal">{row[0]}</th>'
            start = f'<{tag} style="text-align: center; padding: 0.1em 0.8em">'
            return f"<tr>{label}{''.join(f'{start}{cell}</{tag}>' for cell in row[1:])}</tr>"

        grid, (first, last) = Grid.of_rows(self._rows), self._rules
        every = grid.written(safe, lambda number: raised_stars(safe(number), "<sup>***</sup>"))
        lines = ['<table class="lineal" style="border-collapse: collapse">']
        for group, tag, rows in (
            ("thead", "th", every[:first]),
            ("tbody", "td", every[first:last]),
            ("tbody", "td", every[last:]),
        ):
            lines += [f'<{group} style="{_RULE}">', *(line(r, tag) for r in rows), f"</{group}>"]
        span = f'colspan="{len(self.head[0])}" style="text-align: left; font-size: smaller"'
        notes = "<br>".join(map(safe, self.notes))
        lines.append(f'<tfoot style="{_RULE}"><tr><td {span}>{notes}</td></tr></tfoot>')
        return "\n".join([*lines, "</table>", ""])

    def to_latex(self, caption: str | None = None, label: str | None = None) -> str:
        r"""A `tabular` for a document that has `\usepackage{booktabs}`.

        With a `caption`, which is plain text, it stands in a `table` that `\ref{label}` finds.
        """
        notes = [line for note in self.notes for line in re.split(r"(?<=\.) ", note)]
        tabular = Grid.of_rows(self._rows).latex("c", self._rules, notes)
        if label is not None and (caption is None or not re.fullmatch(r"(?a)[\w:./+-]+", label)):
            raise LinealError(
                f"The label {quoted(label)} must go with a `caption`, and hold only letters, "
                'digits and _:./+-, as in `to_latex("Wages", "tab:wages")`.'
            )
        if caption is None:
            return tabular
        head = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{escape.latex(caption)}}}"]
        head += [rf"\label{{{label}}}"] * bool(label)
        return "\n".join([*head, r"\medskip", tabular + r"\end{table}", ""])


def _aligned(column: Sequence[Cell]) -> list[str]:
    """Numbers lined up on their first decimal point, and words centred."""
    halves = {cell: _halves(cell) for cell in column if not isinstance(cell, Word)}
    left, right = (max((len(h[side]) for h in halves.values()), default=0) for side in (0, 1))
    numbers = {cell: pad_left(a, left) + pad_right(b, right) for cell, (a, b) in halves.items()}
    texts = [escape.terminal(cell) if isinstance(cell, Word) else numbers[cell] for cell in column]
    size = max(map(width, texts))
    return [pad_right(" " * ((size - width(text)) // 2) + text, size) for text in texts]


def _halves(number: str) -> tuple[str, str]:
    whole = number.rstrip("*").partition(".")[0]
    return whole, number.removeprefix(whole)
