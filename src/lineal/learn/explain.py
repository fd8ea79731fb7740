"""`explain`: the table of topics, which of them apply to a fit, and the tour."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from types import ModuleType
from typing import Any

import numpy as np

from lineal.blas import serial_blas
from lineal.errors import LinealError, counted, joined, quoted, suggestion
from lineal.estimators.glm.model import GlmModel
from lineal.estimators.least_squares.model import least_squares
from lineal.estimators.model import Model
from lineal.inference.linear.goodness import goodness
from lineal.learn.blocks import Items, code
from lineal.learn.explanation import Explanation, Step
from lineal.learn.glm import deviance, link, reweighting
from lineal.learn.glm import meanings as glm_meanings
from lineal.learn.maths import number
from lineal.learn.topics import (
    anova,
    design,
    formulas,
    intervals,
    leverage,
    matrices,
    qr,
    r_squared,
    reverse,
    solvers,
    source,
    standard_errors,
    standardized,
)
from lineal.learn.topics.meanings import meaning
from lineal.learn.worksheet import Sheet, Worksheet

_FEW_COLUMNS = 30

#: In the order in which they are best read, each with the question that it answers.
TOPICS = {
    "design": (design, "What does each coefficient mean?"),
    "formulas": (formulas, "How do sums give the coefficients?"),
    "matrices": (matrices, "What is in $X'X$ and $X'y$?"),
    "qr": (qr, "How does a computer really solve it?"),
    "solvers": (solvers, "Why does nobody invert $X'X$?"),
    "standard-errors": (standard_errors, "Where do standard errors, t and p come from?"),
    "intervals": (intervals, "How sure is a coefficient, a mean or a prediction?"),
    "r-squared": (r_squared, "What is $R²$ a share of?"),
    "anova": (anova, "What does the F test compare?"),
    "standardized": (standardized, "When is a slope a correlation?"),
    "reverse": (reverse, "Why can the line not be solved for $x$?"),
    "leverage": (leverage, "Which rows pull hardest on the fit?"),
    "source": (source, "Which code ran?"),
}
GLM_TOPICS = {
    "design": (glm_meanings, "What does each coefficient mean?"),
    "link": (link, "How does a line become a mean?"),
    "reweighting": (reweighting, "How does least squares fit it?"),
    "deviance": (deviance, "What takes the place of the sum of squares?"),
    "source": TOPICS["source"],
}


def _sheet(model: Model) -> Sheet[Any]:
    return (
        Sheet(model)
        if isinstance(model, GlmModel)
        else Worksheet(least_squares(model, "`explain`"))
    )


def _topics(sheet: Sheet[Any]) -> dict[str, tuple[ModuleType, str]]:
    return TOPICS if isinstance(sheet, Worksheet) else GLM_TOPICS


def topics_for(model: Model) -> list[str]:
    """The topics that apply to this model, in reading order."""
    if model.n_responses > 1:
        return []
    sheet = _sheet(model)
    return [topic for topic in _topics(sheet) if not _obstacle(topic, sheet)]


def _obstacle(topic: str, sheet: Sheet[Any]) -> str | None:
    if topic == "design":
        return None
    if not sheet.p:
        return "it has no coefficients"
    if (
        sheet.model.rows is None
        and isinstance(sheet, Worksheet)
        and sheet.is_wide
        and topic != "qr"
    ):
        return "a saved fit holds no rows, and this one is too large to do without them"
    module = _topics(sheet)[topic][0]
    return module.obstacle(sheet) if hasattr(module, "obstacle") else None


def explain(model: Model, topic: str | None) -> Explanation:
    model.require_one_response("`explain`")
    sheet = _sheet(model)
    known = _topics(sheet)
    if topic is None:
        tour = _tour(sheet) if isinstance(sheet, Worksheet) else glm_meanings.tour(sheet)
        return Explanation(None, "A tour of this fit", _lead(sheet), [*tour, _contents(sheet)])
    name = str(topic).strip().lower().replace("_", "-").replace(" ", "-")
    if name not in known:
        advice = suggestion(name, known)
        advice = advice if advice.startswith("Did") else f"The topics are {', '.join(known)}."
        raise LinealError(
            f"There is no topic {quoted(topic)}{' for a glm' * (name in TOPICS)}. {advice}"
        )
    if reason := _obstacle(name, sheet):
        others = topics_for(model)
        nearest = "matrices" if "matrices" in others else others[0]
        raise LinealError(
            f'The topic "{name}" does not apply to this fit: {reason}. '
            f'Try `explain("{nearest}")`; `explain()` lists all that apply.'
        )
    module = known[name][0]
    # Where the textbook's route overflows, its step says so. Its many small products are slower
    # on several threads than on one.
    with np.errstate(all="ignore"), serial_blas if sheet.p > _FEW_COLUMNS else nullcontext():
        return Explanation(name, module.TITLE, _lead(sheet), list(module.steps(sheet)))


def _lead(sheet: Sheet[Any]) -> str:
    model = sheet.model
    formula = model.design.terms.text
    formula = formula if len(formula) <= 200 else formula[:200] + " ..."
    words = f"The fit is {code(formula)}, on {counted(sheet.n, 'row')}"
    words += ", each with a weight $w$." if model.is_weighted else "."
    if model.tally.missing or model.tally.zero_weight:
        counts = {"a missing value": model.tally.missing, "weight zero": model.tally.zero_weight}
        left_out = [f"{count:,} with {why}" for why, count in counts.items() if count]
        words += f" That leaves out {joined(left_out)}."
    if model.spec.errors is not None:
        words += (
            " It was given robust standard errors, but any that are worked out here are the "
            'classical ones, those of `summary(vcov="classical")`.'
        )
    aliased = np.flatnonzero(model.aliased)
    if len(aliased):
        names = joined([sheet.name(j) for j in aliased[:3]], total=len(aliased))
        words += f" It does without {names}, which would add nothing."
    return words


def _tour(sheet: Worksheet) -> Iterator[Step]:
    model, shown = sheet.model, sheet.kept[: 6 if sheet.p <= 6 else 4]
    hidden = sheet.p - len(shown)
    yield Step(
        "What it says",
        sheet.series(sheet.coef, np.arange(len(sheet.coef))),
        f"Least squares chose the coefficients that make the {'weighted ' * bool(sheet.w)}sum of "
        f"squared misses smallest. With $ŷ$ for its prediction of {sheet.response}:",
        Items([meaning(sheet, j) for j in shown]) if len(shown) else None,
        f'`explain("design")` goes on to the other {hidden:,}.' if hidden else None,
    )
    if model.is_perfect or not model.df_residual:
        words = "It passes through every point, so nothing is left to measure the noise by."
    else:
        words = (
            f"A typical {'row of weight 1' if sheet.w else 'row'} is missed by about "
            f"{number(model.sigma, 3)}, the residual standard error."
        )
        if len(sheet.slopes):
            about = "its mean" if sheet.intercept else "zero"
            share = goodness(model).r_squared
            words += f" The fit accounts for {share:.1%} of the response's variation about {about}."
        words += " Whether the model suits the data is another matter: ask `check()` and `plot()`."
    yield Step("How well it fits", model.sigma, words)


def _contents(sheet: Sheet[Any]) -> Step:
    topics = topics_for(sheet.model)
    return Step(
        "Look inside",
        tuple(topics),
        f'Each topic works through this fit\'s own numbers. Ask with `explain("{topics[0]}")`.',
        Items([f"`{topic}`: {_topics(sheet)[topic][1]}" for topic in topics]),
    )
