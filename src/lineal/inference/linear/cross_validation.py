"""Cross-validation of least squares, from one pass.

The pass keeps each fold's cross-products apart. The other folds' add up to those of a fit, and the
fold's own give that fit's squared errors on it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.blas import blas_for
from lineal.data.source import Block
from lineal.design.layout import Layout
from lineal.engine.assemble import assemble
from lineal.engine.blocks import FitBlock
from lineal.engine.totals import Pass, Totals
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.model import Model
from lineal.inference.by_row import plan_rows
from lineal.inference.covariance.leverage import Leverage, leverage_of
from lineal.inference.validation.folds import MOST_FOLDS, Folds
from lineal.inference.validation.scoring import (
    Scores,
    by_refitting,
    held_out_scores,
    learned_knots,
    refit,
)
from lineal.solve import extended
from lineal.solve.gram import Gram
from lineal.solve.solution import solve

_DIGITS = 9  # that the sums must give, or else rows are read again
_ALIKE = 1e-12  # of the columns' lengths
_MOST_SUMS = 20_000_000  # numbers held for all the folds together
_ROWS_A_FOLD = 8192  # in each block


@np.errstate(all="ignore")
def cross_validate(model: LinearModel, folds: Folds) -> Scores:
    sums = model.own_sums
    if sums is None or learned_knots(model) or len(folds) * _size(sums[1]) > _MOST_SUMS:
        return by_refitting(model, folds)
    taken, whole = sums
    names = list(dict.fromkeys([*model.recipe.columns, *folds.columns]))
    size = min(2**16, _ROWS_A_FOLD * len(folds))
    found = model.source.fold(partial(_by_fold, taken, folds), partial(_merged, taken), names, size)
    parts = [found[fold] for fold in range(len(folds))]
    if not _are_alike(reduce(taken.merge, parts), whole, taken.layout):
        model.require_unchanged()
    counts, squares = np.zeros((2, len(folds)))
    unsettled: list[tuple[int, Model]] = []
    with blas_for(model.source.is_small):
        for fold, (own, rest) in enumerate(zip(parts, _others(taken, parts), strict=True)):
            gram = assemble(rest, model.design, taken)
            solution = solve(gram, model.tolerances)
            if solution.digits < min(_DIGITS, model.solution.digits - 1):
                unsettled.append((fold, refit(model, folds, fold)))
                continue
            total = None
            if not model.is_weighted and solution.rank == model.rank:
                total = _squares(assemble(own, model.design, taken), solution.centred_coef[:, 0])
            if total is None:
                unsettled.append(
                    (fold, replace(model, gram=gram, solution=solution, tally=rest.tally))
                )
            else:
                counts[fold], squares[fold] = own.tally.n, total
    more = held_out_scores(model, folds, unsettled)
    return Scores(folds.labels, counts + more.counts, squares + more.squares)


def _size(totals: Totals) -> int:
    return totals.products.size + sum(table.size for table in totals.tables.values())


def _by_fold(taken: Pass, folds: Folds, block: Block) -> dict[int, Totals]:
    with np.errstate(all="ignore"):
        return {fold: taken.block(taken.recipe.frame(rows)) for fold, rows in folds.members(block)}


def _merged(taken: Pass, a: dict[int, Totals], b: dict[int, Totals]) -> dict[int, Totals]:
    return a | b | {fold: taken.merge(a[fold], b[fold]) for fold in a.keys() & b.keys()}


def _are_alike(a: Totals, b: Totals, layout: Layout) -> bool:
    """Whether sums are plainly those of the same rows, which saves a pass to prove it."""
    first, second = extended.rounded(a.products), extended.rounded(b.products)
    norms = np.sqrt(second.diagonal())
    alike = [np.abs(first - second) <= _ALIKE * norms * norms[:, None]]
    for factors, table in a.relabelled(b.labels).items():
        gaps = np.abs(extended.rounded(table) - extended.rounded(b.tables[factors]))
        alike.append(_ALIKE * norms[np.array(layout.tables[factors])].prod(axis=1) >= gaps.T)
    return all(each.all() for each in alike)


def _others(taken: Pass, parts: Sequence[Totals]) -> Iterator[Totals]:
    """For each part, the sum of the rest. Subtracting it from the whole could cancel."""
    before = list(accumulate(parts[:-1], taken.merge))
    after = list(accumulate(parts[:0:-1], taken.merge))[::-1]
    return iter([after[0], *map(taken.merge, before[:-1], after[1:]), before[-1]])


def _squares(gram: Gram, coef: Array) -> float | None:
    """|y - Z coef|² from the cross-products; None if too much of it cancels."""
    if gram.scale is not None or gram.large is not None:
        return None
    products, weights = extended.rounded(gram.products), np.append(coef, -1)
    total, gross = (
        weights @ products @ weights,
        (np.abs(weights) @ np.sqrt(products.diagonal())) ** 2,
    )
    return float(total) if total > 10**_DIGITS * max(gram.noise, EPSILON) * gross else None


def has_shortcut(model: LinearModel) -> bool:
    """Among very many rows, no single one moves a knot by much."""
    return model.n > MOST_FOLDS or not learned_knots(model)


def leave_one_out(model: LinearModel) -> Scores:
    """A row's error without it is e / (1 - h). Nothing predicts a row whose leverage h is 1."""
    leverage = leverage_of(model)
    task = partial(_deleted_residuals, leverage)
    table = plan_rows(model, task, ["e"], width=leverage.width, weightless=False, pad=False).table()
    errors = table["e"].to_numpy()
    known = np.isfinite(errors)
    return Scores(table.index, known.astype(float), np.where(known, errors, 0) ** 2)


def _deleted_residuals(leverage: Leverage, block: FitBlock) -> Array:
    return np.asarray(block.residuals / (1 - leverage(block)))
