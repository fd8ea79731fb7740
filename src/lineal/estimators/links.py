"""Links: how a linear predictor eta gives a mean mu."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from lineal.arrays import Array

#: Tails are cut at exp(-575), or 1e-250, so that a weight and its reciprocal are both finite.
_FAR = 575.0


class Mean(NamedTuple):
    mu: Array
    slope: Array  # d mu / d eta
    complement: Array | None = None  # 1 - mu, where subtracting would lose its digits

    @property
    def one_less(self) -> Array:
        return 1 - self.mu if self.complement is None else self.complement


class Link(NamedTuple):
    name: str
    of: Callable[[Array], Array]  # eta, from mu
    inverse: Callable[[Array], Mean]
    curvature: Callable[[Array, Mean], Array]  # d² mu / d eta²
    #: The means that an infinite eta gives, at the low end and at the high, if it has no units.
    limits: tuple[float, float] | None = None

    def __reduce__(self) -> tuple[Callable[[str], Link], tuple[str]]:
        return _named, (self.name,)

    def mean(self, eta: Array) -> Array:
        """mu, which is exactly at its limit where eta is infinite."""
        mu = self.inverse(eta).mu
        if self.limits and np.isinf(eta).any():
            return np.where(np.isinf(eta), np.where(eta < 0, *self.limits), mu)
        return mu


def _within(eta: Array, low: float, high: float) -> Array:
    return eta.clip(low, high)


def _log(eta: Array) -> Mean:
    mu = np.exp(_within(eta, -_FAR, 2 * _FAR))
    return Mean(mu, mu)


def _logit(eta: Array) -> Mean:
    odds = np.exp(_within(eta, -_FAR, _FAR))
    complement = 1 / (1 + odds)
    mu = odds * complement
    return Mean(mu, mu * complement, complement)


def _probit(eta: Array) -> Mean:
    eta = _within(eta, -33.0, 33.0)
    tail, low = special.ndtr(-np.abs(eta)), eta < 0
    density = np.exp(-eta * eta / 2) / math.sqrt(2 * math.pi)
    return Mean(np.where(low, tail, 1 - tail), density, np.where(low, 1 - tail, tail))


def _cloglog(eta: Array) -> Mean:
    hazard = np.exp(_within(eta, -_FAR, math.log(_FAR)))
    complement = np.exp(-hazard)
    return Mean(-np.expm1(-hazard), hazard * complement, complement)


def _cauchit(eta: Array) -> Mean:
    eta = _within(eta, -1e60, 1e60)
    slope = 1 / (math.pi * (1 + eta * eta))
    return Mean(np.arctan2(1, -eta) / math.pi, slope, np.arctan2(1, eta) / math.pi)


def _inverse_square(eta: Array) -> Mean:
    mu = 1 / np.sqrt(eta)
    return Mean(mu, -mu / (2 * eta))


_PROBABILITY = (0.0, 1.0)
_ALL = (
    Link(
        "identity", lambda mu: mu, lambda eta: Mean(eta, np.ones_like(eta)), lambda eta, m: 0 * eta
    ),
    Link("log", np.log, _log, lambda eta, m: m.mu, (0.0, math.inf)),
    Link(
        "logit", special.logit, _logit, lambda eta, m: m.slope * (m.one_less - m.mu), _PROBABILITY
    ),
    Link("probit", special.ndtri, _probit, lambda eta, m: -eta * m.slope, _PROBABILITY),
    Link(
        "cloglog",
        lambda mu: np.log(-np.log1p(-mu)),
        _cloglog,
        lambda eta, m: m.slope * (1 - m.slope / m.one_less),
        _PROBABILITY,
    ),
    Link(
        "cauchit",
        lambda mu: np.tan(math.pi * (mu - 0.5)),
        _cauchit,
        lambda eta, m: -2 * math.pi * eta * m.slope**2,
        _PROBABILITY,
    ),
    Link(
        "inverse",
        lambda mu: 1 / mu,
        lambda eta: Mean(1 / eta, -1 / eta**2),
        lambda eta, m: 2 * m.mu**3,
    ),
    Link("sqrt", np.sqrt, lambda eta: Mean(eta * eta, 2 * eta), lambda eta, m: 2 + 0 * eta),
    Link("1/mu^2", lambda mu: 1 / mu**2, _inverse_square, lambda eta, m: 0.75 * m.mu**5),
)
LINKS = {link.name: link for link in _ALL}
IDENTITY = LINKS["identity"]


def _named(name: str) -> Link:
    return LINKS[name]
