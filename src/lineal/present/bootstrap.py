"""A bootstrap's replicates, errors and intervals, under the coefficients' names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.engine.labels import labels
from lineal.inference.linear.bootstrap import Replicates
from lineal.present.numbers import format_numbers, limit_headings
from lineal.present.text import Grid, Part, Printed


class Bootstrap(Printed):
    """The coefficients of many resampled fits."""

    def __init__(self, replicates: Replicates, names: Sequence[str]) -> None:
        self._replicates, self._names = replicates, names
        self.kind, self.seed = replicates.kind, replicates.seed

    @property
    def replicates(self) -> pd.DataFrame:
        """A row for each replicate; NaN for a coefficient that its rows do not determine."""
        return pd.DataFrame(self._replicates.values.T, columns=labels(self._names), copy=True)

    @property
    def bias(self) -> pd.Series[Any]:
        """The replicates' mean less the estimate."""
        return pd.Series(self._replicates.moments()[0], labels(self._names))

    @property
    def std_error(self) -> pd.Series[Any]:
        """The replicates' standard deviation."""
        return pd.Series(self._replicates.moments()[1], labels(self._names))

    def confint(self, level: float = 0.95, type: str = "percentile") -> pd.DataFrame:
        """Quantiles of the replicates; with `type="bca"`, moved for bias and skew (Efron, 1987).

        >>> fit.bootstrap(999, seed=1).confint(type="bca").loc["dens"].round(1).tolist()
        [52.9, 64.3]
        """
        limits = self._replicates.limits(level, type)
        tails = limit_headings(level)
        return pd.DataFrame(limits.T, labels(self._names), labels(tails))

    def _parts(self) -> list[Part]:
        found = self._replicates
        columns = [found.estimates, *found.moments(), *found.limits(0.95, "percentile")]
        headings = ["Estimate", "Bias", "Std. Error", *limit_headings(0.95)]
        parts: list[Part] = [
            f"Bootstrap ({self.kind}): {found.values.shape[1]:,} replicates, seed {self.seed}",
            "",
            Grid(self._names, headings, [format_numbers(column, 4, "NA") for column in columns]),
            "",
            "The limits are percentiles.",
        ]
        if lost := np.isnan(found.values[~np.isnan(found.estimates)]).any(axis=0).sum():
            parts.append(f"In {lost:,} replicates some coefficient is undetermined, and left out.")
        return parts
