"""The regression of many columns on the indicators of several factors, without their rows.

All it takes is each level's weight and sums, and a table of weights for each pair of factors.
Conjugate gradients solve the reduced equations in a few steps if the levels are well connected. If
they are slow, the graph of levels is long and thin, which is just when a sparse factorisation is
cheap.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from lineal.arrays import Array
from lineal.errors import LinealError
from lineal.solve.connected import Groups, Pair, anchored, find_groups, partner_of
from lineal.solve.reduced import Reduced, Tables

_FEW_LEVELS = 100
_QUICK_STEPS, _FACTORISED_STEPS, _MOST_STEPS = 60, 300, 50_000
_PROBE_TOLERANCE, _LEAST_SLACK = 1e-9, 1e-5
_MOST_PROBES = 1000
_NOT_CONVERGED = (
    "The fixed effects did not converge: their levels are too weakly connected, or the weights "
    "too unequal. Use fewer effects, or coarser ones."
)


class Identification(NamedTuple):
    """What the rows can tell of the effects. It is the same under any positive weights."""

    rank: int
    groups: dict[Pair, Groups]
    #: By factor: random effects that add to zero in every row. In a new row they do so only if its
    #: prediction is determined.
    slack: list[Array]
    #: Among the later factors' levels: some that can be held at zero, leaving one solution.
    pinned: Array
    #: Those of them that are not in their factor's largest group.
    outlying: Array
    probed: int = 0  # how many dependences take three factors or more to see


class EffectSolver:
    """Factors come largest first, and every level has some weight."""

    def __init__(
        self, weights: Sequence[Array], tables: Tables, known: Identification | None = None
    ) -> None:
        self.reduced = Reduced(weights, tables)
        self.steps = 0
        self._is_slow = False
        self._factor: Callable[[Array], Array] | None = None
        self.identification = known or _from_groups(self.reduced)
        if known is None and len(weights) > 2:
            self._probe()

    def solve(self, sums: Sequence[Array], allowed: Array) -> tuple[list[Array], Array]:
        """Each factor's effects, and what they take from the columns' cross-products.

        `sums` and the effects have a row for each level, and a column for each column of
        data. `allowed` is the weighted sum of squares that each one's errors may have.
        """
        reduced = self.reduced
        means = sums[0] / reduced.weights[0][:, None]
        explained = sums[0].T @ means
        if not reduced.spans:
            return [means], explained
        right = np.concatenate([sums[j] - reduced.tables[0, j].T @ means for j in reduced.spans])
        if (x := self._unfactorised(right, allowed)) is None:
            x = self._iterate(right, allowed, self._factorised(), _FACTORISED_STEPS)
        if x is None:
            raise LinealError(_NOT_CONVERGED)
        means -= reduced.means_of(x)
        explained += x.T @ (2 * right - reduced.times(x))  # so that errors in x enter squared
        return [means, *(x[span] for span in reduced.spans.values())], (explained + explained.T) / 2

    def _unfactorised(self, right: Array, allowed: Array) -> Array | None:
        """Iterate for as long as a factorisation would take; None if that is not enough."""
        reduced, known = self.reduced, self.identification

        def iterate(held: Array, steps: float, impatient: bool) -> Array | None:
            by_diagonal = partial(np.multiply, (~held / reduced.diagonal)[:, None])
            return self._iterate(right, allowed, by_diagonal, int(steps), impatient)

        if self._factor is not None or reduced.size <= _FEW_LEVELS:
            return None
        if reduced.forming_cost <= _QUICK_STEPS * reduced.product_cost:
            reduced.form()
        # Holding one level of a large group still would only slow the others down.
        if not self._is_slow and (x := iterate(known.outlying, _QUICK_STEPS, True)) is not None:
            return x
        self._is_slow = True
        steps = reduced.factorising_cost() / (max(1.0, reduced.product_cost) * right.shape[1])
        x = iterate(known.pinned, min(steps, _MOST_STEPS), False) if steps > _QUICK_STEPS else None
        if x is None and np.isinf(steps):
            raise LinealError(_NOT_CONVERGED)
        return x

    def _factorised(self) -> Callable[[Array], Array]:
        self._factor = self._factor or self.reduced.factorise(self.identification.pinned)
        return self._factor

    def _iterate(
        self,
        right: Array,
        allowed: Array,
        roughly_solve: Callable[[Array], Array],
        steps: int,
        impatient: bool = False,
    ) -> Array | None:
        """Preconditioned conjugate gradients on all columns at once; None unless they converge.

        If `impatient`, they stop as soon as they fall behind the pace that it would take.
        """
        x, direction, residual = np.zeros_like(right), np.zeros_like(right), right.copy()
        before = first = np.ones(right.shape[1])
        for step in range(steps):
            guess = roughly_solve(residual)
            error = np.einsum("ij,ij->j", guess, residual)
            active, first = ~(np.abs(error) <= allowed), first if step else error
            if not active.any():
                return x
            share = step / steps
            if impatient and (error > 100 * first ** (1 - share) * allowed**share)[active].any():
                break
            direction *= np.where(active, error / before, 0)
            direction += guess if active.all() else guess * active
            change = self.reduced.times(direction)
            curvature = np.einsum("ij,ij->j", direction, change)
            if not (curvature[active] > 0).all():
                break
            length = error / np.where(active, curvature, np.inf)
            x += direction * length
            residual -= change * length
            before, self.steps = np.where(active, error, 1.0), self.steps + 1
        return None

    def _probe(self) -> None:
        """Find the dependences among three factors or more that no two of them show, as among age,
        period and cohort. Random effects come back from the solver changed by just those.
        """
        reduced, known, random = self.reduced, self.identification, np.random.default_rng(1)
        units = np.sqrt(reduced.own)[:, None]
        found, hidden, count = np.empty((reduced.size, 0)), 0, 1
        while hidden == found.shape[1]:
            if hidden > _MOST_PROBES:
                raise LinealError(
                    f"The fixed effects overlap in more than {hidden:,} ways that take three of "
                    "them to see, so their degrees of freedom cannot be counted. Leave one out."
                )
            probes = self._unseen_part(random.standard_normal((reduced.size, count)) / units)
            parts = [probes[span] for span in reduced.spans.values()]
            parts = anchored([-reduced.means_of(probes), *parts], known.groups)
            found = np.hstack([found, np.concatenate(parts[1:]) * units])
            directions, lengths, _ = np.linalg.svd(found, full_matrices=False)
            hidden, count = int(np.count_nonzero(lengths > _LEAST_SLACK)), min(2 * count, 32)
        if not hidden:
            return
        directions, pinned = directions[:, :hidden], known.pinned.copy()
        pinned[linalg.qr(directions.T, mode="r", pivoting=True)[1][:hidden]] = True
        mixed = directions @ random.standard_normal((hidden, 1)) / units
        mixed *= 100 / np.abs(mixed).max()
        more = [-reduced.means_of(mixed), *(mixed[span] for span in reduced.spans.values())]
        slack = [a + b[:, 0] for a, b in zip(known.slack, more, strict=True)]
        self.identification = known._replace(
            rank=known.rank - hidden, slack=slack, pinned=pinned, probed=hidden
        )
        self._factor = None

    def _unseen_part(self, x: Array) -> Array:
        """The part of the effects `x` that does not show in their sums in the rows."""
        reduced = self.reduced
        seen = self._unfactorised(reduced.times(x), np.full(x.shape[1], _PROBE_TOLERANCE**2))
        if seen is not None:
            return np.asarray(x - seen)
        x[self.identification.pinned] = 0
        for _ in range(_QUICK_STEPS):
            seen = self._factorised()(reduced.times(x))
            x = x - seen
            if (reduced.own @ seen**2 < (_LEAST_SLACK / 100) ** 2).all():
                break
        return x


def _from_groups(reduced: Reduced) -> Identification:
    """Each factor loses a level for each group that it forms with an earlier one."""
    random = np.random.default_rng(0)
    groups = {pair: find_groups(table) for pair, table in reduced.tables.items()}
    slack = [np.zeros(len(weights)) for weights in reduced.weights]
    pinned, outlying = np.zeros((2, reduced.size), dtype=bool)
    for j, span in reduced.spans.items():
        i = partner_of(j, groups)
        number, of_rows, of_columns = groups[i, j]
        firsts, sizes = span.start + groups[i, j].first_columns, np.bincount(of_columns)
        pinned[firsts] = True
        outlying[firsts] = (sizes == 1) | (np.arange(number) != sizes.argmax())
        shifts = random.permutation(number) * (1 + random.random())
        slack[i] -= shifts[of_rows]
        slack[j] += shifts[of_columns]
    rank = sum(map(len, reduced.weights)) - int(pinned.sum())
    return Identification(rank, groups, slack, pinned, outlying)
