"""pandas labels and tables for results. Made the usual way, each costs more than a small fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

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
    """A frame of copies of some arrays and indexes of one length."""
    arrays = [(c.array if isinstance(c, pd.Index) else c).copy() for c in columns.values()]
    # Keyed by number, since pandas would spend most of its time making labels of the names.
    frame = pd.DataFrame(dict(enumerate(arrays)), pd.RangeIndex(len(arrays[0])), copy=False)
    frame.columns = labels(list(columns))
    return frame


@lru_cache(maxsize=512)
def _index(names: tuple[str, ...]) -> Any:
    return pd.Index(list(names), dtype="str")
