"""The data's own columns behind a model's terms: `dens`, where the terms are `poly(dens, 2)`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.core.model import FitBlock, Model
from lineal.data.columns import SECONDS_PER_DAY, Column, Factor, Matrix, Time, as_factor, take
from lineal.design.frame import Frame
from lineal.design.learning import row_names
from lineal.design.levels import in_order, join_labels, level_names
from lineal.formula.tree import Name
from lineal.inference.factor_calls import makes_factor


@dataclass(frozen=True, eq=False)
class Input:
    """A column, or one `part` of a matrix. Its values are floats: the number itself, days since
    1970 for a time, or the position among `levels` if it is `discrete`.
    """

    name: str
    column: str
    part: int | None
    like: Column  # some of the column's rows
    variables: frozenset[int]  # the model's variables that read it
    discrete: bool
    picky: bool  # as in `factor(round(x))`: a value that the data lacks may be an error
    # The rest comes from `described`.
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    typical: float = 0.0

    @property
    def is_time(self) -> bool:
        return isinstance(self.like, Time)

    @property
    def level_names(self) -> tuple[str, ...]:
        return level_names(self.levels, _categories(self.like).kind) if self.discrete else ()

    def of_rows(self, frame: Frame) -> Column:
        column = frame.block.columns[self.column]
        return frame.kept(column.values[self.part] if isinstance(column, Matrix) else column)

    def values(self, frame: Frame) -> Array:
        column = self.of_rows(frame)
        if self.discrete:
            codes = _categories(column).codes_among(self.levels)
            return np.where(codes < 0, np.nan, codes)
        if isinstance(column, Time):
            return column.clock / SECONDS_PER_DAY
        if isinstance(column, Factor):  # a block in which every value is missing
            return np.full(len(frame), np.nan)
        return np.asarray(column, dtype=float)

    def as_column(self, values: Array) -> Column:
        """The inverse of `values`."""
        like = self.like
        if isinstance(like, Time):
            clock = values * SECONDS_PER_DAY
            return Time(clock + np.fmax.reduce(like.seconds - like.clock), clock, like.in_days)
        if not self.discrete:
            return values
        codes = values.astype(np.intp)
        if not isinstance(like, Factor):
            return np.array(self.levels, dtype=float).take(codes)
        factor = replace(like, codes=codes, labels=self.levels)
        if like.kind != "declared":
            return factor
        # `as.numeric` counts a declared factor's unused levels too.
        labels = join_labels(like.labels, self.levels)
        return replace(like, codes=factor.codes_among(labels), labels=labels)


def _categories(column: Column) -> Factor:
    assert not isinstance(column, Matrix)
    return as_factor(column)


def inputs_of(model: Model, variables: Iterable[int]) -> list[Input]:
    """The columns that these variables of the model read, in the formula's order."""
    scope, sample = model.recipe.scope, model.require_rows().sample().block
    readers: dict[str, set[int]] = {}
    factors: set[str] = set()
    picky: set[str] = set()
    for v in variables:
        node = model.design.terms.variables[v]
        for name in row_names(node, scope):
            readers.setdefault(name, set()).add(v)
        for call in node.walk():
            if makes_factor(call):
                factors.update(child.name for child in call.children if isinstance(child, Name))
                picky.update(name.name for name in call.names)
    found = []
    for name, read_by in readers.items():
        column = scope.columns[name]
        like = take(sample.columns[column], slice(128))
        discrete = isinstance(like, Factor) or (name in factors and isinstance(like, np.ndarray))
        whole = Input(name, column, None, like, frozenset(read_by), discrete, name in picky)
        if isinstance(like, Matrix):
            found += [replace(whole, name=name + n, part=j) for j, n in enumerate(like.names)]
        else:
            found.append(whole)
    return found


class _Numbers(NamedTuple):
    low: float
    high: float
    total: float
    n: int


_Summary = _Numbers | Counter[str]


def described(model: Model, inputs: Sequence[Input]) -> list[Input]:
    """With each one's range and its typical value: the mean, or the commonest level."""
    summaries = model.fold(partial(_summaries, inputs), _merged)
    return [_with(summary, each, model) for summary, each in zip(summaries, inputs, strict=True)]


def _summaries(inputs: Sequence[Input], block: FitBlock) -> list[_Summary]:
    found: list[_Summary] = []
    for each in inputs:
        if each.discrete:
            factor = _categories(each.of_rows(block.frame))
            counts = np.bincount(factor.codes[factor.codes >= 0], minlength=len(factor.labels))
            found.append(Counter(dict(zip(factor.labels, counts.tolist(), strict=True))))
        else:
            values = each.values(block.frame)
            values = values[np.isfinite(values)]
            ends = values.min(initial=np.inf), values.max(initial=-np.inf)
            found.append(_Numbers(*ends, values.sum(), len(values)))
    return found


def _merged(earlier: list[_Summary], later: list[_Summary]) -> list[_Summary]:
    merged: list[_Summary] = []
    for a, b in zip(earlier, later, strict=True):
        if isinstance(a, _Numbers) and isinstance(b, _Numbers):
            merged.append(
                _Numbers(min(a.low, b.low), max(a.high, b.high), a.total + b.total, a.n + b.n)
            )
        else:
            assert isinstance(a, Counter)
            assert isinstance(b, Counter)
            merged.append(counts := a.copy())
            counts.update(b)  # unlike `+`, this keeps the zeros, and so a declared order
    return merged


def _with(summary: _Summary, each: Input, model: Model) -> Input:
    if isinstance(summary, _Numbers):
        typical = summary.total / (summary.n or 1)
        if not each.variables.isdisjoint(model.design.layout.factors):
            typical = summary.low  # a factor made from numbers may have no level at their mean
        return replace(each, low=summary.low, high=summary.high, typical=typical)
    levels = tuple(
        level for level in in_order(summary, _categories(each.like).kind) if summary[level]
    )
    commonest = np.argmax([summary[level] for level in levels])
    return replace(each, levels=levels, high=len(levels) - 1, typical=float(commonest))


def columns_at(inputs: Sequence[Input], given: Mapping[Input, Column], n: int) -> dict[str, Column]:
    """`n` rows in which the inputs that are not `given` have their typical values."""
    columns: dict[str, Column] = {}
    for each in inputs:
        column = given[each] if each in given else each.as_column(np.full(n, each.typical))
        if isinstance(each.like, Matrix):
            empty = Matrix(np.empty((len(each.like.names), n)), each.like.names)
            matrix = columns.setdefault(each.column, empty)
            assert isinstance(matrix, Matrix)
            matrix.values[each.part] = column
        else:
            columns[each.column] = column
    return columns
