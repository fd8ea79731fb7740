"""Results as JSON: every digit, and null for what is not a finite number."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from lineal.inference.linear.goodness import LinearFindings, measures_of_fit
from lineal.inference.tidy import tidy

_RENAMED = {"logLik": "loglik", "AIC": "aic", "BIC": "bic"}


def fit_record(responses: list[LinearFindings], level: float | None) -> dict[str, Any]:
    """With several responses, `responses` holds a record for each. `level` adds intervals."""
    formula = responses[0].model.design.terms.text
    if len(responses) == 1:
        return {"formula": formula, **_response_record(responses[0], level)}
    return {
        "formula": formula,
        "responses": [_response_record(found, level) for found in responses],
    }


def _response_record(found: LinearFindings, level: float | None) -> dict[str, Any]:
    measures = {_RENAMED.get(name, name): v for name, v in measures_of_fit(found).items()}
    return {
        "response": found.model.design.response_names[found.response],
        "coefficients": tidy([found], level).to_dict("records"),
        **measures,
        "df": found.goodness.numdf,
        "n_missing": found.model.tally.missing,
        "vcov": found.covariance.label or "classical",
    }


def anova_records(table: pd.DataFrame) -> list[Any]:
    names = {"Df": "df", "Sum Sq": "sumsq", "Mean Sq": "meansq", "F value": "statistic"}
    renamed = table.rename(columns=names | {"F": "statistic", "Pr(>F)": "p_value"})
    return list(renamed.reset_index(names="term").to_dict("records"))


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
