"""A fit's methods for looking inside it."""

from __future__ import annotations

from typing import Any, NamedTuple

import pandas as pd

from lineal.api.base import FitBase
from lineal.inference import inside
from lineal.inference.by_row import one_column
from lineal.inference.linear import decomposition
from lineal.solve.ladder import Step


class Accuracy(NamedTuple):
    """The passes that a fit took, its condition number, and the digits to trust."""

    steps: tuple[Step, ...]
    condition: float
    digits: float

    def __repr__(self) -> str:
        passes = [
            f"Pass {i}: {step.method}, good for about {step.digits:.0f} digits"
            for i, step in enumerate(self.steps, 1)
        ]
        return "\n".join([*passes, f"Condition number: {self.condition:.3g}"])


class Inside(FitBase):
    def formula(self) -> str:
        """The formula, with any `.` spelled out.

        >>> fit.formula()
        'hardness ~ dens'
        """
        return self._model.design.terms.text

    def model_matrix(self) -> Any:
        """X: a row for each observation and a column for each coefficient.

        >>> fit.model_matrix().iloc[0].to_dict()
        {'(Intercept)': 1.0, 'dens': 24.7}
        """
        return self._deliver(inside.model_matrix(self._model))

    def model_frame(self) -> pd.DataFrame:
        """The formula's variables, in the rows that the fit used.

        >>> list(fit.model_frame())
        ['hardness', 'dens']
        """
        return inside.model_frame(self._model)

    def contrasts(self) -> dict[str, pd.DataFrame]:
        """How each factor is coded: a row for each level, and a column for each coefficient.

        >>> lineal.lm("breaks ~ tension", lineal.dataset("warpbreaks")).contrasts()["tension"]
             M    H
        L  0.0  0.0
        M  1.0  0.0
        H  0.0  1.0
        """
        self._model.require_dense("`contrasts`")
        design = self._model.design
        return {
            design.terms.variables[v].text: pd.DataFrame(
                coding.contrast.as_matrix(),
                list(coding.names),
                list(coding.contrast.names),
                copy=True,
            )
            for v, coding in design.codings.items()
        }

    def rank(self) -> int:
        """The number of columns of X that are not aliased.

        >>> fit.rank()
        2
        """
        return self._model.rank

    def alias(self) -> pd.DataFrame:
        """A row for each aliased column, giving it as a combination of the kept ones.

        >>> twice = lineal.lm("hardness ~ dens + I(2 * dens)", janka)
        >>> twice.alias().round(9).to_dict("index")
        {'I(2 * dens)': {'(Intercept)': 0.0, 'dens': 2.0}}
        """
        return inside.alias(self._model)

    def effects(self) -> Any:
        """Q'y. The first `rank` squares are the sequential sums of squares; the rest sum to RSS.

        >>> round((fit.effects().iloc[2:] ** 2).sum())
        1139366
        """
        table = decomposition.effects(self._linear("effects"))
        return table if table.shape[1] > 1 else one_column(table)

    def qr(self) -> decomposition.QR:
        """Householder's decomposition of the weighted X, with `.q`, `.r` and the 0-based `.pivot`.

        >>> fit.qr().r.round(2).to_numpy().tolist()
        [[-6.0, -274.4], [0.0, 80.34]]
        """
        return decomposition.qr(self._linear("qr"))

    def accuracy(self) -> Accuracy:
        """How the fit was computed: `.steps`, `.condition` and `.digits`.

        The condition number is that of X with its columns scaled to length 1. The digits are an
        estimate, for the standard errors and for the coefficients taken as a whole.

        >>> [step.method for step in fit.accuracy().steps], fit.accuracy().digits > 13
        (['Cholesky'], True)
        """
        model = self._linear("accuracy")
        return Accuracy(model.steps, model.condition, model.solution.digits)
