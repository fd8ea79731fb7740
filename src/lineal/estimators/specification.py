"""The arguments of `lm`, and their resolution into a recipe and a source of rows."""

from __future__ import annotations

import inspect
import os
import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Factor, Matrix, Time
from lineal.data.edits import private
from lineal.data.from_python import from_python
from lineal.data.held import HeldSource
from lineal.data.memory import MemorySource, column_length, from_mapping
from lineal.data.source import Source
from lineal.design.binding import CONSTANTS, bind, with_columns
from lineal.design.evaluate import Scope, constant, evaluate
from lineal.design.frame import Recipe
from lineal.design.functions import find
from lineal.design.python_functions import guard_python_functions
from lineal.design.training import train
from lineal.engine.rows import Rows
from lineal.engine.sources import as_source
from lineal.errors import FormulaError, LinealError, Span, check_choice, quoted, warn
from lineal.estimators.standard_errors import ChosenErrors
from lineal.formula.parser import parse_expression, parse_formula
from lineal.formula.terms import expand, has_dot
from lineal.formula.tree import Call, Formula, Name, Node
from lineal.solve.methods import METHODS

ROW_ARGUMENTS = ("weights", "subset", "offset")


@dataclass(slots=True)
class Specification:
    """What the user asked for, the data aside. It shares nothing that they can change."""

    formula: str
    weights: Any = None
    subset: Any = None
    offset: Any = None
    na_action: str = "omit"
    contrasts: Mapping[str, Any] | None = None
    tol: float = 1e-7
    method: str = "auto"
    env: Mapping[str, Any] = field(default_factory=dict)
    data_label: str | None = "data"  # how the echoed call names the data, if the call had any
    #: Whether the rows were `data`, the caller's variables, or the X and y of `lm_fit`.
    given_as: Literal["data", "variables", "arrays"] = field(default="data", kw_only=True)
    errors: ChosenErrors | None = field(default=None, kw_only=True)
    function: str = "lm"  # the one that was called
    family: str | None = None  # this and the rest are a glm's
    link: str | None = None
    start: Any = None
    maxit: int = 100

    def __post_init__(self) -> None:
        check_choice("na_action", self.na_action, ("omit", "exclude", "fail"))
        check_choice("method", self.method, ("auto", *METHODS))
        if not (isinstance(self.tol, float | int) and 0 <= self.tol < 1):
            raise LinealError(f"`tol` must be a number from 0 up to 1, not {self.tol!r:.80}.")
        if not isinstance(self.env, dict | Mapping):
            raise LinealError('`env` must be a dict of names and values, such as `{"k": 3}`.')
        if not (self.weights is self.subset is self.offset is None):
            self.weights, self.subset, self.offset = map(
                private, (self.weights, self.subset, self.offset)
            )
        if self.contrasts is not None and isinstance(self.contrasts, Mapping):
            self.contrasts = {name: private(choice) for name, choice in self.contrasts.items()}
        if self.data_label is None:
            self.given_as = "variables"
        self.env = dict(self.env)
        if self.env:
            self.env |= {name: private(value) for name, value in self._named_env().items()}

    @property
    def clusters(self) -> list[str]:
        """The columns that hold each row's clusters."""
        return self.errors.columns if self.errors else []

    def _named_env(self) -> dict[str, Any]:
        """What the call names of `env`, which may be all of `globals()`."""
        given = (self.formula, self.weights, self.subset, self.offset)
        text = " ".join(value for value in given if isinstance(value, str))
        words = set(re.findall(r"[\w.]+", text)).union(self.clusters)
        return {k: v for k, v in self.env.items() if k in words or f"`{k}`" in text}

    def __reduce__(self) -> tuple[Any, ...]:
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        values["env"] = self._named_env()
        return partial(Specification, **values), ()

    @property
    def parsed(self) -> Formula:
        return parse_formula(self.formula, as_in_aer=self.function == "ivreg")

    @property
    def entry_point(self) -> Callable[..., Any]:
        """The public function that was called."""
        function: Callable[..., Any] = inspect.unwrap(
            getattr(import_module("lineal"), self.function)
        )
        return function

    def echo(self, formula: str | None = None) -> str:
        """The call as R would print it."""
        given = [f"formula = {formula or self.parsed.text}"]
        if self.function == "glm":
            given.append(
                f"family = {self.family}" + (f'(link = "{self.link}")' if self.link else "")
            )
        if self.data_label is not None:
            given.append(f"data = {self.data_label}")
        for name in ("subset", "weights", "offset"):
            if (value := getattr(self, name)) is not None:
                given.append(
                    f"{name} = {parse_expression(value) if isinstance(value, str) else name}"
                )
        if self.function == "glm_nb" and self.link:
            given.append(f"link = {self.link}")
        return f"{self.function}({', '.join(given)})"


