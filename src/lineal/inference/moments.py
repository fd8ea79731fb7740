"""Weighted means and spreads in one pass, merged as by Chan, Golub and LeVeque (1983)."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import weights_of
from lineal.estimators.model import Model
from lineal.kernels import row_norms


class Moments(NamedTuple):
    weight: float
    means: Array
    spreads: Array  # the roots of the weighted sums of squares about the means


def moments(model: Model, quantities: Callable[[FitBlock], Array], count: int) -> Moments:
    """Of `count` quantities, a row each, over the fit's rows and with its weights."""
    return model.fold(partial(_of_block, quantities), _merged, count)


def _of_block(quantities: Callable[[FitBlock], Array], block: FitBlock) -> Moments:
    values, weights = quantities(block), weights_of(block)
    weight = float(weights.sum())
    if not weight:
        return Moments(0.0, np.zeros(len(values)), np.zeros(len(values)))
    origin = values[:, weights.argmax()]  # sums about a value keep their digits
    values = values - origin[:, None]
    shift = values @ (weights / weight)
    values -= shift[:, None]
    if block.weights is not None:
        values *= block.root_weights
    return Moments(weight, origin + shift, row_norms(values))


def _merged(a: Moments, b: Moments) -> Moments:
    if not (a.weight and b.weight):
        return a if a.weight else b
    share, gap = b.weight / (a.weight + b.weight), b.means - a.means
    spreads = np.hypot(np.hypot(a.spreads, b.spreads), gap * math.sqrt(a.weight * share))
    return Moments(a.weight + b.weight, a.means + share * gap, spreads)
