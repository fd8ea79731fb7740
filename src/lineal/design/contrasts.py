"""How a factor of k levels becomes k - 1 columns.

A contrast matrix has a row for each level and a column for each coefficient. For levels a, b, c:

    treatment    sum       helmert     poly (orthonormal in the scores 1, 2, 3)
      0  0       1  0      -1 -1       -.71  .41
      1  0       0  1       1 -1        0   -.82
      0  1      -1 -1       0  2        .71  .41

Treatment and SAS contrasts only leave one level's indicator out, so they need no matrix.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.design.functions import FUNCTIONS
from lineal.errors import FormulaError, LinealError, listed, quoted, suggestion
from lineal.formula.parser import parse_expression
from lineal.formula.tree import Call, Literal, Node

MAX_POLYNOMIAL_LEVELS = 95
MAX_MATRIX_LEVELS = 10_000


@dataclass(frozen=True, eq=False)
class Contrast:
    """Either a `matrix`, or the `baseline` level that is left out. `names` end its columns'."""

    kind: str
    names: tuple[str, ...]
    matrix: Array | None = None
    baseline: int | None = None

    def as_matrix(self) -> Array:
        if self.matrix is not None:
            return self.matrix
        return np.delete(np.eye(len(self.names) + 1), self.baseline or 0, axis=1)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(str(j + 1) for j in range(count))


def _sum(k: int) -> Array:
    return np.vstack([np.eye(k - 1), -np.ones(k - 1)])


def _helmert(k: int) -> Array:
    return np.eye(k, k - 1, -1) * np.arange(1, k) - np.triu(np.ones((k, k - 1)))


def _polynomial(k: int) -> Array:
    scores = np.arange(k) - (k - 1) / 2
    basis = np.full((k, 1), k**-0.5)
    for _ in range(k - 1):
        following = scores * basis[:, -1]
        for _ in range(2):  # orthogonalising twice is enough (Kahan)
            following -= basis @ (basis.T @ following)
        basis = np.column_stack([basis, following / np.linalg.norm(following)])
    # Made exactly odd or even, so that a zero at the middle level is not left as rounding noise.
    return np.asarray((basis + basis[::-1] * (-1.0) ** np.arange(k))[:, 1:] / 2)


_MATRICES: dict[str, Callable[[int], Array]] = {
    "sum": _sum,
    "helmert": _helmert,
    "poly": _polynomial,
}
KINDS = ("treatment", "SAS", *_MATRICES)


def make_contrast(choice: Any, levels: Sequence[str], variable: str) -> Contrast:
    """The contrast of this name, or with this matrix, for a factor with these levels."""
    k = len(levels)
    if not isinstance(choice, str):
        return _custom(choice, levels, variable)
    kind = choice.removeprefix("contr.")
    if kind not in KINDS:
        raise LinealError(f"There are no {quoted(choice)} contrasts. {suggestion(kind, KINDS)}")
    if kind in ("treatment", "SAS"):
        first = kind == "treatment"
        return Contrast(
            kind, tuple(levels[1:] if first else levels[:-1]), None, 0 if first else k - 1
        )
    limit = MAX_POLYNOMIAL_LEVELS if kind == "poly" else MAX_MATRIX_LEVELS
    if k > limit:
        raise LinealError(
            f"{quoted(variable)} has {k:,} levels, and {kind} contrasts take {limit:,} at most. "
            f'Use `contrasts={{"{variable}": "treatment"}}`.'
        )
    names = (".L", ".Q", ".C", *(f"^{j}" for j in range(4, k)))[: k - 1]
    return Contrast(kind, names if kind == "poly" else _numbered(k - 1), _MATRICES[kind](k))


def written_contrast(variable: str, levels: Sequence[str], default: str) -> Contrast:
    """What a variable such as `C(f, sum)`, `C(f, base = 2)` or `C(f, poly, 1)` asks for."""
    call = parse_expression(variable)
    given: dict[str, Any] = {}
    if isinstance(call, Call) and call.function == "C":
        given = FUNCTIONS["C"].match(call.arguments)
    kind, labels = _written(given.get("contr"), default), levels
    if isinstance(inner := parse_expression(str(kind)), Call):  # `contr.treatment(3, base = 2)`
        if not inner.function.startswith("contr."):
            advice = 'Write `C(g, sum)`, or `C(g, base = "b")` for another baseline.'
            raise FormulaError(f"These are not R's contrasts. {advice}", call.span)
        arguments = dict(zip(("n", "base"), (x for _, x in inner.arguments), strict=False))
        arguments |= {keyword: x for keyword, x in inner.arguments if keyword}
        if _written(arguments.pop("n", None), 0) != len(levels) or arguments.keys() - {"base"}:
            advice = f"Write {quoted(f'{inner.function}({len(levels)})')}, for its levels."
            raise FormulaError(
                f"These contrasts do not suit {quoted(variable)}. {advice}", call.span
            )
        kind, labels, given = inner.function, _numbered(len(levels)), given | arguments
    contrast = make_contrast(kind, labels, variable)
    if "base" in given:
        base, places = _written(given["base"], 1), range(1, len(levels) + 1)
        if contrast.kind != "treatment" or not (base in levels or base in places):
            raise FormulaError(
                f"`base` goes with treatment contrasts, and is one of the levels {listed(levels)} "
                f"in quotes, or its place from 1 to {len(levels)}.",
                given["base"].span,
            )
        j = levels.index(base) if base in levels else int(base) - 1
        contrast = Contrast("treatment", (*labels[:j], *labels[j + 1 :]), None, j)
    count = _written(given.get("how_many"), len(levels) - 1)
    if count not in range(1, len(levels)):
        raise FormulaError(f"`how.many` runs from 1 to {len(levels) - 1} here.", call.span)
    if count == len(levels) - 1 and labels is levels:
        return contrast
    return Contrast("matrix", contrast.names[: int(count)], contrast.as_matrix()[:, : int(count)])


def _written(node: Node | None, default: Any) -> Any:
    if node is not None and not isinstance(node, Literal):
        raise FormulaError("Write a plain number here, or a level in quotes.", node.span)
    return default if node is None else node.value


def _custom(choice: Any, levels: Sequence[str], variable: str) -> Contrast:
    """A user's matrix. As in R, a mere vector is completed by orthogonal columns."""
    k, names = len(levels), None
    if isinstance(choice, pd.DataFrame):
        if sorted(map(str, choice.index)) == sorted(levels):
            choice = choice.rename(index=str).loc[list(levels)]
        if not isinstance(choice.columns, pd.RangeIndex):
            names = tuple(map(str, choice.columns))
    try:
        matrix = np.array(choice, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    is_vector = matrix.ndim == 1
    matrix = matrix[:, None] if is_vector else matrix
    if matrix.ndim != 2 or len(matrix) != k or not matrix.size or not np.isfinite(matrix).all():
        raise LinealError(
            f"The contrasts for {quoted(variable)} must be one of {', '.join(KINDS)}, "
            f"or a matrix of numbers with a row for each of its {k} levels."
        )
    matrix = matrix[:, : k - 1]
    if is_vector:
        if not np.ptp(matrix):
            raise LinealError(f"The contrast for {quoted(variable)} is the same for every level.")
        others = np.linalg.qr(np.column_stack([np.ones(k), matrix]), "complete").Q[:, 2:]
        matrix = np.column_stack([matrix, others])
    return Contrast("matrix", (names or _numbered(k))[: matrix.shape[1]], matrix)
