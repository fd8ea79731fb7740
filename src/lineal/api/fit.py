"""The fit: one class, whose methods are grouped by subject in the modules beside this one."""

from __future__ import annotations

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


class Fit(
    Estimates,
    Inside,
    Summaries,
    Comparing,
    Influence,
    Testing,
    Effects,
    Simulation,
    Tidy,
    Plotting,
    Learning,
    Storing,
    Writing,
):
    """A fitted linear model. R's `f(fit, ...)` is `fit.f(...)`, with underscores for dots."""
