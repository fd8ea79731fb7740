"""A fit's printed forms."""

from __future__ import annotations

from types import SimpleNamespace

import pandas as pd

from lineal.core.labels import labels
from lineal.inference import estimates
from lineal.inference.covariance import classical
from lineal.model.base import FitBase


class Summaries(FitBase):
    def summary(self) -> SimpleNamespace:
        model = self._model
        table = estimates.coefficient_table(classical(model))
        columns = labels(("Estimate", "Std. Error", "t value", "Pr(>|t|)"))
        frame = pd.DataFrame(table.T, labels(model.design.names), columns, copy=False)
        good = estimates.goodness(model)
        return SimpleNamespace(
            coefficients=frame if model.rank == len(frame) else frame[model.solution.kept],
            sigma=model.sigma,
            r_squared=good.r_squared,
            adj_r_squared=good.adj_r_squared,
            fstatistic=pd.Series(good[2:], ["value", "numdf", "dendf"]),
        )
