"""Marginal means, Tukey's differences and the Box-Cox profile."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matching import as_floats, assert_matches, expected
from scipy import special
from shelf import SHELF, quiet_lm, run, shelf_fit, trial

import lineal
from lineal.inference.effects import studentized_range

R = expected("effects")


def check(fit, call, want):
    """R's `ptukey` is good to about 1e-8, and its `qtukey` to 1e-4."""
    if want is None:
        with pytest.raises(lineal.LinealError):
            run(fit, call)
        return
    got = run(fit, call)
    if call.startswith("boxcox"):
        np.testing.assert_allclose([got.best, *got.interval], want[:3], atol=1e-5)
        np.testing.assert_allclose(got.loglik[10:31:10], want[3:], rtol=1e-9)
        return
    labels = [" | ".join(key) if isinstance(key, tuple) else key for key in got.index]
    assert labels == want.get("labels", want.get("index"))
    for (name, column), values in zip(got.items(), as_floats(want["values"]), strict=True):
        scale = np.abs(np.nan_to_num(values)).max()
        atol = {"p_value": 1e-7, "p adj": 1e-7, "lwr": 1e-5 * scale, "upr": 1e-5 * scale}
        if ".pairs(level" in call:
            atol |= {"lower": 1e-5 * scale, "upper": 1e-5 * scale}
        np.testing.assert_allclose(
            column, values, 1e-8, atol.get(name, 1e-10 * scale), err_msg=f"{call} {name}"
        )


def extended():
    data = trial()
    data["unit"] = data["g"] + np.where((data["g"] != "low") & (data["k"] > 2), "B", "A")
    return data.assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta((10 * data["x"]).round(), "D")
    )


@pytest.mark.parametrize("block_rows", [None, 7])
@pytest.mark.parametrize("name", SHELF)
def test_the_shelf(name, block_rows):
    with lineal.options(block_rows=block_rows):
        fit = shelf_fit(name)
        for call, want in R[name].items():
            if want or "tukey" not in call or "g" not in SHELF[name]["formula"]:  # else R fails
                check(fit, call, want)


@pytest.mark.parametrize("block_rows", [None, 7])
@pytest.mark.parametrize("case", R["cases"], ids=lambda case: f"{case['formula']}: {case['call']}")
def test_grids_and_adjustments(case, block_rows):
    with lineal.options(block_rows=block_rows):
        check(quiet_lm(case["formula"], extended()), case["call"], case["want"])


def test_the_offset_argument_is_averaged():
    with_offset = quiet_lm("y ~ g + x", trial(), offset="log(z)").emmeans("g")["emmean"]
    without = quiet_lm("I(y - log(z)) ~ g + x", trial()).emmeans("g")["emmean"]
    assert_matches(with_offset, (without + np.log(trial()["z"]).mean()).tolist())


def test_a_cut_is_a_factor_like_any_other():
    data = trial().assign(band=lambda d: pd.cut(d["x"], [0, 9, 11, 20]).astype(str))
    fit, plain = quiet_lm("y ~ g + cut(x, c(0, 9, 11, 20))", data), quiet_lm("y ~ g + band", data)
    pd.testing.assert_frame_equal(fit.emmeans("g"), plain.emmeans("g"))


def test_weighted_tukey_equals_the_pairs_of_means_in_a_one_way_layout():
    fit = quiet_lm("y ~ g", trial(), weights="w0")
    tukey, pairs = fit.tukey_hsd("g"), fit.emmeans("g").pairs()
    assert_matches(tukey["diff"], (-pairs["estimate"]).tolist())
    assert_matches(tukey["p adj"], pairs["p_value"].tolist())
    assert "unbalanced" not in str(tukey)
    assert "unbalanced" in str(shelf_fit("factors").tukey_hsd("h"))


