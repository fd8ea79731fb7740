"""The reference grid: the values of the predictors at which marginal means are taken.

As in emmeans, its axes are the data's columns, not the formula's expressions. A factor takes each
level, a number with two values takes both, and any other number takes its mean; so `log(x)` is
evaluated at log(mean(x)). A factor such as `cut(x, 3)` is an axis by itself.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.data.columns import SECONDS_PER_DAY, Column, Factor, Matrix, Time, label_text, take
from lineal.data.from_python import from_python
from lineal.design.training import row_names
from lineal.design.values import numbers
from lineal.errors import LinealError, listed, quoted, suggestion
from lineal.estimators.model import Model
from lineal.formula.parser import parse_expression
from lineal.formula.tree import Call, Name
from lineal.inference.effects.typical_values import known_means, survey
from lineal.inference.factor_calls import as_levels, makes_factor
from lineal.spelling import name_text, number_text


@dataclass(frozen=True, eq=False)
class Axis:
    """One predictor's `values`: of the model's `variable` itself, or else of the data's `name`."""

    name: str
    labels: tuple[str, ...]
    values: Column
    variable: int | None = None


@dataclass(frozen=True, eq=False)
class ReferenceGrid:
    axes: tuple[Axis, ...]
    needs: Mapping[int, tuple[int, ...]]  # for each variable and formula offset, its axes
    spellings: Mapping[str, int]
    offset: float  # the mean of the `offset` argument

    def find(self, name: str) -> int:
        return self.spellings[spelled(name, self.spellings)]


def reference_grid(model: Model, asked: Sequence[str], at: Mapping[str, Any]) -> ReferenceGrid:
    """The grid with axes for `asked`, which may name columns or the formula's factors."""
    terms, scope = model.design.terms, model.recipe.scope
    reads = {
        v: tuple(dict.fromkeys(row_names(terms.variables[v], scope)))
        for v in (*terms.predictors, *terms.offsets)
    }
    known = [name for names in reads.values() for name in names]
    known += [terms.variables[v].text for v in model.design.codings]
    named = {spelled(name, known) for name in (*asked, *at)}
    own = [v for v in model.design.codings if _is_axis(model, v, reads, named)]
    axes = [factor_axis(model, v, reads[v]) for v in own]
    spellings: dict[str, int] = {}
    needs: dict[int, tuple[int, ...]] = {}
    for a, v in enumerate(own):
        spellings[terms.variables[v].text], needs[v] = a, (a,)
        if len(reads[v]) == 1:
            spellings.setdefault(reads[v][0], a)
    columns = list({name: None for v, names in reads.items() if v not in own for name in names})
    spellings |= {name: len(axes) + j for j, name in enumerate(columns)}
    for v, names in reads.items():
        if v not in own:
            needs[v] = tuple(spellings[name] for name in names)
            if len(names) == 1 and v in model.design.codings:
                spellings[terms.variables[v].text] = needs[v][0]
    chosen = {spellings[spelled(name, spellings)]: value for name, value in at.items()}
    leveled = (node for v in reads for node in as_levels(terms.variables[v]))
    discrete = {name for node in leveled for name in row_names(node, model.recipe.scope)}
    fixed = {name: chosen[spellings[name]] for name in columns if spellings[name] in chosen}
    offset, of_columns = column_axes(model, columns, discrete, fixed)
    axes = [only_levels(axis, chosen[a]) if a in chosen else axis for a, axis in enumerate(axes)]
    return ReferenceGrid((*axes, *of_columns), needs, spellings, offset)


def spelled(name: str, known: Iterable[str]) -> str:
    if name in known:
        return name
    with suppress(LinealError):
        node = parse_expression(str(name))
        if (text := node.name if isinstance(node, Name) else node.text) in known:
            return text
    advice = suggestion(name, known) or "It has none."
    raise LinealError(f"{quoted(name)} is not a predictor in this model. {advice}")


