"""The covariance of the coefficients, in a form that loses no digits and stays small.

The columns of Z @ root, with those of a large factor scaled by sqrt(diagonal), are an orthonormal
basis of the model. In that basis the classical covariance is sigma² times the identity, and a
robust one is sigma² times its *meat*. All the ill-conditioning stays in `root`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.design.layout import MAX_COLUMNS
from lineal.design.matrix import multiplier
from lineal.engine.blocks import FitBlock
from lineal.errors import LinealError
from lineal.estimators.model import Model
from lineal.inference.covariance.meat import Meat
from lineal.inference.covariance.row_variances import NOISE, Levels, RowVariances, nonnegative
from lineal.kernels import row_norms

_SAFE_TO_SQUARE = 1e100
_FEW_COLUMNS = 16
_HARMLESS_GROWTH = 1e5
_ROUNDING = 1e-14  # of the sums in a meat


@dataclass(frozen=True, eq=False)
class Covariance:
    """scale² T M T', for the coefficients of the centred columns Z.

    T is `root` beside diag(sqrt(diagonal)), and M is `meat`, or else the identity. The rows of
    aliased columns are zero. `label` says which errors these are, unless classical, and `df` is
    for their t and F tests.
    """

    model: Model
    root: Array
    diagonal: Array | None
    scale: float
    df: float
    label: str | None = None
    meat: Meat | None = None
    clusters: tuple[tuple[str, int], ...] = ()  # each way's name and number of clusters
    #: A variance below this share of the classical one is only the rounding of the scores.
    noise: float = 0.0
    #: CR2 gives each coefficient its own degrees of freedom, and leaves `df` to joint tests.
    own_df: Array | None = None
    #: It gives a function from combinations, in the basis, to theirs. That may take a pass.
    satterthwaite: Callable[[], Callable[[Array], Array]] | None = None

    @property
    def coefficient_df(self) -> Array | float:
        return self.df if self.own_df is None else self.own_df

    def df_of(self, combinations: Array, centred: bool = False) -> Array | float:
        """The degrees of freedom of each combination's t; see `of_combinations`."""
        if self.satterthwaite is None:
            return self.df
        root = self.root if centred else self.model.estimate.uncentre(self.root)
        return self.satterthwaite()(combinations @ root)

    def require_one_df(self, what: str, instead: str) -> None:
        if self.own_df is not None:
            raise LinealError(
                f'{what} cannot use "CR2", whose degrees of freedom differ from one estimate to '
                f"the next. Use {instead}, or the usual clustered errors."
            )

    @property
    def attrs(self) -> dict[str, Any]:
        """What a table says of the errors that it rests on, unless they are classical."""
        return {} if self.label is None else {"vcov": self.label, "df": self.df}

    @cached_property
    def levels(self) -> Levels | None:
        design = self.model.score_design
        if self.diagonal is None or design.absorbed is None:
            return None
        term = design.coded_terms[design.absorbed]
        columns = term.columns.start + np.maximum(term.position[0], 0)
        return Levels(term, columns, np.sqrt(self.diagonal[columns]) * (term.position[0] >= 0))

    def lengths(self, root: Array) -> Array:
        """Those of the rows of T, whose `root` is given centred or not."""
        norms = row_norms(root)
        return norms if self.diagonal is None else np.hypot(norms, self._level_roots)

    def coordinates(self, sums: Array) -> Array:
        """T' sums. From Z'√W A, that gives the columns A in the orthonormal basis."""
        along: Array = self.root.T @ sums
        if self.diagonal is None:
            return along
        return np.vstack([along, self._level_roots[:, None] * sums])

    def coefficients(self, coordinates: Array) -> Array:
        """T coordinates: the combinations of Z that have these coordinates."""
        k = self.root.shape[1]
        coef: Array = self.root @ coordinates[:k]
        if self.diagonal is not None:
            coef += self._level_roots[:, None] * coordinates[k:]
        return coef

    def partialled_out(self, columns: Array) -> Array:
        """For each of these columns, the combination of Z that is its residual on the others.

        That is its column of TT', scaled to 1 on the diagonal.
        """
        at, unit = (columns, np.arange(len(columns))), self.lengths(self.root)[columns]
        inverse = self.root @ (self.root[columns].T / unit)  # TT' itself may overflow
        if self.diagonal is not None:
            inverse[at] += self.diagonal[columns] / unit
        return np.asarray(inverse / inverse[at])

    def standard_errors(self) -> Array:
        """Of the coefficients of X; NaN if aliased, or if the variance is negative or noise."""
        root = self.model.estimate.uncentre(self.root)
        errors = self.lengths(root)
        if self.meat is not None:
            ratios, noise = self._inflation(root, np.where(errors > 0, errors, 1))
            errors = errors * np.sqrt(np.where(noise, np.nan, ratios))
        errors *= self.scale
        if not self.model.estimate.is_full_rank:
            errors[~np.isfinite(self.model.estimate.coef[:, 0])] = np.nan
        return errors

    def only_rounding(self) -> Array:
        """For each coefficient, whether its robust variance is zero but for rounding."""
        lengths = unscaled(self.model).standard_errors()
        root = self.model.estimate.uncentre(self.root)
        return self._inflation(root, lengths)[1]

    def matrix(self) -> Array:
        """For the coefficients of X; NaN if aliased."""
        self.model.require_dense("The covariance matrix")
        estimate = self.model.estimate
        root = self.scale * estimate.uncentre(self.root)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.meat is None:
                matrix = root @ root.T
                if self.diagonal is not None:
                    matrix[np.diag_indices_from(matrix)] += self.scale**2 * self.diagonal
            else:
                half = root @ self._partner(root, self.scale).T / 2
                matrix = half + half.T
                if self.meat.levels is not None:
                    sizes = self.scale * self._level_roots
                    matrix += sizes[:, None] * self.meat.levels.among(np.arange(len(root))) * sizes
        if self.noise:
            empty = self.only_rounding()
            matrix[empty] = matrix[:, empty] = 0
        if not estimate.is_full_rank:
            lacking = ~np.isfinite(estimate.coef[:, 0])
            matrix[lacking] = matrix[:, lacking] = np.nan
        return np.asarray(matrix)

    def of_combinations(self, combinations: Array, centred: bool = False) -> Array:
        """A root of the covariance of `combinations @ coef`: a row for each combination.

        If `centred`, they combine the coefficients of Z.
        The row is NaN if its variance is only rounding.
        """
        root = combinations @ (self.root if centred else self.model.estimate.uncentre(self.root))
        used = np.empty(0, dtype=int)
        if self.diagonal is not None:
            used = np.flatnonzero(combinations.any(axis=0) & (self.diagonal > 0))
            root = np.hstack([root, combinations[:, used] * np.sqrt(self.diagonal[used])])
        if self.meat is not None:
            if len(used) > MAX_COLUMNS:
                raise LinealError(
                    f"With {self.label} errors, a test may involve at most {MAX_COLUMNS:,} levels."
                )
            directions, triangle = np.linalg.qr(root.T)
            inner = directions.T @ self.meat.written_out(used) @ directions
            lengths, root = row_norms(root), triangle.T @ self._square_root(inner)
            with np.errstate(invalid="ignore"):
                root[(row_norms(root) / lengths) ** 2 < self.most_noise] = np.nan
        return np.asarray(self.scale * root)

    def errors_of(self, combinations: Array) -> Array:
        """The standard errors of combinations of Z's coefficients, over any number of levels."""
        if self.meat is None or self.meat.levels is None:
            return row_norms(self.of_combinations(combinations, centred=True))
        levels, root, own = (
            self.meat.levels,
            combinations @ self.root,
            combinations * self._level_roots,
        )
        variances = np.vecdot(root, root @ self.meat.core + 2 * own @ levels.cross)
        variances += own**2 @ levels.alone
        for weight, factor in levels.factors:
            variances += weight * row_norms(own @ factor.T) ** 2
        plain = np.vecdot(root, root) + np.vecdot(own, own)
        variances[np.abs(variances) < self.most_noise * plain] = np.nan
        return np.asarray(self.scale * np.sqrt(nonnegative(variances, 1.0)))

    def level_part(self, combinations: Any, span: range) -> Any:
        """For combinations of one term's columns, the levels' part of `combinations @ T`.

        It is sparse, with a column for each of the model's; None unless the term is a large factor.
        """
        if (levels := self.levels) is None or levels.term.columns != span:
            return None
        from scipy import sparse

        part = sparse.csr_array(combinations * self._level_roots[span.start : span.stop])
        shape = part.shape[0], len(self.root)
        return sparse.csr_array((part.data, part.indices + span.start, part.indptr), shape)

    def with_meat(self, root: Array, own: Any) -> tuple[Array, Array | None, Any]:
        """A, B and a sparse C, such that some combinations have the covariance scale² (AB' + CC').

        They come as `combinations @ root` and their `level_part`. B is None if it is A.
        """
        if self.meat is None:
            return root, None, own
        self.require_one_df("`emmeans`", "`avg_predictions` or `avg_comparisons`")
        used = np.empty(0, dtype=int) if own is None else np.unique(own.indices)
        if len(used) > MAX_COLUMNS:
            raise LinealError(
                f"Robust errors for means can involve {MAX_COLUMNS:,} levels at most."
            )
        if own is not None:
            root = np.hstack([root, own[:, used].toarray()])
        return root, root @ self.meat.written_out(used), None

    def row_variances(self) -> Callable[[FitBlock], Array]:
        """A function that gives x' V x / scale² for each row x of a block."""
        design, levels, partner = self.model.design, self.levels, None
        own = None if levels is None else levels.sizes**2
        if self.meat is not None:
            partner = multiplier(design, self._partner(self.root, 1.0))
            if levels and self.meat.levels:
                own = own * self.meat.levels.own[levels.columns]
        root = multiplier(design, self.root)
        variances = RowVariances(design, root, partner, levels, own, suits_cells(self.model))
        if self.noise and self._may_vanish():
            plain = unscaled(self.model).row_variances()
            return partial(_above_noise, variances, plain, self.most_noise)
        return variances

    @property
    def width(self) -> int:
        """What to tell a pass that `row_variances` holds for each row.

        Half the truth: blocks twice as long save more in Python's overhead than they lose in cache.
        """
        return 4 if suits_cells(self.model) else self.root.shape[1] // 2

    @property
    def _level_roots(self) -> Array:
        assert self.diagonal is not None
        return np.asarray(np.sqrt(self.diagonal))

    @property
    def most_noise(self) -> float:
        """The share of its classical variance that rounding may give to any combination."""
        if self.meat is None or not self.noise:
            return 0.0
        return self.noise + _ROUNDING * float(self.meat.sizes.max(initial=0))

    def _may_vanish(self) -> bool:
        assert self.meat is not None
        if self.meat.levels is not None:
            return True
        core = self.meat.core
        return bool(np.isfinite(core).all() and (np.linalg.eigvalsh(core) < self.most_noise).any())

    def _partner(self, root: Array, unit: Array | float) -> Array:
        """P such that the symmetric part of root @ P.T is T M T', but for the levels' own block.

        `root` is `self.root`, centred or not, with each row times `unit`.
        """
        assert self.meat is not None
        partner = root @ self.meat.core
        if self.meat.levels is not None:
            partner += (2 * unit * self._level_roots)[:, None] * self.meat.levels.cross
        return np.asarray(partner)

    def _inflation(self, root: Array, lengths: Array) -> tuple[Array, Array]:
        """Each coefficient's variance over that without the meat, and whether it is rounding."""
        assert self.meat is not None
        root, sizes, k = root / lengths[:, None], self.meat.sizes, root.shape[1]
        ratios = np.vecdot(root, self._partner(root, 1 / lengths))
        gross = (np.abs(root) @ np.sqrt(sizes[:k])) ** 2
        if self.meat.levels is not None:
            shares = (self._level_roots / lengths) ** 2
            ratios, gross = ratios + self.meat.levels.own * shares, gross + sizes[k:] * shares
        # A fit without residuals has errors of exactly zero, and says so itself.
        noise = (np.abs(ratios) <= self.noise + _ROUNDING * gross) & (self.scale > 0)
        return nonnegative(ratios, 1.0), noise

    def _square_root(self, inner: Array) -> Array:
        if not np.isfinite(inner).all():
            return np.full_like(inner, np.nan)
        values, vectors = np.linalg.eigh(inner)
        noise = max(NOISE * np.abs(values).max(initial=0), self.most_noise)
        if values.min(initial=0) < -max(noise, NOISE):
            raise LinealError(
                f"The covariance ({self.label}) gives a negative variance to a combination of "
                "these coefficients, so they cannot be tested with it."
            )
        return np.asarray(vectors * np.sqrt(np.where(values > noise, values, 0)))


