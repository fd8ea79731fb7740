"""Reading R's answers from tests/expected, and holding results to them."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np

EXPECTED = Path(__file__).parent / "expected"


@cache
def expected(name):
    """What tests/oracle/NAME.R wrote."""
    entries = json.loads((EXPECTED / f"{name}.json").read_text(encoding="utf-8"))
    del entries[".r_version"]
    return entries


def as_floats(values):
    """R's numbers, where "NA", "NaN" and "Inf" arrive as text."""
    if isinstance(values, list):
        return np.array([as_floats(value) for value in values], dtype=float)
    return np.nan if values in ("NA", None) else float(values)


def without_call(text):
    """The lines of printed text that must equal R's: all but the echoed call."""
    text = "\n".join(line.rstrip() for line in text.splitlines())
    text = re.sub(r"(?m)^(Call:\n|lm\().*\n(    .*\n(?=.*\n))*?(?=\n| +coef\.est)", "", text)
    return text.strip("\n").split("\n")


def assert_matches(got, want, rtol=1e-9, floor=1e-11):
    """`got` equals a number, a `labelled()` vector or table, or `printed()` text from R.

    `floor` is an absolute tolerance, relative to the largest value in each column.
    """
    if isinstance(want, dict) and "text" in want:
        assert without_call(str(got)) == without_call("\n".join(want["text"]))
        return
    if isinstance(want, dict):
        if want.get("index") is not None:
            assert [str(label) for label in got.index] == want["index"]
        if "columns" in want:
            assert [str(label) for label in got.columns] == want["columns"]
        want = want["values"]
    values = np.transpose(as_floats(want))
    got = np.asarray(got, dtype=float)
    assert got.shape == values.shape or got.size == values.size == 0
    finite = np.where(np.isfinite(values), np.abs(values), 0)
    largest = np.atleast_1d(finite).max(axis=0, initial=0)
    close = np.isclose(got, values, rtol=rtol, atol=floor * largest, equal_nan=True)
    assert close.all(), f"got {got[~close][:5]}, want {np.asarray(values)[~close][:5]}"
