"""Stepwise selection: make the one change that lowers the criterion most, until none does."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd

from lineal.errors import LinealError, listed, quoted, warn
from lineal.estimators.least_squares.cautions import warn_about
from lineal.estimators.least_squares.fitting import fit_linear
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.refitting import Variables, rows_for
from lineal.formula.parser import parse_formula
from lineal.formula.terms import Terms, expand
from lineal.inference.linear import single_terms
from lineal.inference.linear.pool import NamedTerm, Pool, has_gaps, named_terms
from lineal.inference.linear.single_terms import Change, criterion, scope_terms, unchanged
from lineal.solve.ladder import is_accurate

DIRECTIONS = (None, "both", "backward", "forward")
_TIE = 1e-7

#: Is told each model's formula and criterion, and the changes that were weighed there, if any.
Trace = Callable[[str, float, pd.DataFrame | None], None]


def step(
    model: LinearModel,
    scope: object,
    direction: str | None,
    k: float,
    steps: int,
    trace: Trace | None,
    caller: Variables,
) -> LinearModel:
    lower, upper = _limits(model, scope)
    if direction == "backward" or (direction is None and scope is None):
        upper = []
    if model.is_perfect:
        raise LinealError(
            "The fit leaves no residuals, so its AIC is minus infinity and nothing can improve it. "
            'Start from a smaller model, as in `lm("y ~ 1", data).step("~ a + b")`.'
        )
    pool = Pool.around(model, upper, caller)
    current = start = pool.start(model)
    formula = model.design.terms.text
    order = [node.text for node in expand(parse_formula(formula)).variables]
    previous = math.inf
    while True:
        terms, score = named_terms(current.design.terms), criterion(current, unchanged(current), k)
        moves: list[tuple[Change, list[NamedTerm]]] = []
        if steps and not current.is_perfect and score < previous + _TIE:  # recoding can raise it
            moves = _moves(pool, current, None if direction == "forward" else lower, upper)
        idle = [move for move in moves if not move[0].df]
        options = idle[-1:] or [(unchanged(current), terms), *moves]
        scores = [criterion(current, change, k) for change, _ in options]
        if trace:
            table = None if idle or not moves else _table(current, options, scores, k)
            trace(formula, score, table)
        bar = min(scores) + _TIE
        best = next(new for (_, new), value in zip(options, scores, strict=True) if value <= bar)
        if best is terms:
            return model if current is start else _finished(model, pool, formula)
        formula, new = _in_order(pool, best, order)
        order = [node.text for node in new.variables]
        current, previous, steps = pool.submodel(new), score, steps - 1


def _limits(model: LinearModel, scope: object) -> tuple[list[NamedTerm], list[NamedTerm]]:
    """The terms that must stay, and those that may be added."""
    own = named_terms(model.design.terms)
    if scope is None:
        return [], own
    limits = scope if isinstance(scope, Mapping) else {"upper": scope}
    for key in limits.keys() - {"lower", "upper"}:
        raise LinealError(f'The keys of `scope` are "lower" and "upper", not {key!r:.80}.')
    lower, upper = (
        [] if limits.get(key) is None else scope_terms(model, limits[key])[0]
        for key in ("lower", "upper")
    )
    single_terms.positions_in(model, lower, "The lower scope")
    allowed = set(map(frozenset, upper))
    outside = [":".join(term) for term in own if frozenset(term) not in allowed]
    if outside and limits.get("upper") is not None:
        raise LinealError(
            f"The upper scope must contain the model, but lacks {listed(outside)}. "
            'A `.` stands for the model, as in "~ . + z".'
        )
    return lower, upper


def _moves(
    pool: Pool, model: LinearModel, lower: list[NamedTerm] | None, upper: list[NamedTerm]
) -> list[tuple[Change, list[NamedTerm]]]:
    """Each change that is allowed, with the terms after it. Nothing may go if `lower` is None."""
    terms = named_terms(model.design.terms)
    going = [] if lower is None else single_terms.droppable(terms, lower)
    moves = [
        (change._replace(label=f"- {change.label}"), terms[:t] + terms[t + 1 :])
        for t, change in zip(going, single_terms.drops(model, going), strict=True)
    ]
    coming = single_terms.addable(terms, upper)
    for term, change in zip(coming, single_terms.adds(pool, model, coming), strict=True):
        if change.df:
            moves.append((change._replace(label=f"+ {change.label}"), [*terms, term]))
    return moves


def _table(
    model: LinearModel, options: list[tuple[Change, list[NamedTerm]]], scores: list[float], k: float
) -> pd.DataFrame:
    best_first = sorted(range(len(options)), key=scores.__getitem__)
    return single_terms.change_frame(model, [options[i][0] for i in best_first], k)


def _in_order(pool: Pool, terms: list[NamedTerm], order: list[str]) -> tuple[str, Terms]:
    """The formula and terms that `update` would give, without parsing at every step.

    It spells each term in the `order` of the old formula's variables, and is then read afresh.
    """
    pooled = pool.model.design.terms
    before = {name: i for i, name in enumerate(order)}
    spelled = [
        sorted(term, key=lambda name: before.get(name, len(before)))
        for term in sorted(terms, key=len)
    ]
    after = {name: v for v, name in enumerate({x: 0 for term in spelled for x in term}, 1)}
    places = [0, *(pool.positions[name] for name in after), *pooled.offsets]
    return pooled.spell(map(":".join, spelled)), replace(
        pooled,
        variables=tuple(pooled.variables[v] for v in places),
        terms=tuple(tuple(sorted(after[name] for name in term)) for term in spelled),
        offsets=tuple(range(len(after) + 1, len(places))),
    )


def _finished(model: LinearModel, pool: Pool, formula: str) -> LinearModel:
    """The chosen model as `lm` would fit it. That takes no pass, unless it has more rows."""
    final = pool.whole_submodel(expand(parse_formula(formula)))
    final = replace(final, spec=replace(final.spec, method=model.spec.method))
    tally, terms = final.tally, final.design.terms
    staying = {node.text for node in final.recipe.nodes}
    gone = [
        node.text
        for node in pool.model.design.terms.variables
        if node.text not in staying and has_gaps(pool.model, node)
    ]
    is_enough = final.spec.method == "auto" and (
        is_accurate(final.gram, final.solution) or not is_accurate(model.gram, model.solution)
    )
    if final.rows is None and gone:
        raise LinealError(
            f"The chosen model is {quoted(formula)}. Without {listed(gone)} more rows may be "
            "complete, which a saved fit does not hold. Fit it with `update(formula, data)`."
        )
    if final.rows is None or (is_enough and not gone):
        warn_about(final)
        return final
    final = fit_linear(final.spec, rows_for(final, terms, {}))
    if final.tally.complete > tally.complete:
        warn(
            f"The models were compared on {tally.complete:,} rows. Without {listed(gone)}, "
            f"{final.tally.complete:,} are complete, and the chosen model is fitted to those."
        )
    return final
