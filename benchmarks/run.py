"""Runs the benchmarks, and prints each case's time beside its peers' as a Markdown table.

    python benchmarks/run.py [SUBJECT ...] [-k TEXT] [--json FILE]

A subject is a module in benchmarks/cases. R's peers need `Rscript` on the PATH, or named by the
variable RSCRIPT. The exit status is 1 if an answer differs, or if a "must" ratio is missed or
lacks one of its peers.
"""

import argparse
import importlib
import json
import os
import shutil
import sys
import warnings
from pathlib import Path

from harness import measure

HEADER = "| case | lineal | peers | ratio | must | aim |\n| --- | ---: | --- | ---: | ---: | ---: |"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def times_as_fast(ratio):
    return f"{ratio:,.{0 if ratio >= 10 else 1 if ratio >= 5 else 2}f}x"


def row(result):
    times = dict(result["times"])
    ours = times.pop("lineal")
    peers = ", ".join(
        f"{name} {duration(seconds)}" + " (ANSWER DIFFERS)" * (name in result["differing"])
        for name, seconds in sorted(times.items(), key=lambda peer: peer[1])
    )
    ratio = times_as_fast(result["ratio"]) if result["ratio"] else ""
    if result["ratio"] and result["ratio"] < result["must"]:
        ratio += " (missed)"
    if result["lacking"]:
        ratio += f" (WITHOUT {', '.join(result['lacking'])})"
    cells = [result["name"], duration(ours), peers, ratio, result["must"] or "", result["aim"]]
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def fails(result):
    ratio = result["ratio"]
    return bool(result["differing"] or result["lacking"] or (ratio and ratio < result["must"]))


def main():
    subjects = sorted(path.stem for path in Path(__file__).with_name("cases").glob("*.py"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("subjects", nargs="*", help=f"any of: {', '.join(subjects)}")
    parser.add_argument("-k", default="", help="only cases whose name contains this")
    parser.add_argument("--json", type=Path, help="also write the results here")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if not rscript:
        print("Rscript was not found, so R's peers are left out.", file=sys.stderr)
    results = []
    print(HEADER)
    for subject in arguments.subjects or subjects:
        for case in importlib.import_module(f"cases.{subject}").CASES:
            if arguments.k not in case.name:
                continue
            times, differing = measure(case, rscript)
            rivals = [t for name, t in times.items() if name == (case.against or name) != "lineal"]
            must = case.must_at(times["lineal"])
            results.append(
                {"subject": subject, "name": case.name, "must": must, "aim": case.aim}
                | {"times": times, "differing": differing}
                | {"lacking": [name for name in case.peers if must and name not in times]}
                | {"ratio": min(rivals) / times["lineal"] if rivals else None}
            )
            print(row(results[-1]), flush=True)
            if arguments.json:
                arguments.json.write_text(json.dumps(results, indent=1))
    return any(map(fails, results))


if __name__ == "__main__":
    sys.exit(main())
