"""Wald tests of a model's terms under any covariance, as in car's `Anova` (Fox, 2016)."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
import pandas as pd
from scipy import linalg, special

from lineal.arrays import Array
from lineal.errors import LinealError, listed, warn
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import Covariance, unscaled
from lineal.inference.estimates import f_p_value

#: The most coefficients that are tested jointly under a robust covariance.
MAX_WALD = 2500
_SINGULAR = 1e-7

#: A term's label and degrees of freedom; and the combinations of coefficients that it is adjusted
#: for, followed by its own. None if they are too many to test.
TermTest = tuple[str, int, Array | None]


def require_every_coefficient(model: Model, what: str, advice: str) -> None:
    if not model.estimate.is_full_rank:
        names = listed(list(compress(model.design.names, model.aliased)))
        raise LinealError(
            f"{what} need every coefficient, but the data cannot determine {names}. {advice}"
        )


def picking(model: Model, columns: list[int]) -> Array | None:
    """The combinations that are these coefficients themselves."""
    if len(columns) > MAX_WALD:
        return None
    return np.asarray(np.equal.outer(columns, np.arange(model.design.width)), dtype=float)


def hierarchical_tests(model: Model) -> Iterator[TermTest]:
    """Type 2: what a term adds to the Wald statistic of the terms that contain it."""
    design = model.design
    terms = [frozenset(term) for term in design.terms.terms]
    for label, term, own in zip(design.terms.labels, terms, design.spans, strict=True):
        above = compress(design.spans, (term < other for other in terms))
        yield label, len(own), picking(model, [j for span in (*above, own) for j in span])


def wald_table(covariance: Covariance, tests: Iterable[TermTest]) -> pd.DataFrame:
    """F tests; or chi-squared ones if the dispersion is known."""
    covariance.require_one_df("`anova`", "`linear_hypothesis`")
    covariance.require_one_df("`anova`", "`linear_hypothesis`")
    require_every_coefficient(covariance.model, "Wald tests of terms", "Simplify the model.")
    found = {label: (df, wald_statistic(covariance, rows, df)) for label, df, rows in tests}
    if untested := [label for label, (_, value) in found.items() if math.isnan(value)]:
        warn(
            f"There is no test of {listed(untested)}: these errors cannot test so many "
            "coefficients at once, as when there are too few clusters."
        )
    df, statistic = np.array(list(found.values()), dtype=float).reshape(-1, 2).T
    if math.isinf(covariance.df):
        columns = {"Df": df, "Chisq": statistic, "Pr(>Chisq)": special.chdtrc(df, statistic)}
        return pd.DataFrame(columns, list(found))
    f = statistic / df
    values = [*zip(df, f, f_p_value(f, df, covariance.df), strict=True)]
    values.append((covariance.df, math.nan, math.nan))
    return pd.DataFrame(values, [*found, "Residuals"], ["Df", "F", "Pr(>F)"], dtype=float)


def wald_statistic(covariance: Covariance, rows: Array | None, last: int) -> float:
    """What the `last` of the combinations add to b'V⁻¹b; NaN if V is singular.

    They are first made orthonormal under the bread, in order. That changes no test, but leaves V
    well conditioned however collinear the columns are.
    """
    model = covariance.model
    if rows is None or model.is_perfect:
        return math.nan
    if len(covariance.clusters) == 1 and len(rows) >= covariance.clusters[0][1]:
        return math.nan
    rows = _whitened(unscaled(model).of_combinations(rows), rows)
    try:
        root = covariance.of_combinations(rows)
    except LinealError:  # V has a negative variance, as clustering in several ways can give
        return math.nan
    if len(root) > root.shape[1] or not np.isfinite(root).all():
        return math.nan
    sizes = np.linalg.svd(root, compute_uv=False)
    if not sizes[-1] > _SINGULAR * sizes[0]:
        return math.nan
    own = _whitened(root, rows @ np.nan_to_num(model.estimate.coef[:, 0]))[-last:]
    return float(own @ own)


def _whitened(root: Array, values: Array) -> Array:
    """L⁻¹ values, for the lower triangle with L L' = root root'."""
    triangle = np.asarray(np.linalg.qr(root.T, mode="r"))
    return np.asarray(linalg.solve_triangular(triangle, values, trans="T", check_finite=False))
