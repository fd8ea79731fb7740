"""Reading a column, or a constant, as the type that a function needs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Matrix, Time, as_factor, logical
from lineal.design.levels import read_number


class UnsuitableError(Exception):
    """A function cannot take this value. The evaluator adds the place in the formula."""


class NotNumbersError(UnsuitableError):
    """Text stands where numbers are needed; `factor` lets the evaluator name the row."""

    def __init__(self, factor: Factor) -> None:
        super().__init__("This needs numbers, but is given text or a factor.")
        self.factor = factor


def numbers(value: Column) -> Array:
    """As float64, with TRUE as 1. A matrix gives a row for each of its columns."""
    if isinstance(value, Time):
        return value.numbers()
    if isinstance(value, Factor):
        if value.kind != "logical" and value.codes.max(initial=-1) >= 0:
            raise NotNumbersError(value)
        return np.where(value.codes < 0, np.nan, value.codes)
    return np.asarray(value.values if isinstance(value, Matrix) else value, dtype=np.float64)


def vector(value: Column) -> Array:
    """As one column of float64."""
    values = numbers(value)
    if values.ndim == 2 and len(values) != 1:
        raise UnsuitableError("This needs one column, but is given several.")
    return values if values.ndim == 1 else values.reshape(-1)


def shaped_like(result: Array, *inputs: Column) -> Column:
    """`result` as a matrix with its input's column names, if an input was a matrix."""
    names = next((v.names for v in inputs if isinstance(v, Matrix)), None)
    return np.asarray(result) if names is None else Matrix(result, names)


def truth(value: Column) -> Factor:
    """As TRUE, FALSE or NA."""
    if isinstance(value, Factor) and value.kind == "logical":
        return value
    values = vector(value) if isinstance(value, Matrix) else numbers(value)
    return logical(values != 0, np.isnan(values))


def categories(value: Column) -> Factor:
    return as_factor(vector(value) if isinstance(value, Matrix) else value)


def is_text(value: Column) -> bool:
    return isinstance(value, Factor) and value.kind != "logical"


def text(value: str | list[str]) -> Factor:
    """A string, or several, as a constant."""
    if isinstance(value, str):
        return Factor(np.array(0), (value,), "text")
    labels = tuple(dict.fromkeys(value))
    return Factor(
        Factor(np.arange(len(value)), tuple(value), "text").codes_among(labels), labels, "text"
    )


def parsed_numbers(factor: Factor) -> Array:
    """The numbers that the rows' labels spell; NaN for those that spell none."""
    return factor.lookup(np.array([read_number(s) for s in factor.labels], dtype=float), np.nan)


def strings(value: Column) -> list[str]:
    """A constant such as `c("a", "b")` or `1:3`, as labels."""
    factor = categories(value)
    return [factor.labels[code] for code in np.ravel(factor.codes) if code >= 0]


def constants(value: Any, argument: str) -> Array:
    """An argument such as `knots` as finite numbers. It may not vary by row."""
    known = isinstance(value, np.ndarray | Factor | Time | float | int)
    values = vector(value) if known else np.array([np.nan])
    if not all(map(math.isfinite, values.tolist())):
        raise UnsuitableError(f"`{argument}` must be fixed numbers, not a column or NA.")
    return values


def scalar(value: Any, argument: str) -> float:
    if isinstance(value, int):  # a default
        return float(value)
    values = constants(value, argument)
    if len(values) != 1:
        raise UnsuitableError(f"`{argument}` must be one number, not {len(values)}.")
    return float(values[0])


def whole_number(value: Any, argument: str, least: int = 1, most: int = 10_000) -> int:
    number = scalar(value, argument)
    if not (number.is_integer() and least <= number <= most):
        raise UnsuitableError(f"`{argument}` must be a whole number from {least} to {most:,}.")
    return int(number)


def flag(value: Any, argument: str) -> bool:
    return bool(scalar(value, argument))
