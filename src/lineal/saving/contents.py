"""A model as plain values with no rows and no code, and back. docs/saved-fits.md has the format.

The keys here are the format: a change to them needs a new version and a migration.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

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
from lineal.errors import LinealError, listed, quoted
from lineal.estimators.estimate import Estimate
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.glm.negative_binomial import NegativeBinomialModel
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.model import Model
from lineal.estimators.panel.glm_model import PanelGlmModel
from lineal.estimators.panel.model import PanelModel
from lineal.estimators.specification import ROW_ARGUMENTS, Specification, column_named
from lineal.estimators.standard_errors import ChosenErrors
from lineal.formula.parser import parse_expression, parse_formula
from lineal.formula.terms import expand
from lineal.formula.tree import Call, Name, Node
from lineal.saving import envelope, glm, least_squares, panels, version_1
from lineal.saving.envelope import Json, build, values_of


class Estimator(NamedTuple):
    """`write` gives a model's detail. `read(detail, estimate, **common)` gives the model back.
    `common` holds the other fields of a `Model`: `spec`, `recipe`, `design`, `tally` and `rows`.
    """

    model: type[Model]
    write: Callable[[Any], Json | None]
    read: Callable[..., Model]


ESTIMATORS = {
    "least squares": Estimator(LinearModel, least_squares.write, least_squares.read),
    "glm": Estimator(GlmModel, glm.write, glm.read),
    "negative binomial": Estimator(NegativeBinomialModel, glm.write, glm.read),
    "least squares with bars": Estimator(PanelModel, panels.write, panels.read),
    "glm with effects": Estimator(PanelGlmModel, glm.write, glm.read),
}

_SPECIFICATION = "function formula data:data_label given_as na_action tol method"
_ROWS = "read complete missing missing_in zero_weight log_weights common_weight"
_ESTIMATE = (
    "coefficients:coef centred_coefficients:centred_coef centre norms estimated:kept "
    "aliases:dependence tolerances bread_root:root bread_diagonal:diagonal scale test_df deviance "
    "rounding:noise condition:growth digits"
)
_CODING, _CONTRAST = "levels names kind", "kind names matrix baseline"
_CONSTANTS: dict[str, tuple[type, str]] = {
    "factor": (Factor, "codes labels kind ordered"),
    "time": (Time, "seconds clock in_days kind"),
    "matrix": (Matrix, "values names"),
}


def save(model: Model, recipe: Recipe, covariance: Json, path: str | os.PathLike[str]) -> None:
    """`recipe` is the model's, with what `emmeans` needs; `covariance` its `kept_errors`."""
    name = next((name for name, each in ESTIMATORS.items() if type(model) is each.model), None)
    if name is None:
        raise LinealError("This kind of fit cannot be saved, but `pickle` can keep it.")
    contents = {
        "estimator": name,
        "specification": _specification(model),
        "design": _design(recipe, model.design),
        "rows": values_of(model.tally, _ROWS) | {"left_out": f"{model.tally.left_out:x}"},
        "estimate": values_of(model.estimate, _ESTIMATE),
        "covariance": covariance or None,
        "detail": ESTIMATORS[name].write(model),
    }
    envelope.write(path, contents, () if model.rows is None else model.source.paths)


def _specification(model: Model) -> Json:
    spec, errors = model.spec, model.spec.errors
    texts = {name: _source(getattr(model.recipe, name)) for name in ROW_ARGUMENTS}
    by_position = isinstance(spec.subset, str) and texts["subset"] == "`(subset)`"
    return (
        values_of(spec, _SPECIFICATION)
        | texts
        | {
            "positions": spec.subset if by_position else None,
            "contrasts": sorted(contrast_choices(model.design.layout, spec.contrasts)),
            "errors": errors
            and values_of(errors, "vcov lag")
            | {"clusters": [[name, x is not None] for name, x in errors.clusters.items()]},
        }
    )


def _design(recipe: Recipe, design: Design) -> Json:
    return values_of(recipe.scope, "columns kinds learned:state") | {
        "formula": design.terms.formula.span.source,
        "dot": design.terms.columns,
        "constants": _constants(recipe),
        "functions": list(recipe.scope.functions),
        "from_rows": sorted(recipe.scope.from_rows),
        "shapes": design.layout.shapes,
        "factors": [
            {"variable": v, "contrast": values_of(coding.contrast, _CONTRAST)}
            | values_of(coding, _CODING)
            for v, coding in design.codings.items()
        ],
        "absorbs": design.absorbed is not None,
        "names": design.names,
    }


def _source(node: Node | None) -> str | None:
    return None if node is None else node.text if isinstance(node, Name) else node.span.source