def _above_noise(
    robust: Callable[[FitBlock], Array],
    plain: Callable[[FitBlock], Array],
    noise: float,
    block: FitBlock,
) -> Array:
    variances = robust(block)
    return np.where(variances < noise * plain(block), np.nan, variances)


def classical(model: Model, response: int = 0) -> Covariance:
    """sigma² (X'WX)^-1"""
    estimate = model.estimate
    sigma = float(estimate.scale[response])
    return Covariance(model, estimate.root, estimate.diagonal, sigma, estimate.test_df)


def unscaled(model: Model) -> Covariance:
    """(X'WX)^-1, whose `row_variances` times the weights are the leverages."""
    return Covariance(model, model.estimate.root, model.estimate.diagonal, 1.0, model.df_residual)


def suits_cells(model: Model, most_growth: float = _HARMLESS_GROWTH) -> bool:
    """Whether to work by the factors' cells, and never write out a row's coordinates.

    That is much faster with many indicator columns. But it squares the condition number, so it
    is only for fits in which that costs no digit that matters.
    """
    estimate = model.estimate
    return bool(
        estimate.root.shape[1] > model.design.layout.plain.stop + _FEW_COLUMNS
        and estimate.growth <= most_growth
        and model.score_design is model.design
        and estimate.norms.max() < _SAFE_TO_SQUARE
        and estimate.norms.min(where=estimate.norms > 0, initial=1) > 1 / _SAFE_TO_SQUARE
    )
