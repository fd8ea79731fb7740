"""Data on which fitters of glms go wrong, in one block and in many, in memory and from files."""

import math
import re
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import lineal
from lineal import DataError, LinealError, LinealWarning
from lineal.engine import prepared
from lineal.files import scanning
from lineal.files.file_sets import FilePiece

ROUTES = {"small": 200, "small file": 200, "blocks": 24_000, "file": 24_000}
everywhere = pytest.mark.parametrize("route", ROUTES)
pytestmark = pytest.mark.filterwarnings("error::lineal.LinealWarning")


def table(n):
    rng = np.random.default_rng(n)
    x, z = rng.normal(size=(2, n))
    columns = {
        "x": x,
        "z": z,
        "u": rng.random(n),
        "g": rng.choice(list("abcd"), n),
        "y": rng.binomial(1, special.expit(x - 0.3)),
        "c": rng.poisson(np.exp(0.3 * x)),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def data(route):
    return table(ROUTES[route])


@pytest.fixture
def glm(route, tmp_path, monkeypatch):
    """Files are read again on every pass, as large ones are."""
    monkeypatch.setattr(scanning, "HELD_BYTES", 0)
    monkeypatch.setattr(prepared, "_ROOM_FOR_STREAMS", 0)
    paths = (tmp_path / f"{number}.parquet" for number in count())

    def fit(formula, data, *arguments, **options):
        size = None if route == "small" else len(data) // 3 + 1
        if "file" in route:
            data.to_parquet(path := next(paths), index=False, row_group_size=size)
            data = path
        with lineal.options(block_rows=size):
            return lineal.glm(formula, data, *arguments, **options)

    return fit


def estimates(fit):
    return fit.tidy().set_index("term")[["estimate", "std_error"]]


def assert_same(fit, other, terms=slice(None), rtol=1e-8):
    np.testing.assert_allclose(estimates(fit).loc[terms], estimates(other).loc[terms], rtol)


def assert_at_the_maximum(fit, columns, y):
    """A canonical link's score equations hold, and the errors come from its information."""
    x, mu = np.column_stack([np.ones(len(y)), *columns]), fit.fitted().to_numpy()
    weights = mu * (1 - mu) if max(y) <= 1 else mu
    covariance = np.linalg.inv(x.T * weights @ x)
    errors = np.sqrt(covariance.diagonal())
    assert np.abs(covariance @ x.T @ (y - mu) / errors).max() < 1e-6
    np.testing.assert_allclose(estimates(fit).std_error, errors, 1e-8)


@everywhere
@pytest.mark.parametrize(
    ("response", "family", "link"),
    [("y", "binomial", "logit"), ("y", "binomial", "probit"), ("c", "poisson", "log")],
)
def test_a_level_without_events_has_no_estimate(glm, data, response, family, link):
    data.loc[data.g == "c", response] = 0
    with pytest.warns(LinealWarning, match="from `g`, so `gc` has no finite estimate"):
        fit = glm(f"{response} ~ x + g", data, family, link=link)
    row = fit.tidy().set_index("term").loc["gc"]
    assert row.estimate == -np.inf
    assert row[["std_error", "p_value"]].isna().all()
    rest = lineal.glm(f"{response} ~ x + g", data[data.g != "c"], family, link=link)
    assert_same(fit, rest, rest.coef().index)
    assert fit.deviance() == pytest.approx(rest.deviance(), rel=1e-11)


@everywhere
@pytest.mark.parametrize(("rule", "terms"), [("x > 0.2", "`x`"), ("x + z > 0.2", "`x` and `z`")])
def test_complete_separation_names_the_fewest_terms(glm, data, rule, terms):
    with pytest.warns(LinealWarning, match=f"Complete separation.* from {terms}, so"):
        fit = glm("y ~ u + x + g + z", data.assign(y=data.eval(rule)), "binomial")
    assert not np.isfinite(fit.coef()).any()


@everywhere
def test_a_combination_of_columns_separates_some_rows(glm, data):
    data["a"], data["b"] = (data.z * 2).round(), (data.u * 4).round()
    data["y"] = data.y.where(data.a + data.b == 2, 1 * (data.a + data.b > 2))
    with pytest.warns(LinealWarning, match="from `a` and `b`"):
        fit = glm("y ~ x + a + b", data, "binomial")
    assert np.isfinite(fit.coef()).tolist() == [False, True, False, False]
    assert_same(fit, lineal.glm("y ~ x + a", data[data.a + data.b == 2], "binomial"), ["x"])


@everywhere
@pytest.mark.parametrize(("family", "value"), [("binomial", 1), ("poisson", 0)])
def test_a_constant_response_is_called_so(glm, data, family, value):
    with pytest.warns(LinealWarning, match="`y` has the same value in every row"):
        assert not np.isfinite(glm("y ~ x + g", data.assign(y=value), family).coef()).any()


@everywhere
def test_a_steep_curve_is_no_separation(glm, data):
    data["y"] = 1.0 * (data.u < special.expit(20 * data.x))
    fit = glm("y ~ x", data, "binomial")
    assert np.abs(fit.coef()["x"] * data.x).max() > 40
    assert_at_the_maximum(fit, [data.x], data.y)


def test_a_saturated_model_is_no_separation():
    fit = lineal.glm("c ~ 0 + g", {"c": [3, 8, 1], "g": list("abc")}, "poisson")
    np.testing.assert_allclose(np.exp(fit.coef()), [3, 8, 1], 1e-13)


@everywhere
def test_a_step_out_of_range_is_halved(glm, data):
    data["c"] = stats.poisson.ppf(special.ndtr(data.z), 1.5 + 20 * data.u**2)
    fit = glm("c ~ u", data, "poisson", link="identity", start=[30, 0])
    scores = data.c / fit.fitted() - 1
    assert abs(scores.mean()) + abs((scores * data.u).mean()) < 1e-9
    assert_same(fit, glm("c ~ u", data, "poisson", link="identity"))


@everywhere
def test_a_fit_that_has_not_converged_is_an_error(glm, data):
    with pytest.raises(LinealError, match="still moving after 1 step. Raise `maxit`"):
        glm("y ~ x", data, "binomial", maxit=1)


@pytest.mark.parametrize("route", ["small", "blocks"])
@pytest.mark.parametrize("link", ["identity", "sqrt"])
def test_a_maximum_on_the_edge_of_the_range_is_called_so(glm, data, link):
    with pytest.raises(LinealError, match=r"mean of row \d+.* reaches the end of its range"):
        glm("c ~ x", data.assign(c=data.c * (data.x > 0)), "poisson", link=link)


@everywhere
def test_the_order_of_the_rows_does_not_matter(glm, data):
    plain = lineal.glm("y ~ x + g", data, "binomial")
    assert_same(glm("y ~ x + g", data.sort_values("y"), "binomial"), plain)
    data["y"] = 1.0 * (data.index >= len(data) - 12)
    assert_at_the_maximum(glm("y ~ x + z", data, "binomial"), [data.x, data.z], data.y)


def test_forty_events_at_the_end_of_a_million_rows():
    x, y = np.random.default_rng(0).normal(size=10**6), np.arange(10**6) >= 10**6 - 40
    assert_at_the_maximum(lineal.glm("y ~ x", {"y": y, "x": x}, "binomial"), [x], y)


@everywhere
def test_timestamps_and_a_cubic_in_years(glm, data):
    data["t"] = (5 * data.x).round()
    near = lineal.glm("y ~ t + I(t^2) + I(t^3)", data, "binomial")
    far = glm("y ~ t + I(t^2) + I(t^3)", data.assign(t=data.t + 2000), "binomial")
    assert_same(far, near, ["I(t^3)"], 1e-6)
    stamped = glm("y ~ t + g", data.assign(t=data.t + 1.7e9), "binomial")
    assert_same(stamped, lineal.glm("y ~ t + g", data, "binomial"), ["t", "gb"])


@everywhere
def test_counts_of_a_trillion(glm, data):
    data["c"] = np.random.default_rng(0).poisson(1e12 * np.exp(0.3 * data.x))
    fit = glm("c ~ x", data, "poisson")
    np.testing.assert_allclose(fit.coef(), [math.log(1e12), 0.3], 1e-6)
    mu = fit.fitted()
    assert fit.deviance() == pytest.approx(((data.c - mu) ** 2 / mu).sum(), rel=1e-5)


@everywhere
@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_a_column_in_extreme_units(glm, data, unit):
    found = estimates(glm("y ~ x + z + g", data.assign(x=(data.x + 3) * unit), "binomial"))
    found.loc["x"] *= unit
    plain = lineal.glm("y ~ x + z + g", data.assign(x=data.x + 3), "binomial")
    np.testing.assert_allclose(found, estimates(plain), 1e-8)


@everywhere
@pytest.mark.parametrize(
    ("family", "value"), [("binomial", 2), ("poisson", -1), ("Gamma", 0), ("poisson", np.inf)]
)
def test_an_impossible_response_is_named_with_its_row(glm, data, family, value):
    data["y"] = np.where(data.index == 150, value, 1.0)
    with pytest.raises(DataError, match=f"(?i)`y` is {value:g} in row 15[01]"):
        glm("y ~ x", data, family)


@everywhere
def test_text_as_the_response(glm, data):
    fit = glm("said ~ x", data.assign(said=np.where(data.y, "yes", "no")), "binomial")
    assert_same(fit, lineal.glm("y ~ x", data, "binomial"))
    with pytest.warns(LinealWarning, match="`g` has 4 levels. `a` counts as failure"):
        glm("g ~ x", data, "binomial")


@everywhere
def test_proportions_have_the_likelihood_of_their_counts(glm, data):
    data["trials"] = data.c + 2
    data["hits"] = stats.binom.ppf(data.u, data.trials, special.expit(data.x))
    fit = glm("I(hits / trials) ~ x", data, "binomial", weights="trials")
    likelihood = stats.binom.logpmf(data.hits, data.trials, fit.fitted()).sum()
    assert fit.aic() == pytest.approx(4 - 2 * likelihood, rel=1e-11)
    assert_same(fit, glm("cbind(hits, trials - hits) ~ x", data, "binomial"))


@everywhere
def test_rows_of_weight_zero_are_in_no_count(glm, data):
    fit = glm("c ~ x", data.assign(w=1.0 * (data.u > 0.2)), "poisson", weights="w")
    rest = lineal.glm("c ~ x", data[data.u > 0.2], "poisson")
    for method in ("nobs", "df_residual", "deviance", "aic", "bic"):
        assert getattr(fit, method)() == pytest.approx(getattr(rest, method)(), rel=1e-11)


@pytest.mark.parametrize("route", ["blocks"])
def test_a_row_of_weight_zero_may_have_no_mean(glm, data):
    data["y"], data["w"] = (1 + data.u) ** -0.5 * np.exp(data.z / 10), 1.0
    data.loc[0, ["u", "w"]] = -50, 0
    fit = glm("y ~ u", data, "inverse.gaussian", weights="w")
    rest = lineal.glm("y ~ u", data[1:], "inverse.gaussian")
    np.testing.assert_allclose(fit.vcov(type="HC0"), rest.vcov(type="HC0"), 1e-7)


def test_a_row_near_the_pole_of_its_link():
    data = table(200).eval("y = (1 + u) ** -0.5 * exp(z / 10)")
    data.loc[0, ["u", "y"]] = -1, 2000
    fit = lineal.glm("y ~ u", data, "inverse.gaussian")
    assert fit.fitted().sum() == pytest.approx(data.y.sum(), rel=1e-8)  # the first score equation
    x, mu = np.column_stack([np.ones(200), data.u + 1]), fit.fitted().to_numpy()
    dispersion = ((data.y - mu) ** 2 / mu**3).sum() / 198
    variance = dispersion * np.linalg.inv(x.T * (mu**3 / 4) @ x)[1, 1]
    assert estimates(fit).std_error["u"] == pytest.approx(math.sqrt(variance), rel=1e-7)


def test_a_gaussian_glm_has_all_the_digits_of_lm():
    x = np.linspace(-9, -3, 82)  # as in NIST's Filip
    data = {"x": x, "y": np.sin(x) + np.random.default_rng(0).normal(0, 0.003, 82)}
    formula = "y ~ poly(x, 10, raw = TRUE)"
    assert_same(lineal.glm(formula, data), lineal.lm(formula, data), rtol=1e-15)


@pytest.mark.parametrize("route", ["blocks"])
def test_a_gaussian_response_far_from_zero(glm, data):
    data["y"] = 1e12 + data.z / 10
    np.testing.assert_allclose(
        glm("y ~ g", data).residuals(), lineal.lm("y ~ g", data).residuals(), atol=1e-12
    )


def test_a_large_factor_with_some_separated_levels():
    data = table(6000).assign(k=np.arange(6000) % 250)
    data.loc[data.k % 50 == 3, "c"] = 0
    with pytest.warns(LinealWarning, match=re.escape("120 of the 6,000 rows from `factor(k)`")):
        fit = lineal.glm("c ~ x + factor(k)", data, "poisson")
    rest = lineal.glm("c ~ x + factor(k)", data[data.k % 50 != 3], "poisson")
    assert_same(fit, rest, ["x", "factor(k)249"])


def test_very_many_separated_levels_are_refused():
    data = table(30_000).assign(k=np.arange(30_000) % 10_000)
    with pytest.raises(DataError, match=re.escape("Write `| factor(k)`")):
        lineal.glm("y ~ x + factor(k)", data, "binomial")


@pytest.mark.parametrize("route", ["blocks", "file"])
def test_an_id_is_refused(glm, data):
    with pytest.raises(DataError, match="`id` has 24,000 levels.* looks like an ID"):
        glm("y ~ x + id", data.assign(id=[f"n{row}" for row in data.index]), "binomial")


def test_a_large_text_file_is_parsed_once(tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "HELD_BYTES", 0)
    monkeypatch.setattr(prepared, "_ROOM_FOR_STREAMS", 0)
    data, reads, read = table(3000), [], FilePiece.read
    data.loc[::70, "x"] = np.nan
    data.to_csv(tmp_path / "rows.csv", index=False)
    monkeypatch.setattr(FilePiece, "read", lambda *given: reads.append(1) or read(*given))
    with lineal.options(block_rows=700):
        lineal.lm("y ~ x * g", tmp_path / "rows.csv")
        by_lm = len(reads)
        fit = lineal.glm("y ~ x * g", tmp_path / "rows.csv", "binomial")
    assert len(reads) <= 2 * by_lm
    assert_same(fit, lineal.glm("y ~ x * g", data, "binomial"))
