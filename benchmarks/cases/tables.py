"""Printed summaries and tidy tables of a fit that is already made, and the command line.

Looking inside a fit includes the fit, since R computes there what lineal leaves until it is asked.
"""

import compileall
import io
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyfixest
import statsmodels.formula.api as smf
from harness import Case, Python, R, numeric_formula, simulate
from statsmodels.iolib.summary2 import summary_col

import lineal

FORMULA = numeric_formula(4)
SIZES = (200, 200_000)
ADDED = ["fitted", "resid", "hat", "sigma", "cooksd", "std_resid"]
SCRIPT = """
import sys, pandas, statsmodels.formula.api as smf
fit = smf.ols(sys.argv[2], pandas.read_csv(sys.argv[1])).fit()
"""
SUMMARY = 'print(fit.summary(), fit.params.tolist(), sep="\\n")'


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


def inside(n):
    def case(name, run, r_run, answer=np.asarray, formula=FORMULA):
        mine = Python(lambda inputs: run(lineal.lm(formula, inputs.pandas)), answer)
        peers = {"R": R(f"{{ fit <- lm({formula}, d); {r_run} }}")}
        return Case(f"{name}, fit included, {n:,} rows", partial(simulate, n, 4), mine, peers)

    numbers = ("sigma", "deviance", "df_residual", "nobs", "loglik", "aic", "bic", "rank")
    return [
        case(
            "fitted and residuals",
            lambda fit: [fit.fitted(), fit.residuals()],
            "list(fitted(fit), residuals(fit))",
            np.concatenate,
        ),
        case(
            "coef, formula, sigma, aic and other numbers",
            lambda fit: [fit.formula(), fit.coef(), *(getattr(fit, name)() for name in numbers)],
            "formula(fit); c(coef(fit), sigma(fit), deviance(fit), df.residual(fit), nobs(fit), "
            "logLik(fit), AIC(fit), BIC(fit), fit$rank)",
            lambda found: np.hstack(found[1:]),
        ),
        case(
            "model_frame and model_matrix",
            lambda fit: [fit.model_frame(), fit.model_matrix()],
            "list(model.frame(fit), model.matrix(fit))",
            np.hstack,
        ),
        case("qr", lambda fit: fit.qr().q, "qr.Q(qr(fit))"),
        case("effects", lambda fit: fit.effects(), "effects(fit)"),
        case(
            "alias and accuracy",
            lambda fit: [fit.alias(), fit.accuracy()],
            "kappa(fit); unclass(alias(fit)$Complete)",
            lambda found: found[0],
            f"{FORMULA} + I(x1 + x2)",
        ),
    ]


def keeping(n):
    def with_folder(inputs):
        return lineal.lm(FORMULA, inputs.pandas), inputs.folder

    def round_trip(given):
        given[0].save(given[1] / "fit.json")
        return lineal.load(given[1] / "fit.json").coef()

    def write(given):
        given[0].write_rows(given[1] / "rows.csv")
        return given[1] / "rows.csv"

    def case(name, mine, r_run, r_answer="result"):
        peers = {"R": in_r(r_run, r_answer)}
        return Case(f"{name}, {n:,} rows", partial(simulate, n, 4), mine, peers)

    return [
        case(
            "save and load",
            Python(round_trip, setup=with_folder),
            "{ saveRDS(fit, f <- paste0(tempdir(), '/f'), compress = FALSE); coef(readRDS(f)) }",
        ),
        case(
            "add 100 rows",
            Python(
                lambda given: given[0].add(given[1]).coef(),
                setup=lambda inputs: (lineal.lm(FORMULA, inputs.pandas), inputs.pandas[:100]),
            ),
            "coef(update(fit, data = rbind(d, d[1:100, ])))",
        ),
        case(
            "write_rows",
            Python(write, lambda path: pd.read_csv(path, index_col=0), with_folder),
            "write.csv(cbind(fitted(fit), resid(fit)), f <- file.path(tempdir(), 'rows'))",
            "read.csv(f)[-1]",
        ),
    ]


def process(words, answer):
    """A new Python each time, so that start-up counts."""

    def run(path):
        command = [sys.executable, *(path if word == "FILE" else word for word in words)]
        done = subprocess.run(command, capture_output=True, check=True, cwd=Path(path).parent)
        return done.stdout.decode()

    def setup(inputs):
        compileall.compile_dir(Path(lineal.__file__).parent, quiet=1)  # as pip did for the peers
        return inputs.csv

    return Python(run, answer, setup)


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
                ["-c", SCRIPT + SUMMARY, "FILE", FORMULA],
                lambda out: json.loads(out.splitlines()[-1]),
            )
        },
        must=2 if n == SIZES[0] else 1,
        aim=3,
        rtol=1e-3,  # the summary is rounded
    )


def command(name, options=(), script=None, answer=None):
    """A command on a small file, where start-up is most of the time. `script` follows SCRIPT."""
    model = [] if name == "lesson" else ["FILE", FORMULA]
    rtol, answer = (1e-6, answer) if answer else (None, lambda _: 0)
    mine = process(["-m", "lineal", name, *model, *options], answer)
    theirs = process(["-c", f"{SCRIPT}{script}", "FILE", FORMULA], answer)
    peers = {"statsmodels": theirs} if script else {}
    return Case(f"lineal {name}, with start-up", partial(simulate, 200, 4), mine, peers, rtol=rtol)


COMMANDS = [
    command(
        "predict",
        script="fit.fittedvalues.to_csv(sys.stdout)",
        answer=lambda out: pd.read_csv(io.StringIO(out)).iloc[:, 1],
    ),
    command(
        "plot",
        ["--kind", "av", "-o", "plot.png"],
        "import statsmodels.api as sm; sm.graphics.plot_partregress_grid(fit).savefig('plot.png')",
    ),
    command("check"),
    command("explain"),
    command("report", ["-o", "report.html"]),
    command("lesson", ["five-points"]),
]
CASES = [
    *(case for cases in (methods, inside, keeping) for n in SIZES for case in cases(n)),
    *map(command_line, SIZES),
    *COMMANDS,
]
