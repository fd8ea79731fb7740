"""Fixed effects and instruments: against fixest and AER, against dummies, and on hard inputs."""

import pickle
from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matching import EXPECTED, assert_matches, expected
from numpy.testing import assert_allclose
from shelf import quiet_lm, quietly

import lineal
from lineal import DataError, FormulaError, LinealError, LinealWarning

R = expected("panels")
WAGES = pd.read_csv(EXPECTED / "wages.csv")
ERRORS = {
    "classical": {},
    "HC1": {"vcov": "HC1"},
    "worker": {"cluster": "worker"},
    "region": {"cluster": "region"},  # within which workers are nested
    "two_way": {"cluster": ["worker", "year"]},
}


def cases(kind):
    return [name for name in R if name.startswith(kind)]


@pytest.fixture(params=["memory", "streamed"])
def source(request, tmp_path):
    """Gives a table as it is, or as a file that is read in several blocks."""
    if request.param == "memory":
        yield lambda data: data
        return

    def stream(data):
        data.to_parquet(tmp_path / "data.parquet", index=False, row_group_size=len(data) // 2 + 1)
        return tmp_path / "data.parquet"

    with lineal.options(block_rows=97, threads=2):
        yield stream


def panel(n=240, workers=40, firms=8, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 5)), columns=["x", "w", "z", "z2", "noise"])
    data["worker"], data["firm"] = np.arange(n) % workers, rng.integers(firms, size=n)
    data["year"], data["e"] = np.arange(n) // workers, data.z + data.noise + rng.normal(size=n)
    return data.assign(y=data.x + np.sin(data.worker) + data.firm / firms + data.noise)


def assert_as_dummies(fit, dummies, rtol=1e-9):
    ours = fit.summary().coefficients
    assert_allclose(ours, dummies.summary().coefficients.loc[ours.index], rtol)
    assert fit.df_residual() == dummies.df_residual()


@pytest.mark.parametrize("name", cases("lm"))
def test_linear_fits_match_fixest(name, source):
    want = R[name]
    fit = lineal.lm(want["formula"], source(WAGES), weights=want["weights"])
    for kind, table in want["errors"].items():
        got = fit.summary(**ERRORS[kind]).coefficients
        assert_matches(got, table, 1e-7, 1e-9)
    summary = fit.summary()
    assert (fit.nobs(), fit.df_residual()) == (want["n"], want["df"])
    assert_matches(fit.residuals().head(6), want["residuals"], 1e-7, 1e-8)
    # fixest's R² credits an offset, unlike `lm`'s, and uses fitted regressors, unlike AER's.
    if "offset" not in want["formula"] and "instruments" not in name:
        assert_allclose(summary.within_r_squared, want["within"], 1e-8)
        assert_allclose(summary.r_squared, want["r_squared"], 1e-8)


@pytest.mark.parametrize("name", cases("glm"))
def test_generalised_fits_match_fixest(name, source):
    want = R[name]
    fit = lineal.glm(want["formula"], source(WAGES), want["family"], weights=want["weights"])
    for kind, table in want["errors"].items():  # fixest takes its errors from a step too soon
        assert_matches(fit.summary(**ERRORS[kind]).coefficients, table, 1e-4)
    assert fit.nobs() == want["n"]
    assert_matches(fit.deviance(), want["deviance"])
    assert_matches(fit.fitted().head(6), want["fitted"], 1e-7)


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        ("floor(exp(y / 2) * 3)", "quasipoisson", None),
        ("floor(exp(y / 9) * 1e12)", "poisson", None),
        ("factor(ifelse(noise > x, 'yes', 'no'))", "binomial", "probit"),
        ("cbind(floor(exp(y / 2) * 3), 4 + year)", "binomial", "cloglog"),
        ("I(9 + y)", "Gamma", None),
        ("I(9 + y)", "gaussian", None),
    ],
)
def test_each_family_equals_dummies(response, family, link):
    data, options = panel(), {"link": link, "offset": "z / 900", "weights": "1 + year %% 2"}
    fit = lineal.glm(f"{response} ~ x + w | firm + year", data, family, **options)
    formula = f"{response} ~ x + w + factor(firm) + factor(year)"
    dummies = lineal.glm(formula, data, family, **options)
    assert_allclose(fit.coef(), dummies.coef()[["x", "w"]], 1e-8)
    assert_allclose(fit.vcov(), dummies.vcov().iloc[1:3, 1:3], 1e-7)
    assert_allclose(fit.vcov("HC1"), dummies.vcov("HC1").iloc[1:3, 1:3], 1e-7)
    assert_allclose(fit.aic(), dummies.aic(), 1e-9)
    assert_allclose(fit.predict(data, type="response"), dummies.fitted(), 1e-8)


