"""Results with a value for each row, labelled as the input's rows are."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.memory import MemorySource
from lineal.data.source import Source
from lineal.design.frame import Frame, Recipe
from lineal.engine.blocks import FitBlock, Predictor, block_rows
from lineal.engine.labels import float_table
from lineal.engine.rows import Rows
from lineal.errors import LinealError, check_choice, counted, printable, warn
from lineal.estimators.model import Model

#: Gives an array with a row for each quantity, and a column for each row of the block.
RowTask = Callable[[FitBlock], Array]
_Piece = tuple[range | Array, Array]

#: The last column of a plan for predictions from a rank-deficient fit: 1 where they are NaN.
UNDETERMINED = "(undetermined)"

_SURELY_FITS, _MOST_BYTES = 10**8, 8 * 10**9
_WRITE_INSTEAD = "`write_rows` and `write_predictions` write it to a file, a block at a time."


@dataclass(slots=True)
class RowPlan:
    """A result by row that has not been computed: `task` on the `new` rows, or the fit's own."""

    model: Model
    new: Rows | None
    task: RowTask
    names: Sequence[str]
    width: int
    extra: Sequence[str]
    pad: bool  # whether rows that lack a value are shown, as NaN
    drop: bool  # whether rows of weight zero are not
    is_series: bool = False  # whether its one column is given without a name
    attrs: dict[str, Any] = field(default_factory=dict)  # for the table

    @property
    def rows(self) -> Rows:
        return self.new or self.model.require_rows()

    @property
    def shown_names(self) -> list[str]:
        return [name for name in self.names if name != UNDETERMINED]

    @property
    def block_rows(self) -> int:
        return block_rows(self.model.design.layout.height + self.width + len(self.names))

    def map(self, finish: Callable[[Frame, Array], Any]) -> Iterator[Any]:
        """`finish` of each block's rows that are shown and their values, in order."""
        visit = partial(_visit, self.task, self.pad, self.drop, finish)
        if self.new is None:
            return self.model.map_frames(visit, self.width + len(self.names), self.extra)
        return self.new.map(self.on_frame(finish), self.block_rows, self.extra)

    def on_frame(self, finish: Callable[[Frame, Array], Any]) -> Callable[[Frame], Any]:
        """What `map` does to one frame, as a function that can be sent to a worker."""
        visit = partial(_visit, self.task, self.pad, self.drop, finish)
        return partial(_visit_frame, self.model.predictor, self.rows.recipe.lenient, visit)

    def taking_new_levels(self, new_levels: str) -> RowPlan:
        """The same, where a level that the fit has not seen gives an "error" or "nan"."""
        check_choice("new_levels", new_levels, ("error", "nan"))
        if new_levels == "error" or self.new is None:
            return self
        return replace(self, new=replace(self.new, recipe=lenient(self.new.recipe)))

    def series(self) -> RowPlan:
        """The same, to be given as a Series if it has one column."""
        self.is_series = len(self.shown_names) == 1
        return self

    def table(self) -> pd.DataFrame:
        source = self.rows.source
        n = (source.n_rows or 0) if self.new else self.model.tally.complete
        require_room(n, len(self.names), _WRITE_INSTEAD)
        if isinstance(source, MemorySource) and not source.is_small and self._shows_every_row():
            values = np.empty((len(self.names), source.n_rows))
            deque(self.map(partial(_store, values)), maxlen=0)
            index = source.labels(range(source.n_rows))
        else:
            positions, pieces = zip(*self.map(_placed), strict=True)
            values, index = np.concatenate(pieces, axis=1), row_labels(positions, source)
        shown = self.shown_names
        if len(shown) < len(values) and (undetermined := values[-1] == 1).any():
            warn_undetermined(int(undetermined.sum()), index[undetermined.argmax()])
        table = float_table(values[: len(shown)], index, shown)
        if self.attrs:
            table.attrs.update(self.attrs)
        return table

    def _shows_every_row(self) -> bool:
        if self.new is not None:
            return self.pad
        return not self.drop and self.model.tally.complete == self.rows.source.n_rows


def require_room(rows: int, columns: int, advice: str) -> None:
    """Refuse a table of numbers that would exhaust the memory."""
    size = 8 * rows * columns
    if size < _SURELY_FITS:
        return
    room = _MOST_BYTES
    with suppress(AttributeError, ValueError):  # Windows does not say
        # The blocks and the whole that they are joined into are in memory together.
        room = min(room, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2)
    if size > room:
        raise LinealError(
            f"The result would have {rows:,} rows and {counted(columns, 'column')}, and take "
            f"{size / 1e9:,.1f} GB; the limit here is {room / 1e9:,.1f} GB. {advice}"
        )


