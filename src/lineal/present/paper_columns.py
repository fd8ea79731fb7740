"""A fit or a table of effects as a column of `compare`: its numbers, and what each is a number of.

Columns may spell one thing differently (`a:b` and `b:a`; `factor(year)`, `C(year)` and `| year`),
so terms and estimates are matched by keys, which leave the spelling out.
"""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.design.design import Design
from lineal.errors import printable
from lineal.estimators.dependence import unidentified
from lineal.estimators.glm.model import GlmModel, event_name
from lineal.estimators.model import Model
from lineal.formula.tree import Call, Effect, Node
from lineal.inference.covariance.factored import Covariance
from lineal.inference.estimates import Findings, confidence_limits, information_criterion
from lineal.inference.linear.goodness import LinearFindings, goodness
from lineal.inference.panel.findings import PanelFindings
from lineal.inference.panel.instruments import endogenous_names
from lineal.present.text import Word

_AS_FACTOR = ("factor", "as.factor", "C")
_RECODED = (*_AS_FACTOR, "ordered", "relevel", "i")

#: A term's variables, each with whether it is a factor.
TermKey = frozenset[tuple[str, bool]]


class Entry(NamedTuple):
    """One estimate. `difference` is the key of a contrast of two levels that it equals."""

    key: Hashable
    name: str
    term: str
    difference: Hashable = None


class About(NamedTuple):
    """What a table says of the fit behind a column. It holds no rows, so results can keep it."""

    response: str
    outcome: str  # the response, with the level that counts as success
    terms: Mapping[str, TermKey]
    absorbed: Mapping[str, TermKey]
    facts: Mapping[str, float | str]
    is_z: bool

    def key_of(self, name: str) -> TermKey:
        """Of a term; or of a column of the data, which is what an average effect is of."""
        return self.terms.get(name) or frozenset([(name, self.has_levels(name))])

    def has_levels(self, name: str) -> bool:
        return any((name, True) in key for key in self.terms.values())


@dataclass(frozen=True)
class Column:
    about: About
    entries: Sequence[Entry]
    values: Array  # rows of estimates, errors, statistics, p-values, and lower and upper limits
    lacking: Sequence[str]  # for each entry, why it has no number, if it has none
    measures: Mapping[str, float | str]


