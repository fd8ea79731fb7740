"""An expression's derivative by one column, with what its transforms learned held fixed.

Arithmetic and the elementary functions follow the chain rule. Any other call, such as a spline or
a user's function, is differenced, by a step that shrinks for each row until its slope settles.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.data.columns import SECONDS_PER_DAY, Column, Factor, Time
from lineal.data.source import Block
from lineal.design.evaluate import Scope, evaluate
from lineal.design.training import row_names
from lineal.design.values import numbers
from lineal.formula.tree import Call, Chain, Group, Name, Node, Unary

_FIRST_STEP = 2.0**-16  # of the column's spread
_SHRINK, _MOST_STEPS, _SETTLED = 8, 24, 1e-7

_SLOPES: dict[str, Callable[[Array], Array | float]] = {
    **dict.fromkeys(("I", "offset"), lambda x: 1.0),
    **dict.fromkeys(("sign", "floor", "ceiling", "trunc", "round"), lambda x: 0.0),
    **dict.fromkeys(("exp", "expm1"), np.exp),
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / (x * math.log(2)),
    "log10": lambda x: 1 / (x * math.log(10)),
    "log1p": lambda x: 1 / (1 + x),
    "sqrt": lambda x: 0.5 / np.sqrt(x),
    "abs": np.sign,
    "sin": np.cos,
    "cos": lambda x: -np.sin(x),
}

#: For each operator, the derivatives of `a op b` by a and by b.
_PARTIALS: dict[str, Callable[[Array, Array], tuple[Array | float, Array | float]]] = {
    "+": lambda a, b: (1.0, 1.0),
    "-": lambda a, b: (1.0, -1.0),
    "*": lambda a, b: (b, a),
    "/": lambda a, b: (1 / b, -a / b / b),
    "^": lambda a, b: (b * a ** (b - 1), a**b * np.log(a) if b.ndim else 0.0),
}


def shifted(column: Column, step: Array | float) -> Column:
    """A column of numbers or times, `step` of its own units further on."""
    if not isinstance(column, Time):
        return np.asarray(numbers(column) + step)
    seconds = step * (SECONDS_PER_DAY if column.in_days else 1)
    return replace(column, seconds=column.seconds + seconds, clock=column.clock + seconds)


@dataclass(frozen=True, eq=False)
class Derivative:
    """By the column `name`, whose values typically differ by `spread`.

    A result that is the same in every row may have no axis for the rows. At a kink, it is the mean
    of the slopes on either side; a jump counts for nothing.
    """

    name: str
    spread: float
    block: Block
    scope: Scope

    def of(self, node: Node) -> Array:
        if self.name not in row_names(node, self.scope):
            return np.zeros(())
        match node:
            case Name():
                return np.ones(())
            case Group():
                return self.of(node.inner)
            case Unary() if node.operator != "!":
                return self.of(node.operand) * (-1 if node.operator == "-" else 1)
            case Chain() if node.rest[-1][0] in _PARTIALS:
                *earlier, (operator, right) = node.rest
                left = Chain(node.span, node.first, tuple(earlier)) if earlier else node.first
                by_left, by_right = _PARTIALS[operator](self._value(left), self._value(right))
                return np.asarray(self._through(left, by_left) + self._through(right, by_right))
            case Call() if node.function not in self.scope.functions:
                if node.function in _SLOPES and len(node.arguments) == 1:
                    (inner,) = node.children
                    return self._through(inner, _SLOPES[node.function](self._value(inner)))
                if node.function == "ifelse" and not any(word for word, _ in node.arguments):
                    test, yes, no = node.children
                    return np.where(self._value(test), self.of(yes), self.of(no))
        return self._by_steps(node)

    def _value(self, node: Node) -> Array:
        return numbers(evaluate(node, self.block, self.scope))

    def _through(self, inner: Node, outer: Array | float) -> Array:
        """The chain rule. Where `inner` is flat so is the whole, even if `outer` is infinite."""
        slope = self.of(inner)
        if not slope.ndim:
            return np.asarray(slope * outer if slope else slope)
        return np.where(slope == 0, 0.0, slope * outer)

    def _by_steps(self, node: Node) -> Array:
        if isinstance(found := evaluate(node, self.block, self.scope), Factor):
            return np.zeros(())
        value, key = numbers(found), self.scope.columns[self.name]
        column = self.block.columns[key]
        x = numbers(column)

        def one_sided(step: Array) -> Array:
            moved = shifted(column, step)
            block = replace(self.block, columns=self.block.columns | {key: moved})
            rise = numbers(evaluate(node, block, self.scope)) - value
            return np.asarray(rise / (numbers(moved) - x))

        def slope_by(step: Array) -> tuple[Array, Array]:
            """The central slope, or at the edge of a domain the one inside; and the gentler."""
            up, down = one_sided(step), one_sided(-step)
            gentler = np.where((np.abs(up) < np.abs(down)) | np.isnan(down), up, down)
            return np.where(np.isfinite(up + down), (up + down) / 2, gentler), gentler

        def size(values: Array) -> Array:
            return np.asarray(np.abs(np.atleast_2d(values)).max(axis=0))

        least = 4 * EPSILON * np.abs(x)
        step = np.maximum(_FIRST_STEP * self.spread, _SHRINK**3 * least)
        slope, gentler = slope_by(step)
        unsettled, rounding = np.isfinite(x), 8 * EPSILON * size(value)
        for _ in range(_MOST_STEPS):
            step = np.maximum(step / _SHRINK, least)
            finer = slope_by(step)[0]
            close = size(finer - slope) <= _SETTLED * size(slope) + rounding / step
            unsettled &= ~(close & (step > least))
            if not (unsettled & (step > least)).any():
                break
            slope = np.where(unsettled, finer, slope)
        return np.where(unsettled, gentler, slope)  # only a jump never settles
