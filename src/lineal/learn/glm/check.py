"""`check` for a glm: the evidence in plain words, with the cures that worked."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lineal.errors import joined
from lineal.estimators.glm.cautions import separated_terms
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.submodels import unwarned
from lineal.estimators.least_squares.fitting import fit_quietly
from lineal.estimators.links import IDENTITY
from lineal.inference.estimates import information_criterion
from lineal.learn import check as linear
from lineal.learn.blocks import code
from lineal.learn.checking.evidence import Standouts
from lineal.learn.checking.trials import without
from lineal.learn.findings import FAULTS, Checkup, Finding, p_text, rows_named
from lineal.learn.glm.cures import Trials, Tried, gather_if_possible
from lineal.learn.glm.evidence import Curve, Dispersion, Evidence, Zeros
from lineal.learn.maths import number
from lineal.learn.movers import movers

_FEW = 3  # wild rows that are set aside before the patterns are judged


def check(model: GlmModel) -> Checkup:
    with unwarned():
        if model.family.name == "gaussian" and model.link is IDENTITY and model.rows is not None:
            return linear.check(fit_quietly(replace(model.spec, family=None), model.rows))
        return _check(model)


def _check(model: GlmModel) -> Checkup:
    evidence = gather_if_possible(model)
    trials = Trials(model, evidence)
    findings, notes, moving = [], [], []
    sought = {"separation"} if model.family.discrete and model.link.limits else set()
    if model.separation:
        findings.append(_separation(model, trials))
    elif model.is_perfect or not model.df_residual:
        findings.append(linear.perfect(model))
    if model.rows is None:
        notes.append("A saved fit holds no rows, so its residuals could not be checked.")
    if evidence:
        sought |= evidence.sought
        findings += _rows(model, evidence)
        moving = movers(model, evidence.movers)
        # One wild row can pass for any of the patterns.
        wild = np.append(evidence.influential.positions, evidence.outliers.positions)
        has_pattern = evidence.curve or evidence.dispersion or evidence.zeros
        rest = without(model, wild) if has_pattern and 0 < len(wild) <= _FEW else None
        if rest and (others := gather_if_possible(rest)):
            evidence = replace(
                evidence,
                curve=others.curve and evidence.curve,
                dispersion=others.dispersion and evidence.dispersion,
                zeros=others.zeros and evidence.zeros,
            )
        findings += _patterns(model, evidence, trials)
        if model.is_weighted and model.family.name == "poisson":
            notes.append(
                "With weights, a row may be a rate or many rows, so overdispersion was not judged. "
                'If they are rates, `update(family="quasipoisson")` estimates it.'
            )
    if model.aliased.any():
        findings.append(linear.aliasing(model))
    if findings:
        sought.clear()
        notes.append("One fault can hide or mimic another, so check again after each change.")
    passed = [words for kind, words in FAULTS.items() if kind in sought]
    return Checkup(model.design.terms.text, findings, passed, notes, moving)


def _separation(model: GlmModel, trials: Trials) -> Finding:
    assert model.separation is not None
    found, response = model.separation, code(model.design.response_names[0])
    terms = list(found.enough or separated_terms(model))
    if found.enough == () or not terms:
        account = f"{response} is at the end of its range in every row, so no estimate is finite."
        advice = "See whether `subset` or missing values took the other rows away."
        return Finding("separation", "The response does not vary", account, advice)
    lost = np.flatnonzero(found.limits != 0)
    names = joined([code(model.design.names[j]) for j in lost[:5]], total=len(lost))
    where = "every row" if found.rows == model.n else f"{found.rows:,} of the {model.n:,} rows"
    account = (
        f"{response} is predicted without error in {where} from {joined(list(map(code, terms)))}. "
        f"The likelihood rises without end as {names} move{'s' * (len(lost) == 1)} outwards, so "
        "there is no estimate, standard error or z test to give."
    )
    advice = (
        "See whether a predictor was made from the response. If not, the effect may be real and "
        "strong: `drop1()` still tests it, and `confint()` gives its one finite limit. To estimate "
        "it, merge rare levels or find more rows."
    )
    cures = trials.without_terms(terms, "separation") if model.rows else []
    if cures:
        advice += f" Fitted{trials.where}, {code(cures[0].change)} does without it, and is finite."
    formulas = [cure.change for cure in cures]
    title = "Some coefficients are infinite"
    return Finding("separation", title, account, advice, [], {"rows": found.rows}, formulas)


def _rows(model: GlmModel, evidence: Evidence) -> Iterator[Finding]:
    advice = (
        "See whether it was recorded rightly and belongs with the rest. If so, keep it, and report "
        "the fit with and without it."
    )

    def finding(kind: str, rows: Standouts, words: tuple[str, str], account: str) -> Finding:
        labels, one = model.source.labels(rows.positions).tolist(), len(rows.positions) == 1
        account = f"Look at {rows_named(labels)}. {'It' if one else 'The first'} {account}"
        numbers = {"studentized": rows.studentized[0], "cook": rows.shifts[0] / model.rank}
        numbers = {name: float(value) for name, value in numbers.items()}
        tip = advice if one else advice.replace("whether it", "whether each")
        return Finding(kind, words[not one], account, tip, labels, numbers)

    if len((rows := evidence.influential).positions):
        account = (
            f"has unusual predictors (leverage {number(rows.leverage[0], 2)}), and pulls the fit "
            f"from the others: its Cook's distance is {number(rows.shifts[0] / model.rank, 2)}."
        )
        yield finding(
            "influence", rows, ("One row sways the fit", "Some rows sway the fit"), account
        )
    if len((rows := evidence.outliers).positions):
        t = rows.studentized[0]
        account = (
            f"is much {'higher' if t > 0 else 'lower'} than the model expects. Beside the scatter "
            f"of the others its studentized residual is {t:.1f}, which chance would rarely give "
            f"in {model.n:,} rows."
        )
        yield finding("outlier", rows, ("One row does not fit", "Some rows do not fit"), account)


def _patterns(model: GlmModel, evidence: Evidence, trials: Trials) -> Iterator[Finding]:
    column = evidence.curve.column if evidence.curve else None
    cures = trials.nearby("nonlinearity", column) if evidence.curve else []
    if evidence.curve:
        yield _curve(model, evidence.curve, trials, cures)
    zeros = evidence.zeros
    if evidence.dispersion:
        wider = trials.negative_binomial
        if wider and "excess-zeros" in trials.faults - wider.faults:
            zeros = None  # they are only one side of the wide scatter
        cures = cures if evidence.curve else trials.nearby("overdispersion", None)
        cures = [cure for cure in cures if "overdispersion" in trials.faults - cure.faults]
        yield _dispersion(model, evidence.dispersion, trials, cures, zeros is not evidence.zeros)
    if zeros:
        yield _zeros(model, zeros, trials, [c for c in cures if "excess-zeros" not in c.faults])


def _offer(trials: Trials, call: str, cure: Tried) -> str:
    left = [words for kind, words in FAULTS.items() if kind in cure.faults]
    words = f" (but shows {joined(left)})" if left else " and shows no other fault"
    return (
        f"Try {code(call)}. Fitted{trials.where}, it removes this{words}; {_change(trials, cure)}."
    )


def _change(trials: Trials, cure: Tried) -> str:
    fits, name = (trials.base, cure.model), "AIC"
    values = [information_criterion(fit, 2) for fit in fits]
    if not all(map(math.isfinite, values)):
        name, values = "the deviance", [fit.estimate.deviance for fit in fits]
    return f"{name} goes from {number(values[0], 4)} to {number(values[1], 4)}"


def _formulas(trials: Trials, cures: list[Tried]) -> str:
    if not cures:
        return ""
    others = joined([code(cure.change) for cure in cures[1:]]) if cures[1:] else ""
    return _offer(trials, cures[0].change, cures[0]) + f" Next best: {others}." * bool(others)


def _curve(model: GlmModel, curve: Curve, trials: Trials, cures: list[Tried]) -> Finding:
    column = curve.column
    along = "the linear predictor" if column is None else code(model.design.names[column])
    ends, middle = ("low", "high") if curve.upward else ("high", "low")
    shape = f"the fit is too {ends} at both ends and too {middle} in the middle"
    account = (
        f"On the {model.link.name} scale, the model takes each effect to be straight. But along "
        f"{along}, {shape if curve.is_parabola else 'the residuals follow a curve'} "
        f"({p_text(curve.p_value)})."
    )
    advice = _formulas(trials, cures)
    for link in trials.links()[:1]:
        call = f'update(link="{link.change}")'
        if not cures or link.model.estimate.deviance < cures[0].model.estimate.deviance:
            advice = _offer(trials, call, link)
            if cures:
                advice += f" With the present link, {code(cures[0].change)} removes it too."
        else:
            advice += (
                f" Or keep the formula: {code(call)} removes it too, and {_change(trials, link)}."
            )
    advice = advice or (
        "No change of scale, curve or link that was tried cures it. Look for its shape in "
        "`plot_binned()` and `cr_plots()`, or for a missing predictor."
    )
    numbers, formulas = {"p_value": curve.p_value}, [cure.change for cure in cures]
    return Finding("nonlinearity", "The relation is curved", account, advice, [], numbers, formulas)


def _dispersion(
    model: GlmModel, found: Dispersion, trials: Trials, cures: list[Tried], with_zeros: bool
) -> Finding:
    family, widening = model.family.name, number(math.sqrt(found.ratio), 3)
    account = (
        f"The variance about the fit is {number(found.ratio, 3)} times what the {family} family "
        f"allows ({p_text(found.p_value)}). So its usual standard errors and p-values are too low."
    )
    quasi = code(f'update(family="quasi{family}")')
    parts = [
        _formulas(trials, cures),
        f"{quasi} keeps the estimates, and makes the standard errors {widening} times as large.",
    ]
    if model.spec.errors is not None:
        parts[1] = "This fit's robust standard errors already allow for it; its AIC does not."
    if (wider := trials.negative_binomial) and wider.model.family.theta:
        parts.append(
            f"`lineal.glm_nb(formula, data)` models the extra variance. Fitted{trials.where}, "
            f"its theta is {number(wider.model.family.theta, 3)}, and {_change(trials, wider)}."
            + " It also accounts for the surplus of zeros."
            * with_zeros
        )
    title, advice = "The response varies too much for its family", " ".join(parts).strip()
    formulas = [cure.change for cure in cures]
    return Finding("overdispersion", title, account, advice, [], found._asdict(), formulas)


def _zeros(model: GlmModel, found: Zeros, trials: Trials, cures: list[Tried]) -> Finding:
    name = model.design.terms.variables[0].text
    account = (
        f"{code(name)} is zero in {found.observed:,} rows, where the fit expects about "
        f"{number(found.expected, 3)} ({p_text(found.p_value)}). Perhaps some rows could never "
        "have had an event."
    )
    cures = cures if "excess-zeros" in trials.faults else []
    advice = _formulas(trials, cures)
    if not cures:
        wider = trials.negative_binomial if "excess-zeros" in trials.faults else None
        if wider and "excess-zeros" not in wider.faults:
            advice = _offer(trials, "lineal.glm_nb(formula, data)", wider)
        else:
            response = code(f"I({name} > 0)")
            advice = (
                "A negative binomial has too few zeros as well. "
                * bool(wider)
                + f"To see what decides them, fit a binomial glm to {response}. The coefficients "
                'here still describe the mean, with errors from `summary(vcov="HC3")`.'
            )
    formulas = [cure.change for cure in cures]
    title = "There are too many zeros"
    return Finding("excess-zeros", title, account, advice, [], found._asdict(), formulas)
