"""One pass over the rows, which keeps a fair sample of them and all that stand out.

A few thousand rows show any pattern in the residuals that is large enough to matter, so patterns
are sought in the sample. No single row can hide, since every one is measured.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import largest, observed, positions
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.model import Model
from lineal.inference.influence import Influence, influence_of, shrinkage
from lineal.learn.checking import FALSE_ALARMS

SAMPLE_ROWS = 4000
MOST_NUMBERS, _MOST_FACTORS, _MOST_NOTABLE = 30, 8, 1000
MOVERS = 3
DECISIVE_LEVERAGE = 0.98
LEAST_SHIFT = 1.5  # squared standard errors by which an influential row moves the fit
_GOLDEN = np.uint32(2654435769)  # 2³² / φ: its multiples spread evenly, and follow no period


class Cases(NamedTuple):
    """Some rows, in their order. `numbers` and `codes` have a row for each variable."""

    positions: Array
    standardized: Array
    leverage: Array
    root_weights: Array
    numbers: Array  # the fitted values, and then the watched columns
    codes: Array

    def take(self, rows: Array) -> Cases:
        return Cases(*(values[..., rows] for values in self))

    def join(self, later: Cases) -> Cases:
        return Cases(*(np.concatenate(pair, axis=-1) for pair in zip(self, later, strict=True)))

    @property
    def shifts(self) -> Array:
        return shifts(self.standardized, self.leverage)

    def studentized(self, df: int) -> Array:
        return np.asarray(self.standardized / np.sqrt(shrinkage(self.standardized, df)))


def shifts(standardized: Array, leverage: Array) -> Array:
    """The squared standard errors by which each row moves the fit: Cook's distance times k."""
    return np.asarray(standardized**2 * leverage / (1 - leverage))


def drawn(numbers: Array, share: float) -> Array:
    """Which of these whole numbers belong to an even sample, however they come in blocks."""
    return np.asarray(numbers.astype(np.uint32) * _GOLDEN <= np.uint32(min(share, 1) * (2**32 - 1)))


class Response(NamedTuple):
    """Whether the response is all whole numbers; and if so, their range."""

    is_whole: bool
    lowest: float = np.inf
    highest: float = -np.inf

    @classmethod
    def of(cls, y: Array) -> Response:
        if not all((part == np.rint(part)).all() for part in (y[:16], y)):
            return cls(False)
        return cls(True, float(y.min()), float(y.max())) if len(y) else cls(True)

    def join(self, other: Response) -> Response:
        low, high = min(self.lowest, other.lowest), max(self.highest, other.highest)
        return Response(self.is_whole and other.is_whole, low, high)

    @property
    def is_binary(self) -> bool:
        return self == (True, 0, 1)


@dataclass(frozen=True, eq=False)
class Survey:
    sample: Cases
    notable: Cases
    leaders: Cases  # the rows that move the fit most, and the one with the largest residual
    response: Response
    ends: Array  # the first and last residual, in units of sigma; empty if there are no rows
    lagged: float  # the sum of each such residual times the one before


def plain_numbers(model: Model) -> list[int]:
    """The columns that are each a whole term, made of one number."""
    design, kept = model.design, model.estimate.kept
    return [
        span.start
        for span, (factors, numerics, _) in zip(design.spans, design.layout.by_term, strict=True)
        if len(span) == len(numerics) == 1 and not factors and kept[span.start]
    ]


@dataclass(frozen=True, eq=False)
class Watched:
    """The predictors that patterns are sought along: plain numbers, and factors."""

    model: LinearModel

    @cached_property
    def all_columns(self) -> list[int]:
        return plain_numbers(self.model)

    @property
    def columns(self) -> list[int]:
        return self.all_columns[:MOST_NUMBERS]

    @property
    def factors(self) -> tuple[int, ...]:
        return self.model.design.layout.factors[:_MOST_FACTORS]

    @cached_property
    def numbers(self) -> Numbers:
        solution = self.model.solution
        sizes = np.append(solution.explained_norm[0], solution.norms[self.columns])
        scales = np.where(sizes > 0, sizes, np.inf) / self.model.n**0.5
        return Numbers(self.model.design.covariates[self.columns], scales[:, None])

    @property
    def is_line(self) -> bool:
        """Whether the fitted values are only the one predictor again."""
        return len(self.columns) == self.model.rank - self.model.design.intercept == 1


