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
class Formula(Node):
    left: Node | None
    right: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.right,) if self.left is None else (self.left, self.right)

    def _spell(self) -> str:
        return f"{self.left.text} ~ {self.right.text}" if self.left else f"~{self.right.text}"
