"""Finding an object's public methods, and telling whether two of their results are the same."""

import dataclasses
import inspect
import re
from collections.abc import Mapping
from functools import cached_property
from numbers import Number
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.artist import Artist

import lineal

TOLERANCE = 1e-6  # relative to the largest value of a column
# The echoed call, a hint that is not given for files, and a count that depends on the start.
_OF_THE_SOURCE = re.compile(
    r"lm\(formula.*\n((    \S.*\n)*?    \S.*\)\n)?|Rows count from 0 here.*? in R\.|iterations: \d+"
)
_NUMBER = re.compile(r"-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?")


def is_lineals(definition):
    return definition.__module__.partition(".")[0] == "lineal"


def _members(kind, wanted):
    return sorted(
        {
            name
            for base in filter(is_lineals, kind.__mro__)
            for name, member in vars(base).items()
            if name[0] != "_"
            and isinstance(member, wanted)
            and is_lineals(getattr(member, "fget", member))
        }
    )


def public_methods(kind):
    """The names of the methods that lineal gives a class."""
    return _members(kind, type(is_lineals))


def parameters(function):
    """Those that have names of their own."""
    found = inspect.signature(function).parameters.values()
    return [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def contents(value):
    """What a user can read from a result, as nested dicts of tables, arrays and text."""
    kind = type(value)
    if isinstance(value, lineal.Fit):
        return {"formula": value.formula(), "coef": value.coef(), "deviance": value.deviance()}
    if kind.__module__.startswith("dask"):
        return value.compute()
    if isinstance(value, Artist):
        return [axes.get_title() for axes in value.figure.axes]
    if isinstance(value, pd.DataFrame | pd.Series | np.ndarray | str | Number | None):
        return value
    if isinstance(value, Path):
        return value.exists()
    if hasattr(value, "_asdict"):
        return contents(value._asdict())
    if isinstance(value, Mapping):
        return {key: contents(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [contents(entry) for entry in value]
    if hasattr(value, "fit_value"):  # a step of a derivation, whose own value shows its rounding
        return {"title": value.title, "fit_value": contents(value.fit_value)}
    names = _members(kind, property | cached_property)
    if getattr(value, "family", None) != "negative.binomial":
        names = [name for name in names if name not in ("theta", "se_theta", "twologlik")]
    if dataclasses.is_dataclass(value):
        names += [field.name for field in dataclasses.fields(value) if field.name[0] != "_"]
    elif kind.__repr__ is object.__repr__:  # its text would be only its address
        names += [name for name in vars(value) if name[0] != "_"]
    return {name: contents(getattr(value, name)) for name in names} or str(value)


def difference(got, want, any_order=False):
    """None if two `contents` agree; or else where they differ, and how."""
    if isinstance(want, pd.DataFrame | pd.Series) and isinstance(got, pd.DataFrame | pd.Series):
        return _table_difference(got, want, any_order)
    if isinstance(want, Number | np.ndarray) and isinstance(got, Number | np.ndarray):
        return _array_difference(np.atleast_1d(got), np.atleast_1d(want))
    if type(got) is not type(want):
        return "type", f"{got!r:.80} for {want!r:.80}"
    if isinstance(want, str):
        return _text_difference(got, want)
    if isinstance(want, list):
        got, want = dict(enumerate(got)), dict(enumerate(want))
    if isinstance(want, dict):
        if list(got) != list(want):
            return "entries", f"{got!r:.200} for {want!r:.200}"
        for key in want:
            if found := difference(got[key], want[key], any_order):
                return (f"{key} " * isinstance(key, str) + found[0], found[1])
    return None


def _table_difference(got, want, any_order):
    if got.ndim != want.ndim or got.shape != want.shape:
        return "shape", f"{got.shape} for {want.shape}"
    if any_order and want.index.is_unique and want.index.isin(got.index).all():
        got = got.loc[want.index]
    for ours, theirs in zip(got.axes, want.axes, strict=True):
        for a, b in () if ours.equals(theirs) else zip(ours, theirs, strict=True):
            if _text_difference(str(a), str(b)):
                return "labels", f"{a!r} for {b!r}"
    if want.ndim == 1 or want.to_numpy().dtype != object:
        return _array_difference(got.to_numpy(), want.to_numpy())
    columns = (_table_difference(got[name], want[name], False) for name in want)
    return next(filter(None, columns), None)


def _array_difference(got, want):
    if got.shape != want.shape:
        return "shape", f"{got.shape} for {want.shape}"
    try:
        got, want = got.astype(float), want.astype(float)
    except (TypeError, ValueError):
        same = (got.astype(str) == want.astype(str)) | (pd.isna(got) & pd.isna(want))
    else:
        largest = np.where(np.isfinite(want), np.abs(want), 0).max(axis=0, initial=0)
        same = np.isclose(got, want, rtol=0, atol=TOLERANCE * largest + 1e-12, equal_nan=True)
    if same.all():
        return None
    what = "values" if (pd.isna(got) == pd.isna(want)).all() else "NaNs"
    place = np.argwhere(~same)[0].tolist()
    return what, f"{got[~same][:3]} for {want[~same][:3]}; {(~same).sum()} from {place}"


def _text_difference(got, want):
    """Printed numbers may be rounded differently."""
    got, want = _OF_THE_SOURCE.sub("", got), _OF_THE_SOURCE.sub("", want)
    if _NUMBER.sub("#", got).split() != _NUMBER.sub("#", want).split():
        return "words", f"{got!r:.200} for {want!r:.200}"
    for ours, theirs in zip(_NUMBER.findall(got), _NUMBER.findall(want), strict=True):
        digits, _, power = theirs.partition("e")
        decimals = len(digits.partition(".")[2])
        last_digit = 10.0 ** (int(power or 0) - decimals) if decimals else 0
        a, b = float(ours.replace(",", "")), float(theirs.replace(",", ""))
        if abs(a - b) > 1.5 * last_digit + TOLERANCE * abs(b):
            return "figures", f"{ours} for {theirs} in {want!r:.200}"
    return None
