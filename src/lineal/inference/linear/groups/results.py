"""The estimates of many fits, and their tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from lineal.arrays import Array
from lineal.design.design import Design
from lineal.engine.labels import labels, mixed_table
from lineal.errors import DataError, LinealError, check_level, listed, quoted, warn
from lineal.inference.estimates import f_p_value, t_p_value
from lineal.solve.batch import Solutions

_MOST_CELLS = 100_000_000


class GroupResults:
    """Arrays by group, filled as the groups are solved. Columns are matched by their names."""

    def __init__(self, keys: pd.Index[Any]) -> None:
        self.keys = keys
        self.names: dict[tuple[str, int], int] = {}
        self.intercept = False
        self.n = np.zeros(len(keys), dtype=int)  # 0 for a group without a fit
        self.residual, self.explained, self.log_weights = np.full((3, len(keys)), np.nan)
        self.failures: dict[int, LinealError] = {}
        self.cautions: dict[int, str] = {}
        self._parts: list[tuple[Array, Array, Array, Array]] = []
        #: For each factor, what its contrasts compare with, and a group in which they do.
        self._codings: dict[str, dict[tuple[str, ...], int]] = {}

    def columns_for(self, names: Sequence[str]) -> Array:
        seen: dict[str, int] = {}  # two columns of one model may share a name
        places = []
        for name in names:
            seen[name] = seen.get(name, 0) + 1
            places.append(self.names.setdefault((name, seen[name]), len(self.names)))
        if len(self.keys) * len(self.names) > _MOST_CELLS:
            raise DataError(
                f"{len(self.keys):,} groups of {len(self.names):,} coefficients are too many; "
                f"the limit is {_MOST_CELLS:,} in all."
            )
        return np.array(places, dtype=int)

    def record(
        self, groups: Array, design: Design, found: Solutions, n: Array, log_weights: Array | float
    ) -> None:
        """Keep the settled solutions."""
        done = found.settled
        self.log_weights[groups] = log_weights
        groups, self.intercept = groups[done], design.intercept
        self.n[groups] = n[done]
        self.residual[groups] = found.residual_norm[done]
        self.explained[groups] = found.explained_norm[done]
        columns = self.columns_for(design.names)
        self._parts.append((groups, columns, found.coef[done], found.unit_errors[done]))
        for v, coding in design.codings.items():
            if len(groups) and any(v in factors for factors in design.contrasted):
                base = coding.contrast.baseline
                meaning = coding.levels if base is None else coding.levels[base : base + 1]
                name = design.terms.variables[v].text
                self._codings.setdefault(name, {}).setdefault(meaning, int(groups[0]))

    def finish(self) -> None:
        """Lay out the estimates, a row a group, and warn once for each kind of trouble."""
        if not self.n.any():
            raise self.failures[min(self.failures)]
        shape = len(self.keys), len(self.names)
        self.coef, self.unit_errors = np.full((2, *shape), np.nan)
        self.present = np.zeros(shape, dtype=bool)
        while self._parts:
            groups, columns, coef, errors = self._parts.pop()
            cells = groups[:, None], columns
            self.coef[cells], self.unit_errors[cells], self.present[cells] = coef, errors, True
        self.rank = np.count_nonzero(~np.isnan(self.coef), axis=1)
        self.df = self.n - self.rank
        self.sigma = self.residual / np.sqrt(np.where(self.df > 0, self.df, np.nan))
        self._warn()

    def _warn(self) -> None:
        if self.failures:
            reason = self.failures[min(self.failures)]
            warn(f"There is no fit, only NaN, for {self._some(sorted(self.failures))}: {reason}")
        if len(aliased := np.flatnonzero(self.rank < self.present.sum(axis=1))):
            column = (self.present & np.isnan(self.coef))[aliased[0]].argmax()
            warn(
                f"Some coefficients are NaN in {self._some(aliased)}, where the rows cannot "
                f"determine {quoted(self.terms[column])}."
            )
        if len(perfect := np.flatnonzero((self.residual == 0) & (self.df > 0))):
            warn(f"The fit is perfect in {self._some(perfect)}, so there are no t or p values.")
        for name, examples in self._codings.items():
            if len(examples) > 1:
                pair = listed(map(self._key, sorted(examples.values())[:2]))
                warn(
                    f"The coefficients of {quoted(name)} mean different things in the groups "
                    f"{pair}, since each fit's contrasts are among the levels that its group has."
                )
        if self.cautions:
            warn(f"In {self._some(sorted(self.cautions))}: {self.cautions[min(self.cautions)]}")

    def _key(self, group: int) -> object:
        return self.keys[group : group + 1].tolist()[0]

    def _some(self, groups: Sequence[int] | Array) -> str:
        first = quoted(self._key(groups[0]))
        return (
            f"the group {first}" if len(groups) == 1 else f"{len(groups):,} groups, first {first}"
        )

    @property
    def terms(self) -> list[str]:
        return [name for name, _ in self.names]

    def coefficients(self) -> pd.DataFrame:
        return pd.DataFrame(self.coef, self.keys.copy(), labels(self.terms), copy=True)

    def tidy(self, level: float | None) -> pd.DataFrame:
        """A row for each coefficient that a group's own fit has."""
        groups, columns = np.nonzero(self.present)
        estimate, df = self.coef[self.present], self.df[groups]
        error = self.unit_errors[self.present] * self.sigma[groups]
        with np.errstate(all="ignore"):
            t = np.where(self.residual[groups] > 0, estimate / error, np.nan)
        table = {"term": labels(self.terms).take(columns), "estimate": estimate, "std_error": error}
        table |= {"statistic": t, "p_value": t_p_value(t, df)}
        if level is not None:
            check_level(level)
            distinct, places = np.unique(self.df, return_inverse=True)
            margin = -special.stdtrit(distinct, (1 - level) / 2)[places[groups]] * error
            table |= {"conf_low": estimate - margin, "conf_high": estimate + margin}
        return self._keyed(self.keys.take(groups), table)

    def glance(self) -> pd.DataFrame:
        """A row for each group, with the statistics of `estimates.goodness` and the likelihood."""
        n, df, residual = self.n, self.df, self.residual
        numdf = np.where(self.rank > self.intercept, self.rank - self.intercept, np.nan)
        with np.errstate(all="ignore"):
            explained = np.where(numdf > 0, self.explained, 0)
            total = np.hypot(explained, residual)
            unexplained = (residual / total) ** 2
            f = np.where(residual > 0, (explained / residual) ** 2 * df / numdf, np.nan)
            loglik = (self.log_weights - n * (np.log(2 * np.pi / n) + 1 + 2 * np.log(residual))) / 2
            table = {
                "r_squared": (explained / total) ** 2,
                "adj_r_squared": 1 - unexplained * (n - self.intercept) / df,
                "sigma": self.sigma,
                "statistic": f,
                "p_value": f_p_value(f, numdf, df),
                "df": numdf,
                "logLik": loglik,
                "AIC": -2 * loglik + 2 * (self.rank + 1),
                "BIC": -2 * loglik + np.log(n) * (self.rank + 1),
                "deviance": residual**2,
                "df_residual": df,
                "nobs": n,
            }
        return self._keyed(self.keys, table)

    @staticmethod
    def _keyed(keys: pd.Index[Any], table: dict[str, Any]) -> pd.DataFrame:
        """The keys as the first columns; one that shares a name with a statistic gets `by_`."""
        front = {
            f"by_{name}" if name in table else name: keys.get_level_values(i)
            for i, name in enumerate(keys.names)
        }
        return mixed_table(front | table)
