"""How often `check()` speaks: on sound models, and on models with one known fault.

python tests/false_alarms.py [fits per cell]
"""

import sys
import warnings
from collections import Counter
from unittest.mock import patch

import numpy as np

import lineal
from lineal.learn.checking.cures import Cures


def columns(rng, n):
    x, z, u = rng.normal(size=(3, n))
    many = {f"v{j}": rng.normal(size=n) for j in range(12)}
    g, h = (
        np.array(list("abcd"))[rng.permutation(n) % 4],
        np.array(list("pq"))[rng.permutation(n) % 2],
    )
    plain = {"x": x, "z": z, "u": u, "g": g, "h": h, "e": rng.normal(size=n)}
    return plain | many | {"t": np.linspace(0, 3, n), "skew": np.exp(z), "w": np.exp(u)}


def sound(formula, mean, **options):
    def make(d, rng):
        noise = d["e"] / np.sqrt(d["w"]) if options else d["e"]
        return formula, d | {"y": mean(d) + noise}, options

    return make


def paired(d, rng):
    pair = np.arange(len(d["x"])) // 2
    return "y ~ x + factor(pair)", d | {"pair": pair, "y": d["x"] + np.sin(pair) + d["e"]}, {}


def faulty(formula, response):
    return lambda d, rng: (formula, d | {"y": response(d, rng)}, {})


def memory(e, strength):
    return np.convolve(e, strength ** np.arange(60))[: len(e)]


def far_row(d, rng):
    d["x"][0], y = 8 + len(d["x"]) ** 0.5 / 3, d["x"] + d["e"]
    y[0] = 0
    return "y ~ x", d | {"y": y}, {}


