"""A fit, its summary and its display, worded as R words them.

Each is a list of parts, which are lines of text or tables, so that the console and the
notebook show the same parts.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from lineal.arrays import Array
from lineal.errors import DataError
from lineal.estimators.model import Model
from lineal.inference.estimates import Findings
from lineal.inference.linear.goodness import LinearFindings
from lineal.inference.linear.residual_quantiles import FEW_DF
from lineal.inference.term_tests import MAX_WALD
from lineal.present import escape
from lineal.present.numbers import (
    format_general,
    format_number,
    format_numbers,
    format_p_value,
    rounded,
    zap_small,
)
from lineal.present.tables import legend, statistics_grid
from lineal.present.text import Grid, Part, Vector, code_lines

COEFFICIENT_HEADINGS = ("Estimate", "Std. Error", "t value", "Pr(>|t|)")
_Z_HEADINGS = (*COEFFICIENT_HEADINGS[:2], "z value", "Pr(>|z|)")
_DIGITS = 4
FOLD_FROM = 200  # coefficients of one term


def response_titles(model: Model) -> list[str]:
    """The responses' names; where none has one, the expressions inside `cbind()`."""
    left = model.design.terms.variables[0]
    if any(model.design.layout.shapes[0] or ()) or len(left.children) != model.n_responses:
        return list(model.design.response_names)
    return [child.text for child in left.children]


def call_lines(model: Model, response: int | None = None) -> list[str]:
    """The call, broken after a comma or an operator once a line is long."""
    formula = model.spec.echo()
    if response is not None and model.n_responses > 1:
        right = model.design.terms.formula.right.text
        formula = model.spec.echo(f"{response_titles(model)[response]} ~ {right}")
    return code_lines(escape.terminal(formula))


def _listed_columns(model: Model) -> tuple[Array, list[str]]:
    """Which coefficients to print, and a line for each term with too many levels to read."""
    design, lines = model.design, []
    rows = np.ones(design.width, dtype=bool)
    for label, term, span in zip(
        design.terms.labels, design.layout.by_term, design.spans, strict=True
    ):
        if term.factors and len(span) >= FOLD_FROM:
            rows[span.start : span.stop] = False
            lines.append(f"({len(span):,} coefficients of {escape.terminal(label)} are not shown)")
    rows[:1] |= not rows.any()  # a table needs a row
    return rows, lines + ["See them with `coef()` or `tidy()`."] * bool(lines)


def fit_parts(model: Model) -> list[Part]:
    """R's `print(fit)`."""
    names, coef = model.design.names, model.estimate.coef
    opening: list[Part] = ["", "Call:", *call_lines(model), ""]
    if not names:
        return [*opening, "No coefficients", ""]
    rows, folded = _listed_columns(model)
    names, folded = tuple(compress(names, rows)), [*folded, ""]
    cells = format_numbers(coef[rows].T.ravel().tolist(), _DIGITS, "NA")
    if model.n_responses == 1:
        return [*opening, "Coefficients:", Vector(names, cells, gap=2), *folded]
    headings = model.design.layout.shapes[0] or ()
    if not any(headings):
        headings = tuple(f"[,{j + 1}]" for j in range(model.n_responses))
    columns = [cells[start : start + len(names)] for start in range(0, len(cells), len(names))]
    return [*opening, "Coefficients:", Grid(names, headings, columns, gap=2, right=False), *folded]


def summary_parts(found: LinearFindings) -> list[Part]:
    """R's `print(summary(fit))`."""
    model = found.model
    weights_vary = model.is_weighted and not model.tally.common_weight
    return [
        *["", "Call:", *call_lines(model, found.response), ""],
        "Weighted Residuals:" if weights_vary else "Residuals:",
        _residuals(found),
        "",
        *coefficient_parts(found),
        "",
        *_measures(found),
        "",
    ]


def _residuals(found: LinearFindings) -> Part:
    model = found.model
    if not model.df_residual:
        return f"ALL {model.rank} residuals are 0: no residual degrees of freedom!"
    try:
        if model.rows is None and not model.has_residual_summary:
            return "Not shown: a saved fit does not hold its rows."
        if model.df_residual > FEW_DF:
            five = format_numbers(zap_small(found.quantiles, _DIGITS + 1), _DIGITS)
            return Vector(("Min", "1Q", "Median", "3Q", "Max"), five)
        every = found.every_residual()
    except DataError as error:  # the rest of the summary still holds
        return f"Not shown. {escape.terminal(error)}"
    return Vector([str(label) for label in every.index], format_numbers(every, _DIGITS))


