"""A fit's methods for marginal means and transformations."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from lineal.api.base import FitBase
from lineal.errors import LinealError, check_choice, check_level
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
        type: str = "link",
        weights: str = "equal",
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> MarginalMeans:
        """Estimated marginal means (Searle, Speed and Milliken, 1980) for the predictors `spec`.

        Predictions are averaged equally over the other factors' levels, with numeric predictors at
        their means, or at the values in `at`. A mean that the data does not determine is NaN.
        The result's `.pairs()` and `.contrast()` compare the means, within each level of `by`.
        `spec` may also be written as in R: `"~ a * b | c"`. `weights="proportional"` averages as
        the levels occur. `type="response"` undoes a link, or a response such as `log(y)`.

        >>> fit.emmeans("dens", at={"dens": [30, 60]})["emmean"].round(1).to_dict()
        {'30': 564.7, '60': 2289.9}
        """
        check_choice("type", type, ("link", "response"))
        return self._means(
            spec, by, at, level, weights, type == "response", None, vcov, cluster, lag
        )

    def emtrends(
        self,
        spec: str | Sequence[str],
        var: str,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        level: float = 0.95,
        *,
        weights: str = "equal",
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> MarginalMeans:
        """The slope of the linear predictor in the column `var`, at each level of `spec`.

        It is taken and averaged where `emmeans` takes its means, and has the same `.pairs()`.

        >>> curved = lineal.lm("hardness ~ dens + I(dens^2)", janka)
        >>> curved.emtrends("dens", "dens", at={"dens": [30, 60]})["dens_trend"].round(1).to_dict()
        {'30': 40.0, '60': 70.5}
        """
        return self._means(spec, by, at, level, weights, False, var, vcov, cluster, lag)

    def _means(
        self,
        spec: str | Sequence[str],
        by: str | Sequence[str] | None,
        at: Mapping[str, Any] | None,
        level: float,
        weights: str,
        undo: bool,
        trend: str | None,
        *errors: Any,
    ) -> MarginalMeans:
        from lineal.inference.effects.marginal_means import marginal_means
        from lineal.inference.effects.response_scale import response_scale
        from lineal.present.means import means_table

        check_level(level)
        check_choice("weights", weights, ("equal", "proportional"))
        groups = [] if by is None else _names(by)
        if isinstance(spec, str) and re.match(r"\s*pairwise\s*~", spec):
            raise LinealError('For R\'s `pairwise ~ g`, write `emmeans("g").pairs()`.')
        if isinstance(spec, str) and self._is_formula(spec):
            left, _, right = spec.lstrip().removeprefix("~").partition("|")
            spec, groups = _split(left), _split(right) + groups
        covariance = choose_covariance(self._model, *errors)
        means = marginal_means(
            covariance, _names(spec), groups, at or {}, weights != "equal", trend
        )
        name = "emmean" if trend is None else f"{trend}_trend"
        return means_table(means, level, response_scale(self._model), undo, covariance.label, name)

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
