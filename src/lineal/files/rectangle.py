"""Whether delimited text is a tidy rectangle, which Arrow and the csv module read the same way.

Arrow objects to a row of the wrong width. But it keeps a row of blanks and a comment, lets a stray
quote swallow lines, and takes 007 for 7.
"""

from __future__ import annotations

import codecs
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineal.arrays import Array

_NEWLINE, _RETURN, _QUOTE, _ZERO = b'\n\r"0'
_CACHED_BYTES = 1 << 19
#: All that `str.strip` removes.
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def matches(text: bytes, pattern: str) -> bool:
    """As `re.search`, but several times faster, and other threads may run."""
    return bool(pc.match_substring_regex(pa.scalar(text), pattern).as_py())


def is_plain(text: bytes, sep: str) -> bool:
    """Whether there is no byte-order mark, comment, backslash before a quote, or run of spaces."""
    return not (
        text.startswith(codecs.BOM_UTF8)
        or (b"#" in text and matches(text, r"(^|[\r\n])\s*#+\s"))
        or (sep in " \t" and b"\\" in text and b'\\"' in text)
        or (sep == " " and matches(text, r"\t|(^|[ \r\n]) | [\r\n]"))
    )


def is_well_quoted(text: bytes, sep: str, n_rows: int) -> bool:
    """Whether no quote is astray. If each row is one line, only the last can have been cut off."""
    if b'"' not in text:
        return True
    lines, padded = 0, False
    for stretch in _stretches(text, overlap=1):
        lines += int(np.count_nonzero(stretch[:_CACHED_BYTES] == _NEWLINE))
        padded |= sep != " " and ((stretch[:-1] == ord(" ")) & (stretch[1:] == _QUOTE)).any()
    if lines == n_rows and not padded:
        text = text[text.rfind(b"\n", 0, -1) + 1 :]
    ends = rf"\x{ord(sep):02x}\r\n"
    return matches(text, rf'^(?:(?:"(?:[^"]|"")*"|[^"{ends}]*)[{ends}])*$')


def has_empty_row(text: bytes, sep: str) -> bool:
    """Whether some line holds nothing but blanks. Only a few need a closer look."""
    data, filler = np.frombuffer(text, np.uint8), f'{sep}"{_SPACES}'
    ends = np.flatnonzero((data == _NEWLINE) | (data == _RETURN))
    starts = np.concatenate([[0], ends[:-1] + 1])
    is_filler = np.zeros(256, dtype=bool)
    is_filler[list(filler.encode())] = True
    for step in range(4):
        doubtful = is_filler.take(data.take(np.minimum(starts + step, ends))) & (starts < ends)
        starts, ends = starts[doubtful], ends[doubtful]
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    return any(not text[start:end].decode(errors="replace").strip(filler) for start, end in spans)


def has_leading_zero(text: bytes, sep: str) -> bool:
    """Whether some field may start as 007 does, which a parser would take for 7."""
    for stretch in _stretches(text, overlap=2):
        before, found = stretch[:-2], stretch[1:-1] == _ZERO
        found &= (before <= _QUOTE) | (before == ord(sep))
        found &= stretch[2:] >= _ZERO
        if found.any() and (found & (stretch[2:] != ord(sep))).any():
            return True
    return text[0] == _ZERO and text[1] >= _ZERO and text[1] != ord(sep)


def _stretches(text: bytes, overlap: int) -> Iterator[Array]:
    """The text in parts that fit the processor's cache."""
    data = np.frombuffer(text, np.uint8)
    for start in range(0, len(data), _CACHED_BYTES):
        yield data[start : start + _CACHED_BYTES + overlap]
