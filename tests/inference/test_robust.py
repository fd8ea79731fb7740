"""White's, clustered and Newey-West errors."""

from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matching import assert_matches, expected
from scipy import stats
from shelf import SHELF, quiet_lm, quietly, shelf_fit, trial

import lineal
from lineal.inference.covariance.choice import choose_covariance

R = expected("robust")
KINDS = {
    **{kind: {"type": kind} for kind in ("HC0", "HC1", "HC2", "HC3", "NW")},
    "firm": {"cluster": "firm"},
    "firm_HC0": {"type": "HC0", "cluster": "firm"},
    "two_way": {"cluster": ["firm", "year"]},
    "three_way": {"cluster": ["firm", "year", "k"]},
    "NW3": {"type": "NW", "lag": 3},
    "NW12": {"type": "NW", "lag": 12},
}


@quietly()
def quiet_vcov(fit, **options):
    kept = fit.coef().notna()
    return fit.vcov(**options).loc[kept, kept].to_numpy()


@pytest.mark.parametrize(
    ("name", "block_rows"),
    [
        *((name, None) for name in SHELF),
        *((name, 7) for name in ("zero_weights", "excluded", "subset")),
    ],
)
def test_the_shelf_matches_sandwich(name, block_rows):
    with lineal.options(block_rows=block_rows, threads=2):
        fit = shelf_fit(name)
        for kind, want in R[f"errors {name}"].items():
            matrix = quiet_vcov(fit, **KINDS[kind])
            ramp = np.arange(1, len(matrix) + 1)
            assert_matches([*matrix.diagonal(), ramp @ matrix @ ramp], want)


def panel(n=1200):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.normal(size=n), "w": rng.uniform(0.5, 2, n)})
    data["big"] = [f"L{i % 205}" for i in range(n)]
    data["mid"], data["g"] = rng.integers(20, size=n).astype(str), rng.choice(list("abc"), n)
    data["few"], data["many"] = rng.integers(9, size=n), rng.integers(800, size=n)
    data["trait"] = np.sin(np.arange(n) % 205)
    return data.assign(y=data.x * (1 + rng.normal(size=n)))


def by_the_book(fit, data, type=None, cluster=None, lag=None):
    """The sandwich from the whole model matrix."""
    x = fit.model_matrix().loc[:, fit.coef().notna()].mul(data.w**0.5, axis=0).to_numpy()
    q, r = np.linalg.qr(x)
    spread = q @ np.linalg.inv(r).T
    scores = spread * fit.residuals("pearson").to_numpy()[:, None]
    (n, k), h = x.shape, (x * spread).sum(axis=1)
    if type == "HC3":
        return (scores.T / (1 - h) ** 2) @ scores
    if type == "NW":
        ahead = sum((1 - j / (lag + 1)) * scores[j:].T @ scores[:-j] for j in range(1, lag + 1))
        return scores.T @ scores + ahead + ahead.T

    def one_way(names):
        sums = pd.DataFrame(scores).groupby([data[name] for name in names]).sum().to_numpy()
        return sums.T @ sums * len(sums) / (len(sums) - 1) * (n - 1) / (n - k)

    if len(cluster) == 1:
        return one_way(cluster)
    return one_way(cluster[:1]) + one_way(cluster[1:]) - one_way(cluster)


