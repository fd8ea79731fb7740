"""The analysis of variance of one fit. The three types differ in what a term is adjusted for."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lineal.core.labels import labels
from lineal.core.model import Model
from lineal.inference.extra_squares import (
    Extra,
    columns_of,
    extra,
    f_tests,
    is_well_conditioned,
    last_effects,
    squared,
)

Sums = dict[str, Extra]


def sequential(model: Model) -> Sums:
    """Type 1: each term after those before it. A term that adds no column is left out."""
    design, kept, absorbed = model.design, model.solution.kept, model.design.absorbed
    effects, known = np.zeros(design.width), np.zeros(design.width, dtype=bool)
    if model.solution.triangle is not None:
        effects[kept], known[:] = model.solution.triangle[:, design.width], True
    elif absorbed is not None and is_well_conditioned(model):
        known[design.spans[absorbed].stop :] = True
        effects[kept & known] = last_effects(model.solution, np.flatnonzero(kept & known))
    sums = {}
    for t, (label, span) in enumerate(zip(design.terms.labels, design.spans, strict=True)):
        own = slice(span.start, span.stop)
        if known[span.start]:
            sums[label] = Extra.of(effects[own][kept[own]])
        else:
            sums[label] = extra(model, np.arange(span.start), columns_of(design, [t], False))
    return {label: found for label, found in sums.items() if found.df}


def anova_frame(model: Model, sums: Sums) -> pd.DataFrame:
    residual = Extra(model.df_residual, float(model.solution.residual_norm[0]))
    df, norms = np.array([*sums.values(), residual]).T
    tests = f_tests(df, norms, *residual)
    tests[:, -1] = np.nan
    squares = squared(norms)
    values = np.array([df, squares, squares / np.where(df, df, np.nan), *tests])
    headings = ("Df", "Sum Sq", "Mean Sq", "F value", "Pr(>F)")
    return pd.DataFrame(values.T, labels([*sums, "Residuals"]), labels(headings), copy=False)
