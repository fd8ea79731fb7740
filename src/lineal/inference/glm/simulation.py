"""New responses drawn from a glm, each as the quantile of one uniform number.

That is also how R draws counts whose means are small, so those are R's own.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import stats

from lineal.arrays import Array
from lineal.data.columns import Matrix
from lineal.engine.blocks import FitBlock
from lineal.engine.labels import float_table
from lineal.errors import LinealError, whole_number
from lineal.estimators.glm.families import is_whole
from lineal.estimators.glm.model import GlmModel
from lineal.inference import simulation
from lineal.inference.by_row import plan_rows, require_room
from lineal.rng import Rng


def simulate(model: GlmModel, nsim: int, rng: Rng) -> pd.DataFrame:
    family = model.family
    if family.name == "gaussian":
        return simulation.simulate(model, nsim, rng)
    if family.saturated is None:
        raise LinealError(
            f"The {family.name} family gives a mean and a variance, but no distribution to draw "
            f'from. Use `update(family="{family.name.removeprefix("quasi")}")`, or `lineal.glm_nb`.'
        )
    if model.is_perfect:
        raise LinealError("`simulate` needs a dispersion, but the fit leaves no residuals.")
    nsim = whole_number("nsim", nsim, 1)
    require_room(model.tally.complete, nsim, "Draw fewer at a time, passing one `Rng` as `seed`.")
    rows = plan_rows(model, _parameters, ["mean", "weight", "trials"]).table()
    mean, weight, trials = rows.to_numpy().T
    low, high = family.bounds
    is_open = (mean > low) & (mean < high) & ((trials > 0) | (not family.is_binomial))
    uniforms = np.full((nsim, len(mean)), 0.5)  # as in R, a certain outcome uses up no number
    uniforms[:, is_open] = rng.runif(nsim * int(is_open.sum())).reshape(nsim, -1)
    with np.errstate(all="ignore"):
        draws = _quantiles(model, uniforms, mean, weight, trials)
    table = float_table(draws, rows.index, [f"sim_{j + 1}" for j in range(nsim)])
    if model.outcomes is None or len(model.outcomes.names) > 2 or (trials > 1).any():
        return table
    levels = pd.Index(model.outcomes.names)
    codes = np.nan_to_num(draws, nan=-1).astype(int)
    columns = (pd.Categorical.from_codes(each, levels) for each in codes)
    return pd.DataFrame(dict(zip(table.columns, columns, strict=True)), rows.index)


def _parameters(block: FitBlock) -> Array:
    """For `cbind(successes, failures)` the weight is 1, so that the draws stay counts."""
    values, response = np.ones((3, len(block))), block.frame.values[0]
    values[0] = block.fitted[0]
    if isinstance(response, Matrix) and len(response.values) == 2:
        values[2] = response.values.sum(axis=0)
    elif block.frame.weights is not None:
        values[1:] = block.frame.weights
    return values


def _quantiles(model: GlmModel, u: Array, mean: Array, weight: Array, trials: Array) -> Array:
    family, dispersion = model.family, model.dispersion / weight
    if family.is_binomial:
        if not is_whole(np.nan_to_num(trials)).all():
            raise LinealError("`simulate` needs weights that are whole numbers of trials.")
        trials = np.rint(trials)
        rarer = stats.binom.ppf(u, trials, np.minimum(mean, 1 - mean))
        return np.asarray(np.where(mean > 0.5, trials - rarer, rarer) / weight)
    if family.theta:
        return np.asarray(stats.nbinom.ppf(u, family.theta, family.theta / (family.theta + mean)))
    if family.discrete:
        return np.asarray(stats.poisson.ppf(u, mean))
    if family.name == "Gamma":
        return np.asarray(stats.gamma.ppf(u, 1 / dispersion, scale=mean * dispersion))
    return np.asarray(stats.invgauss.ppf(u, mean * dispersion, scale=1 / dispersion))
