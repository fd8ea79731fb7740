"""A fit's methods for marginal means and transformations."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from lineal.api.base import FitBase
from lineal.errors import LinealError, check_level
from lineal.inference.covariance.choice import choose_covariance, warn_of_classical

if TYPE_CHECKING:
    from lineal.present.means import BoxCox, MarginalMeans


class Effects(FitBase):
    def emmeans(
        self,
        spec: str | Sequence[str],
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        *,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> MarginalMeans:
        """Estimated marginal means (Searle, Speed and Milliken, 1980) for the predictors `spec`.

        Predictions are averaged equally over the other factors' levels, with numeric predictors at
        their means, or at the values in `at`. A mean that the data does not determine is NaN.
        The result's `.pairs()` and `.contrast()` compare the means, within each level of `by`.
        `spec` may also be written as in R: `"~ a * b | c"`.

        >>> fit.emmeans("dens", at={"dens": [30, 60]})["emmean"].round(1).to_dict()
        {'30': 564.7, '60': 2289.9}
        """
        from lineal.inference.effects.marginal_means import marginal_means
        from lineal.present.means import means_table

        check_level(level)
        groups = [] if by is None else _names(by)
        if isinstance(spec, str) and re.match(r"\s*pairwise\s*~", spec):
            raise LinealError('For R\'s `pairwise ~ g`, write `emmeans("g").pairs()`.')
        if isinstance(spec, str) and self._is_formula(spec):
            left, _, right = spec.lstrip().removeprefix("~").partition("|")
            spec, groups = _split(left), _split(right) + groups
        covariance = choose_covariance(self._model, vcov, cluster, lag)
        means = marginal_means(covariance, _names(spec), groups, at or {})
        return means_table(means, level, self._model.design.terms.variables[0], covariance.label)

    def tukey_hsd(self, which: str | None = None, conf_level: float = 0.95) -> pd.DataFrame:
        """Tukey's honest significant differences between the levels of a term, such as `"a:b"`.

        The limits are diff ± q sigma sqrt((1/n₁ + 1/n₂) / 2), for the studentized range q. As in
        R, a term is adjusted only for those before it. If the design is unbalanced and has other
        terms, use `emmeans(...).pairs()`. `which` may be left out if one term is made of factors.

        >>> woods = lineal.lm("hardness ~ cut(dens, 3)", janka)
        >>> woods.tukey_hsd("cut(dens, 3)")["diff"].round().tolist()
        [651.0, 1702.0, 1051.0]
        """
        from lineal.inference.linear.tukey import tukey_hsd
        from lineal.present.means import tukey_table

        warn_of_classical(self._model, "`tukey_hsd`", "Use `emmeans(...).pairs()`.")
        return tukey_table(tukey_hsd(self._linear("tukey_hsd"), which, conf_level), conf_level)

    def boxcox(self, lambdas: Any = None, level: float = 0.95) -> BoxCox:
        """The power λ for which (y^λ - 1) / λ best suits the model (Box and Cox, 1964).

        The result has the `best` λ and its likelihood `interval`, sought within `lambdas` (by
        default -2 to 2), the profile `loglik` at those, and a `plot()`.

        >>> fit.boxcox()
        Box-Cox transformation of hardness
        best lambda: 0.467
        95% interval: 0.278 to 0.654
        """
        from lineal.inference.linear.assumptions.box_cox import box_cox
        from lineal.present.means import BoxCox

        return BoxCox(**vars(box_cox(self._linear("boxcox"), lambdas, level)))

    def _is_formula(self, spec: str) -> bool:
        """The `~` may be left out of `~ a * b`, unless a column has that very name."""
        if spec.lstrip().startswith("~"):
            return True
        outside = re.sub(r"`[^`]*`|\(.*\)", "", spec)
        columns = self._model.recipe.scope.columns
        return bool(re.search(r"[*+:|]", outside)) and spec not in {*columns, *columns.values()}


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _split(text: str) -> list[str]:
    """The names in `a * b + c`."""
    names = re.findall(r"(?:`[^`]*`|\([^()]*\)|[^*+:])+", text)
    return [name.strip() for name in names if name.strip()]
