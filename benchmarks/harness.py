"""Times lineal beside its peers on the same data in one run, and checks that the answers agree.

A module in `cases/` lists its cases in `CASES`. Each contender's time is its best of several runs.
"""

import gc
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

SECONDS_EACH = 0.6  # a contender is repeated for about this long
LEAST_RUNS, LONG_RUN = 3, 2.0  # and at least this often, unless one run takes this many seconds
SHORT_CALL = 0.003


def simulate(n, p, seed=0, **levels):
    """y, normal x1 to xp, and a categorical for each keyword, with that many levels."""
    rng = np.random.default_rng(seed)
    columns = {f"x{j + 1}": rng.normal(size=n) for j in range(p)}
    y = 1 + rng.normal(size=n)
    for x in columns.values():
        y += rng.uniform(-1, 1) * x
    for name, count in levels.items():
        codes = rng.integers(count, size=n)
        y += rng.normal(size=count)[codes]
        columns[name] = pd.Categorical.from_codes(codes, [f"{name}{k:05}" for k in range(count)])
    return pd.DataFrame({"y": y, **columns})


def correlated(n, p, seed=0, correlation=0.7, r_squared=0.6):
    """y, and x1 to xp in units and about means of their own, with one correlation among all."""
    rng = np.random.default_rng(seed)
    common, signal, columns = correlation**0.5 * rng.normal(size=n), np.zeros(n), {}
    for name in xs(p):
        x = common + (1 - correlation) ** 0.5 * rng.normal(size=n)
        signal += rng.uniform(-1, 1) * x
        columns[name] = 10 ** rng.uniform(-1, 1) * (x + rng.uniform(-2, 2))
    y = (r_squared**0.5 / signal.std()) * signal + (1 - r_squared) ** 0.5 * rng.normal(size=n)
    return pd.DataFrame({"y": y, **columns})


def xs(p):
    return [f"x{j + 1}" for j in range(p)]


def numeric_formula(p):
    return "y ~ " + " + ".join(xs(p))


class Inputs:
    """One table in each form that a contender may want. Conversions are not timed."""

    def __init__(self, table, folder):
        self.pandas, self.folder = table, Path(folder)

    @cached_property
    def polars(self):
        return pl.from_pandas(self.pandas)

    @cached_property
    def arrow(self):
        return pa.Table.from_pandas(self.pandas, preserve_index=False)

    @cached_property
    def dict(self):
        return {name: column.values for name, column in self.pandas.items()}

    @cached_property
    def csv(self):
        self.polars.write_csv(self.folder / "data.csv")
        return str(self.folder / "data.csv")

    @cached_property
    def snappy(self):
        """Parquet as pandas writes it; polars packs it harder, with zstd."""
        self.pandas.to_parquet(self.folder / "snappy.parquet")
        return str(self.folder / "snappy.parquet")

    @cached_property
    def parquet(self):
        self.polars.write_parquet(self.folder / "data.parquet")
        return str(self.folder / "data.parquet")


@dataclass
class Python:
    """Times `run(setup(inputs))`. `answer` turns its result into the numbers to compare."""

    run: Callable
    answer: Callable = np.asarray
    setup: Callable = lambda inputs: inputs

    def measure(self, inputs, _):
        given = self.setup(inputs)
        gc.collect()
        time.sleep(0.15)  # lets the last contender's threads go to sleep
        times = []
        while len(times) < LEAST_RUNS or sum(times[1:]) < SECONDS_EACH:
            start = time.perf_counter()
            result = self.run(given)
            times.append(time.perf_counter() - start)
            if times[-1] > LONG_RUN and (len(times) > 1 or times[0] > 3 * LONG_RUN):
                break
        return min(times), np.asarray(self.answer(result), dtype=float)


@dataclass
class R:
    """Times R code on the data frame `d`. `answer` is R code on its `result`."""

    run: str
    answer: str = "result"
    setup: str = "NULL"

    def measure(self, inputs, rscript):
        columns = []
        for j, (name, column) in enumerate(inputs.pandas.items()):
            entry = {"name": name, "file": str(inputs.folder / f"{j}.bin")}
            if not pd.api.types.is_numeric_dtype(column):
                coded = pd.Categorical(column)
                entry |= {"levels": list(coded.categories), "text": column.dtype != "category"}
                column = pd.Series(coded.codes + 1).where(coded.codes >= 0)
            column.to_numpy(float, na_value=np.nan).tofile(entry["file"])
            columns.append(entry)
        job = vars(self) | {"columns": columns, "n": len(inputs.pandas)}
        job |= {"seconds": SECONDS_EACH, "runs": LEAST_RUNS, "long": LONG_RUN}
        job["out"] = str(inputs.folder / "answer.bin")
        script = Path(__file__).with_name("time_r.R")
        subprocess.run([rscript, script], input=json.dumps(job), text=True, check=True)
        seconds, *answer = np.fromfile(job["out"])
        return seconds, np.array(answer)


@dataclass
class Case:
    """`must` and `aim` are ratios to the fastest peer, or to the peer named `against`.

    Unless `must` is given it is 1, or nothing for a call so short that it is all overhead. 0 is
    for a case that is timed, but has no target.
    Matrices are compared column by column, as R stores them. Answers must agree within `rtol` of
    each value plus a thousandth of that of the largest; None is for results that are random.
    """

    name: str
    data: Callable
    lineal: Python
    peers: dict = field(default_factory=dict)
    must: float | None = None
    aim: float = 2
    against: str | None = None
    rtol: float | None = 1e-6

    def must_at(self, seconds):
        return int(seconds >= SHORT_CALL) if self.must is None else self.must


def measure(case, rscript):
    """The times in seconds, by contender, and the peers whose answers differ from lineal's."""
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(case.data(), folder)
        seconds, ours = case.lineal.measure(inputs, rscript)
        times, differing = {"lineal": seconds}, []
        for name, peer in case.peers.items():
            if isinstance(peer, R) and not rscript:
                continue
            times[name], theirs = peer.measure(inputs, rscript)
            if case.rtol is not None and not _agree(ours.ravel("F"), theirs.ravel("F"), case.rtol):
                differing.append(name)
    return times, differing


def _agree(ours, theirs, rtol):
    floor = rtol * 1e-3 * np.nanmax(np.abs(theirs), initial=0)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol, floor, equal_nan=True)
