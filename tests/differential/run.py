"""Compares lineal with R on random formulas over random awkward data. Run by hand:

    python tests/differential/run.py [--cases 5000] [--first 0] [--methods]

It needs R (`Rscript` on the PATH, or named by the variable RSCRIPT). A case is its seed, so
`--first N --cases 1` repeats case N. Cases take turns at tiny blocks and at absorbing a factor.
`glms.py` does the same for generalised linear models.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
import checks
from generate import random_call, random_contrasts, random_data

import lineal

ROOT = Path(__file__).parents[2]
BATCH = 250
#: Beyond this condition number R's own answers have too few digits to judge ours by.
MAX_CONDITION = 1e5


def attempt(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except lineal.LinealError as error:
        return error


def fit_case(seed):
    rng = np.random.default_rng(seed)
    data, call = random_data(rng), random_call(rng)
    fit = attempt(lineal.lm, data=data, **call)
    if isinstance(fit, lineal.Fit):
        design = fit._model.design
        factors = [design.terms.variables[v].text for v in design.codings]
        if contrasts := random_contrasts(rng, factors):
            call["contrasts"] = contrasts
    with (
        lineal.options(block_rows=11 if seed % 3 == 1 else None),
        mock.patch("lineal.design.design.ABSORB_FROM", 2 if seed % 2 else 200),
    ):
        return data, call, attempt(lineal.lm, data=data, **call)


def as_json(column):
    entry = {"values": [None if pd.isna(value) else value for value in column.tolist()]}
    if column.dtype == "category":
        entry |= {"levels": list(column.cat.categories), "ordered": bool(column.cat.ordered)}
    return entry


def ask_r(cases, table):
    job = {"checks": {name: check.r for name, check in table.items()}, "cases": []}
    for data, call, fit in cases:
        fitted = isinstance(fit, lineal.Fit)
        names = [name for name, check in table.items() if fitted and check.applies(fit._model)]
        columns = {name: as_json(column) for name, column in data.items()}
        job["cases"].append({"data": columns, "call": call, "checks": names})
    return run_in_r("answer.R", job)


def run_in_r(name, job):
    with tempfile.TemporaryDirectory() as folder:
        question, answers = Path(folder, "cases.json"), Path(folder, "answers.jsonl")
        question.write_text(json.dumps(job))
        script = Path(__file__).with_name(name)
        rscript = os.environ.get("RSCRIPT", "Rscript")
        locale = os.environ | {"LC_ALL": "C.UTF-8"}
        subprocess.run([rscript, script, question, answers], cwd=ROOT, env=locale, check=True)
        return [json.loads(line) or {} for line in answers.read_text("utf-8").splitlines()]


def has_unused_factor(fit):
    layout = fit._model.design.layout
    return layout.shapes.count(None) > len(layout.factors)


def differences(data, fit, answers, table, counts):
    """What lineal and R disagree on in one case."""
    if isinstance(fit, Exception) or "error" in answers:
        both = isinstance(fit, Exception) and "error" in answers
        counts["refused by both" if both else "refused by one"] += 1
        # R also refuses a one-level factor that the formula only removes.
        if not both and not (
            checks.ONE_LEVEL in answers.get("error", "") and has_unused_factor(fit)
        ):
            yield f"lineal: {fit if isinstance(fit, Exception) else 'fits'}; R: {answers or 'fits'}"
        return
    if fit.accuracy().condition > MAX_CONDITION:
        counts["too ill-conditioned for R"] += 1
        return
    counts["fits compared"] += 1
    for name, want in answers.items():
        if "error" in want:
            counts["checks that R could not answer"] += 1
            continue
        counts["checks"] += 1
        try:
            checks.compare(table[name], fit, data, want)
        except (AssertionError, lineal.LinealError) as error:
            yield f"{name}: {type(error).__name__} {error}"[:600]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--methods", action="store_true", help="compare what follows the fit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", lineal.LinealWarning)
    table = checks.METHODS if arguments.methods else checks.FIT
    seeds, counts = range(arguments.first, arguments.first + arguments.cases), Counter()
    for start in range(0, len(seeds), BATCH):
        batch = seeds[start : start + BATCH]
        cases = [fit_case(seed) for seed in batch]
        for seed, (data, call, fit), answers in zip(batch, cases, ask_r(cases, table), strict=True):
            if found := list(differences(data, fit, answers, table, counts)):
                counts["failed"] += 1
                print(f"case {seed}, {len(data)} rows: {call}", *found, sep="\n    ", flush=True)
    print(dict(counts))
    print(f"{len(seeds) - counts['failed']} passed, {counts['failed']} failed")
    return bool(counts["failed"])


if __name__ == "__main__":
    sys.exit(main())
