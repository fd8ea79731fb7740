"""Tables in memory (pandas, polars, Arrow, a dict of arrays) as a source, without copying them."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Matrix, take
from lineal.data.edits import COPIES_ON_WRITE, private, same_values
from lineal.data.from_arrow import from_arrow
from lineal.data.from_python import from_python, index_values
from lineal.data.settings import SETTINGS
from lineal.data.source import BLOCK_ROWS, Block, Source, moved_rows
from lineal.data.threads import ordered_map, quietly
from lineal.errors import DataError, LinealError, quoted

T = TypeVar("T")
_Reader = Callable[[slice | Array], Column]

SMALL_ROWS, _SMALL_VALUES = 20_000, 2**19
_SAMPLE_RUNS, _RUN_ROWS = 8, 16


def library_of(value: object) -> str:
    """The package that a value's type comes from, found without importing any."""
    return type(value).__module__.partition(".")[0]


class MemorySource(Source):
    """`table[key]` is a column. `extra` holds further columns that were passed on their own."""

    #: Takes a new snapshot of the user's table, if they can change it.
    reopen: Callable[[], MemorySource] | None = None
    #: The columns read so far, if the table is a frame that the user can still write to.
    copies: dict[str, Any] | None = None

    def __init__(
        self,
        table: Any,
        names: Sequence[Any],
        n_rows: int,
        index: pd.Index[Any] | None = None,
        keys: Sequence[Any] | None = None,
    ) -> None:
        self.table = table
        self.extra: dict[str, Any] = {}
        #: For loose arrays, what shows whether one has changed by the time that it is first read.
        self.probes: dict[str, bytes | None] = {}
        self.names = tuple(map(str, names))
        self.n_rows: int = n_rows
        self.index = index
        self.is_small = n_rows <= SMALL_ROWS and SETTINGS.get().block_rows is None
        self.in_one_block = self.is_small
        self._keys = dict(zip(self.names, keys or names, strict=True))
        self._readers: dict[str, _Reader] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"reopen": None}

    def _copy(self) -> MemorySource:
        source = copy.copy(self)
        source.reopen = self.reopen
        return source

    def now(self, names: Sequence[str] | None) -> Source:
        if self.reopen is None:
            return self
        fresh = self.reopen()
        known = {*self.names, *fresh.names}
        own = known if names is None else known.intersection(names)
        if not self._has_rows_of(fresh):
            return fresh
        if all(self._agrees(fresh, name) for name in own):
            return self
        return fresh.with_columns({k: v for k, v in self.extra.items() if k not in fresh.names})

    def with_current(self, names: Sequence[str], anchors: Sequence[str]) -> MemorySource:
        if self.reopen is None or not names:
            return self
        fresh = self.reopen()
        edited = [name for name in names if name in fresh.names and not self._agrees(fresh, name)]
        if not edited:
            return self
        if not self._has_rows_of(fresh):  # sorted in place, or some rows dropped
            if not (isinstance(fresh.table, pd.DataFrame) and fresh.table.index.is_unique):
                raise moved_rows(edited[0])
            rows = fresh.table.index.get_indexer(self.table.index)
            if not self.table.index.is_unique or rows.min(initial=0) < 0:
                if all(name in self.names for name in edited) and self._holds(fresh, edited):
                    return self
                raise moved_rows(edited[0])
            fresh = from_table(fresh.table.take(rows))
        if not all(self._agrees(fresh, name) for name in anchors if name in self.names):
            raise moved_rows(edited[0])
        return self.with_columns({name: private(fresh._values(name)) for name in edited})

    def _holds(self, fewer: MemorySource, names: Sequence[str]) -> bool:
        """Whether this frame has all of the other's rows, with the same values for `names`."""
        index = self.table.index
        if not index.is_unique or (rows := index.get_indexer(fewer.index)).min(initial=0) < 0:
            return False
        kept = from_table(self.table.take(rows))
        return all(kept._agrees(fewer, name) for name in names)

    def _has_rows_of(self, other: MemorySource) -> bool:
        if self.index is None or other.index is None:
            return self.n_rows == other.n_rows
        return self.index.equals(other.index)

    def _agrees(self, other: MemorySource, name: str) -> bool:
        if name not in other.names or (name not in self.names and name not in self.extra):
            return False
        if name not in self.extra and self.probes.get(name) != other.probes.get(name):
            return False
        return same_values(self._values(name), other._values(name))

    def with_columns(self, columns: Mapping[str, Any]) -> MemorySource:
        """This table and further columns, which hide any of the same name."""
        source = self._copy()
        source.extra = self.extra | {
            name: self._aligned(values, name) for name, values in columns.items()
        }
        source._readers = {k: v for k, v in self._readers.items() if k not in columns}
        return source

    def without(self, names: Collection[str]) -> MemorySource:
        """This table, less any of these that were passed beside it."""
        source = self._copy()
        gone = self.extra.keys() & set(names) - set(self.names)
        source.extra = {k: v for k, v in self.extra.items() if k not in gone}
        source._readers = {k: v for k, v in self._readers.items() if k not in gone}
        return source

    def for_columns(self, count: int) -> MemorySource:
        """This table, but no longer small if so many of its columns would be much to copy."""
        if not self.is_small or self.n_rows * count <= _SMALL_VALUES:
            return self
        source = self._copy()
        source.is_small = source.in_one_block = False
        return source

    def undivided(self) -> MemorySource:
        """This table as a single block, for functions that must see whole columns."""
        source = self._copy()
        source.in_one_block = True
        return source

    def sample(self, names: Sequence[str]) -> Block:
        if self.in_one_block or self.n_rows <= _SAMPLE_RUNS * _RUN_ROWS:
            return self._block(names, range(self.n_rows))
        starts = np.arange(_SAMPLE_RUNS) * (self.n_rows - _RUN_ROWS) // (_SAMPLE_RUNS - 1)
        return self._block(names, np.add.outer(starts, np.arange(_RUN_ROWS)).ravel())

    def map(
        self, task: Callable[[Block], T], names: Sequence[str], block_rows: int = BLOCK_ROWS
    ) -> Iterator[T]:
        rows = range(self.n_rows)
        size = SETTINGS.get().block_rows or block_rows
        if self.in_one_block or self.n_rows <= size:
            return iter([quietly(task, self._block(names, rows))])
        for name in names:
            self._reader(name)
        return ordered_map(lambda at: task(self._block(names, rows[at : at + size])), rows[::size])

    def _block(self, names: Sequence[str], positions: range | Array) -> Block:
        rows = slice(positions.start, positions.stop) if isinstance(positions, range) else positions
        return Block({name: self._reader(name)(rows) for name in names}, positions, self.index)

    def _reader(self, name: str) -> _Reader:
        if name not in self._readers:
            self._readers[name] = self._open(name)
        return self._readers[name]

    def _values(self, name: str) -> Any:
        """A column as the user gave it."""
        if name in self.extra:
            return self.extra[name]
        if len(self._keys) < len(self.names) and self.names.count(name) > 1:
            raise DataError(f"The data has several columns named {quoted(name)}. Rename one.", name)
        if self.copies and name in self.copies:
            return self.copies[name]
        if isinstance(self.table, pd.DataFrame):
            return _pandas_column(self.table, self._keys[name])
        return self._aligned(self.table[self._keys[name]], name)

    def _open(self, name: str) -> _Reader:
        values = self._values(name)
        if name in self.probes and name not in self.extra:
            if (probe := self.probes[name]) is not None and probe != _spaced(values):
                raise DataError(f"{quoted(name)} has changed since the fit. Fit again.", name)
            if self.copies is not None and name not in self.copies:
                values = self.copies[name] = values.copy()
        if self.is_small and type(values) is np.ndarray:
            return _private_reader(from_python(values, name))
        reader = _reader_for(values, name)
        return _private_reader(reader(slice(None))) if self.is_small else reader

    def _aligned(self, values: Any, name: str) -> Any:
        """A pandas column that labels these rows, reordered or not all, is matched by label."""
        if isinstance(values, pd.Series | pd.DataFrame) and self.index is not None:
            own, index = values.index, self.index
            differs = own is not index and not own.equals(index)
            if differs and (own.isin(index).all() or index.isin(own).all()):
                # Labels that only count from 0 may be real, or may have been reset.
                counting = any(side.equals(pd.RangeIndex(len(side))) for side in (own, index))
                if own.is_unique and not (counting and len(own) == len(index)):
                    return values.reindex(index)
                raise DataError(
                    f"{quoted(name)} has the data's row labels in another order, so it is unclear "
                    "whether to match by label or by position. Put it in the data, or pass an "
                    "array in the data's order.",
                    name,
                )
        length = column_length(values)
        if length != self.n_rows:
            has = "is a single value" if length is None else f"has {length:,} values"
            raise DataError(f"{quoted(name)} {has}, but the data has {self.n_rows:,} rows.", name)
        return values


