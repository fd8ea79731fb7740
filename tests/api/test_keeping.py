"""What a fit keeps, what it shares with its caller, and what it never loses."""

import errno
import json
import pickle
from pathlib import Path

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset
import pytest
from numpy.testing import assert_allclose

import lineal
from lineal import DataError, LinealError, lm
from lineal.api.writing import BY_ROW
from lineal.cli.main import main


def noise(n=60, seed=0):
    r = np.random.default_rng(seed)
    d = pd.DataFrame({"x": r.normal(size=n), "z": r.normal(size=n), "g": r.choice(list("abc"), n)})
    return d.assign(y=d.x + r.normal(size=n), firm=r.integers(9, size=n))


def assert_same(got, want):
    pd.testing.assert_series_equal(got.coef(), want.coef(), rtol=1e-9)
    assert got.nobs() == want.nobs()


def reloaded(fit, **env):
    fit.save("fit.json")
    return lineal.load("fit.json", env)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("choice", [None, "treatment", "sum", "poly", "SAS", [1, 0, -1]])
def test_a_loaded_fit_keeps_its_contrasts(choice, ordered):
    d, other = (
        noise(seed=s).astype({"g": pd.CategoricalDtype(list("abc"), ordered)}) for s in (0, 1)
    )
    fit = lm("y ~ g + x", d, contrasts=choice and {"g": choice})
    for change in (None, ". ~ . + z", ". ~ . - g"):
        assert_same(reloaded(fit).update(change, other), fit.update(change, other))


def test_a_loaded_fit_keeps_its_constants():
    env = {"k": 3, "cuts": [-9, 0, 9], "word": "a", "ids": [1, 2, 3, 4], "day": pd.Timestamp(0)}
    other = noise(seed=1).assign(t=pd.to_datetime(np.arange(-30, 30), unit="D"))
    fit = lm("y ~ I(x^k) + cut(z, cuts) + I(g == word) + I(t > day)", other[10:], env=env)
    assert_same(reloaded(fit).update(data=other), fit.update(data=other))
    fit = lm("y ~ x", noise(), subset="firm %in% ids", env=env)
    with pytest.raises(LinealError, match="needs `ids`, which the saved fit does not hold"):
        reloaded(fit).update(data=other.assign(ids=5))
    assert_same(reloaded(fit, ids=env["ids"]).update(data=other), fit.update(data=other))


def test_a_loaded_fit_knows_that_dropping_a_variable_frees_rows():
    d = noise()
    assert_same(reloaded(lm("y ~ x + z", d)).step(k=8), lm("y ~ x", d))
    d.loc[:4, "z"] = np.nan
    with pytest.raises(LinealError, match="chosen model is `y ~ x`. Without `z` more rows"):
        reloaded(lm("y ~ x + z", d)).step(k=8)


@pytest.mark.parametrize("n", [60, 21_000])
@pytest.mark.parametrize("holder", [np.array, pd.Series, list])
def test_a_fit_does_not_share_the_callers_arguments(n, holder):
    d = noise(n)
    weights, offset = holder(1.0 + np.arange(n) % 3), holder(d.z.to_numpy())
    contrasts, env = {"g": np.array([[1.0, 0], [0, 1], [-1, -1]])}, {"k": 2, "ids": [1, 2, 3]}
    formula = "y ~ I(x^k) + g + I(firm %in% ids)"
    fit = lm(formula, d, weights=weights, offset=offset, contrasts=contrasts, env=env)
    residuals = fit.residuals()
    weights[3], offset[3], contrasts["g"][0], env["k"], env["ids"][0] = 50, 50, 7, 3, 8
    assert_same(fit.update(tol=1e-8), fit)
    assert_same(fit.update(". ~ ."), fit)
    assert_allclose(fit.residuals(), residuals)


