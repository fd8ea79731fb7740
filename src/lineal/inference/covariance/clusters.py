"""The meat of clustered errors, in one way or several (Cameron, Gelbach and Miller, 2011).

Each cluster's rows of Z, times w e / sigma, are summed first, and only those sums are taken to the
orthonormal basis. The sums for a factor's columns are sparse: a cluster meets few of its cells.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.data.memory import MemorySource, column_length, from_mapping
from lineal.data.source import moved_rows
from lineal.design.design import Design
from lineal.design.matrix import multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import add_each
from lineal.engine.caller import caller_variables
from lineal.engine.grouping import Grouping, GroupSums, by_column, by_values, crossed
from lineal.errors import DataError, LinealError, listed, quoted, suggestion
from lineal.estimators.model import Model
from lineal.estimators.standard_errors import MOST_WAYS
from lineal.inference.covariance.factored import suits_cells, unscaled
from lineal.inference.covariance.meat import LevelMeat, Meat
from lineal.inference.covariance.row_variances import Levels
from lineal.inference.covariance.scores import score_residuals
from lineal.inference.covariance.white import white

_DENSE_SUMS = 2**17  # a table by cluster and cell up to this size is not worth keeping sparse
_CHUNK_VALUES = 2**20
_MANY = 4  # clusters for each column


def cluster_ways(model: Model, cluster: Any) -> dict[str, Grouping]:
    """What the user gave as `cluster`: a name, an array, a list of either, or a DataFrame."""
    if isinstance(cluster, pd.DataFrame):
        cluster = [column for _, column in cluster.items()]
    several = isinstance(cluster, list | tuple) and not _are_labels(model, cluster)
    given = list(cluster) if several else [cluster]
    if not 0 < len(given) <= MOST_WAYS:
        raise LinealError(
            f"`cluster` takes 1 to {MOST_WAYS} columns, or a label for each row; "
            f"this list has {len(given):,} entries."
        )
    ways = {}
    for place, one in enumerate(given, 1):
        if isinstance(one, str):
            ways[one] = _from_name(model, one)
        else:
            name = str(getattr(one, "name", None) or "cluster")
            name = f"{name} {place}" if name in ways or name in map(_text, given) else name
            ways[name] = _from_array(model, one, name)
    return ways


def _from_name(model: Model, name: str) -> Grouping:
    """A column of the data; or, if the fit was made without `data`, a variable of the caller's."""
    source, spec = model.require_rows().source_with([name]), model.spec
    if source is not model.source and not isinstance(source, MemorySource):
        raise moved_rows(name)
    if name in (*source.names, *getattr(source, "extra", ())):
        return by_column(source, name)
    if spec.given_as == "variables":
        values = spec.env.get(name, caller_variables().get(name))
        if column_length(values) is not None:
            return _from_array(model, values, name)
    advice = suggestion(name, source.names)
    raise DataError(f"The data has no column {quoted(name)} to cluster by. {advice}", name)


def _are_labels(model: Model, entries: Sequence[Any]) -> bool:
    """Whether a list holds a label for each row, rather than columns or their names."""
    if not entries or column_length(entries[0]) is not None:
        return False
    if len(entries) > MOST_WAYS or not isinstance(entries[0], str):
        return True
    by_row = len(entries) in (model.source.n_rows, model.tally.complete)
    return by_row and not all(isinstance(x, str) and x in model.source.names for x in entries)


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _from_array(model: Model, values: Any, name: str) -> Grouping:
    """Labels for each row of the data, or for each row that the fit used."""
    source, length = model.source, column_length(values)
    if length is None:
        raise LinealError(f"`cluster` must be a column's name or an array, not {values!r:.80}.")
    if not isinstance(source, MemorySource):
        raise LinealError(
            "An array of clusters cannot be matched to rows that are not in memory. "
            "Give a column's name instead."
        )
    labelled = isinstance(values, pd.Series) and source.index is not None and source.index.is_unique
    if length == source.n_rows or length != model.tally.complete or labelled:
        return by_column(source.with_columns({name: values}), name)
    column = from_mapping({name: values}).undivided().sample([name]).columns[name]
    grouping = by_values(column, name)
    known = np.full(source.n_rows, -1)
    known[np.concatenate(list(model.map(lambda block: block.frame.positions)))] = grouping.known
    return Grouping(grouping.values, grouping.read, (), known)


