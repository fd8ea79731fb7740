"""Formula text to tokens."""

from __future__ import annotations

import re
from typing import NamedTuple

from lineal.errors import FormulaError, Span, quoted

# Combining marks and the vowel signs of Indic and Thai scripts, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u0900-\u0e7f"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    | (?P<number>0[xX][0-9a-fA-F]{{1,15}}L?|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    | (?P<name>(?:[^\W\d]|\.)[\w.{_MARKS}]*)
    | (?P<backticked>`(?:[^`\\]|\\.)+`)
    | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<symbol>%in%|%/%|%%|\*\*|&&|\|\||[<>=!]=|[-+*/^:~<>&|!=(),])""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"**": "^", "&&": "&", "||": "|"}
_UNESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_ADVICE = {
    "`": "This backtick is never closed, or holds no name.",
    '"': "This quote is never closed.",
    "'": "This quote is never closed.",
    "$": "Write the column's name alone, and pass its table as `data`.",
    "[": "A formula cannot index. To choose rows, use `subset=`.",
    "%": "The operators with percent signs are `%in%`, `%%` and `%/%`.",
}


class Token(NamedTuple):
    kind: str  # a group name of _TOKEN, or "end"
    value: str
    span: Span


def tokenize(source: str) -> list[Token]:
    """The tokens of `source`, ending with one of kind "end"."""
    tokens = []
    position = 0
    while position < len(source):
        match = _TOKEN.match(source, position)
        if match is None:
            character = source[position]
            advice = _ADVICE.get(character) or (
                f"A formula cannot hold {quoted(character)} here. "
                "If it is part of a column's name, put the name in backticks."
            )
            raise FormulaError(advice, Span(source, position, position + 1))
        kind, value, position = str(match.lastgroup), match.group(), match.end()
        if kind in ("backticked", "string"):
            value = re.sub(r"(?s)\\(.)", lambda m: _UNESCAPED.get(m[1], m[1]), value[1:-1])
        elif kind == "symbol":
            value = _SYNONYMS.get(value, value)
        if kind != "space":
            tokens.append(Token(kind, value, Span(source, match.start(), position)))
    return [*tokens, Token("end", "", Span(source, position, position))]