@pytest.mark.parametrize(
    ("kind", "n"),
    [
        ("pandas", 60),
        ("pandas", 21_000),
        ("dict", 60),
        ("dict", 21_000),
        ("polars", 60),
        ("dask", 60),
    ],
)
def test_later_fits_see_the_table_as_it_is_now(n, kind):
    d = noise(n)
    table = {
        "pandas": d.copy,
        "dict": lambda: {name: d[name].to_numpy() for name in d},
        "polars": lambda: pl.from_pandas(d),
        "dask": lambda: dd.from_pandas(d, npartitions=2),
    }[kind]()

    def assign(name, function):
        d[name] = function(d)
        if kind != "polars":
            table[name] = function(table)
        elif name in table.columns:
            table.replace_column(table.columns.index(name), function(table).alias(name))
        else:
            table.insert_column(0, function(table).alias(name))

    fit = lm("y ~ scale(z)", table)
    residuals = np.asarray(fit.residuals())
    assign("x", lambda t: t["x"] / 10)
    assign("new w", lambda t: t["x"] ** 2)
    assert_same(fit.update(". ~ . + x + `new w`"), lm("y ~ scale(z) + x + `new w`", d))
    assert_same(fit.step("~ . + x", k=0), lm("y ~ scale(z) + x", d))
    assert_same(fit.update(weights="new w"), lm("y ~ scale(z)", d, weights="new w"))
    assign("z", lambda t: t["z"] ** 3)
    assert_same(fit.update(), lm("y ~ scale(z)", d))
    assert_allclose(np.asarray(fit.residuals()), residuals)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_update_sees_reordered_levels_and_dropped_rows():
    d = noise().astype({"g": "category"})
    fit, weighted = lm("y ~ g", d), lm("y ~ g", d, weights=np.arange(1.0, 61))
    d["g"] = d.g.cat.reorder_categories(list("cba"))
    assert_same(fit.update(), lm("y ~ g", d))
    d.drop(index=[3, 4], inplace=True)
    assert_same(fit.update(), lm("y ~ g", d))
    with pytest.raises(LinealError, match="`weights` was an array, which belongs to the old rows"):
        weighted.update()
    assert pickle.loads(pickle.dumps(fit)).update().nobs() == 60


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_a_column_from_a_sorted_table_is_matched_by_label_or_refused():
    d = noise()
    fit, want = lm("y ~ z", d), lm("y ~ z", d.assign(new=d.x**2)).add1("~ . + new")
    d.sort_values("x", inplace=True)
    d["new"] = d.x**2
    assert_allclose(fit.add1("~ . + new"), want)
    d.reset_index(drop=True, inplace=True)
    with pytest.raises(DataError, match="its rows can no longer be matched"):
        fit.add1("~ . + new")


@pytest.mark.parametrize("n", [60, 21_000])
def test_a_column_that_joined_later_is_a_snapshot_too(n):
    d = noise(n)
    first = lm("y ~ z", d)
    d["new"] = d.x**2
    fit = first.update("~ . + new")
    residuals = fit.residuals()
    d.loc[3, "new"] = 50.0
    assert_allclose(fit.residuals(), residuals)
    assert_same(fit.update(), lm("y ~ z + new", d))


@pytest.mark.parametrize("block_rows", [None, 25])
def test_update_reads_a_rewritten_file_again(block_rows):
    noise().to_csv("d.csv", index=False)
    with lineal.options(block_rows=block_rows):
        fit = lm("y ~ scale(x)", "d.csv")
        noise(70, seed=1).to_csv("d.csv", index=False)
        assert_same(fit.update("~ . + z"), lm("y ~ scale(x) + z", noise(70, seed=1)))


def test_clusters_come_from_the_table_as_it_is_now():
    d = noise()
    frame = dd.from_pandas(d, npartitions=2)
    fit, lazy = lm("y ~ x", d), lm("y ~ x", frame)
    before = fit.vcov(cluster="firm")
    d["firm"], d["new"], frame["new"] = d.firm // 2, d.firm % 3, frame.firm % 3
    for name in ("firm", "new"):
        assert_allclose(fit.vcov(cluster=name), lm("y ~ x", d).vcov(cluster=name))
    assert_allclose(lazy.vcov(cluster="firm"), before)
    with pytest.raises(DataError, match="`new` is new or has changed"):
        lazy.vcov(cluster="new")


def test_a_dot_takes_in_a_new_column_only_where_the_formula_is_kept():
    d = noise()[["y", "x"]]
    fit = lm("y ~ .", d)
    d["z"] = noise().z
    assert_same(fit.update(), lm("y ~ x + z", d))
    assert_same(fit.update(". ~ ."), fit)


def test_a_fit_without_data_follows_global_variables():
    d = noise()
    top = {"lm": lm, "x": d.x, "y": d.y, "z": d.z}
    exec("fit = lm('y ~ x'); y = 2 * y; later = fit.update('~ . + z')", top)
    assert_same(top["later"], lm("y ~ x + z", d.assign(y=2 * d.y)))


