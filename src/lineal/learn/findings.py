"""What `check()` returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lineal.errors import joined
from lineal.learn.blocks import Block, Heading, Items, Prose, code, plain
from lineal.learn.page import Page

#: What each kind of finding is called in a sentence.
FAULTS = {
    "separation": "separation",
    "nonlinearity": "curvature",
    "heteroscedasticity": "uneven spread",
    "non-normality": "skewed or heavy-tailed residuals",
    "overdispersion": "overdispersion",
    "excess-zeros": "too many zeros",
    "outlier": "outliers",
    "influence": "influential rows",
    "autocorrelation": "correlation between neighbouring rows",
    "collinearity": "collinearity",
    "perfect-fit": "a perfect fit",
}


@dataclass(frozen=True, repr=False)
class Finding:
    """One thing to know. `rows` are labelled as the data's are, the worst first.

    For a pattern in all the rows they are the few that show it best. `evidence` has the numbers.
    `cures` are formulas for `update`, best first. Each has been fitted, and removes the finding.
    """

    kind: str
    title: str
    account: str
    advice: str
    rows: list[Any] = field(default_factory=list)
    evidence: Mapping[str, float] = field(default_factory=dict)
    cures: list[str] = field(default_factory=list)

    @property
    def message(self) -> str:
        """What was found, the evidence, and what to try next, as plain text."""
        return plain(f"{self.title}. {self.account} {self.advice}")

    def __repr__(self) -> str:
        return f"Finding({self.kind!r}, {self.message!r}, rows={self.rows!r:.200})"


def p_text(p_value: float) -> str:
    return "$p < 1e-15$" if p_value < 1e-15 else f"$p = {p_value:.2g}$"


def rows_named(rows: Sequence[Any]) -> str:
    return f"row{'s' * (len(rows) > 1)} {joined([code(row) for row in rows[:5]], total=len(rows))}"


@dataclass(frozen=True, repr=False)
class Checkup(Page):
    """`passed` names the faults that were sought and not found; `notes` say what was left out."""

    formula: str
    findings: list[Finding]
    passed: Sequence[str]
    notes: Sequence[str]
    movers: Sequence[Block] = ()  # the rows that move the fit most
    plots: bool = True  # whether the fit has `plot()`

    def blocks(self, heading: bool = True) -> Iterator[Block]:
        count = len(self.findings)
        if heading:
            verdict = {0: "no findings", 1: "1 finding"}.get(count, f"{count} findings")
            formula = self.formula[:120] + " ..." * (len(self.formula) > 120)
            yield Heading(f"Checking {code(formula)}: {verdict}", 2)
        for place, finding in enumerate(self.findings, 1):
            yield Heading(f"{place}. {finding.title} ({finding.kind})", 3)
            yield Prose(finding.account)
            yield Items([f"Next: {finding.advice}"])
        if self.passed:
            sought = joined(self.passed, len(self.passed), word="or")
            more = "; look at `plot()` too" * self.plots
            yield Prose(
                f"There is no clear sign of {sought}."
                + f" That does not prove the model right{more}." * (not count)
            )
        yield from self.movers
        yield from map(Prose, self.notes)
