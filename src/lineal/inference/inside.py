"""The pieces that a fit is made of, built only when someone asks to see them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.linalg import lapack

from lineal.arrays import Array
from lineal.data.columns import Factor, Matrix, Time
from lineal.design.design import Design
from lineal.design.frame import Frame
from lineal.design.matrix import MatrixBlock
from lineal.engine.labels import labels
from lineal.engine.rows import Rows
from lineal.errors import LinealError
from lineal.estimators.dependence import dependences
from lineal.estimators.model import FitBlock, Model
from lineal.formula.tree import Name
from lineal.inference.by_row import by_row, marked_positions, row_labels

MAX_VALUES = 1_000_000_000


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_VALUES:
        raise LinealError(
            f"A matrix of {rows:,} rows by {columns:,} columns is too large to build; the limit "
            f"is {MAX_VALUES:,} values. A fit does not need it. To see part of it, use `subset`."
        )


def model_matrix(model: Model) -> pd.DataFrame:
    check_size(model.tally.complete, model.design.width)
    return by_row(model, _uncentred, model.design.names, pad=False)


def _uncentred(block: FitBlock) -> Array:
    return MatrixBlock(block.design, block.frame).dense()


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

    positions, tables = zip(*model.map_frames(piece), strict=True)
    table: pd.DataFrame = pd.concat(tables) if len(tables) > 1 else tables[0]
    return table.set_axis(row_labels(positions, model.source))


def frame_columns(model: Model, frame: Frame) -> Iterable[tuple[str, Any]]:
    """A frame's variables as named pandas columns."""
    recipe = model.recipe
    for v, value in frame.values.items():
        node = recipe.terms.variables[v]
        name = node.name if isinstance(node, Name) else node.text
        column = frame.block.columns.get(recipe.scope.columns.get(name, ""))
        if isinstance(node, Name) and isinstance(column, Time) and column.kind != "span":
            moments = frame.kept(column)
            assert isinstance(moments, Time)
            yield name, moments.datetimes()
        elif isinstance(value, Matrix):
            single = len(value.names) == 1
            for j, (ending, row) in enumerate(zip(value.names, value.values, strict=True)):
                yield (
                    name if single else name + ending if v else model.design.response_names[j],
                    row,
                )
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
    if frame.weights is not None:
        yield "(weights)", frame.weights
    if recipe.offset is not None:
        yield "(offset)", frame.kept(recipe.numbers(recipe.offset, frame.block))


def alias(model: Model) -> pd.DataFrame:
    """Each aliased column as a combination of the kept ones."""
    kept, names = model.solution.kept, np.array(model.design.names, dtype=object)
    table = dependences(model)[kept].T
    return pd.DataFrame(table, labels(list(names[~kept])), labels(list(names[kept])))


class QR(NamedTuple):
    """sqrt(W) X[:, pivot] = q @ r, over the rows of positive weight; aliased columns come last."""

    q: pd.DataFrame
    r: pd.DataFrame
    pivot: Array
    rank: int


def _householder(model: Model) -> tuple[pd.DataFrame, Array]:
    """[X y], weighted and pivoted, and the pivot."""
    check_size(model.n, model.design.width)
    pivot = np.argsort(~model.solution.kept, kind="stable")
    names = [*(model.design.names[j] for j in pivot), *model.design.response_names]

    def weighted(block: FitBlock) -> Array:
        raw = MatrixBlock(block.design, block.frame)
        return np.asarray(np.vstack([raw.dense()[pivot], raw.responses]) * block.root_weights)

    return by_row(model, weighted, names, weightless=False, pad=False), pivot


def qr(model: Model) -> QR:
    table, pivot = _householder(model)
    q, r = linalg.qr(table.to_numpy()[:, : len(pivot)], mode="economic", check_finite=False)
    columns = table.columns[: len(pivot)]
    q_table = pd.DataFrame(q, table.index, copy=False)
    return QR(q_table, pd.DataFrame(r, columns=columns), pivot, model.rank)


def effects(model: Model) -> pd.DataFrame:
    """Q'y for the full Householder Q: the first `rank` entries belong to the kept columns."""
    table, pivot = _householder(model)
    values, rank = table.to_numpy(), model.rank
    rotated = values[:, len(pivot) :]
    if rank:
        reflectors, scales, _, _ = lapack.dgeqrf(values[:, :rank])
        rotated = lapack.dormqr("L", "T", reflectors, scales, rotated, 64 * rotated.shape[1])[0]
        signs = np.where(reflectors.diagonal() < 0, -1.0, 1.0)[:, None]
        rotated[:rank] = signs * model.uncentred_triangle[:, len(pivot) :]
    names = labels([*table.columns.tolist()[:rank], *[""] * (len(values) - rank)])
    return pd.DataFrame(rotated, names, table.columns[len(pivot) :])
