"""A fit's methods for simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from lineal.api.base import FitBase
from lineal.errors import warn
from lineal.rng import Rng, as_rng

if TYPE_CHECKING:
    from lineal.present.bootstrap import Bootstrap


class Simulation(FitBase):
    def simulate(self, nsim: int = 1, seed: int | Rng | None = None) -> pd.DataFrame:
        """`nsim` new responses, fitted + N(0, sigma² / weight): those that R draws from `seed`.

        >>> fit.simulate(2, seed=1).iloc[0].round().to_dict()
        {'sim_1': 145.0, 'sim_2': 188.0}
        """
        from lineal.inference.simulation import simulate

        return simulate(self._model, nsim, as_rng(seed))

    def bootstrap(
        self, n: int = 999, seed: int | Rng | None = None, kind: str = "cases"
    ) -> Bootstrap:
        """The coefficients of `n` resampled fits (Davison and Hinkley, 1997, chapter 6).

        "cases" draws whole rows. "residuals" keeps the predictors and draws from the residuals
        e / sqrt(1 - h). "wild" gives each row its own such residual, with a random sign.
        The result has `replicates`, `bias`, `std_error` and `confint(level, type)`.

        >>> fit.bootstrap(999, seed=1).std_error.round(1).to_dict()
        {'(Intercept)': 113.7, 'dens': 2.8}
        """
        from lineal.inference.linear.bootstrap import bootstrap
        from lineal.present.bootstrap import Bootstrap

        errors = self._model.spec.errors
        if errors and (errors.clusters or errors.vcov == "NW" or kind == "residuals"):
            warn("`bootstrap` draws single rows independently, and ignores this fit's own errors.")
        return Bootstrap(
            bootstrap(self._linear("bootstrap"), n, as_rng(seed), kind), self._model.design.names
        )
