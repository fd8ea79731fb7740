"""Which columns take part in a rank-deficient fit's dependences.

Adding a dependence to the coefficients changes no fitted value. So the data determines none of
those in it: their estimates only reflect which column happened to come last, and was dropped.
"""

from __future__ import annotations

import numpy as np

from lineal.arrays import Array
from lineal.estimators.model import Model

_SOLVING, _ROUNDING = 1e-10, 1e-12


def dependences(model: Model) -> Array:
    """Each aliased column in terms of the kept ones (rows), with zeros where that is only noise."""
    estimate, p, first = model.estimate, model.design.width, int(model.design.intercept)
    found, aliased = estimate.dependence.copy(), ~estimate.kept
    norms, full = estimate.norms[:p, None], estimate.uncentred_norms[:p]
    # What the rank rule let pass as no residual is no part of the dependence either.
    tolerances = np.broadcast_to(estimate.tolerances, p)[aliased]
    floor = np.where(tolerances < model.spec.tol, 1, 10) * tolerances * full[aliased]
    floor += _SOLVING * (np.abs(found) * norms)[first:].max(axis=0, initial=0)
    floor += _ROUNDING * (np.abs(found) * full[:, None]).max(axis=0, initial=0)
    if first:  # the intercept makes up for the noise in columns far from zero
        noise = np.where(np.abs(found) * norms > floor, 0, found)
        found[0] += estimate.centre[:p] @ noise
    return np.where(np.abs(found) * norms > floor, found, 0)


def unidentified(model: Model) -> Array:
    """For each column, whether it has an estimate that the data does not determine."""
    return np.asarray(dependences(model).any(axis=1))
