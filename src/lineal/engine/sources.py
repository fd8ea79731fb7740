"""Whatever a user passes as `data`, as a source. Each library is imported only when met."""

from __future__ import annotations

import os
import sys
from typing import Any

import pandas as pd
import pyarrow as pa

from lineal.data.memory import from_table, library_of
from lineal.data.source import Source
from lineal.data.stated import table_as_stated


def as_source(data: Any) -> Source:
    if isinstance(data, pd.DataFrame | dict):
        return from_table(data)
    if isinstance(data, pa.Table | pa.RecordBatch):
        table = data if isinstance(data, pa.Table) else pa.Table.from_batches([data])
        return from_table(table_as_stated(table))
    if isinstance(data, Source):
        return data
    if data is sys.stdin or _is_paths(data):
        from lineal.files.scanning import scan

        return scan("-" if data is sys.stdin else data)
    if library_of(data) == "dask" and hasattr(data, "columns"):
        from lineal.data.dask.frames import DaskFrame

        return DaskFrame(data)
    from lineal.data import queries

    if hasattr(data, "collect_schema") and not hasattr(data, "height"):
        return queries.from_polars(data)
    if library_of(data) in ("duckdb", "_duckdb") and hasattr(data, "project"):
        return queries.from_duckdb(data)
    if library_of(data) == "pyarrow" and hasattr(data, "scanner"):
        return queries.from_dataset(data)
    return queries.from_stream(data) if isinstance(data, pa.RecordBatchReader) else from_table(data)


def _is_paths(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)
