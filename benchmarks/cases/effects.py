"""Average slopes and cross-validation. Slopes leave out the fit; cross-validation includes it."""

from functools import partial

import marginaleffects
import numpy as np
import polars as pl
import statsmodels.formula.api as smf
from harness import Case, Python, R, numeric_formula, simulate, xs
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score

import lineal


def _is_in(series, values, original=pl.Series.is_in):
    return original(series, list(map(float, values)) if series.dtype.is_float() else values)


# marginaleffects asks whether a column of floats is among [0, 1], which polars 2 refuses.
pl.Series.is_in = _is_in


def binary(n, p):
    table = simulate(n, p)
    return table.assign(y=(table.y > 1).astype(float))


def slopes(n, p, logit):
    formula = numeric_formula(p)

    def our_fit(inputs):
        return (partial(lineal.glm, family="binomial") if logit else lineal.lm)(
            formula, inputs.pandas
        )

    def their_fit(inputs):
        return (
            smf.logit(formula, inputs.pandas).fit(disp=0)
            if logit
            else smf.ols(formula, inputs.pandas).fit()
        )

    def in_order(result):
        return result.to_pandas().set_index("term").loc[xs(p), ["estimate", "std_error"]]

    peers = {
        "marginaleffects": Python(marginaleffects.avg_slopes, in_order, their_fit),
        "R": R(
            "marginaleffects::avg_slopes(fit)",
            f'with(result[match(paste0("x", 1:{p}), result$term), ], c(estimate, std.error))',
            f"fit <- glm({formula}, binomial, d)" if logit else f"fit <- lm({formula}, d)",
        ),
    }
    if logit:  # statsmodels has no marginal effects for least squares
        peers["statsmodels"] = Python(
            lambda fit: fit.get_margeff(), lambda x: np.c_[x.margeff, x.margeff_se], their_fit
        )
    ours = Python(lambda fit: fit.avg_slopes(), lambda x: x[["estimate", "std_error"]], our_fit)
    name = f"avg_slopes, {'logit' if logit else 'lm'}, {n:,} x {p}"
    # marginaleffects takes steps in the coefficients too, which leaves its errors few digits.
    return Case(name, partial(binary if logit else simulate, n, p), ours, peers, 10, 50, rtol=2e-3)


def cross_validation(n, p):
    formula, folds = numeric_formula(p), np.random.default_rng(0).permutation(n) % 10

    def theirs(arrays):
        split = PredefinedSplit(folds)
        return -cross_val_score(
            LinearRegression(), *arrays, cv=split, scoring="neg_mean_squared_error"
        )

    def as_arrays(inputs):
        return inputs.pandas[xs(p)].to_numpy(), inputs.pandas.y.to_numpy()

    ours = Python(lambda x: lineal.lm(formula, x.pandas).cv(folds=folds), lambda x: x.by_fold.mse)
    peers = {"scikit-learn": Python(theirs, setup=as_arrays)}
    return Case(f"cv, 10 folds, {n:,} x {p}", partial(simulate, n, p), ours, peers, 10, 50)


CASES = [slopes(500_000, 10, False), slopes(500_000, 10, True), cross_validation(10**6, 20)]
