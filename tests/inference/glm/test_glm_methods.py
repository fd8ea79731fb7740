"""What users call on a glm, against tests/oracle/glm_methods.R and from first principles."""

import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matching import EXPECTED, assert_matches, expected
from scipy import stats

import lineal
from lineal import LinealError, LinealWarning

R = expected("glm_methods")
CASES = [name for name in R if "case" in R[name]]
DATA = pd.read_csv(EXPECTED / "glm_methods.csv")
NEW = {"x": [-1, 0.5], "z": [0.3] * 2, "gappy": [0, 1], "years": [2, 2]}
NEW |= {"g": ["a", "c"], "h": ["q", "q"]}
MORE = "~ . + years + w0"
BY_ROW = ["fitted", "resid", "hat", "sigma", "cooksd", "std_resid"]

CALLS = {
    "print": str,
    "summary": lambda fit: fit.summary(),
    "display": lambda fit: fit.display(),
    "sigma": lambda fit: fit.sigma(),
    "cov_scaled": lambda fit: fit.summary().cov_scaled,
    "coefficients": lambda fit: fit.summary().coefficients,
    "theta": lambda fit: [fit.summary().theta, fit.summary().se_theta],
    "anova": lambda fit: fit.anova(),
    "anova_text": lambda fit: fit.anova(),
    "anova_rao": lambda fit: fit.anova(test="Rao"),
    "anova_f": lambda fit: fit.anova(test="F"),
    "type2": lambda fit: fit.anova(type=2),
    "type2_f": lambda fit: fit.anova(type=2, test="F"),
    "type3": lambda fit: fit.anova(type=3),
    "drop1": lambda fit: fit.drop1(test="Chisq"),
    "drop1_f": lambda fit: fit.drop1(test="F"),
    "drop1_k": lambda fit: fit.drop1(k=3),
    "drop1_rao": lambda fit: fit.drop1(test="Rao"),
    "add1": lambda fit: fit.add1(MORE, test="Chisq"),
    "add1_f": lambda fit: fit.add1(MORE, test="F"),
    "add1_rao": lambda fit: fit.add1(MORE, test="Rao"),
    "partial": lambda fit: fit.residuals("partial"),
    "terms": lambda fit: fit.predict(NEW, type="terms"),
    "mean": lambda fit: fit.predict(NEW, type="response", se_fit=True),
    "dfbeta": lambda fit: fit.dfbeta().head(),
    "dfbetas": lambda fit: fit.dfbetas().head(),
    "dffits": lambda fit: fit.dffits().head(),
    "covratio": lambda fit: fit.covratio().head(),
    "matrix": lambda fit: fit.model_matrix().head(),
    "confint": lambda fit: fit.confint(),
    "vif": lambda fit: fit.vif(),
    "hypothesis": lambda fit: fit.linear_hypothesis(f"{fit.coef().index[1]} = 0.5"),
    "augment": lambda fit: fit.augment()[BY_ROW].head(),
    "simulate": lambda fit: fit.simulate(2, seed=5),
}


def check(got, want):
    if not (isinstance(want, dict) and "text" in want):
        assert_matches(got, want, rtol=2e-6, floor=1e-7)
        return

    def lines(text):
        """Without the echoed call, and lineal's own count of iterations and estimates."""
        text = re.sub(r"(?m)^Call:.*\n(.+\n)*\n|^glm\(.*\n(    \S.*\n)*|\n\(Modelling.*", "", text)
        text = re.sub(r"iterations: \d+|\nEstimates:(?s:.*)", "", text)
        return [line.rstrip() for line in text.strip().split("\n")]

    assert lines(str(got)) == lines("\n".join(want["text"]))


def fitted(name, data=DATA):
    return lineal.glm(data=data, **R[name]["case"])


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize(("name", "call"), [(n, c) for n in CASES for c in R[n] if c in CALLS])
def test_a_method_gives_rs_answer(name, call):
    check(CALLS[call](fitted(name)), R[name][call])


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("name", CASES)
def test_fits_are_compared_and_searched_as_in_r(name, capsys):
    fit = fitted(name)
    small = fit.update(R[name]["small"], subset="!is.na(gappy)" if name == "gaps" else None)
    check(lineal.anova(small, fit), R[name]["nested"])
    check(lineal.anova(fit, small, test="Chisq"), R[name]["reversed"])
    if "step" in R[name]:
        fit.step("~ . + z + years + h", trace=True)
        check(capsys.readouterr().out, R[name]["step"])


