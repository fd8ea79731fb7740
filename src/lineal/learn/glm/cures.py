"""Other formulas, links and families for a glm. Each is fitted and checked before it is offered."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from lineal.estimators.glm.model import GlmModel
from lineal.learn.checking.changes import Changes, dropping, name_behind, shortest
from lineal.learn.checking.cures import CHECKED, OFFERED, allowed_trials, penalty
from lineal.learn.checking.trials import Sample, refit, sample_of, with_arguments
from lineal.learn.glm.evidence import Evidence, gather


class Tried(NamedTuple):
    change: str  # a formula, or a link's name
    model: GlmModel
    faults: set[str]


class Trials:
    """On a sample, if the data is large. One that lacks a fault cannot show that it is gone."""

    def __init__(self, model: GlmModel, evidence: Evidence | None) -> None:
        self.whole, self.whole_evidence = model, evidence

    @cached_property
    def sample(self) -> Sample[GlmModel] | None:
        return sample_of(self.whole)

    @property
    def base(self) -> GlmModel:
        assert self.sample is not None
        return self.sample.model

    @property
    def where(self) -> str:
        return f" on a sample of {self.base.n:,} rows" * (self.base.n < self.whole.n)

    @cached_property
    def faults(self) -> set[str]:
        if self.sample is None:
            return set()
        return self._faults(self.base, self.whole_evidence if self.base is self.whole else None)

    def _faults(self, model: GlmModel, evidence: Evidence | None = None) -> set[str]:
        faults = gather_if_possible(model) if evidence is None else evidence
        kinds = (faults.kinds if faults else set()) | (
            {"separation"} if model.separation else set()
        )
        return kinds - {"outlier", "influence"} if self.where else kinds

    def _cures(self, fits: Iterable[tuple[str, GlmModel | None]], kind: str) -> list[Tried]:
        """Best first by Schwarz's criterion, which a cure must improve unless for separation."""
        base = self.base
        noise = base.pearson / (base.df_residual or 1)
        if not base.family.estimates_dispersion and "overdispersion" not in self.faults:
            noise = 1.0

        def score(model: GlmModel) -> float:
            fit = (
                -2 * model.log_likelihood if base.family.theta else model.estimate.deviance / noise
            )
            return fit + model.rank * math.log(model.n) + penalty(model.design.terms.text)

        usable = [
            (score(model), change, model)
            for change, model in fits
            if model and model.n == base.n and model.df_residual > 2 and not model.is_perfect
            if model.aliased.sum() <= base.aliased.sum()
        ]
        bar = math.inf if kind == "separation" else score(base)
        better = sorted((trial for trial in usable if trial[0] < bar), key=lambda trial: trial[0])
        tried = [Tried(change, model, self._faults(model)) for _, change, model in better[:CHECKED]]
        cures = [each for each in tried if kind not in each.faults]
        if kind != "separation":
            cures = [each for each in cures if each.faults <= self.faults]
        return sorted(cures, key=lambda each: len(each.faults))[:OFFERED]

    def _formulas(self, formulas: Iterable[str], kind: str) -> list[Tried]:
        terms = self.base.design.terms
        new = [each for each in dict.fromkeys(formulas) if each != terms.spell(terms.labels)]
        # A glm takes several steps where least squares takes one.
        fits = (refit(self.base, each) for each in new[: max(8, allowed_trials(self.base) // 10)])
        return self._cures(((shortest(terms, fit.design.terms), fit) for fit in fits if fit), kind)

    def without_terms(self, labels: Iterable[str], kind: str) -> list[Tried]:
        if self.sample is None or (kind == "separation" and kind not in self.faults):
            return []
        return self._formulas((dropping(self.base.design.terms, each) for each in labels), kind)

    def nearby(self, kind: str, column: int | None) -> list[Tried]:
        """Other scales for the predictors, curves and interactions; first, those of `column`."""
        if self.sample is None or kind not in self.faults:
            return []
        changes, first = Changes(self.base, self.sample.lowest), name_behind(self.whole, column)
        formulas = [*changes.scales(False, first), *changes.curves(first)]
        return self._formulas(sorted(formulas, key=lambda each: f"({first}" not in each), kind)

    def links(self) -> list[Tried]:
        if "nonlinearity" not in self.faults:
            return []
        others = [name for name in self.base.family.links if name != self.base.link.name]
        fits = ((name, with_arguments(self.base, link=name, start=None)) for name in others)
        return self._cures(fits, "nonlinearity")

    @cached_property
    def negative_binomial(self) -> Tried | None:
        if self.sample is None or self.base.family.name != "poisson":
            return None
        base = replace(self.base, spec=replace(self.base.spec, function="glm_nb", start=None))
        model = with_arguments(base, family="negative.binomial")
        return Tried("", model, self._faults(model)) if model else None


def gather_if_possible(model: GlmModel) -> Evidence | None:
    """None if the fit leaves no residuals to judge it by."""
    separated = model.separation.rows if model.separation else 0
    if model.rows is None or model.is_perfect or model.n - separated <= model.estimate.rank:
        return None
    return gather(model)
