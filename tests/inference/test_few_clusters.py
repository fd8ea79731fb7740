"""CR2 errors and their degrees of freedom, against estimatr."""

from unittest import mock

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from matching import EXPECTED, expected
from numpy.testing import assert_allclose
from shelf import quiet_lm

import lineal
from lineal import LinealError

R = expected("panel_terms")
WAGES = pd.read_csv(EXPECTED / "wages.csv")
CR2 = {"vcov": "CR2", "cluster": "region"}


@pytest.mark.parametrize("name", [name for name in R if name.startswith("CR2")])
def test_as_in_estimatr_by_every_route(name, tmp_path):
    case, errors = R[name], {"vcov": "CR2", "cluster": R[name]["cluster"]}
    want = pd.DataFrame(np.transpose(case["table"]["values"]), case["table"]["index"])
    call = {"formula": case["formula"], "weights": case["weights"]}
    tables = [quiet_lm(data=WAGES, **call).tidy(conf_int=True, **errors)]
    WAGES.to_csv(tmp_path / "wages.csv", index=False)
    with lineal.options(block_rows=50), mock.patch("lineal.design.design.ABSORB_FROM", 2):
        quiet_lm(data=tmp_path / "wages.csv", **call, **errors).save(tmp_path / "fit.json")
    tables.append(lineal.load(tmp_path / "fit.json").tidy(conf_int=True))
    for table in tables:
        assert_allclose(table[case["table"]["columns"]], want.loc[table["term"]], 1e-7)


def test_dask_and_the_weights_scale_and_zeros_change_nothing():
    data = WAGES.assign(big=WAGES.hours * 1e12 * (WAGES.grade != "a"))
    fit = lineal.lm("y ~ x", data[data.big > 0], weights="hours", **CR2)
    other = lineal.lm("y ~ x", dd.from_pandas(data, 3), weights="big", **CR2)
    pd.testing.assert_frame_equal(fit.tidy(), other.tidy())


def test_a_combination_has_the_df_that_it_would_as_a_coefficient():
    fit = lineal.lm("y ~ x + grade", WAGES, **CR2)
    moved = fit.update("y ~ I(x - 2) + grade").tidy(conf_int=True).set_index("term")
    first, limits = moved.iloc[0], ["conf_low", "conf_high"]
    interval = fit.predict(pd.DataFrame({"x": [2], "grade": "a"}), interval="confidence")
    assert_allclose(interval.iloc[0, 1:], first[limits].astype(float))
    test = fit.linear_hypothesis("(Intercept) + 2 * x = 0")
    assert_allclose([test.df[1], test.p_value], [first.df, first.p_value])
    assert_allclose(fit.avg_slopes("x")[limits], moved[limits][1:2])
    assert_allclose(np.ravel(fit.delta_method("gradeb + 0"))[2:], moved.loc["gradeb", limits])


def test_what_cannot_be_right_is_refused(tmp_path):
    fit = lineal.lm("y ~ x + grade", WAGES, **CR2)
    fit.save(tmp_path / "fit.json")
    refusals = {
        "needs `cluster`": lambda: fit.vcov("CR2"),
        "one way": lambda: fit.summary(vcov="CR2", cluster=["region", "year"]),
        "`emmeans` cannot": lambda: fit.emmeans("grade"),
        "saved fit": lambda: lineal.load(tmp_path / "fit.json").linear_hypothesis("x = 1"),
        "`year`, since they cross": lambda: fit.update("y ~ x | worker + year").vcov(),
        "there are weights": lambda: fit.update("y ~ x | worker", weights="hours").vcov(),
        "not for a glm": lambda: lineal.glm("count ~ x", WAGES, "poisson").summary(**CR2),
    }
    for words, refused in refusals.items():
        with pytest.raises(LinealError, match=words):
            refused()
