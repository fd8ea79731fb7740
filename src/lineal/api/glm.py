"""`glm` and `glm_nb`: the way in to generalised linear models."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lineal.api.glm_fit import GlmFit
from lineal.api.lm import ErrorsType, FormulaText
from lineal.errors import whole_number
from lineal.estimators.fitting import fit_to
from lineal.estimators.glm.families import family_named
from lineal.estimators.specification import Specification, data_label
from lineal.estimators.standard_errors import chosen_errors


def glm(
    formula: FormulaText,
    data: Any = None,
    family: str = "gaussian",
    *,
    link: str | None = None,
    start: Any = None,
    maxit: int = 100,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    tol: float = 1e-7,
    env: Mapping[str, Any] | None = None,
    vcov: ErrorsType = None,
    cluster: Any = None,
    lag: int | None = None,
) -> GlmFit:
    """Fit a generalised linear model by maximum likelihood, as R's `glm` does.

    A binomial response is 0 or 1, true or false, a factor whose first level is failure, a
    proportion with its number of trials as the weight, or `cbind(successes, failures)`.
    The arguments not listed are as in `lm`.

    Args:
        family: `"gaussian"`, `"binomial"`, `"poisson"`, `"Gamma"`, `"inverse.gaussian"`,
            `"quasibinomial"` or `"quasipoisson"`.
        link: `"identity"`, `"log"`, `"logit"`, `"probit"`, `"cloglog"`, `"cauchit"`, `"inverse"`,
            `"sqrt"` or `"1/mu^2"`. By default, R's for the family.
        start: A first guess at the coefficients.
        maxit: The most steps to take. A fit that has not converged by then is an error.

    >>> lineal.glm("am ~ wt", lineal.dataset("mtcars"), "binomial").coef().round(3).to_dict()
    {'(Intercept)': 12.04, 'wt': -4.024}
    """
    spec = Specification(
        formula,
        weights,
        subset,
        offset,
        na_action,
        contrasts,
        tol,
        env={} if env is None else env,
        data_label=data_label(data),
        function="glm",
        family=family_named(family).name,
        link=link,
        start=start,
        maxit=whole_number("maxit", maxit, 1),
        errors=chosen_errors(vcov, cluster, lag),
    )
    return GlmFit(fit_to(spec, data))


def glm_nb(
    formula: FormulaText,
    data: Any = None,
    *,
    link: str | None = None,
    maxit: int = 100,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    tol: float = 1e-7,
    env: Mapping[str, Any] | None = None,
    vcov: ErrorsType = None,
    cluster: Any = None,
    lag: int | None = None,
) -> GlmFit:
    """Fit counts whose variance is mu + mu² / theta, as `glm.nb` in R's package MASS does.

    The coefficients and theta maximise the negative binomial likelihood. If the counts vary no
    more than Poisson's do, theta is infinite and the fit is Poisson's, with a warning.
    `link` is `"log"`, `"sqrt"` or `"identity"`. The other arguments are as in `glm`.

    >>> round(lineal.glm_nb("Days ~ Sex + Age", lineal.dataset("quine")).summary().theta, 2)
    1.15
    """
    spec = Specification(
        formula,
        weights,
        subset,
        offset,
        na_action,
        contrasts,
        tol,
        env={} if env is None else env,
        data_label=data_label(data),
        function="glm_nb",
        family="negative.binomial",
        link=link,
        maxit=whole_number("maxit", maxit, 1),
        errors=chosen_errors(vcov, cluster, lag),
    )
    return GlmFit(fit_to(spec, data))
