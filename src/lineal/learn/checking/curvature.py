"""Would a square or a cube improve the fit? Tukey's and Ramsey's tests, and one by predictor."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.inference.linear.assumptions import auxiliary
from lineal.inference.test_results import f_test
from lineal.learn.checking import FALSE_ALARMS
from lineal.learn.checking.survey import Cases, Numbers, Watched

_LEAST_SHARE = 0.02


class Curve(NamedTuple):
    along: int  # 0 for the fitted values, else 1 + the place among the watched columns
    degree: int  # 0 if it is only an intercept that is missing
    share: float  # of the residual sum of squares
    p_value: float
    upward: bool


def curvature(watched: Watched) -> Curve | None:
    model, df = watched.model, watched.model.df_residual
    if df < 3 or (model.design.intercept and model.rank == 1):
        return None
    numbers = watched.numbers
    count = 1 if watched.is_line else len(numbers.scales)
    ones = not model.design.intercept
    columns = partial(_powers, numbers, watched.is_line, ones, model.sigma)
    products, sizes = auxiliary.regress(model, columns, count + ones + 2)
    # Each trial: its columns, what it is along, its degree, and its share of the false alarms.
    first = int(watched.is_line)
    trials = [([k], first + k, 2, 0.75 / count) for k in range(count)]
    trials.append(([0, count], first, 3, 0.25))
    trials += [([count + 1], 0, 0, 0.3)] * ones
    found = []
    for used, along, degree, allowance in trials:
        chosen = np.array([*used, -1])
        extra, rank = auxiliary.explained(
            auxiliary.Residuals(products[chosen[:, None], chosen], sizes[chosen])
        )
        if rank == len(used) and extra >= _LEAST_SHARE * df:
            p = f_test("", "", extra, rank, df).p_value
            if p < allowance * FALSE_ALARMS["curve"]:
                found.append(Curve(along, degree, min(1, extra / df), p, products[used[0], -1] > 0))
    return max(found, key=lambda curve: _penalised_gain(curve, df), default=None)


def _penalised_gain(curve: Curve, df: int) -> float:
    """The gain in log-likelihood, less a penalty that favours a square of a named predictor."""
    penalty = {0: 0, 2: 2 * (curve.along == 0), 3: 6 + 0.02 * df}[curve.degree]
    return float(-df * np.log(max(1 - curve.share, 1e-4)) - penalty)


def _powers(numbers: Numbers, is_line: bool, ones: bool, sigma: float, block: FitBlock) -> Array:
    """The squares, the cube of the first, perhaps a column of ones, and the residuals."""
    plain = numbers(block)[int(is_line) :]
    count = len(plain)
    values = np.empty((count + ones + 2, len(block)))
    np.multiply(plain, plain, out=values[:count])
    np.multiply(values[0], plain[0], out=values[count])
    values[count + 1 : -1] = 1
    np.divide(block.residuals[0], sigma, out=values[-1])
    if block.weights is not None:
        values *= block.root_weights
    return values


class Smooth:
    """The trend of the sample's residuals along one of its numbers, as a polynomial."""

    def __init__(self, sample: Cases, along: int, degree: int) -> None:
        self.along, self.degree = along, degree
        values = sample.numbers[along]
        self.low, self.high = values.min(), values.max()
        self.coef = np.linalg.lstsq(self._basis(sample), sample.standardized)[0]

    def _basis(self, rows: Cases) -> Array:
        scaled = (rows.numbers[self.along] - self.low) / (self.high - self.low or 1)
        basis = np.polynomial.chebyshev.chebvander(2 * scaled.clip(0, 1) - 1, self.degree)
        return np.asarray(basis * (rows.root_weights / np.sqrt(1 - rows.leverage))[:, None])

    def __call__(self, rows: Cases) -> Array:
        return np.asarray(self._basis(rows) @ self.coef)
