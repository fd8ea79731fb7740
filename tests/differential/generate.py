"""Random awkward data, and random formulas over it."""

import numpy as np
import pandas as pd

PLAIN = ["x", "z", "u", "k", "gappy"]
TRANSFORMED = [
    *["log(z)", "sqrt(z)", "I(x^2)", "I(x * u)", "I(2 * x)", "I(x + u)", "abs(u)", "exp(u)"],
    *["pmax(u, 0)", "round(x, 1)", "I(k %% 2)", "scale(x)", "I(z - mean(z))", "as.numeric(a)"],
    *["ifelse(flag, x, 0)", "I(u/sd(u))", "I(x - median(x))"],
]
MATRICES = [
    *["poly(x, 2)", "poly(z, 3)", "poly(u, 2, raw = TRUE)", "poly(x, u, degree = 2)"],
    *[
        "ns(x, 3)",
        "ns(z, df = 2)",
        "ns(u, knots = 0)",
        "bs(u, df = 4)",
        "bs(x, degree = 2, df = 4)",
    ],
    *["ns(tied, 3)", "bs(tied, df = 5, degree = 1)"],
]
FACTORS = [
    *["a", "b", "o", "word", "nested", "flag", "a", "b", "factor(k)", "I(u > 0)", "cut(x, 3)"],
    *["ordered(k)", "interaction(a, b)", 'relevel(a, "mid")', "is.na(gappy)"],
    *["cut(u, c(-Inf, 0, 0.5, Inf), right = FALSE)", 'ifelse(z > 1, "big", "Small")'],
]
SHAPES = [
    *["{}", "{}", "{}", "{}", "{}", "{} * {}", "{} * {}", "{}:{}", "{}/{}", "{} %in% {}"],
    *["({} + {} + {})^2", "({} + {}):{}", "{} * {} * {}", "({} + {})/{}"],
]
CONTRASTS = ["treatment", "sum", "helmert", "poly", "SAS"]


def random_data(rng):
    n = int(rng.choice([8, 15, 30, 60, 120], p=[0.05, 0.1, 0.25, 0.35, 0.25]))

    def draw(levels):
        return rng.choice(levels, n, p=rng.dirichlet(np.full(len(levels), rng.choice([1, 10]))))

    a = draw(["lo", "mid", "hi"])
    data = pd.DataFrame(
        {
            "x": rng.normal(rng.choice([0, 5]), 2, n),
            "z": rng.exponential(size=n) + 0.1,
            "u": rng.uniform(-1, 1, n),
            "k": draw([1, 2, 3, 5]),
            "tied": np.maximum(0, rng.normal(0.3, 1, n)),
            "gappy": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "a": pd.Categorical(a, ["lo", "mid", "unused", "hi"]),
            "b": pd.Categorical(draw(["q", "p"]), ["q", "p"]),
            "o": pd.Categorical(draw(["S", "M", "L", "XL"]), ["S", "M", "L", "XL"], ordered=True),
            "word": draw(["apple", "Banana", "éclair", "fig tree", "10"]),
            "nested": np.char.add(a, draw(["1", "2"])),
            "flag": draw([True, False]),
            "w": rng.uniform(0.2, 3, n),
            "firm": draw(list("ABCDEFG")),
        }
    )
    data["w0"] = data.w * (rng.random(n) > 0.1)
    signal = data.x * rng.normal() + (a == "hi") * rng.normal(0, 3) + rng.normal(size=n)
    data["y"] = (signal + rng.choice([0, 30])) * 10.0 ** rng.choice([0, 0, 0, -4, 3, 6])
    for name in ("y", "word", "b"):
        if rng.random() < 0.15:
            data.loc[rng.random(n) < 0.08, name] = np.nan
    return data


def random_call(rng):
    """Arguments for `lm`, the data aside."""
    pools = [PLAIN, TRANSFORMED, MATRICES, FACTORS]
    variables = [rng.choice(pools[rng.choice(4, p=[0.3, 0.15, 0.12, 0.43])]) for _ in range(4)]
    terms = []
    for shape in rng.choice(SHAPES, rng.integers(1, 4)):
        terms.append(shape.format(*rng.permutation(variables)))
    right = " + ".join(terms)
    extras = {" - 1": 0.15, " + offset(u/2)": 0.08, f" - {variables[0]}": 0.08}
    right += "".join(text for text, chance in extras.items() if rng.random() < chance)
    call = {"formula": f"y ~ {right}"}
    options = {
        "weights": (0.25, ["w", "w0", "1/z"]),
        "subset": (0.15, ["k != 2", "x > 0 | flag", 'a %in% c("lo", "hi")']),
        "offset": (0.05, ["z"]),
        "na_action": (0.15, ["exclude"]),
    }
    for name, (chance, choices) in options.items():
        if rng.random() < chance:
            call[name] = str(rng.choice(choices))
    return call


def random_contrasts(rng, factors):
    chosen = [name for name in factors if name in ("a", "b", "o", "word", "factor(k)")]
    return {name: str(rng.choice(CONTRASTS)) for name in chosen if rng.random() < 0.25}
