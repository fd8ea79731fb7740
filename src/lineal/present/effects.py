"""Marginal means, their differences and Box-Cox profiles, as labelled and printable results."""

from __future__ import annotations

import re
from collections.abc import Sequence
from operator import getitem
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lineal.core.labels import labels
from lineal.design.levels import read_number
from lineal.errors import checks_keywords
from lineal.formula.tree import Name, Node
from lineal.inference.means import comparisons
from lineal.inference.means.marginal_means import Means
from lineal.inference.means.reference_grid import Axis
from lineal.inference.means.tukey import Differences
from lineal.inference.testing.box_cox import Profile
from lineal.present import escape
from lineal.present.annotated import AnnotatedTable
from lineal.present.numbers import format_fixed, format_number
from lineal.present.text import Part, Printed

_OPERATOR = re.compile(r"[-+*/]")
_UNDETERMINED = "NaN: the data does not determine this, as when a cell is empty."


class MarginalMeans(AnnotatedTable):
    """A DataFrame of marginal means, whose `pairs()` compares them."""

    _metadata: ClassVar[list[str]] = [*AnnotatedTable._metadata, "_means", "_context"]
    _means: Means
    _context: Sequence[str]

    @checks_keywords
    def pairs(self, adjust: str = "tukey") -> AnnotatedTable:
        """Every difference between two means, within each `by` group.

        `adjust` is "tukey", "bonferroni", "holm", "sidak", "fdr" or "none". Tukey's p-value is the
        chance that the studentized range of that many means exceeds |t| √2.

        >>> means = fit.emmeans("dens", at={"dens": [30, 60]})
        >>> means.pairs()["estimate"].round(1).to_dict()
        {'dens30 - dens60': -1725.2}
        """
        means = self._means
        found = comparisons.pairs(means, adjust)
        inner = len(means.axes) - means.by
        spelled = [_spelled(axis) for axis in means.axes[:inner]]
        names = [" ".join(map(getitem, spelled, cell)) for cell in means.levels.T.tolist()]
        names = [f"({name})" if _OPERATOR.search(name) else name for name in names]
        rows = zip(found.first.tolist(), found.second.tolist(), strict=True)
        contrasts = [f"{names[a]} - {names[b]}" for a, b in rows]
        if means.by:
            codes, distinct = pd.factorize(np.array(contrasts, dtype=object))
            index = _index(
                [
                    ("contrast", distinct.tolist()),
                    *((x.name, x.labels) for x in means.axes[inner:]),
                ],
                [codes, *means.levels[inner:, found.first]],
            )
        else:
            index = labels(contrasts).rename("contrast")
        headings = labels(["estimate", "se", "df", "t_ratio", "p_value"])
        table = AnnotatedTable(found.table.T, index, headings, copy=False)
        table.digits = 4
        table.notes = [
            *self._context,
            *_adjustment(adjust, found.sizes),
            *[_UNDETERMINED] * bool(np.isnan(found.table[0]).any()),
        ]
        return table


def _spelled(axis: Axis) -> Sequence[str]:
    """Levels that are numbers follow their name, as in `dose1 - dose2`."""
    if any(read_number(label) is None for label in axis.labels):
        return axis.labels
    return [axis.name + label for label in axis.labels]


def _adjustment(adjust: str, sizes: frozenset[int]) -> list[str]:
    if adjust == "none" or max(sizes, default=0) <= 1 + (adjust == "tukey"):
        return []
    size = max(sizes)
    family = f"comparing a family of {size} estimates" if adjust == "tukey" else f"{size} tests"
    family = "varying family sizes" if len(sizes) > 1 else family
    return [f"P value adjustment: {adjust} method for {family}"]


def _index(levels: Sequence[tuple[str, Sequence[str]]], codes: Any) -> pd.Index[Any]:
    names = [name for name, _ in levels]
    if len(levels) == 1:
        return labels([levels[0][1][code] for code in codes[0].tolist()]).rename(names[0])
    every: Any = [labels(each) for _, each in levels]
    return pd.MultiIndex(every, codes, names=names, verify_integrity=False)


def means_table(means: Means, level: float, response: Node, errors: str | None) -> MarginalMeans:
    values = means.table(level)
    index = _index([(axis.name, axis.labels) for axis in means.axes], list(means.levels))
    headings = labels(["emmean", "se", "df", "lower", "upper"])
    table = MarginalMeans(values.T, index, headings, copy=False)
    context = [f"Nesting: {', '.join(means.nesting)}"] if means.nesting else []
    if means.averaged:
        context.append(f"Results are averaged over the levels of: {', '.join(means.averaged)}")
    if means.interacts:
        context.append("NOTE: Results may be misleading due to involvement in interactions")
    if not isinstance(response, Name):
        context.append(f"Results are given on the scale of {response.text}.")
    if errors:
        context.append(f"Standard errors: {errors}")
    table._means, table._context, table.digits = means, context, 4
    table.notes = [
        *context,
        f"Confidence level used: {level}",
        *[_UNDETERMINED] * bool(np.isnan(values[0]).any()),
    ]
    return table


def tukey_table(found: Differences, level: float) -> AnnotatedTable:
    headings = labels(["diff", "lwr", "upr", "p adj"])
    table = AnnotatedTable(found.table.T, labels(found.labels), headings, copy=False)
    table.digits = 7
    table.heading = [
        "  Tukey multiple comparisons of means",
        f"    {100 * level:.7g}% family-wise confidence level",
        "",
        f"${found.term}",
    ]
    if not found.balanced:
        table.notes = [
            "The design is unbalanced, so these differences depend on the order of the terms.",
            "`emmeans(...).pairs()` adjusts each difference for all the other terms.",
        ]
    return table


class BoxCox(Profile, Printed):
    """The `best` power and its `interval`, and the profile `loglik` at `lambdas`."""

    @checks_keywords
    def plot(self, ax: Any = None) -> Any:
        """Draw the profile and its interval on `ax`, or in a new figure."""
        from lineal.present.plots.boxcox import plot_boxcox

        return plot_boxcox(self, ax)

    def _parts(self) -> list[Part]:
        low, high = self.interval
        cut = np.isclose([low, high], self.lambdas[[0, -1]]).any()
        decimals = 3 if high - low > 0.02 else 5
        best, lower, upper = (format_fixed(x, decimals) for x in (self.best, low, high))
        return [
            f"Box-Cox transformation of {escape.terminal(self.response)}",
            f"best lambda: {best}",
            f"{format_number(100 * self.level)}% interval: {lower} to {upper}",
            *["The interval is cut off at the end of `lambdas`. Give a wider range."] * bool(cut),
        ]
