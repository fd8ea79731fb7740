"""Keeping a user's own functions right when the rows come in blocks.

`lambda v: v - v.mean()` gives other values on a block than on the whole column. So in memory such
functions see whole columns; elsewhere, and on new rows, they must work row by row.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from lineal.data.columns import Column, Factor, take
from lineal.data.memory import MemorySource
from lineal.data.source import Block, Source
from lineal.design.evaluate import Scope, evaluate
from lineal.design.training import row_names
from lineal.design.values import numbers, strings
from lineal.errors import FormulaError, LinealError, quoted
from lineal.formula.tree import Call, Node

_TRIAL_ROWS = 256


def guard_python_functions(nodes: Iterable[Node], source: Source, scope: Scope) -> None:
    """Note which calls need their whole column, and refuse them if the source cannot give it."""
    sample = source.sample(list(scope.columns.values()))
    for node in _calls(nodes, scope):
        if row_names(node, scope):
            scope.state.setdefault(node.text, {"by_row": _works_by_row(node, sample, scope)})
    if not isinstance(source, MemorySource):
        require_by_row(nodes, scope, "data that is read in blocks")


def require_by_row(nodes: Iterable[Node], scope: Scope, purpose: str) -> None:
    for node in _calls(nodes, scope):
        if not scope.state.get(node.text, {}).get("by_row", True):
            raise FormulaError(
                f"What {quoted(node.function)} gives for a row depends on the other rows, so "
                f"it cannot be used on {purpose}. Pass it what it needs, as in "
                "`f(x, mean(x))`, or make the column beforehand.",
                node.span,
            )


def _calls(nodes: Iterable[Node], scope: Scope) -> list[Call]:
    everything = (node for root in nodes for node in root.walk())
    return [n for n in everything if isinstance(n, Call) and n.function in scope.functions]


def _works_by_row(node: Node, sample: Block, scope: Scope) -> bool:
    def on(rows: slice) -> Column:
        columns = {name: take(column, rows) for name, column in sample.columns.items()}
        with np.errstate(all="ignore"):
            return evaluate(node, Block(columns, sample.positions[rows]), scope)

    n = min(len(sample), _TRIAL_ROWS)
    try:
        whole = on(slice(n))
        return all(_same(on(rows), take(whole, rows)) for rows in (slice(n // 2), slice(n // 2, n)))
    except (LinealError, IndexError):
        return False


def _same(a: Column, b: Column) -> bool:
    if isinstance(a, Factor) or isinstance(b, Factor):
        return strings(a) == strings(b)
    x, y = numbers(a), numbers(b)
    return x.shape == y.shape and np.allclose(x, y, rtol=1e-12, atol=0, equal_nan=True)
