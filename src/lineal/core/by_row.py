"""Results with a value for each row, labelled as the input's rows are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.core.blocks import FitBlock, Predictor, block_rows
from lineal.core.labels import labels
from lineal.core.model import Model
from lineal.core.rows import Rows
from lineal.data.source import Source
from lineal.design.frame import Frame

#: Gives an array with a row for each quantity, and a column for each row of the block.
RowTask = Callable[[FitBlock], Array]
_Piece = tuple[range | Array, Array]


def by_row(
    model: Model,
    task: RowTask,
    names: Sequence[str],
    *,
    width: int = 0,
    weightless: bool = True,
    pad: bool | None = None,
    extra: Sequence[str] = (),
) -> pd.DataFrame:
    """`task` on the fit's rows. Those of weight zero are left out unless `weightless`.

    Rows with missing values come back as NaN if `pad`, by default under `na_action="exclude"`.
    """
    pad = model.request.na_action == "exclude" if pad is None else pad
    drop = not weightless and model.tally.zero_weight > 0
    pieces = model.map_frames(partial(_piece, task, pad, drop), width + len(names), extra)
    return _table(pieces, names, model.source)


def by_new_row(
    model: Model,
    rows: Rows,
    task: RowTask,
    names: Sequence[str],
    width: int = 0,
    extra: Sequence[str] = (),
) -> pd.DataFrame:
    """`task` on rows from `new_rows`; those that lack a value get NaN."""
    size = block_rows(model.design.layout.height + width + len(names))
    return _table(
        rows.map(partial(_new_piece, model.predictor, task), size, extra), names, rows.source
    )


def one_column(table: pd.DataFrame) -> pd.Series[Any]:
    """A table of one column as an unnamed Series."""
    return pd.Series(table.to_numpy()[:, 0], index=table.index, copy=False)


def _new_piece(predictor: Predictor, task: RowTask, frame: Frame) -> _Piece:
    return _piece(task, True, False, frame, FitBlock(predictor, frame.complete()))


def _piece(task: RowTask, pad: bool, drop: bool, frame: Frame, block: FitBlock) -> _Piece:
    values, used = np.atleast_2d(task(block)), block.frame
    shown = frame if pad else used
    if len(shown) > len(used):
        padded = np.full((len(values), len(shown)), np.nan)
        padded[:, np.searchsorted(shown.positions, used.positions)] = values
        values = padded
    positions = marked_positions(shown)
    if drop:
        keep = shown.weights != 0
        if len(shown) > len(used):
            keep |= shown.missing()
        return np.asarray(positions)[keep], values[:, keep]
    return positions, values


def marked_positions(frame: Frame) -> range | Array:
    """The rows' positions, with their bits flipped where `subset` was NA."""
    if frame.undecided is None:
        return frame.positions
    return np.where(frame.undecided, ~np.asarray(frame.positions), frame.positions)


def _table(pieces: Iterable[_Piece], names: Sequence[str], source: Source) -> pd.DataFrame:
    positions, values = zip(*pieces, strict=True)
    joined = np.concatenate(values, axis=1)
    return pd.DataFrame(joined.T, row_labels(positions, source), labels(names), copy=False)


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
    if not len(undecided) or not isinstance(index.dtype, pd.StringDtype):
        return index
    names = index.to_numpy(copy=True)  # R has no name for a row that `subset` could not decide
    names[undecided] = ["NA", *(f"NA.{k}" for k in range(1, len(undecided)))]
    return pd.Index(names, name=index.name)
