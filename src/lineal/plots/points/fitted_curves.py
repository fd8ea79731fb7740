"""The fitted line or curve along each input, with the others held at typical values.

A row's point is the curve at its own value plus its residual (Breheny and Burchett 2017). So it
is the response, adjusted to those typical values; and if nothing is held, the response itself.
A glm's curve is worked out on the link's scale, and drawn on the response's.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column
from lineal.data.source import Block
from lineal.data.threads import quietly
from lineal.design.frame import Frame, Recipe
from lineal.design.matrix import Multiplier, multiplier
from lineal.design.python_functions import require_by_row
from lineal.design.training import columns_read
from lineal.design.values import categories
from lineal.engine.blocks import FitBlock, Predictor
from lineal.engine.by_block import positions
from lineal.estimators.glm.model import GlmBlock, GlmModel
from lineal.estimators.links import IDENTITY
from lineal.estimators.model import Model
from lineal.inference.covariance.choice import choose_covariance
from lineal.inference.estimability import Estimability
from lineal.inference.glm.prediction import interval_of_mean
from lineal.inference.prediction import t_multiples
from lineal.plots.points.choosing import MOST_PANELS, chosen
from lineal.plots.points.cloud_points import Cloud, Table, View
from lineal.plots.points.inputs import Input, columns_at, described, inputs_of, log_base
from lineal.plots.points.survey import scattered, survey

MOST_COLOURS = 8
_CURVE_POINTS = 150


class Trace(NamedTuple):
    """The fit for one colour. An interval is a row of lower limits and a row of upper ones."""

    x: Array
    fit: Array
    confidence: Array
    prediction: Array | None
    line: tuple[float, float] | None  # intercept and slope, if it is straight


@dataclass(frozen=True, eq=False)
class Effect:
    focus: Input | None  # None if the model has no inputs; x is then the row's position
    colour: Input | None
    held: Sequence[Input]
    cloud: Cloud
    traces: Sequence[Trace]
    level: float
    #: If `colour` is a number: its value along each trace.
    stops: tuple[float, ...] = ()
    #: On a log axis, all is in the data's own units, but the cloud's density is in their log10.
    log_x: bool = False
    log_y: bool = False


class Effects(NamedTuple):
    panels: list[Effect]
    left_out: int


class _Pair(NamedTuple):
    focus: Input | None
    colour: Input | None

    @property
    def stops(self) -> tuple[float, ...]:
        return self.colour.few_values() if self.colour and not self.colour.discrete else ()

    @property
    def colours(self) -> int:
        return len(self.colour.levels or self.stops) if self.colour else 1

    @property
    def log_x(self) -> bool:
        return self.focus is not None and _suits_log_axis(self.focus)

    def colour_of(self, frame: Frame) -> Array:
        """Each row's level, or the stop that it is nearest to."""
        assert self.colour is not None
        values, stops = self.colour.values(frame), np.array(self.stops)
        if not len(stops):
            return values
        return np.where(np.isnan(values), np.nan, np.digitize(values, (stops[1:] + stops[:-1]) / 2))

    def dodge(self, colour: Array | int) -> Array | float:
        """Where a colour stands within its level's place on the axis."""
        return (colour - (self.colours - 1) / 2) * 0.8 / self.colours


def _suits_log_axis(each: Input) -> bool:
    return bool(each.logged and each.is_number and each.low > 0)


@dataclass(frozen=True, eq=False)
class _Surface:
    """The fit, less any offset, as a function of its inputs."""

    recipe: Recipe
    predictor: Predictor
    inputs: Sequence[Input]
    estimability: Estimability | None

    def at(self, given: Mapping[Input, Column], n: int) -> tuple[FitBlock, Array]:
        """The rows for which the fit is defined, and where they are among the `n`."""
        block, terms = Block(columns_at(self.inputs, given, n), range(n)), self.recipe.terms
        values = {v: self.recipe.column(terms.variables[v], block) for v in terms.predictors}
        for v, coding in self.predictor.design.codings.items():  # as for an empty bin of `cut`
            factor = categories(values[v])
            values[v] = replace(
                factor, codes=factor.codes_among(coding.levels), labels=coding.levels
            )
        frame = Frame(values, None, None, block).complete()
        return self.predictor.block(frame), np.arange(n) if frame.rows is None else frame.rows

    def heights(self, block: FitBlock) -> Array:
        """On the link's scale, where only separation makes them infinite."""
        eta, known = block.linear_predictor[0], np.isfinite(block.centred_fit[0])
        if self.estimability is not None:
            known &= self.estimability.of_rows(block) | np.isinf(eta)
        return np.where(known, eta, np.nan)


