"""Runs every public method on n and on 10n rows, and prints how its time and memory grow.

    python benchmarks/scaling.py [--rows N] [-k TEXT]

Time is the best of a few runs. Memory is the peak that `tracemalloc` sees, which leaves out Arrow's
own buffers. The exit status is 1 if either grows more than tenfold, beyond the noise allowed below.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
import warnings
from operator import methodcaller
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
from harness import simulate
from matplotlib import pyplot
from run import duration

import lineal

FORMULA = "y ~ g + x1 + x2 + x3"
PANEL = "y ~ x1 + x2 + x3 | g + firm"
# The smaller table fits in the processor's cache and the larger does not, which alone can double
# the time for each row. Memory varies with how many blocks the threads hold at once.
TIME_NOISE, SECONDS_NOISE = 2.0, 0.005
MEMORY_NOISE, BYTES_NOISE = 1.1, 2**20

#: The calls that need arguments. Every other method of a fit is called without any.
CALLS = {
    "lm": lambda s: lineal.lm(FORMULA, s.data),
    "lm, from CSV": lambda s: lineal.lm(FORMULA, lineal.scan(s.csv)),
    "lm, fixed effects": lambda s: lineal.lm(PANEL, s.data, cluster="firm").tidy(),
    "ivreg": lambda s: lineal.ivreg("y ~ x1 + x2 | x3 + x2", s.data).iv_tests(),
    "glm": lambda s: lineal.glm("high ~ g + x1 + x2 + x3", s.data, "binomial"),
    "glm, fixed effects": lambda s: lineal.glm("count ~ x1 + x2 | g + firm", s.data, "poisson"),
    "glm_nb": lambda s: lineal.glm_nb("count ~ g + x1", s.data),
    "aov": lambda s: str(lineal.aov("y ~ g", s.data).summary()),
    "lm_fit": lambda s: lineal.lm_fit(s.data[["x1", "x2", "x3"]], s.data.y),
    "lm_by": lambda s: lineal.lm_by("y ~ x1", s.data, "firm").tidy(),
    "lineal.model_matrix": lambda s: lineal.model_matrix(FORMULA, s.data),
    "lineal.anova": lambda s: lineal.anova(s.line, s.fit),
    "compare": lambda s: str(lineal.compare(s.line, s.fit)),
    "read": lambda s: lineal.read(s.csv),
    "Rng": lambda s: [getattr(lineal.Rng(1), f)(len(s.data)) for f in ("rnorm", "runif", "sample")],
    "abline": lambda s: s.line.abline(pyplot.subplots()[1]),
    "add": lambda s: s.fit.add(s.data),
    "add1": lambda s: s.line.add1(FORMULA),
    "avg_slopes, logit": lambda s: s.logit.avg_slopes(),
    "bootstrap": lambda s: s.fit.bootstrap(10, seed=1),
    "delta_method": lambda s: s.fit.delta_method("x1 / x2"),
    "emtrends": lambda s: s.fit.emtrends("g", "x1"),
    "fixef": lambda s: s.panel.fixef(),
    "emmeans": lambda s: s.fit.emmeans("g").pairs(),
    "explain": lambda s: str(s.fit.explain()),
    "linear_hypothesis": lambda s: s.fit.linear_hypothesis("x1 = x2"),
    "plot_binned": lambda s: s.logit.plot_binned(),
    "plot_fit": lambda s: s.line.plot_fit(),
    "predict": lambda s: s.fit.predict(s.data, interval="prediction"),
    "qr": lambda s: s.fit.qr().q,
    "report": lambda s: s.fit.report(s.folder / "report.html"),
    "save": lambda s: s.fit.save(s.folder / "fit.json"),
    "load": lambda s: lineal.load(s.folder / "saved.json"),
    "step": lambda s: s.line.step(FORMULA),
    "summary": lambda s: str(s.fit.summary()),
    "tukey_hsd": lambda s: s.fit.tukey_hsd("g"),
    "update": lambda s: s.fit.update("~ . - x1"),
    "vcov, HC3": lambda s: s.fit.vcov("HC3"),
    "vcov, Newey-West": lambda s: s.fit.vcov("NW", lag=4),
    "vcov, clustered": lambda s: s.fit.vcov(cluster="firm"),
    "write_predictions": lambda s: s.fit.write_predictions(s.folder / "new.parquet", s.data),
    "write_rows": lambda s: s.fit.write_rows(s.folder / "rows.parquet"),
}
LEFT_OUT = {"shapiro_test"}  # it takes at most 5,000 rows


def every_call():
    named = {*CALLS, *LEFT_OUT}
    plain = [name for name in dir(lineal.Fit) if name[0] != "_" and name not in named]
    return CALLS | {name: lambda s, call=methodcaller(name): call(s.fit) for name in plain}


def setting(n, folder):
    """There are more firms as there are more rows, and y is positive, for Box-Cox."""
    folder.mkdir()
    data = simulate(n, 3, g=5)
    data = data.assign(y=data.y + 20, firm=np.random.default_rng(1).integers(n // 100, size=n))
    data["high"] = (data.y > 21).astype(float)
    data["count"] = np.random.default_rng(2).negative_binomial(2, 1 / (1 + np.exp(data.x1 / 4)))
    data.to_csv(folder / "data.csv", index=False, float_format="%.6f")
    fit, line = lineal.lm(FORMULA, data), lineal.lm("y ~ x1", data)
    fit.save(folder / "saved.json")
    fits = {"fit": fit, "line": line, "panel": lineal.lm(PANEL, data)}
    fits["logit"] = lineal.glm("high ~ g + x1 + x2 + x3", data, "binomial")
    return SimpleNamespace(data=data, folder=folder, csv=folder / "data.csv", **fits)


def cost(call, given):
    """Seconds and bytes."""
    times = []
    while len(times) < 2 or (len(times) < 7 and sum(times) < 0.25):
        start = time.perf_counter()
        call(given)
        times.append(time.perf_counter() - start)
        pyplot.close("all")
    tracemalloc.start()
    call(given)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000, help="n (default: 100,000)")
    parser.add_argument("-k", default="", help="only calls whose name contains this")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    matplotlib.use("agg")
    sizes, failed = (arguments.rows, 10 * arguments.rows), False
    print(f"| call | time at {sizes[1]:,} rows | growth | memory | growth |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        settings = [setting(n, Path(folder, str(n))) for n in sizes]
        for name, call in every_call().items():
            if arguments.k not in name:
                continue
            (short, little), (long, much) = (cost(call, given) for given in settings)
            slow = long > 10 * short * TIME_NOISE + SECONDS_NOISE
            large = much > 10 * little * MEMORY_NOISE + BYTES_NOISE
            failed = failed or slow or large
            print(
                f"| {name} | {duration(long)} | {long / short:.1f}x{' (too much)' * slow} | "
                f"{much / 1e6:.1f} MB | {much / max(1, little):.1f}x{' (too much)' * large} |",
                flush=True,
            )
    return failed


if __name__ == "__main__":
    sys.exit(main())
