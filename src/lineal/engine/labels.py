"""pandas labels and tables for results. Made the usual way, each costs more than a small fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from lineal.arrays import Array

_CACHED_UP_TO = 1000


def labels(names: Sequence[str]) -> pd.Index[Any]:
    if len(names) > _CACHED_UP_TO:
        return pd.Index(list(names), dtype="str")
    index: pd.Index[Any] = _index(tuple(names)).view()  # so that naming one names no other
    return index


def float_table(values: Array, index: pd.Index[Any], names: Sequence[str]) -> pd.DataFrame:
    """A frame around `values`, which has a row for each name, without a copy."""
    return pd.DataFrame(values.T, index, labels(names), copy=False)


def mixed_table(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """A frame of copies of some arrays and indexes of one length.

    pandas offers this call to libraries. Its constructor would more than double `tidy`'s time.
    """
    blocks = []
    for j, column in enumerate(columns.values()):
        if isinstance(column, pd.Index):
            is_plain = isinstance(column.dtype, np.dtype)
            column = column.to_numpy() if is_plain else column.array
        is_flat = not isinstance(column, np.ndarray | pd.arrays.DatetimeArray)
        blocks.append((column.copy() if is_flat else column[None].copy(), np.array([j])))
    index, names = pd.RangeIndex(len(column)), labels(list(columns))
    frame: pd.DataFrame = create_dataframe_from_blocks(blocks, index, names)
    return frame


@lru_cache(maxsize=512)
def _index(names: tuple[str, ...]) -> Any:
    return pd.Index(list(names), dtype="str")
