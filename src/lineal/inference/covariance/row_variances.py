"""z'Vz for each row z of a block: leverages, and the variances of predictions.

With V = L R' this is the dot product of z'L and z'R. A row of a model with factors has hundreds
of columns but only a few that are not zero, so it is quicker to look up V for each pair of those.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.design.design import Design, TermColumns
from lineal.design.matrix import Multiplier
from lineal.engine.blocks import FitBlock

NOISE = 1e-12  # a variance that is negative by this share of its terms is a rounded zero
_FEW_ROWS = 500  # too few to repay making the tables


class Levels(NamedTuple):
    """A large factor's part of the basis. A row has one entry there: its level's size."""

    term: TermColumns
    columns: Array  # by level, its column of the model
    sizes: Array  # by level; zero if it has no coefficient, and then its column means nothing

    def of_rows(self, block: FitBlock, by_level: Array) -> Array:
        return np.asarray(by_level.take(block.cells(self.term)))


class _Slot(NamedTuple):
    """One number of each row: a covariate, in the column of the row's cell of a term."""

    term: int
    covariate: int
    with_plain: Array  # by cell and plain row of the panel
    #: For each slot up to this one: by cell if they share their factors, else by pair of cells.
    with_earlier: list[Array]


@dataclass(frozen=True, eq=False)
class RowVariances:
    design: Design
    left: Multiplier
    right: Multiplier | None  # None if the same as `left`
    levels: Levels | None
    by_level: Array | None  # what each adds to the diagonal of V
    by_cells: bool

    def __call__(self, block: FitBlock) -> Array:
        if self.by_cells and len(block) > _FEW_ROWS:
            variances = self._looked_up(block)
        else:
            left = block.times(self.left)
            right = left if self.right is None else block.times(self.right)
            variances = np.einsum("ij,ij->j", left, right)
        if self.levels and self.by_level is not None:
            variances += self.levels.of_rows(block, self.by_level)
        if self.right is not None and (variances < 0).any():
            left = block.times(self.left)
            return nonnegative(variances, np.einsum("ij,ij->j", left, left))
        return variances

    def _looked_up(self, block: FitBlock) -> Array:
        among_plain, slots = self._tables
        plain = block.panel[: len(among_plain)]
        cells = {t: block.cells(term) for t, term in self.design.coded_terms.items()}
        variances: Array = np.einsum("ij,ij->j", among_plain @ plain, plain)
        for slot in slots:
            own = cells[slot.term]
            share = np.einsum("ji,ij->j", slot.with_plain.take(own, axis=0), plain)
            for other, table in zip(slots, slot.with_earlier, strict=False):
                entries = table.take(
                    own if table.ndim == 1 else own * table.shape[1] + cells[other.term]
                )
                share += entries * block.panel[other.covariate] if other.covariate else entries
            variances += share * block.panel[slot.covariate] if slot.covariate else share
        return variances

    @cached_property
    def _tables(self) -> tuple[Array, list[_Slot]]:
        left, right = self.left, self.right or self.left
        slots: list[_Slot] = []
        earlier: list[tuple[tuple[int, ...], Array, Array]] = []
        for t, term in self.design.coded_terms.items():
            factors = term.layout.factors
            for covariate, a, b in zip(
                term.layout.covariates, left.by_cell[t], right.by_cell[t], strict=True
            ):
                pairs = [
                    np.vecdot(a, d) + np.vecdot(b, c) if others == factors else a @ d.T + b @ c.T
                    for others, c, d in earlier
                ]
                with_plain = a @ right.by_panel_row + b @ left.by_panel_row
                slots.append(_Slot(t, covariate, with_plain, [*pairs, np.vecdot(a, b)]))
                earlier.append((factors, a, b))
        return left.by_panel_row.T @ right.by_panel_row, slots


def nonnegative(variances: Array, size: Array | float) -> Array:
    """Variances made from terms of this size: zero if negative by rounding, NaN if by more."""
    return np.where(variances < -NOISE * size, np.nan, np.maximum(variances, 0))
