"""Files as a source: read once and held if they are small, else streamed on every pass."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.arrays import Array
from lineal.data.columns import Column, take
from lineal.data.files import DataFile, ReadOptions, columns_of, open_file
from lineal.data.from_arrow import from_arrow
from lineal.data.memory import MemorySource
from lineal.data.paths import Found, find_files
from lineal.data.pieces import (
    SAMPLE_ROWS,
    Kinds,
    Piece,
    PieceBlock,
    Places,
    first_rows,
    has_values,
)
from lineal.data.scheduler import ON_CLUSTER
from lineal.data.settings import SETTINGS
from lineal.data.source import Block, Source
from lineal.data.streaming import LocalSource
from lineal.errors import DataError, LinealError, listed, printable

#: Files are held if they take no more than this on disk, and 8 times as much once read.
HELD_BYTES = 8 * 2**20


def scan(path: Any, **options: Any) -> Source:
    """Files as data for `lm` or `predict`, however large, with the reading options of `read`.

    `path` is a file, a folder, a pattern such as `"events/*.parquet"`, a list of these, or `"-"`
    for standard input. Folders named `key=value` add a column. Only the columns that a model needs
    are read, a piece at a time. `lm(formula, path)` is `lm(formula, scan(path))`.

    >>> janka.to_csv("janka.txt", sep="|", index=False)
    >>> lineal.lm("hardness ~ dens", lineal.scan("janka.txt", sep="|")).nobs()
    36
    """
    files = Files(path, ReadOptions.given(options))
    if ON_CLUSTER.get():
        from lineal.data.remote import FilesOnWorkers

        return FilesOnWorkers(files)
    if files.size <= HELD_BYTES and SETTINGS.get().block_rows is None:
        return _hold(files) or files
    return files


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns) if os.path.isfile(path) else None


@dataclass(frozen=True)
class Member:
    """One of the files, as it was when found. A worker can open it from this."""

    found: Found
    absolute: str
    stamp: tuple[int, ...] | None
    options: ReadOptions

    @classmethod
    def of(cls, found: Found, options: ReadOptions) -> Member:
        absolute = os.path.abspath(os.path.expanduser(found.path))
        return cls(found, absolute, None if found.path == "-" else _stamp(absolute), options)

    @property
    def size(self) -> int:
        return self.stamp[0] if self.stamp else 0

    def check(self) -> None:
        if self.stamp and _stamp(self.absolute) != self.stamp:
            raise DataError(
                f"{printable(self.found.path)} has changed or gone since it was first read. "
                "Fit again, or fit on a copy."
            )

    def open(self, like: tuple[str, tuple[str, ...]] | None = None) -> DataFile:
        """`like` is another file's title and columns, which this one must share."""
        self.check()
        moved = self.stamp and os.path.abspath(self.found.path) != self.absolute
        file = open_file(self.absolute if moved else self.found.path, self.options)
        if like and set(file.names) != set(like[1]):
            lacks = listed(name for name in like[1] if name not in file.names)
            adds = listed(name for name in file.names if name not in like[1])
            faults = " and ".join(
                filter(None, [lacks and f"lacks {lacks}", adds and f"has {adds}"])
            )
            raise DataError(f"{file.title} {faults}, unlike {like[0]}. All need the same columns.")
        return file


@dataclass(frozen=True, eq=False)
class FilePiece:
    member: Member
    file: DataFile
    part: Any

    @property
    def origin(self) -> str:
        return self.file.title

    def where(self, row: int, label: object) -> str:
        return self.file.where_in(self.part, row)

    def read(self, names: Sequence[str]) -> PieceBlock:
        try:
            return self.block(self.table(self.stored(names)), names)
        finally:
            self.member.check()

    def stored(self, names: Sequence[str]) -> list[str]:
        keys = self.member.found.keys
        return [name for name in names if name not in keys or name in self.file.names]

    def table(self, names: Sequence[str]) -> Any:
        return self.file.read_piece(self.part, names)

    def block(self, table: Any, names: Sequence[str]) -> PieceBlock:
        n, index = table.num_rows, None
        if self.file.row_names in names:
            index = _row_names(table.column(self.file.row_names))
            table = table.drop_columns(self.file.row_names)
        columns = columns_of(table)
        for name in set(names).difference(columns):
            # The column of row names stands in for itself; its values are the block's labels.
            value = self.member.found.keys.get(name, pa.scalar(0, pa.int8()))
            columns[name] = take(from_arrow(pa.repeat(value, 1), name), np.zeros(n, np.intp))
        return PieceBlock(columns, range(n), place=self, own_index=index)


def _row_names(column: Any) -> pd.Index[Any]:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return pd.Index(column.to_pandas().array)


