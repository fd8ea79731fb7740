"""The estimated fixed effects, and which new rows they determine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.frame import Frame
from lineal.estimators.panel.recipe import PanelRecipe
from lineal.solve.connected import Groups, Pair, anchored


class Dropped(NamedTuple):
    """Rows left out, by cause. A fit's tally counts them all as missing."""

    missing: int = 0
    singletons: int = 0
    constant: int = 0  # in levels whose outcome never varies
    separated: int = 0  # other rows that a glm predicts without error


class Checks(NamedTuple):
    """Combinations of the centred regressors and the effects that are zero in each row of the fit.

    Adding one to the estimates changes no fitted value, so it must not change a prediction.
    """

    coef: Array  # a column for each
    effects: Mapping[int, Array]  # by variable, a row for each
    allowed: Array


@dataclass(frozen=True, eq=False)
class FixedEffects:
    """A fit with instruments alone has none, but keeps the rest of this."""

    values: Mapping[int, Array]  # by variable, beside the coefficients of the centred columns
    rank: int
    groups: Mapping[Pair, Groups]  # by variables, the earlier first; only if there are several
    checks: Checks | None
    dropped: Dropped

    def of_rows(self, frame: Frame) -> Array | float:
        return looked_up(self.values, frame)

    def labelled(self, recipe: PanelRecipe, constant: float) -> dict[str, pd.Series[Any]]:
        """As dummies would give them: the first effect takes the `constant`, and each later one's
        first level in a group is zero.
        """
        variables = sorted(self.values)
        orders, indexes = zip(
            *(recipe.numberings[v].in_order(recipe.terms.variables[v]) for v in variables),
            strict=True,
        )
        groups = {}
        for j, later in enumerate(variables):
            for i, earlier in enumerate(variables[:j]):
                whole = Groups(1, *(np.zeros(len(orders[k]), dtype=int) for k in (i, j)))
                number, of_rows, of_columns = self.groups.get((earlier, later), whole)
                groups[i, j] = Groups(number, of_rows[orders[i]], of_columns[orders[j]])
        found = anchored(
            [self.values[v][o] for v, o in zip(variables, orders, strict=True)], groups
        )
        found[0] = found[0] + constant
        names = [recipe.terms.variables[v].text for v in variables]
        return {
            name: pd.Series(values, index, name=name)
            for name, values, index in zip(names, found, indexes, strict=True)
        }


def looked_up(tables: Mapping[int, Array], frame: Frame) -> Array | float:
    """For each row, the sum of its levels' entries."""
    return sum((table.take(frame.factor(v).codes, axis=-1) for v, table in tables.items()), 0.0)
