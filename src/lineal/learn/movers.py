"""The rows that move a fit most, and its coefficients without them. Every fit has some."""

from __future__ import annotations

import numpy as np

from lineal.errors import joined
from lineal.estimators.model import Model
from lineal.inference.covariance.factored import unscaled
from lineal.learn.blocks import Block, Prose, Table, code
from lineal.learn.checking.evidence import Masked, Standouts
from lineal.learn.checking.trials import TRIAL_ROWS, without
from lineal.learn.maths import number

_RIVAL = 1 / 3  # of the largest Cook's distance
_WORTH_A_PASS = 0.25  # standard errors
_SHOWN = 8


def movers(model: Model, rows: Standouts, masked: Masked | None = None) -> list[Block]:
    if not len(rows.positions):
        return []
    cooks = rows.shifts / model.rank
    named = rows.positions[cooks >= _RIVAL * cooks[0]]
    labels = [code(label) for label in model.source.labels(named).tolist()]
    if len(named) == 1:
        words = f"Row {labels[0]} moves the fit most (Cook's distance {number(cooks[0], 2)})."
    else:
        distances = joined([number(distance, 2) for distance in cooks[: len(named)]])
        words = f"Rows {joined(labels)} move the fit most (Cook's distances {distances})."
    if labels[0] == code(named[0]) and model.source.paths == ():  # a file has lines to go by
        words += f" Rows count from 0 here: row {labels[0]} is number {named[0] + 1} in R."
    shift = float(rows.shifts[0]) ** 0.5
    if model.n > TRIAL_ROWS and shift < _WORTH_A_PASS:
        bound = number(shift, 2)
        return [Prose(f"{words} No row moves a coefficient by over {bound} standard errors.")]
    groups = {"without it" if len(named) == 1 else "without the first": named[:1]}
    together = masked.positions if masked else named
    if len(together) > 1:
        what = "both" if len(together) == 2 else f"all {len(together)}"
        groups[f"without {what}{' outliers' * bool(masked)}"] = together
    fits = {title: fit for title, group in groups.items() if (fit := without(model, group))}
    if not fits:
        return [Prose(words)]
    coefs = np.array([fit.estimate.coef[:, 0] for fit in (model, *fits.values())])
    shown = np.flatnonzero(model.estimate.kept)
    if len(shown) > _SHOWN:
        moved = abs(coefs[-1] - coefs[0])[shown] / unscaled(model).standard_errors()[shown]
        shown = np.sort(shown[np.argsort(-moved.astype(np.float32), kind="stable")[:_SHOWN]])
        words += f" These {_SHOWN} coefficients move most."
    # Rounding noise would otherwise pass for a coefficient.
    coefs[abs(coefs) < 1e-9 * model.sigma * unscaled(model).standard_errors()] = 0
    table = [[code(model.design.names[j]), *(number(b, 4) for b in coefs[:, j])] for j in shown]
    return [Prose(words), Table(["coefficient", "all rows", *fits], table)]
