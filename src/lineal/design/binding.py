"""Finding what each name in a formula refers to: a column, a constant or a function."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from lineal.data.memory import MemorySource, column_length
from lineal.data.source import Source
from lineal.design import functions
from lineal.design.evaluate import Scope, constant
from lineal.errors import FormulaError, LinealError, printable, quoted, suggestion
from lineal.formula.tree import Call, Name, Node

CONSTANTS = {"pi": math.pi, "np.pi": math.pi, "T": True, "F": False, "True": True, "False": False}
_SHIFTS = {"lag": "shift(1)", "lead": "shift(-1)", "diff": "diff()"}


def bind(nodes: Iterable[Node], source: Source, env: Mapping[str, Any]) -> tuple[Scope, Source]:
    """Resolve every name: a column first, then `env`, a level of the index, and R's constants.

    A value in `env` with an entry for each row joins the source as a column.
    """
    scope, loose = Scope(), {}
    known = set(source.names).difference(name for name in source.index_names if name in env)
    known.update(getattr(source, "extra", ()))
    for root in nodes:
        for node in (root,) if isinstance(root, Name) else root.walk():
            if isinstance(node, Call):
                _bind_function(node, scope, env, source)
                source = _whole(source, node) if node.function == "rep" else source
            elif not isinstance(node, Name):
                continue
            elif node.name in known:
                scope.columns[node.name] = node.name
            elif node.name in env and not callable(env[node.name]):
                value = env[node.name]
                if column_length(value) is not None and (
                    column_length(value) == source.n_rows or node is root
                ):
                    scope.columns[node.name], loose[node.name] = node.name, value
                else:
                    scope.constants[node.name] = constant(value, node.name)
            elif node.name in CONSTANTS and node is not root:
                scope.constants[node.name] = constant(CONSTANTS[node.name], node.name)
            else:
                _refuse_bare_brackets(root, source)
                scope.columns[node.name] = find_column(node, source)
    return scope, with_columns(source, loose)


def _whole(source: Source, node: Call) -> Source:
    """The source as one block, for a function that makes a value for every row of the table."""
    if not isinstance(source, MemorySource):
        raise FormulaError(
            "`rep` counts the rows of one table in memory. Put these values in a column instead.",
            node.span,
        )
    return source.undivided()


def _refuse_bare_brackets(root: Node, source: Source) -> None:
    """A column's name such as `C6H6(GT)` reads as a call."""
    columns = {name.replace(" ", ""): name for name in source.names if "(" in name}
    for node in root.walk() if columns else ():
        written = node.span.source[node.span.start : node.span.end].replace(" ", "")
        if isinstance(node, Call) and written in columns:
            advice = (
                f"For the column of that name, put it in backticks: {quoted(columns[written])}."
            )
            raise FormulaError(f"This reads as a call of a function. {advice}", node.span)


def with_columns(source: Source, columns: Mapping[str, Any]) -> Source:
    """The source and some arrays that were passed beside it."""
    if not columns:
        return source
    if not isinstance(source, MemorySource):
        raise LinealError(
            f"{quoted(next(iter(columns)))} is an array, which cannot be matched to rows that are "
            "not in memory. Give a column's name or an expression instead."
        )
    return source.with_columns(columns)


def find_column(node: Name, source: Source, what: str = "The data") -> str:
    """The column that a name means: its exact match, or the only one but for case and spaces."""
    if node.name in source.names:
        return node.name
    wanted = node.name.strip().casefold()
    close = [name for name in source.names if name.strip().casefold() == wanted]
    if len(close) == 1:
        return close[0]
    advice = suggestion(node.name, source.names)
    if close:
        advice = f"Did you mean {' or '.join(map(quoted, close))}?"
    elif node.name.startswith("i.") and node.name[2:] in source.names:  # Stata's and fixest's
        advice = f"For its indicators, write {quoted(f'factor({node.name[2:]})')}."
    elif not advice.startswith("Did") and what == "The data":
        compared = node.span.source[: node.span.start].rstrip().endswith(("==", "!="))
        own = "To use a value of your own, pass it in `env`."
        advice += (
            f" If it is text, put it in quotes: '{printable(node.name)}'."
            if compared
            else f" {own}"
        )
    raise FormulaError(f"{what} has no column {quoted(node.name)}. {advice.strip()}", node.span)


def _bind_function(node: Call, scope: Scope, env: Mapping[str, Any], source: Source) -> None:
    name = node.function
    if callable(env.get(name)):
        scope.functions[name] = env[name]
    elif name != "cbind" and functions.find(name) is None:
        _refuse_bare_brackets(node, source)
        if name == "Error":
            raise FormulaError("`Error()` is for `lineal.aov`, which gives strata.", node.span)
        if name in _SHIFTS:
            column = next((each.name for each in node.names), "x")
            line = f'd["{name}_{column}"] = d.groupby("unit")["{column}"].{_SHIFTS[name]}'
            raise FormulaError(
                f"A formula cannot look at other rows, so it has no {quoted(name)}. Sort the rows "
                f"by time and make the column first, as in `{printable(line)}`. "
                "For a single series, leave out the `groupby`.",
                node.span,
            )
        advice = "Did you mean `log`?" if name == "ln" else suggestion(name, functions.FUNCTIONS)
        raise FormulaError(
            f"There is no function {quoted(name)}. {advice if advice.startswith('Did') else ''}"
            f"{' ' * advice.startswith('Did')}To use one of your own, pass it in `env`.",
            node.span._replace(end=node.span.start + len(name)),
        )
