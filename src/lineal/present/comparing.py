"""The headings of the tables that compare models, and the trace of a stepwise search."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from lineal.present import escape
from lineal.present.tables import AnovaTable, anova_table
from lineal.present.text import code_lines

DEVIANCE = "Analysis of Deviance Table"
_TITLES = {
    1: "Analysis of Variance Table",
    2: "Anova Table (Type II tests)",
    3: "Anova Table (Type III tests)",
}


def terms_table(frame: pd.DataFrame, kind: int, response: str) -> AnovaTable:
    return anova_table(frame, [f"{_TITLES[kind]}\n", f"Response: {response}"])


def deviance_table(frame: pd.DataFrame, kind: int, response: str, family: str) -> AnovaTable:
    if kind == 1:
        order = "Terms added sequentially (first to last)\n\n"
        heading = [f"{DEVIANCE}\n", f"Model: {family}\n", f"Response: {response}\n", order]
    else:
        heading = [f"{DEVIANCE} (Type {'I' * kind} tests)\n", f"Response: {response}"]
        heading += ["Error estimate based on Pearson residuals \n"] * ("F value" in frame)
    return anova_table(frame, heading)


def responses_table(frame: pd.DataFrame) -> AnovaTable:
    return anova_table(frame, [f"{_TITLES[1]}\n"])


def fits_table(frame: pd.DataFrame, formulas: Sequence[str], title: str = _TITLES[1]) -> AnovaTable:
    digits = len(str(len(formulas)))
    broken = ("\n".join(code_lines(text)) for text in formulas)
    models = [f"Model {j:{digits}}: {text}" for j, text in enumerate(broken, 1)]
    return anova_table(frame, [f"{title}\n", *models])


def changes_table(frame: pd.DataFrame, changes: str, formula: str) -> AnovaTable:
    return anova_table(frame, [f"Single term {changes}", "\nModel:", *code_lines(formula)])


class StepPrinter:
    """Prints each step as R does."""

    def __init__(self) -> None:
        self.opening = "Start"

    def __call__(self, formula: str, score: float, changes: pd.DataFrame | None) -> None:
        print(f"{self.opening}:  AIC={round(score, 2):.7g}")
        print(*map(escape.terminal, code_lines(formula)), "", sep="\n")
        if changes is not None:
            print(anova_table(changes, []))
        self.opening = "\nStep"
