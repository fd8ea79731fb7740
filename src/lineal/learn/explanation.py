"""A derivation as a value: steps, each with what it found and how that compares with the fit."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineal.learn.blocks import Block, Heading, Prose, Verdict, plain
from lineal.learn.page import Page

MOST_DIGITS = 15.0
_ENOUGH_DIGITS = 9


class Step:
    """`value` is what the step worked out: a number, a Series, a DataFrame or text.

    If the fit holds the same quantity, that is `fit_value`, and they share `digits` digits.
    """

    def __init__(self, title: str, value: Any, *content: str | Block | None) -> None:
        self.heading, self.title = title, plain(title)
        self.value = float(value) if isinstance(value, np.floating) else value
        self.content: list[Block] = [
            Prose(part) if isinstance(part, str) else part for part in content if part
        ]
        self.fit_value: Any = None
        self.digits: float | None = None

    def compared(self, name: str, fit_value: Any, scale: Any = None) -> Step:
        """Set the value beside the fit's own. Errors count relative to `scale`, or else to that."""
        self.fit_value = fit_value
        self.digits = shared_digits(self.value, fit_value, scale)
        count = math.floor(self.digits)
        if count >= _ENOUGH_DIGITS:
            verdict = f"Agrees with {name} to {count} digits."
        elif not np.isfinite(np.asarray(self.value, dtype=float)).all():
            verdict = (
                "This route breaks down here: its numbers overflow, vanish or cancel in "
                f"floating point. Use {name}, which is computed with more care."
            )
        else:
            amount = {0: "Not one digit agrees", 1: "Only 1 digit agrees"}
            verdict = (
                f"{amount.get(count, f'Only {count} digits agree')} with {name}. The algebra is "
                'the same, but floating point lost the rest; `explain("solvers")` shows how.'
            )
        numbers = [i for i, block in enumerate(self.content) if not isinstance(block, Prose)]
        self.content.insert(numbers[-1] + 1, Verdict(verdict, count >= _ENOUGH_DIGITS))
        return self

    def __repr__(self) -> str:
        return f"Step({self.title!r}, {self.value!r})"


def shared_digits(value: Any, reference: Any, scale: Any = None) -> float:
    """The leading digits that the worst entry of `value` shares with `reference`."""
    value, reference = np.asarray(value, dtype=float), np.asarray(reference, dtype=float)
    with np.errstate(all="ignore"):
        errors = np.abs(value - reference) / np.abs(reference if scale is None else scale)
    worst = float(np.where(value == reference, 0, errors).max(initial=0))
    if not worst < 1:
        return 0.0
    return min(MOST_DIGITS, -math.log10(worst)) if worst else MOST_DIGITS


@dataclass(frozen=True, repr=False)
class Explanation(Page):
    """One topic, worked through with a fit's own numbers. `topic` is None for the tour."""

    topic: str | None
    title: str
    lead: str
    steps: Sequence[Step]

    def blocks(self, heading: bool = True) -> Iterator[Block]:
        if heading:
            yield Heading(self.title, 2)
        yield Prose(self.lead)
        for count, step in enumerate(self.steps, 1):
            yield Heading(f"{count}. {step.heading}", 3)
            yield from step.content
