"""What is said of a column beside its Arrow type: by pandas, polars, value labels and `na`."""

from __future__ import annotations

import base64
import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.columns import label_text
from lineal.data.from_arrow import Categories, as_dictionary, is_text

_HIDDEN_INTERVAL = b"hidden.interval"
_INT, _FIXED_BYTES = 2, 15


def hiding_intervals(contents: bytes) -> bytes:
    """Arrow cannot open a file with a column from `pandas.cut` unless its type has another name."""
    return contents.replace(b"pandas.interval\0", _HIDDEN_INTERVAL + b"\0")


def refuse_misread_intervals(schema: Any) -> None:
    """Arrow 18 opens such a file, but takes the codes for intervals. Fail as later versions do."""
    for field in schema:
        if getattr(field.type, "extension_name", "") == "pandas.interval":
            about = pandas_notes(schema).get(field.name, {})
            if about.get("pandas_type") == "categorical":
                raise TypeError(field.name)


def parquet_metadata(file: Any) -> tuple[Any, set[str]]:
    """A Parquet file's metadata, and its columns of polars' Int128.

    Arrow refuses a whole file for one of those, so they are restated as 16 bytes each.
    """
    import pyarrow.parquet as pq

    with suppress(pa.ArrowNotImplementedError):
        return pq.read_metadata(file), set()
    file.seek(-8, 2)
    file.seek(-8 - int.from_bytes(file.read(4), "little"), 2)
    before, key, after = file.read().partition(b"ARROW:schema")
    coded = re.findall(rb"/////[\w+/]+=*", after)[0]
    schema = bytearray(base64.b64decode(coded))

    # The schema is a flatbuffer: see Schema.fbs in Arrow's format, which numbers the slots.
    def number(at: int, size: int = 4) -> int:
        return int.from_bytes(schema[at : at + size], "little", signed=True)

    def slot(pointer: int, k: int) -> int:
        table = pointer + number(pointer)
        return table + number(table - number(table) + 4 + 2 * k, 2)

    fields, names = slot(slot(8, 2), 1), set()
    fields += number(fields)
    for field in range(fields + 4, fields + 4 + 4 * number(fields), 4):
        if (
            schema[kind := slot(field, 2)] == _INT
            and number(bits := slot(slot(field, 3), 0)) == 128
        ):
            schema[kind], schema[bits] = _FIXED_BYTES, 16
            name = slot(field, 0) + number(slot(field, 0))
            names.add(schema[name + 4 : name + 4 + number(name)].decode())
    footer = before + key + after.replace(coded, base64.b64encode(schema))
    return pq.read_metadata(pa.BufferReader(b"PAR1" + footer)), names


def pandas_notes(schema: Any) -> dict[str, dict[str, Any]]:
    """What pandas wrote of each column whose type Parquet does not keep."""
    return {
        about.get("field_name", about["name"]): about
        for about in (schema.pandas_metadata or {}).get("columns", ())
        if about["pandas_type"] == "categorical" or str(about["numpy_type"]).startswith("period[")
    }


def as_stated(column: Any, field: Any, about: dict[str, Any] | None = None) -> Any:
    """A chunked array in the type that its `field`, and pandas' note `about` it, state."""
    kind, notes = column.type, field.metadata or {}
    if pa.types.is_run_end_encoded(kind):
        return pc.run_end_decode(column)
    if notes.get(b"ARROW:extension:name") == _HIDDEN_INTERVAL:
        return _intervals(column, json.loads(notes[b"ARROW:extension:metadata"])["closed"])
    if pa.types.is_dictionary(kind):
        is_enum = any(key.startswith(b"_PL_ENUM") for key in notes)
        return _enum(column, notes.get(b"_PL_ENUM_VALUES2", b"")) if is_enum else column
    if about is None or isinstance(kind, pa.BaseExtensionType) or pa.types.is_null(kind):
        return column
    if about["pandas_type"] == "categorical":
        ordered = bool((about["metadata"] or {}).get("ordered"))
        return Categories(kind, ordered).wrap_array(column)
    periods = pa.array(pd.array([], dtype=about["numpy_type"])).type
    return periods.wrap_array(column) if kind == periods.storage_type else column


