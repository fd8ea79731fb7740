"""Choosing terms, for any kind of model: which may go or come, and the stepwise search."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Generic, Protocol, TypeVar

import pandas as pd

from lineal.data.rereading import rereading
from lineal.engine.screening import Tally
from lineal.errors import LinealError, listed, quoted, suggestion, warn
from lineal.estimators.model import Model
from lineal.estimators.refitting import Variables
from lineal.formula.parser import parse_formula
from lineal.formula.terms import Terms, expand
from lineal.formula.update import update_terms

DIRECTIONS = (None, "both", "backward", "forward")
_TIE = 1e-7

NamedTerm = tuple[str, ...]  # the texts of a term's variables
#: Is told each model's formula and criterion, and the changes that were weighed there, if any.
Trace = Callable[[str, float, pd.DataFrame | None], None]


def named_terms(terms: Terms) -> list[NamedTerm]:
    return [tuple(terms.variables[v].text for v in term) for term in terms.terms]


def scope_terms(model: Model, scope: Any) -> tuple[list[NamedTerm], bool]:
    """The terms of a formula, in which `.` is the model, or of labels; and if it was a formula."""
    if isinstance(scope, str) and "~" in scope:
        return named_terms(update_terms(model.design.terms, scope)), True
    labels = [scope] if isinstance(scope, str) else scope
    found = (named_terms(update_terms(model.design.terms, f"~ {label}")) for label in labels)
    return list({frozenset(term): term for terms in found for term in terms}.values()), False


def positions_in(model: Model, wanted: Sequence[NamedTerm], what: str) -> list[int]:
    terms = model.design.terms
    places = {frozenset(term): t for t, term in enumerate(named_terms(terms))}
    for term in wanted:
        if frozenset(term) not in places:
            label = ":".join(term)
            raise LinealError(
                f"{what} has {quoted(label)}, which is not a term of the model. "
                f"{suggestion(label, terms.labels)}".strip()
            )
    return [places[frozenset(term)] for term in wanted]


def droppable(terms: Sequence[NamedTerm], fixed: Sequence[NamedTerm] = ()) -> list[int]:
    """The terms that are not fixed, and not part of another."""
    sets, keep = list(map(frozenset, terms)), set(map(frozenset, fixed))
    free = {t: term for t, term in enumerate(sets) if term not in keep}
    sizes = set(map(len, sets))
    longer = {size: [term for term in free.values() if len(term) > size] for size in sizes}
    return [t for t, term in free.items() if not any(map(term.issubset, longer[len(term)]))]


def addable(terms: Sequence[NamedTerm], upper: Sequence[NamedTerm]) -> list[NamedTerm]:
    """The terms of `upper` that are absent, and have no part that is."""
    present = set(map(frozenset, terms))
    absent = {key: term for term in upper if (key := frozenset(term)) not in present}
    shorter = {size: [key for key in absent if len(key) < size] for size in set(map(len, absent))}
    return [term for key, term in absent.items() if not any(map(key.issuperset, shorter[len(key)]))]


def to_drop(model: Model, scope: object) -> list[int]:
    """The terms that `drop1` tries."""
    if scope is None:
        return droppable(named_terms(model.design.terms))
    return positions_in(model, scope_terms(model, scope)[0], "`scope`")


def to_add(model: Model, scope: object) -> list[NamedTerm]:
    """The terms that `add1` tries."""
    (terms, is_formula), own = scope_terms(model, scope), named_terms(model.design.terms)
    terms = addable(own, terms) if is_formula else [t for t in terms if addable(own, [t])]
    if not terms:
        raise LinealError('`scope` has no term that the model lacks. Write it as "~ . + z".')
    return terms


def warn_of_fewer_rows(model: Model, tally: Tally) -> None:
    new = [name for name in tally.missing_in if name not in model.tally.missing_in]
    warn(
        f"The scope has missing values in {listed(new)}, so the models are compared on the "
        f"{tally.complete:,} complete rows of the fit's {model.tally.complete:,}."
    )


def warn_of_more_rows(final: Model, compared: Tally, gone: Sequence[str]) -> None:
    if final.tally.complete > compared.complete:
        warn(
            f"The models were compared on {compared.complete:,} rows. Without {listed(gone)}, "
            f"{final.tally.complete:,} are complete, and the chosen model is fitted to those."
        )


class _Change(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def df(self) -> int: ...


M = TypeVar("M", bound=Model)
C = TypeVar("C", bound=_Change)


class Search(ABC, Generic[M, C]):
    """How one estimator weighs a term's going or coming, on rows that all the candidates share."""

    pooled: Terms  # every term under consideration
    start: M  # the first model, on those rows

    @abstractmethod
    def __init__(self, model: M, more: Sequence[NamedTerm], caller: Variables) -> None: ...
    @abstractmethod
    def unchanged(self, model: M) -> C: ...
    @abstractmethod
    def drops(self, model: M, terms: Sequence[int]) -> list[C]: ...
    @abstractmethod
    def adds(self, model: M, terms: Sequence[NamedTerm]) -> list[C]: ...
    @abstractmethod
    def criterion(self, model: M, change: C, k: float) -> float: ...
    @abstractmethod
    def table(self, model: M, changes: Sequence[C], k: float) -> pd.DataFrame: ...
    @abstractmethod
    def submodel(self, terms: Terms) -> M: ...
    @abstractmethod
    def finished(self, formula: str) -> M:
        """The chosen model, as its user would have fitted it."""

    @classmethod
    def step(
        cls,
        model: M,
        scope: object,
        direction: str | None,
        k: float,
        steps: int,
        trace: Trace | None,
        caller: Variables,
    ) -> M:
        """Make the one change that lowers the criterion most, until none does."""
        lower, upper = _limits(model, scope)
        if direction == "backward" or (direction is None and scope is None):
            upper = []
        if model.is_perfect:
            raise LinealError(
                "The fit leaves no residuals, so its AIC is minus infinity and nothing can improve "
                "it. Start from a smaller model, as in "
                f'`{model.spec.function}("y ~ 1", data).step("~ a + b")`.'
            )
        search = rereading(lambda _: cls(model, upper, caller), None)
        current, formula, previous = search.start, model.design.terms.text, math.inf
        order = [node.text for node in expand(parse_formula(formula)).variables]
        while True:
            terms, none = named_terms(current.design.terms), search.unchanged(current)
            score, moves = search.criterion(current, none, k), []
            if steps and not current.is_perfect and score < previous + _TIE:  # a refit can raise it
                moves = search._moves(current, None if direction == "forward" else lower, upper)
            idle = [move for move in moves if not move[1].df]
            options = idle[-1:] or [("", none, terms), *moves]
            scores = [search.criterion(current, change, k) for _, change, _ in options]
            if trace:
                table = None
                if moves and not idle:
                    ranked = [
                        options[i] for i in sorted(range(len(scores)), key=scores.__getitem__)
                    ]
                    table = search.table(current, [change for _, change, _ in ranked], k)
                    table = table.set_axis([sign + change.label for sign, change, _ in ranked])
                trace(formula, score, table)
            bar = min(scores) + _TIE
            best = next(new for (*_, new), x in zip(options, scores, strict=True) if x <= bar)
            if best is terms:
                return model if current is search.start else search.finished(formula)
            formula, new = _in_order(search.pooled, best, order)
            order = [node.text for node in new.variables]
            current, previous, steps = search.submodel(new), score, steps - 1

    def _moves(
        self, model: M, lower: list[NamedTerm] | None, upper: list[NamedTerm]
    ) -> list[tuple[str, C, list[NamedTerm]]]:
        """Each change that is allowed, with the terms after it. None may go if `lower` is None."""
        terms = named_terms(model.design.terms)
        going, coming = [] if lower is None else droppable(terms, lower), addable(terms, upper)
        drops = zip(going, self.drops(model, going), strict=True)
        adds = zip(coming, self.adds(model, coming), strict=True)
        return [
            *(("- ", change, terms[:t] + terms[t + 1 :]) for t, change in drops),
            *(("+ ", change, [*terms, term]) for term, change in adds if change.df),
        ]


