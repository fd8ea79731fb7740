"""`aov`: a linear fit seen as an analysis of variance."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lineal.api.aov_fit import AovFit, Strata
from lineal.api.lm import FormulaText
from lineal.data.rereading import rereading
from lineal.engine.caller import caller_variables
from lineal.errors import FormulaError
from lineal.estimators.fitting import fit_to
from lineal.estimators.least_squares import error_terms
from lineal.estimators.specification import Specification, data_label, open_rows
from lineal.formula.parser import parse_formula


def aov(
    formula: FormulaText,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    tol: float = 1e-7,
    env: Mapping[str, Any] | None = None,
) -> Any:
    """Fit an analysis of variance, as R's `aov` does. The arguments are those of `lm`.

    The result is a linear fit whose `summary()` is the table of F tests. With a term such as
    `Error(block/plot)` it is `Strata`, and each term is tested in the stratum where it varies.

    >>> split_plot = lineal.aov("yield ~ N * P * K + Error(block)", lineal.dataset("npk"))
    >>> split_plot.summary()["block"]  # doctest: +NORMALIZE_WHITESPACE
              Df Sum Sq Mean Sq F value Pr(>F)
    N:P:K      1   37.0   37.00   0.483  0.525
    Residuals  4  306.3   76.57
    """
    given = weights, subset, offset, na_action, contrasts, tol, "auto", env or {}, data_label(data)
    spec, tree = Specification(formula, *given, function="aov"), parse_formula(formula)
    if tree.effects or tree.instruments:
        raise FormulaError("`aov` takes no bar. Write `Error(block)`, or use `lm`.", tree.span)
    if (call := error_terms.error_call(tree)) is None:
        return AovFit(fit_to(spec, data))
    outside, inside = error_terms.split(tree, call)
    joint = replace(spec, formula=outside.spell([*outside.labels, *inside.labels]))
    caller = caller_variables() if data is None else None

    def analyse(table: Any) -> Strata:
        return Strata(error_terms.fit_all(spec, open_rows(joint, table, caller), outside, inside))

    return rereading(analyse, data)
