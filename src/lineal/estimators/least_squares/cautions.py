"""The warnings that come with a least-squares fit."""

from __future__ import annotations

import numpy as np

from lineal.errors import quoted, warn
from lineal.estimators.cautions import warn_about_columns
from lineal.estimators.least_squares.model import LinearModel


def warn_about(model: LinearModel) -> None:
    warn_about_columns(model)
    solution = model.solution
    if model.df_residual and 0 in solution.residual_norm.tolist():
        for j in np.flatnonzero(solution.residual_norm == 0):
            name = quoted(model.design.response_names[j])
            if solution.explained_norm[j]:
                warn(f"{name} is fitted perfectly, up to rounding, so there are no t or p values.")
            else:
                warn(f"The response {name} is constant, so R-squared and the p-values are NaN.")
