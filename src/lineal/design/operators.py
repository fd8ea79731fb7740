"""R's operators inside a call, with its rules for NA."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import (
    SECONDS_PER_DAY,
    Column,
    Factor,
    Matrix,
    Time,
    is_missing,
    logical,
    positions_among,
)
from lineal.design.levels import in_order, oddly_spelled, read_number
from lineal.design.values import (
    NotNumbersError,
    UnsuitableError,
    categories,
    is_text,
    numbers,
    scalar,
    shaped_like,
    strings,
    truth,
    vector,
)
from lineal.errors import quoted

MAX_SEQUENCE = 1_000_000


def _arithmetic(operation: Callable[..., Any], left: Column, right: Column) -> Column:
    return shaped_like(operation(*_comparable_numbers(left, right)), left, right)


def _shift(operation: np.ufunc, left: Column, right: Column) -> Column:
    """A sum or a difference. With a time in it, it stays one, so that its unit is not forgotten."""
    if operation is np.subtract and _is_int64(left) and _is_int64(right):
        # Exact, even for nanoseconds since 1970; halving keeps the difference in range.
        a, b = np.asarray(left), np.asarray(right)
        return np.asarray(2.0 * ((a >> 1) - (b >> 1)) + ((a & 1) - (b & 1)))
    result = _arithmetic(operation, left, right)
    times = [side for side in (left, right) if isinstance(side, Time)]
    if not times or isinstance(result, Matrix):
        return result
    in_days, moments = all(t.in_days for t in times), [t for t in times if t.kind != "span"]
    seconds = numbers(result) * (SECONDS_PER_DAY if in_days else 1)
    if len(moments) != 1:
        return Time(seconds, seconds, in_days, "span")
    ahead = moments[0].clock - moments[0].seconds  # of the local clock
    seconds = seconds - ahead if in_days else seconds
    return Time(seconds, seconds + ahead, in_days, moments[0].kind)


def _is_int64(value: Column) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == np.int64


def _comparable_numbers(left: Column, right: Column) -> tuple[Array, Array]:
    """Two times are put in one unit; one without a zone is read on the other's clock."""
    if not (isinstance(left, Time) and isinstance(right, Time)) or (left.in_days and right.in_days):
        return numbers(left), numbers(right)
    by_clock = {left.kind, right.kind} == {"naive", "zoned"}
    return (left.clock, right.clock) if by_clock else (left.seconds, right.seconds)


def _refuse_blurred(*sides: Column) -> None:
    for side in sides:
        whole = isinstance(side, np.ndarray) and side.dtype.kind in "iu"
        if whole and np.abs(numbers(side)).max(initial=0) > 2**53:
            raise UnsuitableError(
                "Whole numbers this long cannot be matched exactly. Convert them to text."
            )


def _power(base: Array, exponent: Array) -> Array:
    if exponent.ndim == 0 and exponent in (3, 4):  # several times faster than `pow`
        square = base * base
        return np.asarray(square * (base if exponent == 3 else square))
    return np.asarray(base ** (float(exponent) if exponent.ndim == 0 else exponent))


def _compare(operation: np.ufunc, left: Column, right: Column) -> Factor:
    if not (is_text(left) or is_text(right)):
        if operation in (np.equal, np.not_equal):
            _refuse_blurred(left, right)
        a, b = _comparable_numbers(left, right)
    elif isinstance(left, Time) or isinstance(right, Time):
        a, b = _clock(left), _clock(right)
    else:
        equality = operation in (np.equal, np.not_equal)
        a, b = _ranks(categories(left), categories(right), equality)
        for words, other in ((left, right), (right, left)):
            if isinstance(words, Factor) and isinstance(other, np.ndarray):
                _refuse_words(words, other, oddly_spelled(words.labels))
    if max(a.ndim, b.ndim) == 2:
        a, b = vector(a), vector(b)
    return logical(operation(a, b), np.isnan(a) | np.isnan(b))


def _refuse_words(text: Factor, values: Array, odd: str | None = None) -> None:
    """R would compare the numbers as text, and so silently find every row unequal.

    One word is enough, or the verdict would depend on which rows share a block. Only a declared
    factor, whose levels every block knows, may mix words with numbers.
    """
    words = (label for label in text.labels if label and read_number(label) is None)
    mixed = text.kind == "declared" and any(read_number(x) is not None for x in text.labels)
    odd = odd or (None if mixed else next(words, None))
    if odd and not is_missing(values).all():
        raise UnsuitableError(
            f"This compares numbers with the text {quoted(odd)}, which none can equal. "
            "Compare text with text in quotes, and numbers with numbers."
        )


