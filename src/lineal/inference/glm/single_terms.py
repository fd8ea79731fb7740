"""Dropping or adding one term of a glm, and the steps of a search."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.engine.rows import Rows
from lineal.estimators.fitting import fit_model
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.submodels import Submodels, unwarned
from lineal.estimators.refitting import Variables, recipe_for, rows_for, spec_for
from lineal.estimators.specification import Specification
from lineal.formula.parser import parse_formula
from lineal.formula.terms import Terms, expand
from lineal.inference import selection
from lineal.inference.glm.deviance import chi_square_p, f_columns, warn_of_f
from lineal.inference.linear.extra_squares import as_frame, columns_of
from lineal.inference.selection import NamedTerm, Search, named_terms


class Change(NamedTuple):
    """What a term's going or coming would do."""

    label: str
    df: int
    rank: int  # this and the deviance are those of the model after the change
    deviance: float
    score: float = math.nan  # Rao's statistic, if it was asked for


def unchanged(model: GlmModel) -> Change:
    return Change("<none>", 0, model.rank, model.estimate.deviance)


def _loss(model: GlmModel, deviance: float) -> float:
    """The rise in -2 log L. Only the gaussian family's dispersion is estimated anew, as in R."""
    if model.is_perfect:
        return math.nan
    if model.family.name == "gaussian":
        return model.n * math.log(deviance / model.estimate.deviance) if deviance else -math.inf
    return (deviance - model.estimate.deviance) / model.dispersion


def criterion(model: GlmModel, change: Change, k: float) -> float:
    """The AIC. As in R, a dispersion costs 2 whatever `k` is, and theta costs nothing."""
    own = 2 * (model.family.estimates_dispersion - model.log_likelihood)
    return own + _loss(model, change.deviance) + k * change.rank


def drops(model: GlmModel, terms: Sequence[int], scored: bool = False) -> list[Change]:
    design, submodels, changes = model.design, Submodels.of(model), []
    for t in terms:
        fit = submodels.fit(_all_but(submodels, t))
        score = submodels.score_statistic(np.arange(design.width), fit) if scored else math.nan
        label = design.terms.labels[t]
        changes.append(Change(label, model.rank - fit.rank, fit.rank, fit.deviance, score))
    return changes


def _all_but(submodels: Submodels, term: int) -> Array:
    design = submodels.design
    return columns_of(design, (t for t in range(len(design.spans)) if t != term))


def change_frame(
    model: GlmModel, changes: Sequence[Change], k: float, test: str | None = None
) -> pd.DataFrame:
    df, ranks, deviances, scores = np.array([change[1:] for change in changes], dtype=float).T
    labels = [change.label for change in changes]
    df[labels.index("<none>")] = np.nan
    columns = {"Df": df, "Deviance": deviances}
    if model.family.saturated is not None:
        columns["AIC"] = np.array([criterion(model, change, k) for change in changes])
    is_scaled = model.family.estimates_dispersion
    if test == "F":
        warn_of_f(model)
        left = model.n - np.maximum(ranks, model.rank)
        with np.errstate(all="ignore"):  # the larger model's mean deviance, as in R
            dispersion = np.minimum(deviances, model.estimate.deviance) / left
        gain = np.abs(deviances - model.estimate.deviance)
        columns["F value"], columns["Pr(>F)"] = f_columns(gain, df, dispersion, left)
    elif test not in (None, "none"):
        if test == "Rao":
            name = "scaled Rao sc." if is_scaled else "Rao score"
            values = scores / (model.dispersion or math.nan)
        else:
            name = "scaled dev." if is_scaled else "LRT"
            values = np.abs([_loss(model, deviance) for deviance in deviances])
        columns[name] = values * np.sign(df)
        columns["Pr(>Chi)"] = chi_square_p(values, df)
    return as_frame(columns, labels)


class ByRefits(Search[GlmModel, Change]):
    """Each candidate is fitted to the rows that are complete for all of them."""

    def __init__(self, model: GlmModel, more: Sequence[NamedTerm], caller: Variables) -> None:
        model.require_unchanged()
        self.model, old = model, model.design.terms
        own = named_terms(old)
        # A variable that a formula subtracts still takes its incomplete rows with it.
        self._gappy = _variables(old) if model.tally.missing else []
        self.pooled = self._terms([*own, *more])
        self._rows = rows_for(model, self.pooled, caller)
        self.tally = self._submodels(self.pooled).prepared.tally if more else model.tally
        self._gappy = _variables(self.pooled) if self.tally.missing else []
        self.start = model
        if self.tally.complete < model.tally.complete:
            selection.warn_of_fewer_rows(model, self.tally)
            self.start = self.submodel(old)

    unchanged = staticmethod(unchanged)
    drops = staticmethod(drops)
    criterion = staticmethod(criterion)
    table = staticmethod(change_frame)

    def _terms(self, terms: Sequence[NamedTerm]) -> Terms:
        used = {name for term in terms for name in term}
        formula = self.model.design.terms.spell(map(":".join, terms))
        return expand(
            parse_formula(formula + "".join(f" - {x}" for x in self._gappy if x not in used))
        )

    def _spec(self, terms: Terms) -> Specification:
        return replace(spec_for(self.model, terms), start=None)

    def _rows_of(self, terms: Terms) -> Rows:
        return Rows(self._rows.source, recipe_for(self._rows.recipe, terms))

    def _submodels(self, terms: Terms, like: GlmModel | None = None) -> Submodels:
        return Submodels(self._spec(terms), self._rows_of(terms), (like or self.model).family)

    def adds(
        self, model: GlmModel, terms: Sequence[NamedTerm], scored: bool = False
    ) -> list[Change]:
        own, changes = named_terms(model.design.terms), []
        for term in terms:
            submodels = self._submodels(self._terms([*own, term]), model)
            every, score = np.arange(submodels.design.width), math.nan
            if scored:
                t = list(map(set, named_terms(submodels.design.terms))).index(set(term))
                score = submodels.score_statistic(every, submodels.fit(_all_but(submodels, t)))
            fit = submodels.fit(every)
            df = fit.rank - model.rank
            changes.append(Change(":".join(term), df, fit.rank, fit.deviance, score))
        return changes

    def submodel(self, terms: Terms) -> GlmModel:
        terms = self._terms(named_terms(terms))
        with unwarned():
            return cast(GlmModel, fit_model(self._spec(terms), self._rows_of(terms)))

    def finished(self, formula: str) -> GlmModel:
        terms = expand(parse_formula(formula))
        final = fit_model(self._spec(terms), self._rows_of(terms))
        gone = [name for name in self.tally.missing_in if name not in final.tally.missing_in]
        selection.warn_of_more_rows(final, self.tally, gone)
        return cast(GlmModel, final)


def _variables(terms: Terms) -> list[str]:
    return [node.text for v, node in enumerate(terms.variables) if v and v not in terms.offsets]


def drop1(model: GlmModel, scope: object, test: str | None, k: float) -> pd.DataFrame:
    changes = drops(model, selection.to_drop(model, scope), test == "Rao")
    return change_frame(model, [unchanged(model), *changes], k, test)


def add1(
    model: GlmModel, scope: object, test: str | None, k: float, caller: Variables
) -> pd.DataFrame:
    terms = selection.to_add(model, scope)
    search = ByRefits(model, terms, caller)
    changes = search.adds(search.start, terms, test == "Rao")
    return change_frame(search.start, [unchanged(search.start), *changes], k, test)
