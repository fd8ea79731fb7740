"""The rows of a fitted model, block by block, and the proof that they are still the same rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import Factor
from lineal.design.design import Design
from lineal.design.frame import Frame
from lineal.design.matrix import MatrixBlock, Multiplier
from lineal.design.values import categories, numbers
from lineal.engine.rows import Rows
from lineal.errors import DataError
from lineal.kernels import PADDING

_CHANGED = (
    "The data has changed since the fit, so its rows no longer belong to it. "
    "Fit again, or fit on a copy."
)


@dataclass(frozen=True, eq=False)
class Predictor:
    """What any block needs in order to be fitted: small enough to send to a worker."""

    design: Design
    centre: Array  # by row of the panel
    coef: Multiplier

    def block(self, frame: Frame) -> FitBlock:
        return FitBlock(self, frame)

    def known_only(self, frame: Frame) -> Frame:
        """The frame, with each level that the fit has not seen as a missing value."""
        values = dict(frame.values)
        for v, coding in self.design.codings.items():
            codes = categories(values[v]).codes_of_known(coding.levels)
            values[v] = Factor(codes, coding.levels, "declared")
        return replace(frame, values=values)


class FitBlock(MatrixBlock):
    """Complete rows of the centred model matrix Z, with what the fit makes of them.

    This is least squares; other estimators change what differs. A row's *score* is its columns in
    `scoring` times `weights` times `residuals`. Rows of weight zero are present, and arrays have a
    row for each response.
    """

    def __init__(self, predictor: Predictor, frame: Frame) -> None:
        super().__init__(predictor.design, frame, predictor.centre)
        self.predictor = predictor

    @cached_property
    def weights(self) -> Array | None:
        """The W of the bread, (Z'WZ)^-1."""
        return self.frame.weights

    @property
    def scoring(self) -> FitBlock:
        """These rows with the columns that the bread is made of; see `Model.score_design`."""
        return self

    @cached_property
    def root_weights(self) -> Array | float:
        return 1.0 if self.weights is None else np.sqrt(self.weights)

    @cached_property
    def centred_fit(self) -> Array:
        return self.times(self.predictor.coef)

    @property
    def linear_predictor(self) -> Array:
        eta = self.centred_fit + self.predictor.centre[self.design.layout.responses.start :, None]
        return eta if self.frame.offset is None else eta + self.frame.offset

    @property
    def fitted(self) -> Array:
        """On the response's scale."""
        return self.linear_predictor

    @cached_property
    def residuals(self) -> Array:
        return np.asarray(self.responses - self.centred_fit)

    @cached_property
    def weighted_residuals(self) -> Array:
        return self.residuals if self.weights is None else self.residuals * self.root_weights

    @property
    def response_residuals(self) -> Array:
        return self.residuals

    @property
    def pearson_residuals(self) -> Array:
        return self.weighted_residuals

    @property
    def deviance_residuals(self) -> Array:
        return self.weighted_residuals


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """A fit leaves residuals of a known length, orthogonal to the columns.

    Every later pass adds up both, and so notices even one changed value, at little cost.
    """

    unit: Array  # by response: the size of the terms that cancel in its residuals
    expected: Array
    allowed: Array

    def evidence(self, block: FitBlock) -> Array:
        scaled = block.weighted_residuals / self.unit[:, None]
        score_residual = scaled[0] if len(scaled) == 1 else scaled.sum(axis=0)
        if block.weights is not None:
            score_residual = score_residual * block.root_weights
        products = np.dot(block.panel[: len(self.expected) - 2], score_residual)
        return np.append(products, [len(block), np.vdot(scaled, scaled)])

    def check(self, evidence: Array) -> None:
        if not (np.abs(evidence - self.expected) <= self.allowed).all():
            raise DataError(_CHANGED)


def check_sample(rows: Rows) -> None:
    """Raise if the sampled rows have changed; that also catches a sort of the whole table."""
    before, now = rows.sample(), rows.fresh_sample()
    for old, new in zip(before.values.values(), now.values.values(), strict=True):
        if isinstance(old, Factor) and isinstance(new, Factor):
            same = np.array_equal(old.codes, new.codes_among(old.labels))
        else:
            same = np.array_equal(numbers(old), numbers(new), equal_nan=True)
        if not same:
            raise DataError(_CHANGED)


def block_rows(width: int) -> int:
    """Rows for each block of a pass that holds `width` numbers a row.

    Just past a power of two, so that an array's rows do not compete for the same cache lines.
    """
    return PADDING + (1 << min(16, max(10, round(math.log2(2**19 / max(1, width))))))