def clustered(model: Model, ways: dict[str, Grouping]) -> tuple[Meat, list[int]]:
    """The meat, and each way's number of clusters.

    With several ways, pairs of rows that share two clusters would count twice, so the meats of
    the intersections are taken off and added in turn. Each has its own G / (G - 1); but if
    the formula has a bar, all take the least G, as in fixest.
    """
    meats, counts = [], []
    for size in range(1, len(ways) + 1):
        for names in itertools.combinations(ways, size):
            grouping = reduce(partial(crossed, model.source), [ways[name] for name in names])
            if size > 1 and _all_alone(grouping):
                meat, count = white(model, 0), model.n
            else:
                meat, count = _one_way(
                    model, grouping, names[0], size > 1 and crosses_by_cells(model)
                )
            require_several(count, names)
            counts += [count] * (size == 1)
            meats.append((meat * (-1) ** (size + 1), count))
    if model.recipe.terms.has_bar:
        meats = [(meat, min(counts)) for meat, _ in meats]
    return reduce(operator.add, (meat * (g / (g - 1)) for meat, g in meats)), counts


def require_several(count: int, names: Sequence[str]) -> None:
    if count < 2:
        raise DataError(
            f"Clustered errors need at least two clusters, but the rows of the fit all "
            f"have the same {listed(names)}.",
            names[0],
        )


def crosses_by_cells(model: Model) -> bool:
    """Whether the small clusters where two ways cross are summed by cells. That keeps 9 digits."""
    return suits_cells(model, most_growth=1e6)


def _all_alone(grouping: Grouping) -> bool:
    known = grouping.known
    return known is not None and len(grouping) >= len(known) and np.bincount(known).max() == 1


@dataclass(frozen=True, eq=False)
class _CellSums:
    """Sums by cluster and cell: a dense table, or sparse ones that are added as they grow."""

    tables: tuple[Any, ...]

    def __add__(self, other: _CellSums) -> _CellSums:
        tables = [*self.tables, *other.tables]
        while len(tables) > 1 and 2 * tables[-1].size >= tables[-2].size:
            tables[-2:] = [tables[-2] + tables[-1]]
        return _CellSums(tuple(tables))

    @classmethod
    def of(cls, shape: tuple[int, int], codes: Array, cells: Array, values: Array) -> _CellSums:
        if shape[0] * shape[1] <= _DENSE_SUMS:
            places = codes.astype(np.intp) * shape[1] + cells
            return cls((np.bincount(places, values, shape[0] * shape[1]).reshape(shape),))
        from scipy import sparse

        owners = np.zeros(shape[1], dtype=codes.dtype)
        owners[cells] = codes
        if np.array_equal(owners[cells], codes):  # each cell lies within one cluster
            values = np.bincount(cells, values, shape[1])
            cells = np.flatnonzero(values)
            codes, values = owners[cells], values[cells]
        return cls((sparse.csr_array((values, (codes, cells)), shape),))

    def total(self) -> Any:
        return reduce(operator.add, self.tables[::-1])


def cluster_codes(grouping: Grouping, name: str, block: FitBlock) -> Array:
    """Each row's cluster. Only a row of weight zero may lack one."""
    codes = grouping.of_frame(block.frame)
    if codes.min(initial=0) >= 0:
        return codes
    present = True if block.frame.weights is None else block.frame.weights > 0
    if (missing := (codes < 0) & present).any():
        where, label = block.frame.locate(int(missing.argmax()))
        raise DataError(
            f"{quoted(name)} is missing in {where}, so that row has no cluster. "
            "Give it one, or fit without such rows.",
            name,
            label,
        )
    return np.asarray(np.maximum(codes, 0))


