"""JSON Lines: an object on each line."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from lineal.data.files import records
from lineal.data.files.kinds import Cells
from lineal.data.files.options import ReadOptions
from lineal.data.files.records import Chunk, Row
from lineal.data.files.storage import Storage
from lineal.data.files.untyped import HEAD_ROWS, UntypedFile
from lineal.errors import DataError, quoted

_PIECE_BYTES = 2 << 20


class JsonLinesFile(UntypedFile):
    """The columns are the keys that occur in the first piece."""

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        _, self._start = records.first_bytes(storage, options.encoding, 16)
        self._first = next(self.pieces())
        self._first_objects = objects = list(self._objects(self._first))
        self._keys = list(dict.fromkeys(key for _, record in objects for key in record))
        if not self._keys:
            raise DataError(f"{self.title} is empty.")
        self._name_columns([key.strip() for key in self._keys])
        self._first_rows = [
            Row(line, [_cell(record.get(key)) for key in self._keys])
            for line, record in objects[:HEAD_ROWS]
        ]

    def pieces(self) -> Iterator[Chunk]:
        return records.chunks(self.storage, self.options.encoding, None, self._start, _PIECE_BYTES)

    def _head(self) -> Chunk:
        return self._first

    def _is_whole(self, piece: Chunk) -> bool:
        return piece.is_last and piece.offset == self._start

    def _objects(self, piece: Chunk) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, text in enumerate(records.lines_of(piece.data)):
            if text.isspace():
                continue
            try:
                record = json.loads(text)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                where = self._place(piece, line)
                raise DataError(
                    f"JSON Lines has one whole object on each line, but {where} has "
                    f"{quoted(text.strip()[:60])}. The file may be cut off.",
                    row=where,
                )
            yield line, record

    def _cells(self, piece: Chunk, places: list[int]) -> tuple[int, list[Cells]]:
        objects = self._first_objects if piece.offset == self._start else list(self._objects(piece))
        keys = [self._keys[place] for place in places]
        return len(objects), [[_cell(record.get(key)) for _, record in objects] for key in keys]

    def _place(self, piece: Chunk, line: int) -> str:
        line += records.line_at(self.storage, self.options.encoding, piece.offset)
        return f"line {line:,} of {self.title}"

    def where_in(self, piece: Chunk, row: int) -> str:
        return self._place(piece, next(islice(self._objects(piece), row, None))[0])


def _cell(value: Any) -> Any:
    """A list or an object is kept as its JSON text."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value
