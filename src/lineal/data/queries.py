"""Lazy tables (a polars LazyFrame, a DuckDB relation, an Arrow dataset) and one-shot streams.

A query that scans and filters is run again for each pass, on just the columns needed. One that
joins, groups, sorts or samples may give other rows or another order each time. So, like a stream,
it is run once: held if it is small, else spooled.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

import pyarrow as pa

from lineal.data.memory import SMALL_ROWS, from_table
from lineal.data.pieces import Piece, TablePiece
from lineal.data.settings import SETTINGS
from lineal.data.source import Source
from lineal.data.spool import Spool
from lineal.data.streaming import LocalSource
from lineal.errors import DataError, quoted

_BATCH_ROWS, _BATCH_VALUES = 2**17, 2**21
_FINGERPRINT_EVERY = 4099
_UNREPEATABLE = re.compile(
    r"\b(aggregate|group by|join|unique|distinct|sort by|order by|top.n|window|cross product|"
    r"shuffle|sample|random|uuid|maintain_order: false)\b"
)

#: Runs a query for these columns, giving Arrow batches of at most about so many rows.
_Run = Callable[[Sequence[str], int], Generator[Any]]


def from_polars(frame: Any) -> Source:
    import polars as pl

    # A Categorical has no order of its own, so it sorts as text does.
    frame = frame.cast({pl.Categorical: pl.String})

    def run(names: Sequence[str], rows: int) -> Generator[Any]:
        chosen = frame.select(pl.selectors.by_name(names))
        yield _unordered(chosen.clear().collect().to_arrow())
        for batch in chosen.collect_batches(chunk_size=rows):
            yield _unordered(batch.to_arrow())

    return _open(frame.collect_schema().names(), run, frame.explain(optimized=False))


def _unordered(table: Any) -> Any:
    """polars marks every Enum as ordered, which must not bring polynomial contrasts."""
    for j, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            kind = pa.dictionary(field.type.index_type, field.type.value_type)
            table = table.set_column(j, field.name, table.column(j).cast(kind))
    return table


def from_duckdb(relation: Any) -> Source:
    def run(names: Sequence[str], rows: int) -> Generator[Any]:
        columns = ", ".join('"' + name.replace('"', '""') + '"' for name in names)
        yield from _batches(relation.project(columns).to_arrow_reader(rows))

    _refuse_twins(relation.columns)
    return _open(relation.columns, run, relation.explain())


def from_dataset(dataset: Any) -> Source:
    def run(names: Sequence[str], rows: int) -> Generator[Any]:
        # Arrow's defaults read far ahead of a slower consumer.
        scanner = dataset.scanner(
            columns=list(names), batch_size=rows, batch_readahead=2, fragment_readahead=1
        )
        yield from _batches(scanner.to_reader())

    return _open(dataset.schema.names, run, "", tuple(getattr(dataset, "files", ())) or None)


def from_stream(reader: Any) -> Source:
    """An Arrow RecordBatchReader, which this uses up."""
    return _open(reader.schema.names, lambda names, rows: _batches(reader), None, ())


def _batches(reader: Any) -> Generator[Any]:
    with reader:
        yield reader.schema.empty_table()
        for batch in reader:
            yield pa.Table.from_batches([batch])


def _refuse_twins(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        twin = next(name for name in names if names.count(name) > 1)
        raise DataError(f"The data has several columns named {quoted(twin)}. Rename one.", twin)


def _batch_rows(names: Sequence[str]) -> int:
    return SETTINGS.get().block_rows or max(1024, min(_BATCH_ROWS, _BATCH_VALUES // len(names)))


def _open(
    names: Sequence[str], run: _Run, plan: str | None, paths: tuple[str, ...] | None = None
) -> Source:
    _refuse_twins(names)
    if not names:
        raise DataError("The data has no columns.")
    repeatable = plan is not None and not _UNREPEATABLE.search(plan.lower())
    source = _Query(names, run) if repeatable else _run_once(names, run)
    source.paths = paths
    return source


def _run_once(names: Sequence[str], run: _Run) -> Source:
    size = _batch_rows(names)
    with closing(run(names, size)) as batches:
        tables = _of_length(batches, size)
        first, second = next(tables), next(tables, None)
        if second is None and first.num_rows <= SMALL_ROWS:
            return from_table(first)
        return Spool(names, chain([first], [] if second is None else [second], tables))


def _of_length(tables: Iterable[Any], size: int) -> Iterator[Any]:
    """The rows again in tables of `size` rows, so that no engine's threads can change the sums."""
    waiting, rows, given = [], 0, False
    for table in tables:
        if not rows:
            waiting.clear()
        waiting.append(table)
        rows += table.num_rows
        while rows >= size:
            joined = pa.concat_tables(waiting)
            yield joined.slice(0, size)
            waiting, rows, given = [joined.slice(size)], rows - size, True
    if rows or not given:
        yield pa.concat_tables(waiting)


class _Query(LocalSource):
    def __init__(self, names: Sequence[str], run: _Run) -> None:
        super().__init__(names)
        self._run = run
        self._fingerprints: dict[str, int] = {}

    def pieces(self, names: Sequence[str]) -> Generator[Piece]:
        """Values from all along each column show whether the rows came as they did before."""
        names = names or self.names[:1]
        size, start, prints = _batch_rows(names), 0, dict.fromkeys(names, 0)
        with closing(self._run(names, size)) as batches:
            for table in _of_length(batches, size):
                rows = range(-start % _FINGERPRINT_EVERY, table.num_rows, _FINGERPRINT_EVERY)
                for name, column in zip(names, table.columns, strict=True):
                    values = "".join(str(column[row]) for row in rows)
                    prints[name] = zlib.crc32(values.encode(), prints[name])
                start += table.num_rows
                yield TablePiece(table, "the query")
        if any(self._fingerprints.setdefault(name, mark) != mark for name, mark in prints.items()):
            raise DataError(
                "The data has changed since it was first read, or the query gives its rows in a "
                "different order each time. Fit again, on a sorted query or on a copy."
            )
