"""Which estimator a specification asks for."""

from __future__ import annotations

from lineal.engine.rows import Rows
from lineal.estimators.least_squares.fitting import fit_linear
from lineal.estimators.model import Model
from lineal.estimators.specification import Specification


def fit_model(spec: Specification, rows: Rows) -> Model:
    """Fit the model, and warn of what its user should know."""
    return fit_linear(spec, rows)
