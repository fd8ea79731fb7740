"""Whether delimited text is a tidy rectangle, which every parser reads the same way.

Quick parsers forgive too much: they pad a short row, skip the end of a long one, and let a stray
quote swallow lines. So the text is checked, with one bit for each byte, 64 at a time.
In `7,a\\n25,b\\n` four bytes end a field; it is a rectangle because every second is a line break.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineal.arrays import Array

_NEWLINE, _RETURN, _QUOTE, _ZERO = b'\n\r"0'
_CACHED_BYTES = 1 << 19
#: All that `str.strip` removes.
_SPACES = (
    " \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)


class Outline:
    """Where the fields of `text` end. The text ends with a line break."""

    def __init__(self, text: bytes, sep: str, width: int) -> None:
        self._text, self._sep, self._width = text, sep, width
        self._data = np.frombuffer(text, np.uint8)
        bits = _bits(text, [_NEWLINE, ord(sep)], [_RETURN, _QUOTE])
        self._breaks, self._ends = bits[_NEWLINE], bits[_NEWLINE] | bits[ord(sep)]
        self._is_clean = not (
            (_RETURN in bits and (bits[_RETURN] & ~_before(self._breaks)).any())
            or (sep == " " and (b"\t" in text or b'\\"' in text))
            or (sep == " " and ((self._ends | bits.get(_RETURN, 0)) & _after(self._ends)).any())
        )
        if _QUOTE in bits:
            self._heed_quotes(bits[_QUOTE], self._ends | bits[_QUOTE] | bits.get(_RETURN, 0))
        self.n_rows = int(np.bitwise_count(self._breaks).sum())

    def _heed_quotes(self, quotes: Array, edges: Array) -> None:
        inside = quotes.copy()  # becomes the parity of the quotes up to each byte
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << shift
        inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
        strays = quotes & ~(inside & _after(edges) | ~inside & _before(edges))
        self._is_clean &= not (strays.any() or inside[-1] >> 63)
        self._breaks, self._ends = self._breaks & ~inside, self._ends & ~inside

    def is_rectangle(self) -> bool:
        """Whether every row has `width` fields, and every quote stands at the edge of one."""
        so_far = np.cumsum(np.bitwise_count(self._ends), dtype=np.int32)
        if not (self._is_clean and 0 < so_far[-1] == self.n_rows * self._width):
            return False
        breaks, ends = self._breaks, self._ends
        while len(at := np.flatnonzero(breaks != 0)):  # the first line break left in each word
            breaks, ends, so_far = breaks.take(at), ends.take(at), so_far.take(at)
            fields = so_far - np.bitwise_count(ends & (breaks ^ -breaks))
            if (fields // self._width * self._width != fields).any():  # NumPy's % is slower
                return False
            breaks &= breaks - 1
        return True

    def has_empty_row(self) -> bool:
        """Whether some row holds nothing. Only a few rows need a closer look."""
        data, filler = self._data, f'{self._sep}"{_SPACES}'
        is_break = np.unpackbits(self._breaks.view(np.uint8), bitorder="little").view(bool)
        ends = np.flatnonzero(is_break)
        starts = np.concatenate([[0], ends[:-1] + 1])
        is_filler = np.zeros(256, dtype=bool)
        is_filler[list(filler.encode())] = True
        for step in range(4):
            doubtful = is_filler.take(data.take(np.minimum(starts + step, ends)))
            starts, ends = starts[doubtful], ends[doubtful]
            if not len(starts):
                return False
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        rows = (self._text[start:end].decode(errors="replace") for start, end in spans)
        return any(not row.strip(filler) for row in rows)


def count(text: bytes, sep: str) -> int:
    """As `text.count`, several times faster."""
    return sum(int(np.count_nonzero(stretch == ord(sep))) for _, stretch in _stretches(text))


def has_leading_zero(text: bytes, sep: str) -> bool:
    """Whether some field may start as 007 does, which a parser would take for 7."""
    for _, stretch in _stretches(text, overlap=2):
        before, found = stretch[:-2], stretch[1:-1] == _ZERO
        found &= (before <= _QUOTE) | (before == ord(sep))
        found &= stretch[2:] >= _ZERO
        if found.any() and (found & (stretch[2:] != ord(sep))).any():
            return True
    return text[0] == _ZERO and text[1] >= _ZERO and text[1] != ord(sep)


def has_lone_return(text: bytes) -> bool:
    """Whether some carriage return is not followed by a line feed."""
    return _RETURN in text and any(
        ((stretch[:-1] == _RETURN) & (stretch[1:] != _NEWLINE)).any()
        for _, stretch in _stretches(text, overlap=1)
    )


def _stretches(text: bytes, overlap: int = 0) -> Iterator[tuple[int, Array]]:
    """The text in parts that fit the processor's cache, each with its position."""
    data = np.frombuffer(text, np.uint8)
    for start in range(0, len(data), _CACHED_BYTES):
        yield start, data[start : start + _CACHED_BYTES + overlap]


def _bits(text: bytes, usual: list[int], rare: list[int]) -> dict[int, Array]:
    """For each of these bytes, where it occurs, in 64-bit words. Rare ones may be left out."""
    size = len(text) // 64 * 8 + 8
    packed = {byte: np.zeros(size, np.uint8) for byte in usual}
    for start, stretch in _stretches(text):
        for byte in usual + rare:
            if byte in usual or text.find(byte, start, start + len(stretch)) >= 0:
                if byte not in packed:
                    packed[byte] = np.zeros(size, np.uint8)
                bits = np.packbits(stretch == byte, bitorder="little")
                packed[byte][start // 8 : start // 8 + len(bits)] = bits
    return {byte: bits.view("<u8") for byte, bits in packed.items()}


def _after(bits: Array) -> Array:
    """The bytes that follow a marked one, and the first."""
    moved = bits << 1
    moved[1:] |= bits[:-1] >> 63
    moved[:1] |= 1
    return moved


def _before(bits: Array) -> Array:
    """The bytes that precede a marked one."""
    moved = bits >> 1
    moved[:-1] |= bits[1:] << 63
    return moved
