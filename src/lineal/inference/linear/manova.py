"""The multivariate analysis of variance: each term against all the responses at once.

A term's sums of squares and products H are set against the residuals', E. Every test is a function
of the eigenvalues of E⁻¹H, and has an approximate F; Roy's is an upper bound. See Rencher and
Christensen (2012), Methods of Multivariate Analysis, section 6.1.
"""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.design import INTERCEPT
from lineal.errors import LinealError, check_choice
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.estimates import f_p_value
from lineal.inference.linear.extra_squares import as_frame

#: The statistic; the odds that F is a multiple of; and F's two degrees of freedom.
#: There are p responses, and the term and the residuals have q and v degrees of freedom.
Approximation = tuple[float, float, float, float]


def _pillai(roots: Array, p: int, q: int, v: int) -> Approximation:
    s, trace = min(p, q), np.sum(roots / (1 + roots))
    return trace, trace / np.sum(1 / (1 + roots)), p * q, s * (v - p + s)


def _wilks(roots: Array, p: int, q: int, v: int) -> Approximation:
    t = math.sqrt((p * p * q * q - 4) / (p * p + q * q - 5)) if p * p + q * q > 5 else 1
    log = np.log1p(roots).sum()
    return math.exp(-log), math.expm1(log / t), p * q, (v - (p - q + 1) / 2) * t - p * q / 2 + 1


def _hotelling_lawley(roots: Array, p: int, q: int, v: int) -> Approximation:
    s = min(p, q)
    return roots.sum(), roots.sum() / s, p * q, s * (v - p - 1) + 2


def _roy(roots: Array, p: int, q: int, v: int) -> Approximation:
    return roots[0], roots[0], max(p, q), v - max(p, q) + q


TESTS = {"Pillai": _pillai, "Wilks": _wilks, "Hotelling-Lawley": _hotelling_lawley, "Roy": _roy}


def manova_frame(model: LinearModel, test: str) -> pd.DataFrame:
    """Each term after those before it, beginning with the intercept."""
    check_choice("test", test, TESTS)
    design, solution, p, v = model.design, model.solution, model.n_responses, model.df_residual
    sizes, axes = np.linalg.eigh(solution.residual_correlation)
    if v < p or sizes[0] < 1e-12:
        raise LinealError(
            f"The residuals of these {p} responses depend on one another exactly, so they cannot "
            "be tested together. Leave out a response that the others determine, or add rows."
        )
    effects = model.uncentred_triangle[:, design.width :] / solution.residual_norm
    whitened, columns = effects @ axes / np.sqrt(sizes), np.flatnonzero(solution.kept)
    spans = {INTERCEPT: range(design.intercept)}
    rows = {}
    for label, span in (spans | dict(zip(design.terms.labels, design.spans, strict=True))).items():
        if q := len(own := whitened[np.isin(columns, span)]):
            statistic, odds, df1, df2 = TESTS[test](np.linalg.svdvals(own) ** 2, p, q, v)
            f = odds * df2 / df1 if df2 > 0 else math.nan
            rows[label] = q, statistic, f, df1, df2, float(f_p_value(f, df1, df2))
    table = np.array([*rows.values(), (v, *[math.nan] * 5)]).T
    headings = "Df", test, "approx F", "num Df", "den Df", "Pr(>F)"
    return as_frame(dict(zip(headings, table, strict=True)), [*rows, "Residuals"])
