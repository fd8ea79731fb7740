"""Comparing models. Each contender starts from a fit that it has already made."""

from functools import partial

import numpy as np
import statsmodels.formula.api as smf
from harness import Case, Python, R, numeric_formula, simulate, xs
from statsmodels.stats.anova import anova_lm

import lineal


def sparse(n, p):
    """Only three of the predictors matter, so a search has far to go."""
    data = simulate(n, p, g=4, h=3)
    return data.assign(y=data.x1 + data.x2 + data.x3 + np.random.default_rng(1).normal(size=n))


def ours(formulas, run, answer):
    return Python(
        lambda fits: run(*fits),
        answer,
        lambda inputs: [lineal.lm(formula, inputs.pandas) for formula in formulas],
    )


def in_r(formulas, run, answer, arguments=""):
    fits = (f"f{j} <- lm({formula}, d{arguments})" for j, formula in enumerate(formulas, 1))
    return R(run, answer, "{" + "; ".join(fits) + "}")


def statsmodels(formulas, run, answer):
    return Python(
        lambda fits: run(*fits),
        answer,
        lambda inputs: [smf.ols(formula, inputs.pandas).fit() for formula in formulas],
    )


def cases(n, p, large):
    full, right = numeric_formula(p), " + ".join(xs(p))
    crossed = f"{full} + g * h"
    sum_contrasts = ', contrasts = list(g = "contr.sum", h = "contr.sum")'

    def case(name, formulas, run, answer, r_run, r_answer, arguments="", peer=None, bar=(1, 2)):
        peers = {"R": in_r(formulas, r_run, r_answer, arguments)}
        if peer:
            peers["statsmodels"] = statsmodels(formulas, *peer)
        must, aim = bar if large else (1, 2)
        data, contender = partial(sparse, n, p), ours(formulas, run, answer)
        return Case(f"{name}, {n:,} x {p}", data, contender, peers, must, aim)

    def column(name):
        return lambda table: table[name]

    def residual(table):
        return table["Sum Sq"].iloc[-1:]

    def coef(fit):
        return fit.coef()

    squares = 'result[["Sum Sq"]]'
    scaled = "scale(y) ~ " + " + ".join(f"scale({x})" for x in xs(p))
    return [
        case(
            "anova",
            [crossed],
            lambda fit: fit.anova(),
            residual,
            "anova(f1)",
            f"tail({squares}, 1)",
            peer=(anova_lm, lambda table: table["sum_sq"].iloc[-1:]),
        ),
        *(
            case(
                f"anova type {kind}",
                [crossed],
                lambda fit, kind=kind: fit.anova(kind),
                column("Sum Sq"),
                f"car::Anova(f1, type = {kind})",
                squares,
                sum_contrasts,
            )
            for kind in (2, 3)
        ),
        case(
            "anova of two fits",
            ["y ~ x1", full],
            lineal.anova,
            column("F"),
            "anova(f1, f2)",
            "result$F",
            peer=(anova_lm, column("F")),
        ),
        case("drop1", [crossed], lambda fit: fit.drop1(), column("AIC"), "drop1(f1)", "result$AIC"),
        case(
            "add1",
            ["y ~ x1"],
            lambda fit: fit.add1(full),
            column("AIC"),
            f"add1(f1, ~ {right})",
            "result$AIC",
        ),
        case(
            "step",
            [full],
            lambda fit: fit.step(),
            coef,
            "step(f1, trace = 0)",
            "coef(result)",
            bar=(50, 300),
        ),
        case(
            "step from nothing",
            ["y ~ 1"],
            lambda fit: fit.step(full),
            coef,
            f"step(f1, ~ {right}, trace = 0)",
            "coef(result)",
        ),
        case(
            "update",
            [full],
            lambda fit: fit.update("~ . - x1"),
            coef,
            "update(f1, ~ . - x1)",
            "coef(result)",
        ),
        case("vif", [full], lambda fit: fit.vif(), np.asarray, "car::vif(f1)", "result"),
        case(
            "standardize",
            [full],
            lambda fit: fit.standardize(),
            coef,
            f"lm({scaled}, d)",
            "coef(result)",
        ),
    ]


CASES = [*cases(50, 8, large=False), *cases(100_000, 30, large=True)]
