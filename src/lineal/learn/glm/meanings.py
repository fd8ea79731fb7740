"""A glm's coefficients in words: on the link's scale, and as odds ratios or rate ratios."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from lineal.estimators.glm.model import GlmModel, event_name
from lineal.estimators.glm.submodels import null_deviance
from lineal.inference.glm.ratios import multiplied, ratio_name
from lineal.learn.blocks import Items, code
from lineal.learn.explanation import Step
from lineal.learn.maths import number
from lineal.learn.topics.meanings import described, entangled, multiplies
from lineal.learn.worksheet import LISTED, Sheet

TITLE = "What each coefficient means"


def mean_in_words(model: GlmModel) -> str:
    if model.family.is_binomial:
        return f"the probability of {code(event_name(model))}"
    return f"the mean of {code(model.design.response_names[0])}"


def scale_in_words(model: GlmModel) -> str:
    what = multiplied(model)
    return "$η$" if what is None or model.link.name == "identity" else f"the log {what}"


def meaning(sheet: Sheet[GlmModel], j: int) -> str:
    model, design, b = sheet.model, sheet.model.design, float(sheet.coef[j])
    if model.aliased[j]:
        return f"{sheet.name(j)} has no coefficient: the other columns already cover it."
    if not math.isfinite(b):
        return f"{sheet.name(j)} has no finite estimate, because of separation; see `check()`."
    words = described(design, j).replace("$ŷ$", scale_in_words(model))
    words = f"{sheet.name(j)} = {number(b)} is {words}."
    t = next((t for t, span in enumerate(design.spans) if j in span), None)
    term, what = () if t is None else design.terms.terms[t], multiplied(model)
    if what is None or model.link.name == "identity" or entangled(design, term):
        return words
    changes = (
        0 if t is None else sum(v not in design.codings or v in design.contrasted[t] for v in term)
    )
    if changes == 1:
        return f"{words} That {multiplies(f'the {what}', b)}."
    if changes:
        return f"{words} That {multiplies(_a(ratio_name(model)), b)}."
    if term and design.intercept:
        return words
    mean = number(model.link.mean(np.array([b]))[0], 3)
    mean = "all but 1" if model.family.is_binomial and mean == "1" else mean
    at = " at offset 0" * bool(model.recipe.offsets)
    return f"{words} There, {mean_in_words(model)} is {mean}{at}."


def _a(ratio: str | None) -> str:
    return f"{'an' if ratio == 'odds ratio' else 'a'} {ratio}"


def steps(sheet: Sheet[GlmModel]) -> Iterator[Step]:
    model, columns = sheet.model, np.arange(len(sheet.coef))
    hidden = len(columns) - 2 * LISTED
    yield Step(
        "One at a time",
        sheet.series(sheet.coef, columns),
        _setting(model) + " Each change is with the other columns held still.",
        Items([meaning(sheet, j) for j in columns[: 2 * LISTED]]) if len(columns) else None,
        f"The other {hidden:,} are read in the same way." if hidden > 0 else None,
    )
    slopes, ratio = sheet.slopes[np.isfinite(sheet.coef[sheet.slopes])], ratio_name(model)
    if ratio and len(slopes):
        ratios = np.exp(sheet.coef[slopes])
        yield Step(
            f"Each as {_a(ratio)}",
            sheet.series(ratios, slopes),
            "What adds on a log scale multiplies on the plain one, so $b$ stands for a factor of "
            "exp($b$). A factor of 1 is no effect. `tidy(exponentiate=True)` has them all.",
            sheet.listing(slopes, {"$b$": sheet.coef[slopes], "exp($b$)": ratios}),
            "An odds ratio is not a ratio of probabilities: doubling the odds takes 0.01 to about "
            "0.02, but 0.5 only to 0.67. `avg_slopes()` gives the effects as probabilities."
            * (model.link.name == "logit"),
        )


def _setting(model: GlmModel) -> str:
    scale = scale_in_words(model)
    if scale == "$η$":
        return f"The coefficients add up to $η$, the {model.link.name} of {mean_in_words(model)}."
    name = code(event_name(model) if model.family.is_binomial else model.design.response_names[0])
    return f"The coefficients add up to {scale} of {name}."


def tour(sheet: Sheet[GlmModel]) -> Iterator[Step]:
    model, columns = sheet.model, np.arange(len(sheet.coef))
    shown = columns[: 6 if len(columns) <= 6 else 4]
    hidden, deviance = len(columns) - len(shown), model.estimate.deviance
    yield Step(
        "What it says",
        sheet.series(sheet.coef, columns),
        f"Of all {model.family.name} models with these columns, this one makes the data most "
        f"likely. {_setting(model)}",
        Items([meaning(sheet, j) for j in shown]) if len(shown) else None,
        f'`explain("design")` goes on to the other {hidden:,}.' if hidden else None,
    )
    words = (
        f"Its deviance, which takes the place of a sum of squared misses, is {number(deviance, 4)}."
    )
    if model.rows is not None and len(sheet.slopes) and (null := null_deviance(model)) > 0:
        words += (
            f" With no predictors it would be {number(null, 4)}, so they remove "
            f"{1 - deviance / null:.1%} of it."
        )
    words += " Whether the model suits the data is another matter: ask `check()` and `plot()`."
    yield Step("How well it fits", deviance, words)
