"""Another formula, or other arguments, on a fit's own data."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lineal.data.memory import MemorySource
from lineal.data.rereading import rereading
from lineal.data.source import Source
from lineal.design.binding import bind
from lineal.design.design import factor_named
from lineal.design.frame import Recipe
from lineal.design.functions import find
from lineal.design.python_functions import guard_python_functions
from lineal.design.training import train
from lineal.engine.rows import Rows
from lineal.errors import ArgumentError, LinealError, listed, quoted, suggestion, warn
from lineal.estimators.fitting import fit_model
from lineal.estimators.model import Model
from lineal.estimators.specification import (
    ROW_ARGUMENTS,
    Specification,
    column_named,
    data_label,
    open_rows,
)
from lineal.estimators.standard_errors import ARGUMENTS, updated_errors
from lineal.formula.parser import parse_expression, parse_formula
from lineal.formula.terms import Terms, has_dot
from lineal.formula.tree import Call, Name, Node
from lineal.formula.update import update_terms

Variables = Mapping[str, Any]  # the caller's, for a fit that was made without `data`


def update(
    model: Model, change: str | None, data: Any, arguments: dict[str, Any], caller: Variables
) -> Model:
    known = [] if not arguments else list(inspect.signature(model.spec.entry_point).parameters)[2:]
    for name in arguments.keys() - known:
        advice = suggestion(name, known)
        raise ArgumentError(f"`{model.spec.function}` has no argument {quoted(name)}. {advice}")
    terms, spec = model.design.terms, model.spec
    if change is not None:
        if not (isinstance(change, str) and "~" in change):
            raise LinealError(
                'The first argument of `update` is a formula, such as ". ~ . + z". '
                "For other data, write `data=`."
            )
        terms = update_terms(terms, change)
        spec = spec_for(model, terms)
        for caution in (*terms.cautions, *_idle_removals(model.design.terms, change, terms)):
            warn(caution)
    if data is None:
        source = model.source.now(list(model.recipe.scope.columns.values()))
        if has_dot(spec.parsed):  # which takes in any new column
            source = source.now(None)
        if source is model.source and not arguments:
            return rereading(lambda _: fit_model(spec, rows_for(model, terms, caller)), source)
    if "env" in arguments:
        arguments["env"] = arguments["env"] or {}
    errors = {name: arguments.pop(name) for name in ARGUMENTS if name in arguments}
    spec = replace(spec, **arguments, errors=updated_errors(spec.errors, errors))
    arguments |= errors
    if data is not None:
        _refuse_arrays(spec, arguments, "the new data")
        env = {**_fixed(model), **spec.env}
        spec = replace(spec, env=env, data_label=data_label(data), given_as="data")
        _require_constants(model, spec)
        return rereading(lambda rows: fit_model(spec, open_rows(spec, rows)), data)
    if not _same_rows(source, model.source):
        _refuse_arrays(spec, arguments, "the table as it is now")
    given = [x for name in ROW_ARGUMENTS if isinstance(x := getattr(spec, name), str)]
    source = source.now(given)  # a column's name need not be an expression
    nodes = [*terms.variables, *(parse_expression(x) for x in given if x not in source.names)]
    nodes += map(column_named, spec.clusters)
    source = source.now([name.name for node in nodes for name in node.names])
    if isinstance(source, MemorySource) and "env" in arguments:
        source = source.without(spec.env)
    env = {**_fixed(model), **_environment(spec, nodes, caller)}
    bound = replace(spec, env=env)
    return rereading(lambda rows: fit_model(spec, open_rows(bound, rows)), source)


def _fixed(model: Model) -> Variables:
    """The constants and functions that a fit without `data` took from its caller."""
    scope = model.recipe.scope
    return {**scope.constants, **scope.functions} if model.spec.given_as == "variables" else {}


def _same_rows(a: Source, b: Source) -> bool:
    if a is b or a.index is None or b.index is None:
        return a.n_rows == b.n_rows
    return a.index.equals(b.index)


def _refuse_arrays(spec: Specification, given: Mapping[str, Any], what: str) -> None:
    arrays = [name for name in ROW_ARGUMENTS if not isinstance(getattr(spec, name), str | None)]
    for name in arrays + ["cluster"] * bool(spec.errors and spec.errors.arrays):
        if name not in given:
            raise LinealError(
                f"The fit's `{name}` was an array, which belongs to the old rows. "
                f"Give `{name}=` for {what}, or `{name}=None`."
            )


def _require_constants(model: Model, spec: Specification) -> None:
    """A vector that a saved fit does not hold must not be taken for a column of the new data."""
    scope = model.recipe.scope
    known = {*scope.columns, *scope.constants, *spec.env}
    given = [x for name in ROW_ARGUMENTS if isinstance(x := getattr(spec, name), str)]
    words = set(re.findall(r"[\w.]+", " ".join([spec.formula, *given])))
    names = {name.name for node in model.recipe.nodes for name in node.names}
    if lost := sorted(names & words - known):
        raise LinealError(
            f"This needs {listed(lost)}, which the saved fit does not hold. "
            "Pass it again, as in `lineal.load(path, env={...})`."
        )


def spec_for(model: Model, terms: Terms) -> Specification:
    """The same arguments with another formula, less the contrasts of factors that are gone."""
    contrasts = model.spec.contrasts
    if contrasts:
        factors = {node.text: node for node in model.design.terms.variables}
        used = (*terms.predictors, *(terms.instruments or terms).predictors)
        staying = {terms.variables[v].text for v in used}
        contrasts = {k: v for k, v in contrasts.items() if factor_named(k, factors) in staying}
    return replace(model.spec, formula=terms.text, contrasts=contrasts or None)


def _idle_removals(old: Terms, change: str, new: Terms) -> list[str]:
    """R passes over a misspelt `. - x` in silence."""
    before, after = ([x.name for node in t.variables for x in node.names] for t in (old, new))
    idle = {x.name for x in parse_formula(change, old.formula.as_in_aer).right.names} - {
        ".",
        *before,
        *after,
    }
    return [
        f"The model has no {quoted(name)} to remove. {suggestion(name, before)}"
        for name in sorted(idle)
    ]


def rows_for(model: Model, terms: Terms, caller: Variables) -> Rows:
    """The fit's rows under other terms. Transforms keep what they learned."""
    recipe, source = recipe_for(model.recipe, terms), model.source
    scope = recipe.scope
    known = {node.text for node in model.recipe.terms.variables}
    if new := [node for node in terms.variables if node.text not in known]:
        env = {**scope.functions, **_environment(model.spec, new, caller)}
        names = [name.name for node in new for name in node.names]
        found, source = bind(new, model.require_rows().source_with(names), env)
        scope.columns |= found.columns
        scope.constants |= found.constants
        scope.functions |= found.functions
        if scope.functions and isinstance(source, MemorySource):
            source = source.undivided()
        train(new, source, scope)
        if scope.functions:
            guard_python_functions(new, source, scope)
    return Rows(source, recipe)


