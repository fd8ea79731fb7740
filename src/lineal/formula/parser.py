"""Tokens to a tree, by precedence climbing over R's operator table."""

from __future__ import annotations

import math
from functools import lru_cache

from lineal.errors import FormulaError, LinealError, Span, quoted
from lineal.formula.bars import split_at_bars
from lineal.formula.tokens import Token, tokenize
from lineal.formula.tree import Call, Chain, Formula, Group, Literal, Name, Node, Unary
from lineal.spelling import number_text, string_text

MAX_DEPTH = 100
MAX_LENGTH = 500_000

_BINARY = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], 4),
    **dict.fromkeys(["+", "-"], 5),
    **dict.fromkeys(["*", "/"], 6),
    **dict.fromkeys(["%in%", "%%", "%/%"], 7),
    ":": 8,
    "^": 10,
}
_PREFIX = {"!": 3, "-": 9, "+": 9}
_PYTHON_WORDS = {"and": "&", "or": "|", "not": "!", "in": "%in%"}
_KEYWORDS = {"TRUE": True, "FALSE": False, "NA": None, "Inf": math.inf, "NaN": math.nan}


def parse_formula(source: str, as_in_aer: bool = False) -> Formula:
    """The tree of `response ~ terms` or `~ terms`. `as_in_aer`, a lone bar leads to instruments."""
    if not isinstance(source, str):
        raise LinealError(
            f'The formula comes first and is text, such as "y ~ x", not a {type(source).__name__}.'
        )
    return _parse_formula(source, as_in_aer)


@lru_cache(maxsize=256)
def _parse_formula(source: str, as_in_aer: bool) -> Formula:
    parser = _Parser(source)
    left = None if parser.at("~") else parser.expression()
    if parser.next.kind == "end" or parser.at("="):
        raise FormulaError("A formula needs a `~`, as in `y ~ x`.", parser.next.span)
    parser.expect("~")
    right, instruments = parser.expression(), None
    if parser.at("~"):
        parser.take()
        instruments = parser.expression()
    parser.finish()
    return split_at_bars(Span(source, 0, len(source)), left, right, instruments, as_in_aer)


@lru_cache(maxsize=256)
def parse_expression(source: str) -> Node:
    """The tree of an expression such as `1/dens^2`."""
    parser = _Parser(source)
    expression = parser.expression()
    parser.finish()
    return expression


class _Parser:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise LinealError(
                f"The formula has {len(source):,} characters; the limit is {MAX_LENGTH:,}. "
                "Write `.` for all other columns."
            )
        self.source = source
        self.tokens = tokenize(source)
        self.position = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def take(self) -> Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def at(self, symbol: str, ahead: int = 0) -> bool:
        return self.tokens[self.position + ahead][:2] == ("symbol", symbol)

    def since(self, start: Span) -> Span:
        return Span(self.source, start.start, self.tokens[self.position - 1].span.end)

    def precedence(self) -> int:
        return _BINARY.get(self.next.value, 0) if self.next.kind == "symbol" else 0

    def expect(self, symbol: str) -> None:
        if not self.at(symbol):
            raise self.unexpected()
        self.take()

    def finish(self) -> None:
        if self.next.kind != "end":
            raise self.unexpected()

    def unexpected(self) -> FormulaError:
        token = self.next
        words = (token.value, self.tokens[self.position - 1].value)
        if word := next(filter(_PYTHON_WORDS.__contains__, words), None):
            message = f"For Python's `{word}`, write `{_PYTHON_WORDS[word]}`."
        elif token.kind != "symbol":
            message = "An operator is missing here. A name with spaces goes in backticks."
        elif token.value == "=":
            message = "To compare two values, write `==`."
        elif token.value == ")":
            message = "This `)` has no `(` to close."
        else:
            message = f"A {quoted(token.value)} cannot stand here."
        return FormulaError(message, token.span)

    def close(self, opening: Token) -> None:
        if self.next.kind == "end":
            raise FormulaError("This `(` is never closed.", opening.span)
        self.expect(")")

    def expression(self, tighter_than: int = 0, depth: int = 0) -> Node:
        if depth > MAX_DEPTH:
            raise FormulaError(f"A formula may nest {MAX_DEPTH} deep at most.", self.next.span)
        left = self.operand(depth + 1)
        while (level := self.precedence()) > tighter_than:
            rest = []
            while self.precedence() == level:
                operator = self.take().value
                # Only `^` groups to the right: its operand takes in any further `^`.
                rest.append((operator, self.expression(level - (operator == "^"), depth + 1)))
            left = Chain(self.since(left.span), left, tuple(rest))
        return left

    def operand(self, depth: int) -> Node:
        token = self.take()
        if token.kind == "number":
            digits = token.value.removesuffix("L")
            value = float(int(digits, 16)) if digits[:2] in ("0x", "0X") else float(digits)
            whole = f"{value:.0f}L" if digits != token.value and value.is_integer() else None
            return Literal(token.span, value, whole or number_text(value))
        if token.kind == "string":
            return Literal(token.span, token.value, string_text(token.value))
        if token.kind == "name" and token.value in _KEYWORDS:
            return Literal(token.span, _KEYWORDS[token.value], token.value)
        if token.kind in ("name", "backticked"):
            return self.call(token, depth) if self.at("(") else Name(token.span, token.value)
        if token.value in _PREFIX:
            operand = self.expression(_PREFIX[token.value], depth)
            return Unary(self.since(token.span), token.value, operand)
        if token.value == "(":
            inner = self.expression(0, depth)
            self.close(token)
            return Group(self.since(token.span), inner)
        if self.source[: token.span.end].endswith("::"):
            message = "Leave out the package's name and the `::`, as in `ns(x, 3)`."
            raise FormulaError(message, token.span)
        raise FormulaError("A name, a number or a `(` is missing here.", token.span)

    def call(self, function: Token, depth: int) -> Call:
        opening = self.take()
        arguments: list[tuple[str | None, Node]] = []
        while not self.at(")") and self.next.kind != "end":
            if arguments:
                self.expect(",")
            keyword = None
            if self.next.kind in ("name", "backticked", "string") and self.at("=", ahead=1):
                keyword = self.take().value
                self.take()
            value = self.expression(0, depth)
            is_contrast = keyword == "contr" or (keyword is None and len(arguments) == 1)
            if function.value == "C" and is_contrast and not isinstance(value, Literal):
                value = Literal(value.span, value.text, value.text)  # `sum` is no variable here
            arguments.append((keyword, value))
        self.close(opening)
        return Call(self.since(function.span), function.value, tuple(arguments))
