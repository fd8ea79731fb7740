"""Sums by cell to the cross-products of the model's columns. Contrasts enter only here."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache

import numpy as np

from lineal.arrays import Array
from lineal.design.design import Design, TermColumns
from lineal.engine.totals import Pass, Totals
from lineal.solve import extended
from lineal.solve.accumulate import Tables
from lineal.solve.gram import Gram, LargeFactor

_SMALL_WIDTH = 64
_Placed = tuple[Array, LargeFactor | None, Array | None]


def assemble(totals: Totals, design: Design, taken: Pass) -> Gram:
    layout = design.layout
    if design.coded_terms:
        tables = totals.relabelled({v: coding.levels for v, coding in design.codings.items()})
        if (parts := len(totals.products)) > 1:
            tables = {factors: extended.padded(table, parts) for factors, table in tables.items()}
        small = design.width <= _SMALL_WIDTH and design.absorbed is None
        products, large, mix = (_gather if small else _place)(totals.products, tables, design)
    else:
        first = int(not design.intercept)
        products, large, mix = totals.products[:, first:, first:], None, None
    gram = Gram(
        products,
        taken.centre[design.covariates],
        None if taken.scale is None else taken.scale[design.covariates],
        len(layout.responses),
        design.intercept,
        totals.tally.n,
        taken.slices,
        extended.precision(taken.slices, totals.longest),
        large,
    )
    return gram if mix is None else gram.combined(mix)


def _gather(dense: Array, tables: Tables, design: Design) -> _Placed:
    """What `_place` gives, in one lookup."""
    origins, mix = _origins(design)
    sums = [np.zeros((len(dense), 1)), dense, *map(tables.__getitem__, design.layout.tables)]
    flat = np.concatenate([part.reshape(len(dense), -1) for part in sums], axis=1)
    return flat.take(origins, axis=1), None, mix


@lru_cache(maxsize=128)
def _origins(design: Design) -> tuple[Array, Array | None]:
    """Where `_place` takes each product from, found by giving it the sums' numbers to place."""
    layout, count = design.layout, itertools.count(1)

    def numbered(*shape: int) -> Array:
        return np.fromiter(count, float, math.prod(shape)).reshape(1, *shape)

    dense = numbered(layout.height, layout.height)
    tables = {
        factors: numbered(len(pairs), *(len(design.codings[v].levels) for v in factors))
        for factors, pairs in layout.tables.items()
    }
    origins, _, mix = _place(dense, tables, design)
    return origins[0].astype(np.intp), mix


def _place(dense: Array, tables: Tables, design: Design) -> _Placed:
    """The products of the raw columns, and the matrix that mixes those into the model's."""
    layout, coded = design.layout, design.coded_terms

    # Raw columns are numbered in the model's order. Position -1, a baseline's, is a spare.
    of_panel_row = np.full(layout.height, -1)
    of_panel_row[0], size = (0, 1) if design.intercept else (-1, 0)
    positions, starts = {}, {}
    for t, term in enumerate(layout.by_term):
        starts[t] = size
        if t == design.absorbed:
            positions[t] = np.arange(coded[t].position.size)[None]
        elif t in coded:
            positions[t] = np.where(coded[t].position < 0, -1, coded[t].position + size)
            size += coded[t].raw_width
        else:
            of_panel_row[term.covariates.start : term.covariates.stop] = size + np.arange(
                len(term.covariates)
            )
            size += len(term.covariates)
    of_panel_row[layout.responses.start :] = size + np.arange(len(layout.responses))
    size += len(layout.responses)

    parts = len(dense)
    products = np.zeros((parts, size + 1, size + 1))
    products[:, of_panel_row[:, None], of_panel_row] = dense
    levels = 0 if design.absorbed is None else positions[design.absorbed].size
    weights, sums = np.zeros((parts, levels)), np.zeros((parts, levels, size + 1))

    dense_rows = (0, *layout.plain, *layout.responses)
    terms = [
        (t, term.layout.factors, term.layout.covariates, positions[t]) for t, term in coded.items()
    ]
    for i, (t, own, covariates, position) in enumerate(terms):
        for u, factors, rows, place in [
            (-1, (), dense_rows, of_panel_row[list(dense_rows)]),
            *terms[: i + 1],
        ]:
            cells = tuple(sorted({*own, *factors}))
            slots = layout.slots[cells]
            pairs = [[slots[min(a, b), max(a, b)] for b in rows] for a in covariates]
            values = tables[cells][:, pairs]
            a, b = _spread(position, own, cells)[:, None], _spread(place, factors, cells)[None]
            if t == u == design.absorbed:
                weights = values.reshape(parts, levels)
            elif design.absorbed in (t, u):
                sums[(slice(None), a, b) if t == design.absorbed else (slice(None), b, a)] = values
            else:
                products[:, a, b] = products[:, b, a] = values

    large = None
    if design.absorbed is not None:
        position, first = coded[design.absorbed].position[0], design.spans[design.absorbed].start
        columns = np.where(position < 0, -1, position + first)
        large = LargeFactor(weights, sums[:, :, :-1], columns)
    mixed = {starts[t]: term for t, term in coded.items() if term.mix is not None}
    return products[:, :-1, :-1], large, _mixing(mixed, size) if mixed else None


def _spread(position: Array, factors: tuple[int, ...], cells: tuple[int, ...]) -> Array:
    """A term's positions with an axis for each factor in `cells`, ready to broadcast."""
    lengths = dict(zip(factors, position.shape[1:], strict=True))
    return position.reshape(len(position), *(lengths.get(v, 1) for v in cells))


def _mixing(mixed: dict[int, TermColumns], size: int) -> Array:
    """A row for each of the model's columns, which gives it in terms of the raw ones."""
    change = np.eye(size)
    used = np.ones(size, dtype=bool)
    for start, term in mixed.items():
        assert term.mix is not None
        middle, end = start + len(term.columns), start + term.raw_width
        change[start:middle, start:end], used[middle:end] = term.mix.T, False
    return change[used]
