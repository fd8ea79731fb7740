"""`lm_by`: the same model for each group of rows."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.api.fit import Fit
from lineal.api.lm import ErrorsType, FormulaText
from lineal.caching import cached_property
from lineal.errors import (
    ChecksArguments,
    LinealError,
    LinealWarning,
    listed,
    printable,
    quoted,
    warn,
)
from lineal.estimators.specification import Specification, data_label
from lineal.estimators.standard_errors import chosen_errors
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.linear.groups.fitting import Groups, fit_groups
from lineal.inference.linear.groups.results import GroupResults


class NoGroupError(LinealError, KeyError):
    """A key that no group has."""

    def __str__(self) -> str:
        return str(self.args[0])


class Fits(ChecksArguments, Mapping[Any, Fit]):
    """A fit for each group. `fits[key]` is that group's `Fit`, made when it is asked for."""

    def __init__(self, groups: Groups, results: GroupResults) -> None:
        self._groups, self._results = groups, results

    def coef(self) -> pd.DataFrame:
        """The coefficients, a row for each group; NaN where aliased or not in the group's fit.

        >>> fits = lineal.lm_by("hardness ~ dens", janka.assign(heavy=janka.dens > 45), "heavy")
        >>> fits.coef()["dens"].round(1).to_dict()
        {False: 45.2, True: 69.4}
        """
        return self._results.coefficients()

    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """Each group's `tidy()` table in turn, with the `by` columns in front.

        >>> fits = lineal.lm_by("hardness ~ dens", janka.assign(heavy=janka.dens > 45), "heavy")
        >>> list(fits.tidy())
        ['heavy', 'term', 'estimate', 'std_error', 'statistic', 'p_value']
        """
        table = self._results.tidy(conf_level if conf_int else None)
        if self._groups.spec.errors is None:
            return table
        columns = ["std_error", "statistic", "p_value", *["conf_low", "conf_high"] * conf_int]
        values = np.full((*self._results.present.shape, len(columns)), np.nan)
        for group, fit in self._robust_fits.items():
            places = self._results.columns_for(fit._model.design.names)
            values[group, places] = fit.tidy(conf_int, conf_level)[columns]
        table[columns] = values[self._results.present]
        return table

    def glance(self) -> pd.DataFrame:
        """Each group's `glance()` row, with the `by` columns in front.

        >>> fits = lineal.lm_by("hardness ~ dens", janka.assign(heavy=janka.dens > 45), "heavy")
        >>> fits.glance()["nobs"].tolist()
        [19, 17]
        """
        table, columns = self._results.glance(), ["statistic", "p_value"]
        if self._groups.spec.errors is not None:
            values = np.full((len(self), len(columns)), np.nan)
            for group, fit in self._robust_fits.items():
                values[group] = fit.glance()[columns].iloc[0]
            table[columns] = values
        return table

    @cached_property
    def _robust_fits(self) -> dict[int, Fit]:
        """Robust errors take a pass over each group's own fit. Trouble is reported once."""
        fits, troubles = {}, {}
        for group in np.flatnonzero(self._results.n).tolist():
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", LinealWarning)
                model = self._groups.model(group)
                caught.clear()  # `lm_by` has given these
                try:
                    choose_covariance(model)
                    fits[group] = Fit(model)
                except LinealError as error:
                    troubles[group] = str(error)
            if caught:
                troubles.setdefault(group, str(caught[0].message))
        if troubles:
            group, reason = min(troubles.items())
            first = quoted(self._groups.keys.tolist()[group])
            warn(f"Errors are lacking in {len(troubles):,} of the groups, first {first}: {reason}")
        return fits

    def __getitem__(self, key: Any) -> Fit:
        group = self._find(key)
        if group is None:
            keys = self._groups.keys
            shown = ", ".join(printable(repr(known)) for known in keys[:5].tolist())
            raise NoGroupError(
                f"There is no group {printable(repr(key)):.80}. "
                f"The keys are {shown}{', ...' * (len(keys) > 5)}."
            )
        return Fit(self._groups.model(group))

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def _find(self, key: Any) -> int | None:
        keys = self._groups.keys
        try:
            if isinstance(keys, pd.DatetimeIndex):
                key = pd.Timestamp(key)
            place = keys.get_loc(key)
        except (KeyError, TypeError, ValueError, pd.errors.InvalidIndexError):
            return None
        return None if isinstance(place, slice) or hasattr(place, "__len__") else int(place)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._groups.keys)

    def __len__(self) -> int:
        return len(self._groups.keys)

    def __repr__(self) -> str:
        formula = self._groups.rows.recipe.terms.formula.text
        table = self.coef().rename(index=printable, columns=printable)
        table.index.names = [printable(name) for name in table.index.names]
        return f"{printable(formula)}, by {listed(self._groups.by)}\n\nCoefficients:\n{table}"

    def _repr_html_(self) -> str:
        return str(self.coef().to_html(max_rows=20, max_cols=20))


def lm_by(
    formula: FormulaText,
    data: Any,
    by: str | Sequence[str],
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    tol: float = 1e-7,
    method: str = "auto",
    env: Mapping[str, Any] | None = None,
    vcov: ErrorsType = None,
    cluster: Any = None,
    lag: int | None = None,
) -> Fits:
    """Fit the model to each group of rows that share a value of `by`, one column or several.

    Each answer is that of `lm` on the group's rows, as with R's `lapply(split(data, by), lm)`.
    So `poly` and `scale` learn from the group alone, and a factor has only the levels that the
    group has. A group that cannot be fitted gets NaN. The other arguments are as in `lm`.

    >>> fits = lineal.lm_by("hardness ~ dens", janka.assign(heavy=janka.dens > 45), "heavy")
    >>> fits[True].nobs()
    17
    """
    names = [by] if isinstance(by, str) else list(by)
    if not names:
        raise LinealError("`by` must be the name of a column of `data`, or a list of such names.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise LinealError(f"`by` names {quoted(twice[0])} twice.")
    spec = Specification(
        formula,
        weights,
        subset,
        offset,
        na_action,
        contrasts,
        tol,
        method,
        env or {},
        data_label(data) or "data",
        errors=chosen_errors(vcov, cluster, lag),
    )
    if spec.errors and spec.errors.arrays:
        raise LinealError("In `lm_by`, `cluster` must name columns of `data`.")
    groups, results = fit_groups(spec, data, names)
    results.finish()
    return Fits(groups, results)
