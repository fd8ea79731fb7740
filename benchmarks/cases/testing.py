"""Tests, effects and simulation, from a finished fit to the result."""

from functools import partial

import numpy as np
import statsmodels.formula.api as smf
from harness import Case, Python, R, numeric_formula, simulate
from scipy import stats
from statsmodels.stats import diagnostic

import lineal

SMALL, LARGE = (50, 3), (200_000, 10)
HYPOTHESIS = ["x1 = x2", "x3 = 0"]


def ours(formula, run, answer=np.asarray):
    return Python(run, answer, lambda inputs: lineal.lm(formula, inputs.pandas))


def statsmodels(formula, run, answer=np.asarray):
    return Python(run, answer, lambda inputs: smf.ols(formula, inputs.pandas).fit())


def in_r(formula, run, answer="result", fit="lm"):
    return R(run, answer, f"fit <- {fit}({formula}, d, y = TRUE)")


def size(n, p):
    return f"{n:,} x {p}"


def residual_tests(n, p):
    formula = numeric_formula(p)

    def case(name, run, r_package, r_answer="result$p.value", peer=None):
        call = f"{r_package}::{name}(fit)" if "(" not in r_package else r_package
        peers = {"R": in_r(formula, call, r_answer)}
        if peer:
            peers["statsmodels"] = statsmodels(formula, peer)
        mine = ours(formula, run, lambda test: test.p_value)
        return Case(f"{name}, {size(n, p)}", partial(simulate, n, p), mine, peers, rtol=1e-4)

    return [
        case(
            "bptest",
            lambda fit: fit.bptest(),
            "lmtest",
            peer=lambda fit: diagnostic.het_breuschpagan(fit.resid, fit.model.exog)[1],
        ),
        case("dwtest", lambda fit: fit.dwtest(), "lmtest"),
        case(
            "bgtest",
            lambda fit: fit.bgtest(),
            "lmtest",
            peer=lambda fit: diagnostic.acorr_breusch_godfrey(fit, 1)[1],
        ),
        case(
            "resettest",
            lambda fit: fit.resettest(),
            "lmtest",
            peer=lambda fit: diagnostic.linear_reset(fit, 3, use_f=True).pvalue,
        ),
        case(
            "linear_hypothesis",
            lambda fit: fit.linear_hypothesis(HYPOTHESIS),
            'car::linearHypothesis(fit, c("x1 = x2", "x3 = 0"))',
            'result[2, "Pr(>F)"]',
            lambda fit: fit.f_test(HYPOTHESIS).pvalue,
        ),
        Case(
            f"outlier_test, {size(n, p)}",
            partial(simulate, n, p),
            ours(formula, lambda fit: fit.outlier_test(), lambda table: table["rstudent"]),
            {"car": in_r(formula, "car::outlierTest(fit)", "result$rstudent")},
        ),
    ]


def shapiro(n, p):
    formula = numeric_formula(p)
    peers = {
        "R": in_r(formula, "shapiro.test(resid(fit))", "result$statistic"),
        "scipy": statsmodels(formula, lambda fit: stats.shapiro(fit.resid).statistic),
    }
    mine = ours(formula, lambda fit: fit.shapiro_test().statistic)
    return Case(f"shapiro_test, {size(n, p)}", partial(simulate, n, p), mine, peers)


def effects(n, levels):
    data, shape = partial(simulate, n, 1, g=levels, h=3), f"{n:,} rows, {levels} levels"
    formula = "y ~ g + h + x1"
    means = 'summary(pairs(emmeans::emmeans(fit, "g")))'
    return [
        Case(
            f"emmeans and pairs, {shape}",
            data,
            ours(formula, lambda fit: fit.emmeans("g").pairs(), lambda table: table["t_ratio"]),
            {"emmeans": in_r(formula, means, "result$t.ratio")},
        ),
        Case(
            f"tukey_hsd, {shape}",
            data,
            ours("y ~ g + h", lambda fit: fit.tukey_hsd("g"), lambda table: table["diff"]),
            {"R": in_r("y ~ g + h", 'TukeyHSD(fit, "g")', "result$g[, 1]", "aov")},
        ),
    ]


def box_cox(n, p):
    formula = numeric_formula(p)
    return Case(
        f"boxcox, {size(n, p)}",
        lambda: simulate(n, p).assign(y=lambda table: np.exp(table["y"] / 4)),
        ours(formula, lambda fit: fit.boxcox().loglik),
        {"MASS": in_r(formula, "MASS::boxcox(fit, plotit = FALSE)$y")},
    )


def resampling(n, p, count):
    """R's peer is the leanest loop that gives the same replicates."""
    formula, data = numeric_formula(p), partial(simulate, n, p)
    loop = (
        f"{{set.seed(1); X <- model.matrix(fit); y <- d$y; t(replicate({count}, "
        f"{{i <- sample.int({n}, replace = TRUE); .lm.fit(X[i, ], y[i])$coefficients}}))}}"
    )
    return [
        Case(
            f"bootstrap, {count} of {size(n, p)}",
            data,
            ours(formula, lambda fit: fit.bootstrap(count, seed=1), lambda found: found.replicates),
            {"R": in_r(formula, loop)},
        ),
        Case(
            f"simulate, 10 of {size(n, p)}",
            data,
            ours(formula, lambda fit: fit.simulate(10, seed=1)),
            {"R": in_r(formula, "simulate(fit, 10, seed = 1)", "as.matrix(result)")},
        ),
    ]


def draws(name, n):
    return Case(
        f"Rng.{name}({n:,})",
        partial(simulate, 3, 1),
        Python(lambda _: getattr(lineal.Rng(1), name)(n)),
        {"R": R(f"{{set.seed(1); {name}({n})}}")},
        must=0 if name == "sample" else None,
    )


CASES = [
    *residual_tests(*SMALL),
    *residual_tests(*LARGE),
    shapiro(*SMALL),
    shapiro(5000, 10),
    *effects(60, 4),
    *effects(50_000, 30),
    box_cox(*SMALL),
    box_cox(*LARGE),
    *resampling(*SMALL, 999),
    *resampling(50_000, 10, 50),
    *(draws(name, n) for name in ("rnorm", "runif", "sample") for n in (100, 1_000_000)),
]
