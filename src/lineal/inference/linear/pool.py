"""One fit of every term under consideration, from which each smaller model follows without rows.

A smaller model's columns are mostly some of the pool's. But R recodes a term when its margins come
and go: `0 + a + b` without `a` has a column for every level of b. Such columns are combinations.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from lineal.arrays import Array
from lineal.design.design import Design
from lineal.design.layout import MAX_COLUMNS, lay_out
from lineal.errors import DataError, LinealError, listed
from lineal.estimators.least_squares.fitting import fit_quietly
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.refitting import Variables, recipe_for, rows_for, spec_for
from lineal.formula.parser import parse_formula
from lineal.formula.terms import Terms, expand
from lineal.formula.tree import Name, Node
from lineal.inference.linear import recoding
from lineal.inference.linear.extra_squares import Columns
from lineal.inference.linear.recoding import CodedTerm
from lineal.inference.selection import NamedTerm, named_terms, warn_of_fewer_rows
from lineal.solve import extended
from lineal.solve.factorise import RANK_FLOOR
from lineal.solve.gram import Gram
from lineal.solve.solution import pick

_RECODING = "Recoding a factor when another term comes or goes"


def has_gaps(model: LinearModel, variable: Node) -> bool:
    name = variable.name.strip("()") if isinstance(variable, Name) else variable.text
    return name in model.tally.missing_in


def subtracted(model: LinearModel, terms: Collection[Collection[str]] = ()) -> str:
    """The " - z" of a formula, if z has gaps and is not in `terms`: it takes those rows with it."""
    own = model.design.terms
    used = {0, *own.predictors, *own.offsets}
    unused = [node for v, node in enumerate(own.variables) if v not in used]
    names = [node.text for node in unused if has_gaps(model, node)]
    return "".join(f" - {name}" for name in names if not any(name in term for term in terms))


class Pool:
    """A model, as the columns that smaller models are made of."""

    def __init__(self, model: LinearModel) -> None:
        self.model, design = model, model.design
        self.positions = {node.text: v for v, node in enumerate(design.terms.variables)}
        spans = [range(1)] * design.intercept + list(design.spans)
        terms = zip(recoding.coded_terms(design), spans, strict=True)
        self._terms = {frozenset(term): (term, span) for term, span in terms}

    @classmethod
    def around(cls, model: LinearModel, more: Iterable[NamedTerm], caller: Variables) -> Pool:
        """The model's terms and `more`. Takes one pass, unless the model already spans them."""
        own = {frozenset(term): term for term in named_terms(model.design.terms)}
        wanted = {frozenset(term): term for term in more} | own
        if len(wanted) == len(own) and model.rows is None:
            return cls(model)
        numbers = {
            model.design.terms.variables[v].text
            for v, shape in enumerate(model.design.layout.shapes)
            if shape is not None
        }
        _add_presumed_margins(wanted, numbers)
        if len(wanted) == len(own):
            return cls(model)
        old = model.design.terms
        labels = [":".join(term) for term in (own | wanted).values()]
        terms = expand(parse_formula(old.spell(labels) + subtracted(model, wanted)))
        spec = replace(spec_for(model, terms), method="auto")
        return cls(fit_quietly(spec, rows_for(model, terms, caller)))

    def start(self, model: LinearModel) -> LinearModel:
        """The model that the pool was made around, on the pool's rows."""
        if model is self.model:
            return model
        found, tally = self.submodel(model.design.terms), self.model.tally
        if tally.complete < model.tally.complete and tally.read == model.tally.read:
            warn_of_fewer_rows(model, tally)
        elif model.spec.method == "auto" and not agree(model, found.solution.residual_norm[0]):
            raise DataError("The data has changed since the fit. Fit again, or fit on a copy.")
        return found

    def is_absorbed(self, term: CodedTerm) -> bool:
        design = self.model.design
        if design.absorbed is None or len(term) > 1:
            return False
        return term[0].name == design.terms.labels[design.absorbed]

    def design(self, terms: Terms) -> Design:
        pooled = self.model.design
        places = [self.positions.get(node.text, 0) for node in terms.variables]
        layout = lay_out(terms, tuple(pooled.layout.shapes[v] for v in places))
        return Design(layout, {v: pooled.codings[places[v]] for v in layout.factors})

    def submodel(self, terms: Terms) -> LinearModel:
        """The fit of some of the terms, fit only for comparing: it has no way back to the rows."""
        design = self.design(terms)
        columns, sources = self.columns(recoding.coded_terms(design))
        return replace(
            self.model,
            design=design,
            gram=columns.gram,
            tolerances=pick(self.model.tolerances, sources),
            solution=columns.solve(),
            rows=None,
            sums=None,
        )

    def whole_submodel(self, terms: Terms) -> LinearModel:
        """The same as a full model. `terms` may not have variables that no term uses."""
        pooled = self.model
        recipe, rows = recipe_for(pooled.recipe, terms), None
        if pooled.rows is not None:
            sample = pooled.rows.sample()
            values = [sample.values[self.positions[node.text]] for node in terms.variables]
            sample = replace(sample, values=dict(enumerate(values)))
            rows = replace(pooled.rows, recipe=recipe, _sample=sample)
        return replace(
            self.submodel(terms),
            spec=spec_for(pooled, terms),
            recipe=recipe,
            rows=rows,
            residual_quantiles=None,
            few_residuals=None,
        )

    def columns(self, terms: Sequence[CodedTerm]) -> tuple[Columns, Array]:
        """These terms' columns, and for each the pool's column that it is, or most resembles."""
        sources: list[int] = []
        mixes = []
        for term in terms:
            if (found := self._terms.get(frozenset(term))) is None:
                among, mix = self._combination(term)
                mixes.append((len(sources), among, mix))
                sources += among[np.abs(mix).argmax(axis=0)].tolist()
            elif found[0] == term:
                sources += found[1]
            else:
                own, span = found
                order = recoding.reordering([p.width for p in own], list(map(own.index, term)))
                sources += (span.start + order).tolist()
        chosen, everything = np.array(sources, dtype=int), Columns.of(self.model)
        if not mixes:
            return everything.select(chosen), chosen
        tolerances = pick(self.model.tolerances, chosen)
        return Columns(_mixed(self.model, chosen, mixes), tolerances), chosen

    def _combination(self, term: CodedTerm) -> tuple[Array, Array]:
        """Some of the pool's columns, and the matrix that mixes them into the term's."""
        numbers, names = recoding.numbers_in(term), {each.name for each in term}
        kin = [pair for pair in self._terms.values() if recoding.numbers_in(pair[0]) == numbers]
        within = [pair for pair in kin if names.issuperset(each.name for each in pair[0])]
        for given in (within, kin):  # the term's own margins nearly always do
            if sum(len(span) for _, span in given) > MAX_COLUMNS:
                self.model.require_dense(_RECODING)
            if (mix := recoding.express([term], [own for own, _ in given])) is not None:
                return np.array([j for _, span in given for j in span]), mix
        self.model.require_rows()
        label = ":".join(each.name for each in term)
        raise LinealError(f"The contrasts of {listed([label])} do not tell all its levels apart.")


