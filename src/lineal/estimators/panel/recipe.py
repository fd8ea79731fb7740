"""Model frames in which each fixed effect is a column of level numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import Factor
from lineal.data.source import Block
from lineal.design.frame import Frame, Recipe, Variable
from lineal.design.training import columns_read
from lineal.engine.rows import Rows
from lineal.errors import DataError, quoted
from lineal.estimators.panel.numbering import MISSING, UNSEEN, Numbering, spelled_level
from lineal.formula.tree import Effect, Node


@dataclass(frozen=True, eq=False)
class PanelRecipe(Recipe):
    """Rows in levels that the fit has dropped look like rows with a missing value."""

    numberings: Mapping[int, Numbering] = field(kw_only=True)  # by variable
    #: The positions of rows that are dropped although their levels stay.
    separated: Array = field(kw_only=True, default_factory=lambda: np.empty(0, dtype=int))

    @classmethod
    def of(cls, recipe: Recipe, numberings: Sequence[Numbering]) -> PanelRecipe:
        parts = {part.name: getattr(recipe, part.name) for part in fields(Recipe)}
        return cls(**parts, numberings=dict(zip(recipe.terms.effects, numberings, strict=True)))

    @cached_property
    def sizes(self) -> dict[int, int]:
        """Each effect's number of levels, the largest first."""
        by_size = sorted(self.numberings.items(), key=lambda item: -item[1].size)
        return {v: numbering.size for v, numbering in by_size}

    def column(self, node: Node, block: Block) -> Variable:
        if not isinstance(node, Effect):
            return super().column(node, block)
        numbering = self.numberings[self.terms.variables.index(node)]
        codes = numbering.of_own(node, block, self.scope)
        if len(self.separated):
            positions = block.positions_of(np.arange(len(block)))
            codes = np.where(np.isin(positions, self.separated), MISSING, codes)
        return Factor(codes, (), "integer")

    def predictors(self, block: Block) -> Frame:
        frame = super().predictors(block)
        for v in self.terms.effects:
            effect = self.terms.variables[v]
            codes = self.numberings[v].of_new(effect, block, self.scope)
            if codes.min(initial=0) == UNSEEN and not self.lenient:
                row = int(np.argmin(codes))
                level = spelled_level(effect, block, self.scope, row)
                raise DataError(
                    f"{quoted(effect.text)} has the new level {quoted(level)} in "
                    f"{block.where(row)}, for which the fit has no effect.",
                    effect.text,
                    block.label(row),
                    level,
                )
            frame.values[v] = Factor(codes, (), "integer")
        return frame


class PanelRows(Rows):
    recipe: PanelRecipe
    takes_bars = True

    @cached_property
    def columns(self) -> list[str]:
        """The effects of a table in memory are numbered already, and need not be read again."""
        recipe = self.recipe
        numbered = [v for v, each in recipe.numberings.items() if each.known is not None]
        nodes = [node for v, node in enumerate(recipe.nodes) if v not in numbered]
        return columns_read(nodes, recipe.scope)
