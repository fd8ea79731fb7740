"""Parquet and Arrow files, whose columns already have types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow.parquet as pq

from lineal.data.files.base import DataFile
from lineal.data.files.options import ReadOptions
from lineal.data.files.storage import Storage


class ParquetFile(DataFile):
    def __init__(self, storage: Storage, options: ReadOptions) -> None:
        super().__init__(storage, options)
        with storage.explaining("Parquet"), storage.open_for_arrow() as file:
            reader = pq.ParquetFile(file)
            self._metadata, self._schema = reader.metadata, reader.schema_arrow
        self.n_rows = self._metadata.num_rows
        self._name_columns(self._schema.names)

    def pieces(self) -> Iterator[Any]:
        return iter([[g] for g in range(self._metadata.num_row_groups)] or [[]])

    def _head(self) -> Any:
        return next(self.pieces())

    def _read(self, piece: Any, places: list[int]) -> Any:
        names = [self._schema.names[j] for j in places]
        with self.storage.explaining("Parquet"), self.storage.open_for_arrow() as file:
            reader = pq.ParquetFile(file, metadata=self._metadata)
            table = reader.read_row_groups(piece, names, use_threads=False)
        return self._table(places, table.columns, [False] * len(places), table.num_rows)

    def where_in(self, piece: Any, row: int) -> str:
        before = sum(self._metadata.row_group(g).num_rows for g in range(piece[0]))
        return f"row {before + row + 1:,} of {self.title}"
