"""What stands in the cells of `compare`'s table, and in the note below it."""

from __future__ import annotations

import math

from lineal.errors import printable
from lineal.estimators.dependence import unidentified
from lineal.estimators.least_squares.model import least_squares
from lineal.inference.covariance.factored import Covariance
from lineal.inference.estimates import Findings, confidence_limits
from lineal.inference.linear.goodness import goodness
from lineal.present.numbers import STARS, format_fixed
from lineal.present.side_by_side import Cell, Row, word

BELOW = {
    "se": "Standard errors in parentheses.",
    "t": "t statistics in parentheses.",
    "p": "p-values in parentheses.",
    "ci": "{level:g}% confidence intervals in brackets.",
}
_PAPER_STARS = STARS[:3]  # a paper has no use for R's dot


def coefficient_cells(
    found: Findings,
    names: list[str],
    shown: list[str],
    below: str,
    level: float,
    digits: int,
    stars: bool,
) -> dict[str, tuple[Cell, Cell]]:
    """For each coefficient, its estimate and what stands below it. `names` are the fit's."""
    place = {name: j for j, name in enumerate(names)}
    table, arbitrary = found.table(), unidentified(found.model)
    limits = confidence_limits(found.covariance, level) if below == "ci" else table[:0]
    cells = dict.fromkeys(shown, (Cell(), Cell()))
    for name in place.keys() & shown:
        j = place[name]
        estimate, error, t, p = table[:, j].tolist()
        if not found.model.estimate.kept[j]:
            cells[name] = word("aliased"), Cell()
            continue
        if arbitrary[j]:
            cells[name] = word("not identified"), Cell()
            continue
        if below == "ci":
            under = f"[{', '.join(_number(limit, digits) for limit in limits[:, j].tolist())}]"
        elif below == "p":
            least = 10.0 ** -max(2, digits)
            under = f"({'<' * (p < least)}{format_fixed(max(p, least), max(2, digits))})"
        else:
            under = f"({_number(error if below == 'se' else t, digits)})"
        cells[name] = _number(estimate, digits) + (_marks(p) if stars else ""), under
    return cells


def measure_rows(columns: list[Findings], digits: int) -> list[Row]:
    good = [goodness(least_squares(found.model, "`compare`")) for found in columns]
    rows = {
        "Observations": [Cell(f"{found.model.n:,}") for found in columns],
        "R²": [Cell(format_fixed(one.r_squared, max(2, digits))) for one in good],
        "Adjusted R²": [Cell(format_fixed(one.adj_r_squared, max(2, digits))) for one in good],
        "Residual SE": [Cell(_number(found.sigma, digits)) for found in columns],
    }
    if any(found.covariance.label for found in columns):
        rows["Standard errors"] = [word(_errors(found.covariance)) for found in columns]
    if any(found.covariance.clusters for found in columns):
        counts = (found.covariance.clusters for found in columns)
        rows["Clusters"] = [Cell(" and ".join(f"{n:,}" for _, n in each)) for each in counts]
    return [[word(name), *cells] for name, cells in rows.items()]


def _errors(covariance: Covariance) -> str:
    """The covariance's label, short enough for a cell."""
    label = covariance.label or "classical"
    if not covariance.clusters:
        return label
    ways = " and ".join(printable(name) for name, _ in covariance.clusters)
    return f"by {ways}{', HC0' * label.endswith('HC0')}"


def footnote(below: str, level: float, stars: bool) -> str:
    note = BELOW[below].format(level=100 * level if below == "ci" else 0)
    key = ", ".join(f"{mark} p < {limit}" for limit, mark in reversed(_PAPER_STARS))
    return f"{note} {key}" if stars else note


def _number(value: float, digits: int) -> str:
    """With `digits` decimals, unless they would hide a small number or spell out a vast one."""
    if 0 < abs(value) < 10.0**-digits:
        return f"{value:#.2g}"
    return f"{value:.{digits}e}" if 1e12 <= abs(value) < math.inf else format_fixed(value, digits)


def _marks(p_value: float) -> str:
    return next((mark for limit, mark in _PAPER_STARS if p_value < limit), "")
