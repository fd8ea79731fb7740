"""A block's columns written out, less what the fixed effects explain of each."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.design.design import Design
from lineal.design.frame import Frame
from lineal.design.matrix import MatrixBlock

#: By the variable of each effect: a row for each column, and a column for each level.
Effects = dict[int, Array]


@dataclass(frozen=True, eq=False)
class Columns:
    """The regressors, the instruments that are not among them, and the response."""

    designs: tuple[Design, ...]  # of the regressors, and of any instruments
    centres: tuple[Array, ...]  # by row of each design's panel
    #: Each stage takes out what those before it left. Added up, they would lose its digits.
    stages: tuple[Effects, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Without the response."""
        own, given = self.designs[0].names, self.designs[-1].names
        return own + tuple(given[j] for j in self._excluded)

    @cached_property
    def _excluded(self) -> list[int]:
        own = set(self.designs[0].names)
        return [j for j, name in enumerate(self.designs[-1].names) if name not in own]

    @cached_property
    def centre(self) -> Array:
        """What has been taken from each column, before any effects."""
        own, given = (self.centres[k][self.designs[k].covariates] for k in (0, -1))
        return np.concatenate([own[:-1], given[self._excluded], own[-1:]])

    def centred(self, frame: Frame) -> Array:
        """A row of ones, and then a row for each column."""
        design = self.designs[0]
        block = MatrixBlock(design, frame, self.centres[0])
        if not (design.coded_terms or design.intercept or self._excluded):
            return block.panel
        parts = [block.panel[:1], block.dense(), block.responses]
        if self._excluded:
            given = MatrixBlock(self.designs[1], frame, self.centres[1])
            parts.insert(2, given.dense()[self._excluded])
        return np.concatenate(parts)

    def demean(self, frame: Frame, panel: Array) -> Array:
        """Take the effects out of a `centred` panel, in place."""
        share = np.empty(len(frame))
        for effects in self.stages:
            for v, table in effects.items():
                codes = frame.factor(v).codes.astype(np.intp, copy=False)
                for row, by_level in zip(panel[1:], table, strict=True):
                    row -= by_level.take(codes, out=share, mode="clip")
        return panel

    def less(self, effects: Effects) -> Columns:
        return replace(self, stages=(*self.stages, effects))

    def effects_of(self, mixture: Array) -> dict[int, Array]:
        """By effect and level: what is taken out of this mixture of the columns."""
        return {
            v: np.sum([mixture @ effects[v] for effects in self.stages], axis=0)
            for v in (self.stages[0] if self.stages else ())
        }
