"""What every kind of file offers: its columns, read in independent pieces."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from typing import Any

import pyarrow as pa

from lineal.data.columns import Column, Factor
from lineal.data.from_arrow import from_arrow
from lineal.data.pieces import SAMPLE_ROWS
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


class DataFile(ABC):
    """An open file. It holds no handle, and its methods may be called from many threads.

    A column has the same type in every piece, except that whole numbers are int64 in a piece
    with no fraction and float64 otherwise. `columns_of` turns a piece's table into columns.
    """

    #: The number of rows, if known without reading them.
    n_rows: int | None = None
    #: What the file's own numbers for its rows count.
    unit = "row"

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        self.storage = storage
        self.options = options
        #: What messages call the file.
        self.title = storage.title
        #: By name, the contrasts that the file sets on a factor, as `Factor.contrasts` has them.
        self.contrasts: dict[str, tuple[int, Any]] = {}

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

    def _head(self) -> Any:
        """A piece that holds the first rows and is quick to read."""
        return next(self.pieces())

    def read_piece(self, piece: Any, names: Sequence[str]) -> Any:
        """These columns of one piece, as an Arrow table. With no names it still counts the rows."""
        return self._read(piece, self._places(names))

    def sample(self, names: Sequence[str]) -> Any:
        """The first few rows of these columns."""
        return self.read_piece(self._head(), names).slice(0, SAMPLE_ROWS)

    def read(self, names: Sequence[str] | None = None) -> Any:
        """These columns, or all, of the whole file."""
        places, pieces = self._places(names), self.pieces()
        first = list(islice(pieces, 2))
        if len(first) == 1:
            return self._read(first[0], places)
        tables = list(map_on_demand(lambda piece: self._read(piece, places), chain(first, pieces)))
        arrays = [_joined([table.column(j) for table in tables]) for j in range(len(places))]
        notes = [
            {key: note for field in fields for key, note in (field.metadata or {}).items()}
            for fields in zip(*(table.schema for table in tables), strict=True)
        ]
        return self._table(places, arrays, notes, sum(map(len, tables)))

    def read_leniently(self, names: Sequence[str] | None = None) -> Any:
        """The same, but a column with a stray word is kept as text, with a warning."""
        return self.read(names)

    def where(self, row: int) -> str:
        """A row of the file, counted from 0, for a message: "line 1,234 of x.csv"."""
        for piece in self.pieces():
            if row < (n_rows := len(self._read(piece, []))):
                return self.where_in(piece, row)
            row -= n_rows
        return f"the end of {self.title}"

    def where_in(self, piece: Any, row: int) -> str:
        """The same for a row of a piece, which is quicker."""
        return self._place(next(islice(self.row_numbers(piece), row, None)))

    def row_numbers(self, piece: Any) -> Iterator[int]:
        """The number of each row from a piece's first on, as an editor or a spreadsheet counts."""
        return count(piece.start + 1)

    def _place(self, number: int) -> str:
        return f"{self.unit} {number:,} of {self.title}"

    def _table(self, places: list[int], arrays: list[Any], notes: list[Notes], n_rows: int) -> Any:
        if not places:
            return pa.table({"": pa.nulls(n_rows)}).select([])
        fields = [
            pa.field(self._name_at[place], array.type, metadata=note or None)
            for place, array, note in zip(places, arrays, notes, strict=True)
        ]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _joined(parts: list[Any]) -> Any:
    """A column's pieces as one. A fraction in any piece makes them all float64."""
    if any(part.type != parts[0].type for part in parts):
        parts = [part.cast(pa.float64(), safe=False) for part in parts]
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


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
