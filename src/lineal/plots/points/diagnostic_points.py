"""The coordinates of R's six diagnostic plots, and the lines drawn through them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import positions
from lineal.errors import LinealError
from lineal.estimators.glm.model import GlmBlock, GlmModel
from lineal.estimators.model import Model
from lineal.inference.influence import Influence, influence_of
from lineal.plots.points.cloud_points import Cloud, Density, Table, View
from lineal.plots.points.inputs import Input
from lineal.plots.points.lowess import Curve
from lineal.plots.points.survey import checked_marks, separated_rows, survey

#: For a Q-Q plot only ranks matter, so the grid is one column of fine cells, finest near zero.
BY_RANK = View("zero", "asinh", "root", cells=(1, 8192))
_VIEWS = {
    1: View("predicted", "residual", "|residual|"),
    2: BY_RANK,
    3: View("predicted", "root", "root"),
    4: View("number", "cook", "cook"),
    5: View("leverage below 1", "standardized", "cook"),
    6: View("odds", "cook", "cook"),
}
_BY_SIZE = BY_RANK._replace(score="ranked")
_BY_CELL = View("cell", "standardized", "cook")
_BELOW_ONE = View("zero", "odds", cells=(1, 1))  # counts the rows whose leverage is below 1
_MOST_CELLS = 1000
_MOST_NAMED = 5  # rows of leverage 1


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """By R's numbers for the plots. `rows` has the measures of the rows that the clouds share."""

    clouds: Mapping[int, Cloud]
    smooths: Mapping[int, Curve]
    rows: Table
    inputs: Sequence[tuple[Input, Array]]  # the same rows' values in the data
    rank: int
    is_perfect: bool
    quartile_line: tuple[float, float]  # the Q-Q plot's intercept and slope
    quantiles: Curve | None  # the dense middle of the Q-Q plot, if there are many rows
    cells: tuple[str, list[str]] | None  # what plot 5 has for x, if all leverages are equal
    exact_count: int  # rows of leverage 1: fitted exactly, so with no standardized residual
    exact_labels: list[Any]
    is_glm: bool = False  # if so, residuals are Pearson's; the Q-Q plot has |deviance residuals|
    is_binary: bool = False
    separated: int = 0  # rows that are not drawn
    unit: str = "row"  # what the labels count
    numbering: str = "Observation number"  # what plot 4 has for x

    @property
    def largest_residual(self) -> float:
        return float(np.fmax.reduce(np.abs(self.rows["standardized"])))


@dataclass(frozen=True, eq=False)
class _Measures:
    influence: Influence
    factors: Sequence[int]
    inputs: Sequence[Input]
    is_glm: bool

    def __call__(self, block: FitBlock) -> Table:
        rows = self.influence(block)
        residual, sigma = block.residuals[0], self.influence.sigma
        standardized = ranked = rows.standardized
        if self.is_glm:
            residual, ranked = block.pearson_residuals[0], np.abs(ranked)
            standardized = residual / np.sqrt(rows.slack) / (sigma or np.nan)
        residual = residual if sigma else np.zeros(len(block))
        table = {
            "fitted": block.fitted[0],
            "predicted": block.linear_predictor[0],
            "residual": residual,
            "|residual|": np.abs(residual),
            "standardized": standardized,
            "root": np.sqrt(np.abs(standardized)),
            "ranked": ranked,
            "asinh": np.arcsinh(ranked),
            "zero": np.zeros(len(block)),
            "number": positions(block) + 1.0,
            "leverage": rows.leverage,
            "leverage below 1": np.where(rows.leverage < 1, rows.leverage, np.nan),
            "odds": rows.leverage / rows.slack,
            "cook": rows.cooks_distance,
        }
        for v in self.factors:
            levels = len(block.design.codings[v].levels)
            table["cell"] = table.get("cell", 0.0) * levels + block.codes[v]
        return table | {f"input {i}": x.values(block.frame) for i, x in enumerate(self.inputs)}


def diagnostics(model: Model, which: Any, marks: int, inputs: Sequence[Input] = ()) -> Diagnostics:
    """`marks` rows are picked out in each plot. The values of `inputs` are kept with the rows."""
    model.require_one_response("A plot")
    marks = checked_marks(marks)
    numbers, factors, influence = _plot_numbers(which), _crossed_factors(model), influence_of(model)
    is_glm, separated = isinstance(model, GlmModel), separated_rows(model)
    views = {n: _BY_SIZE if is_glm and n == 2 else _VIEWS[n] for n in numbers}
    by_cell = [_BY_CELL] if factors and 5 in views else []
    task = _Measures(influence, factors, inputs, is_glm)
    found = survey(
        model, task, [*views.values(), *by_cell, _BELOW_ONE], influence.width, ["leverage"]
    )
    rows, cells = found.rows, None
    if by_cell and model.rank < model.n and rows["leverage"].max() * model.n <= model.rank + 1e-8:
        views[5], cells = _BY_CELL, _cell_names(model, factors)
    if (
        not (found.densities or separated) and model.spec.na_action != "exclude"
    ):  # as R numbers them
        rows["number"] = np.arange(1.0, model.n + 1)
    clouds = {number: found.cloud(view, marks) for number, view in views.items()}
    smooths = {n: cloud.smooth(is_glm) for n, cloud in clouds.items() if n not in (2, 4)}
    exact = np.flatnonzero(rows["leverage"] == 1)
    exact_count = model.n - separated - found.cloud(_BELOW_ONE).count
    line, quantiles = (math.nan, math.nan), None
    if 2 in clouds and clouds[2].count:
        clouds[2], line, quantiles = against_quantiles(
            clouds[2], rows["ranked"], _half_normal if is_glm else special.ndtri
        )
    names = found.labels.take(exact[:_MOST_NAMED]).tolist()
    return Diagnostics(
        clouds,
        smooths,
        rows,
        [(each, rows[f"input {i}"]) for i, each in enumerate(inputs)],
        model.rank,
        model.is_perfect,
        line,
        quantiles,
        cells,
        exact_count,
        names,
        is_glm,
        is_glm and has_two_outcomes(model),
        separated,
    )


