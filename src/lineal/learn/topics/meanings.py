"""A coefficient in words.

A column is a product with one part from each variable of its term. A number contributes a slope,
a factor under contrasts a comparison, and a factor with a column for every level a group to stay
within. Variables that the term interacts with elsewhere are held where their columns are zero.
"""

from __future__ import annotations

import math

import numpy as np

from lineal.design.design import Coding, Design
from lineal.design.functions.indicators import is_indicator
from lineal.errors import joined
from lineal.formula.tree import Call, Literal, Node
from lineal.learn.blocks import code
from lineal.learn.maths import number
from lineal.learn.worksheet import Worksheet

_BASES = {"log": math.e, "log2": 2.0, "log10": 10.0}
_TRENDS = ("straight trend", "bend", "cubic trend")


def meaning(sheet: Worksheet, j: int) -> str:
    if not sheet.model.solution.kept[j]:
        return f"{sheet.name(j)} has no coefficient: {_aliased(sheet, j)}."
    design, b = sheet.model.design, float(sheet.coef[j])
    return f"{sheet.name(j)} = {number(b)} is {described(design, j)}.{_without_logs(design, j, b)}"


def _logged(node: Node) -> tuple[str, float] | None:
    """What a variable is the logarithm of, and the natural logarithm of the base."""
    if not (isinstance(node, Call) and node.arguments and node.arguments[0][0] in (None, "x")):
        return None
    inner, *rest = node.children
    base = _BASES.get(node.function.removeprefix("np."))
    if base and rest:
        given = rest[0].value if isinstance(rest[0], Literal) else None
        base = given if isinstance(given, float) and given > 1 else None
    return (code(inner.text), math.log(base)) if base else None


def _without_logs(design: Design, j: int, b: float) -> str:
    """A slope or a step on a log scale, as a doubling, a percentage or an elasticity."""
    t = next((t for t, span in enumerate(design.spans) if j in span), None)
    if t is None or len(term := design.terms.terms[t]) > 1 or entangled(design, term):
        return ""
    coding = design.codings.get(term[0])
    if coding and (coding.contrast.baseline is None or not design.contrasted[t]):
        return ""
    x, y = _logged(design.terms.variables[term[0]]), _logged(design.terms.variables[0])
    if x and y:
        power = b * y[1] / x[1]
        return (
            f" The elasticity is {number(power, 3)}: 1% more {x[0]} goes with about "
            f"{number(abs(power), 3)}% {'less' if b < 0 else 'more'} {y[0]}, and doubling {x[0]} "
            f"{multiplies(y[0], power * math.log(2))}."
        )
    if x:
        return f" So doubling {x[0]} changes $ŷ$ by {number(b * math.log(2) / x[1], 3)}."
    return f" That {multiplies(y[0], b * y[1])}." if y else ""


def multiplies(name: str, log: float) -> str:
    if abs(log) > 700:
        return f"multiplies {name} by e to the power {number(log, 3)}"
    percent = f", a {'fall' if log < 0 else 'rise'} of {number(abs(100 * math.expm1(log)), 3)}%"
    digits = 3 if abs(log) > 0.1 else min(12, 2 - math.floor(math.log10(abs(log) or 1)))
    return f"multiplies {name} by {number(math.exp(log), digits)}{percent * (0 < abs(log) < 1)}"


def _aliased(sheet: Worksheet, j: int) -> str:
    solution = sheet.model.solution
    shares = np.abs(solution.dependence[:, np.count_nonzero(~solution.kept[:j])])
    shares *= solution.uncentred_norms[:-1]
    needed = np.flatnonzero(shares > 1e-8 * shares.max())
    if not len(needed):
        return "it is zero in every row"
    names = joined([sheet.name(k) for k in needed[:4]], total=len(needed))
    return f"it can be made from {names}, which therefore take{'s' * (len(needed) == 1)} its share"


