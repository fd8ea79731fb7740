"""The passes in which transforms learn their state, innermost first.

As in R, they see every row of the data, before `subset` and missing values remove any.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lineal.data.columns import Column, Factor, Time, is_missing
from lineal.data.source import Block, Source
from lineal.design import functions
from lineal.design.evaluate import Scope, blame, evaluate
from lineal.design.functions.base import Stream
from lineal.design.kinds import kind_of
from lineal.formula.tree import Call, Name, Node


def names_read(node: Node, scope: Scope) -> list[Name]:
    """The names in `node` that it still reads once it has learned its state."""
    if isinstance(node, Name):
        return [node]
    if isinstance(node, Call) and node.function not in scope.functions:
        function = functions.find(node.function)
        if function is not None and function.summary:
            return []
    return [name for child in node.children for name in names_read(child, scope)]


def row_names(node: Node, scope: Scope) -> list[str]:
    """Those of `names_read` that are columns."""
    return [name.name for name in names_read(node, scope) if name.name in scope.columns]


def columns_read(nodes: Iterable[Node], scope: Scope) -> list[str]:
    """The source's columns that evaluating `nodes` needs."""
    return list({scope.columns[n]: None for node in nodes for n in row_names(node, scope)})


def train(nodes: Iterable[Node], source: Source, scope: Scope) -> None:
    """Fill `scope.state` for every transform in `nodes` that has none yet."""
    sample = source.sample(list(scope.columns.values()))
    for root in nodes:
        for node in (root,) if isinstance(root, Name) else root.walk():
            if node.text in scope.state:
                continue
            if isinstance(node, Name) and node.name in scope.columns:
                _learn_column(node, source, sample, scope)
            elif isinstance(node, Call) and node.function not in scope.functions:
                _learn_call(node, source, sample, scope)


def _learn_column(node: Name, source: Source, sample: Block, scope: Scope) -> None:
    """What new rows cannot tell by themselves: a time's unit, and an ordered factor's order."""
    name = scope.columns[node.name]
    column = sample.columns[name]
    if source.is_small or not is_missing(column).all():
        scope.kinds[node.name] = kind_of(column)

    def all_midnights(block: Block) -> bool:
        moments = block.columns[name]
        return not (isinstance(moments, Time) and moments.has_time_of_day())

    if isinstance(column, Time):
        in_days = all_midnights(sample) and source.fold(all_midnights, operator.and_, [name])
        scope.state[node.text] = {"in_days": in_days}
    elif isinstance(column, Factor) and column.ordered:
        scope.state[node.text] = {"order": list(column.labels)}


def _learn_call(node: Call, source: Source, sample: Block, scope: Scope) -> None:
    function = functions.find(node.function)
    if function is None or function.train is None:
        return

    def argument(given: Node | list[Node]) -> Any:
        if isinstance(given, list):
            return [argument(each) for each in given]
        value, names = evaluate(given, sample, scope), columns_read([given], scope)

        def fold(task: Callable[[Column], Any], merge: Callable[[Any, Any], Any]) -> Any:
            def on_block(block: Block) -> Any:
                with blame(node, block, scope):
                    return task(evaluate(given, block, scope))

            if not function.learns_levels:
                scope.from_rows.add(node.text)
            return task(value) if source.is_small else source.fold(on_block, merge, names)

        return Stream(value, fold) if names else value

    with blame(node, sample, scope), np.errstate(all="ignore"):
        matched = function.match(node.arguments)
        arguments = {k: argument(v) for k, v in matched.items()}
        if function.spells:
            arguments["spelled"] = {k: v.text for k, v in matched.items() if isinstance(v, Node)}
        scope.state[node.text] = function.train(**arguments)
