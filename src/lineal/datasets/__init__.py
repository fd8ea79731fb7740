"""The bundled data sets. Each is a CSV file beside this one."""

from __future__ import annotations

from importlib.resources import files
from typing import TYPE_CHECKING

from lineal.errors import LinealError, quoted, suggestion

if TYPE_CHECKING:
    import pandas as pd

#: What each data set holds, and where it comes from.
CREDITS = {
    "anscombe": "Four sets of 11 points with the same regression line. F. J. Anscombe (1973), "
    "Graphs in statistical analysis, The American Statistician 27, 17-21.",
    "janka": "Density and Janka hardness of 36 Australian timbers. "
    "E. J. Williams (1959), Regression Analysis, Wiley.",
}


def dataset(name: str) -> pd.DataFrame:
    """A bundled data set. `lineal.datasets.CREDITS` lists them with their sources.

    >>> list(lineal.dataset("janka"))
    ['dens', 'hardness']
    """
    import pandas as pd

    if not isinstance(name, str) or name not in CREDITS:
        raise LinealError(f"There is no data set {quoted(name)}. {suggestion(name, CREDITS)}")
    with files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)
