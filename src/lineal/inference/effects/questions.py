"""From the variables that a user names to what must be averaged: settings of rows, and slopes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lineal.caching import cached_property
from lineal.data.columns import Column, Factor, Matrix, take
from lineal.design.evaluate import Scope
from lineal.design.functions.base import Stream
from lineal.design.functions.indicators import is_indicator
from lineal.design.functions.statistics import moments, quantiles_of
from lineal.design.python_functions import require_by_row
from lineal.design.training import row_names
from lineal.design.values import numbers
from lineal.engine.blocks import FitBlock
from lineal.errors import LinealError, quoted
from lineal.formula.tree import Call, Name, Node
from lineal.inference.effects.population import Population, data_column
from lineal.inference.effects.reference_grid import (
    Axis,
    column_axes,
    factor_axis,
    given_axis,
    only_levels,
    spelled,
)
from lineal.inference.effects.typical_values import is_zero_one, survey
from lineal.inference.factor_calls import makes_factor
from lineal.spelling import name_text, number_text

_MANY_LEVELS = 200  # such a factor is a control, whose effects are shown only on request

Variables = str | Sequence[str] | Mapping[str, Any] | None


@dataclass(frozen=True, eq=False)
class Setting:
    """Every row with one value for some `columns` or model `variables`, or `steps` further on."""

    columns: Mapping[str, Column] = field(default_factory=dict)
    variables: Mapping[int, Column] = field(default_factory=dict)
    steps: Mapping[str, float] = field(default_factory=dict)

    def __or__(self, other: Setting) -> Setting:
        return Setting({**self.columns, **other.columns}, {**self.variables, **other.variables})


OBSERVED = Setting()


class Slope(NamedTuple):
    name: str
    spread: float


class Question(NamedTuple):
    """The average of `quantity`, less any of `baseline`."""

    term: str
    contrast: str
    quantity: Setting | Slope
    baseline: Setting | None = None


def _settings(axis: Axis) -> Iterator[tuple[str, Setting]]:
    for i, label in enumerate(axis.labels):
        value = take(axis.values, slice(i, i + 1))
        if axis.variable is None:
            yield label.removesuffix(" 00:00:00"), Setting({axis.name: value})
        else:
            yield label, Setting(variables={axis.variable: value})


def slope_of(name: str, sample: Column) -> Slope:
    values = numbers(sample)
    values = values[np.isfinite(values)]
    sizes = (np.abs(values - values.mean()).mean(), abs(values[0])) if len(values) else ()
    return Slope(name, float(next((size for size in sizes if size), 1.0)))


class Predictors:
    """The columns that a model's predictions depend on, and the values that each can be given."""

    def __init__(self, population: Population) -> None:
        self.model = model = population.model
        #: What sort of thing a column is goes by the fit's own rows, if it still has them.
        self.home = population if model.rows is None else Population(model)
        terms, scope = model.design.terms, model.recipe.scope
        nodes = [terms.variables[v] for v in terms.predictors]
        require_by_row([*nodes, *model.recipe.offsets], scope, "rows whose values are changed")
        self.reads = {v: row_names(terms.variables[v], scope) for v in terms.predictors}
        in_offsets = (name for node in model.recipe.offsets for name in row_names(node, scope))
        self.in_offsets = [name for name in in_offsets if name != "(offset)"]
        self.users: dict[str, list[int]] = {}
        for v, names in self.reads.items():
            for name in dict.fromkeys(names):
                self.users.setdefault(name, []).append(v)
        self.users |= {name: [] for name in self.in_offsets if name not in self.users}
        #: A change in one of these would move a row to another fixed effect.
        self.absorbed = {x for v in terms.effects for x in row_names(terms.variables[v], scope)}
        self.factors = {terms.variables[v].text: v for v in model.design.codings}

    def chosen(self, variables: Variables) -> dict[str, Any]:
        """Each name, with any values given for it."""
        if not isinstance(variables, Mapping):
            names = [variables] if isinstance(variables, str) else variables
            variables = dict.fromkeys(names or ())
        for name in self.absorbed.intersection(variables):
            raise LinealError(
                f"{quoted(name)} makes fixed effects, which are held fixed. See `fixef()`, or "
                "write it as a factor before the bar."
            )
        return {spelled(name, [*self.users, *self.factors]): x for name, x in variables.items()}

    def axes(self, name: str, given: Any = None) -> list[Axis]:
        """The levels or values to set. There are none for a number that varies freely."""
        design = self.model.design
        if name not in self.users:
            return [self._levels(self.factors[name], given)]
        users, sample = self.users[name], self.home.sample(name)
        if isinstance(sample, Matrix):
            raise LinealError(f"{quoted(name)} is a matrix. Give the model its columns by name.")
        nodes = [design.terms.variables[v] for v in users]
        only_factors = name not in self.in_offsets and all(v in design.codings for v in users)
        makers = [
            call
            for node in nodes
            for call in node.walk()
            if makes_factor(call) or is_indicator(call)
            if name in row_names(call.children[0], self.model.recipe.scope)
        ]
        is_discrete = isinstance(sample, Factor) or bool(makers)
        if only_factors and len(users) == 1 and len(self.reads[users[0]]) == 1:
            is_plain = isinstance(nodes[0], Name) or makes_factor(nodes[0])
            if is_plain or (given is None and not is_discrete):
                axis = self._levels(users[0], given)
                is_cut = isinstance(nodes[0], Call) and nodes[0].function == "cut"
                return [Axis(name if is_cut else axis.name, axis.labels, axis.values, users[0])]
        if is_discrete:
            axis = self._distinct(name, given)
            return [self._from_reference(axis, makers) if given is None else axis]
        if given is not None:
            return [self.values(name, given)]
        if only_factors:
            return [self._levels(v, None) for v in users]
        if name in self._zero_one:
            return [self.values(name, [0, 1])]
        if self.model.rows is None and self._noted(name).get("zero_one"):
            raise _not_saved(f"what tells whether {quoted(name)} is always 0 or 1", name, "0, 1")
        return []

    def _noted(self, name: str) -> Any:
        return self.model.recipe.scope.state.get(name_text(name), {})

    def _levels(self, v: int, given: Any) -> Axis:
        axis = factor_axis(self.model, v, tuple(self.reads[v]))
        return axis if given is None else only_levels(axis, given)

    def _distinct(self, name: str, given: Any) -> Axis:
        """A column's own values, for one that several of the formula's variables are made of."""
        if self.model.rows is not None:
            axis = column_axes(self.model, [name], {name}, {})[1][0]
        elif (v := self.factors.get(name_text(name))) is not None:
            coding = self.model.design.codings[v]
            levels = Factor(np.arange(len(coding.levels)), coding.levels, coding.kind)
            axis = Axis(name, coding.names, levels)
        else:
            raise LinealError(f"A saved fit does not hold the values of {quoted(name)}.")
        if given is None:
            return axis
        return (
            only_levels(axis, given)
            if isinstance(axis.values, Factor)
            else self.values(name, given)
        )

    def _from_reference(self, axis: Axis, makers: Sequence[Node]) -> Axis:
        """With the level that `i(f, ref = ...)` leaves out first."""
        state = self.model.recipe.scope.state
        sides = (state[call.text]["sides"][0] for call in makers if is_indicator(call))
        out = {x for s in sides for x, kept in zip(s["names"], s["kept"], strict=True) if not kept}
        order = np.argsort([label not in out for label in axis.labels], kind="stable")
        return Axis(axis.name, tuple(axis.labels[i] for i in order), take(axis.values, order))

    def values(self, name: str, given: Any) -> Axis:
        return given_axis(self.model, name, given)

    @cached_property
    def _zero_one(self) -> set[str]:
        maybe = [name for name in self.users if is_zero_one(self.home.sample(name))]
        if not maybe or self.model.rows is None:
            noted = {name: self._noted(name) for name in maybe}
            return {x for x in maybe if noted[x].get("zero_one", not noted[x].get("many_valued"))}
        found = survey(self.model, maybe, ())[0]
        return {name for name in maybe if numbers(found[name]).tolist() == [0, 1]}

    def five_numbers(self, name: str) -> Axis:
        """Tukey's: the extremes, the hinges and the median."""
        if self.model.rows is None:
            raise _not_saved(f"the quartiles of {quoted(name)}", name, "1, 2")

        def fold(task: Callable[[Column], Any], merge: Callable[[Any, Any], Any]) -> Any:
            return self.home.fold(
                partial(_on_column, name, self.home.rows.recipe.scope, task), merge
            )

        stream = Stream(self.home.sample(name), fold)
        found = moments(stream)
        hinge = ((found.n + 3) // 2 / 2 - 1) / max(1, found.n - 1)
        inner = quantiles_of(stream, found, [hinge, 0.5, 1 - hinge])
        axis = self.values(name, sorted({found.low, *inner, found.high}))
        short = tuple(f"{x:.7g}" for x in numbers(axis.values).tolist())
        is_clear = isinstance(axis.values, np.ndarray) and len(set(short)) == len(short)
        return replace(axis, labels=short) if is_clear else axis


def _not_saved(what: str, name: str, values: str) -> LinealError:
    return LinealError(
        f"A saved fit does not hold {what}. Give `avg_predictions` or `avg_comparisons` the "
        f"values, as in `{{{name!r}: [{values}]}}`."
    )


def _on_column(name: str, scope: Scope, task: Callable[[Column], Any], block: FitBlock) -> Any:
    return task(numbers(data_column(name, block.frame, scope)))


def effects(
    predictors: Predictors, variables: Variables, slopes: bool
) -> tuple[list[Question], list[str]]:
    """Slopes or steps of numbers, and differences of levels; and the variables passed over."""
    questions, passed_over = [], []
    design, chosen = predictors.model.design, predictors.chosen(variables)
    if variables is None:
        large = {v for v, coding in design.codings.items() if len(coding.levels) >= _MANY_LEVELS}
        for name, users in predictors.users.items():
            if large & set(users) or isinstance(predictors.home.sample(name), Matrix):
                passed_over.append(name)
            elif name not in predictors.absorbed:
                chosen[name] = None
    seen: set[str] = set()
    for name, given in chosen.items():
        is_step = isinstance(given, Real) and not isinstance(given, bool) and not slopes
        axes = [] if is_step else predictors.axes(name, given)
        if is_step and (
            name not in predictors.users or isinstance(predictors.home.sample(name), Factor)
        ):
            raise LinealError(f"{quoted(name)} is a factor, so give levels, and not a step.")
        if not axes and slopes:
            questions.append(Question(name, "dY/dX", slope_of(name, predictors.home.sample(name))))
        elif not axes:
            step = float(given) if is_step else 1.0
            label = "+" * (step >= 0) + number_text(step)
            questions.append(Question(name, label, Setting(steps={name: step}), OBSERVED))
        for axis in (axis for axis in axes if axis.name not in seen):
            seen.add(axis.name)
            (base, baseline), *others = _settings(axis)
            if not others:
                raise LinealError(f"A comparison needs two values of {quoted(axis.name)}.")
            questions += [Question(axis.name, f"{x} - {base}", at, baseline) for x, at in others]
    if not questions:
        advice = "A factor of many levels must be named, and a matrix has none." * bool(passed_over)
        raise LinealError(f"There is no predictor to find the effect of. {advice}".strip())
    return questions, passed_over


def predictions(predictors: Predictors, variables: Variables, most: int) -> list[Question]:
    """One for each combination of the variables' values, the first changing slowest."""
    axes = [
        axis
        for name, given in predictors.chosen(variables).items()
        for axis in predictors.axes(name, given) or [predictors.five_numbers(name)]
    ]
    if not axes:
        return [Question(predictors.model.design.response_names[0], "mean", OBSERVED)]
    if (count := math.prod(len(axis.labels) for axis in axes)) > most:
        raise LinealError(
            f"These variables have {count:,} combinations; the limit for this fit is {most:,}. "
            'Choose some values, as in `{"g": ["a", "b"]}`.'
        )
    cells: Iterable[tuple[tuple[str, ...], Setting]] = [((), OBSERVED)]
    for axis in axes:
        own = list(_settings(axis))
        cells = [((*labels, x), at | more) for labels, at in cells for x, more in own]
    term = ", ".join(axis.name for axis in axes)
    return [Question(term, ", ".join(labels), at) for labels, at in cells]
