"""Digits of agreement with NIST's certified regression results, beside R's.

    python benchmarks/nist.py FOLDER

FOLDER holds NIST's Statistical Reference Datasets as NAME.csv, and `certified.json`. Prints a
Markdown table, and fails unless every figure has min(13, attainable - 0.5) digits.
"""

import json
import math
import sys
import warnings
from decimal import Decimal
from pathlib import Path

from pyarrow import csv

import lineal


def digits(computed, certified):
    """The least log relative error, capped at 15; absolute where the certified value is 0."""
    certified = [certified] if isinstance(certified, str) else certified
    worst = max(
        abs(Decimal(got) - Decimal(want)) / (abs(Decimal(want)) or 1) if got == got else 1
        for got, want in zip(computed, certified, strict=True)
    )
    return math.floor(10 * min(15, -math.log10(worst) if worst else 15)) / 10


def main(folder):
    warnings.simplefilter("ignore", lineal.LinealWarning)
    print("| data | quantity | lineal | R | attainable |\n| --- | --- | --- | --- | --- |")
    passed = failed = 0
    for name, case in json.loads((folder / "certified.json").read_text()).items():
        data = csv.read_csv(folder / f"{name}.csv")
        summary = lineal.lm(case["formula"], data).summary()
        found = {
            "coef": summary.coefficients["Estimate"],
            "se": summary.coefficients["Std. Error"],
            "sigma": [summary.sigma],
            "f": [summary.fstatistic["value"]],
        }
        keys = ("coef", "se", "sigma") if case["kind"] == "lls" else ("sigma", "f")
        ours = {key: digits(found[key], case[key]) for key in keys}
        good = all(ours[key] >= min(13, case["attainable"][key] - 0.5) for key in keys)
        passed, failed = passed + good, failed + (not good)
        cells = [
            " / ".join(f"{source[key]:.1f}" for key in keys)
            for source in (ours, case["r_digits"], case["attainable"])
        ]
        print(
            f"| {name}{'' if good else ' (too few)'} | {' / '.join(keys)} | {' | '.join(cells)} |"
        )
    print(f"\nNIST: {passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
