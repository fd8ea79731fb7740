"""Slope and intercept from sums."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.learn.blocks import Equation, Table, code
from lineal.learn.corners import product, solved
from lineal.learn.explanation import Step
from lineal.learn.maths import fraction, number, operand
from lineal.learn.worksheet import Worksheet

TITLE = "The coefficients, from sums"


def obstacle(sheet: Worksheet) -> str | None:
    if len(sheet.slopes) and sheet.focus is None:
        return "its only term is a factor with many levels"
    return None


def steps(sheet: Worksheet) -> Iterator[Step]:
    if not len(sheet.slopes):
        yield _mean(sheet)
    elif sheet.is_line:
        yield from _line(sheet)
    elif sheet.p == 1:
        yield _through_origin(sheet)
    else:
        yield from _multiple(sheet)


def _mean(sheet: Worksheet) -> Step:
    total, w = sheet.totals(sheet.columns([]))[0], sheet.w
    mean = total / sheet.total_weight
    return Step(
        "The intercept is the mean",
        mean,
        f"With no predictor, least squares picks the one number $a$ that makes $Σ{w}(y − a)²$ "
        f"smallest, where $y$ is {sheet.response}. That is the mean:",
        Equation.ratio("a", f"⟨Σ{w}y⟩/⟨{sheet.total}⟩", total, sheet.total_weight),
    ).compared("`coef()`", sheet.coef[0], sheet.coef_scale(0))


def _through_origin(sheet: Worksheet) -> Step:
    (j,), w = sheet.slopes, sheet.w
    (xx, xy), _ = sheet.sums(sheet.columns([j]))
    return Step(
        "The slope",
        xy / xx,
        f"{sheet.letters(j)}With no intercept the line "
        f"must pass through zero, so nothing is centred. $Σ{w}(y − bx)²$ is smallest at",
        Equation.ratio("b", f"⟨Σ{w}xy⟩/⟨Σ{w}x²⟩", xy, xx),
    ).compared("`coef()`", sheet.coef[j], sheet.coef_scale(j))


def _line(sheet: Worksheet) -> Iterator[Step]:
    (j,), w, total = sheet.slopes, sheet.w, sheet.total
    sums = sheet.sums(sheet.columns([0, j]))
    (n, x, y), (_, xx, xy), _ = sums
    yield Step(
        "Five sums",
        pd.Series([n, x, y, xx, xy], [total, f"Σ{w}x", f"Σ{w}y", f"Σ{w}x²", f"Σ{w}xy"]),
        f"{sheet.letters(j)}Least squares picks the line "
        f"$a + bx$ that makes $Σ{w}(y − a − bx)²$ smallest. All it needs from the "
        f"{sheet.n:,} rows is their {'total weight' if w else 'count'} and four column totals.",
        _sums_table(sheet, sums),
    )
    yield Step(
        "The means",
        pd.Series([x / n, y / n], ["x", "y"]),
        Equation.ratio("x̄", f"⟨Σ{w}x⟩/⟨{total}⟩", x, n),
        Equation.ratio("ȳ", f"⟨Σ{w}y⟩/⟨{total}⟩", y, n),
    )
    sxx, sxy = xx - x * x / n, xy - x * y / n
    b, scale = sxy / sxx, sheet.coef_scale(j)
    yield Step(
        "The slope",
        b,
        "$S_xy$ is large when rows that are above the mean in $x$ are also above it in $y$. "
        "$S_xx$ measures how much $x$ varies. The slope is their ratio.",
        Equation(
            "S_xy",
            f"Σ{w}xy − ⟨(Σ{w}x)(Σ{w}y)⟩/⟨{total}⟩",
            f"{number(xy)} − ⟨{operand(x)} × {operand(y)}⟩/⟨{number(n)}⟩",
            sxy,
        ),
        Equation(
            "S_xx",
            f"Σ{w}x² − ⟨(Σ{w}x)²⟩/⟨{total}⟩",
            f"{number(xx)} − ⟨{operand(x)}²⟩/⟨{number(n)}⟩",
            sxx,
        ),
        Equation.ratio("b", "⟨S_xy⟩/⟨S_xx⟩", sxy, sxx),
    ).compared("`coef()`", sheet.coef[j], scale)
    a = y / n - b * x / n
    yield Step(
        "The intercept",
        a,
        "The line always passes through the point of means, $(x̄, ȳ)$. That fixes its height.",
        Equation("a", "ȳ − b x̄", f"{number(y / n)} − {operand(b)} × {operand(x / n)}", a),
    ).compared("`coef()`", sheet.coef[0], sheet.coef_scale(0))

    (var_x, cov), (_, var_y) = sheet.deviations(sheet.columns([j])) / sheet.divisor
    yield Step(
        "The slope is a covariance over a variance",
        cov / var_x,
        f"$S_xy$ is also $Σ{w}(x − x̄)(y − ȳ)$. Taken that way, from the deviations, it loses less "
        f"to rounding. Divide both sums by $n − 1${' and by the mean weight' * bool(w)}, and "
        "they have familiar names:",
        Equation.ratio("b", "⟨cov(x, y)⟩/⟨var(x)⟩", cov, var_x),
    ).compared("`coef()`", sheet.coef[j], scale)
    if sheet.varies:
        sd_x, sd_y = np.sqrt([var_x, var_y])
        r = cov / sd_x / sd_y
        yield Step(
            "The slope is a correlation, in the data's units",
            r * sd_y / sd_x,
            "The correlation $r$ has no units. Give it those of $y$ over those of $x$, and it is "
            "the slope.",
            Equation(
                "r",
                "⟨cov(x, y)⟩/⟨sd(x) sd(y)⟩",
                f"⟨{number(cov)}⟩/⟨{number(sd_x)} × {number(sd_y)}⟩",
                r,
            ),
            Equation(
                "b", "r × ⟨sd(y)⟩/⟨sd(x)⟩", f"{number(r)} × {fraction(sd_y, sd_x)}", r * sd_y / sd_x
            ),
        ).compared("`coef()`", sheet.coef[j], scale)


def _sums_table(sheet: Worksheet, sums: Array) -> Table:
    w, body = sheet.w, []
    if sheet.model.rows is not None:
        rows = sheet.rows(sheet.combiner(sheet.columns(sheet.slopes), raw=True))
        for label, (x, y), weight in zip(*rows, strict=True):
            body.append([code(label), *(weight * np.array([1, x, y, x * x, x * y]))])
        body += [["⋮"] * 6] * (sheet.n > len(body))
    heading = ["row", *(f"${term}$" for term in (w or "1", f"{w}x", f"{w}y", f"{w}x²", f"{w}xy"))]
    return Table(heading, [*body, ["sum", *sums[0], *sums[1, 1:]]])


def _multiple(sheet: Worksheet) -> Iterator[Step]:
    j, w = sheet.focus, sheet.w
    assert j is not None
    (xx, xy), _ = sheet.deviations(sheet.columns([j]))
    x, y = ("(x − x̄)", "(y − ȳ)") if sheet.intercept else ("x", "y")
    yield Step(
        "One predictor alone",
        xy / xx,
        f"We find the coefficient of {sheet.name(j)}; the same steps give any other. "
        f"{sheet.letters(j)}If $x$ were the only predictor, its slope would be",
        Equation(f"⟨Σ{w}{x}{y}⟩/⟨Σ{w}{x}²⟩", fraction(xy, xx), xy / xx),
        "But that credits $x$ with the work of any other column that moves along with it.",
    )
    (left_xx, left_xy), _ = sheet.partial_sums
    yield Step(
        "Take the other columns out",
        left_xx / xx,
        f"Regress $x$ on the other columns ({sheet.others()}), and call the residual $x̃$. It is "
        "the part of $x$ that they cannot imitate. The share of its variation that is left is",
        Equation(f"⟨Σ{w}x̃²⟩/⟨Σ{w}{x}²⟩", fraction(left_xx, xx), left_xx / xx),
        "Do the same to $y$, and call the residual $ỹ$.",
    )
    yield Step(
        "The slope",
        left_xy / left_xx,
        "Now the one-predictor formula is right (the Frisch-Waugh-Lovell theorem). This is what "
        '"holding the others fixed" means, and `av_plots()` draws it.',
        Equation.ratio("b", f"⟨Σ{w}x̃ỹ⟩/⟨Σ{w}x̃²⟩", left_xy, left_xx),
    ).compared("`coef()`", sheet.coef[j], sheet.coef_scale(j))
    if not sheet.is_wide:
        yield from _all_at_once(sheet)


def _all_at_once(sheet: Worksheet) -> Iterator[Step]:
    columns, w = sheet.slopes, sheet.w
    sums = sheet.deviations(sheet.columns(columns))
    slopes = solved(sums[:-1, :-1], sums[:-1, -1])
    pair = "(x_i − x̄_i)(x_j − x̄_j)" if sheet.intercept else "x_i x_j"
    yield Step(
        "All the slopes at once",
        sheet.series(slopes, columns),
        f"Let $S_xx$ be the matrix of the sums $Σ{w}{pair}$, and $S_xy$ the like sums of each "
        "column with $y$. The one-predictor $S_xy / S_xx$ becomes",
        Equation("b", "S_xx⁻¹ S_xy", product(sums[:-1, :-1], sums[:-1, -1], "⁻¹")),
        sheet.listing(columns, {"$b$": slopes}),
    ).compared("`coef()`", sheet.coef[columns], sheet.coef_scale(columns))
    if sheet.intercept:
        *means, y = sheet.totals(sheet.columns(columns)) / sheet.total_weight
        a = y - slopes @ means
        terms = [f"{operand(b)} × {operand(x)}" for b, x in zip(slopes[:2], means, strict=False)]
        terms += ["⋯"] * (len(columns) > 2)
        yield Step(
            "The intercept",
            a,
            "The fit passes through the point of means, just as a line does.",
            Equation("a", "ȳ − Σ b_j x̄_j", " − ".join([number(y), *terms]), a),
        ).compared("`coef()`", sheet.coef[0], sheet.coef_scale(0))
