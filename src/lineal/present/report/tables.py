"""The report's tables, with one style of number in each column."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.errors import printable
from lineal.estimators.model import Model
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.estimates import coefficient_table, confidence_limits
from lineal.plots.points.simple_effects import SimpleEffects
from lineal.present.html_tables import in_one_style, table_html
from lineal.present.text import Grid

MOST_ROWS = 200
_NOISE = 1e-10  # an estimate of fewer standard errors than this is zero but for rounding


def coefficients(model: Model) -> Array:
    """Rows of estimates, errors, t, p and limits."""
    covariance = choose_covariance(model)
    table = np.vstack([coefficient_table(covariance), confidence_limits(covariance, 0.95)])
    return _without_noise(table[:, :MOST_ROWS])


def coefficients_html(model: Model, table: Array) -> str:
    columns = _estimates(table)
    for j in np.flatnonzero(~model.estimate.kept[:MOST_ROWS]):
        for heading, texts in columns.items():
            texts[j] = "aliased" if heading == "Estimate" else ""
    return _html("Term", model.design.names[:MOST_ROWS], columns)


def simple_effects_html(effects: SimpleEffects) -> str:
    columns = _estimates(_without_noise(effects.table))
    return _html("Where", effects.names, columns)


def anova_html(anova: pd.DataFrame) -> str:
    """The first rows of the table, and its row for the residuals."""
    shown = pd.concat([anova.iloc[:-1].iloc[: MOST_ROWS - 1], anova.iloc[-1:]])
    df, squares, mean, f, p = shown.to_numpy(dtype=float).T
    squares, mean, f = np.where(f < _NOISE * 1e-3, 0, [squares, mean, f])
    columns = {
        "Df": [f"{count:,.0f}" for count in df],
        "Sum of squares": in_one_style(squares, 5, 2),
        "Mean square": in_one_style(mean, 5, 2),
        "F": [*_statistics(f[:-1]), ""],
        "p-value": [*map(p_value, p[:-1]), ""],
    }
    return _html("Term", list(shown.index), columns)


def p_value(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}" if p == p else "–"


def _without_noise(table: Array) -> Array:
    table = table.copy()
    table[np.ix_([0, 2], np.abs(table[2]) < _NOISE)] = 0
    return table


def _estimates(table: Array) -> dict[str, list[str]]:
    estimate, error, t, p, *limits = table
    ends = in_one_style(np.where(error > 0, limits, np.nan).T.ravel().tolist(), least=2)
    pairs = zip(ends[::2], ends[1::2], strict=True)
    return {
        "Estimate": in_one_style(estimate),
        "Std. error": in_one_style(error),
        "t": _statistics(t),
        "p-value": list(map(p_value, p)),
        "95% interval": [low if low == "–" else f"{low} to {high}" for low, high in pairs],
    }


def _statistics(values: Array) -> list[str]:
    """t and F have no units, so two decimals always do."""
    if (np.abs(values) > 1e9).any():
        return in_one_style(values.tolist(), 3)
    return [f"{value:z.2f}".replace("-", "−").replace("nan", "–") for value in values]


def _html(corner: str, names: Sequence[object], columns: dict[str, list[str]]) -> str:
    labels = list(map(printable, names))
    return table_html(Grid(labels, list(columns), list(columns.values()), corner=corner))
