"""The analysis of deviance: of one fit's terms, and between fits.

Between nested models, the fall in deviance over the dispersion is about chi-square. If the
dispersion is estimated, that ratio over its degrees of freedom is about F.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, pairwise

import numpy as np
import pandas as pd
from scipy import special

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.errors import LinealError, listed, warn
from lineal.estimators.glm.model import GlmBlock, GlmModel
from lineal.estimators.glm.negative_binomial import NegativeBinomialModel
from lineal.estimators.glm.submodels import Refit, Submodels
from lineal.inference.estimates import f_p_value
from lineal.inference.linear.extra_squares import as_frame, columns_of
from lineal.inference.linear.nested import check_rows, gain_by_rows, not_nested

TESTS = (None, "none", "Chisq", "LRT", "Rao", "F")
_SAME = 1e-8  # the relative difference up to which two routes to a deviance agree


@np.errstate(all="ignore")
def chi_square_p(statistic: Array, df: Array) -> Array:
    """NaN where no degree of freedom is tested."""
    return np.where(df > 0, special.chdtrc(df, np.maximum(statistic, 0)), np.nan)


@np.errstate(all="ignore")
def f_columns(gain: Array, df: Array, dispersion: Array | float, left: Array | float) -> Array:
    """Rows of F and p, for a dispersion on `left` degrees of freedom."""
    f = np.where(df > 0, np.maximum(gain, 0) / df / dispersion, np.nan)
    return np.array([f, np.where(np.isinf(left), chi_square_p(f * df, df), f_p_value(f, df, left))])


def warn_of_f(model: GlmModel) -> None:
    if not model.family.estimates_dispersion:
        warn(
            "An F test is for a dispersion that is estimated, but the "
            f'{model.family.name} family fixes it. Use `test="Chisq"`, or a quasi family.'
        )


def _tests(largest: GlmModel, gain: Array, df: Array, test: str | None) -> dict[str, Array]:
    """The last columns of R's tables."""
    dispersion = largest.dispersion or math.nan
    test = test or ("F" if largest.family.estimates_dispersion else "Chisq")
    if test == "F":
        warn_of_f(largest)
        f, p = f_columns(gain, df, dispersion, largest.estimate.test_df)
        return {"F": f, "Pr(>F)": p}
    return {} if test == "none" else {"Pr(>Chi)": chi_square_p(gain / dispersion, df)}


def sequential(model: GlmModel, test: str | None) -> pd.DataFrame:
    """Type 1: each term after those before it."""
    design, submodels = model.design, Submodels.of(model)
    columns = [columns_of(design, range(t)) for t in range(len(design.spans) + 1)]
    fits = [submodels.fit(each) for each in columns[:-1]]
    deviances = np.array([*(fit.deviance for fit in fits), model.estimate.deviance])
    left = model.n - np.array([*(fit.rank for fit in fits), model.rank])
    df = np.append(np.nan, -np.diff(left))
    gain = np.append(np.nan, np.maximum(-np.diff(deviances), 0)) * (df != 0)
    table = {"Df": df, "Deviance": gain, "Resid. Df": left, "Resid. Dev": deviances}
    if test == "Rao":
        gain = table["Rao"] = np.array([np.nan, *map(submodels.score_statistic, columns[1:], fits)])
    return as_frame(table | _tests(model, gain, df, test), ["NULL", *design.terms.labels])


def adjusted(model: GlmModel, kind: int, test: str | None) -> pd.DataFrame:
    """Each term after all the others: for type 2, but for those that contain it."""
    design = model.design
    submodels = Submodels.of(model) if kind == 2 else _with_sum_contrasts(model)
    terms = [frozenset(term) for term in design.terms.terms]

    @cache
    def without(absent: frozenset[int]) -> tuple[float, int]:
        if not absent:
            return model.estimate.deviance, model.rank
        return submodels.fit(columns_of(design, sorted(set(range(len(terms))) - absent)))[1:3]

    gain, df = np.empty((2, len(terms)))
    for t, term in enumerate(terms):
        above = frozenset(u for u, other in enumerate(terms) if term < other and kind == 2)
        (small, fewer), (large, more) = without(above | {t}), without(above)
        gain[t], df[t] = max(0, small - large) if more > fewer else np.nan, more - fewer
    if test != "F":
        gain /= model.dispersion or math.nan
        table = {"LR Chisq": gain, "Df": df, "Pr(>Chisq)": chi_square_p(gain, df)}
        return as_frame(table, design.terms.labels)
    left = model.df_residual
    f, p = f_columns(gain, df, model.pearson / (left or math.nan), left)
    columns = {"Sum Sq": (gain, model.pearson), "Df": (df, left)}
    columns |= {"F value": (f, np.nan), "Pr(>F)": (p, np.nan)}
    table = {name: np.append(*column) for name, column in columns.items()}
    return as_frame(table, [*design.terms.labels, "Residuals"])


