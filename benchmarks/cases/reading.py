"""`lineal.read`: from a file to a pandas DataFrame. Files as data for a fit are in streaming.py."""

from functools import partial

import pandas as pd
import polars as pl
from harness import Case, Python, simulate

import lineal

#: For each kind of file: how to write it, and how pandas and polars read it.
KINDS = {
    "csv": (pl.DataFrame.write_csv, pd.read_csv, pl.read_csv),
    "semicolons.csv": (
        partial(pl.DataFrame.write_csv, separator=";", decimal_comma=True),
        partial(pd.read_csv, sep=";", decimal=","),
        partial(pl.read_csv, separator=";", decimal_comma=True),
    ),
    "parquet": (pl.DataFrame.write_parquet, pd.read_parquet, pl.read_parquet),
    "jsonl": (pl.DataFrame.write_ndjson, partial(pd.read_json, lines=True), pl.read_ndjson),
    "xlsx": (
        lambda frame, path: frame.to_pandas().to_excel(path, index=False),
        partial(pd.read_excel, engine="calamine"),
        None,
    ),
}


def reading(kind, n):
    write, by_pandas, by_polars = KINDS[kind]

    def path(inputs):
        target = inputs.folder / f"read.{kind}"
        if not target.exists():
            write(inputs.polars.cast({"g": pl.String}), target)
        return target

    def contender(read):
        return Python(read, lambda frame: frame.drop(columns="g"), path)

    peers = {"pandas": contender(by_pandas)}
    if by_polars:
        peers["polars"] = contender(lambda path: by_polars(path).to_pandas())
    return Case(
        f"read {n:,} x 6 {kind}", partial(simulate, n, 4, g=20), contender(lineal.read), peers, 0
    )


CASES = [reading(kind, n) for kind in KINDS for n in (100, 20_000 if kind == "xlsx" else 500_000)]
