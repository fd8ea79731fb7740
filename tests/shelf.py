"""The awkward fits that every method must face. tests/oracle/common.R makes the same ones in R."""

import json
import warnings
from pathlib import Path

import pandas as pd
from matching import EXPECTED

import lineal

SHELF = json.loads((Path(__file__).parent / "oracle" / "shelf.json").read_text())


def trial():
    """The simulated data of tests/oracle/make_data.R."""
    return pd.read_csv(EXPECTED / "trial.csv")


def quiet_lm(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lineal.LinealWarning)
        return lineal.lm(*arguments, **options)


def shelf_fit(name, **options):
    return quiet_lm(data=trial(), **SHELF[name], **options)
