"""The warnings about its columns that a fit of any kind may need."""

from __future__ import annotations

import numpy as np

from lineal.arrays import Array
from lineal.errors import listed, quoted, warn
from lineal.estimators.dependence import dependences
from lineal.estimators.model import Model

_SHOWN = 3
_NEARLY_COLLINEAR = 1e10  # the growth of errors, roughly the largest variance inflation factor
_FEW_DIGITS = 7


def warn_about_columns(model: Model, aliasing: bool = True) -> None:
    estimate = model.estimate
    if aliasing and model.rank < model.design.width:
        warn(_aliasing(model))
    is_near = estimate.rank and estimate.growth > _NEARLY_COLLINEAR
    if is_near and (message := _near_collinearity(model)):
        warn(message)
    if estimate.digits < _FEW_DIGITS:
        advice = "" if model.spec.method == "auto" else ' The default, "auto", keeps more.'
        warn(f"Only about {estimate.digits:.0f} digits of this fit can be trusted.{advice}")


def _aliasing(model: Model) -> str:
    names, aliased = model.design.names, np.flatnonzero(model.aliased)
    parts = dependences(model)[:, model.aliased[~model.estimate.kept]]
    reasons = []
    for j, part in zip(aliased[:_SHOWN], parts.T, strict=False):
        others = [names[k] for k in np.flatnonzero(part)]
        reason = f"depends on {listed(others, 5)}" if others else "is zero in every row used"
        reasons.append(f"{quoted(names[j])} {reason}")
    message = f"{reasons[0]}, so its coefficient is NaN."
    if len(aliased) > 1:
        more = "; `alias()` lists them all" if len(aliased) > _SHOWN else ""
        message = f"{len(aliased):,} coefficients are NaN: {'; '.join(reasons)}{more}."
    if displaced := _standing_in(model, aliased, parts):
        message += (
            f" So the data does not identify {listed(displaced, 5)}: what is shown for "
            f"{'it' if len(displaced) == 1 else 'them'} depends on the order of the levels."
        )
    return message


def _standing_in(model: Model, aliased: Array, parts: Array) -> list[str]:
    """The terms that have estimates only because some level of another term lost its own."""
    design, found = model.design, set()
    term_of = np.repeat(range(-1, len(design.spans)), [design.intercept, *map(len, design.spans)])
    for t in design.coded_terms:
        found |= set(term_of[parts[:, term_of[aliased] == t].any(axis=1)].tolist()) - {-1, t}
    return [design.terms.labels[t] for t in sorted(found)]


def _near_collinearity(model: Model) -> str | None:
    """Names columns that nearly cancel, unless they are powers or products of one another."""
    estimate, design = model.estimate, model.design
    norms = estimate.norms[: design.width]
    scaled = estimate.root * norms[:, None]
    worst = np.abs(scaled[:, int((scaled**2).sum(axis=0).argmax())])
    columns = np.flatnonzero(worst > 1e-4 * worst.max())
    involved = [
        term
        for span, term in zip(design.spans, design.layout.by_term, strict=True)
        if ((span.start <= columns) & (columns < span.stop)).any()
    ]
    nodes = [design.terms.variables[v] for term in involved for v in term.numerics]
    variables = {name.name for node in nodes for name in node.names}
    if len(variables) < 2 or any(len(term.numerics) >= len(variables) for term in involved):
        return None
    return (
        f"{listed([design.names[k] for k in columns if k or not design.intercept], 5)} are nearly "
        "collinear, so their coefficients rest on the last digits of the data. "
        "If one was computed from the others, leave it out."
    )
