"""Dropping or adding one term: which terms may go or come, and what each would change."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import lapack

from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.refitting import Variables
from lineal.inference.linear import recoding
from lineal.inference.linear.extra_squares import Columns, as_frame, deletions, f_tests, squared
from lineal.inference.linear.pool import Pool
from lineal.inference.selection import NamedTerm, named_terms, to_add, to_drop
from lineal.solve.solution import Solution, pick

TESTS = (None, "none", "F", "Chisq")
#: A residual at least this share of what it came from has lost few digits, and is surely not zero.
_CLEAR = 1e-2
_CLEAR_OF_ZERO = 1e-5


class Change(NamedTuple):
    """What a term's going or coming would do."""

    label: str
    df: int
    norm: float  # the root of its sum of squares
    rank: int  # of the model after the change
    residual: float  # the root of that model's residual sum of squares


def unchanged(model: LinearModel) -> Change:
    return Change("<none>", 0, 0.0, model.rank, float(model.solution.residual_norm[0]))


def criterion(model: LinearModel, change: Change, k: float) -> float:
    """n log(RSS / n) + k rank. As in R, this n counts rows of weight zero."""
    n = model.tally.complete
    log_norm = math.log(change.residual) if change.residual else -math.inf
    return n * (2 * log_norm - math.log(n)) + k * change.rank


def drops(model: LinearModel, terms: Sequence[int]) -> list[Change]:
    labels, residual = model.design.terms.labels, float(model.solution.residual_norm[0])
    return [
        Change(labels[t], df, norm, model.rank - df, math.hypot(residual, norm))
        for t, (df, norm) in zip(terms, deletions(model, terms), strict=True)
    ]


def adds(pool: Pool, model: LinearModel, terms: Sequence[NamedTerm]) -> list[Change]:
    """All candidates are regressed on the model at once, as if they were further responses.

    What a candidate adds then follows from its residuals' correlation with the response's. One
    that is nearly aliased, or that nearly completes the fit, gets a solution of its own.
    """
    if not terms:
        return []
    present = list(map(frozenset, named_terms(model.design.terms)))
    coded = [_as_added(pool, model, present, term) for term in terms]
    own, p = recoding.coded_terms(model.design), model.design.width
    large = [term for term in coded if pool.is_absorbed(term)]
    columns = pool.columns([*own, *(term for term in coded if term not in large)])[0]
    joint, clear = _as_responses(columns, p)
    residual = float(joint.residual_norm[-1])

    def solved(among: Columns, added: range) -> tuple[int, float, float]:
        (df, norm), both = among.extra(np.arange(p), p + np.array(added))
        return df, norm, float(both.residual_norm[0]) if df else residual

    changes, run = [], slice(0, 0)
    for name, term in zip(terms, coded, strict=True):
        df = recoding.width(term)
        if term in large:
            df, norm, left = solved(pool.columns([*own, term])[0], range(df))
        else:
            run = slice(run.stop, run.stop + df)
            if all(clear[run]) and (share := _explained_share(joint, run)) is not None:
                norm, left = residual * math.sqrt(share), residual * math.sqrt(1 - share)
            else:
                df, norm, left = solved(columns, range(run.start, run.stop))
        changes.append(Change(":".join(name), df, norm, model.rank + df, left))
    return changes


def _as_added(
    pool: Pool, model: LinearModel, present: list[frozenset[str]], term: NamedTerm
) -> recoding.CodedTerm:
    """The term as R would code it if it joined the model."""
    design = pool.model.design

    def has_margin(name: str) -> bool:
        if margin := frozenset(term) - {name}:
            return any(margin <= other for other in present if len(other) <= len(term))
        layouts = model.design.layout.by_term
        return design.intercept or any(len(t.factors) == 1 and not t.numerics for t in layouts)

    places = [(pool.positions[name], name) for name in term]
    return tuple(
        recoding.part(design, v, v in design.codings and has_margin(name)) for v, name in places
    )


def _as_responses(columns: Columns, p: int) -> tuple[Solution, list[bool]]:
    """The solution for all but the first p columns, and which are clearly not in their span."""
    gram, tolerances = columns
    gram = replace(gram, responses=len(gram.centre) - p)
    joint = Columns(gram, pick(tolerances, np.arange(p))).solve()
    centred = joint.norms[p:]
    whole = joint.uncentred_norms[p:]
    least = max(_CLEAR_OF_ZERO, float(np.max(tolerances, initial=0)) / _CLEAR) * whole
    if gram.slices == 1:
        least = np.maximum(least, _CLEAR * centred)
    return joint, (joint.residual_norm > least).tolist()


def _explained_share(joint: Solution, run: slice) -> float | None:
    """The squared multiple correlation of the last residuals with a run of the others."""
    correlation = joint.residual_correlation
    if run.stop - run.start == 1:
        share = float(correlation[run.start, -1]) ** 2
    else:
        r, failed = lapack.dpotrf(correlation[run, run])
        if failed or r.diagonal().min() < _CLEAR:
            return None
        effects = lapack.dtrtrs(r, correlation[run, -1], trans=1)[0]
        share = float(effects @ effects)
    return share if share < 1 - _CLEAR else None


def drop1(model: LinearModel, scope: object, test: str | None, k: float) -> pd.DataFrame:
    terms = to_drop(model, scope)
    return change_frame(model, [unchanged(model), *drops(model, terms)], k, test)


def add1(
    model: LinearModel, scope: object, test: str | None, k: float, caller: Variables
) -> pd.DataFrame:
    terms = to_add(model, scope)
    pool = Pool.around(model, terms, caller)
    model = pool.start(model)
    return change_frame(model, [unchanged(model), *adds(pool, model, terms)], k, test)


def change_frame(
    model: LinearModel, changes: Sequence[Change], k: float, test: str | None = None
) -> pd.DataFrame:
    df, norms, ranks, residuals = np.array([change[1:] for change in changes], dtype=float).T
    larger = np.minimum(residuals, model.solution.residual_norm[0])  # the larger model's
    columns = {"Df": df, "Sum of Sq": squared(norms), "RSS": squared(residuals)}
    columns["AIC"] = np.array([criterion(model, change, k) for change in changes])
    if test == "F":
        residual_df = model.n - np.maximum(ranks, model.rank)
        columns["F value"], columns["Pr(>F)"] = f_tests(df, norms, residual_df, larger)
    elif test == "Chisq":
        ratio = norms / np.where((larger > 0) & (df > 0), larger, np.nan)
        columns["Pr(>Chi)"] = special.chdtrc(df, model.tally.complete * np.log1p(ratio**2))
    labels = [change.label for change in changes]
    df[labels.index("<none>")] = columns["Sum of Sq"][labels.index("<none>")] = np.nan
    return as_frame(columns, labels)
