"""An expression's value on a block of rows. Nothing is ever handed to Python's `eval`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Time, logical
from lineal.data.from_python import from_python
from lineal.data.memory import column_length
from lineal.data.source import Block
from lineal.design import functions
from lineal.design.functions.elementwise import column_bind
from lineal.design.operators import BINARY, UNARY
from lineal.design.values import NotNumbersError, UnsuitableError, parsed_numbers, text
from lineal.errors import DataError, FormulaError, LinealError, quoted
from lineal.formula.tree import Call, Chain, Group, Literal, Name, Node, Unary
from lineal.spelling import name_text, string_text


@dataclass
class Scope:
    """What the names in a formula mean, and what its transforms have learned."""

    #: For each name that is a column, the column's own name.
    columns: dict[str, str] = field(default_factory=dict)
    constants: dict[str, Column] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    #: JSON-ready state, by the text of the expression that learned it.
    state: dict[str, Any] = field(default_factory=dict)
    #: What each column held: numbers, text and so on.
    kinds: dict[str, str] = field(default_factory=dict)
    #: The expressions whose state would be another if there were more rows.
    from_rows: set[str] = field(default_factory=set)


def constant(value: Any, name: str) -> Column:
    """A Python value as a constant in a formula."""
    if isinstance(value, Factor | Time | Matrix):  # as a loaded fit holds it
        return value
    value = value[()] if isinstance(value, np.ndarray) and not value.ndim else value
    if value is None or isinstance(value, bool | np.bool_):
        return logical(np.array(bool(value)), np.array(value is None))
    if isinstance(value, str):
        return text(value)
    if isinstance(value, int | float | np.integer | np.floating) and not isinstance(
        value, np.timedelta64
    ):
        return np.array(float(value))
    column = from_python(
        [value] if column_length(value) is None and not isinstance(value, set) else value, name
    )
    if isinstance(column, Time):
        column.in_days = not column.has_time_of_day()
    return column


def evaluate(node: Node, block: Block, scope: Scope) -> Column:
    match node:
        case Name():
            return _named(node, block, scope)
        case Literal():
            return constant(node.value, node.text)
        case Group():
            return evaluate(node.inner, block, scope)
    with blame(node, block, scope):
        if isinstance(node, Unary):
            return UNARY[node.operator](evaluate(node.operand, block, scope))
        if isinstance(node, Chain):
            value = evaluate(node.first, block, scope)
            for operator, operand in node.rest:
                value = BINARY[operator](value, evaluate(operand, block, scope))
            return value
        assert isinstance(node, Call)
        return _call(node, block, scope)


def _named(node: Name, block: Block, scope: Scope) -> Column:
    if node.name not in scope.columns:
        return scope.constants[node.name]
    column = block.columns[scope.columns[node.name]]
    learned = scope.state.get(node.text)
    if learned is None:
        was_logical = scope.kinds.get(node.name) == "logical"
        if was_logical and isinstance(column, np.ndarray) and np.isnan(column).all():
            return logical(column, np.isnan(column))  # nothing but NA looks like numbers
        return column
    if "in_days" in learned:
        if isinstance(column, Time):
            return Time(column.seconds, column.clock, learned["in_days"], column.kind)
    elif isinstance(column, Factor) and set(column.labels) <= set(learned.get("order", ())):
        order = tuple(learned.get("order", ()))
        return Factor(column.codes_among(order), order, "declared", ordered=True)
    return column


def _call(node: Call, block: Block, scope: Scope) -> Column:
    def value_of(argument: Node | list[Node]) -> Any:
        if isinstance(argument, list):
            return [evaluate(each, block, scope) for each in argument]
        return evaluate(argument, block, scope)

    if node.function in scope.functions:
        arguments = [(keyword, value_of(value)) for keyword, value in node.arguments]
        return _call_python(scope.functions[node.function], node.function, arguments)
    if node.function == "cbind":
        return column_bind([
            (keyword or (value.name if isinstance(value, Name) else ""), value_of(value))
            for keyword, value in node.arguments
        ])  # fmt: skip
    function = functions.find(node.function)
    assert function is not None
    if function.summary:
        return function.apply(scope.state[node.text])
    matched = function.match(node.arguments)
    if function.train is None:
        return function.apply(**{name: value_of(value) for name, value in matched.items()})
    replayed = {name: value_of(matched[name]) for name in ("x", "var", "more") if name in matched}
    return function.apply(scope.state[node.text], **replayed)


def _call_python(
    function: Callable[..., Any], name: str, arguments: list[tuple[str | None, Column]]
) -> Column:
    """A user's function gets arrays of its own, so that it cannot write to the data."""

    def plain(value: Column) -> Any:
        if isinstance(value, Factor):
            is_logical = value.kind == "logical"
            if is_logical and value.codes.min(initial=0) >= 0:
                return value.codes.astype(bool)[()]
            labels = (False, True) if is_logical else value.labels
            return np.array([*labels, None], dtype=object)[value.codes]
        if isinstance(value, Time):
            return value.numbers().copy()
        return np.array(value.values.T if isinstance(value, Matrix) else value, dtype=float)[()]

    try:
        result = function(
            *(plain(value) for keyword, value in arguments if keyword is None),
            **{keyword: plain(value) for keyword, value in arguments if keyword is not None},
        )
    except Exception as error:
        raise UnsuitableError(f"{quoted(name)} failed: {type(error).__name__}: {error}") from error
    return constant(result, name)


