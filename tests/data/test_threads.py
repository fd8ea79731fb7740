"""Both ways of running tasks on threads keep the order, stop early, and pass errors on."""

import itertools
import time

import pytest

import lineal
from lineal.data.settings import SETTINGS
from lineal.data.threads import map_on_demand, ordered_map

pytestmark = pytest.mark.parametrize("run", [ordered_map, map_on_demand])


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
