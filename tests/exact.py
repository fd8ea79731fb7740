"""Least squares in 150-digit arithmetic, as the judge of accuracy."""

import math
from fractions import Fraction

import mpmath
import numpy as np


def _integers(column):
    """A column of floats or Fractions, exactly, as integers over one denominator."""
    values = [Fraction(value) for value in np.asarray(column).tolist()]
    denominator = math.lcm(*{value.denominator for value in values})
    return np.array(
        [v.numerator * (denominator // v.denominator) for v in values], object
    ), denominator


def exact_fit(columns, y, weights=None):
    """The coefficients, their standard errors, and sigma."""
    table = [_integers(column) for column in (*columns, y)]
    w, w_denominator = _integers(np.ones(len(y)) if weights is None else weights)
    p = len(columns)
    with mpmath.workdps(150):
        gram = mpmath.matrix(p + 1)
        for i, (a, a_denominator) in enumerate(table):
            for j, (b, b_denominator) in enumerate(table[: i + 1]):
                total = mpmath.mpf(int((a * w) @ b)) / (
                    a_denominator * b_denominator * w_denominator
                )
                gram[i, j] = gram[j, i] = total
        scale = mpmath.diag([1 / mpmath.sqrt(gram[j, j]) for j in range(p)])
        inverse = scale * (scale * gram[:p, :p] * scale) ** -1 * scale
        coef = inverse * gram[:p, p]
        rss = gram[p, p] - (coef.T * gram[:p, p])[0]
        sigma = mpmath.sqrt(rss / (np.count_nonzero(w) - p))
        errors = [float(sigma * mpmath.sqrt(inverse[j, j])) for j in range(p)]
        return np.array([float(b) for b in coef]), np.array(errors), float(sigma)


def digits_kept(fit, columns, y, weights=None):
    """The fewest correct digits among the coefficients, their errors, and sigma.

    A coefficient smaller than its standard error is judged against that instead.
    """
    coef, errors, sigma = exact_fit(columns, y, weights)
    table = fit.summary().coefficients
    assert len(table) == len(coef), "a column was dropped"
    relative = [
        *np.abs(table["Estimate"] - coef) / np.maximum(np.abs(coef), errors),
        *np.abs(table["Std. Error"] / errors - 1),
        abs(fit.sigma() / sigma - 1),
    ]
    assert np.isfinite(relative).all()
    return -math.log10(max(*relative, 1e-16))
