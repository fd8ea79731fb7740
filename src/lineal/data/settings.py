"""How work is divided. Answers do not depend on it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from lineal.errors import LinealError


class Settings(NamedTuple):
    threads: int | None = None
    block_rows: int | None = None


_DEFAULTS = Settings()
SETTINGS: ContextVar[Settings] = ContextVar("lineal_settings", default=_DEFAULTS)


@contextmanager
def options(*, threads: int | None = None, block_rows: int | None = None) -> Iterator[None]:
    """Within a `with` block, set how many threads lineal uses and how many rows each takes at once.

    By default it uses every core that the process may, and sizes blocks to the model's width.

    >>> with lineal.options(threads=1):
    ...     fit = lineal.lm("hardness ~ dens", lineal.dataset("janka"))
    """
    for name, value in (("threads", threads), ("block_rows", block_rows)):
        if value is not None and not (isinstance(value, int) and value >= 1):
            raise LinealError(f"`{name}` must be a whole number of at least 1, not {value!r}.")
    outer = SETTINGS.get()
    token = SETTINGS.set(Settings(threads or outer.threads, block_rows or outer.block_rows))
    try:
        yield
    finally:
        SETTINGS.reset(token)


def thread_count() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return SETTINGS.get().threads or (len(affinity(0)) if affinity else os.cpu_count() or 1)
