"""The way back from a linear predictor to the response: through a link, then any transformation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lineal.arrays import Array
from lineal.estimators.links import IDENTITY, LINKS
from lineal.estimators.model import Model
from lineal.formula.tree import Call, Chain, Group, Literal, Node, Unary

#: What is done with the number to undo one operation: "+", "*", "^", or a link's inverse.
Step = tuple[str, float]

_LINKS = {"identity": [], "inverse": [("^", -1.0)], "sqrt": [("^", 2.0)], "1/mu^2": [("^", -0.5)]}
_FUNCTIONS: dict[str, list[Step]] = {
    "I": [],
    "log": [("log", 0)],
    "log2": [("*", math.log(2)), ("log", 0)],
    "log10": [("*", math.log(10)), ("log", 0)],
    "log1p": [("log", 0), ("+", -1)],
    "sqrt": [("^", 2)],
    "qlogis": [("logit", 0)],
}


@dataclass(frozen=True)
class ResponseScale:
    """`steps` lead from the scale called `name` to that of the expression `reached`."""

    name: str
    steps: tuple[Step, ...]
    reached: Node

    def undo(self, table: Array) -> Array:
        """For rows of estimates, errors, df and limits. Errors are by the delta method."""
        values, errors = table[[0, 3, 4]], table[1]
        with np.errstate(all="ignore"):
            for kind, number in self.steps:
                if kind == "+":
                    values = values + number
                elif kind == "*":
                    values, errors = values * number, errors * number
                elif kind == "^":  # a limit past zero is off the scale, and stops at its end
                    side = np.sign(values[0]) if number == -1 else 1.0
                    values = np.where(values * side < 0, 0.0 * side, values)
                    values, errors = values**number, errors * number * values[0] ** (number - 1)
                else:
                    link = LINKS[kind]
                    values, errors = link.mean(values), errors * link.inverse(values[0]).slope
        return np.array([values[0], np.abs(errors), table[2], *np.sort(values[1:], axis=0)])

    @property
    def ratios(self) -> tuple[str, float] | None:
        """If a difference d stands for the ratio exp(c d): what that is called, and c."""
        kinds = [kind for kind, _ in self.steps]
        for place, kind in enumerate(kinds):
            if kind == "log" and set(kinds[place + 1 :]) <= {"*"}:
                name = "ratios"
            elif kind == "logit" and kind == kinds[-1]:
                name = "odds ratios"
            elif kind in "+*":
                continue
            else:
                return None
            return name, math.prod(number for each, number in self.steps[:place] if each == "*")
        return None


def response_scale(model: Model) -> ResponseScale:
    """As far back as the response's expression can be undone."""
    link, node = model.link.name, model.design.terms.variables[0]
    steps = list(_LINKS.get(link, [(link, 0.0)]))
    name = node.text if link == IDENTITY.name else link
    while not model.recipe.binomial and (found := _outermost(node, model)):
        steps, node = steps + found[0], found[1]
    return ResponseScale(name, tuple(steps), node)


def _outermost(node: Node, model: Model) -> tuple[list[Step], Node] | None:
    """What undoes an expression's last operation, and the expression within."""
    match node:
        case Group():
            return [], node.inner
        case Unary() if node.operator == "-":
            return [("*", -1)], node.operand
        case Call() if node.function not in model.recipe.scope.functions and node.children:
            inner, *more = node.children
            if node.function in _FUNCTIONS and not more:
                return _FUNCTIONS[node.function], inner
            if node.function == "log" and (base := _number(more[0])) and base > 0:
                return [("*", math.log(base)), ("log", 0)], inner
        case Chain():
            *earlier, (operator, right) = node.rest
            left = Chain(node.span, node.first, tuple(earlier)) if earlier else node.first
            if c := _number(right):
                undone = {"+": ("+", -c), "-": ("+", c), "*": ("*", 1 / c), "/": ("*", c)}
                step = (undone | {"^": ("^", 1 / c)}).get(operator)
                return step and ([step], left)
            if c := _number(left):
                steps = {"+": [("+", -c)], "-": [("*", -1.0), ("+", c)], "*": [("*", 1 / c)]}
                found = (steps | {"/": [("*", 1 / c), ("^", -1.0)]}).get(operator)
                return (found, right) if found else None
    return None


def _number(node: Node) -> float | None:
    """The value of a number as it is written in an exponent: `2`, `-1` or `(1/3)`."""
    match node:
        case Literal() if isinstance(node.value, float):
            return node.value
        case Group():
            return _number(node.inner)
        case Unary() if node.operator == "-":
            return (inner := _number(node.operand)) and -inner
        case Chain() if [operator for operator, _ in node.rest] == ["/"]:
            a, b = map(_number, node.children)
            return a / b if a and b else None
    return None