def _with_sum_contrasts(model: GlmModel) -> Submodels:
    """So that a main effect is an average over the factors that it interacts with."""
    design = model.design
    if model.aliased.any():
        raise LinealError(
            "Type 3 tests need every coefficient, but the data cannot determine "
            f"{listed(list(compress(design.names, model.aliased)))}. Use `type=2`."
        )
    mattering = (term for term in design.terms.terms if len(term) > 1 or not design.intercept)
    factors = {v for term in mattering for v in term if v in design.codings}
    if not factors:
        return Submodels.of(model)
    model.require_unchanged()
    spec = replace(model.spec, contrasts={design.terms.variables[v].text: "sum" for v in factors})
    submodels = Submodels(spec, model.require_rows(), model.family)
    if not _agrees(submodels.fit(np.arange(design.width)), model):
        raise LinealError(
            "Under sum contrasts this formula would be another model, because an interaction "
            "lacks one of its lower-order terms. Add them, or use `type=2`."
        )
    return submodels


def _agrees(refit: Refit, model: GlmModel) -> bool:
    return math.isclose(refit.deviance, model.estimate.deviance, rel_tol=_SAME, abs_tol=_SAME)


def nested(models: Sequence[GlmModel], test: str | None) -> pd.DataFrame:
    """Each fit against the one before it, over the largest one's dispersion."""
    left, df, largest = _degrees_of_freedom(models)
    deviances = np.array([model.estimate.deviance for model in models])
    gain = np.append(np.nan, -np.diff(deviances))
    table = {"Resid. Df": left, "Resid. Dev": deviances, "Df": df, "Deviance": gain}
    return _numbered(table | _tests(largest, gain * np.sign(df), np.abs(df), test), models)


def likelihood_ratios(models: Sequence[NegativeBinomialModel]) -> pd.DataFrame:
    """Each fit has its own theta, so their deviances are on different scales."""
    left, df, _ = _degrees_of_freedom(models)
    twice = np.array([2 * model.log_likelihood for model in models])
    gain = np.append(np.nan, np.diff(twice))
    table = {"theta": np.array([model.theta for model in models]), "Resid. Df": left}
    table |= {"2 x log-lik.": twice, "Df": df, "LR stat.": gain}
    return _numbered(table | {"Pr(>Chi)": chi_square_p(gain * np.sign(df), np.abs(df))}, models)


def _numbered(table: dict[str, Array], models: Iterable[GlmModel]) -> pd.DataFrame:
    return as_frame(table, [str(j) for j, _ in enumerate(models, 1)])


def _degrees_of_freedom(models: Sequence[GlmModel]) -> tuple[Array, Array, GlmModel]:
    """Each fit's, their changes, and the largest fit, once it is certain that tests make sense."""
    for j, model in enumerate(models[1:], 2):
        kinds = [f"{x.spec.family} with the link {x.link.name}" for x in (models[0], model)]
        if kinds[0] != kinds[1]:
            raise LinealError(
                f"Fit 1 is {kinds[0]} and fit {j} is {kinds[1]}, so their deviances cannot be "
                "compared. Use `aic()` or `bic()`."
            )
        check_rows(models[0], model, f"Fits 1 and {j}")
    left = np.array([model.df_residual for model in models], dtype=float)
    df, largest = np.append(np.nan, -np.diff(left)), int(left.argmin())
    pairs = [(i, j) if df[j] > 0 else (j, i) for i, j in pairwise(range(len(models))) if df[j]]
    if not ((df[1:] > 0).all() or (df[1:] < 0).all()):  # the dispersion must suit every test
        pairs += [(large, largest) for _, large in pairs if large != largest]
    for i, j in dict.fromkeys(pairs):
        if not _is_nested(models[i], models[j], f"Fits {min(i, j) + 1} and {max(i, j) + 1}"):
            raise not_nested(models[i], models[j], i + 1, j + 1)
    return left, df, models[largest]


def _is_nested(small: GlmModel, large: GlmModel, pair: str) -> bool:
    if None in (small.rows, large.rows):  # only the names can be checked
        offsets = [{node.text for node in model.recipe.offsets} for model in (small, large)]
        if set(small.design.names) <= set(large.design.names) and offsets[0] == offsets[1]:
            return True
    condition = math.sqrt(max(small.estimate.growth, large.estimate.growth))
    return gain_by_rows(small, large, pair, condition, _response) is not None


def _response(block: FitBlock) -> Array:
    assert isinstance(block, GlmBlock)
    return block.working.y
