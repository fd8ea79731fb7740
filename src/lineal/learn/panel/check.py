"""`check` for a fit with a bar: its instruments, its errors, and what the effects leave."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np
from scipy import special

from lineal.errors import counted, joined
from lineal.estimators.glm.submodels import unwarned
from lineal.estimators.panel.model import PanelModel, WithinModel
from lineal.formula.tree import Name
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.panel.instruments import endogenous_names, iv_tests, weakness
from lineal.learn.blocks import code
from lineal.learn.check import perfect
from lineal.learn.findings import Checkup, Finding
from lineal.learn.maths import number

_FALSE_ALARMS = 0.01
_FEW_CLUSTERS = 30
_MATTERS = 1.25  # times a standard error
_SOUGHT = {
    "weak-instruments": "weak instruments",
    "invalid-instruments": "instruments that disagree",
    "understated-errors": "standard errors that are too small",
}


def check(model: WithinModel) -> Checkup:
    findings, sought, notes = [], [], list(_notes(model))
    if model.is_perfect or not model.df_residual:
        findings.append(perfect(model))
    else:
        if isinstance(model, PanelModel) and (names := endogenous_names(model)):
            findings += _instruments(model)
            sought += ["weak-instruments"]
            sought += ["invalid-instruments"] * (len(model.instruments) > len(names))
        with unwarned(), np.errstate(all="ignore"):
            if model.spec.errors is not None:
                findings += _few_clusters(model)
            elif model.rows is None:
                notes.append("A saved fit holds no rows, so its errors could not be checked.")
            elif model.rank:
                findings += _understated(model)
                sought.append("understated-errors")
    if model.aliased.any():
        findings.append(_absorbed(model))
    kinds = {finding.kind for finding in findings}
    passed = [_SOUGHT[kind] for kind in sought if kind not in kinds]
    return Checkup(model.design.terms.text, findings, passed, notes, plots=False)


def _instruments(model: PanelModel) -> Iterator[Finding]:
    tests = iv_tests(model)
    strengths = tests["statistic"].iloc[:-2]
    if words := weakness(model, tests):
        yield Finding(
            "weak-instruments",
            "The instruments say too little",
            words,
            "Find stronger ones, or instrument fewer regressors. To test for no effect at all, "
            "regress the response on the instruments and the controls: that test holds however "
            "weak they are.",
            evidence=dict(zip(endogenous_names(model), strengths.tolist(), strict=True)),
        )
    elif (p := float(tests["p-value"].iloc[-1])) < _FALSE_ALARMS:
        yield Finding(
            "invalid-instruments",
            "The instruments disagree",
            f"They lead to different estimates (Sargan's test, p = {number(p, 2)}). So one acts on "
            "the response by another route, or the effect differs between the rows that each "
            "moves. The test also rejects too often if errors are unequal or clustered.",
            "Fit with each instrument alone, and compare.",
            evidence={"p_value": p},
        )


def _understated(model: WithinModel) -> Iterator[Finding]:
    """The robust errors that most exceed the classical ones, if by more than chance allows."""
    terms, sizes = model.design.terms, model.panel_recipe.sizes
    trials = [('vcov="HC1"', "unequal variances", "", model.df_residual / 4)]
    for v in terms.effects:
        part, *others = terms.variables[v].children
        if isinstance(part, Name) and not others and sizes[v] >= _FEW_CLUSTERS:
            name = model.recipe.scope.columns[part.name]
            allowing = f"correlation within {code(name)} and unequal variances"
            trials.append((f'cluster="{name}"', allowing, name, (sizes[v] - 1) / 2))
    classical, found = choose_covariance(model).standard_errors(), []
    for call, allowing, cluster, df in trials:
        robust = choose_covariance(model, "HC1", cluster or None)
        ratios = np.nan_to_num(robust.standard_errors() / classical)
        by_chance = math.sqrt(special.chdtri(df, _FALSE_ALARMS / model.rank) / df)
        if ratios.max() > max(_MATTERS, by_chance):
            found.append((float(ratios.max()), model.design.names[ratios.argmax()], call, allowing))
    if found:
        ratio, name, call, allowing = max(found)
        yield Finding(
            "understated-errors",
            "The standard errors are too small",
            f"They assume independent rows of the variance that the model gives. Allowing for "
            f"{allowing} makes that of {code(name)} {number(ratio, 3)} times as large.",
            f"Use {code(f'update({call})')}. If a treatment was given to whole groups, cluster by "
            "those.",
            evidence={"ratio": ratio},
        )


def _few_clusters(model: WithinModel) -> Iterator[Finding]:
    covariance = choose_covariance(model)
    name, count = min(covariance.clusters, key=lambda way: way[1], default=("", _FEW_CLUSTERS))
    if count < _FEW_CLUSTERS and covariance.own_df is None:
        advice = "Treat p-values near your threshold with caution."
        if model.spec.family is None:
            advice = '`vcov="CR2"` corrects for that, with one way of clustering.'
        yield Finding(
            "few-clusters",
            "There are few clusters",
            f"With only {count} of {code(name)}, clustered errors tend to be too small.",
            advice,
            evidence={"clusters": count},
        )


def _absorbed(model: WithinModel) -> Finding:
    names = list(compress(model.design.names, model.aliased))
    others = "The effects and the other" if model.design.terms.effects else "The other"
    return Finding(
        "collinearity",
        "Some columns add nothing",
        f"{others} columns determine {joined(list(map(code, names[:5])), total=len(names))} "
        "exactly, so the data cannot tell their parts apart.",
        "Leave them out. What never changes within a level can enter only in an interaction; "
        "an event study in which all units are treated needs a second `ref`.",
        evidence={"aliased": len(names)},
    )


def _notes(model: WithinModel) -> Iterator[str]:
    _, singletons, constant, _ = model.effects.dropped
    if dropped := singletons + constant:
        yield (
            f"The fit does without {counted(dropped, 'row')} that the effects alone would fit "
            "exactly. Those say nothing of the slopes, which describe the other rows."
        )
    for pair, groups in model.effects.groups.items():
        names = joined([code(model.design.terms.variables[v].text) for v in pair])
        yield (
            f"No row links the {groups[0]:,} groups into which {names} fall, so `fixef()` can be "
            "compared only within a group. The slopes do not suffer."
        )
    if model.design.terms.instruments is not None:
        yield "No test can show that an instrument acts only through the regressors. Argue for it."
    yield "Curvature, outliers and influential rows were not sought."
