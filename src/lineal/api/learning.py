"""A fit's methods that explain and check it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lineal.api.base import FitBase
from lineal.estimators.glm.model import GlmModel

if TYPE_CHECKING:
    from lineal.learn.explanation import Explanation
    from lineal.learn.findings import Checkup


class Learning(FitBase):
    def explain(self, topic: str | None = None) -> Explanation:
        """A derivation with this fit's own numbers; with no topic, a short tour.

        The topics are `design formulas matrices qr solvers standard-errors intervals r-squared
        anova standardized reverse leverage source`. Each of the `.steps` has a `.title` and a
        `.value`, which is computed the way that the step says and then compared with the fit. The
        result prints in a terminal,
        is typeset in a notebook, and has `.to_markdown()` and `.to_html()`.

        A glm's topics are `design link reweighting deviance source`.

        >>> slope = fit.explain("formulas").steps[2]
        >>> slope.title, round(slope.value, 4), slope.digits > 12
        ('The slope', 57.5067, True)
        """
        from lineal.learn.explain import explain

        return explain(self._model, topic)

    def check(self) -> Checkup:
        """What is wrong with the fit, in plain words, and what to try next.

        Each of the `.findings` has a `.kind`, a `.message`, its `.rows` and its `.evidence`. The
        kinds are `nonlinearity heteroscedasticity non-normality outlier influence collinearity
        autocorrelation perfect-fit uncentred-r-squared`. A pattern counts only if it is both
        unlikely by chance and large enough to matter: fewer than 1 sound fit in 10 has a finding.
        A glm has the kinds `separation overdispersion excess-zeros` too.

        A finding's `.cures` are formulas for `update`, best first. Each has been fitted, on a
        sample if the data is large, and removes that finding.

        >>> [finding.kind for finding in fit.check().findings]
        ['nonlinearity', 'heteroscedasticity']
        >>> fit.check().findings[0].cures[0]
        'log(hardness) ~ log(dens)'
        """
        from lineal.learn.check import check
        from lineal.learn.glm.check import check as check_glm

        if isinstance(self._model, GlmModel):
            return check_glm(self._model)
        return check(self._linear("check"))
