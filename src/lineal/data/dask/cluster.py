"""Pieces as Dask tasks, on whichever scheduler the user has chosen.

A fold is a task for each partition and a tree of merges, so only its small result reaches the
client. Tasks have no side effects: if a worker is lost, Dask runs them again and the answer stands.
"""

from __future__ import annotations

import uuid
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar, cast

import dask
from dask.base import get_scheduler

from lineal.data.dask.jobs import Census, Job, Run, glimpse, merge_runs, rows_in
from lineal.data.pieces import Kinds, PieceBlock, first_rows
from lineal.data.progress import progress
from lineal.data.settings import SETTINGS, thread_count
from lineal.data.source import BLOCK_ROWS, Block, reading
from lineal.data.streaming import PiecedSource, merged

T = TypeVar("T")

_FAN_IN = 8


def as_node(value: Any) -> Any:
    """A value as a node of the graph, which is sent once and neither searched nor hashed."""
    return dask.delayed(value, name=f"lineal-{uuid.uuid4().hex}", traverse=False)


class ClusterSource(PiecedSource):
    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(names)
        # By columns, because Dask may divide a frame differently when it reads fewer of them.
        self.censuses: dict[frozenset[str], list[Census]] = {}

    @abstractmethod
    def partitions(self, names: Sequence[str]) -> list[Any]:
        """For each task, a `dask.delayed` that gives one piece or more."""

    def look(self, names: Sequence[str]) -> tuple[PieceBlock, Kinds]:
        def glimpses() -> Iterator[PieceBlock]:
            tasks = [dask.delayed(glimpse)(each, names) for each in self.partitions(names)]
            at = 0
            while at < len(tasks):
                for blocks in _computed(tasks[at : 4 * at + 1]):
                    yield from blocks
                at = 4 * at + 1

        return first_rows(glimpses(), names)

    def names_for_labels(self) -> Sequence[str]:
        """Columns whose partitions are counted already, if there are any, which saves a pass."""
        counted = (sorted(key) for key in self.censuses if key.issuperset(self.label_columns))
        return min(counted, key=len, default=self.label_columns)

    def job(self, work: Callable[[Iterable[Block]], Any], names: Sequence[str], rows: int) -> Job:
        return Job(work, list(names), self.kinds(names), SETTINGS.get().block_rows or rows)

    def fold(
        self,
        task: Callable[[Block], T],
        merge: Callable[[T, T], T],
        names: Sequence[str],
        block_rows: int = BLOCK_ROWS,
    ) -> T:
        """The first pass also counts each partition's rows. It runs twice only if a task asks
        where its rows stand before then.
        """
        leaves = self.runs(self.job(partial(merged, task, merge), names, block_rows))
        level, shared, merging = leaves, as_node(merge), dask.delayed(merge_runs)
        while len(level) > 1:
            level = [
                merging(shared, *level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)
            ]
        with reading("The Dask frame", OSError):
            run = self._compute(level[0], leaves)
        self.censuses.setdefault(frozenset(names), run.censuses)
        self.count_rows(rows_in(run))
        return cast(T, run.results[0]) if run.results else self.fold(task, merge, names, block_rows)

    def on_pieces(
        self, work: Callable[[Iterable[Block]], T], names: Sequence[str], block_rows: int
    ) -> Generator[T]:
        """Results come to the client a round at a time, so that they cannot pile up."""
        if frozenset(names) not in self.censuses:
            self.fold(len, max, names)
        runs, client = self.runs(self.job(work, names, block_rows)), _client()
        size = 2 * max(1, sum(client.nthreads().values()) if client else thread_count())
        with progress("Reading", self.rows_seen) as advance:
            for at in range(0, len(runs), size):
                for run in _computed(runs[at : at + size]):
                    advance(rows_in(run))
                    yield run.results[0]

    def runs(self, job: Job) -> list[Any]:
        """A delayed `Run` for each partition."""
        partitions, shared, run = self.partitions(job.names), as_node(job), dask.delayed(Job.run)
        censuses = self.censuses.get(frozenset(job.names))
        if censuses is None:
            return [run(shared, each) for each in partitions]
        starts = accumulate((census.rows for census in censuses), initial=0)
        return [run(shared, *each) for each in zip(partitions, censuses, starts, strict=False)]

    def _compute(self, root: Any, leaves: list[Any]) -> Run:
        client, done, rows = _client(), 0, 0
        with progress("Reading", self.rows_seen) as advance:

            def finished(count: int) -> None:
                nonlocal done, rows
                done, rows = done + 1, rows + count
                advance(count, self.rows_seen or rows * len(leaves) // done)

            if client is None:
                keys = {leaf.key for leaf in leaves}

                def after(key: Any, run: Run, *_: Any) -> None:
                    if key in keys:
                        finished(rows_in(run))

                return cast(Run, root.compute(callbacks=[(None, None, None, after, None)]))
            from distributed import as_completed

            futures = client.compute([root, *map(dask.delayed(rows_in), leaves)])
            try:
                for _, count in as_completed(futures[1:], with_results=True):
                    finished(count)
                return cast(Run, futures[0].result())
            finally:
                client.cancel(futures)


def _computed(tasks: Sequence[Any]) -> tuple[Any, ...]:
    with reading("The Dask frame", OSError):
        return tuple(dask.compute(*tasks))


def _client() -> Any:
    """The `distributed` client that Dask would compute on, if any."""
    owner = getattr(get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "nthreads") else None
