"""The numbers that a derivation starts from: a few rows to show, and sums over all of them.

Every quantity in a derivation (a column, the response, a fitted value, a residual) is a linear
combination of the model's columns and its response, held as a vector of p + 1 multipliers. Its
sums are taken afresh from the rows, block by block. A fit without rows gives the same sums from
its triangle.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.design import Design
from lineal.design.matrix import MatrixBlock, Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import largest, positions, weights_of
from lineal.errors import joined
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.model import Model
from lineal.formula.tree import Name
from lineal.inference.covariance.factored import unscaled
from lineal.learn.blocks import Table, code

M = TypeVar("M", bound=Model)

SHOWN_ROWS, SHOWN_COLUMNS, LISTED = 5, 4, 12
_MOST_COLUMNS, _MOST_WORK = 600, 2e10


@dataclass(frozen=True, eq=False)
class Combiner:
    """Gives a block's quantities, one in each row: from X if `raw`, else from the centred Z."""

    columns: Multiplier
    response: Array
    raw: bool

    def __call__(self, block: FitBlock) -> Array:
        source = MatrixBlock(block.design, block.frame) if self.raw else block
        values = source.times(self.columns)
        for i in np.flatnonzero(self.response):
            values[i] += self.response[i] * source.responses[0]
        return values


class Rows(NamedTuple):
    labels: pd.Index[Any]
    values: Array  # a row for each
    weights: Array


class Sheet(Generic[M]):
    """What can be shown of any model."""

    def __init__(self, model: M) -> None:
        self.model = model
        self.n, self.p = model.n, model.rank
        self.intercept = model.design.intercept
        self.coef = model.estimate.coef[:, 0]
        self.kept = np.flatnonzero(model.estimate.kept)
        self.slopes = self.kept[self.kept >= self.intercept]

    def name(self, column: int) -> str:
        return code(self.model.design.names[column])

    def series(self, values: Any, columns: Array) -> pd.Series[Any]:
        return pd.Series(values, [self.model.design.names[j] for j in columns], dtype=float)

    def listing(self, columns: Array, values: Mapping[str, Any]) -> Table:
        """A table with a row for each of the first few columns."""
        names = map(self.name, columns[:LISTED])
        rows = list(zip(names, *values.values(), strict=False))
        if len(columns) > LISTED:
            rows.append((f"and {len(columns) - LISTED:,} more", *[""] * len(values)))
        return Table(["", *values], rows)

    def coef_scale(self, columns: Any) -> Array:
        """What errors in coefficients are relative to: their size, unless that is all rounding."""
        errors = unscaled(self.model).standard_errors()[columns] * self.model.sigma
        return np.asarray(np.fmax(np.abs(self.coef[columns]), 1e-3 * errors))

    def rows(
        self,
        values: Callable[[FitBlock], Array],
        count: int = SHOWN_ROWS,
        score: Callable[[FitBlock], Array] | None = None,
    ) -> Rows:
        """The first rows of positive weight, or those that score highest."""
        task = partial(_top_rows, values, score, count)
        best = self.model.fold(
            task,
            partial(_merged_top_rows, count),
            width=SHOWN_COLUMNS if self.p > _MOST_COLUMNS else self.p,
        )
        labels = self.model.source.labels(best[:, 1].astype(int))
        return Rows(labels, best[:, 3:], best[:, 2])