class Numbers(NamedTuple):
    """Gives a block's fitted values and watched columns, each at a size near 1."""

    panel_rows: Array
    scales: Array

    def __call__(self, block: FitBlock, rows: Array | slice = slice(None)) -> Array:
        values = np.vstack([block.centred_fit[:, rows], block.panel[:, rows][self.panel_rows]])
        values /= self.scales
        return values


def outlier_cutoff(model: LinearModel) -> float:
    """The studentized residual that chance would rarely reach in any of the n rows.

    With many rows it must also count for something: 10 sigma, or a 500th of the sum of squares.
    """
    df = model.df_residual
    if df < 2:
        return np.inf
    chance = -float(special.stdtrit(df - 1, FALSE_ALARMS["outlier"] / (2 * model.n)))
    return max(chance, min(10.0, (df / 500) ** 0.5))


@dataclass(frozen=True, eq=False)
class _Surveyor:
    measure: Influence
    numbers: Numbers
    factors: tuple[int, ...]
    share: float
    cutoff: float  # for the squared standardized residual

    def __call__(self, block: FitBlock) -> Survey:
        rows = self.measure(block)
        r, h = rows.standardized, rows.leverage

        def cases(chosen: Array) -> Cases:
            at = np.flatnonzero(chosen)
            weights = np.ones(len(at)) if block.weights is None else block.weights[at]
            codes = np.reshape(
                [block.codes[v][at] for v in self.factors], (len(self.factors), len(at))
            )
            places = positions(block, at)
            found = Cases(places, r[at], h[at], np.sqrt(weights), self.numbers(block, at), codes)
            return found if weights.all() else found.take(weights > 0)

        sampled, squares = h < 1, r * r
        if self.share < 1:
            sampled &= drawn(positions(block), self.share)
        notable = squares > self.cutoff
        can_be_influential = h.max(initial=0) * (self.cutoff + LEAST_SHIFT) > LEAST_SHIFT
        if can_be_influential:
            notable |= (squares * h > LEAST_SHIFT * (1 - h)) | (h > DECISIVE_LEVERAGE)
        e = observed(block, block.weighted_residuals[0]) / (self.measure.sigma or np.inf)
        ends = e[[0, -1]] if len(e) else e
        return Survey(
            cases(sampled),
            _most_notable(cases(notable)),
            cases(_leading(r, h)),
            Response.of(observed(block, np.asarray(block.frame.values[0]).reshape(-1))),
            ends,
            float(e[1:] @ e[:-1]),
        )


def _leading(standardized: Array, leverage: Array) -> Array:
    """Single precision lets the earlier row win a tie, whatever the rounding."""
    chosen = np.zeros(len(leverage), dtype=bool)
    chosen[largest(shifts(standardized, leverage).astype(np.float32), MOVERS)] = True
    if len(chosen):
        chosen[np.fmax(abs(standardized), 0).argmax()] = True
    return chosen


def _most_notable(rows: Cases) -> Cases:
    if len(rows.positions) <= _MOST_NOTABLE:
        return rows
    # Among rows of leverage 1, those far out in a number matter; a level with one row does not.
    reach = (rows.numbers**2).max(axis=0)
    score = np.where(rows.leverage == 1, reach, rows.standardized**2 / (1 - rows.leverage))
    return rows.take(np.sort(np.argsort(-score, kind="stable")[:_MOST_NOTABLE]))


def _merge(a: Survey, b: Survey) -> Survey:
    ends, seam = np.append(a.ends, b.ends), float(a.ends[-1:].sum() * b.ends[:1].sum())
    leaders = a.leaders.join(b.leaders)
    return Survey(
        a.sample.join(b.sample),
        _most_notable(a.notable.join(b.notable)),
        leaders.take(_leading(leaders.standardized, leaders.leverage)),
        a.response.join(b.response),
        ends[[0, -1]] if len(ends) else ends,
        a.lagged + b.lagged + seam,
    )


def survey(watched: Watched) -> Survey:
    model = watched.model
    df, measure = model.df_residual, influence_of(model)
    cutoff = df / (1 + (df - 1) / outlier_cutoff(model) ** 2)
    task = _Surveyor(measure, watched.numbers, watched.factors, SAMPLE_ROWS / model.n, cutoff)
    return model.fold(task, _merge, width=measure.width)
