"""The user's later edits: keeping them from a value, and telling whether a column has any."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import pandas as pd

COPIES_ON_WRITE = not pd.__version__.startswith("2.")


def private(value: Any) -> Any:
    """A value that its owner's later changes cannot reach. An array is copied only once."""
    if type(value) is np.ndarray:
        if value.flags.writeable or not value.flags.owndata:
            value = value.copy()
            value.flags.writeable = False
        return value
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.copy(deep=not COPIES_ON_WRITE)
    if isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray | set):
        return value.copy()
    if isinstance(value, list) and value and isinstance(value[0], list | np.ndarray):
        return copy.deepcopy(value)
    if isinstance(value, list):
        return value.copy()
    is_polars = type(value).__module__.startswith("polars.")
    return value.clone() if is_polars and hasattr(value, "clone") else value


def same_values(old: Any, new: Any) -> bool:
    """Whether two columns, as the user gave them, hold the same. In doubt they do not."""
    if old is new:
        return True
    if type(old) is not type(new) or getattr(old, "dtype", None) != getattr(new, "dtype", None):
        return False
    if isinstance(old, np.ndarray) and old.__array_interface__ == new.__array_interface__:
        return True
    if isinstance(old, np.ndarray | list):
        return bool(pd.DataFrame(old).equals(pd.DataFrame(new)))
    if isinstance(dtype := getattr(old, "dtype", None), pd.CategoricalDtype):
        # pandas overlooks the order of the categories, which sets the baseline.
        return bool(dtype.categories.equals(new.dtype.categories) and old.equals(new))
    return hasattr(old, "equals") and bool(old.equals(new))
