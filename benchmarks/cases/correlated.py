"""Fits between the headline shapes, on predictors that share a common factor as real ones do."""

from functools import partial

import numpy as np
from cases.fitting import ours, polars_report
from harness import Case, Python, correlated, numeric_formula, xs


def fit(n, p, must, aim, r_squared=0.6):
    name = f"{n:,} x {p:,}, correlated" + f", R² of {r_squared}" * (r_squared > 0.6)
    data = partial(correlated, n, p, r_squared=r_squared)
    # The peer's residual sum of squares is the one that has lost digits.
    rtol = 1e-6 / (1 - r_squared) ** 0.25
    peers = {"polars-ds": polars_report(xs(p))}
    return Case(name, data, ours(numeric_formula(p), xs(p)), peers, must, aim, rtol=rtol)


def share_of_blas(n, p):
    """The peer is one product of the finished matrix, which any fit must also take."""

    def answer(products):
        inverse = np.linalg.inv(products[:-1, :-1])
        coef = inverse @ products[:-1, -1]
        variance = (products[-1, -1] - coef @ products[:-1, -1]) / (n - p - 1)
        return np.column_stack([coef, np.sqrt(variance * inverse.diagonal())])[1:]

    def matrix(inputs):
        return np.ascontiguousarray(np.vstack([np.ones(n), inputs.pandas[[*xs(p), "y"]].T]))

    peers = {"X @ X.T": Python(lambda x: x @ x.T, answer, matrix)}
    name = f"{n:,} x {p:,}, correlated, beside a bare product"
    return Case(name, partial(correlated, n, p), ours(numeric_formula(p), xs(p)), peers, 0.7, 0.9)


CASES = [
    fit(12_000, 30, 2, 4),
    fit(18_000, 250, 2, 4),
    fit(17_000, 1000, 2, 3),
    fit(1_500_000, 8, 2.5, 4, r_squared=0.9999999),
    fit(700_000, 40, 2.5, 4, r_squared=0.9999999),
    fit(3_000_000, 6, 5, 8),
    fit(1_200_000, 25, 5, 8),
    fit(600_000, 70, 5, 8),
    share_of_blas(100_000, 400),
    share_of_blas(60_000, 800),
]
