"""The arguments of `lm`, and their resolution into a recipe and a source of rows."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from lineal.core.rows import Rows
from lineal.data.columns import Factor
from lineal.data.from_python import from_python
from lineal.data.memory import MemorySource, column_length, from_mapping
from lineal.data.source import Source
from lineal.data.sources import as_source
from lineal.design.binding import CONSTANTS, bind, with_columns
from lineal.design.frame import Recipe
from lineal.design.functions import find
from lineal.design.learning import learn
from lineal.design.python_functions import guard_python_functions
from lineal.errors import FormulaError, LinealError, Span, check_choice, quoted, warn
from lineal.formula.parser import parse_expression, parse_formula
from lineal.formula.terms import expand, has_dot
from lineal.formula.tree import Call, Formula, Name, Node
from lineal.solve.methods import METHODS

ROW_ARGUMENTS = ("weights", "subset", "offset")


@dataclass(slots=True)
class Request:
    """What the user asked for, the data aside."""

    formula: str
    weights: Any = None
    subset: Any = None
    offset: Any = None
    na_action: str = "omit"
    contrasts: Mapping[str, Any] | None = None
    tol: float = 1e-7
    method: str = "auto"
    env: Mapping[str, Any] = field(default_factory=dict)
    #: How the echoed call names the data; None if the variables were the caller's.
    data_label: str | None = "data"

    def __post_init__(self) -> None:
        check_choice("na_action", self.na_action, ("omit", "exclude", "fail"))
        check_choice("method", self.method, ("auto", *METHODS))
        if not (isinstance(self.tol, float | int) and 0 <= self.tol < 1):
            raise LinealError(f"`tol` must be a number from 0 up to 1, not {self.tol!r:.80}.")
        if not isinstance(self.env, dict | Mapping):
            raise LinealError('`env` must be a dict of names and values, such as `{"k": 3}`.')

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle takes from `env` only what the call names; that may be all of `globals()`."""
        given = (self.formula, self.weights, self.subset, self.offset)
        text = " ".join(value for value in given if isinstance(value, str))
        words = set(re.findall(r"[\w.]+", text))
        used = {k: v for k, v in self.env.items() if k in words or f"`{k}`" in text}
        return Request, tuple(
            used if f.name == "env" else getattr(self, f.name) for f in fields(self)
        )

    def echo(self, formula: str | None = None) -> str:
        """The call as R would print it."""
        given = [f"formula = {formula or parse_formula(self.formula).text}"]
        if self.data_label is not None:
            given.append(f"data = {self.data_label}")
        for name in ("subset", "weights", "offset"):
            if (value := getattr(self, name)) is not None:
                given.append(
                    f"{name} = {parse_expression(value) if isinstance(value, str) else name}"
                )
        return f"lm({', '.join(given)})"


def data_label(data: Any) -> str | None:
    if isinstance(data, str | os.PathLike):
        return f'"{os.path.basename(os.fsdecode(data).rstrip(os.sep))}"'
    if isinstance(data, Source):
        return data.title
    return None if data is None else "data"


def open_rows(request: Request, data: Any, caller: Mapping[str, Any] | None = None) -> Rows:
    """Parse the formula, find its names, and let its transforms learn.

    Without `data`, the names are looked up in `caller`.
    """
    formula = parse_formula(request.formula)
    source = None if data is None else as_source(data)
    arguments: list[Node | None] = []
    arrays: dict[str, Any] = {}
    for name in ROW_ARGUMENTS:
        value = getattr(request, name)
        if isinstance(value, str) and not (source and value in source.names):
            arguments.append(parse_expression(value))
        elif value is not None:
            column = value if isinstance(value, str) else f"({name})"
            arguments.append(Name(Span(column, 0, len(column)), column))
            arrays |= {} if isinstance(value, str) else {column: value}
        else:
            arguments.append(None)
    env = request.env
    if source is None:
        nodes = [formula, *(node for node in arguments if node and node.text[:2] != "`(")]
        source, env = _from_caller(formula, nodes, {**(caller or {}), **env}, env)
    if "(subset)" in arrays:
        arrays["(subset)"] = _as_mask(arrays["(subset)"], source)
    terms = expand(formula, _dot_columns(source) if has_dot(formula) else ())
    for caution in terms.cautions:
        warn(caution)
    nodes = [*terms.variables, *filter(None, arguments)]
    scope, source = bind(nodes, with_columns(source, arrays), env)
    if has_dot(formula) and (found := {k: v for k, v in scope.columns.items() if k != v}):
        # A column that the formula spells another way must not come in again through the dot.
        terms = expand(formula, tuple(c for c in _dot_columns(source) if c not in found.values()))
    if scope.functions and isinstance(source, MemorySource):
        source = source.undivided()
    learn(nodes, source, scope)
    if scope.functions:
        guard_python_functions(nodes, source, scope)
    return Rows(source, Recipe(terms, scope, *arguments))


def _dot_columns(source: Source) -> tuple[str, ...]:
    return tuple(name for name in source.names if name)


def _from_caller(
    formula: Formula, nodes: list[Node], visible: Mapping[str, Any], env: Mapping[str, Any]
) -> tuple[Source, dict[str, Any]]:
    """The caller's arrays as a table, and their other values and functions as an environment."""
    values, functions = {}, {}
    for node in (node for root in nodes for node in root.walk()):
        if isinstance(node, Name) and node.name in visible and not callable(visible[node.name]):
            values[node.name] = visible[node.name]
        elif isinstance(node, Name) and node.name not in CONSTANTS:
            advice = "`.` needs `data`." if node.name == "." else "Define it, or pass `data`."
            raise FormulaError(
                f"There is no variable {quoted(node.name)} here. {advice}", node.span
            )
        elif isinstance(node, Call) and node.function in visible and not find(node.function):
            functions[node.function] = visible[node.function]
    lengths = {name: column_length(value) for name, value in values.items()}
    n_rows = next((n for n in lengths.values() if n is not None), None)
    if n_rows is None:
        raise FormulaError(
            "None of these names holds a column of values. Compute what you need first, "
            "as in `e = fit.resid()`, and name that.",
            formula.span,
        )
    table = from_mapping({name: v for name, v in values.items() if lengths[name] == n_rows})
    return table, {**functions, **values, **env}


def _as_mask(subset: Any, source: Source) -> Any:
    """`subset` as TRUE or FALSE for each row; whole numbers are positions, counting from 0."""
    if column_length(subset) is None:
        raise LinealError('`subset` must be an array, or an expression such as "x > 0".')
    if source.n_rows is None or (isinstance(subset, pd.Series) and subset.dtype.kind == "b"):
        return subset
    rows = from_python(subset if isinstance(subset, pd.Series) else np.asarray(subset), "subset")
    if isinstance(rows, Factor) and rows.kind == "logical":
        return subset
    if not isinstance(rows, np.ndarray) or (rows.dtype.kind == "f" and len(rows)):
        raise LinealError("`subset` must hold booleans, or whole-number positions of rows.")
    if len(rows) and not 0 <= rows.min() <= rows.max() < source.n_rows:
        raise LinealError(f"Positions in `subset` must lie from 0 to {source.n_rows - 1:,}.")
    mask = np.zeros(source.n_rows, dtype=bool)
    mask[rows.astype(int)] = True
    if mask.sum() < len(rows):
        raise LinealError(
            "`subset` names a row twice. To count rows several times, use `weights`; "
            "if these are 0s and 1s, make them booleans."
        )
    return mask
