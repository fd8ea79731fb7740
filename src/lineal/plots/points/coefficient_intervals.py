"""Pictures that need no rows: the coefficients' intervals, and a straight line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import SECONDS_PER_DAY
from lineal.errors import LinealError
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.links import IDENTITY
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import Covariance
from lineal.inference.estimates import confidence_limits
from lineal.inference.glm.ratios import ratio_name
from lineal.plots.points.choosing import as_columns, chosen

_MOST_COEFFICIENTS = 40
_DWARFED = 20  # a bar so many times shorter than another is a dot


class Intervals(NamedTuple):
    names: list[str]
    estimates: Array
    inner: Array  # rows of lower and upper limits, at 50%
    outer: Array  # likewise, at `level`
    level: float
    errors: str | None  # which standard errors, unless classical
    left_out: int
    units: Array  # the numbers above are the effect of so many units of each column
    quantity: str = "Estimate"
    are_ratios: bool = False
    method: str = "confidence"


def intervals(
    covariance: Covariance,
    level: float,
    names: str | Sequence[str] | None,
    intercept: bool,
    exponentiate: bool = False,
) -> Intervals:
    """The intercept, which is seldom on the others' scale, is left out unless it is wanted."""
    model = covariance.model
    model.require_one_response("A plot")
    design = model.design
    if not design.width:
        raise LinealError("This model has no coefficients to plot.")
    first = int(design.intercept and not intercept and names is None and design.width > 1)
    names = as_columns(design, names)
    picked, left_out = chosen(design.names[first:], names, "coefficient", _MOST_COEFFICIENTS)
    columns = np.add(picked, first)
    inner, outer = (confidence_limits(covariance, each)[:, columns] for each in (0.5, level))
    shown, estimates = [design.names[j] for j in columns], model.estimate.coef[columns, 0]
    finite = np.isfinite(estimates)
    inner, outer = np.where(finite, [inner, outer], np.nan)
    units = _units(model, columns, np.where(finite, np.fmax.reduce(np.abs([estimates, *outer])), 0))
    scaled = estimates * units, inner * units, outer * units
    found = Intervals(shown, *scaled, level, covariance.label, left_out, units)
    if isinstance(model, GlmModel):
        found = found._replace(quantity=f"Estimate ({model.link.name} scale)", method="Wald")
    if not exponentiate:
        return found
    ratio = ratio_name(model)
    if ratio is None:
        raise LinealError(
            "`exponentiate` needs the logit, log or cloglog link, or a response such as `log(y)`. "
            "Otherwise exp(b) is not a ratio of anything."
        )
    estimates, inner, outer = (np.exp(np.where(np.isinf(x), x, x.clip(-99, 99))) for x in scaled)
    return found._replace(
        estimates=estimates, inner=inner, outer=outer, quantity=ratio.capitalize(), are_ratios=True
    )


def _units(model: Model, columns: Array, reach: Array) -> Array:
    """Ones; or, if units of measure dwarf some bars, a power of ten near each column's spread."""
    design, norms = model.design, model.estimate.norms
    measured = np.zeros(design.width, dtype=bool)  # a factor's levels have no units
    for term, span in zip(design.layout.by_term, design.spans, strict=True):
        measured[span.start : span.stop] = bool(term.numerics)
    spread = norms[columns] / (norms[0] or np.nan if design.intercept else np.sqrt(model.n))
    drawn = (reach > 0) & (spread > 0) & (columns >= design.intercept)
    units = np.ones(len(columns))
    if drawn.any() and (before := np.ptp(np.log10(reach[drawn]))) > np.log10(_DWARFED):
        powers = np.round(np.log10(1.5 * spread[drawn])) * measured[columns][drawn]
        if np.ptp(np.log10(reach[drawn]) + powers) < before - 0.5:
            units[drawn] = 10**powers
    return units


class Line(NamedTuple):
    """Through (x, y), which lies among the data. `per_day` is for an x that counts seconds."""

    x: float
    y: float
    slope: float
    per_day: float = 1.0


def straight_line(model: Model) -> Line:
    model.require_one_response("`abline`")
    design, estimate = model.design, model.estimate
    if model.link is not IDENTITY:
        raise LinealError(
            f"Under the {model.link.name} link the fit is a curve, which `abline` cannot draw. "
            "Use `plot_fit(ax=ax)`."
        )
    if design.codings or design.width - design.intercept > 1 or model.recipe.offsets:
        raise LinealError(
            "`abline` needs a straight line: one numeric predictor, and no offset. "
            "For this model, use `plot_fit()`."
        )
    height = estimate.centred_coef[0, 0] + estimate.centre[-1] if design.intercept else 0.0
    if design.width == design.intercept:
        return Line(0.0, float(height), 0.0)
    learned = model.recipe.scope.state.get(design.terms.labels[0], {})
    per_day = 1.0 if learned.get("in_days", True) else SECONDS_PER_DAY
    return Line(
        float(estimate.centre[-2]), float(height), float(estimate.centred_coef[-1, 0]), per_day
    )
