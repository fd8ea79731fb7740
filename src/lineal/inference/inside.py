"""The pieces that a fit is made of, built only when someone asks to see them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, Matrix, Time
from lineal.design.design import Design
from lineal.design.frame import Frame, Recipe
from lineal.design.matrix import MatrixBlock
from lineal.engine.blocks import FitBlock
from lineal.engine.labels import labels
from lineal.engine.rows import Rows
from lineal.errors import LinealError
from lineal.estimators.dependence import dependences
from lineal.estimators.model import Model
from lineal.formula.tree import Name, Node
from lineal.inference.by_row import RowPlan, marked_positions, plan_rows, row_labels

MAX_VALUES = 1_000_000_000


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_VALUES:
        raise LinealError(
            f"A matrix of {rows:,} rows by {columns:,} columns is too large to build; the limit "
            f"is {MAX_VALUES:,} values. A fit does not need it. To see part of it, use `subset`."
        )


def model_matrix(model: Model) -> RowPlan:
    check_size(model.tally.complete, model.design.width)
    return plan_rows(model, _uncentred, model.design.names, pad=False)


def _uncentred(block: FitBlock) -> Array:
    predictors = {v: value for v, value in block.frame.values.items() if v}
    return MatrixBlock(block.design, replace(block.frame, values=predictors)).dense()


def design_matrix(rows: Rows, design: Design, n: int) -> pd.DataFrame:
    """The model matrix of a formula that has not been fitted."""
    check_size(n, design.width)

    def piece(frame: Frame) -> tuple[range | Array, Array]:
        frame = frame.complete()
        return frame.positions, MatrixBlock(design, frame).dense()

    positions, values = zip(*rows.map(piece), strict=True)
    index = row_labels(positions, rows.source)
    return pd.DataFrame(np.concatenate(values, axis=1).T, index, labels(design.names), copy=False)


def model_frame(model: Model, pad: bool = False) -> pd.DataFrame:
    """The formula's variables in the rows used; with `pad`, in those with missing values too."""
    rowless = replace(model, rows=None)  # a task must not carry the data to a worker

    def piece(frame: Frame, block: FitBlock) -> tuple[range | Array, pd.DataFrame]:
        shown = frame if pad else block.frame
        return marked_positions(shown), pd.DataFrame(dict(frame_columns(rowless, shown)))

    positions, tables = zip(*model.map_frames(piece, extra=model.recipe.columns), strict=True)
    table: pd.DataFrame = pd.concat(tables) if len(tables) > 1 else tables[0]
    return table.set_axis(row_labels(positions, model.source))


def frame_columns(model: Model, frame: Frame) -> Iterable[tuple[str, Any]]:
    """A frame's variables as named pandas columns."""
    recipe = model.recipe
    for v, node, value in _variables(recipe, frame):
        name = node.name if isinstance(node, Name) else node.text
        column = frame.block.columns.get(recipe.scope.columns.get(name, ""))
        if isinstance(node, Name) and isinstance(column, Time) and column.kind != "span":
            moments = frame.kept(column)
            assert isinstance(moments, Time)
            yield name, moments.datetimes()
        elif isinstance(value, Matrix):
            single = len(value.names) == 1
            own_names = value.names if recipe.binomial else model.design.response_names
            for j, (ending, row) in enumerate(zip(value.names, value.values, strict=True)):
                own = name + ending if v else own_names[j]
                yield name if single else own, row
        elif not isinstance(value, Factor):
            yield name, value
        elif value.kind == "logical":
            truth = pd.arrays.BooleanArray(value.codes > 0, value.codes < 0)
            yield name, truth if model.tally.missing else value.codes > 0
        elif v in model.design.codings:
            coding = model.design.codings[v]
            codes = value.codes_among(coding.levels)
            yield name, pd.Categorical.from_codes(codes, labels(coding.names), value.ordered)
        else:
            yield name, np.array([*value.labels, None], dtype=object)[value.codes]
    if recipe.weights is not None:
        yield "(weights)", frame.weights
    if recipe.offset is not None:
        yield "(offset)", frame.kept(recipe.numbers(recipe.offset, frame.block))


def _variables(recipe: Recipe, frame: Frame) -> Iterable[tuple[int, Node, Column]]:
    """A fixed effect is shown as its columns, and not as the numbers of its levels."""
    for v, value in frame.values.items():
        node = recipe.terms.variables[v]
        if v in recipe.terms.effects:
            yield from ((v, x, frame.kept(recipe.column(x, frame.block))) for x in node.children)
        else:
            yield v, node, value


def alias(model: Model) -> pd.DataFrame:
    """Each aliased column as a combination of the kept ones."""
    kept, names = model.estimate.kept, np.array(model.design.names, dtype=object)
    table = dependences(model)[kept].T
    return pd.DataFrame(table, labels(list(names[~kept])), labels(list(names[kept])))
