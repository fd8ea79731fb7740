"""Which rows and levels a fit with fixed effects keeps.

A row that is alone in a level is fitted exactly by that level's effect, and so are the rows of a
level in which a count is always zero. They say nothing of the coefficients, but would count among
the observations and clusters. Dropping them can leave others alone, so it goes on until none is.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Factor
from lineal.design.frame import Frame
from lineal.design.levels import join_labels
from lineal.engine.by_block import add_each
from lineal.engine.grouping import GroupSums
from lineal.engine.levels import Labels
from lineal.engine.rows import Rows
from lineal.engine.screening import Tally, check_tally, screen
from lineal.errors import DataError, listed
from lineal.estimators.panel.effects import Dropped
from lineal.estimators.panel.numbering import MISSING, UNSEEN, number_levels
from lineal.estimators.panel.recipe import PanelRecipe, PanelRows
from lineal.solve.connected import without_singletons

#: Gives rows of booleans, each of which must be true somewhere in a level for it to be kept.
Needs = Callable[[Frame], Array]
_BLOCK_ROWS = 2**18


@dataclass(frozen=True, eq=False)
class Census:
    tally: Tally
    labels: Labels  # of the factors among the regressors and instruments
    sums: tuple[GroupSums, ...]  # by effect

    def __add__(self, later: Census) -> Census:
        labels = {v: join_labels(own, later.labels[v]) for v, own in self.labels.items()}
        sums = tuple(a + b for a, b in zip(self.sums, later.sums, strict=True))
        return Census(self.tally + later.tally, labels, sums)


def numbered_rows(rows: Rows) -> PanelRows:
    recipe = rows.recipe
    effects = [recipe.terms.variables[v] for v in recipe.terms.effects]
    numberings = number_levels(effects, rows.source, recipe.scope) if effects else []
    return PanelRows(rows.source, PanelRecipe.of(recipe, numberings))


def settle_rows(
    rows: PanelRows, fail: bool, needs: Needs | None = None, earlier: Dropped | None = None
) -> tuple[PanelRows, Census, Dropped]:
    """The rows with only the levels that are kept, their census, and all that has been dropped."""
    census = _count(rows, fail, needs)
    check_tally(census.tally)
    dropped, empty = earlier or Dropped(census.tally.missing), MISSING if earlier else UNSEEN
    while True:
        sums = [each.total() for each in census.sums]
        counts, kept = [x[0] for x in sums], [np.asarray(x.all(axis=0)) for x in sums]
        cause = None
        if sum(map(np.count_nonzero, kept)) < sum(map(np.count_nonzero, counts)):
            cause = "constant"
        elif any((count == 1).any() for count in counts):
            cause = "singletons"
            kept = [count > 0 for count in without_singletons(counts, _partners(rows, counts))]
        numberings = {
            v: each.keeping(keep, np.where(count > 0, MISSING, empty))
            for (v, each), keep, count in zip(
                rows.recipe.numberings.items(), kept, counts, strict=True
            )
        }
        rows = PanelRows(rows.source, replace(rows.recipe, numberings=numberings))
        # Rows of weight zero go with a level that has no others.
        if not cause and (not census.tally.zero_weight or all(keep.all() for keep in kept)):
            return rows, census, dropped
        before, census, empty = census.tally.n, _count(rows, False, needs), MISSING
        if cause:
            dropped = dropped._replace(**{cause: getattr(dropped, cause) + before - census.tally.n})
        if not census.tally.n:
            variables = rows.recipe.terms.variables
            raise _nothing_left(listed(variables[v].text for v in numberings), dropped)


def _nothing_left(effects: str, dropped: Dropped) -> DataError:
    reason = "is alone in a level" if dropped.singletons else ""
    if dropped.constant:
        reason += " or " * bool(reason) + "has the same outcome as all others in a level"
    return DataError(
        f"There are no rows to fit: each {reason} of {effects}, whose effect then fits it "
        "exactly. Use coarser effects."
    )


def _count(rows: PanelRows, fail: bool, needs: Needs | None) -> Census:
    return rows.fold(partial(_count_block, rows.recipe, fail, needs), Census.__add__, _BLOCK_ROWS)


def _count_block(recipe: PanelRecipe, fail: bool, needs: Needs | None, frame: Frame) -> Census:
    frame, tally = screen(frame, recipe, fail)
    terms = recipe.terms
    used = {*terms.predictors, *(terms.instruments.predictors if terms.instruments else ())}
    labels = {
        v: frame.factor(v).without_unused().labels
        for v in sorted(used)
        if isinstance(frame.values[v], Factor)
    }
    present = _present(frame)[None]
    if needs is not None:
        present = np.vstack([present, needs(frame) * present])
    sums = (
        GroupSums.of(numbering.size, frame.factor(v).codes, present)
        for v, numbering in recipe.numberings.items()
    )
    return Census(tally, labels, tuple(sums))


def _present(frame: Frame) -> Array:
    return np.ones(len(frame)) if frame.weights is None else np.sign(frame.weights)


def _partners(rows: Rows, counts: list[Array]) -> list[Array]:
    """For each effect and level, the sums of every effect's numbers over its rows."""
    if len(counts) == 1:
        return [(counts[0] * np.arange(len(counts[0])))[None]]
    task = partial(
        _partners_in, dict(zip(rows.recipe.terms.effects, map(len, counts), strict=True))
    )
    return [sums.total() for sums in rows.fold(task, add_each, _BLOCK_ROWS)]


def _partners_in(sizes: dict[int, int], frame: Frame) -> tuple[GroupSums, ...]:
    frame = frame.complete()
    numbers = np.stack([frame.factor(v).codes for v in sizes]) * _present(frame)
    return tuple(GroupSums.of(size, frame.factor(v).codes, numbers) for v, size in sizes.items())
