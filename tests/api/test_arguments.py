"""Every public callable, found by inspection, refuses an argument of the wrong type."""

import contextlib
import inspect
import itertools
import pickle
import random
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from answers import is_lineals, parameters, public_methods
from matplotlib import pyplot
from routes import arguments_for, table

import lineal

DATA = table(np.random.default_rng(0), 60, 6, gaps=False)
FIT = lineal.lm("y ~ x + g", DATA)

# What the required parameters need, beyond those of a fit's methods in `routes.ARGUMENTS`.
REQUIRED = {
    "formula": "y ~ x",
    "ivreg.formula": "y ~ x | z",
    "data": DATA,
    "by": "g",
    "X": DATA[["x"]],
    "y": DATA.y,
    "name": "janka",
    "address": None,
    "n": 5,
    "size": 2,
    "read.path": "data.csv",
    "scan.path": "data.csv",
    "load.path": "saved.json",
}
# Arguments that count only beside another.
COMPANIONS = {
    "predict": {"interval": "prediction"},
    "linear_hypothesis": {"hypothesis": [[0, 1, 0, 0]]},
}
# A value of each type, and the words by which an annotation may allow it.
VALUES = [
    ("~ x", ["str", "Scope", "Names", "Formula", "Change", "Sums"]),
    (True, ["bool"]),
    (0.5, ["float", "Penalty"]),
    ([0.1, 0.05], ["bool | Sequence[float]"]),
    (object(), []),
]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)
    FIT.save("saved.json")
    yield
    pyplot.close("all")


def call(function, *extra, **changes):
    name, given = function.__name__, {}
    for parameter in parameters(function):
        key = next((k for k in (f"{name}.{parameter.name}", parameter.name) if k in REQUIRED), None)
        if key and (parameter.default is parameter.empty or key == "data"):
            given[parameter.name] = REQUIRED[key]
    owner = getattr(function, "__self__", None)
    if owner is not None and not isinstance(owner, lineal.Rng):
        chance = SimpleNamespace(random=lambda: 1, choice=random.Random(1).choice)
        given = arguments_for(function, SimpleNamespace(chance=chance, data=DATA))
    fits = [FIT] if "fits" in inspect.signature(function).parameters else []
    result = function(*fits, *extra, **given | COMPANIONS.get(name, {}) | changes)
    if isinstance(result, contextlib.AbstractContextManager):
        with result:
            pass
    return result


def methods_of(owner):
    return [getattr(owner, name) for name in public_methods(type(owner))]


def public_functions():
    members = (getattr(lineal, name) for name in lineal.__all__)
    return [x for x in members if inspect.isfunction(x)] + [lineal.Rng]


def wrongly_taken(function):
    for parameter, (value, words) in itertools.product(parameters(function), VALUES):
        annotation = str(parameter.annotation)
        # What may be of many types is judged where it is used; but nothing has use for an object.
        if any(word in annotation for word in words) or (
            annotation == "Any" and type(value) is not object
        ):
            continue
        try:
            call(function, **{parameter.name: value})
            yield f"{function.__name__}({parameter.name}={value!r}) is taken"
        except lineal.LinealError as error:
            if annotation != "Any" and f"`{parameter.name}`" not in str(error):
                yield f"{function.__name__}({parameter.name}={value!r}): {error}"
        except Exception as error:
            yield f"{function.__name__}({parameter.name}={value!r}): {error!r}"


@pytest.mark.parametrize(
    "function", public_functions() + methods_of(FIT), ids=lambda function: function.__name__
)
def test_a_value_of_the_wrong_type_is_refused(function):
    functions = [function]
    if function.__name__ == "abline":
        function = functions[0] = lineal.lm("y ~ x", DATA).abline
    if function.__name__ not in ("report", "scan"):  # the one is slow, the other's result is opaque
        result = call(function)
        if is_lineals(type(result)) and not isinstance(result, lineal.Fit):
            functions += methods_of(result)
    faults = [fault for each in functions for fault in wrongly_taken(each)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: FIT.bptest(studentize="no"), "`studentize` must be True or False, not 'no'."),
        (lambda: lineal.compare(FIT, stars=0.1), "`stars` must be True or False or a list"),
        (lambda: FIT.tidy(0.9), "`conf_int` must be True or False, not 0.9"),
        (lambda: FIT.anova(FIT), "not a fit. To compare fits"),
        (lambda: lineal.anova(FIT, 2), "`fits` must be a fit or a list"),
        (lambda: lineal.lm(DATA, "y ~ x"), "type `DataFrame`. The formula comes first"),
        (lambda: FIT.update(tol=False), "`tol` must be a number, not False"),
        (lambda: FIT.resettest(itertools.count(2)), "`power` must be a whole number or a list"),
        (lambda: FIT.confint(levle=0.9), "no argument `levle`. Did you mean `level`"),
        (lambda: FIT.coef(1), "too many .* It takes no arguments"),
        (lambda: FIT.add1(), "missing .* It takes `scope`, `test` and `k`"),
    ],
)
def test_the_message_names_the_mistake(mistake, message):
    with pytest.raises(lineal.LinealError, match=message):
        mistake()


def test_numpy_values_and_whole_floats_stand_for_pythons():
    assert FIT.bptest(np.False_).statistic == FIT.bptest(False).statistic
    assert FIT.bgtest(np.int32(2)).df == FIT.bgtest(2.0).df == (2,)
    assert FIT.confint(level=np.float32(0.5)).equals(FIT.confint(level=0.5))
    assert FIT.drop1(np.array(["g"])).equals(FIT.drop1(["g"]))
    assert FIT.confint(name for name in FIT.coef().index).equals(FIT.confint())
    with lineal.options(threads=np.int64(1)):
        assert FIT.update(tol=np.float32(1e-6)).nobs() == 60


def test_a_checked_function_can_be_sent_to_a_worker():
    assert pickle.loads(pickle.dumps(lineal.lm)) is lineal.lm


@pytest.mark.parametrize("subset", ["g != 1", "1 == g", "g %in% c(1, 2)", "k != 'six'"])
@pytest.mark.parametrize("kind", [str, "category"])
def test_words_are_not_compared_with_numbers(subset, kind):
    with pytest.raises(lineal.LinealError, match="compares numbers with the text"):
        lineal.lm("y ~ x", DATA.astype({"g": kind}), subset=subset)


def test_levels_that_are_numbers_are_compared_with_numbers():
    data = DATA.assign(code=DATA.k.astype(str), band=pd.Categorical(["1", "2", "3+"] * 20))
    assert lineal.lm("y ~ x", data, subset="code != 1").nobs() == 50
    assert lineal.lm("y ~ x", data, subset="band != 1").nobs() == 40
