"""A tree to the model's terms, by the algebra of Wilkinson and Rogers (1973).

A term is a set of variables, and each operator makes a list of terms from two lists:

    a * b      is  a + b + a:b           (a + b)^2  is  a + b + a:b
    a / b      is  a + a:b               b %in% a   is  b:a

Repeats vanish, and terms are then ordered by how many variables they have. Within a term,
variables stand in the order in which the formula first mentions them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from lineal.caching import cached_property
from lineal.errors import FormulaError, Span, quoted
from lineal.formula.bars import SPELLINGS, effects_in
from lineal.formula.tree import (
    Call,
    Chain,
    Formula,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    spell_formula,
)

MAX_TERMS = 10_000
_MAX_PRODUCTS = 500_000

Term = tuple[int, ...]  # positions in `Terms.variables`, ascending
_Sets = dict[frozenset[int], None]  # an ordered set of terms


@dataclass(frozen=True, eq=False)
class Terms:
    """What a formula asks for. The response, if there is one, is `variables[0]`."""

    formula: Formula
    variables: tuple[Node, ...]
    terms: tuple[Term, ...]
    offsets: tuple[int, ...]
    intercept: bool
    cautions: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # those that `.` was expanded over
    #: The variables that are fixed effects. They leave the model no intercept of its own.
    effects: tuple[int, ...] = ()
    endogenous: int = 0  # how many terms, from the first, were named as instrumented
    instruments: Terms | None = None  # over the same variables, with the exogenous terms

    @property
    def has_bar(self) -> bool:
        return bool(self.effects) or self.instruments is not None

    @property
    def has_constant(self) -> bool:
        """Whether an intercept or the effects take up any constant."""
        return self.intercept or bool(self.effects)

    @property
    def response(self) -> Node | None:
        return self.formula.left

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each term as R names it."""
        return tuple(":".join(self.variables[v].text for v in term) for term in self.terms)

    @cached_property
    def predictors(self) -> tuple[int, ...]:
        """The variables that some term uses."""
        return tuple(sorted({v for term in self.terms for v in term}))

    @cached_property
    def text(self) -> str:
        """The formula as written or, if it has a `.`, with its terms spelled out."""
        if not has_dot(self.formula):
            return self.formula.text
        return self.spell(self.labels)

    def require_response(self) -> None:
        if self.response is None:
            span = self.formula.span._replace(end=0)
            raise FormulaError("A fit needs a response on the left of the `~`.", span)

    def spell(self, labels: Iterable[str]) -> str:
        """A formula like this one, but with the terms `labels`."""
        endogenous, instruments = self.labels[: self.endogenous], ""
        exogenous = [label for label in labels if label not in endogenous]
        if (given := self.instruments) is not None and endogenous:
            instruments = " + ".join(given.labels[len(self.terms) - self.endogenous :]) or "1"
        elif given is not None:
            instruments = given._sum(given.labels)
        return spell_formula(
            self.response.text if self.response else "",
            self._sum([*exogenous, *(self.variables[v].text for v in self.offsets)]),
            " + ".join(self.variables[v].text for v in self.effects),
            " + ".join(endogenous),
            instruments,
        )

    def _sum(self, labels: Sequence[str]) -> str:
        return (" + ".join(labels) or "1") + ("" if self.has_constant else " - 1")

    def has_margin(self, term: int, variable: int) -> bool:
        """Whether earlier or lower terms already span `term` without `variable`.

        If so, a factor there is coded by contrasts; if not, by one column for every level.
        """
        margin = set(self.terms[term]) - {variable}
        if not margin or any(margin.issubset(earlier) for earlier in self.terms[:term]):
            return True
        return tuple(sorted(margin)) in self.terms  # instrumented terms stand first


@lru_cache(maxsize=256)
def has_dot(formula: Formula) -> bool:
    return any(name.name == "." for name in formula.right.names)


@lru_cache(maxsize=256)
def expand(formula: Formula, columns: Sequence[str] = ()) -> Terms:
    """The terms of `formula`, where `.` stands for the `columns` that it names nowhere else."""
    algebra = _Algebra(formula, columns)
    endogenous, _ = algebra.side(formula.endogenous)
    terms, intercept = algebra.side(formula.right)
    instruments, with_intercept = algebra.side(formula.instruments, dot=terms)
    if formula.endogenous is not None:
        _check_roles(formula, algebra.variables, terms, endogenous, instruments)
        instruments, with_intercept = terms + [t for t in instruments if t not in terms], intercept
    effects = effects_in(formula.effects)
    for effect in effects:
        v = algebra.positions.get(effect.text)
        if [term for term in terms if v in term] == [(v,)]:
            raise FormulaError(
                f"{quoted(effect.text)} is on both sides of the bar, after which `lm` takes fixed "
                f"effects. Leave it out on one side. {SPELLINGS}",
                effect.span,
            )
    first = len(algebra.variables)
    found = Terms(
        formula,
        (*algebra.variables, *effects),
        (*endogenous, *terms),
        algebra.offsets,
        intercept and not effects,
        tuple(algebra.cautions),
        tuple(columns),
        tuple(range(first, first + len(effects))),
        len(endogenous),
    )
    if formula.instruments is None:
        return found
    given = replace(found, terms=tuple(instruments), intercept=with_intercept and not effects)
    return replace(found, instruments=given)


def _check_roles(
    formula: Formula,
    variables: Sequence[Node],
    exogenous: list[Term],
    endogenous: list[Term],
    instruments: list[Term],
) -> None:
    assert formula.endogenous is not None
    if not endogenous:
        raise FormulaError(f"No regressor is named here. {SPELLINGS}", formula.endogenous.span)
    for term in endogenous:
        if term in exogenous or term in instruments:
            label = ":".join(variables[v].text for v in term)
            place = "before the bar" if term in exogenous else "among its own instruments"
            raise FormulaError(
                f"{quoted(label)} is instrumented, so it cannot stand {place} too. {SPELLINGS}",
                formula.endogenous.span,
            )


