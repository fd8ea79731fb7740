"""A model as plain values with no rows and no code, and back. docs/saved-fits.md has the format.

The lists of fields here are the format: a change to them needs a new version and a migration.
Keys that are read with `get` are optional, and older files lack them.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Column, Factor, Matrix, Time, is_missing
from lineal.data.edits import private
from lineal.design.contrasts import Contrast
from lineal.design.design import Coding, Design, contrast_choices
from lineal.design.evaluate import Scope, constant
from lineal.design.frame import Recipe
from lineal.design.layout import lay_out
from lineal.design.training import names_read
from lineal.engine.screening import Tally
from lineal.engine.totals import Pass, Totals
from lineal.errors import LinealError, listed
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.specification import ROW_ARGUMENTS, Specification
from lineal.formula.parser import parse_expression, parse_formula
from lineal.formula.terms import expand
from lineal.formula.tree import Call, Name, Node
from lineal.saving import envelope as saved_file
from lineal.saving.envelope import Json
from lineal.solve.gram import Gram, LargeFactor
from lineal.solve.ladder import Step
from lineal.solve.solution import Solution

_CALL = "formula na_action tol method data_label"
_CONTRAST = "kind names matrix baseline"
_TALLY = "read complete missing zero_weight log_weights common_weight"
_GRAM = "products centre scale responses intercept n slices noise"
_LARGE = "weights sums columns"
_SOLUTION = (
    "coef kept rank centre centred_coef root diagonal triangle dependence norms "
    "residual_norm residual_correlation explained_norm growth digits"
)
_CONSTANTS: dict[str, tuple[type, str]] = {
    "factor": (Factor, "codes labels kind ordered"),
    "time": (Time, "seconds clock in_days kind"),
    "matrix": (Matrix, "values names"),
}


def _fields(value: object, names: str) -> Json:
    return {name: getattr(value, name) for name in names.split()}


def _build(kind: type, stored: Json, names: str, **others: Any) -> Any:
    values = {name: stored[name] for name in names.split()}
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()}, **others)


def save(model: LinearModel, path: str | os.PathLike[str]) -> None:
    recipe, design, gram = model.recipe, model.design, model.gram
    scope = recipe.scope
    saved_file.write(
        path,
        {
            "call": _fields(model.spec, _CALL),
            "terms": {"formula": design.terms.formula.span.source, "dot": design.terms.columns},
            "arguments": {name: _source(getattr(recipe, name)) for name in ROW_ARGUMENTS},
            "columns": scope.columns,
            "constants": _constants(recipe),
            "kinds": scope.kinds,
            "functions": list(scope.functions),
            "state": scope.state,
            "from_rows": sorted(scope.from_rows),
            "shapes": design.layout.shapes,
            "factors": [
                {"variable": v, "contrast": _fields(coding.contrast, _CONTRAST)}
                | _fields(coding, "levels names kind")
                for v, coding in design.codings.items()
            ],
            "names": design.names,
            "rows": _fields(model.tally, _TALLY) | {"left_out": f"{model.tally.left_out:x}"},
            "steps": [step._asdict() for step in model.steps],
            "tolerances": model.tolerances,
            "residual_quantiles": model.residual_quantiles,
            "few_residuals": _few_residuals(model.few_residuals),
            "solution": _fields(model.solution, _SOLUTION),
            "gram": _fields(gram, _GRAM) | {"large": gram.large and _fields(gram.large, _LARGE)},
            "sums": _sums(model),
            "missing_in": model.tally.missing_in,
            "contrasts": sorted(contrast_choices(design.layout, model.spec.contrasts)),
            "positions": _positions(model),
        },
        () if model.rows is None else model.source.paths,
    )


def _positions(model: LinearModel) -> str | None:
    """A `subset` such as "1:20", which the recipe holds as an array."""
    subset = model.spec.subset
    return (
        subset if isinstance(subset, str) and _source(model.recipe.subset) == "`(subset)`" else None
    )


def _source(node: Node | None) -> str | None:
    return None if node is None else node.text if isinstance(node, Name) else node.span.source


def _few_residuals(table: pd.DataFrame | None) -> Json | None:
    """Rows that are named, and not numbered, lose their names: those are data."""
    if table is None:
        return None
    rows = table.index.to_numpy() if table.index.dtype.kind == "i" else np.arange(len(table))
    return {"rows": rows, "values": table.to_numpy()}


def _constants(recipe: Recipe) -> Json:
    """Single values, and the vectors that predictors name. Others may be data, such as IDs."""
    scope = recipe.scope
    nodes = [*(recipe.terms.variables[v] for v in recipe.terms.predictors), *recipe.offsets]
    needed = {name.name for node in nodes for name in names_read(node, scope)}
    needed |= {
        option.name  # knots, breaks and levels, which the learned state shows in any case
        for node in recipe.terms.variables
        for call in node.walk()
        if isinstance(call, Call) and call.text in scope.state and names_read(call, scope)
        for option in call.children[1:]
        if isinstance(option, Name)
    }
    return {
        name: _constant(value)
        for name, value in scope.constants.items()
        if name in needed or is_missing(value).size == 1
    }


def _constant(value: Column) -> Any:
    for name, (kind, fields) in _CONSTANTS.items():
        if isinstance(value, kind):
            return {"type": name} | _fields(value, fields)
    return value


def _sums(model: LinearModel) -> Json | None:
    if (sums := model.own_sums) is None:
        return None
    taken, totals = sums
    levels = {v: coding.levels for v, coding in model.design.codings.items()}
    tables = [
        {"factors": factors, "pairs": taken.layout.tables[factors], "sums": table}
        for factors, table in totals.relabelled(levels).items()
    ]
    return (
        _fields(taken, "centre scale slices")
        | _fields(totals, "products longest")
        | {"tables": tables}
    )


def load(path: str | os.PathLike[str], env: Mapping[str, Any]) -> LinearModel:
    stored = saved_file.read(path)
    try:
        lacking = [name for name in stored["functions"] if not callable(env.get(name))]
        model = None if lacking else _model(stored, env)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise saved_file.damaged(path, f"a part is missing or wrong ({error!r:.100})") from None
    if model is None:
        raise LinealError(
            f"This fit's formula calls {listed(lacking)}, and a saved fit holds no code. "
            f"Pass it again, as in `lineal.load(path, env={{{lacking[0]!r}: ...}})`."
        )
    return model


def _model(stored: Json, env: Mapping[str, Any]) -> LinearModel:
    constants = {
        name: _build(_CONSTANTS[v["type"]][0], v, _CONSTANTS[v["type"]][1])
        if isinstance(v, dict)
        else v
        for name, v in stored["constants"].items()
    }
    functions = {name: env[name] for name in stored["functions"]}
    scope = Scope(
        stored["columns"],
        constants,
        functions,
        stored["state"],
        stored["kinds"],
        set(stored["from_rows"]),
    )
    terms = expand(parse_formula(stored["terms"]["formula"]), tuple(stored["terms"]["dot"]))
    texts = {name: stored["arguments"][name] for name in ROW_ARGUMENTS}
    recipe = Recipe(
        terms, scope, **{k: text and parse_expression(text) for k, text in texts.items()}
    )
    for name in {name.name for node in recipe.nodes for name in node.names} & env.keys():
        if name not in scope.columns and name not in constants:
            constants[name] = constant(private(env[name]), name)
    layout = lay_out(terms, tuple(None if s is None else tuple(s) for s in stored["shapes"]))
    codings = {
        factor["variable"]: _build(
            Coding,
            factor,
            "levels names kind",
            contrast=_build(Contrast, factor["contrast"], _CONTRAST),
        )
        for factor in stored["factors"]
    }
    design = Design(layout, codings, absorb_from=1 if stored["gram"]["large"] else sys.maxsize)
    solution = _build(Solution, stored["solution"], _SOLUTION)
    if list(design.names) != stored["names"] or len(solution.coef) != design.width:
        raise ValueError("the coefficients do not match the formula")
    # An argument that was an array is gone; an empty one stands for it in the echoed call.
    arguments = {k: np.empty(0) if text == f"`({k})`" else text for k, text in texts.items()}
    arguments["subset"] = stored.get("positions") or arguments["subset"]
    contrasts = _restored_contrasts(stored.get("contrasts"), design, scope)
    spec = _build(
        Specification,
        stored["call"],
        _CALL,
        contrasts=contrasts,
        env={**env, **constants},
        **arguments,
    )
    tally = _build(Tally, stored["rows"], _TALLY, left_out=int(stored["rows"]["left_out"], 16))
    if "missing_in" in stored:
        tally.missing_in = dict(stored["missing_in"])
    elif tally.missing:  # any variable may have had the gaps
        names = (node.name if isinstance(node, Name) else node.text for node in terms.variables)
        tally.missing_in = dict.fromkeys(names, tally.missing)
    large = stored["gram"]["large"]
    gram = _build(Gram, stored["gram"], _GRAM, large=large and _build(LargeFactor, large, _LARGE))
    steps = tuple(Step(**step) for step in stored["steps"])
    model = LinearModel(
        spec, recipe, design, tally, gram, stored["tolerances"], solution, steps, rows=None
    )
    sums = stored["sums"] and _restored_sums(stored["sums"], model)
    few = stored["few_residuals"] and pd.DataFrame(
        stored["few_residuals"]["values"], stored["few_residuals"]["rows"]
    )
    return replace(
        model, residual_quantiles=stored["residual_quantiles"], few_residuals=few, sums=sums
    )


def _restored_contrasts(chosen: list[int] | None, design: Design, scope: Scope) -> Json | None:
    """The `contrasts` of the call. Without a record, all but plain dummies count as chosen."""
    contrasts = {}
    for v, coding in design.codings.items():
        node, contrast = design.terms.variables[v], coding.contrast
        states = [scope.state.get(part.text, {}) for part in node.walk()]
        is_ordered = any(
            isinstance(state, dict) and (state.get("order") or state.get("ordered"))
            for state in states
        )
        if v in chosen if chosen is not None else contrast.kind != "treatment" or is_ordered:
            contrasts[node.text] = (
                pd.DataFrame(contrast.matrix, list(coding.names), list(contrast.names))
                if contrast.kind == "matrix"
                else contrast.kind
            )
    return contrasts or None


def _restored_sums(stored: Json, model: LinearModel) -> tuple[Pass, Totals]:
    layout, fail = model.design.layout, model.spec.na_action == "fail"
    taken = Pass(
        model.recipe, layout, stored["centre"], fail, False, stored["scale"], stored["slices"]
    )
    tables = {}
    for table in stored["tables"]:
        factors, slots = (
            tuple(table["factors"]),
            {tuple(p): i for i, p in enumerate(table["pairs"])},
        )
        tables[factors] = table["sums"][:, [slots[pair] for pair in layout.tables[factors]]]
    labels = {v: coding.levels for v, coding in model.design.codings.items()}
    return taken, Totals(stored["products"], tables, labels, {}, model.tally, stored["longest"])
