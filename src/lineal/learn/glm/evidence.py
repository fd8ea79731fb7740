"""What a glm's residuals say against it. Each test is a sum over the rows, so memory is flat.

A fault counts only if chance would rarely make it, and it is large enough to matter.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import cross, largest, positions
from lineal.estimators.glm.model import GlmBlock, GlmModel
from lineal.inference.covariance.factored import unscaled
from lineal.inference.estimates import t_p_value
from lineal.inference.influence import Influence, influence_of
from lineal.learn.checking.evidence import Standouts
from lineal.learn.checking.survey import LEAST_SHIFT, MOST_NUMBERS, MOVERS, plain_numbers

#: Each test's share of false alarms.
_CHANCE = {"curve": 0.02, "dispersion": 0.01, "zeros": 0.005, "outlier": 0.005, "influence": 0.01}
_LEAST_CURVE = 0.003  # of Pearson's statistic. 0s and 1s are so noisy that this is a clear bend
_LEAST_DISPERSION, _LEAST_ZEROS = 1.2, 1.1  # times what the family expects
_KEPT_ROWS = 50


class Curve(NamedTuple):
    column: int | None  # None for the linear predictor
    is_parabola: bool
    upward: bool
    p_value: float


class Dispersion(NamedTuple):
    ratio: float  # of Pearson's statistic to its degrees of freedom
    p_value: float


class Zeros(NamedTuple):
    observed: int
    expected: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Evidence:
    curve: Curve | None
    dispersion: Dispersion | None
    zeros: Zeros | None
    outliers: Standouts
    influential: Standouts
    movers: Standouts  # the rows of the largest Cook's distance, be it large or small
    sought: frozenset[str]

    @property
    def kinds(self) -> set[str]:
        found = {
            "nonlinearity": self.curve,
            "overdispersion": self.dispersion,
            "excess-zeros": self.zeros,
            "outlier": len(self.outliers.positions),
            "influence": len(self.influential.positions),
        }
        return {kind for kind, present in found.items() if present}


def gather(model: GlmModel) -> Evidence:
    family, measure = model.family, influence_of(model)
    separated = model.separation.rows if model.separation else 0
    df = model.n - separated - model.estimate.rank
    sums, rows = model.fold(partial(_survey, measure), _merge, width=measure.width)
    fractions, excess, information, zeros, expected, variance, overlap, means = sums.tolist()
    is_binary = family.is_binomial and not fractions
    # A count with a weight may be a rate or many rows, and these vary quite differently.
    is_count = family.discrete and not family.is_binomial and not model.is_weighted
    is_fixed = not family.estimates_dispersion
    sought = {"nonlinearity", "outlier", "influence"}
    ratio, dispersion, too_many = model.pearson / df, None, None
    if is_fixed and not family.theta and (is_count or (family.is_binomial and not is_binary)):
        sought.add("overdispersion")
        freedom = information * df / (model.n - separated)
        p = float(special.chdtrc(freedom, max(0, freedom + excess)))
        if ratio > _LEAST_DISPERSION and p < _CHANCE["dispersion"]:
            dispersion = Dispersion(ratio, p)
    if is_fixed and is_count:  # van den Broek's score test (1995)
        sought.add("excess-zeros")
        spread = math.sqrt(max(0, variance - overlap**2 / means * model.design.intercept))
        p = float(special.ndtr((expected + 0.5 - zeros) / max(spread, 0.5)))
        if zeros > max(_LEAST_ZEROS * expected, expected + model.n / 100) and p < _CHANCE["zeros"]:
            too_many = Zeros(int(zeros), expected, p)
    # Whatever else is amiss must stand out from the noise that there is, not that assumed.
    is_sure = is_binary and not model.is_weighted
    curve = _curvature(model, df, 0 if is_sure else model.pearson, is_fixed or is_sure)
    outliers, influential, movers = _standouts(model, Standouts(*rows), df, is_sure)
    return Evidence(curve, dispersion, too_many, outliers, influential, movers, frozenset(sought))


_Powers = Callable[[FitBlock], Array]
_Surveyed = tuple[Array, Array]


def _survey(measure: Influence, block: FitBlock) -> _Surveyed:
    """The sums for the tests of dispersion and of zeros, and the rows that stand out most."""
    assert isinstance(block, GlmBlock)
    working, family, rows = block.working, block.predictor.family, measure(block)
    trials = np.ones(len(block)) if working.prior is None else working.prior
    used = (trials > 0) & np.isfinite(working.eta)
    y, mu, variance = working.y, working.mean.mu, working.variance
    # A squared Pearson residual, less the part that the residual itself predicts, has mean 1 and
    # variance 2, or 2 (1 - 1 / trials) (Farrington 1996). A rare event says little, so counts less.
    slope, spare = (1 - 2 * mu, 1 - 1 / trials) if family.is_binomial else (1, 1)
    share = np.minimum(1, trials * variance)
    excess = working.pearson**2 - slope * working.errors / variance - 1 + spare * rows.leverage
    zero = np.exp(-family.theta * np.log1p(mu / family.theta) if family.theta else -mu)
    parts = [y * (1 - y) != 0, share * excess, share**2 * spare, y == 0, zero, zero * (1 - zero)]
    parts += [zero * mu, variance]
    standardized = working.pearson / np.sqrt(rows.slack)
    # About the root of the deviance that would go with the row (Williams 1987).
    drop = np.sqrt(block.deviance_residuals[0] ** 2 + rows.leverage * standardized**2)
    table = np.array(
        [positions(block), standardized, np.copysign(drop, standardized), rows.leverage]
    )
    return np.array(parts).sum(axis=1, where=used), _leading(table[:, used & (rows.leverage < 1)])


def _leading(table: Array) -> Array:
    rows = Standouts(*table)
    picked = (largest(scores, _KEPT_ROWS) for scores in (rows.shifts, np.abs(rows.studentized)))
    return np.asarray(table[:, np.union1d(*picked)])


def _merge(a: _Surveyed, b: _Surveyed) -> _Surveyed:
    return a[0] + b[0], _leading(np.hstack([a[1], b[1]]))


def _standouts(model: GlmModel, rows: Standouts, df: int, is_sure: bool) -> list[Standouts]:
    """Outliers, influential rows, and those that move the fit most. Bonferroni's rule decides."""
    others = np.maximum(model.estimate.deviance - rows.studentized**2, 0) / max(1, df - 1)
    noise = np.maximum(others, 1e-30 if model.family.estimates_dispersion else 1)
    t, h = rows.studentized / np.sqrt(1 if is_sure else noise), rows.leverage
    scaled = Standouts(rows.positions.astype(int), rows.standardized / model.sigma, t, h)
    shifts = rows.shifts / (1 if is_sure else np.maximum(noise, model.dispersion))
    p, rank = t_p_value(t, math.inf if is_sure else df - 1), model.estimate.rank
    # With many rows, an outlier must also count for something.
    outlying = (p < _CHANCE["outlier"] / model.n) & (t * t > min(100, df / 500))
    # A row that the fit has bent to has a small residual, so a Cook's distance over 1 is enough.
    unlikely = (p * rank < _CHANCE["influence"] * h) | ((shifts > max(rank, 4)) & (df > 5 * rank))
    influential = unlikely & (shifts > LEAST_SHIFT) & (h > min(0.5, 2 * rank / model.n))

    def worst(chosen: Array, scores: Array, count: int = _KEPT_ROWS) -> Standouts:
        at = largest(np.where(chosen, scores.astype(np.float32), np.nan), count)
        return Standouts(*(values[at] for values in scaled))

    return [
        worst(outlying & ~influential, np.abs(t)),
        worst(influential, shifts),
        worst(shifts > 0, rows.shifts, MOVERS),
    ]


