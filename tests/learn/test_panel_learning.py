"""`explain` and `check` on fits with a bar."""

import numpy as np
import pandas as pd
import pytest
from matching import EXPECTED
from shelf import quiet_lm

import lineal

WAGES = pd.read_csv(EXPECTED / "wages.csv")


@pytest.mark.parametrize("weights", [None, "hours"])
@pytest.mark.parametrize(
    ("right", "comparisons"),
    [
        ("region + x * grade | worker + firm^year", 2),
        ("x | e ~ z1", 3),
        ("0 + x | e + e2 ~ z1 + z2", 2),
        ("grade | worker | e ~ z1 + z2", 4),
    ],
)
def test_each_derivation_agrees_with_the_fit(right, comparisons, weights):
    with lineal.options(block_rows=100):
        explanation = quiet_lm(f"y ~ {right}", WAGES, weights=weights).explain()
    digits = [step.digits for step in explanation.steps if step.digits is not None]
    assert len(digits) == comparisons
    assert min(digits) > 10
    assert "this way" in explanation.to_html()


def test_another_topic_names_those_that_apply():
    with pytest.raises(lineal.LinealError, match="which has `fixed-effects`"):
        lineal.lm("y ~ x | worker", WAGES).explain("qr")


def panel(seed):
    rng, unit = np.random.default_rng(seed), np.arange(600) // 10
    data = pd.DataFrame(rng.normal(size=(600, 6)), columns=["x", "z1", "z2", "u", "v", "w"])
    data = data.assign(unit=unit, e=data.z1 + data.z2 + data.u + data.v, born=np.sin(unit))
    return data.assign(y=data.x + data.e + data.u, slope=rng.normal(size=60)[unit])


@pytest.mark.parametrize(
    ("formula", "errors", "kind"),
    [
        ("y ~ x | unit | e ~ w", {"cluster": "unit"}, "weak-instruments"),
        ("y ~ x | e + I(e + w) ~ z1 + z2", {"vcov": "HC1"}, "weak-instruments"),
        ("I(y + z2) ~ x | e ~ z1 + z2", {}, "invalid-instruments"),
        ("I(w + slope * x) ~ x | unit", {}, "understated-errors"),
        ("y ~ x | unit", {"cluster": np.arange(600) // 100}, "few-clusters"),
        ("y ~ x + born | unit", {}, "collinearity"),
    ],
)
def test_check_finds_a_planted_fault(formula, errors, kind):
    assert [x.kind for x in quiet_lm(formula, panel(0), **errors).check().findings] == [kind]


def test_sound_fits_seldom_have_a_finding():
    fits = (lineal.lm("y ~ x | unit | e ~ z1 + z2", panel(seed)) for seed in range(30))
    assert sum(bool(fit.check().findings) for fit in fits) <= 2
