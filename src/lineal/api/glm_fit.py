"""What a glm does differently from a linear fit."""

from __future__ import annotations

from lineal.api.fit import Fit
from lineal.estimators.glm.model import GlmModel


class GlmFit(Fit):
    """A fitted generalised linear model."""

    _model: GlmModel
