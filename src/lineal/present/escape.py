"""Users' text, made safe to put in each kind of output: it stays text, and reads as it did."""

from __future__ import annotations

import re
from html import escape as _escape_html

from lineal.errors import printable

_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[]*"}  # after \\ these would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\UseTextSymbol{T1}{\textquotedbl}",  # the default font encoding has none
    }
)
_MARKDOWN = re.compile(r"[\\`*_\[\]|~^$#@{}]|^[-+=]|(?<=\d)[.)](?= )")
_FORMULA_START = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def terminal(text: object) -> str:
    r"""On one line, with control characters spelled out.

    >>> print(terminal("a\x1b[2J"))
    a\x1b[2J
    """
    return printable(text)


def html(text: object) -> str:
    """For an element's content or a quoted attribute.

    >>> html("x < 1")
    'x &lt; 1'
    """
    return _escape_html(printable(text))


def notebook(text: object) -> str:
    """As `html`, for a page on which MathJax would take `$...$` for mathematics."""
    return html(text).replace("$", "<span>$</span>")


def latex(text: object) -> str:
    r"""For text mode.

    >>> print(latex("cost_$"))
    cost\_\$
    """
    return printable(text).translate(_LATEX).replace("--", "-{}-")


def markdown(text: object) -> str:
    r"""For a paragraph or a table's cell.

    >>> print(markdown("a*b | <c>"))
    a\*b \| &lt;c&gt;
    """
    return _escape_html(_MARKDOWN.sub(r"\\\g<0>", printable(text)), quote=False)


def spreadsheet(text: str) -> str:
    """For a CSV field: an apostrophe goes before what a spreadsheet would run as a formula.

    >>> spreadsheet("=1+1"), spreadsheet("-2.5")
    ("'=1+1", '-2.5')
    """
    return f"'{text}" if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text) else text
