"""`bs` and `ns`: B-splines, and natural cubic splines, with knots at the training quantiles."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import lapack

from lineal.arrays import Array
from lineal.data.columns import Column, Matrix
from lineal.design.functions.base import Function, Stream, stream
from lineal.design.functions.statistics import Summary, finite_moments, moments, quantiles_of
from lineal.design.values import UnsuitableError, constants, flag, vector, whole_number

State = dict[str, Any]

_STRETCH = 16_384  # rows whose intermediate values fit the processor's cache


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
    x, found = stream(x), None
    if boundary_knots is None:
        found = finite_moments(x)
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
        inner = _quantile_knots(x, found, count, *boundary) if count > 0 else []
    if not all(boundary[0] <= knot <= boundary[1] for knot in inner):
        raise UnsuitableError(f"The knots must lie between {boundary[0]:g} and {boundary[1]:g}.")
    if natural and set(inner) & set(boundary):
        raise UnsuitableError("A knot lies on the boundary. Lower `df`, or give other `knots`.")
    return {"knots": inner, "boundary": boundary, "degree": degree, "intercept": intercept}


def _quantile_knots(
    x: Stream, found: Summary | None, count: int, low: float, high: float
) -> list[float]:
    """At evenly spaced quantiles of the values in the boundary; `found` if that is all of them."""
    if found is None:
        x = _within(x, low, high)
        found = moments(x)
    knots = quantiles_of(x, found, [k * (1 / (count + 1)) for k in range(1, count + 1)])
    # With many ties a quantile can fall on the boundary; it moves an eighth of the way inwards.
    for end, nearest in ((low, min), (high, max)):
        if others := [knot for knot in knots if knot != end]:
            knots = [end + (nearest(others) - end) / 8 if k == end else k for k in knots]
    return knots


def _within(x: Stream, low: float, high: float) -> Stream:
    def inside(column: Column) -> Array:
        values = vector(column)
        return np.asarray(values[(values >= low) & (values <= high)])

    return Stream(x.sample, lambda task, merge: x.fold(lambda c: task(inside(c)), merge))


def _all_knots(state: State) -> Array:
    (low, high), order = state["boundary"], state["degree"] + 1
    return np.array([low] * order + state["knots"] + [high] * order)


def _b_splines(state: State, x: Array) -> Array:
    """A row for each B-spline. Beyond the boundary, the outer polynomial pieces go on.

    SciPy's `BSpline` gives the same, but more slowly, and on only one thread at a time.
    """
    knots, degree, (low, high) = _all_knots(state), state["degree"], state["boundary"]
    inner = np.array([knot for knot in state["knots"] if low < knot < high])
    # For each interval between knots, the `degree` knots on either side of it, in order.
    starts = np.arange(len(inner) + 1) + state["knots"].count(low)
    around = knots[np.arange(1, 2 * degree + 1)[:, None] + starts]
    basis = np.zeros((len(knots) - degree - 1, len(x)))
    for at in range(0, len(x), _STRETCH):
        part = x[at : at + _STRETCH]
        interval = np.add.reduce(part >= inner[:, None], dtype=np.int16).astype(np.intp)
        places = interval * len(x) + np.arange(at, at + len(part))
        for r, values in enumerate(_de_boor(around.take(interval, axis=1), part), starts[0]):
            basis[r:].reshape(-1)[places] = values
    return basis[0 if state["intercept"] else 1 :]


def _de_boor(around: Array, x: Array) -> Array:
    """The B-splines that are not zero at x, a degree at a time, by de Boor's recurrence.

    Each of one degree is shared between two of the next, as x lies between the ends of its support.
    """
    degree = len(around) // 2
    left = np.subtract(x, around[:degree], out=around[:degree])
    right = np.subtract(around[degree:], x, out=around[degree:])
    values = np.zeros((degree + 1, len(x)))
    values[0] = 1
    for k in range(1, degree + 1):
        shares = left[-k:] + right[:k]
        np.divide(values[:k], shares, out=shares)
        np.multiply(shares, right[:k], out=values[:k])
        shares *= left[-k:]
        values[1 : k + 1] += shares
    return values


def _matrix(values: Array) -> Matrix:
    return Matrix(values, tuple(str(j + 1) for j in range(len(values))))


def _bs(state: State, x: Column) -> Matrix:
    return _matrix(_b_splines(state, vector(x)))


def _ns(state: State, x: Column) -> Matrix:
    """The cubic splines with no curvature at the boundary, continued as straight lines."""
    values, (low, high) = vector(x), state["boundary"]
    slopes, curvatures = _at_ends(state)
    inside = np.minimum(np.maximum(values, low), high)
    basis = _b_splines(state, inside)
    if len(beyond := np.flatnonzero(inside != values)):
        gaps = values[beyond] - inside[beyond]
        basis[:, beyond] += slopes[:, (gaps > 0).astype(np.intp)] * gaps
    # Householder's Q for the curvatures: past its first two columns, it is orthogonal to both.
    reflections, sizes = lapack.dgeqrf(curvatures)[:2]
    q = lapack.dormqr("L", "N", reflections, sizes, np.eye(len(basis)), len(basis))[0]
    return _matrix(np.dot(q[:, 2:].T, basis))


def _at_ends(state: State) -> tuple[Array, Array]:
    """Each cubic B-spline's first and second derivative, at the low and at the high boundary.

    Only the outer three have any, and those follow from the distances to the nearest two knots.
    """
    knots = _all_knots(state).tolist()
    found = np.zeros((2, len(knots) - 4, 2))
    for end, step in enumerate((1, -1)):
        edge, first, second = knots[::step][3:6]
        a, b = first - edge, second - edge
        found[:, ::step][:, :3, end] = [
            [-3 / a, 3 / a, 0],
            [6 / a / a, -6 / a / a - 6 / a / b, 6 / a / b],
        ]
    slopes, curvatures = found[:, 0 if state["intercept"] else 1 :]
    return slopes, curvatures


FUNCTIONS = {
    "bs": Function("x df knots degree intercept Boundary.knots", _bs, _learn),
    "ns": Function(
        "x df knots intercept Boundary.knots", _ns, lambda **given: _learn(**given, natural=True)
    ),
}
