"""Another formula, or other arguments, on a fit's own data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from lineal.core.fitting import fit_model
from lineal.core.model import Model
from lineal.core.request import ROW_ARGUMENTS, Request, data_label, open_rows
from lineal.core.rows import Rows
from lineal.data.memory import MemorySource
from lineal.design.binding import bind
from lineal.design.design import factor_named
from lineal.design.evaluate import Scope
from lineal.design.functions import find
from lineal.design.learning import learn
from lineal.design.python_functions import guard_python_functions
from lineal.errors import LinealError, quoted, suggestion, warn
from lineal.formula.parser import parse_expression
from lineal.formula.terms import Terms
from lineal.formula.tree import Call, Name, Node
from lineal.formula.update import update_terms

Variables = Mapping[str, Any]  # the caller's, for a fit that was made without `data`

ARGUMENTS = (*ROW_ARGUMENTS, "na_action", "contrasts", "tol", "method", "env")


def update(
    model: Model, change: str | None, data: Any, arguments: dict[str, Any], caller: Variables
) -> Model:
    for name in arguments.keys() - ARGUMENTS:
        raise LinealError(f"`lm` has no argument {quoted(name)}. {suggestion(name, ARGUMENTS)}")
    terms = model.design.terms
    if change is not None:
        terms = update_terms(terms, change)
        for caution in terms.cautions:
            warn(caution)
    if data is None and not arguments:
        return refit(model, terms, caller)
    if "env" in arguments:
        arguments["env"] = arguments["env"] or {}
    request = replace(request_for(model, terms), **arguments)
    if data is not None:
        request = replace(request, data_label=data_label(data))
        return fit_model(request, open_rows(request, data))
    given = (getattr(request, name) for name in ROW_ARGUMENTS)
    names = model.source.names
    expressions = [parse_expression(x) for x in given if isinstance(x, str) and x not in names]
    env = _environment(request, [*terms.variables, *expressions], caller)
    return fit_model(request, open_rows(replace(request, env=env), model.source))


def refit(model: Model, terms: Terms, caller: Variables) -> Model:
    return fit_model(request_for(model, terms), rows_for(model, terms, caller))


def request_for(model: Model, terms: Terms) -> Request:
    """The same arguments with another formula, less the contrasts of factors that are gone."""
    contrasts = model.request.contrasts
    if contrasts:
        factors = {model.design.terms.variables[v].text: v for v in model.design.codings}
        staying = {terms.variables[v].text for v in terms.predictors}
        contrasts = {k: v for k, v in contrasts.items() if factor_named(k, factors) in staying}
    return replace(model.request, formula=terms.text, contrasts=contrasts or None)


def rows_for(model: Model, terms: Terms, caller: Variables, state: Variables | None = None) -> Rows:
    """The fit's rows under other terms. Transforms keep what they learned, and learn `state`."""
    recipe, source = model.recipe, model.source
    scope = scope_for(
        [*terms.variables, *recipe.nodes[len(recipe.terms.variables) :]], recipe.scope
    )
    scope.state |= state or {}
    scope.from_rows.update(state or ())
    known = {node.text for node in recipe.terms.variables}
    if new := [node for node in terms.variables if node.text not in known]:
        env = {**scope.functions, **_environment(model.request, new, caller)}
        found, source = bind(new, source, env)
        scope.columns |= found.columns
        scope.constants |= found.constants
        scope.functions |= found.functions
        if scope.functions and isinstance(source, MemorySource):
            source = source.undivided()
        learn(new, source, scope)
        if scope.functions:
            guard_python_functions(new, source, scope)
    return Rows(source, replace(recipe, terms=terms, scope=scope))


def scope_for(roots: Iterable[Node], scope: Scope) -> Scope:
    """A copy of as much of `scope` as these expressions use."""
    nodes = [node for root in roots for node in root.walk()]
    names = {node.name for node in nodes if isinstance(node, Name)}
    calls = {node.function for node in nodes if isinstance(node, Call)}
    texts = {node.text for node in nodes}
    return replace(
        scope,
        columns={k: v for k, v in scope.columns.items() if k in names},
        constants={k: v for k, v in scope.constants.items() if k in names},
        functions={k: v for k, v in scope.functions.items() if k in calls},
        state={k: v for k, v in scope.state.items() if k in texts},
        from_rows=scope.from_rows & texts,
    )


def _environment(request: Request, roots: list[Node], caller: Variables) -> Variables:
    """As in `lm`, the caller's variables count only if there was no `data`."""
    if request.data_label is not None:
        return request.env
    nodes = [node for root in roots for node in root.walk()]
    values = (node.name for node in nodes if isinstance(node, Name))
    calls = (node.function for node in nodes if isinstance(node, Call) and not find(node.function))
    visible = {name: caller[name] for name in values if not callable(caller.get(name, id))}
    return {**visible, **{name: caller[name] for name in calls if name in caller}, **request.env}
