"""Refitting the kept columns by one of the textbook methods."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from lineal.arrays import EPSILON, Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import raw_columns
from lineal.errors import LinealError
from lineal.estimators.least_squares.model import LinearModel
from lineal.solve.ladder import Step
from lineal.solve.methods import METHODS, Estimates
from lineal.solve.solution import MAX_DIGITS


def estimate_by(name: str, model: LinearModel) -> Estimates:
    """What the method makes of the model's kept columns. Raises LinAlgError if it breaks down."""
    method, kept = METHODS[name], model.solution.kept
    model.require_dense(f'The method "{name}"')

    def reduce(block: FitBlock) -> Array:
        return method.reduce(raw_columns(kept, block).T)

    reduced = model.fold(reduce, method.merge, width=model.design.width)
    if not np.isfinite(reduced).all():
        raise np.linalg.LinAlgError
    return method.solve(reduced, model.rank)


def refit_by(name: str, model: LinearModel) -> LinearModel:
    try:
        found = estimate_by(name, model)
    except np.linalg.LinAlgError:
        raise LinealError(
            f'The method "{name}" breaks down on this data, whose condition number is '
            f'{model.condition:.1e}. The default, "auto", does not.'
        ) from None
    solution, kept = model.solution, model.solution.kept
    coef, root = np.zeros_like(solution.coef), np.zeros((len(kept), model.rank))
    coef[kept], root[kept] = found.coef, found.root
    squares = np.maximum(found.residual_products.diagonal(), 0)
    lost = METHODS[name].condition_power * math.log10(model.condition)
    digits = min(MAX_DIGITS, max(0.0, -math.log10(EPSILON) - lost))
    solution = replace(
        solution,
        coef=np.where(kept[:, None], coef, np.nan),
        centre=np.zeros_like(solution.centre),
        centred_coef=coef,
        root=root,
        diagonal=None,
        triangle=model.uncentred_triangle,
        norms=np.hypot.reduce(np.vstack([model.uncentred_triangle, solution.norms]), axis=0),
        residual_norm=np.sqrt(squares) * (solution.residual_norm > 0),
        digits=digits,
    )
    return replace(model, solution=solution, steps=(Step(name, 1, digits),))
