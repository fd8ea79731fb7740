"""A fitted model as a plain value: its specification, its estimate, and the way to its rows.

Each estimator has a subclass. What is here is all that general inference may rely on.
"""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.source import Source
from lineal.design.design import Design
from lineal.design.frame import Frame, Recipe
from lineal.design.layout import MAX_COLUMNS
from lineal.design.matrix import multiplier
from lineal.engine.blocks import Fingerprint, FitBlock, Predictor, block_rows, check_sample
from lineal.engine.by_block import cross
from lineal.engine.rows import Rows
from lineal.engine.screening import Tally
from lineal.errors import LinealError
from lineal.estimators.estimate import Estimate
from lineal.estimators.links import IDENTITY, Link
from lineal.estimators.specification import Specification

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Model(ABC):
    spec: Specification
    recipe: Recipe
    design: Design
    tally: Tally
    _: KW_ONLY
    estimate: Estimate
    rows: Rows | None  # None if the fit was loaded from a file
    link: Link = IDENTITY

    #: The small-sample rule of clustered errors, unless the user names one.
    cluster_type: ClassVar[str] = "HC1"

    @property
    def n(self) -> int:
        """Observations: the complete rows of positive weight."""
        return self.tally.n

    @property
    def aliased(self) -> Array:
        """For each column, whether it was left out because it depends on those before it."""
        return np.asarray(~self.estimate.kept)

    @property
    def rank(self) -> int:
        return self.estimate.rank

    @property
    def df_residual(self) -> int:
        return self.tally.n - self.rank

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many the likelihood has: the coefficients, and any for the dispersion."""

    @property
    @abstractmethod
    def log_likelihood(self) -> float: ...

    @property
    def is_weighted(self) -> bool:
        return self.recipe.weights is not None

    @property
    def n_responses(self) -> int:
        return len(self.estimate.scale)

    @property
    def sigma(self) -> float:
        """The root of the dispersion."""
        return float(self.estimate.scale[0])

    @property
    def deviance_spread(self) -> float:
        """The root mean square of the deviance residuals, by their degrees of freedom."""
        return self.sigma

    @property
    def is_perfect(self) -> bool:
        """Whether the dispersion is nothing but rounding noise, so that nothing can be tested."""
        return not self.estimate.scale[0] > 0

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
                f"Fit the model again with `lineal.{self.spec.function}`."
            )
        return self.rows

    @property
    def source(self) -> Source:
        return self.require_rows().source

    @cached_property
    def predictor(self) -> Predictor:
        centre = np.zeros(self.design.layout.height)
        centre[self.design.covariates] = self.estimate.centre
        return Predictor(self.design, centre, multiplier(self.design, self.estimate.centred_coef))

    @cached_property
    def kept_errors(self) -> dict[str, Any]:
        """The covariance that `spec.errors` asks for, once `choose_covariance` has found it."""
        return {}

    @property
    def score_design(self) -> Design:
        """How the columns of each `FitBlock.scoring` are laid out."""
        return self.design

    @abstractmethod
    def fingerprint(self) -> Fingerprint | None:
        """What a pass must add up to, if the rows are still those that were fitted."""

    def _orthogonality(self, residual_norms: Array, tolerance: float) -> Fingerprint:
        """For an estimator whose weighted residuals are orthogonal to its columns."""
        design, estimate = self.design, self.estimate
        p, norms = design.width, estimate.norms
        unit = norms[:p] @ np.abs(estimate.centred_coef) + norms[p:]
        unit[unit == 0] = 1
        plain = design.plain_columns[estimate.kept[design.plain_columns]]
        columns = [0] * (design.intercept and bool(estimate.kept[0])) + plain.tolist()
        allowed = np.full(design.layout.plain.stop + 2, np.inf)
        allowed[design.covariates[columns]] = tolerance * norms[columns]
        lengths = residual_norms / unit
        allowed[-2:] = 0, tolerance * (2 * lengths.max() + 1e-2) * len(unit)
        expected = np.zeros_like(allowed)
        expected[-2:] = self.tally.complete, lengths @ lengths
        return Fingerprint(unit, expected, allowed * len(unit))

    def require_unchanged(self) -> None:
        """For work that reads the rows by another way than `map` and `fold`."""
        if not self.require_rows().source.is_small:
            sum(self.map(len))

    def column_means(self) -> Array:
        """The unweighted means of the centred columns Z."""
        return self.means_from_rows

    @cached_property
    def means_from_rows(self) -> Array:
        return np.asarray(self.fold(_column_sums, operator.add) / self.tally.complete)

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
            fingerprint = self.fingerprint()
        visit = _Visit(task, self.predictor, self.tally.missing > 0, fingerprint)
        return rows, visit, block_rows(self.design.layout.height + width)


@dataclass(frozen=True, eq=False)
class _Visit:
    task: Callable[[Frame, FitBlock], object]
    predictor: Predictor
    has_missing: bool
    fingerprint: Fingerprint | None

    def __call__(self, frame: Frame) -> tuple[Any, Any]:
        block = self.predictor.block(frame.complete() if self.has_missing else frame)
        evidence = self.fingerprint.evidence(block) if self.fingerprint else 0.0
        return self.task(frame, block), evidence

    def check(self, evidence: Any) -> None:
        if self.fingerprint:
            self.fingerprint.check(evidence)


def _on_block(task: Callable[[FitBlock], T], _: Frame, block: FitBlock) -> T:
    return task(block)


def _merge_visits(merge: Callable[[T, T], T], a: tuple[T, Any], b: tuple[T, Any]) -> tuple[T, Any]:
    return merge(a[0], b[0]), a[1] + b[1]


def _column_sums(block: FitBlock) -> Array:
    return cross(block, block.panel[:1])[:, 0]
