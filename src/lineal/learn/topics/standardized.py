"""In standard units, the slope is the correlation."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from lineal.learn.blocks import Equation
from lineal.learn.corners import product, solved
from lineal.learn.explanation import Step
from lineal.learn.maths import fraction, operand
from lineal.learn.worksheet import Worksheet

TITLE = "In standard units, the slope is r"


def obstacle(sheet: Worksheet) -> str | None:
    if not sheet.intercept:
        return "standardizing subtracts the means, and it has no intercept to take them up"
    if not len(sheet.slopes) or not sheet.varies:
        return "a correlation needs a predictor, and a response that varies"
    return "it is too large for a matrix of correlations" if sheet.is_wide else None


def steps(sheet: Worksheet) -> Iterator[Step]:
    columns, w = sheet.slopes, sheet.w
    quantities = sheet.columns(columns)
    means = sheet.totals(quantities) / sheet.total_weight
    covariances = sheet.deviations(quantities) / sheet.divisor
    sds = np.sqrt(covariances.diagonal())
    means[np.abs(means) < 1e-13 * sds] = 0  # rounding, as in the columns of `poly`
    table = sheet.listing(columns, {"mean": means, "sd": sds})
    table.rows.insert(1, [sheet.response, means[-1], sds[-1]])
    yield Step(
        "Standard units",
        sheet.series(sds[:-1], columns),
        "From each variable subtract its mean, and divide by its standard deviation"
        f"{', both weighted' * bool(w)}. A value of 1 now means one standard deviation above "
        "average, whatever the units were.",
        Equation("u", "⟨x − x̄⟩/⟨sd(x)⟩"),
        Equation("v", "⟨y − ȳ⟩/⟨sd(y)⟩"),
        table,
    )
    sums = sheet.deviations(quantities / sds)
    slopes = solved(sums[:-1, :-1], sums[:-1, -1])
    r = covariances[:-1, -1] / sds[:-1] / sds[-1]
    if sheet.is_line:
        yield Step(
            "The slope in those units",
            slopes[0],
            "Regress $v$ on $u$. Both means are zero, so the intercept is too.",
            Equation("b*", f"⟨Σ{w}uv⟩/⟨Σ{w}u²⟩", fraction(sums[0, 1], sums[0, 0]), slopes[0]),
            "That is $cov(u, v) / var(u)$. But $var(u)$ is 1, and $cov(u, v)$ is the definition of "
            "the correlation $r$. As $r$ is within ±1, the prediction is never more standard "
            "deviations from its mean than $x$ is. Galton called this regression to the mean, "
            "and the method kept the name.",
        ).compared("$cor(x, y)$", r[0], 1.0)
    else:
        correlations = sums / sheet.divisor
        yield Step(
            "The slopes in those units",
            sheet.series(slopes, columns),
            "The normal equations now hold only correlations: $C$ among the predictors, and $r$ "
            "of each with the response.",
            Equation("b*", "C⁻¹ r", product(correlations[:-1, :-1], r, "⁻¹")),
            sheet.listing(columns, {"$r$": r, "$b*$": slopes}),
            "With one predictor, or uncorrelated ones, $C$ drops out and each slope is its $r$. "
            "Where the two differ, that predictor overlaps with the others.",
        )
    back = slopes * sds[-1] / sds[:-1]
    numbers = f"{operand(slopes[0])} × {fraction(sds[-1], sds[0])}"
    yield Step(
        "Back to the data's units",
        back[0] if sheet.is_line else sheet.series(back, columns),
        f"It is the same fit on relabelled axes. For {sheet.name(columns[0])},",
        Equation("b", "b* × ⟨sd(y)⟩/⟨sd(x)⟩", numbers, back[0]),
        None if sheet.is_line else sheet.listing(columns, {"$b$": back}),
    ).compared("`coef()`", sheet.coef[columns].squeeze()[()], sheet.coef_scale(columns))