def _clock(value: Column) -> Array:
    if isinstance(value, Time):
        return value.clock
    factor = categories(value)
    try:
        moments = np.array(factor.labels, dtype="datetime64[us]")
    except ValueError:
        raise UnsuitableError('Compare a date with text such as "2024-01-31".') from None
    return factor.lookup(moments.astype(float) / 1e6, np.nan)


def _ranks(left: Factor, right: Factor, equality: bool) -> tuple[Array, Array]:
    """Numbers that compare as the two sides' labels do."""
    levels = tuple(dict.fromkeys(left.labels + right.labels))
    ordered = next((side for side in (left, right) if side.ordered), None)
    if equality:
        pass
    elif ordered is not None:
        if unknown := set(levels) - set(ordered.labels):
            raise UnsuitableError(f"{quoted(min(unknown))} is not a level of this factor.")
        levels = ordered.labels
    elif left.kind == right.kind == "text":
        levels = in_order(levels, "text")
    else:
        raise NotNumbersError(left if left.kind in ("text", "declared") else right)
    a, b = (
        side.lookup(positions_among(side.labels, levels).astype(float), np.nan)
        for side in (left, right)
    )
    return a, b


def _and(left: Column, right: Column) -> Factor:
    a, b = truth(left).codes, truth(right).codes
    return logical((a == 1) & (b == 1), (a != 0) & (b != 0) & ((a < 0) | (b < 0)))


def _not(operand: Column) -> Factor:
    codes = truth(operand).codes
    return logical(codes == 0, codes < 0)


def _among(left: Column, right: Column) -> Factor:
    if isinstance(left, Time) and is_text(right):
        return logical(np.isin(left.clock, _clock(right)))
    if isinstance(left, Factor) and is_text(left):
        if isinstance(right, np.ndarray):
            _refuse_words(left, right)
        found = left.lookup(positions_among(left.labels, strings(right)) >= 0, False)
    else:
        _refuse_blurred(left)
        wanted = [read_number(s) for s in strings(right)] if is_text(right) else vector(right)
        found = pd.Series(vector(left), copy=False).isin(wanted).to_numpy()
    return logical(np.where(is_missing(left), is_missing(right).any(), found))


def sequence(start: float, end: float, step: float) -> Array:
    count = (end - start) / step + 1e-10 if step else -1
    if not 0 <= count < MAX_SEQUENCE:
        raise UnsuitableError(f"A sequence must reach its end in {MAX_SEQUENCE:,} steps.")
    return start + step * np.arange(int(count) + 1)


def _colon(left: Column, right: Column) -> Array:
    try:
        start, end = scalar(left, "a"), scalar(right, "b")
    except UnsuitableError:
        raise UnsuitableError(
            "Inside a call, `a:b` counts from one number to another. For a product, use `*`."
        ) from None
    return sequence(start, end, 1 if start <= end else -1)


BINARY: dict[str, Callable[[Column, Column], Column]] = {
    "+": partial(_shift, np.add),
    "-": partial(_shift, np.subtract),
    "*": partial(_arithmetic, np.multiply),
    "/": partial(_arithmetic, np.divide),
    "^": partial(_arithmetic, _power),
    "%%": partial(_arithmetic, np.mod),
    "%/%": partial(_arithmetic, np.floor_divide),
    "==": partial(_compare, np.equal),
    "!=": partial(_compare, np.not_equal),
    "<": partial(_compare, np.less),
    "<=": partial(_compare, np.less_equal),
    ">": partial(_compare, np.greater),
    ">=": partial(_compare, np.greater_equal),
    "&": _and,
    "|": lambda left, right: _not(_and(_not(left), _not(right))),
    "%in%": _among,
    ":": _colon,
}

UNARY: dict[str, Callable[[Column], Column]] = {
    "-": lambda operand: shaped_like(-numbers(operand), operand),
    "+": lambda operand: shaped_like(numbers(operand), operand),
    "!": _not,
}