def described(design: Design, j: int) -> str:
    if design.intercept and j == 0:
        return "$ŷ$" + _held(design, design.terms.predictors, [])
    t = next(t for t, span in enumerate(design.spans) if j in span)
    term, place = design.terms.terms[t], j - design.spans[t].start
    node = design.terms.variables[term[0]]
    if is_indicator(node) and len(term) == 1 and term[0] not in design.codings:
        factor, times = (each.text for each in node.children[:2])
        if design.names[j].endswith(f":{times}"):
            level = design.names[j][len(factor) + 2 : -len(times) - 1]
            return (
                f"what one more unit of {code(times)} adds to $ŷ$ where {code(factor)} is "
                f"{code(level)}, beyond what other terms give it"
            )
    slopes, comparisons, groups = [], [], []
    for v in term:
        name, shape = code(design.terms.variables[v].text), design.layout.shapes[v]
        if shape is not None:
            place, k = divmod(place, len(shape))
            slopes.append(name if len(shape) == 1 else f"column {k + 1} of {name}")
        elif v in design.contrasted[t]:
            place, k = divmod(place, len(design.codings[v].contrast.names))
            comparisons.append(_comparison(design.codings[v], k, name))
        else:
            place, k = divmod(place, len(design.codings[v].names))
            groups.append(f"{name} is {code(design.codings[v].names[k])}")
    changes = [f"for one more unit of {name}" for name in slopes] + comparisons
    if not changes:
        words = "$ŷ$"
    elif len(changes) == 1:
        words = f"the change in $ŷ$ {changes[0]}"
    else:
        first = f"slope of {slopes[0]}" if slopes else f"step in $ŷ$ ({changes[0]})"
        words = f"how much the {first} changes {', and that in turn '.join(changes[1:])}"
    wider = [other for other in design.terms.terms if not changes or set(term) < set(other)]
    words += _held(design, sorted({v for other in wider for v in other} - set(term)), groups)
    if not changes and design.intercept:
        words += ", less the intercept"
    return words + entangled(design, term)


def _comparison(coding: Coding, k: int, name: str) -> str:
    contrast, levels = coding.contrast, coding.names
    if contrast.baseline is not None:
        return f"as {name} goes from {code(levels[contrast.baseline])} to {code(contrast.names[k])}"
    if contrast.kind == "sum":
        return f"from the average of the levels of {name} to {code(levels[k])}"
    if contrast.kind == "helmert":
        return (
            f"over 1/{k + 2} of the way from the average of the earlier levels of {name} to "
            f"{code(levels[k + 1])}"
        )
    if contrast.kind == "poly":
        trend = _TRENDS[k] if k < len(_TRENDS) else f"trend of degree {k + 1}"
        return f"for one unit of the {trend} across {name}"
    return f"for one unit of contrast {k + 1} of {name}"


def _held(design: Design, variables: tuple[int, ...] | list[int], groups: list[str]) -> str:
    """Where these variables stand when their columns are zero."""
    conditions, averaged = list(groups), []
    for v in variables:
        name, coding = code(design.terms.variables[v].text), design.codings.get(v)
        if coding is None:
            conditions.append(f"{name} is 0")
        elif coding.contrast.baseline is None:
            averaged.append(name)
        elif any(v in factors for factors in design.contrasted):
            conditions.append(f"{name} is {code(coding.names[coding.contrast.baseline])}")
    words = f" where {joined(conditions)}" if conditions else ""
    return words + (f", averaged over the levels of {joined(averaged)}" if averaged else "")


def entangled(design: Design, term: tuple[int, ...]) -> str:
    """A caution if the term's numbers cannot move while the other columns stay put."""
    variables = design.terms.variables
    numeric = [v for v in design.terms.predictors if v not in design.codings]
    for v in set(term).intersection(numeric):
        inputs = {name.name for name in variables[v].names}
        sharing = [u for u in numeric if inputs & {name.name for name in variables[u].names}]
        if len(sharing) > 1 or len(design.layout.shapes[v] or ()) > 1:
            return ". Other columns move with this one, so read them together, with `plot_fit()`"
    return ""