def data_label(data: Any) -> str | None:
    if isinstance(data, str | os.PathLike):
        return f'"{os.path.basename(os.fsdecode(data).rstrip(os.sep))}"'
    if isinstance(data, Source):
        return data.title
    return None if data is None else "data"


def column_named(name: str) -> Name:
    return Name(Span(name, 0, len(name)), name)


def open_rows(spec: Specification, data: Any, caller: Mapping[str, Any] | None = None) -> Rows:
    """Parse the formula, find its names, and let its transforms learn.

    Without `data`, the names are looked up in `caller`.
    """
    formula = spec.parsed
    source = None if data is None else as_source(data)
    arguments: list[Node | None] = []
    arrays: dict[str, Any] = {}
    for name in ROW_ARGUMENTS:
        value = getattr(spec, name)
        if isinstance(value, str) and not (source and value in source.names):
            arguments.append(parse_expression(value))
        elif value is not None:
            column = value if isinstance(value, str) else f"({name})"
            arguments.append(column_named(column))
            arrays |= {} if isinstance(value, str) else {column: value}
        else:
            arguments.append(None)
    env, clusters = spec.env, tuple(map(column_named, spec.clusters))
    arrays |= spec.errors.arrays if spec.errors else {}
    if source is None:
        named = (node for node in (*arguments, *clusters) if node and node.text[:2] != "`(")
        nodes = [formula, *named]
        source, env = _from_caller(formula, nodes, caller or {}, env)
    if "(subset)" in arrays:
        arrays["(subset)"] = _as_mask(arrays["(subset)"], source)
    elif arguments[1] and (mask := _by_position(arguments[1], source, env)) is not None:
        arrays["(subset)"], arguments[1] = mask, parse_expression("`(subset)`")
    if arguments[0] and not arguments[0].names and isinstance(source, MemorySource):
        values = _fixed_numbers(arguments[0], source, env)  # as a column, `rep` follows its rows
        if values is not None and values.shape == (source.n_rows,):
            arrays["(weights)"], arguments[0] = values, parse_expression("`(weights)`")
    terms = expand(formula, _dot_columns(source) if has_dot(formula) else ())
    for caution in terms.cautions:
        warn(caution)
    nodes = [*terms.variables, *filter(None, arguments)]
    if isinstance(source, MemorySource):
        source = source.for_columns(len(nodes))
    scope, source = bind([*nodes, *clusters], with_columns(source, arrays), env)
    for node in (node for node in clusters if node.name not in scope.columns):
        raise LinealError(f"{quoted(node.name)} is a single value, so it cannot name clusters.")
    if has_dot(formula) and (found := {k: v for k, v in scope.columns.items() if k != v}):
        # A column that the formula spells another way must not come in again through the dot.
        terms = expand(formula, tuple(c for c in _dot_columns(source) if c not in found.values()))
    if scope.functions and isinstance(source, MemorySource):
        source = source.undivided()
    train(nodes, source, scope)
    if scope.functions:
        guard_python_functions(nodes, source, scope)
    is_binomial = spec.family is not None and spec.family.endswith("binomial")
    weights, subset, offset = arguments
    return Rows(
        source, Recipe(terms, scope, weights, subset, offset, clusters, binomial=is_binomial)
    )


