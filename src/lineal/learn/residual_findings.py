"""The words for what the residuals show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.inference.estimates import t_p_value
from lineal.learn.blocks import code
from lineal.learn.checking.curvature import Curve
from lineal.learn.checking.evidence import Evidence, Masked, Shape, Standouts
from lineal.learn.checking.order import Serial
from lineal.learn.checking.spread import Spread
from lineal.learn.checking.survey import Watched
from lineal.learn.findings import Finding, p_text, rows_named
from lineal.learn.maths import number

_DO_NOT_DELETE = (
    "Check for a mistake in the data. If there is none, do not just delete: fit with and "
    "without (`subset=`), and report both."
)
_SPREADS = {
    "grows": ("The spread grows", "in the top third of {} as in the bottom third"),
    "shrinks": ("The spread shrinks", "in the bottom third of {} as in the top third"),
    "ends": ("The spread is uneven", "at the ends of {} as in the middle"),
    "middle": ("The spread is uneven", "in the middle of {} as at the ends"),
}


def _distance(t: float) -> str:
    return f"{abs(t):,.1f}" if abs(t) < 1e6 else "over a million"


class Wording:
    def __init__(self, watched: Watched, evidence: Evidence) -> None:
        self.watched, self.model, self.evidence = watched, watched.model, evidence

    def findings(self) -> Iterator[Finding]:
        """Single rows come first, since one bad row can cause any of the patterns."""
        evidence = self.evidence
        if len(evidence.decisive.positions):
            yield self._decisive(evidence.decisive)
        if len(evidence.influential.positions):
            yield self._influential(evidence.influential)
        if len(evidence.outliers.positions):
            yield self._outliers(evidence.outliers)
        if evidence.masked:
            yield self._masked(evidence.masked)
        if evidence.curve:
            yield self._curve(evidence.curve)
        if evidence.spread:
            yield self._spread(evidence.spread)
        if evidence.serial:
            yield self._serial(evidence.serial)
        if evidence.shape:
            yield self._shape(evidence.shape)

    def _rows(self, positions: Array) -> list[Any]:
        return self.model.source.labels(positions).tolist()

    def _along(self, along: int) -> str:
        names, columns = self.model.design.names, self.watched.columns
        return code(names[columns[along - 1]]) if along else "the fitted value"

    @property
    def _aside(self) -> str:
        rows = self._rows(self.evidence.aside)
        return (
            f" These figures leave out {rows_named(rows)}, which would blur them." if rows else ""
        )

    def _curve(self, curve: Curve) -> Finding:
        rows = self._rows(self.evidence.curve_rows)
        numbers = {"share": curve.share, "p_value": curve.p_value}
        p = p_text(curve.p_value)
        gain = f"would remove {curve.share:.0%} of the residual sum of squares ({p})."
        if not curve.degree:
            title, account = "The fit should not be forced through zero", f"An intercept {gain}"
            return Finding("nonlinearity", title, account, "Put the intercept back.", rows, numbers)
        along = self._along(curve.along)
        if curve.degree == 2:
            ends, middle = ("low", "high") if curve.upward else ("high", "low")
            account = (
                f"Along {along}, the fit is too {ends} at both ends and too {middle} in the "
                f"middle. A squared term {gain}"
            )
        else:
            account = f"Along {along}, the residuals rise and fall. A curve with more bends {gain}"
        advice = "Look for its shape in `cr_plots()`, or for a missing predictor or interaction."
        account += f" It shows most in {rows_named(rows)}.{self._aside}"
        return Finding("nonlinearity", "The relation is curved", account, advice, rows, numbers)

    def _spread(self, spread: Spread) -> Finding:
        rows, design = self._rows(self.evidence.largest_rows), self.model.design
        if spread.factor is not None and spread.levels is not None:
            name = code(design.terms.variables[spread.factor].text)
            quiet, noisy = (code(design.codings[spread.factor].names[k]) for k in spread.levels)
            title = "The spread differs between groups"
            where = f"where {name} is {noisy} as where it is {quiet}"
        else:
            title, where = _SPREADS[spread.shape]
            where = where.format(self._along(spread.along or 0))
        weights = "other `weights`" if self.model.is_weighted else "`weights`"
        advice = (
            'To keep this formula, use `summary(vcov="HC3")`, whose standard errors allow for '
            f"it, or give {weights}."
        )
        return Finding(
            "heteroscedasticity",
            title,
            f"The {'weighted ' * self.model.is_weighted}residuals are {spread.ratio:.1f} times as "
            f"large {where} ({p_text(spread.p_value)}). The largest are in {rows_named(rows)}. "
            "This does not bias the coefficients, but standard errors and prediction intervals "
            "assume an even spread.",
            advice,
            rows,
            {"ratio": float(spread.ratio), "p_value": spread.p_value},
        )

    def _serial(self, serial: Serial) -> Finding:
        alike = serial.correlation > 0
        account = (
            f"Each residual has a correlation of {serial.correlation:.2f} with the one before "
            f"(Durbin-Watson {serial.durbin_watson:.2f}, {p_text(serial.p_value)}). Standard "
            f"errors assume independent rows, and are probably too {'small' if alike else 'large'}."
        )
        if serial.sorted_by is not None:
            account += (
                f" The rows roughly follow {self._along(serial.sorted_by)}, so a wave in the "
                "relation would look the same."
            )
        return Finding(
            "autocorrelation",
            "Neighbouring rows are alike" if alike else "Neighbouring rows alternate",
            account,
            'If the rows are in order of time, use `summary(vcov="NW")`. If they come in groups, '
            "add the group to the model, or use `summary(cluster=...)`.",
            evidence={
                "correlation": serial.correlation,
                "durbin_watson": serial.durbin_watson,
                "p_value": serial.p_value,
            },
        )

    def _shape(self, shape: Shape) -> Finding:
        rows = self._rows(self.evidence.largest_rows)
        advice = "See `plot(which=2)`."
        if abs(shape.skewness) > max(0.5, shape.kurtosis / 6):
            title = f"The residuals are skewed to the {'right' if shape.skewness > 0 else 'left'}"
        elif shape.kurtosis > 0:
            title = "The residuals have heavy tails"
        else:
            title = "The residuals fall into clumps"
            advice += " A group may be missing from the model, or the response may be yes or no."
        harm = "Prediction intervals will be off"
        harm += (
            ", but with so many rows the tests and confidence intervals should hold."
            if self.model.df_residual >= 100
            else ", and so may p-values."
        )
        return Finding(
            "non-normality",
            title,
            f"Their skewness is {shape.skewness:.2f} and excess kurtosis {shape.kurtosis:.2f}, "
            f"where normal errors have 0 for both (Shapiro-Wilk {p_text(shape.p_value)}). The "
            f"largest are in {rows_named(rows)}. {harm}",
            f"{advice} `bootstrap()` gives intervals that do not assume normal errors.",
            rows,
            shape._asdict(),
        )

    def _bonferroni(self, t: float, left_out: int) -> float:
        return self.model.n * float(t_p_value(np.array(t), self.model.df_residual - left_out))

    def _outliers(self, found: Standouts) -> Finding:
        rows, t = self._rows(found.positions), float(found.studentized[0])
        p_value = self._bonferroni(t, 1)
        without = self.model.sigma * float(found.standardized[0]) / t
        before, after = number(self.model.sigma, 3), number(without, 3)
        change = f" Without it, the residual standard error would go from {before} to {after}."
        return Finding(
            "outlier",
            "One row is far from the fit" if len(rows) == 1 else "Some rows are far from the fit",
            f"Look at {rows_named(rows)}. {'It' if len(rows) == 1 else 'The first'} lies "
            f"{_distance(t)} standard errors {'above' if t > 0 else 'below'} what the other rows "
            f"predict (Bonferroni {p_text(p_value)}).{change * (before != after)}",
            _DO_NOT_DELETE,
            rows,
            {"rstudent": t, "p_value": p_value},
        )

    def _masked(self, found: Masked) -> Finding:
        rows, t = self._rows(found.positions), found.studentized
        p_value = self._bonferroni(t[0], len(t))
        return Finding(
            "outlier",
            "Some rows are far from the fit, and mask one another",
            f"Look at {rows_named(rows)}. Left out one at a time, they do not all stand out, since "
            "the others still distort the fit. Left out together, each lies at least "
            f"{_distance(t[-1])} standard errors from what the rest predict, and the residual "
            f"standard error goes from {number(self.model.sigma, 3)} to {number(found.sigma, 3)}.",
            f"See what they share: they may be a group that the model lacks. {_DO_NOT_DELETE}",
            rows[:1000],
            {"rstudent": float(t[0]), "p_value": p_value},
        )

    def _influential(self, found: Standouts) -> Finding:
        rows, h = self._rows(found.positions), float(found.leverage[0])
        shift = float(found.shifts[0])
        return Finding(
            "influence",
            "One row drags the fit" if len(rows) == 1 else "Some rows drag the fit",
            f"Look at {rows_named(rows)}. {'It' if len(rows) == 1 else 'The first'} has unusual "
            f"predictors (leverage {number(h, 2)}, where the average is "
            f"{number(self.model.rank / self.model.n, 2)}) and disagrees with the other rows. "
            f"Leaving it out would move the fit by {shift**0.5:.1f} standard errors (Cook's "
            f"distance {number(shift / self.model.rank, 3)}).",
            "Check its values. `dfbeta()` shows which coefficients it moves, and `plot(which=5)` "
            "shows it among the others.",
            rows,
            {"leverage": h, "cooks_distance": shift / self.model.rank},
        )

    def _decisive(self, found: Standouts) -> Finding:
        rows, h = self._rows(found.positions), float(found.leverage[0])
        what = "the line" if self.watched.is_line else "part of the fit"
        return Finding(
            "influence",
            f"One row decides {what}" if len(rows) == 1 else f"Single rows decide {what}",
            f"Look at {rows_named(rows)}. {'Its' if len(rows) == 1 else 'The first one’s'} "
            f"predictors are so far from the rest (leverage {number(h, 3)}, of at most 1) that the "
            "fit follows it wherever it is. So its residual says nothing, and no other row could "
            "show that it is wrong.",
            "Check its values, and get more rows near it if you can. Until then, say that the "
            "result rests on it.",
            rows,
            {"leverage": h},
        )