def is_unordered_text(field: Any) -> bool:
    """A polars Categorical has no order of its own, so it sorts as text does."""
    return any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or ())


def table_as_stated(table: Any, notes: dict[str, dict[str, Any]] | None = None) -> Any:
    """`as_stated` for each column. `notes` are those of `pandas_notes`."""
    for j, field in enumerate(table.schema):
        about = notes.get(field.name) if notes else None
        if about or field.metadata:
            column = as_stated(table.column(j), field, about)
            if is_unordered_text(field) and pa.types.is_dictionary(column.type):
                column = _enum(column, b"").cast(pa.large_string())
            table = table.set_column(j, field.name, column)
    return table


def with_levels(table: Any) -> Any:
    """A whole table, with each column of `Categories` as a dictionary."""
    for j, (name, kind) in enumerate(zip(table.column_names, table.schema.types, strict=True)):
        if isinstance(kind, Categories):
            table = table.set_column(j, name, as_dictionary(kind.values_of(table[j]), kind.ordered))
    return table


def with_labels(column: Any, labels: dict[Any, str] | None) -> tuple[Any, dict[Any, str]]:
    """A factor in the order of its codes, if all have labels; else as it is, with those it has."""
    if not labels:
        return column, {}
    coded = as_dictionary(column, False).chunk(0)
    named = {code: labels[code] for code in coded.dictionary.to_pylist() if code in labels}
    if not named or len(named) < len(coded.dictionary):
        return column, named
    uses = Counter(named.values())
    levels = [s if uses[s] == 1 else f"{s} ({label_text(code)})" for code, s in named.items()]
    return pa.DictionaryArray.from_arrays(coded.indices, levels), {}


def _enum(column: Any, packed: bytes) -> Any:
    """polars marks every Enum as ordered, which must not bring polynomial contrasts.

    It keeps the levels apart, `packed` as `1;a2;bc`.
    """
    column = column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    levels = []
    while packed:
        length, _, packed = packed.partition(b";")
        levels.append(packed[: int(length)].decode())
        packed = packed[int(length) :]
    return _among(column, pa.array(levels, pa.large_string())) if levels else column


def _intervals(column: Any, closed: Any) -> Any:
    """Pairs of ends as labels such as `(0, 5]`."""
    if not (pa.types.is_dictionary(column.type) and column.num_chunks):
        return column
    ends = column.chunk(0).dictionary.to_pylist()
    levels = [str(pd.Interval(pair["left"], pair["right"], closed)) for pair in ends]
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(c.indices, levels) for c in column.chunks]
    )


def _among(column: Any, levels: Any) -> Any:
    """A dictionary column with just these levels. Its other values become missing."""
    kind = pa.dictionary(pa.int32(), levels.type, column.type.ordered)
    codes = (pc.index_in(chunk.dictionary, levels).take(chunk.indices) for chunk in column.chunks)
    chunks = [pa.DictionaryArray.from_arrays(c, levels, ordered=kind.ordered) for c in codes]
    return pa.chunked_array(chunks, kind)


def without(column: Any, spellings: Sequence[str]) -> Any:
    """A chunked array in which each value that one of the `spellings` stands for is missing."""
    kind = column.type
    if not spellings or pa.types.is_boolean(kind):
        return column
    if isinstance(kind, Categories):
        return kind.wrap_array(without(kind.values_of(column), spellings))
    if isinstance(kind, pa.BaseExtensionType):
        return column
    if pa.types.is_dictionary(kind):
        levels = pa.chunked_array([chunk.dictionary for chunk in column.chunks], kind.value_type)
        kept = without(levels, spellings)
        return column if kept is levels else _among(column, kept.drop_null().unique())
    kind = pa.large_string() if is_text(kind) else pa.float32() if kind == pa.float16() else kind
    codes = []
    for spelling in spellings:
        with suppress(pa.ArrowException):  # it is no value of this type
            whole = spelling.removesuffix(".0") if pa.types.is_integer(kind) else spelling
            codes.append(pa.array([whole]).cast(kind))
    if not codes:
        return column
    column = column.cast(kind)
    return pc.if_else(pc.is_in(column, pa.concat_arrays(codes)), pa.scalar(None, kind), column)
