"""JSON Lines: an object on each line."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from lineal.errors import DataError, quoted
from lineal.files import records
from lineal.files.base import DataFile
from lineal.files.fields import Parsed
from lineal.files.rectangle import matches
from lineal.files.kinds import Cells
from lineal.files.options import ReadOptions
from lineal.files.records import Chunk, Row
from lineal.files.storage import Storage
from lineal.files.untyped import HEAD_ROWS, UntypedFile

_HEAD_BYTES, _PIECE_BYTES = 1 << 18, 4 << 20
_ARROW_TYPES = {
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({bool}): pa.bool_(),
    frozenset({str}): pa.string(),
}


class JsonLinesFile(UntypedFile):
    """The columns are the keys of all rows. Late ones are sought only when they may matter."""

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        _, self._start = records.first_bytes(storage, options.encoding, 16)
        self._first = next(self._chunks(_HEAD_BYTES))
        self._first_objects = [
            record for _, record in islice(self._objects(self._first), HEAD_ROWS)
        ]
        keys = dict.fromkeys(key for record in self._first_objects for key in record)
        is_enough = keys and keys.keys() >= set(options.text)
        self._take_keys(keys if is_enough else self._all_keys(keys))
        self._has_late_keys = False

    def _take_keys(self, keys: Iterable[str]) -> None:
        self._keys = list(dict.fromkeys(keys))
        if not self._keys:
            raise DataError(f"{self.title} is empty.")
        self._name_columns([key.strip() for key in self._keys])
        first = self._first_objects
        self._first_rows = [Row(0, [_cell(record.get(k)) for k in self._keys]) for record in first]
        self._marks_found.clear()

    def lead(self, others: Sequence[Callable[[], DataFile]]) -> None:
        super().lead(others)
        keys = self._all_keys(dict.fromkeys(self._keys))
        for file in (reopen() for reopen in others):
            keys = file._all_keys(keys) if isinstance(file, JsonLinesFile) else keys
        if len(keys) > len(self._keys):
            self._take_keys(keys)

    def _all_keys(self, known: dict[str, None]) -> dict[str, None]:
        """`known`, and any others that this file has."""
        if self._first.is_last and len(self._first_objects) < HEAD_ROWS:
            return known | dict.fromkeys(chain(*self._first_objects))
        for piece in self.pieces():
            known = known | dict.fromkeys(self._keys_in(piece, known))
        return known

    def follow(self, leader: UntypedFile) -> None:
        super().follow(leader)
        if isinstance(leader, JsonLinesFile):
            self._take_keys(leader._keys)

    def _keys_in(self, piece: Chunk, known: Iterable[str]) -> Iterable[str]:
        """At least the new keys. It is quick to see that each string is known or is no key."""
        names = "|".join(re.escape(key) for key in known if key.isascii() and key.isprintable())
        if matches(piece.data, rf'^(?:[^"]|"(?:{names})"|"(?:[^"\\]|\\.)*"\s*[^\s:"])*$'):
            return ()
        with suppress(pa.ArrowException, UnicodeError):
            return list(_parsed(piece, None, "infer").column_names)
        return (key for _, record in self._objects(piece) for key in record)

    def read(self, names: Sequence[str] | None = None) -> Any:
        if names is None or set(names) <= set(self.names):
            table = super().read(names)
            if names is not None or not self._has_late_keys:
                return table
        self.lead(self.others)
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
                where = self._place(self._line(piece) + line)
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
        types = [{type(c) for c in self._first_cells(place) if c != ""} for place in places]
        schema = pa.schema(zip(keys, (_ARROW_TYPES[frozenset(t)] for t in types), strict=True))
        table = _parsed(piece, schema, "error" if len(keys) == len(self._keys) else "ignore")
        table.validate(full=True)
        return table.num_rows, [Parsed(table.column(key).combine_chunks()) for key in keys]

    def _line(self, piece: Chunk) -> int:
        return records.line_at(self.storage, self.options.encoding, piece.offset)

    def lines_in(self, piece: Chunk) -> list[int]:
        lines = enumerate(records.lines_of(piece.data), self._line(piece))
        return [line for line, text in lines if not text.isspace()]

    def where_in(self, piece: Chunk, row: int) -> str:
        return self._place(self.lines_in(piece)[row])


def _parsed(piece: Chunk, schema: Any, other_keys: str) -> Any:
    import pyarrow.json

    return pyarrow.json.read_json(
        pa.BufferReader(piece.data),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(piece.data) + 1),
        pyarrow.json.ParseOptions(schema, unexpected_field_behavior=other_keys),
    )


def _cell(value: Any) -> Any:
    """A list or an object is kept as its JSON text."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value
