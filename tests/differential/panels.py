"""Compares fits that have a bar with dummies and with fixest, on random panels. Run by hand:

    python tests/differential/panels.py [--cases 1000] [--first 0]

fixest takes off one level for each effect after the first. Where the effects' true rank is less,
its errors are compared without the factor that counts them.
"""

import argparse
import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from run import as_json, attempt, run_in_r

import lineal

EFFECTS = ["unit", "year", "firm", "region^year"]
TERMS = ["g", "x:g", "I(x^2)", "i(year, treat, ref = 2)", "i(g, w)", "i(g, ref = 'b')", "born"]
ERRORS = {
    "iid": (),
    "hetero": ("HC1",),
    "~unit": (None, "unit"),
    "~region": (None, "region"),
    "~firm + year": (None, ["firm", "year"]),
}


def random_panel(rng, family):
    """Units lie within regions, and move between the firms of one of a few separate groups."""
    units, years, groups = rng.integers(25, 60), rng.integers(3, 8), rng.choice([1, 1, 2, 3])
    unit, year = np.divmod(np.arange(units * years), years)
    n, ability = len(unit), rng.normal(size=units)[unit]
    data = pd.DataFrame(rng.normal(size=(n, 5)), columns=["x", "w", "z1", "z2", "shock"])
    moves = np.cumsum(rng.random(n) < rng.choice([0.1, 0.5]))
    firm = unit % groups * 100 + (unit // 3 + moves) % rng.integers(3, 9)
    data = data.assign(unit=unit, year=year + 1, firm=[f"f{f}" for f in firm], region=unit % 5)
    data = data.assign(g=rng.choice(list("abc"), n), treat=unit % 2, born=np.sin(unit))
    data["x"], data["size"] = data.x + ability / 2, rng.gamma(3, size=n)
    data["e"] = data.z1 + data.z2 / 2 + data.shock + ability
    data["e2"] = data.z1 - data.z2 + rng.normal(size=n)
    signal = (data.x + ability + year / years) / 2
    if family == "poisson":
        data["y"] = rng.poisson(np.exp(signal) * rng.choice([0.7, 10]))
    elif family == "binomial":
        data["y"] = rng.binomial(1, 1 / (1 + np.exp(-signal)))
    else:
        data["y"] = signal + data.e / 2 + data.shock * (1 + abs(data.x)) + rng.choice([0, 1000])
    for name in rng.choice(["x", "y", "w"], rng.integers(3)):
        data[name] = data[name].mask(rng.random(n) < 0.04)
    data = data[rng.random(n) < rng.choice([1, 0.8, 0.6])]
    return data.sample(frac=1, random_state=rng, ignore_index=True) if n % 2 else data


def fit_case(seed):
    rng = np.random.default_rng(seed)
    family = [None, None, None, "poisson", "binomial"][seed % 5]
    data = random_panel(rng, family).reset_index(drop=True)
    effects = rng.choice(EFFECTS, rng.integers(1, 4), replace=False)
    right = " + ".join(["x", *rng.choice(TERMS, rng.integers(3), replace=False)])
    stage = "" if family else rng.choice(["", "", "", "|e ~ z1", "|e ~ z1 + z2", "|e+e2 ~ z1 + z2"])
    call = {"formula": f"y ~ {right} | {' + '.join(effects)} {stage}"}
    call |= {"family": family} if family else {}
    call |= {"weights": "size"} if rng.random() < 0.3 and family != "binomial" else {}
    fitter = lineal.glm if family else lineal.lm
    with lineal.options(block_rows=53 if seed % 7 == 1 else None):
        fit = attempt(fitter, data=data, **call)
    # The effects come first, so that a regressor is what is aliased.
    rows = data.assign(pair=data.region * 100 + data.year)
    rows = rows if isinstance(fit, Exception) else rows.loc[fit.fitted().index]
    names = [name.replace("region^year", "pair") for name in effects]
    dummies = "".join(f"factor({name}) + " for name in names if rows[name].nunique() > 1)
    formula = f"y ~ {dummies}{right} {stage}"
    return data, call, fit, attempt(fitter, data=rows, **call | {"formula": formula})


def slopes(fit):
    return fit.tidy().set_index("term").dropna(subset="estimate")


def assert_close(ours, theirs, errors, what):
    assert (abs(ours - theirs) <= 1e-7 * abs(theirs) + 1e-6 * errors).all(), what


def is_separated(fit):
    return isinstance(fit, lineal.Fit) and getattr(fit._model, "separation", None)


def against_dummies(fit, dummies):
    if isinstance(dummies, Exception):
        raise AssertionError(f"only dummies are refused: {dummies}")
    if is_separated(dummies):
        assert_allclose(fit.deviance(), dummies.deviance(), 1e-6, 1e-6, err_msg="deviance")
        return "separated: deviance as with dummies"
    ours, theirs = slopes(fit), slopes(dummies)
    assert fit.df_residual() == dummies.df_residual(), "df, against dummies"
    assert_allclose(fit.fitted(), dummies.fitted(), 1e-8, 1e-8, err_msg="fitted, against dummies")
    theirs = theirs.reindex(ours.index)
    assert_close(ours.estimate, theirs.estimate, ours.std_error, "estimates, against dummies")
    assert_allclose(ours.std_error, theirs.std_error, 1e-7, err_msg="errors, against dummies")
    return "as with dummies"


def against_fixest(fit, want):
    if "error" in want:
        return f"fixest refuses: {' '.join(want['error'].split())[-60:]}"
    assert fit.nobs() == want["n"], f"{fit.nobs()} rows, but {want['n']} in fixest"
    ours, model = slopes(fit), fit._model
    names = [name.replace("I(I(x^2))", "I(x^2)") for name in want["names"]]
    assert sorted(ours.index) == sorted(names), f"{list(ours.index)}, but fixest has {names}"
    ours = ours.loc[names]
    assert_close(ours.estimate, np.array(want["estimate"]), ours.std_error, "estimates")
    if want["errors"][0]["k"] >= model.n:
        return "estimates as in fixest, whose count of the effects leaves it no errors"
    same_rank = want["errors"][0]["k"] == model.n - model.df_residual
    for (name, chosen), theirs in zip(ERRORS.items(), want["errors"], strict=True):
        usual, bare = (np.array(theirs[key], dtype=float) for key in ("usual", "bare"))
        variances = np.diag(fit.vcov(*chosen).loc[ours.index, ours.index])
        floor = 1e-6 * ours.std_error.to_numpy() ** 2
        if name == "iid" and model.spec.family:
            usual = bare
        elif not same_rank:
            usual = bare * np.median(variances / bare)
        assert (abs(variances - usual) <= 1e-5 * abs(usual) + floor).all(), (
            f"variances under {name}: {variances / usual} of fixest's, whose K is {theirs['k']}"
        )
    return "as in fixest" + ", but for its count of the effects" * (not same_rank)


def verdicts(fit, dummies, want):
    """What became of a case. It raises if the fits disagree."""
    if isinstance(fit, Exception):
        assert "error" in want or is_separated(dummies), f"only lineal refuses: {fit}"
        return ["refused by both" if "error" in want else "refused, and separated with dummies"]
    first = against_dummies(fit, dummies)
    return [first] if "separated" in first else [first, against_fixest(fit, want)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds, counts = range(arguments.first, arguments.first + arguments.cases), Counter()
    cases = [fit_case(seed) for seed in seeds]
    questions = [
        {"data": {k: as_json(x) for k, x in data.items()}, "call": call, "errors": list(ERRORS)}
        for data, call, *_ in cases
    ]
    answers = run_in_r("panels.R", {"cases": questions})
    for seed, (data, call, *fits), want in zip(seeds, cases, answers, strict=True):
        try:
            counts.update(verdicts(*fits, want))
        except (AssertionError, lineal.LinealError) as error:
            counts["failed"] += 1
            words = " ".join(str(error).split())
            print(f"case {seed}, {len(data)} rows: {call}\n    {words:.300}", flush=True)
    print(dict(counts))
    return bool(counts["failed"])


if __name__ == "__main__":
    sys.exit(main())