def _dot_columns(source: Source) -> tuple[str, ...]:
    return tuple(name for name in source.column_names if name)


def _from_caller(
    formula: Formula, nodes: list[Node], caller: Mapping[str, Any], env: Mapping[str, Any]
) -> tuple[Source, dict[str, Any]]:
    """The caller's arrays as a table, and their other values and functions as an environment."""
    values, functions, visible = {}, {}, {**caller, **env}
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
    columns = {name: v for name, v in values.items() if lengths[name] == n_rows}
    others = {name: private(v) for name, v in values.items() if name not in columns}
    scopes: list[Mapping[str, Any]] = (
        list(caller.maps) if isinstance(caller, ChainMap) else [caller]
    )
    is_global = columns.keys() - env.keys() - scopes[0].keys()
    return _variables(columns, is_global, scopes[-1]), {**functions, **others, **env}


def _variables(
    columns: dict[str, Any], is_global: set[str], top: Mapping[str, Any]
) -> MemorySource:
    """Variables as a table, which follows a global one when it is assigned anew."""
    assigned = {name: top[name] for name in is_global if column_length(top.get(name)) is not None}
    table = from_mapping(columns | assigned)
    table.reopen = partial(_variables, columns, is_global, top)
    return table


def _fixed_numbers(root: Node, source: Source, env: Mapping[str, Any]) -> Array | None:
    """The numbers that an expression gives without any column; None if it is not of that sort."""
    if not all(name.name in env and name.name not in source.names for name in root.names):
        return None
    calls = [node.function for node in root.walk() if isinstance(node, Call)]
    if any(callable(env.get(n.name)) for n in root.names) or any(
        name in env or not find(name) for name in calls
    ):
        return None
    scope = Scope(constants={n.name: constant(env[n.name], n.name) for n in root.names})
    nothing = from_mapping({})
    train([root], nothing, scope)
    value = evaluate(root, nothing.sample([]), scope)
    return None if isinstance(value, Factor | Matrix | Time) else value


def _by_position(subset: Node, source: Source, env: Mapping[str, Any]) -> Array | None:
    """The rows that R's `1:20` or `-c(6, 16)` chooses; None if `subset` is not of that sort."""
    if (rows := _fixed_numbers(subset, source, env)) is None:
        return None
    if not isinstance(source, MemorySource) or (
        isinstance(source, HeldSource) and source.positions is None
    ):
        raise FormulaError(
            "Rows can be chosen by position only in one table in memory. "
            'Give a condition, such as "x > 0".',
            subset.span,
        )
    rows, n = np.atleast_1d(rows), source.n_rows
    leave_out = bool((rows < 0).all() and len(rows))
    rows = -rows if leave_out else rows
    if not ((rows >= 1) & (rows <= n) & (rows % 1 == 0)).all():
        raise FormulaError(
            f"In a string, positions are whole numbers from 1 to {n:,}, as in R; "
            "or all are negative, to leave those rows out.",
            subset.span,
        )
    chosen = rows.astype(int) - 1
    mask: Array = _as_mask(np.unique(chosen) if leave_out else chosen, source)
    return mask ^ leave_out


def _as_mask(subset: Any, source: Source) -> Any:
    """`subset` as TRUE or FALSE for each row; whole numbers are positions, counting from 0."""
    if column_length(subset) is None:
        raise LinealError('`subset` must be an array, or an expression such as "x > 0".')
    if getattr(subset, "counts_from_one", False):
        raise LinealError(
            "`Rng.sample` counts from 1, as R does, but positions in an array for `subset` count "
            "from 0. Subtract 1, as in `subset=rng.sample(30, 15) - 1`."
        )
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
