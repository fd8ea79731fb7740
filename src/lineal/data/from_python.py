"""NumPy arrays, pandas Series and Python sequences as columns."""

from __future__ import annotations

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import (
    Column,
    Factor,
    LongIntegers,
    Matrix,
    Time,
    duration,
    incomplete,
    labelled,
    logical,
)
from lineal.errors import DataError, quoted

_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


def from_python(values: Any, name: str) -> Column:
    """`values` as a column; plain numbers and categorical codes are not copied."""
    if type(values) is np.ndarray:
        return _from_numpy(values, name)
    if type(values) is pd.Categorical:
        return _from_extension(values, name)
    if isinstance(values, Matrix | LongIntegers):
        return values
    if isinstance(values, pd.DataFrame):
        if texts := [k for k, dtype in values.dtypes.items() if dtype.kind not in "biufO"]:
            raise DataError(
                f"{quoted(name)} must hold numbers, but {quoted(texts[0])} does not.", name
            )
        plain = all(isinstance(dtype, np.dtype) for dtype in values.dtypes)
        array = values.to_numpy() if plain else values.to_numpy(object, na_value=np.nan)
        return _matrix(array, tuple(map(str, values.columns)), name)
    if isinstance(values, pd.Series | pd.Index):
        values = values.values if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return _from_extension(values, name)
    if isinstance(values, np.ma.MaskedArray):
        plain = (pd.DataFrame if values.ndim == 2 else pd.Series)(np.asarray(values))
        return from_python(plain.mask(np.ma.getmaskarray(values)).to_numpy(), name)
    if not isinstance(values, np.ndarray):
        values = np.asarray(values) if hasattr(values, "__array__") else list(values)
        # NumPy would turn a list of text and NaN into text throughout.
        nested = len(values) and isinstance(values[0], list | tuple | np.ndarray)
        given, values = (
            values,
            _matrix_values(values, name) if nested else pd.Series(values).to_numpy(),
        )
        if not nested and values.dtype.kind == "f" and (np.abs(values) >= 2**53).any():
            values = np.array(given, dtype=object)  # they may be IDs beside a None
    return _from_numpy(np.asarray(values), name)


def index_values(index: pd.Index[Any]) -> list[Any]:
    """As `tolist`, which is slow for text that pandas holds in Arrow."""
    values: Any = index.values
    in_arrow = type(values) is pd.arrays.ArrowStringArray
    return list(values.__arrow_array__().to_pylist()) if in_arrow else index.tolist()


def _from_numpy(values: Array, name: str) -> Column:
    if values.ndim != 1:
        return _matrix(values, None, name)
    kind = values.dtype.kind
    if kind in "iuf":
        return values if values.dtype.isnative and values.itemsize <= 8 else values.astype(float)
    if kind == "b":
        return logical(values)
    if kind == "M":
        seconds = _seconds(values)
        return Time(seconds, seconds)
    if kind == "m":
        if np.datetime_data(values.dtype)[0] in ("Y", "M"):
            raise DataError(f"{quoted(name)} is in months or years, which vary in length.", name)
        return duration(values / np.timedelta64(1, "s"))
    return _from_objects(values.astype(object, copy=False), name)


def _from_extension(values: Any, name: str) -> Column:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = dtype.categories
        if categories.inferred_type == "string":
            labels = tuple(index_values(categories))
            return Factor(values.codes, labels, "declared", bool(dtype.ordered))
        # `pd.cut` and `pd.qcut` call their intervals ordered. R's `cut` does not, so gets dummies.
        ordered = bool(dtype.ordered) and not isinstance(categories, pd.IntervalIndex)
        return labelled(values.codes, categories.tolist(), "declared", ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        utc, clock = values.tz_convert(None), values.tz_localize(None)
        return Time(_seconds(utc.to_numpy()), _seconds(clock.to_numpy()), kind="zoned")
    if dtype.kind == "b":
        return logical(values.to_numpy(bool, na_value=False), np.asarray(values.isna()))
    if dtype.kind == "f":
        return np.asarray(values.to_numpy(float, na_value=np.nan))
    if dtype.kind in "iu":
        if not (missing := np.asarray(values.isna())).any():
            return np.asarray(values.to_numpy())
        return incomplete(values.to_numpy(f"{dtype.kind}8", na_value=0), missing)
    return _from_numpy(np.asarray(values), name)


def _from_objects(values: Array, name: str) -> Column:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        raise DataError(
            f"{quoted(name)} holds lists or the like, not single values.", name
        ) from None
    kind = pd.api.types.infer_dtype(distinct)
    factor = Factor(codes, (), "text")
    if kind == "integer" and np.abs(distinct).max() < 2**63:
        integers = factor.lookup(distinct.astype(np.int64), 0)
        return incomplete(integers, codes < 0) if codes.min() < 0 else integers
    if kind in _NUMBER_OBJECTS or (kind.startswith("mixed") and _are_numbers(distinct)):
        return factor.lookup(distinct.astype(float), np.nan)
    if kind == "boolean":
        return logical(factor.lookup(distinct.astype(bool), False), codes < 0)
    if kind in ("date", "datetime", "datetime64"):
        seconds = _seconds(pd.to_datetime(distinct, utc=True).tz_convert(None).to_numpy())
        naive = [pd.Timestamp(moment).tz_localize(None) for moment in distinct]
        clock = _seconds(pd.DatetimeIndex(naive).to_numpy())
        zoned = any(getattr(moment, "tzinfo", None) for moment in distinct)
        return Time(
            factor.lookup(seconds, np.nan),
            factor.lookup(clock, np.nan),
            kind="zoned" if zoned else "naive",
        )
    if kind == "timedelta":
        return duration(factor.lookup(pd.to_timedelta(distinct).total_seconds().to_numpy(), np.nan))
    if kind == "time":  # of day
        since_midnight = pd.to_timedelta([f"{moment:%H:%M:%S.%f}" for moment in distinct])
        return duration(factor.lookup(since_midnight.total_seconds().to_numpy(), np.nan))
    if kind == "complex":
        raise DataError(f"{quoted(name)} holds complex numbers; lineal fits real ones.", name)
    return labelled(codes, distinct.tolist(), "text", False)


def _are_numbers(values: Array) -> bool:
    """Numbers of several types, or with some held as text, as a spreadsheet's column may be."""
    texts = [value for value in values if not isinstance(value, Real | Decimal)]
    if len(texts) == len(values) or not all(isinstance(text, str) for text in texts):
        return False
    return bool(pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce").notna().all())


def _seconds(moments: Array) -> Array:
    if np.datetime_data(moments.dtype)[0] in ("Y", "M"):
        moments = moments.astype("datetime64[D]")
    return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _matrix_values(values: Any, name: str) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise DataError(f"{quoted(name)} must be a rectangle of numbers.", name) from None


def _matrix(values: Array, names: tuple[str, ...] | None, name: str) -> Matrix:
    if values.ndim != 2:
        raise DataError(f"{quoted(name)} has {values.ndim} dimensions; a column has 1 or 2.", name)
    if values.dtype.kind in "cMm":
        raise DataError(f"{quoted(name)} must hold real numbers, not {values.dtype}.", name)
    if values.dtype.kind not in "iuf":
        values = _matrix_values(values, name)
    return Matrix(values.T, names or tuple(str(j + 1) for j in range(values.shape[1])))
