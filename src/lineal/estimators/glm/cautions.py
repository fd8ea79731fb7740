"""The warnings that come with a glm."""

from __future__ import annotations

from itertools import compress

import numpy as np

from lineal.errors import listed, quoted, warn
from lineal.estimators.cautions import warn_about_columns
from lineal.estimators.glm.model import GlmModel


def warn_about(model: GlmModel) -> None:
    warn_about_columns(model)
    if message := separation_in_words(model):
        warn(message)
    if model.is_perfect and model.df_residual:
        name = quoted(model.design.response_names[0])
        warn(f"{name} is fitted perfectly, up to rounding, so there are no t or p values.")


def separated_terms(model: GlmModel) -> list[str]:
    """Those with a coefficient that has no finite estimate."""
    design = model.design
    lost = np.zeros(design.width) if model.separation is None else model.separation.limits
    return [
        label
        for label, span in zip(design.terms.labels, design.spans, strict=True)
        if (lost[span.start : span.stop] != 0).any()
    ]


def separation_in_words(model: GlmModel) -> str | None:
    if model.separation is None:
        return None
    rows, response = model.separation.rows, quoted(model.design.response_names[0])
    names = list(compress(model.design.names, model.separation.limits != 0))
    terms = separated_terms(model)
    if model.separation.enough == () or not terms:
        return (
            f"{response} has the same value in every row used, at the end of its range, so "
            "there is nothing to tell apart and no finite estimate."
        )
    lacking = f"{listed(names, 6)} {'has' if len(names) == 1 else 'have'} no finite estimate"
    if rows == model.n:
        return (
            f"Complete separation: {response} is predicted without error in every row from "
            f"{listed(model.separation.enough or terms, 6)}, so {lacking}. "
            "Use fewer terms, or more rows."
        )
    return (
        f"Separation: {response} is predicted without error in {rows:,} of the {model.n:,} rows "
        f"from {listed(terms, 6)}, so {lacking}. Any others are those of the fit without these "
        "rows. To test a term, use `drop1`; to estimate it, merge or leave out such levels."
    )
