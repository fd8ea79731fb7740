"""The scikit-learn estimator."""

import numpy as np
import polars as pl
import pytest
from shelf import trial

import lineal

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

Regressor = lineal.sklearn.Regressor
DATA = trial()
X, Y = DATA[["x", "z"]], DATA.y


@pytest.mark.parametrize(
    ("estimator", "table"),
    [
        (Regressor("y ~ x + z"), X),
        (Regressor("y ~ x + z"), DATA),
        (Regressor("~ x + z"), pl.from_pandas(X)),
        (Regressor(), X.to_numpy()),
        (Regressor(), X.rename(columns={"x": "y"})),
        (make_pipeline(StandardScaler(), Regressor("y ~ x0 + x1")), X),
    ],
)
def test_it_scores_as_linear_regression_does(estimator, table):
    want = cross_val_score(LinearRegression(), X, Y)
    np.testing.assert_allclose(cross_val_score(estimator, table, Y), want)


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_own_checks():
    results = check_estimator(Regressor(), on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_weights_and_coefficients_follow_the_conventions():
    ours, theirs = (m.fit(X, Y, sample_weight=DATA.w) for m in (Regressor(), LinearRegression()))
    np.testing.assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_])
    assert ours.feature_names_in_.tolist() == ["x", "z"]
    np.testing.assert_allclose(ours.predict(X.to_numpy()), theirs.predict(X))
    with pytest.raises(NotFittedError):
        clone(ours).predict(X)


def test_a_search_chooses_among_formulas():
    search = GridSearchCV(Regressor(), {"formula": ["~ 1", "~ x + z + g", "~ u"]}).fit(DATA, Y)
    assert search.best_params_ == {"formula": "~ x + z + g"}
    assert search.best_estimator_.fit_.nobs() == len(DATA)


def test_a_transformed_response_must_be_the_y_that_is_scored():
    model = Regressor("log(y) ~ x")
    want = lineal.lm("log(y) ~ x", DATA).fitted()
    np.testing.assert_allclose(model.fit(DATA, np.log(Y)).predict(X), want)
    np.testing.assert_allclose(model.fit(DATA).predict(X), want)
    with pytest.raises(lineal.LinealError, match=r"the formula predicts `log\(y\)`"):
        model.fit(X, Y)
