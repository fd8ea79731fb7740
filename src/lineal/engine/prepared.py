"""Rows made ready once, for an estimator that reads them many times.

One pass finds the levels and the rows to leave out. Its frames, with text decoded and transforms
evaluated, are kept if there is room. If not, each later pass makes them again; or, if they came
from text or a query, reads them back from a temporary file.
"""

from __future__ import annotations

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Matrix, Time
from lineal.data.memory import MemorySource
from lineal.data.progress import progress
from lineal.data.source import BLOCK_ROWS, Block, Source
from lineal.data.spool import Spool
from lineal.data.streaming import LocalSource
from lineal.data.threads import ordered_map, quietly
from lineal.design.design import Design
from lineal.design.frame import Frame, Recipe, Variable
from lineal.design.layout import Layout
from lineal.design.levels import join_labels
from lineal.engine.blocks import block_rows
from lineal.engine.levels import Labels, settle_design, too_wide
from lineal.engine.rows import Rows
from lineal.engine.screening import Tally, account, check_tally, incomplete_variables

T = TypeVar("T")

#: The most memory that kept frames may take, beyond a table that is in memory already.
_ROOM_FOR_STREAMS, _ROOM_BESIDE_A_TABLE = 2**26, 2**29
_LARGEST_REUSED = 2**24  # bytes


class _Spool:
    """Frames in a file that has no name, so that it vanishes however the process ends."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts: list[int] = []

    def append(self, frame: Frame) -> None:
        self._starts.append(self._file.tell())
        pickle.dump(frame, self._file, protocol=5)
        self._file.flush()

    def map(self, task: Callable[[Frame], T], total: int) -> Iterator[T]:
        def run(start: int) -> tuple[T, int]:
            with self._lock:
                self._file.seek(start)
                frame = pickle.load(self._file)
            return task(frame), len(frame)

        with progress("Reading", total) as advance:
            for result, rows in ordered_map(run, self._starts):
                advance(rows)
                yield result


@dataclass(frozen=True, eq=False)
class Prepared:
    """The complete rows, each frame of which has been through `finish`."""

    rows: Rows
    design: Design
    tally: Tally
    held: list[Frame] | None
    finish: Callable[[Frame], Frame] | None = None
    spool: _Spool | None = None

    def fold(self, task: Callable[[Frame], T], merge: Callable[[T, T], T]) -> T:
        if self.held is None:
            ready = partial(_when_ready, self.tally.missing > 0, self.finish, task)
            if self.spool is not None:
                return reduce(merge, self.spool.map(ready, self.tally.complete))
            return self.rows.fold(ready, merge, _block_rows(self.design.layout))
        if len(self.held) == 1:
            return quietly(task, self.held[0])
        return reduce(merge, ordered_map(task, self.held))

    def finished(self, finish: Callable[[Frame], Frame]) -> Prepared:
        return replace(self, held=self.held and list(map(finish, self.held)), finish=finish)

    def thinned(self, stride: int) -> Prepared:
        """One row in every `stride`, in memory, and without the columns that they came from."""
        parts = self.fold(partial(_thinned, self.design, stride), list.__add__)
        whole = _joined(parts)
        size = _block_rows(self.design.layout)
        cuts = np.array_split(np.arange(len(whole)), -(-len(whole) // size) or 1)
        held = [whole] if len(cuts) == 1 else [whole.take(rows) for rows in cuts]
        return replace(self, tally=Tally(len(whole), len(whole)), held=held)


class Survey(NamedTuple):
    """What the first pass finds. `labels` are those in use, the response's among them."""

    labels: Labels
    tally: Tally
    passed: bool  # whether every frame passed the estimator's own check


def prepare(
    rows: Rows,
    layout: Layout,
    contrasts: Mapping[str, Any] | None,
    fail: bool,
    check: Callable[[Frame], bool] | None = None,
    hold: bool = True,
) -> tuple[Prepared, Survey]:
    """`check` sees each frame of complete rows, and may raise."""
    look, merge = partial(_survey, rows.recipe, layout, fail, check), partial(_merged, layout)
    size, held, spool = _block_rows(layout), None, None
    # glibc maps each large array afresh, and so faults on its every page, until a larger one has
    # been freed. This one is never touched, and halves the time of a process's first fits.
    np.empty(_LARGEST_REUSED, dtype=np.uint8)
    if hold and isinstance(rows.source, MemorySource | LocalSource):
        survey, held, spool = _keeping(rows, rows.map(look, size), merge)
    else:
        survey = rows.fold(partial(_survey_alone, look), merge, size)
    check_tally(survey.tally)
    used = {v: survey.labels[v] for v in layout.factors}
    design = settle_design(rows, layout, used, survey.tally, contrasts)
    if held and design.codings:
        held = [_recoded(design, frame) for frame in held]
    return Prepared(rows, design, survey.tally, held, spool=spool), survey


