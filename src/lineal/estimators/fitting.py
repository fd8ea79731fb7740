"""Which estimator a specification asks for."""

from __future__ import annotations

from typing import Any

from lineal.data.rereading import rereading
from lineal.engine.caller import caller_variables
from lineal.engine.rows import Rows
from lineal.estimators.least_squares.fitting import fit_linear
from lineal.estimators.model import Model
from lineal.estimators.specification import Specification, open_rows


def fit_to(spec: Specification, data: Any) -> Model:
    """Without `data`, the formula's names are the variables of whoever called lineal."""
    caller = caller_variables() if data is None else None
    return rereading(lambda rows: fit_model(spec, open_rows(spec, rows, caller)), data)


def fit_model(spec: Specification, rows: Rows) -> Model:
    """Fit the model, and warn of what its user should know."""
    if rows.recipe.terms.has_bar:
        from lineal.estimators.panel.fitting import fit_panel

        return fit_panel(spec, rows)
    if spec.function == "glm_nb":
        from lineal.estimators.glm.negative_binomial import fit_negative_binomial

        return fit_negative_binomial(spec, rows)
    if spec.family is not None:
        from lineal.estimators.glm.fitting import fit_glm

        return fit_glm(spec, rows)
    model = fit_linear(spec, rows)
    if spec.errors is not None:
        model.require_one_response("A robust covariance")
    return model
