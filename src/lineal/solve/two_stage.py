"""Two-stage least squares and its tests, from one triangular factor of all the columns.

The factor's few rows have the same cross-products as the data's many, so every regression among
the columns can be run on them as the textbook writes it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from lineal.arrays import Array
from lineal.caching import cached_property


class Regression(NamedTuple):
    """Aliased columns have zeros in `coef` and `root`."""

    coef: Array
    root: Array  # root @ root.T inverts the columns' cross-products
    kept: Array
    basis: Array  # orthonormal, with a column for each kept one


def regress(columns: Array, response: Array, least: Array) -> Regression:
    """From left to right, a column is aliased if its residual is no longer than `least`."""
    kept = np.ones(columns.shape[1], dtype=bool)
    while True:
        places = np.flatnonzero(kept)
        basis, triangle = np.linalg.qr(columns[:, kept])
        lengths = np.zeros(len(places))
        lengths[: len(triangle)] = np.abs(triangle.diagonal())
        if not len(short := places[lengths <= least[kept]]):
            break
        kept[short[0]] = False
    root = np.zeros((len(kept), len(places)))
    root[kept] = linalg.solve_triangular(triangle, np.eye(len(places)))
    return Regression(root @ (basis.T @ response), root, kept, basis)


class Auxiliary(NamedTuple):
    """A regression whose `tested` coefficients are zero under some hypothesis. Its columns and its
    response are mixtures of the factor's columns, the last of which is the fit's response.
    """

    columns: Array
    response: Array
    found: Regression
    tested: Array
    explained: float  # by the tested columns, which stand last
    rss: float


@dataclass(frozen=True, eq=False)
class TwoStage:
    """`regressors` and `instruments` are places among the factor's columns. The exogenous columns
    are in both, and lead the instruments.
    """

    factor: Array
    least: Array  # by column: a shorter residual is aliased
    regressors: Array
    instruments: Array

    def _regress(self, mixtures: Array, response: Array) -> Regression:
        least = np.abs(mixtures.T) @ self.least
        return regress(self.factor @ mixtures, self.factor @ response, least)

    def _pick(self, places: Array | int) -> Array:
        return np.eye(self.factor.shape[1])[:, places]

    @cached_property
    def first(self) -> Regression:
        """Every regressor on the instruments."""
        return self._regress(self._pick(self.instruments), self._pick(self.regressors))

    @cached_property
    def ordinary(self) -> Regression:
        """The response on the regressors as they are, which shows the aliased ones."""
        return self._regress(self._pick(self.regressors), self._pick(-1))

    @cached_property
    def is_endogenous(self) -> Array:
        """For each regressor: whether it is kept, and the instruments do not simply contain it."""
        columns, basis = self.factor[:, self.regressors], self.first.basis
        left = np.linalg.norm(columns - basis @ (basis.T @ columns), axis=0)
        return np.asarray(self.ordinary.kept & (left > self.least[self.regressors]))

    @cached_property
    def fitted_regressors(self) -> Array:
        """As mixtures of the factor's columns."""
        projected = self._pick(self.instruments) @ self.first.coef
        mixtures = np.where(self.is_endogenous, projected, self._pick(self.regressors))
        return np.asarray(mixtures * self.ordinary.kept)

    @cached_property
    def second(self) -> Regression:
        """The response on the fitted regressors. If it keeps fewer than `ordinary` does, the
        instruments do not identify the model.
        """
        columns = self.factor @ self.fitted_regressors
        return regress(columns, self.factor[:, -1], self.least[self.regressors])

    @cached_property
    def residual(self) -> Array:
        """As a mixture: the response less the *observed* regressors times the coefficients."""
        return np.asarray(self._pick(-1) - self._pick(self.regressors) @ self.second.coef)

    @property
    def rss(self) -> float:
        return float(np.sum((self.factor @ self.residual) ** 2))

    @property
    def excluded(self) -> int:
        """The number of instruments that add something to the exogenous regressors."""
        return int(self.first.kept.sum() - (self.ordinary.kept & ~self.is_endogenous).sum())

    def _auxiliary(self, controls: Array, added: Array, response: Array) -> Auxiliary:
        columns = np.hstack([controls, added])
        found, values = self._regress(columns, response), self.factor @ response
        tested = controls.shape[1] + np.flatnonzero(found.kept[controls.shape[1] :])
        shares = found.basis.T @ values
        explained = float(np.sum(shares[len(shares) - len(tested) :] ** 2))
        rss = float(np.sum((values - found.basis @ shares) ** 2))
        return Auxiliary(columns, response, found, tested, explained, rss)

    def _on_instruments(self, response: Array) -> Auxiliary:
        exogenous = self.regressors[self.ordinary.kept & ~self.is_endogenous]
        excluded = self.instruments[~np.isin(self.instruments, exogenous)]
        return self._auxiliary(self._pick(exogenous), self._pick(excluded), response)

    def first_stage(self, j: int) -> Auxiliary:
        """Do the excluded instruments predict regressor j?"""
        return self._on_instruments(self._pick(self.regressors[j]))

    def conditional_first_stage(self, j: int) -> Auxiliary:
        """Do they predict what the other regressors leave of it? (Sanderson and Windmeijer, 2016)

        One instrument is spent on each other endogenous regressor, so fewer are being tested.
        """
        others = np.arange(len(self.regressors)) != j
        own = self._pick(self.regressors[j])
        coef = self._regress(self.fitted_regressors[:, others], own).coef
        return self._on_instruments(own - self._pick(self.regressors[others]) @ coef)

    def wu_hausman(self) -> Auxiliary:
        """Do the fitted regressors add to the observed ones? If not, least squares will do."""
        observed = self._pick(self.regressors[self.ordinary.kept])
        fitted = self.fitted_regressors[:, self.is_endogenous]
        return self._auxiliary(observed, fitted, self._pick(-1))

    def sargan(self) -> float:
        """The share of the residuals that the instruments explain; n times it is chi-squared."""
        residual = self.factor @ self.residual
        return float(np.sum((self.first.basis.T @ residual) ** 2) / np.sum(residual**2))
