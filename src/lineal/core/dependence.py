"""Which columns take part in a rank-deficient fit's dependences.

Adding a dependence to the coefficients changes no fitted value. So the data determines none of
those in it: their estimates only reflect which column happened to come last, and was dropped.
"""

from __future__ import annotations

import numpy as np

from lineal.arrays import Array
from lineal.core.model import Model

_SOLVING, _ROUNDING = 1e-10, 1e-12


def involved(model: Model) -> Array:
    """For each kept column (a row), whether each aliased one depends on it by more than noise."""
    solution, p = model.solution, model.design.width
    sizes, aliased = np.abs(solution.dependence), ~solution.kept
    parts, full = sizes * solution.norms[:p, None], solution.uncentred_norms[:p]
    # What the rank rule let pass as no residual is no part of the dependence either.
    tolerances = np.broadcast_to(model.tolerances, p)[aliased]
    slack = np.where(tolerances < model.request.tol, 1, 10) * tolerances * full[aliased]
    largest = parts[int(model.design.intercept) :].max(axis=0, initial=0)
    rounding = _ROUNDING * (sizes * full[:, None]).max(axis=0, initial=0)
    return np.asarray(parts > slack + _SOLVING * largest + rounding)


def unidentified(model: Model) -> Array:
    """For each column, whether it has an estimate that the data does not determine."""
    return np.asarray(involved(model).any(axis=1))
