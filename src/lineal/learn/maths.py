"""Formulas, written once in a notation close to the page, for a terminal and for LaTeX.

    ⟨a⟩/⟨b⟩  a fraction      √⟨a⟩  a root      S_xy  a subscript      ⟦1&2;3&4⟧  a matrix

A formula holds only symbols and numbers. Names from the data go in prose and in tables, so there
is never anything in it to escape.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from lineal.present.text import pad_left, pad_right, width

_WIDEST_MATRIX = 56  # columns of a terminal; a wider one shows fewer digits
_ROOT = re.compile("√⟨([^⟨⟩]*)⟩")
_FRACTION = re.compile("⟨([^⟨⟩]*)⟩/⟨([^⟨⟩]*)⟩")
_MATRIX = re.compile("⟦(.*?)⟧(⁻¹|)")
_SUBSCRIPT = re.compile("_([a-z0-9]+)")
_WORDS = re.compile(r"\b(var|cov|cor|sd|SE|RSS|TSS|df|adj|NaN|log|exp|tan|arctan)\b")
_LOWERED = dict(zip("0123456789ij", "₀₁₂₃₄₅₆₇₈₉ᵢⱼ", strict=True))
_ACCENTS = {"\u0304": "bar", "\u0302": "hat", "\u0303": "tilde"}
_SIGNS = {
    "⁻¹": "^{-1}",
    "²": "^{2}",
    "'": r"^{\top}",
    "*": "^{*}",
    "Σ": r"\sum ",
    "−": "-",
    "×": r"\times ",
    "±": r"\;\pm\;",
    "⋯": r"\cdots ",
    "⋮": r"\vdots ",
    "⋱": r"\ddots ",
    "∞": r"\infty ",
    "κ": r"\kappa ",
}


def number(value: Any, digits: int = 6) -> str:
    value = float(value) + 0.0
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "-∞"
    return (
        f"{value:.0f}"
        if 10**digits - 1 <= abs(value) < 10 ** (digits + 4)
        else f"{value:.{digits}g}"
    )


def operand(value: Any) -> str:
    """A number to follow a sign or to be squared: in parentheses if it is negative."""
    return f"({number(value)})" if value < 0 else number(value)


def fraction(numerator: Any, denominator: Any) -> str:
    return f"⟨{number(numerator)}⟩/⟨{number(denominator)}⟩"


def matrix(
    rows: Iterable[Iterable[Any]], more_rows: bool = False, more_columns: bool = False
) -> str:
    """Numbers or formulas in brackets, with dots where there is more than is shown."""
    table = [list(row) + ["⋯"] * more_columns for row in rows]
    if more_rows:
        table.append(["⋮"] * (len(table[0]) - more_columns) + ["⋱"] * more_columns)
    for digits in (6, 5, 4, 3):
        cells = ([c if isinstance(c, str) else number(c, digits) for c in row] for row in table)
        body = ";".join(map("&".join, cells))
        if width(_bracketed(body)[0]) <= _WIDEST_MATRIX:
            break
    return f"⟦{body}⟧"


def vector(values: Iterable[Any], more: bool = False) -> str:
    return matrix(([value] for value in values), more)


def to_latex(formula: str) -> str:
    latex = unicodedata.normalize("NFD", formula)
    latex = _WORDS.sub(r"\\mathrm{\1}", _SUBSCRIPT.sub(r"_{\1}", latex))
    latex = re.sub(r"(?<=\d)e([+-]\d+)", lambda m: f"{{×}}10^{{{int(m[1])}}}", latex)
    latex = re.sub(r"[\d.]+\{×\}10\^\{-?\d+\}(?=²)", r"(\g<0>)", latex)
    latex = re.sub("(.)([\u0302-\u0304])", lambda m: rf"\{_ACCENTS[m[2]]}{{{m[1]}}}", latex)
    latex = _unnested(latex, lambda a: rf"\sqrt{{{a}}}", lambda a, b: rf"\frac{{{a}}}{{{b}}}")
    latex = _MATRIX.sub(
        lambda m: r"\begin{bmatrix}" + m[1].replace(";", r" \\ ") + r"\end{bmatrix}" + m[2], latex
    )
    for sign, command in _SIGNS.items():
        latex = latex.replace(sign, command)
    return " ".join(latex.split()).replace(r") \mathrm", r")\,\mathrm")


def to_lines(formula: str) -> list[str]:
    """The formula as text: one line, or as many as its tallest matrix has rows."""
    text = _SUBSCRIPT.sub(_lowered, formula).replace("−", "-")
    text = _unnested(
        text, lambda a: f"√{_grouped(a)}", lambda a, b: f"{_grouped(a)} / {_grouped(b)}"
    )
    first, *rest = _MATRIX.split(text)
    boxes = [[first]]
    for body, power, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        top, *below = _bracketed(body)
        boxes += [[top + power, *below], [after]]
    return beside(boxes)


def beside(boxes: list[list[str]]) -> list[str]:
    """Boxes of lines side by side, each centred on the tallest."""
    height = max(map(len, boxes))
    lines = [""] * height
    for box in boxes:
        top, size = (height - len(box)) // 2, max(map(width, box))
        for i in range(height):
            line = box[i - top] if 0 <= i - top < len(box) else ""
            lines[i] += pad_right(line, size)
    return lines


def _unnested(text: str, root: Callable[[str], str], over: Callable[[str, str], str]) -> str:
    """Rewrite roots and fractions, from the innermost out."""
    while True:
        rewritten = _FRACTION.sub(lambda m: over(m[1], m[2]), _ROOT.sub(lambda m: root(m[1]), text))
        if rewritten == text:
            return text
        text = rewritten


def _lowered(match: re.Match[str]) -> str:
    small = all(c in _LOWERED for c in match[1])
    return "".join(map(_LOWERED.__getitem__, match[1])) if small else match[1]


def _grouped(text: str) -> str:
    """`text`, in parentheses if it has a space outside any of its own."""
    depth = 0
    for c in text:
        depth += (c == "(") - (c == ")")
        if c == " " and not depth:
            return f"({text})"
    return text


def _bracketed(body: str) -> list[str]:
    rows = [row.split("&") for row in body.split(";")]
    sizes = [max(map(width, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(pad_left, row, sizes)) for row in rows]
    edges = ["[]"] if len(rows) == 1 else ["⎡⎤", *["⎢⎥"] * (len(rows) - 2), "⎣⎦"]
    return [f"{edge[0]} {line} {edge[1]}" for line, edge in zip(lines, edges, strict=True)]
