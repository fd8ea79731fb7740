"""Robust errors, influence, prediction and fits by group. All but `predict` include the fit."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
from harness import Case, Python, R, numeric_formula, simulate, xs
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import lineal

SMALL, LARGE = (200, 4), (10**6, 10)


def on_fit(formula, method, answer=np.asarray):
    return Python(lambda inputs: method(lineal.lm(formula, inputs.pandas)), answer)


def errors(formula, p, **options):
    return on_fit(
        formula,
        lambda fit: fit.summary(**options).coefficients,
        lambda table: table.loc[xs(p), "Std. Error"],
    )


def fixest(formula, p, arguments):
    return R(f"se(feols({formula}, d, {arguments}))", f'result[paste0("x", 1:{p})]')


def sandwich(formula, call):
    return R(f"{{ fit <- lm({formula}, d); sqrt(diag(sandwich::{call})) }}", "result[-1]")


def white(n, p, kind, **targets):
    formula = numeric_formula(p)
    report = polars_ds.lin_reg_report(*xs(p), target="y", add_bias=True, std_err=kind.lower())
    peers = {
        "polars-ds": Python(
            lambda frame: frame.select(report),
            lambda result: result.unnest(result.columns[0])[:p, f"{kind.lower()}_se"],
            lambda inputs: inputs.polars,
        )
    }
    if n < 10_000:
        peers["R"] = sandwich(formula, f'vcovHC(fit, "{kind}")')
    ours = errors(formula, p, vcov=kind)
    return Case(f"{kind}, {n:,} x {p}", partial(simulate, n, p), ours, peers, **targets)


# fixest's small-sample factors, set to be those of sandwich.
_AS_SANDWICH = 'ssc = ssc(K.fixef = "full", G.df = "conventional")'


def clustered(n, p, ways, absorbed=(), targets=(1, 2), **levels):
    formula = numeric_formula(p)
    theirs = f"{formula} | {' + '.join(absorbed)}" if absorbed else formula
    how = f"cluster = ~ {' + '.join(ways)}" if ways else 'vcov = "hetero"'
    ours = errors(" + ".join([formula, *absorbed]), p, vcov="HC1", cluster=ways or None)
    name = f"clustered by {' and '.join(f'{levels[w]:,}' for w in ways)}" if ways else "HC1"
    name += f", {n:,} x {p}" + "".join(f", factor of {levels[a]:,}" for a in absorbed)
    peers = {"fixest": fixest(theirs, p, f"{how}, {_AS_SANDWICH}")}
    return Case(name, partial(simulate, n, p, **levels), ours, peers, *targets)


def newey_west(n, p):
    formula = numeric_formula(p)
    how = "vcov = NW(4) ~ t, ssc = ssc(K.adj = FALSE, G.adj = FALSE)"
    return Case(
        f"Newey-West, {n:,} x {p}",
        lambda: simulate(n, p).assign(t=np.arange(n)),
        errors(formula, p, vcov="NW", lag=4),
        {"fixest": fixest(formula, p, how)},
    )


def against_r(name, n, p, method, call, targets=(1, 2), **levels):
    formula = " + ".join([numeric_formula(p), *levels])
    peers = {"R": R(f"{{ fit <- lm({formula}, d); {call} }}")}
    name = f"{name}, {n:,} x {p}" + "".join(f", factor of {k:,}" for k in levels.values())
    return Case(name, partial(simulate, n, p, **levels), on_fit(formula, method), peers, *targets)


def leverages(n, p, targets=(1, 2), **levels):
    return against_r(
        "hatvalues and cooks_distance",
        n,
        p,
        lambda fit: [fit.hatvalues(), fit.cooks_distance()],
        "rbind(hatvalues(fit), cooks.distance(fit))",
        targets,
        **levels,
    )


IN_R = {
    "rstandard": "rstandard(fit)",
    "rstudent": "rstudent(fit)",
    "dffits": "dffits(fit)",
    "covratio": "covratio(fit)",
    "dfbeta": "dfbeta(fit)",
    "dfbetas": "dfbetas(fit)",
    "influence_measures": "influence.measures(fit)$infmat",
    "press": "sum((resid(fit) / (1 - hatvalues(fit)))^2)",
    "confint": "confint(fit)",
    "vcov": "vcov(fit)",
}


def predicting(n, p, interval, targets=(1, 2)):
    formula = numeric_formula(p)
    ours = Python(
        lambda given: given[0].predict(given[1], interval=interval),
        setup=lambda inputs: (lineal.lm(formula, inputs.pandas), inputs.pandas),
    )
    theirs = R(f'predict(fit, d, interval = "{interval}")', setup=f"fit <- lm({formula}, d)")
    name = f"predict, interval {interval}, {n:,} x {p}"
    return Case(name, partial(simulate, n, p), ours, {"R": theirs}, *targets)


def by_group(groups, size, p, shuffled, targets=(1, 2)):
    def data():
        g = np.arange(groups * size) // size
        g = np.random.default_rng(0).permutation(g) if shuffled else g
        return simulate(groups * size, p).assign(g=g)

    report = polars_ds.lin_reg_report(*xs(p), target="y", add_bias=True).alias("report")
    theirs = Python(
        lambda frame: frame.group_by("g").agg(report).explode("report").unnest("report"),
        lambda table: table.filter(pl.col("features") == "x1").sort("g")[:, ["beta", "std_err"]],
        lambda inputs: inputs.polars,
    )
    ours = Python(
        lambda inputs: lineal.lm_by(numeric_formula(p), inputs.pandas, "g").tidy(),
        lambda table: table.loc[table.term == "x1", ["estimate", "std_error"]],
    )
    name = f"lm_by, {groups:,} groups of {size} x {p}{', shuffled' * shuffled}"
    return Case(name, data, ours, {"polars-ds": theirs}, *targets)


def cross_validating(n, p):
    def scores(estimator, table: pd.DataFrame):
        return cross_val_score(estimator, table[xs(p)], table.y)

    ours = Python(lambda inputs: scores(lineal.sklearn.Regressor(), inputs.pandas))
    peers = {"scikit-learn": Python(lambda inputs: scores(LinearRegression(), inputs.pandas))}
    return Case(f"cross_val_score, {n:,} x {p}", partial(simulate, n, p), ours, peers)


CASES = [
    white(*SMALL, "HC3", against="R"),
    white(*LARGE, "HC3", must=2, aim=4),
    clustered(*SMALL, ["a"], a=20),
    clustered(*LARGE, ["a"], targets=(5, 10), a=1000),
    clustered(*LARGE, ["a"], a=100_000),
    clustered(*LARGE, ["a", "b"], a=1000, b=20),
    clustered(10**6, 5, [], ["a", "b"], a=50, b=2000),
    clustered(10**6, 5, ["b"], ["a", "b"], a=50, b=2000),
    clustered(10**6, 5, ["b"], ["a", "b"], a=20, b=20_000),
    clustered(10**6, 5, ["c"], ["a", "b"], a=20, b=20_000, c=500),
    newey_west(*SMALL),
    newey_west(*LARGE),
    leverages(*SMALL),
    leverages(*LARGE, targets=(10, 20)),
    leverages(100_000, 5, a=20, b=100),
    *(
        against_r(name, n, p, getattr(lineal.Fit, name), call)
        for name, call in IN_R.items()
        for n, p in (SMALL, (100_000, 10))
    ),
    predicting(*SMALL, "none"),
    predicting(*LARGE, "none"),
    predicting(*SMALL, "prediction"),
    predicting(*LARGE, "prediction", (10, 20)),
    by_group(10, 20, 1, shuffled=False),
    by_group(10_000, 100, 3, shuffled=False, targets=(5, 10)),
    by_group(10_000, 100, 3, shuffled=True, targets=(5, 10)),
    by_group(2000, 100, 10, shuffled=True),
    cross_validating(*SMALL),
    cross_validating(200_000, 10),
]
