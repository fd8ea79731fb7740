"""`check()` on the cases that textbooks teach with, and cures that do what they say."""

import numpy as np
import pandas as pd
import pytest

import lineal

pytestmark = pytest.mark.filterwarnings("error")


def book(name, formula):
    return lineal.lm(formula, lineal.dataset(name))


def found(fit):
    return {finding.kind: finding for finding in fit.check().findings}


def text(fit):
    return " ".join(str(fit.check()).split())


def assert_cures_work(fit):
    cures = [(kind, cure) for kind, finding in found(fit).items() for cure in finding.cures]
    assert cures
    for kind, cure in cures:
        assert kind not in found(fit.update(cure)), cure


@pytest.mark.parametrize(
    ("name", "formula", "row"),
    [("Duncan", "prestige ~ income + education", "minister"), ("stackloss", "stack.loss ~ .", 20)],
)
def test_the_row_that_moves_the_fit_most_is_always_named(name, formula, row):
    fit = book(name, formula)
    words = text(fit)
    assert not found(fit)
    assert f"`{row}`" in words
    assert f"{fit.cooks_distance()[row]:.2g}" in words
    for term, value in lineal.lm(formula, lineal.dataset(name).drop(row)).coef().items():
        assert f"{term} {fit.coef()[term]:.4g} {value:.4g}" in words
    assert ("row `20` is number 21 in R" in words) == (row == 20)


def test_bens_of_jura_is_influential():
    findings = found(book("hills", "time ~ dist + climb"))
    assert findings["influence"].rows == ["Bens of Jura"]
    assert findings["outlier"].rows[0] == "Knock Hill"


def test_an_outlier_hides_a_curve():
    fit = book("forbes", "bp ~ pres")
    findings = found(fit)
    assert list(findings) == ["outlier", "nonlinearity"]
    assert findings["outlier"].rows == list(fit.outlier_test().index) == [11]
    assert not findings["outlier"].cures
    assert_cures_work(fit)


def test_three_dinosaurs_mask_one_another():
    (finding,) = book("Animals", "log(brain) ~ log(body)").check().findings
    assert finding.kind == "outlier"
    assert sorted(finding.rows) == ["Brachiosaurus", "Dipliodocus", "Triceratops"]


def test_a_predictor_is_transformed():
    fit = book("Prestige", "prestige ~ income + education")
    (finding,) = fit.check().findings
    assert finding.cures[0] == "prestige ~ log(income) + education"
    assert "log(prestige)" not in finding.message
    assert f"from {fit.sigma():.3g} to {fit.update(finding.cures[0]).sigma():.3g}" in text(fit)


def test_counts_with_zeros_get_a_root_or_a_glm():
    (finding,) = book("InsectSprays", "count ~ spray").check().findings
    assert finding.cures[0] == "sqrt(count) ~ spray"
    assert "log(count)" not in finding.message
    assert 'family="poisson"' in finding.message
    assert 'family="binomial"' in text(book("birthwt", "low ~ age + lwt"))
    assert "glm" not in text(book("janka", "hardness ~ dens"))


def test_heavy_tails_are_not_outliers_but_a_row_beyond_them_is():
    rng, n = np.random.default_rng(0), 300_000
    x = rng.normal(size=n)
    y = x + rng.standard_t(4, n)
    (finding,) = lineal.lm("y ~ x", {"x": x, "y": y}).check().findings
    assert (finding.title, finding.cures) == ("The residuals have heavy tails", [])
    y[777] = 600
    assert found(lineal.lm("y ~ x", {"x": x, "y": y}))["outlier"].rows == [777]


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("janka", "hardness ~ dens"),
        ("mammals", "brain ~ body"),
        ("trees", "Volume ~ ."),
        ("airquality", "Ozone ~ Solar.R + Wind + Temp"),
        ("ToothGrowth", "len ~ supp * dose"),
        ("chickwts", "weight ~ 0 + feed"),
        ("mtcars", "mpg ~ hp"),
    ],
)
def test_every_cure_removes_its_finding(name, formula):
    assert_cures_work(book(name, formula))


def curved(n, seed=0):
    rng = np.random.default_rng(seed)
    x, z = np.exp(rng.normal(size=(2, n)) * 0.7)
    g, w = rng.integers(n // 5, size=n), rng.uniform(1, 3, n)
    data = pd.DataFrame({"x": x, "z": z, "g": g, "w": w, "kind": rng.choice(list("abc"), n)})
    return data.assign(y=3 * np.log(x) + np.sin(g) / 3 + rng.normal(size=n) / np.sqrt(w))


def test_two_curves_need_two_changes():
    data = curved(500).assign(y=lambda d: d.y + 3 * np.log(d.z))
    assert found(lineal.lm("y ~ x + z", data))["nonlinearity"].cures[0] == "y ~ log(x) + log(z)"
    data = data.assign(x=np.log(data.x), z=np.log(data.z), y=lambda d: d.y + d.x**2 - d.z**2)
    cure = found(lineal.lm("y ~ x + z", data))["nonlinearity"].cures[0]
    assert cure == "y ~ poly(x, 2) + poly(z, 2)"


def test_a_long_formula_is_cured_by_its_differences():
    data = curved(400)
    noise = np.random.default_rng(1).normal(size=(400, 12))
    data = data[["y", "x"]].join(pd.DataFrame(noise).add_prefix("column "))
    fit = lineal.lm("y ~ .", data)
    assert found(fit)["nonlinearity"].cures[0] == ". ~ . - x + log(x)"
    assert_cures_work(fit)


def test_overlap_is_cured_by_dropping_a_term():
    data = curved(200).assign(x=lambda d: np.log(d.x), twin=lambda d: d.x + d.w / 50)
    cures = found(lineal.lm("y ~ x + twin + z", data))["collinearity"].cures
    assert sorted(cures) == ["y ~ twin + z", "y ~ x + z"]


@pytest.mark.parametrize("terms", ["x + kind", "x + factor(g)"])
def test_large_data_is_sampled_with_its_weights_gaps_and_subset(terms, tmp_path):
    data = curved(60_000).sort_values("kind")
    data.loc[::50, "x"] = np.nan
    data.to_parquet(path := tmp_path / "rows.parquet", index=False, row_group_size=9000)
    fit = lineal.lm(f"y ~ {terms}", path, weights="w", subset="z < 4")
    finding = found(fit)["nonlinearity"]
    assert finding.cures[0] == f"y ~ {terms.replace('x', 'log(x)')}"
    assert "on a sample of" in finding.message


def test_one_zero_outside_the_sample_rules_out_the_logarithm():
    data = curved(100_000)
    data.loc[54_321, "x"] = 0
    cures = found(lineal.lm("y ~ x", data))["nonlinearity"].cures
    assert cures
    assert not any("log(x)" in cure for cure in cures)


def test_trials_do_not_warn():
    data = curved(200)
    data.loc[0, ["x", "y"]] = -1, np.nan
    assert found(lineal.lm("y ~ x", data))["nonlinearity"].cures[0] == "y ~ log(x)"