@pytest.mark.parametrize(
    "formula", ["y ~ a * b", "y ~ a * b * c", "y ~ 0 + b * a", "y ~ c + b * a"]
)
@pytest.mark.parametrize("term", ["a", "b", "a:b"])
def test_interactions_do_not_make_a_design_unbalanced(formula, term):
    data = pd.MultiIndex.from_product(map(list, ["pq", "rst", "uv", "123"]), names=list("abcd"))
    data = data.to_frame(index=False).assign(y=lineal.Rng(1).rnorm(36))
    assert "unbalanced" not in str(lineal.lm(formula, data).tukey_hsd(term))
    if term != "a:b" or "c" in formula:
        assert "unbalanced" in str(lineal.lm(formula, data[2:]).tukey_hsd(term))


@pytest.mark.parametrize("vcov", [None, "HC1"])
def test_a_large_factor_changes_nothing(vcov):
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"g": np.arange(900) % 210, "h": rng.integers(3, size=900).astype(str)})
    data = data.assign(x=rng.normal(size=900), y=rng.normal(size=900))
    fit = lineal.lm("y ~ factor(g) + h * x", data)
    dense = lineal.lm("y ~ factor(g) + h * x", data, contrasts={"g": "sum"})
    assert fit._model.solution.diagonal is not None
    for options in [{"spec": "h"}, {"spec": "g", "by": "h", "at": {"g": [0, 5, 9, 200]}}]:
        got, want = (each.emmeans(**options, vcov=vcov) for each in (fit, dense))
        pd.testing.assert_frame_equal(got, want, rtol=1e-8)
        pd.testing.assert_frame_equal(got.pairs(), want.pairs(), rtol=1e-8)


def test_a_covariate_far_from_zero_costs_no_digits():
    data = trial().assign(t=lambda d: 1.7e9 + d["k"])
    far, near = quiet_lm("y ~ g + t", data), quiet_lm("y ~ g + k", data)
    pd.testing.assert_frame_equal(
        far.emmeans("g", at={"t": 1.7e9}), near.emmeans("g", at={"k": 0}), rtol=1e-11
    )


def test_means_keep_their_pairs_through_pickle_and_saving(tmp_path):
    fit = shelf_fit("factors")
    means = fit.emmeans("g", at={"x": 10})
    assert str(pickle.loads(pickle.dumps(means)).pairs()) == str(means.pairs())
    fit.save(tmp_path / "fit.lineal")
    saved = lineal.load(tmp_path / "fit.lineal")
    assert str(saved.emmeans("g", at={"x": 10})) == str(means)
    assert str(saved.emmeans("g")) == str(fit.emmeans("g"))


def test_levels_stay_text():
    means = quiet_lm("y ~ g", trial().replace({"g": {"ctl": "<b>\x1b"}})).emmeans("g")
    for table in (means, means.pairs()):
        assert "<b>" not in table._repr_html_()
        assert "\x1b" not in str(table)


def test_the_studentized_range():
    for q, k, df, p in as_floats(R["ptukey"]["values"]).T:
        assert studentized_range.upper_tail(np.array([q]), int(k), df) == pytest.approx(p, abs=1e-5)
        tail = studentized_range.upper_tail(
            np.array([studentized_range.quantile(0.99, int(k), df)]), int(k), df
        )
        assert tail == pytest.approx(0.01, rel=1e-10)
    far = studentized_range.upper_tail(np.array([30.0]), 4, 1e6)  # where Bonferroni is exact
    assert far == pytest.approx(12 * special.stdtr(1e6, -30 / 2**0.5), rel=1e-9, abs=0)


def test_the_profile_is_that_of_mass():
    assert_matches(shelf_fit("multiple").boxcox().loglik, R["mass"])


def test_boxcox_finds_a_sharp_peak():
    x = np.linspace(1, 30, 500)
    found = lineal.lm("y ~ x", {"x": x, "y": (x + 1e-3 * np.sin(x * 1e3)) ** (1 / 0.337)}).boxcox()
    assert found.interval[0] < 0.337 < found.interval[1] < found.interval[0] + 1e-4


