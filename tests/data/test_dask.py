"""Dask frames, on the local scheduler and on a cluster of worker processes on loopback."""

import os
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from shelf import SHELF, quiet_lm, shelf_fit, trial

import lineal
from lineal.files import remote


@pytest.fixture(autouse=True)
def _local_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


def simulated(n=400):
    rng = np.random.default_rng(2)
    data = pd.DataFrame({"x": rng.normal(size=n), "g": rng.choice(["m", "n", "o"], n)})
    data.loc[n - 5 :, "g"] = "a"
    data["y"] = data.x + (data.g == "n") + rng.normal(size=n)
    data.loc[[2, n // 2], "x"] = np.nan
    return data.set_axis(pd.Index([f"r{j:03}" for j in range(n)], name="id"))


def partitioned(data, cuts=(0, 1, 30, 30), reading=lambda number: None):
    bounds = list(zip((0, *cuts), (*cuts, len(data)), strict=True))

    def partition(number):
        reading(number)
        return data.iloc[slice(*bounds[number])]

    return dd.from_map(partition, range(len(bounds)), meta=data.iloc[:0])


def assert_same(got, expected):
    assert list(got.index) == list(expected.index)
    np.testing.assert_allclose(got, expected, rtol=1e-8, atol=1e-11)


@pytest.mark.parametrize("name", SHELF)
def test_the_shelf(name):
    fit, expected = quiet_lm(data=partitioned(trial()), **SHELF[name]), shelf_fit(name)
    assert_same(fit.coef(), expected.coef())
    assert_same(fit.hatvalues().compute(), expected.hatvalues())


def test_one_pass_even_with_missing_values_and_many_partitions():
    read = []
    frame = partitioned(simulated(), range(150, 400, 3), read.append)
    assert_same(lineal.lm("y ~ x + g", frame).coef(), lineal.lm("y ~ x + g", simulated()).coef())
    assert sorted(read) == [0, *range(frame.npartitions)]  # the first again, for the sample


def test_results_by_row_are_lazy_and_keep_the_index():
    read, data = [], simulated()
    frame = partitioned(data, reading=read.append)
    fit, expected = (lineal.lm("y ~ x + g", d, na_action="exclude") for d in (frame, data))
    read.clear()
    residuals, changes = fit.residuals(), fit.dfbetas()
    assert isinstance(residuals, dd.Series)
    assert not read
    assert_same(residuals.compute(), expected.residuals())
    assert_same(changes.compute(), expected.dfbetas())
    options = {"interval": "prediction", "vcov": "HC3"}
    assert_same(expected.predict(frame, **options).compute(), expected.predict(data, **options))
    assert isinstance(fit.predict(data), pd.Series)


def test_predictions_can_be_assigned_to_the_frame():
    data = simulated()
    frame, fit = dd.from_pandas(data, npartitions=3), lineal.lm("y ~ x", data)
    assert_same(frame.assign(fit=fit.predict(frame)).compute().fit, fit.predict(data))


def test_unknown_categories_do_not_depend_on_the_partitions():
    data = simulated().assign(k=np.repeat([10, 2, 1, 30], 100))
    kinds = {"g": "category", "k": "category"}
    fit = lineal.lm("y ~ g + k", partitioned(data, [100, 200]).astype(kinds))
    assert_same(fit.coef(), lineal.lm("y ~ g + k", data.astype(kinds)).coef())


def test_a_column_that_is_void_at_first():
    data = simulated()
    data.iloc[:300, 1] = None
    assert_same(lineal.lm("y ~ g", partitioned(data)).coef(), lineal.lm("y ~ g", data).coef())


def test_errors_and_warnings_name_the_row():
    data = simulated()
    data.loc["r040", "y"] = np.inf
    with pytest.raises(lineal.DataError, match="Inf in row r040 of partition 4") as caught:
        lineal.lm("y ~ x", partitioned(data))
    assert (caught.value.column, caught.value.row) == ("y", "r040")


def test_changed_data_is_noticed_by_a_lazy_result():
    data = simulated()
    residuals = lineal.lm("y ~ x", partitioned(data)).residuals()
    data.iloc[200, 2] *= -1
    with pytest.raises(lineal.DataError, match="has changed"):
        residuals.compute()


def test_clusters_assigned_after_the_fit_are_not_read_stale():
    frame = partitioned(simulated())
    fit = lineal.lm("y ~ x", frame)
    frame["g"] = "one"
    with pytest.raises(lineal.DataError, match="`g` is new or has changed since the fit"):
        fit.vcov(cluster="g")


@pytest.fixture(scope="module")
def cluster():
    # Without a dashboard, the scheduler still serves a few pages: keep those on loopback too.
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        worker_dashboard_address=None,
        silence_logs=50,
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


def test_workers_read_files_with_our_reader(cluster, tmp_path, monkeypatch):
    data = simulated().reset_index(drop=True)
    data[:100].to_parquet(tmp_path / "a.parquet")
    data[100:].to_parquet(tmp_path / "b.parquet")
    data = pd.concat([data, *[data] * 600], ignore_index=True)
    # Long numbers, so that the file has two pieces.
    data[400:160_400].to_csv(tmp_path / "c.csv", index=False, float_format="%.40f")
    data[160_400:].to_parquet(tmp_path / "d.parquet", row_group_size=70_000, index=False)
    monkeypatch.setattr(remote, "_TASK_BYTES", 2000)
    monkeypatch.chdir(tmp_path)
    expected = lineal.lm("y ~ x + g", data)
    with lineal.on_cluster(cluster.scheduler_address):
        fit = lineal.lm("y ~ x + g", "*")
        assert len(fit._model.source.partitions([])) > 5
        assert_same(fit.coef(), expected.coef())
        fit.write_rows("out.csv")
        with pytest.raises(lineal.DataError, match=r"missing in row 3 of .*a\.parquet") as caught:
            lineal.lm("y ~ x", "a.parquet", na_action="fail")
    assert caught.value.row == 2
    assert_same(pd.read_csv("out.csv", index_col="row").residuals, expected.residuals())


def test_a_worker_that_stops_in_mid_fit_changes_nothing(client, tmp_path):
    data, cuts, marker, home = simulated(), range(150, 400, 20), tmp_path / "stopped", os.getpid()

    def stop_once(number):
        assert os.getpid() != home, "rows were read on the client"
        if number == 7 and not marker.exists():
            Path(marker).touch()
            os._exit(1)

    fit = lineal.lm("y ~ x + g", partitioned(data, cuts, stop_once))
    assert marker.exists()
    assert fit.coef().equals(lineal.lm("y ~ x + g", partitioned(data, cuts)).coef())
    expected = lineal.lm("y ~ x + g", data)
    assert_same(fit.coef(), expected.coef())
    assert_same(fit.vcov(type="HC3"), expected.vcov(type="HC3"))
    assert_same(fit.residuals().compute(), expected.residuals())


def test_a_shuffled_frame_has_one_order_in_every_pass():
    frame = dd.from_pandas(simulated().reset_index(), npartitions=8).shuffle("id")
    with dask.config.set(scheduler="threads"):
        table = lineal.lm("y ~ x", frame).augment()
    np.testing.assert_allclose(table.fitted + table.resid, table.y)
