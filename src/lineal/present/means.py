"""Marginal means, their differences and Box-Cox profiles, as labelled and printable results."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter, getitem
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.levels import read_number
from lineal.engine.labels import labels
from lineal.errors import ChecksArguments
from lineal.estimators.links import LINKS
from lineal.formula.tree import Name
from lineal.inference.effects import mean_contrasts as comparisons
from lineal.inference.effects.marginal_means import Means
from lineal.inference.effects.reference_grid import Axis
from lineal.inference.effects.response_scale import ResponseScale
from lineal.inference.linear.assumptions.box_cox import Profile
from lineal.inference.linear.tukey import Differences
from lineal.present import escape
from lineal.present.annotated import AnnotatedTable
from lineal.present.numbers import format_fixed, format_number
from lineal.present.text import Part, Printed

_OPERATOR = re.compile(r"[-+*/]")
_TESTED = ["estimate", "se", "df", "t_ratio", "p_value", "lower", "upper"]
_UNDETERMINED = "NaN: the data does not determine this, as when a cell is empty."

Weights = Annotated[
    Mapping[str, Any],
    'Give weights on the means, as in {"a - b": [1, -1, 0]}. For every difference, use `pairs()`.',
]


class MarginalMeans(ChecksArguments, AnnotatedTable):
    """A DataFrame of marginal means, whose `pairs()` and `contrast()` compare them."""

    _metadata: ClassVar[list[str]] = [*AnnotatedTable._metadata, "_means", "_context", "_scale"]
    _means: Means
    _context: Sequence[str]
    _scale: ResponseScale | None  # if the means were taken back to the response

    def pairs(
        self, adjust: str = "tukey", level: float | None = None, *, reverse: bool = False
    ) -> AnnotatedTable:
        """Every difference between two means, within each `by` group.

        `adjust` is "tukey", "bonferroni", "holm", "sidak", "fdr" or "none". Tukey's p-value is the
        chance that the studentized range of that many means exceeds |t| √2. A `level` adds the
        limits `lower` and `upper`, adjusted likewise; for "holm" and "fdr" they are Bonferroni's.
        `reverse` takes the earlier level from the later. Means taken back from a log or a logit
        are compared by ratios or odds ratios.

        >>> means = fit.emmeans("dens", at={"dens": [30, 60]})
        >>> means.pairs()["estimate"].round(1).to_dict()
        {'dens30 - dens60': -1725.2}
        """
        found = comparisons.pairs(self._means, adjust, level, reverse)
        names = [f"({name})" if _OPERATOR.search(name) else name for name in self._names(_spelled)]
        rows = zip(found.first.tolist(), found.second.tolist(), strict=True)
        sign = "/" if self._scale and self._scale.ratios else "-"
        contrasts = [f"{names[a]} {sign} {names[b]}" for a, b in rows]
        return self._compared(contrasts, found.first, found, adjust, level)

    def contrast(
        self, method: Weights, adjust: str = "none", level: float | None = None
    ) -> AnnotatedTable:
        """Weighted sums of the means, within each `by` group.

        `method` gives each contrast a name, and weights that add up to 0: a list in the order of
        the means, or a dict by level. `adjust` and `level` are as in `pairs`, but for "tukey".

        >>> means = fit.emmeans("dens", at={"dens": [30, 40, 60]})
        >>> means.contrast({"heavy": [-0.5, -0.5, 1]})["estimate"].round(1).to_dict()
        {'heavy': 1437.7}
        """
        names = self._names(attrgetter("labels"))
        found = comparisons.contrasts(self._means, names, method, adjust, level)
        contrasts = [str(name) for name in method] * (len(found.group) // len(method))
        return self._compared(contrasts, found.group, found, adjust, level)

    def _names(self, spell: Callable[[Axis], Sequence[str]]) -> list[str]:
        """Each mean's name within its `by` group."""
        means = self._means
        spelled = [spell(axis) for axis in means.axes[: len(means.axes) - means.by]]
        return [" ".join(map(getitem, spelled, cell)) for cell in means.levels.T.tolist()]

    def _compared(
        self,
        contrasts: list[str],
        group: Array,
        found: comparisons.Pairs | comparisons.Contrasts,
        adjust: str,
        level: float | None,
    ) -> AnnotatedTable:
        means = self._means
        if means.by:
            codes, distinct = pd.factorize(np.array(contrasts, dtype=object))
            by = [(axis.name, axis.labels) for axis in means.axes[-means.by :]]
            index = _index(
                [("contrast", distinct.tolist()), *by], [codes, *means.levels[-means.by :, group]]
            )
        else:
            index = labels(contrasts).rename("contrast")
        values, scale, notes = found.table, self._scale, []
        if scale and scale.ratios:
            name, unit = scale.ratios
            values[0] = np.exp(unit * values[0])
            values[1] *= abs(unit) * values[0]
            values[5:] = np.sort(np.exp(unit * values[5:]), axis=0)
            notes = [f"Estimates are {name}, tested against 1 on the log scale"]
        elif scale:
            notes = [f"Differences are still on the {scale.name} scale"]
        table = AnnotatedTable(values.T, index, labels(_TESTED[: len(values)]), copy=False)
        table.digits = 4
        table.notes = [
            *self._context,
            *notes,
            *_adjustment(adjust, found.sizes, level),
            *[_UNDETERMINED] * bool(np.isnan(found.table[0]).any()),
        ]
        return table