def _curvature(model: GlmModel, df: int, pearson: float, is_fixed: bool) -> Curve | None:
    """Score tests for the square, cube and root of each plain number and of the linear predictor.

    Each takes the larger of the family's variance and White's, so overdispersion makes no curve.
    """
    design, estimate = model.design, model.estimate
    if df < 4 or estimate.rank <= design.intercept:
        return None
    columns = plain_numbers(model)[:MOST_NUMBERS]
    is_line = len(columns) == estimate.rank - design.intercept == 1
    alongs: list[int | None] = [*columns, *[None] * (not is_line)]
    slopes = estimate.centred_coef[:, 0] * (np.arange(design.width) >= design.intercept)
    directions = np.zeros((design.width, len(alongs)))
    for k, j in enumerate(alongs):
        directions[:, k] = slopes if j is None else np.arange(design.width) == j
    directions /= np.maximum(estimate.norms[:-1] @ np.abs(directions), 1e-300) / math.sqrt(model.n)
    along = partial(_powers, multiplier(design, directions), estimate.centre[:-1] @ directions)
    bread, width = unscaled(model), 12 * len(alongs)
    both = model.fold(partial(_cross_powers, along), operator.add, width)
    sums, sizes = both[:-1], both[-1]
    known = multiplier(design, bread.coefficients(bread.coordinates(sums)))
    ur, uu, uurr, uuur, uuuu = model.fold(partial(_new_powers, along, known), operator.add, width)
    b = ur / uu
    gain = np.where(uu > 1e-10 * sizes, b * ur, 0)
    noise = np.maximum((pearson - gain) / (df - 1), 1 if is_fixed else 1e-30)
    white = (uurr - 2 * b * uuur + b * b * uuuu) / uu
    p = t_p_value(np.sqrt(gain / np.fmax(noise, white)), df - 1 if pearson else math.inf)
    allowed = np.repeat([0.55, 0.2, 0.25], len(alongs)) * _CHANCE["curve"] / len(alongs)
    found = (p < allowed) & (gain > _LEAST_CURVE * df * noise)
    if not found.any():
        return None
    # A square of a named predictor is the plainest account, so the others must do clearly better.
    favour = np.outer([1, 0.5, 0.8], [0.8 if j is None else 1 for j in alongs]).ravel()
    best = int((gain * favour * found).argmax())
    power, k = divmod(best, len(alongs))
    return Curve(alongs[k], not power, bool(b[best] > 0), float(p[best]))


def _powers(along: Multiplier, centres: Array, block: FitBlock) -> Array:
    x = block.times(along)
    return np.vstack([squares := x * x, squares * x, np.sqrt(np.abs(x + centres[:, None]))])


def _cross_powers(along: _Powers, block: FitBlock) -> Array:
    powers = along(block)
    weighted = powers * block.weights
    return np.vstack([cross(block, weighted), np.vecdot(weighted, powers)])


def _new_powers(along: _Powers, known: Multiplier, block: FitBlock) -> Array:
    """Sums of products of the residuals r, and u: what the model's columns leave of each power."""
    u = (along(block) - block.times(known)) * block.root_weights
    ur, uu = u * block.weighted_residuals[0], u * u
    return np.array([ur.sum(axis=1), uu.sum(axis=1), *map(np.vecdot, (ur, uu, uu), (ur, ur, uu))])