def _variable_key(node: Node, is_factor: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(node, Effect):
        for part in node.parts:
            yield from _variable_key(part, True)
        return
    if is_factor and isinstance(node, Call):
        unnamed = [value for keyword, value in node.arguments if keyword is None]
        is_slope = node.function == "i" and len(unnamed) > 1
        if node.function == "interaction" or (node.function in _RECODED and not is_slope):
            for part in unnamed if node.function == "interaction" else node.children[:1]:
                yield from _variable_key(part, True)
            return
    yield node.text, is_factor


def about(covariance: Covariance) -> About:
    model = covariance.model
    design, terms = model.design, model.design.terms

    def key(term: Sequence[int]) -> TermKey:
        keys = (_variable_key(terms.variables[v], v in design.codings) for v in term)
        return frozenset().union(*keys)

    response = outcome = design.response_names[0]
    if isinstance(model, GlmModel) and model.outcomes is not None:
        outcome = event_name(model).replace("≠", "is not")  # which pdflatex lacks
    weights = model.recipe.weights
    facts: dict[str, float | str] = {
        "Model": Word(_kind(model)),
        "Observations": model.n,
        "Weights": Word(weights.text.replace("`(weights)`", "Yes") if weights else "No"),
        "Standard errors": Word(_errors(covariance)),
        "Clusters": " and ".join(f"{n:,}" for _, n in covariance.clusters),
    }
    own = dict(zip(terms.labels, map(key, terms.terms), strict=True))
    absorbed = {terms.variables[v].text: key([v]) for v in terms.effects}
    return About(response, outcome, own, absorbed, facts, math.isinf(covariance.df))


def _kind(model: Model) -> str:
    if not isinstance(model, GlmModel):
        return "least squares" if model.design.terms.instruments is None else "2SLS"
    family, link = model.family, model.link.name
    if family.name == "binomial" and link in ("logit", "probit"):
        return link
    return f"{'neg. binomial' if family.theta else family.name} ({link})"


def _errors(covariance: Covariance) -> str:
    """The covariance's label, short enough for a cell."""
    label = covariance.label or "classical"
    if not covariance.clusters:
        return label
    ways = " and ".join(printable(name) for name, _ in covariance.clusters)
    return ", ".join([f"by {ways}", *re.findall(r"\b(?:HC|CR)\d$", label)])


def fit_column(found: Findings, level: float) -> Column:
    model = found.model
    values = np.vstack([found.table(), confidence_limits(found.covariance, level, found.response)])
    lacking = np.select(
        [model.aliased, ~np.isfinite(values[0]), unidentified(model)],
        ["aliased", "no finite estimate", "not identified"],
        "",
    )
    entries: dict[Hashable, Entry] = {}
    for entry in _entries(model.design):
        key = (entry.key, entry.name, len(entries)) if entry.key in entries else entry.key
        entries[key] = entry._replace(key=key)
    described = about(found.covariance)
    return Column(described, list(entries.values()), values, lacking.tolist(), _measures(found))


def _entries(design: Design) -> Iterator[Entry]:
    terms, names = design.terms, design.names
    if design.intercept:
        yield Entry(names[0], names[0], names[0])
    for t, (term, label) in enumerate(zip(terms.terms, terms.labels, strict=True)):
        nodes = [terms.variables[v] for v in term]
        pattern = re.compile(":".join(f"{re.escape(node.text)}(.*)" for node in nodes), re.DOTALL)
        coding = design.codings[term[0]] if design.contrasted[t] == {*term} == {term[0]} else None
        for name in names[design.spans[t].start : design.spans[t].stop]:
            if not (endings := pattern.fullmatch(name)):  # `i()` names its columns itself
                yield Entry(name, name, label)
                continue
            parts, difference = list(zip(map(_plain, nodes), endings.groups(), strict=True)), None
            if coding is not None and (base := coding.contrast.baseline) is not None:
                difference = effect_key(parts[0][0], f"{parts[0][1]} - {coding.names[base]}")
            yield Entry(frozenset(parts), name, label, difference)


def _plain(node: Node) -> str:
    """`year` for `factor(year)`. Further arguments may change what the coefficients mean."""
    is_bare = isinstance(node, Call) and node.function in _AS_FACTOR and len(node.children) == 1
    return (node.children[0] if is_bare else node).text


def effect_key(variable: str, contrast: str) -> Hashable:
    return frozenset([(variable, contrast)])


def _measures(found: Findings) -> dict[str, float | str]:
    model = found.model
    if isinstance(model, GlmModel):
        likelihood = {
            "Log-likelihood": model.log_likelihood,
            "AIC": information_criterion(model, 2),
        }
        own = {"Theta": model.family.theta} if model.family.theta else {}
        if model.family.estimates_dispersion:
            own["Dispersion"] = model.dispersion
        has_likelihood = model.family.saturated is not None
        return {
            **(likelihood if has_likelihood else {}),
            "Deviance": model.estimate.deviance,
            **own,
        }
    assert isinstance(found, LinearFindings)
    is_panel = isinstance(found, PanelFindings)
    good = found.goodness if is_panel else goodness(found.model, found.response)
    measures: dict[str, float | str] = {"R²": good.r_squared, "Adjusted R²": good.adj_r_squared}
    if isinstance(found, PanelFindings):
        if model.design.terms.effects:
            measures["Within R²"] = found.within_r_squared
        if found.iv_tests is not None:
            names = endogenous_names(found.model)
            for name, f in zip(names, found.iv_tests["statistic"], strict=False):
                measures["First-stage F" + f" ({name})" * (len(names) > 1)] = f
    return measures | {"Residual SE": found.sigma}
