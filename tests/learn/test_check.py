"""`check()` finds real faults, names them rightly, and is quiet on sound models."""

import numpy as np
import pytest
from false_alarms import FAULTY, SOUND, kinds_found
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal


def kinds(fit):
    return [finding.kind for finding in fit.check().findings]


def test_janka_is_curved_and_fans_out():
    janka = lineal.dataset("janka")
    fit = lineal.lm("hardness ~ dens", janka)
    curve, spread = fit.check().findings
    assert curve.message == (
        "The relation is curved. Along `dens`, the fit is too low at both ends and too high in "
        "the middle. A squared term would remove 24% of the residual sum of squares (p = 0.0027). "
        "It shows most in rows `0`, `35` and `19`. Try `log(hardness) ~ log(dens)`. Fitted, it "
        "removes this and shows no other fault; allowing for the change of scale, BIC falls by "
        "28.7. Next best: `sqrt(hardness) ~ dens` and `hardness ~ I(dens^2)`."
    )
    bent = lineal.lm("hardness ~ poly(dens, 2)", janka)
    assert curve.evidence["share"] == pytest.approx(1 - bent.deviance() / fit.deviance())
    assert curve.evidence["p_value"] == pytest.approx(bent.summary().coefficients.iloc[2, 3])
    assert (spread.kind, spread.title) == ("heteroscedasticity", "The spread grows")
    assert kinds(lineal.lm("log(hardness) ~ log(dens)", janka)) == []


def test_anscombe():
    data = lineal.dataset("anscombe").set_axis(list("abcdefghijk"))
    fits = [lineal.lm(f"y{k} ~ x{k}", data) for k in (1, 2, 3, 4)]
    assert list(map(kinds, fits)) == [[], ["nonlinearity"], ["outlier"], ["influence"]]
    (outlier,), (decisive,) = fits[2].check().findings, fits[3].check().findings
    assert (outlier.rows, decisive.rows) == (["c"], ["h"])
    assert outlier.evidence["rstudent"] == pytest.approx(fits[2].rstudent()["c"])
    assert decisive.title == "One row decides the line"


def test_an_uncentred_r_squared():
    data = {"y": [3, 4, 8, 7, 12, 11, 17, 15], "g": list("abcabcab")}
    (finding,) = lineal.lm("y ~ 0 + g", data).check().findings
    assert "the R² of 0.8112 is uncentred" in finding.message
    assert "The centred R² is 0.0154." in finding.message


@pytest.mark.parametrize("n", [16, 100])
def test_at_most_one_sound_fit_in_ten_has_a_finding(n):
    runs = [kinds_found(make, n, 20, seed) for seed, make in enumerate(SOUND.values())]
    assert np.mean([bool(found) for run in runs for found in run]) <= 0.1


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_is_found_and_not_mistaken_for_another(name):
    kind, make = FAULTY[name]
    run = kinds_found(make, 500, 6)
    assert sum(kind in found for found in run) >= 5
    assert sum(bool(found - {kind, "outlier"}) for found in run) <= 1


def test_sorted_rows_under_a_curve_are_not_autocorrelation():
    rng, x = np.random.default_rng(2), np.linspace(0.1, 5, 200)
    for curve in (x**2, np.log(x), 1 / x, np.sqrt(x), np.exp(x), np.minimum(x, 2)):
        for noise in (0, 0.01, 0.3):
            y = curve + noise * curve.std() * rng.normal(size=200) / 2
            found = kinds(lineal.lm("y ~ x", {"x": x, "y": y}))
            assert "nonlinearity" in found
            assert "autocorrelation" not in found


def test_an_effect_too_small_to_matter_is_no_finding():
    rng, n = np.random.default_rng(3), 300_000
    x, e = rng.normal(size=n), rng.standard_t(25, n + 1)
    y = x + 0.02 * x**2 + np.exp(0.03 * x) * (e[1:] + 0.03 * e[:-1])
    fit = lineal.lm("y ~ x", {"x": x, "y": y})
    assert max(fit.resettest().p_value, fit.bptest().p_value, fit.dwtest().p_value) < 1e-6
    assert kinds(fit) == []
    y = y.copy()
    y[123_456] = 40
    (finding,) = lineal.lm("y ~ x", {"x": x, "y": y}).check().findings
    assert (finding.kind, finding.rows) == ("outlier", [123_456])


@pytest.mark.parametrize("name", SHELF)
def test_the_shelf_gives_the_same_findings_in_tiny_blocks(name):
    whole = shelf_fit(name).check()
    with lineal.options(block_rows=7, threads=2):
        in_blocks = shelf_fit(name).check()
    assert str(in_blocks) == str(whole)
    assert ("collinearity" in [f.kind for f in whole.findings]) == (
        name in ("aliased", "empty_cell")
    )
    assert max(map(len, str(whole).splitlines())) <= 80


def test_rows_of_weight_zero_are_absent():
    data = trial().rename(index="r{}".format)
    data.loc[data.w0 == 0, "y"] = 1e6
    with_them = lineal.lm("y ~ x + z", data, weights="w0").check()
    assert str(with_them) == str(lineal.lm("y ~ x + z", data[data.w0 > 0], weights="w0").check())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("x", "y"), [(1e160, 1), (1e-160, 1), (1, 1e160), (1, 1e-160)])
def test_findings_do_not_depend_on_units(x, y):
    janka = lineal.dataset("janka") * [x, y]
    assert kinds(lineal.lm("hardness ~ dens", janka)) == ["nonlinearity", "heteroscedasticity"]


def test_a_level_with_one_row_is_no_fault_but_a_lone_number_is():
    data = trial().assign(y=lambda d: d.y2 + 4 * d.u)
    assert kinds(lineal.lm("y ~ x + factor(lone)", data)) == []
    assert [f.rows for f in lineal.lm("y ~ x + g + lone", data).check().findings] == [[6]]


def test_a_missing_intercept():
    rng = np.random.default_rng(4)
    x = rng.normal(size=80)
    (finding,) = lineal.lm("y ~ 0 + x", {"x": x, "y": 5 + x + rng.normal(size=80)}).check().findings
    assert finding.title == "The fit should not be forced through zero"


def test_perfect_and_tiny_fits():
    assert kinds(quiet_lm("I(2 * x) ~ x", trial())) == ["perfect-fit"]
    assert kinds(quiet_lm("y ~ x", trial()[:2])) == ["perfect-fit"]
    assert "With only 1 residual degree of freedom" in str(quiet_lm("y ~ x", trial()[:3]).check())


def test_a_saved_fit_is_checked_as_far_as_it_can_be(tmp_path):
    fit = lineal.lm("y ~ x + twin + z", trial().assign(twin=lambda d: d.x + d.u / 5))
    fit.save(tmp_path / "fit")
    checked = lineal.load(tmp_path / "fit").check()
    (finding,) = checked.findings
    assert finding.evidence == pytest.approx(fit.vif()[["x", "twin"]].to_dict())
    assert "its residuals could not be checked" in str(checked)