def recipe_for(recipe: Recipe, terms: Terms) -> Recipe:
    """The recipe with other terms, and a copy of as much of its scope as they use."""
    scope, arguments = recipe.scope, recipe.nodes[len(recipe.terms.variables) :]
    nodes = [node for root in (*terms.variables, *arguments) for node in root.walk()]
    names = {node.name for node in nodes if isinstance(node, Name)}
    calls = {node.function for node in nodes if isinstance(node, Call)}
    texts = {node.text for node in nodes}
    scope = replace(
        scope,
        columns={k: v for k, v in scope.columns.items() if k in names},
        constants={k: v for k, v in scope.constants.items() if k in names},
        functions={k: v for k, v in scope.functions.items() if k in calls},
        state={k: v for k, v in scope.state.items() if k in texts},
        from_rows=scope.from_rows & texts,
    )
    return replace(recipe, terms=terms, scope=scope)


def _environment(spec: Specification, roots: list[Node], caller: Variables) -> Variables:
    """As in `lm`, the caller's variables count only if there was no `data`."""
    if spec.given_as != "variables":
        return spec.env
    nodes = [node for root in roots for node in root.walk()]
    values = (node.name for node in nodes if isinstance(node, Name))
    calls = (node.function for node in nodes if isinstance(node, Call) and not find(node.function))
    visible = {name: caller[name] for name in values if not callable(caller.get(name, id))}
    return {**visible, **{name: caller[name] for name in calls if name in caller}, **spec.env}
