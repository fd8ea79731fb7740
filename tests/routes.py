"""However a fit comes about, each of its methods gives the plain fit's answer, or refuses.

A seed draws a model and a route. To run 5,000 of them, and see the failures grouped by cause:

    python tests/routes.py 5000 --seed 0

A kind of model joins by an entry in `KINDS`, and a route by one in `ROUTES`. Methods are found by
inspection; one with a new required parameter needs an entry in `ARGUMENTS`.
"""

import argparse
import contextlib
import io
import random
import re
import tempfile
import time
import traceback
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from answers import contents, difference, is_lineals, parameters, public_methods
from matplotlib import pyplot

import lineal
from lineal.api.glm_fit import GlmFit


class Kind(NamedTuple):
    """`fit(formula, data, **arguments)`. In `formula`, `{}` stands for the drawn terms."""

    fit: Callable
    formula: str
    share: float = 1


KINDS = {
    "lm": Kind(lineal.lm, "y ~ {}", 10),
    "two responses": Kind(lineal.lm, "cbind(y, z) ~ {}", 0.5),
    "clustered": Kind(partial(lineal.lm, cluster="site"), "y ~ {}", 1),
    "logit": Kind(partial(lineal.glm, family="binomial"), "event ~ {}", 1.2),
    "trials": Kind(partial(lineal.glm, family="binomial"), "cbind(hits, 20 - hits) ~ {}", 0.6),
    "Poisson": Kind(partial(lineal.glm, family="poisson"), "count ~ {} + offset(log(w))", 0.8),
    "Gamma": Kind(partial(lineal.glm, family="Gamma", link="log"), "y ~ {}", 0.6),
    "effects": Kind(lineal.lm, "y ~ {} | site + k", 1),
    "instruments": Kind(lineal.lm, "y ~ {} | I(z + o) ~ z + I(z^2)", 0.4),
    "both, clustered": Kind(partial(lineal.lm, cluster="k"), "y ~ {} | k | I(z + o) ~ z", 0.4),
    "Poisson with effects": Kind(
        partial(lineal.glm, family="poisson"), "count ~ {} | k + site", 0.5
    ),
}

# Each is in a model with this chance. See `table` for the columns.
TERMS = {
    "g": 0.6,
    "x:g": 0.15,
    "log(w + 1)": 0.1,
    "poly(u, 2)": 0.1,
    "stamp": 0.25,
    "flat": 0.15,
    "twice": 0.15,
    "trait": 0.15,
    "offset(o)": 0.1,
}
OPTIONS = {
    "weights": (0.4, ["w", "w", "w0"]),
    "offset": (0.15, ["o"]),
    "subset": (0.15, ["u > 0.1"]),
    "na_action": (0.25, ["exclude"]),
}


