"""The meat of White's covariance, which allows each row a variance of its own."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.grouping import GroupSums
from lineal.engine.reweighting import Sums, weighted_sums
from lineal.errors import warn
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import suits_cells, unscaled
from lineal.inference.covariance.leverage import Leverage, leverage_of
from lineal.inference.covariance.meat import LevelMeat, Meat
from lineal.inference.covariance.row_variances import Levels
from lineal.inference.covariance.scores import score_residuals
from lineal.kernels import self_product


@dataclass(frozen=True, eq=False)
class _Sums:
    """Sums that add, and the first row whose leverage is 1."""

    parts: list[Any]
    pinned: str | None

    @np.errstate(invalid="ignore")  # a row of leverage 1 leaves infinities
    def __add__(self, other: _Sums) -> _Sums:
        return _Sums(list(map(operator.add, self.parts, other.parts)), self.pinned or other.pinned)


@dataclass(frozen=True, eq=False)
class _White:
    """Σ score score' / (1 - h)^power over a block, in one of two ways."""

    sigma: float
    power: int
    measure: Leverage
    root: Multiplier
    levels: Levels | None

    def in_basis(self, block: FitBlock) -> _Sums:
        block = block.scoring
        scores, leverage = block.times(self.root), None
        if self.power:
            leverage = np.einsum("ij,ij->j", scores, scores)
            if self.levels:
                leverage += self.levels.of_rows(block, self.levels.sizes) ** 2
        score_residual, pinned = self._adjusted_residuals(block, leverage)
        scores *= score_residual
        parts: list[Array | GroupSums] = [self_product(scores)]
        if levels := self.levels:
            by_level = np.vstack([scores, score_residual])
            by_level *= score_residual
            parts.append(GroupSums.of(len(levels.sizes), block.cells(levels.term), by_level))
        return _Sums(parts, pinned)

    def by_cells(self, block: FitBlock) -> _Sums:
        """The fit's own sums, under other weights."""
        variances = self.measure.variances(block) if self.power else None
        score_residual, pinned = self._adjusted_residuals(block, variances)
        return _Sums([weighted_sums(block, score_residual)], pinned)

    def _adjusted_residuals(
        self, block: FitBlock, variances: Array | None
    ) -> tuple[Array, str | None]:
        score_residual = score_residuals(self.sigma, block)
        if variances is None:
            return score_residual, None
        slack = 1 - self.measure.from_variances(variances, block.weights)
        score_residual /= slack if self.power == 2 else np.sqrt(slack)
        return score_residual, None if slack.all() else block.frame.locate(int(slack.argmin()))[0]


def white(model: Model, power: int) -> Meat:
    """Σ score score' / (1 - h)^power. HC0 has the power 0, HC2 has 1 and HC3 has 2."""
    measure, levels = leverage_of(model), unscaled(model).levels
    root = multiplier(model.score_design, model.estimate.root)
    task = _White(model.sigma, power, measure, root, levels)
    by_cells = suits_cells(model)
    sums = model.fold(task.by_cells if by_cells else task.in_basis, operator.add, measure.width)
    parts: list[Any] = [
        part.total() if isinstance(part, GroupSums) else part for part in sums.parts
    ]
    with np.errstate(invalid="ignore"):
        meat = _from_cells(model, parts[0]) if by_cells else _from_basis(model, parts)
        if sums.pinned is None:
            return meat
        if model.df_residual:
            warn(
                f"HC{power + 1} divides by 1 - leverage, and {sums.pinned} has leverage 1, so the "
                "errors are NaN. Use HC1, or leave out rows that are alone in their level."
            )
        return meat * math.nan


def _from_basis(model: Model, parts: list[Array]) -> Meat:
    if len(parts) == 1:
        return Meat(parts[0])
    return Meat(parts[0], _level_meat(model, parts[1][:-1].T, parts[1][-1]))


def _from_cells(model: Model, sums: Sums) -> Meat:
    gram = sums.gram(model.recipe, model.design, np.zeros(model.design.layout.height), model.n)
    m, root = gram.responses, model.estimate.root
    dense = root[gram.dense_columns()[:-m]]
    core = dense.T @ gram.products[0, :-m, :-m] @ dense
    if gram.large is None:
        return Meat(core)
    own, by_level = gram.large.weights[0], root[gram.large.columns]
    by_level[gram.large.columns < 0] = 0
    from_dense = gram.large.sums[0, :, :-m] @ dense
    cross = from_dense + own[:, None] * by_level
    return Meat(core + by_level.T @ cross + from_dense.T @ by_level, _level_meat(model, cross, own))


def _level_meat(model: Model, cross: Array, own: Array) -> LevelMeat:
    """From each level's sums of the score residual times the score, and times itself."""
    levels = unscaled(model).levels
    assert levels is not None
    coded = np.flatnonzero(levels.sizes)
    columns, sizes = levels.columns[coded], levels.sizes[coded]
    placed, alone = np.zeros(model.estimate.root.shape), np.zeros(model.design.width)
    placed[columns], alone[columns] = cross[coded] * sizes[:, None], own[coded] * sizes**2
    return LevelMeat(placed, alone, alone)