@pytest.mark.parametrize(
    "options",
    [
        {"type": "HC3"},
        {"type": "NW", "lag": 4},
        {"cluster": ["big"]},
        {"cluster": ["few"]},
        {"cluster": ["many"]},
        {"cluster": ["many", "x"]},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "formula", ["y ~ x + big", "y ~ trait + big + mid + x:g", "y ~ mid * x + ordered(g)"]
)
def test_many_levels_give_what_their_dummies_would(formula, options):
    data = panel()
    with lineal.options(block_rows=520, threads=2):
        fit = quiet_lm(formula, data, weights="w")
        kept, want = fit.coef().notna().to_numpy(), by_the_book(fit, data, **options)
        given = [options.get(name) for name in ("type", "cluster", "lag")]
        covariance = choose_covariance(fit._model, *given)
        variances = np.hstack(list(fit._model.map(covariance.row_variances())))
    close = {"rtol": 1e-8, "atol": 1e-10 * want.max()}
    np.testing.assert_allclose(covariance.matrix()[np.ix_(kept, kept)], want, **close)
    np.testing.assert_allclose(covariance.standard_errors()[kept] ** 2, want.diagonal(), **close)
    x = fit.model_matrix().to_numpy()
    rows = x[:, kept]
    np.testing.assert_allclose(variances * fit.sigma() ** 2, np.vecdot(rows @ want, rows), **close)
    root = covariance.of_combinations(x[:4])
    np.testing.assert_allclose(root @ root.T, rows[:4] @ want @ rows[:4].T, **close)


def test_twenty_thousand_levels_need_no_square_matrix():
    rng, levels = np.random.default_rng(4), 20_000
    firm = np.repeat(np.arange(levels), 3)
    x, y = rng.normal(size=(2, levels, 3))
    fit = lineal.lm("y ~ x + factor(firm)", {"x": x.ravel(), "y": y.ravel(), "firm": firm})
    x, y = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
    sums = (x * (y - fit.coef()["x"] * x)).sum(axis=1) / (x * x).sum()
    variance = sums @ sums * levels / (levels - 1) * (3 * levels - 1) / fit.df_residual()
    margin = np.ptp(fit.confint(cluster="firm").loc["x"]) / 2
    assert margin == pytest.approx(stats.t.ppf(0.975, levels - 1) * variance**0.5, rel=1e-10)


def test_a_cubic_in_years_keeps_its_digits():
    year, y = np.arange(1990, 2021), np.random.default_rng(5).integers(100, size=31)
    fit = lineal.lm("y ~ year + I(year^2) + I(year^3)", {"year": year, "y": y})
    basis = []  # exact Gram-Schmidt; the last coefficient is that of the last residual
    for values in [*(year**k for k in range(4)), y]:
        column = np.array([Fraction(int(value)) for value in values])
        basis.append(column - sum(b * (b @ column) / (b @ b) for b in basis))
    exact = sum((basis[3] * basis[4]) ** 2) / (basis[3] @ basis[3]) ** 2
    assert fit.vcov("HC0").iloc[3, 3] == pytest.approx(float(exact), rel=1e-9)


@pytest.mark.parametrize("options", [{"vcov": "HC3"}, {"cluster": "firm"}, {"vcov": "NW"}], ids=str)
@pytest.mark.parametrize("scale", [1e160, 1e-160])
def test_errors_follow_extreme_units(scale, options):
    plain = lineal.lm("y ~ x", trial()).confint(**options)
    for column, factor in (("x", 1 / scale), ("y", scale)):
        scaled = lineal.lm("y ~ x", trial().assign(**{column: trial()[column] * scale}))
        np.testing.assert_allclose(scaled.confint(**options).loc["x"], plain.loc["x"] * factor)


def test_rows_of_weight_zero_are_absent():
    data = {"y": [3, 4, 8, 7, 12, 11, 17, 15], "x": range(1, 9), "w": [1, 1, 0, 0, 1, 1, 1, 1]}
    fit = lineal.lm("y ~ x", data, weights="w")
    assert fit.vcov("HC1").loc["x", "x"] ** 0.5 == pytest.approx(0.2453, abs=5e-5)
    assert fit.confint(cluster=["a", "a", "b", None, "c", "c", "d", "d"]).attrs["df"] == 2


def test_clusters_may_be_given_in_many_forms():
    data, fit = trial(), shelf_fit("missing")
    want, used = fit.vcov(cluster="firm"), data.gappy.notna()
    firm = data.firm
    forms = [
        firm,
        firm[used][::-1],
        firm[used],
        firm[used].tolist(),
        firm.tolist(),
        [firm],
        data[["firm"]],
    ]
    np.testing.assert_allclose(
        fit.vcov(cluster=data.h.map({"p": "x", "q": "y"}).tolist()), fit.vcov(cluster="h")
    )
    for form in [*forms, pl.Series(firm.tolist()), firm.factorize()[0] + 2**60]:
        np.testing.assert_allclose(fit.vcov(cluster=form), want)


def test_clusters_are_found_in_a_stream():
    data = trial().assign(id=lambda d: np.arange(len(d)) / 2)
    lazy, fit = pl.from_pandas(data).lazy(), shelf_fit("missing")
    with lineal.options(block_rows=7, threads=2):
        streamed = lineal.lm(SHELF["missing"]["formula"], lazy)
        for ways in (["firm"], ["firm", "year"], ["id", "k"]):
            want = quiet_vcov(fit, cluster=data[ways])
            np.testing.assert_allclose(quiet_vcov(streamed, cluster=ways), want, 1e-10)


def test_results_say_which_errors_they_used():
    fit, count = shelf_fit("simple"), trial().firm.nunique()
    assert fit.confint().attrs == {}
    assert fit.vcov("NW", lag=2).attrs == {"vcov": "Newey-West (lag 2)", "df": fit.df_residual()}
    label = f"clustered by firm ({count} clusters)"
    assert fit.predict(se_fit=True, cluster="firm").attrs == {"vcov": label, "df": count - 1}


def test_a_matrix_is_matched_by_name_and_may_lack_aliased_terms():
    fit = shelf_fit("aliased")
    matrix, want = fit.vcov("HC2"), fit.predict(interval="prediction", vcov="HC2")
    short = matrix.dropna(how="all").dropna(axis=1)
    for form in (matrix, matrix.to_numpy(), short.iloc[::-1, ::-1], short.to_numpy().tolist()):
        np.testing.assert_allclose(fit.predict(interval="prediction", vcov=form), want)


def test_leverage_one_leaves_hc3_undefined():
    with pytest.warns(lineal.LinealWarning, match=r"HC3 divides by 1 - leverage, and row \d+ has"):
        assert shelf_fit("leverage_one").confint(vcov="HC3").isna().all(axis=None)


def test_a_negative_variance_gives_nan_and_a_warning():
    fit = lineal.lm("y ~ x + firm + factor(year)", trial())
    with pytest.warns(lineal.LinealWarning, match="a negative variance"):
        matrix = fit.vcov(cluster=["firm", "year"])
    assert fit.confint(vcov=matrix).iloc[:, 0].isna().tolist() == (np.diag(matrix) < 0).tolist()


@pytest.mark.parametrize("options", KINDS.values(), ids=KINDS)
def test_degenerate_fits_invent_no_errors(options):
    data = trial()
    assert not quiet_vcov(quiet_lm("I(0.1 * x) ~ x", data), **options).any()
    assert quiet_vcov(lineal.lm("y ~ 0", data), **options).shape == (0, 0)
    saturated = quiet_lm("y ~ poly(x, 3) * poly(z, 3)", data[:16])
    assert np.isnan(quiet_vcov(saturated, **options)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vcov": "HC7"}, "`vcov` must be one of 'classical', 'const', 'HC0', 'HC1'"),
        ({"vcov": True}, '`vcov` must be "HC0" to "HC3", "NW" or a matrix, not True.'),
        ({"vcov": np.eye(3)}, "`vcov` is 3 by 3, but the fit has 2 coefficients."),
        ({"vcov": [[1, 0.5], [0, 1]]}, "`vcov` must be a symmetric matrix."),
        ({"vcov": pd.DataFrame(np.eye(2), ["a", "x"], ["a", "x"])}, "no row and column for `(Int"),
        ({"vcov": "HC1", "lag": 2}, "`lag` is only for Newey-West errors"),
        ({"vcov": "NW", "lag": 10**9}, "`lag` must be a whole number from 0 to"),
        ({"vcov": "HC3", "cluster": "g"}, '`cluster` goes with "HC1", its default, or "HC0"'),
        ({"cluster": "frim"}, "no column `frim` to cluster by. Did you mean `firm`?"),
        ({"cluster": "gappy"}, "`gappy` is missing in row 1, so that row has no cluster."),
        ({"cluster": np.ones(len(trial()))}, "Clustered errors need at least two clusters"),
        ({"cluster": [1, 2, 3]}, "`cluster` has 3 values, but the data has"),
        ({"cluster": []}, "`cluster` takes 1 to 6 columns"),
        ({"cluster": 3}, "`cluster` must be a column's name or an array, not 3."),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(lineal.LinealError) as caught:
        shelf_fit("simple").confint(**options)
    assert message in str(caught.value)


def test_confint_takes_names_or_a_level_first():
    fit = lineal.lm("y ~ x + z", trial())
    whole = fit.confint(level=0.9)
    pd.testing.assert_frame_equal(fit.confint(0.9), whole)
    pd.testing.assert_frame_equal(fit.confint("x", 0.9), whole.loc[["x"]])
    pd.testing.assert_frame_equal(fit.confint(parm=["z", "x"], level=0.9), whole.loc[["z", "x"]])
    with pytest.raises(lineal.LinealError, match="no coefficient named `xx`"):
        fit.confint("xx")
    with pytest.raises(lineal.LinealError, match="`parm` takes the names"):
        fit.confint(1, level=0.9)


@pytest.mark.parametrize("formula", ["y ~ x + mid + g", "y ~ x + mid + big"])
def test_crossed_clusters_by_cells_give_the_same_matrix(formula, monkeypatch):
    fit, found = lineal.lm(formula, panel(), weights="w"), []
    for many in (0, 10**6):
        monkeypatch.setattr("lineal.inference.covariance.clusters._MANY", many)
        found.append(quiet_vcov(fit, cluster=["few", "many"]))
    np.testing.assert_allclose(*found, rtol=1e-9, atol=1e-13)
