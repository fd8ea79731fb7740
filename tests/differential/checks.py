"""What to compare: each check's Python, its R, and when the two are meant to agree."""

from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from matching import assert_matches, without_call

ONE_LEVEL = "only to factors with 2 or more levels"


class Check(NamedTuple):
    python: Callable
    r: str
    applies: Callable = lambda model: True
    rtol: float = 1e-7


def has_noise(model):
    """R makes errors and p-values out of rounding noise; lineal does not."""
    return not model.is_perfect


def r_counts_rows(model):
    """With no coefficient at all, R's summary counts rows of weight zero as observations."""
    return has_noise(model) and (model.design.width or not model.tally.zero_weight)


FIT = {
    "coef": Check(lambda fit, _: fit.coef(), "coef(fit)"),
    "model_matrix": Check(
        lambda fit, _: fit.model_matrix().pipe(lambda x: x * (x.abs() > 1e-15)),
        "{x <- model.matrix(fit); x * (abs(x) > 1e-15)}",
    ),
    "fitted": Check(lambda fit, _: fit.fitted(), "fitted(fit)"),
    "df": Check(lambda fit, _: [fit.nobs(), fit.df_residual()], "c(nobs(fit), df.residual(fit))"),
    "residuals": Check(lambda fit, _: fit.residuals(), "resid(fit)", has_noise),
    "vcov": Check(lambda fit, _: fit.vcov(), "vcov(fit)", has_noise),
    "coefficients": Check(
        lambda fit, _: fit.summary().coefficients, "coef(summary(fit))", has_noise
    ),
    "aic": Check(lambda fit, _: fit.aic(), "AIC(fit)", has_noise),
    "print": Check(lambda fit, _: str(fit), "printed(fit)", has_noise),
    "summary": Check(lambda fit, _: str(fit.summary()), "printed(summary(fit))", r_counts_rows),
    "predict": Check(
        lambda fit, _: fit.predict(se_fit=True),
        "with(predict(fit, se.fit = TRUE), cbind(fit, se_fit = se.fit))",
        lambda model: has_noise(model) and not model.tally.zero_weight and model.rank,
    ),
}


def compare(check, fit, data, want):
    got = check.python(fit, data)
    if "text" not in want:
        assert_matches(got, want if np.ndim(got) else want["values"][0], check.rtol, 1e-8)
        return
    ours, theirs = str(got), "\n".join(want["text"])
    if "Residuals:" in theirs and has_zero_residuals(fit):
        ours, theirs = (text[text.index("Coefficients") :] for text in (ours, theirs))
    for line, wanted in zip_longest(without_call(ours), without_call(theirs)):
        assert line == wanted, f"\n        {line}\n        {wanted}"


def has_zero_residuals(fit):
    """If a summary lists every residual, it prints the rounding noise in these."""
    return 0 < fit.df_residual() <= 5 and fit.residuals("pearson").abs().min() < 1e-8 * fit.sigma()
