"""Delimited text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow.csv

from lineal.data.files.base import DataFile
from lineal.data.files.options import ReadOptions
from lineal.data.files.storage import Storage


class DelimitedFile(DataFile):
    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        with storage.unpacked() as file:
            convert = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
            self._all = pyarrow.csv.read_csv(file, convert_options=convert)
        self._name_columns(self._all.column_names)

    def pieces(self) -> Iterator[Any]:
        return iter(range(0, max(1, len(self._all)), 65_536))

    def _head(self) -> Any:
        return 0

    def _read(self, piece: Any, places: list[int]) -> Any:
        return self._all.slice(piece, 65_536).select(places)

    def where_in(self, piece: Any, row: int) -> str:
        return f"line {piece + row + 2:,} of {self.title}"
