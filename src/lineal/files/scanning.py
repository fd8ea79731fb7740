"""Files as a source: read once and held if they are small, else streamed on every pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from lineal.arrays import Array
from lineal.data.columns import Column, take
from lineal.data.dask.scheduler import ON_CLUSTER
from lineal.data.memory import MemorySource
from lineal.data.pieces import PieceBlock, Places, first_rows
from lineal.data.settings import SETTINGS
from lineal.data.source import Block, Source
from lineal.errors import DataError, LinealError, printable
from lineal.files import DataFile, ReadOptions
from lineal.files.file_sets import Files, Member, WholeFile, as_block, is_packed
from lineal.files.untyped import UntypedFile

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
        from lineal.files.remote import FilesOnWorkers

        return FilesOnWorkers(files)
    if files.size <= HELD_BYTES and SETTINGS.get().block_rows is None:
        return _hold(files) or files
    return files


def files_of(source: Source) -> Files | None:
    """The files whose rows are the source's, one for one."""
    if isinstance(source, _HeldFiles):
        return source._files
    return source if isinstance(source, Files) else None


def _size_in_memory(file: DataFile, most: int) -> int:
    """Roughly; and if it is more than `most`, then only some number that is."""
    if file.n_rows is not None:
        return 8 * file.n_rows * len(file.names)
    with suppress(LinealError), file.storage.unpacked() as contents:  # a workbook does not unpack
        if is_packed(contents):
            return len(contents.read(most + 1))
    return file.storage.size


class _HeldFile:
    """Every column of a file. One that could not be read is an error only if a model needs it."""

    def __init__(self, member: Member, file: DataFile) -> None:
        self.place = WholeFile(member, file, None)
        self.keys = member.keys(file)
        self.faults: dict[str, LinealError] = {}
        names = [*dict.fromkeys(file.names), *filter(None, [file.row_names])]
        table = self._tried(file, names)
        if table is None:
            table = file.read([name for name in names if self._tried(file, [name]) is not None])
        self.table = table

    def _tried(self, file: DataFile, names: list[str]) -> Any:
        """These columns; or None, if one has a fault of its own."""
        try:
            return file.read(names)
        except DataError as error:
            if isinstance(file, UntypedFile) and error.column is None:
                raise  # a fault in a row holds for every column
            if len(names) == 1:
                self.faults[names[0]] = error
            return None

    def read(self, name: str) -> PieceBlock:
        if name in self.faults:
            raise self.faults[name]
        table = self.table.select([] if name in self.keys else [name])
        return as_block(table, [name], self.keys, self.place)


def _hold(files: Files) -> Source | None:
    """The files in memory, unless they prove to be tightly packed."""
    held, room = [], 8 * HELD_BYTES
    revisions = files.leader.revisions if files.leader and len(files.members) > 1 else None
    for member, file in files.opened():
        room -= _size_in_memory(file, room)
        if room < 0:
            return None
        held.append(_HeldFile(member, file))
    if files.leader and revisions not in (None, files.leader.revisions):
        return _hold(files)  # a later file has shown what an earlier one meant
    return _HeldFiles(files, held)


class _HeldFiles(MemorySource):
    def __init__(self, files: Files, held: list[_HeldFile]) -> None:
        self._held, self._files = held, files
        self._places = Places([h.place for h in held], [h.table.num_rows for h in held])
        super().__init__(None, files.names, self._places.starts[-1])
        self.paths, self.title = files.paths, files.title
        if files.labelled:
            self.index = self._whole(files.label_columns[0]).own_index

    def keeping_text(self, names: Sequence[str]) -> Source:
        files = self._files.keeping_text(names)
        return self if files is self._files else _hold(files) or files

    def now(self, names: Sequence[str] | None) -> Source:
        files = self._files and self._files.now(names)
        if files is self._files:
            return self
        return (files.size <= HELD_BYTES and _hold(files)) or files

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_files": None}  # only new rows are ever read again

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
        except LinealError:  # finding a line takes the file, which may have changed
            return f"row {printable(label)}"
