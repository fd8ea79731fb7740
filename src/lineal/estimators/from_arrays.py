"""`lm_fit`'s arrays as a formula and a table, so that they take the same path as any fit."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.columns import Matrix
from lineal.data.from_python import from_python
from lineal.data.memory import column_length, library_of
from lineal.data.threads import ordered_map
from lineal.design.design import Design
from lineal.errors import DataError, LinealError
from lineal.estimators.specification import Specification

MATRIX = "X"
_FIRST_ROWS, _RUN = 1024, 1 << 17


def array_problem(x: Any, y: Any, weights: Any, tol: float) -> tuple[Specification, dict[str, Any]]:
    matrix = as_matrix(x)
    values = matrix.values
    if not len(values):
        raise DataError("`X` has no columns.", MATRIX)
    if column_length(y) != values.shape[1]:
        raise DataError(f"`X` has {values.shape[1]:,} rows, so `y` must have as many.", "y")
    intercept = _all_ones(values[0])
    table = {"y": y, MATRIX: Matrix(values[intercept:], matrix.names[intercept:])}
    formula = "y ~ 0 + X" if not intercept else "y ~ X" if len(values) > 1 else "y ~ 1"
    spec = Specification(formula, weights, tol=tol, data_label="list(X, y)", given_as="arrays")
    return spec, _labelled(x, table)


def _all_ones(column: Array) -> bool:
    """On all threads, since in a matrix stored by rows this touches as much memory as the fit."""
    if not (column[:_FIRST_ROWS] == 1).all():
        return False
    rest = [column[at : at + _RUN] for at in range(_FIRST_ROWS, len(column), _RUN)]
    return all([*(ordered_map if len(rest) > 1 else map)(lambda run: (run == 1).all(), rest)])


def as_matrix(x: Any) -> Matrix:
    if hasattr(x, "toarray") or column_length(x) is None:
        raise LinealError(f"`X` must be a dense matrix of numbers, not a {type(x).__name__}.")
    column = from_python(x.to_pandas() if library_of(x) in ("polars", "pyarrow") else x, MATRIX)
    if isinstance(column, np.ndarray):
        return Matrix(column[None], ("1",))
    if not isinstance(column, Matrix):
        raise DataError("`X` must hold numbers. For text or dates, use `lineal.lm`.", MATRIX)
    return column


def _labelled(x: Any, table: dict[str, Any]) -> dict[str, Any]:
    """A DataFrame's index names the rows."""
    if isinstance(x, pd.DataFrame):
        return {"(rows)": pd.Series(0, x.index, dtype=np.int8), **table}
    return table


def new_arrays(x: Any, design: Design) -> dict[str, Any]:
    """A matrix of new rows as the table that a fit from `array_problem` expects.

    `step` and `update` may have changed the terms since, so the model's width is not X's.
    """
    values, names = (matrix := as_matrix(x)).values, matrix.names
    shapes = zip(design.terms.variables, design.layout.shapes, strict=True)
    width = next((len(shape) for node, shape in shapes if shape and node.text == MATRIX), None)
    has_ones = len(values) > 1 and len(values) != width and _all_ones(values[0])
    if width is not None and (len(values) - has_ones != width or design.intercept > has_ones):
        wanted = width + design.intercept
        raise DataError(
            f"The new rows have {len(values)} columns, not {wanted}."
            if len(values) != wanted
            else "The first column of `X` was all ones, so that of new rows must be.",
            MATRIX,
        )
    return _labelled(x, {MATRIX: Matrix(values[has_ones:], names[has_ones:])})