class _Head(FilePiece):
    """A file's first rows, which are quick to read."""

    def where(self, row: int, label: object) -> str:
        return self.file.where(row)

    def table(self, names: Sequence[str]) -> Any:
        return self.file.sample(names)


class Files(LocalSource):
    """Only the first file stays open, so that there can be any number."""

    def __init__(self, path: Any, options: ReadOptions) -> None:
        self.members = [Member.of(found, options) for found in find_files(path)]
        self.first = self.members[0].open()
        self.like = self.first.title, self.first.names
        keys = [key for key in self.members[0].found.keys if key not in self.first.names]
        super().__init__([*self.first.names, *keys])
        if len(self.members) > 1 and not all(member.stamp for member in self.members):
            odd = next(member for member in self.members if not member.stamp)
            raise LinealError(f"{odd.open().title} can be read only on its own, not among files.")
        self.size = self.first.storage.size + sum(member.size for member in self.members[1:])
        self.paths = tuple(member.absolute for member in self.members if member.stamp)
        self.title = _title(path)
        self.n_rows = self.first.n_rows if len(self.members) == 1 else None
        self.labelled = self.first.row_names is not None and len(self.members) == 1
        self.label_columns = (str(self.first.row_names),) if self.labelled else ()

    def pieces(self, names: Sequence[str]) -> Generator[Piece]:
        for number, member in enumerate(self.members):
            member.check()
            file = member.open(self.like) if number else self.first
            for part in file.pieces():
                yield FilePiece(member, file, part)

    def expected_rows(self, piece: Piece, rows: int) -> int | None:
        assert isinstance(piece, FilePiece)
        return None

    def look(self, names: Sequence[str]) -> tuple[PieceBlock, Kinds]:
        head = _Head(self.members[0], self.first, None).read(names)
        if len(head) >= SAMPLE_ROWS and all(map(has_values, head.columns.values())):
            return first_rows([head], names)
        return super().look(names)


def _title(path: Any) -> str:
    """The data as the echoed call shows it: without the folders above it."""
    if isinstance(path, list | tuple):
        return _title(path[0]) if len(path) == 1 else "data"
    return f'"{printable(os.path.basename(os.fsdecode(path).rstrip(os.sep)))}"'


@dataclass(eq=False)
class _HeldPiece:
    """Every column of a piece. One that could not be read is an error only if a model needs it."""

    piece: FilePiece
    faults: dict[str, LinealError] = field(default_factory=dict)

    def __post_init__(self) -> None:
        file = self.piece.file
        names = [*dict.fromkeys(file.names), *filter(None, [file.row_names])]
        try:
            self.table = self.piece.table(names)
        except LinealError:
            self.table = self.piece.table([name for name in names if self._is_readable(name)])

    def _is_readable(self, name: str) -> bool:
        try:
            self.piece.table([name])
        except LinealError as error:
            self.faults[name] = error
        return name not in self.faults

    def read(self, name: str) -> PieceBlock:
        if name in self.faults:
            raise self.faults[name]
        return self.piece.block(self.table.select(self.piece.stored([name])), [name])


def _hold(files: Files) -> Source | None:
    """The files in memory, unless they prove to be tightly packed."""
    held, room = [], 8 * HELD_BYTES
    if (files.n_rows or 0) * len(files.names) * 8 > room:
        return None
    for piece in files.pieces(files.names):
        assert isinstance(piece, FilePiece)
        held.append(_HeldPiece(piece))
        room -= held[-1].table.get_total_buffer_size()
        if room < 0:
            return None
    return _HeldFiles(files, held)


class _HeldFiles(MemorySource):
    def __init__(self, files: Files, held: list[_HeldPiece]) -> None:
        self._held = held
        self._places = Places([h.piece for h in held], [h.table.num_rows for h in held])
        super().__init__(None, files.names, self._places.starts[-1])
        self.paths, self.title = files.paths, files.title
        if files.labelled:
            self.index = self._whole(files.label_columns[0]).own_index

    def _whole(self, name: str) -> PieceBlock:
        parts = [held.read(name) for held in self._held]
        return parts[0] if len(parts) == 1 else first_rows(parts, [name], self.n_rows + 1)[0]

    def _open(self, name: str) -> Callable[[slice | Array], Column]:
        if name in self.extra:
            return super()._open(name)
        return partial(take, self._whole(name).columns[name])

    def _block(self, names: Sequence[str], positions: range | Array) -> Block:
        block = super()._block(names, positions)
        return PieceBlock(
            block.columns, positions, block.index, place=_Rows(self._places, positions)
        )


@dataclass(frozen=True, eq=False)
class _Rows:
    """Some rows of held files."""

    places: Places
    positions: range | Array
    origin: str = "the data"

    def where(self, row: int, label: object) -> str:
        try:
            return self.places.where(int(self.positions[row]), label)
        except LinealError:  # finding a line takes the file, which may be gone
            return f"row {printable(label)}"
