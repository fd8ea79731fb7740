"""Both ways of running tasks on threads keep the order, stop early, and pass errors on."""

import itertools
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lineal
from lineal.data.settings import SETTINGS
from lineal.data.threads import map_on_demand, ordered_map


@pytest.fixture(params=[ordered_map, map_on_demand])
def run(request):
    return request.param


def unevenly(item):
    time.sleep(item % 3 / 2000)
    return item


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_results_come_in_order(run, threads, count):
    with lineal.options(threads=threads):
        assert list(run(unevenly, range(count))) == list(range(count))


def test_endless_items_are_not_taken_far_ahead(run):
    items = itertools.count()
    with lineal.options(threads=3):
        results = run(unevenly, items)
        assert list(itertools.islice(results, 5)) == [0, 1, 2, 3, 4]
        results.close()
    assert next(items) <= 12


def test_items_are_made_under_the_callers_options_and_may_fail(run):
    def items():
        yield 1
        raise KeyError(SETTINGS.get().block_rows)

    with lineal.options(block_rows=9), pytest.raises(KeyError, match="9"):
        list(run(unevenly, items()))


def test_a_task_may_run_tasks_of_its_own(run):
    assert list(run(lambda n: sum(run(unevenly, range(n))), range(6))) == [0, 0, 1, 3, 6, 10]


ON_ONE_THREAD = """
import os, threading, lineal, pandas as pd, pyarrow as pa, pyarrow.parquet as pq, scipy.linalg
data = pd.concat([lineal.dataset("janka")] * 20, ignore_index=True)
data["grade"] = pd.Categorical(data.index % 3, ordered=True)
table = pa.Table.from_pandas(data, nthreads=1)
pq.write_table(table, "t.parquet", row_group_size=100)
data.to_csv("t.csv")
threading.Thread.start = None
before = os.listdir("/proc/self/task")
with lineal.options(threads=1, block_rows=100):
    for source in (data, table, table.to_reader(), "t.parquet"):
        fit = lineal.lm("hardness ~ dens + grade", source)
        fit.summary(), fit.augment(table), fit.write_predictions("out.parquet")
    lineal.glm("hardness ~ dens", "t.parquet", family="poisson")
    assert os.listdir("/proc/self/task") == before
    lineal.lm("hardness ~ dens", "t.csv")  # Arrow's parser has a helper that cannot be turned off
"""


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads as Linux does")
def test_one_thread_is_the_callers(tmp_path):
    """In a new process, since pools that other tests have started would be used unseen."""
    subprocess.run([sys.executable, "-c", ON_ONE_THREAD], cwd=tmp_path, check=True)
