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

_NEWLINE, _RETURN, _QUOTE, _MINUS, _POINT, _ZERO, _N, _A = b'\n\r"-.0NA'
_CACHED_BYTES, _CACHED_FIELDS = 1 << 18, 1 << 15

Bytes = bytes | bytearray


@dataclass(frozen=True)
class Fields:
    """One column: field i is `data[starts[i]:ends[i]]`, inside its quotes if it has any."""

    data: Array
    starts: Array
    ends: Array

    def __len__(self) -> int:
        return len(self.starts)

    def _spaced(self, kind: Any, present: Array | None = None, skip: Array | None = None) -> Any:
        """An array with the fields at even positions, and a null for each gap between them.

        Arrow's strings must adjoin, so this is how to have them without a copy.
        """
        count = 2 * len(self)
        offsets = np.empty(count + 1, dtype=np.int32)
        offsets[0:count:2] = self.starts if skip is None else self.starts + skip
        offsets[1::2], offsets[count] = self.ends, len(self.data)
        if present is None:
            valid = np.full(count // 8 + 1, 0b01010101, dtype=np.uint8)
        else:
            valid = np.packbits(present.astype("<u2").view(np.uint8), bitorder="little")
        buffers = [pa.py_buffer(part) for part in (valid, offsets, self.data)]
        return pa.Array.from_buffers(kind, count, buffers)

    def _parsed(self, kind: Any, skip: Array | None = None) -> tuple[Array, Array | None]:
        """Each field's eight bytes as `kind`, and which are neither empty nor NA, unless all."""
        lengths, present = self.ends - self.starts, None
        if lengths.min() <= 2:
            present = lengths > 0
            pairs = np.flatnonzero(lengths == 2)
            at = self.starts[pairs]
            present[pairs] = (self.data[at] != _N) | (self.data[at + 1] != _A)
            present = None if present.all() else present
        spaced = self._spaced(pa.string(), present, skip).cast(kind)
        return np.frombuffer(spaced.buffers()[1], np.int64, 2 * len(self))[::2], present

    def cast(self, kind: Any) -> Any:
        """The fields as an Arrow array of integers, floats or timestamps; or ArrowInvalid."""
        values, present = self._parsed(kind)
        valid = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
        return pa.Array.from_buffers(kind, len(self), [valid, pa.py_buffer(values.copy())])

    def text(self) -> Any:
        """The fields as an Arrow string array; or ArrowInvalid."""
        return self._spaced(pa.binary()).drop_null().cast(pa.string())

    def distinct(self) -> tuple[Array, Any]:
        """Each field's position among the distinct fields, and those, as Arrow binary."""
        encoded = self._spaced(pa.binary()).dictionary_encode()
        codes = np.frombuffer(encoded.indices.buffers()[1], np.int32, 2 * len(self))[::2].copy()
        return codes, encoded.dictionary

    def encode(self) -> tuple[Array, list[str]]:
        """The same, with the fields as text."""
        codes, fields = self.distinct()
        texts = (field.decode(errors="surrogateescape") for field in fields.to_pylist())
        return codes, [text.replace('""', '"') for text in texts]

    def has_leading_zero(self) -> bool:
        return bool(((self.data.take(self.starts) == _ZERO) & (self.ends - self.starts > 1)).any())


def as_floats(columns: list[Fields], mark: str) -> Array:
    """Columns of one text as rows of floats, NaN if missing; or ArrowInvalid.

    They are taken together, a cache-sized run of lines at a time, so the text is read in order.
    """
    data, n_rows = columns[0].data, len(columns[0])
    if mark == ",":  # swap commas and points, which differ in one bit
        data = data ^ ((data | 2) == _POINT).view(np.uint8) * np.uint8(2)
    starts = np.stack([column.starts for column in columns], axis=1)
    ends = np.stack([column.ends for column in columns], axis=1)
    floats = np.empty((len(columns), n_rows))
    step = 1 + _CACHED_FIELDS // len(columns)
    for at in range(0, n_rows, step):
        lines = slice(at, at + step)
        fields = Fields(data, starts[lines].ravel(), ends[lines].ravel())
        # Signs that come at random defeat the processor's guesses, so they are put on afterwards.
        minus = data.take(fields.starts) == _MINUS
        sizes, present = fields._parsed(pa.float64(), skip=minus)
        signs = minus.astype(np.int64) << 63
        if sizes.min() < 0:
            raise pa.ArrowInvalid("A number has two signs.")
        values = np.bitwise_or(signs, sizes, out=signs).view(float)
        if present is not None:
            values[~present] = np.nan
        floats[:, lines] = values.reshape(-1, len(columns)).T
    return floats


def split(text: Bytes, sep: str, width: int, places: list[int]) -> tuple[int, list[Fields]] | None:
    """The number of rows and the columns at `places`, if the text is a tidy rectangle.

    `text` ends with a line break.
    """
    data, separator = np.frombuffer(text, np.uint8), ord(sep)
    has_quotes = b'"' in text
    ends, n_breaks = _outside_quotes(data, separator) if has_quotes else _find(data, [separator])
    if not len(ends) or len(ends) % width:
        return None
    n_rows = len(ends) // width
    if n_breaks != n_rows or (data.take(ends[width - 1 :: width]) != _NEWLINE).any():
        return None
    if sep == " " and (b"\t" in text or b'\\"' in text or np.diff(ends, prepend=-1).min() == 1):
        return None
    grid = ends.reshape(n_rows, width).T
    line_ends = grid[-1].copy()
    line_starts = np.concatenate([np.zeros(1, np.int32), line_ends[:-1] + 1])
    if b"\r" in text:
        returns = data.take(line_ends - 1) == _RETURN
        if np.count_nonzero(data == _RETURN) != np.count_nonzero(returns):
            return None
        line_ends = line_ends - returns
    if _has_empty_row(text, data, sep, line_starts, line_ends):
        return None
    columns = []
    for j in places:
        start = grid[j - 1] + 1 if j else line_starts
        end = grid[j].copy() if j < width - 1 else line_ends
        if has_quotes:
            is_quoted = data.take(start) == _QUOTE
            start, end = start + is_quoted, end - is_quoted
        columns.append(Fields(data, start, end))
    return n_rows, columns


def _outside_quotes(data: Array, separator: int) -> tuple[Array, int]:
    """As `_find`, for separators outside quotes. Finds none if a quote is not at a field's edge."""
    marks, _ = _find(data, [separator, _QUOTE])
    kinds = data.take(marks)
    is_quote = kinds == _QUOTE
    quotes = marks.compress(is_quote)
    if len(quotes) % 2:
        return marks[:0], 0
    edge = np.zeros(256, dtype=bool)
    edge[[separator, _NEWLINE, _RETURN, _QUOTE]] = True
    if not (edge.take(data.take(quotes[::2] - 1)) & edge.take(data.take(quotes[1::2] + 1))).all():
        return marks[:0], 0
    outside = ~(is_quote | np.logical_xor.accumulate(is_quote))
    return marks.compress(outside), int(np.count_nonzero(outside & (kinds == _NEWLINE)))


def _find(data: Array, wanted: list[int]) -> tuple[Array, int]:
    """The positions of line breaks and the `wanted` bytes, and the number of the line breaks."""
    parts, n_breaks, size = [], 0, 8
    buffer = np.empty(min(len(data), _CACHED_BYTES) + 8, dtype=bool)
    for start in range(0, max(1, len(data)), _CACHED_BYTES):
        stretch = data[start : start + _CACHED_BYTES]
        found = np.equal(stretch, _NEWLINE, out=buffer[: len(stretch)])
        n_breaks += int(np.count_nonzero(found))
        for byte in wanted:
            found |= stretch == byte
        # Search whole words of 8, 4 or 2 bytes, so long as no word holds two marks.
        buffer[len(found) :] = False
        count = np.count_nonzero(found)
        while True:
            words = buffer[: -(-len(found) // 8) * 8].view(f"<u{size}")
            marked = found if size == 1 else words != 0
            if size == 1 or np.count_nonzero(marked) == count:
                break
            size //= 2
        at = np.flatnonzero(marked)
        positions = np.multiply(at, size, dtype=np.int32, casting="unsafe")
        if size > 1:
            positions += np.bitwise_count(words.take(at) - 1) >> 3
        positions += start
        parts.append(positions)
    return np.concatenate(parts), n_breaks


def _has_empty_row(text: Bytes, data: Array, sep: str, starts: Array, ends: Array) -> bool:
    """Whether some row holds nothing. Only a few rows need a closer look."""
    filler = f'{sep} \t"\r\n'.encode()
    is_filler = np.zeros(256, dtype=bool)
    is_filler[list(filler)] = True
    doubtful = np.flatnonzero(is_filler.take(data.take(starts)))
    for step in range(1, 4 if len(doubtful) else 1):
        at = np.minimum(starts[doubtful] + step, ends[doubtful])
        doubtful = doubtful[is_filler.take(data.take(at))]
    spans = zip(starts[doubtful].tolist(), ends[doubtful].tolist(), strict=True)
    return any(not text[start:end].strip(filler) for start, end in spans)
