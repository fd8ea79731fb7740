"""Whether instruments are strong, needed and consistent with each other."""

from __future__ import annotations

import math
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lineal.engine.labels import labels
from lineal.errors import LinealError, listed, quoted
from lineal.estimators.panel.auxiliary import auxiliary_model
from lineal.estimators.panel.model import PanelModel
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.covariance.factored import Covariance
from lineal.inference.estimates import f_p_value
from lineal.inference.term_tests import picking, wald_statistic

WEAK = 10  # Staiger and Stock's (1997) rule of thumb for a first stage's F


def endogenous_names(model: PanelModel) -> list[str]:
    return list(compress(model.design.names, model.stages.is_endogenous)) if model.stages else []


def iv_tests(model: PanelModel, *errors: Any) -> pd.DataFrame:
    """AER's table. Under robust `errors` the F tests are Wald's; Sargan's is always classical."""
    stages, names = model.stages, endogenous_names(model)
    if stages is None or not names:
        raise LinealError("This fit has no instrumented regressor. Write `y ~ w | x ~ z` for one.")
    rows = model.kept_tests if all(x is None for x in errors) else {}
    if not rows:
        firsts = map(stages.first_stage, np.flatnonzero(stages.is_endogenous).tolist())
        tests = [_f_test(model, each, errors) for each in (*firsts, stages.wu_hausman())]
        spare = stages.excluded - len(names)
        statistic = model.n * stages.sargan() if spare and not model.is_perfect else math.nan
        tests.append((spare, math.nan, statistic, float(special.chdtrc(spare, statistic))))
        weak = ["Weak instruments" + f" ({name})" * (len(names) > 1) for name in names]
        rows.update(zip([*weak, "Wu-Hausman", "Sargan"], np.array(tests), strict=True))
    headings = labels(("df1", "df2", "statistic", "p-value"))
    return pd.DataFrame(np.array(list(rows.values())), labels(list(rows)), headings)


def _f_test(model: PanelModel, regression: Any, errors: tuple[Any, ...]) -> tuple[float, ...]:
    covariance = choose_covariance(auxiliary_model(model, regression), *errors)
    f = wald_f(covariance, q := len(regression.tested))
    return q, covariance.df, f, float(f_p_value(f, q, covariance.df))


def wald_f(covariance: Covariance, q: int) -> float:
    """b'V⁻¹b / q for the last q kept coefficients; NaN if V is singular."""
    model = covariance.model
    tested = np.flatnonzero(model.estimate.kept)[model.rank - q :].tolist()
    return wald_statistic(covariance, picking(model, tested), q) / q if q else math.nan


def weakness(model: PanelModel, tests: pd.DataFrame) -> str | None:
    """In words, if the instruments are weak, or cannot tell the regressors apart."""
    stages, names = model.stages, endogenous_names(model)
    assert stages is not None
    strengths = tests["statistic"].to_numpy()[: len(names)]
    effect = "Estimates lean towards least squares, and their intervals are too narrow."
    if weak := list(compress(names, strengths < WEAK)):
        least = np.nanmin(strengths)
        return (
            f"The instruments of {listed(weak)} are weak: F = {least:.3g}, under {WEAK}. {effect}"
        )
    for name, j in zip(names, np.flatnonzero(stages.is_endogenous).tolist(), strict=True):
        found = stages.conditional_first_stage(j)
        df = model.n - model.effects.rank - int(found.found.kept.sum())
        f = found.explained / (stages.excluded - len(names) + 1) * df / (found.rss or math.nan)
        if len(names) > 1 and f < WEAK:
            return (
                f"The instruments are weak: they can hardly tell {quoted(name)} from "
                f"{listed(x for x in names if x != name)} (conditional F = {f:.3g}). {effect}"
            )
    return None
