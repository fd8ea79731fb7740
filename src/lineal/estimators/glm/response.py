"""A glm's response as numbers, and the checks that its family can have them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Factor, Matrix
from lineal.design.frame import Frame
from lineal.design.levels import in_order, join_labels, level_names
from lineal.design.values import numbers
from lineal.errors import DataError, FormulaError, listed, quoted, warn
from lineal.estimators.glm.families import Family, is_whole
from lineal.formula.tree import Node


@dataclass(frozen=True)
class Outcomes:
    """The levels of a binomial response that is a factor. The first is failure."""

    labels: tuple[str, ...]
    names: tuple[str, ...]  # as they are printed


def response_values(frame: Frame, outcomes: Outcomes | None) -> Array:
    """For the binomial family, the share of successes."""
    value = frame.values[0]
    if isinstance(value, Factor) and outcomes is not None:
        return np.asarray(value.codes_among(outcomes.labels[:1]) < 0, dtype=float)
    if isinstance(value, Matrix) and len(value.values) == 2:
        trials = value.values.sum(axis=0, dtype=float)
        return np.asarray(value.values[0] / np.where(trials > 0, trials, 1))
    return np.asarray(numbers(value), dtype=float).reshape(-1)


def with_numbers(outcomes: Outcomes | None, frame: Frame) -> Frame:
    return replace(frame, values=frame.values | {0: response_values(frame, outcomes)})


def find_outcomes(name: str, sample: Frame, used: tuple[str, ...]) -> Outcomes | None:
    """From the labels in the complete rows; None if the response is not a factor."""
    factor = sample.values[0]
    if not isinstance(factor, Factor) or factor.kind == "logical":
        return None
    labels = in_order(
        tuple(filter(set(used).__contains__, join_labels(factor.labels, used))), factor.kind
    )
    names = level_names(labels, factor.kind)
    if len(labels) == 1:
        raise DataError(
            f"The response {quoted(name)} is {quoted(names[0])} in every row used, so there is "
            "nothing to tell apart.",
            name,
            value=labels[0],
        )
    if len(labels) > 2:
        warn(
            f"The response {quoted(name)} has {len(labels):,} levels. {quoted(names[0])} counts as "
            f"failure, and {listed(names[1:], 5)} as success. To choose, write it as a comparison, "
            f'such as `I({name} == "{names[-1]}")`.'
        )
    return Outcomes(labels, names)


def require_one_column(family: Family, node: Node, sample: Frame) -> None:
    value = sample.values[0]
    if isinstance(value, Matrix) and len(value.values) > 1 + family.is_binomial:
        raise FormulaError(
            "A glm has one response. Only the binomial family takes two columns, as "
            "`cbind(successes, failures)`.",
            node.span,
        )


def check_response(family: Family, name: str, frame: Frame) -> bool:
    """Raise at the first value that the family cannot have; tell if all counts are whole."""
    value = frame.values[0]
    if isinstance(value, Factor) or not len(frame):
        return True
    values, (low, high) = np.atleast_2d(numbers(value)), family.bounds
    if len(values) == 2:
        high = np.inf
    least, most = values.min(), values.max()
    if least < low or most > high or (least == low and not family.discrete):
        bad = (values < low) | (values > high) | ((values == low) & (not family.discrete))
        if frame.weights is not None and len(values) == 1:
            bad &= frame.weights > 0
        if bad.any():
            row = int(bad.any(axis=0).argmax())
            raise _out_of_range(family, name, frame, row, float(values[bad[:, row].argmax(), row]))
    if family.saturated is None or not family.discrete or family.theta:
        return True
    if family.is_binomial and len(values) == 1 and frame.weights is not None:
        return bool((np.abs(np.rint(counts := values * frame.weights) - counts) < 1e-3).all())
    return values.dtype.kind != "f" or bool(
        (np.rint(values) == values).all() or is_whole(values).all()
    )


def _out_of_range(family: Family, name: str, frame: Frame, row: int, value: float) -> DataError:
    where, label = frame.locate(row)
    if family.is_binomial and not isinstance(frame.values[0], Matrix):
        rule = "from 0 to 1"
        advice = (
            f"For two codes, write `factor({name})`; for counts, `cbind(successes, failures)`; "
            "for a percentage, divide by 100."
        )
    else:
        rule = "of 0 or more" if family.discrete else "above 0"
        advice = "Correct it, or leave such rows out with `subset`."
    return DataError(
        f"The {family.name} family needs a response {rule}, but {quoted(name)} is {value:g} in "
        f"{where}. {advice}",
        name,
        label,
        value,
    )