def _half_normal(p: Any) -> Any:
    return special.ndtri((1 + p) / 2)


def has_two_outcomes(model: Model) -> bool:
    """Whether each row is a single success or failure."""
    return (
        isinstance(model, GlmModel) and model.family.is_binomial and model.fold(_all_or_none, min)
    )


def _all_or_none(block: FitBlock) -> bool:
    assert isinstance(block, GlmBlock)
    return not np.dot(block.working.y, 1 - block.working.y)


def _plot_numbers(which: Any) -> list[int]:
    numbers = list(which) if isinstance(which, Iterable) else [which]
    if not numbers or not all(n in _VIEWS for n in numbers):
        raise LinealError(
            f"`which` must be numbers from 1 to 6, such as (1, 2, 3, 5), not {which!r:.80}."
        )
    return list(dict.fromkeys(numbers))


def _crossed_factors(model: Model) -> Sequence[int]:
    factors, codings = model.design.layout.factors, model.design.codings
    return factors if math.prod(len(codings[v].levels) for v in factors) <= _MOST_CELLS else ()


def _cell_names(model: Model, factors: Sequence[int]) -> tuple[str, list[str]]:
    design = model.design
    cells = itertools.product(*(design.codings[v].names for v in factors))
    return ":".join(design.terms.variables[v].text for v in factors), [":".join(c) for c in cells]


def against_quantiles(
    cloud: Cloud, z: Array, quantile: Callable[[Any], Any]
) -> tuple[Cloud, tuple[float, float], Curve | None]:
    """The points against their ranks' quantiles, and the line through the quartiles."""
    n, present = cloud.count, np.flatnonzero(np.isfinite(z))
    order = present[np.argsort(z[present], kind="stable")]
    ranks, dense = np.full(len(z), np.nan), None
    if cloud.density is None:
        ranks[order] = np.arange(1, n + 1)
        known = Curve(ranks[order], z[order])
    else:
        ranks[order] = _ranks(cloud.density, cloud.y[order])
        _, means, counts = cloud.density.centroids()
        last, heights = counts.cumsum(), np.sinh(means)
        known = Curve(last - (counts - 1) / 2, heights)
        # Each cell spans its ranks, so that ties make a level run; dots take over in the tails.
        ends = quantile(plotting_positions(np.column_stack([last - counts + 1, last]).ravel(), n))
        inside = slice(2 * (counts > 2).argmax(), len(ends) - 2 * (counts[::-1] > 2).argmax())
        dense = Curve(ends[inside], heights.repeat(2)[inside])
    lower, upper = np.interp(1 + (n - 1) * np.array([0.25, 0.75]), *known)
    slope = (upper - lower) / (quantile(0.75) - quantile(0.25))
    line = lower - slope * quantile(0.25), slope
    dots = cloud.dots if dense is None else np.isfinite(z)
    x = quantile(plotting_positions(ranks, n))
    return replace(cloud, x=x, y=z, dots=dots, density=None), line, dense


def _ranks(density: Density, ordered: Array) -> Array:
    """Exact for a cell whose rows were all kept; otherwise spread evenly over the cell's ranks."""
    cells = density.grid.cell_of({"zero": np.zeros(len(ordered)), "asinh": ordered})
    counts = density.totals[0]
    place = np.arange(len(cells)) - cells.searchsorted(cells)
    share = (place + 0.5) / np.bincount(cells)[cells]
    return np.asarray((counts.cumsum() - counts)[cells] + share * counts[cells] + 0.5)


def plotting_positions(ranks: Array, n: int) -> Array:
    """R's `ppoints(n)`."""
    a = 3 / 8 if n <= 10 else 1 / 2
    return np.asarray((ranks - a) / (n + 1 - 2 * a))


def cook_contour(leverage: Array, distance: float, rank: int) -> Array:
    """The standardized residuals at which rows of these leverages have this Cook's distance."""
    return np.asarray(np.sqrt(distance * rank * (1 - leverage) / leverage))
