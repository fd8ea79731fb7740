"""The quick way through delimited text: Arrow's parser, which rounds correctly.

Text that is no tidy rectangle is left to `records`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.files import rectangle

#: How a column of plain numbers is written: this for whole numbers, or else its decimal mark.
WHOLE = ""
#: For each place in a row that is wanted, how its numbers are written, or None to keep its text.
Plan = Mapping[int, str | None]

_MISSING = pa.array(["", "NA"])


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
    text: bytes, sep: str, width: int, places: list[int], forms: Plan | None = None
) -> tuple[int, list[Fields | Parsed]] | None:
    """The number of rows and the columns at `places`, if the text is a tidy rectangle.

    `text` ends with a line break. Columns are parsed as `forms` says, if all their fields allow.
    """
    if not rectangle.is_plain(text, sep):
        return None
    plan = _plan(text, sep, {j: forms[j] if forms else None for j in places or [width - 1]})
    table = _parse(text, sep, width, plan)
    if table is None and any(form is not None for form in plan.values()):
        plan = dict.fromkeys(plan)
        table = _parse(text, sep, width, plan)
    if table is None or not len(table) or not rectangle.is_well_quoted(text, sep, len(table)):
        return None
    columns = {
        j: Fields(array.combine_chunks()) if form is None else Parsed(array)
        for (j, form), array in zip(plan.items(), table.columns, strict=True)
    }
    is_full = any(isinstance(c, Parsed) and not c.array.null_count for c in columns.values())
    if not is_full and rectangle.has_empty_row(text, sep):
        return None
    return len(table), [columns[j] for j in places]


def _plan(text: bytes, sep: str, forms: Plan) -> Plan:
    """`forms`, less those that the parser would get wrong. It takes only one decimal mark."""
    unfit = [","] if "." in forms.values() else []
    if WHOLE in forms.values() and rectangle.has_leading_zero(text, sep):
        unfit.append(WHOLE)
    return {j: None if form in unfit else form for j, form in forms.items()}
