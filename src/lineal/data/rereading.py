"""Starting again when a streamed column turns out to be other than its first rows suggested."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from lineal.data.pieces import KindChangedError
from lineal.data.source import Source

T = TypeVar("T")


def rereading(work: Callable[[Any], T], data: Any) -> T:
    """`work` of the data, which must have no effect but its result."""
    while True:
        try:
            return work(data)
        except KindChangedError as change:
            if change.source is None:
                raise
            change.source.revise(change)
            data = data if isinstance(data, Source) else change.source
