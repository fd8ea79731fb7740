"""Where rows stand in the user's own files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from lineal.data.source import Source
from lineal.errors import LinealError
from lineal.files.scanning import files_of

_MOST_TEXT = 64 * 2**20  # bytes; counting lines is far slower than fitting


class Location(NamedTuple):
    file: str  # without the folders that all the files share
    unit: str  # "line" or "row"
    number: int  # as an editor or a spreadsheet counts


def locate(source: Source, positions: Iterable[int]) -> dict[int, Location]:
    """By position in the source, in one pass. Empty unless it is files that can be read again."""
    files, wanted = files_of(source), np.unique(np.fromiter(positions, np.int64))
    if files is None or not files.paths:
        return {}
    if files.first.n_rows is None and files.size > _MOST_TEXT:
        return {}
    shared = os.path.commonpath([os.path.dirname(path) for path in files.paths])
    found: list[Location] = []
    start = 0
    try:
        for member, file in files.opened():
            name = os.path.relpath(member.absolute, shared)
            for piece in file.pieces():
                if len(found) == len(wanted):
                    break
                stop = start + file.read_piece(piece, []).num_rows
                if rows := (wanted[len(found) : wanted.searchsorted(stop)] - start).tolist():
                    numbers = list(islice(file.row_numbers(piece), rows[-1] + 1))
                    found += [Location(name, file.unit, numbers[row]) for row in rows]
                start = stop
    except LinealError:  # a small file's rows are held, and the file may have changed since
        return {}
    return dict(zip(wanted.tolist(), found, strict=True))
