"""Seeing the panel's rows as products of powers: `I(x^2):z` is x, x, z.

Two things need that. Powers and products can be formed without rounding when a fit is badly
conditioned, and the rank rule can tell a column that is merely far from zero from a redundant one.
"""

from __future__ import annotations

import itertools

from lineal.design import functions
from lineal.design.evaluate import Scope
from lineal.design.functions.polynomials import MAX_DEGREE, exponents
from lineal.design.layout import Layout
from lineal.formula.tree import Call, Chain, Group, Literal, Node

#: Things to multiply: each an expression, and which of its columns.
Monomial = tuple[tuple[Node, int], ...]


def monomials(layout: Layout, scope: Scope) -> list[Monomial]:
    """The monomial of each row of the panel, down to the responses."""
    rows: list[Monomial] = [()]
    for variables in layout.products:
        columns = [
            _columns(layout.terms.variables[v], len(layout.shapes[v] or ()), scope)
            for v in reversed(variables)
        ]
        rows += [sum(choice, ()) for choice in itertools.product(*columns)]
    return rows


def _columns(node: Node, width: int, scope: Scope) -> list[Monomial]:
    if isinstance(node, Call) and node.function == "poly" and "poly" not in scope.functions:
        state = scope.state[node.text]
        if state["bases"][0] is None:
            given = functions.FUNCTIONS["poly"].match(node.arguments)
            assert isinstance(given["x"], Node)
            assert isinstance(given["more"], list)
            bases = [given["x"], *given["more"]][: len(state["bases"])]
            return [
                sum((_factors(base) * k for base, k in zip(bases, powers, strict=True)), ())
                for powers in exponents(len(bases), state["degree"])
            ]
    return [_factors(node)] if width == 1 else [((node, j),) for j in range(width)]


def _factors(node: Node) -> Monomial:
    factors: Monomial = ()
    match node:
        case Group() | Call(function="I"):
            factors = _factors(node.children[0])
        case Chain(rest=(("^", Literal(value=float(power))),)) if power in range(1, MAX_DEGREE):
            factors = _factors(node.first) * int(power)
        case Chain() if all(operator == "*" for operator, _ in node.rest):
            factors = sum(map(_factors, node.children), ())
    return factors if 0 < len(factors) <= MAX_DEGREE else ((node, 0),)
