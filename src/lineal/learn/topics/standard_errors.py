"""From the residuals to standard errors, t and p."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineal.arrays import Array
from lineal.inference.covariance.factored import classical
from lineal.inference.estimates import coefficient_table, t_p_value
from lineal.learn.blocks import Equation
from lineal.learn.corners import solved
from lineal.learn.explanation import Step
from lineal.learn.maths import number, operand
from lineal.learn.worksheet import Worksheet

TITLE = "Standard errors, t and p"


def obstacle(sheet: Worksheet) -> str | None:
    if sheet.model.is_perfect or not sheet.model.df_residual:
        return "it is perfect, which leaves no residuals to measure the noise by"
    return (
        "it is too large for the textbook's inverse"
        if sheet.is_wide and sheet.focus is None
        else None
    )


def steps(sheet: Worksheet) -> Iterator[Step]:
    model, w, df = sheet.model, sheet.w, sheet.model.df_residual
    table = coefficient_table(classical(model))
    rss = sheet.sums(sheet.fit_and_residual()[:, 2:], raw=False)[0, 0]
    s = np.sqrt(rss / df)
    yield Step(
        "The residual standard error",
        s,
        "A standard error says how much an estimate would move if the data were collected again. "
        "That depends first on the noise, and the residuals $e = y − ŷ$ are our sample of it. "
        f"Fitting has pulled them in a little, so we divide by $n − p$, not $n$: {sheet.n:,} rows "
        f"less {sheet.p:,} for the coefficients."
        + " With weights, $s$ is the noise in a row of weight 1."
        * bool(w),
        Equation("s", f"√⟨⟨Σ{w}e²⟩/⟨n − p⟩⟩", f"√⟨⟨{number(rss)}⟩/⟨{df}⟩⟩", s),
    ).compared("`sigma()`", model.sigma)
    errors, j = np.full(len(sheet.coef), np.nan), sheet.focus
    if j is not None:
        yield from _one_slope(sheet, j, s, errors, table[1])
    if sheet.is_line:
        yield _intercept(sheet, s, errors, table[1])
    elif not sheet.is_wide and (sheet.p > 1 or j is None):
        yield _all(sheet, s, errors, table[1])
    yield from _tests(sheet, sheet.kept[0] if j is None else j, errors, table)


def _one_slope(sheet: Worksheet, j: int, s: float, errors: Array, fit: Array) -> Iterator[Step]:
    w, sxx = sheet.w, sheet.partial_sums[0, 0]
    words = f"The more {sheet.name(j)} varies, the firmer its grip on the slope. Call it $x$."
    spread = f"Σ{w}(x − x̄)²" if sheet.intercept else f"Σ{w}x²"
    if len(sheet.slopes) > 1:
        spread = f"Σ{w}x̃²"
        words += (
            " But only the variation that is its own counts: $x̃$, its residual after a regression "
            f"on the other columns ({sheet.others()}). That is why predictors that move together "
            "have large standard errors."
        )
    yield Step("The spread of the predictor, Sxx", sxx, words, Equation("S_xx", spread, sxx))
    errors[j] = s / np.sqrt(sxx)
    yield Step(
        "The standard error of the slope",
        errors[j],
        "It is noise over spread. Four times as many rows like these would halve it.",
        Equation("SE(b)", "⟨s⟩/⟨√⟨S_xx⟩⟩", f"⟨{number(s)}⟩/⟨√⟨{number(sxx)}⟩⟩", errors[j]),
    ).compared("`summary()`", fit[j])


def _intercept(sheet: Worksheet, s: float, errors: Array, fit: Array) -> Step:
    total, sxx = sheet.total_weight, sheet.partial_sums[0, 0]
    mean = sheet.totals(sheet.columns(sheet.slopes))[0] / total
    errors[0] = s * np.sqrt(1 / total + mean * mean / sxx)
    return Step(
        "The standard error of the intercept",
        errors[0],
        "The line is surest at $x̄$. The intercept is its height at $x = 0$, so to the doubt about "
        "the mean we add the doubt about the slope, carried over that distance.",
        Equation(
            "SE(a)",
            f"s √⟨⟨1⟩/⟨{sheet.total}⟩ + ⟨x̄²⟩/⟨S_xx⟩⟩",
            f"{number(s)} × √⟨⟨1⟩/⟨{number(total)}⟩ + ⟨{operand(mean)}²⟩/⟨{number(sxx)}⟩⟩",
            errors[0],
        ),
    ).compared("`summary()`", fit[0])


def _all(sheet: Worksheet, s: float, errors: Array, fit: Array) -> Step:
    kept, square = sheet.kept, f"(X'{sheet.W}X)⁻¹"
    diagonal = solved(sheet.sums(sheet.columns(kept)[:, :-1]), np.eye(sheet.p)).diagonal()
    errors[kept] = s * np.sqrt(diagonal)
    return Step(
        "All the standard errors at once",
        sheet.series(errors[kept], kept),
        f"The diagonal of ${square}$ holds $1 / S_xx$ for every column; call it $d$. The whole "
        f"matrix $s² {square}$ is `vcov()`.",
        sheet.listing(kept, {"$d$": diagonal, "$SE = s √⟨d⟩$": errors[kept]}),
    ).compared("`summary()`", fit[kept])


def _tests(sheet: Worksheet, j: int, errors: Array, table: Array) -> Iterator[Step]:
    df, t = sheet.model.df_residual, sheet.coef / errors
    p, known = t_p_value(t, df), np.array([j]) if sheet.is_wide else sheet.kept
    yield Step(
        "The t value",
        t[j],
        f"How many standard errors is the coefficient of {sheet.name(j)} from zero?",
        Equation.ratio("t", "⟨b⟩/⟨SE(b)⟩", sheet.coef[j], errors[j]),
    ).compared("`summary()`", table[2, j])
    columns = {"$b$": sheet.coef, "$SE$": errors, "$t$": t}
    chances = ["< 0.0001" if value < 1e-4 else f"{value:.4f}" for value in p[known[:100]]]
    yield Step(
        "The p-value",
        p[j],
        "If the true coefficient were zero, and the errors independent and normal with the "
        f"variance that the model assumes, $t$ would be a draw $T$ from Student's distribution on "
        f"{df:,} degrees of freedom. The p-value is the chance of a draw at least this far from "
        "zero. It is not the chance that the coefficient is zero.",
        Equation("p", f"2 P(T > {number(abs(t[j]))})", p[j]),
        "That zero stands for a number too small for floating point." if not p[j] else None,
        sheet.listing(known, {k: v[known] for k, v in columns.items()} | {"$p$": chances}),
    ).compared("`summary()`", table[3, j])
