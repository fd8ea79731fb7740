"""Which rows a fit uses: counting those left out, and naming the first that cannot be used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Factor, Matrix, is_missing, logical
from lineal.design.frame import Frame, Recipe, Variable, has_missing
from lineal.design.training import columns_read
from lineal.errors import DataError, quoted, warn
from lineal.formula.tree import Literal, Name, Node

_BASE = 0x9E3779B97F4A7C15


@dataclass(slots=True)
class Tally:
    """The account of a source's rows."""

    read: int = 0
    complete: int = 0  # in the subset, with no missing value
    missing: int = 0
    zero_weight: int = 0  # among the complete
    log_weights: float = 0.0  # summed over positive weights
    #: A hash of the positions of the rows left out; equal for fits on the same rows.
    left_out: int = 0
    missing_in: dict[str, int] = field(default_factory=dict)
    #: Expressions that were NaN although their inputs were not, with the first such row.
    undefined: dict[str, str] = field(default_factory=dict)
    #: The weight that every row has; 0 if they differ, and None if no row has one.
    common_weight: float | None = None

    @property
    def n(self) -> int:
        """The number of observations, as R counts them."""
        return self.complete - self.zero_weight

    def __add__(self, later: Tally) -> Tally:
        weights = {self.common_weight, later.common_weight} - {None}
        return Tally(
            self.read + later.read,
            self.complete + later.complete,
            self.missing + later.missing,
            self.zero_weight + later.zero_weight,
            self.log_weights + later.log_weights,
            (self.left_out + later.left_out * pow(_BASE, self.read, 2**64)) % 2**64,
            dict(Counter(self.missing_in) + Counter(later.missing_in)),
            later.undefined | self.undefined,
            0.0 if len(weights) > 1 else next(iter(weights), None),
        )


def screen(frame: Frame, recipe: Recipe, fail: bool) -> tuple[Frame, Tally]:
    """The frame's complete rows, and their account."""
    missing, tally = account(frame, recipe, fail)
    return frame if missing is None else frame.take(np.flatnonzero(~missing)), tally


def account(
    frame: Frame, recipe: Recipe, fail: bool, only: Collection[str] | None = None
) -> tuple[Array | None, Tally]:
    """Which rows lack a value, and the tally. Variables not in `only` are taken to be complete."""
    tally = Tally(len(frame.block))
    look = only is None or only or frame.undecided is not None or frame.unclustered
    missing = _find_missing(frame, recipe, fail, tally, only) if look else None
    tally.missing = 0 if missing is None else int(np.count_nonzero(missing))
    tally.complete, unused = len(frame) - tally.missing, missing
    if frame.weights is not None:
        weights = frame.weights if missing is None else frame.weights[~missing]
        if len(weights):
            same = weights[0] == weights[-1] and (weights == weights[0]).all()
            tally.common_weight = float(weights[0]) if same else 0.0
        if weights.min(initial=1) <= 0:
            stated = frame.weights if missing is None else np.where(missing, 0, frame.weights)
            _refuse_first(frame, recipe.weights, stated, stated < 0, "Weights cannot be negative")
            weights, unused = weights[weights != 0], stated == 0
            tally.zero_weight = tally.complete - len(weights)
        tally.log_weights = float(np.log(weights).sum())
    if frame.rows is not None:
        in_frame, unused = unused, np.ones(len(frame.block), dtype=bool)
        unused[frame.rows] = False if in_frame is None else in_frame
    if unused is not None:
        tally.left_out = _hash_rows(np.flatnonzero(unused), len(unused))
    return missing, tally


