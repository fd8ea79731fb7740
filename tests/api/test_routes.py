"""A quick run of `routes.py`: every method, by every route, gives the plain answer or refuses."""

import itertools
from collections import Counter

import numpy as np
import pytest
from answers import contents, difference, public_methods
from routes import ROUTES, Route, draw, faults, table

import lineal


def assert_sound(case, **options):
    found = faults(case, **options)
    assert not found, "\n".join([str(case), *(f"{cause}: {details}" for cause, details in found)])


def draws(wanted):
    return filter(wanted, map(draw, itertools.count()))


@pytest.mark.parametrize("route", ROUTES)
def test_a_route(route):
    for case in itertools.islice(draws(lambda case: case.route == route), 4):
        assert_sound(case)


def test_every_method_is_reached():
    answered = Counter()
    for formula in ("y ~ x", "y ~ g + x"):
        case = draw(0)
        case.kind, case.route, case.formula, case.options = "lm", "large", formula, {}
        case.data = case.data[:80]
        wanted = [name for name in public_methods(lineal.Fit) if not answered[name]]
        for _ in range(5):  # some choices of arguments are rightly refused
            assert_sound(case, only=wanted, answered=answered)
            wanted = [name for name in wanted if not answered[name]]
    assert not wanted


def test_a_route_that_loses_a_row_is_caught(monkeypatch):
    case = draw(0)
    monkeypatch.setitem(ROUTES, case.route, Route(lambda case: case.fit(case.data[5:])))
    assert faults(case)


def test_rows_that_change_places_are_caught():
    residuals = lineal.lm("hardness ~ dens", lineal.dataset("janka")).residuals()
    assert not difference(contents(residuals[::-1]), residuals, any_order=True)
    assert difference(residuals[::-1].set_axis(residuals.index), residuals, any_order=True)


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("levels", [150, 250])
def test_a_term_is_dropped_from_the_fit_as_it_was_made(levels):
    """`stamp` is aliased after the factor, but would be kept before it."""
    data = table(np.random.default_rng(1), 4 * levels, levels, gaps=False)
    fit, without = lineal.lm("y ~ factor(k) + stamp", data), lineal.lm("y ~ stamp", data)
    dropped = fit.drop1().loc["factor(k)"]
    assert dropped["Df"] == fit.rank() - without.rank()
    assert dropped["RSS"] == pytest.approx(without.deviance(), rel=1e-10)


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
def test_alias_shows_no_rounding_for_a_nearly_constant_column():
    data = table(np.random.default_rng(1), 100, 10, gaps=False).eval("flat = 5 + z / 1e10")
    row = lineal.lm("y ~ x + flat + twice", data).alias().loc["twice"]
    assert row.tolist() == [pytest.approx(1, rel=1e-10), pytest.approx(2, rel=1e-10), 0]


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
def test_a_fit_determines_its_own_rows_when_they_come_as_new():
    data = table(np.random.default_rng(1), 800, 250, gaps=False)
    fit = lineal.lm("y ~ factor(k) + stamp", data)
    assert np.isnan(fit.coef()["stamp"])
    assert not difference(fit.predict(data), fit.fitted())
    assert fit.predict(data.assign(stamp=data.stamp + 86_400)).isna().all()
