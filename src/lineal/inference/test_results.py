"""What a test returns, and what it needs of a fit.

A weighted fit is an ordinary fit of √w y on √w X. Every test here looks at that fit's residuals
√w e, which are what the model says have one variance. Rows of weight zero are absent.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from lineal.errors import LinealError, counted
from lineal.estimators.model import Model
from lineal.inference.estimates import f_p_value


@dataclass(frozen=True, repr=False)
class Test:
    """R's `htest`. `df` has none, one or two entries."""

    __test__ = False  # not a case for pytest to collect

    method: str
    symbol: str
    statistic: float
    df: tuple[float, ...]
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


def f_test(method: str, symbol: str, extra: float, df: int, df_before: int) -> Test:
    """For `df` new columns that explain `extra`, in units of the fit's sigma²."""
    left, df_after = df_before - extra, df_before - df
    f = extra / df * df_after / left if left > 0 else math.inf
    return Test(method, symbol, f, (df, df_after), float(f_p_value(f, df, df_after)))
