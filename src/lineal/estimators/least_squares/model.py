"""A least-squares fit. It keeps its cross-products, so smaller models follow without the rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.engine.blocks import Fingerprint
from lineal.engine.screening import Tally
from lineal.engine.totals import Pass, Totals
from lineal.errors import LinealError
from lineal.estimators.estimate import Estimate
from lineal.estimators.model import Model
from lineal.solve.gram import Gram
from lineal.solve.ladder import Step
from lineal.solve.solution import Solution, pick, solve


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    gram: Gram
    tolerances: Array | float  # of the rank rule, by column
    solution: Solution
    steps: tuple[Step, ...]
    #: Without rows: each response's five residual quantiles; empty if the summary shows none.
    residual_quantiles: Array | None = None
    #: Without rows: the weighted residuals, if there are so few that a summary lists them all.
    few_residuals: pd.DataFrame | None = None
    #: The sums behind `gram`, and the pass that took them, so that more rows can be added.
    sums: tuple[Pass, Totals] | None = None
    estimate: Estimate = field(init=False)

    def __post_init__(self) -> None:
        df = self.tally.n - self.solution.rank
        sigmas = self.solution.residual_norm / math.sqrt(df or math.nan)
        estimate = Estimate.of(self.solution, self.tolerances, self.gram.noise, sigmas, df)
        object.__setattr__(self, "estimate", estimate)

    @property
    def parameters(self) -> int:
        return self.rank + 1

    @property
    def log_likelihood(self) -> float:
        self.require_one_response("The likelihood")
        return normal_log_likelihood(self.tally, float(self.solution.residual_norm[0]))

    @property
    def has_residual_summary(self) -> bool:
        quantiles = self.residual_quantiles
        return self.few_residuals is not None or (quantiles is not None and quantiles.size > 0)

    @property
    def own_sums(self) -> tuple[Pass, Totals] | None:
        """`sums`, unless they belong to another model from which this one was derived."""
        return self.sums if self.sums and self.sums[0].layout is self.design.layout else None

    def fingerprint(self) -> Fingerprint:
        digits = self.solution.digits
        tolerance = max(2e-12, 100 * 10**-digits if digits < 11 else 0)
        return self._orthogonality(self.solution.residual_norm, tolerance)

    def column_means(self) -> Array:
        """Without weights, the cross-products hold them."""
        if self.is_weighted:
            return super().column_means()
        gram, sums = self.gram, np.zeros(len(self.gram.centre) + 1)
        sums[gram.dense_columns()] = gram.products[:, 0].sum(axis=0)
        if gram.large is not None:
            sums[gram.large.columns] = gram.large.weights.sum(axis=0)
        scale = 1 if gram.scale is None else gram.scale
        means = sums[:-1] / self.n * scale + (gram.centre * scale - self.solution.centre)
        return np.asarray(means[: self.design.width])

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


def normal_log_likelihood(tally: Tally, residual_norm: float) -> float:
    """At the maximum-likelihood variance, RSS / n."""
    log_rss = 2 * math.log(residual_norm) if residual_norm else -math.inf
    return (tally.log_weights - tally.n * (math.log(2 * math.pi / tally.n) + 1 + log_rss)) / 2


def least_squares(model: Model, what: str, instead: str = "") -> LinearModel:
    """The model, if `what` can be done with it."""
    if isinstance(model, LinearModel):
        return model
    raise LinealError(f"{what} is only for a plain least-squares fit. {instead}".strip())