@dataclass(frozen=True, eq=False)
class _Points:
    surface: _Surface
    pairs: Sequence[_Pair]
    shares: Sequence[_Share | None]
    decades: float  # in a unit of the response, if it gets a log axis

    def __call__(self, block: FitBlock) -> Table:
        table, frame = {"lot": scattered(block)}, block.frame
        for i, pair in enumerate(self.pairs):
            x = pair.focus.values(frame) if pair.focus else positions(block).astype(float)
            colour = pair.colour_of(frame) if pair.colour else 0
            if pair.colour:
                x, colour = np.where(np.isnan(colour), np.nan, x), np.nan_to_num(colour)
                table[f"colour {i}"] = colour
            if pair.focus and pair.focus.discrete:
                x = x + pair.dodge(colour) + table["lot"] * 0.2 / pair.colours
            y = self._adjusted(block, pair, self.shares[i], colour)
            table[f"x {i}"] = np.log10(x) if pair.log_x else x
            table[f"y {i}"] = y * self.decades if self.decades else y
        return table

    def _adjusted(
        self, block: FitBlock, pair: _Pair, share: _Share | None, colour: Array | int
    ) -> Array:
        given = {each: each.of_rows(block.frame) for each in pair if each}
        if pair.colour and pair.stops:
            given[pair.colour] = np.take(pair.stops, np.asarray(colour, dtype=int))
        elif len(given) == len(self.surface.inputs) and not isinstance(block, GlmBlock):
            return np.asarray(block.responses[0] + block.predictor.centre[-1])
        if share is not None:
            heights = block.times(share.coef)[0] + share.rest
        else:
            moved, rows = self.surface.at(given, len(block))
            heights = _spread(self.surface.heights(moved), rows, len(block))
        if isinstance(block, GlmBlock):
            return _moved(block, heights)
        return np.asarray(heights + block.residuals[0])


@np.errstate(all="ignore")
def _moved(block: GlmBlock, heights: Array) -> Array:
    """Responses move as their means do, on the link's scale if it has room. So a count is scaled,
    and a 0 or a 1 that is at the end of the link's range stays there.
    """
    link, y = block.working.link, block.working.y
    added = link.mean(heights) + block.response_residuals[0]
    if link.limits is None:
        return np.asarray(added)
    moved = link.mean(link.of(y) + heights - block.linear_predictor[0])
    return np.where(np.isin(y, link.limits), y, np.where(np.isnan(moved), added, moved))


class _Share(NamedTuple):
    """The part of the fit that varies in a panel, and the constant that the held inputs add."""

    coef: Multiplier
    rest: float


def _share(model: Model, surface: _Surface, pair: _Pair) -> _Share | None:
    """A short cut, if no term mixes shown inputs with held ones: rows need not be made anew."""
    design = model.design
    shown = {v for each in pair if each for v in each.variables}
    held = {v for each in surface.inputs if each not in pair for v in each.variables}
    coef = np.zeros(design.width)
    for term, span in zip(design.terms.terms, design.spans, strict=True):
        if not shown.isdisjoint(term):
            if not held.isdisjoint(term):
                return None
            coef[span] = model.estimate.centred_coef[span, 0]
    typical, defined = surface.at({}, 1)
    if surface.estimability is not None or not len(defined) or pair.stops:
        return None
    varying = multiplier(design, coef)
    return _Share(varying, float(typical.linear_predictor[0, 0] - typical.times(varying)[0, 0]))


