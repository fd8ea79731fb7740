"""The migration from format version 1, which held only least squares, to version 2."""

from __future__ import annotations

import math

from lineal.formula.parser import parse_formula
from lineal.formula.terms import expand
from lineal.formula.tree import Name, Node
from lineal.saving.envelope import Json


def migrate(old: Json) -> Json:
    call, rows, solution, gram = old["call"], old["rows"], old["solution"], old["gram"]
    variables = expand(parse_formula(old["terms"]["formula"]), tuple(old["terms"]["dot"])).variables
    names = (node.name if isinstance(node, Name) else node.text for node in variables)
    any_gaps = dict.fromkeys(names, rows["missing"]) if rows["missing"] else {}
    df, norms, sums = gram["n"] - solution["rank"], solution["residual_norm"], old["sums"]
    label = call["data_label"]
    return {
        "estimator": "least squares",
        "specification": _part(call, "formula na_action tol method")
        | old["arguments"]
        | {
            "function": "lm",
            "data": label,
            "given_as": {None: "variables", "list(X, y)": "arrays"}.get(label, "data"),
            "positions": old.get("positions"),
            "contrasts": old.get("contrasts", _likely_chosen(old, variables)),
            "errors": None,
        },
        "design": old["terms"]
        | _part(old, "columns constants functions kinds from_rows shapes factors names")
        | {"learned": old["state"], "absorbs": bool(gram["large"])},
        "rows": rows | {"missing_in": old.get("missing_in", any_gaps)},
        "estimate": _part(solution, "centre norms digits")
        | {
            "coefficients": solution["coef"],
            "centred_coefficients": solution["centred_coef"],
            "estimated": solution["kept"],
            "aliases": solution["dependence"],
            "tolerances": old["tolerances"],
            "bread_root": solution["root"],
            "bread_diagonal": solution["diagonal"],
            "scale": norms / math.sqrt(df or math.nan),
            "test_df": df,
            "deviance": float(norms[0]) * float(norms[0]),
            "rounding": gram["noise"],
            "condition": solution["growth"][0],
        },
        "covariance": None,
        "detail": _part(solution, "explained_norm triangle")
        | {
            "residuals": {
                "norm": norms,
                "correlation": solution["residual_correlation"],
                "quantiles": old["residual_quantiles"],
                "listed": old["few_residuals"],
            },
            "response_condition": solution["growth"][1],
            "passes": [[step["method"], step["slices"], step["digits"]] for step in old["steps"]],
            "cross_products": _part(gram, "centre slices")
            | {"values": gram["products"], "units": gram["scale"], "absorbed": gram["large"]},
            "sums_by_level": sums
            and _part(sums, "centre slices tables")
            | {
                "overall": sums["products"],
                "units": sums["scale"],
                "longest_block": sums["longest"],
            },
        },
    }


def _part(values: Json, keys: str) -> Json:
    return {key: values[key] for key in keys.split()}


def _likely_chosen(old: Json, variables: tuple[Node, ...]) -> list[int]:
    """Without a record of the call's `contrasts`, all but plain dummies count as chosen."""

    def is_ordered(variable: Node) -> bool:
        states = (old["state"].get(part.text) for part in variable.walk())
        return any(isinstance(s, dict) and (s.get("order") or s.get("ordered")) for s in states)

    return [
        factor["variable"]
        for factor in old["factors"]
        if factor["contrast"]["kind"] != "treatment" or is_ordered(variables[factor["variable"]])
    ]
