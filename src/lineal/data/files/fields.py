"""The quick way through delimited text: find every separator with NumPy, and copy nothing.

In `7,a\\n25,b\\n` the fields end at bytes 1, 3, 6 and 8. If every second one is a line end, the
text is a rectangle, and a column is its fields' starts and ends. Arrow then reads the numbers
where they lie, correctly rounded. Whatever is not a tidy rectangle is left to `records`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lineal.arrays import Array

_NEWLINE, _RETURN, _QUOTE, _ZERO, _N, _A = b'\n\r"0NA'


@dataclass(frozen=True)
class Fields:
    """One column: field i is `data[starts[i]:ends[i]]`, inside its quotes if it has any."""

    data: Array
    starts: Array
    ends: Array

    def __len__(self) -> int:
        return len(self.starts)

    def _spaced(self, kind: Any, present: Array | None = None) -> Any:
        """An array with the fields at even positions, and a null for each gap between them.

        Arrow's strings must adjoin, so this is how to have them without a copy.
        """
        count = 2 * len(self)
        offsets = np.empty(count + 1, dtype=np.int32)
        offsets[0:count:2], offsets[1::2], offsets[count] = self.starts, self.ends, len(self.data)
        if present is None:
            valid = np.full(count // 8 + 1, 0b01010101, dtype=np.uint8)
        else:
            valid = np.packbits(present.astype("<u2").view(np.uint8), bitorder="little")
        buffers = [pa.py_buffer(part) for part in (valid, offsets, self.data)]
        return pa.Array.from_buffers(kind, count, buffers)

    def cast(self, kind: Any) -> Any:
        """The fields as an eight-byte type, with empty ones and NA missing; or ArrowInvalid."""
        lengths, present = self.ends - self.starts, None
        if lengths.min() <= 2:
            present = lengths > 0
            pairs = np.flatnonzero(lengths == 2)
            at = self.starts[pairs]
            present[pairs] = (self.data[at] != _N) | (self.data[at + 1] != _A)
            present = None if present.all() else present
        spaced = self._spaced(pa.string(), present).cast(kind)
        values = np.frombuffer(spaced.buffers()[1], np.int64, 2 * len(self))[::2].copy()
        valid = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
        return pa.Array.from_buffers(kind, len(self), [valid, pa.py_buffer(values)])

    def text(self) -> Any:
        """The fields as an Arrow string array; or ArrowInvalid."""
        return self._spaced(pa.binary()).drop_null().cast(pa.string())

    def encode(self) -> tuple[Array, list[str]]:
        """Each field's position among the distinct fields, and those."""
        encoded = self._spaced(pa.binary()).dictionary_encode()
        codes = np.frombuffer(encoded.indices.buffers()[1], np.int32, 2 * len(self))[::2].copy()
        return codes, [
            field.decode(errors="surrogateescape").replace('""', '"')
            for field in encoded.dictionary.to_pylist()
        ]

    def has_leading_zero(self) -> bool:
        return bool(((self.data.take(self.starts) == _ZERO) & (self.ends - self.starts > 1)).any())


def split(text: bytes, sep: str, width: int, places: list[int]) -> tuple[int, list[Fields]] | None:
    """The number of rows and the columns at `places`, if the text is a tidy rectangle.

    `text` ends with a line break.
    """
    data, separator = np.frombuffer(text, np.uint8), ord(sep)
    has_quotes = b'"' in text
    ends = _field_ends(data, separator, has_quotes)
    if ends is None or not len(ends) or len(ends) % width:
        return None
    n_rows, breaks = len(ends) // width, data.take(ends) == _NEWLINE
    if np.count_nonzero(breaks) != n_rows or not breaks[width - 1 :: width].all():
        return None
    if sep == " " and (b"\t" in text or b'\\"' in text or np.diff(ends, prepend=-1).min() == 1):
        return None
    grid = ends.reshape(n_rows, width)
    line_starts = np.concatenate([[0], grid[:-1, -1] + 1])
    line_ends = grid[:, -1]
    if b"\r" in text:
        returns = data.take(line_ends - 1) == _RETURN
        if np.count_nonzero(data == _RETURN) != np.count_nonzero(returns):
            return None
        line_ends = line_ends - returns
    if _has_empty_row(text, data, sep, line_starts, line_ends):
        return None
    columns = []
    for j in places:
        start = grid[:, j - 1] + 1 if j else line_starts
        end = grid[:, j] if j < width - 1 else line_ends
        if has_quotes:
            is_quoted = data.take(start) == _QUOTE
            start, end = start + is_quoted, end - is_quoted
        columns.append(Fields(data, start, end))
    return n_rows, columns


def _field_ends(data: Array, separator: int, has_quotes: bool) -> Array | None:
    """The separators and line breaks outside quotes; None if a quote is not at a field's edge."""
    found = data == separator
    found |= data == _NEWLINE
    if not has_quotes:
        return np.flatnonzero(found)
    found |= data == _QUOTE
    marks = np.flatnonzero(found)
    is_quote = data.take(marks) == _QUOTE
    quotes = marks.compress(is_quote)
    if len(quotes) % 2:
        return None
    edge = np.zeros(256, dtype=bool)
    edge[[separator, _NEWLINE, _RETURN, _QUOTE]] = True
    if not (edge.take(data.take(quotes[::2] - 1)) & edge.take(data.take(quotes[1::2] + 1))).all():
        return None
    return marks.compress(~(is_quote | np.logical_xor.accumulate(is_quote)))


def _has_empty_row(text: bytes, data: Array, sep: str, starts: Array, ends: Array) -> bool:
    """Whether some row holds nothing. Only a few rows need a closer look."""
    filler = f'{sep} \t"\r\n'.encode()
    is_filler = np.zeros(256, dtype=bool)
    is_filler[list(filler)] = True
    doubtful = np.flatnonzero(is_filler.take(data.take(starts)))
    for step in (1, 2, 3):
        at = np.minimum(starts[doubtful] + step, ends[doubtful])
        doubtful = doubtful[is_filler.take(data.take(at))]
    spans = zip(starts[doubtful].tolist(), ends[doubtful].tolist(), strict=True)
    return any(not text[start:end].strip(filler) for start, end in spans)