def _block_sums(grouping: Grouping, name: str, sigma: float, block: FitBlock) -> tuple[Any, ...]:
    """By cluster: the panel's plain rows and a count; then each term's covariates by cell."""
    block = block.scoring
    codes, design = cluster_codes(grouping, name, block), block.design
    score_residual = score_residuals(sigma, block)
    present = True if block.frame.weights is None else block.frame.weights > 0
    plain = design.layout.plain.stop
    values = np.empty((plain + 1, len(block)))
    np.multiply(block.panel[:plain], score_residual, out=values[:plain])
    values[plain] = present
    count = max(1, len(grouping))
    sums: list[Any] = [GroupSums.of(count, codes, values)]
    for term in design.coded_terms.values():
        cells, shape = block.cells(term), (count, term.position[0].size)
        for covariate in term.layout.covariates:
            scores = score_residual * block.panel[covariate] if covariate else score_residual
            sums.append(_CellSums.of(shape, codes, cells, scores))
    return tuple(sums)


def _one_way(model: Model, grouping: Grouping, name: str, by_cells: bool) -> tuple[Meat, int]:
    design, root = model.score_design, model.estimate.root
    task = partial(_block_sums, grouping, name, model.sigma)
    plain, *by_cell = (s.total() for s in model.fold(task, add_each, extra=grouping.columns))
    to_basis = multiplier(design, root)
    roots = [table for tables in to_basis.by_cell.values() for table in tables]
    large = unscaled(model).levels
    levels = None if large is None else _of_levels(design, large, by_cell)

    sums, roots = [plain[:-1].T, *by_cell], [to_basis.by_panel_row.T, *roots]
    by_cells = by_cells and len(grouping) > _MANY * len(root)
    core, cross = (_by_cells if by_cells else _in_basis)(sums, roots, levels)
    count = int(np.count_nonzero(plain[-1]))
    if levels is None:
        return Meat(core), count
    own = (levels * levels).sum(axis=0)
    return Meat(core, LevelMeat(cross, own, np.zeros(design.width), ((1.0, levels),))), count


def _in_basis(sums: list[Any], roots: list[Array], levels: Any) -> tuple[Array, Any]:
    """The products of the clusters' scores with themselves, and with any `levels`."""
    core, cross = np.zeros((roots[0].shape[1],) * 2), 0.0
    step = max(1024, _CHUNK_VALUES // max(1, len(core)))
    for start in range(0, len(sums[0]), step):
        chunk = slice(start, start + step)
        scores = reduce(
            operator.iadd, (table[chunk] @ root for table, root in zip(sums, roots, strict=True))
        )
        core += scores.T @ scores
        if levels is not None:
            cross += levels[chunk].T @ scores
    return core, cross


def _by_cells(sums: list[Any], roots: list[Array], levels: Any) -> tuple[Array, Any]:
    """The same, with the sparse sums multiplied first: far less work if clusters are small."""
    from scipy import sparse

    table, root = sparse.hstack(list(map(sparse.csr_array, sums)), "csr"), np.vstack(roots)
    core = root.T @ ((table.T @ table).tocsr() @ root)
    return (core + core.T) / 2, None if levels is None else (levels.T @ table).tocsr() @ root


def _of_levels(design: Design, levels: Levels, by_cell: list[Any]) -> Any:
    """The clusters' scores on the large factor's part of the basis, by column of the model."""
    from scipy import sparse

    terms = [t for t, term in design.coded_terms.items() for _ in term.layout.covariates]
    sums = sparse.csr_array(by_cell[terms.index(design.spans.index(levels.term.columns))])
    coded = np.flatnonzero(levels.sizes)
    entries = levels.sizes[coded], (coded, levels.columns[coded])
    return sums @ sparse.csr_array(entries, (sums.shape[1], design.width))
