"""Which covariance the user asked for: classical, White's, clustered, Newey-West or their own."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.engine.grouping import Grouping, by_column
from lineal.errors import LinealError, listed, printable, quoted, warn, whole_number
from lineal.estimators.model import Model
from lineal.estimators.standard_errors import CLASSICAL, ChosenErrors, check_together
from lineal.inference.covariance.factored import Covariance, classical, suits_cells
from lineal.inference.covariance.kept import as_values, from_values
from lineal.inference.covariance.meat import Meat
from lineal.inference.covariance.scores import rounding_level

#: For each of White's types, the power of 1 - leverage that divides a squared residual.
_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}


def choose_covariance(
    model: Model, vcov: Any = None, cluster: Any = None, lag: int | None = None
) -> Covariance:
    """`vcov` is "HC0" to "HC3", "NW", "CR2" or a matrix; `cluster` is one column or several.
    With none of the three, the errors are those that the fit was given.

    The result's `label` is None if classical, or else such as "HC3", "Newey-West (lag 4)",
    "clustered by firm (50 clusters)" or "user-supplied". Its `df` is the residual degrees of
    freedom, or with `cluster` one less than the fewest clusters.
    """
    chosen = model.spec.errors
    if vcov is None and cluster is None:
        if lag is None:
            return classical(model) if chosen is None else _chosen(model, chosen)
        vcov = chosen.vcov if chosen else None
    check_together(vcov, cluster is not None, lag)
    if isinstance(vcov, str) and vcov in CLASSICAL:
        return classical(model)
    model.require_one_response("A robust covariance")
    return _robust(model, vcov, {} if cluster is None else _ways(model, cluster), lag)


def warn_of_classical(model: Model, what: str, instead: str) -> None:
    """For a method that cannot honour the errors that the fit was given."""
    if model.spec.errors is not None:
        warn(f"{what} rests on the classical errors, not on this fit's robust ones. {instead}")


def _chosen(model: Model, chosen: ChosenErrors) -> Covariance:
    def afresh() -> Covariance:
        model.require_one_response("A robust covariance")
        if model.rows is None:
            raise LinealError(
                "The errors that this fit was given need its rows, which a saved fit does not hold "
                "for `add`, `step`, or CR2's degrees of freedom of a combination. "
                'Fit the model again, or ask for `vcov="classical"`.'
            )
        recipe = model.recipe
        columns = (recipe.scope.columns[node.name] for node in recipe.clusters)
        groupings = (by_column(model.source, column) for column in columns)
        ways = dict(zip(chosen.clusters, groupings, strict=True))
        return _robust(model, chosen.vcov, ways, chosen.lag)

    if not model.kept_errors:
        model.kept_errors.update(as_values(afresh()))
    covariance = from_values(model, model.kept_errors)
    if covariance.own_df is None:
        return covariance
    return replace(covariance, satterthwaite=cache(lambda: afresh().satterthwaite()))  # type: ignore[misc]


def _ways(model: Model, cluster: Any) -> dict[str, Grouping]:
    from lineal.inference.covariance.clusters import cluster_ways

    return cluster_ways(model, cluster)


def _robust(model: Model, vcov: Any, ways: dict[str, Grouping], lag: int | None) -> Covariance:
    if ways and vcov == "CR2":
        return _bias_reduced(model, ways)
    if ways:
        return _clustered(model, ways, vcov or model.cluster_type)
    if not isinstance(vcov, str):
        return _supplied(model, vcov)
    return _newey_west(model, lag) if vcov == "NW" else _white(model, vcov)


def _sandwich(
    model: Model, meat: Meat, label: str, df: float, by_cells: bool = False
) -> Covariance:
    estimate = model.estimate
    covariance = Covariance(model, estimate.root, estimate.diagonal, model.sigma, df, label, meat)
    return _mindful_of_rounding(covariance, by_cells)


def _mindful_of_rounding(covariance: Covariance, by_cells: bool) -> Covariance:
    model = covariance.model
    covariance = replace(covariance, noise=rounding_level(model, by_cells))
    if len(empty := np.flatnonzero(covariance.only_rounding())):
        names = listed([model.design.names[j] for j in empty], 5)
        warn(
            f"The robust variance of {names} is zero but for rounding, so the standard error is "
            "NaN. That happens when a coefficient rests only on clusters, or single rows, whose "
            "mean the model fits exactly."
        )
    return covariance


def _white(model: Model, kind: str) -> Covariance:
    from lineal.inference.covariance.white import white

    if _POWERS[kind] and model.recipe.terms.has_bar:
        raise LinealError(
            f'"{kind}" needs leverages, which a formula with a bar has not. Use "HC1".'
        )
    meat = white(model, _POWERS[kind])
    if kind == "HC1":
        meat *= model.n / max(1, model.df_residual)
    return _sandwich(model, meat, kind, model.estimate.test_df, suits_cells(model))


def _clustered(model: Model, ways: dict[str, Grouping], kind: str) -> Covariance:
    from lineal.inference.covariance.clusters import clustered, crosses_by_cells
    from lineal.inference.covariance.nesting import clustered_df

    meat, counts = clustered(model, ways)
    if kind == "HC1":
        meat *= (model.n - 1) / max(1, clustered_df(model, ways, counts))
    parts = [f"{printable(name)} ({n:,} clusters)" for name, n in zip(ways, counts, strict=True)]
    label = f"clustered by {' and '.join(parts)}{f', {kind}' * (kind != model.cluster_type)}"
    clusters = tuple(zip(ways, counts, strict=True))
    df = model.estimate.test_df if math.isinf(model.estimate.test_df) else min(counts) - 1
    by_cells = len(ways) > 1 and crosses_by_cells(model)
    covariance = replace(_sandwich(model, meat, label, df, by_cells), clusters=clusters)
    if len(ways) > 1 and model.df_residual:
        lacking = np.isnan(covariance.standard_errors()) & model.estimate.kept
        if lacking.any() and len(negative := np.flatnonzero(lacking & ~covariance.only_rounding())):
            names = listed(model.design.names[j] for j in negative)
            warn(
                f"Clustering in several ways gives {names}"
                " a negative variance, and so a NaN standard error. That is common when one way "
                "has few clusters, or is also a factor in the model."
            )
    return covariance


def _bias_reduced(model: Model, ways: dict[str, Grouping]) -> Covariance:
    from lineal.inference.covariance.few_clusters import bias_reduced, require_suitable

    require_suitable(model, ways)
    ((name, grouping),), root = ways.items(), _whole_root(model, '"CR2"')
    meat, satterthwaite = bias_reduced(model, root, name, grouping)
    count = len(satterthwaite.to_u)
    label = f"clustered by {printable(name)} ({count:,} clusters), CR2"
    covariance = replace(
        Covariance(model, root, None, model.sigma, count - 1, label, meat, ((name, count),)),
        own_df=satterthwaite(model.estimate.uncentre(root)),
        satterthwaite=lambda: satterthwaite,
    )
    return _mindful_of_rounding(covariance, by_cells=True)


def _whole_root(model: Model, what: str) -> Array:
    """The root of the bread, with any large factor's part written out."""
    root, diagonal = model.estimate.root, model.estimate.diagonal
    if diagonal is None:
        return root
    model.require_dense(what)
    return np.hstack([root, np.diag(np.sqrt(diagonal))[:, diagonal > 0]])


