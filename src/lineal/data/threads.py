"""Running a task on many blocks at once, with results in order."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import copy_context
from itertools import chain, islice, pairwise
from typing import TypeVar

import numpy as np

from lineal.blas import serial_blas
from lineal.data.settings import thread_count

A = TypeVar("A")
T = TypeVar("T")

_IDLE: dict[tuple[int, int], ThreadPoolExecutor] = {}


def quietly(task: Callable[[A], T], item: A) -> T:
    """Run a task without NumPy's warnings: lineal finds NaN and Inf itself, and names the row."""
    with np.errstate(all="ignore"):
        return task(item)


def ordered_map(task: Callable[[A], T], items: Iterable[A]) -> Generator[T]:
    """`task` of each item, on all threads, never far ahead of the consumer.

    If there is to be one thread, it is the caller's.
    """
    threads = thread_count()
    if threads == 1:
        with serial_blas:
            yield from (quietly(task, item) for item in items)
        return
    with serial_blas, _pool(threads) as pool:
        pending: deque[Future[T]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(quietly, task, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            # From the last, since a task may be waiting for the one before it.
            wait([future for future in reversed(pending) if not future.cancel()])


def map_on_demand(task: Callable[[A], T], items: Iterable[A]) -> Generator[T]:
    """As `ordered_map`, but each item is made by the thread that works on it, when that is free.

    So large items are never kept waiting, and are still in the processor's cache when used.
    """
    source, context, ended = iter(items), copy_context(), threading.Event()

    def run(turns: tuple[threading.Event, threading.Event]) -> list[T]:
        turns[0].wait()
        try:
            taken = context.run(list, islice(source, 1))
        finally:
            turns[1].set()
        if not taken:
            ended.set()
        return [task(item) for item in taken]

    def turns() -> Iterator[threading.Event]:
        first = threading.Event()
        first.set()
        yield first
        while not ended.is_set():
            yield threading.Event()

    with closing(ordered_map(run, pairwise(turns()))) as results:
        yield from chain.from_iterable(results)


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads for one pass alone. They are kept for the next: starting them is slow."""
    key = os.getpid(), threads  # a forked process has lost its parent's threads
    pool = _IDLE.pop(key, None) or ThreadPoolExecutor(threads, thread_name_prefix="lineal")
    try:
        yield pool
    finally:
        _IDLE.clear()
        _IDLE[key] = pool
