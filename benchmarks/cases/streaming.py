"""From a file or a lazy source to estimates and standard errors, and from a fit to a file."""

from functools import partial

import duckdb
import numpy as np
import polars as pl
import pyarrow.dataset
from cases.fitting import ours, polars_report
from harness import Case, Python, numeric_formula, simulate, xs

import lineal

READERS = {"csv": pl.read_csv, "parquet": pl.read_parquet, "snappy": pl.read_parquet}
TITLES = {"csv": "CSV", "parquet": "Parquet (zstd)", "snappy": "Parquet (snappy)"}
LAZY = {
    "polars LazyFrame": pl.scan_parquet,
    "DuckDB relation": duckdb.read_parquet,
    "Arrow dataset": pyarrow.dataset.dataset,
}


def from_file(n, p, form, must=None, used=None):
    names = xs(used or p)
    read = partial(READERS[form], columns=["y", *names])
    peers = {"polars + polars-ds": polars_report(names, read, form)}
    title = f"{n:,} x {p} {TITLES[form]}" + (f", {used} columns used" if used else "")
    contender = ours(numeric_formula(len(names)), names, form)
    return Case(title, partial(simulate, n, p), contender, peers, must, 2)


def from_query(kind, n, p):
    contender = ours(numeric_formula(p), xs(p), lambda inputs: LAZY[kind](inputs.parquet))
    peers = {"polars + polars-ds": polars_report(xs(p), pl.read_parquet, "parquet")}
    return Case(f"{n:,} x {p} {kind}", partial(simulate, n, p), contender, peers)


def predictions(n, p):
    """The peer multiplies by coefficients that it is given."""

    def setup(inputs):
        fit = lineal.lm(numeric_formula(p), inputs.pandas)
        return fit, inputs.parquet, inputs.folder / "out.parquet"

    def with_lineal(given):
        given[0].write_predictions(given[2], given[1])
        return given[2]

    def with_polars(given):
        intercept, *slopes = given[0].coef()
        fit = intercept + sum(b * pl.col(x) for b, x in zip(slopes, xs(p), strict=True))
        pl.scan_parquet(given[1]).select(fit=fit).with_row_index("row").sink_parquet(given[2])
        return given[2]

    def answer(path):
        return np.asarray(pl.read_parquet(path)["fit"])

    title = f"{n:,} x {p} parquet, predictions to parquet"
    peers = {"polars": Python(with_polars, answer, setup)}
    return Case(title, partial(simulate, n, p), Python(with_lineal, answer, setup), peers, 0.6)


CASES = [
    from_file(1000, 4, "csv"),
    from_file(1000, 4, "parquet"),
    from_file(10**6, 4, "csv", 0.9),
    from_file(10**6, 10, "csv", 0.9),
    from_file(10**6, 20, "csv", 0, used=3),
    from_file(10**6, 4, "parquet", 1.3),
    from_file(10**6, 10, "parquet", 1.3),
    from_file(10**7, 2, "parquet", 1.3),
    from_file(10**6, 4, "snappy", 1.5),
    from_file(10**6, 10, "snappy", 1.5),
    *(from_query(kind, 2 * 10**6, 10) for kind in LAZY),
    predictions(2 * 10**6, 10),
]