def _newey_west(model: Model, lag: Any) -> Covariance:
    from lineal.inference.covariance.newey_west import automatic_lag, newey_west

    lag = automatic_lag(model) if lag is None else whole_number("lag", lag, 0, model.n - 1)
    root = _whole_root(model, "The Newey-West covariance")  # neighbouring rows link any two levels
    meat, label = newey_west(model, root, lag), f"Newey-West (lag {lag})"
    covariance = Covariance(model, root, None, model.sigma, model.estimate.test_df, label, meat)
    return _mindful_of_rounding(covariance, by_cells=False)


def _supplied(model: Model, vcov: Any) -> Covariance:
    """A matrix for the coefficients of X, as its correlations between two scalings."""
    matrix, kept = _kept_part(model, vcov), model.estimate.kept
    sizes = np.sqrt(np.abs(matrix.diagonal()))
    sizes[~((sizes > 0) & (sizes < np.inf))] = 1
    correlations = matrix / sizes / sizes[:, None]
    correlations[np.isinf(correlations)] = np.nan
    if (np.abs(correlations - correlations.T) > 1e-6 * (1 + np.abs(correlations))).any():
        raise LinealError("`vcov` must be a symmetric matrix.")
    root = np.zeros((len(kept), model.estimate.rank))
    root[kept, np.arange(model.estimate.rank)] = sizes
    root[:1] += model.estimate.centre[: len(kept)] @ root
    meat = Meat((correlations + correlations.T) / 2)
    return Covariance(model, root, None, 1.0, model.estimate.test_df, "user-supplied", meat)


def _kept_part(model: Model, vcov: Any) -> Array:
    """The rows and columns of the coefficients that are not aliased; by name, if named."""
    kept, p = model.estimate.kept, model.design.width
    names = list(compress(model.design.names, kept))
    named = isinstance(vcov, pd.DataFrame) and not isinstance(vcov.columns, pd.RangeIndex)
    if named and list(vcov.columns) not in (names, list(model.design.names)):
        for name in names:
            if name not in vcov.index or name not in vcov.columns:
                raise LinealError(f"`vcov` has no row and column for {quoted(name)}.")
        if others := [name for name in vcov.columns if name not in model.design.names]:
            raise LinealError(f"`vcov` is for another model: this one lacks {listed(others)}.")
    if named and vcov.index.is_unique and set(names) <= set(vcov.index):
        vcov = vcov.loc[names, names]
    try:
        matrix = np.asarray(vcov, dtype=np.float64)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.ndim != 2:
        raise LinealError(f'`vcov` must be "HC0" to "HC3", "NW" or a matrix, not {vcov!r:.80}.')
    if matrix.shape == (p, p):
        return np.asarray(matrix[np.ix_(kept, kept)])
    if matrix.shape != (len(names), len(names)):
        rows, columns = matrix.shape
        raise LinealError(f"`vcov` is {rows} by {columns}, but the fit has {p} coefficients.")
    return matrix
