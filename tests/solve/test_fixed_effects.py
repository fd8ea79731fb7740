"""The solver of fixed effects on arrays, by each of its methods, against dense least squares."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from lineal import LinealError
from lineal.solve import effects, reduced
from lineal.solve.connected import without_singletons

METHODS = {
    "dense": {},
    "iterated": {(effects, "_FEW_LEVELS"): 0, (reduced, "_MOST_ENTRIES"): -1},
    "sparse": {(reduced, "_DENSE_LEVELS"): 0},
}


def random_levels(rng):
    n = rng.integers(3, 120)
    codes = [rng.integers(rng.integers(1, 30), size=n) for _ in range(rng.integers(1, 4))]
    codes += [codes[0] + codes[-1]] * (rng.random() < 0.4)  # as a cohort and an age give a period
    return sorted((np.unique(c, return_inverse=True)[1] for c in codes), key=lambda c: -c.max())


def solved(codes, weights, columns):
    tables = {
        (i, j): sparse.csr_array((weights, (codes[i], codes[j])))
        for i, j in combinations(range(len(codes)), 2)
    }
    tables = {(i, j): t.toarray() if j == 2 else t for (i, j), t in tables.items()}
    solver = effects.EffectSolver([np.bincount(c, weights) for c in codes], tables)
    sums = [np.column_stack([np.bincount(c, weights * x) for x in columns.T]) for c in codes]
    return solver, *solver.solve(sums, 1e-24 * weights @ columns**2)


@pytest.mark.parametrize("method", METHODS)
def test_random_levels(method, monkeypatch):
    for (module, name), value in METHODS[method].items():
        monkeypatch.setattr(module, name, value)
    for seed in range(25):
        rng = np.random.default_rng(seed)
        codes = random_levels(rng)
        dummies = np.hstack([np.eye(c.max() + 1)[c] for c in codes])
        weights, columns = rng.lognormal(size=len(dummies)), rng.normal(size=(len(dummies), 2))
        solver, found, explained = solved(codes, weights, columns)
        roots = np.sqrt(weights)[:, None]
        want, _, rank, _ = np.linalg.lstsq(dummies * roots, columns * roots, rcond=1e-11)
        fitted = dummies @ want
        np.testing.assert_allclose(dummies @ np.vstack(found), fitted, atol=1e-9)
        np.testing.assert_allclose(explained, fitted.T * weights @ fitted, atol=1e-10)
        assert solver.identification.rank == rank
        assert np.abs(dummies @ np.concatenate(solver.identification.slack)).max() < 1e-6


def test_what_has_not_converged_is_an_error(monkeypatch):
    monkeypatch.setattr(reduced, "_MOST_ENTRIES", -1)
    monkeypatch.setattr(effects, "_MOST_STEPS", 100)
    rows = np.arange(4000)
    with pytest.raises(LinealError, match="did not converge"):
        solved([(rows + 1) // 2, rows // 2], np.ones(4000), np.sqrt(rows)[:, None])


def test_singletons_are_found_from_sums_alone():
    for seed in range(50):
        codes = random_levels(np.random.default_rng(seed))
        kept = np.ones(len(codes[0]), dtype=bool)
        for _ in kept:
            kept = kept & np.all([np.bincount(c, kept)[c] > 1 for c in codes], axis=0)
        partners = [np.stack([np.bincount(c, other) for other in codes]) for c in codes]
        counts = without_singletons(list(map(np.bincount, codes)), partners)
        assert [x.tolist() for x in counts] == [np.bincount(c, kept).tolist() for c in codes]
