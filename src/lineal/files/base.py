"""What every kind of file offers: its columns, read in independent pieces."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from lineal.data.columns import Column, Factor
from lineal.data.from_arrow import from_arrow
from lineal.data.threads import map_on_demand
from lineal.errors import DataError, LinealError, quoted, suggestion, warn
from lineal.files.options import ReadOptions
from lineal.files.storage import Storage

#: What the column that labels the rows is called.
ROW_NAMES = "(row names)"
#: Keys of a field's metadata. TEXT: it is dictionary-encoded only for speed, and sorts as text.
#: CAUTION: a warning that is due if the column is used.
TEXT, CAUTION = b"lineal.text", b"lineal.caution"
Notes = dict[bytes, bytes]
SAMPLE_ROWS = 128


class DataFile(ABC):
    """An open file. It holds no handle, and its methods may be called from many threads.

    A column has the same type in every piece, except that whole numbers are int64 in a piece
    with no fraction and float64 otherwise. `columns_of` turns a piece's table into columns.
    """

    #: The number of rows, if known without reading them.
    n_rows: int | None = None

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        self.storage = storage
        self.options = options
        #: Where the file is; None for standard input or a pipe.
        self.path = storage.path
        #: What messages call the file.
        self.title = storage.title

    def _name_columns(self, names: Sequence[str | None]) -> None:
        """Take a name for each position: None to hide it, or `ROW_NAMES`."""
        places = [j for j, name in enumerate(names) if name not in (None, ROW_NAMES)]
        #: The names of the columns, without the one that labels the rows.
        self.names: tuple[str, ...] = self.options.names or tuple(str(names[j]) for j in places)
        if len(self.names) != len(places):
            raise LinealError(
                f"`names` has {len(self.names)} names, but {self.title} has {len(places)} columns."
            )
        #: The name under which the rows' labels can be read, if the file has any.
        self.row_names = ROW_NAMES if ROW_NAMES in names else None
        self._name_at = dict(zip(places, self.names, strict=True))
        if self.row_names:
            self._name_at[names.index(ROW_NAMES)] = ROW_NAMES
        self._places_of: dict[str, list[int]] = {}
        for place, name in self._name_at.items():
            self._places_of.setdefault(name, []).append(place)
        for name in self.options.text:
            self._find(name)

    def _find(self, name: str) -> list[int]:
        if name not in self._places_of:
            hint = suggestion(name, self.names)
            raise DataError(f"{self.title} has no column {quoted(name)}. {hint}", name)
        return self._places_of[name]

    def _places(self, names: Sequence[str] | None) -> list[int]:
        if names is None:
            return list(self._name_at)
        for name in names:
            if len(self._find(name)) > 1:
                raise DataError(
                    f"{self.title} has several columns named {quoted(name)}. Rename one, "
                    "or name every column with `names=` (`--names`).",
                    name,
                )
        return [self._places_of[name][0] for name in names]

    @abstractmethod
    def pieces(self) -> Iterator[Any]:
        """The parts of the file, lazily and in order. There is at least one; any may be empty."""

    @abstractmethod
    def _read(self, piece: Any, places: list[int]) -> Any:
        """The columns at `places` of one piece, as a table."""

    @abstractmethod
    def _head(self) -> Any:
        """A piece that holds the first rows and is quick to read."""

    def read_piece(self, piece: Any, names: Sequence[str]) -> Any:
        """These columns of one piece, as an Arrow table. With no names it still counts the rows."""
        return self._read(piece, self._places(names))

    def sample(self, names: Sequence[str]) -> Any:
        """The first few rows of these columns."""
        return self.read_piece(self._head(), names).slice(0, SAMPLE_ROWS)

    def read(self, names: Sequence[str] | None = None) -> Any:
        """These columns, or all, of the whole file."""
        return self._read_all(self._places(names))

    def read_leniently(self, names: Sequence[str] | None = None) -> Any:
        """The same, but a column with a stray word is kept as text, with a warning."""
        return self.read(names)

    def _read_all(self, places: list[int]) -> Any:
        pieces = self.pieces()
        first, second = next(pieces), next(pieces, None)
        if second is None:
            return self._read(first, places)
        tables = map_on_demand(
            lambda piece: self._read(piece, places), chain([first, second], pieces)
        )
        return _joined(list(tables))

    def where(self, row: int) -> str:
        """A row of the file, counted from 0, for a message: "line 1,234 of x.csv"."""
        for piece in self.pieces():
            count = self._read(piece, []).num_rows
            if row < count:
                return self.where_in(piece, row)
            row -= count
        return f"the end of {self.title}"

    @abstractmethod
    def where_in(self, piece: Any, row: int) -> str:
        """The same for a row of a piece, which is quicker."""

    def _table(self, places: list[int], arrays: list[Any], notes: list[Notes], n_rows: int) -> Any:
        if not places:
            return pa.table({"": pa.nulls(n_rows)}).select([])
        fields = [
            pa.field(self._name_at[place], array.type, metadata=note or None)
            for place, array, note in zip(places, arrays, notes, strict=True)
        ]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


class TypedFile(DataFile):
    """A file whose columns have types already. Each piece has a `start`, its first row."""

    def _head(self) -> Any:
        return next(self.pieces())

    def where_in(self, piece: Any, row: int) -> str:
        return f"row {piece.start + row + 1:,} of {self.title}"


def _joined(tables: list[Any]) -> Any:
    """Pieces as one table. A fraction in any piece makes its whole column float64."""
    schema = tables[0].schema
    if not len(schema):
        return pa.table({"": pa.nulls(sum(table.num_rows for table in tables))}).select([])
    columns = []
    for j, field in enumerate(schema):
        parts = [table.column(j) for table in tables]
        if any(part.type != field.type for part in parts):
            parts = [part.cast(pa.float64(), safe=False) for part in parts]
            schema = schema.set(j, field.with_type(pa.float64()))
        notes = {k: v for table in tables for k, v in (table.field(j).metadata or {}).items()}
        schema = schema.set(j, schema.field(j).with_metadata(notes))
        columns.append(pa.chunked_array([c for part in parts for c in part.chunks], parts[0].type))
    return pa.Table.from_arrays(columns, schema=schema)


def heed(field: Any) -> Notes:
    """The notes on a column that is about to be used, after giving its warning."""
    notes: Notes = field.metadata or {}
    if CAUTION in notes:
        warn(notes[CAUTION].decode())
    return notes


def columns_of(table: Any) -> dict[str, Column]:
    """The columns of a table that a `DataFile` has read."""
    columns = {}
    for field, array in zip(table.schema, table.columns, strict=True):
        column = from_arrow(array, field.name)
        if TEXT in heed(field) and isinstance(column, Factor):
            column = replace(column, kind="text")
        columns[field.name] = column
    return columns
