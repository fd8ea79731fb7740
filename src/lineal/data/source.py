"""What every source of rows offers: a task run on each block, and the results merged in order."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Column
from lineal.errors import DataError, LinealError, printable, quoted

T = TypeVar("T")

BLOCK_ROWS = 65_536


@dataclass(slots=True)
class Block:
    """Some rows of some columns. `positions` count from the source's first row."""

    columns: dict[str, Column]
    positions: range | Array
    index: pd.Index[Any] | None = None  # the whole source's row labels, if it has any

    def __len__(self) -> int:
        return len(self.positions)

    def positions_of(self, rows: Array) -> Array:
        """The positions in the source of these rows of the block."""
        if isinstance(self.positions, range):
            return rows + self.positions.start
        return np.asarray(self.positions[rows])

    def labels(self) -> pd.Index[Any]:
        """What the user calls the rows of this block."""
        return _labels(self.index, self.positions)

    def label(self, row: int) -> object:
        """What the user calls a row of this block."""
        position = int(self.positions[row])
        return position if self.index is None else self.index[position : position + 1].tolist()[0]

    def where(self, row: int) -> str:
        """A row of this block, for a message."""
        return f"row {printable(self.label(row))}"


class Source(ABC):
    """A table that can be read in blocks, any number of times."""

    #: The names of the columns, and then any `index_names`.
    names: tuple[str, ...]
    #: The levels of a pandas index that no column hides. They are read only if they are named.
    index_names: tuple[str, ...] = ()
    #: The number of rows, if known without reading them.
    n_rows: int | None = None
    #: The rows' labels, if they are not just 0, 1, 2 and so on.
    index: pd.Index[Any] | None = None
    #: Whether the source is a single block, which `sample` returns whole and nobody can change.
    is_small: bool = False
    #: The files that the rows are read from, which nothing may overwrite; None if not known.
    paths: tuple[str, ...] | None = ()
    #: Whether results by row are left to Dask, through a method `lazy`.
    is_dask_frame: bool = False
    #: What an echoed call names the data.
    title: str = "data"
    #: Further columns to read, so that each block knows its rows' labels.
    label_columns: tuple[str, ...] = ()

    @property
    def column_names(self) -> tuple[str, ...]:
        """What "all the columns" means, as for a formula's dot."""
        if not self.index_names:
            return self.names
        return tuple(name for name in self.names if name not in self.index_names)

    @abstractmethod
    def sample(self, names: Sequence[str]) -> Block:
        """A few rows, always the same, that show each column's kind and typical size."""

    @abstractmethod
    def map(
        self, task: Callable[[Block], T], names: Sequence[str], block_rows: int = BLOCK_ROWS
    ) -> Iterator[T]:
        """`task` of each block of the columns `names`, in order. There is at least one block."""

    def fold(
        self,
        task: Callable[[Block], T],
        merge: Callable[[T, T], T],
        names: Sequence[str],
        block_rows: int = BLOCK_ROWS,
    ) -> T:
        """The results of `map`, merged. `merge` takes the earlier rows' result first."""
        return reduce(merge, self.map(task, names, block_rows))

    def keeping_text(self, names: Sequence[str]) -> Source:
        """This source, with these columns left as text if it is lineal that gives them types."""
        return self

    def now(self, names: Sequence[str] | None) -> Source:
        """The table as its owner has it now: this source, if the columns `names` are as they were.

        None stands for all columns. A source is a snapshot, so that a fit's residuals outlast
        edits; but a new fit should see them.
        """
        return self

    def with_current(self, names: Sequence[str], anchors: Sequence[str]) -> Source:
        """These rows, with the columns `names` as the table's owner has them now.

        The columns `anchors` must be unchanged, which shows that the rows are where they were.
        """
        return self

    def labels(self, positions: range | Array) -> pd.Index[Any]:
        """The labels of the rows at `positions`."""
        return _labels(self.index, positions)


@contextmanager
def reading(what: str, failure: type[Exception] = Exception) -> Iterator[None]:
    """Another library's failure to give rows, as an error of ours."""
    try:
        yield
    except (LinealError, MemoryError, Warning):
        raise
    except failure as error:
        reason = printable(str(error).strip().partition("\n")[0][:300].rstrip("."))
        raise DataError(
            f"{what} cannot be read: {reason or type(error).__name__}. "
            "What it reads from must stay open and in place for as long as the fit needs rows."
        ) from error


def moved_rows(name: str) -> DataError:
    return DataError(
        f"{quoted(name)} is new or has changed since the fit, and its rows can no longer be "
        "matched to the fit's. Fit again on the table as it is now, with `update()`.",
        name,
    )


def _labels(index: pd.Index[Any] | None, positions: range | Array) -> pd.Index[Any]:
    if index is None:
        return pd.Index(positions)
    if isinstance(positions, range):
        return index[positions.start : positions.stop]
    return index.take(positions)
