"""The calls whose levels are the values of the columns that they are given."""

from lineal.design.functions.indicators import is_indicator
from lineal.formula.tree import Call, Node

_FACTOR_MAKERS = ("factor", "as.factor", "ordered", "relevel", "interaction", "C", "as.character")


def makes_factor(node: Node) -> bool:
    return isinstance(node, Call) and node.function in _FACTOR_MAKERS


def as_levels(node: Node) -> tuple[Node, ...]:
    """The arguments whose values a call takes for levels. `i(f, x)` leaves `x` as it is."""
    return node.children[:1] if is_indicator(node) else node.children * makes_factor(node)
