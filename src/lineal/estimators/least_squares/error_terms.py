"""A formula with `Error()`, as fits on the same frames: of its terms, and of those inside."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from lineal.engine.rows import Rows
from lineal.errors import FormulaError, LinealError
from lineal.estimators.least_squares.fitting import fit_quietly
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.specification import Specification
from lineal.formula.parser import parse_formula
from lineal.formula.terms import Terms, expand, has_dot
from lineal.formula.tree import Call, Formula


class ErrorFits(NamedTuple):
    model: LinearModel
    errors: list[LinearModel]  # of none, one, two and so on of the terms inside
    labels: tuple[str, ...]  # of those terms


def error_call(formula: Formula) -> Call | None:
    calls = [x for x in formula.right.walk() if isinstance(x, Call) and x.function == "Error"]
    if len(calls) > 1:
        raise FormulaError("A formula takes one `Error()`, such as `Error(a + b)`.", calls[1].span)
    return calls[0] if calls else None


def split(formula: Formula, call: Call) -> tuple[Terms, Terms]:
    """The terms outside `Error()`, and those inside."""
    if has_dot(formula):
        raise FormulaError("With `Error()`, name the terms: `.` cannot be used.", formula.span)
    terms = expand(formula)
    terms.require_response()
    inside = [v for v, node in enumerate(terms.variables) if node is call]
    if len(call.children) != 1 or [t for t in terms.terms if set(t) & {*inside}] != [(*inside,)]:
        raise FormulaError("Add the strata as one term, as in `y ~ a + Error(block)`.", call.span)
    outside = terms.spell(label for label in terms.labels if label != call.text)
    return expand(parse_formula(outside)), expand(parse_formula(f"~ {call.children[0].text}"))


def fit_all(spec: Specification, rows: Rows, outside: Terms, inside: Terms) -> ErrorFits:
    """`rows` has the variables of both, so that a gap in any of them drops the row from both."""
    if spec.weights is not None:
        raise LinealError("`Error()` cannot be combined with `weights`.")
    whole = rows.recipe.terms
    place = {node.text: v for v, node in enumerate(whole.variables)}

    def fit(spec: Specification, own: Terms, count: int | None = None) -> LinearModel:
        terms = (sorted(place[own.variables[v].text] for v in term) for term in own.terms[:count])
        chosen = replace(whole, terms=tuple(map(tuple, terms)), intercept=outside.intercept)
        return fit_quietly(spec, Rows(rows.source, replace(rows.recipe, terms=chosen)))

    plain = replace(spec, contrasts=None)
    errors = [fit(plain, inside, count) for count in range(len(inside.terms) + 1)]
    return ErrorFits(fit(spec, outside), errors, inside.labels)
