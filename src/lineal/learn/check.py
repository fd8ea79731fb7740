"""`check`: the evidence against a fit, in plain words and with what to try next."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from lineal.errors import counted, joined
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.model import Model
from lineal.formula.tree import Name
from lineal.inference.linear.goodness import goodness
from lineal.learn.advice import other_family, with_cures
from lineal.learn.blocks import Block, code
from lineal.learn.checking.cures import find_cures
from lineal.learn.checking.evidence import PATTERNS, Evidence
from lineal.learn.checking.masking import examine
from lineal.learn.checking.survey import Watched
from lineal.learn.checking.terms import centred_r_squared, inflated_terms
from lineal.learn.findings import FAULTS, Checkup, Finding
from lineal.learn.maths import number
from lineal.learn.movers import movers
from lineal.learn.residual_findings import Wording

_FEW_DF = 8
_RESIDUAL_FAULTS = {k: FAULTS[k] for k in (*PATTERNS, "outlier", "influence", "autocorrelation")}


def check(model: LinearModel) -> Checkup:
    model.require_one_response("`check`")
    findings, notes, sought = [], [], {}
    watched, evidence = Watched(model), None
    moving: list[Block] = []
    with np.errstate(all="ignore"):
        if model.is_perfect or not model.df_residual:
            findings.append(perfect(model))
        elif model.rows is None:
            notes.append("A saved fit holds no rows, so its residuals could not be checked.")
        else:
            evidence = examine(watched)
            findings += Wording(watched, evidence).findings()
            moving = movers(model, evidence.movers, evidence.masked)
            sought = dict(_RESIDUAL_FAULTS)
            notes += _limits(watched)
        findings += _overlaps(model)
        if not model.design.intercept and model.rank and model.solution.norms[-1]:
            finding, misleading = _uncentred(model)
            findings += [finding] * misleading
            notes += [finding.account] * (not misleading)
        kinds = {finding.kind for finding in findings}
        if evidence:
            cures = find_cures(watched, evidence, kinds)
            findings = list(with_cures(findings, cures))
            _suggest_family(model, evidence, findings, notes)
    if kinds.intersection(_RESIDUAL_FAULTS):
        sought.clear()
        notes.append("One fault can hide or mimic another, so check again after each change.")
    if len(model.design.spans) > 1 and model.design.intercept:
        sought["collinearity"] = "collinearity"
    passed = [words for kind, words in sought.items() if kind not in kinds]
    return Checkup(model.design.terms.text, findings, passed, notes, moving)


def _suggest_family(
    model: LinearModel, evidence: Evidence, findings: list[Finding], notes: list[str]
) -> None:
    """The pointer to `glm` joins the last pattern's advice or, failing that, the notes."""
    response = model.design.terms.variables[0]
    if not (isinstance(response, Name) or evidence.response.is_binary):
        return
    patterns = [i for i, finding in enumerate(findings) if finding.kind in PATTERNS]
    words = other_family(response.text, evidence.response, bool(patterns))
    if words and patterns:
        last = findings[patterns[-1]]
        findings[patterns[-1]] = replace(last, advice=f"{last.advice} {words}")
    elif words:
        notes.append(words)


def _limits(watched: Watched) -> list[str]:
    notes, df = [], watched.model.df_residual
    if df < _FEW_DF:
        notes.append(
            f"With only {counted(df, 'residual degree')} of freedom, a fault must be gross to show."
        )
    if len(watched.all_columns) > len(watched.columns):
        notes.append(
            f"Patterns were sought along the fitted values and the first {len(watched.columns)} "
            f"of the {len(watched.all_columns):,} numeric predictors."
        )
    return notes


def perfect(model: Model) -> Finding:
    if model.df_residual:
        account = "The response is constant, or an exact combination of the columns."
        advice = "See whether a predictor was computed from the response."
    else:
        account = (
            f"With as many coefficients as rows ({model.n:,}), it would fit any numbers at all."
        )
        advice = "Use fewer terms, or more rows."
    account += " There are no residuals to judge it by, and its standard errors mean nothing."
    return Finding("perfect-fit", "The fit passes through every point", account, advice)


def aliasing(model: Model) -> Finding:
    aliased = np.flatnonzero(model.aliased)
    names = joined([code(model.design.names[j]) for j in aliased[:5]], total=len(aliased))
    return Finding(
        "collinearity",
        "Some columns add nothing",
        f"The other columns determine {names} exactly, so the data cannot tell their "
        "effects apart. The fitted values are sound, but the coefficients that were kept "
        "stand in for those that were not.",
        "`alias()` shows the dependence. Drop a term, or merge levels that have no rows.",
        evidence={"aliased": len(aliased)},
    )


def _overlaps(model: LinearModel) -> list[Finding]:
    if model.aliased.any():
        return [aliasing(model)]
    inflated = inflated_terms(model)
    if not inflated:
        return []
    label, worst = next(iter(inflated.items()))
    return [
        Finding(
            "collinearity",
            "Some predictors are hard to tell apart",
            f"The other terms can nearly reproduce {joined(list(map(code, inflated)))}. The "
            f"standard error of {code(label)} is {number(math.sqrt(worst), 3)} times what it would "
            f"be without the overlap (variance inflation {number(worst, 3)}). Predictions for rows "
            "like these do not suffer, but single coefficients are unstable.",
            "Keep one of them or combine them, or test them together with `linear_hypothesis()`. "
            "`vif()` has all the figures.",
            evidence=inflated,
        )
    ]


def _uncentred(model: LinearModel) -> tuple[Finding, bool]:
    """And whether it is a trap: a factor's levels take the intercept's place, and R² jumps."""
    reported = goodness(model).r_squared
    centred = math.nan if model.rows is None else centred_r_squared(model)
    account = (
        f"With no intercept, the $R²$ of {reported:.4f} is uncentred: it compares the fit with "
        "predicting zero, not with predicting the mean. So does the F test."
    )
    if not math.isnan(centred):
        account += f" The centred $R²$ is {centred:.4f}."
    finding = Finding(
        "uncentred-r-squared",
        "R² is measured from zero",
        account,
        "Put the intercept back. That changes no fitted value, and gives the usual $R²$.",
        evidence={"uncentred": reported, "centred": centred},
    )
    spanned = any(term.factors and not term.numerics for term in model.design.layout.by_term)
    return finding, spanned and not reported - centred < 0.05
