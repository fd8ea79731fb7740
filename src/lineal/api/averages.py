"""A fit's methods for average effects, functions of its coefficients, and cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from lineal.api.base import FitBase
from lineal.api.prediction import as_fitted
from lineal.data.rereading import rereading
from lineal.engine.rows import new_rows
from lineal.errors import DataError, LinealError, check_level, counted, listed, warn
from lineal.estimators.least_squares.model import LinearModel
from lineal.inference.covariance.choice import choose_covariance
from lineal.present.numbers import limit_headings
from lineal.rng import Rng, as_rng

if TYPE_CHECKING:
    from lineal.present.effects import AverageEffects, CrossValidation

Names = str | Sequence[str] | None


class Averaging(FitBase):
    def avg_slopes(
        self,
        variables: Names = None,
        by: Names = None,
        newdata: Any = None,
        *,
        level: float = 0.95,
        wts: bool = False,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> AverageEffects:
        """The mean over rows of the prediction's derivative by a column, through all its terms.

        Factors, and numbers that are all 0 or 1, get differences from their first level. `by`
        names columns whose groups are averaged apart. The rows are the fit's, or `newdata`; they
        count equally, or by the fit's weights if `wts`. Errors are by the delta method.

        >>> curved = lineal.lm("hardness ~ dens + I(dens^2)", janka)
        >>> curved.avg_slopes("dens")["estimate"].round(1).tolist()
        [56.0]
        """
        return self._averages("slope", variables, by, newdata, level, wts, vcov, cluster, lag)

    def avg_comparisons(
        self,
        variables: Names | Mapping[str, Any] = None,
        by: Names = None,
        newdata: Any = None,
        *,
        level: float = 0.95,
        wts: bool = False,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> AverageEffects:
        """The mean change in the prediction for one more unit, or from the first level to another.

        A dict gives another step, as in `{"x": 10}`, or values to compare with the first of them,
        as in `{"g": ["b", "c"]}`. The other arguments are those of `avg_slopes`.

        >>> fit.avg_comparisons({"dens": 10})["estimate"].round(1).tolist()
        [575.1]
        """
        return self._averages("comparison", variables, by, newdata, level, wts, vcov, cluster, lag)

    def avg_predictions(
        self,
        variables: Names | Mapping[str, Any] = None,
        by: Names = None,
        newdata: Any = None,
        *,
        level: float = 0.95,
        wts: bool = False,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> AverageEffects:
        """The mean prediction with every row set to each combination of the variables' values.

        A factor takes its levels, and a number its extremes, hinges and median, unless a dict
        gives values. The other arguments are those of `avg_slopes`.

        >>> fit.avg_predictions({"dens": [30, 60]})["estimate"].round(1).tolist()
        [564.7, 2289.9]
        """
        return self._averages("prediction", variables, by, newdata, level, wts, vcov, cluster, lag)

    def _averages(
        self,
        kind: str,
        variables: Any,
        by: Names,
        newdata: Any,
        level: float,
        wts: bool,
        *errors: Any,
    ) -> AverageEffects:
        from lineal.inference.effects import questions
        from lineal.inference.effects.averages import MOST_ENTRIES, averages
        from lineal.inference.effects.population import Population
        from lineal.present.effects import effects_table

        model, notes = self._model, []
        model.require_one_response(f"`avg_{kind}s`")
        check_level(level)
        if wts and newdata is not None:
            raise LinealError("`wts` takes the fit's weights, which new rows do not have.")
        if model.is_weighted and not wts and newdata is None:
            notes.append("Rows count equally. `wts=True` averages by the fit's weights.")
        covariance = choose_covariance(model, *errors)
        notes += [f"Standard errors: {covariance.label}"] * bool(covariance.label)
        groups = list(dict.fromkeys([by] if isinstance(by, str) else by or ()))

        def over(rows: Any) -> tuple[Any, list[str]]:
            population = Population(model, None if rows is None else new_rows(model.recipe, rows))
            predictors, passed_over = questions.Predictors(population), list[str]()
            if kind == "prediction":
                most = MOST_ENTRIES // max(100, model.design.width)
                asked = questions.predictions(predictors, variables, most)
            else:
                asked, passed_over = questions.effects(predictors, variables, kind == "slope")
            return averages(covariance, population, asked, groups, wts, level), passed_over

        found, passed_over = rereading(over, as_fitted(model, newdata))
        notes += [f"Not shown, being so large: {listed(passed_over)}"] * bool(passed_over)
        if model.design.terms.effects and pd.isna(found.table[1]).all():
            notes.append(
                "Standard errors would need those of the fixed effects. Factors give them."
            )
        return effects_table(found, kind, covariance, level, notes)

    def delta_method(
        self,
        expression: str | Sequence[str],
        level: float = 0.95,
        *,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> pd.DataFrame:
        """A function g of the coefficients, with the standard error sqrt(g' V g'ᵀ), as in car.

        `expression` is written as inside a formula's `I()`, in the coefficients' names. One that
        does not read as an expression goes in backticks. A list gives a row for each.

        >>> fit.delta_method("-(Intercept) / dens").round(2).iloc[0].to_dict()
        {'Estimate': 20.18, 'SE': 1.14, '2.5 %': 17.94, '97.5 %': 22.42}
        """
        from lineal.inference.delta_method import delta_method
        from lineal.inference.estimates import noting

        self._model.require_one_response("`delta_method`")
        check_level(level)
        texts = [expression] if isinstance(expression, str) else list(expression)
        covariance = choose_covariance(self._model, vcov, cluster, lag)
        rows = [delta_method(covariance, text, level) for text in texts]
        return noting(
            covariance, pd.DataFrame(rows, texts, ["Estimate", "SE", *limit_headings(level)])
        )

    def cv(self, k: int = 10, seed: int | Rng | None = None, folds: Any = None) -> CrossValidation:
        """The mean squared error of predicting each of `k` random folds from the other rows.

        `folds` gives them instead, as a column's name or a label for each row; `k=fit.nobs()`
        leaves out one row at a time. Errors are on the response's scale, and rows count equally.
        The result has `mse`, `rmse`, `by_fold`, and the number of rows `left_out` because the
        other folds cannot predict them.

        >>> fit.cv(k=36)
        Leave-one-out cross-validation of hardness, over 36 rows
        MSE: 36723   RMSE: 191.63
        """
        from lineal.inference.linear import cross_validation as linear
        from lineal.inference.validation.folds import given_folds, random_folds
        from lineal.inference.validation.scoring import by_refitting
        from lineal.present.effects import CrossValidation

        model = self._model
        model.require_one_response("`cv`")
        model.require_rows()
        if folds is not None and (k != 10 or seed is not None):
            raise LinealError("`folds` leaves nothing for `k` and `seed` to choose.")
        if (
            isinstance(model, LinearModel)
            and folds is None
            and k == model.n
            and linear.has_shortcut(model)
        ):
            scores = linear.leave_one_out(model)
        else:
            dealt = (
                random_folds(model, k, as_rng(seed)) if folds is None else given_folds(model, folds)
            )
            scores = (
                linear.cross_validate(model, dealt)
                if isinstance(model, LinearModel)
                else by_refitting(model, dealt)
            )
        cause = "as when one fold holds all the rows of a level"
        if not scores.counts.any():
            raise DataError(f"No row can be predicted from the other folds, {cause}.")
        result = CrossValidation(scores, model.n, model.design.response_names[0])
        if result.left_out:
            warn(
                f"The other folds cannot predict {counted(result.left_out, 'row')}, {cause}. "
                "Such rows are left out."
            )
        return result
