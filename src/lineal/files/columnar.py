"""Parquet and Arrow files."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count, islice
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lineal.data import stated
from lineal.data.from_arrow import as_dictionary, is_text
from lineal.data.pieces import SAMPLE_ROWS
from lineal.data.settings import thread_count
from lineal.data.threads import ordered_map
from lineal.errors import DataError, quoted
from lineal.files.base import ROW_NAMES, TEXT, DataFile
from lineal.files.options import ReadOptions
from lineal.files.storage import Storage

#: Small row groups are joined until they have this many rows.
_LEAST_ROWS = 65_536
#: A row group of more rows than this is read in slices, so that memory stays bounded.
_MOST_ROWS, _SLICE_ROWS = 1 << 19, 1 << 17
_LEAST_BYTES = 1 << 20
# Older versions of Arrow write past the end of this buffer, so they read a group's column whole.
_BUFFER_BYTES = 1 << 16 if int(pa.__version__.partition(".")[0]) >= 23 else 0
_MOST_AHEAD = 4
# Arrow knows pandas' periods and intervals only once it has been given some.
pa.array(pd.PeriodIndex([], freq="D").array)


class _ColumnarFile(DataFile):
    def _take_schema(self, schema: Any) -> None:
        self._schema, self._from_pandas = schema, stated.pandas_notes(schema)
        # pandas and Dask store an index that has no name under these.
        unnamed = ("__index_level_0__", "__null_dask_index__")
        self._name_columns([ROW_NAMES if name in unnamed else name for name in schema.names])

    def _finished(self, places: list[int], columns: list[Any], n_rows: int) -> Any:
        arrays, notes = [], []
        for place, column in zip(places, columns, strict=True):
            field = self._schema.field(place)
            about = self._from_pandas.get(field.name)
            na = None if self._name_at[place] == ROW_NAMES else self.options.na
            arrays.append(stated.without(stated.as_stated(column, field, about), na or ()))
            is_plain = (is_text(field.type) and not about) or stated.is_unordered_text(field)
            notes.append({TEXT: b""} if is_plain else {})
        return self._table(places, arrays, notes, n_rows)


class _Slicer:
    """Hands out the slices of a huge row group, which can only be decoded from its start."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._columns: list[int] | None = None
        self._batches: Iterator[Any] = iter(())
        self._next = 0
        self._passed: dict[int, Any] = {}  # decoded on the way, for threads that are about to ask

    def take(self, number: int, columns: list[int], start: Callable[[], Iterator[Any]]) -> Any:
        with self._lock:
            if columns != self._columns or (number < self._next and number not in self._passed):
                self._columns, self._batches, self._next, self._passed = columns, start(), 0, {}
            while self._next <= number:
                self._passed[self._next] = next(self._batches)
                self._passed.pop(self._next - 4 * thread_count(), None)
                self._next += 1
            return self._passed.pop(number)


class _Groups(NamedTuple):
    """Whole row groups, or slice `number` of one. Some columns may be `loaded` already."""

    start: int
    n_rows: int
    groups: list[int]
    slicer: _Slicer | None = None
    number: int = 0
    loaded: Any = None


