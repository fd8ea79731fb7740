"""Faults that hide behind a few rows: outliers that mask one another, or a curve.

Several wild rows pull the fit towards themselves and swell its sigma, so that none stands out.
A fit to the best three quarters of the rows is not pulled: least trimmed squares, by the
concentration steps of Rousseeuw and Van Driessen (2006).
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import observed, positions
from lineal.estimators.least_squares.model import LinearModel
from lineal.learn.checking import FALSE_ALARMS
from lineal.learn.checking.evidence import PATTERNS, Evidence, Masked, Standouts, gather
from lineal.learn.checking.survey import Watched, outlier_cutoff
from lineal.learn.checking.trials import TRIAL_ROWS, without

_MOST_COLUMNS = 50
_STEPS = 4
_APART = 1.8  # the group's typical residual, over the largest among the other rows
_SWAMPING = 0.1  # the share of the residual sum of squares that could hide a pattern


def examine(watched: Watched) -> Evidence:
    """The evidence, after a second look without the rows that may be hiding some."""
    model, evidence = watched.model, gather(watched)
    masked = _masked(model)
    if masked and not np.isin(masked.positions, evidence.outliers.positions).all():
        rest = _look_without(model, masked.positions)
        if rest and _explains(masked, evidence, rest):
            found = _patterns_from(rest, evidence, evidence.outliers.none(), masked.positions)
            return replace(found, serial=rest.serial, masked=masked)
    # Where the spread is uneven, a row that is not quite an outlier is only to be expected.
    suspects = (
        evidence.outliers
        if evidence.kinds & {"outlier", "heteroscedasticity"}
        else evidence.suspect
    )
    swamping = suspects.standardized @ suspects.standardized > _SWAMPING * model.df_residual
    if swamping and not (evidence.curve or evidence.serial):
        rest = _look_without(model, suspects.positions)
        if rest and rest.curve:
            return _patterns_from(rest, evidence, suspects, suspects.positions)
    return evidence


def _patterns_from(rest: Evidence, whole: Evidence, outliers: Standouts, aside: Array) -> Evidence:
    """The evidence, with curve and spread as the fit without the rows `aside` shows them."""
    found = replace(whole, curve=rest.curve, spread=rest.spread, shape=None, outliers=outliers)
    return replace(found, curve_rows=rest.curve_rows, largest_rows=rest.largest_rows, aside=aside)


def _look_without(model: LinearModel, rows: Array) -> Evidence | None:
    rest = without(model, rows)
    return gather(Watched(rest)) if rest and rest.df_residual and not rest.is_perfect else None


def _explains(masked: Masked, evidence: Evidence, rest: Evidence) -> bool:
    """Whether the rows are a group apart, and not the far end of a pattern in all the rows."""
    if evidence.kinds & rest.kinds & set(PATTERNS):
        return False
    return not evidence.curve or masked.left < 1 - evidence.curve.share


def _masked(model: LinearModel) -> Masked | None:
    n, k = model.n, model.rank
    if not (k and 3 * k + 6 <= n <= TRIAL_ROWS and model.design.width <= _MOST_COLUMNS):
        return None
    task = partial(_orthonormal, multiplier(model.design, model.solution.root), model.sigma)
    rows = np.hstack(list(model.map(task, k)))
    places, response, e, basis = rows[0].astype(int), rows[1], rows[2], rows[3:]
    centre = np.median(rows[1:], axis=1)
    starts = [abs(e), abs(response - centre[0]), ((basis - centre[2:, None]) ** 2).sum(axis=0)]
    keep = n - n // 4
    fits = [_concentrate(basis, e, start, keep) for start in starts]
    sizes = min(fits, key=lambda sizes: np.square(np.partition(sizes, keep)[:keep]).sum())
    # Three quarters of normal errors lie within 1.15 sigma.
    group = sizes > 3 * np.partition(sizes, keep - 1)[keep - 1] / 1.15
    while group.sum() > 1:
        df, others = model.df_residual - int(group.sum()), basis[:, ~group]
        inverse = _inverse(others)
        errors = e - inverse @ (others @ e[~group]) @ basis
        rss = float(errors[~group] @ errors[~group])
        leverage = (basis[:, group] * (inverse @ basis[:, group])).sum(axis=0)
        t = errors[group] / np.sqrt(rss / df * (1 + leverage))
        cutoff = max(outlier_cutoff(model), -special.stdtrit(df, FALSE_ALARMS["masked"] / (2 * n)))
        wild = abs(t) > cutoff
        if wild.all():
            if np.median(abs(errors[group])) < _APART * abs(errors[~group]).max():
                return None
            order = np.argsort(-abs(t), kind="stable")
            sigma = model.sigma * (rss / df) ** 0.5
            return Masked(places[group][order], t[order], sigma, rss / model.df_residual)
        # The mildest go back first, since they may be all that keeps the others from standing out.
        group[group] = wild | (abs(t) > np.median(abs(t[~wild])))
    return None


def _orthonormal(root: Multiplier, sigma: float, block: FitBlock) -> Array:
    """Positions, responses and residuals in sigmas, and then orthonormal columns for X."""
    values = np.vstack([block.responses / sigma, block.residuals / sigma, block.times(root)])
    return observed(block, np.vstack([positions(block), values * block.root_weights]))


def _inverse(basis: Array) -> Array:
    """The ridge leaves a coefficient as it was if none of these rows bears on it."""
    return np.linalg.inv(basis @ basis.T + 1e-10 * np.eye(len(basis)))


def _concentrate(basis: Array, e: Array, sizes: Array, keep: int) -> Array:
    """Fit the rows of least size, measure all rows against that fit, and go round again."""
    for count in [len(e) // 2 + len(basis) // 2] + [keep] * _STEPS:
        best = np.argpartition(sizes, count)[:count]
        subset = basis[:, best]
        sizes = abs(e - _inverse(subset) @ (subset @ e[best]) @ basis)
    return sizes
