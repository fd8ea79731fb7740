"""CR2: clustered errors without bias, and their degrees of freedom (Bell and McCaffrey, 2002).

A cluster's residuals are multiplied by B^(-1/2), where B is its block of (I - H)(I - H)'. With Q
the cluster's rows in the orthonormal basis, B = I + U C U', where

    U = Q and C = -I;   or, with weights,   U = [Q, WQ] and C = [[S, -I], [-I, 0]], S = Σ Q'W²Q.

So B is the identity outside the span of U, and all that follows needs only each cluster's U'U.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal.arrays import Array
from lineal.design.matrix import Multiplier, multiplier
from lineal.engine.blocks import FitBlock
from lineal.engine.grouping import Grouping
from lineal.errors import LinealError, listed
from lineal.estimators.model import Model
from lineal.inference.covariance.clusters import cluster_codes, require_several
from lineal.inference.covariance.meat import Meat
from lineal.inference.covariance.nesting import crossing_effects

MOST_VALUES = 2**25  # in all the clusters' U'U
_CHUNK_VALUES = 2**20
_FITTED_EXACTLY = 1e-10  # an eigenvalue of B under this is zero, as for a cluster's own indicator
_FEW = 64


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    """The degrees of freedom of any combination c, given in the orthonormal basis.

    Its variance is a quadratic form in the errors, whose eigenvalues are those of a matrix P over
    the clusters: diag(v'v) + u'Cu, with v = B^(-1/2) WQc and u = U'v. They are tr(P)² / tr(P²).
    """

    to_u: Array  # by cluster
    to_squares: Array  # by cluster, the quadratic form v'v
    middle: Array  # C

    def __call__(self, combinations: Array) -> Array:
        count, width, _ = self.to_u.shape
        step = max(1, _CHUNK_VALUES // max(1, count * max(width, min(count, _FEW))))
        parts = np.split(combinations, range(step, len(combinations), step))
        return np.concatenate([self._of(part) for part in parts])

    @np.errstate(all="ignore")
    def _of(self, c: Array) -> Array:
        c = c / np.abs(c).max(axis=1, keepdims=True, initial=0)
        u = np.tensordot(c, self.to_u, (1, 2))
        turned = u @ self.middle
        shared = np.vecdot(u, turned)
        own = np.vecdot(np.tensordot(c, self.to_squares, (1, 2)), c[:, None]) + shared
        if (count := len(self.to_u)) <= _FEW:  # nothing cancels here, however high a leverage
            between = ((turned @ u.mT * (1 - np.eye(count))) ** 2).sum(axis=(1, 2))
        else:
            folded = u.mT @ turned
            between = (folded * folded.mT).sum(axis=(1, 2)) - (shared**2).sum(axis=1)
        df = own.sum(axis=1) ** 2 / ((own**2).sum(axis=1) + between)
        return np.asarray(np.clip(np.nan_to_num(df, nan=1), 1, count))


def require_suitable(model: Model, ways: dict[str, Grouping]) -> None:
    usual = "Leave `vcov` out for the usual clustered errors."
    if model.spec.family is not None:
        raise LinealError(f'"CR2" is for least squares, and not for a glm. {usual}')
    if len(ways) > 1:
        raise LinealError(f'"CR2" takes one way of clustering, not {len(ways)}. {usual}')
    # Without weights, nested effects can be left out of B (Pustejovsky and Tipton, 2018).
    terms = model.design.terms
    if effects := terms.effects if model.is_weighted else crossing_effects(model, ways, [1]):
        why = "there are weights" if model.is_weighted else "they cross the clusters"
        raise LinealError(
            f'"CR2" needs the leverages of {listed(terms.variables[v].text for v in effects)}, '
            f"since {why}. Write such effects before the bar, as in `y ~ x + factor(year)`."
        )


def bias_reduced(
    model: Model, root: Array, name: str, clusters: Grouping
) -> tuple[Meat, Satterthwaite]:
    p = root.shape[1]
    width = 2 * p if model.is_weighted else p
    if len(clusters) * (width + 1) ** 2 > MOST_VALUES:
        raise LinealError(
            f'"CR2" is for few clusters. With {p:,} coefficients it takes at most '
            f"{MOST_VALUES // (width + 1) ** 2:,}, and there are {len(clusters):,}. "
            "Leave `vcov` out for the usual clustered errors."
        )
    unit = math.exp(model.tally.log_weights / model.n)  # keeps the halves of U alike in size
    to_basis = multiplier(model.score_design, root * math.sqrt(unit))
    sums, met = np.zeros((len(clusters), width + 1, width + 1)), np.zeros(len(clusters), bool)
    task = partial(_cross_products, to_basis, unit, clusters, name)
    for parts in model.map(task, width, clusters.columns):
        for codes, products in parts:
            sums[codes] += products
            met[codes] = True
    sums = sums[met]
    require_several(len(sums), [name])

    middle = -np.eye(p)
    if model.is_weighted:
        middle = np.block([[sums[:, p:-1, p:-1].sum(axis=0), middle], [middle, 0 * middle]])
    step = max(1, _CHUNK_VALUES // (width + 1) ** 2)
    chunks = np.split(sums[:, :-1, :-1], range(step, len(sums), step))
    adjusting = np.concatenate([_adjustment(chunk, middle)[:, width - p :] for chunk in chunks])
    scores = np.vecdot(adjusting, sums[:, None, -1, :-1]) * (unit**0.5 / (model.sigma or np.inf))
    to_u = sums[:, :-1, :-1] @ adjusting.mT
    return Meat(scores.T @ scores), Satterthwaite(to_u, adjusting @ to_u, middle)


def _cross_products(
    to_basis: Multiplier, unit: float, clusters: Grouping, name: str, block: FitBlock
) -> list[tuple[Array, Array]]:
    """Those of [U, e] by cluster. Clusters with equally many rows here are multiplied together."""
    block = block.scoring
    codes, q, weights = cluster_codes(clusters, name, block), block.times(to_basis), block.weights
    halves = [q] if weights is None else [q, q * (weights / unit)]
    rows = np.concatenate([*halves, block.residuals]).T
    used = np.arange(len(block)) if weights is None else np.flatnonzero(weights > 0)
    order = used[np.argsort(codes[used], kind="stable")]
    met, starts, sizes = np.unique(codes[order], return_index=True, return_counts=True)
    parts = []
    for size in np.unique(sizes):
        stack = rows[order[starts[sizes == size, None] + np.arange(size)]]
        parts.append((met[sizes == size], stack.mT @ stack))
    return parts


def _adjustment(products: Array, middle: Array) -> Array:
    """For each U'U, the matrix T with U' B^(-1/2) = T U'. It inverts nothing, as U may be singular.

    With R'R = U'U, the eigenvalues k of R C R' are those of B less 1, and T = I + R' φ(R C R') R C,
    where φ(k) = ((1 + k)^(-1/2) - 1) / k.
    """
    values, vectors = np.linalg.eigh(products)
    root = (vectors * np.sqrt(np.maximum(values, 0))[:, None]).mT
    k, vectors = np.linalg.eigh(root @ middle @ root.mT)
    s = np.sqrt(np.maximum(1 + k, _FITTED_EXACTLY))
    phi = np.where(1 + k > _FITTED_EXACTLY, -1 / (s * (1 + s)), 1)
    turned = root.mT @ vectors
    return np.asarray(np.eye(len(middle)) + (turned * phi[:, None]) @ turned.mT @ middle)
