"""A frame that is edited in place after a fit. pandas 3 copies on write, and pandas 2 does not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lineal import DataError, glm, lm
from lineal.data.memory import SMALL_ROWS

LARGE = SMALL_ROWS + 1


def table(n):
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"x": rng.normal(size=n), "k": rng.integers(9, size=n)})
    d["g"], d["c"] = rng.choice(list("abc"), n), pd.Categorical(rng.choice(list("uv"), n))
    d["m"], d["w"] = pd.array(rng.integers(5, size=n), "Int64"), rng.uniform(1, 2, n)
    return d.assign(y=rng.poisson(np.exp(d.x / 3)) + 0.0, firm=rng.integers(30, size=n))


def one_value(name):
    def edit(d):
        d.loc[7, name] = d[name][d[name] != d[name][7]].iloc[0]

    return edit


def rescale(d):
    d["x"] *= 2


def shuffle(d):
    d.iloc[:] = d.sample(frac=1, random_state=0).reset_index(drop=True)


EDITS = {name: one_value(name) for name in "ykgcmw"} | {"rescale": rescale, "shuffle": shuffle}
FITS = {
    "lm": lambda d: lm("y ~ x + k + g + c + m", d, weights="w"),
    "glm": lambda d: glm("y ~ x + k + g + c + m", d, family="poisson", weights="w"),
    "panel": lambda d: lm("y ~ x + c + m | k + g", d, weights="w"),
}
QUESTIONS = [
    lambda fit: fit.residuals(),
    lambda fit: fit.fitted(),
    lambda fit: fit.vcov(cluster="firm"),
    lambda fit: fit.model_frame().select_dtypes("number"),
]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(("n", "kind"), [(200, "glm"), (LARGE, "lm"), (LARGE, "panel")])
def test_an_edit_is_noticed_or_does_not_reach_the_fit(n, kind, edit):
    d = table(n)
    fit, untouched = FITS[kind](d), FITS[kind](d.copy())
    EDITS[edit](d)
    for ask in QUESTIONS:
        try:
            got = ask(fit)
        except DataError as error:
            if not (edit == "shuffle" and "has changed" in str(error)):
                raise
        else:
            assert_allclose(got, ask(untouched), rtol=1e-9)
    assert_allclose(fit.update().coef(), FITS[kind](d.copy()).coef(), rtol=1e-7)


@pytest.mark.parametrize("n", [200, LARGE])
def test_a_series_is_kept_as_it_was(n):
    d = table(n)
    x, weights = d.x.copy(), d.w.copy()
    fit = lm("y ~ x", {"y": d.y, "x": x}, weights=weights)
    before = fit.residuals()
    x[7], weights[7] = 5, 5
    assert_allclose(fit.residuals(), before)