@pytest.mark.parametrize("method", [None, "disk", "tasks"])
def test_results_on_a_shuffled_frame_are_right_or_refused(method):
    d = noise(3000).assign(k=np.arange(3000) * 7 % 30, id=np.arange(3000) * 7 % 3000)
    whole, want = dd.from_pandas(d, npartitions=4), lm("y ~ x", d).coef()
    with dask.config.set(scheduler="threads"):
        for key in ("id", "k"):
            frame = whole.set_index(key, shuffle_method=method)
            fit = lm("y ~ x", frame)
            table = fit.augment()
            assert_allclose(table.fitted + table.resid, table.y)
            if key == "k" and method != "tasks":
                with pytest.raises(LinealError, match="shuffles this frame on disk"):
                    fit.residuals()
                frame = frame.persist()
            both = frame.assign(e=lm("y ~ x", frame).residuals()).compute()
            assert_allclose(both.e, both.y - want.iloc[0] - want.iloc[1] * both.x)
        merged = whole.merge(whole[["id"]], on="id", shuffle_method="disk", broadcast=False)
        with pytest.raises(LinealError, match="shuffles this frame on disk"):
            lm("y ~ x", noise()).predict(merged)


def test_a_sample_that_counts_from_one_is_not_taken_for_positions():
    d, chosen = noise(), lineal.Rng(1).sample(30, 15)
    for marked in (chosen, np.sort(chosen), chosen[:9]):
        with pytest.raises(LinealError, match="counts from 1"):
            lm("y ~ x", d, subset=marked)
    want = lm("y ~ x", d.iloc[chosen - 1])
    assert_same(lm("y ~ x", d, subset=chosen - 1), want)
    assert_same(lm("y ~ x", d, subset="train", env={"train": chosen}), want)
    assert repr(chosen).startswith("array([")
    assert isinstance(chosen.sum(), np.integer)
    chosen -= 1
    assert_same(lm("y ~ x", d, subset=chosen), want)


@pytest.mark.parametrize(
    ("subset", "rows"),
    [
        ("1:20", range(20)),
        ("-c(6, 16)", sorted({*range(60)} - {5, 15})),
        ("-(1:3)", range(3, 60)),
        ("-1", range(1, 60)),
        ("c(1:5, 60)", [0, 1, 2, 3, 4, 59]),
    ],
)
def test_positions_in_a_string_count_from_one(subset, rows):
    d = noise()
    fit = lm("y ~ x", d, subset=subset)
    assert_same(fit, lm("y ~ x", d.iloc[list(rows)]))
    assert_same(lm("y ~ x", d).update(subset=subset).update("~ z"), fit.update("~ z"))
    assert f"subset = {subset}" in str(reloaded(fit))
    assert_same(reloaded(fit).update(data=d[::-1]), lm("y ~ x", d[::-1].iloc[list(rows)]))
    with pytest.raises(LinealError, match="subset"):
        fit.add(d)
    with pytest.raises(LinealError, match="by position"):
        lineal.lm_by("y ~ x", d, "g", subset=subset)


@pytest.mark.parametrize("subset", ["0:9", "1:61", "c(-1, 2)", "c(1.5, 2)", "c(1, NA)", "-61"])
def test_positions_that_name_no_row(subset):
    with pytest.raises(LinealError, match="whole numbers from 1 to 60"):
        lm("y ~ x", noise(), subset=subset)


def test_nothing_is_saved_over_the_data():
    d = noise()
    d.to_csv("d.txt", index=False)
    d.to_csv("d.csv", index=False)
    Path("link").symlink_to("d.txt")
    before = Path("d.txt").read_bytes()
    for data, name in [
        ("d.txt", "./d.txt"),
        ("d.txt", "link"),
        (pl.scan_csv("d.txt"), "d.txt"),
        (d, "d.csv"),
    ]:
        with pytest.raises(LinealError, match="another name"):
            lm("y ~ x", data).save(name)
    assert Path("d.txt").read_bytes() == Path("d.csv").read_bytes() == before
    for formula in ("y ~ x", "y ~ z"):
        lm(formula, pl.scan_csv("d.txt")).save("fit.json")
    assert json.loads(Path("fit.json").read_text())["fit"]["specification"]["formula"] == "y ~ z"


