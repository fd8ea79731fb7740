"""The syntax tree of a formula. Each node knows its span, and its text as R would print it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lineal.caching import cached_property
from lineal.errors import Span
from lineal.spelling import name_text

_UNSPACED = frozenset({"/", "^", ":", "%%", "%/%"})


@dataclass(frozen=True, eq=False)
class Node:
    """An expression. Two nodes mean the same exactly when their `text` is equal."""

    span: Span

    @property
    def children(self) -> tuple[Node, ...]:
        return ()

    @cached_property
    def text(self) -> str:
        return self._spell()

    def _spell(self) -> str:
        raise NotImplementedError

    def walk(self) -> Iterator[Node]:
        """Every node of the expression, children before their parent."""
        return iter((*self._descendants, self))

    @cached_property
    def _descendants(self) -> tuple[Node, ...]:
        return tuple(node for child in self.children for node in child.walk())

    @cached_property
    def names(self) -> tuple[Name, ...]:
        """The names that the expression mentions, functions aside."""
        return tuple(node for node in self.walk() if isinstance(node, Name))

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False, repr=False)
class Name(Node):
    name: str

    def _spell(self) -> str:
        return name_text(self.name)


@dataclass(frozen=True, eq=False, repr=False)
class Literal(Node):
    """A number, a string, `TRUE`, `FALSE`, or `NA` (None)."""

    value: float | str | bool | None
    spelling: str

    def _spell(self) -> str:
        return self.spelling


@dataclass(frozen=True, eq=False, repr=False)
class Group(Node):
    """An expression in parentheses."""

    inner: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.inner,)

    def _spell(self) -> str:
        return f"({self.inner.text})"


@dataclass(frozen=True, eq=False, repr=False)
class Unary(Node):
    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def _spell(self) -> str:
        return self.operator + self.operand.text


@dataclass(frozen=True, eq=False, repr=False)
class Chain(Node):
    """Operators of one precedence, applied left to right: `a + b - c`.

    Keeping them in one node makes a formula of 5,000 terms a wide tree, not a deep one.
    """

    first: Node
    rest: tuple[tuple[str, Node], ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.first, *(operand for _, operand in self.rest))

    def _spell(self) -> str:
        return self.first.text + "".join(
            (operator if operator in _UNSPACED else f" {operator} ") + operand.text
            for operator, operand in self.rest
        )


@dataclass(frozen=True, eq=False, repr=False)
class Call(Node):
    """A function call. Each argument is its keyword, if it has one, and its value."""

    function: str
    arguments: tuple[tuple[str | None, Node], ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(value for _, value in self.arguments)

    def _spell(self) -> str:
        arguments = (
            value.text if keyword is None else f"{name_text(keyword)} = {value.text}"
            for keyword, value in self.arguments
        )
        return f"{name_text(self.function)}({', '.join(arguments)})"


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Node):
    """A fixed effect, with a level for each combination of the values of its `parts`."""

    parts: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.parts

    def _spell(self) -> str:
        return "^".join(part.text for part in self.parts)


@dataclass(frozen=True, eq=False, repr=False)
class Formula(Node):
    """`left ~ right | effects | endogenous ~ instruments`, or `left ~ right | instruments`."""

    left: Node | None
    right: Node
    effects: Node | None = None
    endogenous: Node | None = None
    instruments: Node | None = None

    @property
    def children(self) -> tuple[Node, ...]:
        parts = self.left, self.right, self.effects, self.endogenous, self.instruments
        return tuple(part for part in parts if part is not None)

    @property
    def as_in_aer(self) -> bool:
        """Whether `instruments` lists them all, the exogenous regressors too."""
        return self.instruments is not None and self.endogenous is None

    def _spell(self) -> str:
        parts = self.left, self.right, self.effects, self.endogenous, self.instruments
        return spell_formula(*(part.text if part else "" for part in parts))


def spell_formula(left: str, right: str, effects: str, endogenous: str, instruments: str) -> str:
    """A formula from the text of its parts, of which all but `right` may be empty."""
    stage = f"{endogenous} ~ {instruments}" if endogenous else instruments
    right = " | ".join(filter(None, [right, effects, stage]))
    return f"{left} ~ {right}" if left else f"~{right}"
