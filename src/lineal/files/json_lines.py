"""JSON Lines: an object on each line."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from lineal.errors import DataError, quoted
from lineal.files import records
from lineal.files.base import DataFile
from lineal.files.fields import Plan, matches
from lineal.files.kinds import Cells
from lineal.files.options import ReadOptions
from lineal.files.records import Chunk, Row
from lineal.files.storage import Storage
from lineal.files.untyped import HEAD_ROWS, UntypedFile

_HEAD_BYTES, _PIECE_BYTES = 1 << 18, 4 << 20


class JsonLinesFile(UntypedFile):
    """The columns are the keys of all rows. Late ones are sought only when they may matter."""

    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        _, start = records.first_bytes(storage, options.encoding, 16)
        self._first = next(self._chunks(start, _HEAD_BYTES))
        self._first_objects = list(islice(self._objects(self._first), HEAD_ROWS))
        keys = dict.fromkeys(chain(*self._first_objects))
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
        return (key for record in self._objects(piece) for key in record)

    def read(self, names: Sequence[str] | None = None) -> Any:
        if names is None or set(names) <= set(self.names):
            table = super().read(names)
            if names is not None or not self._has_late_keys:
                return table
        self.lead(self.others)
        return super().read(names)

    def pieces(self) -> Iterator[Chunk]:
        return self._chunks(self._first.offset, _PIECE_BYTES)

    def _objects(self, piece: Chunk) -> Iterator[dict[str, Any]]:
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
            yield record

    def _cells(self, piece: Chunk, places: list[int], forms: Plan) -> tuple[int, list[Cells]]:
        keys = [self._keys[place] for place in places]
        with suppress(pa.ArrowException, OverflowError, UnicodeError):  # as when a type changes
            types = [pa.array([c for c in self._first_cells(j) if c != ""]).type for j in places]
            if types and pa.null() not in types:
                others = "error" if len(keys) == len(self._keys) else "ignore"
                table = _parsed(piece, pa.schema(zip(keys, types, strict=True)), others)
                table.validate(full=True)
                return len(table), [table.column(key) for key in keys]
        objects, known = list(self._objects(piece)), set(self._keys)
        if not known.issuperset(chain(*objects)):
            self._has_late_keys = True
        return len(objects), [[_cell(record.get(key)) for record in objects] for key in keys]

    def row_numbers(self, piece: Chunk) -> Iterator[int]:
        lines = enumerate(records.lines_of(piece.data), self._line(piece))
        return (line for line, text in lines if not text.isspace())


def _parsed(piece: Chunk, schema: Any, other_keys: str) -> Any:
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
