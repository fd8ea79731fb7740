"""A fit's methods for saving it and adding rows to it."""

from __future__ import annotations

import os
from typing import Any, Self

from lineal.api.base import FitBase
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.linear.goodness import with_residual_summary


class Storing(FitBase):
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit as JSON, with no rows of data and no code. `lineal.load` reads it back.

        >>> fit.save("janka.json")
        >>> str(lineal.load("janka.json").summary()) == str(fit.summary())
        True
        """
        from lineal.inference.effects.typical_values import noting_many_valued
        from lineal.saving.contents import save

        model = self._model
        if model.rows is not None:
            choose_covariance(model)  # while there are rows to find the fit's own errors from
        summarised = with_residual_summary(model) if isinstance(model, LinearModel) else model
        save(summarised, noting_many_valued(model).recipe, model.kept_errors, path)

    def add(self, more_rows: Any) -> Self:
        """The fit on the old rows and these together. The new rows' cross-products are added to
        those that the fit kept, so the old rows are not read, and need no longer exist.

        A formula whose transforms learned from the old rows, such as `poly(x, 2)`, is refused.

        >>> lineal.lm("hardness ~ dens", janka[:20]).add(janka[20:]).coef().round(3).to_dict()
        {'(Intercept)': -1160.5, 'dens': 57.507}
        """
        from lineal.estimators.least_squares.adding import add_rows

        return type(self)(add_rows(self._linear("add"), more_rows))
