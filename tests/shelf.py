"""The awkward fits that every method must face. tests/oracle/common.R makes the same ones in R."""

import json
import warnings
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pandas as pd
from matching import EXPECTED

import lineal

SHELF = json.loads((Path(__file__).parent / "oracle" / "shelf.json").read_text())


@cache
def _trial():
    return pd.read_csv(EXPECTED / "trial.csv")


def trial():
    """The simulated data of tests/oracle/make_data.R."""
    return _trial().copy()


@contextmanager
def quietly():
    """A block, or a decorated function, in which lineal's own warnings are expected."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lineal.LinealWarning)
        yield


quiet_lm = quietly()(lineal.lm)


def shelf_fit(name, **options):
    return quiet_lm(data=trial(), **SHELF[name], **options)


def run(fit, call):
    """A method call, given as the text under which R's answer is stored."""
    return eval(f"fit.{call}", {"fit": fit})
