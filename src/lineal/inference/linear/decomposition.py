"""Householder's decomposition of a fit, built only when someone asks to see it."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.linalg import lapack

from lineal.arrays import Array
from lineal.engine.by_block import raw_columns
from lineal.engine.labels import labels
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.by_row import plan_rows
from lineal.inference.inside import check_size


class QR(NamedTuple):
    """sqrt(W) X[:, pivot] = q @ r, over the rows of positive weight; aliased columns come last."""

    q: pd.DataFrame
    r: pd.DataFrame
    pivot: Array
    rank: int


def _householder(model: LinearModel) -> tuple[pd.DataFrame, Array]:
    """[X y], weighted and pivoted, and the pivot."""
    check_size(model.n, model.design.width)
    pivot = np.argsort(~model.estimate.kept, kind="stable")
    names = [*(model.design.names[j] for j in pivot), *model.design.response_names]
    weighted = partial(raw_columns, pivot)
    return plan_rows(model, weighted, names, weightless=False, pad=False).table(), pivot


def qr(model: LinearModel) -> QR:
    table, pivot = _householder(model)
    q, r = linalg.qr(table.to_numpy()[:, : len(pivot)], mode="economic", check_finite=False)
    columns = table.columns[: len(pivot)]
    q_table = pd.DataFrame(q, table.index, copy=False)
    return QR(q_table, pd.DataFrame(r, columns=columns), pivot, model.rank)


def effects(model: LinearModel) -> pd.DataFrame:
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
