"""Differences and other contrasts among means, with p-values that allow for how many there are."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.errors import LinealError, check_choice, check_level, listed, quoted, suggestion
from lineal.inference.covariance.row_variances import nonnegative
from lineal.inference.effects import studentized_range
from lineal.inference.effects.marginal_means import Means
from lineal.inference.estimates import t_multiplier, t_p_value
from lineal.spelling import number_text

MOST_PAIRS = 2_000_000


def _holm(p: Array) -> Array:
    order, adjusted = np.argsort(p), np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted


def _false_discovery(p: Array) -> Array:
    order, adjusted = np.argsort(p)[::-1], np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return adjusted


_FROM_P_VALUES: dict[str, Callable[[Array], Array]] = {
    "bonferroni": lambda p: p * len(p),
    "holm": _holm,
    "sidak": lambda p: -np.expm1(len(p) * np.log1p(-p)),
    "fdr": _false_discovery,
    "none": lambda p: p,
}


class Pairs(NamedTuple):
    """Mean `first` less mean `second`, for the pairs within each `by` group."""

    first: Array
    second: Array
    table: Array  # rows of estimate, se, df, t and p, and any limits
    sizes: frozenset[int]  # of the families: means for Tukey's method, else tests


class Contrasts(NamedTuple):
    """Each contrast, within each `by` group."""

    group: Array  # one of the group's means
    table: Array
    sizes: frozenset[int]


def check_pairs(count: int) -> None:
    if count > MOST_PAIRS:
        raise LinealError(
            f"That is {count:,} pairs; the limit is {MOST_PAIRS:,}. "
            "Choose some levels with `emmeans(..., at=)`."
        )


def all_pairs(count: int) -> tuple[Array, Array]:
    """(0, 1), (0, 2) ... (1, 2) ..."""
    places = np.arange(count)
    first, second = np.nonzero(places[:, None] < places)
    return first, second


def pairs(means: Means, adjust: str, level: float | None, reverse: bool = False) -> Pairs:
    check_choice("adjust", adjust, ("tukey", *_FROM_P_VALUES))
    groups = [rows for rows in _groups(means) if len(rows) > 1]
    if not groups:
        raise LinealError("There is only one mean, so nothing to compare. Give values in `at`.")
    check_pairs(sum(math.comb(len(rows), 2) for rows in groups))
    with np.errstate(all="ignore"):
        found = [_family(means, rows, adjust, level, reverse) for rows in groups]
    first, second, tables, sizes = zip(*found, strict=True)
    return Pairs(np.hstack(first), np.hstack(second), np.hstack(tables), frozenset().union(*sizes))


def contrasts(
    means: Means, names: Sequence[str], given: Any, adjust: str, level: float | None
) -> Contrasts:
    """`given` has each contrast's weights: in order, or by the means' `names`."""
    check_choice("adjust", adjust, _FROM_P_VALUES)
    if not given:
        raise LinealError(
            '`contrast` takes a dict of weights on the means, such as {"a - b": [1, -1, 0]}. '
            "For every difference, use `pairs()`."
        )
    groups, tables, sizes = _groups(means), [], set()
    for rows in groups:
        among = [names[row] for row in rows]
        w = np.array([_weights(name, each, among) for name, each in given.items()])
        known = (np.abs(w @ means.gaps[rows]) <= np.abs(w).sum(axis=1)[:, None] / 2).all(axis=1)
        estimate, variance = w @ means.centred[rows], _variances(means, rows, partial(_forms, w))
        size = int(known.sum())
        with np.errstate(all="ignore"):
            tables.append(
                _tested(means, known, estimate[known], variance[known], adjust, size, level)
            )
        sizes.add(size)
    groups_of = np.repeat([rows[0] for rows in groups], len(given))
    return Contrasts(groups_of, np.hstack(tables), frozenset(sizes - {0}))


def _weights(name: object, given: Any, among: Sequence[str]) -> Array:
    if isinstance(given, Mapping | pd.Series):
        by_name = {_level(key): w for key, w in given.items()}
        for key in by_name.keys() - set(among):
            raise LinealError(f"There is no mean {quoted(key)}. {suggestion(key, among)}")
        given = [by_name.get(key, 0) for key in among]
    try:
        weights = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        weights = np.empty(0)
    if weights.shape != (len(among),) or not np.isfinite(weights).all():
        raise LinealError(f"{quoted(name)} needs a number for each of {listed(among)}.")
    if not abs(weights.sum()) < 1e-12 * np.abs(weights).sum():
        raise LinealError(
            f"The weights of {quoted(name)} must add up to 0, and not all be 0. "
            "Write a third as 1/3, not 0.33."
        )
    return weights


def _level(key: object) -> str:
    return number_text(key) if isinstance(key, float) else str(key)


def _groups(means: Means) -> list[Array]:
    """The rows of each `by` group."""
    keys = means.levels[len(means.levels) - means.by :].T.tolist()
    groups: dict[tuple[int, ...], list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(tuple(key), []).append(row)
    return [np.array(rows) for rows in groups.values()]


def _family(means: Means, rows: Array, adjust: str, level: float | None, reverse: bool) -> Pairs:
    i, j = np.tril_indices(len(rows), -1) if reverse else all_pairs(len(rows))
    known = np.ones(len(i), dtype=bool)
    for gap in means.gaps[rows].T:
        known &= np.abs(gap[i] - gap[j]) <= 1
    a, b = i[known], j[known]
    estimate = means.centred[rows[a]] - means.centred[rows[b]]
    variance = _variances(means, rows, lambda among: among[a, a] + among[b, b] - 2 * among[a, b])
    size = len({*a.tolist(), *b.tolist()}) if adjust == "tukey" else len(a)
    table = _tested(means, known, estimate, variance, adjust, size, level)
    return Pairs(rows[i], rows[j], table, frozenset({size} - {0}))


def _tested(
    means: Means,
    known: Array,
    estimate: Array,
    variance: Array,
    adjust: str,
    size: int,
    level: float | None,
) -> Array:
    """Rows of estimate, se, df, t and p, and any limits; NaN where not `known`."""
    error = means.scale * np.sqrt(nonnegative(variance, 1.0))
    t = estimate / (math.nan if means.is_perfect else error)
    if adjust == "tukey":
        p = studentized_range.upper_tail(np.abs(t) * math.sqrt(2), max(2, size), means.df or 1)
    else:
        p = np.minimum(_FROM_P_VALUES[adjust](t_p_value(t, means.df)), 1)
    rows = [estimate, error, np.full(len(t), means.df), t, p]
    if level is not None:
        margin = _multiplier(level, adjust, max(1, size), means.df) * error
        rows += [estimate - margin, estimate + margin]
    table = np.full((len(rows), len(known)), np.nan)
    table[:, known] = rows
    return table


def _multiplier(level: float, adjust: str, size: int, df: float) -> float:
    """The half-width of intervals that hold together. Stepwise methods take Bonferroni's."""
    check_level(level)
    if adjust == "tukey":
        return studentized_range.quantile(level, max(2, size), df or 1) / math.sqrt(2)
    each = {"none": level, "sidak": level ** (1 / size)}.get(adjust, 1 - (1 - level) / size)
    return t_multiplier(each, df)


def _forms(weights: Array, among: Array) -> Array:
    return np.asarray(np.vecdot(weights @ among, weights))


def _variances(means: Means, rows: Array, of: Callable[[Array], Array]) -> Array:
    """`of` these means' covariance; NaN where that is only rounding."""
    variances = of(_covariance(means, rows))
    if means.noise:
        classical = of(_covariance(replace(means, partner=None), rows))
        variances[np.abs(variances) < means.noise * classical] = np.nan
    return variances


def _covariance(means: Means, rows: Array) -> Array:
    """Over scale², and less what all these means share, which would only cancel."""
    root = means.root[rows] - means.root[rows[0]]
    partner = root if means.partner is None else means.partner[rows] - means.partner[rows[0]]
    among = root @ partner.T
    if means.own is not None:
        among += (means.own[rows] @ means.own[rows].T).toarray()
    return np.asarray(among)
