"""The model frame: a formula's variables, evaluated on one block of rows."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import Column, Factor, Matrix, Time, is_missing, take
from lineal.data.source import Block
from lineal.design.evaluate import Scope, as_column, blame, evaluate
from lineal.design.training import columns_read
from lineal.design.values import numbers, vector
from lineal.errors import FormulaError
from lineal.formula.terms import Terms
from lineal.formula.tree import Name, Node

Variable = Array | Factor | Matrix


@dataclass(slots=True)
class Frame:
    """`values` maps positions in `Terms.variables` to columns. `rows` are the block's rows kept."""

    values: dict[int, Variable]
    weights: Array | None
    offset: Array | None
    block: Block
    rows: Array | None = None
    #: The rows for which `subset` is NA, if there are any. As in R, they count as missing.
    undecided: Array | None = None
    #: For each way of clustering that lacks some labels, the rows that do. They count as missing.
    unclustered: tuple[tuple[Node, Array], ...] = ()

    def __len__(self) -> int:
        return len(self.block if self.rows is None else self.rows)

    def take(self, rows: Array) -> Frame:
        """The frame's rows at these positions."""
        return Frame(
            {v: variable(take(value, rows)) for v, value in self.values.items()},
            None if self.weights is None else self.weights[rows],
            None if self.offset is None else self.offset[rows],
            self.block,
            self.block_rows(rows),
            None if self.undecided is None else self.undecided[rows],
            self.unclustered and tuple((node, gaps[rows]) for node, gaps in self.unclustered),
        )

    def block_rows(self, rows: Array) -> Array:
        return rows if self.rows is None else self.rows[rows]

    def missing(self) -> Array | None:
        """Which rows lack a value; None if none do."""
        missing = self.undecided
        for _, gaps in self.unclustered:
            missing = gaps if missing is None else missing | gaps
        for value in (*self.values.values(), self.weights, self.offset):
            if value is not None and has_missing(value):
                missing = is_missing(value) if missing is None else missing | is_missing(value)
        return missing

    def complete(self) -> Frame:
        missing = self.missing()
        return self if missing is None else self.take(np.flatnonzero(~missing))

    def kept(self, column: Column) -> Column:
        """Any column of the block, cut to this frame's rows."""
        return column if self.rows is None else take(column, self.rows)

    def factor(self, v: int) -> Factor:
        value = self.values[v]
        assert isinstance(value, Factor)
        return value

    @property
    def positions(self) -> range | Array:
        """Where the frame's rows stand in the source."""
        return self.block.positions if self.rows is None else self.block.positions_of(self.rows)

    def locate(self, row: int) -> tuple[str, object]:
        """A row of the frame as a message words it, and its label."""
        row = row if self.rows is None else int(self.rows[row])
        return self.block.where(row), self.block.label(row)


def has_missing(value: Variable) -> bool:
    if isinstance(value, Factor):
        return bool(value.codes.min(initial=0) < 0)
    values = value.values if isinstance(value, Matrix) else value
    if values.dtype.kind != "f" or not values.size:
        return False
    least = values.min()  # NaN if any value is
    return bool(least != least)


def variable(value: Column) -> Variable:
    return value.numbers() if isinstance(value, Time) else value


@dataclass(frozen=True, eq=False)
class Recipe:
    """Everything needed to make the model frame of any block."""

    terms: Terms
    scope: Scope
    weights: Node | None = None
    subset: Node | None = None
    offset: Node | None = None
    clusters: tuple[Name, ...] = ()
    #: Whether the response may be a factor, or successes and failures, whose sum is then a weight.
    binomial: bool = field(default=False, kw_only=True)
    #: Whether a level that the fit has not seen counts as a missing value.
    lenient: bool = field(default=False, kw_only=True)

    @cached_property
    def nodes(self) -> list[Node]:
        arguments = (self.weights, self.subset, self.offset, *self.clusters)
        return [*self.terms.variables, *(node for node in arguments if node is not None)]

    @cached_property
    def columns(self) -> list[str]:
        """The source's columns that `frame` reads."""
        return columns_read(self.nodes, self.scope)

    @property
    def offsets(self) -> list[Node]:
        in_formula = [self.terms.variables[v] for v in self.terms.offsets]
        return in_formula if self.offset is None else [*in_formula, self.offset]

    def frame(self, block: Block) -> Frame:
        """The training rows of `block` that are in the subset, missing values and all."""
        values = {v: self.column(node, block) for v, node in enumerate(self.terms.variables)}
        if self.terms.response is not None and isinstance(values[0], Factor) and not self.binomial:
            with blame(self.terms.response, block, self.scope):
                values[0] = numbers(values[0])
        weights = None if self.weights is None else self.numbers(self.weights, block)
        if self.binomial and isinstance(counts := values[0], Matrix) and len(counts.values) == 2:
            weights = np.abs(counts.values).sum(axis=0, dtype=float) * (
                1 if weights is None else weights
            )
        frame = Frame(values, weights, self._offset(block), block)
        for node in self.clusters:
            if (gaps := is_missing(block.columns[self.scope.columns[node.name]])).any():
                frame.unclustered += ((node, gaps),)
        if self.subset is None:
            return frame
        chosen = evaluate(self.subset, block, self.scope)
        if not (isinstance(chosen, Factor) and chosen.kind == "logical"):
            raise FormulaError(
                "`subset` must be TRUE or FALSE for each row, as in `x > 0`. "
                "To choose rows by number, pass a list of positions, counting from 0.",
                self.subset.span,
            )
        if chosen.codes.ndim:
            as_column(chosen, self.subset, len(block))
        codes = np.broadcast_to(chosen.codes, len(block))
        frame.undecided = codes < 0 if codes.min(initial=0) < 0 else None
        return frame.take(np.flatnonzero(codes != 0))

    def predictors(self, block: Block) -> Frame:
        """The frame of new rows, which have no response, weights or subset."""
        values = {v: self.column(self.terms.variables[v], block) for v in self.terms.predictors}
        return Frame(values, None, self._offset(block), block)

    def column(self, node: Node, block: Block) -> Variable:
        """The value of any expression in this scope, for each row of the block."""
        return variable(as_column(evaluate(node, block, self.scope), node, len(block)))

    def numbers(self, node: Node, block: Block) -> Array:
        value = self.column(node, block)
        if isinstance(value, np.ndarray):
            return np.asarray(value, dtype=np.float64)
        with blame(node, block, self.scope):
            return vector(value)

    def _offset(self, block: Block) -> Array | None:
        total = None
        for node in self.offsets:
            total = self.numbers(node, block) + (0 if total is None else total)
        return total
