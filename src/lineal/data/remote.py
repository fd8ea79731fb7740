"""Files that the workers of a Dask cluster read for themselves, with lineal's own reader."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from lineal.data.cluster import ClusterSource, as_node
from lineal.data.files.storage import Storage
from lineal.data.pieces import Kinds, Piece, PieceBlock
from lineal.data.scanning import FilePiece, Files, Member
from lineal.errors import LinealError

_TASK_BYTES = 128 * 2**20


@dataclass(frozen=True)
class _Share:
    """Share `number` of `count` of a file's pieces, which the worker finds by opening it."""

    member: Member
    like: tuple[str, tuple[str, ...]]
    number: int
    count: int

    def __iter__(self) -> Iterator[Piece]:
        file = self.member.open(self.like)
        parts = file.pieces()
        if self.count > 1:
            total = sum(1 for _ in file.pieces())
            start, stop = (total * k // self.count for k in (self.number, self.number + 1))
            if start == stop:
                return iter([_NoRows(self.member, file, None)])
            parts = islice(parts, start, stop)
        return (FilePiece(self.member, file, part) for part in parts)


class _NoRows(FilePiece):
    def table(self, names: Sequence[str]) -> Any:
        return self.file.sample(names).slice(0, 0)


def _share_count(member: Member) -> int:
    """A compressed file can only be read from its start, so one task takes all of it."""
    if member.size <= _TASK_BYTES:
        return 1
    with Storage(member.absolute).unpacked() as contents:
        return -(-member.size // _TASK_BYTES) if isinstance(contents, io.BufferedReader) else 1


class FilesOnWorkers(ClusterSource):
    def __init__(self, files: Files) -> None:
        if not files.paths:
            raise LinealError(f"Workers cannot read {files.first.title}. Give the path of a file.")
        super().__init__(files.names)
        self.files, self.paths, self.title = files, files.paths, files.title
        self.labelled, self.label_columns = files.labelled, files.label_columns
        self._shares = []
        for member in files.members:
            count = _share_count(member)
            self._shares += [as_node(_Share(member, files.like, k, count)) for k in range(count)]

    def partitions(self, names: Sequence[str]) -> list[Any]:
        return self._shares

    def look(self, names: Sequence[str]) -> tuple[PieceBlock, Kinds]:
        return self.files.look(names)
