"""Pictures that need no rows: the coefficients' intervals, and a straight line."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import SECONDS_PER_DAY
from lineal.design.functions.indicators import is_indicator
from lineal.design.levels import read_number
from lineal.errors import LinealError
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.links import IDENTITY
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import Covariance
from lineal.inference.estimates import confidence_limits
from lineal.inference.glm.ratios import ratio_name
from lineal.plots.points.choosing import as_columns, chosen

_MOST_COEFFICIENTS = 40
_MOST_PERIODS = 400
_DWARFED = 20  # a bar so many times shorter than another is a dot


class Periods(NamedTuple):
    """The levels of an `i()` term, along an axis."""

    name: str
    labels: list[str]
    places: Array  # their values if they are all numbers, else their order
    is_reference: Array
    columns: list[str]  # of those that are not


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
    periods: Periods | None = None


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
    periods = None if intercept else _periods(model, names)
    if periods is None:
        names = as_columns(design, names)
        picked, left_out = chosen(design.names[first:], names, "coefficient", _MOST_COEFFICIENTS)
    else:
        picked = [design.names.index(name) - first for name in periods.columns]
        left_out = (design.width - design.intercept - len(picked)) * (names is None)
    columns = np.add(picked, first)
    inner, outer = (confidence_limits(covariance, each)[:, columns] for each in (0.5, level))
    shown, estimates = [design.names[j] for j in columns], model.estimate.coef[columns, 0]
    finite = np.isfinite(estimates)
    inner, outer = np.where(finite, [inner, outer], np.nan)
    units = _units(model, columns, np.where(finite, np.fmax.reduce(np.abs([estimates, *outer])), 0))
    units = units if periods is None else np.ones(len(units))
    scaled = estimates * units, inner * units, outer * units
    found = Intervals(shown, *scaled, level, covariance.label, left_out, units, periods=periods)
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


def _periods(model: Model, names: str | Sequence[str] | None) -> Periods | None:
    """Those of the one `i()` term of one factor in the model, or of the one that is named."""
    design, found = model.design, []
    wanted = as_columns(design, names)
    for (v, *others), span in zip(design.terms.terms, design.spans, strict=True):
        node, columns = design.terms.variables[v], list(design.names[span.start : span.stop])
        if is_indicator(node) and not others and wanted in (None, columns):
            side, *more = model.recipe.scope.state[node.text]["sides"]
            if not more and set(columns) <= set(side["columns"]):
                found.append((side, columns, design.codings.get(v)))
    if len(found) != 1 or len(found[0][1]) > _MOST_PERIODS:
        return None
    ((side, columns, coding),) = found
    estimated = np.isin(side["columns"], columns)
    shown = estimated | ~np.array(side["kept"])
    shown |= np.isin(side["columns"], coding.levels if coding else ())
    places = np.array([read_number(level) for level in side["levels"]], dtype=float)
    if np.isfinite(places).all():
        # A far reference, such as -1000 for those never treated, is a code and not a period.
        low, high = places[estimated].min(), places[estimated].max()
        reach = high - low or np.abs(places[shown & ~estimated] - low).min(initial=np.inf)
        shown &= (low - reach <= places) & (places <= high + reach)
    else:
        places = np.cumsum(shown)
    labels = list(compress(side["names"], shown))
    return Periods(side["name"], labels, places[shown], ~estimated[shown], columns)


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
