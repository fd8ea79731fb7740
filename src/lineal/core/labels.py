"""pandas labels for results. Making an Index costs more than a small fit, so they are reused."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

_CACHED_UP_TO = 1000


def labels(names: Sequence[str]) -> pd.Index[Any]:
    if len(names) > _CACHED_UP_TO:
        return pd.Index(list(names), dtype="str")
    index: pd.Index[Any] = _index(tuple(names)).view()  # so that naming one names no other
    return index


@lru_cache(maxsize=512)
def _index(names: tuple[str, ...]) -> Any:
    return pd.Index(list(names), dtype="str")
