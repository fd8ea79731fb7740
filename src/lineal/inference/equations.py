"""Linear equations in a fit's coefficients, such as `2*x - z = 1`, read from text.

A coefficient's name may hold any character: `(Intercept)`, `I(x - 1)`, `age18-24`. So there is no
rule for where a name ends. At each place, the longest name that the fit knows is taken.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import chain

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.errors import FormulaError, Span, quoted, suggestion

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MAY_END = re.compile(r"(?=[-+*/=\s])|\Z")
_WORD = re.compile(r"(?:\([^()]*\)|[^-+*/=\s])+|.")
_LOOSE = str.maketrans({"'": '"', " ": None, "`": None})


class Equations:
    """Reads equations in these names. Spaces and backticks within a name are optional."""

    def __init__(self, names: Sequence[str], baselines: Callable[[], Container[str]]) -> None:
        self.baselines = baselines  # needed only to word a mistake
        self.names = names
        self.exactly = _columns_by(names)
        self.reach = 2 * max(map(len, names), default=0) + 8

    @cached_property
    def _loosely(self) -> dict[str, list[int]]:
        return _columns_by(name.translate(_LOOSE) for name in self.names)

    def read(self, text: str) -> list[Array]:
        """A row for each `=`: weights on the coefficients, then the value they should give."""
        sides, at = [], 0
        while True:
            side, at = self._side(text, at)
            sides.append(side)
            if at == len(text):
                break
            at += 2 if text.startswith("==", at) else 1
        rows = [sides[0] - other for other in sides[1:]] or sides  # a lone side equals 0
        for row in rows:
            row[-1] = 0.0 - row[-1]
            if not row[:-1].any():
                raise FormulaError("This says nothing of any coefficient.", Span(text, 0, at))
        return rows

    def _side(self, text: str, at: int) -> tuple[Array, int]:
        side = np.zeros(len(self.names) + 1)
        while True:
            column, weight, at = self._product(text, at)
            side[column] += weight
            if at == len(text) or text[at] == "=":
                return side, at
            if text[at] not in "+-":
                raise FormulaError("A `+`, `-` or `=` should come here.", Span(text, at, at + 1))

    def _product(self, text: str, at: int) -> tuple[int, float, int]:
        """Signs, then numbers and at most one name. The column is -1 if there is no name."""
        column, weight, operator = -1, 1.0, "*"
        start = at = _skip(text, at)
        while True:
            while text.startswith(("+", "-"), at):
                weight, at = -weight if text[at] == "-" else weight, _skip(text, at + 1)
            if found := self._name(text, at):
                if column >= 0 or operator == "/":
                    message = "A hypothesis must be linear in the coefficients."
                    raise FormulaError(message, Span(text, start, found[1]))
                column, end = found
            elif number := _NUMBER.match(text, at):
                value, end = float(number[0]), number.end()
                weight *= value if operator == "*" else 1 / value if value else math.inf
            else:
                raise self._unknown(text, at)
            if not math.isfinite(weight):
                raise FormulaError("This is not a finite number.", Span(text, start, end))
            at = _skip(text, end)
            if text.startswith(("*", "/"), at):
                operator, at = text[at], _skip(text, at + 1)
            elif column < 0 and at < len(text) and text[at] not in "+-=.0123456789":
                operator = "*"  # as in `2 x`
            else:
                return column, weight, at

    def _name(self, text: str, at: int) -> tuple[int, int] | None:
        """The column of the longest name that starts here, and where the name ends."""
        ahead = text[at : at + self.reach]
        ends = [match.start() for match in _MAY_END.finditer(ahead, 1)][::-1]
        exact = ((end, self.exactly.get(ahead[:end], [])) for end in ends)
        loose = ((end, self._loosely.get(ahead[:end].translate(_LOOSE), [])) for end in ends)
        for end, matches in chain(exact, loose):
            if len(matches) > 1:
                message = f"{len(matches)} coefficients have this name. Give a matrix instead."
                raise FormulaError(message, Span(text, at, at + end))
            if matches:
                return matches[0], at + end
        return None

    def _unknown(self, text: str, at: int) -> FormulaError:
        word = _WORD.match(text, at)
        if word is None or word[0] in "*/=":
            message = "A coefficient or a number should come here."
            return FormulaError(message, Span(text, at, at + 1))
        if word[0] in self.baselines():
            advice = "That level is the baseline, so write 0 for it; or compare with `emmeans`."
        elif word[0][0] == "," or word[0][-1] == ",":
            message = 'Put several equations in a list, as in `["a = 0", "b = 0"]`.'
            return FormulaError(message, Span(text, at, word.end()))
        else:
            advice = suggestion(word[0], self.names)
        return FormulaError(
            f"The fit has no coefficient {quoted(word[0])}. {advice}", Span(text, at, word.end())
        )


def _columns_by(names: Iterable[str]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        columns.setdefault(name, []).append(j)
    return columns


def _skip(text: str, at: int) -> int:
    return len(text) - len(text[at:].lstrip())
