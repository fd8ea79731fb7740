"""New responses drawn from the fitted model."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.labels import float_table
from lineal.errors import LinealError, whole_number
from lineal.estimators.model import Model
from lineal.inference.by_row import plan_rows, require_room
from lineal.rng import Rng


def simulate(model: Model, nsim: int, rng: Rng) -> pd.DataFrame:
    """fitted + sigma z / sqrt(weight), drawn column by column. Weight zero gives NaN."""
    nsim = whole_number("nsim", nsim, 1)
    model.require_one_response("`simulate`")
    if not model.df_residual:
        raise LinealError("`simulate` needs an estimate of sigma, but the fit has no residual df.")
    require_room(model.tally.complete, nsim, "Draw fewer at a time, passing one `Rng` as `seed`.")
    rows = plan_rows(model, _mean_and_root_weight, ["mean", "root weight"]).table()
    mean, root_weight = rows.to_numpy().T
    drawn = root_weight != 0  # R draws for an excluded row, but not for an infinite variance
    draws = rng.rnorm(nsim * int(np.count_nonzero(drawn))).reshape(nsim, -1)
    if not drawn.all():
        draws, few = np.full((nsim, len(mean)), np.nan), draws
        draws[:, drawn] = few
    draws *= model.sigma / np.where(drawn, root_weight, np.nan)
    draws += mean
    return float_table(draws, rows.index, [f"sim_{j + 1}" for j in range(nsim)])


def _mean_and_root_weight(block: FitBlock) -> Array:
    values = np.empty((2, len(block)))
    values[0] = block.fitted[0]
    values[1] = 1 if block.frame.weights is None else np.sqrt(block.frame.weights)
    return values
