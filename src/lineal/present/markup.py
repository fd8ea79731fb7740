"""Rows of cells as a Markdown or a LaTeX table."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lineal.present.text import pad_right, width

_SCIENTIFIC = re.compile(r"([\d.]+)e([-+]\d+)")


def pipe_table(rows: Sequence[Sequence[str]], centred: bool) -> list[str]:
    """The first row is the head, and the first column holds labels. Cells are escaped already."""
    sizes = [max(3, *map(width, column)) for column in zip(*rows, strict=True)]
    rule = [":" + "-" * (sizes[0] - 1), *("-:"[centred] + "-" * (n - 2) + ":" for n in sizes[1:])]
    return [f"| {' | '.join(map(pad_right, row, sizes))} |" for row in (rows[0], rule, *rows[1:])]


def tabular(
    columns: str, groups: Sequence[Sequence[Sequence[str]]], foot: Sequence[str] = ()
) -> str:
    """A booktabs table with a rule between its groups of rows. Cells are escaped already."""
    lines = [rf"\begin{{tabular}}{{{columns}}}"]
    for place, rows in enumerate(groups):
        lines += [r"\midrule" if place else r"\toprule", *(" & ".join(r) + r" \\" for r in rows)]
    lines.append(r"\bottomrule")
    lines += [rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {text}}} \\" for text in foot]
    return "\n".join([*lines, r"\end{tabular}", ""])


def latex_number(text: str) -> str:
    """With a true minus sign, and a power of ten in place of e-05."""
    text = re.sub(r"(?<!e)[-<]", r"$\g<0>$", text)
    text = _SCIENTIFIC.sub(lambda found: rf"${found[1]}\times10^{{{int(found[2])}}}$", text)
    return text.replace("$$", "")
