"""The four kinds of column: numbers (a plain array, NaN if missing), factors, times, matrices."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.errors import DataError

SECONDS_PER_DAY = 86_400.0

# "collated" is text that the user has asked to treat as a factor.
FactorKind = Literal["declared", "text", "collated", "integer", "number", "logical"]


@dataclass(slots=True)
class Factor:
    """Categories: `codes` index into `labels`, and -1 is missing.

    Each block may have labels of its own, in any order, some of them unused.
    `kind` says where they came from, which decides their final order.
    """

    codes: Array
    labels: tuple[str, ...]
    kind: FactorKind
    ordered: bool = False
    #: Those that an R file sets on it: the number of levels that they are for, and the choice.
    contrasts: tuple[int, Any] | None = None

    def lookup(self, by_label: Array, missing: float) -> Array:
        """For each row, the entry of `by_label` for its label."""
        return np.asarray(np.append(by_label, by_label.dtype.type(missing)).take(self.codes))

    def codes_among(self, levels: Sequence[str]) -> Array:
        """Each row's position in `levels`; -1 if missing or not among them."""
        if self.labels == levels:
            return self.codes
        return self.lookup(positions_among(self.labels, levels), -1)

    def codes_of_known(self, levels: Sequence[str]) -> Array:
        """As `codes_among`, for new rows. A number finds its level if only one is a float32."""
        if self.labels == levels:
            return self.codes
        places = positions_among(self.labels, levels)
        unknown = np.flatnonzero(places < 0).tolist()
        if unknown and self.kind in ("number", "declared"):
            labels = [self.labels[i] for i in unknown]
            places[unknown] = np.maximum(
                positions_among([_in_float32(label) for label in labels], levels),
                positions_among(labels, [_in_float32(level) for level in levels]),
            )
        return self.lookup(places, -1)

    def used(self) -> Array:
        """For each label, whether some row has it."""
        used = np.zeros(len(self.labels) + 1, dtype=bool)
        used[self.codes] = True
        return used[:-1]

    def without_unused(self) -> Factor:
        used = self.used()
        if used.all():
            return self
        labels = tuple(self.labels[i] for i in np.flatnonzero(used).tolist())
        return replace(self, codes=self.lookup(used.cumsum() - 1, -1), labels=labels)


@dataclass(slots=True)
class Time:
    """Moments, as seconds since 1970 in UTC and on the local `clock`; or a `span` of seconds.

    If all are whole days, they count `in_days`.
    """

    seconds: Array
    clock: Array
    in_days: bool = False
    kind: Literal["naive", "zoned", "span"] = "naive"

    def numbers(self) -> Array:
        return self.clock / SECONDS_PER_DAY if self.in_days else self.seconds

    def has_time_of_day(self) -> bool:
        """Whether the local clock ever shows anything but midnight."""
        with np.errstate(invalid="ignore"):  # an endless date has no time of day
            return bool((self.clock % SECONDS_PER_DAY > 0).any())

    def datetimes(self) -> Array:
        """What the local clock showed, to the microsecond; NaT where missing."""
        with np.errstate(invalid="ignore"):
            moments = np.round(self.clock * 1e6).astype(np.int64).view("datetime64[us]")
        return np.where(np.isnan(self.clock), np.datetime64("NaT", "us"), moments)


@dataclass(slots=True)
class Matrix:
    """Several columns of numbers under one name. `values` has a row for each of `names`."""

    values: Array
    names: tuple[str, ...]

    def __len__(self) -> int:
        return int(self.values.shape[-1])


class LongIntegers(np.ndarray[Any, Any]):
    """Floats, for the sake of NaN, that remember whole numbers too long for them, such as IDs.

    Picking, copying and joining rows keep `exact`. Arithmetic gives plain floats.
    """

    exact: Array | None = None

    def _with(self, exact: Array | None) -> LongIntegers:
        self.exact = exact
        return self

    def __getitem__(self, rows: Any) -> Any:
        picked: Any = super().__getitem__(rows)
        keeps = self.exact is not None and isinstance(picked, LongIntegers)
        return picked._with(self.exact[rows]) if keeps and self.exact is not None else picked

    def take(self, rows: Any, *_: Any, **__: Any) -> Any:
        return self[rows]

    def copy(self, *_: Any, **__: Any) -> Any:
        return self[np.arange(len(self))]

    __deepcopy__ = copy

    def __reduce__(self) -> Any:
        plain = np.asarray(self)
        return (
            (np.array, (plain,))
            if self.exact is None
            else (incomplete, (self.exact, np.isnan(plain)))
        )

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        result = super().__array_function__(function, types, arguments, options)
        if function is np.concatenate and result.ndim == 1:
            parts = [_exact(part) for part in arguments[0]]
            if len({part.dtype for part in parts}) == 1 and parts[0].dtype.kind in "iu":
                return incomplete(np.concatenate(parts), np.isnan(result))
        return result


def _exact(column: Array) -> Array:
    """The whole numbers behind a column, where it has them."""
    if isinstance(column, LongIntegers) and column.exact is not None:
        return column.exact
    return np.zeros(len(column), np.int64) if np.isnan(column).all() else np.asarray(column)