def masked_group(d, rng):
    count, y = max(3, len(d["x"]) // 10), d["x"] + d["e"]
    d["x"][-count:], y[-count:] = 6 + 0.3 * d["z"][-count:], -4 + 0.3 * d["u"][-count:]
    order = rng.permutation(len(y))
    return "y ~ x", {"x": d["x"][order], "y": y[order]}, {}


def near_twin(d, rng):
    return "y ~ x + z + u", d | {"z": d["x"] + 0.1 * d["z"], "y": d["x"] + d["e"]}, {}


SOUND = {
    "line": sound("y ~ x", lambda d: 2 + 3 * d["x"]),
    "no effect": sound("y ~ x", lambda d: 0),
    "mean only": sound("y ~ 1", lambda d: 5),
    "sorted": sound("y ~ t", lambda d: d["t"]),
    "skewed x": sound("y ~ skew", lambda d: d["skew"]),
    "3 numbers": sound("y ~ x + z + u", lambda d: d["x"] - d["z"]),
    "12 numbers": sound("y ~ " + " + ".join(f"v{j}" for j in range(12)), lambda d: d["v0"]),
    "quadratic": sound("y ~ t + I(t^2)", lambda d: d["t"] ** 2),
    "factors": sound("y ~ g + h", lambda d: 2 * (d["g"] == "a")),
    "slopes": sound("y ~ g * x", lambda d: d["x"] * (d["g"] == "a")),
    "weighted": sound("y ~ x + z", lambda d: d["x"], weights="w"),
    "origin": sound("y ~ 0 + t", lambda d: 2 * d["t"]),
    "pairs": paired,
}
#: The kind that should be found, and the model.
FAULTY = {
    "square": ("nonlinearity", faulty("y ~ x", lambda d, _: d["x"] + d["x"] ** 2 / 2 + d["e"])),
    "hidden square": (
        "nonlinearity",
        faulty("y ~ x + z", lambda d, _: d["x"] + d["z"] ** 2 / 2 + d["e"]),
    ),
    "sorted square": ("nonlinearity", faulty("y ~ t", lambda d, _: d["t"] ** 2 + d["e"])),
    "sorted exp": ("nonlinearity", faulty("y ~ t", lambda d, _: np.exp(2 * d["t"]) + d["e"])),
    "sorted wave": ("nonlinearity", faulty("y ~ t", lambda d, _: 2 * np.sin(4 * d["t"]) + d["e"])),
    "sorted kink": ("nonlinearity", faulty("y ~ t", lambda d, _: 30 * abs(d["t"] - 1) + d["e"])),
    "fan": ("heteroscedasticity", faulty("y ~ t", lambda d, _: d["t"] + (0.5 + d["t"]) * d["e"])),
    "noisy group": (
        "heteroscedasticity",
        faulty("y ~ x + g", lambda d, _: d["x"] + d["e"] * (1 + 2 * (d["g"] == "a"))),
    ),
    "skewed errors": (
        "non-normality",
        faulty("y ~ x", lambda d, r: d["x"] + r.exponential(size=len(d["x"]))),
    ),
    "heavy tails": (
        "non-normality",
        faulty("y ~ x", lambda d, r: d["x"] + r.standard_t(3, len(d["x"]))),
    ),
    "8 sigma": ("outlier", faulty("y ~ x", lambda d, _: d["x"] + np.append(8, d["e"][1:]))),
    "far row": ("influence", far_row),
    "masked group": ("outlier", masked_group),
    "memory": ("autocorrelation", faulty("y ~ x", lambda d, _: d["x"] + memory(d["e"], 0.6))),
    "trend, memory": (
        "autocorrelation",
        faulty("y ~ t", lambda d, _: d["t"] + memory(d["e"], 0.6)),
    ),
    "near twin": ("collinearity", near_twin),
}


def kinds_found(make, n, count, seed=0):
    """For each of `count` simulated fits, the kinds of its findings."""
    rng, found = np.random.default_rng(seed), []
    # Trying cures changes no finding, and would take most of the time.
    with warnings.catch_warnings(), patch("lineal.learn.check.find_cures", lambda *_: Cures({})):
        warnings.simplefilter("ignore", lineal.LinealWarning)
        for _ in range(count):
            formula, data, options = make(columns(rng, n), rng)
            found.append({f.kind for f in lineal.lm(formula, data, **options).check().findings})
    return found


#: Each family's response, from a linear predictor, and the arguments that fit it.
SOUND_GLMS = {
    "logit": (lambda eta, rng: rng.logistic(size=len(eta)) < 2 * eta, "binomial", {}),
    "20 trials": (
        lambda eta, rng: rng.binomial(20, 1 / (1 + np.exp(-eta))) / 20,
        "binomial",
        {"weights": "20 + 0 * x"},
    ),
    "poisson": (lambda eta, rng: rng.poisson(np.exp(eta + 1.5)), "poisson", {}),
    "rare counts": (lambda eta, rng: rng.poisson(np.exp(eta - 0.5)), "poisson", {}),
    "quasipoisson": (
        lambda eta, rng: rng.negative_binomial(np.exp(eta + 1.5), 1 / 3),
        "quasipoisson",
        {},
    ),
    "Gamma": (lambda eta, rng: rng.gamma(2, np.exp(eta)), "Gamma", {"link": "log"}),
}


def glm_kinds(name, n, rng):
    (response, family, options), d = SOUND_GLMS[name], columns(rng, n)
    d["y"] = response(0.5 * d["x"] - 0.2 * d["t"] + 0.4 * (d["h"] == "p"), rng)
    with warnings.catch_warnings(action="ignore", category=lineal.LinealWarning):
        fit = lineal.glm("y ~ x + t + skew + h", d, family, **options)
        return {finding.kind for finding in fit.check().findings}


def main(count=500):
    sizes = (16, 30, 100, 1000, 10_000)
    print(f"{'% with any finding':22}", *(f"{n:>6}" for n in sizes))
    for seed, (name, make) in enumerate(SOUND.items()):
        runs = [kinds_found(make, n, count // (1 + n // 2000), seed) for n in sizes]
        print(f"{name:22}", *(f"{100 * np.mean(list(map(bool, run))):6.1f}" for run in runs))
    rng = np.random.default_rng(0)
    for name in SOUND_GLMS:
        runs = [[glm_kinds(name, n, rng) for _ in range(count // 5)] for n in sizes[1:4]]
        print(f"{name:29}", *(f"{100 * np.mean(list(map(bool, run))):6.1f}" for run in runs))
    print(f"\n{'% with the right kind':22}", *(f"{n:>6}" for n in sizes[1:4]), " other kinds")
    for seed, (name, (kind, make)) in enumerate(FAULTY.items()):
        runs = [kinds_found(make, n, count // 5, seed) for n in sizes[1:4]]
        others = Counter(k for run in runs for found in run for k in found - {kind})
        print(
            f"{name:22}",
            *(f"{100 * np.mean([kind in found for found in run]):6.0f}" for run in runs),
            *(f" {k} {100 * c / sum(map(len, runs)):.0f}" for k, c in others.most_common(3)),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
