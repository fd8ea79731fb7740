"""A source seen through a recipe: model frames, block by block."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np

from lineal.data.memory import MemorySource
from lineal.data.source import BLOCK_ROWS, Block, Source
from lineal.data.threads import quietly
from lineal.design.binding import find_column
from lineal.design.frame import Frame, Recipe
from lineal.design.kinds import conform
from lineal.design.python_functions import require_by_row
from lineal.design.training import columns_read, row_names
from lineal.engine.sources import as_source
from lineal.errors import LinealError
from lineal.formula.bars import ONLY_SOME_TAKE_BARS

T = TypeVar("T")


@dataclass(eq=False)
class Rows:
    """The training rows; or, if `new`, rows to predict for. Frames may hold missing values."""

    source: Source
    recipe: Recipe
    new: bool = False
    _sample: Frame | None = field(default=None, repr=False)

    takes_bars: ClassVar[bool] = False

    @property
    def columns(self) -> list[str]:
        return list(self.recipe.scope.columns.values()) if self.new else self.recipe.columns

    @property
    def _frame_of(self) -> Callable[[Block], Frame]:
        return self.recipe.predictors if self.new else self.recipe.frame

    def source_with(self, names: Iterable[str]) -> Source:
        """The source, with those of `names` that the fit did not read as the table has them now."""
        recipe = self.recipe
        wanted = [name for name in names if name not in recipe.columns]
        return self.source.with_current(wanted, columns_read(recipe.nodes[:1], recipe.scope))

    def sample(self) -> Frame:
        """The frame of the source's sample, as it was when first asked for."""
        if self._sample is None:
            self._sample = self.fresh_sample()
        return self._sample

    def fresh_sample(self) -> Frame:
        if self.recipe.terms.has_bar and not (self.new or self.takes_bars):
            raise LinealError(ONLY_SOME_TAKE_BARS)
        return quietly(self._frame_of, self.source.sample(self.columns))

    def map(
        self, task: Callable[[Frame], T], block_rows: int = BLOCK_ROWS, extra: Sequence[str] = ()
    ) -> Iterator[T]:
        """`task` of each block's frame. `extra` columns are read into `frame.block` as well."""
        if self.source.is_small and not extra:
            return iter([quietly(task, self.sample())])
        on_block = partial(_on_block, self._frame_of, task)
        return self.source.map(on_block, list(dict.fromkeys([*self.columns, *extra])), block_rows)

    def fold(
        self,
        task: Callable[[Frame], T],
        merge: Callable[[T, T], T],
        block_rows: int = BLOCK_ROWS,
        extra: Sequence[str] = (),
    ) -> T:
        if self.source.is_small:
            return next(self.map(task, block_rows, extra))
        on_block = partial(_on_block, self._frame_of, task)
        names = list(dict.fromkeys([*self.columns, *extra]))
        return self.source.fold(on_block, merge, names, block_rows)


def _on_block(frame_of: Callable[[Block], Frame], task: Callable[[Frame], T], block: Block) -> T:
    with np.errstate(all="ignore"):
        return task(frame_of(block))


def new_rows(recipe: Recipe, newdata: Any) -> Rows:
    """`newdata` under what `recipe` has learned. It must hold every column that varies by row."""
    source, scope = as_source(newdata), recipe.scope
    if recipe.offset is not None and recipe.offset.text == "`(offset)`":
        raise LinealError(
            "The fit's `offset` was an array, so the new rows have none. "
            "Put it in the data, and write `offset(name)` in the formula."
        )
    terms = recipe.terms
    nodes = [*(terms.variables[v] for v in (*terms.predictors, *terms.effects)), *recipe.offsets]
    if scope.functions:
        require_by_row(nodes, scope, "new rows")
    wanted = {name for node in nodes for name in row_names(node, scope)}
    columns = {
        name.name: find_column(name, source, "The new data")
        for node in nodes
        for name in node.names
        if name.name in wanted
    }
    source = conform(source, columns, scope, strict=False)
    if scope.functions and isinstance(source, MemorySource):
        source = source.undivided()
    return Rows(source, replace(recipe, scope=replace(scope, columns=columns)), new=True)
