"""Some columns of the model matrix on a block of rows, and their sums by group, never expanded."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.design.design import Design, TermColumns
from lineal.design.matrix import MatrixBlock


class Share(NamedTuple):
    """The `covariates`, a row each, placed among `columns` by each row's cell of a coded `term`.

    An axis of the data's rows has length 1 where they are all alike, and then costs no pass.
    """

    columns: slice | Array
    covariates: Array
    term: TermColumns | None = None
    cells: Array = np.zeros(1, dtype=np.intp)

    def __neg__(self) -> Share:
        return self._replace(covariates=-self.covariates)

    def times(self, coef: Array) -> Array:
        """Its part of each row's linear predictor."""
        coef, term = coef[self.columns], self.term
        if term is None:
            return np.asarray(coef @ self.covariates)
        raw = np.append(coef if term.mix is None else term.mix @ coef, 0)
        table = raw[term.position.reshape(len(term.position), -1)]
        return np.asarray((table.take(self.cells, axis=1) * self.covariates).sum(axis=0))


def term_share(
    design: Design, t: int, numbers: Mapping[int, Array], codes: Mapping[int, Array]
) -> Share:
    """Term t, from its numeric variables and its factors' codes. It is NaN at a code of -1."""
    layout, span = design.layout.by_term[t], design.spans[t]
    covariates, cells = np.ones((1, 1)), np.zeros(1, dtype=np.intp)
    for v in layout.numerics:
        product = np.atleast_2d(numbers[v])[:, None] * covariates
        covariates = product.reshape(len(product) * len(covariates), product.shape[2])
    for v in layout.factors:
        own = codes[v]
        if own.min(initial=0) < 0:
            covariates, own = np.where(own < 0, np.nan, covariates), np.maximum(own, 0)
        cells = cells * len(design.codings[v].levels) + own
    return Share(slice(span.start, span.stop), covariates, design.coded_terms.get(t), cells)


@dataclass(frozen=True, eq=False)
class Summing:
    """Sums over a block's rows, times `weights` if any, with a row for each of `count` groups."""

    block: MatrixBlock
    groups: Array | None
    count: int
    weights: Array | None

    def times(self, more: Array) -> Summing:
        weights = more if self.weights is None else more * self.weights
        return Summing(self.block, self.groups, self.count, weights)

    @cached_property
    def totals(self) -> Array:
        if self.groups is not None:
            return np.bincount(self.groups, self.weights, self.count).astype(float)
        return np.array([float(len(self.block)) if self.weights is None else self.weights.sum()])

    def of(self, values: Array) -> Array:
        """Of a number for each row, or one for all."""
        return np.asarray(self.totals * values if values.size == 1 else self.times(values).totals)

    @cached_property
    def observed(self) -> Array:
        """Of the block's own centred columns."""
        block, design = self.block, self.block.design
        sums = np.zeros((self.count, design.width))
        sums[:, : int(design.intercept)] = self.totals[:, None]
        self.add(Share(design.plain_columns, block.panel[1 : design.layout.plain.stop]), sums)
        for term in design.coded_terms.values():
            rows, span = term.layout.covariates, term.columns
            covariates = block.panel[rows.start : rows.stop]
            self.add(Share(slice(span.start, span.stop), covariates, term, block.cells(term)), sums)
        return sums

    def add(self, share: Share, sums: Array) -> None:
        """Add those of a share to its columns of `sums`."""
        term, covariates, groups, weights = share.term, share.covariates, self.groups, self.weights
        if covariates.shape[1] == len(share.cells) == 1:  # each group is as one heavy row
            groups, weights = np.arange(self.count), self.totals
        elif term is None and groups is None:
            sums[0, share.columns] += covariates.sum(1) if weights is None else covariates @ weights
            return
        groups = np.zeros(len(self.block), dtype=np.intp) if groups is None else groups
        values = covariates if weights is None else covariates * weights
        values = np.broadcast_to(values, (len(values), len(groups)))
        if term is None:
            found = np.reshape(
                [np.bincount(groups, x, self.count) for x in values], (-1, self.count)
            ).T
        else:
            width = term.raw_width + 1  # a baseline's column, numbered -1, goes first
            places = term.position.reshape(len(values), -1).take(share.cells, axis=1)
            slots = (places + (groups * width + 1)).ravel()
            found = np.bincount(slots, values.ravel(), self.count * width).reshape(-1, width)
            found = found[:, 1:] + 0 * found[:, :1]  # a NaN there still spoils the group
            found = found if term.mix is None else found @ term.mix
        sums[:, share.columns] += found