def column_length(values: Any) -> int | None:
    """The number of rows in `values`, or None if it is not a column."""
    if isinstance(values, str | bytes | dict | set | type) or getattr(values, "shape", 1) == ():
        return None
    return len(values) if hasattr(values, "__len__") else None


def _private_reader(column: Column) -> _Reader:
    """A reader of a copy, which nothing that the user does later can change."""
    if isinstance(column, np.ndarray):
        return column.copy().__getitem__
    if isinstance(column, Factor):
        return partial(
            take, Factor(column.codes.copy(), column.labels, column.kind, column.ordered)
        )
    return partial(take, copy.deepcopy(column))


def named_levels(table: Any) -> dict[str, int]:
    """The place of each level of a frame's index whose name no column or other level has."""
    index = table.index
    if index.nlevels == 1 and index.name is None:
        return {}
    names = ["" if name is None else str(name) for name in index.names]
    taken = Counter([*names, *map(str, index_values(table.columns))])
    return {name: level for level, name in enumerate(names) if name and taken[name] == 1}


def _pandas_column(table: Any, position: int) -> Any:
    """Making a Series would cost a small fit more than its arithmetic, so this goes round it.

    Negative positions are the levels of the index: -1 is its first.
    """
    if position < 0:
        table, position = pd.DataFrame({0: table.index.get_level_values(~position)}, copy=False), 0
    direct = getattr(table, "_get_column_array", None)
    return direct(position) if direct else table.iloc[:, position]


