"""Saved fits, and fits that grow."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal import LinealError
from lineal.saving import envelope

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")

CALLS = {
    **SHELF,
    "transforms": {
        "formula": "log(y) ~ ns(x, 3) + cut(u, c(-Inf, 0, Inf)) + I(z - mean(z)) + I(g %in% some)",
        "env": {"some": ["ctl", "low"]},
    },
    "contrasts": {"formula": "y ~ g * factor(k)", "contrasts": {"g": "sum", "factor(k)": "poly"}},
    "dot": {"formula": "y ~ . - firm - gappy - w0"},
    "hard": {"formula": "y ~ poly(year, 3, raw = TRUE) + I(x * 1e160)"},
    "few": {"formula": "y ~ x + z", "subset": "x > 12.5"},
    "named": {"formula": "y ~ x + g", "method": "svd"},
    "white": {"formula": "y ~ x + firm", "vcov": "HC1", "weights": "w0"},
    "clustered": {"formula": "y ~ x + firm", "cluster": ["k", "year"]},
    "serial": {"formula": "y ~ x + firm", "vcov": "NW"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.json"


def saved_and_loaded(fit, path, **options):
    fit.save(path)
    return lineal.load(path, **options)


def assert_same_answers(a, b):
    assert str(a.summary()) == str(b.summary())
    assert_frame_equal(a.summary().coefficients, b.summary().coefficients, check_exact=True)
    assert str(a.anova()) == str(b.anova())
    predictions = [fit.predict(trial(), interval="prediction") for fit in (a, b)]
    assert_frame_equal(*predictions, check_exact=True)


@pytest.mark.parametrize("absorb", [False, True])
@pytest.mark.parametrize("name", CALLS)
def test_a_loaded_fit_gives_the_same_answers(name, absorb, path, monkeypatch):
    monkeypatch.setattr("lineal.design.design.ABSORB_FROM", 2 if absorb else 200)
    fit = quiet_lm(data=trial(), **CALLS[name])
    loaded = saved_and_loaded(fit, path)
    assert_same_answers(loaded, fit)
    first = path.read_text()
    loaded.save(path)
    assert path.read_text() == first


def test_derived_and_other_fits_can_be_saved(path):
    data = trial()
    for fit in (
        lineal.lm("y ~ x + z + u + g * h", data).step(),
        lineal.lm("y ~ x + g", data).standardize(),
        lineal.lm("y ~ x", data, weights=data.w.to_numpy(), subset=data.k > 1),
    ):
        assert_same_answers(saved_and_loaded(fit, path), fit)
    several = lineal.lm("cbind(y, y2) ~ x + g", data)
    assert str(saved_and_loaded(several, path).summary()) == str(several.summary())
    x = np.column_stack([np.ones(60), data.x])
    arrays = lineal.lm_fit(x, data.y)
    assert_series_equal(saved_and_loaded(arrays, path).predict(x), arrays.predict(x))


def test_pickle_and_copy():
    fit = shelf_fit("slopes")
    for twin in (pickle.loads(pickle.dumps(fit)), copy.copy(fit), copy.deepcopy(fit)):
        assert_same_answers(twin, fit)
        assert_series_equal(twin.residuals(), fit.residuals())


def test_the_file_holds_no_row(path):
    rng = np.random.default_rng(0)
    for n in (7, 41):
        data = pd.DataFrame(rng.normal(size=(n, 3)), [f"patient{i}" for i in range(n)], list("yxw"))
        lineal.lm("y ~ x", data, weights=data.w.abs()).save(path)
        text = path.read_text()
        assert "patient" not in text
        assert not any(f"{abs(value):.9f}"[:-1] in text for value in data.to_numpy().ravel())


def test_what_needs_rows_says_so(path):
    loaded = saved_and_loaded(shelf_fit("simple"), path)
    for method in (loaded.residuals, loaded.hatvalues, loaded.predict, loaded.model_matrix):
        with pytest.raises(LinealError, match="needs the rows"):
            method()


def test_a_function_is_asked_for_again(path):
    env = {"half": lambda v: v / 2}
    fit = lineal.lm("y ~ half(x)", trial(), env=env)
    with pytest.raises(LinealError, match="calls `half`, and a saved fit holds no code"):
        saved_and_loaded(fit, path)
    assert_same_answers(lineal.load(path, env=env), fit)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-200], "damaged.*not complete JSON"),
        (lambda text: text.replace('"complete": 60', '"complete": 61'), "damaged.*checksum"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer lineal"),
        (lambda text: "[1, 2]", "not a fit that lineal saved"),
        (lambda text: "", "not complete JSON"),
    ],
)
def test_a_spoilt_file_is_refused(path, spoil, message):
    shelf_fit("simple").save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(LinealError, match=message):
        lineal.load(path)


def test_a_reformatted_file_opens(path):
    fit = shelf_fit("factors")
    fit.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True))
    assert_same_answers(lineal.load(path), fit)


def assert_same_fit(a, b):
    assert_frame_equal(a.summary().coefficients, b.summary().coefficients, rtol=1e-10)
    assert_series_equal(a.coef(), b.coef(), rtol=1e-10)
    assert a.aic() == pytest.approx(b.aic())


@pytest.mark.parametrize("name", [name for name in SHELF if name != "slopes"])
def test_added_rows_give_the_fit_on_all(name, path):
    data = trial()
    whole, start = shelf_fit(name), quiet_lm(data=data[:25], **SHELF[name])
    grown = start.add(data[25:26]).add(data[26:26]).add(data[26:])
    assert_same_fit(grown, whole)
    assert_series_equal(grown.residuals(), whole.residuals())
    assert str(grown.summary()) == str(whole.summary())
    regrown = saved_and_loaded(saved_and_loaded(start, path).add(data[25:40]), path).add(data[40:])
    assert_same_fit(regrown, whole)
    assert "Not shown" in str(regrown.summary())


@pytest.mark.parametrize("contrast", ["treatment", "sum"])
def test_added_rows_may_bring_a_new_baseline(contrast, path):
    data = trial()
    fit = lineal.lm("y ~ g * x", data[data.g != "ctl"], contrasts={"g": contrast})
    grown = saved_and_loaded(fit, path).add(data[data.g == "ctl"])
    assert_same_fit(grown, lineal.lm("y ~ g * x", data, contrasts={"g": contrast}))


def test_adding_keeps_the_digits_of_a_hard_fit(path):
    data, formula = trial(), "y ~ g * I(x + 1.7e9) + poly(year, 3, raw = TRUE)"
    grown = saved_and_loaded(lineal.lm(formula, data[:40]), path).add(data[40:])
    assert_same_fit(grown, lineal.lm(formula, data))


def test_adding_rows_that_need_more_digits(path):
    data = trial()
    far = data[:3].assign(x=1e9 + data.x[:3], z=1e9 + data.z[:3])
    fit = lineal.lm("y ~ x + z", data, tol=0)
    assert_same_fit(fit.add(far), lineal.lm("y ~ x + z", pd.concat([data, far]), tol=0))
    with pytest.raises(LinealError, match="too few digits"):
        saved_and_loaded(fit, path).add(far)


def test_adding_says_why_it_cannot():
    data = trial()
    for formula in ("y ~ poly(x, 2)", "y ~ I(x - mean(x))", "y ~ ns(x, 3)", "y ~ cut(x, 3)"):
        with pytest.raises(LinealError, match="learned from all the old rows"):
            lineal.lm(formula, data).add(data)
    with pytest.raises(LinealError, match="`weights` was an array"):
        lineal.lm("y ~ x", data, weights=data.w).add(data)
    fit = lineal.lm("y ~ scale(x, 10, 2) + g", data)
    with pytest.raises(LinealError, match="new data has no column `g`"):
        fit.add(data[["y", "x"]])
    with pytest.raises(LinealError, match="`g` held text in the fit, but holds numbers here"):
        fit.add(data.assign(g=1))


def lasting_data():
    data = trial()
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(data.index * 3, unit="D")
    return data.assign(t=days, o=pd.Categorical(data.k, ordered=True))


#: The calls behind the files in tests/saved. Those files are never written again.
LASTING = {
    "rich": {
        "formula": "log(y) ~ g * ns(x, 2) + o + poly(z, 2) + cut(u, c(-Inf, 0, Inf))"
        " + I(t - min(t)) + I(firm %in% some) + gappy + offset(u/9)",
        "weights": "w0",
        "subset": "year > 2001",
        "contrasts": {"g": "sum"},
        "env": {"some": ["f1", "f2"]},
    },
    "hard": {"formula": "y ~ firm + poly(year, 3, raw = TRUE) + x + I(2 * x)"},  # firm absorbed
    "few": {"formula": "y ~ x + z", "subset": "x > 12.5"},
    "large": {"formula": "y ~ x + gappy + firm", "weights": "w0"},  # firm absorbed
    "responses": {"formula": "cbind(y, y2) ~ x + g"},
    "method": {"formula": "y ~ x + g", "method": "qr"},
    "positions": {"formula": "y ~ gappy + g", "subset": "-c(6, 16)", "contrasts": {"g": "SAS"}},
    "weights": {"formula": "y ~ g * x", "weights": "w", "contrasts": {"g": "helmert"}},
    "scaled": {"formula": "y ~ I(x * 1e160) + I(z * 1e-170) + h"},
    "clustered": {"formula": "y ~ x + firm", "cluster": "year"},  # firm absorbed
    "serial": {"formula": "y ~ x + g", "vcov": "NW", "lag": 3},
}
ABSORBING = ("hard", "large", "clustered")


@pytest.mark.parametrize(
    "file", sorted((Path(__file__).parents[1] / "saved").glob("*.json")), ids=lambda f: f.stem
)
def test_files_of_every_version_open_whole(file, monkeypatch, path):
    name = file.stem.rpartition("-")[2]
    monkeypatch.setattr("lineal.design.design.ABSORB_FROM", 2 if name in ABSORBING else 200)
    data, call = lasting_data(), LASTING[name]
    loaded, fresh = lineal.load(file), lineal.lm(data=data, **call)
    assert str(loaded.summary()) == str(fresh.summary())
    assert str(saved_and_loaded(loaded, path).summary()) == str(fresh.summary())
    assert_frame_equal(loaded.vcov(), fresh.vcov(), rtol=1e-7)
    assert_frame_equal(loaded.update(data=data).tidy(), fresh.tidy(), rtol=1e-7)
    if name == "responses":
        assert_frame_equal(loaded.predict(data), fresh.predict(data), rtol=1e-9)
        return
    assert_frame_equal(loaded.anova(), fresh.anova(), rtol=1e-9)
    predictions = [fit.predict(data, interval="prediction") for fit in (loaded, fresh)]
    assert_frame_equal(*predictions, rtol=1e-7)
    if not call.keys() & {"env", "method", "vcov", "cluster"} and name != "positions":
        assert_same_fit(loaded.add(data), lineal.lm(data=pd.concat([data, data]), **call))


def test_a_fit_by_an_unknown_estimator_asks_for_an_upgrade(path):
    shelf_fit("simple").save(path)
    envelope.write(path, envelope.read(path)[1] | {"estimator": "tobit"})
    with pytest.raises(LinealError, match="by `tobit`, which only a newer lineal"):
        lineal.load(path)
