"""Families: how a response varies about its mean (McCullagh and Nelder, 1989, chapter 2).

Each is a few small functions of the responses y, their means m and the errors e = y - mu.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.errors import LinealError, joined, quoted, suggestion
from lineal.estimators.links import LINKS, Link, Mean


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    links: tuple[str, ...]  # the default comes first
    variance: Callable[[Mean], Array]
    #: Twice the log-likelihood that a row loses against a perfect fit, from y, e and m.
    deviance: Callable[[Array, Array, Mean], Array]
    #: A row's log-density if its mean were y, from y and the dispersion. Quasi families have none.
    saturated: Callable[[Array, float], Array] | None
    #: The least and the greatest mean. A response may equal them only if it is `discrete`.
    bounds: tuple[float, float] = (0.0, math.inf)
    discrete: bool = False
    estimates_dispersion: bool = True
    theta: float | None = None  # of the negative binomial

    def __reduce__(self) -> tuple[Callable[..., Family], tuple[Any]]:
        return (negative_binomial, (self.theta,)) if self.theta else (family_named, (self.name,))

    @property
    def is_binomial(self) -> bool:
        return self.bounds == (0, 1)

    def errors(self, y: Array, mean: Mean) -> Array:
        """y - mu, with all its digits even where both are all but 1."""
        if mean.complement is None:
            return np.asarray(y - mean.mu)
        return np.asarray(y * mean.complement - (1 - y) * mean.mu)

    def start(self, y: Array, weights: Array | None) -> Array:
        """A first guess at each mean: the response, moved off the bounds."""
        if self.is_binomial:
            trials = 1.0 if weights is None else weights
            return np.asarray((trials * y + 0.5) / (trials + 1))
        return y + 0.1 * self.discrete

    def is_canonical(self, link: Link) -> bool:
        """Whether d mu / d eta is the variance, so that Fisher's scoring is Newton's method."""
        return (
            link.name == self.links[0]
            and link.name in ("identity", "logit", "log")
            and not self.theta
        )

    def keeps_in_range(self, link: Link) -> bool:
        """Whether every eta gives a mean that the family can have."""
        if self.name == "gaussian":
            return True
        return link.limits is not None and link.limits[1] <= self.bounds[1]


def _log_ratio(error: Array, mu: Array) -> Array:
    """log(y / mu), which keeps its digits for y near mu, and is finite for y = 0."""
    return np.asarray(np.log1p((error / mu).clip(-1 + 2.0**-53, np.inf)))


def _binomial_deviance(y: Array, e: Array, m: Mean) -> Array:
    failures = 1 - y
    if not np.dot(y, failures):  # zeros and ones need one logarithm, not two
        return np.asarray(-2 * np.log(y * m.mu + failures * m.one_less))
    return np.asarray(2 * (y * _log_ratio(e, m.mu) + failures * _log_ratio(-e, m.one_less)))


def _gamma_deviance(y: Array, e: Array, m: Mean) -> Array:
    relative = e / m.mu
    return np.asarray(
        2 * (relative - np.where(relative < -0.5, np.log(y / m.mu), np.log1p(relative)))
    )


def _stirling(x: Array | float) -> Array:
    """log(x!) - x log(x) + x, without the cancellation that a large x would bring."""
    large = np.maximum(x, 100)
    series = np.log(2 * math.pi * large) / 2 + (1 - (1 - 2 / (7 * large**2)) / (30 * large**2)) / (
        12 * large
    )
    return np.where(x < 100, special.gammaln(x + 1) - special.xlogy(x, x) + x, series)


def binomial_saturated(successes: Array, trials: Array) -> Array:
    return np.asarray(_stirling(trials) - _stirling(successes) - _stirling(trials - successes))


_GAUSSIAN = Family(
    "gaussian",
    ("identity", "log", "inverse", "sqrt"),
    variance=lambda m: np.ones_like(m.mu),
    deviance=lambda y, e, m: e * e,
    saturated=lambda y, dispersion: np.full_like(y, -np.log(2 * math.pi * dispersion) / 2),
    bounds=(-math.inf, math.inf),
)
_BINOMIAL = Family(
    "binomial",
    ("logit", "probit", "cloglog", "cauchit", "log", "identity"),
    variance=lambda m: m.mu * m.one_less,
    deviance=_binomial_deviance,
    saturated=lambda y, dispersion: np.zeros_like(y),  # of one trial
    bounds=(0.0, 1.0),
    discrete=True,
    estimates_dispersion=False,
)
_POISSON = Family(
    "poisson",
    ("log", "identity", "sqrt", "inverse"),
    variance=lambda m: m.mu,
    deviance=lambda y, e, m: 2 * (y * _log_ratio(e, m.mu) - e),
    saturated=lambda y, dispersion: np.where(is_whole(y), -_stirling(y), -np.inf),
    discrete=True,
    estimates_dispersion=False,
)
_GAMMA = Family(
    "Gamma",
    ("inverse", "log", "identity", "sqrt"),
    variance=lambda m: m.mu * m.mu,
    deviance=_gamma_deviance,
    saturated=lambda y, dispersion: -np.log(y * dispersion) - _stirling(1 / dispersion),
)
_INVERSE_GAUSSIAN = Family(
    "inverse.gaussian",
    ("1/mu^2", "inverse", "log", "identity", "sqrt"),
    variance=lambda m: m.mu**3,
    deviance=lambda y, e, m: (e / m.mu) ** 2 / y,
    saturated=lambda y, dispersion: -(np.log(2 * math.pi * dispersion) + 3 * np.log(y)) / 2,
)
_QUASI = (
    replace(family, name=f"quasi{family.name}", saturated=None, estimates_dispersion=True)
    for family in (_BINOMIAL, _POISSON)
)
FAMILIES = {f.name: f for f in (_GAUSSIAN, _BINOMIAL, _POISSON, _GAMMA, _INVERSE_GAUSSIAN, *_QUASI)}


def negative_binomial(theta: float) -> Family:
    """Counts whose variance is mu + mu² / theta."""

    def deviance(y: Array, e: Array, m: Mean) -> Array:
        return np.asarray(2 * (y * _log_ratio(e, m.mu) - (y + theta) * _log_ratio(e, m.mu + theta)))

    def saturated(y: Array, dispersion: float) -> Array:
        return np.asarray(binomial_saturated(y, y + theta) - np.log1p(y / theta))

    return replace(
        _POISSON,
        name="negative.binomial",
        links=("log", "identity", "sqrt"),
        variance=lambda m: m.mu + m.mu * m.mu / theta,
        deviance=deviance,
        saturated=saturated,
        theta=theta,
    )


def is_whole(counts: Array) -> Array:
    return np.asarray(np.abs(counts - np.rint(counts)) <= 1e-7 * np.maximum(1, counts))


def family_named(name: str) -> Family:
    """In any case, and with `_` for the dot."""
    wanted = name.casefold().replace("_", ".").removesuffix("()")
    for known, family in FAMILIES.items():
        if known.casefold() == wanted:
            return family
    advice = suggestion(name, FAMILIES)
    if wanted.startswith(("neg", "nb")):
        advice = "For the negative binomial, use `lineal.glm_nb`."
    elif wanted in ("logistic", *LINKS) or "(" in wanted:
        advice = 'The link is an argument of its own, as in `family="binomial", link="probit"`.'
    raise LinealError(f"There is no family {quoted(name)}. {advice}")


def link_for(family: Family, name: str | None) -> Link:
    if name is not None and name not in family.links:
        options = joined([f'"{link}"' for link in family.links], word="or")
        raise LinealError(f"The {family.name} family takes the link {options}, not {quoted(name)}.")
    return LINKS[name or family.links[0]]
