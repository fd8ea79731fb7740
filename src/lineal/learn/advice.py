"""The words for cures that have been tried, and for a response that calls for another model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from lineal.errors import counted, joined
from lineal.learn.blocks import code
from lineal.learn.checking.cures import Cure, Cures
from lineal.learn.checking.evidence import PATTERNS
from lineal.learn.checking.survey import Response
from lineal.learn.findings import FAULTS, Finding
from lineal.learn.maths import number

_SMALL_COUNT = 10


def with_cures(findings: list[Finding], cures: Cures) -> Iterator[Finding]:
    where = f" on a sample of {cures.sampled:,} rows" if cures.sampled else ""
    told = set()
    for finding in findings:
        found, words = cures.by_kind.get(finding.kind), ""
        if found:
            best, *others = found
            words = f"Try {code(best.formula)}. Fitted{where}, it removes this{_outcome(best)}."
            if best.formula in told:
                words = f"{code(best.formula)} removes this too."
            told.add(best.formula)
            if others:
                listed = joined([code(cure.formula) for cure in others])
                words += f" Next best: {listed}."
        elif found is not None and cures.tried and finding.kind in PATTERNS:
            words = f"Of {counted(cures.tried, 'other formula')} tried{where}, none cures it."
        # A doubtful row should be looked at before the model is changed to suit it.
        parts = [words, finding.advice] if finding.kind in PATTERNS else [finding.advice, words]
        if found and finding.kind == "nonlinearity":
            parts = [words]
        formulas = [cure.formula for cure in found or ()]
        yield replace(finding, advice=" ".join(parts).strip(), cures=formulas)


def _outcome(cure: Cure) -> str:
    left = [words for kind, words in FAULTS.items() if kind in cure.faults]
    words = f" (but shows {joined(left)})" if left else " and shows no other fault"
    if cure.sigmas is None:
        return f"{words}; allowing for the change of scale, BIC falls by {number(cure.gain, 3)}"
    before, after = (number(sigma, 3) for sigma in cure.sigmas)
    if before == after:
        return words
    return f"{words}; the residual standard error goes from {before} to {after}"


def other_family(name: str, response: Response, has_pattern: bool) -> str | None:
    """Large whole numbers, such as prices, are seldom counts."""
    if response.is_binary:
        return (
            f"{code(name)} is only ever 0 or 1, and a line can predict chances outside that range. "
            'Logistic regression cannot: `lineal.glm(formula, data, family="binomial")`.'
        )
    if response.is_whole and 0 <= response.lowest <= _SMALL_COUNT * has_pattern:
        return (
            f"If {code(name)} counts events, a Poisson model lets the spread grow with the mean: "
            '`lineal.glm(formula, data, family="poisson")`.'
        )
    return None
