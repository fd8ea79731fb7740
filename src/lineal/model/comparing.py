"""A fit's methods for comparing models and choosing terms."""

from __future__ import annotations

from lineal.errors import check_choice
from lineal.inference.anova import anova_frame, sequential
from lineal.model.base import FitBase
from lineal.present.tables import AnovaTable, anova_table


class Comparing(FitBase):
    def anova(self, type: int = 1) -> AnovaTable:
        """The analysis of variance: an F test for each term, after the terms before it.

        >>> fit.anova()["F value"].round(2).iloc[0].item()
        636.98
        """
        model = self._model
        check_choice("type", type, (1,))
        model.require_one_response("An analysis of variance")
        heading = ["Analysis of Variance Table\n", f"Response: {model.design.response_names[0]}"]
        return anova_table(anova_frame(model, sequential(model)), heading)
