"""Numbering the levels of fixed effects, of which there may be millions.

Levels are kept as the values they are, in arrays, and never as labels. A table in memory is
numbered once, whole. Any other source keeps only the distinct values, and each block looks its own
up among them; so do new rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, cast

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import Column, Factor, FactorKind, Time, as_factor, label_text
from lineal.data.memory import MemorySource
from lineal.data.source import Block, Source
from lineal.design.evaluate import Scope, as_column, evaluate
from lineal.design.levels import in_order
from lineal.design.training import columns_read
from lineal.engine.by_block import add_each
from lineal.engine.grouping import Distinct, as_whole, distinct
from lineal.errors import DataError, quoted
from lineal.formula.bars import SPELLINGS
from lineal.formula.tree import Node

#: In place of a level's number. A level that the fit has dropped counts as missing.
MISSING, UNSEEN = -1, -2
NUMERIC = ("numbers", "times")


@dataclass(frozen=True, eq=False)
class Values:
    """The distinct values of a column. Their `kind` is "numbers", "times", or a factor's."""

    keys: pd.Index[Any]
    kind: str

    def __post_init__(self) -> None:
        self.keys.get_indexer(self.keys[:1])  # makes its hash table, before threads share it

    def __reduce__(self) -> tuple[Any, ...]:
        return Values, (self.keys, self.kind)

    def ranks(self) -> Array:
        """Numbers that sort as the keys should."""
        if self.kind in NUMERIC:
            return self.keys.to_numpy()
        ordered = in_order(self.keys, cast(FactorKind, self.kind))
        return np.asarray(pd.Index(ordered, dtype=object).get_indexer(self.keys))

    def labels(self) -> pd.Index[Any]:
        if self.kind == "times":
            return pd.DatetimeIndex(Time(self.ranks(), self.ranks()).datetimes())
        if self.kind == "numbers":
            return as_whole(self.keys)
        return self.keys.astype(str)

    def find(self, column: Column) -> Array:
        """Each row's place among the keys."""
        keys, is_text = self.keys, self.kind not in NUMERIC
        if isinstance(keys, pd.RangeIndex) and _is_integer(column):
            assert isinstance(column, np.ndarray)
            if len(column) and column.min() >= keys.start and column.max() < keys.stop:
                return np.asarray(column.astype(np.intp, copy=False) - keys.start)
        codes, values = distinct(as_factor(_single(column)) if is_text else _keyed(column))
        if isinstance(column, Factor) and not is_text:
            values = pd.Index(pd.to_numeric(values.to_numpy(), errors="coerce"))
        places = keys.get_indexer(values)
        return np.asarray(np.append(np.where(places < 0, UNSEEN, places), MISSING)[codes])


@dataclass(frozen=True, eq=False)
class Numbering:
    """One effect's levels, numbered from 0 up to `size`."""

    parts: tuple[Values, ...]
    cells: Values | None  # of several parts: the combinations that occur, as `_cells` writes them
    numbers: Array | None = None  # by value or cell; None until some are known to have no row
    known: Array | None = None  # by row of the fit's table, if that is in memory

    @cached_property
    def size(self) -> int:
        if self.numbers is None:
            return len((self.cells or self.parts[0]).keys)
        return int(self.numbers.max(initial=-1)) + 1

    def of_own(self, effect: Node, block: Block, scope: Scope) -> Array:
        """The numbers of a block of the fit's own rows."""
        if self.known is None:
            return self.of_new(effect, block, scope)
        rows = block.positions
        return self.known[rows.start : rows.stop] if isinstance(rows, range) else self.known[rows]

    def of_new(self, effect: Node, block: Block, scope: Scope) -> Array:
        places = _find_cells(self.parts, effect, scope, block)
        if self.cells is not None:
            places = np.where(places < 0, places, self.cells.find(places))
        return places if self.numbers is None else _renumbered(places, self.numbers)

    def keeping(self, kept: Array, others: int | Array) -> Numbering:
        """With only the levels that are `kept`. The `others` become `MISSING` or `UNSEEN`."""
        if kept.all():
            return self
        new = np.where(kept, kept.cumsum() - 1, others).astype(np.int32)
        numbers = new if self.numbers is None else _renumbered(self.numbers, new)
        known = None if self.known is None else _renumbered(self.known, new)
        return replace(self, numbers=numbers, known=known)

    def _places(self, chosen: Array) -> Sequence[Array]:
        """For some values or cells, their places among each part's keys."""
        if self.cells is None:
            return [chosen]
        sizes = [len(part.keys) for part in self.parts]
        return np.unravel_index(self.cells.keys.to_numpy()[chosen], sizes)

    def of_seen_levels(self) -> Numbering:
        """Without the rows, or the values that only rows outside the fit have."""
        numbers = np.arange(self.size) if self.numbers is None else self.numbers
        seen = np.flatnonzero(numbers != UNSEEN)
        used, places = zip(
            *(np.unique(x, return_inverse=True) for x in self._places(seen)), strict=True
        )
        parts = tuple(
            Values(x.keys.take(at), x.kind) for x, at in zip(self.parts, used, strict=True)
        )
        cells = self.cells and Values(pd.Index(_cells(parts, places)), "numbers")
        return Numbering(parts, cells, numbers[seen])

    def in_order(self, effect: Node) -> tuple[Array, pd.Index[Any]]:
        """The levels' numbers, and their labels, in the order that a factor would have them."""
        kept = np.arange(self.size) if self.numbers is None else np.flatnonzero(self.numbers >= 0)
        parts = list(zip(self.parts, self._places(kept), effect.children, strict=True))
        order = np.lexsort([part.ranks()[place] for part, place, _ in reversed(parts)])
        named = [part.labels().take(place[order]).rename(x.text) for part, place, x in parts]
        return order, named[0] if len(named) == 1 else pd.MultiIndex.from_arrays(named)


