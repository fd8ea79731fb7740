"""Wald's test of linear hypotheses L b = c, from the covariance's root. It reads no rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from lineal.arrays import Array
from lineal.errors import LinealError, listed
from lineal.estimators.dependence import dependences
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import Covariance
from lineal.inference.equations import Equations
from lineal.inference.estimates import f_p_value, t_multiplier
from lineal.inference.test_results import Test, require_residuals
from lineal.kernels import row_norms

_DEPENDENT = 1e-12
_ESTIMABLE = 1e-6
_SINGULAR = 1e-7  # a root's noise is the square root of its matrix's


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Hypothesis(Test):
    """`matrix @ coef = rhs` was tested; `estimate` is `matrix @ coef`, with its interval."""

    matrix: Array
    rhs: Array
    estimate: Array
    std_error: Array
    conf_low: Array
    conf_high: Array
    level: float
    names: tuple[str, ...]
    formula: str
    rss: float
    df_residual: int
    covariance: str | None  # None if classical


def linear_hypothesis(
    covariance: Covariance, hypothesis: Any, rhs: Any = None, level: float = 0.95
) -> Hypothesis:
    """F for least squares; for a glm, chi-square, as in car."""
    model, estimate = covariance.model, covariance.model.estimate
    require_residuals(model, "`linear_hypothesis`", int(math.isfinite(estimate.test_df)))
    matrix, values = _read(model, hypothesis, rhs)
    _require_estimable(model, matrix)
    # The same hypotheses about the centred columns, whose coefficients do not cancel.
    centred = (matrix - matrix[:, :1] * estimate.centre[:-1]) * estimate.kept
    targets = values - matrix[:, 0] * estimate.centre[-1]
    reduced, goals = _reduced(matrix, centred, targets, covariance.lengths(covariance.root))
    departures = reduced @ estimate.centred_coef[:, 0] - goals
    root = covariance.of_combinations(reduced, centred=True)
    if covariance.meat and np.isfinite(covariance.meat.core).all() and np.isnan(root).any():
        raise LinealError(
            "This covariance is singular for the hypothesis: its variance is "
            "zero but for rounding, as when the model fits each cluster's mean."
        )
    distance, q = _squared_distance(departures, root), len(matrix)
    test: tuple[str, float, tuple[float, ...], float]
    df: float
    if model.spec.family is None:
        df = int(covariance.df)
        if q == 1 and covariance.own_df is not None:
            df = float(np.max(covariance.df_of(reduced, centred=True)))
        test = "F", distance / q, (q, df), float(f_p_value(distance / q, q, df))
    else:
        test = "Chisq", distance, (q,), float(special.chdtrc(q, distance))
    found = matrix @ np.nan_to_num(estimate.coef[:, 0], posinf=0, neginf=0)
    errors = row_norms(covariance.of_combinations(centred, centred=True))
    # So that one equation is rejected just when its interval leaves out its value.
    own_df = covariance.df_of(centred, centred=True) if test[0] == "F" else math.inf
    margin = t_multiplier(level, np.asarray(own_df)) * errors
    return Hypothesis(
        "Linear hypothesis test",
        *test,
        matrix=matrix,
        rhs=values,
        estimate=found,
        std_error=errors,
        conf_low=found - margin,
        conf_high=found + margin,
        level=level,
        names=model.design.names,
        formula=model.design.terms.text,
        rss=model.estimate.deviance,
        df_residual=model.df_residual,
        covariance=covariance.label,
    )


def _baselines(model: Model) -> set[str]:
    """What a factor's first level would be called, if it alone has no coefficient."""
    design, found = model.design, set()
    for term, label, span in zip(
        design.terms.terms, design.terms.labels, design.spans, strict=True
    ):
        if len(term) == 1 and term[0] in design.codings:
            first, *others = design.codings[term[0]].names
            if list(design.names[span.start : span.stop]) == [label + name for name in others]:
                found.add(label + first)
    return found


