"""Stepwise selection for least squares, which reads the rows at most once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lineal.errors import LinealError, listed, quoted
from lineal.estimators.least_squares.cautions import warn_about
from lineal.estimators.least_squares.fitting import fit_linear
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.refitting import Variables, rows_for
from lineal.formula.parser import parse_formula
from lineal.formula.terms import Terms, expand
from lineal.inference.linear import single_terms
from lineal.inference.linear.pool import Pool, has_gaps
from lineal.inference.linear.single_terms import Change
from lineal.inference.selection import NamedTerm, Search, warn_of_more_rows
from lineal.solve.ladder import is_accurate


class _BySums(Search[LinearModel, Change]):
    """Every candidate follows from the pool's cross-products."""

    def __init__(self, model: LinearModel, more: Sequence[NamedTerm], caller: Variables) -> None:
        self.model, self.pool = model, Pool.around(model, more, caller)
        self.start, self.pooled = self.pool.start(model), self.pool.model.design.terms

    unchanged = staticmethod(single_terms.unchanged)
    drops = staticmethod(single_terms.drops)
    criterion = staticmethod(single_terms.criterion)
    table = staticmethod(single_terms.change_frame)

    def adds(self, model: LinearModel, terms: Sequence[NamedTerm]) -> list[Change]:
        return single_terms.adds(self.pool, model, terms)

    def submodel(self, terms: Terms) -> LinearModel:
        return self.pool.submodel(terms)

    def finished(self, formula: str) -> LinearModel:
        return _finished(self.model, self.pool, formula)


step = _BySums.step


def _finished(model: LinearModel, pool: Pool, formula: str) -> LinearModel:
    """The chosen model as `lm` would fit it. That takes no pass, unless it has more rows."""
    final = pool.whole_submodel(expand(parse_formula(formula)))
    final = replace(final, spec=replace(final.spec, method=model.spec.method))
    tally, terms = final.tally, final.design.terms
    staying = {node.text for node in final.recipe.nodes}
    gone = [
        node.text
        for node in pool.model.design.terms.variables
        if node.text not in staying and has_gaps(pool.model, node)
    ]
    is_enough = final.spec.method == "auto" and (
        is_accurate(final.gram, final.solution) or not is_accurate(model.gram, model.solution)
    )
    if final.rows is None and gone:
        raise LinealError(
            f"The chosen model is {quoted(formula)}. Without {listed(gone)} more rows may be "
            "complete, which a saved fit does not hold. Fit it with `update(formula, data)`."
        )
    if final.rows is None or (is_enough and not gone):
        warn_about(final)
        return final
    final = fit_linear(final.spec, rows_for(final, terms, {}))
    warn_of_more_rows(final, tally, gone)
    return final
