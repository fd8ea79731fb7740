"""The data's own columns behind a model's terms: `dens`, where the terms are `poly(dens, 2)`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import SECONDS_PER_DAY, Column, Factor, Matrix, Time, as_factor, take
from lineal.design.frame import Frame
from lineal.design.functions.statistics import Summary
from lineal.design.levels import join_labels, level_names
from lineal.design.training import row_names
from lineal.engine.blocks import FitBlock
from lineal.estimators.model import Model
from lineal.formula.tree import Call, Name, Node
from lineal.inference.effects.typical_values import LevelCounts, merge_each
from lineal.inference.factor_calls import as_levels

_LOG_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}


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
    in_factor: bool  # as in `factor(round(x))`: a value that the data lacks may be an error
    logged: bool  # whether the model knows it only by its logarithm
    # The rest comes from `described`.
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    typical: float = 0.0
    sd: float = 0.0  # left at zero if the formula makes a factor of it

    @property
    def is_time(self) -> bool:
        return isinstance(self.like, Time)

    @property
    def level_names(self) -> tuple[str, ...]:
        return level_names(self.levels, _categories(self.like).kind) if self.discrete else ()

    @property
    def is_number(self) -> bool:
        """Whether it varies, and may be set to any value in its range."""
        return not (self.discrete or self.in_factor or self.is_time) and self.sd > 0

    def few_values(self) -> tuple[float, ...]:
        """Round numbers near the mean and a standard deviation either side, within the data."""
        low, high, mean, sd = map(float, (self.low, self.high, self.typical, self.sd))
        if (mean - low) / sd * (high - mean) / sd < 1 + 1e-9:  # only if every row is at an end
            return low, high
        values = [mean - sd, mean, mean + sd]
        if self.logged and low > 0:  # the same, were it lognormal
            variance = math.log1p((sd / mean) ** 2)
            values = [mean * math.exp(k * math.sqrt(variance) - variance / 2) for k in (-1, 0, 1)]
        rounded = []
        for value in np.clip(values, low, high).tolist():
            scale = min(sd, abs(value) or sd) if self.logged or value == low else sd
            digits = -math.floor(math.log10(scale / 3))
            near = round(value, digits)
            rounded.append(round(near + ((near < low) - (near > high)) * 10.0**-digits, digits))
        return tuple(sorted(set(rounded)))

    def interacts(self, other: Input, model: Model) -> bool:
        return other is not self and any(
            not self.variables.isdisjoint(term) and not other.variables.isdisjoint(term)
            for term in model.design.terms.terms
        )

    def is_plain(self, model: Model) -> bool:
        """Whether the formula takes it as it is, so that the fit is straight along it."""
        return all(isinstance(model.design.terms.variables[v], Name) for v in self.variables)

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


def log_base(node: Node) -> float | None:
    """The base, if this is the logarithm of a bare column."""
    is_bare = isinstance(node, Call) and [type(child) for child in node.children] == [Name]
    return _LOG_BASES.get(node.function) if isinstance(node, Call) and is_bare else None


def _unlogged(node: Node) -> set[str]:
    if isinstance(node, Name):
        return {node.name}
    return set() if log_base(node) else {n for child in node.children for n in _unlogged(child)}


def inputs_of(model: Model, variables: Iterable[int]) -> list[Input]:
    """The columns that these variables of the model read, in the formula's order."""
    scope, sample = model.recipe.scope, model.require_rows().sample().block
    readers: dict[str, set[int]] = {}
    factors: set[str] = set()
    in_factor: set[str] = set()
    unlogged: set[str] = set()
    for v in variables:
        node = model.design.terms.variables[v]
        unlogged |= _unlogged(node)
        for name in row_names(node, scope):
            readers.setdefault(name, set()).add(v)
        for call in node.walk():
            for child in as_levels(call):
                factors.update([child.name] if isinstance(child, Name) else [])
                in_factor.update(name.name for name in child.names)
    found = []
    for name, read_by in readers.items():
        column = scope.columns[name]
        like = take(sample.columns[column], slice(128))
        discrete = isinstance(like, Factor) or (name in factors and isinstance(like, np.ndarray))
        traits = discrete, name in in_factor, name not in unlogged
        whole = Input(name, column, None, like, frozenset(read_by), *traits)
        if isinstance(like, Matrix):
            found += [replace(whole, name=name + n, part=j) for j, n in enumerate(like.names)]
        else:
            found.append(whole)
    return found


def described(model: Model, inputs: Sequence[Input]) -> list[Input]:
    """With each one's range and its typical value: the mean, or the commonest level."""
    summaries = model.fold(partial(_summaries, inputs), merge_each)
    return [_with(summary, each, model) for summary, each in zip(summaries, inputs, strict=True)]


def _summaries(inputs: Sequence[Input], block: FitBlock) -> list[LevelCounts | Summary]:
    found: list[LevelCounts | Summary] = []
    for each in inputs:
        if each.discrete:
            found.append(LevelCounts.of(_categories(each.of_rows(block.frame))))
        else:
            values = each.values(block.frame)
            found.append(Summary.of(values[np.isfinite(values)]))
    return found


def _with(summary: LevelCounts | Summary, each: Input, model: Model) -> Input:
    if isinstance(summary, Summary):
        typical = summary.total / (summary.n or 1)
        sd = summary.spread / math.sqrt(summary.n) if summary.low < summary.high else 0.0
        if not each.variables.isdisjoint(model.design.layout.factors):
            sd = 0.0
            typical = summary.low  # a factor made from numbers may have no level at their mean
        return replace(each, low=summary.low, high=summary.high, typical=typical, sd=sd)
    levels = summary.met().without_unused().labels
    commonest = summary.among(levels).argmax()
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