def test_levels_whose_outcome_never_varies_go_until_none_is_left(source):
    data = panel().assign(hired=lambda d: 1.0 * (d.noise > 0))
    data.loc[data.worker == 0, "hired"] = 0
    data.loc[data.firm == 3, "hired"] = 1.0 * (data.worker != 0)  # all but worker 0
    data.loc[0, "firm"] = 3
    kept = data[(data.worker != 0) & (data.firm != 3)]
    kept = kept[kept.groupby("worker").hired.transform("nunique") == 2]
    fit = lineal.glm("hired ~ x | worker + firm", source(data), "binomial")
    assert fit.nobs() == len(kept)
    assert f"({240 - len(kept)} observations dropped in levels whose" in str(fit.summary())
    dummies = lineal.glm("hired ~ x + factor(worker) + factor(firm)", kept, "binomial")
    assert_as_dummies(fit, dummies, 1e-7)


def test_small_counts_among_vast_ones_are_not_taken_for_separation():
    data = panel().assign(count=lambda d: np.floor(np.exp(d.y) * 10.0 ** (12 * (d.worker > 9))))
    fit = lineal.glm("count ~ x | worker + firm", data, "poisson")
    gaps = (data["count"] - fit.fitted()).groupby(data.worker).sum()
    assert fit.nobs() == 240
    assert (gaps.abs() < 1e-6 * data.groupby("worker")["count"].sum()).all()


def test_separation_beside_effects(source):
    data = panel().assign(count=lambda d: np.floor(np.exp(d.y / 2) * 2), flag=lambda d: d.w > 1.5)
    with pytest.warns(LinealWarning) as said:
        fit = lineal.glm("I(count * !flag) ~ x + flag | worker", source(data), "poisson")
    assert "without error from `flagTRUE`" in str(said[0].message)
    assert_as_dummies(fit, lineal.glm("count ~ x | worker", data[~data.flag], "poisson"))
    with pytest.raises(LinealError, match="`x` and `w` and the effects, in some rows or all"):
        lineal.glm("I(x > w) ~ x + w | firm", data, "binomial")
    # Workers 0 to 9 have firms of their own, but for one row without events.
    data["firm"] = data.firm % 2 + 2 * (data.worker < 10)
    data.loc[0, ["firm", "count"]] = 0
    with pytest.warns(LinealWarning, match="the effects together in 1 row"):
        fit = lineal.glm("count ~ x | worker + firm", source(data), "poisson")
    rest = lineal.glm("count ~ x | worker + firm", data[1:], "poisson")
    assert_as_dummies(fit, rest)


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        ("lm", "y ~ x + sin(worker) | worker + firm^year"),
        ("lm", "y ~ grade | region + year | e ~ z1 + z2"),
        ("ivreg", "y ~ e + x | z1 + z2 + x"),
        ("glm", "y ~ x + grade | region + year"),
    ],
)
def test_a_saved_fit_prints_and_predicts_the_same(function, formula, tmp_path):
    with quietly():
        fit = getattr(lineal, function)(formula, WAGES, cluster="worker", subset="firm != 'c'")
        fit.save(tmp_path / "fit.json")
        loaded, new = lineal.load(tmp_path / "fit.json"), WAGES.loc[fit.fitted().index]
        assert str(loaded.summary()) == str(fit.summary())
        assert loaded.predict(new).equals(fit.predict(new))
        assert loaded.update(data=WAGES).coef().equals(fit.coef())
    if "firm" in formula:
        assert loaded.fixef()["firm^year"].equals(fit.fixef()["firm^year"])
        assert '"c"' not in (tmp_path / "fit.json").read_text().replace('\\"c\\"', "")


