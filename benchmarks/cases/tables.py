"""Printed summaries and tidy tables of a fit that is already made, and the command line."""

import json
import subprocess
import sys
from functools import partial

import pyfixest
import statsmodels.formula.api as smf
from harness import Case, Python, R, numeric_formula, simulate
from statsmodels.iolib.summary2 import summary_col

import lineal

FORMULA = numeric_formula(4)
SIZES = (200, 10**6)
ADDED = ["fitted", "resid", "hat", "sigma", "cooksd", "std_resid"]
SCRIPT = """
import sys, pandas, statsmodels.formula.api as smf
fit = smf.ols(sys.argv[2], pandas.read_csv(sys.argv[1])).fit()
print(fit.summary(), fit.params.tolist(), sep="\\n")
"""


def ours(run, answer=lambda _: 0):
    return Python(run, answer, lambda inputs: lineal.lm(FORMULA, inputs.pandas))


def in_r(run, answer="0"):
    return R(run, answer, f"fit <- lm({FORMULA}, d)")


def statsmodels(run):
    """Its results cache what they compute, so each run gets a fresh one from the solved model."""
    return Python(
        lambda model: run(model.fit()), lambda _: 0, lambda inputs: smf.ols(FORMULA, inputs.pandas)
    )


def in_pyfixest(run, answer=lambda _: 0):
    return Python(run, answer, lambda inputs: pyfixest.feols(FORMULA, inputs.pandas, vcov="iid"))


def methods(n):
    def case(name, *contenders, **options):
        return Case(f"{name}, {n:,} rows", partial(simulate, n, 4), *contenders, **options)

    return [
        case("print a fit", ours(str), {"R": in_r("capture.output(print(fit))")}, rtol=None),
        case(
            "print a summary",
            ours(lambda fit: str(fit.summary())),
            {
                "R": in_r("capture.output(print(summary(fit)))"),
                "statsmodels": statsmodels(lambda fit: str(fit.summary())),
            },
            rtol=None,
        ),
        case(
            "display",
            ours(lambda fit: str(fit.display())),
            {"arm": in_r("capture.output(arm::display(fit))")},
            rtol=None,
        ),
        case(
            "tidy",
            ours(lambda fit: fit.tidy(conf_int=True), lambda table: table.iloc[:, 1:]),
            {
                "broom": in_r("broom::tidy(fit, conf.int = TRUE)", "as.matrix(result[-1])"),
                "pyfixest": in_pyfixest(lambda fit: fit.tidy(), lambda table: table),
            },
        ),
        case(
            "glance",
            ours(lambda fit: fit.glance(), lambda table: table.drop(columns="p_value")),
            {"broom": in_r("broom::glance(fit)", "as.numeric(result[-5])")},
        ),
        case(
            "augment",
            ours(lambda fit: fit.augment(), lambda table: table[ADDED]),
            {"broom": in_r("broom::augment(fit)", "as.matrix(result[-(1:5)])")},
        ),
        case(
            "compare",
            ours(lambda fit: lineal.compare(fit, fit).to_latex()),
            {
                "statsmodels": statsmodels(lambda fit: summary_col([fit, fit]).as_latex()),
                "fixest": R(
                    "etable(fit, fit, tex = TRUE)", "0", f"fit <- feols({FORMULA}, d, 'iid')"
                ),
            },
            rtol=None,
        ),
    ]


def process(words, answer):
    """A new Python each time, so that start-up counts."""

    def run(path):
        command = [sys.executable, *(path if word == "FILE" else word for word in words)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    return Python(run, answer, lambda inputs: inputs.csv)


def command_line(n):
    return Case(
        f"lineal fit, {n:,} rows of CSV, with start-up",
        partial(simulate, n, 4),
        process(
            ["-m", "lineal", "fit", "FILE", FORMULA],
            lambda out: [float(line.split()[1]) for line in out.split("\n")[10:15]],
        ),
        {
            "statsmodels": process(
                ["-c", SCRIPT, "FILE", FORMULA], lambda out: json.loads(out.splitlines()[-1])
            )
        },
        must=2 if n == SIZES[0] else 1,
        aim=3,
        rtol=1e-3,  # the summary is rounded
    )


CASES = [*(case for n in SIZES for case in methods(n)), *map(command_line, SIZES)]
