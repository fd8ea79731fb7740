"""The weighted least-squares problem that stands in for a glm near some linear predictor.

A row's *working residual* is (y - mu) / mu', its error on the link's scale. Its *working weight*
is its prior weight times mu'² / variance. Regressing the one with the other gives the next step.
"""

from __future__ import annotations

import math

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.estimators.glm.families import Family
from lineal.estimators.links import Link


class Working:
    """A value for each row, computed when first asked for. Rows of weight zero add nothing."""

    def __init__(
        self, family: Family, link: Link, y: Array, eta: Array, prior: Array | None
    ) -> None:
        self.family, self.link, self.y, self.eta, self.prior = family, link, y, eta, prior
        self.mean = link.inverse(eta)
        self.errors = family.errors(y, self.mean)
        self._is_plain = prior is None and family.is_canonical(link)  # the weight is then mu'

    @cached_property
    def variance(self) -> Array:
        canonical = self.family.is_canonical(self.link)
        return self.mean.slope if canonical else self.family.variance(self.mean)

    @cached_property
    def _precision(self) -> Array:
        """One over the standard deviation, but for the dispersion."""
        return self._weighted(np.sqrt((1 if self.prior is None else self.prior) / self.variance))

    @cached_property
    def root_weights(self) -> Array:
        """The roots of the working weights, with the sign of mu'."""
        if self._is_plain:
            return np.sqrt(self.mean.slope)
        return self._weighted(self.mean.slope * self._precision)

    @property
    def pearson(self) -> Array:
        """The working residuals times `root_weights`."""
        if self._is_plain:
            return np.asarray(self.errors / self.root_weights)
        return self._weighted(self.errors * self._precision)

    @property
    def scores(self) -> Array:
        """The log-likelihood's derivative by eta: the working residuals times their weights."""
        if self._is_plain:
            return self.errors
        return np.asarray(self.root_weights * self.pearson)

    @property
    def deviances(self) -> Array:
        each = self.family.deviance(self.y, self.errors, self.mean)
        return each if self.prior is None else self._weighted(each * self.prior)

    @property
    def deviance(self) -> float:
        """Infinite if some mean is one that the family cannot have."""
        if not self.family.keeps_in_range(self.link) or self.link.name == "sqrt":
            low, high = self.family.bounds
            inside = (self.mean.mu > low) & (self.mean.mu < high)
            if self.link.name == "sqrt":
                inside &= self.eta > 0
            if not (inside if self.prior is None else inside | (self.prior == 0)).all():
                return math.inf
        total = float(self.deviances.sum())
        return math.inf if math.isnan(total) else total

    @cached_property
    def _weightless(self) -> Array | None:
        return None if self.prior is None or self.prior.all() else self.prior == 0

    def _weighted(self, values: Array) -> Array:
        """A row of weight zero may have a mean out of range, and so NaN."""
        if self._weightless is not None:
            values[self._weightless] = 0
        return values
