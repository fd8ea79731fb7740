"""`bs` and `ns`: B-splines, and natural cubic splines, with knots at the training quantiles."""

from __future__ import annotations

from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column, Matrix
from lineal.design.functions.base import Function, Stream, stream
from lineal.design.functions.statistics import finite_moments, quantiles
from lineal.design.values import UnsuitableError, constants, flag, vector, whole_number

State = dict[str, Any]


def _learn(
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: Any = False,
    boundary_knots: Any = None,
    natural: bool = False,
) -> State:
    degree, intercept = whole_number(degree, "degree", most=20), flag(intercept, "intercept")
    if boundary_knots is None:
        found = finite_moments(stream(x))
        boundary = [found.low, found.high]
    else:
        boundary = sorted(constants(boundary_knots, "Boundary.knots").tolist())
    if len(boundary) != 2 or boundary[0] == boundary[1]:
        raise UnsuitableError("A spline needs two different boundary knots, or values that vary.")
    inner = []
    if knots is not None:
        inner = sorted(constants(knots, "knots").tolist())
    elif df is not None:
        count = whole_number(df, "df") - intercept - (1 if natural else degree)
        inner = _quantile_knots(stream(x), count, *boundary)
    if not all(boundary[0] <= knot <= boundary[1] for knot in inner):
        raise UnsuitableError(f"The knots must lie between {boundary[0]:g} and {boundary[1]:g}.")
    if natural and set(inner) & set(boundary):
        raise UnsuitableError("A knot lies on the boundary. Lower `df`, or give other `knots`.")
    return {"knots": inner, "boundary": boundary, "degree": degree, "intercept": intercept}


def _quantile_knots(x: Stream, count: int, low: float, high: float) -> list[float]:
    if count < 1:
        return []
    knots = quantiles(x, np.linspace(0, 1, count + 2)[1:-1].tolist(), low, high)
    # With many ties a quantile can fall on the boundary; it moves an eighth of the way inwards.
    for end, nearest in ((low, min), (high, max)):
        if others := [knot for knot in knots if knot != end]:
            knots = [end + (nearest(others) - end) / 8 if k == end else k for k in knots]
    return knots


def _basis(state: State) -> Any:
    """All the B-splines on these knots, as one vector-valued function."""
    from scipy.interpolate import BSpline

    order = state["degree"] + 1
    low, high = state["boundary"]
    knots = [low] * order + state["knots"] + [high] * order
    columns = np.eye(len(knots) - order)[:, 0 if state["intercept"] else 1 :]
    return BSpline.construct_fast(np.array(knots), np.ascontiguousarray(columns), order - 1)


def _matrix(values: Array) -> Matrix:
    return Matrix(values.T, tuple(str(j + 1) for j in range(values.shape[1])))


def _bs(state: State, x: Column) -> Matrix:
    return _matrix(_basis(state)(vector(x)))


def _ns(state: State, x: Column) -> Matrix:
    """The cubic splines with no curvature at the boundary, continued as straight lines."""
    spline, values = _basis(state), vector(x)
    curvature = spline(np.array(state["boundary"]), nu=2)
    straight_at_ends = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    spline.c = np.ascontiguousarray(spline.c @ straight_at_ends)
    inside = np.clip(values, *state["boundary"])
    basis = spline(inside)
    beyond = np.flatnonzero(inside != values)
    basis[beyond] += spline(inside[beyond], nu=1) * (values - inside)[beyond, None]
    return _matrix(basis)


FUNCTIONS = {
    "bs": Function("x df knots degree intercept Boundary.knots", _bs, _learn),
    "ns": Function(
        "x df knots intercept Boundary.knots", _ns, lambda **given: _learn(**given, natural=True)
    ),
}
