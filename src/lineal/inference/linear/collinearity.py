"""Variance inflation factors, generalised to terms of several columns (Fox and Monette, 1992).

A term's factor is det(V) det(C): V is its coefficients' block of (X'WX)^-1, and C its centred
cross-products, whose inverse is what V would be if no other term were correlated with it.
"""

from __future__ import annotations

from itertools import compress

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from lineal.arrays import Array
from lineal.design.design import Design
from lineal.engine.labels import labels
from lineal.errors import LinealError, listed, warn
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.linear.extra_squares import Columns, as_frame
from lineal.kernels import row_norms
from lineal.solve.solution import Solution


def vif(model: LinearModel) -> pd.Series[float] | pd.DataFrame:
    return inflation(model.design, Columns.of(model), model.solution)


def inflation(
    design: Design, columns: Columns, solution: Solution
) -> pd.Series[float] | pd.DataFrame:
    """From any weighted cross-products, and their solution."""
    if len(design.spans) < 2:
        raise LinealError(
            "Variance inflation compares terms, so it needs a model with two or more."
        )
    if solution.rank < design.width:
        names = list(compress(design.names, ~solution.kept))
        raise LinealError(
            f"The variance inflation is infinite: the other columns determine {listed(names)}. "
            "Simplify the model; `alias()` shows the dependence."
        )
    if not design.intercept:
        warn("Without an intercept, columns that are merely far from zero have a large VIF too.")
    dense, triangle = columns.gram.dense_columns()[: -columns.gram.responses], solution.triangle
    if triangle is None:
        triangle = columns.select(dense).solve().triangle
        assert triangle is not None
    else:
        dense = np.arange(design.width)
    first = int(design.intercept)
    dense, centred = dense[first:], triangle[first:, first : len(dense)].T
    roots = solution.root[dense]
    singly = (row_norms(roots) * row_norms(centred)).tolist()

    def log_root(span: range) -> float:
        start = int(np.searchsorted(dense, span.start))
        if start == len(dense) or dense[start] != span.start:
            # An absorbed factor inflates the other terms together just as they inflate it.
            return _log_volumes(roots, centred)
        if len(span) == 1:
            return float(np.log(singly[start]))
        return _log_volumes(roots[start : start + len(span)], centred[start : start + len(span)])

    logs = np.array([log_root(span) for span in design.spans])
    df = np.array([len(span) for span in design.spans])
    with np.errstate(over="ignore"):
        factors = np.exp(2 * logs)
    if df.max() == 1:
        return pd.Series(factors, labels(design.terms.labels), copy=False)
    table = {"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": np.exp(logs / df)}
    return as_frame(table, design.terms.labels)


def _log_volumes(a: Array, b: Array) -> float:
    """log √(det(aa') det(bb'))"""
    sides = lapack.dgeqrf(a[::-1, ::-1].T)[0].diagonal()[::-1] * lapack.dgeqrf(b.T)[0].diagonal()
    return float(np.log(np.abs(sides)).sum())
