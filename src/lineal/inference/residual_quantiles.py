"""The exact five-number summary of the weighted residuals, in bounded memory.

Few residuals are gathered and sorted. For many, one pass counts them in narrow bins, and a
second gathers only the bins that hold a quartile. The bins need only span twice the residuals'
root mean square, since by Chebyshev's inequality at most a quarter lie further out.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.core.model import FitBlock, Model
from lineal.design.functions.base import Stream
from lineal.design.functions.statistics import quantiles

#: With no more residual degrees of freedom than this, a summary lists every residual instead.
FEW_DF = 5
MAX_GATHERED = 2_000_000
_BINS = 8192
_PROBABILITIES = (0.0, 0.25, 0.5, 0.75, 1.0)


def residual_quantiles(model: Model) -> Array:
    """A row for each response: the least, the quartiles and the greatest of sqrt(w) e.

    Empty if there are at most `FEW_DF` residual degrees of freedom: the five numbers would then
    be little else than the residuals themselves.
    """
    if model.residual_quantiles is not None:
        return model.residual_quantiles
    if model.df_residual <= FEW_DF:
        return np.empty((0, 5))
    return np.array([_five_numbers(model, j) for j in range(model.n_responses)])


def _five_numbers(model: Model, response: int) -> Array:
    n, norm = model.tally.complete, float(model.solution.residual_norm[response])
    if not norm:
        return np.zeros(5)

    def fold(task: Callable[[Array], Any], merge: Callable[[Any, Any], Any]) -> Any:
        return model.fold(partial(_on_residuals, task, response), merge)

    places = (n - 1) * np.array(_PROBABILITIES)
    ranks = np.array([np.floor(places), np.ceil(places)], dtype=int)
    if n <= MAX_GATHERED:
        below, above = _select(np.concatenate(fold(_whole, operator.add)), ranks)
    else:
        reach = 2.01 * norm / math.sqrt(n)
        counts, low, high = fold(partial(_count, reach), _merge_counts)
        holders = np.searchsorted(np.cumsum(counts), ranks[:, 1:-1], "right")
        wanted = np.isin(np.arange(len(counts)), holders)
        if counts[wanted].sum() > MAX_GATHERED:  # ties, or a spread that a few outliers make
            return np.array(quantiles(Stream(np.empty(0), fold), _PROBABILITIES, low, high))
        values = np.concatenate(fold(partial(_gather, reach, wanted), operator.add))
        inner = _select(values, ranks[:, 1:-1] - np.cumsum(counts * ~wanted)[holders])
        below, above = ([low, *row, high] for row in inner)
    share = places % 1
    between = (1 - share) * below + share * above
    return np.asarray(np.where(np.equal(below, above), below, between))


def _on_residuals(task: Callable[[Array], Any], response: int, block: FitBlock) -> Any:
    return task(block.weighted_residuals[response])


def _whole(values: Array) -> list[Array]:
    return [values.copy()]


def _select(values: Array, ranks: Array) -> Array:
    values.sort()  # vectorised, and so quicker than partitioning at several ranks
    return np.asarray(values[ranks])


def _bin_numbers(reach: float, values: Array) -> Array:
    places = values * (_BINS / 2 / reach)
    places += _BINS / 2
    return np.asarray(places.clip(0, _BINS, out=places).astype(np.intp))


def _count(reach: float, values: Array) -> tuple[Array, float, float]:
    counts = np.bincount(_bin_numbers(reach, values), minlength=_BINS + 1)
    return counts, values.min(initial=math.inf), values.max(initial=-math.inf)


def _merge_counts(
    a: tuple[Array, float, float], b: tuple[Array, float, float]
) -> tuple[Array, float, float]:
    return a[0] + b[0], min(a[1], b[1]), max(a[2], b[2])


def _gather(reach: float, wanted: Array, values: Array) -> list[Array]:
    return [values[wanted[_bin_numbers(reach, values)]]]
