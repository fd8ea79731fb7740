"""Compares glm with R on random families, links, formulas and data. Run by hand, as run.py is:

    python tests/differential/glms.py [--cases 2000] [--first 0]

Where lineal finds separation, R fits the other rows.
"""

import argparse
import sys
import warnings
from collections import Counter
from unittest import mock

import numpy as np
from generate import random_call, random_data
from run import BATCH, MAX_CONDITION, as_json, attempt, checks, run_in_r

import lineal
from lineal.estimators.glm.families import FAMILIES
from lineal.estimators.links import LINKS

#: R keeps its means 2e-16 from their bounds, so it is no judge if weights span more decades.
MAX_SPREAD = 9
MOST_COLUMNS = 0.3  # a row; with more, nearly every binary response is separated


def add_response(rng, data, family, link):
    """Draws `y`, and returns how the formula names the response."""
    n, signal = len(data), rng.normal(0, 0.25) * (data.x - data.x.mean()) + 0.3 * (data.a == "hi")
    gaps, left = data.y.isna(), "y"
    if family.is_binomial:
        chance = LINKS["logit"].mean(signal.to_numpy() - (link == "log"))
        form = rng.choice(["y", "factor(y)", "I(y > 0)", "cbind(y, trials - y)", "I(y/trials)"])
        data["trials"] = rng.integers(form != "I(y/trials)" and "trials" not in form, 12, n)
        y, left = rng.binomial(data.trials if "trials" in form else 1, chance), form
    elif family.discrete:
        y = rng.poisson(np.exp(signal) * rng.choice([0.5, 3, 40]))
    else:
        shape = rng.choice([3, 30])
        y = rng.gamma(shape, np.exp(signal) / shape) * rng.choice([1, 1, 50])
    data["y"] = np.where(gaps, np.nan, y)
    return left


def fit_case(seed):
    rng = np.random.default_rng(seed)
    family = FAMILIES[rng.choice([*FAMILIES, "binomial", "binomial", "poisson"])]
    link = str(rng.choice([family.links[0], rng.choice(family.links)]))
    while True:
        data, call = random_data(rng), random_call(rng)
        matrix = attempt(lineal.model_matrix, call["formula"], data)
        if np.shape(matrix)[1:] <= (MOST_COLUMNS * len(data),):
            break
    left = add_response(rng, data, family, link)
    call |= {"formula": left + call["formula"][1:], "family": family.name, "link": link}
    if left == "I(y/trials)":
        call["weights"] = "trials"
    with (
        lineal.options(block_rows=41 if seed % 3 == 1 else None),
        mock.patch("lineal.design.design.ABSORB_FROM", 2 if seed % 2 else 200),
    ):
        return data, call, attempt(lineal.glm, data=data, **call)


def question(data, call, fit):
    case = {"data": {name: as_json(column) for name, column in data.items()}, "call": call}
    if isinstance(fit, lineal.Fit):
        estimate, eta = fit._model.estimate, fit._model.link.of(fit.fitted())
        start = estimate.uncentre(estimate.centred_coef)[:, 0]
        start[:1] += estimate.centre[-1]
        case |= {"start": start.tolist(), "deviance": fit.deviance()}
        if fit._model.separation:
            case["separated"] = [str(row) for row in eta.index[np.isinf(eta) | (eta.abs() > 1e15)]]
    return case


def verdict(fit, want):
    """What became of a case. It raises if lineal and R disagree."""
    if isinstance(fit, Exception):
        assert "error" in want or want["spread"] > 5, f"only lineal refuses: {fit}"
        return "refused by both" if "error" in want else "on the edge in R too"
    model = fit._model
    if checks.ONE_LEVEL in want.get("error", ""):
        return "R refuses a factor that is not used"
    if isinstance(want.get("least"), float):
        assert want["least"] > fit.deviance() - 1e-6, "R beats the limit"
    if model.separation and model.separation.rows == model.n:
        return "completely separated"
    if model.is_perfect:
        return "perfect"
    if "error" in want:
        assert want["error"] == "no maximum", f"only R refuses: {want['error']}"
        return "R's iteration does not settle"
    if float(want["condition"]) > MAX_CONDITION or float(want["spread"]) > MAX_SPREAD:
        return "too ill-conditioned for R"
    np.testing.assert_allclose(fit.deviance(), want["deviance"], 1e-8, 1e-9, err_msg="deviance")
    ours = fit.tidy().set_index("term").dropna(subset="estimate")
    theirs = np.array([want["estimate"], want["std_error"]], dtype=float).T
    if model.separation:
        ours = ours[np.isfinite(ours.estimate)]
        theirs = theirs[[want["names"].index(name) for name in ours.index]]
    else:
        assert (list(ours.index), model.df_residual) == (want["names"], want["df"]), "the rank"
    floor = 1e-8 * np.nan_to_num(theirs[:, 1], nan=1)
    assert (abs(ours.estimate - theirs[:, 0]) <= 1e-7 * abs(theirs[:, 0]) + floor).all(), (
        "estimates"
    )
    np.testing.assert_allclose(ours.std_error, theirs[:, 1], 1e-6, 1e-12, err_msg="errors")
    if model.separation:
        return "compared without the separated rows"
    if not (model.tally.zero_weight and model.family.name == "gaussian"):  # R's is then infinite
        theirs = float(str(want["aic"]).replace("NA", "nan"))
        np.testing.assert_allclose(fit.aic(), theirs, 1e-7, err_msg="AIC")
    return "compared"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds, counts = range(arguments.first, arguments.first + arguments.cases), Counter()
    for start in range(0, len(seeds), BATCH):
        batch = seeds[start : start + BATCH]
        cases = [fit_case(seed) for seed in batch]
        answers = run_in_r("glms.R", {"cases": [question(*case) for case in cases]})
        for seed, (data, call, fit), want in zip(batch, cases, answers, strict=True):
            try:
                counts[verdict(fit, want)] += 1
            except AssertionError as error:
                counts["failed"] += 1
                words = " ".join(str(error).split())
                print(f"case {seed}, {len(data)} rows: {call}\n    {words:.400}", flush=True)
    print(dict(counts))
    return bool(counts["failed"])


if __name__ == "__main__":
    sys.exit(main())
