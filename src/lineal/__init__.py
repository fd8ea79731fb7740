"""R's `lm()` for Python.

>>> lineal.lm("hardness ~ dens", lineal.dataset("janka")).nobs()
36
"""

from importlib import import_module
from types import FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lineal.api.aov import aov as aov
    from lineal.api.comparing import anova as anova
    from lineal.api.fit import Fit as Fit
    from lineal.api.glm import glm as glm
    from lineal.api.glm import glm_nb as glm_nb
    from lineal.api.groups import lm_by as lm_by
    from lineal.api.lm import ivreg as ivreg
    from lineal.api.lm import lm as lm
    from lineal.api.lm import lm_fit as lm_fit
    from lineal.api.lm import load as load
    from lineal.api.lm import model_matrix as model_matrix
    from lineal.api.side_by_side import compare as compare
    from lineal.bundled import dataset as dataset
    from lineal.bundled import datasets as datasets
    from lineal.data.dask.scheduler import on_cluster as on_cluster
    from lineal.data.settings import options as options
    from lineal.errors import DataError as DataError
    from lineal.errors import FormulaError as FormulaError
    from lineal.errors import LinealError as LinealError
    from lineal.errors import LinealWarning as LinealWarning
    from lineal.files import read as read
    from lineal.files.scanning import scan as scan
    from lineal.rng import Rng as Rng

__version__ = "0.1.0"

# Each name is imported on first use, so that `lineal --help` need not wait for NumPy.
_HOMES = {
    "DataError": "errors",
    "Fit": "api.fit",
    "FormulaError": "errors",
    "LinealError": "errors",
    "LinealWarning": "errors",
    "dataset": "bundled",
    "datasets": "bundled",
    "glm": "api.glm",
    "glm_nb": "api.glm",
    "ivreg": "api.lm",
    "lm": "api.lm",
    "lm_fit": "api.lm",
    "model_matrix": "api.lm",
    "Rng": "rng",
    "aov": "api.aov",
    "anova": "api.comparing",
    "compare": "api.side_by_side",
    "lm_by": "api.groups",
    "load": "api.lm",
    "read": "files",
    "scan": "files.scanning",
    "on_cluster": "data.dask.scheduler",
    "options": "data.settings",
}
__all__ = list(_HOMES)
_ADVICE = dict.fromkeys(["ols", "OLS"], "Use `lineal.lm`.") | {
    name: f"R's `{name}(fit)` is `fit.{name}()`."
    for name in ("summary", "coef", "predict", "plot", "confint", "residuals", "fitted", "step")
}


def __getattr__(name: str) -> Any:
    if name == "sklearn":
        return import_module(f"lineal.{name}")
    if name not in _HOMES:
        advice = _ADVICE.get(name, "")
        raise AttributeError(f"module 'lineal' has no attribute {name!r}{advice and '. '}{advice}")
    value = getattr(import_module(f"lineal.{_HOMES[name]}"), name)
    if isinstance(value, FunctionType):
        value = import_module("lineal.errors").checks_arguments(value)
        value.__module__ = __name__  # where pickle will find it
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