def _reader_for(values: Any, name: str) -> _Reader:
    if isinstance(values, pd.Series):
        values = values.values if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        values = pa.array(values)
    elif library_of(values) == "polars":
        return _polars_reader(values, name)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return partial(_read_arrow, values, name)
    return partial(take, from_python(values, name))


def _polars_reader(series: Any, name: str) -> _Reader:
    if not hasattr(series, "dtype"):  # a DataFrame used as one matrix
        return partial(take, from_python(pd.DataFrame(series.to_dict()), name))
    if series.dtype.is_float() and series.n_chunks() == 1 and not series.has_nulls():
        return partial(take, series.to_numpy())
    kind = type(series.dtype).__name__
    if kind == "Object":
        return partial(take, from_python(series.to_list(), name))
    if kind in ("Int128", "UInt128"):
        series = series.cast(float)
    if kind == "Categorical":  # it has no order of its own, so it sorts as text does
        series = series.cast(str)
    return partial(_read_enum if kind == "Enum" else _read_arrow, series.to_arrow(), name)


def _read_enum(array: Any, name: str, rows: slice | Array) -> Column:
    """polars marks every Enum as ordered, which must not bring polynomial contrasts."""
    column = _read_arrow(array, name, rows)
    assert isinstance(column, Factor)
    return replace(column, ordered=False)


def _read_arrow(array: Any, name: str, rows: slice | Array) -> Column:
    if isinstance(rows, slice):
        return from_arrow(array[rows], name)
    # Slices, because `take` would first join all of a column's chunks.
    whole = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    runs = [whole.slice(start, _RUN_ROWS) for start in rows[::_RUN_ROWS].tolist()]
    return from_arrow(pa.chunked_array([c for run in runs for c in run.chunks], array.type), name)


