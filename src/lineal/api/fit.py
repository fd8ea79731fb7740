"""The fit: one class, whose methods are grouped by subject in the modules beside this one."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import Any, Self, cast

from lineal.api.averages import Averaging
from lineal.api.comparing import Comparing
from lineal.api.estimates import Estimates
from lineal.api.influence import Influence
from lineal.api.inside import Inside
from lineal.api.learning import Learning
from lineal.api.means import Effects
from lineal.api.plotting import Plotting
from lineal.api.simulation import Simulation
from lineal.api.storing import Storing
from lineal.api.summaries import Summaries
from lineal.api.testing import Testing
from lineal.api.tidy import Tidy
from lineal.api.writing import Writing

#: By the class of the model, or else by the function that made it.
_SUBCLASSES = {
    "PanelGlmModel": ("panel_fit", "PanelGlmFit"),
    "GlmModel": ("glm_fit", "GlmFit"),
    "PanelModel": ("panel_fit", "PanelFit"),
    "aov": ("aov_fit", "AovFit"),
}


class Fit(
    Estimates,
    Inside,
    Summaries,
    Comparing,
    Influence,
    Testing,
    Averaging,
    Effects,
    Simulation,
    Tidy,
    Plotting,
    Learning,
    Storing,
    Writing,
):
    """A fitted linear model. R's `f(fit, ...)` is `fit.f(...)`, with underscores for dots."""

    def __new__(cls, model: Any = None, *arguments: Any, **keywords: Any) -> Self:
        """An instance of the class that suits the model, which `update` can change."""
        fit = super().__new__(
            cls if model is None else _class_for(model.__class__, model.spec.function)
        )
        if not isinstance(fit, cls):  # Python would not call it
            Fit.__init__(fit, model, *arguments, **keywords)
        return cast(Self, fit)


@cache
def _class_for(kind: type, function: str) -> type[Fit]:
    """The subclasses are imported only when a model needs them."""
    for key in (*(base.__name__ for base in kind.__mro__), function):
        if key in _SUBCLASSES:
            module, name = _SUBCLASSES[key]
            found: type[Fit] = getattr(import_module(f"lineal.api.{module}"), name)
            return found
    return Fit