def _mixed(model: LinearModel, sources: Array, mixes: list[tuple[int, Array, Array]]) -> Gram:
    """The cross-products of the columns `sources`, in which each mix replaces a run of them."""
    gram = model.gram
    if gram.large and any(np.isin(among, gram.large.columns).any() for _, among, _ in mixes):
        model.require_dense(_RECODING)
        gram = gram.densified()
    # The combinations join the others as further columns, just before the response.
    dense, p = gram.dense_columns(), gram.width
    rows, chosen, like, count = [], sources.copy(), [np.arange(p)], 0
    for start, among, mix in mixes:
        run, change = slice(start, start + mix.shape[1]), np.zeros((mix.shape[1], len(dense)))
        change[:, np.searchsorted(dense, among)] = mix.T
        change[:, 0] += gram.centre[among] @ mix  # they are not centred
        change[_cancels(gram, change)] = 0
        rows.append(change)
        like.append(sources[run])
        chosen[run], count = p + count + np.arange(len(change)), count + len(change)
    same = np.eye(len(dense))
    return replace(
        gram.combined(np.vstack([same[:-1], *rows, same[-1:]])),
        centre=np.insert(gram.centre, p, np.zeros(count)),
        scale=None if gram.scale is None else gram.scale[np.concatenate([*like, [p]])],
    ).select(chosen)


def _cancels(gram: Gram, change: Array) -> Array:
    """Which combinations leave only rounding, as an empty cell does if made from contrasts."""
    sizes = np.abs(change) @ np.sqrt(extended.rounded(gram.products).diagonal())
    squares = extended.rounded(replace(gram, large=None).combined(change).products).diagonal()
    return np.asarray(squares <= max(RANK_FLOOR**2, 16 * gram.noise) * sizes**2)


def _add_presumed_margins(terms: dict[frozenset[str], NamedTerm], numbers: set[str]) -> None:
    """R takes a factor's margin to be in the model if it is part of an earlier term. It need not
    be: `a:x + a:b` does not span `a`. Without `a:x`, `a:b` does, and so the pool must.
    """
    interactions = [term for term in terms if len(term) > 1]
    for term in interactions:  # grows as it goes
        for name in term - numbers:
            margin = term - {name}
            if margin not in terms and any(
                margin < other != term and len(other) <= len(term) for other in interactions
            ):
                terms[margin] = tuple(each for each in terms[term] if each != name)
                interactions += [margin] * (len(margin) > 1)


def agree(model: LinearModel, residual_norm: float) -> bool:
    """Whether another route to the model's residuals found the same length, up to rounding."""
    tolerance = max(1e-11, 100 * 10**-model.solution.digits)
    return math.isclose(model.solution.residual_norm[0], residual_norm, rel_tol=tolerance)
