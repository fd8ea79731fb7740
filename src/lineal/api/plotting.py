"""A fit's methods that draw it. matplotlib is imported when the first of them is called."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineal.api.base import FitBase
from lineal.errors import LinealError, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

Names = str | Sequence[str] | None

_OTHER_FORMATS = (".pdf", ".doc", ".docx", ".xlsx", ".md", ".tex", ".txt", ".png", ".ipynb")


class Plotting(FitBase):
    def plot(
        self, which: int | Sequence[int] = (1, 2, 3, 5), *, id_n: int = 3, ax: Any = None
    ) -> Figure:
        """R's diagnostic plots, with a lowess line and the `id_n` most extreme rows labelled.

        1. Residuals against fitted values     4. Cook's distance by row
        2. Normal Q-Q                          5. Residuals against leverage
        3. Scale-location                      6. Cook's distance against leverage

        For a glm, as in R, they show Pearson residuals and the linear predictor, and the Q-Q plot
        is a half-normal one of the deviance residuals.

        `ax` holds axes for each plot. See Cook and Weisberg, Residuals and Influence in
        Regression (1982).

        >>> [ax.get_title() for ax in fit.plot(which=(1, 2)).axes]
        ['Residuals vs Fitted', 'Q-Q Residuals']
        """
        from lineal.plots.diagnostics import plot_diagnostics
        from lineal.plots.points.diagnostic_points import diagnostics

        found = diagnostics(self._model, which, id_n)
        return plot_diagnostics(found, self._model.design.terms.text, ax)

    def plot_fit(self, terms: Names = None, *, level: float = 0.95, ax: Any = None) -> Figure:
        """The data and the fitted line or curve, with confidence and prediction bands.

        A factor gets a colour for each level. With more predictors, each one (or each of `terms`)
        gets a panel in which the others are held at their mean or commonest level, and a point is
        the curve plus the row's residual: Breheny and Burchett's conditional plot (2017).
        A glm is drawn on the response's scale, with a confidence band alone.

        >>> fit.plot_fit().axes[0].get_title()
        'hardness = −1160 + 57.51 dens'
        """
        from lineal.plots.fitted import plot_effects
        from lineal.plots.points.fitted_curves import effects

        return plot_effects(self._model, effects(self._model, terms, level), ax)

    def abline(self, ax: Any = None, **style: Any) -> Line2D:
        """Add the line y = a + b x to `ax`, or to the current axes. `style` is as for any line.

        >>> ax = janka.plot.scatter("dens", "hardness")
        >>> round(fit.abline(ax, color="red").get_slope(), 2)
        57.51
        """
        from lineal.plots.coefficients import plot_line
        from lineal.plots.points.coefficient_intervals import straight_line

        return plot_line(straight_line(self._model), ax, style)

    def plot_coef(
        self,
        terms: Names = None,
        *,
        level: float = 0.95,
        intercept: bool = False,
        exponentiate: bool = False,
        vcov: Any = None,
        cluster: Any = None,
        ax: Any = None,
    ) -> Figure:
        """Each coefficient, or each of `terms`, with its intervals b ± t·se at 50% and at `level`.

        `vcov` and `cluster` choose robust errors, as in `confint`. `exponentiate` draws a glm's
        odds ratios or rate ratios, on a log axis. A term such as `i(period, treated, ref = -1)` is
        drawn alone, as an event study: by period, with the reference at zero.

        >>> [label.get_text() for label in fit.plot_coef(intercept=True).axes[0].get_yticklabels()]
        ['(Intercept)', 'dens']
        """
        from lineal.inference.covariance.choice import choose_covariance
        from lineal.plots.coefficients import plot_coefficients
        from lineal.plots.points.coefficient_intervals import intervals

        covariance = choose_covariance(self._model, vcov, cluster)
        found = intervals(covariance, level, terms, intercept, exponentiate)
        return plot_coefficients(found, self._model.design.terms.text, ax)

    def av_plots(self, terms: Names = None, *, id_n: int = 3, ax: Any = None) -> Figure:
        """Added-variable plots: y against each column, once both are regressed on all the others.

        The slope is the column's coefficient (Frisch and Waugh 1933). The `id_n` rows that pull
        hardest on it are labelled.

        >>> fit.av_plots().axes[0].get_xlabel()
        'dens | others'
        """
        from lineal.plots.partial import plot_added_variables
        from lineal.plots.points.partial_points import added_variables

        return plot_added_variables(self._model, *added_variables(self._model, terms, id_n), ax)

    def cr_plots(self, terms: Names = None, *, id_n: int = 3, ax: Any = None) -> Figure:
        """Component-plus-residual plots: b x + e against x, for each term in no interaction.

        A smooth that leaves the fitted line shows the shape that the term should have
        (Larsen and McCleary 1972). The `id_n` largest residuals are labelled.

        >>> fit.cr_plots().axes[0].get_ylabel()
        'Component + residual'
        """
        from lineal.plots.partial import plot_components
        from lineal.plots.points.partial_points import components

        return plot_components(self._model, *components(self._model, terms, id_n), ax)

    def residual_plots(self, terms: Names = None, *, id_n: int = 3, ax: Any = None) -> Figure:
        """Pearson residuals against each term of one variable, and against the fitted values.

        A parabola through each panel shows a curve that the model lacks. With `terms`, only those
        are drawn. The `id_n` largest residuals are labelled.

        >>> [ax.get_xlabel() for ax in fit.residual_plots().axes]
        ['dens', 'Fitted values']
        """
        from lineal.plots.points.residual_points import residuals_by_term
        from lineal.plots.residuals import plot_residuals

        found = residuals_by_term(self._model, terms, id_n)
        return plot_residuals(*found, self._model.design.terms.text, ax)

    def plot_binned(
        self, terms: Names = None, *, bins: int | None = None, ax: Any = None
    ) -> Figure:
        """Mean residuals in `bins` of about equal size, along the fitted values or each of `terms`.

        Single residuals of 0s and 1s show nothing. If the model is right, about 19 of 20 means lie
        within two standard errors of zero (Gelman and Hill 2007). By default there are √n bins,
        and at most 100.

        >>> logit = lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial")
        >>> logit.plot_binned().axes[0].get_xlabel()
        'Fitted probability'
        """
        from lineal.plots.points.binned_residuals import binned
        from lineal.plots.residuals import plot_binned

        return plot_binned(*binned(self._model, terms, bins), self._model.design.terms.text, ax)

    def influence_plot(self, *, id_n: int = 2, ax: Any = None) -> Figure:
        """Studentized residuals against leverage, in circles whose area is Cook's distance.

        The `id_n` most extreme rows by each of the three are labelled.

        >>> fit.influence_plot().axes[0].get_xlabel()
        'Leverage'
        """
        from lineal.plots.points.residual_points import bubbles
        from lineal.plots.residuals import plot_influence

        return plot_influence(bubbles(self._model, id_n), self._model.design.terms.text, ax)

    def qq_plot(self, *, level: float = 0.95, id_n: int = 2, ax: Any = None) -> Figure:
        """Studentized residuals against the quantiles of t(n − p − 1), with an envelope.

        If the errors are normal, each point lies inside it with about the chance `level`; so
        among many points a few will not. The `id_n` largest residuals are labelled.

        >>> fit.qq_plot().axes[0].get_xlabel()
        'Quantiles of t(33)'
        """
        from lineal.plots.points.residual_points import quantiles
        from lineal.plots.residuals import plot_quantiles

        found = quantiles(self._model, level, id_n)
        return plot_quantiles(found, self._model.design.terms.text, ax)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the fit as one HTML page that works offline, and return the file's path.

        It has the model in a sentence, the coefficients, the plots, what `check()` finds, the
        analysis of variance, and the explanations. Pointing at a row marks it in every plot, so
        the page holds those rows' values.

        >>> fit.report("janka.html").name
        'janka.html'
        """
        from lineal.api.reporting import report_contents
        from lineal.files.atomic import written_whole
        from lineal.present.report.page import render

        self._model.require_one_response("A report")
        if isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in _OTHER_FORMATS:
            raise LinealError(
                f"A report is a web page, so {quoted(path)} would not open. "
                "End the name in `.html`; for a PDF, print the page from a browser."
            )
        data_files = () if self._model.rows is None else self._model.source.paths or ()
        with written_whole(path, data_files) as draft:
            draft.write_text(render(report_contents(self)), encoding="utf-8")
        return Path(path).expanduser()
