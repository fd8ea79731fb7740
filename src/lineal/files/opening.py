"""Which reader a file needs."""

from __future__ import annotations

import os
import re
from dataclasses import fields
from importlib import import_module
from typing import NamedTuple

from lineal.errors import DataError, LinealError, check_choice
from lineal.files.base import DataFile
from lineal.files.options import ReadOptions
from lineal.files.storage import Storage

_CELLS = ("decimal", "text", "dayfirst", "date_format")
_ROWS = ("skip", "footer", "header")


class _Format(NamedTuple):
    #: The reader's module and class. A module is imported when its format is first met.
    reader: str
    suffixes: tuple[str, ...]
    #: How its files start.
    signature: bytes | None
    #: The options that apply, besides `format`, `names` and `na`.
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
    "rds": _Format("statistical.RdsFile", (".rds",), rb"X\n\0\0\0[\2\3]", ("encoding",)),
    "jsonl": _Format(
        "json_lines.JsonLinesFile",
        (".jsonl", ".ndjson", ".json"),
        rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"',
        ("encoding", *_CELLS),
    ),
    "csv": _Format("delimited.DelimitedFile", (), None, ("sep", "encoding", *_ROWS, *_CELLS)),
}
#: Files that are sound but not read: how they start, what they are and what to do.
_OTHERS = {
    rb"RD[ABX][23]\n": "an R workspace (.RData). In R, save one data frame with `saveRDS`",
    rb"HEADER RECORD\*{7}LIB": "a SAS transport file (.xpt). Read it with `pandas.read_sas`",
    rb"\0{12}\xc2\xea\x81\x60": "a SAS data set. Read it with `pandas.read_sas`",
    rb".{257}ustar(\x0000|  \0)": "a tar archive. Unpack it, and pass the file or folder inside",
    rb"SQLite format 3\0|.{8}DUCK.{4}\0": "a database. Pass the result of a query",
    rb"FEA1\0": "in Feather's first version. Read it with `pandas.read_feather`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)[\s>]": "HTML or XML. Save it as CSV",
}


def open_file(path: str | os.PathLike[str], options: ReadOptions | None = None) -> DataFile:
    """A local file, or `-` for standard input, with its header read and nothing else."""
    options, storage = options or ReadOptions(), Storage(path)
    check_choice("format", options.format, (None, *_FORMATS))
    name = options.format or _format_of(storage)
    allowed = ("format", "names", "na", *_FORMATS[name].options)
    for field in fields(options):
        if field.name not in allowed and getattr(options, field.name) != field.default:
            raise LinealError(f"`{field.name}` does not apply to {storage.title}, read as {name}.")
    module, _, reader = _FORMATS[name].reader.partition(".")
    file: DataFile = getattr(import_module(f"{__package__}.{module}"), reader)(storage, options)
    return file


def _format_of(storage: Storage) -> str:
    """By its first bytes, then by its name. Anything else is delimited text."""
    path = (storage.path.name if storage.path else "").lower()
    if name := _signed(storage.first_bytes):
        return name
    if storage.first_bytes.startswith(b"PK\3\4") and path.endswith(_FORMATS["xlsx"].suffixes):
        return "xlsx"
    with storage.unpacked() as file:
        start = file.read(512)
    for signature, what in _OTHERS.items():
        if re.match(signature, start, re.DOTALL):
            raise DataError(f"{storage.title} is {what}.")
    if (name := _signed(start)) in ("parquet", "arrow", "xlsx"):
        raise DataError(f"{storage.title} holds a packed {name} file. Unpack it first.")
    path = re.sub(r"\.(gz|bz2|xz|zst|lz4|zip)$", "", path)
    by_name = (n for n, f in _FORMATS.items() if path.endswith(f.suffixes) and n != "xlsx")
    return name or next(by_name, "csv")  # many programs export text as `.xls`


def _signed(start: bytes) -> str | None:
    signed = (n for n, f in _FORMATS.items() if f.signature and re.match(f.signature, start, re.S))
    return next(signed, None)
