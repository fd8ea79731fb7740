"""Weighted means and spreads over a fit's rows, in one pass."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from lineal.arrays import Array
from lineal.data.moments import Moments
from lineal.engine.blocks import FitBlock
from lineal.estimators.model import Model


def moments(model: Model, quantities: Callable[[FitBlock], Array], count: int) -> Moments:
    """Of `count` quantities, a row each, over the fit's rows and with its weights."""
    return model.fold(partial(_of_block, quantities), Moments.merged, count)


def _of_block(quantities: Callable[[FitBlock], Array], block: FitBlock) -> Moments:
    return Moments.of(quantities(block), block.weights)
