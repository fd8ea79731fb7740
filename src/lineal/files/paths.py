"""The files that a path, a folder, a pattern or a list of them stands for."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from lineal.data.from_arrow import as_dictionary, is_text
from lineal.data.stated import pandas_notes
from lineal.errors import DataError, LinealError, listed, printable

_WILDCARD = re.compile(r"[*?\[]")
_LEFT_BY_DESKTOPS = ("desktop.ini", "thumbs.db", "icon\r")
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
# A number with a leading zero, such as a postcode, is text.
_TYPES = (
    (re.compile(r"-?(0|[1-9]\d{0,17})"), pa.int64()),
    (re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d+)?"), pa.float64()),
    (re.compile(r"true|false", re.IGNORECASE), pa.bool_()),
    (re.compile(r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"), pa.date32()),
)


@dataclass(frozen=True)
class Found:
    """A file, and the values that folders named `key=value` give to all its rows."""

    path: str
    keys: dict[str, Any] = field(default_factory=dict)


def find_files(given: Any) -> list[Found]:
    """Files in the order given; those of a folder or pattern in natural order, 2 before 10."""
    entries = list(given) if isinstance(given, list | tuple) else [given]
    if not entries:
        raise LinealError("The list of files is empty.")
    paths, roots = [], []
    for entry in entries:
        if not isinstance(entry, str | os.PathLike):
            raise LinealError(f"A path is needed, not a {type(entry).__name__}.")
        root, matches = _expand(os.fsdecode(entry))
        paths += matches
        roots.append(root)
    if len(paths) == 1 and roots[0] == os.path.dirname(paths[0]):
        return [Found(paths[0])]
    return _with_keys(paths, os.path.commonpath([os.path.abspath(root) for root in roots]))


def _expand(entry: str) -> tuple[str, list[str]]:
    """The folder that the search starts from, and what it finds. The reader judges plain paths."""
    path = os.path.expanduser(entry)
    if os.path.isdir(path):
        root, matches = path, [path]
    elif os.path.exists(path) or "://" in path or not (wild := _WILDCARD.search(path)):
        return os.path.dirname(entry), [entry]
    else:
        root = os.path.dirname(path[: wild.start()])
        asked = os.path.basename(path).startswith(("_", "."))
        matches = [m for m in glob.glob(path, recursive=True) if asked or _is_data(Path(m).name)]
    files = {file for match in matches for file in _files_in(match)}
    # Cluster tools leave a file of no bytes for an empty partition.
    files = {file for file in files if not os.path.isfile(file) or os.path.getsize(file)} or files
    if not files:
        what = "The folder {} holds no files." if root == path else "No file matches {}."
        raise LinealError(what.format(printable(entry)))
    return root, sorted(files, key=_natural)


def _is_data(name: str) -> bool:
    """Not a hidden file, a marker such as `_SUCCESS`, or the lock on an open workbook."""
    if name.lower() in _LEFT_BY_DESKTOPS or name.startswith(("~$", ".~lock.")):
        return False
    return not name.startswith((".", "_")) or "=" in name


def _files_in(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    try:
        names = os.listdir(path)
    except OSError as error:
        raise LinealError(f"Cannot read {printable(path)}: {error.strerror}.") from None
    if "_delta_log" in names:
        raise LinealError(
            f"{printable(path)} is a Delta table, whose files may hold deleted rows. "
            "Pass `polars.scan_delta` of it."
        )
    return [
        file for name in filter(_is_data, names) for file in _files_in(os.path.join(path, name))
    ]


def _natural(path: str) -> tuple[list[Any], str]:
    parts = re.split(r"([0-9]+)", path)
    return [int(part) if j % 2 else part for j, part in enumerate(parts)], path


def _with_keys(paths: Sequence[str], root: str) -> list[Found]:
    """Hive's layout: `year=2024/part-0.parquet` has a column `year`."""
    spelled = []
    for path in paths:
        folders = Path(os.path.relpath(path, root)).parts[:-1]
        pairs = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
        spelled.append({unquote(key): unquote(value) for key, value in pairs})
        if spelled[-1].keys() != spelled[0].keys():
            raise DataError(
                f"The folders of {printable(path)} name {listed(spelled[-1]) or 'no column'}, "
                f"but those of {printable(paths[0])} name {listed(spelled[0]) or 'none'}."
            )
    columns = {key: _typed([keys[key] for keys in spelled]) for key in spelled[0]}
    for key, about in _said_by_pandas(paths[0]).items() if columns else ():
        ordered = (about["metadata"] or {}).get("ordered")
        if key in columns and ordered is not None and not is_text(columns[key].type):
            columns[key] = as_dictionary(pa.chunked_array([columns[key]]), ordered)
    return [
        Found(path, {key: values[j] for key, values in columns.items()})
        for j, path in enumerate(paths)
    ]


def _said_by_pandas(path: str) -> dict[str, dict[str, Any]]:
    """pandas also describes the columns that it has turned into the names of folders."""
    import pyarrow.parquet as pq

    try:
        return pandas_notes(pq.read_schema(path)) if path.endswith(".parquet") else {}
    except (OSError, ValueError, pa.ArrowException):  # the reader will say what is wrong
        return {}


def _typed(values: list[str]) -> Any:
    text = pa.array([None if value in _NO_VALUE else value for value in values], pa.string())
    present = set(values).difference(_NO_VALUE)
    for pattern, kind in _TYPES:
        if all(map(pattern.fullmatch, present)):
            try:
                return text.cast(kind)
            except pa.ArrowInvalid:  # such as the 30th of February
                break
    return text
