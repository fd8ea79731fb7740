"""Which reader a file needs."""

from __future__ import annotations

import os
import re
from dataclasses import fields
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from lineal.data.files.base import DataFile
from lineal.data.files.options import ReadOptions
from lineal.data.files.storage import Storage
from lineal.errors import LinealError

_CELLS = ("decimal", "na", "text", "dayfirst", "date_format")
_ROWS = ("skip", "footer", "header")


class _Format(NamedTuple):
    #: The reader's module and class. A module is imported when its format is first met.
    reader: str
    suffixes: tuple[str, ...]
    #: How its files start.
    signature: bytes | None
    #: The options that apply, besides `format` and `names`.
    options: tuple[str, ...]


_FORMATS = {
    "parquet": _Format("columnar.ParquetFile", (".parquet", ".pq"), rb"PAR1\x15", ()),
    "arrow": _Format("columnar.ArrowFile", (".arrow", ".feather"), rb"ARROW1\0|\xff{4}", ()),
    "xlsx": _Format(
        "workbook.WorkbookFile",
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(\[Content_T|_rels/|xl/|docProps/|mimetype)",
        ("sheet", *_ROWS, *_CELLS),
    ),
    "stata": _Format("statistical.StataFile", (".dta",), rb"<stata_dta>", ()),
    "spss": _Format("statistical.SpssFile", (".sav", ".zsav"), rb"\$FL[23]@", ("encoding",)),
    "rds": _Format("statistical.RdsFile", (".rds",), None, ("encoding",)),
    "jsonl": _Format(
        "json_lines.JsonLinesFile",
        (".jsonl", ".ndjson", ".json"),
        rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"',
        ("encoding", *_CELLS),
    ),
    "csv": _Format("delimited.DelimitedFile", (), None, ("sep", "encoding", *_ROWS, *_CELLS)),
}


def open_file(path: str | os.PathLike[str], options: ReadOptions | None = None) -> DataFile:
    """A local file, or `-` for standard input, with its header read and nothing else."""
    options, storage = options or ReadOptions(), Storage(path)
    name = options.format or _format_of(storage)
    allowed = ("format", "names", *_FORMATS[name].options)
    for field in fields(options):
        if field.name not in allowed and getattr(options, field.name) != field.default:
            raise LinealError(f"`{field.name}` does not apply to {storage.title}, read as {name}.")
    module, _, reader = _FORMATS[name].reader.partition(".")
    file: DataFile = getattr(import_module(f"{__package__}.{module}"), reader)(storage, options)
    return file


def _format_of(storage: Storage) -> str:
    """By its first bytes, then by its name. Anything else is delimited text."""
    for name, format in _FORMATS.items():
        if format.signature and re.match(format.signature, storage.first_bytes, re.DOTALL):
            return name
    suffixes = PurePath(storage.path or "").suffixes[-2:]
    if suffixes and suffixes[-1].lower() in (".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip"):
        suffixes.pop()
    suffix = suffixes[-1].lower() if suffixes else ""
    return next((name for name, format in _FORMATS.items() if suffix in format.suffixes), "csv")
