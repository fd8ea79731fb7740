"""The changes to a formula that might cure a fault: scales, curves, interactions, fewer terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, islice
from typing import NamedTuple

from lineal.estimators.model import Model
from lineal.formula.terms import Terms
from lineal.formula.tree import Name, Node

#: Tukey's ladder: how each scale is written, and its power. The logarithm's is 0.
LADDER = {"log({})": 0, "log1p({})": 0, "sqrt({})": 0.5, "{}": 1, "I(1/{})": -1, "I({}^2)": 2}
#: Each curve, and the residual degrees of freedom that it needs if it is not to trace the noise.
_CURVES = {"poly({}, 2)": 0, "poly({}, 3)": 12, "ns({}, 4)": 30, "ns({}, 6)": 60, "ns({}, 10)": 120}
_MOST_PREDICTORS, _MOST_PAIRS, _LONG = 4, 6, 70


class Scale(NamedTuple):
    """A variable that is a column of numbers on a rung of the ladder."""

    name: Name
    rung: str


def scale_of(node: Node | None) -> Scale | None:
    if node is None or len(node.names) != 1:
        return None
    [name] = node.names
    return next((Scale(name, r) for r in LADDER if r.format(name.text) == node.text), None)


class Changes:
    """Formulas near a model's own. `lowest` has the least value of each column of numbers."""

    def __init__(self, model: Model, lowest: Mapping[str, float]) -> None:
        self.model, self.terms, self.lowest = model, model.design.terms, lowest
        #: For each column of numbers, the variables that are functions of it alone.
        self.uses: dict[str, list[int]] = {}
        self.names: dict[str, Name] = {}
        for v in self.terms.predictors:
            names = self.terms.variables[v].names
            if v not in model.design.codings and len(names) == 1 and self._rungs(names[0]):
                self.uses.setdefault(names[0].text, []).append(v)
                self.names[names[0].text] = names[0]

    def _rungs(self, name: Name) -> list[str]:
        """The scales that every row can take."""
        low = self.lowest.get(self.model.recipe.scope.columns.get(name.name, ""))
        if low is None:
            return []
        if low > 0:
            return [rung for rung in LADDER if rung != "log1p({})"]
        return ["{}", "sqrt({})", "log1p({})"] if low == 0 else ["{}"]

    def _spell(self, swaps: Mapping[int, str], more: Iterable[str] = ()) -> str:
        texts = [swaps.get(v, node.text) for v, node in enumerate(self.terms.variables)]
        labels = [":".join(dict.fromkeys(texts[v] for v in term)) for term in self.terms.terms]
        formula = self.terms.spell(dict.fromkeys([*labels, *more]))
        return texts[0] + formula[len(self.terms.variables[0].text) :]

    def _swap(self, name: str, text: str) -> str:
        return self._spell(dict.fromkeys(self.uses[name], text))

    def _suspects(self, first: str | None) -> list[str]:
        return sorted(self.uses, key=lambda name: name != first)[:_MOST_PREDICTORS]

    def scales(self, response: bool, first: str | None) -> Iterator[str]:
        """Other scales for the response, for a predictor, and for all at once."""
        logs = {
            v: f"log({name})"
            for name, (v, *others) in self.uses.items()
            if not others and self.terms.variables[v].text == name
            if "log({})" in self._rungs(self.names[name])
        }
        own = scale_of(self.terms.response)
        if response and own and not self.model.recipe.offsets:  # an offset is in the old units
            for rung in self._rungs(own.name):
                yield self._spell({0: rung.format(own.name.text)})
                if not LADDER[rung]:
                    yield self._spell({0: rung.format(own.name.text)} | logs)
        yield self._spell(logs)
        for name in self._suspects(first):
            for rung in self._rungs(self.names[name]):
                yield self._swap(name, rung.format(name))

    def curves(self, first: str | None) -> Iterator[str]:
        """An intercept, a curve in one predictor, or the interaction of two."""
        if not self.terms.intercept:
            yield with_intercept(self.terms)
        for name in self._suspects(first):
            own = self.terms.variables[self.uses[name][0]]
            inner = own.text if scale_of(own) else name  # a logarithm stays inside its curve
            for form, least in _CURVES.items():
                if self.model.df_residual >= least:
                    yield self._swap(name, form.format(inner))
        design = self.model.design
        mains = [
            label
            for label, term, span in zip(
                self.terms.labels, self.terms.terms, design.spans, strict=True
            )
            if len(term) == 1 and len(span) < 10
        ]
        for pair in islice(combinations(mains, 2), _MOST_PAIRS):
            yield self._spell({}, [":".join(pair)])


def name_behind(model: Model, column: int | None) -> str | None:
    """The column of the data that this column of the model is made from."""
    design = model.design
    for term, span in zip(design.terms.terms, design.spans, strict=True):
        if column in span:
            return next((name.text for name in design.terms.variables[term[0]].names), None)
    return None


def with_intercept(terms: Terms) -> str:
    return terms.spell(terms.labels).removesuffix(" - 1")


def dropping(terms: Terms, label: str) -> str:
    return terms.spell(other for other in terms.labels if other != label)


def shortest(old: Terms, new: Terms) -> str:
    """The new formula; or, if that is long, only its differences, as `update` takes them."""
    if len(new.text) <= _LONG:
        return new.text
    before, after = old.variables[0].text, new.variables[0].text
    edits = [f" - {label}" for label in old.labels if label not in new.labels]
    edits += [f" + {label}" for label in new.labels if label not in old.labels]
    edits += [" + 1"] * (new.intercept > old.intercept)
    return min(new.text, f"{'.' if before == after else after} ~ .{''.join(edits)}", key=len)
