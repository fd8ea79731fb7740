"""The rank rule for a large factor's levels, taken in order, without a column for each.

Let A be the columns before the factor, and W their cross-products once the kept levels up to j are
projected out. With c the level's mean of A times the root of its weight, the level's residual on A
and the earlier levels is 1 / sqrt(1 + c'W⁻¹c) of its length. Going back from the last level, each
adds its cc' to W. So the W at the end of a run of levels bounds all their residuals, and only runs
in doubt need to be halved.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from lineal.arrays import EPSILON, Array
from lineal.solve import extended
from lineal.solve.factorise import Problem, factorise

_LEAST_TOLERANCE = 1e-11  # below this, a level's residual is lost in the rounding of W's root
_QR_BLOCK = 32


def aliased_levels(
    within: Problem, sums: Array, weights: Array, tolerance: float
) -> tuple[list[int], bool]:
    """The levels that the rule drops, and whether the sums have the digits to tell.

    `within` is A with all these levels projected out, and `sums` are its extended sums by level.
    """
    found = factorise(within)
    unit = extended.powers_of_two(np.sqrt(within.sizes))
    shares = extended.rounded(
        extended.product(sums / unit, (found.basis.T * unit)[None], within.slices)
    )
    shares /= np.sqrt(weights)[:, None]
    lengths = np.sqrt(np.where(found.kept, found.pivots, 0))
    root = np.diag(np.maximum(lengths, EPSILON * np.abs(shares).max(axis=0, initial=0)))
    aliased = _search(root, shares, max(tolerance, _LEAST_TOLERANCE)) if len(shares) else []
    return aliased, bool(np.isfinite(found.growth).all())


def _search(root: Array, shares: Array, tolerance: float) -> list[int]:
    """The aliased ones in a run of levels, given W = root'root at its end."""
    whitened = lapack.dtrtrs(root, shares.T, trans=1)[0].T
    if (1 + np.vecdot(whitened, whitened).max()) * tolerance**2 < 1:
        return []
    if len(shares) == 1:
        return [0]
    half = len(shares) // 2
    first = _search(_with_rows(root, shares[half:]), shares[:half], tolerance)
    second = _search(_with_rows(root, shares[first]), shares[half:], tolerance)
    return first + [half + level for level in second]


def _with_rows(root: Array, rows: Array) -> Array:
    """The triangular root of root'root + rows'rows."""
    if not len(rows):
        return root
    return np.asarray(lapack.dtpqrt(0, min(_QR_BLOCK, len(root)), root, rows)[0])
