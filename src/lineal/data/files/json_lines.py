"""JSON Lines: an object on each line."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from lineal.data.files import records
from lineal.data.files.fields import Parsed
from lineal.data.files.kinds import Cells
from lineal.data.files.options import ReadOptions
from lineal.data.files.records import Chunk, Row
from lineal.data.files.storage import Storage
from lineal.data.files.untyped import HEAD_ROWS, UntypedFile
from lineal.errors import DataError, quoted

_HEAD_BYTES, _PIECE_BYTES = 1 << 18, 4 << 20
_ARROW_TYPES = {
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({bool}): pa.bool_(),
    frozenset({str}): pa.string(),
}


class JsonLinesFile(UntypedFile):
    """The columns are the keys of the first rows, unless the file is read whole."""

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        _, self._start = records.first_bytes(storage, options.encoding, 16)
        self._first = next(self._chunks(_HEAD_BYTES))
        self._take_keys([self._first])
        self._has_late_keys = False

    def _take_keys(self, pieces: Iterable[Chunk]) -> None:
        objects = (record for piece in pieces for _, record in self._objects(piece))
        first = list(islice(objects, HEAD_ROWS))
        self._keys = list(dict.fromkeys(key for record in chain(first, objects) for key in record))
        if not self._keys:
            raise DataError(f"{self.title} is empty.")
        self._name_columns([key.strip() for key in self._keys])
        self._first_rows = [Row(0, [_cell(record.get(k)) for k in self._keys]) for record in first]

    def read(self, names: Sequence[str] | None = None) -> Any:
        if names is None or set(names) <= set(self.names):
            table = super().read(names)
            if names is not None or not self._has_late_keys:
                return table
        self._take_keys(self.pieces())
        return super().read(names)

    def _chunks(self, size: int) -> Iterator[Chunk]:
        return records.chunks(self.storage, self.options.encoding, None, self._start, size)

    def pieces(self) -> Iterator[Chunk]:
        return self._chunks(_PIECE_BYTES)

    def _head(self) -> Chunk:
        return self._first

    def _ends(self, piece: Chunk) -> tuple[bool, bool]:
        return piece.offset == self._start, piece.is_last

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
        keys = [self._keys[place] for place in places]
        if places:
            with suppress(pa.ArrowException, KeyError):
                return self._by_arrow(piece, places, keys)
        objects, known = list(self._objects(piece)), set(self._keys)
        if not all(record.keys() <= known for _, record in objects):
            self._has_late_keys = True
        return len(objects), [[_cell(record.get(key)) for _, record in objects] for key in keys]

    def _by_arrow(
        self, piece: Chunk, places: list[int], keys: list[str]
    ) -> tuple[int, list[Cells]]:
        """The quick way, which fails unless each key keeps the type that it has at first."""
        import pyarrow.json

        types = [{type(c) for c in self._first_cells(place) if c != ""} for place in places]
        schema = pa.schema(zip(keys, (_ARROW_TYPES[frozenset(t)] for t in types), strict=True))
        others = "error" if len(keys) == len(self._keys) else "ignore"
        table = pyarrow.json.read_json(
            pa.BufferReader(piece.data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(piece.data) + 1),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior=others),
        )
        table.validate(full=True)
        return table.num_rows, [Parsed(table.column(key).combine_chunks()) for key in keys]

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
