"""Small steps that many tasks take on a block of rows, and ways to merge what they find."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import MatrixBlock
from lineal.engine.blocks import FitBlock
from lineal.kernels import products


def observed(block: FitBlock, values: Array) -> Array:
    """`values` without the rows of weight zero."""
    weights = block.frame.weights
    return values if weights is None or weights.all() else values.compress(weights > 0, axis=-1)


def weights_of(block: FitBlock) -> Array:
    """Ones, if the fit has no weights."""
    return np.ones(len(block)) if block.weights is None else block.weights


def positions(block: FitBlock, rows: Array | None = None) -> Array:
    """Where the block's rows, or these of them, stand in the source."""
    frame = block.frame
    if rows is not None:
        return frame.block.positions_of(frame.block_rows(rows))
    run = frame.positions
    return np.arange(run.start, run.stop) if isinstance(run, range) else run


def largest(scores: Array, count: int) -> Array:
    """Where the `count` largest scores are, in order; the earlier row wins a tie."""
    rows = np.flatnonzero(~np.isnan(scores))
    if len(rows) > count > 0:
        present = scores[rows]
        rows = rows[present >= np.partition(present, -count)[-count]]
    return np.asarray(rows[np.argsort(-scores[rows], kind="stable")[:count]])


def cross(block: MatrixBlock, values: Array) -> Array:
    """Z' @ values.T, in which a factor's share is a sum by level."""
    design = block.design
    sums = products(block.panel[: design.layout.plain.stop], values)
    if not design.coded_terms:
        return sums[int(not design.intercept) :]
    result = np.empty((design.width, len(values)))
    result[: int(design.intercept)], result[design.plain_columns] = sums[0], sums[1:]
    for term in design.coded_terms.values():
        raw, cells = np.zeros((term.raw_width + 1, len(values))), block.cells(term)
        for covariate, position in zip(term.layout.covariates, term.position, strict=True):
            for j, row in enumerate(values * block.panel[covariate] if covariate else values):
                raw[position.ravel(), j] = np.bincount(cells, row, position.size)
        columns = slice(term.columns.start, term.columns.stop)
        result[columns] = raw[:-1] if term.mix is None else term.mix.T @ raw[:-1]
    return result


def raw_columns(columns: Array, block: FitBlock) -> Array:
    """These columns of X, and then y: weighted, and not centred."""
    raw = MatrixBlock(block.design, block.frame)
    return np.asarray(np.vstack([raw.dense()[columns], raw.responses]) * block.root_weights)


def add_each(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(x + y for x, y in zip(a, b, strict=True))


class Run(NamedTuple):
    """Sums over pairs of nearby rows. `head` and `tail` hold the outer rows, a column each."""

    sums: tuple[Any, ...]
    head: Array
    tail: Array


def join_runs(reach: int, seam: Callable[[Array, Array], tuple[Any, ...]], a: Run, b: Run) -> Run:
    """`seam` of a tail and a head sums the pairs across them, which are up to `reach` apart."""
    sums = add_each(add_each(a.sums, seam(a.tail, b.head)), b.sums)
    head, tail = np.hstack([a.head, b.head]), np.hstack([a.tail, b.tail])
    return Run(sums, head[:, :reach], tail[:, max(0, tail.shape[1] - reach) :])
