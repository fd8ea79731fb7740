"""The order and the names of a factor's levels."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

from lineal.data.columns import FactorKind, label_text
from lineal.spelling import number_text

# Unicode's default collation puts these before digits, and digits before letters.
_PUNCTUATION = "\t\n\r _-\u2013\u2014,;:!\u00a1?\u00bf.'\u2018\u2019\"\u201c\u201d()[]{}@*/\\&#%"
_SYMBOLS = "`^\u00b0+\u00b1\u00f7\u00d7<=>|~\u00a2$\u00a3\u00a5\u20ac"
_BEFORE_DIGITS = {ord(c): i for i, c in enumerate(_PUNCTUATION + _SYMBOLS)}
_ASCII_ORDER = {i: _BEFORE_DIGITS.get(i, i + 256) for i in range(128)}
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_COMPOUND_LETTERS = str.maketrans(
    {"æ": "a\u036fe", "œ": "o\u036fe", "ß": "s\u036fs", "ø": "o\u0338", "ł": "l\u0338"}
    | {"đ": "d\u0338", "ð": "d\u036f", "\u0131": "i\u036f"}
)


def collation_key(text: str) -> tuple[str, tuple[int, ...], str]:
    """Sorts as an English locale does: by letters, then by accents, then lower case first."""
    if text.isascii():
        return text.lower().translate(_ASCII_ORDER), (), text.swapcase()
    letters, accents = [], []
    for c in unicodedata.normalize("NFKD", text.lower().translate(_COMPOUND_LETTERS)):
        if unicodedata.combining(c):
            accents.append(1 + (_ACCENTS.index(c) if c in _ACCENTS else ord(c)))
        else:
            place = ord(c) + 256 if c.isalnum() else 255
            letters.append(chr(_BEFORE_DIGITS.get(ord(c), min(place, 0x10FFFF))))
            accents.append(0)
    return "".join(letters), tuple(accents) if any(accents) else (), text.swapcase()


def in_order(labels: Iterable[str], kind: FactorKind) -> tuple[str, ...]:
    """Labels as levels: text is collated, numbers ascend, and a declared order stands."""
    if kind == "logical":
        return ("FALSE", "TRUE")
    if kind == "declared":
        return tuple(labels)
    return tuple(sorted(labels, key=Decimal if kind in ("integer", "number") else collation_key))


def level_names(levels: Sequence[str], kind: FactorKind) -> tuple[str, ...]:
    """Levels as R prints them, which for doubles is `1e+05` where the label is `100000`."""
    if kind != "number":
        return tuple(levels)
    names = tuple(number_text(float(level)) for level in levels)
    return names if len(set(names)) == len(names) else tuple(levels)


def join_labels(earlier: tuple[str, ...], later: tuple[str, ...]) -> tuple[str, ...]:
    """The labels of two blocks together, the earlier block's first."""
    return earlier if earlier == later else tuple(dict.fromkeys(earlier + later))


def as_declared(met: tuple[str, ...], declared: tuple[str, ...]) -> tuple[str, ...]:
    """The labels `met`, in the `declared` order: blocks that each lack some must not change it."""
    return tuple(filter(set(met).__contains__, join_labels(declared, met)))


def read_number(label: str) -> float | None:
    """The number that a label spells, if it does."""
    try:
        return None if "_" in label else float(label)
    except ValueError:
        return None


def oddly_spelled(labels: Iterable[str]) -> str | None:
    """A label such as "01" or "1.10", which reads as a number that would be labelled otherwise."""
    numbers = ((label, read_number(label)) for label in labels)
    return next(
        (s for s, x in numbers if x is not None and abs(x) < 2**53 and label_text(x) != s), None
    )