def number_levels(effects: Sequence[Node], source: Source, scope: Scope) -> list[Numbering]:
    """One pass over the effects' columns; and one more, if any effect has several parts."""
    names = columns_read(effects, scope)
    nodes = {part.text: part for effect in effects for part in effect.children}
    readers = [partial(_read, node, scope) for node in nodes.values()]
    if isinstance(source, MemorySource):
        whole = source.undivided().sample(names)
        columns = [read(whole) for read in readers]
        codes, found = zip(*(distinct(_keyed(column)) for column in columns), strict=True)
    else:
        columns = [read(source.sample(names)) for read in readers]
        codes, found = (None,) * len(nodes), _survey(source, names, readers)
    known = dict(zip(nodes, codes, strict=True))
    values = dict(zip(nodes, map(_checked, nodes.values(), found, columns), strict=True))
    numberings = []
    for effect in effects:
        parts = tuple(values[part.text] for part in effect.children)
        cells, rows = None, known[effect.children[0].text]
        if math.prod(len(part.keys) for part in parts) >= 2**63:
            raise DataError(f"{quoted(effect.text)} has too many combinations to number.")
        if len(parts) > 1 and rows is not None:
            rows = _cells(parts, [known[part.text] for part in effect.children])
            codes, keys = distinct(rows)
            cells, rows = Values(keys, "numbers"), np.where(rows < 0, MISSING, codes)
        elif len(parts) > 1:
            keys = _survey(source, names, [partial(_find_cells, parts, effect, scope)])[0]
            cells = Values(keys, "numbers")
        numberings.append(Numbering(parts, cells, known=rows))
    return numberings


def spelled_level(effect: Node, block: Block, scope: Scope, row: int) -> str:
    """The level in one row of a block, as a message names it."""
    factors = [as_factor(_single(_read(part, scope, block))) for part in effect.children]
    return "_".join(factor.labels[factor.codes[row]] for factor in factors)


def _survey(
    source: Source, names: Sequence[str], readers: Sequence[Callable[[Block], Column]]
) -> list[pd.Index[Any]]:
    found = source.fold(partial(_distinct_in, readers), add_each, names, 2**18)
    return [each.total() for each in found]


def _distinct_in(
    readers: Sequence[Callable[[Block], Column]], block: Block
) -> tuple[Distinct, ...]:
    return tuple(Distinct.of(_keyed(read(block))) for read in readers)


def _read(node: Node, scope: Scope, block: Block) -> Column:
    column = as_column(evaluate(node, block, scope), node, len(block))
    if not isinstance(column, np.ndarray | Factor | Time):
        raise DataError(f"{quoted(node.text)} has several columns, so it is not a fixed effect.")
    return column


def _single(column: Column) -> Array | Factor | Time:
    assert isinstance(column, np.ndarray | Factor | Time)
    return column


def _keyed(column: Column) -> Column:
    """Times go by the local clock, as they do in `factor()`."""
    return column.clock if isinstance(column, Time) else column


def _is_integer(column: Column) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind == "i"


def _checked(node: Node, keys: pd.Index[Any], like: Column) -> Values:
    if isinstance(like, Factor):
        if like.kind == "declared":  # in their own order, whichever came first
            keys = pd.Index(like.labels, dtype=object).append(keys).unique()
        return Values(keys, like.kind)
    if isinstance(like, Time):
        return Values(keys, "numbers" if like.kind == "span" else "times")
    if keys.dtype.kind == "f" and len(odd := keys[keys.to_numpy() % 1 != 0]):
        name = node.text
        raise DataError(
            f"After the bar `lm` takes fixed effects, but {quoted(name)} holds fractions, such as "
            f"{label_text(odd[0])}. If those are groups, write {quoted(f'factor({name})')}. "
            f"{SPELLINGS}",
            name,
            value=float(odd[0]),
        )
    return Values(keys, "numbers")


def _find_cells(parts: Sequence[Values], effect: Node, scope: Scope, block: Block) -> Array:
    columns = (_read(node, scope, block) for node in effect.children)
    return _cells(parts, list(map(Values.find, parts, columns)))


def _cells(parts: Sequence[Values], places: Sequence[Array]) -> Array:
    """One number for each row's places in several parts, as if they were its digits."""
    if len(parts) == 1:
        return places[0]
    cells = places[0].astype(np.int64)
    for part, place in zip(parts[1:], places[1:], strict=True):
        cells = cells * len(part.keys) + place
    for code in (UNSEEN, MISSING):
        cells[reduce(np.logical_or, [place == code for place in places])] = code
    return cells


def _renumbered(codes: Array, new: Array) -> Array:
    return np.asarray(np.append(new, np.array([UNSEEN, MISSING], new.dtype)).take(codes))
