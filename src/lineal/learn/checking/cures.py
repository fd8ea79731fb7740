"""Advice that has been tried: each cure is fitted and checked before it is offered.

Changes are ranked by Schwarz's criterion, on the response's own scale. Those that improve on the
fit are checked in that order. If none cures a fault, the best is changed again.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.model import Model
from lineal.learn.checking.changes import (
    LADDER,
    Changes,
    dropping,
    name_behind,
    scale_of,
    shortest,
    with_intercept,
)
from lineal.learn.checking.evidence import PATTERNS, Evidence
from lineal.learn.checking.masking import examine
from lineal.learn.checking.survey import Watched
from lineal.learn.checking.terms import inflated_terms
from lineal.learn.checking.trials import TRIAL_ROWS, Sample, refit, sample_of, without

_ROWS = ("outlier", "influence")
OFFERED, CHECKED, _ROUNDS = 3, 10, 4
_WORK = 1e10  # multiplications for all the trials, roughly: many columns get fewer
_LEAST_TRIALS = 8
_HARD_TO_READ = ("sqrt(", "log1p(", "I(1/", "^2)", "ns(")  # beside a line or a logarithm


class Cure(NamedTuple):
    formula: str
    faults: frozenset[str]  # the kinds of finding that the new fit has
    sigmas: tuple[float, float] | None  # before and after, if the response is the same
    gain: float  # the fall in BIC


@dataclass(frozen=True)
class Cures:
    by_kind: dict[str, list[Cure]]  # best first; a kind is absent if nothing could be tried
    tried: int = 0
    sampled: int = 0  # the rows that they were tried on, if not all


def find_cures(watched: Watched, evidence: Evidence, kinds: set[str]) -> Cures:
    """For findings of these kinds."""
    if not kinds - {"autocorrelation"}:
        return Cures({})
    model = watched.model
    sample = (
        sample_of(model) if model.n <= TRIAL_ROWS or kinds - {*_ROWS, "autocorrelation"} else None
    )
    if sample is None or not sample.model.df_residual or sample.model.is_perfect:
        return Cures({})
    if sample.model is not model:
        evidence = examine(Watched(sample.model))
    search = _Search(sample, evidence, kinds)
    # A sample that does not show a fault cannot show that it is gone.
    wanted = kinds & evidence.kinds & {*PATTERNS, *_ROWS * sample.is_whole}
    found = search.for_residuals(wanted) if wanted else {}
    terms = model.design.terms
    if "uncentred-r-squared" in kinds:
        found["uncentred-r-squared"] = search.among([with_intercept(terms)], "uncentred-r-squared")
    if "collinearity" in kinds:
        formulas = [dropping(terms, label) for label in _overlapping(model)[:CHECKED]]
        found["collinearity"] = search.among(formulas, "collinearity")
    return Cures(found, len(search.seen) - 1, 0 if sample.is_whole else sample.model.n)


def _overlapping(model: LinearModel) -> list[str]:
    labels, kept = model.design.terms.labels, model.solution.kept
    spans = zip(labels, model.design.spans, strict=True)
    aliased = [label for label, span in spans if not kept[span.start : span.stop].any()]
    return aliased or list(inflated_terms(model))


def allowed_trials(model: Model) -> int:
    return max(_LEAST_TRIALS, int(_WORK / (model.n * (model.estimate.root.shape[1] + 10) ** 2)))


class _Trial(NamedTuple):
    model: LinearModel
    bic: float


class _Search:
    def __init__(self, sample: Sample[LinearModel], evidence: Evidence, kinds: set[str]) -> None:
        self.sample, self.evidence, self.kinds = sample, evidence, kinds
        # Wild rows would decide the ranking, so it is made without them. The check is not.
        aside = without(sample.model, evidence.aside) if len(evidence.aside) else None
        self.base = base = aside or sample.model
        self.seen = {base.design.terms.spell(base.design.terms.labels)}
        self.allowed = allowed_trials(base)
        self.log_jacobians = _log_jacobians(base)
        self.bic = self._bic(base)

    def _bic(self, model: LinearModel) -> float:
        scale = scale_of(model.design.terms.response)
        log_jacobian = self.log_jacobians.get(scale.rung, 0.0) if scale else 0.0
        deviance = 2 * model.n * float(np.log(model.solution.residual_norm[0]))
        return deviance - 2 * log_jacobian + model.rank * math.log(model.n)

    def _fit(self, formulas: Iterable[str]) -> list[_Trial]:
        trials = []
        for formula in formulas:
            if formula not in self.seen and len(self.seen) <= self.allowed:
                self.seen.add(formula)
                model = refit(self.base, formula)
                usable = model and model.df_residual > 2 and np.isfinite(model.solution.root).all()
                if model and usable and model.n == self.base.n:
                    trials.append(_Trial(model, self._bic(model)))
        return sorted(trials, key=_score)

    def _check(self, trial: _Trial) -> tuple[Cure, Evidence | None] | None:
        old, new = self.base, trial.model
        formula = shortest(old.design.terms, new.design.terms)
        model = new if old is self.sample.model else refit(self.sample.model, formula)
        if model is None:
            return None
        evidence = None if model.is_perfect else examine(Watched(model))
        faults = set(evidence.kinds) if evidence else {"perfect-fit"}
        if model.rank < model.design.width or inflated_terms(model):
            faults.add("collinearity")
        if not self.sample.is_whole:  # a sample says nothing of these
            faults -= {*_ROWS, "autocorrelation"}
        same = old.design.response_names == new.design.response_names
        sigmas = (self.sample.model.sigma, model.sigma) if same else None
        return Cure(formula, frozenset(faults), sigmas, self.bic - trial.bic), evidence

    def among(self, formulas: list[str], kind: str) -> list[Cure]:
        checked = filter(None, map(self._check, self._fit(formulas)))
        return [cure for cure, _ in checked if kind not in cure.faults][:OFFERED]

    def for_residuals(self, wanted: set[str]) -> dict[str, list[Cure]]:
        found: dict[str, list[Cure]] = {kind: [] for kind in wanted}
        best, evidence = _Trial(self.base, self.bic), self.evidence
        aliased = self.base.design.width - self.base.rank
        for _ in range(_ROUNDS):
            changes, first = Changes(best.model, self.sample.lowest), _along(best.model, evidence)
            formulas = list(changes.scales(not self.evidence.response.is_binary, first))
            if "nonlinearity" in wanted:
                formulas += changes.curves(first)
            # Those that touch the curved predictor come first, in case few trials are allowed.
            formulas.sort(key=lambda formula: f"({first}" not in formula)
            better = [
                trial
                for trial in self._fit(formulas)
                if _score(trial) < _score(best)
                and trial.model.design.width - trial.model.rank <= aliased
            ][: min(CHECKED, self.allowed // 4)]
            checked = [(trial, *result) for trial in better if (result := self._check(trial))]
            for kind, cures in found.items():
                cures += [cure for _, cure, _ in checked if self._cures(cure, kind)]
            if not checked or all(found[kind] for kind in wanted.intersection(PATTERNS)):
                break
            best, _, latest = checked[0]
            if latest is None:
                break
            evidence = latest
        for cures in found.values():
            cures.sort(key=lambda cure: (len(cure.faults), penalty(cure.formula) - cure.gain))
            del cures[OFFERED:]
        return found

    def _cures(self, cure: Cure, kind: str) -> bool:
        """A cure may trade one fault for another, but a wild row must not just be bent to."""
        if kind in _ROWS:
            return cure.faults <= self.kinds - {*_ROWS, *PATTERNS}
        return kind not in cure.faults and len(cure.faults) <= len(self.kinds)


def penalty(formula: str) -> float:
    return 2.0 * sum(map(formula.count, _HARD_TO_READ))


def _score(trial: _Trial) -> float:
    """BIC, with a penalty for terms that are hard to read. Lower is better."""
    return trial.bic + penalty(trial.model.design.terms.text)


def _along(model: LinearModel, evidence: Evidence) -> str | None:
    """The column that the curve was seen along."""
    columns = Watched(model).columns
    if not (evidence.curve and 0 < evidence.curve.along <= len(columns)):
        return None
    return name_behind(model, columns[evidence.curve.along - 1])


def _log_jacobians(model: LinearModel) -> dict[str, float]:
    """The log of each scale's Jacobian, which makes their likelihoods comparable (Box and Cox)."""
    scale = scale_of(model.design.terms.response)
    column = model.recipe.scope.columns.get(scale.name.name) if scale else None
    if column is None or not isinstance(model.source.sample([column]).columns[column], np.ndarray):
        return {}
    y = np.concatenate(list(model.map(partial(_values, column))))
    if y.min() < 0 or not y.any():
        return {}
    # A zero stands for anything below half the least step, where a root's slope is finite.
    logs = float(np.log(np.maximum(y, y[y > 0].min() / 4)).sum())
    logs_by_rung = {
        rung: (power - 1) * logs + len(y) * math.log(abs(power) or 1)
        for rung, power in LADDER.items()
    }
    return logs_by_rung | {"log1p({})": -float(np.log1p(y).sum())}


def _values(column: str, block: FitBlock) -> Array:
    return observed(block, np.asarray(block.frame.kept(block.frame.block.columns[column]), float))
