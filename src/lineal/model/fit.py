"""The fit: one class, whose methods are grouped by subject in the modules beside this one."""

from __future__ import annotations

from lineal.model.comparing import Comparing
from lineal.model.effects import Effects
from lineal.model.estimates import Estimates
from lineal.model.influence import Influence
from lineal.model.inside import Inside
from lineal.model.keeping import Keeping
from lineal.model.large import Large, lazy_on_dask
from lineal.model.learning import Learning
from lineal.model.pictures import Pictures
from lineal.model.prediction import Prediction
from lineal.model.simulation import Simulation
from lineal.model.summaries import Summaries
from lineal.model.testing import Testing
from lineal.model.tidy import Tidy


@lazy_on_dask
class Fit(
    Estimates,
    Inside,
    Prediction,
    Summaries,
    Comparing,
    Influence,
    Testing,
    Effects,
    Simulation,
    Tidy,
    Pictures,
    Learning,
    Keeping,
    Large,
):
    """A fitted linear model. R's `f(fit, ...)` is `fit.f(...)`, with underscores for dots."""
