"""The values that stand for a column of the data: its levels, its two values, or its mean."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Matrix
from lineal.design.evaluate import Scope, evaluate
from lineal.design.frame import Recipe
from lineal.design.levels import in_order, join_labels
from lineal.design.values import numbers
from lineal.engine.blocks import FitBlock
from lineal.errors import Span
from lineal.estimators.model import Model
from lineal.formula.tree import Name

M = TypeVar("M", bound=Model)


class _Summary(NamedTuple):
    total: Array
    rows: int
    distinct: Column  # of numbers that need not all be known, at most three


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
    scope = replace(scope, state=scope.state | noted)
    return replace(model, recipe=replace(model.recipe, scope=scope))


def survey(
    model: Model, names: Sequence[str], discrete: Collection[str]
) -> tuple[dict[str, Column], float]:
    """Each column's values over the fit's rows, and the mean of the `offset` argument.

    Weights play no part, as in emmeans. The numbers in `discrete` keep all their values.
    """
    whole = [name in discrete for name in names]
    task = partial(_summaries, model.recipe, names, whole)
    summaries, offset = model.fold(task, partial(_merge, whole))
    found = dict(zip(names, map(_values, summaries, whole), strict=True))
    return found, offset / model.tally.complete


def column_of(name: str, block: FitBlock, scope: Scope) -> Column:
    """A column of the data on the block's rows, in the units that the fit gave it."""
    node = Name(Span(name, 0, len(name)), name)
    return block.frame.kept(evaluate(node, block.frame.block, scope))


def _summaries(
    recipe: Recipe, names: Sequence[str], whole: list[bool], block: FitBlock
) -> tuple[list[_Summary], float]:
    summaries = []
    for name, every in zip(names, whole, strict=True):
        column = column_of(name, block, recipe.scope)
        if isinstance(column, Factor):
            used = np.flatnonzero(column.used())
            summaries.append(_Summary(np.zeros(1), 0, replace(column, codes=used)))
            continue
        values = numbers(column)
        if isinstance(column, Matrix):
            distinct: Column = Matrix(values[:, :0], column.names)
        else:
            values = values[~np.isnan(values)] if np.isnan(values.sum()) else values
            distinct = np.unique(values) if every else _up_to_three(values)
        summaries.append(_Summary(values.sum(axis=-1, keepdims=True), values.shape[-1], distinct))
    if recipe.offset is None:
        return summaries, 0.0
    offset = block.frame.kept(recipe.numbers(recipe.offset, block.frame.block))
    return summaries, float(numbers(offset).sum())


def _up_to_three(values: Array) -> Array:
    first = sorted(set(values[:16].tolist()))
    if len(first) > 2 or not len(values):
        return np.array(first[:3])
    low, high = values.min(), values.max()
    return np.unique(np.append([low, high], values[(values > low) & (values < high)][:1]))


def _merge(
    whole: list[bool], a: tuple[list[_Summary], float], b: tuple[list[_Summary], float]
) -> tuple[list[_Summary], float]:
    return list(map(_joined, a[0], b[0], whole)), a[1] + b[1]


def _joined(a: _Summary, b: _Summary, every: bool) -> _Summary:
    first, second = a.distinct, b.distinct
    if isinstance(first, Factor) and isinstance(second, Factor):
        labels = join_labels(first.labels, second.labels)
        codes = np.union1d(first.codes, second.codes_among(labels))
        first = replace(first, codes=codes, labels=labels)
    elif isinstance(first, np.ndarray):
        first = np.union1d(first, numbers(second))[: None if every else 3]
    return _Summary(a.total + b.total, a.rows + b.rows, first)


def _values(summary: _Summary, every: bool) -> Column:
    distinct = summary.distinct
    if isinstance(distinct, Factor):
        labels = in_order(distinct.labels, distinct.kind)
        return replace(distinct, codes=np.sort(distinct.codes_among(labels)), labels=labels)
    mean = summary.total / summary.rows
    if isinstance(distinct, Matrix):
        return Matrix(mean, distinct.names)
    return distinct if every or len(numbers(distinct)) <= 2 else mean
