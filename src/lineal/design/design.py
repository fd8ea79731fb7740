"""The design: which columns a model has, once its factors' levels are known.

A term's columns are all products of one column from each of its variables, the first variable's
changing fastest. A factor contributes its contrasts if the term without that factor is already
in the model, and otherwise an indicator for every level. So, with levels a1, a2 and b1, b2:

    y ~ a + a:b   has   (Intercept)  a2  a1:b2  a2:b2

since `a` is there to make b's contrasts enough, but `b` is not there to do so for a.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import FactorKind
from lineal.design.contrasts import Contrast, make_contrast, written_contrast
from lineal.design.functions.indicators import REFERENCE, is_indicator
from lineal.design.layout import MAX_COLUMNS, Layout, TermLayout
from lineal.design.levels import level_names
from lineal.errors import DataError, LinealError, quoted, suggestion
from lineal.formula.parser import parse_expression
from lineal.formula.terms import Terms

INTERCEPT = "(Intercept)"
ABSORB_FROM = 200  # levels
#: Designs with up to this many levels are reused, since for a small fit they are much of the cost.
_CACHED_LEVELS = 64


@dataclass(frozen=True, eq=False)
class Coding:
    """A factor's levels as the data labels them, their printed names, and its contrast."""

    levels: tuple[str, ...]
    names: tuple[str, ...]
    contrast: Contrast
    kind: FactorKind = "declared"


@dataclass(frozen=True, eq=False)
class TermColumns:
    """One term's place in the model matrix.

    Its *raw* columns are a covariate times a cell's indicator. `position[covariate, level, ...]`
    numbers them, with -1 for those that a baseline leaves out. If the term has contrasts that
    mix levels, `mix` turns raw columns into the model's; otherwise they are the same.
    """

    layout: TermLayout
    columns: range
    position: Array
    mix: Array | None

    @property
    def raw_width(self) -> int:
        return len(self.columns if self.mix is None else self.mix)


@dataclass(frozen=True, eq=False)
class Design:
    layout: Layout
    codings: Mapping[int, Coding]  # by position in `terms.variables`
    absorb_from: int = field(default_factory=lambda: ABSORB_FROM)

    @property
    def terms(self) -> Terms:
        return self.layout.terms

    @property
    def intercept(self) -> bool:
        return self.layout.terms.intercept

    @cached_property
    def contrasted(self) -> tuple[frozenset[int], ...]:
        """For each term, the factors that enter by their contrasts, not by all their levels."""
        chosen = [
            {v for v in term.factors if self.terms.has_margin(t, v) or self.has_reference(v)}
            for t, term in enumerate(self.layout.by_term)
        ]
        if not self.terms.has_constant:  # the first factor stands in for it
            for factors, term in zip(chosen, self.layout.by_term, strict=True):
                if free := [v for v in term.factors if not self.has_reference(v)]:
                    factors.discard(free[0])
                    break
        return tuple(map(frozenset, chosen))

    def has_reference(self, v: int) -> bool:
        """Whether `i()` was told which of this factor's levels to leave out, in any term."""
        first = self.codings[v].levels[0]
        return first.endswith(REFERENCE) and is_indicator(self.terms.variables[v])

    def _names(self, t: int, v: int) -> Sequence[str]:
        """Variable v's part in the names of the columns of term t. `i()` makes its own."""
        node, endings = self.terms.variables[v], self._endings(t, v)
        if is_indicator(node) and "::" in (own := self.layout.shapes[v] or endings)[0]:
            return own
        return [node.text + ending for ending in endings]

    def _endings(self, t: int, v: int) -> tuple[str, ...]:
        """What follows variable v's name in the columns of term t."""
        shape = self.layout.shapes[v]
        if shape is not None:
            return ("",) if len(shape) == 1 else shape
        coding = self.codings[v]
        return coding.contrast.names if v in self.contrasted[t] else coding.names

    @cached_property
    def spans(self) -> tuple[range, ...]:
        """Each term's columns."""
        widths = (
            math.prod(len(self._endings(t, v)) for v in term)
            for t, term in enumerate(self.terms.terms)
        )
        starts = itertools.accumulate(widths, initial=int(self.intercept))
        return tuple(range(a, b) for a, b in itertools.pairwise(starts))

    @property
    def width(self) -> int:
        return self.spans[-1].stop if self.spans else int(self.intercept)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The columns' names, as R gives them."""
        names = [INTERCEPT] if self.intercept else []
        for t, term in enumerate(self.terms.terms):
            parts = [list(self._names(t, v)) for v in term]
            names += reduce(lambda fast, slow: [f"{a}:{b}" for b in slow for a in fast], parts)
        return tuple(names)

    @cached_property
    def response_names(self) -> tuple[str, ...]:
        shape = self.layout.shapes[0] or ()
        if len(shape) == 1:
            return (self.terms.variables[0].text,)
        return tuple(name or f"Y{j + 1}" for j, name in enumerate(shape))

    @cached_property
    def coded_terms(self) -> dict[int, TermColumns]:
        """The terms that have factors, by their number."""
        by_term = self.layout.by_term
        return {t: self._term_columns(t) for t, term in enumerate(by_term) if term.factors}

    def _term_columns(self, t: int) -> TermColumns:
        term, layout = self.terms.terms[t], self.layout.by_term[t]
        places, mixes, stride = [], [], 1
        for v in term:
            count = len(self.codings[v].levels if v in layout.factors else self._endings(t, v))
            contrast = self.codings[v].contrast if v in self.contrasted[t] else None
            place = np.arange(count)
            if contrast is not None and contrast.baseline is not None:
                place[contrast.baseline + 1 :] -= 1
                place[contrast.baseline], count = -(2**30), count - 1
            places.append(place * stride)
            mixes.append(count if contrast is None or contrast.matrix is None else contrast.matrix)
            stride *= count
        axes = [places[term.index(v)] for v in (*layout.numerics[::-1], *layout.factors)]
        grid = np.maximum(reduce(np.add.outer, axes), -1)
        position = grid.reshape(len(layout.covariates), *grid.shape[len(layout.numerics) :])
        mix = None
        if not all(isinstance(m, int) for m in mixes):
            mix = reduce(np.kron, [np.eye(m) if isinstance(m, int) else m for m in mixes[::-1]])
        return TermColumns(layout, self.spans[t], position, mix)

    @cached_property
    def plain_columns(self) -> Array:
        """The columns that are the panel's rows `layout.plain`."""
        spans = zip(self.spans, self.layout.by_term, strict=True)
        return np.array([j for span, term in spans if not term.factors for j in span], dtype=int)

    @cached_property
    def covariates(self) -> Array:
        """For each column, and then each response, the row of the panel that carries it."""
        rows = np.zeros(self.width + len(self.layout.responses), dtype=int)
        rows[self.plain_columns], rows[self.width :] = self.layout.plain, self.layout.responses
        for term in self.coded_terms.values():
            if term.layout.numerics:
                raw = np.zeros(term.raw_width + 1, dtype=int)
                raw[term.position.T] = term.layout.covariates
                source = slice(-1) if term.mix is None else np.abs(term.mix).argmax(axis=0)
                rows[term.columns.start : term.columns.stop] = raw[source]
        return rows

    @cached_property
    def absorbed(self) -> int | None:
        """The term, if any, that is a factor so large that the solver should treat it apart."""
        sizes = {
            t: len(self.spans[t])
            for t, (factors, numerics, _) in enumerate(self.layout.by_term)
            if len(factors) == 1 and not numerics
            if factors[0] not in self.contrasted[t]
            or self.codings[factors[0]].contrast.matrix is None
        }
        largest = max(sizes, key=sizes.__getitem__, default=None)
        return largest if largest is not None and sizes[largest] >= self.absorb_from else None


