"""Average effects and cross-validation, as labelled and printable results."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from lineal.data.columns import label_text
from lineal.errors import ChecksArguments, LinealError, counted
from lineal.inference.covariance.factored import Covariance
from lineal.inference.effects.averages import COLUMNS, Averages
from lineal.inference.validation.scoring import Scores
from lineal.present import escape
from lineal.present.annotated import AnnotatedTable
from lineal.present.numbers import format_number
from lineal.present.paper_columns import About, Column, Entry, about, effect_key
from lineal.present.text import Grid, Part, Printed, Word


class _Unwrapped(Grid):
    """Columns wrapped below would lose the contrasts and groups that tell their rows apart."""

    def lines(self) -> list[str]:
        return self.panels(math.inf, escape.terminal)[0]


class AverageEffects(ChecksArguments, AnnotatedTable):
    """A DataFrame of average slopes, comparisons or predictions, which can `plot()` itself."""

    _metadata: ClassVar[list[str]] = [*AnnotatedTable._metadata, "_kind", "_level", "_by", "_about"]
    _kind: str
    _level: float
    _by: Sequence[str]
    _about: About

    def plot(self, ax: Any = None) -> Any:  # type: ignore[override]
        """Draw each estimate and its interval, with a panel for each effect if there are groups.

        >>> figure = fit.avg_predictions("dens").plot()
        """
        from lineal.plots.effects import plot_effects

        notes = [f"Bars: {100 * self._level:g}% confidence intervals", self.attrs.get("vcov", "")]
        return plot_effects(self, self._by, self._kind, self.heading[0], notes, ax)

    def _grid(self, shown: pd.DataFrame | None = None) -> Grid:
        shown, names = self if shown is None else shown, ["contrast", *self._by]
        columns = [[Word(escape.terminal(label_text(x))) for x in shown[name]] for name in names]
        columns += [self._cells(name, shown[name].tolist()) for name in COLUMNS]  # type: ignore[misc]
        grid = _Unwrapped(shown["term"].tolist(), [*names, *COLUMNS], columns, corner="term")
        return self._abridged(grid)

    def _is_numeric(self) -> bool:
        return list(self.columns) == ["term", "contrast", *self._by, *COLUMNS]

    def _column(self, level: float, below: str) -> Column:
        """For `compare`."""
        if below == "ci" and level != self._level:
            raise LinealError(
                f"These effects have intervals at the level {self._level}, not {level}. "
                f"Pass the same `level` to `avg_{self._kind}s` and to `compare`."
            )
        labels = self[["term", "contrast", *self._by]].to_numpy(dtype=object)
        entries = [self._entry(term, contrast, group) for term, contrast, *group in labels]
        values = self[list(COLUMNS)].to_numpy(dtype=float).T
        lacking = ["not identified" * math.isnan(estimate) for estimate in values[0]]
        estimates = {"Estimates": Word(f"average {self._kind}s")}
        return Column(self._about, entries, values, lacking, estimates)

    def _entry(self, term: str, contrast: str, group: Sequence[Any]) -> Entry:
        """The effect of one more unit, or of a level, has the key of its coefficient."""
        where = ", ".join(f"{b} = {label_text(x)}" for b, x in zip(self._by, group, strict=True))
        if contrast in ("dY/dX", "+1") or (
            contrast == "1 - 0" and not self._about.has_levels(term)
        ):
            name, contrast = term, ""
        else:
            name = f"{term}: {contrast}"
        name += f" | {where}" * bool(where)
        is_own = where or self._kind == "prediction"
        return Entry(name if is_own else effect_key(term, contrast), name, term)


def effects_table(
    found: Averages, kind: str, covariance: Covariance, level: float, notes: Sequence[str]
) -> AverageEffects:
    described = about(covariance)
    if found.rows != covariance.model.n:
        described = described._replace(facts={**described.facts, "Averaged over": found.rows})
    table = AverageEffects(found.labels | dict(zip(COLUMNS, found.table, strict=True)))
    table._kind, table._level, table._by, table.digits = kind, level, list(found.labels)[2:], 4
    table._about, response = described, described.response
    table.attrs.update(covariance.attrs)
    table.heading = [f"Average {kind}s of {response}, over {counted(found.rows, 'row')}", ""]
    notes = [*notes, f"Confidence level used: {level}"]
    if found.ungrouped:
        notes.append(f"Left out, since `by` is missing: {counted(found.ungrouped, 'row')}")
    if np.isnan(found.table[0]).any():
        notes.append("NaN: the fit does not determine this, or the formula has no value there.")
    table.notes = notes
    return table


class CrossValidation(Printed):
    """The `mse` and `rmse` of predictions for unseen rows, and a table `by_fold`.

    `n` rows were predicted. Those `left_out` could not be, without the rest of their fold.
    """

    def __init__(self, scores: Scores, observations: int, response: str) -> None:
        self.response, self.n = response, int(scores.counts.sum())
        self.left_out = observations - self.n
        self.mse = float(scores.squares.sum()) / self.n
        self.rmse = math.sqrt(self.mse)
        means = scores.squares / np.where(scores.counts > 0, scores.counts, np.nan)
        columns = {"n": scores.counts.astype(int), "mse": means, "rmse": np.sqrt(means)}
        self.by_fold = pd.DataFrame(columns, scores.labels).rename_axis(
            "fold" if scores.labels.nlevels == 1 else scores.labels.names
        )

    def _parts(self) -> list[Part]:
        folds, response = len(self.by_fold), escape.terminal(self.response)
        kind = "Leave-one-out" if folds == self.n + self.left_out else f"{folds}-fold"
        lost = (
            f"Left out, since the other folds cannot predict them: {counted(self.left_out, 'row')}"
        )
        return [
            f"{kind} cross-validation of {response}, over {counted(self.n, 'row')}",
            f"MSE: {format_number(self.mse, 5)}   RMSE: {format_number(self.rmse, 5)}",
            *[lost] * bool(self.left_out),
        ]
