"""The values that stand for a column of the data: its levels, its two values, or its mean."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Matrix, positions_among
from lineal.design.evaluate import Scope
from lineal.design.frame import Recipe
from lineal.design.functions.statistics import present
from lineal.design.levels import in_order, join_labels
from lineal.design.training import row_names
from lineal.design.values import numbers
from lineal.engine.blocks import FitBlock
from lineal.estimators.model import Model
from lineal.formula.tree import Name
from lineal.inference.effects.population import Population, data_column
from lineal.spelling import name_text

M = TypeVar("M", bound=Model)


class LevelCounts(NamedTuple):
    """How many rows have each of a factor's labels."""

    factor: Factor  # with no rows
    counts: Array

    @classmethod
    def of(cls, factor: Factor) -> LevelCounts:
        counts = np.bincount(factor.codes.astype(np.intp) + 1, minlength=len(factor.labels) + 1)
        return cls(replace(factor, codes=np.empty(0, dtype=int)), counts[1:])

    def merged(self, other: LevelCounts) -> LevelCounts:
        labels = join_labels(self.factor.labels, other.factor.labels)
        return LevelCounts(
            replace(self.factor, labels=labels), self.among(labels) + other.among(labels)
        )

    def among(self, labels: tuple[str, ...]) -> Array:
        if labels == self.factor.labels:
            return self.counts
        return np.asarray(np.append(self.counts, 0)[positions_among(labels, self.factor.labels)])

    def met(self) -> Factor:
        """A row for each level that occurs, in order."""
        labels = in_order(self.factor.labels, self.factor.kind)
        return replace(self.factor, codes=np.flatnonzero(self.among(labels)), labels=labels)


class _Numbers(NamedTuple):
    total: Array
    rows: int
    distinct: Array | Matrix
    most: int | None  # how many distinct values are worth knowing

    @classmethod
    def of(cls, column: Column, every: bool) -> _Numbers:
        values = numbers(column)
        if isinstance(column, Matrix):
            distinct: Array | Matrix = Matrix(values[:, :0], column.names)
        else:
            values = present(values)
            distinct = np.unique(values) if every else _up_to_three(values)
        total = values.sum(axis=-1, keepdims=True)
        return cls(total, values.shape[-1], distinct, None if every else 3)

    def merged(self, other: _Numbers) -> _Numbers:
        distinct = self.distinct
        if isinstance(distinct, np.ndarray):
            distinct = np.union1d(distinct, numbers(other.distinct))[: self.most]
        return _Numbers(self.total + other.total, self.rows + other.rows, distinct, self.most)

    def met(self) -> Column:
        """The distinct values, if they are wanted or at most two; else the mean."""
        if isinstance(self.distinct, Matrix):
            return Matrix(self.total / self.rows, self.distinct.names)
        return self.total / self.rows if self.most and len(self.distinct) > 2 else self.distinct


def merge_each(earlier: list[Any], later: list[Any]) -> list[Any]:
    """Summaries, column by column. A column with no value may seem to be of another kind."""
    return [a.merged(b) if type(a) is type(b) else a for a, b in zip(earlier, later, strict=True)]


def known_means(model: Model, names: Collection[str]) -> dict[str, Column]:
    """The means that the cross-products already hold: of plain columns with over two values."""
    design, rows = model.design, model.rows
    if model.is_weighted or not design.intercept or (rows is not None and rows.source.is_small):
        return {}
    means = model.column_means() + model.estimate.centre[: design.width]
    return {node.name: means[span] for node, span in _many_valued(model) if node.name in names}


def _many_valued(model: Model) -> Iterator[tuple[Name, range]]:
    """The terms that are a plain column known to have over two values, and their places."""
    design, state = model.design, model.recipe.scope.state
    sample = None if model.rows is None else model.rows.sample().complete()
    for (v, *others), span in zip(design.terms.terms, design.spans, strict=True):
        node = design.terms.variables[v]
        if others or not isinstance(node, Name):
            continue
        values = None if sample is None else sample.values[v]
        seen = isinstance(values, np.ndarray) and len(_up_to_three(numbers(values))) > 2
        if seen or state.get(node.text, {}).get("many_valued"):
            yield node, span


def noting_many_valued(model: M) -> M:
    """The model with what `known_means` needs once the rows are gone. Sums cannot tell it."""
    scope = model.recipe.scope
    noted = {
        node.text: {**scope.state.get(node.text, {}), "many_valued": True}
        for node, _ in _many_valued(model)
    }
    if model.rows is not None:  # average effects take a number that is all 0 or 1 as a factor
        terms, own = model.design.terms, Population(model)
        numeric = (terms.variables[v] for v in terms.predictors if v not in model.design.codings)
        for name in (x for node in numeric for x in row_names(node, scope)):
            if (key := name_text(name)) not in noted and isinstance(own.sample(name), np.ndarray):
                noted[key] = {**scope.state.get(key, {}), "zero_one": is_zero_one(own.sample(name))}
    scope = replace(scope, state=scope.state | noted)
    return replace(model, recipe=replace(model.recipe, scope=scope))


def is_zero_one(column: Column) -> bool:
    return isinstance(column, np.ndarray) and bool(((column == 0) | (column == 1)).all())


def survey(
    model: Model, names: Sequence[str], discrete: Collection[str]
) -> tuple[dict[str, Column], float]:
    """Each column's values over the fit's rows, and the mean of the `offset` argument.

    Weights play no part, as in emmeans. The numbers in `discrete` keep all their values.
    """
    *summaries, offset = model.fold(partial(_summaries, model.recipe, names, discrete), merge_each)
    found = {name: summary.met() for name, summary in zip(names, summaries, strict=True)}
    return found, offset.total.item() / model.tally.complete


def column_of(name: str, block: FitBlock, scope: Scope) -> Column:
    """A column of the data on the block's rows, in the units that the fit gave it."""
    return data_column(name, block.frame, scope)


def _summaries(
    recipe: Recipe, names: Sequence[str], discrete: Collection[str], block: FitBlock
) -> list[Any]:
    """For each column, and then for the `offset` argument."""
    columns = {name: column_of(name, block, recipe.scope) for name in names}
    offset: Column = np.zeros(0)
    if recipe.offset is not None:
        offset = block.frame.kept(recipe.numbers(recipe.offset, block.frame.block))
    return [
        LevelCounts.of(c) if isinstance(c, Factor) else _Numbers.of(c, name in discrete)
        for name, c in [*columns.items(), ("", offset)]
    ]


def _up_to_three(values: Array) -> Array:
    first = sorted(set(values[:16].tolist()))
    if len(first) > 2 or not len(values):
        return np.array(first[:3])
    low, high = values.min(), values.max()
    return np.unique(np.append([low, high], values[(values > low) & (values < high)][:1]))
