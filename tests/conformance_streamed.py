"""Hold streamed files and Dask frames to a conformance suite's answers from R.

    python tests/conformance_streamed.py FOLDER [--cases DIR] [--area A ...] [-k SUBSTRING] [-v]

FOLDER holds the suite's `check.py`, which this runs twice on Arrow tables. Each table that a case
gives to lineal is first cut into uneven parts, some empty and some of one row, which become
Parquet files in the first run and a Dask frame's partitions in the second.
"""

import importlib.util
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import lineal
from lineal.files import scanning

AREAS = ["formula", "fit", "predict", "robust"]
FITTERS = ["lm", "glm", "glm_nb", "ivreg", "aov", "model_matrix"]
streamed = 0


def parts(table):
    n = table.num_rows
    cuts = sorted(min(n, at) for at in (0, 0, 1, 3, n // 2, n // 2, max(0, n - 1), n, n))
    return [(start, table.slice(start, stop - start)) for start, stop in pairwise(cuts)]


def as_files(root, table):
    folder = Path(tempfile.mkdtemp(dir=root))
    for number, (_, part) in enumerate(parts(table)):
        pq.write_table(part, folder / f"part-{number}.parquet", row_group_size=50)
    return str(folder / "*.parquet")


def as_dask(table):
    # Not as Python objects, which Dask would turn into text.
    whole = table.to_pandas(date_as_object=False, types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    frames = [whole.iloc[start : start + part.num_rows] for start, part in parts(table)]
    return dd.from_map(lambda j: frames[j], range(len(frames)), meta=whole.iloc[:0])


def streaming(function, divide):
    """`function`, given its table in parts; unless it also gets arrays, which need memory."""

    def call(first, data=None, *arguments, **options):
        global streamed
        data = options.pop("newdata", data)
        beside = [options.get(name) for name in ("weights", "subset", "offset")]
        beside += (options.get("env") or {}).values()
        if any(hasattr(value, "__len__") and not isinstance(value, str) for value in beside):
            return function(first, data, *arguments, **options)
        index = getattr(data, "index", None) if isinstance(data, pd.DataFrame) else None
        if isinstance(data, dict | pd.DataFrame):
            data = pa.Table.from_pandas(pd.DataFrame(data), preserve_index=False)
        if isinstance(data, pa.Table):
            data, streamed = divide(data), streamed + 1
        [result] = dask.compute(function(first, data, *arguments, **options), traverse=False)
        if index is not None and hasattr(result, "index"):  # the parts have positions for labels
            result.index = index[result.index]
        return result

    return call


def with_predict(kind):
    """The class, and those derived from it, that `predict` is looked up in."""
    yield from [kind] if kind is lineal.Fit or "predict" in vars(kind) else []
    for derived in kind.__subclasses__():
        yield from with_predict(derived)


def without_arrays(outcomes):
    """A method rightly refuses an array of labels for rows that are not in memory."""
    for outcome, line in outcomes:
        yield "skipped" if "is an array, which cannot be matched" in line else outcome, line


def main(folder, *arguments):
    specification = importlib.util.spec_from_file_location("check", Path(folder, "check.py"))
    check = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(check)
    compare, run_case = check.compare, check.run_case
    check.run_case = lambda *case: without_arrays(run_case(*case))
    check.compare = lambda got, *rest: compare(*dask.compute(got, traverse=False), *rest)
    areas = [] if {"--area", "--cases"} & set(arguments) else ["--area", *AREAS]
    takers = [(lineal, name) for name in FITTERS if hasattr(lineal, name)]
    takers += [(kind, "predict") for kind in set(with_predict(lineal.Fit))]
    status = 0
    with tempfile.TemporaryDirectory() as root:
        for title, divide in (("files", partial(as_files, root)), ("Dask", as_dask)):
            before = streamed
            with ExitStack() as stack:
                stack.enter_context(dask.config.set(scheduler="synchronous"))
                stack.enter_context(patch.object(scanning, "HELD_BYTES", 0))
                for owner, name in takers:
                    wrapped = streaming(getattr(owner, name), divide)
                    stack.enter_context(patch.object(owner, name, wrapped))
                status |= check.main(["--frame", "arrow", *areas, *arguments])
            print(f"through {title}: {streamed - before} tables were divided\n")
            status |= streamed == before
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
