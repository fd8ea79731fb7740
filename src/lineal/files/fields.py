"""The quick way through delimited text: a library's parser, for text that is a tidy rectangle.

polars has the fastest parser but takes a tenth of a second to import, so it reads only large
files, and Arrow the rest. Both round correctly. Untidy text is left to `records`.
"""

from __future__ import annotations

import codecs
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.files.rectangle import Outline, count, has_leading_zero, has_lone_return

#: How a column of plain numbers is written: this for whole numbers, or else its decimal mark.
WHOLE = ""
#: For each place in a row that is wanted, how its numbers are written, or None to keep its text.
Plan = Mapping[int, str | None]
Parser = Callable[[bytes, str, int, Plan], Any]

_MISSING = pa.array(["", "NA"])
_FORKED_WITH_POLARS: list[bool] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _FORKED_WITH_POLARS.append("polars" in sys.modules))


@dataclass(frozen=True)
class Parsed:
    """Cells that a library has made into an Arrow array already."""

    array: Any


@dataclass(frozen=True)
class Fields:
    """One column as it is written, less its quotes: an Arrow array of bytes or strings."""

    array: Any

    def __len__(self) -> int:
        return len(self.array)

    def text(self) -> Any:
        """The fields as an Arrow string array; or ArrowInvalid."""
        return self.array.cast(pa.string())

    def cast(self, kind: Any) -> Any:
        """The fields as an Arrow array of integers, floats or timestamps; or ArrowInvalid."""
        text = self.text()
        return pc.if_else(pc.is_in(text, _MISSING), None, text).cast(kind)

    @cached_property
    def distinct(self) -> tuple[Array, Any]:
        """Each field's position among the distinct fields, and those, as Arrow binary."""
        encoded = self.array.dictionary_encode()
        return encoded.indices.to_numpy(), encoded.dictionary.cast(pa.binary())

    def encode(self, most: int | None = None) -> tuple[Array, list[str]]:
        """The same, with the first `most` fields as text."""
        codes, fields = self.distinct
        return codes, [raw.decode(errors="surrogateescape") for raw in fields[:most].to_pylist()]

    def has_leading_zero(self) -> bool:
        text = self.text()
        return bool(np.any(pc.binary_length(text.filter(pc.starts_with(text, "0"))).to_numpy() > 1))


def by_arrow(text: bytes, sep: str, width: int, plan: Plan) -> Any:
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


def by_polars(text: bytes, sep: str, width: int, plan: Plan) -> Any:
    """The same, in half the time."""
    commas = "," in plan.values()
    # polars accepts a point among decimal commas, ends no line at a lone \r, and hangs if forked.
    is_unsafe = (commas and (b"." in text or sep == ",")) or has_lone_return(text)
    if is_unsafe or any(_FORKED_WITH_POLARS):
        return by_arrow(text, sep, width, plan)
    import polars as pl

    kinds = {WHOLE: pl.Int64, None: pl.String}
    schema = {str(j): kinds.get(plan.get(j), pl.Float64) for j in range(width)}
    missing = {str(j): "" if plan.get(j) is None else "NA" for j in range(width)}
    wanted = (
        pl.col(str(j)).fill_null("") if form is None else pl.col(str(j)) for j, form in plan.items()
    )
    try:
        rows = pl.scan_csv(
            text,
            has_header=False,
            separator=sep,
            schema=schema,
            null_values=missing if b"N" in text else None,
            decimal_comma=commas,
            quote_char='"' if b'"' in text else None,
        )
        return pa.table(rows.select(wanted).collect())
    except (pl.exceptions.PolarsError, OSError):
        return None


def split(
    text: bytes,
    sep: str,
    width: int,
    places: list[int],
    forms: Plan | None = None,
    parse: Parser = by_arrow,
) -> tuple[int, list[Fields | Parsed]] | None:
    """The number of rows and the columns at `places`, if the text is a tidy rectangle.

    `text` ends with a line break. Columns are parsed as `forms` says, if all their fields allow.
    """
    # Parsers drop a byte-order mark, and a comment may pass for a row.
    if text.startswith(codecs.BOM_UTF8) or (b"#" in text and matches(text, r"(^|[\r\n])\s*#+\s")):
        return None
    plan = _plan(text, sep, {j: forms[j] if forms else None for j in places or [width - 1]})
    table = parse(text, sep, width, plan)
    if table is None and any(form is not None for form in plan.values()):
        plan = dict.fromkeys(plan)
        table = by_arrow(text, sep, width, plan)
    if table is None or not len(table):
        return None
    columns = {
        j: Fields(array.combine_chunks()) if form is None else Parsed(array)
        for (j, form), array in zip(plan.items(), table.columns, strict=True)
    }
    is_full = any(isinstance(c, Parsed) and not c.array.null_count for c in columns.values())
    if not (is_full and _is_plainly_tidy(text, sep, width, columns, len(table))):
        outline = Outline(text, sep, width)
        if outline.n_rows != len(table) or not outline.is_rectangle():
            return None
        if not is_full and outline.has_empty_row():
            return None
    return len(table), [columns[j] for j in places]


def matches(text: bytes, pattern: str) -> bool:
    """As `re.search`, but several times faster, and other threads may run."""
    return bool(pc.match_substring_regex(pa.scalar(text), pattern).as_py())


def _plan(text: bytes, sep: str, forms: Plan) -> Plan:
    """`forms`, less those that a parser would get wrong. It takes only one decimal mark."""
    unfit = [","] if "." in forms.values() else []
    if WHOLE in forms.values() and has_leading_zero(text, sep):
        unfit.append(WHOLE)
    return {j: None if form in unfit else form for j, form in forms.items()}


def _is_plainly_tidy(
    text: bytes, sep: str, width: int, columns: dict[int, Fields | Parsed], n_rows: int
) -> bool:
    """Whether what was parsed shows it, which is cheaper than an `Outline`.

    No row is short if the last column has no gap. No row is long if every column was parsed, since
    parsers then object. Given either, the number of separators proves the other.
    """
    labels = {j: cells.distinct[1] for j, cells in columns.items() if isinstance(cells, Fields)}
    last = width - 1
    if last in labels:
        none_short = pc.min(pc.binary_length(labels[last])).as_py() > 0
    else:
        none_short = last in columns and not columns[last].array.null_count
    none_long = len(columns) == width
    # A separator in quotes would make up for the one that a short row lacks.
    signs = r'["\r\n]' if none_short else rf'["\r\n\x{ord(sep):02x}]'
    doubtful = (pc.match_substring_regex(found, signs) for found in labels.values())
    if sep == " " or any(pc.any(found).as_py() for found in doubtful):
        return False
    if none_short == none_long:
        return none_long
    return count(text, sep) == n_rows * last
