"""Measures fits on Parquet files that need not fit in memory. Linux only.

    python benchmarks/large_data.py scaling    # time and peak memory at 2M and 20M rows
    python benchmarks/large_data.py capped     # 200M rows under a 1 GB cap
    python benchmarks/large_data.py logit      # a logit on 50M rows, within 500 MB
    python benchmarks/large_data.py methods    # time, passes and peak memory of each method
    python benchmarks/large_data.py cluster    # costs by partition, and 10 billion rows from them

Each measurement runs in a process of its own. The files go in a temporary folder. Past the first
ten, they are links to those ten, so 200M rows take only 300 MB of disk; all are read and decoded.
The exit status is 1 if a target is missed.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

FORMULA = "y ~ x1 + x2 + x3 + g"
FILE_ROWS, DISTINCT_FILES = 10**6, 10
CAP_BYTES = 10**9
METHODS = [
    "fit.anova(), fit.anova(type=2), fit.drop1(), fit.vif(), fit.confint(), fit.glance()",
    "fit.step()",
    "str(fit.summary())",
    "fit.vcov(type='HC3')",
    "fit.vcov(cluster='g')",
    "fit.vcov(type='NW', lag=3)",
    "fit.press()",
    "fit.outlier_test()",
    "fit.bptest()",
    "fit.dwtest()",
    "fit.bgtest()",
    "fit.resettest()",
    "fit.emmeans('g')",
    "fit.boxcox()",
    "fit.standardize()",
    "fit.check()",
    "fit.plot()",
    "fit.plot_fit()",
    "fit.av_plots()",
    "fit.report(out + '.html')",
    "fit.save(out + '.json')",
    "fit.write_rows(out + '.parquet')",
    "lineal.lm('y ~ scale(x1)', data)",
    "lineal.lm('y ~ poly(x1, 3)', data)",
    "lineal.lm('y ~ ns(x1, 4)', data)",
]


def make_files(folder, count):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    for number in range(count):
        path = Path(folder, f"part-{number}.parquet")
        if path.exists():
            continue
        if number >= DISTINCT_FILES:
            os.link(Path(folder, f"part-{number % DISTINCT_FILES}.parquet"), path)
            continue
        rng = np.random.default_rng(number)
        x, codes = rng.normal(size=(3, FILE_ROWS)), rng.integers(20, size=FILE_ROWS)
        y = 30 + np.array([1, 2, 3]) @ x + codes / 10 + rng.normal(size=FILE_ROWS)
        g = pa.array([f"g{k:02}" for k in range(20)]).take(codes)
        pq.write_table(pa.table({"y": y, "x1": x[0], "x2": x[1], "x3": x[2], "g": g}), path)
    return f"{folder}/*.parquet"


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def child(data, statement, cap):
    """Time `statement`, after a fit unless it makes its own."""
    import resource

    if int(cap):
        resource.setrlimit(resource.RLIMIT_DATA, (int(cap), int(cap)))
    import lineal
    from lineal.data.streaming import LocalSource

    warnings.simplefilter("ignore")
    lineal.lm("hardness ~ dens", lineal.dataset("janka")).summary()
    scope = {"lineal": lineal, "data": data, "out": data.replace("*.parquet", "_out")}
    if "lm(" not in statement:
        scope["fit"] = lineal.lm(FORMULA, data)
    passes, on_pieces = [], LocalSource.on_pieces
    LocalSource.on_pieces = lambda *arguments: passes.append(1) or on_pieces(*arguments)
    start = time.perf_counter()
    exec(statement, scope)
    print(json.dumps([time.perf_counter() - start, len(passes), peak_megabytes()]))


def measure(data, statement, cap=0):
    command = [sys.executable, __file__, "child", data, statement, str(cap)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def checked_fit(files):
    return (
        f"fit = lineal.lm({FORMULA!r}, data); table = fit.summary().coefficients\n"
        f"assert fit.nobs() == {files * FILE_ROWS} and abs(table.loc['x2'].iloc[0] - 2) < 0.01"
    )


def scaling(folder):
    found = []
    for files in (2, 20):
        data = make_files(folder, files)
        seconds, _, peak = min(measure(data, checked_fit(files)) for _ in range(3))
        print(f"{files}M rows: {seconds:.2f} s, {peak:.0f} MB")
        found.append((seconds, peak))
    slower, larger = (found[1][j] / found[0][j] for j in range(2))
    print(f"ten times the rows: {slower:.1f} times the time, {larger:.2f} times the memory")
    return slower <= 10 and larger < 1.3 and found[1][1] < 500


def capped(folder):
    seconds, passes, peak = measure(make_files(folder, 200), checked_fit(200), CAP_BYTES)
    print(f"200M rows under a 1 GB cap: {seconds:.1f} s, {passes} pass, {peak:.0f} MB")
    return True


def logit(folder):
    statement = (
        "fit = lineal.glm('I(y > 31) ~ x1 + x2 + x3 + g', data, 'binomial'); b = fit.coef()\n"
        "assert fit.nobs() == 50_000_000 and abs(b['x2'] / b['x1'] - 2) < 0.01"
    )
    seconds, passes, peak = measure(make_files(folder, 50), statement)
    print(f"a logit on 50M rows: {seconds:.1f} s, {passes} passes, {peak:.0f} MB")
    return peak < 500


def methods(folder):
    print("| call | passes | seconds at 10M rows | MB at 2M | MB at 10M |\n" + "| --- " * 5 + "|")
    small, large = (Path(folder, name) for name in "ab")
    small.mkdir(), large.mkdir()
    small, large, bounded = make_files(small, 2), make_files(large, 10), True
    for statement in METHODS:
        before = measure(small, statement)[2]
        seconds, passes, peak = measure(large, statement)
        print(
            f"| `{statement}` | {passes} | {seconds:.2f} | {before:.0f} | {peak:.0f} |", flush=True
        )
        bounded &= peak < 1.3 * before
    return bounded


def cluster(folder):
    """A worker's time for a partition, and what each costs the client and the scheduler."""
    import numpy as np
    import pandas as pd
    from distributed import LocalCluster

    import lineal

    def timed(data):
        start = time.perf_counter()
        fit = lineal.lm(FORMULA, data)
        return time.perf_counter() - start, fit

    tiny = Path(folder, "tiny")
    tiny.mkdir()
    data = make_files(folder, 10)
    rows = pd.read_parquet(Path(folder, "part-0.parquet"))[:200]
    for number in range(500):
        rows.to_parquet(tiny / f"{number}.parquet")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(1, 1, scheduler_kwargs={"dashboard": False}, **local) as running,
        lineal.on_cluster(running.scheduler_address),
    ):
        seconds, fit = min((timed(data) for _ in range(3)), key=lambda run: run[0])
        overhead = min(timed(tiny)[0] for _ in range(2)) / 500
    np.testing.assert_allclose(fit.coef(), timed(data)[1].coef(), rtol=1e-10)
    work, partitions = seconds / 10, 10**10 // FILE_ROWS
    size = Path(folder, "part-0.parquet").stat().st_size
    print(f"a partition of 1M rows ({size / 1e6:.0f} MB) on one core: {1000 * work:.0f} ms")
    print(f"a partition of 200 rows, which is all overhead: {1000 * overhead:.1f} ms")
    print(f"a partition's result: {len(pickle.dumps(fit._model.sums[1])) / 1e3:.1f} kB")
    parallel, serial = partitions * work / 100, partitions * overhead
    print(f"10 billion rows on 100 one-core workers: {parallel:.0f} s of work each, and at most")
    print(f"{serial:.0f} s more if none of the overhead is shared among them")
    return True


if __name__ == "__main__":
    if sys.argv[1:2] == ["child"]:
        child(*sys.argv[2:])
    else:
        chosen = {f.__name__: f for f in (scaling, capped, logit, methods, cluster)}.get(
            sys.argv[-1]
        )
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(__doc__ if chosen is None else not chosen(scratch))