def test_no_report_or_command_writes_over_the_data(capsys):
    noise().to_csv("d.dat", index=False)
    before = Path("d.dat").read_bytes()
    with pytest.raises(LinealError, match="one of the input files"):
        lm("y ~ x", "d.dat").report("d.dat")
    for command, option in [("fit", "--save"), ("report", "-o"), ("predict", "-o")]:
        assert main([command, "d.dat", "y ~ x", option, "./d.dat"])
        assert "another name" in " ".join(capsys.readouterr().err.split())
    assert Path("d.dat").read_bytes() == before


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    fit = lm("y ~ x", noise())
    fit.save("fit.json")
    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(LinealError, match="Cannot write `fit.json`: No space left"):
        fit.update("~ z").save("fit.json")
    assert [path.name for path in Path().iterdir()] == ["fit.json"]
    assert_same(lineal.load("fit.json"), fit)


@pytest.mark.parametrize("n", [60, 21_000])
def test_results_by_row_can_be_assigned_to(n):
    fit = lm("y ~ x", noise(n))
    for name in BY_ROW:
        result = getattr(fit, name)()
        before = result.copy()
        result.iloc[:5] = 0 if name != "influence_measures" else result.iloc[5:10].to_numpy()
        assert getattr(fit, name)().equals(before)


def test_a_result_too_large_for_memory_is_refused_but_can_be_written(monkeypatch):
    monkeypatch.setattr("lineal.inference.by_row._SURELY_FITS", 0)
    monkeypatch.setattr("lineal.inference.by_row._MOST_BYTES", 1000)
    fit = lm("y ~ x + g", noise())
    for method in (fit.dfbeta, fit.dfbetas, fit.influence_measures):
        with pytest.raises(LinealError, match="would have 60 rows.*`write_rows`"):
            method()
    with pytest.raises(LinealError, match="Draw fewer"):
        fit.simulate(10**9)
    assert fit.write_rows("rows.csv", "dfbeta") == 60


@pytest.mark.parametrize(
    "opener", [pl.scan_parquet, duckdb.read_parquet, pyarrow.dataset.dataset, dd.read_parquet]
)
def test_a_vanished_source(opener):
    noise().to_parquet("d.parquet")
    data = opener("d.parquet")
    fit = lm("y ~ x", data)
    Path("d.parquet").unlink()
    for call in (fit.press, lambda: fit.update("~ z"), lambda: lm("y ~ g", data)):
        with pytest.raises(DataError, match="cannot be read"):
            call()


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", object, "list", "dask"])
def test_long_ids_with_a_gap(dtype):
    d = noise()
    ids = [None if i == 7 else 1234567890123456789 + int(k) for i, k in enumerate(d.firm)]
    data = d.assign(id=pd.Series(ids, dtype="Int64" if dtype in ("list", "dask") else dtype))
    if dtype in ("list", "dask"):
        data = {**d, "id": ids} if dtype == "list" else dd.from_pandas(data, npartitions=3)
    d.loc[7, "firm"] = np.nan
    fit, want = lm("y ~ x + factor(id)", data), lm("y ~ x + factor(firm)", d)
    assert_allclose(fit.coef(), want.coef())
    assert fit.coef().index[-1] == "factor(id)1234567890123456797"
    assert_allclose(fit.vcov(cluster="id"), want.vcov(cluster="firm"), atol=1e-12)
    assert_same(pickle.loads(pickle.dumps(fit)).update(), fit)
    lm("y ~ x", data).write_rows("rows.parquet", keep="id")
    assert pl.read_parquet("rows.parquet")["id"].to_list() == ids


@pytest.mark.parametrize("term", ["factor(dose)", "relevel(factor(dose), 2)"])
@pytest.mark.parametrize(("fitted", "new"), [("float32", "float64"), ("float64", "float32")])
def test_levels_are_found_in_either_precision(term, fitted, new):
    d = noise().assign(dose=np.tile([0.1, 0.2, 0.7], 20))
    fit = lm(f"y ~ {term}", d.astype({"dose": fitted}))
    assert_allclose(fit.predict(d.astype({"dose": new})), fit.fitted())
    with pytest.raises(LinealError, match="new"):
        fit.predict({"dose": [0.1000001]})


@pytest.mark.parametrize("cut", [pd.cut, pd.qcut])
def test_intervals_get_dummies(cut):
    d = noise()
    d["band"] = cut(d.x, 3)
    means = d.groupby("band").y.mean().to_numpy()
    assert_allclose(lm("y ~ band", d).coef(), [means[0], *(means[1:] - means[0])])
