"""Leverage and the leave-one-out measures."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal.inference.abbreviation import abbreviate
from lineal.inference.influence import influence_of

R = expected("robust")


@pytest.mark.parametrize("block_rows", [None, 7])
@pytest.mark.parametrize("name", SHELF)
def test_the_shelf_matches_r(name, block_rows):
    want = R[f"influence {name}"]
    rows = [int(label) for label in want["by_row"]["index"]]
    with lineal.options(block_rows=block_rows, threads=2):
        fit = shelf_fit(name)
        table = pd.DataFrame({m: getattr(fit, m)() for m in want["by_row"]["columns"]})
        measures = fit.influence_measures()
        assert_matches(fit.dfbeta().loc[rows], want["dfbeta"], floor=1e-10)
        if name != "leverage_one":  # where R divides rounding noise by zero
            assert_matches(fit.press(), want["press"])
        np.testing.assert_allclose(fit.dfbetas(), measures.iloc[:, :-4])
    assert len(table) == (len(trial()) if name == "excluded" else want["n"])
    assert table.hatvalues.count() == want["n"]
    assert_matches(table.loc[rows], want["by_row"])
    assert_matches(measures.loc[rows], want["measures"], floor=1e-10)


def test_names_are_abbreviated_as_in_r():
    assert abbreviate(list(R["abbreviations"])) == list(R["abbreviations"].values())


@pytest.mark.parametrize("formula", ["y ~ x + big + g", "y ~ 0 + big + x:g", "y ~ mid * x + g"])
def test_with_many_levels_the_closed_forms_equal_refitting(formula):
    rng, n = np.random.default_rng(1), 700
    data = pd.DataFrame({"x": rng.normal(size=n), "y": rng.normal(size=n)})
    data["w"], data["g"] = rng.uniform(0.5, 2, n), rng.choice(list("abc"), n)
    data["big"], data["mid"] = ([f"L{i % k}" for i in range(n)] for k in (210, 20))
    fit = lineal.lm(formula, data, weights="w")
    q = np.linalg.qr(fit.model_matrix().mul(data.w**0.5, axis=0))[0]
    np.testing.assert_allclose(fit.hatvalues(), (q * q).sum(axis=1), rtol=1e-11)
    dfbeta, dfbetas = fit.dfbeta(), fit.dfbetas()
    for row in (0, 5):  # in the baseline level, and not
        without = lineal.lm(formula, data.drop(row), weights="w")
        change = fit.coef() - without.coef()
        errors = np.sqrt(np.diag(fit.vcov())) * without.sigma() / fit.sigma()
        np.testing.assert_allclose(dfbeta.loc[row], change, atol=1e-11)
        np.testing.assert_allclose(dfbetas.loc[row], change / errors, atol=1e-11)


def test_a_row_alone_in_its_level_has_leverage_exactly_one():
    rng, n = np.random.default_rng(2), 3000
    data = {"x": rng.normal(size=n), "y": rng.normal(size=n), "a": rng.integers(40, size=n)}
    data["b"] = np.append(rng.integers(300, size=n - 3), [-1, 300, 301])
    fit = lineal.lm("y ~ x + factor(a) + factor(b)", data)
    assert np.flatnonzero(fit.hatvalues() == 1).tolist() == [n - 3, n - 2, n - 1]
    assert fit.rstudent().isna().sum() == 3
    assert np.isnan(fit.press())


@pytest.mark.parametrize(("shift", "scale"), [(1.7e9, 1), (0, 1e160), (0, 1e-160)])
def test_the_measures_ignore_origin_and_units(shift, scale):
    data = trial().assign(x=lambda d: d.x.round())
    plain = lineal.lm("y ~ x + g", data).influence_measures()
    moved = lineal.lm("y ~ x + g", data.assign(x=(data.x + shift) * scale, y=data.y * scale))
    np.testing.assert_allclose(moved.influence_measures().iloc[:, 1:], plain.iloc[:, 1:], 1e-9)


def test_rounding_noise_is_not_standardized():
    fit = quiet_lm("I(0.1 * x + 0.3) ~ x", trial())
    assert fit.rstandard().isna().all()
    assert fit.cooks_distance().isna().all()
    assert fit.press() == 0
    assert fit.hatvalues().sum() == pytest.approx(2)


def test_one_row_off_a_perfect_line_stands_out():
    fit = lineal.lm("y ~ x", {"x": [1, 2, 3, 4, 5, 6], "y": [2, 4, 6, 9, 10, 12]})
    assert 1e6 < fit.rstudent()[3] < np.inf


def test_with_one_residual_degree_of_freedom_no_row_can_be_spared():
    fit = lineal.lm("y ~ x", {"x": [1, 2, 3], "y": [3, 4, 8]})
    assert fit.rstudent().isna().all()
    np.testing.assert_allclose(fit.cooks_distance(), [2.5, 0.25, 2.5])


def test_several_responses_share_their_leverages_and_nothing_else():
    fit = lineal.lm("cbind(y, y2) ~ x", trial())
    np.testing.assert_allclose(fit.hatvalues(), shelf_fit("simple").hatvalues())
    with pytest.raises(lineal.LinealError, match=r"`rstudent\(\)` needs a fit with one response"):
        fit.rstudent()


def test_the_measure_can_be_sent_to_a_worker():
    model = shelf_fit("factors")._model
    measure = pickle.loads(pickle.dumps(influence_of(model)))
    assert model.fold(lambda b: measure(b).leverage.sum(), np.add) == pytest.approx(model.rank)
