"""What a glm does differently from a linear fit."""

from __future__ import annotations

from typing import Any

from lineal.api.fit import Fit
from lineal.errors import LinealError, check_choice
from lineal.estimators.glm.model import GlmModel
from lineal.inference.estimates import findings
from lineal.inference.glm.prediction import on_scale
from lineal.present.glm_summary import GlmDisplay, GlmSummary, glm_parts
from lineal.present.numbers import checked_digits
from lineal.present.text import as_html, as_text


class GlmFit(Fit):
    """A fitted generalised linear model. It has a linear fit's methods, with R's meaning for a
    glm; those below differ in their arguments or their results.
    """

    _model: GlmModel

    def __repr__(self) -> str:
        return as_text(glm_parts(self._model))

    def _repr_html_(self) -> str:
        return as_html(glm_parts(self._model))

    def summary(self, vcov: Any = None, cluster: Any = None, lag: int | None = None) -> GlmSummary:
        """R's summary: each coefficient's Wald test, the dispersion, and the deviances.

        The tests are z if the family fixes the dispersion, and otherwise t. `vcov`, `cluster` and
        `lag` choose other standard errors, as in `Fit.vcov`.

        >>> summary = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial").summary()
        >>> round(summary.null_deviance, 2), round(summary.deviance, 2)
        (43.23, 19.18)
        """
        return GlmSummary(findings(self._model, vcov, cluster, lag)[0], self._model)

    def display(self, digits: int = 2) -> Any:
        """Estimates, standard errors and deviances, as `display` in R's package arm shows them.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> str(logit.display()).splitlines()[-1].strip()
        'residual deviance = 19.2, null deviance = 43.2 (difference = 24.1)'
        """
        return GlmDisplay(findings(self._model)[0], self._model, checked_digits(digits))

    def residuals(self, type: str = "deviance") -> Any:
        """The signed root of each row's share of the deviance.

        `type="response"` is y - mu, `"pearson"` divides that by its standard deviation but for the
        dispersion, and `"working"` by d mu / d eta. `"partial"` adds each term's share to the last.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> round((logit.residuals() ** 2).sum().item(), 2)
        19.18
        """
        return super().residuals(type)

    resid = residuals

    def predict(  # type: ignore[override]
        self,
        newdata: Any = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        *,
        type: str = "link",
        vcov: Any = None,
        cluster: Any = None,
        lag: int | None = None,
    ) -> Any:
        """x'b for each row; with `type="response"` the mean, and with `"terms"` each term's share.

        The mean's confidence interval is that of x'b, carried through the link. Its standard error
        is by the delta method. The other arguments are those of `Fit.predict`.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.predict({"wt": [3]}, "confidence", type="response").round(2).iloc[0].to_dict()
        {'fit': 0.49, 'lwr': 0.24, 'upr': 0.74}
        """
        check_choice("type", type, ("link", "response", "terms"))
        if interval == "prediction":
            raise LinealError(
                'A glm has no prediction interval. `interval="confidence"` is for the mean, and '
                "`simulate` draws new responses."
            )
        kind = type if type == "terms" else "response"
        plan = Fit.predict(
            self._planning(), newdata, interval, level, se_fit, None, kind, vcov, cluster, lag
        )
        return self._deliver(plan if type == "terms" else on_scale(plan, type))