class Worksheet(Sheet[LinearModel]):
    def __init__(self, model: LinearModel) -> None:
        super().__init__(model)
        #: Whether the model is the textbook's straight line, y = a + b x.
        self.is_line = self.intercept and self.p == 2
        #: Whether X'X is too large to be worth writing out.
        self.is_wide = self.p > _MOST_COLUMNS or self.n * self.p**2 > _MOST_WORK
        #: The columns that the derivations with matrices work on.
        self.worked = self.kept[:SHOWN_COLUMNS] if self.is_wide else self.kept
        #: What weights add to a formula.
        self.w, self.W = ("w", "W") if model.is_weighted else ("", "")
        self.total = "Σw" if model.is_weighted else "n"

    @cached_property
    def response(self) -> str:
        name = code(self.model.design.response_names[0])
        return f"{name} less the offset" if self.model.recipe.offsets else name

    def letters(self, column: int | None = None) -> str:
        """A sentence that says what y and x stand for, unless those are their very names."""
        names = {} if column is None else {"x": self.name(column)}
        names["y"] = self.response
        news = [f"${letter}$ for {name}" for letter, name in names.items() if name != code(letter)]
        return f"Write {joined(news)}. " if news else ""

    def others(self) -> str:
        """The names of the kept columns, but for the one in focus."""
        columns = self.kept[self.kept != self.focus]
        return joined([self.name(j) for j in columns[:4]], total=len(columns))

    @property
    def varies(self) -> bool:
        """Whether there is anything in the response to explain."""
        solution = self.model.solution
        return bool(solution.explained_norm[0] or solution.residual_norm[0])

    def coef_scale(self, columns: Any) -> Array:
        norms, size = self.model.solution.norms, np.abs(self.coef[columns])
        constant = abs(self.model.solution.centre[-1]) * norms[0]
        natural = (norms[-1] if self.varies else constant) / norms[columns]
        return np.asarray(np.where(size > 1e-11 * natural, size, natural))

    def columns(self, columns: Sequence[int] | Array) -> Array:
        """The combinations for these columns of X, and then for y."""
        quantities = np.zeros((self.model.design.width + 1, len(columns) + 1))
        quantities[[*columns, -1], np.arange(len(columns) + 1)] = 1
        return quantities

    def fit_and_residual(self) -> Array:
        """The combinations for y, the fitted value and the residual; they hold for Z."""
        quantities = np.zeros((self.model.design.width + 1, 3))
        quantities[:-1, 1] = self.model.solution.centred_coef[:, 0]
        quantities[-1, 0] = 1
        quantities[:, 2] = quantities[:, 0] - quantities[:, 1]
        return quantities

    def combiner(self, quantities: Array, raw: bool) -> Combiner:
        return Combiner(multiplier(self.model.design, quantities[:-1]), quantities[-1], raw)

    def sums(self, quantities: Array, raw: bool = True) -> Array:
        """Σw u v for each pair of quantities."""
        if self.model.rows is None:
            rotated = self._triangle(raw) @ quantities
            return np.asarray(rotated.T @ rotated)
        return self._fold(partial(_products, 0.0), quantities, raw)

    def deviations(self, quantities: Array) -> Array:
        """Σw (u − ū)(v − v̄) for each pair; without an intercept, nothing is subtracted."""
        if not self.intercept:
            return self.sums(quantities)
        if self.model.rows is None:
            rotated = self._triangle(raw=False)[1:] @ quantities
            return np.asarray(rotated.T @ rotated)
        means = self.totals(quantities, raw=False) / self.total_weight
        return self._fold(partial(_products, means[:, None]), quantities, raw=False)

    def totals(self, quantities: Array, raw: bool = True) -> Array:
        """Σw u for each quantity."""
        if self.model.rows is None and self.intercept:
            triangle = self._triangle(raw)
            return np.asarray(triangle[0, 0] * triangle[0] @ quantities)
        return self._fold(_totals, quantities, raw)

    @cached_property
    def total_weight(self) -> float:
        if not self.model.is_weighted:
            return self.n
        if self.intercept:
            return float(self.model.solution.norms[0] ** 2)
        return float(self.model.fold(lambda block: np.sum(np.asarray(block.weights)), np.add))

    @property
    def divisor(self) -> float:
        """What turns a sum of squares into a variance: n − 1, in units of the average weight."""
        return self.total_weight * (self.n - 1) / self.n

    def _fold(self, sums: Callable[..., Array], quantities: Array, raw: bool) -> Array:
        task = partial(sums, self.combiner(quantities, raw))
        return np.asarray(self.model.fold(task, operator.add, width=2 * quantities.shape[1]))

    def _triangle(self, raw: bool) -> Array:
        """Rows that have the same sums of products as the data's."""
        triangle = self.model.uncentred_triangle if raw else self.model.triangle
        last = np.zeros(triangle.shape[1])
        last[-1] = self.model.solution.residual_norm[0]
        return np.vstack([triangle, last])

    @cached_property
    def focus(self) -> int | None:
        """The column that stands for all in a multiple regression: the plainest that there is."""
        design = self.model.design
        large = levels.term.columns if (levels := unscaled(self.model).levels) else range(0)
        kept = self.model.solution.kept
        used = (design.terms.variables[v] for term in design.terms.terms for v in term)
        uses = Counter(name.name for node in used for name in node.names)
        order = sorted(range(len(design.spans)), key=partial(_intricacy, design, uses))
        return next((j for t in order for j in design.spans[t] if kept[j] and j not in large), None)

    @cached_property
    def partial_sums(self) -> Array:
        """The sums of products of x and y, once the other columns are regressed out of both."""
        assert self.focus is not None
        quantities, others = self.columns([self.focus]), self.kept[self.kept != self.focus]
        if len(self.slopes) > 1:
            quantities[:-1, :1] = unscaled(self.model).partialled_out(np.array([self.focus]))
            quantities[others, 1] = -self.model.restricted(others).centred_coef[:, 0]
        return self.deviations(quantities)


def _intricacy(design: Design, uses: Counter[str], t: int) -> tuple[bool, ...]:
    """What makes a term's coefficient hard to read, the worst first."""
    term = design.terms.terms[t]
    node, coding = design.terms.variables[term[0]], design.codings.get(term[0])
    return (
        len(term) > 1,
        coding is not None and coding.contrast.baseline is None,
        len(design.layout.shapes[term[0]] or ()) > 1,
        any(uses[name.name] > 1 for name in node.names),
        coding is not None,
        not isinstance(node, Name),
    )


def _products(about: Array | float, combiner: Combiner, block: FitBlock) -> Array:
    values = (combiner(block) - about) * block.root_weights
    return np.asarray(values @ values.T)


def _totals(combiner: Combiner, block: FitBlock) -> Array:
    values = combiner(block)
    return np.asarray(values.sum(axis=1) if block.weights is None else values @ block.weights)


def _top_rows(
    values: Callable[[FitBlock], Array],
    score: Callable[[FitBlock], Array] | None,
    count: int,
    block: FitBlock,
) -> Array:
    """A row for each of the best: its rank, position, weight and values."""
    weights = weights_of(block)
    rows = np.flatnonzero(weights)
    scores = np.zeros(len(block)) if score is None else score(block)
    rows = rows[:count] if score is None else rows[largest(scores[rows], count)]
    few = np.atleast_2d(values(block.predictor.block(block.frame.take(rows))))
    table = np.vstack([-scores[rows], positions(block, rows), weights[rows], few])
    return _merged_top_rows(count, table.T)


def _merged_top_rows(count: int, *tables: Array) -> Array:
    table = np.vstack(tables)
    return np.asarray(table[np.lexsort((table[:, 1], table[:, 0]))[:count]])