class _Algebra:
    def __init__(self, formula: Formula, columns: Sequence[str]) -> None:
        self.variables: list[Node] = []
        self.positions: dict[str, int] = {}
        self.intercept = True
        self.cautions: list[str] = []
        elsewhere = [formula.left, formula.effects, formula.endogenous]
        elsewhere += [formula.instruments] if formula.endogenous else []
        taken = {name.name for part in elsewhere if part for name in part.names}
        self.has_response = formula.left is not None
        self.dot: _Sets | None = None
        self.others = [column for column in columns if column not in taken]
        self.has_columns = bool(columns)
        if formula.left is not None:
            self.variable(formula.left)

    def variable(self, node: Node) -> frozenset[int]:
        if node.text not in self.positions:
            self.positions[node.text] = len(self.variables)
            self.variables.append(node)
        return frozenset({self.positions[node.text]})

    @property
    def offsets(self) -> tuple[int, ...]:
        return tuple(
            v
            for v, node in enumerate(self.variables)
            if isinstance(node, Call) and node.function == "offset"
        )

    def side(self, node: Node | None, dot: list[Term] | None = None) -> tuple[list[Term], bool]:
        """The terms of one part of the formula in order, and whether it has an intercept."""
        if node is None:
            return [], True
        self.intercept, self.dot = True, None if dot is None else dict.fromkeys(map(frozenset, dot))
        found, offsets = self.expand(node, adding=True), self.offsets
        if self.has_response and frozenset({0}) in found:
            del found[frozenset({0})]
            self.cautions.append(
                f"The response {quoted(self.variables[0].text)} is on the right too; "
                "it is left out there."
            )
        terms = (tuple(sorted(term)) for term in found if term.isdisjoint(offsets))
        return sorted(terms, key=len), self.intercept

    def expand(self, node: Node, adding: bool) -> _Sets:
        match node:
            case Name(name=".") if self.dot is not None:
                return dict(self.dot)
            case Name(name="."):
                if not self.has_columns:
                    raise FormulaError(
                        "`.` means the other columns, so it needs `data`.", node.span
                    )
                _check_count(len(self.others), MAX_TERMS, node.span)
                return {self.variable(Name(node.span, name)): None for name in self.others}
            case Literal(value=0 | 1):
                self.intercept = bool(node.value) == adding
                return {}
            case Literal():
                raise FormulaError(
                    "A term cannot be a constant other than 0 or 1. For arithmetic, use `I()`, "
                    "as in `I(2 * x)`; for a column's name, use backticks.",
                    node.span,
                )
            case Group() | Unary(operator="+"):
                return self.expand(node.children[0], adding)
            case Unary(operator="-"):
                self.expand(node.operand, not adding)
                return {}
            case Chain(rest=(("|", _), *_)):
                raise FormulaError(
                    "lineal has no random effects. For a fixed effect of each group, write "
                    "`y ~ x | g`, with no parentheses; for a logical or, use `I(a | b)`.",
                    node.span,
                )
            case Chain(rest=(("^", exponent),)):
                return self.power(node, exponent, adding)
            case Chain() if all(op in ("+", "-", "*", "/", ":", "%in%") for op, _ in node.rest):
                return self.chain(node, adding)
        return {self.variable(node): None}

    def chain(self, node: Chain, adding: bool) -> _Sets:
        left = self.expand(node.first, adding)
        for operator, operand in node.rest:
            right = self.expand(operand, adding != (operator == "-"))
            if operator == "+":
                left |= right
            elif operator == "-":
                for term in right:
                    left.pop(term, None)
            elif operator == ":":
                left = _interact(left, right, node.span)
            elif operator == "%in%":
                left = _interact(left, [frozenset().union(*right)], node.span)
            elif left and operator == "*":
                left = left | right | _interact(left, right, node.span)
            elif left:
                left |= _interact([frozenset().union(*left)], right, node.span)
            _check_count(len(left), MAX_TERMS, node.span)
        return left

    def power(self, node: Chain, exponent: Node, adding: bool) -> _Sets:
        order = exponent.value if isinstance(exponent, Literal) else None
        if not (isinstance(order, float) and order >= 1 and order.is_integer()):
            raise FormulaError(
                "Among terms, `^` takes a whole number: the highest order of interaction. "
                f"For a power, write {quoted(f'I({node.text})')}.",
                exponent.span,
            )
        base = crossed = self.expand(node.first, adding)
        if len(base) == 1:
            self.cautions.append(
                f"In a formula, {quoted(node.text)} is just {quoted(node.first.text)}. "
                f"For a power, write {quoted(f'I({node.text})')}."
            )
        for _ in range(min(int(order), len(base)) - 1):
            crossed = _interact(base, crossed, node.span)
        return crossed


def _interact(
    left: _Sets | list[frozenset[int]], right: _Sets | list[frozenset[int]], span: Span
) -> _Sets:
    _check_count(len(left) * len(right), _MAX_PRODUCTS, span)
    products: _Sets = {}
    for a in left:
        products |= {a | b: None for b in right}
        _check_count(len(products), MAX_TERMS, span)
    return products


def _check_count(count: int, limit: int, span: Span) -> None:
    if count > limit:
        raise FormulaError(
            f"This expands to more than {MAX_TERMS:,} terms, which is the limit. "
            "Cross fewer variables, or stop at a lower order, as in `(a + b + c)^2`.",
            span,
        )
