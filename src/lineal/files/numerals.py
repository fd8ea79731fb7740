"""Numbers as people write them: 1,234.5 and 1.234,5 and ($12) and 7 %."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse

MARKS = (".", ",")

_SIGNS = str.maketrans("\u2212\u2013－＋．，％\u00a0\u202f\u2009\u2019", "---+.,%   '")
_UNIT = r"(?:%|[A-Z]{0,2}[$¢-¥\u20a0-\u20c0฿￥]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł|Kč|円|元)"
_EITHER_WAY = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}|-?\d+")
_INFINITE = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE)


@cache
def _pattern(mark: str) -> re.Pattern[str]:
    group = "[, ']" if mark == "." else "[. ']"
    # Groups of two before the last three are Indian lakhs and crores.
    grouped = (
        rf"[1-9]\d{{0,2}}(?P<group>{group})(?:(?:\d{{3}}(?P=group))*|(?:\d\d(?P=group))*)\d{{3}}"
    )
    return re.compile(
        rf"(?P<sign>[+-]?) ?(?P<before>{_UNIT})? *(?P<open>\()?(?P<inner>-?)"
        rf"(?P<bracketed>{_UNIT})?(?=[{mark}]?\d)"
        rf"(?P<whole>{grouped}|\d*)(?:[{mark}](?P<fraction>\d*))?(?P<power>[eE][+-]?\d+)?"
        rf" ?(?P<after>{_UNIT})?(?(open)\))(?P<last>-?)"
    )


def all_plain(cells: Sequence[str], mark: str = ".") -> bool:
    """Whether every cell is a number as a program would write it."""
    plain = rf"[+-]?+(?:[0-9]++[{mark}]?+[0-9]*+|[{mark}][0-9]++)(?:[eE][+-]?[0-9]++)?+"
    return re.fullmatch(rf"(?:{plain}\0)*+", "\0".join([*cells, ""])) is not None


def read_numeral(text: str, mark: str) -> tuple[str, str] | None:
    """The number in `text`, plainly spelled, and its percent or currency sign; or None.

    >>> read_numeral("(1.234,50 €)", ",")
    ('-1234.50', '€')
    """
    found = _pattern(mark).fullmatch(text if text.isascii() else text.translate(_SIGNS))
    if found is None:
        return (text, "") if _INFINITE.fullmatch(text) else None
    sign, before, bracket, inner, bracketed, whole, group, fraction, power, after, last = (
        found.groups("")
    )
    signs = sign + bracket + inner + last
    units = [unit for unit in (before, bracketed, after) if unit]
    if len(signs) > 1 or len(units) > 1:
        return None
    digits = whole.replace(group, "") + (f".{fraction}" if fraction else "") + power
    return ("" if signs in "+" else "-") + digits, "".join(units)


def is_numeral(text: str) -> bool:
    return bool(read_numeral(text, ".") or read_numeral(text, ","))


def is_ambiguous(text: str) -> bool:
    """Whether the two decimal marks make two numbers of `text`, as they do of 1,234."""
    point, comma = (read_numeral(text, mark) for mark in MARKS)
    return point is not None and comma is not None and point != comma


def mark_shown_by(cells: Sequence[str]) -> str | None:
    """The decimal mark that most of a number column's cells can only be read with."""
    votes, words = dict.fromkeys(MARKS, 0), 0
    for cell in filterfalse(_EITHER_WAY.fullmatch, cells):
        fitting = [mark for mark in MARKS if read_numeral(cell, mark)]
        words += not fitting
        if len(fitting) == 1:
            votes[fitting[0]] += 1
            if votes[fitting[0]] > 3 + words + min(votes.values()):
                return fitting[0]
    if 2 * words > len(cells) or not any(votes.values()):
        return None
    return max(MARKS, key=votes.__getitem__)