class ParquetFile(_ColumnarFile):
    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        with storage.explaining("Parquet"), storage.open_for_arrow() as file:
            self._metadata, self._too_wide = stated.parquet_metadata(file)
            reader = pq.ParquetFile(file, metadata=self._metadata, coerce_int96_timestamp_unit="us")
            self._take_schema(reader.schema_arrow)
        self.n_rows = self._metadata.num_rows
        self._sampled: list[_Groups] = []
        self._distinct: dict[str, Any] = {}
        self._leaves: dict[str, list[int]] = {}
        for leaf, path in enumerate(reader.reader.column_paths):
            self._leaves.setdefault(path[0], []).append(leaf)

    def pieces(self) -> Iterator[_Groups]:
        sampled, self._sampled = self._sampled.copy(), []
        rest = islice(self._divided(sampled[0].slicer if sampled else None), len(sampled), None)
        while sampled:
            yield sampled.pop(0)
        yield from rest

    def _divided(self, first_slicer: _Slicer | None) -> Iterator[_Groups]:
        start, n_rows = 0, 0
        groups: list[int] = []
        for group in range(self._metadata.num_row_groups):
            rows = self._metadata.row_group(group).num_rows
            if n_rows >= _LEAST_ROWS or (n_rows and rows > _MOST_ROWS):
                yield _Groups(start, n_rows, groups)
                start, n_rows, groups = start + n_rows, 0, []
            if rows <= _MOST_ROWS:
                n_rows, groups = n_rows + rows, [*groups, group]
                continue
            slicer = first_slicer if first_slicer and not start else _Slicer()
            for number, at in enumerate(range(0, rows, _SLICE_ROWS)):
                yield _Groups(start + at, min(_SLICE_ROWS, rows - at), [group], slicer, number)
            start, groups = start + rows, []
        if groups or not start:
            yield _Groups(start, n_rows, groups)

    def sample(self, names: Sequence[str]) -> Any:
        """Pages are decoded whole, so the next pass is given the piece that the rows came from.

        The other threads would be idle meanwhile, so they read the pieces that follow.
        """

        def load(piece: _Groups) -> _Groups:
            return piece._replace(loaded=self.read_piece(piece, names))

        first = list(islice(self.pieces(), min(thread_count(), _MOST_AHEAD)))
        alone = len(first) == 1 or any(piece.slicer for piece in first)
        self._sampled = sampled = [load(first[0])] if alone else list(ordered_map(load, first))
        return sampled[0].loaded.slice(0, SAMPLE_ROWS)

    def read_piece(self, piece: _Groups, names: Sequence[str]) -> Any:
        if piece.loaded is not None and set(names) <= set(piece.loaded.column_names):
            return piece.loaded.select(list(dict.fromkeys(names)))
        return super().read_piece(piece, names)

    def read_leniently(self, names: Sequence[str] | None = None) -> Any:
        return stated.with_levels(self.read(names))

    def _ordered(self, column: Any, name: str) -> Any:
        """Each piece of an ordered categorical needs all its levels, which takes a pass."""
        ordered = (self._from_pandas.get(name, {}).get("metadata") or {}).get("ordered")
        if not ordered or pa.types.is_dictionary(column.type) or pa.types.is_null(column.type):
            return column
        if name not in self._distinct:
            with self.storage.explaining("Parquet"), self.storage.open_for_arrow() as file:
                reader = pq.ParquetFile(file, pre_buffer=False)
                batches = reader.iter_batches(columns=[name], use_threads=False)
                found = [batch[0].unique() for batch in batches]
            self._distinct[name] = pa.chunked_array(found, column.type)
        return as_dictionary(column, True, self._distinct[name])

    def _read(self, piece: _Groups, places: list[int]) -> Any:
        fields = [self._schema.field(place) for place in places]
        for name in self._too_wide.intersection(field.name for field in fields):
            raise DataError(f"{quoted(name)} has 128-bit integers. Save it as Int64.", name)
        if not (places and piece.n_rows):
            empty = [pa.chunked_array([pa.nulls(0, field.type)]) for field in fields]
            return self._finished(places, empty, piece.n_rows)
        leaves = sorted({leaf for field in fields for leaf in self._leaves[field.name]})
        text = [self._leaves[field.name][0] for field in fields if is_text(field.type)]
        # Arrow cannot decode delta-encoded text straight into a dictionary.
        groups = [self._metadata.row_group(group) for group in piece.groups]
        text = [j for j in text if not any("DELTA" in str(g.column(j).encodings) for g in groups)]

        # A piece that has no others beside it can use the cores for its columns.
        alone = piece.n_rows == self.n_rows or piece.slicer is not None
        threads = alone and thread_count() > 1 and self.storage.size > _LEAST_BYTES

        # It must not refer to the piece, whose slicer keeps it: that cycle would hold the rows.
        def batches(rows: int, groups: list[int]) -> Generator[Any]:
            with self.storage.open_for_arrow() as file:
                reader = pq.ParquetReader()
                reader.open(
                    file,
                    metadata=self._metadata,
                    read_dictionary=text,
                    buffer_size=_BUFFER_BYTES,
                    pre_buffer=False,  # which would read whole columns ahead, on threads of its own
                    coerce_int96_timestamp_unit="us",  # Spark's; nanoseconds end in 2262
                )
                yield from reader.iter_batches(rows, groups, leaves, use_threads=threads)

        with self.storage.explaining("Parquet"):
            if piece.slicer is not None:
                start = partial(batches, _SLICE_ROWS, piece.groups)
                read = [piece.slicer.take(piece.number, leaves, start)]
            else:
                read = list(batches(piece.n_rows, piece.groups))
        table = pa.Table.from_batches(read)
        columns = [self._ordered(table.column(field.name), field.name) for field in fields]
        coded = [c.cast(pa.string()).dictionary_encode() if is_text(c.type) else c for c in columns]
        return self._finished(places, coded, piece.n_rows)


class _Batch(NamedTuple):
    """Record batch `number`. Those of a stream can only be read in turn, so they come `loaded`."""

    number: int
    loaded: Any = None


class ArrowFile(_ColumnarFile):
    """Arrow's file format, which is also Feather's, or its stream format."""

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        self._is_stream = not storage.first_bytes.startswith(b"ARROW1")
        self._renamed: bytes | None = None
        with self._opened() as reader:
            self._take_schema(reader.schema)

    @contextmanager
    def _opened(self, places: list[int] | None = None) -> Iterator[Any]:
        start = pa.ipc.open_stream if self._is_stream else pa.ipc.open_file
        with self.storage.explaining("Arrow"), self.storage.open_for_arrow() as file:
            options = pa.ipc.IpcReadOptions(included_fields=places, use_threads=thread_count() > 1)
            try:
                reader = start(self._renamed or file, options=options)
                stated.refuse_misread_intervals(reader.schema)
            except TypeError:
                file.seek(0)
                self._renamed = stated.hiding_intervals(file.read())
                reader = start(self._renamed, options=options)
            yield reader

    def pieces(self) -> Iterator[_Batch]:
        with self._opened() as reader:
            batches = iter(reader if self._is_stream else [None] * reader.num_record_batches)
            yield _Batch(0, next(batches, self._schema.empty_table()))
            yield from map(_Batch, count(1), batches)

    def _read(self, piece: _Batch, places: list[int]) -> Any:
        batch, kept = piece.loaded, list(range(len(self._schema)))
        if batch is None:
            kept = sorted(set(places)) or [0]
            with self._opened(kept) as reader:
                batch = reader.get_batch(piece.number)
        table = pa.table(batch)
        return self._finished(places, [table.column(kept.index(j)) for j in places], len(table))

    def row_numbers(self, piece: _Batch) -> Iterator[int]:
        return count(1 + sum(len(self._read(p, [])) for p in islice(self.pieces(), piece.number)))