def _is_axis(model: Model, v: int, reads: Mapping[int, tuple[str, ...]], named: set[str]) -> bool:
    """Whether a factor's levels can be set directly, and not through the columns it is made of."""
    node = model.design.terms.variables[v]
    shared = any(set(reads[v]) & set(names) for u, names in reads.items() if u != v)
    if isinstance(node, Name) or (makes_factor(node) and len(reads[v]) == 1):
        return not shared
    if node.text in named:
        return True
    is_cut = isinstance(node, Call) and node.function == "cut"
    return is_cut and (shared or named.isdisjoint(reads[v]))


def factor_axis(model: Model, v: int, reads: tuple[str, ...]) -> Axis:
    node, coding = model.design.terms.variables[v], model.design.codings[v]
    plain = isinstance(node, Name) or (makes_factor(node) and len(reads) == 1)
    levels = Factor(np.arange(len(coding.levels)), coding.levels, "declared")
    return Axis(reads[0] if plain else node.text, coding.names, levels, v)


def only_levels(axis: Axis, wanted: Any) -> Axis:
    """A factor's axis, cut to the levels in `at`."""
    assert isinstance(axis.values, Factor)
    place = {axis.values.labels[code]: i for i, code in enumerate(axis.values.codes.tolist())}
    place |= {label: i for i, label in enumerate(axis.labels)}
    labels = [label_text(level) for level in _several(axis.name, wanted)]
    if unknown := [label for label in labels if label not in place]:
        raise LinealError(
            f"{quoted(axis.name)} has no level {quoted(unknown[0])}. "
            f"Its levels are {listed(axis.labels)}."
        )
    rows = list(dict.fromkeys(place[label] for label in labels))
    names = tuple(axis.labels[i] for i in rows)
    return Axis(axis.name, names, take(axis.values, np.array(rows)), axis.variable)


def _several(name: str, given: Any) -> list[Any]:
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not values:
        raise LinealError(f"No value is given for {quoted(name)}.")
    return values


def column_axes(
    model: Model, columns: list[str], discrete: set[str], at: Mapping[str, Any]
) -> tuple[float, list[Axis]]:
    """The mean of the `offset` argument, and an axis for each column."""
    given = {name: from_python(_several(name, value), name) for name, value in at.items()}
    values: dict[str, Column]
    values = {name: value for name, value in given.items() if not isinstance(value, Factor)}
    values |= known_means(model, [name for name in columns if name not in {*at, *discrete}])
    unknown, offset = [name for name in columns if name not in values], 0.0
    if unknown or model.recipe.offset is not None:
        if model.rows is None and unknown:
            raise LinealError(
                f"A saved fit does not hold the values of {listed(unknown)}. Give them in `at`."
            )
        surveyed, offset = survey(model, unknown, discrete)
        values |= surveyed
    axes = []
    for name in columns:
        axis = _column_axis(model, name, values[name])
        if isinstance(given.get(name), Factor):
            if not isinstance(axis.values, Factor):
                raise LinealError(f"The values given for {quoted(name)} must be numbers.")
            axis = only_levels(axis, at[name])
        axes.append(axis)
    return offset, axes


def _column_axis(model: Model, name: str, values: Column) -> Axis:
    if isinstance(values, Factor):
        return Axis(name, tuple(values.labels[code] for code in values.codes), values)
    if isinstance(values, Matrix):
        return Axis(name, ("mean",), values)
    in_days = model.recipe.scope.state.get(name_text(name), {}).get("in_days")
    if isinstance(values, Time):
        values = Time(values.seconds, values.clock, bool(in_days))
    found = numbers(values)
    if not np.isfinite(found).all():
        raise LinealError(f"{quoted(name)} needs finite values.")
    if in_days is None:
        return Axis(name, tuple(map(number_text, found.tolist())), found)
    seconds = found * SECONDS_PER_DAY if in_days else found
    moments = np.datetime_as_string(seconds.astype("datetime64[s]")).tolist()
    labels = tuple(label_text(moment.replace("T", " ")) for moment in moments)
    return Axis(name, labels, Time(seconds, seconds, in_days))


def given_axis(model: Model, name: str, given: Any) -> Axis:
    """An axis of these numbers, or dates, for a column."""
    values = from_python(_several(name, given), name)
    if isinstance(values, Factor):
        raise LinealError(f"The values given for {quoted(name)} must be numbers.")
    return _column_axis(model, name, values)