def coefficient_headings(found: Findings) -> tuple[str, ...]:
    return _Z_HEADINGS if math.isinf(found.covariance.df) else COEFFICIENT_HEADINGS


def coefficient_parts(found: Findings) -> list[Part]:
    if not found.model.design.width:
        return ["No Coefficients"]
    model, (rows, folded) = found.model, _listed_columns(found.model)
    table = found.table()[:, rows]
    grid = statistics_grid(
        list(compress(model.design.names, rows)),
        coefficient_headings(found),
        table,
        digits=_DIGITS,
        estimates=(0, 1),
        tests=(2,),
        absent=np.broadcast_to(~np.isfinite(table[0]), table.shape),
        blank="NA",
    )
    aliased = model.design.width - model.rank
    note = f" ({aliased} not defined because of singularities)" if aliased else ""
    return [f"Coefficients:{note}", grid, *folded, *legend(grid), *errors_note(found)]


def errors_note(found: Findings) -> list[str]:
    """Which standard errors these are, unless they are the classical ones."""
    label, df = found.covariance.label, found.covariance.own_df
    lines = [] if label is None else [f"Standard errors: {escape.terminal(label)}"]
    if df is not None and len(df := df[~found.model.aliased]):
        ends = dict.fromkeys(f"{end:,.1f}" for end in (df.min(), df.max()))
        lines.append(f"Degrees of freedom of t (Bell-McCaffrey): {' to '.join(ends)}")
    return lines


def missing_note(model: Model) -> list[str]:
    count = model.tally.missing
    return [f"  ({count} observation{'s' * (count > 1)} deleted due to missingness)"] * (count > 0)


def _measures(found: LinearFindings) -> list[str]:
    model, good = found.model, found.goodness
    sigma = format_number(float(f"{found.sigma:.{_DIGITS}g}"))
    lines = [f"Residual standard error: {sigma} on {model.df_residual} degrees of freedom"]
    if model.rank:
        lines += missing_note(model)
    if good.numdf > 0:
        r_squared, adjusted = (format_general(value, _DIGITS) for value in good[:2])
        lines.append(f"Multiple R-squared:  {r_squared},\tAdjusted R-squared:  {adjusted} ")
        lines.append(f_test_line(found))
    return lines


def f_test_line(found: LinearFindings) -> str:
    good, is_wald = found.goodness, found.covariance.label is not None
    if is_wald and math.isnan(good.f) and not found.model.is_perfect:
        cause = (
            f"over {MAX_WALD} slopes"
            if good.numdf > MAX_WALD
            else "the covariance is not positive definite"
        )
        return f"Wald F-statistic: not available ({cause})"
    return (
        f"{'Wald ' * is_wald}F-statistic: {format_general(good.f, _DIGITS)} on {good.numdf} and "
        f"{format_number(good.dendf)} DF,  p-value: {format_p_value(good.p_value, _DIGITS)}"
    )


def display_parts(found: LinearFindings, digits: int) -> list[Part]:
    """`display(fit)` of R's package arm."""
    (sigma,) = _to_decimals([found.sigma], digits)
    (r_squared,) = _to_decimals([found.goodness.r_squared], 2)
    return [
        *display_opening(found, digits),
        f"n = {found.model.n}, k = {found.model.rank}",
        f"residual sd = {sigma}, R-Squared = {r_squared}",
    ]


def display_opening(found: Findings, digits: int) -> list[Part]:
    model, (kept, folded) = found.model, _listed_columns(found.model)
    kept &= ~model.aliased
    names = list(compress(model.design.names, kept))
    cells = _to_decimals(found.table()[:2, kept].ravel().tolist(), digits)
    columns = [cells[: len(names)], cells[len(names) :]]
    table = Grid(names, ("coef.est", "coef.se"), columns, right=False)
    return [*call_lines(model), table, *folded, *errors_note(found), "---"]


def _to_decimals(values: Sequence[float], digits: int) -> list[str]:
    return format_numbers([rounded(value, digits) for value in values], decimals=digits)
