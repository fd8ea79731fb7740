"""What exp(b) means, where it means anything."""

from __future__ import annotations

from lineal.estimators.glm.model import GlmModel
from lineal.estimators.links import IDENTITY
from lineal.estimators.model import Model
from lineal.formula.tree import Call


def multiplied(model: Model) -> str | None:
    """The quantity whose logarithm the linear predictor is."""
    if model.link is IDENTITY:
        node = model.design.terms.variables[0]
        is_log = isinstance(node, Call) and node.function == "log" and len(node.children) == 1
        return "geometric mean" if is_log else None
    assert isinstance(model, GlmModel)
    family = model.family
    mean = "risk" if family.is_binomial else "rate" if family.discrete else "mean"
    return {"logit": "odds", "cloglog": "hazard", "log": mean}.get(model.link.name)


def ratio_name(model: Model) -> str | None:
    what = multiplied(model)
    return what and (f"ratio of {what}s" if what.endswith("mean") else f"{what} ratio")
