"""Formula functions that make a factor, reorder one, or turn one into numbers."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, labelled
from lineal.design.functions.base import Function, Stream, stream
from lineal.design.functions.statistics import finite_moments
from lineal.design.levels import as_declared, in_order, join_labels, level_names
from lineal.design.values import (
    UnsuitableError,
    categories,
    flag,
    is_text,
    numbers,
    parsed_numbers,
    strings,
    vector,
    whole_number,
)
from lineal.errors import listed, quoted

MAX_LEVELS = 500_000

State = dict[str, Any]


def fixed_strings(value: Any, argument: str) -> list[str]:
    if isinstance(value, Stream):
        raise UnsuitableError(f'`{argument}` must be fixed, such as c("a", "b"), not a column.')
    return strings(value)


def few_enough(levels: int) -> None:
    if levels > MAX_LEVELS:
        raise UnsuitableError(f"This has more than {MAX_LEVELS:,} levels, which is the limit.")


def all_levels(x: Stream, drop_unused: bool = False) -> State:
    """A column's levels over all its rows, and their names."""
    kind = categories(x.sample).kind

    def labels(column: Column) -> tuple[str, ...]:
        factor = categories(column)
        return (
            factor if kind == "declared" and not drop_unused else factor.without_unused()
        ).labels

    def join(earlier: tuple[str, ...], later: tuple[str, ...]) -> tuple[str, ...]:
        few_enough(len(earlier))
        return join_labels(earlier, later)

    found = x.fold(labels, join)
    if kind == "declared":
        found = as_declared(found, categories(x.sample).labels)
    levels = in_order(found, "text" if kind == "logical" else kind)
    return {"levels": list(levels), "names": list(level_names(levels, kind))}


def recoded(state: State, x: Column, ordered: bool = False) -> Factor:
    """`x` with the learned levels. Another value is NA if the user listed them, else an error."""
    factor = categories(x)
    codes = factor.codes_of_known(tuple(state["levels"]))
    if "listed" not in state and (new := (codes < 0) & (factor.codes >= 0)).any():
        label = factor.labels[factor.codes[new][0]]
        raise UnsuitableError(
            f"The level {quoted(label)} is new. The known levels are {listed(state['levels'])}."
        )
    return labelled(codes, state["names"], "declared", ordered)


def _learn_factor(x: Any, levels: Any = None, labels: Any = None, ordered: Any = None) -> State:
    state: State = {"ordered": None if ordered is None else flag(ordered, "ordered")}
    if levels is not None:
        chosen = fixed_strings(levels, "levels")
        if len(set(chosen)) < len(chosen):
            raise UnsuitableError("`levels` names a level twice.")
        state |= {"levels": chosen, "names": chosen, "listed": True}
    elif labels is not None or state["ordered"]:
        state |= all_levels(stream(x), drop_unused=True)
    if labels is not None:
        names, count = fixed_strings(labels, "labels"), len(state["levels"])
        if len(names) not in (1, count):
            raise UnsuitableError(f"There are {len(names)} labels for {count} levels.")
        state["names"] = (
            names if len(names) == count else [f"{names[0]}{i + 1}" for i in range(count)]
        )
    return state


def _factor(state: State, x: Column) -> Factor:
    factor = categories(x)
    ordered = factor.ordered if state["ordered"] is None else state["ordered"]
    if "levels" in state:
        return recoded(state, factor, ordered)
    kind = "collated" if factor.kind in ("text", "logical") else factor.kind
    return replace(factor, kind=kind, ordered=ordered)


def _learn_relevel(x: Any, ref: Any) -> State:
    state = all_levels(stream(x))
    if is_text(ref) or isinstance(ref, Stream):
        chosen = "".join(fixed_strings(ref, "ref"))
        if chosen not in state["names"]:
            raise UnsuitableError(
                f"{quoted(chosen)} is not a level. The levels are {listed(state['names'])}."
            )
        first = state["names"].index(chosen)
    else:
        first = whole_number(ref, "ref", most=len(state["names"])) - 1
    return {
        key: [items[first], *items[:first], *items[first + 1 :]] for key, items in state.items()
    }


def _learn_interaction(x: Any, more: list[Any], drop: Any = False, sep: Any = None) -> State:
    flag(drop, "drop")  # a fit drops unused levels in any case
    parts = [all_levels(stream(value)) for value in [x, *more]]
    few_enough(math.prod(len(part["levels"]) for part in parts))
    joint = "." if sep is None else "".join(fixed_strings(sep, "sep"))
    cells = itertools.product(*(part["names"] for part in reversed(parts)))
    return {"parts": parts, "names": [joint.join(reversed(cell)) for cell in cells]}


