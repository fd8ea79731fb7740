"""Fits on what real data has: other tables and types, gaps, weights, transforms and factors."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
from cases.fitting import fixest, ours, polars_report, r_lm
from harness import Case, Python, R, numeric_formula, simulate, xs

import lineal

N = 10**6
TEN, NAMES = numeric_formula(10), xs(10)
ten = partial(simulate, N, 10)


def numeric(name, data=ten, form="pandas", peer=None, **options):
    peers = {"polars-ds": peer or polars_report(NAMES)}
    return Case(f"1,000,000 x 10, {name}", data, ours(TEN, NAMES, form, **options), peers, 3, 5)


def with_gaps():
    data, rng = ten(), np.random.default_rng(1)
    return data.assign(**{name: data[name].mask(rng.random(N) < 0.02) for name in xs(4)})


def as_doubles(frame):
    return frame.cast(pl.Float64)


def chunked(inputs):
    return pa.Table.from_batches(inputs.arrow.to_batches(max_chunksize=10_000))


def arrays(n, p, order):
    def setup(inputs):
        x = np.column_stack([np.ones(n), inputs.pandas[xs(p)]])
        return np.array(x, order=order), inputs.pandas.y.to_numpy()

    fit = Python(
        lambda xy: lineal.lm_fit(*xy).summary().coefficients,
        lambda table: table.iloc[1:, :2],
        setup,
    )
    name = f"lm_fit, {n:,} x {p}, {order} order"
    return Case(
        name,
        partial(simulate, n, p),
        fit,
        {"polars-ds": polars_report(xs(p))},
        2.5 if order == "C" else 3,
        5,
    )


def against_r(name, right, data, names=("x2",), arguments="", **options):
    """R's `lm` sets the bar: 15 times on large fits, and 1.5 times on small ones."""
    formula, small = f"y ~ {right}", data.args[0] <= 1000
    peers = {"R": r_lm(formula, names, arguments)}
    must, aim = (1.5, 3) if small else (15, 100)
    return Case(
        f"{data.args[0]:,} rows, {name}",
        data,
        ours(formula, list(names), **options),
        peers,
        must,
        aim,
    )


def absorbing(name, terms, absorbed, data):
    formula = numeric_formula(5)
    peers = {"fixest": fixest(f"{formula} | {absorbed}", xs(5))}
    return Case(f"1,000,000 x 5, {name}", data, ours(f"{formula} + {terms}", xs(5)), peers, 2, 5)


def responses(n, m):
    def data():
        return simulate(n, 10 + m)

    formula = f"cbind({', '.join(xs(10 + m)[10:])}) ~ {' + '.join(NAMES)}"
    fit = Python(lambda inputs: lineal.lm(formula, inputs.pandas).coef())
    return Case(
        f"{n:,} x 10, {m} responses", data, fit, {"R": R(f"coef(lm({formula}, d))")}, 15, 100
    )


def matrix(n):
    build = Python(lambda inputs: lineal.model_matrix("~ x1 * a + x2", inputs.pandas))
    peers = {"R": R("model.matrix(~ x1 * a + x2, d)")}
    return Case(f"model_matrix, {n:,} rows", partial(simulate, n, 2, a=5), build, peers)


MANY = dict.fromkeys("abcdefghij", 5)

CASES = [
    numeric("polars", form="polars"),
    numeric("Arrow", form="arrow"),
    numeric(
        "Arrow in 100 chunks",
        form=chunked,
        peer=replace(
            polars_report(NAMES), setup=lambda inputs: pl.from_arrow(chunked(inputs), rechunk=False)
        ),
    ),
    numeric("dict", form="dict"),
    numeric("float32", lambda: ten().astype("float32"), peer=polars_report(NAMES, as_doubles)),
    numeric("integers", lambda: (100 * ten()).astype(int), peer=polars_report(NAMES, as_doubles)),
    numeric("8% incomplete", with_gaps, peer=polars_report(NAMES, null_policy="skip")),
    numeric("8% incomplete, polars", with_gaps, "polars", polars_report(NAMES, null_policy="skip")),
    Case(
        "1,000,000 x 10, weights",
        lambda: ten().assign(w=np.random.default_rng(1).uniform(1, 3, N)),
        ours(TEN, NAMES, weights="w"),
        {"fixest": fixest(TEN, NAMES, ", weights = ~w")},
        must=3,
        aim=5,
    ),
    arrays(N, 10, "C"),
    arrays(N, 10, "F"),
    arrays(200_000, 100, "C"),
    absorbing(
        "text of 20 and 100 levels",
        "a + b",
        "a + b",
        lambda: simulate(N, 5, a=20, b=100).astype({"a": str, "b": str}),
    ),
    absorbing("20 by 10 levels", "a * b", "a^b", partial(simulate, N, 5, a=20, b=10)),
    absorbing(
        "ten factors of 5", " + ".join(MANY), " + ".join(MANY), partial(simulate, N, 5, **MANY)
    ),
    absorbing("a factor of 20,000", "a", "a", partial(simulate, N, 5, a=20_000)),
    absorbing(
        "factors of 50 and 20,000", "a + b", "a + b", partial(simulate, N, 5, a=50, b=20_000)
    ),
    against_r("2 numbers", "x1 + x2", partial(simulate, 10**5, 2)),
    against_r("10 numbers", " + ".join(NAMES), partial(simulate, 10**5, 10)),
    against_r("a factor and slopes", "a * x1 + x2", partial(simulate, 10**5, 2, a=6)),
    against_r("poly", "poly(x1, 3) + x2", partial(simulate, 10**5, 2)),
    against_r("ns", "ns(x1, 5) + x2", partial(simulate, 10**5, 2)),
    against_r("log", "log(abs(x1)) + x2 + I(x2^2)", partial(simulate, N, 2)),
    against_r("poly", "poly(x1, 3) + x2", partial(simulate, N, 2)),
    against_r("ns", "ns(x1, 5) + x2", partial(simulate, N, 2)),
    against_r("bs", "bs(x1, df = 8) + x2", partial(simulate, N, 2)),
    against_r(
        "subset",
        "x1 + x2 + x3",
        partial(simulate, N, 3),
        arguments=", subset = x3 > -1",
        subset="x3 > -1",
    ),
    against_r("two factors crossed", "a * b + x2", partial(simulate, 200, 2, a=3, b=4)),
    against_r("log and poly", "log(abs(x1)) + poly(x3, 2) + x2", partial(simulate, 200, 3)),
    against_r("ns", "ns(x1, 4) + x2", partial(simulate, 200, 2)),
    against_r(
        "weights",
        "x1 + x2",
        partial(simulate, 200, 3),
        arguments=", weights = abs(x3)",
        weights="abs(x3)",
    ),
    responses(200_000, 20),
    matrix(100),
    matrix(N),
]