@pytest.mark.parametrize("name", cases("ivreg"))
def test_instruments_match_aer(name, source):
    want = R[name]
    fit = lineal.ivreg(want["formula"], source(WAGES), weights=want["weights"])
    assert_matches(fit.summary().coefficients, want["coefficients"])
    assert_matches(fit.summary().r_squared, want["r_squared"])
    assert_matches(fit.vcov("HC1"), want["HC1"])
    assert_matches(fit.iv_tests(), want["tests"])
    assert_matches(fit.iv_tests("HC1"), want["HC1_tests"])


def test_tests_of_instruments_beside_effects_are_those_with_dummies():
    data = panel()
    fit = lineal.lm("y ~ x | worker + firm | e ~ z + z2", data)
    dummies = lineal.lm("y ~ x + factor(worker) + factor(firm) | e ~ z + z2", data)
    assert_as_dummies(fit, dummies)
    assert_allclose(fit.iv_tests("HC1"), dummies.iv_tests("HC1"), 1e-8)
    first = lineal.lm("e ~ x + z + z2 | worker + firm", data)
    wald = first.linear_hypothesis(["z = 0", "z2 = 0"], cluster="worker")
    assert_allclose(fit.iv_tests(cluster="worker").iloc[0, 2:], [wald.statistic, wald.p_value])
    observed = data.y - data[["e", "x"]] @ fit.coef()
    effects = sum(values[data[name]].to_numpy() for name, values in fit.fixef().items())
    assert_allclose(fit.residuals(), observed - effects, atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_thin_random_panels_equal_dummies(seed):
    """With singletons, separate groups, gaps and rows of weight zero."""
    rng = np.random.default_rng(seed)
    data = panel(150, seed=seed).assign(worker=rng.integers(45, size=150))
    data["firm"] = data.worker // 3 + (rng.random(150) < 0.1)
    data["weight"] = rng.exponential(size=150) * (rng.random(150) < 0.95)
    data.loc[rng.choice(150, 4), rng.choice(["x", "firm"])] = np.nan
    effects = ["worker", "firm", "year"][: 1 + seed % 3]
    weights = "weight" if seed % 2 else None
    fit = lineal.lm(f"y ~ x * w | {' + '.join(effects)}", data, weights=weights)
    factors = " + ".join(f"factor({name})" for name in effects)
    dummies = quiet_lm(f"y ~ {factors} + x * w", data, weights=weights)
    assert_as_dummies(fit, dummies)
    used = (
        fit.fitted().index
        if weights is None
        else fit.fitted().index[data.weight[fit.fitted().index] > 0]
    )
    assert_allclose(fit.fitted()[used], dummies.fitted()[used], atol=1e-10)
    assert_allclose(fit.predict(data.loc[used]), fit.fitted()[used], atol=1e-10)


def test_effects_are_the_coefficients_of_dummies(source):
    data = panel().assign(firm=lambda d: np.array(list("hgfedcba"))[d.firm])
    data["day"] = pd.Timestamp("2020-03-01") - pd.to_timedelta(data.year, "D")
    fit = lineal.lm("y ~ x | firm + worker + day", source(data))
    want = lineal.lm("y ~ 0 + firm + factor(worker) + factor(day) + x", data).coef()
    firm, worker, day = fit.fixef().values()
    assert (firm.index[0], worker.index[0], day.index[0]) == ("a", 0, data.day.min())
    assert_allclose([*firm, *worker.iloc[1:], *day.iloc[1:]], want.iloc[:-1], atol=1e-11)
    assert worker.iloc[0] == day.iloc[0] == 0


def test_any_kind_of_column_names_the_same_levels(source):
    data = panel()
    data["long"], data["text"] = 2**60 + 7 * data.firm, "f" + data.firm.astype(str)
    data["category"], data["whole"] = pd.Categorical(data.text), data.firm * 1e9
    data["cell"] = data.firm * 10 + data.year
    want = lineal.lm("y ~ x | cell", data)
    for name in ("firm", "long", "text", "category", "whole", "factor(firm / 3)"):
        fit = lineal.lm(f"y ~ x | {name}^year", source(data))
        assert_allclose(fit.predict(data), want.predict(data), atol=1e-12)
    assert lineal.lm("y ~ x | text^year", data).fixef()["text^year"].index.names == ["text", "year"]


def test_dask_gives_the_same_fit():
    formula = "y ~ x + grade | worker + firm^year | e ~ z1"
    want = lineal.lm(formula, WAGES)
    with dask.config.set(scheduler="synchronous"):
        fit = lineal.lm(formula, dd.from_pandas(WAGES, npartitions=3))
        assert str(fit.summary(cluster="region")) == str(want.summary(cluster="region"))
    assert_allclose(pickle.loads(pickle.dumps(want)).residuals(), want.residuals())


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("sin(worker)", "is constant within `worker`"),
        ("I(sin(worker) + sqrt(firm))", "is a sum of the effects of `worker` and `firm`"),
        ("I(2 * x + firm)", "depends on `x` and the effects of `firm`"),
    ],
)
def test_a_regressor_that_the_effects_explain_is_nan(column, message, source):
    data = panel()
    with pytest.warns(LinealWarning, match=message):
        fit = lineal.lm(f"y ~ x + {column} + w | worker + firm", source(data))
    plain = lineal.lm("y ~ x + w | worker + firm", data)
    assert fit.coef().isna().tolist() == [False, True, False]
    assert_as_dummies(fit, plain)
    assert_allclose(fit.predict(data[:9]), plain.predict(data[:9]))