def code_factor(
    labels: tuple[str, ...], kind: FactorKind, ordered: bool, choice: Any, variable: str
) -> Coding:
    """A factor with these levels, under the chosen contrasts or else R's default ones."""
    reusable = len(labels) <= _CACHED_LEVELS and isinstance(choice, str | None)
    return (_cached_coding if reusable else _coding)(labels, kind, ordered, choice, variable)


def _coding(
    labels: tuple[str, ...], kind: FactorKind, ordered: bool, choice: Any, variable: str
) -> Coding:
    names = level_names(labels, kind)
    default = "poly" if ordered else "treatment"
    if choice is None and variable.startswith("C("):
        return Coding(labels, names, written_contrast(variable, names, default), kind)
    return Coding(
        labels, names, make_contrast(default if choice is None else choice, names, variable), kind
    )


_cached_coding = lru_cache(maxsize=256)(_coding)


def contrast_choices(layout: Layout, contrasts: Mapping[str, Any] | None) -> dict[int, Any]:
    """The user's `contrasts`, by variable."""
    if contrasts is None:
        return {}
    if not isinstance(contrasts, Mapping):
        raise LinealError('`contrasts` must be a dict, such as `{"wool": "sum"}`.')
    factors = {layout.terms.variables[v].text: v for v in layout.factors}
    return {factors[factor_named(name, factors)]: choice for name, choice in contrasts.items()}


def factor_named(name: str, factors: Mapping[str, Any]) -> str:
    """The key of `factors` that a user means by `name`, however they spaced or quoted it."""
    spellings = [name, f"`{name}`", f"factor({name})"]
    with suppress(LinealError):
        spellings.insert(1, parse_expression(str(name)).text)
    for spelling in spellings:
        if spelling in factors:
            return spelling
    advice = suggestion(name, factors) or "It has none; write `factor(x)` to make one."
    raise LinealError(f"{quoted(name)} is not a factor in this model. {advice}")


def make_design(layout: Layout, codings: Mapping[int, Coding]) -> Design:
    """The design, unless it is too wide to fit."""
    reusable = math.prod([len(coding.levels) for coding in codings.values()]) <= _CACHED_LEVELS**2
    return (_cached_design if reusable else _design)(layout, tuple(codings.items()), ABSORB_FROM)


def _design(layout: Layout, codings: tuple[tuple[int, Coding], ...], absorb_from: int) -> Design:
    design = Design(layout, dict(codings), absorb_from)
    apart = 0 if design.absorbed is None else len(design.spans[design.absorbed])
    if design.width - apart > MAX_COLUMNS + 1:
        widths = {t: len(span) for t, span in enumerate(design.spans) if t != design.absorbed}
        widest = max(widths, key=widths.__getitem__)
        label = layout.terms.labels[widest]
        raise DataError(
            f"The model would have {design.width:,} columns, {widths[widest]:,} of them from "
            f"{quoted(label)}. The limit is {MAX_COLUMNS:,}, apart from one large factor. "
            "If a column there is an ID, leave it out.",
            label,
        )
    return design


_cached_design = lru_cache(maxsize=128)(_design)
