"""The Bonferroni test of the largest studentized residuals."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import largest, positions
from lineal.errors import LinealError, whole_number
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.estimates import t_p_value
from lineal.inference.influence import Influence, influence_of
from lineal.inference.test_results import require_residuals


class Outliers(NamedTuple):
    rows: pd.Index[Any]
    table: Array  # rows of rstudent, its p-value, and n times that
    found: bool  # if not, the table holds the largest residual


class _Largest(NamedTuple):
    values: Array
    positions: Array
    tested: int


def outlier_test(model: LinearModel, cutoff: float = 0.05, n_max: int = 10) -> Outliers:
    """Each studentized residual is t on one degree of freedom fewer than the fit's."""
    if not cutoff > 0:
        raise LinealError(f"`cutoff` must be a positive number, such as 0.05, not {cutoff!r:.80}.")
    most = whole_number("n_max", n_max, 1)
    require_residuals(model, "`outlier_test`")
    measure = influence_of(model)
    worst = model.fold(partial(_largest, measure, most), partial(_merge, most), measure.width)
    p = t_p_value(worst.values, model.df_residual - 1)
    adjusted = p * worst.tested
    found = int(np.count_nonzero(adjusted <= cutoff))
    table = np.array([worst.values, p, adjusted])
    shown = slice(max(1, found))
    return Outliers(model.source.labels(worst.positions[shown]), table[:, shown], found > 0)


def _largest(measure: Influence, most: int, block: FitBlock) -> _Largest:
    values = measure(block).studentized
    sizes = np.abs(values)
    if block.weights is not None:
        sizes[block.weights == 0] = np.nan
    tested = len(sizes) - int(np.count_nonzero(np.isnan(sizes)))
    if tested > 200 * most:  # the first rows set a bar that few others pass
        rows = np.flatnonzero(sizes >= np.sort(np.fmax(sizes[: 100 * most], 0))[-most])
        rows = rows[largest(sizes[rows], most)]
    else:
        rows = largest(sizes, most)
    return _Largest(values[rows], positions(block, rows), tested)


def _merge(most: int, a: _Largest, b: _Largest) -> _Largest:
    values, places = np.append(a.values, b.values), np.append(a.positions, b.positions)
    order = largest(np.abs(values), most)
    return _Largest(values[order], places[order], a.tested + b.tested)