def test_a_new_row_that_breaks_a_dependence_is_nan():
    data = panel().assign(age=lambda d: 20.0 + d.worker + d.year)
    fit = quiet_lm("y ~ x + age | worker + year", data)
    with pytest.warns(LinealWarning, match="cannot determine 1 of the new rows"):
        assert fit.predict(data[:2].assign(age=[20, 50])).isna().tolist() == [False, True]


@pytest.mark.parametrize("firms", [40, 1500])
def test_workers_who_move_only_to_the_next_firm(firms):
    """The residuals are planted: within each worker and firm, they and `x` sum to zero."""
    rng = np.random.default_rng(1)
    worker = np.repeat(np.arange(2 * firms), 4)
    firm = worker // 2 + np.tile([0, 0, 1, 1], 2 * firms)
    x, noise = (np.kron(rng.normal(size=4 * firms), [1, -1]) for _ in range(2))
    noise -= x * (x @ noise) / (x @ x)
    drift = rng.normal(size=firms + 1).cumsum()
    data = pd.DataFrame({"worker": worker, "firm": firm, "x": x + firm})
    data["y"] = 2 * data.x + drift[firm] + np.sin(worker) + noise
    fit = lineal.lm("y ~ x | worker + firm", data)
    assert_allclose(fit.coef(), 2, 1e-12)
    assert_allclose(fit.residuals(), noise, atol=1e-10)
    assert_allclose(fit.fixef()["firm"], drift - drift[0], atol=1e-8)


def test_separate_groups(source):
    data = panel().assign(firm=lambda d: d.firm % 3 + 10 * (d.worker % 4))
    fit = lineal.lm("y ~ x | worker + firm", source(data))
    assert fit.df_residual() == 240 - 1 - (40 + 12 - 4)
    assert fit.fixef()["firm"][[0, 10, 20, 30]].tolist() == [0] * 4
    with pytest.warns(LinealWarning, match="cannot determine"):
        predicted = fit.predict({"x": [0, 0], "worker": [1, 1], "firm": [12, 22]})
    assert predicted.isna().tolist() == [False, True]


