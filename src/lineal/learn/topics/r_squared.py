"""R² three ways, and the adjusted one."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lineal.inference.linear.goodness import goodness
from lineal.learn.blocks import Equation
from lineal.learn.explanation import Step
from lineal.learn.maths import fraction, number
from lineal.learn.worksheet import Worksheet

TITLE = "R², three ways"


def obstacle(sheet: Worksheet) -> str | None:
    if not len(sheet.slopes):
        return "it has no predictor, so it explains nothing"
    return None if sheet.varies else "its response is constant, so there is nothing to explain"


def steps(sheet: Worksheet) -> Iterator[Step]:
    fit, w, df = goodness(sheet.model), sheet.w, sheet.model.df_residual
    total_df = sheet.n - sheet.intercept
    sums = sheet.deviations(sheet.fit_and_residual())
    if sheet.intercept:
        sums /= sheet.divisor
        names = "var(y)", "var(ŷ)", "var(e)"
        note = " Means and variances are weighted here." * bool(w)
    else:
        names = f"Σ{w}y²", f"Σ{w}ŷ²", f"Σ{w}e²"
        note = (
            " With no intercept this holds only for squares about zero, not about the mean. R "
            "and lineal then use those, which often gives a far higher $R²$. Do not compare it "
            "with that of a model that has an intercept."
        )
    (of_y, of_fit, of_e), (y, fitted, e) = names, sums.diagonal()
    yield Step(
        "The variation splits in two",
        pd.Series([y, fitted, e], ["y", "fitted", "residuals"]),
        f"{sheet.letters()}Each value is a fitted value plus a residual, "
        "$y = ŷ + e$. Least squares leaves those two at right angles, so by Pythagoras their "
        f"variation adds up.{note}",
        Equation(of_y, f"{of_fit} + {of_e}", f"{number(fitted)} + {number(e)}", y),
    )

    def step(title: str, value: float, words: str, formula: str, numbers: str) -> Step:
        equation = Equation("R²", formula, numbers, value)
        return Step(title, value, words, equation).compared("`summary()`", fit.r_squared, 1.0)

    yield step(
        "One less the share left over",
        1 - e / y,
        f"The residuals hold {e / y:.1%} of the variation.",
        f"1 − ⟨{of_e}⟩/⟨{of_y}⟩",
        f"1 − {fraction(e, y)}",
    )
    yield step(
        "The share explained",
        fitted / y,
        "The fitted values hold the rest.",
        f"⟨{of_fit}⟩/⟨{of_y}⟩",
        fraction(fitted, y),
    )
    if fitted:
        r = sums[0, 1] / np.sqrt(y) / np.sqrt(fitted)
        words = "It is also how closely the fitted values follow the data, and hence its name."
        if sheet.is_line:
            words += " For a line, $ŷ$ is only $x$ rescaled, so this is $cor(x, y)²$ too."
        formula = "cor(y, ŷ)²" if sheet.intercept else f"⟨(Σ{w}yŷ)²⟩/⟨{of_y} {of_fit}⟩"
        yield step("A squared correlation", r * r, words, formula, f"{number(abs(r))}²")
    if df:
        adjusted = 1 - e / y * total_df / df
        yield Step(
            "Adjusted R²",
            adjusted,
            "Any new column raises $R²$, even one of pure noise. The adjusted version charges for "
            f"the $p = {sheet.p}$ coefficients, so that noise gains nothing on average.",
            Equation(
                "adj R²",
                f"1 − (1 − R²) × ⟨n{' − 1' * sheet.intercept}⟩/⟨n − p⟩",
                f"1 − {number(e / y)} × ⟨{total_df}⟩/⟨{df}⟩",
                adjusted,
            ),
        ).compared("`summary()`", fit.adj_r_squared, 1.0)
