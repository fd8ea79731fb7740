"""The quick way through delimited text: Arrow's parser, which rounds correctly.

Arrow objects to a row of the wrong width. But it keeps a row of blanks and a comment, lets a stray
quote swallow lines, and takes 007 for 7. Such text is left to the csv module, in `records`.
"""

from __future__ import annotations

import codecs
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lineal.arrays import Array
from lineal.caching import cached_property

#: How a column of plain numbers is written: this for whole numbers, or else its decimal mark.
WHOLE = ""
#: For each place in a row that is wanted, how its numbers are written, or None to keep its text.
Plan = Mapping[int, str | None]

_NEWLINE, _QUOTE, _ZERO = b'\n"0'
_CACHED_BYTES = 1 << 19


@dataclass(frozen=True)
class Fields:
    """One column as it is written, less its quotes: an Arrow array of bytes."""

    array: Any

    @cached_property
    def distinct(self) -> tuple[Array, Any]:
        """Each field's position among the distinct fields, and those, as Arrow binary."""
        encoded = self.array.dictionary_encode()
        return encoded.indices.to_numpy(), encoded.dictionary


def _parse(text: bytes, sep: str, width: int, plan: Plan) -> Any:
    """The planned columns as a table, or None if some field does not keep to the plan."""
    kinds = {WHOLE: pa.int64(), None: pa.binary()}
    types = {str(j): kinds.get(form, pa.float64()) for j, form in plan.items()}
    names = list(map(str, range(width)))
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text), column_names=names),
            pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=["", "NA"],
                decimal_point="," if "," in plan.values() else ".",
            ),
        )
    except pa.ArrowInvalid:
        return None


def split(
    text: bytes, sep: str, width: int, places: list[int], forms: Plan
) -> tuple[int, list[Any]] | None:
    """The number of rows and the columns at `places`, if the text is a tidy rectangle.

    `text` ends with a line break. Columns are parsed as `forms` says, if all their fields allow.
    """
    if not _is_plain(text, sep):
        return None
    plan = {j: forms.get(j) for j in places or [width - 1]}
    unfit = [","] if "." in plan.values() else []  # the parser takes only one decimal mark
    if WHOLE in plan.values() and _has_leading_zero(text, sep):
        unfit.append(WHOLE)
    plan = {j: None if form in unfit else form for j, form in plan.items()}
    table = _parse(text, sep, width, plan)
    if table is None and any(form is not None for form in plan.values()):
        plan = dict.fromkeys(plan)
        table = _parse(text, sep, width, plan)
    if table is None or not len(table) or not _is_well_quoted(text, sep, len(table)):
        return None
    numbers = {j: table[str(j)] for j, form in plan.items() if form is not None}
    if all(column.null_count for column in numbers.values()) and _has_empty_row(text, sep):
        return None
    return len(table), [
        numbers[j] if j in numbers else Fields(table[str(j)].combine_chunks()) for j in places
    ]


def matches(text: bytes, pattern: str) -> bool:
    """As `re.search`, but several times faster, and other threads may run."""
    return bool(pc.match_substring_regex(pa.scalar(text), pattern).as_py())


def _is_plain(text: bytes, sep: str) -> bool:
    """Whether there is no byte-order mark, comment, backslash before a quote, or run of spaces."""
    return not (
        text.startswith(codecs.BOM_UTF8)
        or (b"#" in text and matches(text, r"(^|[\r\n])\s*#+\s"))
        or (sep in " \t" and b"\\" in text and b'\\"' in text)
        or (sep == " " and matches(text, r"\t|(^|[ \r\n]) | [\r\n]"))
    )


def _is_well_quoted(text: bytes, sep: str, n_rows: int) -> bool:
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


def _has_empty_row(text: bytes, sep: str) -> bool:
    """Whether some line may be only blanks. A pattern that starts with one byte is quickest."""
    blanks = rf'[\x{ord(sep):02x}" \t\v\f\x1c-\x1f\x80-\xff]+[\r\n]'
    return any(matches(text, start + blanks) for start in "^\n\r")


def _has_leading_zero(text: bytes, sep: str) -> bool:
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