@pytest.mark.parametrize("weights", [None, "exp(6 * w)"])
def test_age_period_and_cohort_lose_one_more_degree_of_freedom(weights):
    data = panel(1200, 200).assign(age=lambda d: d.worker % 30 + d.year)
    fit = lineal.lm("y ~ x | worker + year + age", data, weights=weights)
    assert fit.df_residual() == 1200 - 1 - (200 + 6 + 35 - 3)
    with pytest.warns(LinealWarning, match="cannot determine"):
        assert fit.predict(data[:2].assign(age=[0, 7])).isna().tolist() == [False, True]


def test_singletons_that_make_other_singletons(source):
    links = np.arange(1, 41)
    tail = panel(40).assign(worker=39 + (links + 1) // 2, firm=7 + links // 2)
    data = pd.concat([panel(), tail], ignore_index=True)
    data.loc[3, "x"] = np.nan
    fit = lineal.lm("y ~ x | worker + firm", source(data), na_action="exclude")
    assert (fit.nobs(), fit.summary().singletons) == (239, 40)
    assert "(1 observation deleted due to missingness)\n  (40 observations" in str(fit.summary())
    assert fit.residuals().isna().sum() == fit.predict(data).isna().sum() == 41
    assert_as_dummies(fit, lineal.lm("y ~ x | worker + firm", data[:240]))
    with pytest.raises(DataError, match="each is alone in a level of `worker` and `firm`"):
        lineal.lm("y ~ x | worker + firm", tail)


def test_tolerances_are_relative_to_each_column(source):
    data = panel().assign(seconds=lambda d: (20 * d.w).round(), y=lambda d: d.y.round())
    data["stamp"] = 1.7e9 + 86400 * 30 * data.worker + 86400 * data.firm**2 + data.seconds
    data["huge"], data["tiny"] = 1e12 + 1e9 * data.worker + data.y, 1e-12 * data.x
    fit = lineal.lm("huge ~ stamp + tiny | worker + firm", source(data))
    want = lineal.lm("y ~ seconds + tiny | worker + firm", data)
    assert_allclose(fit.summary().coefficients, want.summary().coefficients, 1e-9)
    assert_allclose(fit.vcov(cluster="worker"), want.vcov(cluster="worker"), 1e-5)


def test_a_cubic_in_years_and_a_perfect_fit():
    data = panel().assign(t=lambda d: 2000 + d.year)
    cubic = "y ~ t + I(t^2) + I(t^3)"
    fit = lineal.lm(f"{cubic} | firm", data)
    assert_as_dummies(fit, lineal.lm(f"{cubic} + factor(firm)", data), 1e-6)
    with pytest.warns(LinealWarning, match="fitted perfectly"):
        assert lineal.lm("I(y - noise) ~ x | worker + firm", data).sigma() == 0


@pytest.mark.parametrize(
    ("formula", "error", "message"),
    [
        ("y ~ x + year | firm + year", FormulaError, r"both sides.*x ~ z.*ivreg"),
        ("y ~ x | z", DataError, r"holds fractions.*x ~ z.*ivreg"),
        ("y ~ x | firm * year", FormulaError, "is not a fixed effect"),
        ("y ~ x | firm | year", FormulaError, "follow one bar"),
        ("y ~ x + (1 | firm)", FormulaError, "no random effects"),
        ("y ~ x | e ~ z | firm", FormulaError, "Instruments come last"),
        ("y ~ x + e | e ~ z", FormulaError, "`e` is instrumented"),
        ("y ~ x | e + w ~ z", LinealError, "at least 2 instruments, but .* only `z`"),
        ("y ~ x | e ~ I(2 * x)", LinealError, "adds nothing to the other regressors"),
        ("y ~ x | worker | e ~ sin(worker)", LinealError, "nothing to .* and the effects"),
        ("cbind(y, w) ~ x | firm", LinealError, "one response"),
        ("y ~ I(1 / year) | firm", DataError, "finite values"),
    ],
)
def test_mistakes_are_named(formula, error, message):
    with pytest.raises(error, match=message):
        lineal.lm(formula, panel())


def test_the_summary_tells_of_weak_instruments():
    data = panel(2000).assign(twin=lambda d: d.z + d.w)
    assert "weak" not in str(lineal.lm("y ~ x | e ~ z", data).summary())
    assert "of `e` are weak" in str(lineal.lm("y ~ x | e ~ z2", data).summary())
    both = lineal.lm("y ~ x | e + twin ~ z + z2", data)
    assert both.iv_tests().statistic.iloc[:2].min() > 100
    assert "hardly tell `e` from `twin`" in str(both.summary())


def test_new_levels_and_what_needs_dummies_are_refused():
    fit = lineal.lm("y ~ x | worker", panel())
    with pytest.raises(DataError, match="`worker` has the new level `77` in row 1"):
        fit.predict({"x": [0, 0], "worker": [3, 77]})
    lenient = fit.predict({"x": [0, 0], "worker": [3, 77]}, new_levels="nan")
    assert lenient.isna().tolist() == [False, True]
    for refused in (
        fit.hatvalues,
        fit.drop1,
        lambda: fit.predict(se_fit=True),
    ):
        with pytest.raises(LinealError, match=r"factor\(g\)|linear_hypothesis"):
            refused()
    with pytest.raises(LinealError, match='Use "HC1"'):
        fit.vcov("HC3")


def test_tests_of_terms_and_average_slopes_are_those_with_dummies():
    formula = "y ~ x * grade + I(x^2)"
    fit = lineal.lm(f"{formula} | region + year", WAGES)
    dummies = lineal.lm(f"{formula} + region + factor(year)", WAGES)
    terms = fit.anova().index[:-1]
    assert_allclose(fit.anova().F[terms], dummies.anova(type=2)["F value"][terms])
    ours, want = (each.avg_slopes(["x", "grade"], vcov="HC1") for each in (fit, dummies))
    assert_allclose(ours[["estimate", "std_error"]], want[["estimate", "std_error"]])


def test_functions_that_take_no_bar_say_so():
    for formula in ("worker ~ x | firm", "worker ~ x | e ~ z"):
        for function in (lineal.model_matrix, partial(lineal.lm_by, by="year")):
            with pytest.raises(LinealError, match="bar"):
                function(formula, panel())


def test_update_adds_keeps_and_removes_the_bar():
    data = panel()
    fit = lineal.lm("y ~ x", data).update(". ~ . | worker").update(". ~ . + w | . + firm")
    assert fit.formula() == "y ~ x + w | worker + firm"
    assert list(fit.model_frame()) == ["y", "x", "w", "worker", "firm"]
    assert fit.update(". ~ . | e ~ z").formula() == "y ~ x + w | worker + firm | e ~ z"
    assert fit.update(subset="year > 0").nobs() == 200
    plain = fit.update(". ~ . | 0")
    assert type(plain) is lineal.Fit
    assert_allclose(plain.predict(data[["x", "w"]]), lineal.lm("y ~ x + w", data).fitted())
    as_in_aer = lineal.ivreg("y ~ e + x | . - e + z", data).update(". ~ . + w | . + w")
    assert as_in_aer.formula() == "y ~ e + x + w | x + w + z"
    assert_allclose(as_in_aer.coef(), lineal.lm("y ~ x + w | e ~ z", data).coef())


def test_a_later_change_to_the_data_is_noticed():
    data = {name: column.to_numpy(copy=True) for name, column in panel(30_000).items()}
    fit = lineal.lm("y ~ x | worker + firm", data)
    assert len(fit.residuals()) == 30_000
    data["y"][12_345] += 1
    with pytest.raises(DataError, match="has changed"):
        fit.residuals()
