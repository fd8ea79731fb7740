"""One block of the model matrix X, which can be multiplied without being built.

A factor term's share of X @ M is a lookup: the rows of M for a row's cell, times its covariate.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineal.arrays import Array, fill_rows
from lineal.design.design import Design, TermColumns
from lineal.design.frame import Frame
from lineal.design.levels import oddly_spelled
from lineal.design.values import categories
from lineal.errors import DataError, listed, quoted
from lineal.kernels import combinations


@dataclass(frozen=True, eq=False)
class Multiplier:
    """A matrix M with a row for each column of the model, arranged for `MatrixBlock.times`."""

    by_panel_row: Array  # (columns of M, the panel's ones and plain rows)
    by_cell: dict[int, Array]  # by term: (covariates, cells, columns of M)


def multiplier(design: Design, matrix: Array) -> Multiplier:
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    dense = np.zeros((matrix.shape[1], design.layout.plain.stop))
    dense[:, 1:] = matrix[design.plain_columns].T
    if design.intercept:
        dense[:, 0] = matrix[0]
    by_cell = {}
    for t, term in design.coded_terms.items():
        rows = matrix[term.columns.start : term.columns.stop]
        raw = np.vstack([rows if term.mix is None else term.mix @ rows, np.zeros(matrix.shape[1])])
        by_cell[t] = raw[term.position.reshape(len(term.position), -1)]
    return Multiplier(dense, by_cell)


class MatrixBlock:
    """A complete frame's rows of X, with `centre` taken from each row of the panel.

    Arrays here have one *column* for each row of data, which keeps each variable contiguous.
    """

    def __init__(self, design: Design, frame: Frame, centre: Array | None = None) -> None:
        self.design = design
        self.frame = frame
        self.codes = {v: _level_codes(design, frame, v) for v in design.layout.factors}
        pieces = design.layout.pieces(frame)
        self.panel = np.empty((1 + sum(len(p) if p.ndim == 2 else 1 for p in pieces), len(frame)))
        self.panel[0] = 1
        centre = np.zeros(len(self.panel)) if centre is None else centre
        fill_rows(self.panel, pieces, centre, slice(None))

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def responses(self) -> Array:
        """The responses less the offset and their centres, a row each."""
        return self.panel[self.design.layout.responses.start :]

    def cells(self, term: TermColumns) -> Array:
        """Each row's cell in a term, numbered as in the flattened `term.position`."""
        first, *others = term.layout.factors
        cells = self.codes[first]
        for v in others:
            cells = cells * len(self.design.codings[v].levels) + self.codes[v]
        return cells

    def times(self, right: Multiplier) -> Array:
        """(X @ M).T"""
        numbers = self.panel[: self.design.layout.plain.stop]
        if not right.by_cell:
            return combinations(right.by_panel_row, numbers)
        product = np.dot(numbers.T, right.by_panel_row.T)
        for t, tables in right.by_cell.items():
            term = self.design.coded_terms[t]
            cells = self.cells(term)
            for covariate, table in zip(term.layout.covariates, tables, strict=True):
                share = table.take(cells, axis=0)
                if covariate:
                    share *= self.panel[covariate, :, None]
                product += share
        return np.asarray(product.T)

    def dense(self) -> Array:
        """X.T itself, indicators and all."""
        design = self.design
        if not design.coded_terms:
            return self.panel[int(not design.intercept) : design.layout.plain.stop]
        matrix = np.empty((design.width, len(self)))
        matrix[: int(design.intercept)] = 1
        matrix[design.plain_columns] = self.panel[1 : design.layout.plain.stop]
        rows = np.arange(len(self))
        for term in design.coded_terms.values():
            raw, cells = np.zeros((term.raw_width + 1, len(self))), self.cells(term)
            for covariate, position in zip(term.layout.covariates, term.position, strict=True):
                raw[position.ravel()[cells], rows] = self.panel[covariate]
            columns = slice(term.columns.start, term.columns.stop)
            matrix[columns] = raw[:-1] if term.mix is None else term.mix.T @ raw[:-1]
        return matrix


def _level_codes(design: Design, frame: Frame, v: int) -> Array:
    factor, levels = categories(frame.values[v]), design.codings[v].levels
    if factor is not frame.values[v] and len(frame) and (odd := oddly_spelled(levels)):
        name = design.terms.variables[v].text
        raise DataError(
            f"{quoted(name)} has levels such as {quoted(odd)}, which numbers cannot spell. "
            "Give it as text.",
            name,
        )
    codes = factor.codes_of_known(levels).astype(np.intp, copy=False)
    if codes.min(initial=0) < 0:
        row = int(codes.argmin())
        (where, label), level = frame.locate(row), factor.labels[factor.codes[row]]
        name = design.terms.variables[v].text
        raise DataError(
            f"{quoted(name)} has the new level {quoted(level)} in {where}. "
            f"The fit knows {listed(levels)}.",
            name,
            label,
            level,
        )
    return codes
