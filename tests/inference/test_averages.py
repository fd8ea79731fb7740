"""Average slopes, comparisons and predictions, the delta method, and cross-validation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matching import as_floats, expected
from matplotlib import pyplot
from numpy.testing import assert_allclose
from shelf import quiet_lm, quietly, trial

import lineal

R = expected("averages")
CASES = [name for name in R if not name.startswith(".")]
NUMBERS = ["estimate", "std_error"]


def extended():
    data = trial()
    return data.assign(
        high=(data.y2 > data.y2.median()).astype(float),
        odd=data.year % 2,
        late=data.year > 2003,
        fold=np.arange(len(data)) % 4,
    )


def fitted(name, data):
    arguments = R[name]["arguments"]
    return (lineal.glm if "family" in arguments else lineal.lm)(data=data, **arguments)


def simulated(n=400, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n)})
    data["g"] = rng.choice(["a", "b", "c"], n)
    data["y"] = data.x * (1 + (data.g == "b")) + data.z + rng.normal(size=n)
    return data.assign(hit=(data.y > 0).astype(int))


@pytest.mark.parametrize("name", CASES)
def test_as_in_r(name):
    data = extended()
    fit = fitted(name, data)
    scope = {"fit": fit, "new": data.loc[fit.fitted().index[:7]]}
    for call, want in R[name]["answers"].items():
        got = eval(f"fit.{call}", scope)
        if call.startswith("cv"):
            assert got == pytest.approx(want, rel=1e-7), call
            continue
        if call.startswith("avg_predictions('x'"):
            assert_allclose(got.contrast.astype(float), as_floats(want["labels"]), 1e-6)
        elif want["labels"]:
            assert got.contrast.tolist() == want["labels"], call
        values = np.nan_to_num(as_floats(want["values"]).T)  # R has NA for an error of zero
        assert_allclose(got[NUMBERS], values, 2e-5, 1e-7 * np.abs(values).max(), err_msg=call)


@pytest.mark.parametrize("name", ["curves", "gaps", "logit"])
def test_blocks_and_files_give_the_same(name, tmp_path):
    data = extended().sort_values("g", ignore_index=True)
    data.to_parquet(tmp_path / "rows.parquet")
    plain = fitted(name, data)
    with lineal.options(block_rows=25):
        fit = fitted(name, tmp_path / "rows.parquet")
        for call in ("avg_slopes", "avg_comparisons"):
            got, want = (getattr(x, call)(by=["late", "k"]) for x in (fit, plain))
            pd.testing.assert_frame_equal(got, want, rtol=1e-7, atol=1e-9)
        for arguments in ({"k": 3, "seed": 1}, {"folds": "fold"}):
            pd.testing.assert_frame_equal(
                fit.cv(**arguments).by_fold, plain.cv(**arguments).by_fold
            )


def test_a_plain_slope_is_its_coefficient():
    fit = lineal.lm("y ~ x + g", simulated())
    for options in ({}, {"cluster": "g"}):
        want = fit.tidy(conf_int=True, **options).iloc[1:, 1:]
        assert_allclose(fit.avg_slopes(**options).iloc[:, 2:], want, 1e-9)


def test_a_logits_errors_do_not_depend_on_units():
    data = simulated()
    want = lineal.glm("hit ~ x * z", data, "binomial").avg_slopes()[NUMBERS]
    for unit in (1e3, 1e-6):
        moved = data.assign(x=unit * (data.x + 5), z=unit * (data.z + 9))
        got = lineal.glm("hit ~ x * z", moved, "binomial").avg_slopes()[NUMBERS]
        assert_allclose(got * unit, want, 1e-8)


@pytest.mark.parametrize(
    ("term", "slope"),
    [
        ("log(x)", lambda x: 1 / x),
        ("own_log(x)", lambda x: 1 / x),
        ("log(x, 3)", lambda x: 1 / x / np.log(3)),
        ("I(x^x)", lambda x: x**x * (1 + np.log(x))),
        ("I(-2 / (1 + x) * x)", lambda x: -2 / (1 + x) ** 2),
        ("pmax(x - 2, 0)", lambda x: (1 + np.sign(x - 2)) / 2),
        ("abs(x - 2)", lambda x: np.sign(x - 2)),
        ("ifelse(x > 2, 5 * x, x)", lambda x: np.where(x > 2, 5, 1)),
        ("I((x > 2) * x)", lambda x: x > 2),
        ("I(x %% 2)", np.ones_like),
        ("asin(x / 4)", lambda x: 1 / np.sqrt(16 - x * x)),
        ("own_square(x)", lambda x: 2 * x),
    ],
)
def test_slopes_at_kinks_jumps_and_edges(term, slope):
    x = np.array([1e-12, 1e-6, 0.3, 1, 2 - 1e-7, 2, 2 + 1e-7, 2.5, 3])
    data = pd.DataFrame({"x": x, "y": np.sin(x), "row": range(len(x))})
    env = {"own_log": np.log, "own_square": lambda x: np.where(x <= 3, x * x, np.nan)}
    fit = lineal.lm(f"y ~ {term}", data, env=env)
    got = fit.avg_slopes(by="row")["estimate"] / fit.coef().iloc[1]
    assert_allclose(got, slope(x), 1e-5, 1e-9)


def test_a_column_only_inside_a_factor_gets_differences():
    fit = lineal.lm("y ~ cut(x, c(-9, 0, 1, 9)) + I(z > 0) + relevel(g, 'c')", simulated())
    got = fit.avg_slopes()
    assert got.term.tolist() == ["x", "x", "I(z > 0)", "g", "g"]
    assert got.contrast.tolist() == [
        "(0,1] - (-9,0]",
        "(1,9] - (-9,0]",
        "TRUE - FALSE",
        "a - c",
        "b - c",
    ]
    assert_allclose(got.estimate, fit.coef()[1:])


def test_a_column_in_several_factors_is_set_in_all():
    data = extended()
    fit = lineal.lm("y ~ interaction(h, k > 2) + factor(k):x + I(h == 'p'):z", data)
    for name, values in {"k": sorted(set(data.k)), "h": ["p", "q"]}.items():
        want = [fit.predict(data.assign(**{name: value})).mean() for value in values]
        assert_allclose(fit.avg_predictions(name).estimate, want)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_step_to_an_unseen_level_is_nan(family):
    fit = lineal.glm("hit ~ factor(k)", simulated().assign(k=np.arange(400) % 3), family)
    assert fit.avg_comparisons({"k": 1}, by="k").estimate.isna().tolist() == [False, False, True]


def test_indicators_are_compared_with_their_reference():
    fit = lineal.lm("y ~ i(k, ref = 1)", simulated().assign(k=np.arange(400) % 3))
    got = fit.avg_slopes()
    assert got.contrast.tolist() == ["0 - 1", "2 - 1"]
    assert_allclose(got.estimate, fit.coef()[1:])


def test_dates_count_in_days():
    data = simulated()
    data["days"] = (100 * data.x).round()
    data["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(data.days, "D")
    got, want = (lineal.lm(f"y ~ ns({x}, 3) * g", data) for x in ("day", "days"))
    for call in ("avg_slopes", "avg_comparisons"):
        assert_allclose(getattr(got, call)()[NUMBERS], getattr(want, call)()[NUMBERS], 1e-6)
    assert_allclose(got.avg_predictions("day")[NUMBERS], want.avg_predictions("days")[NUMBERS])


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_what_is_not_determined_is_nan(family):
    data = simulated().assign(twice=lambda d: 2e-9 * d.x)
    data["h"] = np.where((data.g != "c") & (np.arange(len(data)) % 2 == 1), "q", "p")
    with quietly():
        fit = lineal.glm("hit ~ x + twice + z + g * h", data, family)
    got = fit.avg_slopes()
    assert got.estimate.isna().tolist() == [True, True, False, False, True, True]
    assert fit.avg_comparisons("h", by="g").estimate.isna().tolist() == [False, False, True]
    assert "NaN: the fit does not determine" in str(got)
    assert fit.delta_method("twice + z").isna().all(axis=None)


def test_separated_rows_come_back_when_their_level_is_changed():
    data = simulated()
    data.loc[data.g == "c", "hit"] = 0
    with quietly():
        fit = lineal.glm("hit ~ x + g", data, "binomial")
    rest = lineal.glm("hit ~ x + g", data[data.g != "c"], "binomial")
    want = rest.avg_predictions("g", newdata=data.assign(g="a"))[NUMBERS]
    got = fit.avg_predictions("g")[NUMBERS]
    assert_allclose(got, np.vstack([want, [0, 0]]), 1e-6, 1e-12)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("options", [{}, {"vcov": "HC1"}, {"cluster": "hit"}])
def test_a_large_factor_gives_what_its_dummies_do(family, options):
    data = simulated(1300).assign(k=lambda d: np.arange(len(d)) % 210, y=lambda d: d.hit + 1)
    dummies = pd.DataFrame(np.eye(210)[:, 1:], list(map(str, range(210))), range(1, 210))
    with quietly():
        fits = [
            lineal.glm("y ~ x * z + factor(k)", data, family, contrasts=contrasts)
            for contrasts in (None, {"factor(k)": dummies})
        ]
        got, want = (fit.avg_comparisons({"x": 1, "k": [3, 9]}, **options) for fit in fits)
        assert "Not shown, being so large: `k`" in str(fits[0].avg_slopes())
    assert_allclose(got[NUMBERS], want[NUMBERS], 1e-7)


def test_a_saved_fit_averages_over_new_rows(tmp_path):
    data = extended()
    fit = fitted("kinds", data)
    fit.save(tmp_path / "fit.json")
    saved = lineal.load(tmp_path / "fit.json")
    pd.testing.assert_frame_equal(saved.avg_slopes(newdata=data), fit.avg_slopes(), rtol=1e-8)


def test_new_rows_do_not_choose_the_values_for_a_saved_fit(tmp_path):
    data = extended().assign(u=lambda d: 1 + np.arange(len(d)) % 5)
    fit = lineal.lm("y2 ~ log(u) + odd", data)
    fit.save(tmp_path / "fit.json")
    saved, new = lineal.load(tmp_path / "fit.json"), data.assign(u=1)
    pd.testing.assert_frame_equal(saved.avg_slopes(newdata=new), fit.avg_slopes(newdata=new))
    with pytest.raises(lineal.LinealError, match="quartiles of `u`"):
        saved.avg_predictions("u", newdata=data)
    with pytest.raises(lineal.LinealError, match="`odd` is always 0 or 1"):
        saved.avg_slopes(newdata=data.assign(odd=0.5))


def test_separated_rows_have_no_slope_and_no_test():
    data = simulated()
    data.loc[data.g == "b", "hit"], data.loc[data.g == "c", "hit"] = 0, 1
    with quietly():
        fit = lineal.glm("hit ~ x + g", data, "binomial")
    assert fit.avg_slopes("x", by="g").estimate[1:].tolist() == [0, 0]
    found = fit.avg_comparisons({"g": ["b", "c"]}).iloc[0]
    assert found.estimate == 1
    assert np.isnan(found.statistic)


def test_printing_and_plotting():
    data = simulated()
    data.loc[:2, "g"] = None
    found = pickle.loads(pickle.dumps(lineal.lm("y ~ x * z", data).avg_slopes(by="g", vcov="HC3")))
    assert list(found.columns[:4]) == ["term", "contrast", "g", "estimate"]
    for part in ("Average slopes of y, over 397 rows", "Standard errors: HC3", "missing: 3 rows"):
        assert part in str(found)
    figure = found.plot()
    assert [label.get_text() for label in figure.axes[1].get_yticklabels()] == ["a", "b", "c"]
    assert_allclose(figure.axes[1].lines[-1].get_xdata(), found.estimate[3:])
    pyplot.close(figure)


@pytest.mark.parametrize("text", R[".delta"])
def test_delta_method(text):
    fit = lineal.lm("y ~ x * h + I(x^2)", trial())
    for spelling in (text, text.replace("`", "")):
        assert_allclose(fit.delta_method(spelling).iloc[0], R[".delta"][text], 1e-8)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ ns(x, 2) + relevel(g, 'b')"])
@pytest.mark.parametrize("level", ["a", "c"])
def test_a_fold_that_holds_all_of_a_level(formula, level):
    data = simulated()
    data["fold"] = np.where(data.g == level, 0, np.arange(len(data)) % 3)
    with pytest.warns(lineal.LinealWarning, match="cannot predict"):
        got = lineal.lm(formula, data).cv(folds="fold")
    errors = pd.concat(
        held.y - lineal.lm(formula, data[data.fold != j]).predict(held, new_levels="nan")
        for j, held in data.groupby("fold")
    )
    assert got.left_out == (data.g == level).sum() == errors.isna().sum()
    assert got.mse == pytest.approx((errors**2).mean(), rel=1e-10)


@pytest.mark.parametrize("formula", ["y ~ x + z", "I(x + y / 1e7) ~ x", "y ~ x + factor(k)"])
def test_folds_from_sums_are_those_of_refitting(formula):
    data = simulated(1500).assign(k=lambda d: np.arange(len(d)) % 211)
    folds = np.arange(len(data)) % 3
    got = lineal.lm(formula, data).cv(folds=folds)
    assert got.mse == pytest.approx(lineal.glm(formula, data).cv(folds=folds).mse, rel=1e-7)


def test_many_rows_are_dealt_evenly_whatever_the_blocks():
    fit = lineal.lm("y ~ x + g", simulated(40_000))
    want = fit.cv(seed=3).by_fold
    with lineal.options(block_rows=7001):
        pd.testing.assert_frame_equal(fit.cv(seed=3).by_fold, want)
    assert want.n.sum() == 40_000
    assert want.n.std() < 60


@pytest.mark.parametrize(
    "term", ["g", "relevel(g, 'b')", "ordered(g)", "i(g, z)", "interaction(g, z > 0)"]
)
def test_new_levels_as_nan(term):
    fit = quiet_lm(f"y ~ x + {term}", simulated())
    new = pd.DataFrame({"x": 1.0, "z": 1.0, "g": ["a", "new", "c"]})
    got = fit.predict(new, "confidence", new_levels="nan")
    pd.testing.assert_frame_equal(got, fit.predict(new.drop(1), "confidence").reindex(new.index))
    with pytest.raises(lineal.LinealError, match="new"):
        fit.predict(new)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("avg_slopes('xx')", "`xx` is not a predictor"),
        ("avg_slopes(by='gg')", "no column `gg` for `by`"),
        ("avg_slopes(newdata=data[:0])", "no rows"),
        ("avg_slopes(newdata=data, wts=True)", "fit's weights"),
        ("avg_comparisons({'g': 2})", "give levels"),
        ("avg_comparisons({'g': ['a', 'q']})", "no level `q`"),
        ("avg_comparisons({'x': [1]})", "two values"),
        ("avg_predictions({'x': ['a']})", "must be numbers"),
        ("delta_method('x / gq')", "no coefficient `gq`"),
        ("delta_method('sum(x)')", "whole column"),
        ("cv(1)", "`k` must be"),
        ("cv(folds=np.zeros(len(data)))", "two folds"),
        ("cv(folds=np.where(data.x > 0, 1, np.nan))", "missing for some"),
        ("cv(3, folds='g')", "nothing for `k`"),
        ("cv(folds='g')", "No row can be predicted"),
        ("predict(data, new_levels='drop')", "new_levels"),
    ],
)
def test_refusals(call, message):
    data = simulated()
    with pytest.raises(lineal.LinealError, match=message):
        eval(f"fit.{call}", {"fit": lineal.lm("y ~ x + g", data), "data": data, "np": np})


def with_firms():
    return simulated().assign(firm=lambda d: np.arange(len(d)) % 13, w=lambda d: d.x + d.z**2)


def test_fixed_effects_give_what_their_dummies_do():
    data = with_firms().assign(x=lambda d: d.x + 1000)
    got, want = (lineal.lm(f"y ~ x * g + I(z^2) {x}", data) for x in ("| firm", "+ factor(firm)"))
    for call in ("avg_slopes", "avg_comparisons"):
        ours, theirs = getattr(got, call)(by="g"), getattr(want, call)(["x", "g", "z"], by="g")
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-6)
    assert got.cv(4, seed=1).mse == pytest.approx(want.cv(4, seed=1).mse)
    with pytest.raises(lineal.LinealError, match="`firm` makes fixed effects"):
        got.avg_slopes("firm")


def test_averages_that_rest_on_the_fixed_effects_have_no_errors():
    data = with_firms().assign(y=lambda d: (d.y - d.y.min()).round())
    got, want = (
        lineal.glm(f"y ~ x * g {x}", data, "poisson") for x in ("| firm", "+ factor(firm)")
    )
    for call, name in (("avg_slopes", "x"), ("avg_predictions", "g")):
        ours, theirs = getattr(got, call)(name), getattr(want, call)(name)
        assert ours.estimate.tolist() == pytest.approx(theirs.estimate.tolist())
        assert ours.std_error.isna().all()
        assert "fixed effects" in str(ours)


def test_a_new_level_of_a_fixed_effect():
    data = with_firms()
    fit = lineal.lm("y ~ x | firm", data)
    got = fit.predict({"x": 1, "firm": [1, 99]}, new_levels="nan")
    assert got.isna().tolist() == [False, True]
    with pytest.warns(lineal.LinealWarning, match="cannot predict 31 rows"):
        fit.cv(folds=np.where(data.firm == 0, 0, np.arange(len(data)) % 3))


def test_instruments():
    data = with_firms()
    fit = lineal.lm("y ~ g | x ~ w", data)
    want = fit.tidy(conf_int=True).set_index("term").loc["x"]
    assert_allclose(fit.avg_slopes("x").iloc[0, 2:].astype(float), want)
    assert fit.avg_predictions().estimate[0] == pytest.approx(data.y.mean())
    assert sorted(set(fit.avg_slopes().term)) == ["g", "x"]
    folds = np.arange(len(data)) % 3
    errors = [
        rows.y - fit.update(data=data[folds != j]).predict(rows) for j, rows in data.groupby(folds)
    ]
    assert fit.cv(folds=folds).mse == pytest.approx((pd.concat(errors) ** 2).mean())


def test_a_glm_with_fixed_effects_is_validated_as_with_dummies():
    got, want = (lineal.glm(f"hit ~ x {x}", with_firms(), "poisson") for x in ("| g", "+ g"))
    assert got.cv(4, seed=1).mse == pytest.approx(want.cv(4, seed=1).mse)


def test_streamed_groups_keep_their_declared_order():
    import dask.dataframe as dd

    data = trial()[["y", "x"]].dropna()
    arms = np.resize(["low", "mid", "high"], len(data))
    data["arm"] = pd.Categorical(arms, ["high", "mid", "low"])
    parts = dd.from_map(lambda rows: data.iloc[rows], [slice(1), slice(1, None)], meta=data[:0])
    got, want = (lineal.lm("y ~ x * arm", x).avg_slopes("x", by="arm") for x in (parts, data))
    assert list(got["arm"]) == ["high", "mid", "low"]
    assert_allclose(got[NUMBERS], want[NUMBERS], rtol=1e-9)
