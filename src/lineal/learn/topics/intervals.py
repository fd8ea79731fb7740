"""Confidence intervals for a coefficient and for a mean, and the prediction interval."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.matrix import MatrixBlock
from lineal.engine.blocks import FitBlock
from lineal.inference.covariance.factored import classical
from lineal.inference.estimates import coefficient_table, t_multiplier
from lineal.learn.blocks import Equation, code
from lineal.learn.corners import solved
from lineal.learn.explanation import Step
from lineal.learn.maths import number, operand
from lineal.learn.topics.standard_errors import obstacle as obstacle
from lineal.learn.worksheet import Worksheet

TITLE = "Confidence and prediction intervals"


def steps(sheet: Worksheet) -> Iterator[Step]:
    df, j = sheet.model.df_residual, sheet.kept[0] if sheet.focus is None else sheet.focus
    t = t_multiplier(0.95, df)
    yield Step(
        "How many standard errors",
        t,
        "An estimate misses the truth by some number of its standard errors. If the errors are "
        "independent and normal with the variance that the model assumes, that number follows "
        f"Student's distribution on $n − p = {df}$ degrees of freedom. In 95% of samples it is "
        "smaller in size than",
        Equation("t*", t),
        "With many rows this nears the normal distribution's 1.96. With few it is larger, because "
        "the noise itself is then poorly known.",
    )
    b, error = coefficient_table(classical(sheet.model))[:2, j]
    yield _interval(
        "The interval for a coefficient",
        f"For {sheet.name(j)}, go that many standard errors each way.",
        "b ± t* SE(b)",
        (b, t, error),
        'This is what `confint()` gives. "95%" describes the method: of intervals made this way '
        "from fresh samples, 95 in 100 hold the true value. This one "
        + (
            "leaves out zero, which is the same as saying that p is below 0.05."
            if abs(b) > t * error
            else "holds zero, which is the same as saying that p is above 0.05."
        ),
    )
    if sheet.model.rows is not None and not sheet.is_wide:
        yield from _at_a_row(sheet, t)


def _at_a_row(sheet: Worksheet, t: float) -> Iterator[Step]:
    s, covariance = sheet.model.sigma, classical(sheet.model)
    row = sheet.rows(partial(_row_values, covariance.row_variances()), 1)
    (fitted, own, *columns), (weight,) = row.values[0], row.weights
    x, place = np.array(columns)[sheet.kept], f"row {code(row.labels[0])}"
    if sheet.is_line:
        mean, sxx = sheet.totals(sheet.columns(sheet.slopes))[0], sheet.partial_sums[0, 0]
        mean, total = mean / sheet.total_weight, sheet.total_weight
        h = 1 / total + (x[1] - mean) ** 2 / sxx
        words = f"Take {place}, where {sheet.name(sheet.slopes[0])} is $x_0 = {number(x[1])}$."
        sides = [
            f"⟨1⟩/⟨{sheet.total}⟩ + ⟨(x_0 − x̄)²⟩/⟨S_xx⟩",
            f"⟨1⟩/⟨{number(total)}⟩ + ⟨({number(x[1])} − {operand(mean)})²⟩/⟨{number(sxx)}⟩",
        ]
    else:
        h = float(x @ solved(sheet.sums(sheet.columns(sheet.kept)[:, :-1]), x))
        words = f"Take {place}, and write $x_0$ for its entries in $X$."
        sides = [f"x_0'(X'{sheet.W}X)⁻¹x_0"]
    error = s * np.sqrt(h)
    yield Step(
        "The standard error of a fitted value",
        error,
        f"{words} The fit there is $ŷ = {number(fitted)}$. Doubt about the coefficients carries "
        "over to it, and the more so the farther $x_0$ lies from the bulk of the data.",
        Equation("h", *sides, h),
        Equation("SE(ŷ)", "s √⟨h⟩", f"{number(s)} × √⟨{number(h)}⟩", error),
    ).compared("`predict(se_fit=True)`", covariance.scale * np.sqrt(own), error or 1)
    yield _interval(
        "The confidence interval: where the mean is",
        f"This is for the average {sheet.response.removesuffix(' less the offset')} of all cases "
        "with these values of the predictors.",
        "ŷ ± t* s √⟨h⟩",
        (fitted, t, error),
        'It is `predict(interval="confidence")`, and more data shrinks it towards nothing.',
    )
    yield _interval(
        "The prediction interval: where one new case will be",
        f"A new case{' of the same weight' * bool(sheet.w)} also has noise of its own. The two "
        "variances add.",
        f"ŷ ± t* s √⟨{'1 / w' if sheet.w else '1'} + h⟩",
        (fitted, t, s * np.sqrt(1 / weight + h)),
        'It is `predict(interval="prediction")`. No amount of data takes that noise away. However '
        "many rows there are, this interval is right only if the errors are close to normal.",
    )


def _row_values(variances: Callable[[FitBlock], Array], block: FitBlock) -> Array:
    columns = MatrixBlock(block.design, block.frame).dense()
    return np.vstack([block.fitted, variances(block), columns])


def _interval(
    title: str, before: str, formula: str, parts: tuple[float, float, float], after: str
) -> Step:
    centre, t, error = parts
    low, high = centre - t * error, centre + t * error
    numbers = f"{number(centre)} ± {number(t)} × {number(error)}"
    equation = Equation(formula, numbers, f"({number(low)}, {number(high)})")
    return Step(title, pd.Series([low, high], ["lwr", "upr"]), before, equation, after)
