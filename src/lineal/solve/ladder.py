"""The accuracy ladder: the error estimate decides whether the rows are read again, and how.

1. Cross-products of centred blocks in float64, then Cholesky. Most fits end here.
2. If that promises too few digits, the same pass with the panel in two slices (about 22 digits),
   and a second round of Cholesky-QR on the result.
3. If need be, as many more slices as the condition number calls for (up to about 40 digits).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from lineal.solve import extended
from lineal.solve.gram import Gram
from lineal.solve.solution import Solution

#: Up to this many rows and products another pass costs little, so more is asked of the first.
FEW_ROWS, _FEW_PRODUCTS = 20_000, 5_000_000
_DIGITS_WITH_FEW_ROWS = (13.0, 12.5)  # of the columns, and of the residual sum of squares
_DIGITS_WITH_MANY_ROWS = (11.0, 11.0)
_DIGITS_ONCE_CLIMBING = 14.0
_SLICES_IF_UNRESOLVED = 4
_MOST_SLICED_COLUMNS = 12_000  # their products take a gigabyte
_TYPICAL_BLOCK = 16_384


class Step(NamedTuple):
    """One pass over the rows: its method, and the digits that it promised."""

    method: str
    slices: int
    digits: float


def climb(
    gram: Gram, solve: Callable[[Gram], Solution], gather: Callable[[int], Gram]
) -> tuple[Gram, Solution, tuple[Step, ...]]:
    """Solve `gram`, then `gather(slices)` more precise ones for as long as that is called for."""
    steps = []
    while True:
        solution = solve(gram)
        method = "Cholesky" if gram.slices == 1 else "Cholesky-QR in extended precision"
        steps.append(Step(method, gram.slices, solution.digits))
        more = None if is_accurate(gram, solution) else more_slices(gram, max(solution.growth))
        if more is None:
            return gram, solution, tuple(steps)
        gram = gather(more)


def more_slices(gram: Gram, growth: float) -> int | None:
    """For the next pass, if errors grow by this factor; None at the top of the ladder."""
    most = min(extended.MAX_SLICES, _MOST_SLICED_COLUMNS // gram.products.shape[1])
    return min(most, _slices_for(growth, gram)) if gram.slices < most else None


def is_accurate(gram: Gram, solution: Solution) -> bool:
    if gram.slices > 1:
        return solution.digits >= _DIGITS_ONCE_CLIMBING
    is_cheap = gram.n <= FEW_ROWS and gram.n * gram.products[0].size <= _FEW_PRODUCTS
    wanted = _DIGITS_WITH_FEW_ROWS if is_cheap else _DIGITS_WITH_MANY_ROWS
    columns, responses = solution.growth
    return columns * gram.noise <= 10 ** -wanted[0] and responses * gram.noise <= 10 ** -wanted[1]


def _slices_for(growth: float, gram: Gram) -> int:
    slices = gram.slices + 1
    if math.isinf(growth):
        return max(slices, _SLICES_IF_UNRESOLVED)
    length = min(gram.n, _TYPICAL_BLOCK)
    allowed = 10 ** -(_DIGITS_ONCE_CLIMBING + 0.5)
    while slices < extended.MAX_SLICES and extended.precision(slices, length) * growth > allowed:
        slices += 1
    return slices
