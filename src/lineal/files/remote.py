"""Files that the workers of a Dask cluster read for themselves, with lineal's own reader."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

import dask

from lineal.data.dask.cluster import ClusterSource, as_node
from lineal.data.pieces import KindChangedError, Kinds, Piece, PieceBlock
from lineal.errors import LinealError
from lineal.files.columnar import ParquetFile
from lineal.files.delimited import DelimitedFile
from lineal.files.file_sets import FilePiece, Files, Like, Member, is_packed, revisable
from lineal.files.records import Chunk
from lineal.files.untyped import UntypedFile

_TASK_BYTES = 128 * 2**20


@dataclass(frozen=True)
class _Share:
    """One task's part of a file: all of it, some `numbers` of its pieces, or `spans` of text."""

    member: Member
    like: Like
    numbers: tuple[int, int | None] = (0, None)
    spans: Sequence[tuple[int, int, bool]] = ()  # offset, length, and whether it is the last
    leader: UntypedFile | None = None

    def __iter__(self) -> Iterator[Piece]:
        file = self.member.open(self.like, self.leader)
        parts = self._chunks() if self.spans else islice(file.pieces(), *self.numbers)
        return (FilePiece(self.member, file, part) for part in parts)

    def _chunks(self) -> Iterator[Chunk]:
        with open(self.member.absolute, "rb") as text:
            for offset, length, is_last in self.spans:
                text.seek(offset)
                yield Chunk(text.read(length), offset, is_last)

    def divided(self, size: int) -> list[_Share]:
        """Shares of about `size` bytes, unless the file can only be read from its start."""
        file = self.member.open()
        if isinstance(file, ParquetFile):
            total = sum(1 for _ in file.pieces())
            step = max(1, total * size // self.member.size)
            return [replace(self, numbers=(at, at + step)) for at in range(0, total, step)]
        if isinstance(file, DelimitedFile) and file.options.encoding is None:
            with file.storage.unpacked() as contents:
                if is_packed(contents):
                    return [self]
            spans = [(chunk.offset, len(chunk.data), chunk.is_last) for chunk in file.pieces()]
            runs = groupby(spans, lambda span: span[0] // size)
            return [replace(self, spans=list(run)) for _, run in runs]
        return [self]


class FilesOnWorkers(ClusterSource):
    def __init__(self, files: Files) -> None:
        if not files.paths:
            raise LinealError(f"Workers cannot read {files.first.title}. Give the path of a file.")
        super().__init__(files.names)
        self.files, self.paths, self.title = files, files.paths, files.title
        self.labelled, self.label_columns = files.labelled, files.label_columns
        wholes = [_Share(member, files.like) for member in files.members]
        large = [whole for whole in wholes if whole.member.size > _TASK_BYTES]
        divide = dask.delayed(_Share.divided)
        divided = iter(dask.compute(*(divide(as_node(whole), _TASK_BYTES) for whole in large)))
        self._shares = [
            as_node(share)
            for whole in wholes
            for share in (next(divided) if whole.member.size > _TASK_BYTES else [whole])
        ]

    def partitions(self, names: Sequence[str]) -> list[Any]:
        if self.files.leader is None:
            return self._shares
        leader, led = as_node(self.files.leader), dask.delayed(replace)
        return [led(share, leader=leader) for share in self._shares]

    def fold(self, *arguments: Any, **keywords: Any) -> Any:
        with revisable(self):  # every first pass over some columns is a fold
            return super().fold(*arguments, **keywords)

    def revise(self, change: KindChangedError) -> None:
        self.files.revise(change)
        self._samples.clear()

    def look(self, names: Sequence[str]) -> tuple[PieceBlock, Kinds]:
        return self.files.look(names)
