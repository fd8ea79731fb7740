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
from lineal.plots.style import number
from lineal.present.html_tables import in_one_style, table_html
from lineal.present.text import Grid

MOST_ROWS = 200
_HEADINGS = {
    "Sum Sq": "Sum of squares",
    "Mean Sq": "Mean square",
    "F value": "F",
    "statistic": "Statistic",
}
_NOISE = 1e-10  # an estimate of fewer standard errors than this is zero but for rounding


def coefficients(model: Model) -> Array:
    """Rows of estimates, errors, t, p and limits."""
    covariance = choose_covariance(model)
    table = np.vstack([coefficient_table(covariance), confidence_limits(covariance, 0.95)])
    return _without_noise(table[:, :MOST_ROWS])


def coefficients_html(model: Model, table: Array) -> str:
    columns, aliased = _estimates(model, table), model.aliased
    for j in np.flatnonzero(~np.isfinite(table[0])):
        why = "aliased" if aliased[j] else {np.inf: "∞", -np.inf: "−∞"}.get(table[0, j], "±∞")
        for heading, texts in columns.items():
            texts[j] = why if heading == "Estimate" else ""
    return _html("Term", model.design.names[:MOST_ROWS], columns)


def ratios_html(model: Model, table: Array, name: str) -> str:
    """exp(b) and its interval, for the slopes that have one."""
    shown = [j for j in np.flatnonzero(np.isfinite(table[0])) if j >= model.design.intercept]
    with np.errstate(over="ignore"):
        ratios, low, high = (list(map(number, row)) for row in np.exp(table[[0, 4, 5]][:, shown]))
    ends = [
        f"{a} to {b}".replace("inf", "∞") if a != "nan" else "–"
        for a, b in zip(low, high, strict=True)
    ]
    columns = {name.capitalize(): ratios, "95% interval": ends}
    return _html("Term", [model.design.names[j] for j in shown], columns) if shown else ""


def simple_effects_html(model: Model, effects: SimpleEffects) -> str:
    columns = _estimates(model, _without_noise(effects.table))
    return _html("Where", effects.names, columns)


def hypotheses_html(tests: pd.DataFrame, corner: str = "Term") -> str:
    """The first rows of a table of tests, and its last, which may be for the residuals."""
    shown = pd.concat([tests.iloc[:-1].iloc[: MOST_ROWS - 1], tests.iloc[-1:]])
    is_noise = shown.get("F value", np.inf) < _NOISE * 1e-3
    columns = {}
    for heading in shown:
        values = shown[heading].to_numpy(dtype=float)
        name = (
            "p-value"
            if str(heading).startswith("Pr(")
            else _HEADINGS.get(str(heading), str(heading))
        )
        if name == "p-value":
            texts = list(map(p_value, values))
        elif "df" in name.lower():
            texts = [f"{count:,.0f}" for count in values]
        else:
            values = np.where(is_noise, 0, values)
            texts = (
                _statistics(values)
                if name in ("F", "Statistic")
                else in_one_style(values.tolist(), 5, 2)
            )
        columns[name] = [text if x == x else "" for text, x in zip(texts, values, strict=True)]
    return _html(corner, list(shown.index), columns)


def p_value(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}" if p == p else "–"


def _without_noise(table: Array) -> Array:
    table = table.copy()
    table[np.ix_([0, 2], np.abs(table[2]) < _NOISE)] = 0
    return table


def _estimates(model: Model, table: Array) -> dict[str, list[str]]:
    estimate, error, t, p, *limits = table
    ends = in_one_style(np.where(error > 0, limits, np.nan).T.ravel().tolist(), least=2)
    pairs = zip(ends[::2], ends[1::2], strict=True)
    return {
        "Estimate": in_one_style(np.where(np.isinf(estimate), np.nan, estimate).tolist()),
        "Std. error": in_one_style(error),
        "z" if model.estimate.test_df == np.inf else "t": _statistics(t),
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
