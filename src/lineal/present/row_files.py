"""Results by row as a Parquet or CSV file, written a block at a time."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.data.columns import Column, Factor, LongIntegers, Matrix, Time
from lineal.errors import LinealError, quoted
from lineal.files.atomic import written_whole
from lineal.inference.row_tables import RowTable
from lineal.inference.tidy import dotted
from lineal.present.escape import spreadsheet

_GROUP_BYTES = 16 * 2**20


class _TooNarrowError(Exception):
    """A column that began as whole numbers or as dates has a fraction further on."""


def write_rows(
    path: Any,
    tables: Callable[[], Iterator[RowTable]],
    names: Sequence[str],
    inputs: Sequence[str] | None,
) -> int:
    """Write `tables()` to a path or, as CSV, to a binary file. `inputs` must survive."""
    if hasattr(path, "write"):
        if isinstance(path, io.TextIOBase):
            raise LinealError('The file must be open in binary mode, as with `open(name, "wb")`.')
        try:
            return _write_csv(path, tables(), names)
        except BrokenPipeError:  # the reader has had enough, as `head` does
            raise
        except OSError as error:
            raise LinealError(f"Cannot write the rows: {error.strerror or error}.") from error
    with written_whole(path, inputs, table=True) as draft:
        if draft.suffix.lower() == ".csv":
            with draft.open("wb") as file:
                return _write_csv(file, tables(), names)
        if draft.suffix.lower() not in (".parquet", ".pq"):
            raise LinealError(f"{quoted(path)} must end in .parquet or .csv.")
        widened: set[str] = set()
        while True:
            try:
                return _write_parquet(draft, tables(), names, widened)
            except _TooNarrowError as error:
                widened.add(error.args[0])


def _write_csv(file: IO[bytes], tables: Iterable[RowTable], names: Sequence[str]) -> int:
    from pyarrow import csv

    rows = 0
    for number, table in enumerate(tables):
        arrow = _as_arrow(table, names, spreadsheet, set())
        csv.write_csv(arrow, file, csv.WriteOptions(include_header=not number, batch_size=8192))
        rows += arrow.num_rows
    return rows


def _write_parquet(
    path: Path, tables: Iterable[RowTable], names: Sequence[str], widened: set[str]
) -> int:
    from pyarrow import parquet

    groups = _grouped(_as_arrow(table, names, str, widened) for table in tables)
    first, rows = next(groups), 0
    text = [field.name for field in first[0].schema if field.type == pa.string()]
    # Results in full precision do not compress, so trying only costs time.
    packing = dict.fromkeys(first[0].column_names[: -len(names) or None], "snappy")
    with parquet.ParquetWriter(
        path, first[0].schema, use_dictionary=text, compression=packing
    ) as writer:
        for group in chain([first], groups):
            table = pa.concat_tables(_cast(table, writer.schema) for table in group)
            writer.write_table(table)
            rows += table.num_rows
    return rows


def _grouped(tables: Iterable[Any]) -> Iterator[list[Any]]:
    """Blocks in row groups. Empty ones, whose types are unreliable, are a last resort."""
    group, size, empty = [], 0, []
    given = False
    for table in tables:
        if not table.num_rows:
            empty = [table]
            continue
        group.append(table)
        size += table.nbytes
        if size >= _GROUP_BYTES:
            yield group
            group, size, given = [], 0, True
    if group or not given:
        yield group or empty


def _cast(table: Any, schema: Any) -> Any:
    for field, wanted in zip(table.schema, schema, strict=True):
        narrow = pa.types.is_integer(wanted.type) or pa.types.is_date(wanted.type)
        if narrow and field.type != wanted.type:
            raise _TooNarrowError(field.name)
    return table.cast(schema, safe=False)


def _as_arrow(
    table: RowTable, names: Sequence[str], escape: Callable[[str], str], widened: set[str]
) -> Any:
    """The input's columns keep their names; one of ours that would clash gets a dot before it."""
    row, *headings = dotted(["row", *names], table.kept)
    kept = [_array(name, column, escape, name in widened) for name, column in table.kept.items()]
    values = [pa.array(each, from_pandas=True) for each in table.values]
    labels = _labels(table.labels, escape)
    labels = labels.cast(pa.float64()) if row in widened else labels
    return pa.table(
        [labels, *kept, *values], names=list(map(escape, [row, *table.kept, *headings]))
    )


def _labels(index: pd.Index[Any], escape: Callable[[str], str]) -> Any:
    if index.dtype.kind in "iufM":
        return pa.array(index)
    return pa.array([escape(str(label)) for label in index], pa.string())


def _array(name: str, column: Column, escape: Callable[[str], str], widened: bool) -> Any:
    if isinstance(column, Factor):
        codes = pa.array(column.codes, mask=column.codes < 0)
        if column.kind == "logical":
            return codes.cast(pa.bool_())
        return pa.array(list(map(escape, column.labels)), pa.string()).take(codes)
    if isinstance(column, Time) and column.kind == "span":
        return pa.array(column.seconds, from_pandas=True)
    if isinstance(column, Time):
        missing = np.isnan(column.clock)
        moments = column.datetimes()
        dates = not (widened or column.has_time_of_day())
        return pa.array(moments.astype("datetime64[D]") if dates else moments, mask=missing)
    if isinstance(column, Matrix):
        raise LinealError("A matrix cannot be kept as a column of a file.")
    if isinstance(column, LongIntegers) and column.exact is not None and not widened:
        return pa.array(column.exact, mask=np.isnan(column))
    if column.dtype.kind in "iu" and column.itemsize < 8:
        column = column.astype(np.int64)
    # Whole numbers are held as floats beside a missing value, and those have 53 bits.
    if (widened or np.isnan(column).any()) and (
        (abs(column) > 2**53) & (abs(column) < 2.0**64)
    ).any():
        raise LinealError(
            f"{quoted(name)} has missing values and numbers of 16 digits or more, which would "
            "lose some. To keep it, read it as text."
        )
    array = pa.array(column, from_pandas=True)
    return array.cast(pa.float64(), safe=False) if widened else array
