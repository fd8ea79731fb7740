"""The analysis of variance of one fit. The three types differ in what a term is adjusted for."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.contrasts import make_contrast
from lineal.design.design import INTERCEPT
from lineal.errors import LinealError
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import unscaled
from lineal.inference.linear import recoding
from lineal.inference.linear.extra_squares import (
    Extra,
    as_frame,
    columns_of,
    deletions,
    effects_of,
    extra,
    f_tests,
    is_well_conditioned,
    last_effects,
    squared,
)
from lineal.inference.linear.recoding import CodedTerm
from lineal.inference.term_tests import TermTest, picking, require_every_coefficient

Sums = list[tuple[str, Extra]]


def sequential(model: LinearModel) -> Sums:
    """Type 1: each term after those before it. A term that adds no column is left out."""
    design, kept, large = model.design, model.solution.kept, model.gram.large
    effects, known = np.zeros(design.width), np.zeros(design.width, dtype=bool)
    if model.solution.triangle is not None:
        effects[kept], known[:] = model.solution.triangle[:, design.width], True
    elif large is not None and is_well_conditioned(model):
        known[large.columns.max() + 1 :] = True
        effects[kept & known] = last_effects(model.solution, np.flatnonzero(kept & known))
    sums = []
    for label, span in zip(design.terms.labels, design.spans, strict=True):
        own = slice(span.start, span.stop)
        if known[span.start]:
            found = Extra.of(effects[own][kept[own]])
        else:
            found = extra(model, np.arange(span.start), np.arange(span.start, span.stop))
        if found.df:
            sums.append((label, found))
    return sums


def hierarchical(model: LinearModel) -> Sums:
    """Type 2: each term after all the others, except those that contain it."""
    design = model.design
    terms = [frozenset(term) for term in design.terms.terms]
    interactions = [(u, term) for u, term in enumerate(terms) if len(term) > 1]
    containing = [{u for u, other in interactions if term < other} for term in terms]
    outermost = [t for t, found in enumerate(containing) if not found]
    sums = dict(zip(outermost, deletions(model, outermost), strict=True))
    for t, found in enumerate(containing):
        if found:
            others = (u for u in range(len(terms)) if u != t and u not in found)
            sums[t] = extra(model, columns_of(design, others), columns_of(design, [t], False))
    return [(label, sums[t]) for t, label in enumerate(design.terms.labels)]


def marginal(model: LinearModel) -> Sums:
    """Type 3: each term after all the others, as if every factor had sum contrasts.

    The coefficients under sum contrasts are combinations of the fit's own, so each sum of squares
    is that of a linear hypothesis. Only terms with the same numeric variables mix.
    """
    names, mixed = _marginal_hypotheses(model)
    covariance, coef = unscaled(model), model.solution.coef[:, 0]
    sums = {
        t: Extra.of(effects_of(rows @ coef, covariance.of_combinations(rows)))
        for t, rows in mixed.items()
    }
    rest = [t for t in names if t not in sums]
    sums |= dict(zip(rest, deletions(model, rest), strict=True))
    return [(name, sums[t]) for t, name in names.items()]


def marginal_tests(model: Model) -> Iterator[TermTest]:
    """The hypotheses of type 3, for Wald tests of any model."""
    names, mixed = _marginal_hypotheses(model)
    for t, name in names.items():
        if t in mixed:
            yield name, len(mixed[t]), mixed[t]
        else:
            yield name, len(span := model.design.spans[t]), picking(model, list(span))


def _marginal_hypotheses(model: Model) -> tuple[dict[int, str], dict[int, Array]]:
    """The terms' names; and the hypotheses that are not just a term's own coefficients."""
    design = model.design
    require_every_coefficient(
        model,
        "Type 3 tests",
        "With an empty cell, the average over all cells is unknown. "
        "Use `type=2`, or simplify the model.",
    )
    first = int(design.intercept)
    names = [INTERCEPT] * first + list(design.terms.labels)
    terms = dict(enumerate(recoding.coded_terms(design), -first))  # the intercept is term -1
    groups: dict[frozenset[str], dict[int, CodedTerm]] = {}
    for t, term in terms.items():
        groups.setdefault(recoding.numbers_in(term), {})[t] = term
    mixed: dict[int, Array] = {}
    for group in groups.values():
        if -1 in group or any(each.contrast for term in group.values() for each in term):
            mixed |= _under_sum_contrasts(model, group)
    return dict(zip(terms, names, strict=True)), mixed


def _under_sum_contrasts(model: Model, terms: dict[int, CodedTerm]) -> dict[int, Array]:
    """Leaves out a factor that is in no interaction. Its test is the same under any contrasts,
    and it may have thousands of levels; the intercept's test needs only their mean.
    """
    design = model.design
    crossed = {each.name for term in terms.values() if len(term) > 1 for each in term}
    apart = {
        t: term[0]
        for t, term in terms.items()
        if -1 in terms and len(term) == 1 and term[0].name not in crossed
    }
    terms = {t: term for t, term in terms.items() if t not in apart}
    if design.absorbed in terms:
        model.require_dense("This type 3 test")
    mix = recoding.express(list(terms.values()), list(map(_with_sum_contrasts, terms.values())))
    if mix is None:
        raise LinealError(
            "Under sum contrasts this formula would be another model, because an interaction "
            "lacks one of its lower-order terms. Add them, or use `type=2`."
        )
    hypotheses = np.zeros((len(mix), design.width))
    hypotheses[:, columns_of(design, (t for t in terms if t >= 0), -1 in terms)] = mix
    for t, factor in apart.items():
        matrix = factor.contrast.matrix if factor.contrast else None
        hypotheses[0, design.spans[t]] = 1 / factor.size if matrix is None else matrix.mean(axis=0)
    ends = np.cumsum([recoding.width(term) for term in terms.values()])
    return dict(zip(terms, np.split(hypotheses, ends[:-1]), strict=True))


def _with_sum_contrasts(term: CodedTerm) -> CodedTerm:
    return tuple(
        each._replace(contrast=each.contrast and make_contrast("sum", [""] * each.size, each.name))
        for each in term
    )


def anova_frame(model: LinearModel, sums: Sums, kind: int) -> pd.DataFrame:
    return sums_frame(sums, Extra(model.df_residual, float(model.solution.residual_norm[0])), kind)


def sums_frame(sums: Sums, residual: Extra, kind: int) -> pd.DataFrame:
    """R's columns for type 1, and car's for the others."""
    df, norms = np.array([*(found for _, found in sums), residual]).T
    tests = f_tests(df, norms, *residual)
    tests[:, -1] = np.nan
    squares, divisors = squared(norms), np.where(df, df, np.nan)
    if kind == 1:
        columns = {"Df": df, "Sum Sq": squares, "Mean Sq": squares / divisors}
    else:
        squares[:-1][df[:-1] == 0] = np.nan
        columns = {"Sum Sq": squares, "Df": df}
    columns |= {"F value": tests[0], "Pr(>F)": tests[1]}
    return as_frame(columns, [*(label for label, _ in sums), "Residuals"])
