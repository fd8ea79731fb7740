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
from typing import Any, NamedTuple

import pyarrow as pa

from lineal.data.memory import SMALL_ROWS, from_table
from lineal.data.pieces import SAMPLE_ROWS, Piece, TablePiece
from lineal.data.settings import SETTINGS
from lineal.data.source import Source, reading
from lineal.data.spool import Spool
from lineal.data.stated import pandas_notes, table_as_stated
from lineal.data.streaming import Detached, LocalSource
from lineal.errors import DataError, quoted

_BATCH_ROWS, _BATCH_VALUES = 2**17, 2**21
_FINGERPRINT_EVERY = 4099
# Steps in a query's plan after which the rows, or their order, may differ from run to run.
_POLARS_UNREPEATABLE = re.compile(
    r"\b(AGGREGATE|JOIN|UNIQUE|SORT BY)\b|maintain_order: false|"
    r"\.(shuffle|sample\w*|unique|value_counts|mode|top_k\w*|bottom_k\w*)\("
)
_DUCKDB_UNREPEATABLE = re.compile(
    r"join[ _]type|(group|order)[ _]by|top[ _]n\b|cross[ _]product|(?-i:W)indow|"
    r"sample[ _]method|(reservoir|streaming)[ _]sample|(random|uuid(v\d)?)\(\)",
    re.IGNORECASE,
)


class _Engine(NamedTuple):
    """How to run a query for some of its columns."""

    #: All rows, as Arrow tables of at most about so many. There is at least one.
    batches: Callable[[Sequence[str], int], Generator[Any]]
    #: Just the first rows, if the query gives the same ones each time.
    head: Callable[[Sequence[str]], Any] | None = None
    #: A function and its arguments that open the query again, if it can be pickled.
    reopen: Any = None


@reading("The query")
def from_polars(frame: Any) -> Source:
    import polars as pl

    # By place, since polars may take a name for a pattern.
    places = {name: j for j, name in enumerate(frame.collect_schema().names())}

    def chosen(names: Sequence[str]) -> Any:
        # A Categorical has no order of its own, so it sorts as text does.
        return frame.select(pl.nth([places[name] for name in names])).cast(
            {pl.Categorical: pl.String}
        )

    def batches(names: Sequence[str], rows: int) -> Generator[Any]:
        yield table_as_stated(chosen(names).clear().collect().to_arrow())
        collector = chosen(names).collect_batches(chunk_size=rows)
        for batch in collector:
            yield table_as_stated(batch.to_arrow())
        # polars 1.35 ends the batches of a query that fails as if it had no more rows.
        if running := getattr(collector, "_fut", None):
            collector._fut = None
            running.result()

    def head(names: Sequence[str]) -> Any:
        return table_as_stated(
            chosen(names).head(SAMPLE_ROWS).collect(engine="streaming").to_arrow()
        )

    repeatable = not _POLARS_UNREPEATABLE.search(frame.explain(optimized=False))
    engine = _Engine(batches, head if repeatable else None, (from_polars, (frame,)))
    return _open(list(places), engine)


@reading("The query")
def from_duckdb(relation: Any) -> Source:
    def chosen(names: Sequence[str]) -> Any:
        return relation.project(", ".join('"' + name.replace('"', '""') + '"' for name in names))

    def batches(names: Sequence[str], rows: int) -> Generator[Any]:
        query = chosen(names)
        is_new = hasattr(query, "to_arrow_reader")  # DuckDB 1.5 renamed it
        return _batches((query.to_arrow_reader if is_new else query.fetch_arrow_reader)(rows))

    def head(names: Sequence[str]) -> Any:
        return chosen(names).limit(SAMPLE_ROWS).to_arrow_table()

    repeatable = not _DUCKDB_UNREPEATABLE.search(relation.explain() + relation.sql_query())
    return _open(relation.columns, _Engine(batches, head if repeatable else None))


@reading("The dataset")
def from_dataset(dataset: Any) -> Source:
    def scanner(names: Sequence[str], rows: int) -> Any:
        # Arrow's defaults read far ahead of a slower consumer.
        return dataset.scanner(
            columns=list(names), batch_size=rows, batch_readahead=1, fragment_readahead=1
        )

    notes = pandas_notes(dataset.schema) if hasattr(dataset, "files") else None
    engine = _Engine(
        lambda names, rows: _batches(scanner(names, rows).to_reader(), notes),
        lambda names: table_as_stated(scanner(names, SAMPLE_ROWS).head(SAMPLE_ROWS), notes),
        (from_dataset, (dataset,)) if hasattr(dataset, "files") else None,
    )
    return _open(dataset.schema.names, engine, tuple(getattr(dataset, "files", ())) or None)


@reading("The stream")
def from_stream(reader: Any) -> Source:
    """An Arrow RecordBatchReader, which this uses up."""
    return _open(reader.schema.names, _Engine(lambda names, rows: _batches(reader)), ())


def _batches(reader: Any, notes: Any = None) -> Generator[Any]:
    with reader:
        yield table_as_stated(reader.schema.empty_table(), notes)
        for batch in reader:
            yield table_as_stated(pa.Table.from_batches([batch]), notes)


def _refuse_twins(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        twin = next(name for name in names if names.count(name) > 1)
        raise DataError(f"The data has several columns named {quoted(twin)}. Rename one.", twin)


def _batch_rows(names: Sequence[str]) -> int:
    return SETTINGS.get().block_rows or max(1024, min(_BATCH_ROWS, _BATCH_VALUES // len(names)))


def _open(names: Sequence[str], engine: _Engine, paths: tuple[str, ...] | None = None) -> Source:
    _refuse_twins(names)
    if not names:
        raise DataError("The data has no columns.")
    source = _Query(names, engine) if engine.head else _run_once(names, engine)
    source.paths = paths
    return source


def _run_once(names: Sequence[str], engine: _Engine) -> Source:
    size = _batch_rows(names)
    with closing(engine.batches(names, size)) as batches:
        tables = _of_length(batches, size)
        first, second = next(tables), next(tables, None)
        if second is None and first.num_rows <= SMALL_ROWS:
            return from_table(first)
        return Spool(names, chain([first], [] if second is None else [second], tables))


def _of_length(tables: Iterable[Any], size: int) -> Iterator[Any]:
    """The rows again in tables of `size` rows, so that no engine's threads can change the sums."""
    waiting: list[Any] = []
    rows, given = 0, False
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
    def __init__(self, names: Sequence[str], engine: _Engine) -> None:
        super().__init__(names)
        self._engine = engine
        self._fingerprints: dict[str, int] = {}

    def __reduce__(self) -> Any:
        return self._engine.reopen or (Detached, (self.names,))

    def head(self, names: Sequence[str]) -> Piece:
        assert self._engine.head
        with reading("The query"):
            return TablePiece(self._engine.head(names or self.names[:1]), "the query")

    def pieces(self, names: Sequence[str]) -> Generator[Piece]:
        """Values from all along each column show whether the rows came as they did before."""
        names = names or self.names[:1]
        size, start, prints = _batch_rows(names), 0, dict.fromkeys(names, 0)
        with reading("The query"), closing(self._engine.batches(names, size)) as batches:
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