def _limits(model: Model, scope: object) -> tuple[list[NamedTerm], list[NamedTerm]]:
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
    positions_in(model, lower, "The lower scope")
    allowed = set(map(frozenset, upper))
    outside = [":".join(term) for term in own if frozenset(term) not in allowed]
    if outside and limits.get("upper") is not None:
        raise LinealError(
            f"The upper scope must contain the model, but lacks {listed(outside)}. "
            'A `.` stands for the model, as in "~ . + z".'
        )
    return lower, upper


def _in_order(pooled: Terms, terms: list[NamedTerm], order: list[str]) -> tuple[str, Terms]:
    """The formula and terms that `update` would give, without parsing at every step.

    It spells each term in the `order` of the old formula's variables, and is then read afresh.
    """
    positions = {node.text: v for v, node in enumerate(pooled.variables)}
    before = {name: i for i, name in enumerate(order)}
    spelled = [
        sorted(term, key=lambda name: before.get(name, len(before)))
        for term in sorted(terms, key=len)
    ]
    after = {name: v for v, name in enumerate({x: 0 for term in spelled for x in term}, 1)}
    places = [0, *(positions[name] for name in after), *pooled.offsets]
    return pooled.spell(map(":".join, spelled)), replace(
        pooled,
        variables=tuple(pooled.variables[v] for v in places),
        terms=tuple(tuple(sorted(after[name] for name in term)) for term in spelled),
        offsets=tuple(range(len(after) + 1, len(places))),
    )
