"""A fitted glm with fixed effects."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from lineal.caching import cached_property
from lineal.design.frame import Frame
from lineal.engine.blocks import Fingerprint
from lineal.estimators.glm.model import GlmBlock, GlmModel, GlmPredictor
from lineal.estimators.panel.model import WithinBlock, WithinModel, WithinPredictor


def without_response(frame: Frame) -> Frame:
    """With zeros in its place, since only the regressors are wanted of its panel."""
    return replace(frame, values=frame.values | {0: np.zeros(len(frame))})


@dataclass(frozen=True, eq=False, kw_only=True)
class _Predictor(GlmPredictor, WithinPredictor):
    def block(self, frame: Frame) -> _Block:
        return _Block(self, frame)


class _Block(GlmBlock, WithinBlock):
    predictor: _Predictor

    @cached_property
    def numbers(self) -> Frame:
        return without_response(self.frame)


@dataclass(frozen=True, eq=False, kw_only=True)
class PanelGlmModel(WithinModel, GlmModel):
    cluster_type: ClassVar[str] = "HC1"

    @property
    def parameters(self) -> int:
        return super().parameters + self.effects.rank

    @cached_property
    def predictor(self) -> _Predictor:
        own: dict[str, Any] = {"family": self.family, "link": self.link, "outcomes": self.outcomes}
        return _Predictor(**vars(self._within()) | own, separating=())

    def fingerprint(self) -> Fingerprint:
        return self._length_of_residuals(math.sqrt(self.pearson), 1e-6)
