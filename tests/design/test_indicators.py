"""`i()`, against fixest; and the advice for what panels need."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from matching import EXPECTED, assert_matches, expected
from numpy.testing import assert_allclose
from shelf import quiet_lm

import lineal
from lineal import DataError, FormulaError

R = expected("panel_terms")
WAGES = pd.read_csv(EXPECTED / "wages.csv")


@pytest.mark.parametrize("name", [name for name in R if name.startswith("i:")])
def test_as_in_fixest_by_every_route(name, tmp_path):
    formula, new = f"y ~ {R[name]['right']}", WAGES.dropna().tail(4)
    fit = quiet_lm(formula, WAGES)
    assert_matches(fit.summary().coefficients.iloc[:, :2], R[name]["table"], rtol=1e-7)
    WAGES.sort_values("grade", ascending=False).to_csv(tmp_path / "wages.csv", index=False)
    with lineal.options(block_rows=50), mock.patch("lineal.design.design.ABSORB_FROM", 2):
        streamed = quiet_lm(formula, tmp_path / "wages.csv")
    pd.testing.assert_frame_equal(streamed.tidy(), fit.tidy())
    fit.save(tmp_path / "fit.json")
    assert_allclose(lineal.load(tmp_path / "fit.json").predict(new), fit.fitted().tail(4))


def test_effects_take_the_first_argument_as_levels():
    fit, same = (lineal.lm(f"y ~ {x}", WAGES) for x in ("i(year, x)", "factor(year):x"))
    pd.testing.assert_frame_equal(fit.avg_slopes(), same.avg_slopes())
    fit, same = (lineal.lm(f"y ~ {x} + x", WAGES) for x in ("i(year, 2013)", "factor(year)"))
    assert_allclose(fit.avg_slopes()["estimate"], fit.coef()[1:])
    assert_allclose(fit.anova(type=2), same.anova(type=2))
    assert_allclose(fit.emmeans("year")["emmean"], same.emmeans("year")["emmean"])


@pytest.mark.parametrize(
    ("right", "words"),
    [
        ("i(year, ref = 1999)", "`ref` names no level of `year`"),
        ("i(grade, ref = c('a', 'b', 'c'))", "Every level"),
        ("i(year, ref = x)", "`ref` must be fixed"),
        ("i(year, i.worker)", r"write `factor\(worker\)`"),
        ("lag(x)", r'd\["lag_x"\] = d.groupby\("unit"\)\["x"\].shift\(1\)'),
        ("diff(x)", r"\.diff\(\)"),
    ],
)
def test_mistakes(right, words):
    with pytest.raises(FormulaError, match=words):
        lineal.lm(f"y ~ {right}", WAGES)


def test_no_other_level_stands_in_for_a_reference_without_rows():
    with pytest.raises(DataError, match="measured from `year::2013`"):
        lineal.lm("y ~ i(year, ref = 2013)", WAGES, subset="year != 2013")


def test_a_slope_is_explained_by_its_level():
    tour = str(lineal.lm("y ~ i(year, x, ref = 2011)", WAGES).explain())
    assert "`x` adds to ŷ where `year` is `2012`" in " ".join(tour.split())


@pytest.mark.parametrize("term", ["i(year, x, ref = 2013)", "i(year, ref = 2013)"])
def test_an_event_study_has_its_reference_at_zero(term):
    fit = lineal.lm(f"y ~ e + {term} | worker", WAGES)
    drawn = {line.get_gid(): line.get_xydata() for line in fit.plot_coef().axes[0].lines}
    assert drawn["reference"].tolist() == [[2013, 0]]
    assert_allclose(drawn["points"].T, [[2011, 2012, 2014, 2015, 2016], fit.coef()[1:]])
    assert [label.get_text() for label in fit.plot_coef("e").axes[0].get_yticklabels()] == ["e"]


def test_two_large_factors_are_refused_with_the_bar_as_advice():
    rows = np.arange(21_000)
    data = pd.DataFrame({"y": np.sin(rows), "a": rows % 7000, "b": rows // 3})
    with pytest.raises(DataError, match=r"`y ~ x \| a \+ b`"):
        lineal.lm("y ~ factor(a) + factor(b)", data)


def test_hundreds_of_levels_are_printed_as_one_line():
    rows = np.arange(900)
    data = pd.DataFrame({"y": np.sin(rows), "x": np.cos(rows), "g": rows % 300})
    fit = lineal.lm("y ~ factor(g) + x", data)
    for text in map(str, (fit, fit.summary(), fit.display())):
        assert "(299 coefficients of factor(g) are not shown)" in text
        assert text.count("\n") < 25
    assert len(fit.summary().coefficients) == 301
