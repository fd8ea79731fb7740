"""What to compare: each check's Python, its R, and when the two are meant to agree."""

from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from matching import assert_matches, without_call


class Check(NamedTuple):
    python: Callable
    r: str
    applies: Callable = lambda model: True
    rtol: float = 1e-7


def has_noise(model):
    """R makes errors and p-values out of rounding noise; lineal does not."""
    return not model.is_perfect


def labels_agree(model):
    """R mislabels, or fails to pad, rows of weight zero under `na.exclude`."""
    return not (model.tally.zero_weight and model.request.na_action == "exclude")


def every_row_new(model):
    """R recomputes these on new rows, and so agrees only when those are the training rows."""
    return model.rank == model.design.width


FIT = {
    "coef": Check(lambda fit, _: fit.coef(), "coef(fit)"),
    "model_matrix": Check(lambda fit, _: fit.model_matrix(), "model.matrix(fit)"),
    "fitted": Check(lambda fit, _: fit.fitted(), "fitted(fit)"),
    "df": Check(lambda fit, _: [fit.nobs(), fit.df_residual()], "c(nobs(fit), df.residual(fit))"),
    "residuals": Check(lambda fit, _: fit.residuals(), "resid(fit)", has_noise),
    "vcov": Check(lambda fit, _: fit.vcov(), "vcov(fit)", has_noise),
    "coefficients": Check(
        lambda fit, _: fit.summary().coefficients, "coef(summary(fit))", has_noise
    ),
    "aic": Check(lambda fit, _: fit.aic(), "AIC(fit)", has_noise),
    "print": Check(lambda fit, _: str(fit), "printed(fit)", has_noise),
    "summary": Check(lambda fit, _: str(fit.summary()), "printed(summary(fit))", has_noise),
    "predict": Check(
        lambda fit, _: fit.predict(se_fit=True),
        "with(predict(fit, se.fit = TRUE), cbind(fit, se_fit = se.fit))",
        lambda model: has_noise(model) and not model.tally.zero_weight and model.rank,
    ),
}


def may_refuse_alone(fit, r_error):
    return False


def compare(check, fit, data, want):
    got = check.python(fit, data)
    if "text" in want:
        ours, theirs = without_call(got), without_call("\n".join(want["text"]))
        for line, wanted in zip_longest(ours, theirs):
            assert line == wanted, f"\n        {line}\n        {wanted}"
    else:
        assert_matches(got, want if np.ndim(got) else want["values"][0], check.rtol, 1e-8)
