"""One file or many, read a piece at a time on every pass."""

from __future__ import annotations

import io
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lineal.data.columns import Factor, take
from lineal.data.from_arrow import from_arrow
from lineal.data.pieces import KindChangedError, Kinds, Named, Piece, PieceBlock
from lineal.data.source import Source
from lineal.data.streaming import Detached, LocalSource
from lineal.errors import DataError, LinealError, listed, printable
from lineal.files import DataFile, ReadOptions, columns_of, open_file
from lineal.files.base import ROW_NAMES
from lineal.files.paths import Found, find_files
from lineal.files.records import Chunk
from lineal.files.untyped import UntypedFile

#: A file's title and columns.
Like = tuple[str, tuple[str, ...]]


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

    def keys(self, file: DataFile) -> dict[str, Any]:
        """The columns that the folders give, and the file does not."""
        return {key: value for key, value in self.found.keys.items() if key not in file.names}

    def check(self) -> None:
        if self.stamp and _stamp(self.absolute) != self.stamp:
            raise DataError(
                f"{printable(self.found.path)} has changed or gone since it was first read, or "
                "a worker does not see the same file. Fit again, or fit on a copy."
            )

    def open(self, like: Like | None = None, leader: UntypedFile | None = None) -> DataFile:
        """This file must have the columns of `like`, and takes their kinds from `leader`."""
        self.check()
        moved = self.stamp and os.path.abspath(self.found.path) != self.absolute
        file = open_file(self.absolute if moved else self.found.path, self.options)
        if leader and isinstance(file, UntypedFile):
            file.follow(leader)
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
    share: float = 0.0  # of all the files, up to the end of this piece

    def __reduce__(self) -> Any:
        """A pickled sample needs only the name, and an open file may not survive pickling."""
        return Named, (self.origin,)

    @property
    def origin(self) -> str:
        return self.file.title

    def where(self, row: int, label: object) -> str:
        return self.file.where_in(self.part, row)

    def read(self, names: Sequence[str]) -> PieceBlock:
        keys = self.member.keys(self.file)
        try:
            table = self.table([name for name in names if name not in keys])
        finally:
            self.member.check()
        return as_block(table, names, keys, self)

    def table(self, names: Sequence[str]) -> Any:
        return self.file.read_piece(self.part, names)


def as_block(
    table: Any, names: Sequence[str], keys: dict[str, Any], place: FilePiece
) -> PieceBlock:
    """The columns `names`, from a file's table or from the `keys` that its folders give."""
    n, columns = table.num_rows, columns_of(table)
    index = _row_names(table.column(ROW_NAMES)) if ROW_NAMES in columns else None
    for name, contrasts in place.file.contrasts.items():
        if isinstance(factor := columns.get(name), Factor):
            columns[name] = replace(factor, contrasts=contrasts)
    for name in keys.keys() & names:
        columns[name] = take(from_arrow(pa.repeat(keys[name], 1), name), np.zeros(n, np.intp))
    return PieceBlock(columns, range(n), place=place, own_index=index)


def _row_names(column: Any) -> pd.Index[Any]:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    index: pd.Index[Any] = pd.Index(column.to_pandas().array)
    return index


class WholeFile(FilePiece):
    def where(self, row: int, label: object) -> str:
        self.member.check()
        return self.file.where(row)


class _Head(WholeFile):
    """A file's first rows, which are quick to read."""

    def table(self, names: Sequence[str]) -> Any:
        return self.file.sample(names)


@contextmanager
def revisable(source: Source) -> Iterator[None]:
    """Let whoever can start again know which source has to take up a column's new kind."""
    try:
        yield
    except KindChangedError as change:
        change.source = source
        raise


