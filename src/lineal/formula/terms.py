"""A tree to the model's terms, by the algebra of Wilkinson and Rogers (1973).

A term is a set of variables, and each operator makes a list of terms from two lists:

    a * b      is  a + b + a:b           (a + b)^2  is  a + b + a:b
    a / b      is  a + a:b               b %in% a   is  b:a

Repeats vanish, and terms are then ordered by how many variables they have. Within a term,
variables stand in the order in which the formula first mentions them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from lineal.caching import cached_property
from lineal.errors import FormulaError, Span, quoted
from lineal.formula.tree import Call, Chain, Formula, Group, Literal, Name, Node, Unary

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
        """A formula with this response, intercept and offsets, and the terms `labels`."""
        right = " + ".join([*labels, *(self.variables[v].text for v in self.offsets)]) or "1"
        right += "" if self.intercept else " - 1"
        return f"{self.response.text} ~ {right}" if self.response else f"~{right}"

    def has_margin(self, term: int, variable: int) -> bool:
        """Whether earlier terms already span `term` without `variable`.

        If so, a factor there is coded by contrasts; if not, by one column for every level.
        """
        margin = set(self.terms[term]) - {variable}
        return not margin or any(margin.issubset(earlier) for earlier in self.terms[:term])


@lru_cache(maxsize=256)
def has_dot(formula: Formula) -> bool:
    return any(name.name == "." for name in formula.right.names)


@lru_cache(maxsize=256)
def expand(formula: Formula, columns: Sequence[str] = ()) -> Terms:
    """The terms of `formula`, where `.` stands for the `columns` not in the response."""
    algebra = _Algebra(formula, columns)
    found = algebra.expand(formula.right, adding=True)
    variables = tuple(algebra.variables)
    if formula.left is not None and frozenset({0}) in found:
        del found[frozenset({0})]
        algebra.cautions.append(
            f"The response {quoted(formula.left.text)} is on the right too; it is left out there."
        )
    offsets = tuple(
        i
        for i, node in enumerate(variables)
        if isinstance(node, Call) and node.function == "offset"
    )
    terms = sorted((tuple(sorted(term)) for term in found if term.isdisjoint(offsets)), key=len)
    cautions = tuple(algebra.cautions)
    return Terms(
        formula, variables, tuple(terms), offsets, algebra.intercept, cautions, tuple(columns)
    )


class _Algebra:
    def __init__(self, formula: Formula, columns: Sequence[str]) -> None:
        self.variables: list[Node] = []
        self.positions: dict[str, int] = {}
        self.intercept = True
        self.cautions: list[str] = []
        taken = {name.name for name in formula.left.names} if formula.left else set()
        self.others = [column for column in columns if column not in taken]
        self.has_columns = bool(columns)
        if formula.left is not None:
            self.variable(formula.left)

    def variable(self, node: Node) -> frozenset[int]:
        if node.text not in self.positions:
            self.positions[node.text] = len(self.variables)
            self.variables.append(node)
        return frozenset({self.positions[node.text]})

    def expand(self, node: Node, adding: bool) -> _Sets:
        match node:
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
                    "lineal has no random or absorbed effects to put after `|`. Add the group "
                    "as a factor, as in `y ~ x + factor(g)`; for a logical or, use `I(a | b)`.",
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
