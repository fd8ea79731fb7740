"""Predictions of the linear predictor, carried through the link."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.estimators.links import IDENTITY, Link
from lineal.inference.by_row import RowPlan, RowTask


def on_scale(plan: RowPlan, scale: str) -> RowPlan:
    """A plan for `fit`, and any `lwr upr` and `se_fit`, on the scale "link" or "response"."""
    link = plan.model.link if scale == "response" else IDENTITY
    return replace(plan, task=partial(_through, link, plan.task, plan.shown_names))


def _through(link: Link, on_link: RowTask, names: list[str], block: FitBlock) -> Array:
    rows = np.array(on_link(block))
    eta = rows[0].copy()
    rows[1 : len(names), np.isinf(eta)] = np.nan  # a separated row has its limit, and no error
    if link is IDENTITY:
        return rows
    rows[0] = link.mean(eta)
    if "se_fit" in names:
        rows[names.index("se_fit")] *= np.abs(link.inverse(eta).slope)
    if "lwr" in names:
        rows[1:3] = interval_of_mean(link, eta, rows[1:3])
    return rows


def interval_of_mean(link: Link, eta: Array, ends: Array) -> Array:
    """From the rows of lower and upper limits for `eta`."""
    if link.limits is None:  # a power of eta, which turns back or has a pole at zero
        ends = np.where(ends * eta < 0, np.copysign(0.0, eta), ends)
    return np.sort(link.mean(ends), axis=0)