def _as_it_is_now(values: Any) -> Any:
    """A column that later changes to the user's own will not reach, if that comes cheap."""
    if isinstance(values, pd.Series | pd.DataFrame):
        return private(values)
    small = isinstance(values, np.ndarray) and values.ndim == 1 and len(values) <= SMALL_ROWS
    return values.copy() if small or isinstance(values, list) else values


def _probe(values: Any) -> bytes | None:
    """Some of a large array's bytes. Sorting, shuffling or rescaling it would change them."""
    if isinstance(values, np.ndarray) and values.ndim and len(values) > SMALL_ROWS:
        return None if values.dtype.hasobject else _spaced(values)
    return None


def _spaced(values: Any) -> bytes:
    some = np.asarray(values[:: len(values) // 256 or 1])
    return str(some.tolist()).encode() if some.dtype.hasobject else some.tobytes()


def from_mapping(columns: Mapping[Any, Any]) -> MemorySource:
    """Loose columns as a table. The first pandas Series among them names the rows."""
    columns = {key: _as_it_is_now(values) for key, values in columns.items()}
    lengths = [n for n in map(column_length, columns.values()) if n is not None]
    n_rows = lengths[0] if lengths else int(bool(columns))
    for key, value in columns.items():  # a single value stands in every row, as in a DataFrame
        if column_length(value) is None:
            columns[key] = pd.Series([value]).repeat(n_rows).array
    series = (
        v for v in columns.values() if isinstance(v, pd.Series | pd.DataFrame) and len(v) == n_rows
    )
    source = MemorySource(columns, list(columns), n_rows, next((s.index for s in series), None))
    source.probes = {str(key): _probe(values) for key, values in columns.items()}
    return source.for_columns(sum(len(v.values) for v in columns.values() if isinstance(v, Matrix)))


def from_table(data: Any) -> MemorySource:
    """A table in memory as a source. Later changes to it reach only `now` and `with_current`."""
    source = _snapshot(data)
    if isinstance(data, pd.DataFrame | Mapping | np.ndarray) or library_of(data) == "polars":
        source.reopen = partial(from_table, data)
    return source


def _from_pandas(data: pd.DataFrame) -> MemorySource:
    """pandas 2 edits in place, so a large frame's columns are watched until they are copied."""
    watched = not COPIES_ON_WRITE and (len(data) > SMALL_ROWS or data.size > _SMALL_VALUES)
    table = data.copy(deep=False) if watched else private(data)
    names, levels = index_values(table.columns), named_levels(table)
    keys = [*range(len(names)), *(~level for level in levels.values())]
    source = MemorySource(table, [*names, *levels], len(table.index), table.index, keys)
    source.index_names = tuple(levels)
    if watched:
        source.copies = {}
        source.probes = {str(n): _spaced(_pandas_column(table, j)) for j, n in enumerate(names)}
    return source


def _snapshot(data: Any) -> MemorySource:
    if isinstance(data, pd.DataFrame):
        return _from_pandas(data)
    if isinstance(data, Mapping):
        return from_mapping(data)
    if isinstance(data, pd.Series) and data.index.inferred_type == "string":  # one row
        return _snapshot(pd.DataFrame([data.to_dict()], [0 if data.name is None else data.name]))
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return _snapshot(pd.DataFrame(data))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return from_mapping({name: data[name] for name in data.dtype.names})
    if library_of(data) == "polars" and hasattr(data, "height"):
        return MemorySource(data.clone(), data.columns, data.height)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        table = data if isinstance(data, pa.Table) else pa.table(data)
        return MemorySource(table, table.column_names, table.num_rows)
    raise LinealError(
        "The data must be a pandas, polars or Arrow table, a dict of columns, or a path, "
        f'not a {type(data).__name__}. Name its columns, as in `{{"x": [1, 2]}}`; '
        "or, to fit a plain matrix, use `lineal.lm_fit(X, y)`."
    )
