"""A route to a fit does not change its answer, and rounding is never shown as evidence."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lineal
from lineal import lm
from lineal.design import design

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")


def noise(n, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "y"])


def panel(seed):
    """Columns that are constant within the levels of `k`, or nearly so by any margin."""
    rng = np.random.default_rng(seed)
    levels = int(rng.integers(12, 40))
    n = levels * int(rng.integers(3, 9))
    k = np.arange(n) % levels

    def by_level(jitter):
        return rng.normal(size=levels)[k] + jitter * rng.normal(size=n)

    data = noise(n, seed).assign(
        k=k,
        w=rng.uniform(0.1, 3, n) * (k != rng.integers(-levels, 3)),
        t=1.7e9 + (1e7 * by_level(rng.choice([0, 1e-7, 1e-5]))).round(),
        near=by_level(10 ** rng.uniform(-11, -5)),
        flag=rng.integers(0, 2, levels)[k],
        region=rng.integers(0, 4, levels)[k],
        vast=1e12 * by_level(0),
    )
    data["twice"] = 2 * data.x
    pool = ["x", "twice", "t", "near", "flag", "vast", "factor(region)"]
    terms = [*rng.choice(pool, rng.integers(1, 5), replace=False), "factor(k)"]
    rng.shuffle(terms)
    formula = f"y ~ {'0 + ' * (seed % 4 == 0)}{' + '.join(terms)}"
    return formula, data, "w" if seed % 3 == 0 else None


def check_absorbed_as_dense(seed, monkeypatch):
    formula, data, weights = panel(seed)
    monkeypatch.setattr(design, "ABSORB_FROM", 200)
    dense = lm(formula, data, weights=weights)
    monkeypatch.setattr(design, "ABSORB_FROM", 10)
    absorbed = lm(formula, data, weights=weights)
    assert absorbed._model.gram.large is not None
    assert absorbed.coef().isna().equals(dense.coef().isna())
    ours, theirs = absorbed.tidy(), dense.tidy()
    assert_allclose(ours.std_error, theirs.std_error, rtol=1e-6)
    assert_allclose(ours.statistic, theirs.statistic, atol=1e-6)
    assert_allclose(absorbed.deviance(), dense.deviance(), rtol=1e-10)
    assert_allclose(absorbed.summary().r_squared, dense.summary().r_squared, rtol=1e-10)
    assert_allclose(absorbed.hatvalues(), dense.hatvalues(), atol=1e-5)


@pytest.mark.parametrize("seed", range(40))
def test_an_absorbed_factor_has_the_dense_rank(seed, monkeypatch):
    check_absorbed_as_dense(seed, monkeypatch)


def test_timestamps_beside_a_large_factor_give_the_within_slope():
    rng = np.random.default_rng(0)
    k, seconds = np.arange(3000) % 250, rng.uniform(0, 300, 3000).round()
    data = pd.DataFrame({"k": k, "t": 1.7e9 + rng.uniform(0, 3e7, 250).round()[k] + seconds})
    data["y"] = rng.normal(size=250)[k] + 0.02 * seconds + rng.normal(size=3000)
    within = seconds - pd.Series(seconds).groupby(k).transform("mean")
    assert_allclose(lm("y ~ t + factor(k)", data).coef()["t"], within @ data.y / (within @ within))


@pytest.mark.parametrize("jitter", [0, 1e-12, 1e-9, 3e-8, 1e-6])
@pytest.mark.parametrize("formula", ["y ~ near + x + factor(k)", "y ~ factor(k) + near + x"])
def test_untouched_data_is_not_said_to_have_changed(formula, jitter):
    data = noise(21_000).assign(k=np.arange(21_000) % 300)
    data["near"] = np.random.default_rng(1).uniform(1, 9, 300)[data.k] + jitter * data.z
    fit = lm(formula, data)
    assert_allclose((fit.residuals() ** 2).sum(), fit.deviance(), rtol=1e-7)


def test_nested_factors_take_one_pass():
    data = noise(24_000).assign(town=np.arange(24_000) % 400, region=np.arange(24_000) % 8)
    fit = lm("y ~ factor(region) + x + factor(town)", data)
    assert len(fit._model.steps) == 1
    assert list(fit.coef().index[fit.coef().isna()]) == [
        f"factor(town){k}" for k in range(393, 400)
    ]
    assert_allclose(fit.coef()["x"], lm("y ~ x + factor(town)", data).coef()["x"])


def test_a_block_with_each_level_once_is_no_id():
    data = noise(600_000).assign(firm=np.arange(600_000) % 300_000)
    first, second = data[:300_000], data[300_000:]
    dx, dy = second.x.to_numpy() - first.x, second.y.to_numpy() - first.y
    assert_allclose(lm("y ~ x + factor(firm)", data).coef()["x"], dx @ dy / (dx @ dx))


def test_levels_of_incomplete_rows_count_towards_no_limit():
    ids = np.where(np.arange(12_000) < 200, np.arange(12_000) % 5, np.arange(12_000))
    data = noise(12_000).assign(k=ids)
    data.loc[200:, "y"] = np.nan
    for formula in ("y ~ x + factor(k)", "y ~ x * factor(k)"):
        assert_allclose(lm(formula, data).coef(), lm(formula, data[:200]).coef())


@pytest.mark.parametrize(
    ("formula", "saved"),
    [("y ~ t + x", False), ("y ~ t + x", True), ("y ~ t + I(t^2)", False), ("y ~ t * x", True)],
)
@pytest.mark.parametrize("old_span", [0, 30])
def test_add_decides_rank_on_all_the_rows(formula, old_span, saved, tmp_path):
    data = noise(200)
    data["t"] = 1.7e9 + np.append(old_span * data.z[:100], 1e5 * data.z[100:]).round()
    data["u"] = data.t + np.append(np.zeros(100), np.arange(100) % 2)
    fit, whole = (lm(f"{formula} + u", rows) for rows in (data[:100], data))
    if saved:
        fit.save(tmp_path / "fit.json")
        fit = lineal.load(tmp_path / "fit.json")
    assert_allclose(fit.add(data[100:]).coef(), whole.coef(), rtol=1e-7)


def test_added_rows_keep_their_labels_in_any_order(tmp_path):
    data = noise(200).set_axis([f"r{i}" for i in range(200)])
    data.loc["r197", ["x", "y"]] = 8, -60
    added, whole = lm("y ~ x", data[:70]).add(data[70:140]).add(data[140:]), lm("y ~ x", data)
    assert str(added.check()) == str(whole.check())
    assert str(added.explain("leverage")) == str(whole.explain("leverage"))


def test_lm_fit_predicts_from_its_own_matrix_after_its_terms_change():
    data = noise(50)
    x = np.column_stack([np.ones(50), data.x, data.z])
    fit = lineal.lm_fit(x, data.y.to_numpy())
    for changed in (fit.step(k=50), fit.update(". ~ . - 1"), fit.update(". ~ . + I(X^2)")):
        assert_allclose(changed.predict(x), changed.fitted())


@pytest.mark.parametrize("cluster", ["a", ["a", "cell"]])
@pytest.mark.parametrize("shift", [0, 1e6])
def test_clustered_errors_that_are_only_rounding_are_nan(cluster, shift):
    data = noise(24).assign(a=[0] * 12 + [1] * 12, b=[0, 1] * 12)
    fit = lm("y ~ a * b", data.assign(y=data.y + shift, cell=2 * data.a + data.b))
    with pytest.warns(lineal.LinealWarning, match="zero but for rounding"):
        table = fit.tidy(cluster=cluster)
    assert table[["std_error", "statistic", "p_value"]].isna().all(axis=None)
    assert fit.confint(cluster=cluster).isna().all(axis=None)
    assert fit.predict(data, "confidence", cluster=cluster).lwr.isna().all()
    assert fit.tidy(vcov=fit.vcov(cluster=cluster)).p_value.isna().all()
    assert np.isnan(fit.summary(cluster=cluster).fstatistic.iloc[0])
    with pytest.raises(lineal.LinealError, match="zero but for rounding"):
        fit.linear_hypothesis("a:b = 0", cluster=cluster)


@pytest.mark.parametrize("levels", [5, 40, 250])
def test_only_the_errors_that_are_rounding_are_nan(levels):
    data = noise(4 * levels + 1).assign(k=np.arange(4 * levels + 1) // 4)
    table = lm("y ~ 0 + factor(k)", data).tidy(vcov="HC1")
    assert table.std_error.isna().tolist() == [False] * levels + [True]
    assert lm("y ~ factor(k)", data).tidy(cluster="k").std_error.isna().all()
    assert np.isfinite(lm("y ~ x + factor(k)", data).tidy(cluster="k").std_error.iloc[1])


def test_means_whose_clustered_errors_are_only_rounding():
    means = lm("y ~ g", noise(30).assign(g=list("abc") * 10)).emmeans("g", cluster="g")
    for table in (means, means.pairs(), means.contrast({"a - b": [1, -1, 0]})):
        assert table["se"].isna().all()


def test_a_level_keeps_a_clustered_error_that_is_small_by_chance():
    data = noise(1000).assign(k=np.arange(1000) // 4)
    data.loc[4:7, "x"] = data.x[:4].to_numpy() + 1e-8
    errors = lm("y ~ x + factor(k)", data).tidy(cluster="k").std_error
    assert_allclose(errors.iloc[2], 1e-8 * errors.iloc[1], rtol=1e-4)


def test_a_quiet_group_keeps_its_small_robust_error():
    data = noise(40).assign(g=["a", "b"] * 20)
    data.loc[data.g == "a", "y"] *= 1e-5
    error = lm("y ~ 0 + g", data).tidy(vcov="HC2").std_error.iloc[0]
    assert_allclose(error, data.y[data.g == "a"].sem(), rtol=1e-6)


@pytest.mark.parametrize("people", [20, 250])
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e13, 0), (1e-9, 0), (1000, 1.7e9)])
def test_a_trait_beside_person_dummies_is_not_identified(people, unit, origin):
    data = noise(3 * people).assign(person=np.arange(3 * people) % people)
    data["trait"] = origin + unit * (data.person % 2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = lm("y ~ trait + x + factor(person)", data)
    assert "does not identify `trait`:" in str(caught[0].message)
    cells = lineal.compare(fit, drop=["factor(person)"]).to_frame()["(1)"]
    assert cells["trait"] == "not identified"
    assert float(cells["x"].rstrip("*")) == pytest.approx(fit.coef()["x"], abs=1e-3)
    for hypothesis in ("trait = 0", "1e-12 * trait = 0", ["x = 0", "trait = x"]):
        with pytest.raises(lineal.LinealError, match="cannot tell `trait` apart"):
            fit.linear_hypothesis(hypothesis)
    without = lm("y ~ x + factor(person)", data)
    for hypothesis in ("x = 0", "factor(person)1 = factor(person)3"):
        assert_allclose(
            fit.linear_hypothesis(hypothesis).p_value, without.linear_hypothesis(hypothesis).p_value
        )
