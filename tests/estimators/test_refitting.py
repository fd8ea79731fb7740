"""`update` and `standardize`."""

import numpy as np
import pandas as pd
import pytest
from matching import assert_matches, expected
from shelf import SHELF, shelf_fit, trial

import lineal
from lineal import LinealError, LinealWarning

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

DATA = trial()


def assert_same(fit, other):
    pd.testing.assert_series_equal(fit.coef(), other.coef())


def test_update_keeps_what_is_not_changed():
    kept = {"weights": DATA.w.to_numpy(), "subset": "k != 2", "env": {"f": np.tanh}}
    fit = lineal.lm("y ~ f(u) + g", DATA, contrasts={"g": "sum"}, **kept)
    assert_same(
        fit.update("log(.) ~ . - g + f(x)"), lineal.lm("log(y) ~ f(u) + f(x)", DATA, **kept)
    )
    assert_same(
        fit.update(weights=None, contrasts=None),
        lineal.lm("y ~ f(u) + g", DATA, subset="k != 2", env={"f": np.tanh}),
    )


def test_update_learns_afresh_from_other_data():
    fit = lineal.lm("y ~ poly(x, 2)", DATA)
    assert_same(fit.update(data=DATA[:30]), lineal.lm("y ~ poly(x, 2)", DATA[:30]))


def test_a_fit_without_data_sees_the_callers_variables():
    def make():
        x, y = DATA.x, DATA.y  # noqa: F841
        return lineal.lm("y ~ x")

    z, w, log = DATA.z, DATA.w, print  # noqa: F841
    assert_same(make().update("~ . + log(z)"), lineal.lm("y ~ x + log(z)", DATA))
    assert_same(make().update(weights="1/w"), lineal.lm("y ~ x", DATA, weights="1/w"))
    assert_same(make().step("~ . + z"), lineal.lm("y ~ x + z", DATA))
    with pytest.raises(LinealError, match="no column `z`"):
        lineal.lm("y ~ x", DATA[["x", "y"]]).update("~ . + z")


def test_mistakes_in_update():
    fit = shelf_fit("simple")
    with pytest.raises(LinealError, match="no argument `wieghts`. Did you mean `weights`"):
        fit.update(wieghts="w")
    with pytest.raises(LinealError, match="For other data, write `data=`"):
        fit.update(DATA)
    with pytest.warns(LinealWarning, match=r"write `I\(z\^2\)`"):
        fit.update("~ . + z^2")


def test_standardize_agrees_with_r():
    fit = lineal.lm("y ~ x * g + log(z)", DATA)
    assert_matches(fit.standardize().coef(), expected("comparing")["standardized"])


@pytest.mark.parametrize("options", [{}, {"block_rows": 7, "threads": 2}])
@pytest.mark.parametrize("formula", ["y ~ gappy", "y ~ 0 + gappy"])
def test_the_slope_is_the_weighted_correlation(formula, options):
    used = DATA.dropna().query("k != 2")
    covariance = np.cov(used.gappy, used.y, aweights=used.w0)
    with lineal.options(**options):
        slope = (
            lineal.lm(formula, DATA, weights="w0", subset="k != 2").standardize().coef().iloc[-1]
        )
    assert slope == pytest.approx(covariance[0, 1] / np.sqrt(covariance.diagonal().prod()), 1e-12)


@pytest.mark.parametrize("name", [name for name in SHELF if name != "no_intercept"])
def test_standardize_only_changes_units(name, tmp_path):
    fit = shelf_fit(name)
    scaled = fit.standardize()
    ratio = fit.sigma() / scaled.sigma()
    np.testing.assert_allclose(scaled.residuals() * ratio, fit.residuals(), atol=1e-11)
    scaled.save(tmp_path / "fit.json")
    rows = scaled.fitted().dropna()[:5]
    predicted = lineal.load(tmp_path / "fit.json").predict(DATA.loc[rows.index])
    np.testing.assert_allclose(predicted, rows, atol=1e-12)


def test_rescaling_the_sums_is_the_same_as_fitting_again():
    data = DATA.assign(t=DATA.year + 1.7e9, tiny=DATA.u * 1e-160)
    with lineal.options(block_rows=7):
        scaled = lineal.lm("y ~ t + g + tiny + poly(x, 2)", data, weights="w").standardize()
        again = scaled.update()
        np.testing.assert_allclose(scaled.vcov(), again.vcov(), rtol=1e-9)
        np.testing.assert_allclose(scaled.residuals(), again.residuals(), atol=1e-12)


def test_standardize_leaves_the_formulas_own_scale_alone():
    fit = lineal.lm("y ~ x + I(scale(x)^3) + gappy - gappy", DATA, weights="w")
    assert fit.standardize().summary().r_squared == pytest.approx(fit.summary().r_squared, 1e-12)


def test_what_cannot_be_standardized():
    with pytest.raises(LinealError, match="`c` never varies"):
        lineal.lm("y ~ x + c", DATA.assign(c=0.1)).standardize()
    with pytest.raises(LinealError, match="`X` is a matrix"):
        lineal.lm_fit(DATA[["x", "z"]], DATA.y).standardize()


def test_later_calls_see_the_callers_variables():
    data = trial()
    y, x, u, firm = data.y, data.x, data.u, data.firm  # noqa: F841
    fit, same = lineal.lm("y ~ x"), lineal.lm("y ~ x", data)
    for call in (
        lambda f, u=u: f.update(". ~ . + u").coef(),
        lambda f, u=u: f.add1("~ . + u"),
        lambda f, u=u: f.step("~ . + u", k=0).coef(),
        lambda f, firm=firm: f.vcov(cluster="firm"),
        lambda f, firm=firm: f.summary(cluster="firm").coefficients,
    ):
        np.testing.assert_allclose(call(fit), call(same))
    with pytest.raises(LinealError, match="no column `data_firm`"):
        fit.vcov(cluster="data_firm")


def test_update_does_not_carry_arrays_to_other_data():
    data = trial()
    fit = lineal.lm("y ~ x", data, weights=data.w.to_numpy())
    with pytest.raises(LinealError, match="`weights` was an array, which belongs to the old rows"):
        fit.update(data=data[::-1])
    np.testing.assert_allclose(fit.update(data=data[::-1], weights="w").coef(), fit.coef())


def test_removing_what_is_not_there_warns():
    fit = lineal.lm("y ~ x + cell", DATA)
    with pytest.warns(LinealWarning, match="no `cel` to remove. Did you mean `cell`"):
        assert_same(fit.update(". ~ . - cel"), fit)
    with pytest.raises(LinealError, match="is a formula, such as"):
        fit.update("+ z")


@pytest.mark.parametrize("seed", range(8))
def test_an_empty_cell_made_from_contrasts_takes_no_degree_of_freedom(seed):
    rng = np.random.default_rng(seed)
    o, a = rng.integers(4, size=60), rng.choice(list("pqr"), 60)
    a[(o > 0) & (a == "q")] = "p"
    data = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("yxw"))
    data = data.assign(o=pd.Categorical(o, ordered=True), a=a)
    fit = lineal.lm("y ~ o + x + o:a + x:a", data)
    table, larger = fit.add1("~ . + w"), lineal.lm("y ~ o + x + o:a + x:a + w", data)
    want = [each.drop1().AIC["<none>"] for each in (fit, larger)]
    np.testing.assert_allclose(table.AIC, want, rtol=1e-9)