def test_a_large_factor():
    fit = lineal.glm("count ~ x + factor(k) + h", EXPECTED / "glm_methods_many.csv", "poisson")
    for call in ("anova", "drop1", "vif"):
        check(CALLS[call](fit), R["large"][call])
    check(fit.confint(R["large"]["confint"]["index"]), R["large"]["confint"])


def test_the_negative_binomial_is_masss(capsys):
    fit = lineal.glm_nb("count ~ x + g + offset(log(years))", DATA)
    weighted = lineal.glm_nb("count ~ gappy + h", DATA, weights="trials", link="sqrt")
    for each, want in ((fit, R["nb"]), (weighted, R["nb_weighted"])):
        for call in want.keys() & CALLS:
            check(CALLS[call](each), want[call])
    check(lineal.anova(fit.update(". ~ . - g"), fit).iloc[1, -2:], R["nb"]["ratio"])
    fit.step("~ . + z + h", trace=True)
    check(capsys.readouterr().out, R["nb"]["step"])


def test_counts_that_vary_too_little_have_an_infinite_theta():
    with pytest.warns(LinealWarning, match="theta is infinite"):
        fit = lineal.glm_nb("trials ~ x", DATA)
    poisson = lineal.glm("trials ~ x", DATA, "poisson")
    assert fit.summary().theta == np.inf
    assert "Theta is infinite" in str(fit.summary())
    np.testing.assert_allclose(fit.summary().coefficients, poisson.summary().coefficients, 1e-8)
    assert fit.aic() == pytest.approx(poisson.aic() + 2)


@pytest.mark.parametrize(("mean", "theta"), [(3, 0.05), (1e7, 3), (2000, 20_000)])
def test_theta_maximises_the_likelihood(mean, theta):
    y = np.random.default_rng(2).negative_binomial(theta, theta / (theta + mean), 3000)
    fit = lineal.glm_nb("y ~ 1", {"y": y})
    thetas = fit.summary().theta * np.array([[1], [0.999], [1.001]])
    logliks = stats.nbinom.logpmf(y, thetas, thetas / (thetas + y.mean())).sum(axis=1)
    assert logliks.argmax() == 0
    assert fit.loglik() == pytest.approx(logliks[0], rel=1e-8)


@pytest.fixture
def separated():
    data = DATA.assign(count=DATA["count"] * (DATA.g != "c"))
    with pytest.warns(LinealWarning):
        return data, lineal.glm("count ~ x + g + I(2 * x)", data, "poisson")


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
def test_a_separated_coefficient_has_one_limit(separated):
    data, fit = separated
    limits, rest = fit.confint(), lineal.glm("count ~ x + g", data[data.g != "c"], "poisson")
    np.testing.assert_allclose(limits.iloc[:3], rest.confint(), atol=1e-7)
    low, high = limits.loc["gc"]
    held = lineal.glm(f'count ~ x + I(g == "b") + offset({high} * (g == "c"))', data, "poisson")
    assert low == -np.inf
    assert held.deviance() - fit.deviance() == pytest.approx(stats.chi2.ppf(0.95, 1))
    assert fit.anova()["Df"].tolist()[1:] == [1, 2, 0]
    assert list(fit.alias().index) == ["I(2 * x)"]
    assert re.search(r"gc +-Inf +NA +NA +NA(.|\n)*Separation", str(fit.summary()))
    with pytest.raises(LinealError, match="separation"):
        fit.linear_hypothesis("gc = 0")


def test_the_success_is_named_and_drawn():
    fit = fitted("logit")
    assert "probability that `ill` is `yes`" in str(fit)
    assert "probability that `ill` is `yes`" in str(fit.summary())
    assert fit.simulate(2, seed=5)["sim_2"].tolist() == R["logit"]["simulate_levels"]


@pytest.mark.parametrize("family", ["Gamma", "inverse.gaussian", "poisson", None])
def test_draws_have_the_familys_mean_and_variance(family):
    if family:
        fit = lineal.glm("I(10 * count + 1) ~ 1", DATA, family)
    else:
        fit = lineal.glm_nb("count ~ 1", DATA)
    mean, draws = fit.fitted().iloc[0], fit.simulate(60, seed=1).to_numpy()
    if family:
        variance = fit.sigma() ** 2 * mean ** {"G": 2, "i": 3, "p": 1}[family[0]]
    else:
        variance = mean + mean**2 / fit.summary().theta
    assert draws.mean() == pytest.approx(mean, rel=0.05)
    assert draws.var() == pytest.approx(variance, rel=0.15)


