"""A fit's methods for hypotheses and for tests of its assumptions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

from lineal.api.base import FitBase

if TYPE_CHECKING:
    from lineal.inference.test_results import Test
    from lineal.present.tests import HypothesisResult, TestResult


class Testing(FitBase):
    __test__ = False  # not a case for pytest to collect

    def linear_hypothesis(
        self,
        hypothesis: Any,
        rhs: Any = None,
        *,
        level: float = 0.95,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> HypothesisResult:
        """Wald's test of q equations Lb = c: F = (Lb - c)'(LVL')⁻¹(Lb - c) / q.

        Give an equation such as `"2*x - z = 1"`, a list of them, or the matrix L and `rhs`.
        `vcov`, `cluster` and `lag` choose V, as in `confint`. The result also has each equation's
        `estimate` Lb, its `std_error`, and `conf_low` and `conf_high` at `level`.

        >>> test = fit.linear_hypothesis("dens = 60")
        >>> round(test.statistic, 3), round(test.p_value, 3)
        (1.197, 0.282)
        """
        from lineal.inference.covariance.choice import choose_covariance
        from lineal.inference.hypotheses import linear_hypothesis
        from lineal.present.tests import HypothesisResult

        covariance = choose_covariance(self._model, vcov, cluster, lag)
        return HypothesisResult(**vars(linear_hypothesis(covariance, hypothesis, rhs, level)))

    def bptest(self, varformula: str | bool | None = None, studentize: bool = True) -> TestResult:
        """Breusch and Pagan's test that the variance does not depend on the predictors.

        The statistic is n R² for the squared residuals on the model's columns (Koenker, 1981),
        or on the terms of a `varformula` such as `"~ x + z"`. `studentize=False`, or `False`
        alone, gives the original, which needs normal errors.

        >>> round(fit.bptest().p_value, 3)
        0.035
        """
        from lineal.inference.linear.assumptions.heteroscedasticity import breusch_pagan

        formula = varformula if isinstance(varformula, str) else None
        if not isinstance(varformula, str | None):
            studentize = varformula
        model = self._linear("bptest")
        return self._test_result(breusch_pagan(model, studentize, formula, self._caller()))

    def ncv_test(self, varformula: str | None = None) -> TestResult:
        """car's score test that the variance does not depend on the fitted values.

        The statistic is half the sum of squares that they, or the terms of a `varformula` such as
        `"~ x + z"`, explain in e² / mean(e²). It needs normal errors.

        >>> round(fit.ncv_test().statistic, 2)
        10.11
        """
        from lineal.inference.linear.assumptions.heteroscedasticity import score_test
        from lineal.present.tests import ScoreResult

        test = score_test(self._linear("ncv_test"), varformula, self._caller())
        return ScoreResult(**vars(test), data=varformula or "~ fitted.values")

    def dwtest(self, alternative: str = "greater", exact: bool | None = None) -> TestResult:
        """Durbin and Watson's test for autocorrelation in row order: Σ (eₜ - eₜ₋₁)² / Σ eₜ².

        `alternative` is "greater", "two.sided" or "less". The p-value is exact below 100 rows,
        and otherwise from the normal distribution with the statistic's own mean and variance.

        >>> round(fit.dwtest().statistic, 3)
        2.194
        """
        from lineal.inference.linear.assumptions.autocorrelation import durbin_watson

        return self._test_result(durbin_watson(self._linear("dwtest"), alternative, exact))

    def bgtest(self, order: int = 1, type: str = "Chisq") -> TestResult:
        """Breusch and Godfrey's test for autocorrelation up to lag `order`, in row order.

        The statistic is n R² for the residuals on their own lags and the model's columns;
        `type="F"` gives the F test of those lags.

        >>> round(fit.bgtest(order=2).p_value, 3)
        0.14
        """
        from lineal.inference.linear.assumptions.autocorrelation import breusch_godfrey

        return self._test_result(breusch_godfrey(self._linear("bgtest"), order, type))

    def resettest(self, power: int | Iterable[int] = (2, 3)) -> TestResult:
        """Ramsey's test for curvature: F for adding these powers of the fitted values.

        >>> round(fit.resettest().p_value, 3)
        0.011
        """
        from lineal.inference.linear.assumptions.reset import reset

        return self._test_result(reset(self._linear("resettest"), power))

    def shapiro_test(self) -> TestResult:
        """Shapiro and Wilk's test that the residuals are normal, for up to 5,000 rows.

        W is the squared correlation of the sorted residuals with normal scores (Royston, 1992).

        >>> round(fit.shapiro_test().statistic, 3)
        0.936
        """
        from lineal.inference.linear.assumptions.normality import shapiro_test

        return self._test_result(shapiro_test(self._linear("shapiro_test")), "residuals of ")

    def outlier_test(self, cutoff: float = 0.05, n_max: int = 10) -> pd.DataFrame:
        """The rows whose studentized residual has a Bonferroni p-value, n·p, of at most `cutoff`.

        There are up to `n_max` of them, the worst first; if there is none, the worst row is shown.

        >>> fit.outlier_test()
           rstudent unadjusted p-value Bonferroni p
        31 4.472613         8.6449e-05    0.0031122
        """
        from lineal.inference.linear.assumptions.outliers import outlier_test
        from lineal.present.tests import outlier_table

        return outlier_table(outlier_test(self._linear("outlier_test"), cutoff, n_max), cutoff)

    def _test_result(self, test: Test, of: str = "") -> TestResult:
        from lineal.present.tests import TestResult

        return TestResult(**vars(test), data=of + self._model.design.terms.text)