def plan_rows(
    model: Model,
    task: RowTask,
    names: Sequence[str],
    *,
    width: int = 0,
    weightless: bool = True,
    pad: bool | None = None,
    extra: Sequence[str] = (),
) -> RowPlan:
    """`task` on the fit's rows. Those of weight zero are left out unless `weightless`.

    Rows with missing values come back as NaN if `pad`, by default under `na_action="exclude"`.
    """
    pad = model.spec.na_action == "exclude" if pad is None else pad
    drop = not weightless and model.tally.zero_weight > 0
    return RowPlan(model, None, task, names, width, extra, pad, drop)


def lenient(recipe: Recipe) -> Recipe:
    """The recipe, with functions such as `relevel` taking a new level for a missing value."""

    def listed(learned: Any) -> Any:
        if not isinstance(learned, dict):
            return learned
        inner = {
            key: list(map(listed, learned[key])) for key in learned.keys() & {"parts", "sides"}
        }
        return learned | inner | {"listed": True}

    state = {text: listed(learned) for text, learned in recipe.scope.state.items()}
    return replace(recipe, scope=replace(recipe.scope, state=state), lenient=True)


def warn_undetermined(count: int, first: Any) -> None:
    warn(
        f"The fit has aliased coefficients, and cannot determine {count:,} of the new rows, "
        f"first row {printable(first)}. Their predictions are NaN."
    )


def one_column(table: pd.DataFrame) -> pd.Series[Any]:
    """A table of one column as an unnamed Series."""
    values = table.to_numpy()[:, 0]
    try:  # pandas locks the view, to guard a table that nobody else holds
        values.flags.writeable = True
    except ValueError:
        values = values.copy()
    return pd.Series(values, index=table.index, copy=False)


def _visit_frame(
    predictor: Predictor, is_lenient: bool, visit: Callable[[Frame, FitBlock], Any], frame: Frame
) -> Any:
    frame = predictor.known_only(frame) if is_lenient else frame
    return visit(frame, predictor.block(frame.complete()))


def _visit(
    task: RowTask,
    pad: bool,
    drop: bool,
    finish: Callable[[Frame, Array], Any],
    frame: Frame,
    block: FitBlock,
) -> Any:
    values, used = np.atleast_2d(task(block)), block.frame
    shown = frame if pad else used
    missing = shown.missing() if len(shown) > len(used) else None
    if missing is not None:
        padded = np.full((len(values), len(shown)), np.nan)
        padded[:, ~missing] = values
        values = padded
    if drop:
        keep = shown.weights != 0 if missing is None else (shown.weights != 0) | missing
        shown, values = shown.take(np.flatnonzero(keep)), values[:, keep]
    return finish(shown, values)


def _store(whole: Array, shown: Frame, values: Array) -> None:
    """Each thread writes its own rows while they are in its cache, so nothing is joined later."""
    rows = shown.positions
    whole[:, slice(rows.start, rows.stop) if isinstance(rows, range) else rows] = values


def _placed(shown: Frame, values: Array) -> _Piece:
    return marked_positions(shown), values


def marked_positions(frame: Frame) -> range | Array:
    """The rows' positions, with their bits flipped where `subset` was NA."""
    if frame.undecided is None:
        return frame.positions
    return np.where(frame.undecided, ~np.asarray(frame.positions), frame.positions)


def row_labels(runs: Sequence[range | Array], source: Source) -> pd.Index[Any]:
    """The labels for each block's `marked_positions`, joined."""
    if all(isinstance(run, range) for run in runs):
        return source.labels(range(sum(map(len, runs))))
    positions = np.concatenate(
        [np.arange(run.start, run.stop) if isinstance(run, range) else run for run in runs]
    )
    undecided = np.flatnonzero(positions < 0)
    positions[undecided] = ~positions[undecided]
    index = source.labels(positions)
    if not len(undecided) or index.inferred_type != "string":
        return index
    names = index.to_numpy(copy=True)  # R has no name for a row that `subset` could not decide
    names[undecided] = ["NA", *(f"NA.{k}" for k in range(1, len(undecided)))]
    renamed: pd.Index[Any] = pd.Index(names, name=index.name)
    return renamed
