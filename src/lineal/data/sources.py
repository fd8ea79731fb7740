"""Whatever a user passes as `data`, as a source."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd

from lineal.data.memory import from_table
from lineal.data.source import Source


def as_source(data: Any) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return from_table(pd.read_csv(data))
    return from_table(data)
