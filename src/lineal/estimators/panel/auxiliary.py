"""The regressions behind the tests of instruments, as models that have robust errors too."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.design.frame import Frame
from lineal.design.matrix import multiplier
from lineal.engine.blocks import FitBlock, Predictor
from lineal.estimators.panel.model import PanelModel, ScoreBlock, Scoring, flat_design
from lineal.solve.two_stage import Auxiliary


@dataclass(frozen=True, eq=False)
class _AuxiliaryPredictor(Predictor):
    scoring: Scoring
    residual: Array

    def block(self, frame: Frame) -> FitBlock:
        panel = self.scoring.demeaned(frame)
        residuals = np.dot(self.residual, panel[1:])[None]
        return ScoreBlock(self.design, frame, self.scoring.mixed(panel), residuals, frame.weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class _AuxiliaryModel(PanelModel):
    regression: Auxiliary

    @cached_property
    def predictor(self) -> Predictor:  # type: ignore[override]
        assert self.columns is not None
        columns, response, found = self.regression[:3]
        scoring, coef = (
            Scoring(self.design, self.columns, columns),
            multiplier(self.design, found.coef),
        )
        residual = response - columns @ found.coef
        return _AuxiliaryPredictor(self.design, self.centre, coef, scoring, residual)

    def fingerprint(self) -> None:  # type: ignore[override]
        return None


def auxiliary_model(model: PanelModel, regression: Auxiliary) -> PanelModel:
    assert model.stages is not None
    found, width = regression.found, len(regression.found.kept)
    rank = int(found.kept.sum())
    df = model.n - model.effects.rank - rank
    mixtures = np.column_stack([regression.columns, regression.response])
    estimate = replace(
        model.estimate,
        coef=np.where(found.kept, found.coef, np.nan)[:, None],
        centred_coef=found.coef[:, None],
        centre=np.zeros(width + 1),
        norms=np.linalg.norm(model.stages.factor @ mixtures, axis=0),
        kept=found.kept,
        rank=rank,
        root=found.root,
        scale=np.sqrt([regression.rss / (df or math.nan)]),
        test_df=df,
        deviance=regression.rss,
    )
    design = flat_design([f" of an auxiliary regression, {j + 1}" for j in range(width)], False)
    parts = {field.name: getattr(model, field.name) for field in fields(model) if field.init}
    parts.update(design=design, estimate=estimate)
    return _AuxiliaryModel(**parts, regression=regression)