class Files(LocalSource):
    """Only the first file stays open, so that there can be any number."""

    any_thread = True

    def __init__(self, path: Any, options: ReadOptions) -> None:
        self.given = path, options
        self.members = [Member.of(found, options) for found in find_files(path)]
        self.first = self.members[0].open()
        #: The file that decides each column's kind for all, if they have no types.
        self.leader = self.first if isinstance(self.first, UntypedFile) else None
        if self.leader:
            self.leader.lead([member.open for member in self.members[1:] if member.stamp])
        self.like = self.first.title, self.first.names
        super().__init__([*self.first.names, *self.members[0].keys(self.first)])
        if len(self.members) > 1 and not all(member.stamp for member in self.members):
            odd = next(member for member in self.members if not member.stamp)
            raise LinealError(f"{odd.open().title} can be read only on its own, not among files.")
        self.size = self.first.storage.size + sum(member.size for member in self.members[1:])
        self.paths = tuple(member.absolute for member in self.members if member.stamp)
        self.title = _title(path)
        self.n_rows = self.first.n_rows if len(self.members) == 1 else None
        self.labelled = self.first.row_names is not None and len(self.members) == 1
        self.label_columns = (str(self.first.row_names),) if self.labelled else ()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return super().__reduce_ex__(protocol) if self.paths else (Detached, (self.names,))

    def now(self, names: Sequence[str] | None) -> Files:
        """The files opened afresh, if one has been rewritten. A deleted one is no new version."""
        for member in self.members:
            if member.stamp and _stamp(member.absolute) not in (None, member.stamp):
                if os.path.abspath(os.path.expanduser(member.found.path)) != member.absolute:
                    member.check()  # the working folder has moved, so the name means another file
                return Files(*self.given)
        return self

    def keeping_text(self, names: Sequence[str]) -> Files:
        path, options = self.given
        text = (*options.text, *(name for name in names if name in self.first.names))
        return Files(path, replace(options, text=text)) if self.paths else self

    def revise(self, change: KindChangedError) -> None:
        assert self.leader
        self.leader.revise(change)
        self._samples.clear()

    def look(self, names: Sequence[str]) -> tuple[PieceBlock, Kinds]:
        while True:
            try:
                return super().look(names)
            except KindChangedError as change:
                self.revise(change)

    def on_pieces(self, *arguments: Any, **keywords: Any) -> Generator[Any]:
        with revisable(self):
            yield from super().on_pieces(*arguments, **keywords)

    def opened(self) -> Iterator[tuple[Member, DataFile]]:
        self.members[0].check()
        yield self.members[0], self.first
        for member in self.members[1:]:
            yield member, member.open(self.like, self.leader)

    def pieces(self, names: Sequence[str]) -> Generator[Piece]:
        before = 0
        for member, file in self.opened():
            for part in file.pieces():
                done = before + file.storage.size * _share_read(file, part)
                yield FilePiece(member, file, part, done / self.size)
            before += file.storage.size

    def expected_rows(self, piece: Piece, rows: int) -> int | None:
        assert isinstance(piece, FilePiece)
        return round(rows / piece.share) if piece.share else None

    def head(self, names: Sequence[str]) -> Piece:
        return _Head(self.members[0], self.first, None)


def _title(path: Any) -> str:
    """The data as the echoed call shows it: without the folders above it."""
    if isinstance(path, list | tuple):
        return _title(path[0]) if len(path) == 1 else "data"
    return f'"{printable(os.path.basename(os.fsdecode(path).rstrip(os.sep)))}"'


def _share_read(file: DataFile, part: Any) -> float:
    """About how much of a file lies in this part and before it."""
    if file.n_rows and hasattr(part, "n_rows"):
        return float((part.start + part.n_rows) / file.n_rows)
    if isinstance(part, Chunk):
        return min(1.0, (part.offset + len(part.data)) / file.storage.size)
    return 1.0


def is_packed(contents: IO[bytes]) -> bool:
    """Whether what `Storage.unpacked` gave is being decompressed."""
    return not isinstance(contents, io.BufferedReader)