def _block_rows(layout: Layout) -> int:
    """Enough that a block's calls, and the merging of its tables by level, cost little."""
    if layout.factors:
        return BLOCK_ROWS
    return block_rows(max(16, layout.height // 2))


def _when_ready(
    has_missing: bool,
    finish: Callable[[Frame], Frame] | None,
    task: Callable[[Frame], T],
    frame: Frame,
) -> T:
    frame = frame.complete() if has_missing else frame
    return task(finish(frame) if finish else frame)


def _survey(
    recipe: Recipe, layout: Layout, fail: bool, check: Callable[[Frame], bool] | None, frame: Frame
) -> tuple[Survey, Frame]:
    missing, tally = account(frame, recipe, fail, incomplete_variables(frame, recipe))
    if missing is not None:
        frame = frame.take(np.flatnonzero(~missing))
    wanted = [v for v in (0, *layout.factors) if isinstance(frame.values.get(v), Factor)]
    labels = {v: frame.factor(v).without_unused().labels for v in wanted}
    return Survey(labels, tally, check is None or check(frame)), frame


def _survey_alone(look: Callable[[Frame], tuple[Survey, Frame]], frame: Frame) -> Survey:
    return look(frame)[0]


def _merged(layout: Layout, a: Survey, b: Survey) -> Survey:
    labels = {v: join_labels(a.labels.get(v, ()), b.labels.get(v, ())) for v in a.labels | b.labels}
    if error := too_wide(layout, {v: len(labels[v]) for v in layout.factors}, None):
        raise error
    return Survey(labels, a.tally + b.tally, a.passed and b.passed)


def _keeping(
    rows: Rows, found: Iterable[tuple[Survey, Frame]], merge: Callable[[Survey, Survey], Survey]
) -> tuple[Survey, list[Frame] | None, _Spool | None]:
    """The frames leave memory as soon as it is plain that they would not all fit."""
    source, taken = rows.source, 0
    in_memory = isinstance(source, MemorySource)
    room = _ROOM_BESIDE_A_TABLE if in_memory else _ROOM_FOR_STREAMS
    total: Survey | None = None
    held: list[Frame] = []
    fits, spools, spool = True, _is_dear_to_read(source), None
    for survey, frame in found:
        total = survey if total is None else merge(total, survey)
        held.append(frame)
        if fits and not source.is_small:
            taken += _bytes_of(frame, in_memory)
            fits = taken * max(1, (source.n_rows or 0) / max(1, total.tally.read)) <= room
        if not fits:
            try:
                for each in held if spools else ():
                    (spool := spool or _Spool()).append(each)
            except OSError:  # a full disk costs only time
                spools, spool = False, None
            held.clear()
    assert total is not None
    return total, held or None, spool


def _is_dear_to_read(source: Source) -> bool:
    """Text must be parsed, and a query run. Files with types have no `leader` to decide them."""
    is_stored = isinstance(source, MemorySource | Spool)
    return not is_stored and getattr(source, "leader", True) is not None


def _bytes_of(frame: Frame, in_memory: bool) -> int:
    columns = {id(column): column for column in frame.block.columns.values()}
    made = [
        x
        for x in (*frame.values.values(), frame.weights, frame.offset, frame.rows)
        if id(x) not in columns
    ]
    read = [x for x in columns.values() if not (in_memory and isinstance(x, np.ndarray | Matrix))]
    return sum(_array_of(x).nbytes for x in (*made, *read) if x is not None)


def _array_of(column: Column) -> Array:
    if isinstance(column, Factor):
        return column.codes
    return (
        column.values
        if isinstance(column, Matrix)
        else column.seconds
        if isinstance(column, Time)
        else column
    )


def _recoded(design: Design, frame: Frame) -> Frame:
    """With each factor under the design's own levels, so that no later pass looks them up."""
    values = dict(frame.values)
    for v, coding in design.codings.items():
        factor = frame.factor(v)
        values[v] = replace(factor, codes=factor.codes_among(coding.levels), labels=coding.levels)
    return replace(frame, values=values)


def _thinned(design: Design, stride: int, frame: Frame) -> list[Frame]:
    few = _recoded(design, frame.take(np.arange(stride // 2, len(frame), stride)))
    values = {v: few.values[v] for v in (0, *design.terms.predictors)}
    return [Frame(values, few.weights, few.offset, Block({}, range(len(few))))]


def _joined(frames: list[Frame]) -> Frame:
    def join(parts: list[Any]) -> Any:
        first: Variable | None = parts[0]
        if first is None:
            return None
        whole = np.concatenate([_array_of(part) for part in parts], axis=-1)
        if isinstance(first, Factor):
            return replace(first, codes=whole)
        return Matrix(whole, first.names) if isinstance(first, Matrix) else whole

    return Frame(
        {v: join([frame.values[v] for frame in frames]) for v in frames[0].values},
        join([frame.weights for frame in frames]),
        join([frame.offset for frame in frames]),
        Block({}, range(sum(map(len, frames)))),
    )
