"""A glm's plots are R's, and show nothing that belongs to least squares."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matching import as_floats, expected
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from shelf import trial

import lineal
from lineal.plots.points import survey
from lineal.plots.points.binned_residuals import binned
from lineal.plots.points.diagnostic_points import diagnostics
from lineal.plots.points.fitted_curves import effects
from lineal.plots.points.partial_points import added_variables

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error")
R, CARS = expected("plots"), lineal.dataset("mtcars")
FITS = {
    "logit": lineal.glm("I(y2 > median(y2)) ~ x + z", trial(), "binomial"),
    "poisson": lineal.glm("k ~ x + g + offset(log(w))", trial(), "poisson"),
    "gamma": lineal.glm("y ~ x + z", trial(), "Gamma", weights="w"),
}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("name", FITS)
def test_the_diagnostics_are_rs(name):
    found = diagnostics(FITS[name]._model, range(1, 7), 3)
    for which, cloud in found.clouds.items():
        drawn = R[f"{name} {which}"]
        assert_allclose(cloud.x, as_floats(drawn["x"]), 1e-5, 1e-7, err_msg=str(which))
        assert_allclose(cloud.y, as_floats(drawn["y"]), 1e-5, 1e-7, err_msg=str(which))
        if "smooth" in drawn:
            assert_allclose(found.smooths[which].y, as_floats(drawn["smooth"]), 1e-5, 1e-7)
    assert_allclose(found.quartile_line, R[f"{name} 2"]["line"], 1e-5, 1e-7)


@pytest.mark.parametrize(("response", "family"), [("am", "binomial"), ("mpg", "Gamma")])
def test_the_curve_and_its_band_are_predictions_of_the_mean(response, family):
    fit = lineal.glm(f"{response} ~ wt", CARS, family)
    [panel] = effects(fit._model, None, 0.9).panels
    [trace] = panel.traces
    wanted = fit.predict({"wt": trace.x}, "confidence", 0.9, type="response")
    assert_allclose([trace.fit, *trace.confidence], wanted.T)
    assert_allclose(panel.cloud.y, CARS[response])
    assert trace.prediction is None
    assert "R²" not in str([text.get_text() for text in fit.plot_fit().axes[0].texts])


def test_counts_are_scaled_with_their_means_and_outcomes_stay():
    fit, data = FITS["poisson"], trial()
    [panel] = effects(fit._model, "x", 0.95).panels
    held = fit.predict(data.assign(w=1), type="response")
    assert_allclose(panel.cloud.y, data.k * held / fit.fitted())
    assert set(effects(FITS["logit"]._model, "x", 0.95).panels[0].cloud.y) == {0, 1}


def test_bins_hold_the_mean_residuals_and_their_errors():
    fit = FITS["logit"]
    p, residuals = fit.fitted(), fit.residuals("response")
    groups = (p.rank() - 1) // (len(p) // 2)
    [panel], _ = binned(fit._model, None, 2)
    groups = groups.clip(upper=1)
    assert_allclose(panel.residuals, residuals.groupby(groups).mean())
    variances = (p * (1 - p)).groupby(groups)
    assert_allclose(panel.margins, 2 * np.sqrt(variances.sum()) / variances.size())


def test_ratios_are_exponentiated_and_added_variables_have_the_slope():
    fit = FITS["logit"]
    ax = fit.plot_coef("z", exponentiate=True).axes[0]
    assert (ax.get_xlabel(), ax.get_xscale()) == ("Odds ratio", "log")
    assert_allclose(ax.lines[-1].get_xdata(), np.exp(fit.coef()["z"]))
    [panel], _ = added_variables(fit._model, "z", 0)
    points = pd.DataFrame({"x": panel.cloud.x, "y": panel.cloud.y, "p": fit.fitted()})
    slope = lineal.lm("y ~ 0 + x", points, weights="p * (1 - p)").coef()["x"]
    assert slope == pytest.approx(fit.coef()["z"])


def test_what_has_no_meaning_names_its_counterpart():
    for draw, instead in ((FITS["logit"].abline, "plot_fit"), (FITS["logit"].qq_plot, "which=2")):
        with pytest.raises(lineal.LinealError, match=instead):
            draw()
    with pytest.raises(lineal.LinealError, match="not a ratio"):
        FITS["gamma"].plot_coef(exponentiate=True)


@pytest.mark.parametrize("most", [10, 10_000])
def test_separated_rows_show_in_the_fit_and_not_among_the_residuals(most, monkeypatch):
    monkeypatch.setattr(survey, "MOST_POINTS", most)
    with pytest.warns(lineal.LinealWarning, match="Separation"):
        model = lineal.glm("vs ~ wt + factor(cyl)", CARS, "binomial")._model
    found = diagnostics(model, 1, 3)
    assert (found.clouds[1].count, found.separated, found.exact_count) == (18, 14, 0)
    [panel] = effects(model, None, 0.95).panels
    assert panel.cloud.count == 32
    assert not panel.traces[2].fit.any()
