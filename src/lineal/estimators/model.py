"""A fitted model as a plain value: its design, its solution, and a way back to its rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.source import Source
from lineal.design.design import Design
from lineal.design.frame import Frame, Recipe
from lineal.design.layout import MAX_COLUMNS
from lineal.engine.blocks import Fingerprint, FitBlock, Predictor, block_rows, check_sample
from lineal.engine.rows import Rows
from lineal.engine.screening import Tally
from lineal.engine.totals import Pass, Totals
from lineal.errors import LinealError
from lineal.estimators.specification import Specification
from lineal.solve.gram import Gram
from lineal.solve.ladder import Step
from lineal.solve.solution import Solution, pick, solve

T = TypeVar("T")

__all__ = ["FitBlock", "Model"]


@dataclass(eq=False)
class Model:
    """Nothing changes a model once it is made."""

    spec: Specification
    recipe: Recipe
    design: Design
    tally: Tally
    gram: Gram
    tolerances: Array | float  # of the rank rule, by column
    solution: Solution
    steps: tuple[Step, ...]
    rows: Rows | None  # None if the fit was loaded from a file
    #: Without rows: each response's five residual quantiles; empty if the summary shows none.
    residual_quantiles: Array | None = None
    #: Without rows: the weighted residuals, if there are so few that a summary lists them all.
    few_residuals: pd.DataFrame | None = None
    #: The sums behind `gram`, and the pass that took them, so that more rows can be added.
    sums: tuple[Pass, Totals] | None = None

    @property
    def n(self) -> int:
        """Observations: the complete rows of positive weight."""
        return self.tally.n

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        return self.tally.n - self.solution.rank

    @property
    def is_weighted(self) -> bool:
        return self.recipe.weights is not None

    @property
    def n_responses(self) -> int:
        return self.gram.responses

    @cached_property
    def sigmas(self) -> Array:
        """Each response's residual standard error."""
        return self.solution.residual_norm / math.sqrt(self.df_residual or math.nan)

    @property
    def sigma(self) -> float:
        return float(self.sigmas[0])

    @property
    def rss(self) -> float:
        norm = float(self.solution.residual_norm[0])
        return norm * norm

    @property
    def is_perfect(self) -> bool:
        """Whether the residuals are nothing but rounding noise."""
        return not self.solution.residual_norm[0]

    @property
    def has_residual_summary(self) -> bool:
        quantiles = self.residual_quantiles
        return self.few_residuals is not None or (quantiles is not None and quantiles.size > 0)

    @property
    def own_sums(self) -> tuple[Pass, Totals] | None:
        """`sums`, unless they belong to another model from which this one was derived."""
        return self.sums if self.sums and self.sums[0].layout is self.design.layout else None

    def require_one_response(self, what: str) -> None:
        if self.n_responses > 1:
            raise LinealError(f"{what} needs a fit with one response. Fit each on its own.")

    def require_dense(self, what: str) -> None:
        if self.design.width > MAX_COLUMNS:
            raise LinealError(
                f"{what} needs a square matrix over all {self.design.width:,} columns; "
                f"the limit is {MAX_COLUMNS:,}."
            )

    def require_rows(self) -> Rows:
        if self.rows is None:
            raise LinealError(
                "This needs the rows of the data, which a saved fit does not hold. "
                "Fit the model again with `lineal.lm`."
            )
        return self.rows

    @property
    def source(self) -> Source:
        return self.require_rows().source

    @cached_property
    def triangle(self) -> Array:
        """R and Q'y for the centred columns Z: a row for each kept column."""
        if self.solution.triangle is not None:
            return self.solution.triangle
        self.require_dense("This")
        kept = self.solution.kept
        order = np.argsort(~kept, kind="stable")
        dense = solve(self.gram.densified().select(order), np.where(kept[order], 0.0, 1.0))
        assert dense.triangle is not None
        triangle = dense.triangle.copy()
        triangle[:, order] = dense.triangle[:, : len(order)]
        return triangle

    @cached_property
    def uncentred_triangle(self) -> Array:
        """R and Q'y for X itself."""
        triangle = self.triangle.copy()
        triangle[:1] += triangle[:1, :1] * self.solution.centre
        return triangle

    @cached_property
    def condition(self) -> float:
        """The condition number of the kept columns of X, each scaled to length 1."""
        if self.solution.triangle is None and self.rank > 2500:
            return float(np.sqrt(max(1.0, self.solution.growth[0]) * 4 * self.rank))
        r = self.uncentred_triangle[:, : self.design.width][:, self.solution.kept]
        return float(np.linalg.cond(r / np.hypot.reduce(r, axis=0))) if self.rank else 1.0

    def restricted(self, columns: Array) -> Solution:
        """The solution on some of the columns, in this order, without reading a row."""
        return solve(self.gram.select(columns), pick(self.tolerances, columns))

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor.of(self.design, self.solution)

    def map(
        self, task: Callable[[FitBlock], T], width: int = 0, extra: Sequence[str] = ()
    ) -> Iterator[T]:
        """`task` of each block of the rows that the fit used.

        `width` is how many numbers the task holds for each row, and `extra` names further columns
        to read into `block.frame.block`. The end of the pass raises if the data has changed.
        """
        return self.map_frames(partial(_on_block, task), width, extra)

    def map_frames(
        self, task: Callable[[Frame, FitBlock], T], width: int = 0, extra: Sequence[str] = ()
    ) -> Iterator[T]:
        """As `map`; the task also gets the frame as it was before missing values were dropped."""
        rows, visit, size = self._plan(task, width)
        evidence = 0.0
        for result, more in rows.map(visit, size, extra):
            evidence = evidence + more
            yield result
        visit.check(evidence)

    def fold(
        self,
        task: Callable[[FitBlock], T],
        merge: Callable[[T, T], T],
        width: int = 0,
        extra: Sequence[str] = (),
    ) -> T:
        """The results of `map`, merged in order."""
        rows, visit, size = self._plan(partial(_on_block, task), width)
        result: T
        result, evidence = rows.fold(visit, partial(_merge_visits, merge), size, extra)
        visit.check(evidence)
        return result

    def _plan(self, task: Callable[[Frame, FitBlock], T], width: int) -> tuple[Rows, _Visit, int]:
        rows = self.require_rows()
        fingerprint = None
        if not rows.source.is_small:
            check_sample(rows)
            fingerprint = Fingerprint.of(self.design, self.solution, self.tally.complete)
        visit = _Visit(task, self.predictor, self.tally.missing > 0, fingerprint)
        return rows, visit, block_rows(self.design.layout.height + width)


@dataclass(frozen=True, eq=False)
class _Visit:
    task: Callable[[Frame, FitBlock], object]
    predictor: Predictor
    has_missing: bool
    fingerprint: Fingerprint | None

    def __call__(self, frame: Frame) -> tuple[Any, Any]:
        block = FitBlock(self.predictor, frame.complete() if self.has_missing else frame)
        evidence = self.fingerprint.evidence(block) if self.fingerprint else 0.0
        return self.task(frame, block), evidence

    def check(self, evidence: Any) -> None:
        if self.fingerprint:
            self.fingerprint.check(evidence)


def _on_block(task: Callable[[FitBlock], T], _: Frame, block: FitBlock) -> T:
    return task(block)


def _merge_visits(merge: Callable[[T, T], T], a: tuple[T, Any], b: tuple[T, Any]) -> tuple[T, Any]:
    return merge(a[0], b[0]), a[1] + b[1]