def test_an_interval_is_carried_through_a_decreasing_link():
    fit, new = lineal.glm("cost ~ x", DATA, "Gamma"), {"x": [0, 4.5]}
    link, mean = (fit.predict(new, "confidence", type=type) for type in ("link", "response"))
    np.testing.assert_allclose(mean.iloc[0], 1 / link.iloc[0, [0, 2, 1]])
    assert link.lwr[1] < 0 < link.fit[1]
    assert mean.upr[1] == np.inf


def test_predictions_are_the_same_on_dask_and_in_a_file(tmp_path):
    fit, options = fitted("logit"), {"type": "response", "interval": "confidence", "se_fit": True}
    want = fit.predict(DATA, **options)
    np.testing.assert_allclose(fit.predict(dd.from_pandas(DATA, 3), **options).compute(), want)
    fit.write_predictions(tmp_path / "p.parquet", DATA, **options)
    np.testing.assert_allclose(pd.read_parquet(tmp_path / "p.parquet")[want.columns], want)


def test_robust_intervals_are_walds_and_say_so():
    fit = fitted("offset")
    table = fit.confint(vcov="HC0")
    margin = stats.norm.ppf(0.975) * np.sqrt(np.diag(fit.vcov("HC0")))
    np.testing.assert_allclose(table.iloc[:, 1], fit.coef() + margin)
    assert table.attrs["method"] == "wald"
    assert "Wald intervals" in str(table)
    ratios = fit.tidy(True, 0.9, exponentiate=True)[["conf_low", "conf_high"]]
    np.testing.assert_allclose(ratios, np.exp(fit.confint(0.9)))


def test_printing_survives_a_file_that_is_gone(tmp_path):
    path = tmp_path / "rows.parquet"
    pd.concat([DATA] * 2).to_parquet(path, index=False)
    fit = fitted("offset", dd.read_parquet(path))
    path.unlink()
    assert "could not be computed" in str(fit)
    assert "Null deviance:" in str(fit.summary())


def test_candidates_share_the_complete_rows():
    fit = lineal.glm("count ~ z", DATA, "poisson")
    with pytest.warns(LinealWarning, match="141 complete rows"):
        table = fit.add1("~ . + gappy + x")
    np.testing.assert_allclose(table, fit.update(data=DATA.dropna()).add1("~ . + gappy + x"))
    with pytest.warns(LinealWarning, match="compared on 141 rows"):
        assert lineal.glm("count ~ x + gappy", DATA, "poisson").step(k=6).nobs() == 150


def test_nesting_goes_by_what_the_columns_span():
    line = lineal.glm("ill ~ x", DATA, "binomial")
    assert lineal.anova(line, line.update(". ~ poly(x, 2)"))["Df"].iloc[1] == 1
    assert fitted("gaps").update(". ~ x", family="quasibinomial").summary().link == "logit"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: lineal.anova(f, f.update(". ~ z + g")), "not nested"),
        (lambda f: lineal.anova(f, f.update(". ~ . + z + offset(years)")), "not nested"),
        (lambda f: lineal.anova(f, f.update(". ~ . + gappy")), "different rows"),
        (lambda f: lineal.anova(f, f.update(". ~ . + z", DATA[::-1])), "different data"),
        (lambda f: lineal.anova(f, f.update(link="sqrt")), "link sqrt"),
        (lambda f: lineal.anova(lineal.lm("count ~ 1", DATA), f), "by `lm`"),
        (lambda f: lineal.anova(f, lineal.glm_nb("count ~ x", DATA)), "by `glm_nb`"),
        (lambda f: f.update(family="quasipoisson").step(), "no AIC"),
        (lambda f: f.update(family="quasipoisson").simulate(), "no distribution"),
        (lambda f: f.predict(interval="prediction"), "`simulate`"),
        (lambda f: f.confint(vcov="HC0", method="profile"), "trusts the likelihood"),
        (lambda f: f.tukey_hsd(), "emmeans"),
        (lambda f: f.bptest(), "glm_nb"),
    ],
)
def test_what_makes_no_sense_is_refused(call, message):
    with pytest.raises(LinealError, match=message):
        call(lineal.glm("count ~ x", DATA, "poisson"))
