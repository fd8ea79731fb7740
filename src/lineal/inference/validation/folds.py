"""Which fold each row is in, and a source with one fold left out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import take
from lineal.data.source import BLOCK_ROWS, Block, Source
from lineal.design.binding import with_columns
from lineal.design.frame import Frame
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed, positions
from lineal.errors import DataError, LinealError, whole_number
from lineal.estimators.model import Model
from lineal.inference.effects.population import Groups, groups_by, groups_in
from lineal.rng import Rng

T = TypeVar("T")

#: Beyond so many rows, one deal of this length is repeated, so that nothing is kept for each row.
#: It is a prime, which no period in the data is likely to share.
_LONGEST_DEAL = 32_749
MOST_FOLDS = 2000


@dataclass(frozen=True, eq=False)
class Folds:
    labels: pd.Index[Any]
    of_block: Callable[[Block], Array]  # each row's fold, or -1
    columns: tuple[str, ...] = ()  # that a block must hold for that

    def __len__(self) -> int:
        return len(self.labels)

    def members(self, block: Block) -> Iterator[tuple[int, Block]]:
        """Each fold that the block meets, with its rows."""
        codes = self.of_block(block).astype(np.int16)  # which NumPy sorts in linear time
        order = np.argsort(codes, kind="stable")
        starts = np.searchsorted(codes.take(order), np.arange(len(self) + 1, dtype=np.int16))
        dealt = _rows_of(block, order)
        for fold in np.flatnonzero(np.diff(starts)).tolist():
            run = slice(starts[fold], starts[fold + 1])
            columns = {name: take(column, run) for name, column in dealt.columns.items()}
            yield fold, Block(columns, dealt.positions[run], block.index)


def _rows_of(block: Block, rows: Array) -> Block:
    columns = {name: take(column, rows) for name, column in block.columns.items()}
    return Block(columns, block.positions_of(rows), block.index)


def random_folds(model: Model, k: int, rng: Rng) -> Folds:
    """Those of R's `sample(rep_len(1:k, n))`, over the observations."""
    k = whole_number("k", k, 2, model.n)
    _require_few(k)
    deal = (np.asarray(rng.sample(min(model.n, _LONGEST_DEAL))) - 1) % k
    labels = pd.RangeIndex(1, k + 1)
    if model.n > _LONGEST_DEAL:
        return Folds(labels, partial(_repeating, deal.astype(np.int16)))
    return Folds(labels, partial(_listed, np.concatenate(list(model.map(_observations))), deal))


def _observations(block: FitBlock) -> Array:
    return observed(block, positions(block))


def _repeating(deal: Array, block: Block) -> Array:
    if isinstance(block.positions, range):
        return np.resize(np.roll(deal, -block.positions.start), len(block))
    return np.asarray(deal[block.positions % len(deal)])


def _listed(used: Array, deal: Array, block: Block) -> Array:
    rows = block.positions_of(np.arange(len(block)))
    places = np.minimum(np.searchsorted(used, rows), len(used) - 1)
    return np.where(used[places] == rows, deal[places], -1)


def given_folds(model: Model, folds: Any) -> Folds:
    """From a column's name, or a label for each row of the data."""
    rows = model.require_rows()
    if isinstance(folds, str):
        groups = groups_by(rows, [folds], "folds")
    else:
        groups = groups_in(with_columns(rows.source, {"folds": folds}), ["folds"])
    met = np.zeros(len(groups.grouping) + 1, dtype=int)
    for used in rows.map(
        partial(_met, groups, model.tally.missing > 0), extra=groups.grouping.columns
    ):
        met[used] = 1
    if met[-1]:
        raise DataError("`folds` is missing for some of the fit's rows. Give each of them a fold.")
    order = groups.order[met[groups.order] > 0]
    if len(order) < 2:
        raise LinealError("`folds` must sort the rows into two folds or more.")
    _require_few(len(order))
    numbers = np.full(len(met), -1)
    numbers[order] = np.arange(len(order))
    (keys,) = groups.keys.values()
    return Folds(keys.take(order), partial(_numbered, groups, numbers), groups.grouping.columns)


def _met(groups: Groups, has_missing: bool, frame: Frame) -> Array:
    frame = frame.complete() if has_missing else frame
    codes = groups.grouping.of_frame(frame)
    return np.asarray(pd.unique(codes if frame.weights is None else codes[frame.weights > 0]))


def _numbered(groups: Groups, numbers: Array, block: Block) -> Array:
    return np.asarray(numbers[groups.grouping.of_block(block)])


def _require_few(count: int) -> None:
    if count > MOST_FOLDS:
        raise LinealError(
            f"That makes {count:,} folds; the limit is {MOST_FOLDS:,}. Only least squares can "
            "leave out each of more rows, by `k=fit.nobs()`."
        )


class Without(Source):
    """A source less the rows of one fold."""

    def __init__(self, source: Source, folds: Folds, fold: int) -> None:
        self.source, self.extra = source, folds.columns
        self.on_rest = partial(_on_rest, folds, fold)
        self.names, self.index, self.is_small = source.names, source.index, source.is_small
        self.index_names = source.index_names

    def _with_extra(self, names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*names, *self.extra]))

    def sample(self, names: Sequence[str]) -> Block:
        sample = self.source.sample(self._with_extra(names))
        rest: Block = self.on_rest(lambda block: block, sample)
        return rest if len(rest) else sample  # sorted rows may begin with the whole fold

    def map(
        self, task: Callable[[Block], T], names: Sequence[str], block_rows: int = BLOCK_ROWS
    ) -> Iterator[T]:
        return self.source.map(partial(self.on_rest, task), self._with_extra(names), block_rows)


def _on_rest(folds: Folds, fold: int, task: Callable[[Block], Any], block: Block) -> Any:
    return task(_rows_of(block, np.flatnonzero(folds.of_block(block) != fold)))
