"""Each way of multiplying a panel gives the same fit, whatever processor runs the tests."""

import numpy as np
import pytest

import lineal


@pytest.mark.parametrize("small_kernels", [False, True])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("p", [1, 2, 5, 6, 11, 24, 40])
def test_kernels_agree_with_householder(monkeypatch, small_kernels, order, p):
    monkeypatch.setattr("lineal.kernels.has_small_kernels", lambda: small_kernels)
    rng = np.random.default_rng(p)
    x = np.array(np.column_stack([np.ones(21_013), rng.normal(3, 1, (21_013, p))]), order=order)
    y, w = x.sum(axis=1) + rng.normal(size=len(x)), rng.uniform(1, 2, len(x))
    y[5::1000] = np.nan
    fit, kept = lineal.lm_fit(x, y, weights=w), ~np.isnan(y)
    x, y = (x * w[:, None] ** 0.5)[kept], (y * w**0.5)[kept]
    q, r = np.linalg.qr(x)
    np.testing.assert_allclose(fit.coef(), np.linalg.solve(r, q.T @ y), rtol=1e-10)
    half = np.linalg.solve(r, q.T * (y - q @ (q.T @ y)))
    np.testing.assert_allclose(np.diag(fit.vcov("HC0")), (half**2).sum(axis=1), rtol=1e-10)


def test_a_first_column_that_only_starts_with_ones_is_no_intercept():
    x = np.ones((300_000, 1))
    x[-1] = 2
    fit = lineal.lm_fit(x, np.arange(len(x)) % 7)
    assert list(fit.coef().index) != ["(Intercept)"]
    assert fit.coef().iloc[0] == pytest.approx(x[:, 0] @ (np.arange(len(x)) % 7) / (x**2).sum())