def _spelled(axis: Axis) -> Sequence[str]:
    """Levels that are numbers follow their name, as in `dose1 - dose2`."""
    if any(read_number(label) is None for label in axis.labels):
        return axis.labels
    return [axis.name + label for label in axis.labels]


def _adjustment(adjust: str, sizes: frozenset[int], level: float | None) -> list[str]:
    confidence = [] if level is None else [f"Confidence level used: {level}"]
    if adjust == "none" or max(sizes, default=0) <= 1 + (adjust == "tukey"):
        return confidence
    size = max(sizes)
    family = f"comparing a family of {size} estimates" if adjust == "tukey" else f"{size} tests"
    family = "varying family sizes" if len(sizes) > 1 else family
    if confidence:
        method = "bonferroni" if adjust in ("holm", "fdr") else adjust
        confidence.append(f"Conf-level adjustment: {method} method for {family}")
    return [*confidence, f"P value adjustment: {adjust} method for {family}"]


def _index(levels: Sequence[tuple[str, Sequence[str]]], codes: Any) -> pd.Index[Any]:
    names = [name for name, _ in levels]
    if len(levels) == 1:
        return labels([levels[0][1][code] for code in codes[0].tolist()]).rename(names[0])
    every: Any = [labels(each) for _, each in levels]
    return pd.MultiIndex(every, codes, names=names, verify_integrity=False)


def means_table(
    means: Means, level: float, scale: ResponseScale, undo: bool, errors: str | None, name: str
) -> MarginalMeans:
    """`name` heads the first column. If `undo`, the means go back to the response's scale."""
    undo = undo and bool(scale.steps)
    values = scale.undo(means.table(level)) if undo else means.table(level)
    index = _index([(axis.name, axis.labels) for axis in means.axes], list(means.levels))
    headings = labels([name, "se", "df", "lower", "upper"])
    table = MarginalMeans(values.T, index, headings, copy=False)
    context = [f"Nesting: {', '.join(means.nesting)}"] if means.nesting else []
    if means.averaged:
        context.append(f"Results are averaged over the levels of: {', '.join(means.averaged)}")
    if means.interacts:
        context.append("NOTE: Results may be misleading due to involvement in interactions")
    if means.lopsided:
        context += [
            f"NOTE: Equal weights are far from the data's shares of: {', '.join(means.lopsided)}",
            'For an average over the rows, use `avg_comparisons` or `weights="proportional"`.',
        ]
    if scale.steps and not undo:
        is_link = scale.name in LINKS
        words = (
            f"the {scale.name} (not the response) scale"
            if is_link
            else f"the scale of {scale.name}"
        )
        context.append(f"Results are given on {words}.")
    elif not isinstance(scale.reached, Name) and not (undo and scale.reached.text[:6] == "cbind("):
        context.append(f"Results are given on the scale of {scale.reached.text}.")
    if errors:
        context.append(f"Standard errors: {errors}")
    table._means, table._context, table.digits = means, context, 4
    table._scale = scale if undo else None
    table.notes = [
        *context,
        f"Confidence level used: {level}",
        *[f"Intervals are back-transformed from the {scale.name} scale"] * undo,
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

    def plot(self, ax: Any = None) -> Any:
        """Draw the profile and its interval on `ax`, or in a new figure."""
        from lineal.plots.boxcox import plot_boxcox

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
