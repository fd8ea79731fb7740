"""The delta method: a function g of the coefficients has about the variance g' V g'ᵀ."""

from __future__ import annotations

import math
from collections.abc import Container
from dataclasses import replace

import numpy as np

from lineal.arrays import Array
from lineal.data.memory import from_mapping
from lineal.design import functions
from lineal.design.binding import CONSTANTS, bind
from lineal.design.derivatives import Derivative
from lineal.design.design import INTERCEPT
from lineal.design.evaluate import as_column, blame, evaluate
from lineal.design.values import vector
from lineal.errors import FormulaError, quoted, suggestion
from lineal.formula.parser import parse_expression
from lineal.formula.tree import Call, Chain, Group, Name, Node, Unary
from lineal.inference.covariance.factored import Covariance
from lineal.inference.estimates import t_multiplier


@np.errstate(all="ignore")
def delta_method(covariance: Covariance, expression: str, level: float) -> Array:
    """The estimate, its standard error and its limits; NaN if it rests on an aliased column."""
    model = covariance.model
    names, coef = model.design.names, model.estimate.coef[:, 0]
    columns = {name: j for j, name in enumerate(names)}
    if model.design.intercept:
        columns.setdefault("Intercept", columns[INTERCEPT])
    node = _with_coefficients(parse_expression(expression), columns)
    for name in node.names:
        if name.name not in columns and name.name not in CONSTANTS:
            advice = suggestion(name.name, names)
            raise FormulaError(
                f"The fit has no coefficient {quoted(name.name)}. {advice}", name.span
            )
        if names.count(name.name) > 1:
            raise FormulaError("Several coefficients have this name.", name.span)
    used = {name.name: columns[name.name] for name in node.names if name.name in columns}
    if not used:
        raise FormulaError("This says nothing of any coefficient.", node.span)
    scope, source = bind([node], from_mapping({x: coef[[j]] for x, j in used.items()}), {})
    block, gradient = source.sample(list(used)), np.zeros((1, len(names)))
    with blame(node, block, scope):
        estimate = vector(as_column(evaluate(node, block, scope), node, 1)).item()
    for text, j in used.items():
        gradient[0, j] += Derivative(text, abs(coef[j]) or 1.0, block, scope).of(node).item()
    if not (
        np.isfinite(coef[list(used.values())]).all() and np.isfinite(gradient + estimate).all()
    ):
        return np.full(4, np.nan)
    error = math.hypot(*covariance.of_combinations(gradient)[0])
    # The normal limits are car's. With few clusters they would be much too close.
    df = np.max(covariance.df_of(gradient)) if covariance.clusters else math.inf
    margin = error * t_multiplier(level, df)
    return np.array([estimate, error, estimate - margin, estimate + margin])


def _with_coefficients(node: Node, names: Container[str]) -> Node:
    """What is spelled like a coefficient is one, so that `I(x^2)` and `a:b` need no backticks."""

    def inside(child: Node) -> Node:
        return _with_coefficients(child, names)

    if node.text in names and not isinstance(node, Name) and node.names:
        return Name(node.span, node.text)
    match node:
        case Group():
            return replace(node, inner=inside(node.inner))
        case Unary():
            return replace(node, operand=inside(node.operand))
        case Chain():
            rest = tuple((operator, inside(operand)) for operator, operand in node.rest)
            return replace(node, first=inside(node.first), rest=rest)
        case Call():
            if (function := functions.find(node.function)) and function.train:
                advice = "If this is a coefficient's name, put it in backticks."
                raise FormulaError(f"This is a function of a whole column. {advice}", node.span)
            return replace(node, arguments=tuple((k, inside(x)) for k, x in node.arguments))
    return node
