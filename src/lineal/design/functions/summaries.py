"""`mean`, `sd` and their kin, and `scale`. New rows are given the training rows' values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from lineal.data.columns import SECONDS_PER_DAY, Column, Factor, Time
from lineal.design.functions.base import Function, Stream, stream
from lineal.design.functions.statistics import Summary, finite_moments, moments, quantiles_of
from lineal.design.values import UnsuitableError, constants, flag, scalar, vector

_FROM_MOMENTS: dict[str, Callable[[Summary], float]] = {
    "mean": lambda m: m.mean,
    "sd": lambda m: m.sd,
    "var": lambda m: m.sd * m.sd,
    "min": lambda m: m.low,
    "max": lambda m: m.high,
    "sum": lambda m: m.total,
}


def _usable_moments(x: Stream, na_rm: Any) -> Summary:
    result = moments(x)
    if result.missing and not flag(na_rm, "na.rm"):
        raise UnsuitableError(
            f"This is NA, because {result.missing:,} of its values are missing. "
            "To leave them out, add `na.rm = TRUE`."
        )
    return result


def _learn_moment(name: str, x: Any, more: Any, na_rm: Any = False) -> float:
    if more:
        advice = f" For each row's, use `p{name}`." if name in ("min", "max") else ""
        raise UnsuitableError(f"`{name}` takes one column.{advice}")
    return _FROM_MOMENTS[name](_usable_moments(stream(x), na_rm))


def _learn_quantile(x: Any, probs: Any = None, na_rm: Any = False) -> list[float]:
    shares = np.linspace(0, 1, 5) if probs is None else constants(probs, "probs")
    if ((shares < 0) | (shares > 1)).any():
        raise UnsuitableError("`probs` must lie between 0 and 1.")
    return quantiles_of(stream(x), _usable_moments(stream(x), na_rm), shares.tolist())


def _learn_median(x: Any, na_rm: Any = False) -> float:
    return _learn_quantile(x, 0.5, na_rm)[0]


def _learn_range(x: Any, na_rm: Any = False) -> list[float]:
    found = _usable_moments(stream(x), na_rm)
    return [found.low, found.high]


def _summary(parameters: str, train: Callable[..., Any], in_same_unit: bool = True) -> Function:
    """A summary of times, such as the first date, is a time itself."""

    def learn_with_unit(x: Any, **others: Any) -> Any:
        value, sample = train(x, **others), stream(x).sample
        if in_same_unit and isinstance(sample, Time):
            return {"value": value, "days": sample.in_days, "kind": sample.kind}
        return value

    return Function(parameters, _constant, learn_with_unit, summary=True)


def _constant(state: Any) -> Column:
    if not isinstance(state, dict):
        return np.array(state, dtype=float)
    seconds = np.array(np.multiply(state["value"], SECONDS_PER_DAY if state["days"] else 1.0))
    kind: Any = "naive" if state["days"] and state["kind"] == "zoned" else state["kind"]
    return Time(seconds, seconds, state["days"], kind)


def _learn_scale(x: Any, center: Any = True, scale: Any = True) -> dict[str, float]:
    found = cache(lambda: finite_moments(stream(x)))

    def setting(value: Any, argument: str, if_true: Callable[[], float], if_false: float) -> float:
        if isinstance(value, bool | Factor):
            return if_true() if flag(value, argument) else if_false
        return scalar(value, argument)

    def root_mean_square() -> float:
        norm = math.hypot(found().spread, math.sqrt(found().n) * (found().mean - middle))
        return norm / math.sqrt(max(1, found().n - 1))

    middle = setting(center, "center", lambda: found().mean, 0.0)
    unit = setting(scale, "scale", root_mean_square, 1.0)
    if not unit:
        raise UnsuitableError("A column that never varies cannot be scaled.")
    return {"center": middle, "scale": unit}


def _scale(state: dict[str, float], x: Column) -> Column:
    return (vector(x) - state["center"]) / state["scale"]


FUNCTIONS = {
    **{
        name: _summary("x ... na.rm", partial(_learn_moment, name), name in ("mean", "min", "max"))
        for name in _FROM_MOMENTS
    },
    "median": _summary("x na.rm", _learn_median),
    "quantile": _summary("x probs na.rm", _learn_quantile),
    "range": _summary("x na.rm", _learn_range),
    "scale": Function("x center scale", _scale, _learn_scale),
}
