"""A covariance as plain values, which a fit keeps and a saved fit holds. None is of one row."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from lineal.estimators.model import Model
from lineal.inference.covariance.factored import Covariance
from lineal.inference.covariance.meat import LevelMeat, Meat

_OF_THE_MODEL = ("model", "root", "diagonal", "meat", "satterthwaite")  # the last is by cluster


def as_values(covariance: Covariance) -> dict[str, Any]:
    meat, root = covariance.meat, covariance.root
    assert meat is not None
    names = (part.name for part in fields(covariance) if part.name not in _OF_THE_MODEL)
    return {name: getattr(covariance, name) for name in names} | {
        "bread_root": None if root is covariance.model.estimate.root else root,
        "meat": meat.core,
        "meat_sizes": meat.gross,
        "levels": meat.levels and _level_values(meat.levels),
    }


def _level_values(levels: LevelMeat) -> dict[str, Any]:
    """A cluster that meets one level, as any single row does, adds only to the diagonal."""
    alone, shared = levels.alone, []
    for weight, scores in levels.factors:
        met = np.diff(scores.indptr)
        alone = alone + weight * (scores[met == 1] ** 2).sum(axis=0)
        rest = scores[met > 1]
        shared.append(
            {"weight": weight, "scores": rest.data, "columns": rest.indices, "starts": rest.indptr}
        )
    return {"cross": levels.cross, "own": levels.own, "alone": alone, "shared": shared}


def from_values(model: Model, values: dict[str, Any]) -> Covariance:
    values = values | {"clusters": tuple(map(tuple, values["clusters"]))}
    root, levels = values.pop("bread_root"), values.pop("levels")
    meat = Meat(values.pop("meat"), levels and _level_meat(levels), values.pop("meat_sizes"))
    if root is None:
        return Covariance(model, model.estimate.root, model.estimate.diagonal, meat=meat, **values)
    return Covariance(model, root, None, meat=meat, **values)


def _level_meat(values: dict[str, Any]) -> LevelMeat:
    from scipy import sparse

    factors = []
    for part in values["shared"]:
        shape = len(part["starts"]) - 1, len(values["own"])
        scores = sparse.csr_array((part["scores"], part["columns"], part["starts"]), shape)
        factors.append((part["weight"], scores))
    return LevelMeat(values["cross"], values["own"], values["alone"], tuple(factors))
