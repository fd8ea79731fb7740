"""A scikit-learn estimator whose model is a formula."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from lineal.api.lm import lm
from lineal.arrays import Array
from lineal.data.memory import from_table, library_of
from lineal.data.source import Source
from lineal.design.values import numbers
from lineal.errors import LinealError, quoted, require
from lineal.estimators.specification import Specification, open_rows
from lineal.formula.parser import parse_formula
from lineal.formula.tree import Name, Node

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.utils import check_array, column_or_1d  # noqa: E402
from sklearn.utils.validation import check_is_fitted  # noqa: E402


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`lineal.lm` with scikit-learn's interface. After `fit`, `fit_` is the whole lineal fit.

    Args:
        formula: Such as `"y ~ x + poly(z, 2)"`, or just `"~ x + z"`. The columns of a plain array
            are called x0, x1 and so on.
        contrasts: As in `lineal.lm`.
        tol: As in `lineal.lm`.
        env: As in `lineal.lm`.

    >>> model = lineal.sklearn.Regressor("hardness ~ dens").fit(janka[["dens"]], janka.hardness)
    >>> model.predict({"dens": [50]}).round().tolist()
    [1715.0]
    """

    def __init__(
        self,
        formula: str = "~ .",
        *,
        contrasts: Mapping[str, Any] | None = None,
        tol: float = 1e-7,
        env: Mapping[str, Any] | None = None,
    ) -> None:
        self.formula = formula
        self.contrasts = contrasts
        self.tol = tol
        self.env = env

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:  # noqa: N803
        """Fit y on the formula's terms; without y, the response is taken from X.

        Transforms such as `poly` learn from these rows only, so cross-validation stays honest.
        """
        table = _table(X)
        source = from_table(table)
        names, formula = source.column_names, self.formula
        response = parse_formula(formula).left
        if y is None and response is None:
            raise LinealError(
                "A formula without a response requires y to be passed, but the target y is None."
            )
        if y is not None:
            y = np.asarray(y)
            y = column_or_1d(y, warn=True) if y.ndim == 2 and y.shape[1] == 1 else y
            if response is None or isinstance(response, Name):
                name = _free_name(source.names) if response is None else response.name
                formula = f"{name} {formula}" if response is None else formula
                source = source.with_columns({name: y})
            else:
                _require_same(response, y, source, self.env)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.fit_ = lm(
            formula, source, weights=weights, contrasts=self.contrasts, tol=self.tol, env=self.env
        )
        self.n_features_in_, self._names = len(names), names
        if table is X:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def predict(self, X: Any) -> Array:  # noqa: N803
        """The predictions as an array; NaN for a row that lacks a value."""
        check_is_fitted(self)
        return np.array(self.fit_.predict(_table(X, self._names)))

    @property
    def coef_(self) -> Array:
        """The coefficients of the model's columns but the intercept; `fit_.coef()` names them."""
        return np.array(self.fit_.coef().drop("(Intercept)", errors="ignore")).T

    @property
    def intercept_(self) -> Any:
        coef = self.fit_.coef()
        return np.array(coef)[0] if "(Intercept)" in coef.index else 0.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _table(X: Any, names: tuple[str, ...] | None = None) -> Any:  # noqa: N803
    """X itself if its columns have names; else a table with `names`, or with x0, x1 and so on."""
    if isinstance(X, pd.DataFrame):
        if any(isinstance(name, str) for name in X.columns):
            return X
    elif library_of(X) in ("polars", "pyarrow") or (isinstance(X, Mapping) and not issparse(X)):
        return X
    else:
        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False))  # noqa: N806
    if names is not None and len(names) != X.shape[1]:
        raise LinealError(
            f"X has {X.shape[1]} features, but Regressor is expecting {len(names)} features "
            "as input."
        )
    return X.set_axis(names or [f"x{j}" for j in range(X.shape[1])], axis=1)


def _free_name(taken: tuple[str, ...]) -> str:
    name = "y"
    while name in taken:
        name += "_"
    return name


def _require_same(response: Node, y: Array, source: Source, env: Mapping[str, Any] | None) -> None:
    """Predictions are scored against y, so a response such as `log(price)` must be y itself."""
    with suppress(ValueError):
        rows = open_rows(Specification(f"{response.text} ~ 1", env=env or {}), source)
        values = np.hstack(list(rows.map(lambda frame: numbers(frame.values[0])))).T
        if values.shape == y.shape and np.allclose(values, y, 1e-6, 0, equal_nan=True):
            return
    raise LinealError(
        f"scikit-learn scores predictions against y, but the formula predicts "
        f"{quoted(response.text)}. Pass those values as y and put a plain name on the left, "
        "or use `sklearn.compose.TransformedTargetRegressor`."
    )
