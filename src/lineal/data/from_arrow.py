"""Arrow arrays as columns."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineal.arrays import Array
from lineal.data.columns import (
    SECONDS_PER_DAY,
    Column,
    Factor,
    Time,
    duration,
    incomplete,
    labelled,
    logical,
    take,
)
from lineal.data.from_python import from_python
from lineal.errors import DataError, quoted

_NAN = pa.scalar(np.nan)


class Categories(pa.ExtensionType):  # type: ignore[misc]
    """The plain values that Parquet keeps of a categorical. Its levels are taken to ascend."""

    def __init__(self, values: Any, ordered: bool) -> None:
        self.ordered = ordered
        super().__init__(values, "lineal.categories")

    def __arrow_ext_serialize__(self) -> bytes:
        return b"ordered" * self.ordered

    @classmethod
    def __arrow_ext_deserialize__(cls, values: Any, serialized: bytes) -> Categories:
        return cls(values, bool(serialized))

    def values_of(self, column: Any) -> Any:
        """A chunked array of this type as a plain one."""
        return pa.chunked_array([chunk.storage for chunk in column.chunks], self.storage_type)


def as_dictionary(values: Any, ordered: bool, among: Any = None) -> Any:
    """A chunked array with a level for each of its values, or each `among` others, ascending."""
    levels = (values if among is None else among).unique().drop_null().sort()
    codes = pc.index_in(values, levels).combine_chunks()
    return pa.chunked_array([pa.DictionaryArray.from_arrays(codes, levels, ordered=ordered)])


def is_text(kind: Any) -> bool:
    return bool(
        pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    )


def _is_bytes(kind: Any) -> bool:
    plain = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return bool(plain or pa.types.is_fixed_size_binary(kind))


def from_arrow(array: Any, name: str) -> Column:
    """An Array or ChunkedArray as a column; one chunk of complete numbers is not copied."""
    kind = array.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _numbers(array)
    if isinstance(array, pa.ChunkedArray):
        array = _one_chunk(array)
    if is_text(kind):
        return _factor(array.dictionary_encode(), declared=False)
    if pa.types.is_run_end_encoded(kind):
        ends = np.arange(array.offset, array.offset + len(array))
        runs = np.searchsorted(array.run_ends.to_numpy(), ends, "right")
        return take(from_arrow(array.values, name), runs)
    if isinstance(kind, Categories):
        coded = as_dictionary(pa.chunked_array([array.storage]), kind.ordered)
        factor = _factor(coded.chunk(0), declared=True)
        # Levels that are not "declared" are sorted again once all the pieces have been seen.
        numbers = pa.types.is_integer(kind.storage_type) or pa.types.is_floating(kind.storage_type)
        return replace(factor, kind="integer" if numbers else "collated")
    if _is_from_pandas(kind):  # periods and intervals
        return from_python(array.to_pandas(), name)
    if pa.types.is_dictionary(kind):
        return _factor(array, declared=True)
    if _is_bytes(kind):
        encoded = array.dictionary_encode()
        codes = encoded.indices.fill_null(-1).to_numpy()
        return labelled(codes, encoded.dictionary.to_pylist(), "text", False)
    if pa.types.is_time(kind):  # of day
        seconds = _numbers(array.cast(pa.time64("ns")).cast(pa.int64())) / 1e9
        return duration(seconds)
    if pa.types.is_boolean(kind):
        missing = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
        return logical(array.fill_null(False).to_numpy(zero_copy_only=False), missing)
    if pa.types.is_decimal(kind):
        # Through text, because Arrow's direct cast is not correctly rounded.
        return from_arrow(array.cast(pa.string()).cast(pa.float64()), name)
    if pa.types.is_interval(kind):
        parts = np.frombuffer(array.buffers()[1], "i4, i4, i8", len(array), 16 * array.offset)
        present = array.is_valid().to_numpy(zero_copy_only=False)
        if parts["f0"][present].any():
            raise DataError(f"{quoted(name)} is in months or years, which vary in length.", name)
        seconds = np.where(present, parts["f1"] * SECONDS_PER_DAY + parts["f2"] / 1e9, np.nan)
        return duration(seconds)
    if pa.types.is_null(kind):
        return np.full(len(array), np.nan)
    if pa.types.is_nested(kind):
        raise DataError(f"{quoted(name)} holds lists or records, not single values.", name)
    if isinstance(kind, pa.OpaqueType):
        message = f"{quoted(name)} has the database's own type {quoted(kind.type_name)}."
        raise DataError(f"{message} Cast it to a number or to text in the query.", name)
    column = from_python(array.to_numpy(zero_copy_only=False), name)
    if isinstance(column, Time) and (pa.types.is_date(kind) or pa.types.is_timestamp(kind)):
        return _moments(array, column.seconds, name)
    return column


def _is_from_pandas(kind: Any) -> bool:
    return bool(getattr(kind, "extension_name", "").startswith("pandas."))


def _moments(array: Any, seconds: Array, name: str) -> Time:
    """Databases write an endless date as the largest integer, which must not pass for a date."""
    bits, is_zoned = array.type.bit_width, bool(getattr(array.type, "tz", None))
    ticks = array.view(f"int{bits}").fill_null(0).to_numpy()
    clock = seconds
    if is_zoned:
        local = from_python(pc.local_timestamp(array).to_numpy(zero_copy_only=False), name)
        assert isinstance(local, Time)
        clock = local.clock
    endless = np.flatnonzero(np.abs(ticks) == 2 ** (bits - 1) - 1)
    seconds[endless] = clock[endless] = np.copysign(np.inf, ticks[endless])
    return Time(seconds, clock, kind="zoned" if is_zoned else "naive")


def _numbers(array: Any) -> Array:
    """Any copying is Arrow's: its allocator reuses pages, where NumPy's would ask for new ones."""
    if array.null_count:
        if array.type in (pa.int64(), pa.uint64()) and _passes_doubles(array):
            return incomplete(np.asarray(array.fill_null(0)), np.asarray(array.is_null()))
        array = pc.coalesce(array.cast(pa.float64(), safe=False), _NAN)
    if isinstance(array, pa.ChunkedArray):
        array = _one_chunk(array)
    return np.asarray(array.to_numpy())


def _passes_doubles(integers: Any) -> bool:
    """Whether some are too long for a floating-point number to hold."""
    return any(abs(end or 0) >= 2**53 for end in pc.min_max(integers).as_py().values())


def _one_chunk(array: Any) -> Any:
    if array.num_chunks == 1:
        return array.chunk(0)
    if pa.types.is_dictionary(array.type):
        chunks = array.chunks or [pa.nulls(0, array.type)]
        array = pa.chunked_array([_recoded(chunk) for chunk in chunks])
    return array.combine_chunks()


def _recoded(array: Any) -> Any:
    """A dictionary array that Arrow can join: int32 indices, no string views, no null values."""
    values = pa.large_string() if is_text(array.type.value_type) else array.type.value_type
    indices, dictionary = array.indices.cast(pa.int32()), array.dictionary.cast(values)
    if dictionary.null_count:
        present = dictionary.is_valid().to_numpy(zero_copy_only=False)
        indices = pa.array(present.cumsum() - 1, pa.int32(), mask=~present).take(indices)
        dictionary = dictionary.drop_null()
    return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=array.type.ordered)


def _factor(array: Any, declared: bool) -> Factor:
    if array.dictionary.null_count:
        array = _recoded(array)
    indices = array.indices
    if indices.null_count or not pa.types.is_signed_integer(indices.type):
        indices = indices.cast(pa.int32()).fill_null(-1)
    codes, levels = indices.to_numpy(), array.dictionary
    values = levels.to_pandas().tolist() if _is_from_pandas(levels.type) else levels.to_pylist()
    if not declared:
        return Factor(codes, tuple(values), "text")
    is_cut = getattr(levels.type, "extension_name", "") == "pandas.interval"  # unordered in R
    return labelled(codes, values, "declared", array.type.ordered and not is_cut)
