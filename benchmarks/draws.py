"""Times fits drawn at random, each beside the fastest peer, to find where lineal is slow.

    python benchmarks/draws.py [COUNT] [--seed S] [--json FILE] [--picture FILE]

A peer fits the same model in the same spelling: dummies as dummies, and a bar as a bar. The exit
status is 1 if an answer differs, or if the draws that take the peer 10 ms or more miss a target.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import warnings
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import chart
import glum
import harness
import numpy as np
import pandas as pd
from cases.fitting import polars_report
from harness import Case, Python, R, correlated, measure, xs
from run import duration, times_as_fast
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import lineal

KINDS = {
    "lm": 0.3,
    "dummies": 0.15,
    "effects": 0.15,
    "instruments": 0.1,
    "logit": 0.15,
    "Poisson": 0.15,
}
FAMILIES = {"logit": "binomial", "Poisson": "poisson"}
WORTH_TIMING, LOWEST, MEDIAN = 0.01, 1.2, 4
MOST_VALUES = 25_000_000


@dataclass
class Draw:
    seed: int
    kind: str
    rows: int
    columns: int
    correlation: float
    r_squared: float
    gaps: bool
    weights: bool
    levels: dict

    @classmethod
    def of(cls, seed):
        rng = np.random.default_rng(seed)

        def spread(low, high):
            return round(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))

        kind, rows = str(rng.choice(list(KINDS), p=list(KINDS.values()))), spread(100, 5e6)
        columns = spread(1, min(400 if kind == "lm" else 60, rows / 30, MOST_VALUES / rows))
        most = 0
        if kind == "effects" or (kind == "instruments" and rng.random() < 0.5):
            most = rows / 20
        elif kind == "dummies" or (kind in FAMILIES and rng.random() < 0.4):
            most = min(200, rows / 100, MOST_VALUES / rows)
        levels = {name: spread(2, most) for name in "abc"[: rng.integers(1, 4) if most else 0]}
        r_squared = rng.choice([0.1, 0.6] if kind in FAMILIES else [0.1, 0.6, 0.99, 0.999999])
        correlation, (gaps, weights) = rng.choice([0, 0.5, 0.9, 0.99]), rng.random(2) < 0.25
        return cls(
            seed, kind, rows, columns, correlation, r_squared, bool(gaps), bool(weights), levels
        )

    def table(self):
        rng, n = np.random.default_rng(self.seed + 1), self.rows
        data = correlated(n, self.columns, self.seed, self.correlation, self.r_squared)
        for name, count in self.levels.items():
            codes = rng.integers(count, size=n)
            data["y"] += 0.3 * rng.normal(size=count)[codes]
            data[name] = pd.Categorical.from_codes(codes, [f"{name}{k:06}" for k in range(count)])
        if self.kind == "instruments":
            data["z"] = data.x1 / data.x1.std() + rng.normal(size=n)
        elif self.kind in FAMILIES:
            counts = (
                rng.binomial(1, expit(data.y))
                if self.kind == "logit"
                else rng.poisson(np.exp(data.y / 2))
            )
            data["y"] = counts.astype(float)
        if self.weights:
            data["w"] = rng.integers(1, 5, n).astype(float)
        if self.gaps:
            data["x1"] = data.x1.mask(rng.random(n) < 0.05)
        return data

    @property
    def formula(self):
        numbers, factors = xs(self.columns), " + ".join(self.levels)
        if self.kind == "instruments":
            return " | ".join(
                filter(None, [f"y ~ {' + '.join(numbers[1:]) or 1}", factors, "x1 ~ z"])
            )
        return (
            f"y ~ {' + '.join(numbers)}"
            + (" | " if self.kind == "effects" else " + ") * bool(factors)
            + factors
        )

    def case(self):
        """Every contender's answer is the slopes of x1 to xp."""
        names, options = xs(self.columns), {"weights": "w"} if self.weights else {}
        fit = (
            partial(lineal.glm, family=FAMILIES[self.kind]) if self.kind in FAMILIES else lineal.lm
        )
        ours = Python(
            lambda inputs: fit(self.formula, inputs.pandas, **options).summary().coefficients,
            lambda table: table["Estimate"][names],
        )
        if self.kind == "lm" and not self.weights:  # polars-ds's weights fail on polars 2
            peer = polars_report(names, null_policy="skip" if self.gaps else "raise")
            peers = {
                "polars-ds": Python(
                    peer.run, lambda result: peer.answer(result)["beta"], peer.setup
                )
            }
        elif self.kind in FAMILIES:
            peers = self._glm_peers(names)
        else:
            weights = ", weights = ~w" * self.weights
            call = f'coeftable(feols({self.formula}, d, vcov = "iid"{weights}))'
            rows = f'match(paste0("x", 1:{self.columns}), sub("^fit_", "", rownames(result)))'
            peers = {"fixest": R(call, f"as.matrix(result)[{rows}, 1]")}
        return Case(str(self), self.table, ours, peers, rtol=1e-3)

    def _glm_peers(self, names):
        def contender(model, expand):
            def run(inputs):
                data = inputs.pandas.dropna() if self.gaps else inputs.pandas
                x = expand(data[[*names, *self.levels]])
                return model.fit(x, data.y, sample_weight=data.w if self.weights else None).coef_

            return Python(run, lambda coef: np.ravel(coef)[: len(names)])

        newton = {"solver": "newton-cholesky", "tol": 1e-9}
        by_glum = glum.GeneralizedLinearRegressor(
            family=FAMILIES[self.kind], alpha=0, gradient_tol=1e-9, drop_first=True
        )
        by_sklearn = (
            LogisticRegression(C=np.inf, **newton)
            if self.kind == "logit"
            else PoissonRegressor(alpha=0, **newton)
        )
        dummies = partial(pd.get_dummies, drop_first=True, dtype=float)
        return {
            "glum": contender(by_glum, lambda x: x),
            "scikit-learn": contender(by_sklearn, dummies),
        }

    def __str__(self):
        parts = [
            self.kind,
            f"{self.rows:,} x {self.columns}",
            f"r {self.correlation}",
            f"R² {self.r_squared}",
        ]
        parts += [f"levels {list(self.levels.values())}"] * bool(self.levels)
        return ", ".join(parts + ["gaps"] * self.gaps + ["weights"] * self.weights)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", nargs="?", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first draw")
    parser.add_argument("--json", type=Path, help="also write the results here")
    parser.add_argument("--picture", type=Path, help="draw the map here")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript")) or sys.exit("This needs Rscript.")
    harness.SECONDS_EACH, harness.LONG_RUN, harness.LEAST_RUNS = 0.15, 0.3, 2
    results = []
    for draw in map(Draw.of, range(arguments.seed, arguments.seed + arguments.count)):
        times, differing = measure(draw.case(), rscript)
        ours, peer = times.pop("lineal"), min(times, key=times.get)
        results.append(asdict(draw) | {"lineal": ours, "peer": times[peer], "differing": differing})
        print(
            f"{draw.seed:4} {times_as_fast(times[peer] / ours):>7} {duration(ours):>9} {peer} "
            f"{duration(times[peer])}: {draw}{f' (DIFFERS FROM {differing})' * bool(differing)}",
            flush=True,
        )
        if arguments.json:
            arguments.json.write_text(json.dumps(results))
    if arguments.picture:
        chart.draw_map(results, WORTH_TIMING, arguments.picture)
    ratios = [r["peer"] / r["lineal"] for r in results if r["peer"] >= WORTH_TIMING] or [np.nan]
    lowest, median = min(ratios), statistics.median(ratios)
    print(
        f"{len(ratios)} draws count: lowest {lowest:.2f}x (must {LOWEST}), "
        f"median {median:.2f}x (must {MEDIAN})"
    )
    return any(r["differing"] for r in results) or lowest < LOWEST or median < MEDIAN


if __name__ == "__main__":
    sys.exit(main())