def effects(
    model: Model, names: str | Sequence[str] | None, level: float, most: int = MOST_PANELS
) -> Effects:
    """A panel for each of the inputs `names`, or for as few as show the whole model."""
    model.require_one_response("A plot")
    multiple, terms = t_multiples(choose_covariance(model), level), model.design.terms
    nodes = [terms.variables[v] for v in terms.predictors]
    require_by_row(nodes, model.recipe.scope, "the new rows that trace the fitted curve")
    inputs = described(model, inputs_of(model, terms.predictors))
    surface = quietly(partial(_surface, model), inputs)
    inputs = list(surface.inputs)
    pairs, left_out = _pairs(model, inputs, names, most)
    views = [
        View(f"x {i}", f"y {i}", None, f"colour {i}" if pair.colour else None, pair.colours)
        for i, pair in enumerate(pairs)
    ]
    base = (
        None if model.recipe.offsets or model.link is not IDENTITY else log_base(terms.variables[0])
    )
    decades = math.log10(base) if base and any(map(_suits_log_axis, inputs)) else 0.0
    with np.errstate(all="ignore"):
        task = _Points(surface, pairs, [_share(model, surface, pair) for pair in pairs], decades)
    # If the input is `in_factor`, its curve goes through the values of rows drawn by lot.
    found, panels = survey(model, task, views, scores=["lot"], separated=True), []
    for pair, view in zip(pairs, views, strict=True):
        cloud = found.cloud(view)
        tracer = _Tracer(model, surface, pair, cloud, multiple)
        traces = [quietly(tracer, colour) for colour in range(pair.colours)]
        held = [each for each in inputs if each not in pair]
        if pair.log_x:
            cloud = replace(cloud, x=10**cloud.x)
        effect = Effect(*pair, held, cloud, traces, level, pair.stops, pair.log_x)
        panels.append(_unlogged(effect, decades) if decades else effect)
    return Effects(panels, left_out)


def _unlogged(effect: Effect, decades: float) -> Effect:
    """With the response in the data's own units."""

    def power(exponents: Array) -> Array:
        return np.asarray(10 ** exponents.clip(-300, 300))

    traces = [
        Trace(x, power(decades * fit), power(decades * confidence), prediction, None)
        for x, fit, confidence, logs, _ in effect.traces
        for prediction in [None if logs is None else power(decades * logs)]
    ]
    cloud = replace(effect.cloud, y=power(effect.cloud.y))
    return replace(effect, cloud=cloud, traces=traces, log_y=True)


def _surface(model: Model, inputs: Sequence[Input]) -> _Surface:
    """If typical values do not go together, as with nested factors, a real row's are held."""
    estimability = None if model.estimate.is_full_rank else Estimability(model)
    surface = _Surface(model.recipe, model.predictor, inputs, estimability)
    rows = model.require_rows().sample().complete()
    if not np.isnan(surface.heights(surface.at({}, 1)[0])).all() or not len(rows):
        return surface
    first = [each.values(rows)[0] for each in inputs]
    held = [
        replace(each, typical=v) if v == v else each for each, v in zip(inputs, first, strict=True)
    ]
    return replace(surface, inputs=held)


def _pairs(
    model: Model, inputs: Sequence[Input], names: str | Sequence[str] | None, most: int
) -> tuple[list[_Pair], int]:
    """A factor colours another input's panel if they interact, or if there is nothing else.

    Failing that, a number colours the panel of another number with which it interacts.
    """

    def pair(focus: Input) -> _Pair:
        few = (
            each for each in inputs if each is not focus and 1 < len(each.levels) <= MOST_COLOURS
        )
        found = [each for each in few if focus.interacts(each, model) or len(inputs) == 2]
        if not focus.discrete:  # the parts of one matrix are not an interaction
            numbers = (each for each in inputs if each.is_number and each.column != focus.column)
            found += [each for each in numbers if focus.interacts(each, model)]
        return _Pair(focus, found[0] if found else None)

    if names is None and len(inputs) == 2:
        for focus in sorted(inputs, key=lambda each: each.discrete):
            if (both := pair(focus)).colour and not both.stops:
                return [both], 0
    picked, left_out = chosen([each.name for each in inputs], names, "variable", most)
    return [pair(inputs[i]) for i in picked] or [_Pair(None, None)], left_out


