"""Puts the results of a whole run into docs/performance.md: its tables and its chart.

python benchmarks/publish.py .venv/benchmarks.json [MORE.json ...]

A case that several files hold is taken from the last.
"""

import json
import re
import statistics
import sys
from pathlib import Path

import chart
from run import HEADER, duration, row, times_as_fast

DOCS = Path(__file__).parents[1] / "docs"


def with_targets(results, *subjects):
    chosen = [r for r in results if r["subject"] in subjects and (r["must"] > 1 or r["aim"] > 2)]
    return [HEADER, *map(row, chosen)]


def by_subject(results):
    lines = [
        "| subject | cases | lowest ratio | median | highest |",
        "| --- |" + " ---: |" * 4,
    ]
    for subject in dict.fromkeys(r["subject"] for r in results):
        own = [r for r in results if r["subject"] == subject and r["must"] <= 1]
        if ratios := [r["ratio"] for r in own if r["ratio"]]:
            spread = map(times_as_fast, (min(ratios), statistics.median(ratios), max(ratios)))
            lines.append(f"| `{subject}` | {len(ratios)} | {' | '.join(spread)} |")
    return lines


def lost(results):
    lines = ["| case | lineal | fastest peer |", "| --- | ---: | --- |"]
    for result in results:
        times = result["times"]
        if (best := min(times, key=times.get)) != "lineal":
            cells = (result["name"], duration(times["lineal"]), f"{best} {duration(times[best])}")
            lines.append(f"| {' | '.join(cells)} |")
    return lines


def main(*paths):
    runs = [json.loads(Path(path).read_text()) for path in paths]
    results = list({(r["subject"], r["name"]): r for run in runs for r in run}.values())
    tables = {
        "fits": with_targets(results, "fitting"),
        "shapes": with_targets(results, "shapes"),
        "correlated": with_targets(results, "correlated"),
        "glm": [HEADER, *(row(r) for r in results if r["subject"] == "glm")],
        "panels": [HEADER, *(row(r) for r in results if r["subject"] == "panels")],
        "effects": with_targets(results, "effects"),
        "after": with_targets(results, "robust", "comparing", "tables"),
        "files": [HEADER, *(row(r) for r in results if r["subject"] == "streaming")],
        "rest": by_subject(results),
        "lost": lost(results),
    }
    page = DOCS / "performance.md"
    text = re.sub(
        r"(<!-- (\w+) -->\n\n)(?:\|.*\n)*",
        lambda found: found[1] + "\n".join(tables[found[2]]) + "\n",
        page.read_text(encoding="utf-8"),
    )
    page.write_text(text, encoding="utf-8")
    chart.draw(results, DOCS / "images" / "performance.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