def _hash_rows(rows: Array, count: int) -> int:
    """The sum of _BASE ** row. A later block's is shifted when tallies add, so that a block need
    not know where it stands, which on a cluster would take a pass of its own.
    """
    low = np.full(1024, _BASE, dtype=np.uint64).cumprod()
    high = np.full(count // 1024 + 1, low[-1]).cumprod()
    return int(low[rows & 1023] @ high[rows >> 10])


def _named_values(frame: Frame, recipe: Recipe) -> list[tuple[Node, Variable]]:
    values = [(recipe.terms.variables[v], value) for v, value in frame.values.items()]
    for node, value in ((recipe.weights, frame.weights), (recipe.offset, frame.offset)):
        if node is not None and value is not None:
            values.append((node, value))
    return values


def _name(node: Node) -> str:
    """An expression, or an argument that was an array, as the user knows it."""
    return node.name.strip("()") if isinstance(node, Name) else node.text


def incomplete_variables(sample: Frame, recipe: Recipe) -> frozenset[str]:
    return frozenset(
        _name(node) for node, value in _named_values(sample, recipe) if has_missing(value)
    )


def _find_missing(
    frame: Frame, recipe: Recipe, fail: bool, tally: Tally, only: Collection[str] | None
) -> Array | None:
    missing, values = None, _named_values(frame, recipe)
    values = [(node, value) for node, value in values if only is None or _name(node) in only]
    if recipe.subset is not None and frame.undecided is not None:
        values.append((recipe.subset, logical(frame.undecided, frame.undecided)))
    values += [(node, logical(gaps, gaps)) for node, gaps in frame.unclustered]
    for node, value in values:
        absent, name = is_missing(value), _name(node)
        if not (count := int(np.count_nonzero(absent))):
            continue
        missing = absent if missing is None else missing | absent
        tally.missing_in[name] = count
        if fail:
            where, label = frame.locate(int(absent.argmax()))
            message = f'{quoted(name)} is missing in {where}, and `na_action` is "fail".'
            raise DataError(message, name, label)
        on_purpose = any(isinstance(part, Literal) and part.value is None for part in node.walk())
        if not (isinstance(node, Name) or isinstance(value, Factor) or on_purpose):
            for column in columns_read([node], recipe.scope):
                absent = absent & ~is_missing(frame.kept(frame.block.columns[column]))
            if absent.any():
                tally.undefined[name] = frame.locate(int(absent.argmax()))[0]
    return missing


def refuse_infinite(frame: Frame, recipe: Recipe) -> None:
    """Raise if a variable of the model is infinite in this complete frame."""
    terms = recipe.terms
    unused = {
        terms.variables[v]
        for v in frame.values
        if v and v not in (*terms.predictors, *terms.offsets)
    }
    for node, value in _named_values(frame, recipe):
        if not isinstance(value, Factor) and node not in unused:
            for values in value.values if isinstance(value, Matrix) else [value]:
                _refuse_first(frame, node, values, np.isinf(values), "A fit needs finite values")


def _refuse_first(frame: Frame, node: Node | None, values: Array, bad: Array, rule: str) -> None:
    if node is not None and bad.any():
        row = int(bad.argmax())
        (where, label), name, value = frame.locate(row), _name(node), float(values[row])
        raise DataError(
            f"{rule}, but {quoted(name)} is {f'{value:g}'.replace('inf', 'Inf')} in {where}. "
            "Correct it, or leave such rows out with `subset`.",
            name,
            label,
            value,
        )


def check_tally(tally: Tally) -> None:
    """Raise if no row is left, and warn of rows lost to an undefined value."""
    if not tally.n:
        worst = max(tally.missing_in, key=tally.missing_in.__getitem__, default=None)
        if not tally.read:
            cause = "the data has none"
        elif tally.complete:
            cause = "every weight is zero"
        elif worst is None:
            cause = "`subset` keeps none"
        elif tally.missing_in[worst] == tally.missing:
            cause = f"{quoted(worst)} is missing in every row, from the first on"
        else:
            cause = (
                f"each has a missing value; {quoted(worst)} has the most, "
                f"{tally.missing_in[worst]:,} of {tally.missing:,}"
            )
        raise DataError(f"There are no rows to fit: {cause}.", worst)
    for name, where in tally.undefined.items():
        warn(f"{quoted(name)} is not a number in some rows, first in {where}. They are left out.")