@dataclass(frozen=True, eq=False)
class _Tracer:
    model: Model
    surface: _Surface
    pair: _Pair
    cloud: Cloud
    multiple: Callable[[FitBlock], Array | float]

    def __call__(self, colour: int) -> Trace:
        focus, x = self.pair.focus, self._places(colour)
        if focus and self.pair.log_x:
            x = 10**x
        stop = self.pair.stops[colour] if self.pair.stops else float(colour)
        values = zip(self.pair, (x, np.full(len(x), stop)), strict=True)
        block, rows = self.surface.at({i: i.as_column(v) for i, v in values if i}, len(x))
        fit = _spread(self.surface.heights(block), rows, len(x))
        variance = choose_covariance(self.model).row_variances()(block)

        def interval(variance: Array) -> Array:
            margin = (
                _spread(np.sqrt(variance) * self.multiple(block), rows, len(x)) * self.model.sigma
            )
            return np.array([fit - margin, fit + margin])

        # Robust errors say nothing of a new row's noise, so they have no prediction band.
        # Nor is a glm's noise normal.
        link, is_glm = self.model.link, isinstance(self.model, GlmModel)
        weights = None if self.model.spec.errors or is_glm else self._weights(block)
        prediction = None if weights is None else interval(variance + 1 / weights)
        if focus and focus.discrete:
            x = x + self.pair.dodge(colour)
        if link is not IDENTITY:
            ends = interval_of_mean(link, fit, np.where(np.isinf(fit), np.nan, interval(variance)))
            return Trace(x, link.mean(fit), np.where(np.isinf(ends), np.nan, ends), None, None)
        return Trace(x, fit, interval(variance), prediction, self._line(x, fit))

    def _places(self, colour: int) -> Array:
        """Across the colour's own data, so that no curve is extrapolated."""
        focus, cloud = self.pair.focus, self.cloud
        if focus and focus.discrete:
            return np.arange(len(focus.levels), dtype=float)
        seen = cloud.x if cloud.groups is None else cloud.x[cloud.groups == colour]
        seen = seen[np.isfinite(seen)]
        if focus and focus.in_factor:
            return np.unique(seen if cloud.density is None else [*seen, focus.low, focus.high])
        if cloud.density is not None:
            edges = np.linspace(*cloud.density.grid.limits[:2], cloud.density.grid.shape[2] + 1)
            occupied = np.flatnonzero(cloud.density.counts[colour].any(axis=0))
            seen = edges[[*occupied, *occupied + 1]]
        return np.linspace(seen.min(), seen.max(), _CURVE_POINTS) if len(seen) else seen

    def _weights(self, block: FitBlock) -> Array | float | None:
        """The weights of new rows, if the inputs decide them, as with `weights="1/dens^2"`."""
        recipe, frame = self.model.recipe, block.frame
        if recipe.weights is None:
            return 1.0
        if not set(columns_read([recipe.weights], recipe.scope)) <= set(frame.block.columns):
            return None
        return np.asarray(frame.kept(recipe.numbers(recipe.weights, frame.block)))

    def _line(self, x: Array, fit: Array) -> tuple[float, float] | None:
        focus = self.pair.focus
        if not focus or focus.discrete or focus.is_time or not len(x) or np.isnan(fit).any():
            return None
        if x[0] == x[-1] or not focus.is_plain(self.model):
            return None
        slope = (fit[-1] - fit[0]) / (x[-1] - x[0])
        intercept = fit[0] - slope * x[0]
        return float(intercept * (abs(intercept) > 1e-10 * np.abs(fit).max())), float(slope)


def _spread(values: Array, rows: Array, n: int) -> Array:
    """`values` at `rows`, and NaN at the rest of `n` places."""
    if len(rows) == n:
        return values
    spread = np.full(n, np.nan)
    spread[rows] = values
    return spread