def table(rng, n, levels, gaps):
    k = rng.permutation(n) % levels
    x, seconds = rng.normal(size=n), rng.uniform(0, 300, n).round()
    g = rng.choice(["a", "b", "c"], n)
    w = rng.uniform(0.5, 2, n)
    columns = {
        "x": x,
        "z": rng.normal(size=n),
        "u": rng.uniform(size=n),
        "g": g,
        "k": k,
        "site": rng.integers(0, 12, n),
        "w": w,
        "w0": w * (rng.uniform(size=n) > 0.05),
        "o": rng.normal(size=n),
        "stamp": 1.7e9 + rng.uniform(0, 3e7, levels).round()[k] + seconds,
        "flat": 5 + rng.choice([1e-3, 1e-7, 1e-15]) * rng.normal(size=n),  # the last is rounding
        "twice": 2 * x + 1,
        "trait": rng.normal(size=levels)[k],  # constant within `k`
        "y": 20 + x + (g == "b") + rng.normal(size=levels)[k] + seconds / 200 + rng.normal(size=n),
    }
    data = pd.DataFrame(columns)
    for name in ("y", "x", "g") if gaps else ():
        data.loc[rng.choice(n, 1 + n // 50), name] = None
    chance = 1 / (1 + np.exp(-x / 2))
    return data.assign(
        event=np.where(rng.random(n) < chance, "yes", "no"),
        hits=rng.binomial(20, chance),
        count=rng.poisson(8 * w * chance),
    )


@dataclass
class Draw:
    seed: int
    kind: str
    route: str
    formula: str
    data: pd.DataFrame
    options: dict
    chance: random.Random

    def fit(self, data, **changes):
        return KINDS[self.kind].fit(self.formula, data, **self.options | changes)

    def __str__(self):
        gaps = ", gaps" * bool(self.data.y.isna().any())
        size = f"{len(self.data)} rows, {self.data.k.nunique()} of k{gaps}"
        return f"seed {self.seed}, {self.route}: {self.formula}, {self.options}, {size}"


def draw(seed):
    chance = random.Random(seed)
    kind, route = (
        chance.choices(list(entries), [entry.share for entry in entries.values()])[0]
        for entries in (KINDS, ROUTES)
    )
    levels = chance.choices([0, 150, 250], [6, 1, 3])[0]
    terms = ["x", *(term for term, share in TERMS.items() if chance.random() < share)]
    if levels:
        terms.insert(chance.randint(0, len(terms)), "factor(k)")
    terms.sort(key=lambda term: (term.startswith("offset"), ":" in term))  # as `update` would
    formula = KINDS[kind].formula.format(" + ".join(terms) + " - 1" * (chance.random() < 0.1))
    options = {
        name: chance.choice(values)
        for name, (share, values) in OPTIONS.items()
        if chance.random() < share
    }
    if "g" in terms and chance.random() < 0.2:
        options["contrasts"] = {"g": chance.choice(["sum", "helmert"])}
    n = 3 * levels + chance.randint(40, 120) if levels or chance.random() > 0.01 else 21_000
    data = table(np.random.default_rng(seed), n, levels or 20, gaps=chance.random() < 0.4)
    return Draw(seed, kind, route, formula, data, options, chance)


def _pieces(case, count):
    cuts = [0, *sorted(case.chance.sample(range(1, len(case.data)), count - 1)), None]
    return [case.data[start:stop] for start, stop in pairwise(cuts)]


def _small(case):
    return case.fit(pa.Table.from_pandas(case.data))


def _large(case):
    with lineal.options(block_rows=len(case.data) // case.chance.randint(2, 4), threads=2):
        return case.fit(case.data)


def _sorted(case):
    case.data, original = case.data.sort_values(case.chance.choice(["k", "g", "y"])), case.data
    try:
        return case.chance.choice([_large, lambda case: case.fit(case.data)])(case)
    finally:
        case.data = original


def _streamed(case):
    for number, piece in enumerate(_pieces(case, 2)):
        piece.to_parquet(f"part-{number}.parquet", index=False)
    with lineal.options(block_rows=len(case.data) // 2):
        return case.fit("part-*.parquet")


def _dask(case):
    return case.fit(dd.from_pandas(case.data, npartitions=2))


def _added(case):
    cut = int(len(case.data) * case.chance.uniform(0.3, 0.95))
    return case.fit(case.data[:cut]).add(case.data[cut:])


def _reopened(fit):
    fit.save("route.json")
    return lineal.load("route.json")


def _loaded(case):
    return _reopened(case.chance.choice([_small, _large, _added])(case))


def _loaded_and_added(case):
    cut = len(case.data) * 2 // 3
    return _reopened(case.fit(case.data[:cut])).add(case.data[cut:])


def _with_dummies(case):
    """A factor that has a matrix for its contrasts is not absorbed."""
    if "factor(k)" not in case.formula:
        return _large(case)
    frame = case.fit(case.data).model_frame()
    levels = np.unique(frame["factor(k)"].astype(int)).astype(str)
    matrix = pd.DataFrame(np.eye(len(levels)), levels, levels).iloc[:, 1:]
    return case.fit(case.data, contrasts=case.options.get("contrasts", {}) | {"factor(k)": matrix})


def _updated(case):
    # `update` writes a `- 1` last, as R does.
    if case.chance.random() < 0.5 or re.search(r"- 1 ", case.formula):
        return case.fit(case.data[::2]).update(data=case.data)
    return case.fit(case.data).update(". ~ . + I(u^3)").update(". ~ . - I(u^3)")


def _loaded_and_updated(case):
    return _reopened(case.fit(case.data)).update(data=case.data)


class Route(NamedTuple):
    """A fit that `has_rows` in memory has no cause to refuse what the plain fit answers."""

    fit: Callable
    share: float = 1
    has_rows: bool = True
    in_order: bool = True
    abridges: tuple[str, ...] = ()  # methods that leave out what needs rows


ROUTES = {
    "small": Route(_small, 0.5),
    "large": Route(_large),
    "sorted": Route(_sorted, in_order=False),
    "streamed": Route(_streamed, 0.6, has_rows=False),
    "Dask": Route(_dask, 0.3, has_rows=False),
    "add": Route(_added, has_rows=False),
    "loaded": Route(_loaded, has_rows=False, abridges=("check", "explain")),
    "loaded and added": Route(_loaded_and_added, 0.5, False, abridges=("check", "explain")),
    "dummies": Route(_with_dummies, 0.5),
    "update": Route(_updated, 0.7),
    "loaded and updated": Route(_loaded_and_updated, 0.5),
}

NEW_ROWS = object()
# Values to choose from, by "method.parameter" or by "parameter". An optional one is often left out.
ARGUMENTS = {
    "newdata": [NEW_ROWS],
    "more_rows": [NEW_ROWS],
    "path": ["rows.parquet"],
    "save.path": ["fit.json"],
    "report.path": ["report.html"],
    "scope": ["~ . + u"],
    "drop1.scope": [None],
    "update.formula": [". ~ . + u", ". ~ . - x"],
    "hypothesis": ["x = 1"],
    "spec": ["g", "x"],
    "tukey_hsd.which": ["g"],
    "contrast.method": [{"first": [1, -1, 0]}],
    "terms": ["x"],
    "plot.which": [1, 2, 3, 4, 5, 6],
    "vcov": ["HC1", "HC3"],
    "vcov.type": ["HC0", "HC2"],
    "cluster": ["site", "k"],
    "interval": ["confidence", "prediction"],
    "se_fit": [True],
    "conf_int": [True],
    "test": ["F"],
    "anova.type": [2, 3],
    "residuals.type": ["pearson", "partial"],
    "predict.type": ["terms"],
    "what": ["hatvalues", "cooks_distance"],
    "topic": ["design", "formulas", "matrices", "standard-errors", "r-squared", "leverage"],
    "seed": [1],
    "variables": ["x", "g"],
    "by": ["g", "site"],
    "emmeans.by": [None],
    "expression": ["exp(x) / 2"],
    "cv.k": [3],
    "var": ["x"],
    "emtrends.by": [None],
    "emmeans.type": ["response"],
    "emmeans.weights": ["proportional"],
    "new_levels": ["nan"],
    "bootstrap.n": [5],
    "bootstrap.kind": ["residuals", "wild"],
}
ALWAYS_GIVEN = {"seed", "n", "terms", "which", "formula", "k"}  # to be repeatable, or to be quick

# The chance that a draw calls a method that takes long. It calls every other.
DEAR = {
    "report": 0.004,
    **dict.fromkeys(["plot", "plot_fit", "plot_coef", "av_plots", "cr_plots", "abline"], 0.015),
    **dict.fromkeys(["explain", "check", "bootstrap", "step", "boxcox", "qr", "effects"], 0.1),
    **dict.fromkeys(["emmeans", "tukey_hsd", "dwtest", "write_rows", "write_predictions"], 0.2),
    **dict.fromkeys(["avg_slopes", "avg_comparisons", "avg_predictions", "cv", "emtrends"], 0.3),
}
# A glm refits for each coefficient's interval, which is too slow here with a large factor.
PROFILED = {"confint", "tidy", "plot_coef", "report"}
# These must work, but rightly depend on the route, or on the order of the rows.
OF_THE_ROUTE = {"accuracy"}
OF_THE_ORDER = {"dwtest", "bgtest", "simulate", "bootstrap", "effects", "qr", "check", "explain"}
OF_THE_ORDER |= {"cv"}


def _determined(name, result, case):
    """A result less what rounding alone decides."""
    if name == "qr":  # the columns past the rank are any that complete the basis
        q, r, rank = result["q"], result["r"], result["rank"]
        return result | {"q": q.iloc[:, :rank], "r": r.iloc[:rank]}
    if name == "summary":  # a glm's start, and so its count of steps, depends on the blocks
        return {key: value for key, value in result.items() if key != "iter"}
    if name == "outlier_test" and "factor(k)" in case.formula:  # a level's only two rows tie
        return result.abs().to_numpy()
    return result


def arguments_for(method, case):
    chosen = {}
    for parameter in parameters(method):
        name, required = parameter.name, parameter.default is parameter.empty
        values = ARGUMENTS.get(f"{method.__name__}.{name}", ARGUMENTS.get(name))
        assert values or not required, f"`{method.__name__}` needs `{name}` in ARGUMENTS"
        if values and (required or name in ALWAYS_GIVEN or case.chance.random() < 0.3):
            value = case.chance.choice(values)
            chosen[name] = _new_rows(case) if value is NEW_ROWS else value
    return chosen


def _new_rows(case):
    rows = case.data[3:12]
    return rows.assign(x=rows.x + 0.5, twice=rows.twice + 1).set_axis(range(10**6, 10**6 + 9))


class Outcome(NamedTuple):
    value: object = None
    contents: object = None
    error: Exception | None = None


def outcome(function, *arguments, **keywords):
    try:
        value = function(*arguments, **keywords)
        if keywords.get("path") == "rows.parquet":
            return Outcome(value, pd.read_parquet("rows.parquet").set_index("row"))
        return Outcome(value, contents(value))
    except Exception as error:
        return Outcome(error=error)


def _cause(error):
    frames = traceback.extract_tb(error.__traceback__)
    last = next((f for f in reversed(frames) if f"{Path('lineal')}/" in f.filename), frames[-1])
    words = re.sub(r"`[^`]*`|\d+", "_", str(error))
    return f"{type(error).__name__} in {Path(last.filename).name}, {last.name}: {words:.70}"


def _fault(name, got, want, case):
    """A cause and its details, unless `got` is as it should be."""
    route = ROUTES[case.route]
    for error in filter(None, (want.error, got.error)):
        if not isinstance(error, lineal.LinealError) or "has changed" in str(error):
            return _cause(error), f"{name}: {error}"
    if got.error and case.route == "dummies" and "a row for each of its" in str(got.error):
        return None  # this route's matrix of contrasts does not suit a refit on other rows
    if got.error and not want.error and route.has_rows:
        return f"only this route refuses: {_cause(got.error)}", f"{name}: {got.error}"
    if want.error and not got.error:
        return f"only the plain route refuses: {_cause(want.error)}", f"{name}: {want.error}"
    method = name.partition(".")[0]
    if got.error or method in OF_THE_ROUTE or (method in OF_THE_ORDER and not route.in_order):
        return None
    if method in route.abridges:
        return None
    ours, plain = (_determined(name, each.contents, case) for each in (got, want))
    found = difference(ours, plain, any_order=not route.in_order)
    return found and (f"{name} differs in {found[0]}", found[1])


def _faults(case, ours, plain, only, answered, prefix=""):
    for name in public_methods(type(plain)) if only is None else only:
        if prefix and name.startswith(("to_", "blocks")):  # other forms of what was compared
            continue
        if case.chance.random() > DEAR.get(name, 1) and only is None:
            continue
        if name in PROFILED and "factor(k)" in case.formula and isinstance(plain, GlmFit):
            continue
        given = arguments_for(getattr(plain, name), case)
        want, got = (outcome(getattr(fit, name), **given) for fit in (plain, ours))
        if fault := _fault(prefix + name, got, want, case):
            shown = {k: "..." if isinstance(v, pd.DataFrame) else v for k, v in given.items()}
            yield fault[0], f"{shown} {fault[1]}"
        elif not got.error:
            answered[prefix + name] += 1
            result = want.value
            if not prefix and is_lineals(type(result)) and not isinstance(result, lineal.Fit):
                yield from _faults(case, got.value, result, None, answered, f"{name}.")


def faults(case, only=None, answered=None):
    """Each cause and its details. `only` names methods, and `answered` counts the right answers."""
    route = ROUTES[case.route]
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore", category=lineal.LinealWarning),
        dask.config.set(scheduler="synchronous"),
    ):
        want, got = outcome(case.fit, case.data), outcome(route.fit, case)
        if fault := _fault("the fit", got, want, case):
            return [fault]
        if got.error:
            return []
        answered = Counter() if answered is None else answered
        found = list(_faults(case, got.value, want.value, only, answered))
    pyplot.close("all")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("draws", type=int)
    parser.add_argument("--seed", type=int, default=0, help="that of the first draw")
    asked = parser.parse_args()
    causes, answered, done, start = defaultdict(list), Counter(), 0, time.process_time()
    with contextlib.suppress(KeyboardInterrupt):
        for case in map(draw, range(asked.seed, asked.seed + asked.draws)):
            for cause, details in faults(case, answered=answered):
                causes[cause].append((case, details))
            done += 1
    for cause, cases in sorted(causes.items(), key=lambda item: -len(item[1])):
        print(f"\n{len(cases)} x {cause}  {dict(Counter(case.route for case, _ in cases))}")
        for case, details in cases[:2]:
            print(f"    {case}\n        {details:.400}")
    if unseen := [name for name in public_methods(lineal.Fit) if not answered[name]]:
        print("\nNever answered:", *unseen)
    seconds = time.process_time() - start
    print(
        f"\n{done} draws, {answered.total()} answers, {len(causes)} causes, {seconds:.0f} s of CPU"
    )
    return bool(causes)


if __name__ == "__main__":
    raise SystemExit(main())
