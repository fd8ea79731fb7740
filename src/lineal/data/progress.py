"""A progress bar for long work, shown only where someone is watching."""

from __future__ import annotations

import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate, count
from time import monotonic
from unicodedata import east_asian_width

from lineal.errors import printable

DELAY_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 20
_ONE_BAR = threading.Lock()  # work within other work has no bar of its own
_SERIES: ContextVar[tuple[float, Iterator[int]] | None] = ContextVar("series", default=None)


@contextmanager
def numbered_passes() -> Iterator[None]:
    """For work of many passes, each too short for a bar: they share the delay, and are counted."""
    token = _SERIES.set((monotonic(), count(1)))
    try:
        yield
    finally:
        _SERIES.reset(token)


@contextmanager
def progress(
    description: str, total: int | None, unit: str = "rows"
) -> Iterator[Callable[..., None]]:
    """Yield `advance(count)`, to be called on this thread as work gets done.

    After about a second, a terminal or notebook shows the count, the rate and the time left, until
    the block ends. If `total` is only known later, pass it as `advance(count, total)`.

    >>> with progress("Resampling", 3, "fits") as advance:
    ...     advance(3)
    """
    if not _ONE_BAR.acquire(blocking=False):
        yield lambda count, total=None: None
        return
    meter = _Meter(description, total, unit)
    try:
        yield meter.advance
    finally:
        _ONE_BAR.release()
        meter.close()


class _Meter:
    def __init__(self, description: str, total: int | None, unit: str) -> None:
        self.description, self.total, self.unit = description, total, unit
        self.done = 0
        self.started = monotonic()
        self.next_draw = self.started + DELAY_SECONDS
        if series := _SERIES.get():
            self.description = f"{description}, pass {next(series[1])}"
            self.next_draw = series[0] + DELAY_SECONDS
        self.screen: _Terminal | _Notebook | None = None

    def advance(self, count: int, total: int | None = None) -> None:
        self.done += count
        self.total = total or self.total
        now = monotonic()
        if now < self.next_draw:
            return
        self.next_draw = now + _REDRAW_SECONDS
        self.screen = self.screen or _open_screen()
        if self.screen:
            self.screen.show(self._line(self.done / max(now - self.started, 1e-9)))

    def close(self) -> None:
        if self.screen:
            self.screen.close()

    def _line(self, rate: float) -> str:
        facts = f"{self.done:,} {self.unit}, {_brief(rate)}/s"
        if self.total and rate:
            minutes, seconds = divmod(round(max(0, self.total - self.done) / rate), 60)
            bar = "=" * min(_BAR_WIDTH, _BAR_WIDTH * self.done // self.total)
            facts = f"[{bar:{_BAR_WIDTH}}] {facts}, {minutes}:{seconds:02} left"
        return f"{printable(self.description)} {facts}"


def _brief(rate: float) -> str:
    if rate >= 1e6:
        return f"{rate / 1e6:,.1f}M"
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"


class _Terminal:
    def show(self, line: str) -> None:
        # A line that wrapped could not be drawn over. Wide letters take two cells.
        room = shutil.get_terminal_size().columns - 1
        cells = accumulate(1 + (east_asian_width(letter) in "WF") for letter in line)
        fitting = sum(used <= room for used in cells)
        print(f"\r{' ' * room}\r{line[:fitting]}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self.show("")


class _Notebook:
    """One output that is updated in place."""

    def __init__(self) -> None:
        self.output = sys.modules["IPython.display"].display({}, raw=True, display_id=True)

    def show(self, line: str) -> None:
        self.output.update({"text/plain": line}, raw=True)

    def close(self) -> None:
        self.show("")


def _open_screen() -> _Terminal | _Notebook | None:
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return _Notebook()
    return _Terminal() if sys.stderr is not None and sys.stderr.isatty() else None
