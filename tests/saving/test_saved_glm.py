"""Saved generalised linear models, and their errors chosen once."""

from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from shelf import trial

import lineal
from lineal import LinealError, LinealWarning

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")


def outcomes():
    data = trial()
    return data.assign(
        high=np.where(data.u + data.z > 0.3, "yes", "no"),
        count=np.round(np.exp(data.z + 1)),
        even=data.index % 2 + 3,
        rare=(data.u > 0) & (data.g != "ctl"),
    )


#: Some are the calls behind tests/saved/glm. Those files are never written again.
CALLS = {
    "logit": {"formula": "high ~ x + g", "family": "binomial"},
    "trials": {"formula": "cbind(count, even) ~ x + g", "family": "binomial", "link": "probit"},
    "separated": {"formula": "rare ~ x + g", "family": "binomial"},
    "clustered": {"formula": "count ~ x + g", "family": "poisson", "cluster": "firm"},
    "quasi": {"formula": "count ~ gappy + g + offset(u/9)", "family": "quasipoisson"},
    "gamma": {"formula": "y ~ poly(x, 2) + g", "family": "Gamma", "weights": "w0", "vcov": "HC3"},
    "gaussian": {"formula": "y ~ x + I(2 * x) + g", "start": [0, 0, 0, 0, 0]},
    "overdispersed": {"formula": "count ~ x + g", "cluster": "firm"},
    "underdispersed": {"formula": "even ~ x + g"},
}


def fitted(name):
    return (lineal.glm_nb if "dispersed" in name else lineal.glm)(data=outcomes(), **CALLS[name])


def assert_same_answers(a, b, **tolerance):
    assert type(a) is type(b)
    for text in (repr, lambda fit: fit.summary(), lambda fit: fit.display()):
        assert str(text(a)) == str(text(b))
    for table in (
        lambda fit: fit.tidy(),
        lambda fit: fit.glance(),
        lambda fit: fit.confint(method="wald"),
        lambda fit: fit.predict(outcomes(), "confidence", se_fit=True, type="response"),
        lambda fit: fit.predict(outcomes(), type="terms"),
    ):
        assert_frame_equal(table(a), table(b), **tolerance)


@pytest.mark.parametrize("name", CALLS)
def test_a_loaded_glm_gives_the_same_answers(name, tmp_path):
    fit, path = fitted(name), tmp_path / "fit.json"
    fit.save(path)
    loaded, first = lineal.load(path), path.read_text()
    assert_same_answers(loaded, fit, check_exact=True)
    assert_same_answers(loaded.update(data=outcomes()), fit, check_exact=True)
    at = {"quasi": {"u": 0}, "gamma": {"x": 9}}.get(name)
    assert_frame_equal(loaded.emmeans("g", at=at), fit.emmeans("g", at=at), rtol=1e-10)
    loaded.save(path)
    assert path.read_text() == first
    with pytest.raises(LinealError, match="needs the rows"):
        loaded.drop1()


@pytest.mark.parametrize(
    "file", sorted((Path(__file__).parents[1] / "saved/glm").glob("*.json")), ids=lambda f: f.stem
)
def test_files_of_every_version_open_whole(file):
    assert_same_answers(lineal.load(file), fitted(file.stem.rpartition("-")[2]), rtol=1e-6)


@pytest.mark.parametrize("name", ["clustered", "overdispersed"])
def test_a_glms_errors_are_chosen_once(name):
    fit = fitted(name)
    plain = fit.update(cluster=None)
    assert_frame_equal(fit.tidy(True), plain.tidy(True, cluster="firm"))
    assert_frame_equal(fit.confint(vcov="classical"), plain.confint())
    table = fit.anova(type=2)
    assert_frame_equal(table, plain.anova(type=2, cluster="firm"))
    assert table.loc["x", "Chisq"] == pytest.approx(fit.tidy().statistic[1] ** 2)
    assert fit.step(k=20).vcov().attrs == fit.vcov().attrs
    for method in (fit.anova, fit.drop1, lambda: lineal.anova(fit.update(". ~ x"), fit)):
        with pytest.warns(LinealWarning, match="this fit's robust ones"):
            method()