@pytest.mark.parametrize(
    ("formula", "call", "message"),
    [
        ("y ~ g + x", "emmeans('gg')", "`gg` is not a predictor in this model. Did you mean `g`?"),
        ("y ~ g + x", "emmeans('g', by='g')", "not also in `by`"),
        ("y ~ g + x", "emmeans('g', at={'g': 'q'})", "`g` has no level `q`."),
        ("y ~ g + x", "emmeans('g', at={'x': 'q'})", "given for `x` must be numbers"),
        ("y ~ g + x", "emmeans('g', at={'x': []})", "No value is given for `x`"),
        ("y ~ g + log(x)", "emmeans('g', at={'x': -1})", "`log(x)` has no value"),
        ("y ~ g + x", "emmeans('x').pairs()", "only one mean"),
        ("y ~ g + x", "emmeans('g').pairs('best')", "`adjust` must be one of 'tukey'"),
        ("y ~ g", "emmeans('pairwise ~ g')", 'write `emmeans("g").pairs()`'),
        ("y ~ g", "emmeans('g').pairs(level=95)", "`level` must lie between"),
        ("y ~ g", "emmeans('g').contrast('poly')", "Give weights on the means"),
        ("y ~ g", "emmeans('g').contrast({'a': [1, -1]})", "`a` needs a number for each of `ctl`"),
        ("y ~ g", "emmeans('g').contrast({'a': [1, -0.33, -0.66]})", "must add up to 0"),
        ("y ~ g", "emmeans('g').contrast({'a': {'lo': 1}})", "no mean `lo`. Did you mean `low`?"),
        ("y ~ g + x", "tukey_hsd('x')", "`x` is not a term made of factors"),
        ("y ~ g + k", "tukey_hsd('k')", "fit `factor(k)`"),
        ("y ~ g + h", "tukey_hsd()", "The choices are `g` and `h`."),
        ("y ~ interaction(g, h) + g", "tukey_hsd('g')", "`g` adds nothing to the terms before it"),
        ("u ~ x", "boxcox()", "needs a positive response, but `u` is -0.82 in row 0."),
        ("y ~ x", "boxcox([0, 1])", "`lambdas` must be 3 to 1,000"),
    ],
)
def test_mistakes(formula, call, message):
    with pytest.raises(lineal.LinealError, match=re.escape(message)):
        run(quiet_lm(formula, trial()), call)


def test_means_over_an_interaction_carry_a_note():
    crossed, note = lineal.lm("y ~ g * h", trial()), "involvement in interactions"
    assert note in str(crossed.emmeans("g"))
    assert note not in str(crossed.emmeans("g", by="h"))
    assert note not in str(lineal.lm("y ~ g + h * x", trial()).emmeans("g"))


def test_a_loaded_fit_knows_the_means_of_its_plain_columns(tmp_path):
    data, path = trial().assign(two=trial().x // 7), tmp_path / "fit.json"
    lineal.lm("y ~ x + g", data[:40]).save(path)
    lineal.load(path).add(data[40:]).save(path)
    np.testing.assert_allclose(
        lineal.load(path).emmeans("g"), lineal.lm("y ~ x + g", data).emmeans("g")
    )
    lineal.lm("y ~ two + g", data.assign(two=data.two.clip(0, 1))).save(path)
    with pytest.raises(lineal.LinealError, match="values of `two`. Give them in `at`"):
        lineal.load(path).emmeans("g")  # which would average over its two values


def test_contrasts_by_level_equal_the_pairs():
    means = lineal.lm("y ~ factor(k) + x", trial()).emmeans("k")
    got = means.contrast({"k1 - k2": {1: 1, 2.0: -1}})
    pd.testing.assert_frame_equal(pd.DataFrame(got), means.pairs("none").iloc[:1])


def test_shorthands_for_the_factors():
    crossed, one_way = lineal.lm("y ~ g * h", trial()), lineal.lm("y ~ g", trial())
    assert str(crossed.emmeans("g:h")) == str(crossed.emmeans(["g", "h"]))
    assert str(one_way.tukey_hsd()) == str(one_way.tukey_hsd("g"))
    odd = lineal.lm("y ~ `g:h`", trial().rename(columns={"g": "g:h"}))
    assert len(odd.emmeans("g:h")) == 3
