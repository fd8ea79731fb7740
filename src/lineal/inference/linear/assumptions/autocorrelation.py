"""Tests for correlation between the residuals of neighbouring rows.

They need sums over pairs of rows a few steps apart, and a pair may straddle two blocks. So each
block gives a `Run`.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import Run, cross, join_runs
from lineal.errors import LinealError, check_choice, whole_number
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.factored import unscaled
from lineal.inference.linear.assumptions import auxiliary
from lineal.inference.linear.assumptions.quadratic_forms import sign_probabilities
from lineal.inference.linear.basis import Basis
from lineal.inference.test_results import Test, f_test, require_residuals
from lineal.kernels import products

EXACT_BELOW = 100  # rows
MOST_EXACT_ROWS = 3000
HIGHEST_ORDER = 1000
_ALTERNATIVES = {"greater": "greater than 0", "two.sided": "not 0", "less": "less than 0"}

Sums = tuple[Any, ...]


def breusch_godfrey(model: LinearModel, order: int = 1, type: str = "Chisq") -> Test:
    """Add the last `order` residuals, zero before the first row, to the model."""
    check_choice("type", type, ("Chisq", "F"))
    order = whole_number("order", order, 1, HIGHEST_ORDER)
    require_residuals(model, f"`bgtest` of order {order}", order + 1)
    task = partial(_lagged_sums, order, model.sigma)
    merge = partial(join_runs, order, partial(_lagged_seam, order))
    (with_columns, own), _, tail = model.fold(task, merge, width=order)
    # The lags' cross-products are the autocovariances, less the rows beyond the last.
    lags, beyond = np.arange(1, order + 1), _lags(np.append(tail[-1], np.zeros(order)), order)
    among = np.empty((order + 1, order + 1))
    among[:-1, :-1] = np.append(model.df_residual, own)[np.abs(lags - lags[:, None])]
    along = unscaled(model).coordinates(with_columns)
    among[:-1, :-1] -= beyond @ beyond.T + along.T @ along
    among[-1, :-1] = among[:-1, -1] = own
    among[-1, -1] = model.df_residual
    sizes = np.full(order + 1, 1e8 * model.df_residual)  # with no second pass, noise is larger
    extra, df = auxiliary.explained(auxiliary.Residuals(among, sizes))
    if not df:
        raise LinealError("`bgtest` has nothing to test: the model spans the lagged residuals.")
    method = f"Breusch-Godfrey test for serial correlation of order up to {order}"
    if type == "F":
        return f_test(method, "LM test", extra, df, model.df_residual)
    statistic = model.n * extra / model.df_residual
    return Test(method, "LM test", statistic, (df,), float(special.chdtrc(df, statistic)))


def _lags(series: Array, order: int) -> Array:
    """A row for each lag from 1, for the entries of `series` after the first `order`."""
    return np.array([series[order - lag : len(series) - lag] for lag in range(1, order + 1)])


def _lagged_sums(order: int, sigma: float, block: FitBlock) -> Run:
    if block.weights is not None and not block.weights.all():
        block = FitBlock(block.predictor, block.frame.take(np.flatnonzero(block.weights)))
    residuals = block.weighted_residuals[0] / sigma
    lags = _lags(np.append(np.zeros(order), residuals), order)
    weighted = lags if block.weights is None else lags * block.root_weights
    first = block
    if block.design.coded_terms and len(block) > order:
        first = FitBlock(block.predictor, block.frame.take(np.arange(order)))
    columns = first.dense()[:, :order]
    if block.weights is not None:
        columns = columns * np.sqrt(block.weights[:order])
    sums = cross(block, weighted), lags @ residuals
    return Run(sums, np.vstack([columns, residuals[:order]]), residuals[None, -order:].copy())


def _lagged_seam(order: int, tail: Array, head: Array) -> Sums:
    earlier = np.zeros(order + head.shape[1])
    earlier[order - tail.shape[1] : order] = tail[0]
    sums = head @ _lags(earlier, order).T
    return sums[:-1], sums[-1]


def durbin_watson(
    model: LinearModel, alternative: str = "greater", exact: bool | None = None
) -> Test:
    """d = e'Ae / e'e, where A = Δ'Δ and Δ takes differences."""
    check_choice("alternative", alternative, _ALTERNATIVES)
    check_choice("exact", exact, (None, True, False))
    require_residuals(model, "`dwtest`")
    exact = model.n < EXACT_BELOW if exact is None else exact
    if exact and model.n > MOST_EXACT_ROWS:
        raise LinealError(
            f"The exact `dwtest` takes up to {MOST_EXACT_ROWS:,} rows, not {model.n:,}. "
            "Leave out `exact`: the normal approximation is good at this size."
        )
    d, below, above = (_exact if exact else _approximate)(model, Basis.of(model))
    p_value = {"greater": below, "two.sided": 2 * min(below, above), "less": above}[alternative]
    claim = f"true autocorrelation is {_ALTERNATIVES[alternative]}"
    return Test("Durbin-Watson test", "DW", d, (), p_value, claim)


