"""A fit's methods for simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from lineal.model.base import FitBase

if TYPE_CHECKING:
    from lineal.rng import Rng


class Simulation(FitBase):
    def simulate(self, nsim: int = 1, seed: int | Rng | None = None) -> pd.DataFrame:
        """`nsim` new responses, fitted + N(0, sigma² / weight): those that R draws from `seed`.

        >>> fit.simulate(2, seed=1).iloc[0].round().to_dict()
        {'sim_1': 145.0, 'sim_2': 188.0}
        """
        from lineal.inference.simulation import simulate
        from lineal.rng import as_rng

        return simulate(self._model, nsim, as_rng(seed))
