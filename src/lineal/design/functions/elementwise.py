"""Formula functions that learn nothing: each row's result depends on that row alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Matrix, is_missing, logical, take
from lineal.design.functions.base import Function
from lineal.design.levels import join_labels
from lineal.design.operators import MAX_SEQUENCE, sequence
from lineal.design.values import (
    UnsuitableError,
    categories,
    constants,
    flag,
    is_text,
    numbers,
    scalar,
    shaped_like,
    strings,
    text,
    truth,
    vector,
    whole_number,
)

_MATHEMATICS: dict[str, np.ufunc] = {
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "expm1": np.expm1,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sign": np.sign,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "floor": np.floor,
    "ceiling": np.ceil,
    "trunc": np.trunc,
}


def _each(operation: Callable[[Array], Array], x: Column) -> Column:
    return shaped_like(operation(numbers(x)), x)


def _log(x: Column, base: Column | None = None) -> Column:
    if base is None:
        return _each(np.log, x)
    exact = {2.0: np.log2, 10.0: np.log10}.get(
        float(vector(base)[0]) if vector(base).size == 1 else 0
    )
    return _each(exact or (lambda values: np.log(values) / np.log(numbers(base))), x)


def _round(x: Column, digits: Any = 0) -> Column:
    """To the nearer of the two neighbours as they are stored, so 0.35 gives 0.3; ties to even."""
    values, power = numbers(x), 10.0 ** whole_number(digits, "digits", -308, 308)
    below = np.floor(values * power)
    down, up = below / power, np.ceil(values * power) / power
    gap = (up - values) - (values - down)
    rounded = np.where((gap > 0) | ((gap == 0) & (below % 2 == 0)), down, up)
    return shaped_like(np.where(np.abs(below) < 1e15, rounded, values), x)


def _extreme(
    strict: np.ufunc, lenient: np.ufunc, x: Column, more: Any, na_rm: Any = False
) -> Column:
    operation = lenient if flag(na_rm, "na.rm") else strict
    return shaped_like(reduce(operation, map(numbers, more), numbers(x)), x, *more)


def _ifelse(test: Column, yes: Column, no: Column) -> Column:
    chosen = truth(test).codes
    if is_text(yes) or is_text(no):
        a, b = categories(yes), categories(no)
        labels = join_labels(a.labels, b.labels)
        codes = np.where(chosen, a.codes_among(labels), b.codes_among(labels))
        return Factor(np.where(chosen < 0, -1, codes), labels, "text")
    result = np.where(chosen < 0, np.nan, np.where(chosen, vector(yes), vector(no)))
    return truth(result) if isinstance(yes, Factor) and isinstance(no, Factor) else result


def _combine(more: list[Column]) -> Column:
    if any(map(is_text, more)):
        return text([label for value in more for label in strings(value)])
    joined = np.concatenate([np.empty(0), *map(vector, more)])
    return truth(joined) if more and all(isinstance(v, Factor) for v in more) else joined


def _seq(start: Any, to: Any, by: Any = None, length_out: Any = None) -> Array:
    first, last = scalar(start, "from"), scalar(to, "to")
    if length_out is not None:
        return np.linspace(first, last, whole_number(length_out, "length.out", 1, MAX_SEQUENCE))
    return sequence(first, last, (1 if first <= last else -1) if by is None else scalar(by, "by"))


def _rep(x: Column, times: Any = 1, length_out: Any = None, each: Any = 1) -> Column:
    values = replace(x, codes=np.ravel(x.codes)) if isinstance(x, Factor) else vector(x)
    count = len(values.codes if isinstance(values, Factor) else values)
    each, counts = (
        whole_number(each, "each", 1, MAX_SEQUENCE),
        constants(np.array(times) if isinstance(times, int) else times, "times"),
    )
    if len(counts) not in (1, count * each) or (counts < 0).any() or not count:
        raise UnsuitableError("`times` must be one count, or a count for each value.")
    length = counts.astype(int).sum() * (count * each if len(counts) == 1 else 1)
    if length_out is not None:
        length, counts = whole_number(length_out, "length.out", 1, MAX_SEQUENCE), counts[:1]
    if not 0 <= length <= MAX_SEQUENCE:
        raise UnsuitableError(f"This would give more than {MAX_SEQUENCE:,} values.")
    if len(counts) == 1:
        return take(values, np.arange(length) // each % count)
    return take(values, np.repeat(np.arange(len(counts)), counts.astype(int)) // each)


def column_bind(parts: list[tuple[str, Column]]) -> Matrix:
    """R's `cbind`, given each argument with the name that it would lend its column."""
    if not parts:
        raise UnsuitableError("`cbind` needs at least one column.")
    rows = [row for _, value in parts for row in np.atleast_2d(numbers(value))]
    names = [
        name
        for own, value in parts
        for name in (value.names if isinstance(value, Matrix) else [own])
    ]
    return Matrix(np.array(np.broadcast_arrays(*rows)), tuple(names))


FUNCTIONS = {
    **{name: Function("x", partial(_each, ufunc)) for name, ufunc in _MATHEMATICS.items()},
    "I": Function("x", lambda x: x),
    "offset": Function("x", lambda x: vector(x)),
    "log": Function("x base", _log),
    "round": Function("x digits", _round),
    "pmin": Function("x ... na.rm", partial(_extreme, np.minimum, np.fmin)),
    "pmax": Function("x ... na.rm", partial(_extreme, np.maximum, np.fmax)),
    "ifelse": Function("test yes no", _ifelse, required=3),
    "is.na": Function("x", lambda x: logical(is_missing(x))),
    "qlogis": Function("x", partial(_each, special.logit)),
    "plogis": Function("x", partial(_each, special.expit)),
    "rep": Function("x times length.out each", _rep),
    "c": Function("...", _combine),
    "seq": Function("from to by length.out", _seq, required=2),
}