def _steps(n_levels: int, rows: Array) -> Sums:
    """The cross-products of the steps Δ[e, Q], and the sum of each step of Q times the next.

    A large factor adds its levels' products with the other columns, and with one another.
    """
    dense = np.diff(rows[: -2 if n_levels else None])
    among = products(dense, dense)
    overlap = float(np.vecdot(dense[1:, 1:], dense[1:, :-1]).sum())
    if not n_levels:
        return among, overlap
    from scipy import sparse

    values, levels, count = rows[-2], rows[-1].astype(np.int32), dense.shape[1]
    entries = np.column_stack([values[1:], -values[:-1]]).ravel()
    places = np.column_stack([levels[1:], levels[:-1]]).ravel()
    steps = sparse.csr_array((entries, places, np.arange(0, 2 * count + 1, 2)), (count, n_levels))
    overlap += (
        values[2:] * values[1:-1] @ (levels[2:] == levels[1:-1])
        - values[2:] * values[:-2] @ (levels[2:] == levels[:-2])
        + values[1:-1] * values[:-2] @ (levels[1:-1] == levels[:-2])
        - values[1:-1] @ values[1:-1]
    )
    return among, overlap, steps.T @ dense[1:].T, steps.T @ steps


def _steps_in_block(basis: Basis, block: FitBlock) -> Run:
    rows = basis(block)
    return Run(_steps(basis.n_levels, rows), rows[:, :2].copy(), rows[:, -2:].copy())


def _steps_across(n_levels: int, tail: Array, head: Array) -> Sums:
    parts = (_steps(n_levels, rows) for rows in (np.hstack([tail, head]), tail, head))
    return tuple(whole - a - b for whole, a, b in zip(*parts, strict=True))


def _exact(model: LinearModel, basis: Basis) -> tuple[float, float, float]:
    """Under normal errors, d is Σ λ z² / Σ z² for the eigenvalues λ of A among the residuals."""
    rows = np.hstack(list(model.map(basis, width=model.solution.root.shape[1])))
    steps, q = np.diff(rows[0]), np.diff(basis.dense(rows))
    d, size = float(steps @ steps) / model.df_residual, len(steps)
    matrix = -q.T @ q  # Δ (I - QQ') Δ' has the same eigenvalues, apart from zeros
    matrix.flat[:: size + 1] += 2
    matrix.flat[size :: size + 1] -= 1  # only the lower triangle is read
    eigenvalues = np.append(0.0, np.linalg.eigvalsh(matrix))[-model.df_residual :]
    if eigenvalues[-1] - eigenvalues[0] < 1e-9:
        raise LinealError("`dwtest` has nothing to test: this design allows one value of DW.")
    return d, *sign_probabilities(eigenvalues - d)


def _approximate(model: LinearModel, basis: Basis) -> tuple[float, float, float]:
    """The normal distribution with d's own mean and variance (Durbin and Watson, 1950)."""
    width = 2 * model.solution.root.shape[1]
    merge = partial(join_runs, 2, partial(_steps_across, basis.n_levels))
    (among, overlap, *by_level), _, _ = model.fold(partial(_steps_in_block, basis), merge, width)
    n, df, inner = model.n, model.df_residual, among[1:, 1:]
    trace, squares = float(inner.trace()), float(np.vdot(inner, inner))  # of Q'AQ
    if by_level:
        mixed, levels = by_level
        trace += levels.trace()
        squares += 2 * np.vdot(mixed, mixed) + levels.data @ levels.data
    first = 2 * (n - 1) - trace  # the traces of MA and (MA)², for M = I - QQ'
    second = 6 * n - 8 - 4 * (trace - overlap) + squares
    d, mean = float(among[0, 0]) / df, first / df
    z = (d - mean) / math.sqrt(max(2 * (second - first * mean) / (df * (df + 2)), 1e-18))
    return d, float(special.ndtr(z)), float(special.ndtr(-z))
