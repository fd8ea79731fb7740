"""The middle of a sandwich covariance, in the model's orthonormal basis."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.arrays import Array


@dataclass(frozen=True, eq=False)
class LevelMeat:
    """A large factor's share of a meat, by column of the model; zero for the other columns."""

    cross: Array  # with the columns of `root`
    own: Array  # the diagonal of the levels' own block
    #: That block is diag(alone) + Σ weight F'F, over these pairs of a weight and a sparse F.
    alone: Array
    factors: tuple[tuple[float, Any], ...] = ()

    def among(self, columns: Array) -> Array:
        block = np.diag(self.alone[columns])
        for weight, factor in self.factors:
            part = factor[:, columns]
            if part.nnz > 0.02 * part.shape[0] * part.shape[1]:
                part = part.toarray()
            block += weight * (part.T @ part)
        return block


@dataclass(frozen=True, eq=False)
class Meat:
    """The covariance of the coordinates in the orthonormal basis, over scale²."""

    core: Array
    levels: LevelMeat | None = None
    #: For a sum of meats that may cancel, the sum of their `sizes`.
    gross: Array | None = None

    @property
    def sizes(self) -> Array:
        """What rounding is in proportion to: the diagonal of `core`, and then the levels' own."""
        if self.gross is not None:
            return self.gross
        own = self.levels.own if self.levels else np.empty(0)
        return np.asarray(np.abs(np.append(self.core.diagonal(), own)))

    def __add__(self, other: Meat) -> Meat:
        a, b, levels = self.levels, other.levels, None
        if a is not None and b is not None:
            levels = LevelMeat(
                a.cross + b.cross, a.own + b.own, a.alone + b.alone, a.factors + b.factors
            )
        return Meat(self.core + other.core, levels, self.sizes + other.sizes)

    def __mul__(self, by: float) -> Meat:
        a, levels = self.levels, None
        if a is not None:
            factors = tuple((by * weight, factor) for weight, factor in a.factors)
            levels = LevelMeat(by * a.cross, by * a.own, by * a.alone, factors)
        return Meat(by * self.core, levels, abs(by) * self.sizes)

    def written_out(self, columns: Array) -> Array:
        """As one matrix, over the columns of `root` and then these of the large factor's."""
        if self.levels is None:
            return self.core
        cross = self.levels.cross[columns]
        return np.block([[self.core, cross.T], [cross, self.levels.among(columns)]])
