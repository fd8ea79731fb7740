"""What `summary` and `display` return."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from lineal.caching import cached_property
from lineal.engine.labels import float_table, labels
from lineal.errors import quoted, suggestion
from lineal.inference.covariance.factored import unscaled
from lineal.inference.estimates import Findings
from lineal.inference.linear.goodness import LinearFindings
from lineal.present import escape
from lineal.present.numbers import format_numbers, rounded
from lineal.present.summary_text import coefficient_headings, display_parts, summary_parts
from lineal.present.text import Grid, Part, Printed, as_html, as_text


class Coefficients(Printed):
    """What the summaries of all kinds of fit share."""

    _found: Findings
    _with_correlation = False

    def _kept_names(self) -> pd.Index[str]:
        model = self._found.model
        names = labels(model.design.names)
        return names if model.rank == len(names) else names[~model.aliased]

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """`Estimate`, `Std. Error`, and the t or z test, for the columns not aliased."""
        table, names = self._found.table(), self._kept_names()
        if len(names) < table.shape[1]:
            table = table[:, ~self._found.model.aliased]
        return float_table(table, names, coefficient_headings(self._found))

    @property
    def aliased(self) -> pd.Series[Any]:
        """For each column, whether it was left out because it depends on those before it."""
        model = self._found.model
        return pd.Series(model.aliased.copy(), labels(model.design.names))

    @property
    def df(self) -> tuple[int, int, int]:
        """The rank, the residual degrees of freedom, and the number of columns."""
        model = self._found.model
        return model.rank, model.df_residual, model.design.width

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        """(X'WX)⁻¹, for the columns not aliased."""
        model = self._found.model
        matrix = unscaled(model).matrix()[np.ix_(~model.aliased, ~model.aliased)]
        return pd.DataFrame(matrix, self._kept_names(), self._kept_names(), copy=False)

    @property
    def correlation(self) -> pd.DataFrame:
        """Of the estimates with one another, for the columns not aliased."""
        covariance, kept = self._found.covariance, ~self._found.model.aliased
        if covariance.label is None:
            covariance = unscaled(self._found.model)
        matrix = covariance.matrix()[np.ix_(kept, kept)]
        with np.errstate(all="ignore"):
            errors = np.sqrt(matrix.diagonal())
            matrix = matrix / errors / errors[:, None]
        return pd.DataFrame(matrix, self._kept_names(), self._kept_names(), copy=False)

    def _asked(self, correlation: bool) -> Self:
        self._with_correlation = correlation
        return self

    def _shown(self) -> list[Part]:
        return self._parts() + (self._correlation_parts() if self._with_correlation else [])

    def __repr__(self) -> str:
        return as_text(self._shown())

    def _repr_html_(self) -> str:
        return as_html(self._shown())

    def _correlation_parts(self) -> list[Part]:
        """The lower triangle, to two decimals."""
        table = self.correlation
        names, size = list(table.index), len(table)
        values = (rounded(x, 2) for x in table.to_numpy().ravel().tolist())
        cells = format_numbers(values, 4, decimals=2)
        columns = [[cells[i * size + j] * (i > j) for i in range(1, size)] for j in range(size - 1)]
        grid = Grid(names[1:], names[:-1], columns, right=False)
        return ["Correlation of Coefficients:", grid, ""] if size > 1 else []

    @property
    def vcov_type(self) -> str:
        """Which standard errors the summary uses."""
        return self._found.covariance.label or "classical"


class Summary(Coefficients):
    """R's `summary(fit)`. Each part is computed when first asked for; only printing reads rows."""

    _found: LinearFindings

    def __init__(self, found: LinearFindings) -> None:
        self._found = found

    def _parts(self) -> list[Part]:
        return summary_parts(self._found)

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return self._found.sigma

    @property
    def r_squared(self) -> float:
        """1 - RSS / TSS, where TSS is about the mean, or without an intercept about zero."""
        return self._found.goodness.r_squared

    @property
    def adj_r_squared(self) -> float:
        """R² with each sum of squares divided by its degrees of freedom."""
        return self._found.goodness.adj_r_squared

    @property
    def fstatistic(self) -> pd.Series[float]:
        """`value`, `numdf` and `dendf` of the test that all slopes are zero."""
        values = np.array(self._found.goodness[2:], dtype=float)
        return pd.Series(values, labels(("value", "numdf", "dendf")), copy=False)

    @property
    def p_value(self) -> float:
        """Of `fstatistic`."""
        good = self._found.goodness
        return good.p_value if good.numdf else math.nan


class SummaryByResponse(Printed, Mapping[str, Summary]):
    """The summaries of a `cbind()` fit, by the name of the response."""

    def __init__(self, names: Sequence[str], summaries: Sequence[Summary]) -> None:
        self._names, self._summaries = list(names), summaries

    def _parts(self) -> list[Part]:
        return [
            part
            for name, summary in zip(self._names, self._summaries, strict=True)
            for part in (f"Response {escape.terminal(name)} :", *summary._shown(), "")
        ]

    def __getitem__(self, name: str) -> Summary:
        for known, summary in zip(self._names, self._summaries, strict=True):
            if name in (known, f"Response {known}"):  # the second is R's name for it
                return summary
        raise KeyError(f"There is no response {quoted(name)}. {suggestion(name, self._names)}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _each(self, measure: str) -> pd.Series[float]:
        return pd.Series([getattr(one, measure) for one in self._summaries], labels(self._names))

    @property
    def coefficients(self) -> pd.DataFrame:
        """The responses' tables, one under another, with rows such as `mpg:wt`."""
        pairs = zip(self._names, self._summaries, strict=True)
        return pd.concat([one.coefficients.add_prefix(f"{name}:", axis=0) for name, one in pairs])

    @property
    def sigma(self) -> pd.Series[float]:
        return self._each("sigma")

    @property
    def r_squared(self) -> pd.Series[float]:
        return self._each("r_squared")

    @property
    def adj_r_squared(self) -> pd.Series[float]:
        return self._each("adj_r_squared")

    @property
    def fstatistic(self) -> pd.DataFrame:
        """A row for each response."""
        return pd.DataFrame([one.fstatistic for one in self._summaries], labels(self._names))

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        """(X'WX)⁻¹, which the responses share."""
        return self._summaries[0].cov_unscaled


class Display(Printed):
    """The short summary of Gelman and Hill (2007)."""

    def __init__(self, found: LinearFindings, digits: int) -> None:
        self._found, self._digits = found, digits

    def _parts(self) -> list[Part]:
        return display_parts(self._found, self._digits)
