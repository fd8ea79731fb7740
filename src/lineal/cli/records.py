"""Results as JSON: every digit, and null for what is not a finite number."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from lineal.api.fit import Fit
from lineal.api.panel_fit import PanelFit, WithinFit
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.linear.goodness import linear_findings
from lineal.inference.tidy import tidy

_RENAMED = {"logLik": "loglik", "AIC": "aic", "BIC": "bic"}
_COLUMNS = (
    {"Df": "df", "Sum Sq": "sumsq", "Mean Sq": "meansq", "Deviance": "deviance"}
    | {"Resid. Df": "df_residual", "Resid. Dev": "residual_deviance"}
    | dict.fromkeys(["F value", "F", "Chisq", "LR Chisq"], "statistic")
    | dict.fromkeys(["Pr(>F)", "Pr(>Chi)", "Pr(>Chisq)", "p-value"], "p_value")
)


def fit_record(fit: Fit, level: float | None, **options: Any) -> dict[str, Any]:
    """With several responses, `responses` holds a record for each. `level` adds intervals."""
    model = fit._model
    if isinstance(model, LinearModel):
        parts = [
            (tidy([found], level), found.measures() | {"df": found.goodness.numdf})
            for found in linear_findings(model)
        ]
    else:
        [measures] = fit.glance().to_dict("records")
        table = fit.tidy(level is not None, level or 0.95, **options)
        parts = [(table, {str(name): value for name, value in measures.items()})]
    records = [
        {
            "response": name,
            "coefficients": table.to_dict("records"),
            **{_RENAMED.get(name, name): value for name, value in measures.items()},
            "n_missing": model.tally.missing,
            "vcov": choose_covariance(model).label or "classical",
        }
        for name, (table, measures) in zip(model.design.response_names, parts, strict=True)
    ]
    record = records[0] if len(records) == 1 else {"responses": records}
    return {"formula": model.design.terms.text, **record, **_particulars(fit)}


def _particulars(fit: Fit) -> dict[str, Any]:
    model, more = fit._model, dict[str, Any]()
    if isinstance(model, GlmModel):
        more = {
            "family": model.family.name,
            "link": model.link.name,
            "dispersion": model.dispersion,
        }
        more |= {"theta": model.family.theta} if model.family.theta else {}
        more["separated_rows"] = model.separation.rows if model.separation else 0
    if isinstance(fit, WithinFit) and fit._model.effects.values:
        more["fixed_effects"] = {name: len(effects) for name, effects in fit.fixef().items()}
    if isinstance(fit, PanelFit) and fit._model.stages is not None:
        more["iv_tests"] = records_of(fit.iv_tests(), "test")
    return more


def records_of(table: pd.DataFrame, label: str = "term") -> list[Any]:
    return list(table.rename(columns=_COLUMNS).reset_index(names=label).to_dict("records"))


def as_json(value: Any) -> str:
    return json.dumps(_plain(value), indent=2, allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