def _read(model: Model, hypothesis: Any, rhs: Any) -> tuple[Array, Array]:
    names = model.design.names
    texts = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    if isinstance(texts, pd.Index | np.ndarray) and texts.dtype.kind in "OUT":
        texts = texts.tolist()
    if isinstance(texts, list | tuple) and texts and all(isinstance(t, str) for t in texts):
        if rhs is not None:
            raise LinealError('`rhs` goes with a matrix. In text, write it after the "=".')
        equations = Equations(names, lambda: _baselines(model))
        rows = np.array([row for text in texts for row in equations.read(text)])
        return rows[:, :-1], rows[:, -1]
    if isinstance(hypothesis, pd.Series):
        hypothesis = hypothesis.to_frame().T
    if isinstance(hypothesis, pd.DataFrame) and not isinstance(hypothesis.columns, pd.RangeIndex):
        if unknown := [name for name in hypothesis.columns if name not in names]:
            raise LinealError(f"The fit has no coefficient {listed(unknown)}.")
        hypothesis = hypothesis.reindex(columns=list(names), fill_value=0)
    try:
        matrix = np.array(hypothesis, dtype=float, ndmin=2)
        values = np.broadcast_to(np.array(0 if rhs is None else rhs, dtype=float), len(matrix))
        if matrix.size and matrix.shape[1:] == (len(names),):
            return np.asarray_chkfinite(matrix), np.asarray_chkfinite(values)
    except (TypeError, ValueError):
        pass
    raise LinealError(
        'A hypothesis is text such as "a = b", a list of such, or a finite matrix with a column '
        f"for each of the {len(names)} coefficients and a value in `rhs` for each row."
    )


def _require_estimable(model: Model, matrix: Array) -> None:
    """A hypothesis must say the same of all the coefficients that fit the data equally well."""
    if model.estimate.is_full_rank:
        return
    kept = model.estimate.kept
    null = -dependences(model)
    null[~kept] = np.eye(null.shape[1])
    broken = np.abs(matrix @ null) > _ESTIMABLE * (np.abs(matrix) @ np.abs(null))
    if not broken.any():
        return
    at_fault = ((matrix != 0) & (broken @ (null != 0).T)).any(axis=0)
    names = np.array(model.design.names, dtype=object)
    if (at_fault & ~kept).any():
        reason = f"the fit has no estimate for {listed(names[at_fault & ~kept].tolist())}"
    else:
        reason = (
            f"it cannot tell {listed(names[at_fault].tolist(), 5)} apart from "
            f"{listed(names[~kept][broken.any(axis=0)].tolist(), 5)}"
        )
    if (at_fault & ~np.isfinite(model.estimate.coef[:, 0]) & ~model.aliased).any():
        raise LinealError(
            f"Wald's test needs finite estimates, and separation leaves none for "
            f"{listed(names[at_fault].tolist(), 5)}. Use `drop1`, or `lineal.anova` of two fits."
        )
    raise LinealError(f"The data cannot test this hypothesis, since {reason}. See `fit.alias()`.")


def _reduced(matrix: Array, centred: Array, targets: Array, errors: Array) -> tuple[Array, Array]:
    """Equivalent hypotheses, as far from parallel as elimination can make them."""
    if len(matrix) == 1 and centred.any():
        return centred, targets
    used = np.flatnonzero(centred.any(axis=0))
    if _independent(matrix[:, matrix.any(axis=0)], _DEPENDENT) and len(used) >= len(matrix):
        units = np.where(errors[used] > 0, errors[used], 1)
        lower, upper = linalg.lu((centred[:, used] * units).T, permute_l=True, check_finite=False)
        if upper.diagonal().all():
            reduced = np.zeros_like(centred)
            reduced[:, used] = lower.T / units
            return reduced, _solve_transposed(upper, targets)
    raise LinealError(
        "One of the hypotheses follows from the others, or contradicts them. Leave it out."
    )


def _independent(rows: Array, tolerance: float) -> bool:
    if len(rows) > rows.shape[1]:
        return False
    pivots = np.abs(np.asarray(np.linalg.qr(rows.T, mode="r")).diagonal())
    return bool((pivots > tolerance * row_norms(rows)).all())


def _squared_distance(departures: Array, root: Array) -> float:
    """d' (root root')^-1 d"""
    norms = row_norms(root)
    if not np.isfinite(norms).all():
        return math.nan
    if len(root) == 1 and norms[0]:
        t = float(departures[0]) / float(norms[0])
        return t * t
    if len(root) <= root.shape[1] and norms.all():
        triangle = np.asarray(np.linalg.qr((root / norms[:, None]).T, mode="r"))
        if (np.abs(triangle.diagonal()) > _SINGULAR).all():
            whitened = _solve_transposed(triangle, departures / norms)
            return float(whitened @ whitened)
    raise LinealError(
        "This covariance is singular for these hypotheses, as when there are too few clusters. "
        "Test fewer at once."
    )


def _solve_transposed(upper: Array, values: Array) -> Array:
    return np.asarray(linalg.solve_triangular(upper, values, trans="T", check_finite=False))
