"""From a data frame to estimates and standard errors, on the headline shapes."""

from functools import partial

import numpy as np
import polars_ds
import pyfixest
import statsmodels.formula.api as smf
from harness import Case, Python, R, numeric_formula, simulate, xs

import lineal


def ours(formula, names, form="pandas", **options):
    """Every contender's answer is the estimates and standard errors of the columns `names`."""
    return Python(
        lambda data: lineal.lm(formula, data, **options).summary().coefficients,
        lambda table: table.loc[names].iloc[:, :2],
        form if callable(form) else lambda inputs: getattr(inputs, form),
    )


def in_r(call, names):
    quoted = ", ".join(f'"{name}"' for name in names)
    return R(call, f"as.matrix(result)[c({quoted}), 1:2]")


def r_lm(formula, names, arguments=""):
    return in_r(f"coef(summary(lm({formula}, d{arguments})))", names)


def fixest(formula, names, arguments=""):
    return in_r(f'coeftable(feols({formula}, d, vcov = "iid"{arguments}))', names)


def polars_report(columns, prepare=lambda frame: frame, form="polars", **options):
    return Python(
        lambda frame: prepare(frame).select(
            polars_ds.lin_reg_report(*columns, target="y", add_bias=True, **options)
        ),
        lambda result: result.unnest(result.columns[0])[: len(columns), ["beta", "std_err"]],
        lambda inputs: getattr(inputs, form),
    )


def statsmodels(formula, names):
    def run(inputs):
        result = smf.ols(formula, inputs.pandas).fit()
        return np.column_stack([result.params[names], result.bse[names]])

    return Python(run)


def py_fixest(formula, names):
    return Python(
        lambda inputs: pyfixest.feols(formula, inputs.pandas, vcov="iid").tidy(),
        lambda table: table.loc[names].iloc[:, :2],
    )


def numeric(n, p, slow_peers=False):
    formula, names = numeric_formula(p), xs(p)
    peers = {"polars-ds": polars_report(names), "fixest": fixest(formula, names)}
    if slow_peers:
        peers["R"] = r_lm(formula, names)
    if slow_peers and p < 500:  # their formula parsers give out
        peers |= {"statsmodels": statsmodels(formula, names), "pyfixest": py_fixest(formula, names)}
    return Case(
        f"{n:,} x {p}",
        partial(simulate, n, p),
        ours(formula, names),
        peers,
        *((5, 8) if p < 100 else (3, 5) if p < 400 else (0, 5)),
    )


def small(n, p):
    formula, names = numeric_formula(p), xs(p)
    peers = {
        "R": r_lm(formula, names),
        "polars-ds": polars_report(names),
        "statsmodels": statsmodels(formula, names),
    }
    data = partial(simulate, n, p)
    return Case(f"{n:,} x {p}", data, ours(formula, names), peers, 1.5, 3, against="R")


def factors(name, terms, absorbed, with_r=False, n=10**6, **levels):
    formula, names = numeric_formula(5), xs(5)[1:]
    left = formula if "[" not in absorbed else formula.replace("x1 + ", "")
    peers = {"fixest": fixest(f"{left} | {absorbed}", names)}
    if "[" not in absorbed and "^" not in absorbed:
        peers["pyfixest"] = py_fixest(f"{formula} | {absorbed}", names)
    if with_r:
        peers["R"] = r_lm(f"{formula} + {terms}", names)
    data = partial(simulate, n, 5, **levels)
    return Case(f"{n:,} x 5, {name}", data, ours(f"{formula} + {terms}", names), peers, 2, 5)


def ill_conditioned():
    data = simulate(10**6, 20)
    return data.assign(x2=data.x1 + 1e-5 * data.x2, x4=data.x3 + 1e-4 * data.x4)


CASES = [
    small(36, 1),
    small(200, 4),
    small(1000, 10),
    numeric(10**7, 1, slow_peers=True),
    numeric(5 * 10**6, 4),
    numeric(5 * 10**6, 10, slow_peers=True),
    numeric(2 * 10**6, 18),
    numeric(10**6, 30),
    numeric(10**6, 50, slow_peers=True),
    numeric(300_000, 120),
    numeric(100_000, 250),
    numeric(50_000, 500, slow_peers=True),
    factors("factors of 20 and 100, one with slopes", "a * x1 + b", "a[x1] + b", True, a=20, b=100),
    factors("factors of 50 and 2,000", "a + b", "a + b", a=50, b=2000),
    Case(
        "1,000,000 x 20, ill-conditioned",
        ill_conditioned,
        ours(numeric_formula(20), xs(20)),
        {"R": r_lm(numeric_formula(20), xs(20))},
        must=3,
        aim=5,
    ),
]
