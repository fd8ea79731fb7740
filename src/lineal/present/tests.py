"""The results of tests, printed as R prints an `htest` and as car prints a linear hypothesis."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.engine.labels import labels
from lineal.inference.hypotheses import Hypothesis
from lineal.inference.linear.assumptions.outliers import Outliers
from lineal.inference.test_results import Test
from lineal.present import escape
from lineal.present.annotated import AnnotatedTable
from lineal.present.numbers import format_number, format_numbers, format_p_value, limit_headings
from lineal.present.tables import legend, statistics_grid
from lineal.present.text import Grid, Part, Printed


class _Degrees(tuple[float, ...]):
    """Degrees of freedom. If there is only one, they also equal that number, as in R."""

    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return tuple(self) == (other if isinstance(other, tuple) else (other,))

    def __ne__(self, other: object) -> bool:
        return not self == other


@dataclass(frozen=True, repr=False, kw_only=True)
class TestResult(Test, Printed):
    """A test's `statistic`, `df` and `p_value`."""

    data: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "df", _Degrees(self.df))

    def _parts(self) -> list[Part]:
        names = ("df",) if len(self.df) == 1 else ("df1", "df2")
        p_value = format_p_value(self.p_value)
        facts = [
            f"{self.symbol} = {format_number(self.statistic, 5)}",
            *(f"{name} = {df}" for name, df in zip(names, self.df, strict=False)),
            f"p-value {p_value}" if p_value.startswith("<") else f"p-value = {p_value}",
        ]
        claim = [f"alternative hypothesis: {self.alternative}"] if self.alternative else []
        data = f"data:  {escape.terminal(self.data)}"
        return ["", f"\t{self.method}", "", data, ", ".join(facts), *claim, ""]


class ScoreResult(TestResult):
    """Printed as car prints it; `data` is the variance's formula."""

    def _parts(self) -> list[Part]:
        facts = f"{self.symbol} = {format_number(self.statistic)}, Df = {self.df[0]}"
        formula = f"Variance formula: {escape.terminal(self.data)}"
        return [self.method, formula, f"{facts}, p = {format_p_value(self.p_value, 5)}"]


class HypothesisResult(Hypothesis, Printed):
    """A hypothesis's F or chi-square `statistic`, its `df` and `p_value`, and its `estimate`."""

    @property
    def table(self) -> pd.DataFrame:
        """The restricted model and the fit, as car sets them side by side."""
        headings, values = self._columns()
        return pd.DataFrame(values.T, ["1", "2"], headings)

    def _columns(self) -> tuple[list[str], Array]:
        count, df = (*self.df, self.df_residual)[:2]
        extra = self.statistic * count * self.rss / (df or math.nan)
        columns = {
            "Res.Df": (df + count, df),
            "RSS": (self.rss + extra, self.rss),
            "Df": (math.nan, count),
            "Sum of Sq": (math.nan, extra),
            self.symbol: (math.nan, self.statistic),
            f"Pr(>{self.symbol})": (math.nan, self.p_value),
        }
        if self.covariance is not None or self.symbol != "F":  # no sums of squares are compared
            del columns["RSS"], columns["Sum of Sq"]
        return list(columns), np.array(list(columns.values()), dtype=float)

    def _grid(self) -> Grid:
        headings, values = self._columns()
        zapped = [j for j, name in enumerate(headings) if name.endswith(("Df", "Sq"))]
        tests, absent = [len(headings) - 2], np.isnan(values)
        return statistics_grid(
            ["1", "2"], headings, values, digits=5, tests=tests, zapped=zapped, absent=absent
        )

    def _combination(self, weights: Array) -> str:
        terms = (
            f"{'-' if weights[j] < 0 else '+'} "
            + ("" if abs(weights[j]) == 1 else f"{format_number(abs(weights[j]))} ")
            + self.names[j]
            for j in np.flatnonzero(weights)
        )
        return " ".join(terms).removeprefix("+ ")

    def _estimates(self, sides: list[str]) -> Grid:
        values = np.array([self.estimate, self.std_error, self.conf_low, self.conf_high])
        headings = ["Estimate", "Std. Error", *limit_headings(self.level)]
        return Grid(sides, headings, [format_numbers(x, 5) for x in values.tolist()])

    def _parts(self) -> list[Part]:
        grid, sides = self._grid(), list(map(self._combination, self.matrix))
        equations = (f"{a} = {format_number(b)}" for a, b in zip(sides, self.rhs, strict=True))
        note = [f"Standard errors: {escape.terminal(self.covariance)}", ""]
        return [
            "",
            f"{self.method}:",
            *map(escape.terminal, equations),
            "",
            "Model 1: restricted model",
            f"Model 2: {escape.terminal(self.formula)}",
            "",
            *(note if self.covariance else []),
            grid,
            *legend(grid),
            "",
            "Estimates:",
            self._estimates(sides),
        ]


def outlier_table(outliers: Outliers, cutoff: float) -> AnnotatedTable:
    headings = labels(["rstudent", "unadjusted p-value", "Bonferroni p"])
    table = AnnotatedTable(outliers.table.T, outliers.rows, headings, copy=False)
    if not outliers.found:
        none = f"No Studentized residuals with Bonferroni p < {format_number(cutoff)}"
        table.heading = [none, "Largest |rstudent|:"]
    return table
