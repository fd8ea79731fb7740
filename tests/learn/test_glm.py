"""`check` finds a glm's faults and cures them, and `explain` arrives at the fit's own numbers."""

import re

import numpy as np
import pandas as pd
import pytest
from false_alarms import SOUND_GLMS, glm_kinds
from shelf import trial

import lineal
from lineal.learn.checking import trials

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*depends on")
CARS = lineal.dataset("mtcars")


def simulated(n=600):
    rng = np.random.default_rng(5)
    x, z = rng.normal(size=n), rng.lognormal(size=n)
    counts = rng.poisson(np.exp(1.5 + 0.3 * x))
    columns = {
        "logged": rng.random(n) < 1 / (1 + np.exp(-1.5 * np.log(z) - x)),
        "inflated": counts * (rng.random(n) > 0.3),
        "wild": np.where(np.arange(n) == 7, 60, counts),
    }
    return pd.DataFrame({"x": x, "z": z, "counts": counts} | columns)


def found(fit):
    return {finding.kind: finding for finding in fit.check().findings}


@pytest.mark.parametrize("most", [500, 20_000])
def test_a_curve_gets_a_cure_that_works(most, monkeypatch):
    monkeypatch.setattr(trials, "TRIAL_ROWS", most)
    fit = lineal.glm("logged ~ x + z", simulated(), "binomial")
    curve = found(fit)["nonlinearity"]
    assert curve.cures[0] == "logged ~ x + log(z)"
    assert ("on a sample" in curve.message) == (most == 500)
    assert not found(fit.update(curve.cures[0]))


def test_overdispersion_says_what_other_families_change():
    fit = lineal.glm("Days ~ Eth + Age", lineal.dataset("quine"), "poisson")
    [finding] = fit.check().findings
    quasi, wider = (
        fit.update(family="quasipoisson"),
        lineal.glm_nb(fit.formula(), lineal.dataset("quine")),
    )
    assert finding.evidence["ratio"] == pytest.approx(quasi.summary().dispersion)
    assert f"to {wider.aic():.0f}" in finding.message
    assert not found(quasi)


def test_zeros_are_counted():
    data = simulated()
    fit = lineal.glm("inflated ~ x", data, "poisson")
    zeros = found(fit)["excess-zeros"].evidence
    assert zeros["observed"] == (data.inflated == 0).sum()
    assert zeros["expected"] == pytest.approx(np.exp(-fit.fitted()).sum())


def test_one_wild_row_is_not_called_overdispersion():
    [finding] = lineal.glm("wild ~ x", simulated(), "poisson").check().findings
    assert (finding.kind, finding.rows) == ("outlier", [7])


def test_a_far_row_is_influential():
    data = simulated(100)
    data.loc[3, ["x", "counts"]] = 7, 2
    assert found(lineal.glm("counts ~ x", data, "poisson"))["influence"].rows[0] == 3


def test_separation_is_named_and_shown():
    with pytest.warns(lineal.LinealWarning):
        fit = lineal.glm("vs ~ wt + factor(cyl)", CARS, "binomial")
    assert found(fit)["separation"].cures == ["vs ~ wt"]
    assert fit.explain("reweighting").steps[-1].title == "It never settles"


def test_a_gaussian_glm_is_checked_as_the_linear_fit_is():
    assert str(lineal.glm("mpg ~ wt", CARS).check()) == str(lineal.lm("mpg ~ wt", CARS).check())


def test_sound_fits_seldom_have_a_finding():
    rng = np.random.default_rng(1)
    kinds = [glm_kinds(name, n, rng) for name in SOUND_GLMS for n in (40, 100, 400) * 8]
    assert np.mean([bool(each) for each in kinds]) < 0.1


@pytest.mark.parametrize(
    ("formula", "data"), [("am ~ wt", CARS), ("count ~ spray", lineal.dataset("InsectSprays"))]
)
def test_the_call_that_a_linear_check_suggests_works(formula, data):
    text = " ".join(str(lineal.lm(formula, data).check()).split())
    [call] = re.findall(r"`(lineal\.glm\(.*?\))`", text)
    assert eval(call).summary().family in ("binomial", "poisson")


@pytest.mark.parametrize(
    ("formula", "family", "options"),
    [
        ("I(y2 > median(y2)) ~ x + gappy", "binomial", {"link": "probit"}),
        ("cbind(k, 3) ~ z + h", "quasibinomial", {}),
        ("k ~ x * g + I(2 * x) + offset(log(w))", "poisson", {}),
        ("y ~ 0 + x + g", "Gamma", {"weights": "w", "link": "log"}),
    ],
)
def test_each_derivation_agrees_with_the_fit(formula, family, options):
    fit = lineal.glm(formula, trial(), family, **options)
    pages = [fit.explain(topic) for topic in fit.explain().steps[-1].value]
    digits = [step.digits for page in pages for step in page.steps if step.digits is not None]
    assert len(digits) == 4
    assert min(digits) >= 9
    assert all("<h2" in page.to_html() for page in pages)


def test_a_reweighting_step_is_the_weighted_lm_that_it_says():
    fit = lineal.glm("carb ~ wt", CARS, "poisson")
    mu = CARS.carb + 0.1
    first = lineal.lm("z ~ wt", CARS.assign(z=np.log(mu) - 0.1 / mu, w=mu), weights="w")
    pd.testing.assert_series_equal(fit.explain("reweighting").steps[1].value, first.coef())


def test_coefficients_are_read_as_ratios():
    fit = lineal.glm("am ~ wt", CARS, "binomial")
    assert "multiplies the odds by 0.0179" in " ".join(str(fit.explain()).split())
    assert "odds" not in str(fit.update(link="probit").explain("design"))
    with pytest.raises(lineal.LinealError, match="for a glm. The topics are design, link"):
        fit.explain("qr")
