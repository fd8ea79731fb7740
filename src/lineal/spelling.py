"""How R spells one number or one name, as needed in term labels and level names."""

from __future__ import annotations

import math
import re

_RESERVED = frozenset(
    {"if", "else", "repeat", "while", "function", "for", "next", "break", "in"}
    | {"TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"}
)
_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_ESCAPES = {ord("\\"): "\\\\", ord("\n"): "\\n", ord("\t"): "\\t", ord("\r"): "\\r"}


def number_text(value: float) -> str:
    """Up to 15 digits, in fixed notation unless scientific is shorter: 0.001, 1e-04, 1e+05."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    if value == int(value) and abs(value) < 1e5:
        return str(int(value))
    mantissa, exponent = f"{value:.14e}".split("e")
    mantissa = mantissa.rstrip("0").rstrip(".")
    digits = sum(c.isdigit() for c in mantissa)
    fixed = f"{value:.{max(0, digits - 1 - int(exponent))}f}"
    scientific = f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific


def string_text(value: str, quote: str = '"') -> str:
    """A string as it is written in a formula."""
    return quote + value.translate(_ESCAPES).replace(quote, "\\" + quote) + quote


def name_text(name: str) -> str:
    """A name as it is written in a formula: in backticks unless R could read it bare."""
    bare = _SYNTACTIC.fullmatch(name) and name not in _RESERVED
    return name if bare else string_text(name, "`")
