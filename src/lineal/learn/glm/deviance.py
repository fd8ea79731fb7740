"""Deviance: what a glm makes small, as least squares does a sum of squares."""

from __future__ import annotations

import operator
from collections.abc import Iterator

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.estimators.glm.model import GlmBlock, GlmModel
from lineal.estimators.glm.submodels import df_null, null_deviance
from lineal.inference.estimates import f_p_value
from lineal.learn.blocks import Equation, Table, code
from lineal.learn.explanation import Step
from lineal.learn.findings import p_text
from lineal.learn.maths import fraction, number
from lineal.learn.worksheet import Sheet

TITLE = "Deviance: how a glm measures its misses"

_SHARES = {
    "gaussian": "(y − μ)²",
    "binomial": "2y log(y / μ) + 2 (1 − y) log(⟨1 − y⟩/⟨1 − μ⟩)",
    "poisson": "2 (y log(y / μ) − (y − μ))",
    "Gamma": "2 ((y − μ) / μ − log(y / μ))",
    "inverse.gaussian": "(y − μ)² / (μ² y)",
    "negative.binomial": "2y log(y / μ) − 2 (y + θ) log(⟨y + θ⟩/⟨μ + θ⟩)",
}


def obstacle(sheet: Sheet[GlmModel]) -> str | None:
    return "a saved fit holds no rows to add up" if sheet.model.rows is None else None


def _by_row(block: FitBlock) -> Array:
    assert isinstance(block, GlmBlock)
    shares = block.working.deviances * np.isfinite(block.working.eta)
    return np.array([block.working.y, block.fitted[0], shares])


def _total(block: FitBlock) -> float:
    return float(_by_row(block)[2].sum())


def steps(sheet: Sheet[GlmModel]) -> Iterator[Step]:
    model, family = sheet.model, sheet.model.family
    rows = sheet.rows(_by_row, score=lambda block: _by_row(block)[2])
    yield Step(
        "Each row's share",
        rows.values[:, 2],
        "A perfect fit would give each row a mean $μ$ equal to its response $y$. A row's deviance "
        "$d$ is twice the log-likelihood that it loses against that. It is 0 for a hit, and grows "
        "with the surprise." + " Take $0 log(0)$ to be 0." * family.discrete,
        Equation("d" + " / w" * model.is_weighted, _SHARES[family.name.removeprefix("quasi")]),
        "These rows are missed worst. `residuals()` gives $√⟨d⟩$, with the sign of $y − μ$.",
        Table(
            ["row", "$y$", "$μ$", "$d$"],
            zip(map(code, rows.labels.tolist()), *rows.values.T, strict=True),
        ),
    )
    total, null = model.fold(_total, operator.add), null_deviance(model)
    yield Step(
        "Add them up",
        total,
        "No other coefficients give a smaller total.",
        Equation("D", "Σ d", total),
    ).compared("`deviance()`", model.estimate.deviance, model.estimate.deviance or 1)
    df, gain = df_null(model) - model.df_residual, null - total
    if not df or not model.dispersion > 0 or not np.isfinite(gain):
        return
    if family.estimates_dispersion:
        f = gain / df / model.dispersion
        p = float(f_p_value(f, df, model.df_residual))
        test = (
            "For each coefficient, and in units of the dispersion, that is "
            f"$F = {fraction(gain / df, model.dispersion)} = {number(f, 4)}$"
        )
    else:
        p = float(special.chdtrc(df, max(gain, 0)))
        test = (
            f"If the predictors were useless, the fall would be a chi-square draw with mean {df:,}"
        )
    yield Step(
        "What the predictors gain",
        gain,
        f"With no predictors the deviance is {number(null)}, the null deviance $D_0$.",
        Equation("D_0 − D", f"{number(null)} − {number(total)}", gain),
        f"{test}, so {p_text(p)}. `anova()` shares out the fall among the terms.",
    )
