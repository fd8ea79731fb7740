"""Rows that can be read only once, kept in a temporary file so that they can be read again."""

from __future__ import annotations

import os
import tempfile
import threading
import weakref
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from lineal.data.pieces import Piece, PieceBlock, TablePiece
from lineal.data.progress import progress
from lineal.data.streaming import Detached, LocalSource
from lineal.errors import LinealError, quoted


class Spool(LocalSource):
    """The file has no name, so it vanishes however the process ends."""

    def __init__(self, names: Sequence[str], tables: Iterable[Any]) -> None:
        super().__init__(names)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._stored: list[tuple[int, dict[str, tuple[int, int]]]] = []
        with progress("Keeping", None) as advance:
            for table in tables:
                places = {name: self._store(table.select([j])) for j, name in enumerate(names)}
                self._stored.append((table.num_rows, places))
                advance(table.num_rows)
        self.n_rows = sum(rows for rows, _ in self._stored)

    def __reduce__(self) -> Any:
        return Detached, (self.names,)

    def _store(self, column: Any) -> tuple[int, int]:
        """Each column goes on its own, so that a pass reads only those it needs."""
        start = self._file.seek(0, os.SEEK_END)
        try:
            with pa.ipc.new_stream(self._file, column.schema) as writer:
                writer.write_table(column)
            self._file.flush()
        except OSError as error:
            raise LinealError(
                f"Cannot keep the rows in {quoted(tempfile.gettempdir())}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from None
        return start, self._file.tell() - start

    def fetch(self, start: int, size: int) -> Any:
        with self._lock:
            self._file.seek(start)
            stored = self._file.read(size)
        return pa.ipc.open_stream(stored).read_all().column(0)

    def pieces(self, names: Sequence[str]) -> Generator[Piece]:
        for rows, places in self._stored:
            yield _Stored(self, rows, places)


@dataclass(frozen=True)
class _Stored:
    spool: Spool
    rows: int
    places: dict[str, tuple[int, int]]

    def read(self, names: Sequence[str]) -> PieceBlock:
        columns = {name: self.spool.fetch(*self.places[name]) for name in names}
        return TablePiece(pa.table(columns or {"": pa.nulls(self.rows)}), "the stream").read(names)
