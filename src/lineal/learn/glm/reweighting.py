"""Iteratively reweighted least squares, done again as the textbook does it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lineal.arrays import Array
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import add_each
from lineal.estimators.glm.model import GlmBlock, GlmModel
from lineal.estimators.glm.working import Working
from lineal.inference.covariance.factored import classical
from lineal.learn.blocks import Equation, Table, code
from lineal.learn.explanation import Step
from lineal.learn.maths import number
from lineal.learn.worksheet import Sheet

TITLE = "How a glm is fitted: least squares, again and again"

_MOST_COLUMNS, _MOST_WORK = 300, 5e9
_MOST_STEPS, _SHOWN_STEPS, _SHOWN_COLUMNS = 200, 7, 3


def obstacle(sheet: Sheet[GlmModel]) -> str | None:
    if sheet.model.rows is None:
        return "a saved fit holds no rows to weigh"
    if len(sheet.coef) > _MOST_COLUMNS or sheet.n * len(sheet.coef) ** 2 > _MOST_WORK:
        return "it is too large to be worked through the textbook's way"
    return None


@dataclass(frozen=True, eq=False)
class _Guess:
    columns: Array
    coef: Array | None  # for those columns of Z; None before the first step

    def working(self, block: FitBlock) -> tuple[Working, Array, Array]:
        """And the columns, and the working response."""
        assert isinstance(block, GlmBlock)
        own, x = block.working, block.dense()[self.columns]
        offset = 0.0 if block.frame.offset is None else block.frame.offset
        if self.coef is None:
            eta = own.link.of(own.family.start(own.y, own.prior))
        else:
            eta = self.coef @ x + offset
        at = Working(own.family, own.link, own.y, eta, own.prior)
        z = eta - offset + at.errors / at.mean.slope
        return at, x, np.where(at.root_weights == 0, 0, z)

    def by_row(self, block: FitBlock) -> Array:
        at, _, z = self.working(block)
        return np.array([at.y, at.mean.mu, z, at.root_weights**2])

    def sums(self, block: FitBlock) -> tuple[Array, Array, float]:
        at, x, z = self.working(block)
        weighted = x * at.root_weights**2
        return weighted @ x.T, weighted @ z, at.deviance


class _Round(NamedTuple):
    guess: _Guess
    deviance: float
    bread: Array  # under the weights that the guess gives


def _rounds(model: GlmModel, columns: Array) -> list[_Round]:
    """Until nothing moves, or the plain method fails; under separation, only a few."""
    guess, rounds = _Guess(columns, None), list[_Round]()
    for _ in range(_SHOWN_STEPS + 1 if model.separation else _MOST_STEPS):
        products, right, deviance = model.fold(guess.sums, add_each, width=2 * len(columns))
        if not (np.isfinite(products).all() and np.isfinite(right).all() and deviance < np.inf):
            break
        units = np.sqrt(products.diagonal())
        bread = np.linalg.pinv(products / np.outer(units, units), hermitian=True)
        bread /= np.outer(units, units)
        rounds.append(_Round(guess, deviance, bread))
        coef = bread @ right
        if guess.coef is not None and abs(coef - guess.coef) @ units <= 1e-12 * (
            1 + abs(coef) @ units
        ):
            break
        guess = replace(guess, coef=coef)
    return rounds


def steps(sheet: Sheet[GlmModel]) -> Iterator[Step]:
    model, columns = sheet.model, np.flatnonzero(~sheet.model.aliased)
    rounds = _rounds(model, columns)
    to_x = model.estimate.uncentre(np.eye(len(sheet.coef))[:, columns])[columns]
    coefs = [to_x @ each.guess.coef for each in rounds if each.guess.coef is not None]
    yield Step(
        "A straight problem in its place",
        "z, w",
        "No formula gives a glm's coefficients. But near any guess at the means $μ$, the link is "
        "almost straight, with the slope $m$. So carry each response to the link's scale, as the "
        "working response $z$, and weigh it by how precise it is there. $V$ is the family's "
        "variance at $μ$."
        + " The offset is taken from $z$." * bool(model.recipe.offsets)
        + " The row's own weight multiplies $w$." * model.is_weighted,
        Equation("z", "η + ⟨y − μ⟩/⟨m⟩"),
        Equation("w", "⟨m²⟩/⟨V⟩"),
    )
    right = model.design.terms.text.partition("~")[2].strip()
    call = (
        "that `lm`"
        if len(right) > 40 or model.recipe.offsets
        else code(f'lm("z ~ {right}", weights="w")')
    )
    for count, (before, coef) in enumerate(zip(rounds, coefs[:2], strict=False), 1):
        rows = sheet.rows(before.guess.by_row)
        first = (
            "The first guess at $μ$ is the response itself"
            + ", moved off the ends of its range" * model.family.discrete
        )
        yield Step(
            f"Step {count}: a weighted `lm`",
            sheet.series(coef, columns),
            f"{first}."
            if count == 1
            else "Those coefficients give new means, and so new $z$ and $w$.",
            Table(
                ["row", "$y$", "$μ$", "$z$", "$w$"],
                zip(map(code, rows.labels.tolist()), *rows.values.T, strict=True),
            ),
            f"Regress $z$ on the model's columns, with the weights $w$. On all the rows, {call} "
            "gives:",
            sheet.listing(columns, {"$b$": coef}),
        )
    yield from _ending(sheet, columns, rounds, coefs, to_x)


def _ending(
    sheet: Sheet[GlmModel], columns: Array, rounds: list[_Round], coefs: list[Array], to_x: Array
) -> Iterator[Step]:
    model = sheet.model
    lost = ~np.isfinite(sheet.coef[columns])
    shown = np.sort(np.argsort(~lost, kind="stable")[:_SHOWN_COLUMNS])
    table = Table(
        ["step", "deviance", *map(sheet.name, columns[shown])],
        [
            [str(k), number(rounds[k].deviance, 9), *coefs[k - 1][shown]]
            for k in range(1, len(rounds))
            if k <= _SHOWN_STEPS or k == len(rounds) - 1
        ],
    )
    value = sheet.series(coefs[-1] if coefs else np.nan, columns)
    if model.separation:
        yield Step(
            "It never settles",
            value,
            table,
            "Some rows can be fitted without error, so each step pushes a coefficient further out. "
            "R stops when the deviance hardly changes, and prints wherever it has got to. lineal "
            "finds the direction, and calls such a coefficient infinite; see `check()`.",
        )
    elif not coefs or not np.allclose(
        value, sheet.coef[columns], 0, 1e-4 * sheet.coef_scale(columns)
    ):
        yield Step(
            "The plain method fails here",
            value,
            table if coefs else None,
            "A full step can overshoot, or give means that the family cannot have. lineal halves "
            "a step until the deviance falls, and so reached the fit.",
        )
    else:
        yield Step(
            "Repeat until nothing moves",
            value,
            table,
            f"lineal's own count is {model.iterations}. It takes short cuts, such as starting from "
            "a sample's fit if there are many rows.",
        ).compared("`coef()`", sheet.coef[columns], sheet.coef_scale(columns))
        if model.sigma > 0:
            errors = model.sigma * np.sqrt((to_x @ rounds[-1].bread @ to_x.T).diagonal())
            yield Step(
                "The standard errors come with it",
                sheet.series(errors, columns),
                "They are those of the last weighted `lm`, but with the dispersion "
                f"$φ = {number(model.dispersion)}$ in place of its $s²$.",
                Equation("var(b)", "φ (X'WX)⁻¹"),
                sheet.listing(columns, {"$b$": value, "$SE$": errors}),
            ).compared("`summary()`", classical(model).standard_errors()[columns])
