"""The calls whose levels are the values of the columns that they are given."""

from lineal.formula.tree import Call, Node

_FACTOR_MAKERS = ("factor", "as.factor", "ordered", "relevel", "interaction", "C", "as.character")


def makes_factor(node: Node) -> bool:
    return isinstance(node, Call) and node.function in _FACTOR_MAKERS
