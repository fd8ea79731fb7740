"""The headings of the tables that compare models, and the trace of a stepwise search."""

from __future__ import annotations

import re
from collections.abc import Sequence

import pandas as pd

from lineal.present import escape
from lineal.present.tables import AnovaTable, anova_table

_CUTOFF = 60  # bytes, past which R breaks a formula's line at the next chance
_TITLES = {
    1: "Analysis of Variance Table",
    2: "Anova Table (Type II tests)",
    3: "Anova Table (Type III tests)",
}
_QUOTED_OR_BREAK = re.compile(r'"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|( [-+*] |, )')


def formula_lines(formula: str) -> str:
    """A long formula over several lines, as R prints it."""
    lines: list[str] = []
    start = 0
    for found in _QUOTED_OR_BREAK.finditer(formula):
        if found[1] and len(formula[start : found.end()].encode()) + 4 * bool(lines) > _CUTOFF:
            lines.append(formula[start : found.end()])
            start = found.end()
    return "\n    ".join([*lines, formula[start:]])


def terms_table(frame: pd.DataFrame, kind: int, response: str) -> AnovaTable:
    return anova_table(frame, [f"{_TITLES[kind]}\n", f"Response: {response}"])


def fits_table(frame: pd.DataFrame, formulas: Sequence[str]) -> AnovaTable:
    digits = len(str(len(formulas)))
    models = [f"Model {j:{digits}}: {formula_lines(text)}" for j, text in enumerate(formulas, 1)]
    return anova_table(frame, [f"{_TITLES[1]}\n", *models])


def changes_table(frame: pd.DataFrame, changes: str, formula: str) -> AnovaTable:
    return anova_table(frame, [f"Single term {changes}", "\nModel:", formula_lines(formula)])


class StepPrinter:
    """Prints each step as R does."""

    def __init__(self) -> None:
        self.opening = "Start"

    def __call__(self, formula: str, score: float, changes: pd.DataFrame | None) -> None:
        print(f"{self.opening}:  AIC={round(score, 2):.7g}")
        print(*map(escape.terminal, formula_lines(formula).split("\n")), "", sep="\n")
        if changes is not None:
            print(anova_table(changes, []))
        self.opening = "\nStep"
