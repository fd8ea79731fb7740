"""F tests between fits, once it is certain that they share their rows and that one holds the other.

Nesting is about what the columns span, not what they are called. Mostly the smaller fit's columns
are some of the larger's, and that it has the same residual length proves the data the same.
Otherwise the rows decide: noise is made orthogonal to the larger fit's columns, and must then be
orthogonal to the smaller's too, and to the difference of their offsets.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.design.values import numbers
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import cross, observed, positions
from lineal.errors import LinealError, listed, quoted
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.model import Model
from lineal.inference.by_row import RowTask
from lineal.inference.covariance.factored import unscaled
from lineal.inference.linear.extra_squares import as_frame, extra, f_tests, squared
from lineal.inference.linear.pool import agree

_SAME = 1e-12  # the relative difference up to which two fits' values count as the same
_INSIDE = 1e-7  # the sine of the angle up to which a column lies in a span


def nested_frame(models: Sequence[LinearModel]) -> pd.DataFrame:
    """Each fit against the one before it, over the largest one's variance.

    Neighbours with equally many coefficients get no test, so they need not be nested.
    """
    for j in range(1, len(models)):
        check_rows(models[0], models[j], f"Fits 1 and {j + 1}")
    residual_df = np.array([model.df_residual for model in models], dtype=float)
    residuals = np.array([model.solution.residual_norm[0] for model in models])
    largest = int(residual_df.argmin())

    @cache
    def gain(small: int, large: int) -> float | None:
        pair = f"Fits {min(small, large) + 1} and {max(small, large) + 1}"
        return _gain(models[small], models[large], pair)

    def require_nested(small: int, large: int) -> float:
        if (found := gain(small, large)) is None:
            raise not_nested(models[small], models[large], small + 1, large + 1)
        return found

    df = np.append(np.nan, -np.diff(residual_df))
    norms, squares = np.full((2, len(models)), np.nan)
    is_chain = (df[1:] > 0).all() or (df[1:] < 0).all()
    for i, j in itertools.pairwise(range(len(models))):
        small, large = (i, j) if df[j] >= 0 else (j, i)
        if df[j]:
            norms[j] = require_nested(small, large)
            squares[j] = math.copysign(norms[j], df[j]) * float(norms[j])
            if not is_chain and large != largest:
                require_nested(large, largest)
        elif None in (models[i].rows, models[j].rows) or gain(i, j) is None:
            squares[j] = (residuals[i] - residuals[j]) * (residuals[i] + residuals[j])
        else:
            squares[j] = 0
    f, p = f_tests(np.abs(df), norms, models[largest].df_residual, residuals[largest])
    columns = {"Res.Df": residual_df, "RSS": squared(residuals), "Df": df, "Sum of Sq": squares}
    return as_frame(columns | {"F": f, "Pr(>F)": p}, [str(j + 1) for j in range(len(models))])


def check_rows(a: Model, b: Model, pair: str) -> None:
    """Raise for whatever difference shows without reading a row."""
    names = a.design.response_names[0], b.design.response_names[0]
    if names[0] != names[1]:
        raise LinealError(
            f"{pair} have different responses, {quoted(names[0])} and {quoted(names[1])}, "
            "so they cannot be compared."
        )
    if a.n != b.n or (a.tally.read == b.tally.read and a.tally.left_out != b.tally.left_out):
        counts = f"{a.n:,} and {b.n:,}" if a.n != b.n else f"{a.n:,} each, but not the same ones"
        gaps = sorted(a.tally.missing_in.keys() ^ b.tally.missing_in.keys())
        advice = "Give them the same data, `subset` and `weights`."
        if gaps:
            advice = f"Drop the rows with missing values in {listed(gaps)}, and fit both again."
        raise LinealError(f"{pair} use different rows ({counts}). {advice}")
    if not math.isclose(a.tally.log_weights, b.tally.log_weights, abs_tol=_SAME * a.n):
        raise _different_weights(pair)


def _different_weights(pair: str) -> LinealError:
    return LinealError(f"{pair} have different weights, so they cannot be compared.")


def not_nested(small: Model, large: Model, i: int, j: int) -> LinealError:
    own = {frozenset(label.split(":")) for label in large.design.terms.labels}
    labels = [x for x in small.design.terms.labels if frozenset(x.split(":")) not in own]
    lacking = [*labels, *sorted(_offsets(small) - _offsets(large))]
    if small.design.intercept and not large.design.intercept:
        lacking.insert(0, "(Intercept)")
    detail = "their offsets or the values of their columns differ"
    if lacking:
        detail = f"fit {j} lacks {listed(lacking)}"
    return LinealError(
        f"Fit {i} is not nested in fit {j}: {detail}. A test needs one model to be a special "
        "case of the other. To compare others, use `aic()` or `bic()`."
    )


def _offsets(model: Model) -> set[str]:
    return {node.text for node in model.recipe.offsets}


def _gain(small: LinearModel, large: LinearModel, pair: str) -> float | None:
    """The root of the sum of squares between two fits; None if the first is not in the second."""
    places = {name: j for j, name in enumerate(large.design.names)}
    if all(name in places for name in small.design.names) and _offsets(small) == _offsets(large):
        shared = np.zeros(large.design.width, dtype=bool)
        shared[[places[name] for name in small.design.names]] = True
        df, norm = extra(large, np.flatnonzero(shared), np.flatnonzero(~shared))
        whole = math.hypot(norm, large.solution.residual_norm[0])
        if df == large.rank - small.rank and agree(small, whole):
            return norm
    return gain_by_rows(small, large, pair, max(small.condition, large.condition))


def _response(block: FitBlock) -> Array:
    return np.ravel(numbers(block.frame.values[0]))


def gain_by_rows(
    small: Model, large: Model, pair: str, condition: float, response: RowTask = _response
) -> float | None:
    """The distance between the fits' residuals, under the larger's weights; None if not nested."""
    if small.rows is None or large.rows is None:
        raise LinealError(
            f"{pair} do not share their columns and data, and without its rows a saved fit cannot "
            "show that they are nested all the same. "
            f"Fit it again with `lineal.{small.spec.function}`."
        )
    by_row, bread = partial(_by_row, response), unscaled(large)
    coef = bread.coefficients(bread.coordinates(large.fold(_noise_products, np.add)))
    outside = large.map(partial(by_row, multiplier(large.design, -coef)), width=7)

    estimate, bread = small.estimate, unscaled(small)
    size = len(bread.coordinates(estimate.centred_coef))
    direction = bread.coefficients(np.random.default_rng(0).standard_normal((size, 1)))
    inside = small.map(partial(by_row, multiplier(small.design, direction)), width=7)

    unit = float(np.nan_to_num(estimate.scale[0]) or estimate.norms[-1] or 1)
    sums = np.zeros(5)
    for first, second in _in_step(inside, outside):
        (y, w, r, offset, column, *_), (y2, w2, r2, offset2, fitted, root, noise) = first, second
        if not np.allclose(y, y2, _SAME, 0):
            raise LinealError(
                f"{pair} are fitted to different data: the values of "
                f"{quoted(small.design.response_names[0])} differ, or their order does."
            )
        if not np.allclose(w, w2, _SAME, 0):
            raise _different_weights(pair)
        noise, column = noise + root * fitted, root * column
        change, shift, offset = np.array([r - r2, offset - offset2, offset]) / unit * root
        sums += change @ change, noise @ column, noise @ shift, shift @ shift, offset @ offset
    gain, along_column, along_shift, shift_size, offset_size = sums.tolist()
    # Rounding leaves differences between offsets that are meant to be equal.
    shift_size = math.sqrt(shift_size) + math.sqrt(offset_size) * _SAME / _INSIDE
    angle = max(
        abs(along_column) / math.sqrt(small.rank or 1), abs(along_shift) / (shift_size or 1)
    )
    if angle > _INSIDE and angle > 1e-14 * condition:
        return None
    return unit * math.sqrt(gain)


def _noise(block: FitBlock) -> Array:
    """The same number for a row in every pass, with no pattern that a column could follow."""
    places = positions(block) + 1000.0
    return np.asarray(np.sin(places * np.sqrt(places) * 977))


def _noise_products(block: FitBlock) -> Array:
    return cross(block, (_noise(block) * block.root_weights)[None])


def _by_row(response: RowTask, combination: Multiplier, block: FitBlock) -> Array:
    """The response, prior weights, residuals, offset, a combination of the columns, the roots of
    the working weights, and noise. Rows of weight zero are left out.
    """
    frame, values = block.frame, np.empty((7, len(block)))
    values[0], values[1] = response(block), 1 if frame.weights is None else frame.weights
    values[2], values[3] = block.residuals[0], 0 if frame.offset is None else frame.offset
    values[4], values[5], values[6] = block.times(combination)[0], block.root_weights, _noise(block)
    return observed(block, values)


def _in_step(first: Iterator[Array], second: Iterator[Array]) -> Iterator[tuple[Array, Array]]:
    """Two passes over equally many rows, cut so that their blocks match."""
    b = np.empty((0, 0))
    for a in first:
        while a.shape[1]:
            if not b.shape[1]:
                b = next(second)
            count = min(a.shape[1], b.shape[1])
            yield a[:, :count], b[:, :count]
            a, b = a[:, count:], b[:, count:]
    for _ in second:  # a pass checks at its end that the data has not changed
        pass