def _interaction(state: State, x: Column, more: list[Column]) -> Factor:
    codes, missing, stride = np.zeros(1, dtype=int), np.zeros(1, dtype=bool), 1
    for part, value in zip(state["parts"], [x, *more], strict=True):
        own = recoded(part, value).codes.astype(int)
        codes, missing, stride = (
            codes + stride * own,
            missing | (own < 0),
            stride * len(part["levels"]),
        )
    return labelled(np.where(missing, -1, codes), state["names"], "declared", False)


def _learn_cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
    dig_lab: Any = 3,
    ordered_result: Any = False,
) -> State:
    edges = np.array([np.nan]) if isinstance(breaks, Stream) else np.sort(vector(breaks))
    if len(edges) == 1:
        edges = _equal_intervals(stream(x), whole_number(breaks, "breaks", least=2))
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise UnsuitableError("`breaks` must be two or more different numbers.")
    state: State = {
        "breaks": edges.tolist(),
        "right": flag(right, "right"),
        "closed": flag(include_lowest, "include.lowest"),
        "ordered": flag(ordered_result, "ordered_result"),
    }
    if labels is None:
        return state | {"names": _interval_names(state, whole_number(dig_lab, "dig.lab", most=17))}
    names = fixed_strings(labels, "labels")
    if names != ["FALSE"] and len(names) != len(edges) - 1:
        raise UnsuitableError(f"There are {len(names)} labels for {len(edges) - 1} intervals.")
    return state | {"names": None if names == ["FALSE"] else names}


def _equal_intervals(x: Stream, count: int) -> Any:
    """Equal intervals over the range, the outer two widened by a thousandth of it."""
    found = finite_moments(x)
    margin = (found.high - found.low or abs(found.low) or 1) / 1000
    if found.low == found.high:
        return np.linspace(found.low - margin, found.high + margin, count + 1)
    edges = np.linspace(found.low, found.high, count + 1)
    edges[[0, -1]] += (-margin, margin)
    return edges


def _interval_names(state: State, least_digits: int) -> list[str]:
    for digits in range(least_digits, 18):
        ends = [f"{edge + 0:.{digits}g}".replace("inf", "Inf") for edge in state["breaks"]]
        if len(set(ends)) == len(ends):
            break
    ends = [" Inf" if end == "Inf" else end for end in ends]
    opening, closing = "(]" if state["right"] else "[)"
    names = [f"{opening}{a},{b}{closing}" for a, b in itertools.pairwise(ends)]
    if state["closed"]:
        outer = 0 if state["right"] else -1
        names[outer] = f"[{names[outer][1:-1]}]"
    return names


def _cut(state: State, x: Column) -> Column:
    values, edges = vector(x), state["breaks"]
    last = len(edges) - 2
    codes = np.searchsorted(edges, values, "left" if state["right"] else "right") - 1
    if state["closed"]:
        codes[values == edges[0 if state["right"] else -1]] = 0 if state["right"] else last
    codes[codes > last] = -1
    if state["names"] is None:
        return np.where(codes < 0, np.nan, codes + 1)
    return labelled(codes, state["names"], "declared", state["ordered"])


def _learn_as_numeric(x: Any) -> State:
    sample = stream(x).sample
    counts_levels = isinstance(sample, Factor) and sample.kind not in ("text", "logical")
    return all_levels(stream(x)) if counts_levels else {}


def _as_numeric(state: State, x: Column) -> Any:
    """A factor's level numbers, from 1; text is read as numbers."""
    if state:
        codes = recoded(state, x).codes
        return np.where(codes < 0, np.nan, codes + 1.0)
    if isinstance(x, Factor) and is_text(x):
        return parsed_numbers(x)
    return vector(x) if isinstance(x, Matrix) else numbers(x)


def _as_character(x: Column) -> Factor:
    factor = categories(x)
    return Factor(factor.codes, level_names(factor.labels, factor.kind), "text")


_of_levels = partial(Function, learns_levels=True)
_FACTOR = _of_levels("x levels labels ordered", _factor, _learn_factor)

FUNCTIONS = {
    "factor": _FACTOR,
    "as.factor": replace(_FACTOR, parameters="x"),
    # Its other arguments are read when the factor is coded; see `written_contrast`.
    "C": _of_levels("x contr how.many base", _factor, lambda x, **_: _learn_factor(x)),
    "ordered": _of_levels("x levels labels", _factor, partial(_learn_factor, ordered=True)),
    "relevel": _of_levels("x ref", recoded, _learn_relevel, required=2),
    "interaction": _of_levels("x ... drop sep", _interaction, _learn_interaction),
    "cut": Function(
        "x breaks labels include.lowest right dig.lab ordered_result", _cut, _learn_cut, required=2
    ),
    "as.numeric": _of_levels("x", _as_numeric, _learn_as_numeric),
    "as.integer": _of_levels(
        "x", lambda state, x: np.trunc(_as_numeric(state, x)), _learn_as_numeric
    ),
    "as.character": Function("x", _as_character),
}
