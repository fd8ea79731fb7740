"""The chance that Σ c z² is negative, for independent standard normal z.

Its moment generating function is M(s) = Π (1 - 2cs)^(-1/2), and the chance is the integral of
M(s) / (-2πi s) up any vertical line left of 0 where M exists (Imhof, 1961, takes the axis itself).
On the line through the saddle point nothing cancels, so that even tiny chances keep their digits.
"""

from __future__ import annotations

import math

import numpy as np

from lineal.arrays import Array

_STEP = 0.125
_SHARES = 1 / (1 + np.exp(np.linspace(-7, 7, 41)))  # of the way from 0 to M's singularity


def sign_probabilities(coefficients: Array) -> tuple[float, float]:
    """The chances that the sum is negative, and positive."""
    if coefficients.sum() >= 0:
        negative = _negative(coefficients)
        return negative, 1 - negative
    positive = _negative(-coefficients)
    return 1 - positive, positive


def _negative(coefficients: Array) -> float:
    if coefficients.min() >= 0:
        return 0.0
    c = coefficients / -coefficients.min()  # M is now singular at s = -1/2
    heights = -np.log1p(_SHARES[:, None] * c).sum(axis=1) / 2 - np.log(_SHARES)
    share = _SHARES[heights.argmin()]
    rates = share * c / (1 + share * c)
    # Up the line, t = unit·sinh(v) times |s|; the trapezoidal rule in v converges geometrically.
    unit = 1 / math.sqrt(1 + rates @ rates)
    falling = max(1, int((np.abs(rates) * unit > 0.02).sum()))
    v = np.arange(0.5, (6 + 64 / falling) / _STEP) * _STEP
    t = unit * np.sinh(v)
    scaled = t[:, None] * rates
    size = np.exp(-np.log1p(scaled * scaled).sum(axis=1) / 4)
    angle = np.arctan(scaled).sum(axis=1) / 2
    integrand = size * (np.cos(angle) - t * np.sin(angle)) / (1 + t * t) * np.cosh(v)
    return float(math.exp(heights.min()) * share * unit * _STEP / math.pi * integrand.sum())
