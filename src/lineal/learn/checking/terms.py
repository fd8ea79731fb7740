"""What can be said against a model's terms, whatever its residuals look like."""

from __future__ import annotations

from collections import Counter
from operator import attrgetter

import numpy as np

from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.estimates import f_p_value
from lineal.inference.linear.collinearity import vif
from lineal.inference.moments import moments

_LEAST_INFLATION = 10


def inflated_terms(model: LinearModel) -> dict[str, float]:
    """The terms whose variance the others inflate tenfold, beyond what chance would; worst first.

    A term that shares a variable with another, as x does with x² or x:g, overlaps with it by
    construction. That harms no prediction and no test of the higher term, so it is passed over.
    """
    design = model.design
    if len(design.spans) < 2 or not design.intercept or model.rank < design.width:
        return {}
    if not design.codings:  # a bound that clears most fits at once
        own = np.hypot.reduce(model.solution.root[1:], axis=1) * model.solution.norms[1:-1]
        if own.max() ** 2 <= _LEAST_INFLATION:
            return {}
    inputs = [
        {name.name for v in term for name in design.terms.variables[v].names}
        for term in design.terms.terms
    ]
    uses = Counter(name for names in inputs for name in names)
    widths = np.array([len(span) for span in design.spans])
    factors = vif(model).to_numpy().reshape(len(widths), -1)[:, 0] ** (1 / widths)
    others = model.rank - 1 - widths
    left = model.n - 1 - others
    chance = f_p_value((factors - 1) * left / others, others, left) * len(widths)
    return {
        design.terms.labels[t]: float(factors[t])
        for t in np.argsort(-factors)
        if factors[t] > _LEAST_INFLATION and chance[t] < 1e-3
        if all(uses[name] == 1 for name in inputs[t])
    }


def centred_r_squared(model: LinearModel) -> float:
    """R² about the mean, for a fit without an intercept; NaN if the response is constant."""
    [spread] = moments(model, attrgetter("responses"), 1).spread
    if spread <= 1e-15 * model.solution.norms[-1]:
        return np.nan
    return float(1 - (model.solution.residual_norm[0] / spread) ** 2)