def incomplete(integers: Array, missing: Array) -> Array:
    """Whole numbers with gaps, as a column. Those that are `missing` must be 0."""
    floats = np.where(missing, np.nan, integers)
    if max(int(integers.max(initial=0)), -int(integers.min(initial=0))) < 2**53:
        return floats
    return floats.view(LongIntegers)._with(integers)


def distinct_numbers(column: Array) -> tuple[Array, Array]:
    """Each row's code, or -1 if it is missing, and the values that the codes stand for."""
    if isinstance(column, LongIntegers) and column.exact is not None:
        codes, values = pd.arrays.IntegerArray(column.exact, np.isnan(column)).factorize()
        return codes, np.asarray(values, dtype=column.exact.dtype)
    return pd.factorize(np.asarray(column))


Column = Array | Factor | Time | Matrix


def duration(seconds: Array) -> Time:
    return Time(seconds, seconds, kind="span")


def logical(truth: Array, missing: Array | None = None) -> Factor:
    """Booleans as the factor that R makes of them."""
    codes = np.asarray(truth, dtype=bool).view(np.int8)
    if missing is not None and missing.any():
        codes = np.where(missing, np.int8(-1), codes)
    return Factor(codes, ("FALSE", "TRUE"), "logical")


def is_missing(column: Column) -> Array:
    if isinstance(column, Factor):
        return column.codes < 0
    if isinstance(column, Matrix):
        return np.asarray(np.isnan(column.values).any(axis=0))
    return np.asarray(np.isnan(column.seconds if isinstance(column, Time) else column))


def take(column: Column, rows: slice | Array) -> Column:
    """Some rows of a column; a view, if they are a slice."""

    def pick(values: Array) -> Array:
        if isinstance(rows, slice) or not values.flags.c_contiguous:
            return values[..., rows]
        return values.take(rows, axis=-1)

    if isinstance(column, np.ndarray):
        return pick(column)
    if isinstance(column, Factor):
        return Factor(
            pick(column.codes), column.labels, column.kind, column.ordered, column.contrasts
        )
    if isinstance(column, Matrix):
        return Matrix(pick(column.values), column.names)
    return Time(pick(column.seconds), pick(column.clock), column.in_days, column.kind)


def concatenate(parts: Sequence[Any]) -> Column:
    """Columns of one kind, end to end. The first one's labels come first."""
    first = parts[0]
    if isinstance(first, Factor):
        labels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
        codes = np.concatenate([part.codes_among(labels) for part in parts])
        return replace(first, codes=codes, labels=labels)
    if isinstance(first, Time):
        seconds = np.concatenate([part.seconds for part in parts])
        return replace(first, seconds=seconds, clock=np.concatenate([part.clock for part in parts]))
    if isinstance(first, Matrix):
        return Matrix(np.hstack([part.values for part in parts]), first.names)
    return np.concatenate(parts)


def positions_among(labels: Sequence[str], levels: Sequence[str]) -> Array:
    """Each label's position in `levels`, or -1."""
    place = {level: i for i, level in enumerate(levels)}
    return np.array([place.get(label, -1) for label in labels], dtype=np.int32)


def _in_float32(label: str) -> str:
    """The label that a fraction would have, had it been stored in 32 bits."""
    with suppress(ValueError):
        if "." in label and abs(number := float(label)) < 2**23:
            return label_text(float(np.float32(number)))
    return label


def label_text(value: object) -> str:
    """A value as a label. Equal numbers get one label whatever their type: 8 and 8.0 are "8"."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else f"{value:.15g}"
    return str(value).removesuffix(" 00:00:00")


def labelled(codes: Array, values: Sequence[object], kind: FactorKind, ordered: bool) -> Factor:
    """A factor whose codes index `values`. Values that are spelled alike become one label."""
    factor = Factor(codes, tuple(map(label_text, values)), kind, ordered)
    distinct = tuple(dict.fromkeys(factor.labels))
    if len(distinct) == len(factor.labels):
        return factor
    return replace(factor, codes=factor.codes_among(distinct), labels=distinct)


def as_factor(column: Array | Factor | Time) -> Factor:
    """A label for each distinct value."""
    if isinstance(column, Factor):
        return column
    if isinstance(column, Time):
        codes, seconds = pd.factorize(column.clock)
        if column.kind == "span":
            return as_factor(column.numbers())
        return labelled(codes, list(pd.to_datetime(seconds, unit="s")), "text", False)
    column = np.atleast_1d(column)
    whole = column.dtype.kind in "iu"
    if whole and len(column):
        # Integers in a short range are their own codes, which saves hashing them.
        low, high = int(column.min()), int(column.max())
        if high - low < len(column):
            codes = np.subtract(column, column.dtype.type(low), dtype=np.intp, casting="unsafe")
            return Factor(codes, _integer_labels(low, high), "integer")
    codes, values = distinct_numbers(column)
    whole = values.dtype.kind in "iu"
    if not whole and (blurred := values[(np.abs(values) > 2**53) & (np.abs(values) < 2**64)]).size:
        raise DataError(
            f"IDs as long as {blurred[0]:.0f} lose their last digits as floating-point numbers, "
            'which they become beside a missing value. Convert the column to text, or "Int64".',
            value=float(blurred[0]),
        )
    return labelled(codes, values.tolist(), "integer" if whole else "number", False)


@lru_cache(maxsize=8)
def _integer_labels(low: int, high: int) -> tuple[str, ...]:
    return tuple(map(str, range(low, high + 1)))