def _constants(recipe: Recipe) -> Json:
    """Single values, and the vectors that predictors name. Others may be data, such as IDs."""
    scope = recipe.scope
    terms = recipe.terms
    nodes = [*(terms.variables[v] for v in (*terms.predictors, *terms.effects)), *recipe.offsets]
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
            return {"type": name} | values_of(value, fields)
    return value


def load(path: str | os.PathLike[str], env: Mapping[str, Any]) -> Model:
    version, stored = envelope.read(path)
    try:
        if version == 1:
            stored = version_1.migrate(stored)
        lacking = [name for name in stored["design"]["functions"] if not callable(env.get(name))]
        if stored["estimator"] in ESTIMATORS and not lacking:
            return _model(stored, env)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise envelope.damaged(path, f"a part is missing or wrong ({error!r:.100})") from None
    if lacking:
        raise LinealError(
            f"This fit's formula calls {listed(lacking)}, and a saved fit holds no code. "
            f"Pass it again, as in `lineal.load(path, env={{{lacking[0]!r}: ...}})`."
        )
    raise LinealError(
        f"{quoted(path)} holds a fit by {quoted(stored['estimator'])}, which only a newer lineal "
        "has. Upgrade lineal to open it."
    )


def _model(stored: Json, env: Mapping[str, Any]) -> Model:
    call, rows = stored["specification"], stored["rows"]
    # An argument that was an array is gone; an empty one stands for it.
    gone, errors = np.empty(0), call["errors"]
    if errors is not None:
        ways = {name: gone if was_array else None for name, was_array in errors["clusters"]}
        errors = ChosenErrors(errors["vcov"], ways, errors["lag"])
    recipe = _recipe(stored["design"], call, errors.columns if errors else [], env)
    design = _restored_design(stored["design"], recipe)
    arguments = {k: gone if call[k] == f"`({k})`" else call[k] for k in ROW_ARGUMENTS}
    arguments["subset"] = call["positions"] or arguments["subset"]
    contrasts = {
        design.terms.variables[v].text: _contrast(design.codings[v]) for v in call["contrasts"]
    }
    spec = build(
        Specification,
        call,
        _SPECIFICATION,
        contrasts=contrasts or None,
        env={**env, **recipe.scope.constants},
        errors=errors,
        **arguments,
    )
    tally = build(Tally, rows, _ROWS, left_out=int(rows["left_out"], 16))
    rank = int(stored["estimate"]["estimated"].sum())
    estimate = build(Estimate, stored["estimate"], _ESTIMATE, rank=rank)
    if list(design.names) != stored["design"]["names"] or len(estimate.coef) != design.width:
        raise ValueError("the coefficients do not match the formula")
    model = ESTIMATORS[stored["estimator"]].read(
        stored["detail"], estimate, spec=spec, recipe=recipe, design=design, tally=tally, rows=None
    )
    model.kept_errors.update(stored["covariance"] or {})
    return model


def _recipe(stored: Json, call: Json, clusters: list[str], env: Mapping[str, Any]) -> Recipe:
    constants = {
        name: build(_CONSTANTS[v["type"]][0], v, _CONSTANTS[v["type"]][1])
        if isinstance(v, dict)
        else v
        for name, v in stored["constants"].items()
    }
    scope = Scope(
        stored["columns"],
        constants,
        {name: env[name] for name in stored["functions"]},
        stored["learned"],
        stored["kinds"],
        set(stored["from_rows"]),
    )
    terms = expand(
        parse_formula(stored["formula"], call["function"] == "ivreg"), tuple(stored["dot"])
    )
    arguments = {name: call[name] and parse_expression(call[name]) for name in ROW_ARGUMENTS}
    recipe = Recipe(
        terms,
        scope,
        **arguments,
        lenient=False,
        clusters=tuple(map(column_named, clusters)),
        binomial=False,
    )
    for name in {name.name for node in recipe.nodes for name in node.names} & env.keys():
        if name not in scope.columns and name not in constants:
            constants[name] = constant(private(env[name]), name)
    return recipe


def _restored_design(stored: Json, recipe: Recipe) -> Design:
    layout = lay_out(recipe.terms, tuple(None if s is None else tuple(s) for s in stored["shapes"]))
    codings = {
        factor["variable"]: build(
            Coding, factor, _CODING, contrast=build(Contrast, factor["contrast"], _CONTRAST)
        )
        for factor in stored["factors"]
    }
    return Design(layout, codings, absorb_from=1 if stored["absorbs"] else sys.maxsize)


def _contrast(coding: Coding) -> Any:
    """As the call's `contrasts` would give it."""
    contrast = coding.contrast
    if contrast.kind != "matrix":
        return contrast.kind
    return pd.DataFrame(contrast.matrix, list(coding.names), list(contrast.names))
