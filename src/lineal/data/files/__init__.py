"""The one reader behind `lineal.read`, `lm(formula, path)` and the command line."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd

from lineal.data.files.base import DataFile, columns_of
from lineal.data.files.options import ReadOptions
from lineal.data.files.storage import Storage

__all__ = ["DataFile", "ReadOptions", "columns_of", "open_file", "read"]


def open_file(path: str | os.PathLike[str], options: ReadOptions | None = None) -> DataFile:
    from lineal.data.files.columnar import ParquetFile
    from lineal.data.files.delimited import DelimitedFile

    storage = Storage(path)
    kind = ParquetFile if storage.first_bytes.startswith(b"PAR1") else DelimitedFile
    return kind(storage, options or ReadOptions())


def read(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    frame: pd.DataFrame = open_file(path, ReadOptions.given(options)).read().to_pandas()
    return frame
