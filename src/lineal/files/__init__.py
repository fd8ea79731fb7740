"""The one reader behind `lineal.read`, `lm(formula, path)` and the command line.

`opening` picks a reader, and each is a `DataFile` (`base`) over some bytes (`storage`).
Parquet, Arrow (`columnar`), Stata, SPSS and R (`statistical`) have types of their own.
For text, workbooks and JSON Lines (`untyped`), `layout` finds the table, `deciding` gives each
column a kind, and the `kinds` convert its cells.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from lineal.errors import listed, warn
from lineal.files.base import ROW_NAMES, TEXT, DataFile, columns_of, heed
from lineal.files.opening import open_file
from lineal.files.options import ReadOptions

__all__ = ["DataFile", "ReadOptions", "columns_of", "open_file", "read"]


def read(
    path: str | os.PathLike[str], *, columns: Sequence[str] | None = None, **options: Any
) -> pd.DataFrame:
    """A file, or some `columns` of it, as a DataFrame, exactly as `lm` reads it.

    It may be delimited text (compressed or not), Parquet, Arrow, JSON Lines, a workbook, or a file
    of Stata, SPSS or R; `"-"` is standard input. What the file leaves open is an error that names
    the option to settle it: `format`, `sep`, `decimal`, `encoding`, `sheet`, `skip`, `footer`,
    `header`, `names`, `na`, `text`, `dayfirst` or `date_format`. A number column with a stray word
    is kept as text, with a warning.

    >>> _ = open("prices.csv", "w").write("Price list\\n\\nitem;price\\ntea;1.234,50\\nrice;N/A\\n")
    >>> lineal.read("prices.csv")
       item   price
    0   tea  1234.5
    1  rice     NaN
    """
    file = open_file(path, ReadOptions.given(options))
    if columns is not None:
        chosen = [columns] if isinstance(columns, str) else columns
        columns = [*map(str, chosen), *filter(None, [file.row_names])]
    table = file.read_leniently(columns)
    arrays = [_for_pandas(*pair) for pair in zip(table.schema, table.columns, strict=True)]
    names, index = table.column_names, pd.RangeIndex(table.num_rows)
    if lost := [name for name in names if name in file.contrasts]:
        warn(f"A DataFrame cannot keep the contrasts of {listed(lost)}. Give `lm` the path itself.")
    if ROW_NAMES in names:
        index = pd.Index(arrays.pop(names.index(ROW_NAMES)))
        names.remove(ROW_NAMES)
    frame = pd.DataFrame(dict(enumerate(arrays)), index=index, copy=False)
    frame.columns = pd.Index(names)
    return frame


def _for_pandas(field: Any, column: Any) -> Any:
    kind = column.type
    if TEXT in heed(field):
        return column.cast(pa.large_string()).to_pandas().array
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        values = column.to_numpy()
        return values if values.flags.writeable else values.copy()
    # Any mapper makes Arrow ignore extension types, such as pandas' periods.
    nullable = {kind: pd.BooleanDtype()}.get if kind == pa.bool_() and column.null_count else None
    return column.to_pandas(types_mapper=nullable, date_as_object=False).array
