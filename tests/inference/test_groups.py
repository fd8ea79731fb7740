"""`lm_by`, held to single fits of each group's rows."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from shelf import SHELF, quiet_lm, quietly, trial

import lineal
from lineal.inference.linear.groups import fitting as groups
from lineal.solve import batch

quiet_by = quietly()(lineal.lm_by)


def assert_single_fits(data, by, **options):
    fits = quiet_by(data=data, by=by, **options)
    tidy, glance, coef = fits.tidy(conf_int=True), fits.glance().set_index(by), fits.coef()
    keys, terms, values = tidy[by].to_numpy(), tidy.term.to_numpy(), tidy.iloc[:, 2:].to_numpy()
    for key in fits:
        try:
            single = quiet_lm(data=data[data[by] == key], **options)
        except lineal.LinealError:
            assert coef.loc[key].isna().all()
            continue
        own, table = keys == key, single.tidy(conf_int=True)
        got, want = values[own], table.to_numpy()[:, 1:].astype(float)
        assert terms[own].tolist() == table.term.tolist()
        np.testing.assert_allclose(got, want, 1e-9, 1e-12)
        np.testing.assert_allclose(got[:, :2], want[:, :2], 1e-10, 1e-13)
        measures = glance.loc[key].to_numpy()
        np.testing.assert_allclose(measures, single.glance().to_numpy()[0], 1e-9, 1e-12)
        by_term = coef.loc[key].to_dict()
        np.testing.assert_array_equal([by_term[term] for term in terms[own]], got[:, 0])
    assert list(glance) == list(single.glance())


@pytest.mark.parametrize("by", ["k", "firm"])
@pytest.mark.parametrize("name", SHELF)
def test_each_group_of_the_shelf_is_a_single_fit(name, by):
    assert_single_fits(trial(), by, **SHELF[name])


def awkward():
    """Groups that are tiny, far away, constant, perfect or nearly so, and in extreme units."""
    rng = np.random.default_rng(0)
    sizes = {"one": 1, "two": 2, "far": 30, "flat x": 9, "flat y": 9, "perfect": 9, "close": 20}
    sizes |= {"huge": 12, "tiny": 12, "plain": 25}
    key = np.repeat(list(sizes), list(sizes.values()))
    x, z, noise = rng.normal(size=(3, len(key)))
    x = np.where(key == "flat x", 0.1, x)
    y = 1 + 2 * x + noise * np.select([key == "perfect", key == "close"], [0, 1e-9], 1)
    x = x * np.select([key == "huge", key == "tiny"], [1e160, 1e-160], 1) + 1.7e9 * (key == "far")
    table = {"key": key, "x": x, "z": z, "y": np.where(key == "flat y", 0.3, y)}
    return pd.DataFrame(table).assign(w=rng.uniform(1, 9, len(key))).sample(frac=1, random_state=1)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + z", "y ~ 0 + x + z", "y ~ z + I(z^2) + w"])
@pytest.mark.parametrize("by_cholesky", [False, True])
def test_awkward_groups_are_single_fits(formula, weights, by_cholesky, monkeypatch):
    monkeypatch.setattr(batch, "_FEW_VALUES", 0 if by_cholesky else 10**9)
    assert_single_fits(awkward(), "key", formula=formula, weights=weights)


def test_ordinary_trouble_needs_no_single_fit(monkeypatch):
    monkeypatch.delattr(groups, "fit_linear")
    data = awkward().query("key not in ['perfect', 'close', 'huge', 'tiny']")
    assert quiet_by("y ~ x + z", data, "key").coef().notna().sum(axis=1).tolist() == [
        3,
        2,
        3,
        1,
        3,
        2,
    ]


def test_a_quadratic_in_years_keeps_its_digits_in_a_batch(monkeypatch):
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"g": np.arange(90) % 3, "year": rng.integers(1990, 2020, 90)})
    data["y"] = rng.normal(size=90)
    want = [lineal.lm("y ~ year + I(year^2)", rows).coef() for _, rows in data.groupby("g")]
    monkeypatch.delattr(groups, "fit_linear")
    np.testing.assert_allclose(lineal.lm_by("y ~ year + I(year^2)", data, "g").coef(), want, 1e-11)


def test_many_groups_span_many_batches():
    rng, n = np.random.default_rng(1), 120_000
    data = pd.DataFrame({"g": rng.integers(3000, size=n), "x": rng.normal(size=n)})
    data["y"] = data.g * data.x / 1000 + rng.normal(size=n)
    x = data.x - data.groupby("g").x.transform("mean")
    want = (x * data.y).groupby(data.g).sum() / (x * x).groupby(data.g).sum()
    np.testing.assert_allclose(lineal.lm_by("y ~ x", data, "g").coef().x, want, 1e-9)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ scale(x) + I(z - mean(z))"])
def test_a_key_gives_the_whole_fit_of_its_rows(formula):
    data = trial()
    fits = lineal.lm_by(formula, data, "h", weights=data.w.to_numpy(), subset=data.x > 1)
    fit = pickle.loads(pickle.dumps(fits))["q"]
    single = lineal.lm(formula, data[data.h == "q"], weights="w", subset="x > 1")
    pd.testing.assert_series_equal(fit.rstudent(), single.rstudent())
    pd.testing.assert_frame_equal(fit.vcov(cluster="firm"), single.vcov(cluster="firm"))
    np.testing.assert_allclose(fits.coef().loc["q"], fit.coef())
    np.testing.assert_allclose(fit.update(". ~ . + u").coef(), single.update(". ~ . + u").coef())


def test_keys_keep_their_type_and_level_order():
    data = trial()
    kinds = {
        "text": (data.h.map({"p": "Zebra", "q": "apple"}), ["apple", "Zebra"]),
        "declared": (pd.Categorical(np.where(data.h == "p", 10, 2), [10, 7, 2]), [10, 2]),
        "numbers": (np.where(data.h == "p", 10.5, 2), [2, 10.5]),
        "zoned": (
            pd.to_datetime((data.h == "p") * 1, utc=True, unit="h"),
            [*pd.date_range(0, periods=2, freq="h", tz="UTC")],
        ),
        "truth": (data.h == "p", [False, True]),
        "dates": (pd.to_datetime((data.h == "p") * 1, unit="D"), list(pd.date_range(0, periods=2))),
    }
    for values, keys in kinds.values():
        fits = lineal.lm_by("y ~ x", data.assign(key=values), "key")
        assert list(fits) == fits.glance().key.tolist() == fits.tidy().key[::2].tolist() == keys
        assert sum(fit.nobs() for fit in fits.values()) == len(data)


@pytest.mark.parametrize("form", [pl.from_pandas, lambda data: pl.from_pandas(data).lazy()])
def test_several_columns_and_other_sources(form):
    data = trial()[["y", "x", "h", "g"]]
    with lineal.options(block_rows=7):
        fits = lineal.lm_by("y ~ .", form(data), ["h", "g"])
    assert list(fits) == sorted(set(zip(data.h, data.g, strict=True)))
    assert list(fits.tidy())[:3] == ["h", "g", "term"]
    single = lineal.lm("y ~ x", data.query("h == 'q' and g == 'low'"))
    np.testing.assert_allclose(fits.coef().loc["q", "low"], single.coef())
    pd.testing.assert_series_equal(fits["q", "low"].residuals(), single.residuals())
    assert "q" not in fits


def test_later_changes_to_an_array_do_not_reach_the_fits():
    data = {name: trial()[name].to_numpy(copy=True) for name in ("y", "x", "k")}
    with lineal.options(block_rows=7):
        fits = lineal.lm_by("y ~ x", data, "k")
    data["y"] *= 2
    np.testing.assert_allclose(fits[2].coef(), fits.coef().loc[2])


def test_each_kind_of_trouble_is_named_once():
    data = {
        "key": [*"aaaaabbbbbccdd", None],
        "f": list("pqrpqqrqrqpppqp"),
        "x": np.cos(np.arange(15)),
        "y": np.sin(np.arange(15) ** 2),
    }
    with pytest.warns(lineal.LinealWarning) as caught:
        fits = lineal.lm_by("y ~ f + x", data, "key")
    assert [str(warning.message) for warning in caught] == [
        "`key` is missing in 1 of the rows. They are left out.",
        "There is no fit, only NaN, for the group `c`: `f` has only one level, `p`. "
        "A factor needs two or more; leave it out of the formula.",
        "Some coefficients are NaN in the group `d`, where the rows cannot determine `x`.",
        "The coefficients of `f` mean different things in the groups `b` and `d`, "
        "since each fit's contrasts are among the levels that its group has.",
    ]
    assert fits.glance().nobs.tolist() == [5, 5, 0, 2]
    with pytest.raises(KeyError, match="There is no group 'e'. The keys are 'a', 'b', 'c', 'd'."):
        fits["e"]


@pytest.mark.parametrize(
    ("formula", "by", "message"),
    [
        ("y ~ x", "frim", "no column `frim` to group by. Did you mean `firm`?"),
        ("y ~ x", [], "`by` must be the name of a column"),
        ("y ~ x", ["g", "g"], "`by` names `g` twice."),
        ("cbind(y, y2) ~ x", "g", "`lm_by` needs one response"),
        ("y ~ x + g", "g", "`g` has only one level"),
        ("y ~ log(lone)", "g", "`log(lone)` is -Inf in row 0"),
    ],
)
def test_mistakes_are_explained(formula, by, message):
    with pytest.raises(lineal.LinealError) as caught:
        lineal.lm_by(formula, trial(), by)
    assert message in str(caught.value)


def test_level_numbers_are_each_groups_own():
    data = trial().query("not (h == 'p' and k == 2)")
    formula = "y ~ as.numeric(factor(k))"
    table = lineal.lm_by(formula, data, "h").coef()
    for key, rows in data.groupby("h"):
        np.testing.assert_allclose(table.loc[key], lineal.lm(formula, rows).coef())
