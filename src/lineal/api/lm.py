"""The ways in: `lm`, `ivreg`, `lm_fit`, `model_matrix` and `load`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Annotated, Any

import pandas as pd

from lineal.api.fit import Fit
from lineal.data.rereading import rereading
from lineal.design.layout import lay_out, shapes_of
from lineal.engine.caller import caller_variables
from lineal.engine.levels import find_design
from lineal.errors import LinealError
from lineal.estimators.fitting import fit_model, fit_to
from lineal.estimators.from_arrays import array_problem
from lineal.estimators.specification import Specification, data_label, open_rows
from lineal.estimators.standard_errors import chosen_errors
from lineal.formula.bars import SPELLINGS
from lineal.inference.inside import design_matrix

FormulaText = Annotated[str, 'The formula comes first, as in `lm("y ~ x", data)`.']
ErrorsType = Annotated[str | None, "A matrix of your own goes to a method, such as `summary`."]


def lm(
    formula: FormulaText,
    data: Any = None,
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
) -> Fit:
    """Fit a linear model by least squares, as R's `lm` does.

    Args:
        formula: In R's notation, such as `"log(y) ~ x * group"`. Fixed effects and instruments
            follow bars, as in `"y ~ w | firm + year | x ~ z"`.
        data: A pandas, polars or Arrow table, a dict of arrays, a path or glob, a lazy source or
            a Dask frame. Without it, names are the caller's variables.
        weights: An array, or an expression such as `"1/dens^2"`; inverse to the variances.
        subset: Booleans, 0-based row positions, or an R expression such as `"cyl != 6"` or
            `"-c(6, 16)"`, in which positions count from 1.
        offset: An array or an expression; a known part of the mean.
        na_action: `"omit"` drops rows with a missing value; `"exclude"` also pads per-row results
            with NaN; `"fail"` raises.
        contrasts: By factor: `"treatment"`, `"sum"`, `"helmert"`, `"poly"`, `"SAS"` or a matrix.
        tol: How nearly a column must depend on those before it to be aliased.
        method: `"auto"`; or, to compare them, `"qr"`, `"cholesky"`, `"svd"` or `"inverse"`.
        env: Further values and Python functions that the formula may name.
        vcov: The standard errors of every method, such as `"HC3"`; see `Fit.vcov`.
        cluster: The column or columns by which they are clustered. A row without one is missing.
        lag: The longest lag for `vcov="NW"`.

    >>> lineal.lm("hardness ~ dens", janka).coef().round(3).to_dict()
    {'(Intercept)': -1160.5, 'dens': 57.507}
    """
    spec = Specification(
        formula,
        weights,
        subset,
        offset,
        na_action,
        contrasts,
        tol,
        method,
        {} if env is None else env,
        data_label(data),
        errors=chosen_errors(vcov, cluster, lag),
    )
    return Fit(fit_to(spec, data))


def ivreg(
    formula: FormulaText,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    tol: float = 1e-7,
    env: Mapping[str, Any] | None = None,
    vcov: ErrorsType = None,
    cluster: Any = None,
    lag: int | None = None,
) -> Fit:
    """Two-stage least squares, spelled as in R's package AER: `"y ~ x + w | z + w"`.

    After the bar come all the instruments, the exogenous regressors among them. The other
    arguments are those of `lm`, in which the same model is `"y ~ w | x ~ z"`.

    >>> lineal.ivreg("mpg ~ wt | disp", lineal.dataset("mtcars")).coef().round(2).to_dict()
    {'(Intercept)': 39.01, 'wt': -5.88}
    """
    spec = Specification(
        formula,
        weights,
        subset,
        offset,
        na_action,
        contrasts,
        tol,
        env={} if env is None else env,
        data_label=data_label(data),
        function="ivreg",
        errors=chosen_errors(vcov, cluster, lag),
    )
    if spec.parsed.instruments is None:
        raise LinealError(f"`ivreg` needs instruments. {SPELLINGS}")
    return Fit(fit_to(spec, data))


def lm_fit(X: Any, y: Any, *, weights: Any = None, tol: float = 1e-7) -> Fit:  # noqa: N803
    """Fit y on the columns of the matrix X. No intercept is added.

    A first column of ones is taken to be one. The other columns are named X1, X2 and so on, or
    after the columns of a DataFrame; `predict` takes a matrix like X.

    >>> lineal.lm_fit([[1, 1], [1, 2], [1, 3]], [2, 3, 5]).coef().round(2).tolist()
    [0.33, 1.5]
    """
    spec, table = array_problem(X, y, weights, tol)
    return Fit(fit_model(spec, open_rows(spec, table)))


def model_matrix(
    formula: FormulaText,
    data: Any = None,
    *,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """The model matrix of a formula, which need not have a response. Arguments are as in `lm`.

    >>> lineal.model_matrix("~ g", {"g": ["a", "b", "c"]}).to_dict("list")
    {'(Intercept)': [1.0, 1.0, 1.0], 'gb': [0.0, 1.0, 0.0], 'gc': [0.0, 0.0, 1.0]}
    """
    spec = Specification(
        formula, subset=subset, na_action=na_action, env={} if env is None else env
    )
    caller = caller_variables() if data is None else None

    def built(given: Any) -> pd.DataFrame:
        rows = open_rows(spec, given, caller)
        if rows.recipe.terms.has_bar:
            raise LinealError("`model_matrix` takes a formula without a bar.")
        layout = lay_out(rows.recipe.terms, shapes_of(rows.sample()))
        design, tally = find_design(rows, layout, contrasts, na_action == "fail")
        return design_matrix(rows, design, tally.complete)

    return rereading(built, data)


def load(path: str | os.PathLike[str], env: Mapping[str, Any] | None = None) -> Fit:
    """A fit that `save` wrote. If its formula calls functions of yours, pass them in `env`.

    It gives summaries, ANOVA, tests on coefficients and predictions; what needs rows says so.

    >>> fit.save("janka.json")
    >>> lineal.load("janka.json").predict({"dens": [50]}).round().tolist()
    [1715.0]
    """
    from lineal.saving import contents as saving

    return Fit(saving.load(path, {} if env is None else env))
