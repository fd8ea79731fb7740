"""A fit's printed forms."""

from __future__ import annotations

from typing import Any

from lineal.api.base import FitBase
from lineal.inference.linear.goodness import linear_findings
from lineal.present.numbers import checked_digits
from lineal.present.summary import Display, Summary, SummaryByResponse
from lineal.present.summary_text import fit_parts, response_titles
from lineal.present.text import as_html, as_text


class Summaries(FitBase):
    def __repr__(self) -> str:
        return as_text(fit_parts(self._model))

    def _repr_html_(self) -> str:
        return as_html(fit_parts(self._model))

    def summary(
        self,
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
        *,
        correlation: bool = False,
    ) -> Any:
        """R's summary: each coefficient's t test, sigma, R², and the F test of all slopes.

        It prints as in R, and has `.coefficients`, `.sigma`, `.r_squared`, `.adj_r_squared`,
        `.fstatistic` and `.cov_unscaled`. With a `cbind()` response, `[name]` gives each summary.

        `vcov` (such as `"HC3"`, or a matrix), `cluster` and `lag` choose other standard errors,
        as in `Fit.vcov`. F is then the Wald test, b'V⁻¹b / q over the q slopes.
        `correlation=True` also prints `.correlation`, that of the estimates with one another.

        >>> summary = fit.summary()
        >>> round(summary.r_squared, 4), summary.coefficients["t value"].round(2).tolist()
        (0.9493, [-10.69, 25.24])
        """
        found = linear_findings(self._model, vcov, cluster, lag)
        each = [Summary(x)._asked(correlation) for x in found]
        return each[0] if len(each) == 1 else SummaryByResponse(response_titles(self._model), each)

    def display(self, digits: int = 2) -> Display:
        """Estimates and standard errors alone, as `display` in R's package arm shows them.

        Gelman and Hill (2007), Data Analysis Using Regression and Multilevel/Hierarchical Models.

        >>> fit.display(digits=1)  # doctest: +NORMALIZE_WHITESPACE
        lm(formula = hardness ~ dens, data = data)
                    coef.est coef.se
        (Intercept) -1160.5    108.6
        dens           57.5      2.3
        ---
        n = 36, k = 2
        residual sd = 183.1, R-Squared = 0.95
        """
        digits = checked_digits(digits)
        self._model.require_one_response("`display`")
        return Display(linear_findings(self._model)[0], digits)
