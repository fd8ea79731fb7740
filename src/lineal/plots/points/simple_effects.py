"""Where predictors interact: the effect of each, within each group that the others make."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.estimators.model import Model
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.effects.marginal_means import marginal_means
from lineal.inference.effects.mean_contrasts import pairs
from lineal.plots.points.inputs import Input

MOST_EFFECTS = 40


class SimpleEffects(NamedTuple):
    focus: str
    change: str  # what is done to `focus`, in words
    names: list[str]  # empty if there would be too many
    table: Array  # rows of estimate, se, t, p and 95% limits; NaN where not determined


def simple_effects(model: Model, inputs: Sequence[Input]) -> list[SimpleEffects]:
    """Differences of marginal means. A number's groups are a few of its values."""
    known = (_as_factor(model, each) for each in inputs if each.part is None)
    usable = [each for each in known if each.discrete or each.sd > 0]
    found = (
        _within(model, focus, others)
        for focus in usable
        if (others := [other for other in usable if focus.interacts(other, model)])
    )
    return [effects for effects in found if effects is not None]


def _as_factor(model: Model, each: Input) -> Input:
    """A number that enters only as a factor, such as `cut(x, 3)`, goes by that factor's levels."""
    design, (v, *more) = model.design, each.variables
    if each.discrete or more or v not in design.codings:
        return each
    name, levels = design.terms.variables[v].text, design.codings[v].levels
    return replace(each, name=name, discrete=True, levels=levels)


def _within(model: Model, focus: Input, others: Sequence[Input]) -> SimpleEffects | None:
    """None if there is nothing to compare, as for a factor within one that is nested in it."""
    at: dict[str, Any] = {x.name: x.few_values() for x in (focus, *others) if not x.discrete}
    groups = math.prod(len(each.levels or at[each.name]) for each in others)
    if groups * max(1, len(focus.levels) - 1) > MOST_EFFECTS:
        return SimpleEffects(focus.name, "", [], np.empty((6, 0)))
    step, change = 1.0, ""
    if not focus.discrete:
        low, high = at[focus.name] = at[focus.name][0], at[focus.name][-1]
        change = f"going from {low:.10g} to {high:.10g}"
        if focus.is_plain(model):
            step, change = high - low, f"for each {'day' if focus.is_time else 'unit'}"
    for each in (focus, *others):
        if each.is_time and not each.discrete:
            at[each.name] = pd.to_datetime(list(at[each.name]), unit="D")
    if focus.is_time and not (focus.discrete or focus.is_plain(model)):
        change = "going from {} to {}".format(*at[focus.name])
    covariance = choose_covariance(model)
    means = marginal_means(covariance, [focus.name], [each.name for each in others], at)
    n_groups = np.unique(means.levels[1:], axis=1).shape[1]
    if len(means.axes) != 1 + len(others) or n_groups == len(means.centred):
        return None
    found = pairs(means, "none", 0.95)
    # Pairs come group by group, and those with the group's first level come first.
    keep = ~np.isin(found.first, found.second)
    estimate, error, _, t, p, low, high = found.table[:, keep]
    table = np.array([-estimate / step, error / step, -t, p, -high / step, -low / step])
    names = []
    for first, second in zip(found.first[keep], found.second[keep], strict=True):
        own, *rest = zip(means.axes, means.levels, strict=True)
        name = ", ".join(f"{axis.name} = {axis.labels[levels[second]]}" for axis, levels in rest)
        before, after = (own[0].labels[level] for level in own[1][[first, second]])
        names.append(f"{name}: {after} − {before}" if len(focus.levels) > 2 else name)
        if len(focus.levels) == 2:
            change = f"{after} − {before}"
    return SimpleEffects(focus.name, change, names, table)
