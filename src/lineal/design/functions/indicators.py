"""`i()`: an indicator for each level but the reference, with the names that fixest gives them.

i(f)             f::b  f::c            a factor, whose references share one baseline level
i(f, g)          f::a:g::v  f::b:g::u  likewise, with a level for each pair
i(f, x, ref=-1)  f::-2:x  f::0:x       a matrix: each indicator times the number x
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from lineal.data.columns import Column, Matrix, labelled
from lineal.design.functions.base import Function, Stream, stream
from lineal.design.functions.factors import State, all_levels, few_enough, fixed_strings, recoded
from lineal.design.values import UnsuitableError, is_text, vector
from lineal.errors import listed, quoted
from lineal.formula.tree import Call, Node

#: Ends the name of the level that stands for all references.
REFERENCE = " (reference)"
_MOST_SLOPES = 2000


def is_indicator(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "i"


def _side(values: Any, name: str, ref: Any, keep: Any, number: str = "") -> State:
    """A factor's levels, their columns' names, and which of them get a column."""
    side = all_levels(stream(values), drop_unused=True)
    levels, kept = side["levels"], [True] * len(side["levels"])
    for argument, given in ((f"ref{number}", ref), (f"keep{number}", keep)):
        if given is None:
            continue
        named = set(fixed_strings(given, argument))
        if named == {"TRUE"} and "TRUE" not in levels:
            named = set(levels[:1])
        among = [not named.isdisjoint(pair) for pair in zip(levels, side["names"], strict=True)]
        if not any(among):
            raise UnsuitableError(
                f"`{argument}` names no level of {quoted(name)}, which has {listed(side['names'])}."
            )
        kept = [old and new == (given is keep) for old, new in zip(kept, among, strict=True)]
    if levels and not any(kept):
        raise UnsuitableError(f"Every level of {quoted(name)} is left out, so there is no column.")
    return side | {"name": name, "kept": kept, "columns": [f"{name}::{x}" for x in side["names"]]}


def _learn(
    spelled: Mapping[str, str],
    x: Any,
    var: Any = None,
    ref: Any = None,
    keep: Any = None,
    ref2: Any = None,
    keep2: Any = None,
) -> State:
    if ref is None and not isinstance(var, Stream):  # `i(year, 2010)`
        var, ref = None, var
    if not isinstance(var, Stream | None):
        raise UnsuitableError("The second argument must be a column, as in `i(f, x, ref = 1)`.")
    first = _side(x, spelled["x"], ref, keep)
    if var is None:
        if ref2 is not None or keep2 is not None:
            raise UnsuitableError("`ref2` and `keep2` are for a second factor, as in `i(f, g)`.")
        return {"sides": [first]}
    name = spelled["var"]
    if is_text(var.sample) or ref2 is not None or keep2 is not None:
        second = _side(var, name, ref2, keep2, "2")
        few_enough(len(first["levels"]) * len(second["levels"]))
        return {"sides": [first, second]}
    if sum(first["kept"]) > _MOST_SLOPES:
        instead = f"factor({spelled['x']}):{name}"
        raise UnsuitableError(
            f"This gives {sum(first['kept']):,} slopes; the limit is {_MOST_SLOPES:,}. "
            f"Write {quoted(instead)}, which can have more."
        )
    columns = [f"{column}:{name}" for column in first["columns"]]
    return {"sides": [first | {"columns": columns}], "times": name}


def _indicators(state: State, x: Column, var: Column | None = None) -> Column:
    sides = state["sides"]
    codes, missing = np.zeros(1, dtype=int), np.zeros(1, dtype=bool)
    for side, values in zip(sides, (x, var), strict=False):
        assert values is not None
        own = recoded(side, values).codes
        codes, missing = codes * len(side["levels"]) + own, missing | (own < 0)
    kept = np.array([all(cell) for cell in itertools.product(*(s["kept"] for s in sides))], bool)
    cells = itertools.product(*(side["columns"] for side in sides))
    names = [":".join(cell) for cell in itertools.compress(cells, kept)]
    if "times" in state:
        assert var is not None
        numbers = np.where(missing, np.nan, vector(var))
        return Matrix((np.flatnonzero(kept)[:, None] == codes) * numbers, tuple(names))
    if not kept.all():
        codes = (np.cumsum(kept) * kept)[np.maximum(codes, 0)]
        names.insert(0, " or ".join(filter(None, map(_references, sides))) + REFERENCE)
    return labelled(np.where(missing, -1, codes), names, "declared", False)


def _references(side: State) -> str:
    names = [name for name, kept in zip(side["names"], side["kept"], strict=True) if not kept]
    return f"{side['name']}::{', '.join(names[:5])}{', ...' * (len(names) > 5)}" * bool(names)


FUNCTIONS = {
    "i": Function("x var ref keep ref2 keep2", _indicators, _learn, learns_levels=True, spells=True)
}
