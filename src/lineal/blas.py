"""The BLAS that NumPy and SciPy have loaded: how many threads it uses, and what it is good at."""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

_WITH_SMALL_KERNELS = ("skylakex", "cooperlake", "sapphirerapids")


@cache
def _blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def has_small_kernels() -> bool:
    """Whether small matrices are multiplied where they lie, as OpenBLAS does with AVX-512."""
    found = (str(library.get("architecture")).lower() for library in _blas_libraries().info())
    return any(name in _WITH_SMALL_KERNELS for name in found)


class _SerialBlas:
    """Keeps BLAS on one thread while lineal runs threads of its own.

    The setting is process-wide, so the first to enter saves it and the last to leave restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas_libraries().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()


def blas_for(is_small: bool) -> AbstractContextManager[None]:
    """For a fit of many passes: BLAS threads woken between them would spin on through the next."""
    return nullcontext() if is_small else serial_blas
