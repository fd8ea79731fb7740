"""What a test of the residuals returns, and the tests of their spread and of their shape.

A weighted fit is an ordinary fit of √w y on √w X. Every test here looks at that fit's residuals
√w e, which are what the model says have one variance. Rows of weight zero are absent.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.core.fitting import fit_quietly
from lineal.core.model import FitBlock, Model
from lineal.core.rows import Rows
from lineal.data.source import Block
from lineal.design.frame import Frame, Recipe
from lineal.errors import LinealError, counted, whole_number
from lineal.inference.testing import auxiliary

_IN_SPAN = 1e-9  # the share of a constant's sum of squares that rounding may leave unexplained
_HIGHEST_POWER = 12


@dataclass(frozen=True, repr=False)
class Test:
    """R's `htest`. `df` has none, one or two entries."""

    __test__ = False  # not a case for pytest to collect

    method: str
    symbol: str
    statistic: float
    df: tuple[int, ...]
    p_value: float
    alternative: str | None = None


def require_residuals(model: Model, what: str, df: int = 2) -> None:
    """Raise unless the fit has one response, and residuals with `df` degrees of freedom."""
    model.require_one_response(what)
    if model.df_residual < df:
        raise LinealError(
            f"{what} needs at least {counted(df, 'residual degree')} of freedom, "
            f"but the fit has {model.df_residual}."
        )
    if model.is_perfect:
        raise LinealError(f"{what} has nothing to test: the fit is perfect.")


def observed(block: FitBlock, values: Array) -> Array:
    """`values` without the rows of weight zero."""
    if block.weights is None or block.weights.all():
        return values
    return values.compress(block.weights > 0, axis=-1)


def breusch_pagan(model: Model, studentize: bool = True) -> Test:
    """Regress the squared residuals on a constant and the model's columns, unweighted."""
    require_residuals(model, "`bptest`")
    n, plain = model.n, _unweighted(model) if model.is_weighted else model
    task = partial(_excess_squares, model.sigma * math.sqrt(model.df_residual / n))
    spread, cross = model.fold(task, auxiliary.add_each, width=2)
    if model.design.intercept:  # the two fits may have centred their columns differently
        shift = (model.solution.centre - plain.solution.centre)[: len(cross)]
        cross = cross + shift[:, None] * cross[0]
    excess, *constant = auxiliary.coordinates(plain.solution, cross).T
    explained, df = float(excess @ excess), plain.rank - 1
    for along in constant:
        if (left := n - float(along @ along)) > _IN_SPAN * n:
            explained, df = explained + float(along @ excess) ** 2 / left, df + 1
    if df < 1:
        raise LinealError("`bptest` needs a predictor for the variance to depend on.")
    if spread <= 1e-20 * n:
        raise LinealError("`bptest` has nothing to test: the residuals all have one size.")
    statistic = n * explained / float(spread) if studentize else explained / 2
    method = "studentized " * bool(studentize) + "Breusch-Pagan test"
    return Test(method, "BP", statistic, (df,), float(special.chdtrc(df, statistic)))


def _excess_squares(scale: float, block: FitBlock) -> tuple[float, Array]:
    """Sums for (residual / scale)² - 1 and, if there is no intercept, for a column of ones."""
    values = np.empty((2 - block.design.intercept, len(block)))
    excess = np.divide(block.weighted_residuals[0], scale, out=values[0])
    excess *= excess
    excess -= 1
    values[1:] = 1
    if block.weights is not None:
        values *= block.weights > 0
    return float(excess @ excess), auxiliary.cross(block, values)


class _EqualWeights(Recipe):
    def frame(self, block: Block) -> Frame:
        frame = super().frame(block)
        return replace(frame, weights=np.sign(np.asarray(frame.weights)))


def _unweighted(model: Model) -> Model:
    """The fit on the same rows, with every positive weight set to 1."""
    old = model.recipe
    recipe = _EqualWeights(old.terms, old.scope, old.weights, old.subset, old.offset)
    return fit_quietly(model.request, Rows(model.source, recipe))


def reset(model: Model, power: int | Iterable[int] = (2, 3)) -> Test:
    """F for adding powers of the fitted values, less any offset."""
    require_residuals(model, "`resettest`")
    given = power if isinstance(power, Iterable) and not isinstance(power, str) else [power]
    powers = sorted({whole_number("power", each, 2, _HIGHEST_POWER) for each in given})
    if not powers:
        raise LinealError("`power` is empty. The usual powers are (2, 3).")
    # With every lower power in the model, a shift changes nothing but the rounding.
    complete = powers[-1] == len(powers) + 1
    shift = 0.0 if complete else float(model.solution.centre[-1])
    spread = float(model.solution.explained_norm[0]) / math.sqrt(model.n)
    extra, df = 0.0, 0
    if spread:
        columns = partial(_powers, powers, shift, spread + abs(shift), model.sigma)
        extra, df = auxiliary.explained(auxiliary.regress(model, columns, len(powers) + 1))
    if not df:
        raise LinealError(
            "`resettest` has nothing to test: the model already spans the powers of its "
            "fitted values, as when it has only one factor."
        )
    require_residuals(model, "`resettest`", df + 1)
    return f_test("RESET test", "RESET", extra, df, model.df_residual)


def _powers(powers: list[int], shift: float, scale: float, sigma: float, block: FitBlock) -> Array:
    values = np.empty((len(powers) + 1, len(block)))
    fitted = (block.centred_fit[0] + shift) / scale
    product, reached = fitted if block.weights is None else fitted * block.root_weights, 1
    for row, power in zip(values, powers, strict=False):
        for _ in range(power - reached):
            product = np.multiply(product, fitted, out=row)
        reached = power
    np.divide(block.weighted_residuals[0], sigma, out=values[-1])
    return values


def f_test(method: str, symbol: str, extra: float, df: int, df_before: int) -> Test:
    """For `df` new columns that explain `extra`, in units of the fit's sigma²."""
    left, df_after = df_before - extra, df_before - df
    f = extra / df * df_after / left if left > 0 else math.inf
    return Test(method, symbol, f, (df, df_after), float(special.fdtrc(df, df_after, f)))
