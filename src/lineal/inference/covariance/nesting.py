"""The parameters that clustered errors charge for, beside fixed effects, by fixest's rule.

An effect is *nested* in the clusters if each of its levels lies within one. Those levels' residuals
sum to zero inside their cluster, which loses nothing by them; so they are not counted.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.design.frame import Frame
from lineal.engine.grouping import Grouping
from lineal.estimators.model import Model
from lineal.estimators.panel.model import WithinModel
from lineal.formula.tree import Name


def clustered_df(model: Model, ways: Mapping[str, Grouping], counts: list[int]) -> int:
    """The residual degrees of freedom, with those of nested effects given back."""
    if not isinstance(model, WithinModel):
        return model.df_residual
    sizes = model.panel_recipe.sizes
    free = crossing_effects(model, ways, counts)
    if len(free) == len(sizes):
        return model.df_residual
    charged = 1 + sum(sizes[v] - 1 for v in free)
    return model.n - model.rank - min(charged, model.effects.rank)


def crossing_effects(model: Model, ways: Mapping[str, Grouping], counts: list[int]) -> list[int]:
    """The effects that are nested in no way. Each way has at least `counts` clusters."""
    if not isinstance(model, WithinModel):
        return []
    return [
        v
        for v, size in model.panel_recipe.sizes.items()
        if not any(
            size >= count and _is_nested(model, v, name, ways[name])
            for name, count in zip(ways, counts, strict=True)
        )
    ]


def _is_nested(model: WithinModel, v: int, name: str, clusters: Grouping) -> bool:
    parts, columns = model.recipe.terms.variables[v].children, model.recipe.scope.columns
    named = any(isinstance(x, Name) and columns.get(x.name) == name for x in parts)
    if named and name in clusters.columns:  # which saves a pass over a stream
        return True
    owners = np.full(model.panel_recipe.sizes[v], -1)
    pairs = partial(_pairs, v, clusters)
    for levels, codes in model.require_rows().map(pairs, extra=clusters.columns):
        before = owners[levels]
        owners[levels] = codes
        if ((before >= 0) & (before != codes)).any() or (owners[levels] != codes).any():
            return False
    return True


def _pairs(v: int, clusters: Grouping, frame: Frame) -> tuple[Array, Array]:
    frame = frame.complete()
    used = slice(None) if frame.weights is None else frame.weights > 0
    return frame.factor(v).codes[used], clusters.of_frame(frame)[used]
