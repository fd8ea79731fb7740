"""All pairwise differences among means, with p-values that allow for how many there are."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.errors import LinealError, check_choice
from lineal.inference.estimates import t_p_value
from lineal.inference.means import studentized_range
from lineal.inference.means.marginal_means import Means
from lineal.inference.row_variances import nonnegative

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
    table: Array  # rows of estimate, se, df, t and p
    sizes: frozenset[int]  # of the families: means for Tukey's method, else tests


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


def pairs(means: Means, adjust: str) -> Pairs:
    check_choice("adjust", adjust, ("tukey", *_FROM_P_VALUES))
    keys = means.levels[len(means.levels) - means.by :].T.tolist()
    groups: dict[tuple[int, ...], list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(tuple(key), []).append(row)
    count = sum(math.comb(len(group), 2) for group in groups.values())
    if not count:
        raise LinealError("There is only one mean, so nothing to compare. Give values in `at`.")
    check_pairs(count)
    with np.errstate(all="ignore"):
        found = [_family(means, np.array(g), adjust) for g in groups.values() if len(g) > 1]
    first, second, tables, sizes = zip(*found, strict=True)
    return Pairs(np.hstack(first), np.hstack(second), np.hstack(tables), frozenset().union(*sizes))


def _family(means: Means, rows: Array, adjust: str) -> Pairs:
    i, j = all_pairs(len(rows))
    table = np.full((5, len(i)), np.nan)
    known = np.ones(len(i), dtype=bool)
    for gap in means.gaps[rows].T:
        known &= np.abs(gap[i] - gap[j]) <= 1
    among = _covariance(means, rows)
    first, second, a, b = rows[i], rows[j], i[known], j[known]
    estimate = means.centred[rows[a]] - means.centred[rows[b]]
    error = means.scale * np.sqrt(nonnegative(among[a, a] + among[b, b] - 2 * among[a, b], 1.0))
    t = estimate / (math.nan if means.is_perfect else error)
    if adjust == "tukey":
        size = len({*a.tolist(), *b.tolist()})
        p = studentized_range.upper_tail(np.abs(t) * math.sqrt(2), max(2, size), means.df or 1)
    else:
        size, p = len(t), np.minimum(_FROM_P_VALUES[adjust](t_p_value(t, means.df)), 1)
    table[:, known] = estimate, error, np.full(len(t), means.df), t, p
    return Pairs(first, second, table, frozenset({size} - {0}))


def _covariance(means: Means, rows: Array) -> Array:
    """Over scale², and less what all these means share, which would only cancel."""
    root = means.root[rows] - means.root[rows[0]]
    partner = root if means.partner is None else means.partner[rows] - means.partner[rows[0]]
    among = root @ partner.T
    if means.own is not None:
        among += (means.own[rows] @ means.own[rows].T).toarray()
    return np.asarray(among)
