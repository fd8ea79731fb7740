"""The F test of a whole fit, and the analysis of variance term by term."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lineal.inference.covariance.factored import classical
from lineal.inference.estimates import coefficient_table, f_p_value
from lineal.inference.linear.anova import sequential
from lineal.inference.linear.extra_squares import columns_of
from lineal.inference.linear.goodness import goodness
from lineal.learn.blocks import Equation, Table, code
from lineal.learn.explanation import Step
from lineal.learn.maths import fraction, number, operand
from lineal.learn.topics import r_squared, standard_errors
from lineal.learn.worksheet import LISTED, Worksheet

TITLE = "The F test, and the analysis of variance"


def obstacle(sheet: Worksheet) -> str | None:
    return r_squared.obstacle(sheet) or standard_errors.obstacle(sheet)


def steps(sheet: Worksheet) -> Iterator[Step]:
    model, q, df = sheet.model, len(sheet.slopes), sheet.model.df_residual
    total, explained, rss = sheet.deviations(sheet.fit_and_residual()).diagonal()
    yield Step(
        "Two models, and what each leaves",
        pd.Series([total, rss], ["TSS", "RSS"]),
        f"Do the predictors help at all? Without them, the best guess at {sheet.response} is "
        f"{'its mean' if sheet.intercept else 'zero'}, and the {'weighted ' * bool(sheet.w)}"
        "squared misses add up to $TSS$. With them, they add up to $RSS$. The gain is",
        Equation("TSS − RSS", f"{number(total)} − {number(rss)}", explained),
    )
    f = explained / q / (rss / df)
    yield Step(
        "The F statistic",
        f,
        "Even a column of pure noise gains something: on average $s²$, the variance of the errors. "
        f"So take the gain for each column that was added, here $q = {q}$, and set it against "
        "$s² = RSS / (n − p)$. These are the mean squares. If the predictors are useless, their "
        "ratio is near 1.",
        Equation("F", "⟨(TSS − RSS) / q⟩/⟨RSS / (n − p)⟩", fraction(explained / q, rss / df), f),
    ).compared("`summary()`", goodness(model).f, max(f, 1.0))
    p = float(f_p_value(f, q, df))
    yield Step(
        "The p-value",
        p,
        "If every slope were zero, and the errors independent and normal with the variance that "
        f"the model assumes, the ratio would follow the F distribution on {q:,} and {df:,} degrees "
        "of freedom. The chance of one at least this large is",
        Equation("p", f"P(F > {number(f)})", p),
        "That zero stands for a number too small for floating point." if not p else None,
        "A small p-value says that some slope is not zero. It does not say which, nor that the "
        "model is right.",
    )
    if q == 1:
        t = coefficient_table(classical(model))[2, sheet.slopes[0]]
        yield Step(
            "With one column, F is t²",
            t * t,
            f"The t test of {sheet.name(sheet.slopes[0])} asks the same question, and has the same "
            "p-value.",
            Equation("t²", f"{operand(t)}²", t * t),
        ).compared("$F$", f, max(f, 1.0))
    elif len(model.design.spans) > 1 and not sheet.is_wide:
        yield _by_term(sheet, total, rss / df)


def _by_term(sheet: Worksheet, total: float, variance: float) -> Step:
    model, labels = sheet.model, sheet.model.design.terms.labels
    own = dict(sequential(model)[:LISTED])
    left, rows, gains = total, [], []
    for label, (df, _) in own.items():
        columns = columns_of(model.design, range(labels.index(label) + 1))
        rss = float(model.restricted(columns).residual_norm[0]) ** 2
        gains.append(left - rss)
        rows.append([code(label), rss, gains[-1], df, gains[-1] / df / variance])
        left = rss
    return Step(
        "Term by term",
        pd.Series(gains, list(own)),
        "`anova()` makes the same comparison again and again. It adds the terms in the formula's "
        "order, and credits each with the fall in $RSS$. A term's $F$ is that fall for each of its "
        f"columns, over the whole model's $s² = {number(variance)}$.",
        Table(["after adding", "$RSS$", "fall", "$df$", "$F$"], rows),
        f"Only the first {LISTED} terms are shown." if len(labels) > LISTED else None,
        "Where predictors overlap, the earlier one gets the credit, so the order matters. "
        "`anova(type=2)` tests each term after the others, and `lineal.anova(small, large)` "
        "compares any two nested fits.",
    ).compared("`anova()`", np.array([x.norm for x in own.values()]) ** 2, total)