@contextmanager
def blame(node: Node, block: Block, scope: Scope) -> Iterator[None]:
    """Turn a function's complaint into an error that names the place, or the column and row."""
    try:
        yield
    except LinealError:
        raise
    except NotNumbersError as error:
        for name in node.names:
            column = block.columns.get(scope.columns.get(name.name, ""))
            if isinstance(column, Factor) and column.codes is error.factor.codes:
                raise not_numbers(name.name, column, block, node) from None
        raise FormulaError(str(error), node.span) from None
    except UnsuitableError as error:
        raise FormulaError(str(error), node.span) from error.__cause__
    except ValueError as error:
        if "broadcast" not in str(error) and "inhomogeneous" not in str(error):
            raise
        raise FormulaError("The values here differ in length.", node.span) from None


def not_numbers(name: str, column: Factor, block: Block, user: Node) -> DataError:
    """The error for a text column where the expression `user` needs numbers."""
    present = column.codes >= 0
    words = np.flatnonzero(present & np.isnan(parsed_numbers(column)))
    needs = f"{quoted(user.text)} needs numbers" if user.text != name else "Numbers are needed"
    if not len(words):
        return DataError(
            f"{needs}, but {quoted(name)} holds them as text or categories. "
            f"Convert the column, or write {quoted(f'as.numeric(as.character({name}))')}.",
            name,
        )
    row = int(words[0])
    value = column.labels[column.codes[row]]
    advice = "Correct such values, or mark them as missing."
    if len(words) == np.count_nonzero(present):
        indicator = f"I({name_text(name)} == {string_text(value)})"
        advice = f"For 1 at this level and 0 elsewhere, write {quoted(indicator)}."
    return DataError(
        f"{needs}, but {quoted(name)} holds text: {quoted(value)} in {block.where(row)}. {advice}",
        name,
        block.label(row),
        value,
    )


def as_column(value: Column, node: Node, rows: int) -> Column:
    """Check that `node` gave a value for each row."""
    inner = value.codes if isinstance(value, Factor) else value
    inner = inner.values if isinstance(inner, Matrix) else inner
    shape = (inner.seconds if isinstance(inner, Time) else inner).shape
    if shape[-1:] != (rows,):
        count = "one value" if shape[-1:] in ((), (1,)) else f"{shape[-1]:,} values"
        raise FormulaError(f"This gives {count}, not one for each row.", node.span)
    return value
