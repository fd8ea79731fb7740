"""What stands in the cells of `compare`'s table, and in the notes below it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from lineal.present.numbers import format_fixed
from lineal.present.paper_columns import Column
from lineal.present.side_by_side import Cell, Row
from lineal.present.text import Word

BELOW = {
    "se": "Standard errors in parentheses.",
    "t": "{statistic} statistics in parentheses.",
    "p": "p-values in parentheses.",
    "ci": "{level:g}% {wald}confidence intervals in brackets.",
}
#: In the order shown. A row that would hold only blanks or what is usual is left out.
_MEASURES = (
    *("Model", "Estimates", "Observations", "Averaged over"),
    *("R²", "Adjusted R²", "Within R²", "Residual SE", "First-stage F"),
    *("Log-likelihood", "AIC", "Deviance", "Dispersion", "Theta"),
    *("Weights", "Standard errors", "Clusters"),
)
_USUAL = {
    "Model": "least squares",
    "Estimates": "coefficients",
    "Weights": "No",
    "Standard errors": "classical",
}


@dataclass(frozen=True)
class Style:
    below: str
    level: float
    digits: int
    stars: Sequence[float]  # the p-values below which an estimate gets one more, largest first

    def cells(self, column: Column, j: int) -> tuple[Cell, Cell]:
        """An estimate, and what stands below it."""
        if column.lacking[j]:
            return Word(column.lacking[j]), ""
        estimate, error, t, p, *limits = column.values[:, j].tolist()
        if self.below == "ci":
            under = f"[{', '.join(map(self.number, limits))}]"
        elif self.below == "p":
            least = 10.0 ** -max(2, self.digits)
            under = f"({'<' * (p < least)}{format_fixed(max(p, least), max(2, self.digits))})"
        else:
            under = f"({self.number(error if self.below == 'se' else t)})"
        return self.number(estimate) + "*" * sum(p < limit for limit in self.stars), under

    def number(self, value: float) -> str:
        """With the decimals asked for, unless they hide a small number or spell out a vast one."""
        digits = self.digits
        if 0 < abs(value) < 10.0**-digits:
            return f"{value:#.2g}"
        is_vast = 1e12 <= abs(value) < math.inf
        return f"{value:.{digits}e}" if is_vast else format_fixed(value, digits)

    def own_cell(self, value: Any) -> Cell:
        """For a row of the user's."""
        if pd.isna(value) is True:
            return ""
        if isinstance(value, bool | np.bool_):
            return Word("Yes" if value else "No")
        if isinstance(value, Integral):
            return f"{value:,}" if abs(int(value)) > 9999 else str(value)  # a year has no comma
        return self.number(float(value)) if isinstance(value, Real) else Word(value)

    def measure_rows(self, columns: Sequence[Column]) -> list[Row]:
        known = [
            {"Estimates": Word("coefficients"), **c.about.facts, **c.measures} for c in columns
        ]
        names = dict.fromkeys(
            name for each in known for name in each if each[name] != _USUAL.get(name, "")
        )
        return [
            [Word(name), *(self._measure(name, each.get(name, "")) for each in known)]
            for name in sorted(names, key=lambda name: _MEASURES.index(name.partition(" (")[0]))
        ]

    def _measure(self, name: str, value: float | str) -> Cell:
        if isinstance(value, str):
            return value
        if name in ("Observations", "Averaged over"):
            return f"{value:,}"
        return format_fixed(value, max(2, self.digits)) if "R²" in name else self.number(value)

    def notes(self, columns: Sequence[Column], has_ratios: bool) -> list[str]:
        note = BELOW[self.below].format(
            level=100 * self.level,
            statistic=" or ".join(sorted({"tz"[column.about.is_z] for column in columns})),
            # A glm's `confint` gives other intervals, by profile likelihood.
            wald="Wald " * any("Deviance" in column.measures for column in columns),
        )
        key = ", ".join(f"{'*' * i} p < {limit:g}" for i, limit in enumerate(self.stars, 1))
        ratios = "Ratios are tested against 1."
        ratios += " Their errors are by the delta method." * (self.below == "se")
        return [f"{note} {key}".strip(), *[ratios] * has_ratios]
