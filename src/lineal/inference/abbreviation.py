"""Short, distinct names, as R's `abbreviate` documents and gives them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

_VOWELS = frozenset("aeiouàáâãäåèéêëìíîïòóôõöøùúûü")

# What may be dropped, in order: a test of the character, and whether it must end a word.
_STAGES: tuple[tuple[Callable[[str], bool], bool], ...] = (
    (_VOWELS.__contains__, True),
    (_VOWELS.__contains__, False),
    (str.islower, True),
    (str.islower, False),
    (bool, False),
)


def abbreviate(names: Sequence[str], length: int = 4) -> list[str]:
    """Names cut to `length` characters; those that would then clash are left longer.

    >>> abbreviate(["height", "Air.Flow", "poly(x, 2)1", "poly(x, 2)2"])
    ['hght', 'Ar.F', 'p(,2)1', 'p(,2)2']
    """
    short = dict.fromkeys(names, "")
    waiting = list(short)
    while waiting and length <= max(4, *map(len, waiting)):
        short |= {name: _shortened(name, length) for name in waiting}
        counts = Counter(short.values())
        waiting = [name for name, cut in short.items() if counts[cut] > 1]
        length += 1
    return [short[name] for name in names]


def _shortened(name: str, length: int) -> str:
    """Drop characters from the right, but never the first of a word."""
    text = list(name.strip())
    excess = len(text) - text.count(" ") - length
    for may_drop, at_end in _STAGES:
        for i in range(len(text) - 1, 0, -1):
            inside = " " not in text[i - 1 : i + 1]
            ends_word = text[i + 1 : i + 2] in ([], [" "])
            if excess > 0 and inside and may_drop(text[i]) and (ends_word or not at_end):
                del text[i]
                excess -= 1
    for i in range(len(text) - 1, 0, -1):
        if len(text) > length and text[i] == " ":
            del text[i]
    return "".join(text)
